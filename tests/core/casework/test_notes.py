"""Bench notes, suitability assessments and exemplar requests: undo, blind work, purge, export."""

from dataclasses import replace

import pytest

from tests.helpers.cli import run_cli
from tests.helpers.demo_scans import get_exhibit_sample
from tests.helpers.inks import create_area, create_two_ink_case
from tests.helpers.reports import (
    extract_block_text,
    extract_pdf_page_texts,
    get_report_text,
    record_test_opinion,
    record_test_review,
)
from workbench.core.case import blind_mode, edits, undo
from workbench.core.case.records import REDACTED_MESSAGE
from workbench.core.case.storage.transaction import ConflictError
from workbench.core.case.verification import verifier
from workbench.core.case.visibility import HiddenError
from workbench.core.casework import document_purge, question_edits, questions, reviews
from workbench.core.casework.checks.consistency import check_against_observations
from workbench.core.casework.notes import bench_notes, exemplar_requests, suitability
from workbench.core.casework.notes.bench_notes import BenchNote, NoteSubject
from workbench.core.casework.notes.suitability import (
    Criterion,
    Rating,
    Suitability,
    SuitabilityAssessment,
)
from workbench.core.errors import WorkbenchError
from workbench.core.examination import observations, worksheet
from workbench.core.examination.inks.comparisons import compare_inks
from workbench.core.examination.observations import HABITS, Assessment, Observation, Significance
from workbench.core.report import case_notes
from workbench.core.report.context import ReportOptions, ReportSection
from workbench.core.vocabulary import Kind

SUITABLE = Suitability(dict.fromkeys(Criterion, Rating.YES))
LIMITED = Suitability({Criterion.CONTEMPORANEOUS: Rating.NO}, "Ten years older.")


def assess(case, label, assessed):
    sample = get_exhibit_sample(case, label)
    suitability.save_suitabilities(case, case.get_snapshot(), {sample.id: assessed})
    return sample


def list_note_texts(case):
    all_versions = bench_notes.list_note_versions(case.get_snapshot())
    return [[note.text for note in versions] for versions in all_versions]


def add_note_on(case, label, text="A note."):
    subjects = bench_notes.list_subjects(case.get_snapshot())
    (subject,) = (subject for subject in subjects if subject.label == label)
    return bench_notes.add_note(case, subject, text)


def test_undo_skips_notes_and_reverts_assessments(small_case):
    assess(small_case, "Q1", SUITABLE)
    note = add_note_on(small_case, "K4", "First wording.")
    bench_notes.amend_note(small_case, note, "Second wording.")
    undo.revert_step(small_case, undo.get_undo_state(small_case).undo_step)
    assert not suitability.get_suitabilities(small_case.get_snapshot())
    while step := undo.get_undo_state(small_case).undo_step:
        undo.revert_step(small_case, step)
    assert not small_case.get_snapshot().documents
    assert list_note_texts(small_case) == [["First wording.", "Second wording."]]
    assert not verifier.verify_case(small_case).faults


@pytest.mark.parametrize("text", ["", " \n", "x" * 20_001])
def test_note_cannot_be_amended_to_invalid_text(small_case, text):
    note = add_note_on(small_case, "The case")
    with pytest.raises(WorkbenchError):
        bench_notes.amend_note(small_case, note, text)
    assert list_note_texts(small_case) == [["A note."]]


def test_note_outlives_its_subject_and_assessment_does_not(small_case):
    question = question_edits.add_question(small_case, questions.Question(question="Who?"))
    notes = [add_note_on(small_case, label) for label in ("K1", "K4", "Question 1")]
    removed, purged = (assess(small_case, label, LIMITED) for label in ("K1", "K4"))
    edits.remove_samples(small_case, [removed])
    document_purge.purge_document(small_case, purged.document, "Another case.")
    question_edits.remove_question(small_case, question)
    snapshot = small_case.get_snapshot()
    assert [bench_notes.format_subject(snapshot, note.subject) for note in notes] == [
        "K1 (since removed)",
        "K4 (since purged)",
        "Question 1 (since removed)",
    ]
    assert not suitability.get_suitabilities(snapshot)
    assert purged.document not in {
        assessment.document for assessment in snapshot.get_records(SuitabilityAssessment)
    }
    assert LIMITED.note not in extract_block_text(case_notes.build_case_notes(small_case).blocks)
    assert not verifier.verify_case(small_case).faults


def test_blind_reviewer_has_separate_notes_and_assessments(small_case):
    note = add_note_on(small_case, "Q1", "The examiner's note.")
    sample = assess(small_case, "Q1", LIMITED)
    record_test_opinion(small_case, "Probable", "Writer B")
    review = reviews.begin_blind_review(small_case, "A Reviewer")
    assert not list_note_texts(small_case)
    assert not suitability.get_suitabilities(small_case.get_snapshot())
    with pytest.raises(HiddenError):
        case_notes.build_case_notes(small_case)
    with pytest.raises(ConflictError):
        bench_notes.amend_note(small_case, note, "Changed.")
    assert add_note_on(small_case, "Q1", "The reviewer's note.").author == "A Reviewer"
    assess(small_case, "Q1", SUITABLE)
    assert suitability.get_suitabilities(small_case.get_snapshot()) == {sample.id: SUITABLE}
    reviews.end_blind_review(small_case, review)
    assert suitability.get_suitabilities(small_case.get_snapshot()) == {sample.id: LIMITED}
    assert list_note_texts(small_case) == [["The examiner's note."], ["The reviewer's note."]]


def test_blind_mode_redacts_earlier_note_that_names_writer(small_case):
    for text in ("The police suspect writer b.", "Received by post."):
        bench_notes.add_note(small_case, NoteSubject(), text)
    blind_mode.set_blind_mode(small_case, examine_first=True)
    assert list_note_texts(small_case) == [[REDACTED_MESSAGE], ["Received by post."]]
    text = extract_block_text(case_notes.build_case_notes(small_case).blocks)
    assert "writer b" not in text.casefold()


def record_request(case, dictation):
    request = exemplar_requests.ExemplarRequest(
        question=1,
        known_samples=(),
        documents=(get_exhibit_sample(case, "Q1").document,),
        dictation=dictation,
        missing_characters="",
        items_to_collect="Diaries.",
    )
    exemplar_requests.record_request(case, request)


def record_observation(case, note):
    first, second = (get_exhibit_sample(case, label).id for label in ("Q1", "K2"))
    observation = Observation(
        first=first, second=second, habit="slant", finding=Assessment.SIMILAR, note=note
    )
    return observations.add_observation(case, observation)


def test_blind_mode_redacts_earlier_texts_of_every_note_type(small_case):
    text = "As in Writer B's diary."
    assess(small_case, "K2", replace(LIMITED, note=text))
    record_request(small_case, text)
    record_observation(small_case, text)
    observations.remove_observation(small_case, record_observation(small_case, text))
    blind_mode.set_blind_mode(small_case, examine_first=True)
    assert text not in extract_block_text(case_notes.build_case_notes(small_case).blocks)
    record_observation(small_case, text)
    notes = [record.note for record in small_case.get_snapshot().get_records(Observation)]
    assert notes == [REDACTED_MESSAGE, text]


def test_blind_edits_neither_lose_nor_reveal_redacted_notes(small_case):
    text = "As in Writer B's diary."
    sample = assess(small_case, "K2", replace(LIMITED, note=text))
    record_observation(small_case, text)
    blind_mode.set_blind_mode(small_case, examine_first=True)
    (shown,) = small_case.get_snapshot().get_records(Observation)
    with pytest.raises(WorkbenchError):
        observations.set_note(small_case, shown, "Another note.")
    with pytest.raises(WorkbenchError):
        assess(small_case, "K2", SUITABLE)
    observations.update_observation(small_case, shown, replace(shown, finding=Assessment.DIFFERENT))
    for assessed in (SUITABLE, LIMITED):
        assess(small_case, "K2", entered := replace(assessed, note=REDACTED_MESSAGE))
        assert suitability.get_suitabilities(small_case.get_snapshot()) == {sample.id: entered}
    snapshot = small_case.get_snapshot()
    (observation,) = snapshot.get_unfiltered_records(Observation)
    (assessment,) = snapshot.get_unfiltered_records(SuitabilityAssessment)
    assert (observation.finding, observation.note) == (Assessment.DIFFERENT, text)
    assert assessment.suitability == replace(LIMITED, note=text)


def test_purge_deletes_dictation_taken_from_the_exhibit(small_case):
    record_request(small_case, "Pay Zebedee")
    assert not verifier.verify_case(small_case).faults
    assert "Zebedee" in extract_block_text(case_notes.build_case_notes(small_case).blocks)
    document_purge.purge_document(small_case, get_exhibit_sample(small_case, "Q1").document, "No.")
    assert "Zebedee" not in extract_block_text(case_notes.build_case_notes(small_case).blocks)
    assert b"Zebedee" not in small_case.path.read_bytes()
    assert not verifier.verify_case(small_case).faults


def test_review_lapses_on_new_assessment_but_not_on_note(small_case):
    record_test_opinion(small_case, "Probable", "Writer B")
    review = record_test_review(small_case)
    add_note_on(small_case, "Q1")
    assert reviews.list_current_reviews(small_case, small_case.get_snapshot()) == [review]
    assess(small_case, "K2", LIMITED)
    assert not reviews.list_current_reviews(small_case, small_case.get_snapshot())


def test_redaction_does_not_lapse_review(small_case):
    assess(small_case, "K2", replace(LIMITED, note="As in Writer B's diary."))
    record_test_opinion(small_case, "Probable", "Writer B")
    review = record_test_review(small_case)
    assert reviews.list_current_reviews(small_case, small_case.get_snapshot()) == [review]
    blind_mode.set_blind_mode(small_case, examine_first=True)
    assert reviews.list_current_reviews(small_case, small_case.get_snapshot()) == [review]


def test_stale_assessment_is_a_conflict(small_case):
    old_snapshot = small_case.get_snapshot()
    sample = assess(small_case, "Q1", LIMITED)
    with pytest.raises(ConflictError):
        suitability.save_suitabilities(small_case, old_snapshot, {sample.id: SUITABLE})


def test_bench_note_is_exported_with_case_notes_and_never_reported(small_case, tmp_path):
    add_note_on(small_case, "Q1", "#emph[Staple] holes <b>at</b> top left.")
    assert "Staple" not in get_report_text(
        small_case, ReportOptions(frozenset({ReportSection.TRAIL}))
    )
    run_cli("export", small_case.path, "notes", tmp_path / "notes.pdf", "--paper", "letter")
    pages = extract_pdf_page_texts((tmp_path / "notes.pdf").read_bytes())
    assert small_case.get_snapshot().get_records(BenchNote)[0].text in pages[0]
    run_cli("export", small_case.path, "notes", tmp_path / "notes.csv", expected_exit_code=2)


def test_case_notes_include_ink_comparisons(tmp_path):
    case = create_two_ink_case(tmp_path)
    (document,) = case.get_snapshot().documents
    comparison = compare_inks(case, create_area(document, 0), create_area(document, 1, 3))
    assert comparison.title in extract_block_text(case_notes.build_case_notes(case).blocks)


def test_difference_of_high_significance_conflicts_with_positive_opinion(small_case):
    opinion = record_test_opinion(small_case, "Probable", "Writer B")
    pair = [get_exhibit_sample(small_case, label) for label in ("Q1", "K2")]
    for habit, finding in zip(HABITS, ("similar", "within variation", "different"), strict=False):
        cell = (*pair, habit)
        worksheet.set_cell_finding(small_case, small_case.get_snapshot(), *cell, finding)
    assert not check_against_observations(small_case.get_snapshot(), opinion)
    worksheet.set_cell_significance(small_case, small_case.get_snapshot(), *cell, Significance.HIGH)
    assert check_against_observations(small_case.get_snapshot(), opinion)


def test_signature_request_has_no_recognized_text_or_characters(small_case):
    edits.update_samples(small_case, [get_exhibit_sample(small_case, "Q1")], kind=Kind.SIGNATURE)
    question = question_edits.add_question(small_case, questions.Question(kind="signature"))
    proposal = exemplar_requests.propose_request(
        small_case, small_case.get_snapshot(), question, "Writer A"
    )
    assert not proposal.lines
    assert not proposal.find_missing_characters("A. Name")


def test_request_follows_known_writing_and_its_limitations(recognized_case):
    assess(recognized_case, "K1", LIMITED)
    snapshot = recognized_case.get_snapshot()
    (question,) = questions.list_questions(snapshot)
    known, unknown = (
        exemplar_requests.propose_request(recognized_case, snapshot, question, writer)
        for writer in ("Writer A", None)
    )
    assert len(unknown.find_missing_characters("Zoë.")) == 26 + 26 + 10 + 1
    missing_characters = known.find_missing_characters("Zoë.")
    assert {"Z", "ë"} <= set(missing_characters)
    assert set("eat.").isdisjoint(missing_characters)
    (extra_item,) = set(known.items_to_collect) - set(unknown.items_to_collect)
    assert "K1" in extra_item
