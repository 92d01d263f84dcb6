"""Questions, opinions and consistency checks."""

from dataclasses import replace

import pytest

from tests.helpers.cli import run_cli, run_cli_json
from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from tests.helpers.releases import RELEASES
from tests.helpers.reports import (
    STEPS_BY_NAME,
    list_disclosure_messages,
    record_test_opinion,
    record_test_review,
)
from workbench.core.case import comparisons, edits, runs, undo
from workbench.core.case.records import Document, Sample, encode_record
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage.transaction import ConflictError
from workbench.core.casework import (
    audit_queries,
    case_details,
    disclosure,
    evidence,
    opinions,
    question_edits,
    questions,
    reviews,
)
from workbench.core.casework.checks.completeness import find_outstanding_items
from workbench.core.casework.checks.consistency import find_inconsistencies
from workbench.core.casework.laboratory import Laboratory, set_laboratory
from workbench.core.casework.opinion_edits import build_opinion, record_opinion
from workbench.core.casework.question_kinds import QUESTION_KINDS, WRITER_QUESTION
from workbench.core.casework.questions import Question
from workbench.core.casework.scales import (
    ENFSI_SCALE,
    NINE_STEP_SCALE,
    ScaleStep,
    compute_support,
    parse_scale,
)
from workbench.core.errors import WorkbenchError
from workbench.core.examination import observations
from workbench.core.examination.observations import HABITS, Assessment, Observation
from workbench.core.utils.geometry import Box
from workbench.core.utils.name_matching import is_possible_name_match
from workbench.core.vocabulary import Kind, Role


@pytest.fixture
def multi_question_case(case, tmp_path):
    """The case plus Q2 and Q3, with a writer question and a series question."""
    import_files(
        case,
        *(write_demo_crop(tmp_path / f"{name}.png", name) for name in ("writer-b-3", "writer-c-1")),
    )
    for kind in ("writer", "series"):
        question_edits.add_question(case, Question(kind=kind))
    return case


def record_and_format_opinion(case, question_number, step, item_labels, reference_labels=""):
    """Record an opinion on space-separated labels such as "Q1 Q2"; return its conclusion."""
    snapshot = case.get_snapshot()
    sample_groups = (
        [get_exhibit_sample(case, label) for label in labels.split()]
        for labels in (item_labels, reference_labels)
    )
    step = STEPS_BY_NAME.get(step, step)
    opinion = build_opinion(
        snapshot,
        questions.find_question(snapshot, question_number),
        *sample_groups,
        step,
        "Habits.",
    )
    return opinions.format_conclusion(snapshot, record_opinion(case, snapshot, opinion))


def format_inconsistencies(case):
    return " ".join(
        inconsistency.message for inconsistency in find_inconsistencies(case, case.get_snapshot())
    )


def list_missing_opinions(case, question_number):
    snapshot = case.get_snapshot()
    return opinions.describe_missing_opinions(
        snapshot, questions.find_question(snapshot, question_number)
    )


def test_release_0_1_0_case_opens_with_one_complete_question(tmp_path):
    case = RELEASES["0.1.0"].open_copy(tmp_path)
    snapshot = case.get_snapshot()
    (question,) = questions.list_questions(snapshot)
    assert question.question == "Did any of the known writers write the letter Q1?"
    assert (
        questions.format_propositions(snapshot, question)[1]
        == "The letter was written by someone else."
    )
    assert (question.method, question.remarks) == (
        "By eye, at several enlargements.",
        "Only scans were available.",
    )
    question_opinions, (first_review, second_review) = (
        opinions.list_question_opinions(snapshot, question),
        snapshot.get_records(reviews.Review),
    )
    assert [
        audit_queries.find_snapshot_entry(case, record)
        for record in (*question_opinions, first_review, second_review)
    ] == [76, 77, 78, 71, 83]
    assert [
        bool(reviews.get_verdict(record, question_opinions[0]))
        for record in (first_review, second_review)
    ] == [False, True]
    messages = [change.message for change in audit_queries.list_reassignments(case, snapshot)]
    assert (
        "K5, until then known writing of Writer A, became known writing of Writer B. "
        "Reason: The submitter had mislabelled it"
    ) in messages

    question_edits.add_question(case, Question(kind="series"))
    updated_snapshot = case.get_snapshot()
    assert replace(questions.list_questions(updated_snapshot)[0], id=0) == question
    assert opinions.list_active_opinions(updated_snapshot) == question_opinions
    assert not find_outstanding_items(case, updated_snapshot).blocking_messages


def test_opinion_covers_multiple_items_and_missing_opinions_are_listed(multi_question_case):
    assert record_and_format_opinion(multi_question_case, 1, "Probable", "Q1 Q2", "K2").startswith(
        "Boris (exhibit K2) probably wrote Q1 and Q2."
    )
    assert list_missing_opinions(multi_question_case, 1) == [
        "There is no opinion on Q3.",
        "There is no opinion on Q1 and Q2 for Anna.",
    ]
    assert record_and_format_opinion(multi_question_case, 1, "Elimination", "Q1 Q2", "K1").endswith(
        "did not write Q1 or Q2."
    )
    assert record_and_format_opinion(multi_question_case, 1, "Elimination", "Q3", "K1 K2").endswith(
        "neither Anna nor Boris wrote Q3."
    )
    assert not list_missing_opinions(multi_question_case, 1)
    with pytest.raises(WorkbenchError, match="already an opinion on Q1 and Q2 against K2"):
        record_and_format_opinion(multi_question_case, 1, "Indications", "Q2", "K2")


def test_consecutive_labels_are_abbreviated_as_range():
    labels = [*(f"Q{number}" for number in (1, 2, 3, 4, 5, 6, 8, 9)), "GS/4"]
    records = [
        record
        for number, label in enumerate(labels)
        for record in (
            Document(sha256=f"{number:064}", name="a", size=1, pages=1, added="", exhibit=label),
            Sample(id=number, document=f"{number:064}", role=Role.QUESTIONED),
        )
    ]
    snapshot = CaseSnapshot(0, "", ((record.TYPE, encode_record(record)) for record in records))
    assert (
        questions.format_sample_labels(snapshot, snapshot.samples.values())
        == "Q1 to Q6, Q8, Q9 and GS/4"
    )


def test_opinions_between_questioned_items(multi_question_case):
    with pytest.raises(WorkbenchError, match="which of these items differ"):
        record_and_format_opinion(multi_question_case, 2, "Elimination", "Q1 Q2 Q3")
    record_and_format_opinion(multi_question_case, 2, "Probable", "Q1 Q2")
    with pytest.raises(WorkbenchError, match="already an opinion"):
        record_and_format_opinion(multi_question_case, 2, "Elimination", "Q2", "Q1")
    assert "the writer of Q1 and Q2 did not write Q3" in record_and_format_opinion(
        multi_question_case, 2, "Elimination", "Q3", "Q1 Q2"
    )
    assert not list_missing_opinions(multi_question_case, 2)
    edits.remove_samples(multi_question_case, [get_exhibit_sample(multi_question_case, "Q2")])
    assert (
        "Question 2: Record the out-of-date opinion"
        in find_outstanding_items(
            multi_question_case, multi_question_case.get_snapshot()
        ).blocking_messages[0]
    )


def test_enfsi_conclusion_states_both_propositions(multi_question_case):
    set_laboratory(multi_question_case, Laboratory(name="L", examiner="E", own_scale=ENFSI_SCALE))
    assert record_and_format_opinion(multi_question_case, 2, ENFSI_SCALE[2], "Q1 Q2") == (
        "The findings give strong support to the proposition that one and the same person wrote "
        "Q1 and Q2, rather than to the proposition that different people wrote them."
    )
    assert record_and_format_opinion(multi_question_case, 1, ENFSI_SCALE[-2], "Q1", "K1").endswith(
        "someone else wrote Q1, rather than to the proposition that Anna (exhibit K1) wrote it."
    )


def test_support_is_independent_of_scale_direction():
    for scale in (
        NINE_STEP_SCALE,
        ENFSI_SCALE,
        parse_scale("Wrote\nProbably\nInconclusive\nDid not"),
    ):
        supports = [compute_support(scale, step) for step in scale]
        assert supports == sorted(supports, reverse=True) and (supports[0], supports[-1]) == (1, -1)
        assert [compute_support(scale[::-1], step) for step in scale] == supports


def test_registered_question_kind_offers_its_own_conclusions(case, monkeypatch):
    genuine_step = ScaleStep("Genuine", "The known writer wrote it, as their ordinary signature.")
    conclusions = genuine_step, ScaleStep("No conclusion"), ScaleStep("Traced", "It was traced.")
    monkeypatch.setitem(
        QUESTION_KINDS, "new", replace(WRITER_QUESTION, key="new", conclusions=conclusions)
    )
    question_edits.add_question(
        case, Question(kind="new", picked_against=(get_exhibit_sample(case, "K2").id,))
    )
    with pytest.raises(WorkbenchError, match="from the scale"):
        record_and_format_opinion(case, 1, ScaleStep("Unlisted"), "Q1", "K2")
    conclusion = record_and_format_opinion(case, 1, conclusions[2], "Q1", "K2")
    assert conclusion == "Q1, compared with Boris (exhibit K2): Traced. It was traced."
    assert not list_missing_opinions(case, 1)


def test_entry_is_compared_with_rest_of_its_document(case):
    question = question_edits.add_question(case, Question(kind="entry"))
    assert "Draw a region" in find_outstanding_items(case, case.get_snapshot()).blocking_messages[0]
    letter, mark_arguments = (
        get_exhibit_sample(case, "Q1"),
        (0, Box(0, 0, 1200, 250).corners, Role.QUESTIONED),
    )
    entry = edits.mark_sample(case, letter.document, *mark_arguments, name="Payee")
    assert questions.format_question(case.get_snapshot(), question).endswith(
        "also write Q1 (Payee)?"
    )
    assert questions.list_reference_samples(case.get_snapshot(), question) == [letter]
    assert questions.list_items(case.get_snapshot(), question) == [entry]
    lower_outline = Box(0, 300, 1200, 200).corners
    with pytest.raises(WorkbenchError, match="another part of this page"):
        edits.mark_sample(case, letter.document, 0, lower_outline, Role.QUESTIONED, name="payee")
    edits.mark_sample(
        case, letter.document, 0, lower_outline, Role.KNOWN, "Witness", reason="Another ink."
    )
    assert questions.list_reference_samples(case.get_snapshot(), question) == [letter]


@pytest.mark.parametrize(
    ("step", "finding_codes", "expected_message"),
    [
        ("Identification", "d", "1 difference and no similarity"),
        ("Identification", "sssd", "1 difference and 3 similar"),
        ("Indications", "sdd", "2 differences and 1 similar"),
        ("Elimination", "ss", "all similarities"),
        ("Probable", "n", "could be assessed"),
        ("Probable", "a", "no similarity"),
        ("Probable", "wwd", None),
        ("Elimination", "sa", None),
        ("Probable", "sssd", None),
        ("Elimination", "sssd", None),
        ("No conclusion", "d", None),
    ],
)
def test_opinion_is_checked_against_its_observations(case, step, finding_codes, expected_message):
    def record_observation(known_label, habit, finding_code):
        pair = {
            "first": get_exhibit_sample(case, known_label).id,
            "second": get_exhibit_sample(case, "Q1").id,
        }
        (finding,) = (
            assessment for assessment in Assessment if assessment.startswith(finding_code)
        )
        observations.add_observation(case, Observation(**pair, habit=habit, finding=finding))

    record_observation("K1", "slant", "d")
    for habit, finding_code in zip(HABITS, finding_codes, strict=False):
        record_observation("K2", habit, finding_code)
    record_test_opinion(case, step, "Boris")
    assert (
        expected_message in format_inconsistencies(case)
        if expected_message
        else not format_inconsistencies(case)
    )


def test_observations_are_checked_per_item(multi_question_case):
    for item, habit, finding in (
        ("Q1", "slant", Assessment.SIMILAR),
        ("Q1", "spacing", Assessment.SIMILAR),
        ("Q2", "slant", Assessment.DIFFERENT),
    ):
        pair = {
            "first": get_exhibit_sample(multi_question_case, item).id,
            "second": get_exhibit_sample(multi_question_case, "K2").id,
        }
        observations.add_observation(
            multi_question_case, Observation(**pair, habit=habit, finding=finding)
        )
    record_and_format_opinion(multi_question_case, 1, "Probable", "Q1 Q2", "K2")
    record_and_format_opinion(multi_question_case, 1, "Probable", "Q3", "K1")
    assert (
        "but on Q2 the observations are 1 difference and no similarity"
        in format_inconsistencies(multi_question_case)
    )
    assert "bears on the opinion on Q3 against K1" in " ".join(
        list_disclosure_messages(multi_question_case)
    )


def test_contradictory_opinions_are_reported(multi_question_case):
    record_and_format_opinion(multi_question_case, 2, "Identification", "Q1 Q2")
    record_and_format_opinion(multi_question_case, 1, "Probable", "Q1", "K2")
    record_and_format_opinion(multi_question_case, 1, "Elimination", "Q3", "K2")
    assert not format_inconsistencies(multi_question_case)
    record_and_format_opinion(multi_question_case, 1, "Elimination", "Q2", "K2")
    assert "“Elimination” on Q2 against K2 contradicts" in format_inconsistencies(
        multi_question_case
    )
    record_and_format_opinion(multi_question_case, 1, "Probable", "Q2", "K1")
    assert "the same writing to 2 writers" in " ".join(
        list_disclosure_messages(multi_question_case)
    )


def test_inconsistent_dates_are_reported(case):
    letter = case.get_snapshot().documents[get_exhibit_sample(case, "Q1").document]
    with case.begin_transaction("Examined long ago.") as transaction:
        letter = transaction.update_record(letter, added="2025-03-10 09:00:00 UTC")
    case_details.set_details(case, received="2025-03-01")
    edits.update_documents(case, [letter], received="2025-03-10")
    assert not format_inconsistencies(case)
    case_details.set_details(case, received="20 March 2025")
    assert "2025-03-20, is after the examination began" in format_inconsistencies(case)
    edits.update_documents(case, case.get_snapshot().get_records(Document), received="2025-03-15")
    edits.update_samples(case, [get_exhibit_sample(case, "Q1")], written="1 April 2025")
    assert "Q1: received on 2025-03-15, after being added" in format_inconsistencies(case)
    assert "Q1: written on 1 April 2025" in format_inconsistencies(case)
    with pytest.raises(WorkbenchError, match="K1 cannot have been returned"):
        edits.update_documents(
            case, case.get_snapshot().get_records(Document), returned="2025-03-14"
        )


@pytest.mark.parametrize(
    "name",
    ["Ann Reed", "Reed, Ann", "A. Reed", "Prof. Dr. ANN  REED, Ph.D.", "Ann M. Reed", "Ms Reed",
     "Ánn Reed", "Anne Reed", "Ann Reed-Jones", "ann.reed", "annreed", "Ann Reed (reviewer)"],
)  # fmt: skip
def test_name_variants_match(name):
    assert is_possible_name_match("Dr Ann Reed", name) and is_possible_name_match(
        name, "Dr Ann Reed"
    )


@pytest.mark.parametrize("name", ["Tom Reed", "Dr Ann Lee", "Dr B. Reed", "Anna Reeder", "", "Dr"])
def test_different_names_do_not_match(name):
    assert not is_possible_name_match("Dr Ann Reed", name)


def test_reviewer_name_matching_examiner_needs_confirmation_or_is_reported(case):
    record_test_opinion(case, "Probable", "Boris")
    with pytest.raises(WorkbenchError, match="may be “An Examiner”"):
        record_test_review(case, "Dr A. Examiner")
    assert record_test_review(case, "Dr A. Examiner", is_namesake=True).namesake
    record_test_review(case, "Ann Reed")
    set_laboratory(case, Laboratory(name="L", examiner="Dr Ann Reed"))
    assert "“Ann Reed”, may be the examiner" in " ".join(list_disclosure_messages(case))


@pytest.mark.parametrize(
    ("apply_change", "expected_part"),
    [
        (
            lambda case: edits.remove_samples(case, [get_exhibit_sample(case, "K1")]),
            "exhibits and writers",
        ),
        (lambda case: edits.rename_writer(case, "Anna", "Anne", "Misnamed."), "writers"),
        (lambda case: record_test_opinion(case, "Elimination", "Anna"), "opinions"),
        (lambda case: question_edits.add_question(case, Question(kind="series")), "questions"),
    ],
)
def test_review_lapses_when_reviewed_state_changes(case, apply_change, expected_part):
    record_test_opinion(case, "Probable", "Boris")
    stored_review = record_test_review(case)
    edits.update_documents(case, case.get_snapshot().get_records(Document), returned="2025-03-14")
    assert reviews.list_current_reviews(case, case.get_snapshot()) == [stored_review]
    apply_change(case)
    assert (
        reviews.get_lapse_reason(case, case.get_snapshot(), stored_review)
        == f"The {expected_part} have changed since."
    )
    undo.revert_step(case, undo.get_undo_state(case).undo_step)
    assert reviews.list_current_reviews(case, case.get_snapshot()) == [stored_review]


def test_second_opinion_is_blind_and_permanent(case):
    record_test_opinion(case, "Probable", "Boris")
    blind_review = reviews.begin_blind_review(case, "A Reviewer")
    snapshot = case.get_snapshot()
    assert "Probable" not in str(disclosure.format_audit_log(case, snapshot))
    assert find_outstanding_items(case, snapshot).blocking_messages
    sample_groups = [get_exhibit_sample(case, "Q1")], [get_exhibit_sample(case, "K2")]
    second_opinion = build_opinion(
        snapshot, Question(), *sample_groups, STEPS_BY_NAME["Elimination"], "Joins."
    )
    reviews.record_second_opinion(case, snapshot, second_opinion)
    reviews.end_blind_review(case, blind_review)
    with pytest.raises(ConflictError):
        reviews.record_second_opinion(case, snapshot, second_opinion)
    with pytest.raises(WorkbenchError, match="already seen"):
        reviews.begin_blind_review(case, "Dr A Reviewer")
    assert "has given no verdict" in format_inconsistencies(case)
    record_test_review(case)
    assert "their own opinion was “Elimination”" in format_inconsistencies(case)


def test_all_reassignment_types_are_listed(case, tmp_path):
    edits.assign_role(
        case, [get_exhibit_sample(case, "K1")], Role.QUESTIONED, reason="She denies it."
    )
    edits.rename_writer(case, "Boris", "Carl", "Mislabelled.")
    undo.revert_step(case, undo.get_undo_state(case).undo_step)
    original = case.read_file(get_exhibit_sample(case, "K2").document)
    edits.remove_samples(case, [get_exhibit_sample(case, "K2")])
    (copy_path := tmp_path / "again.png").write_bytes(original)
    import_files(case, copy_path, writer="Dora")
    assert [
        reassignment.message
        for reassignment in audit_queries.list_reassignments(case, case.get_snapshot())
    ] == [
        "K1, until then known writing of Anna, became questioned writing, labelled Q2. "
        "Reason: She denies it.",
        "K2, until then known writing of Boris, became known writing of Carl. This was undone. "
        "Reason: Mislabelled.",
        "K2, until then known writing of Boris, became known writing of Dora, labelled K3. "
        "No reason was recorded.",
    ]


def test_rerunning_question_refreshes_all_stale_results(case):
    comparisons.compare_samples(
        case, get_exhibit_sample(case, "K2"), get_exhibit_sample(case, "Q1")
    )
    evidence.run_automated_analyses(case, [Question(), Question(number=2)])
    edits.update_samples(case, [get_exhibit_sample(case, "Q1")], kind=Kind.CURSIVE)
    assert evidence.count_stale_results(case, case.get_snapshot(), Question()) == 2
    evidence.run_automated_analyses(case, [Question()])
    assert evidence.count_stale_results(case, case.get_snapshot(), Question()) == 0
    assert len(case.get_snapshot().get_records(runs.IdentificationRun)) == 2


def test_cli_adds_and_lists_questions(case):
    result = run_cli("ask", case.path, "writer", "--item", "K1", expected_exit_code=1)
    assert "K1" in result.stderr
    run_cli("ask", case.path, "writer", "--item", "q1", "--wording", "Who?")
    record_test_opinion(case, "Elimination", "Anna")
    (question_json,) = run_cli_json("questions", case.path)["questions"]
    assert (question_json["question"], question_json["items"]) == (
        "Who?",
        [get_exhibit_sample(case, "Q1").id],
    )
    assert "To do: There is no opinion on Q1 for Boris." in run_cli("questions", case.path).stdout


def test_removing_marked_part_is_listed_as_reassignment_to_parent(case):
    known = get_exhibit_sample(case, "K1")
    outline = ((0.0, 0.0), (300.0, 0.0), (300.0, 120.0), (0.0, 120.0))
    part = edits.mark_sample(
        case, known.document, 0, outline, Role.QUESTIONED, reason="Another ink."
    )
    edits.remove_samples(case, [part])
    *_, mark_change, removal_change = audit_queries.list_reassignments(case, case.get_snapshot())
    assert (removal_change.before, removal_change.after) == (mark_change.after, mark_change.before)
    assert removal_change.after == f"known writing of {known.writer}"
    edits.remove_samples(case, [known])
    assert audit_queries.list_reassignments(case, case.get_snapshot())[-1] == removal_change
