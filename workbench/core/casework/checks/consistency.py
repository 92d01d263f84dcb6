"""Detect inconsistencies among a case's opinions, observations, reviews and dates."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto

from workbench.core.case.case import Case
from workbench.core.case.records import Document
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import document_observations, evidence, opinions, questions, reviews
from workbench.core.casework.case_details import get_details
from workbench.core.casework.document_observations import Indication
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.scales import ALTERED_STEPS, UNALTERED_STEP
from workbench.core.examination.inks.comparisons import list_ink_comparisons
from workbench.core.examination.observations import Assessment, Observation, Significance
from workbench.core.utils.dates import get_today, parse_possible_dates, parse_timestamp_date
from workbench.core.utils.text import format_count, format_list

# Support of "Probable" on the nine-step scale. At or above it, an opinion attributes the writing.
_MIN_FIRM_SUPPORT = 0.5


class Remedy(Enum):
    """The step that resolves an inconsistency or an outstanding item."""

    DETAILS = auto()
    LABORATORY = auto()
    QUESTION = auto()
    NEW_QUESTION = auto()
    QUESTIONED = auto()
    KNOWN = auto()
    REGION = auto()
    SIGNATURES = auto()
    SUITABILITY = auto()
    EXEMPLARS = auto()
    OBSERVATIONS = auto()
    RESULTS = auto()
    OPINION = auto()
    REVIEW = auto()
    EXHIBITS = auto()
    REVEAL = auto()
    REPORT = auto()


@dataclass(frozen=True)
class Inconsistency:
    """A conflict between parts of the case record."""

    message: str
    question: int | None = None
    """Number of the affected question; None if it affects the whole case."""
    explanation: str = ""
    """The recorded explanation of the conflict; empty if there is none."""
    remedy: Remedy = Remedy.OPINION


def find_inconsistencies(case: Case, snapshot: CaseSnapshot) -> list[Inconsistency]:
    """Return all inconsistencies, explained or not.

    During a blind review only those in dates are returned, as the others would reveal opinions.
    """
    inconsistencies = list(check_dates(snapshot))
    if not snapshot.visibility.can_see_opinions:
        return inconsistencies
    active_opinions = opinions.list_active_opinions(snapshot)
    inconsistencies += [
        Inconsistency(message, opinion.question, opinion.explanation)
        for opinion in active_opinions
        for message in check_against_observations(snapshot, opinion)
    ]
    inconsistencies += _find_contradictions(snapshot, active_opinions)
    return inconsistencies + list(_check_reviews(case, snapshot, active_opinions))


def check_new_opinion(
    snapshot: CaseSnapshot, opinion: Opinion, replaced_opinion: Opinion | None
) -> list[str]:
    """Return the inconsistency messages that recording `opinion` would cause."""
    other_opinions = [
        other_opinion
        for other_opinion in opinions.list_active_opinions(snapshot)
        if other_opinion != replaced_opinion
    ]
    existing_messages = {
        inconsistency.message for inconsistency in _find_contradictions(snapshot, other_opinions)
    }
    messages = (
        inconsistency.message
        for inconsistency in _find_contradictions(snapshot, [*other_opinions, opinion])
    )
    return [
        *check_against_observations(snapshot, opinion),
        *(message for message in messages if message not in existing_messages),
    ]


def _format_opinion(snapshot: CaseSnapshot, opinion: Opinion) -> str:
    return f"“{opinion.step.name}” on {opinions.format_compared_samples(snapshot, opinion)}"


def check_against_observations(snapshot: CaseSnapshot, opinion: Opinion) -> list[str]:
    """Return a message for each way in which the observations fail to support `opinion`.

    Each (item, writer) pair is checked separately.
    """
    if opinion.kind_spec.concerns_documents:
        return list(_check_alteration_opinion(snapshot, opinion))
    observations_by_pair: dict[tuple[int, str | None], list[Observation]] = defaultdict(list)
    for observation in evidence.list_opinion_observations(snapshot, opinion):
        pair = questions.get_existing_samples(snapshot, (observation.first, observation.second))
        writer = next((sample.writer for sample in pair if sample.writer), None)
        for item in {sample.id for sample in pair}.intersection(opinion.item_ids):
            observations_by_pair[item, writer].append(observation)
    support, labels_by_conflict = (
        opinions.compute_opinion_support(snapshot, opinion),
        defaultdict(list),
    )
    has_multiple_writers = len(opinions.list_opinion_writers(snapshot, opinion)) > 1
    for (item, writer), pair_observations in observations_by_pair.items():
        if conflict := _describe_observation_conflict(support, pair_observations):
            label = questions.format_sample_labels(snapshot, [snapshot.samples[item]])
            labels_by_conflict[conflict].append(
                f"{label} with {snapshot.get_writer_display_name(writer)}"
                if has_multiple_writers
                else label
            )
    return [
        f"The opinion is {_format_opinion(snapshot, opinion)}, but on {format_list(labels)} "
        f"{conflict}."
        for conflict, labels in labels_by_conflict.items()
    ]


def _check_alteration_opinion(snapshot: CaseSnapshot, opinion: Opinion) -> Iterator[str]:
    """Yield a message for each document whose observations do not support `opinion`."""
    question = questions.find_question(snapshot, opinion.question)
    examiner_observations = reviews.exclude_reviewer_observations(
        snapshot, document_observations.list_observations(snapshot, question) if question else ()
    )
    for item in questions.get_existing_samples(snapshot, opinion.item_ids):
        indications = {
            observation.indication
            for observation in examiner_observations
            if observation.document == item.document
        }
        prefix = f"The opinion is {_format_opinion(snapshot, opinion)}, but"
        exhibit = snapshot.documents[item.document].exhibit
        if opinion.step in ALTERED_STEPS and Indication.ALTERATION not in indications:
            yield f"{prefix} no observation on {exhibit} indicates alteration."
        elif opinion.step == UNALTERED_STEP and Indication.ALTERATION in indications:
            yield f"{prefix} an observation on {exhibit} indicates alteration."
        elif opinion.step == UNALTERED_STEP and indications == {Indication.NOT_ASSESSABLE}:
            yield f"{prefix} nothing that was observed on {exhibit} could be assessed."
        elif opinion.step == UNALTERED_STEP and any(
            comparison.is_distinguishable
            for comparison in list_ink_comparisons(snapshot, item.document)
        ):
            yield f"{prefix} two inks on {exhibit} are distinguishable."


def _are_opposed(snapshot: CaseSnapshot, *opinion_pair: Opinion) -> bool:
    """Return True if the two opinions favour different propositions."""
    steps = {opinion.step for opinion in opinion_pair}
    if UNALTERED_STEP in steps:
        return not steps.isdisjoint(ALTERED_STEPS)
    return (
        math.prod(opinions.compute_opinion_support(snapshot, opinion) for opinion in opinion_pair)
        < 0
    )


def _describe_observation_conflict(
    support: float, pair_observations: Sequence[Observation]
) -> str | None:
    """Describe how `pair_observations` conflict with `support`; None if they do not.

    A habit within variation counts as a similarity. One that is absent from the known writing is
    neither a similarity nor a difference.
    """
    counts = Counter(observation.finding for observation in pair_observations)
    similar_count = counts[Assessment.SIMILAR] + counts[Assessment.WITHIN_VARIATION]
    different_count = counts[Assessment.DIFFERENT]
    if support and counts[Assessment.NOT_ASSESSABLE] == counts.total():
        return "nothing that was observed could be assessed"
    if support > 0 and any(
        (observation.finding, observation.significance) == (Assessment.DIFFERENT, Significance.HIGH)
        for observation in pair_observations
    ):
        return "a difference is of high significance"
    if support > 0 and not similar_count and not different_count:
        return "no similarity was observed"
    if support > 0 and different_count and (different_count >= similar_count or support == 1):
        similarity_text = (
            f"{similar_count} similarities"
            if similar_count > 1
            else f"{similar_count or 'no'} similarity"
        )
        return (
            f"the observations are {format_count(different_count, 'difference')} and "
            f"{similarity_text}"
        )
    if support < 0 and not different_count and not counts[Assessment.ABSENT]:
        return "the observations are all similarities"
    return None


def _find_contradictions(
    snapshot: CaseSnapshot, active_opinions: Sequence[Opinion]
) -> Iterator[Inconsistency]:
    """Yield conflicts with the same-writer sets that firm opinions imply transitively.

    A set conflicts if it has several known writers, or if a negative opinion splits it.
    """
    support_by_opinion = {
        opinion: opinions.compute_opinion_support(snapshot, opinion) for opinion in active_opinions
    }
    firm_opinions = [
        opinion for opinion in active_opinions if support_by_opinion[opinion] >= _MIN_FIRM_SUPPORT
    ]
    for sample_ids in opinions.merge_overlapping_sets(
        (*opinion.item_ids, *opinion.known) for opinion in firm_opinions
    ):
        linking_opinions = [opinion for opinion in firm_opinions if opinion.sample in sample_ids]
        opinion_text = format_list(
            (_format_opinion(snapshot, opinion) for opinion in linking_opinions), 4
        )
        writers = {
            writer
            for opinion in linking_opinions
            for writer in opinions.list_opinion_writers(snapshot, opinion)
        }
        explanation = next(
            (opinion.explanation for opinion in reversed(linking_opinions) if opinion.explanation),
            "",
        )
        if len(writers) > 1:
            message = (
                f"The opinions give the same writing to {len(writers)} writers: {opinion_text}."
            )
            yield Inconsistency(message, linking_opinions[-1].question, explanation)
        for opinion in active_opinions:
            if support_by_opinion[opinion] < 0 and opinion.covers_pair(sample_ids, sample_ids):
                message = (
                    f"The opinion {_format_opinion(snapshot, opinion)} contradicts {opinion_text}."
                )
                yield Inconsistency(message, opinion.question, opinion.explanation or explanation)


def _check_reviews(
    case: Case, snapshot: CaseSnapshot, active_opinions: Sequence[Opinion]
) -> Iterator[Inconsistency]:
    """Yield inconsistencies in reviewers' names and verdicts, and for unfinished reviews."""
    for review in reviews.list_current_reviews(case, snapshot):
        if examiner := reviews.find_matching_examiner(snapshot, review.reviewer):
            yield Inconsistency(
                f"The reviewer, “{review.reviewer}”, may be the examiner, “{examiner}”.",
                explanation="The reviewer states that they are two people." * review.namesake,
                remedy=Remedy.REVIEW,
            )
        for second_opinion in reviews.list_reviewer_opinions(snapshot, review):
            for opinion in filter(second_opinion.overlaps, active_opinions):
                verdict = reviews.get_verdict(review, opinion)
                is_opposed = _are_opposed(snapshot, second_opinion, opinion)
                if verdict and verdict.agrees and is_opposed:
                    yield Inconsistency(
                        f"{review.reviewer} agrees with {_format_opinion(snapshot, opinion)}, "
                        f"but their "
                        f"own opinion was “{second_opinion.step.name}”.",
                        opinion.question,
                        verdict.remark,
                    )
    for blind_review in reviews.list_unfinished_reviews(snapshot):
        if second_opinions := reviews.list_second_opinions(snapshot, blind_review.id):
            opinion_text = format_list(
                _format_opinion(snapshot, reviewer_opinion) for reviewer_opinion in second_opinions
            )
            message = (
                f"{blind_review.reviewer} began a review, recorded {opinion_text}, and has "
                f"given no verdict."
            )
            yield Inconsistency(message, remedy=Remedy.REVIEW)


def check_dates(snapshot: CaseSnapshot) -> Iterator[Inconsistency]:
    """Yield inconsistencies in dates.

    An ambiguous date is reported only if both interpretations conflict.
    """
    documents = list(snapshot.documents.values())
    case_received = get_details(snapshot).received
    start_date = (
        parse_timestamp_date(min(document.added for document in documents))
        if documents
        else get_today()
    )
    if case_received and not parse_possible_dates(case_received):
        yield Inconsistency(
            f"The date received, “{case_received}”, is not a date.", remedy=Remedy.DETAILS
        )
    elif _is_date_after(case_received, start_date):
        message = (
            f"The date received, {case_received}, is after the examination began on {start_date}."
        )
        yield Inconsistency(message, remedy=Remedy.DETAILS)
    exhibits_by_conflict: dict[str, list[str]] = {}
    for document in documents:
        for conflict in _check_exhibit_dates(snapshot, document, case_received):
            exhibits_by_conflict.setdefault(conflict, []).append(document.exhibit)
    for conflict, exhibits in exhibits_by_conflict.items():
        yield Inconsistency(f"{format_list(exhibits)}: {conflict}.", remedy=Remedy.EXHIBITS)


def _check_exhibit_dates(
    snapshot: CaseSnapshot, document: Document, case_received: str
) -> Iterator[str]:
    received = document.received
    if received and _is_date_after(received, added_date := parse_timestamp_date(document.added)):
        yield f"received on {received}, after being added to the case on {added_date}"
    if document.returned:
        effective_received = received or case_received
        if _is_date_after(effective_received, parse_possible_dates(document.returned)[0]):
            yield f"returned on {document.returned}, before being received on {effective_received}"
    for sample in snapshot.get_document_samples(document.sha256):
        if sample.written:
            custody_start_date = min(
                [parse_timestamp_date(document.added), *parse_possible_dates(received)]
            )
            if _is_date_after(sample.written, custody_start_date):
                yield (
                    f"written on {sample.written}, though the laboratory had it on "
                    f"{custody_start_date}"
                )


def _is_date_after(text: str, reference_date: date) -> bool:
    """Return True if every interpretation of the date `text` is after `reference_date`."""
    candidate_dates = parse_possible_dates(text)
    return bool(candidate_dates) and candidate_dates[0] > reference_date
