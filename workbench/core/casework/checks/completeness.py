"""List the outstanding items of a case and its questions before a report is issued."""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import document_observations, evidence, opinions, questions, reviews
from workbench.core.casework.case_details import get_details
from workbench.core.casework.checks.consistency import Remedy, check_dates, find_inconsistencies
from workbench.core.casework.laboratory import get_laboratory
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.casework.questions import Question
from workbench.core.utils.text import format_count, format_list
from workbench.core.vocabulary import Kind, Role


@dataclass(frozen=True)
class OutstandingItem:
    """Something missing from, or inconsistent in, the case record."""

    message: str
    remedy: Remedy
    is_blocking: bool = False
    """True if it prevents issuing a report. Otherwise the report discloses it."""
    is_inconsistency: bool = False
    """True if it must be corrected or explained, False if something is missing."""


@dataclass(frozen=True)
class OutstandingItems:
    case_items: list[OutstandingItem]
    question_items: dict[int, list[OutstandingItem]]
    """Keyed by question number."""

    @property
    def blocking_messages(self) -> list[str]:
        """Messages of the items that prevent issuing a report."""
        messages = [item.message for item in self.case_items if item.is_blocking]
        for number, items in self.question_items.items():
            prefix = f"Question {number}: " if len(self.question_items) > 1 else ""
            messages += [prefix + item.message for item in items if item.is_blocking]
        return messages


def find_outstanding_items(
    case: Case, snapshot: CaseSnapshot, *, with_opinions: bool = True
) -> OutstandingItems:
    """Return the outstanding items of the case and each question, in workflow order.

    Items that would reveal opinions are omitted during a blind review, or if `with_opinions` is
    False.
    """
    case_questions = questions.list_questions(snapshot)
    with_opinions = with_opinions and snapshot.visibility.can_see_opinions
    outstanding = OutstandingItems(
        list(_check_case(snapshot)),
        {
            question.number: list(_check_question(case, snapshot, question, with_opinions))
            for question in case_questions
        },
    )
    for inconsistency in (
        find_inconsistencies(case, snapshot) if with_opinions else check_dates(snapshot)
    ):
        if not inconsistency.explanation:
            items = (
                outstanding.question_items[inconsistency.question]
                if inconsistency.question
                else outstanding.case_items
            )
            items.append(
                OutstandingItem(inconsistency.message, inconsistency.remedy, is_inconsistency=True)
            )
    return outstanding


def _check_case(snapshot: CaseSnapshot) -> Iterator[OutstandingItem]:
    case_details, case_laboratory = get_details(snapshot), get_laboratory(snapshot)
    if not (case_laboratory.name and case_laboratory.examiner):
        missing_party = (
            "the laboratory" if case_laboratory.examiner else "the laboratory and the examiner"
        )
        yield OutstandingItem(f"Name {missing_party}.", Remedy.LABORATORY, is_blocking=True)
    if not case_details.number:
        yield OutstandingItem("Give the case a number.", Remedy.DETAILS, is_blocking=True)
    required_fields = {"submitter": case_details.submitter, "date received": case_details.received}
    if missing_fields := [name for name, text in required_fields.items() if not text]:
        verb = "are" if missing_fields[1:] else "is"
        yield OutstandingItem(
            f"The {' and the '.join(missing_fields)} {verb} not stated.", Remedy.DETAILS
        )
    if not _has_unmarked_entry(snapshot) and (
        unassigned_samples := questions.list_unassigned_samples(snapshot)
    ):
        labels = questions.format_sample_labels(snapshot, unassigned_samples)
        if _is_signature_missing(snapshot):
            message = f"No signature is marked on {labels}. Use Find signatures to mark it."
            yield OutstandingItem(message, Remedy.SIGNATURES)
        else:
            yield OutstandingItem(f"No question is asked about {labels}.", Remedy.NEW_QUESTION)
    if snapshot.visibility.can_reveal:
        message = "Once your opinions are recorded, reveal the writers' names and the results."
        yield OutstandingItem(message, Remedy.REVEAL, is_blocking=True)
    if blind_review := reviews.get_active_blind_review(snapshot):
        message = f"Let {blind_review.reviewer} finish forming their own opinions."
        yield OutstandingItem(message, Remedy.REVIEW, is_blocking=True)


def _has_unmarked_entry(snapshot: CaseSnapshot) -> bool:
    """Return True if an entry question has no marked region, so its document is unknown."""
    return any(
        question.kind_spec.comparison_target == ComparisonTarget.THE_REST
        and not questions.list_items(snapshot, question)
        for question in questions.list_questions(snapshot)
    )


def _is_signature_missing(snapshot: CaseSnapshot) -> bool:
    """Return True if a signature question has no questioned signature."""
    return any(
        question.kind_spec.exclusive_writing_kind == Kind.SIGNATURE
        and not questions.list_items(snapshot, question)
        for question in questions.list_questions(snapshot)
    )


def _check_question(
    case: Case, snapshot: CaseSnapshot, question: Question, with_opinions: bool
) -> Iterator[OutstandingItem]:
    kind_spec, items = question.kind_spec, questions.list_items(snapshot, question)
    if not questions.is_explicit(question):
        message = "The question has not been stated. Its wording is the program’s."
        yield OutstandingItem(message, Remedy.QUESTION)
    if len(items) < kind_spec.min_item_count:
        can_mark = kind_spec.comparison_target == ComparisonTarget.THE_REST and snapshot.samples
        remedy = Remedy.REGION if can_mark else Remedy.QUESTIONED
        has_explicit_items = question.picked is not None and snapshot.get_samples_by_role(
            Role.QUESTIONED
        )
        advice = "Draw a region round the entry." if can_mark else kind_spec.missing_items_advice
        advice = "Choose the question's items." if has_explicit_items else advice
        yield OutstandingItem(
            advice, Remedy.QUESTION if has_explicit_items else remedy, is_blocking=True
        )
    if kind_spec.comparison_target == ComparisonTarget.WRITERS and not questions.list_writers(
        snapshot, question
    ):
        yield OutstandingItem("There is no known writing to compare with.", Remedy.KNOWN)
        return
    if len(items) < kind_spec.min_item_count:
        return
    if (
        kind_spec.comparison_target == ComparisonTarget.THE_REST
        and not questions.list_reference_samples(snapshot, question)
    ):
        yield OutstandingItem("There is no writing to compare the entry with.", Remedy.QUESTION)
    if with_opinions and not (
        evidence.list_observations(snapshot, question)
        or document_observations.list_observations(snapshot, question)
    ):
        remedy = Remedy.OPINION if kind_spec.concerns_documents else Remedy.OBSERVATIONS
        yield OutstandingItem("No observation has been recorded.", remedy)
    if stale_count := evidence.count_stale_results(case, snapshot, question):
        yield OutstandingItem(
            f"The program has {format_count(stale_count, 'out-of-date result')}.", Remedy.RESULTS
        )
    if with_opinions:
        yield from _check_opinions(case, snapshot, question)


def _check_opinions(
    case: Case, snapshot: CaseSnapshot, question: Question
) -> Iterator[OutstandingItem]:
    question_opinions = opinions.list_question_opinions(snapshot, question)
    stale_labels = [
        opinions.format_opinion_items(snapshot, opinion)
        for opinion in question_opinions
        if opinions.get_opinion_stale_reason(snapshot, opinion)
    ]
    if stale_labels:
        item_text = format_list(dict.fromkeys(stale_labels), 3)
        message = f"Record the out-of-date opinion on {item_text} again, or withdraw it."
        yield OutstandingItem(message, Remedy.OPINION, is_blocking=True)
    yield from (
        OutstandingItem(message, Remedy.OPINION)
        for message in opinions.describe_missing_opinions(snapshot, question)
    )
    positive_opinions = (
        opinion
        for opinion in question_opinions
        if opinions.compute_opinion_support(snapshot, opinion) > 0
    )
    unsupported_labels = [
        opinions.format_compared_samples(snapshot, opinion)
        for opinion in positive_opinions
        if not evidence.list_opinion_observations(snapshot, opinion)
    ]
    if unsupported_labels and evidence.list_observations(snapshot, question):
        yield OutstandingItem(
            f"No observation bears on the opinion on {format_list(unsupported_labels)}.",
            Remedy.OBSERVATIONS,
        )
    valid_reviews, last_review = (
        reviews.list_current_reviews(case, snapshot),
        snapshot.get_latest_record(reviews.Review),
    )
    if question_opinions and not valid_reviews:
        lapse_message = (
            last_review
            and f"The review has lapsed. {reviews.get_lapse_reason(case, snapshot, last_review)}"
        )
        yield OutstandingItem(
            lapse_message or "The opinions have not been reviewed.", Remedy.REVIEW
        )
    for review in valid_reviews:
        verdicts = (
            (opinion, reviews.get_verdict(review, opinion)) for opinion in question_opinions
        )
        if disputed_labels := [
            opinions.format_compared_samples(snapshot, opinion)
            for opinion, verdict in verdicts
            if verdict and not verdict.agrees
        ]:
            message = (
                f"{review.reviewer} does not agree with the opinion on "
                f"{format_list(disputed_labels)}."
            )
            yield OutstandingItem(message, Remedy.OPINION, is_inconsistency=True)
