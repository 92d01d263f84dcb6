import sqlite3
from contextlib import closing

import pytest

from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from tests.helpers.reports import (
    FAST_OPTIONS,
    STEPS_BY_NAME,
    extract_pdf_page_texts,
    get_question_text,
    get_report_text,
    record_test_opinion,
    record_test_review,
)
from workbench.core.case import edits, undo
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.case.storage.transaction import ConflictError
from workbench.core.case.verification import verifier
from workbench.core.casework import case_details, issued_reports, opinions
from workbench.core.casework.checks.completeness import find_outstanding_items
from workbench.core.casework.laboratory import Laboratory, read_logo, set_laboratory
from workbench.core.casework.opinion_edits import build_opinion, record_opinion
from workbench.core.casework.questions import Question
from workbench.core.casework.scales import ScaleStep, parse_scale
from workbench.core.errors import WorkbenchError
from workbench.core.report import builder


@pytest.mark.parametrize(
    ("writers", "step", "basis", "expected_message"),
    [
        ([], "Probable", "Slant.", "Tick the writer"),
        (["Anna"], None, "Slant.", "Choose an opinion"),
        (["Anna"], "Probable", " ", "State the basis"),
        (["Anna"], "Probable", "x" * 20_001, "at most 20,000"),
        (["Anna", "Boris"], "Identification", "Slant.", "only one writer"),
    ],
    ids=["no writer", "no step", "no basis", "long basis", "two identified"],
)
def test_invalid_opinion_is_rejected(case, writers, step, basis, expected_message):
    with pytest.raises(WorkbenchError, match=expected_message):
        record_test_opinion(case, step, *writers, basis=basis)


def test_overlapping_opinion_is_rejected_even_when_concurrent(case):
    snapshot = case.get_snapshot()
    concurrent_opinion = build_opinion(
        snapshot,
        Question(),
        [get_exhibit_sample(case, "Q1")],
        snapshot.writers["Anna"],
        STEPS_BY_NAME["Probable"],
        "Slant.",
    )
    record_test_opinion(case, "Elimination", "Anna", "Boris")
    with pytest.raises(WorkbenchError, match="already an opinion"):
        record_test_opinion(case, "Probable", "Boris")
    with pytest.raises(ConflictError):
        record_opinion(case, snapshot, concurrent_opinion)


def test_opinion_survives_writer_rename_but_not_new_known_sample(case, tmp_path):
    opinion = record_test_opinion(case, "Probable", "Boris")
    edits.rename_writer(case, "Boris", "Boris B.", "Misnamed.")
    assert "Boris B. (exhibit K2) probably wrote Q1" in get_question_text(case)
    assert not find_outstanding_items(case, case.get_snapshot()).blocking_messages

    import_files(case, write_demo_crop(tmp_path / "more.png", "writer-b-3"), writer="Boris B.")
    assert "Out of date. The questioned or known writing has changed" in get_question_text(case)
    with pytest.raises(WorkbenchError, match="out-of-date opinion on Q1"):
        builder.issue_report(case, FAST_OPTIONS)
    record_test_opinion(case, "Probable", "Boris B.", replacing=opinion)
    assert not find_outstanding_items(case, case.get_snapshot()).blocking_messages


def test_merging_writers_does_not_transfer_opinion(case):
    record_test_opinion(case, "Identification", "Boris")
    edits.merge_writers(case, "Boris", "Anna", "Misnamed.")
    assert "Out of date" in get_question_text(case)
    edits.remove_samples(case, [get_exhibit_sample(case, "K2")])
    assert "convinced that Boris (exhibit K2) wrote Q1" in get_question_text(case)


def test_custom_scale_replaces_nine_step_scale(case):
    opinion = record_test_opinion(case, "Probable", "Boris")
    scale = parse_scale("Supports: The known writer wrote it, I think: yes.\n\n Neutral ")
    assert scale == (
        ScaleStep("Supports", "The known writer wrote it, I think: yes."),
        ScaleStep("Neutral"),
    )
    set_laboratory(case, Laboratory(name="L", examiner="E", own_scale=scale))
    assert "scale has changed" in opinions.get_opinion_stale_reason(case.get_snapshot(), opinion)
    assert "Neutral" in get_report_text(case)
    assert "Elimination" not in get_report_text(case)


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("One", "at least two steps"),
        ("One\none: again", "a name of its own"),
        (": nameless\nTwo", "name is needed"),
    ],
)
def test_invalid_scale_is_rejected(text, expected_error):
    with pytest.raises(WorkbenchError, match=expected_error):
        parse_scale(text)


def test_non_image_logo_is_rejected(case):
    with pytest.raises(WorkbenchError, match="logo cannot be read"):
        read_logo(case.path)


def test_review_is_permanent_and_lapses_when_opinion_changes(case):
    opinion = record_test_opinion(case, "Probable", "Boris")
    with pytest.raises(WorkbenchError, match="other than the examiner"):
        record_test_review(case, "an  examiner")
    record_test_review(case, agrees=False, remarks="Too strong.")
    assert "A Reviewer, who does not agree" in get_question_text(case)
    assert "review" not in undo.get_undo_state(case).undo_step.message

    record_test_opinion(case, "Indications", "Boris", replacing=opinion)
    assert "None. The review by A Reviewer has lapsed." in get_question_text(case)
    assert "Too strong." in get_report_text(case)
    assert "“Probable” on Q1 for Boris (exhibit K2)\nReasons given" in get_report_text(case)


def test_issued_report_is_stored_and_next_is_amendment(case):
    last_hash = case.get_snapshot().last_hash
    first_report = builder.issue_report(case, FAST_OPTIONS)
    pages = extract_pdf_page_texts(case.read_file(first_report.sha256))
    assert first_report.name == "27/14-R1"
    assert last_hash in " ".join(pages)
    assert not any("DRAFT" in page for page in pages)
    assert "Issued" not in undo.get_undo_state(case).undo_step.message

    with pytest.raises(WorkbenchError, match="why it is being amended"):
        builder.issue_report(case, FAST_OPTIONS)
    amendment = builder.issue_report(case, FAST_OPTIONS, "A date was wrong.")
    pages = extract_pdf_page_texts(case.read_file(amendment.sha256))
    assert amendment.name == "27/14-R1-A1"
    assert "This replaces report 27/14-R1," in pages[0]
    assert "A date was wrong." in pages[0]
    assert first_report.sha256 in " ".join(pages)
    assert compute_sha256(case.read_file(first_report.sha256)) == first_report.sha256


def test_issue_fails_if_case_changes_during_rendering(case):
    def modify_case(done, total):
        case_details.set_details(case, submitter="Another")

    with pytest.raises(ConflictError):
        builder.issue_report(case, FAST_OPTIONS, progress=modify_case)
    assert not case.get_snapshot().get_records(issued_reports.IssuedReport)


@pytest.mark.parametrize("corrupting_sql", ["UPDATE files SET data = x'00'", "DELETE FROM files"])
def test_corrupt_issued_report_fails_verification_and_blocks_issue(case, corrupting_sql):
    report = builder.issue_report(case, FAST_OPTIONS)
    with closing(sqlite3.connect(case.path)) as database, database:
        database.execute(f"{corrupting_sql} WHERE sha256 = ?", (report.sha256,))
    (error,) = verifier.verify_case(case).faults
    assert error.startswith("The report 27/14-R1")
    with pytest.raises(WorkbenchError, match="not intact"):
        builder.issue_report(case, FAST_OPTIONS, "Again.")
