"""Questions about a document itself: alteration and free-form."""

import pytest

from tests.helpers.cli import run_cli, run_cli_json
from tests.helpers.demo_scans import get_exhibit_sample
from tests.helpers.reports import get_question_text, get_report_text
from workbench.core.case import edits, undo
from workbench.core.case.inks.computation import INK_COMPARISON_VERSION
from workbench.core.case.inks.records import InkComparison
from workbench.core.case.verification.verifier import verify_case
from workbench.core.casework import (
    document_observations,
    document_purge,
    opinion_edits,
    opinions,
    question_edits,
    questions,
    reviews,
)
from workbench.core.casework.checks.consistency import find_inconsistencies
from workbench.core.casework.document_observations import DocumentObservation, Indication
from workbench.core.casework.questions import Question
from workbench.core.casework.scales import ALTERED_STEPS, UNALTERED_STEP, ScaleStep
from workbench.core.errors import WorkbenchError
from workbench.core.report.context import ReportOptions
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role


@pytest.fixture
def question(case):
    return question_edits.add_question(case, Question(kind="alteration"))


def record_opinion(case, question, step):
    snapshot = case.get_snapshot()
    items = questions.list_items(snapshot, question)
    return opinion_edits.record_opinion(
        case, snapshot, opinion_edits.build_opinion(snapshot, question, items, [], step, "Ink.")
    )


def record_observation(case, question, indication=Indication.ALTERATION):
    observation = DocumentObservation(
        document=get_exhibit_sample(case, "Q1").document,
        page=0,
        question=question.number,
        outline=Box(100, 120, 300, 90).corners,
        feature="Ink colour",
        indication=indication,
        note="A paler blue.",
    )
    return document_observations.store_observation(case, question, observation)


def count_inconsistencies(case):
    return len(find_inconsistencies(case, case.get_snapshot()))


def test_report_prints_conclusion_and_located_observation(case, question):
    record_observation(case, question)
    record_opinion(case, question, ALTERED_STEPS[0])
    text = get_question_text(case)
    assert "Was Q1 altered?" in text and "Q1: Altered by addition." in text
    assert "1.1. Ink colour: indicates alteration" in text
    assert "Q1, 300 × 90 pixels at x 100, y 120" in text
    assert not count_inconsistencies(case) and verify_case(case).has_passed


def test_only_different_alterations_can_apply_to_one_document(case, question):
    for step in ALTERED_STEPS[:2]:
        record_opinion(case, question, step)
    for step in (ALTERED_STEPS[0], UNALTERED_STEP):
        with pytest.raises(WorkbenchError):
            record_opinion(case, question, step)
    assert len(opinions.list_active_opinions(case.get_snapshot())) == 2


@pytest.mark.parametrize(
    ("step", "indication", "expected_count"),
    [
        (ALTERED_STEPS[0], Indication.NO_ALTERATION, 1),
        (UNALTERED_STEP, Indication.ALTERATION, 1),
        (UNALTERED_STEP, Indication.NOT_ASSESSABLE, 1),
        (UNALTERED_STEP, Indication.NO_ALTERATION, 0),
    ],
)
def test_opinion_is_checked_against_observations(case, question, step, indication, expected_count):
    record_observation(case, question, indication)
    record_opinion(case, question, step)
    assert count_inconsistencies(case) == expected_count


def test_distinguishable_inks_conflict_with_no_evidence_of_alteration(case, question):
    observation = record_observation(case, question, Indication.NO_ALTERATION)
    record_opinion(case, question, UNALTERED_STEP)
    comparison = InkComparison(
        document=observation.document,
        page=0,
        number=1,
        outlines=(observation.outline,) * 2,
        distance=9.0,
        threshold=3.0,
        as_of=1,
        version=INK_COMPARISON_VERSION,
    )
    with case.begin_transaction("Compared inks.") as transaction:
        transaction.add_record(comparison)
    assert count_inconsistencies(case) == 1
    assert comparison.title in get_question_text(case, ReportOptions(is_short=True))


def test_marking_region_changes_neither_items_nor_opinion(case, question):
    opinion, letter = record_opinion(case, question, UNALTERED_STEP), get_exhibit_sample(case, "Q1")
    edits.mark_sample(case, letter.document, 0, Box(0, 0, 900, 250).corners, Role.QUESTIONED)
    snapshot = case.get_snapshot()
    assert questions.list_items(snapshot, question) == [letter]
    assert opinions.format_opinion_items(snapshot, opinion) == "Q1"
    assert opinions.get_opinion_stale_reason(snapshot, opinion) is None
    assert not questions.list_unassigned_samples(snapshot)


def test_blind_reviewer_sees_only_own_observations(case, question):
    examiner_observation = record_observation(case, question, Indication.NO_ALTERATION)
    record_opinion(case, question, UNALTERED_STEP)
    review = reviews.begin_blind_review(case, "A Reviewer")
    reviewer_observation = record_observation(case, question)
    assert case.get_snapshot().get_records(DocumentObservation) == [reviewer_observation]
    reviews.end_blind_review(case, review)
    assert case.get_snapshot().get_records(DocumentObservation)[0] == examiner_observation
    assert [item.question for item in find_inconsistencies(case, case.get_snapshot())] == []


def test_removed_observation_is_disclosed_until_purge(case, question):
    observation = record_observation(case, question)
    document_observations.remove_observation(case, observation)
    assert observation.note not in get_question_text(case)
    assert observation.note in get_report_text(case)
    undo.revert_step(case, undo.get_undo_state(case).undo_step)
    assert case.get_snapshot().get_records(DocumentObservation) == [observation]
    document_purge.purge_document(case, observation.document, "It belongs to another case.")
    assert not case.get_snapshot().get_records(DocumentObservation)
    assert verify_case(case).has_passed


def test_free_form_question_prints_typed_conclusion_verbatim(case):
    with pytest.raises(WorkbenchError):
        question_edits.add_question(case, Question(kind="other"))
    run_cli("ask", case.path, "other", "--wording", "Is the stamp over the writing?")
    (question,) = questions.list_questions(case.get_snapshot())
    with pytest.raises(WorkbenchError):
        record_opinion(case, question, ScaleStep(" "))
    conclusion = "The known writer wrote it {after} the stamp."
    record_opinion(case, question, ScaleStep(conclusion))
    (listed,) = run_cli_json("questions", case.path)["questions"]
    assert listed["opinions"] == [f"Q1: {conclusion}"]
    text = get_question_text(case)
    assert conclusion in text and "First proposition" not in text
