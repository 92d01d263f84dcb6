"""The examiner's assessment of whether each sample is suitable for comparison."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

from workbench.core.case.cache.page_cache import DocumentSummary
from workbench.core.case.case import Case
from workbench.core.case.records import Record, Sample, TextRedactor, is_redacted_and_unchanged
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.transaction import create_conflict_error
from workbench.core.case.visibility import Visibility, read_restrictions
from workbench.core.casework import questions
from workbench.core.casework.questions import Question
from workbench.core.examination.annotations import validate_note
from workbench.core.utils.text import format_count, format_list
from workbench.core.vocabulary import Kind


class Criterion(StrEnum):
    NATURAL = "natural"
    SUFFICIENT = "sufficient"
    COMPARABLE = "comparable"
    CONTEMPORANEOUS = "contemporaneous"

    @property
    def definition(self) -> str:
        return {
            "natural": "freely written, with no sign of disguise or distortion",
            "sufficient": "enough writing to show the writer’s habits and their variation",
            "comparable": "in the same style as the other writing, with the same letters",
            "contemporaneous": "written at about the same date as the other writing",
        }[self]


class Rating(StrEnum):
    YES = "yes"
    PARTLY = "partly"
    NO = "no"
    UNDETERMINED = "cannot be determined"


_LIMITATION_PREFIXES = {
    Rating.NO: "not",
    Rating.PARTLY: "only partly",
    Rating.UNDETERMINED: "not known to be",
}


@dataclass(frozen=True)
class Suitability:
    """What the examiner enters for one sample. A criterion without a rating is not assessed."""

    ratings: dict[Criterion, Rating] = field(default_factory=dict)
    note: str = ""

    @property
    def is_empty(self) -> bool:
        return not (self.ratings or self.note)

    @property
    def is_complete(self) -> bool:
        return len(self.ratings) == len(Criterion)

    @property
    def limitation_text(self) -> str:
        """The criteria that are not met, as in "not natural and only partly sufficient"."""
        return format_list(
            f"{_LIMITATION_PREFIXES[rating]} {criterion}"
            for criterion in Criterion
            if (rating := self.ratings.get(criterion, Rating.YES)) != Rating.YES
        )

    @property
    def status(self) -> str:
        if self.limitation_text:
            return "limited"
        if self.is_complete:
            return "suitable"
        return "not assessed" if self.is_empty else "incomplete"


@dataclass(frozen=True, kw_only=True)
class SuitabilityAssessment(Record):
    TYPE = "suitability assessment"
    document: str
    sample: int
    suitability: Suitability
    time: str
    author: str
    blind_review: int = 0
    """Id of the `BlindReview` in which a reviewer made it; 0 if it is the examiner's."""
    note_origin: int = 0
    """Id of the assessment in which the note was typed, if it was carried over while redacted."""

    def redact_texts(self, redact: TextRedactor) -> Self:
        note = redact(self.suitability.note, self.note_origin or self.id)
        return replace(self, suitability=replace(self.suitability, note=note))

    @property
    def owner(self) -> str:
        return self.document


def get_suitabilities(snapshot: CaseSnapshot) -> dict[int, Suitability]:
    """Return the examiner's assessments by sample id, or in a blind review the reviewer's."""
    assessments = _index_assessments(
        snapshot.visibility, snapshot.get_records(SuitabilityAssessment)
    )
    return {
        sample_id: assessment.suitability
        for sample_id, assessment in assessments.items()
        if sample_id in snapshot.samples
    }


def save_suitabilities(
    case: Case, snapshot: CaseSnapshot, suitabilities: Mapping[int, Suitability]
) -> None:
    """Store `suitabilities`, keyed by sample id, as one undo step. An empty one is removed.

    Raises a conflict error if a sample or its assessment has changed since `snapshot`.
    """
    expected = get_suitabilities(snapshot)
    samples = questions.get_existing_samples(snapshot, suitabilities)
    message = f"Assessed the suitability of {questions.format_sample_labels(snapshot, samples)}."
    with case.begin_transaction(message) as transaction:
        restrictions = read_restrictions(transaction.database)
        stored = _index_assessments(restrictions, transaction.get_records(SuitabilityAssessment))
        for sample in samples:
            previous, entered = stored.get(sample.id), suitabilities[sample.id]
            shown = previous and snapshot.visibility.redact_record(previous).suitability
            if shown != expected.get(sample.id) or not transaction.get_stored_row(sample.id):
                raise create_conflict_error()
            note_origin = 0
            if (
                previous
                and shown
                and is_redacted_and_unchanged(previous.suitability.note, shown.note, entered.note)
            ):
                entered = replace(entered, note=previous.suitability.note)
                note_origin = previous.note_origin or previous.id
            if previous:
                transaction.remove_record(previous.id)
            if not entered.is_empty:
                review = restrictions.review
                transaction.add_record(
                    SuitabilityAssessment(
                        document=sample.document,
                        sample=sample.id,
                        suitability=replace(entered, note=validate_note(entered.note)),
                        time=audit_log.get_timestamp(),
                        author=review.reviewer if review else case.examiner,
                        blind_review=review.id if review else 0,
                        note_origin=note_origin,
                    )
                )


def list_compared_samples(snapshot: CaseSnapshot, question: Question) -> list[Sample]:
    """Return the items of `question`, then the samples that they are compared with.

    The result is empty if the question compares no writing.
    """
    if question.kind_spec.concerns_documents:
        return []
    required_kind = question.kind_spec.exclusive_writing_kind
    references = questions.list_reference_samples(snapshot, question)
    return [
        *questions.list_items(snapshot, question),
        *(sample for sample in references if required_kind in (None, sample.kind)),
    ]


def list_limitations(snapshot: CaseSnapshot, samples: Sequence[Sample]) -> list[str]:
    """Return one sentence for each group of `samples` with the same unmet criteria and note."""
    suitabilities, samples_by_text = get_suitabilities(snapshot), defaultdict(list)
    for sample in samples:
        if (suitability := suitabilities.get(sample.id)) and suitability.limitation_text:
            samples_by_text[suitability.limitation_text, suitability.note].append(sample)
    return [
        f"The examiner assessed {questions.format_sample_labels(snapshot, group, len(group))} as "
        f"{limitation_text}. {note}".strip()
        for (limitation_text, note), group in samples_by_text.items()
    ]


def format_progress(snapshot: CaseSnapshot, samples: Sequence[Sample]) -> str:
    """Return how many of `samples` are rated on every criterion."""
    suitabilities = get_suitabilities(snapshot)
    complete_count = sum(
        suitabilities.get(sample.id, Suitability()).is_complete for sample in samples
    )
    return f"Suitability: {complete_count:,} of {format_count(len(samples), 'sample')} assessed."


def describe_sample(snapshot: CaseSnapshot, sample: Sample, summary: DocumentSummary) -> list[str]:
    """Return the measured and stated facts on `sample` that bear on its suitability.

    `summary` covers the whole document, of which `sample` may be a part.
    """
    document = snapshot.documents[sample.document]
    is_part = len(snapshot.get_document_samples(sample.document)) > 1
    facts = {
        "kind of writing": "" if sample.kind == Kind.UNSTATED else sample.kind,
        "date written": sample.written,
        "original or copy": document.form,
        **({"requested or collected": sample.obtained} if sample.writer else {}),
    }
    sentences = [f"{name.capitalize()}: {value}." for name, value in facts.items() if value]
    if missing_names := [name for name, value in facts.items() if not value]:
        sentences.append(f"Not stated: {', '.join(missing_names)}.")
    return [
        f"All of {document.exhibit}: {summary}" if is_part else str(summary),
        " ".join(sentences),
    ]


def _index_assessments(
    visibility: Visibility, assessments: Iterable[SuitabilityAssessment]
) -> dict[int, SuitabilityAssessment]:
    review_id = visibility.review.id if visibility.review else 0
    return {
        assessment.sample: assessment
        for assessment in assessments
        if assessment.blind_review == review_id
    }
