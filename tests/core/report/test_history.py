"""Historical records are printed as recorded, and an amendment lists the changes."""

import re
from dataclasses import replace

import pytest

from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from tests.helpers.releases import RELEASES
from tests.helpers.reports import (
    FAST_OPTIONS,
    extract_pdf_page_texts,
    get_question_text,
    get_report_text,
    list_leaf_blocks,
    record_chart_and_observation,
    record_test_opinion,
    record_test_review,
)
from workbench.core.case import comparisons, edits, runs
from workbench.core.case.verification import verifier
from workbench.core.casework import case_details, document_purge, issued_reports
from workbench.core.casework.opinion_edits import withdraw_opinion
from workbench.core.errors import WorkbenchError
from workbench.core.examination import observations
from workbench.core.report import builder, csv_export
from workbench.core.report.context import ReportOptions
from workbench.core.report.document_model import Picture
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role

MINIMAL_OPTIONS = ReportOptions(frozenset())
REASSIGNMENT_REASON = "It was in the wrong envelope."


@pytest.fixture
def mislabelled_case(case, tmp_path):
    """A case in which K3 is by Boris but is assigned to Anna."""
    import_files(case, write_demo_crop(tmp_path / "third.png", "writer-b-3"), writer="Anna")
    return case


def reassign_k3(case):
    edits.assign_role(
        case, [get_exhibit_sample(case, "K3")], Role.KNOWN, "Boris", reason=REASSIGNMENT_REASON
    )


def test_opinion_and_review_keep_original_exhibits(mislabelled_case):
    first_opinion = record_test_opinion(
        mislabelled_case, "Probable", "Boris", basis="The first reasons."
    )
    record_test_review(mislabelled_case)
    reassign_k3(mislabelled_case)
    assert "Boris (exhibit K2) probably wrote Q1" in get_question_text(mislabelled_case)
    record_test_opinion(mislabelled_case, "Strong probability", "Boris", replacing=first_opinion)

    text = get_report_text(mislabelled_case, MINIMAL_OPTIONS)
    assert "Boris (exhibits K2 and K3) almost certainly wrote Q1" in text
    assert "“Probable” on Q1 for Boris (exhibit K2)\nReasons given: The first reasons." in text
    assert "“Probable” on Q1 for Boris (exhibit K2)\nAgreed" in text
    assert "1 earlier opinion was withdrawn, changed or recorded again" in text
    assert not re.search(r"Reviewer[^.]* agrees", text)


def test_reassignment_is_disclosed_with_reason(mislabelled_case):
    reassign_k3(mislabelled_case)
    for options in MINIMAL_OPTIONS, replace(MINIMAL_OPTIONS, is_short=True):
        assert "was first entered as known writing of Anna" in get_question_text(
            mislabelled_case, options
        )
        assert f"became known writing of Boris. Reason: {REASSIGNMENT_REASON}" in get_report_text(
            mislabelled_case, options
        )


def test_reassigned_page_remainder_is_not_labelled_as_whole_exhibit(case):
    remainder = get_exhibit_sample(case, "Q1")
    edits.mark_sample(
        case,
        remainder.document,
        0,
        Box(0, 0, 600, 260).corners,
        Role.QUESTIONED,
        reason="Another ink.",
    )
    edits.assign_role(case, [remainder], Role.KNOWN, "Anna", reason="Admitted.")
    assert "The rest of Q1, until then questioned writing, became known" in get_report_text(
        case, MINIMAL_OPTIONS
    )


def test_run_keeps_historical_labels_and_names(case):
    runs.identify(case)
    comparisons.compare_samples(
        case, get_exhibit_sample(case, "Q1"), get_exhibit_sample(case, "K2")
    )
    document = case.get_snapshot().documents[get_exhibit_sample(case, "Q1").document]
    edits.update_document(case, document, exhibit="Item 7")
    edits.rename_writer(case, "Boris", "Bruno", "Misnamed.")
    runs_text = (
        get_report_text(case).partition("\nEvery run\n")[2].partition("Methods and software")[0]
    )
    assert "Q1 (now Item 7) with K2 of Boris" in runs_text
    assert "Bruno" not in runs_text
    assert "Q1 (now Item 7)" in csv_export.export_results_csv(case).decode()


def test_chart_and_observation_keep_original_writer(mislabelled_case):
    record_chart_and_observation(mislabelled_case, label_b="K3")
    edits.rename_writer(mislabelled_case, "Anna", "Anne", "Misnamed.")
    text = get_report_text(mislabelled_case)
    assert "Observations on Q1 and Anne" in text and "as it stood" not in text
    reassign_k3(mislabelled_case)
    text = get_report_text(mislabelled_case)
    assert "Observations on Q1 and Anna" in text
    assert text.count("Since then K3 has become known writing of Boris.") == 2


def test_chart_caption_notes_page_added_to_writer(mislabelled_case):
    record_chart_and_observation(mislabelled_case)
    assert "Shows 2 of the 2 occurrences" in get_report_text(mislabelled_case)
    reassign_k3(mislabelled_case)
    assert "Shows 2 of at least 2 occurrences: the count leaves out K3" in get_report_text(
        mislabelled_case
    )


@pytest.mark.parametrize("is_purged", [False, True])
def test_crops_of_removed_file_are_not_printed(mislabelled_case, is_purged):
    record_chart_and_observation(mislabelled_case, label_b="K3")
    removed_sample = get_exhibit_sample(mislabelled_case, "K3")
    if is_purged:
        document_purge.purge_document(mislabelled_case, removed_sample.document, "Another case's.")
    else:
        edits.remove_samples(mislabelled_case, [removed_sample])
    blocks = list_leaf_blocks(builder.build_draft(mislabelled_case, FAST_OPTIONS).blocks)
    descriptions = [block.description for block in blocks if isinstance(block, Picture)]
    assert any(description.startswith("Q1, line") for description in descriptions)
    assert not any("K3" in description for description in descriptions)
    assert "K3 has been removed, and is not shown" in get_report_text(mislabelled_case)
    assert ("Reason: Another case's." in get_report_text(mislabelled_case)) == is_purged


def test_removed_observation_is_disclosed(case):
    record_chart_and_observation(case)
    observations.remove_observation(
        case, case.get_snapshot().get_latest_record(observations.Observation)
    )
    assert "then removed\nQ1 and Boris: slant, different. More upright." in get_report_text(
        case, MINIMAL_OPTIONS
    )


def test_amendment_lists_changes(mislabelled_case, tmp_path):
    first_opinion = record_test_opinion(mislabelled_case, "Probable", "Boris")
    withdraw_opinion(
        mislabelled_case,
        mislabelled_case.get_snapshot(),
        record_test_opinion(mislabelled_case, "Indications", "Anna"),
    )
    record_test_review(mislabelled_case)
    builder.issue_report(mislabelled_case, MINIMAL_OPTIONS)
    assert "Nothing in the case record has changed since." in get_report_text(
        mislabelled_case, MINIMAL_OPTIONS
    )

    reassign_k3(mislabelled_case)
    import_files(
        mislabelled_case, write_demo_crop(tmp_path / "fourth.png", "writer-c-1"), writer="Carla"
    )
    record_test_opinion(mislabelled_case, "Strong probability", "Boris", replacing=first_opinion)
    record_chart_and_observation(mislabelled_case)
    case_details.set_details(mislabelled_case, submitter="The court")
    amendment = builder.issue_report(mislabelled_case, MINIMAL_OPTIONS, "A new suspect.")
    for is_short in False, True:
        text = " ".join(
            extract_pdf_page_texts(
                issued_reports.read_issued_pdf(
                    mislabelled_case, mislabelled_case.get_snapshot(), amendment, short=is_short
                )
            )
        )
        changes_text = text.partition("What has changed since:")[2].partition("The question")[0]
        for change in (
            "“Probable” on Q1 for Boris (exhibit K2) is replaced by “Strong probability”",
            "on whom the examiner gives no opinion: Carla (exhibit K4)",
            f"became known writing of Boris. Reason: {REASSIGNMENT_REASON}",
            "Exhibits added: K4.",
            "The review by A Reviewer that the earlier report gave has lapsed.",
            "“Submitted by” was not stated, and is now “The court”.",
            "Added: 1 chart and 1 observation.",
        ):
            assert change in changes_text
        assert "There is no opinion on Q1 for Anna and Carla." in text
        assert not re.search(r"Reviewer[^.]* agrees|Reviewer’s signature", text)
    assert verifier.verify_case(mislabelled_case).has_passed


def test_case_from_earlier_release_reports_its_history(tmp_path):
    case = RELEASES["0.1.0"].open_copy(tmp_path)
    text = get_report_text(case, MINIMAL_OPTIONS)
    assert "“Probable” on Q1 for Writer B (exhibits K2 and K3)" in text
    assert "Writer A (exhibits K1 and K5) and Writer See (exhibit K4)" in text
    assert "K5, until then known writing of Writer A, became known writing of Writer B." in text
    assert "The submitter had mislabelled it" in text
    snapshot = case.get_snapshot()
    with pytest.raises(WorkbenchError, match="without a short version"):
        issued_reports.read_issued_pdf(
            case, snapshot, snapshot.get_latest_record(issued_reports.IssuedReport), short=True
        )
