"""Casework on a case that contains only signatures."""

import shutil

import pytest

from tests.helpers import demo_scans
from tests.helpers.reports import get_question_text, get_report_text
from tests.helpers.signatures import DEFAULT_SIGNER, import_signatures
from tools.docs.demo_signatures import generate_signature
from workbench.core.case import blind_mode, edits, runs
from workbench.core.case.case import Case
from workbench.core.case.checks import checker
from workbench.core.case.checks.findings import FindingType
from workbench.core.casework import (
    document_purge,
    evidence,
    opinions,
    overview,
    question_edits,
    questions,
)
from workbench.core.casework.checks.consistency import find_inconsistencies
from workbench.core.casework.laboratory import Laboratory, set_laboratory
from workbench.core.casework.opinion_edits import build_opinion, record_opinion
from workbench.core.casework.questions import Question
from workbench.core.casework.scales import ENFSI_SCALE, NINE_STEP_SCALE, TRANSFERRED_STEP
from workbench.core.examination import observations, overlays, signature_comparison
from workbench.core.examination.observations import Assessment, Observation
from workbench.core.vocabulary import Kind, Role


@pytest.fixture(scope="module")
def _signature_case_path(tmp_path_factory):
    case = Case.create(tmp_path_factory.mktemp("will") / "will.case")
    import_signatures(
        case, [generate_signature(DEFAULT_SIGNER, index) for index in range(4)], Role.KNOWN, "Anna"
    )
    import_signatures(case, [generate_signature(DEFAULT_SIGNER, 0)[5:, 9:].copy()], Role.QUESTIONED)
    question_edits.add_question(case, Question(kind="signature"))
    return case.path


@pytest.fixture
def signature_case(_signature_case_path, tmp_path):
    """K1 to K4 by Anna, and Q1, which is a cropped copy of K1."""
    return Case.open(shutil.copy(_signature_case_path, tmp_path))


def get_sample_pair(case):
    snapshot = case.get_snapshot()
    return snapshot.get_samples_by_role(Role.QUESTIONED)[0], snapshot.writers["Anna"][0]


def record_transferred_opinion(case):
    snapshot, (item, known_sample) = case.get_snapshot(), get_sample_pair(case)
    question = questions.list_questions(snapshot)[0]
    opinion = build_opinion(
        snapshot, question, [item], [known_sample], TRANSFERRED_STEP, "They coincide."
    )
    record_opinion(case, snapshot, opinion)


def test_duplicate_signature_finding_is_hidden_in_blind_mode(signature_case):
    def list_finding_types():
        findings = checker.check_case(
            signature_case, signature_case.get_snapshot()
        ) + checker.check_added_samples(signature_case, get_sample_pair(signature_case))
        return [finding.concern for finding in findings]

    blind_mode.set_blind_mode(signature_case, examine_first=True)
    assert FindingType.COINCIDING_SIGNATURES not in list_finding_types()
    blind_mode.end_blind_mode(signature_case)
    assert list_finding_types().count(FindingType.COINCIDING_SIGNATURES) == 2


def test_similarities_are_consistent_with_transferred_opinion(signature_case):
    questioned_id, known_id = (sample.id for sample in get_sample_pair(signature_case))
    observation = Observation(
        first=questioned_id, second=known_id, habit="tremor", finding=Assessment.SIMILAR
    )
    observations.add_observation(signature_case, observation)
    record_transferred_opinion(signature_case)
    assert not find_inconsistencies(signature_case, signature_case.get_snapshot())


def test_rerun_supersedes_result_from_before_kind_change(signature_case):
    item, _ = get_sample_pair(signature_case)
    edits.update_samples(signature_case, [item], kind=Kind.UNSTATED)
    runs.identify(signature_case)
    edits.update_samples(signature_case, [get_sample_pair(signature_case)[0]], kind=Kind.SIGNATURE)
    (question,) = questions.list_questions(signature_case.get_snapshot())
    assert (
        evidence.count_stale_results(signature_case, signature_case.get_snapshot(), question) == 1
    )
    evidence.run_automated_analyses(signature_case, [question])
    assert (
        evidence.count_stale_results(signature_case, signature_case.get_snapshot(), question) == 0
    )


def test_overview_shows_non_matching_signature_as_not_ordinary(signature_case):
    import_signatures(signature_case, [generate_signature(DEFAULT_SIGNER + 1, 0)], Role.QUESTIONED)
    runs.identify(signature_case)
    assert (
        overview.WritersGrid(signature_case, signature_case.get_snapshot()).get_cell(1, 0).result
        == "not the natural signature"
    )


def test_new_question_does_not_inherit_removed_opinions(signature_case):
    record_transferred_opinion(signature_case)
    question_edits.remove_question(
        signature_case, questions.list_questions(signature_case.get_snapshot())[0]
    )
    assert question_edits.add_question(signature_case, Question(kind="signature")).number == 2
    assert "earlier opinion" not in get_report_text(signature_case)


def test_overlay_of_removed_exhibit_can_be_deleted(signature_case):
    item, _ = get_sample_pair(signature_case)
    crop = signature_comparison.compare_signatures(
        signature_case, signature_case.get_snapshot(), item, "Anna"
    ).questioned.resolved_crop
    region = item.document, crop.page_layout, crop.box
    overlay = overlays.add_overlay(
        signature_case,
        overlays.build_overlay(region, region, overlays.SimilarityTransform(), by_program=False),
    )
    edits.remove_samples(
        signature_case, signature_case.get_snapshot().get_document_samples(item.document)
    )
    assert item.document not in signature_case.get_snapshot().documents
    overlays.remove_overlay(signature_case, overlay)
    assert not signature_case.get_snapshot().get_records(overlays.Overlay)


def test_report_builds_after_purge_of_referenced_signatures(signature_case):
    item, known_sample = get_sample_pair(signature_case)
    comparison = signature_comparison.compare_signatures(
        signature_case, signature_case.get_snapshot(), item, "Anna"
    )
    resolved_crops = comparison.questioned.resolved_crop, comparison.known[0].resolved_crop
    boxes = (
        (resolved_crop.sample.document, resolved_crop.page_layout, resolved_crop.box)
        for resolved_crop in resolved_crops
    )
    overlays.add_overlay(
        signature_case,
        overlays.build_overlay(*boxes, overlays.SimilarityTransform(), by_program=False),
    )
    observation_crops = tuple(resolved_crop.crop for resolved_crop in resolved_crops)
    observation_fields = {
        "habit": "tremor",
        "finding": Assessment.SIMILAR,
        "crops": observation_crops,
    }
    observations.add_observation(
        signature_case, Observation(first=item.id, second=known_sample.id, **observation_fields)
    )
    runs.identify(signature_case)
    record_transferred_opinion(signature_case)
    assert "Red: Q1. Blue: K1." in get_report_text(signature_case)
    document_purge.purge_document(
        signature_case, known_sample.document, "It belongs to another case."
    )
    report = get_report_text(signature_case)
    assert "K1 has been removed, and is not shown" in report and "Blue: K1" not in report
    assert "The overlay of K1 on Q1 is not shown" in report
    document_purge.purge_document(signature_case, item.document, "So does this.")
    assert "The case holds no questioned writing for this question." in get_report_text(
        signature_case
    )


def test_signature_question_omits_cautions_on_other_writing(signature_case, tmp_path):
    demo_scans.import_files(
        signature_case, demo_scans.write_demo_crop(tmp_path / "letter.png"), writer="Anna"
    )
    edits.update_documents(
        signature_case, list(signature_case.get_snapshot().documents.values())[-3:], form="copy"
    )
    record_transferred_opinion(signature_case)
    assert "Only a copy of Q1 and K4 was scanned" in get_question_text(signature_case)


def test_opinion_on_text_survives_new_known_signature(signature_case, tmp_path):
    demo_scans.import_files(
        signature_case, demo_scans.write_demo_crop(tmp_path / "known.png"), writer="Anna"
    )
    item, known_sample = get_sample_pair(signature_case)
    edits.update_samples(signature_case, [item], kind=Kind.UNSTATED)
    question, snapshot = (
        question_edits.add_question(signature_case, Question()),
        signature_case.get_snapshot(),
    )
    step = questions.get_scale(snapshot, question)[0]
    opinion = build_opinion(
        snapshot, question, [snapshot.samples[item.id]], [known_sample], step, "Alike."
    )
    import_signatures(signature_case, [generate_signature(DEFAULT_SIGNER, 7)], Role.KNOWN, "Anna")
    assert opinions.get_opinion_stale_reason(signature_case.get_snapshot(), opinion) is None
    assert (
        opinions.format_opinion_writers(signature_case.get_snapshot(), opinion)
        == "Anna (exhibit K5)"
    )
    edits.update_samples(signature_case, [known_sample], kind=Kind.UNSTATED)
    assert "has changed" in opinions.get_opinion_stale_reason(
        signature_case.get_snapshot(), opinion
    )


@pytest.mark.parametrize(
    ("scale", "step_index", "expected"),
    [
        (
            NINE_STEP_SCALE,
            2,
            "Anna (exhibits K1, K2, K3 and K4) probably wrote Q1 as their natural",
        ),
        (NINE_STEP_SCALE, -1, "did not write Q1 as their natural signature."),
        (ENFSI_SCALE, 0, "did not write it as their natural signature."),
    ],
)
def test_signature_opinion_uses_laboratory_scale(signature_case, scale, step_index, expected):
    set_laboratory(signature_case, Laboratory(examiner="E", own_scale=scale))
    snapshot, (item, known_sample) = signature_case.get_snapshot(), get_sample_pair(signature_case)
    (question,) = questions.list_questions(snapshot)
    *steps, last_step = questions.list_conclusions(snapshot, question)
    assert [step.name for step in steps] == [step.name for step in scale]
    assert last_step == TRANSFERRED_STEP
    opinion = build_opinion(
        snapshot, question, [item], [known_sample], steps[step_index], "Line quality."
    )
    assert expected in opinions.format_conclusion(snapshot, opinion)
