"""Observations on an area of one document, for questions that compare no writing."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from workbench.core.case.case import Case
from workbench.core.case.enrolment import validate_name
from workbench.core.case.inks.records import Figure, InkComparison
from workbench.core.case.records import PageRecord, TextRedactor
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import questions
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.casework.questions import Question
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.annotations import validate_note
from workbench.core.imaging.color.recipe import format_box
from workbench.core.utils.geometry import Box, Polygon
from workbench.core.utils.text import format_list

ALTERATION_FEATURES = (
    "Ink colour",
    "Line width or pen type",
    "Spacing or crowding",
    "Alignment",
    "Overwriting or retouching",
    "Erasure or disturbed background",
    "Obliteration",
    "Cut edges or shadow lines",
    "Writing repeated from elsewhere",
    "Printed text or ruling",
)
"""Suggested values of `DocumentObservation.feature`."""


class Indication(StrEnum):
    """How an observation bears on whether the document was altered."""

    ALTERATION = "indicates alteration"
    NO_ALTERATION = "no sign of alteration"
    NOT_ASSESSABLE = "not assessable"


@dataclass(frozen=True, kw_only=True)
class DocumentObservation(PageRecord):
    TYPE = "document observation"
    question: int
    """The question's number."""
    outline: Polygon
    """In original pixels."""
    feature: str
    indication: Indication | None = None
    """None for a free-form question."""
    note: str = ""
    citations: tuple[int, ...] = ()
    """Ids of the ink comparisons and figures that show it."""

    def redact_texts(self, redact: TextRedactor) -> Self:
        return replace(self, note=redact(self.note, self.id))

    @property
    def title(self) -> str:
        return f"{self.feature}: {self.indication}" if self.indication else self.feature


def list_observations(snapshot: CaseSnapshot, question: Question) -> list[DocumentObservation]:
    """Return the observations on the current documents of `question`, oldest first."""
    if question.kind_spec.comparison_target != ComparisonTarget.NONE:
        return []
    documents = {item.document for item in questions.list_items(snapshot, question)}
    return [
        observation
        for observation in snapshot.get_records(DocumentObservation)
        if observation.question == question.number and observation.document in documents
    ]


def number_observations(
    snapshot: CaseSnapshot, question: Question
) -> dict[str, DocumentObservation]:
    """Return the observations of `question` by display number, such as "4.1"."""
    return {
        f"{question.number}.{number}": observation
        for number, observation in enumerate(list_observations(snapshot, question), 1)
    }


def format_location(snapshot: CaseSnapshot, observation: DocumentObservation) -> str:
    """Return the exhibit, page and pixel box of `observation`, which need no page analysis."""
    page_label = crops.format_page_label(snapshot, observation.document, observation.page)
    return f"{page_label}, {format_box(Box.from_points(observation.outline))}"


def list_citable_records(snapshot: CaseSnapshot, document: str) -> list[InkComparison | Figure]:
    records: list[InkComparison | Figure] = [
        *snapshot.get_records(InkComparison),
        *snapshot.get_records(Figure),
    ]
    return [record for record in records if record.document == document]


def format_citations(snapshot: CaseSnapshot, observation: DocumentObservation) -> str:
    """Return a sentence such as "See ink comparison 1 and figure 2."; "" if nothing is cited."""
    titles = {
        record.id: record.title.lower()
        for record in list_citable_records(snapshot, observation.document)
    }
    cited_titles = [
        titles.get(record_id, "an ink comparison or figure that has since been removed")
        for record_id in observation.citations
    ]
    return f"See {format_list(dict.fromkeys(cited_titles))}." if cited_titles else ""


def format_observation(snapshot: CaseSnapshot, observation: DocumentObservation) -> str:
    location = format_location(snapshot, observation)
    return f"{location}. {observation.title}. {observation.note}".rstrip()


def validate_observation(
    question: Question, observation: DocumentObservation
) -> DocumentObservation:
    """Validate `observation` for `question`, and return it with its texts stripped."""
    feature = validate_name(observation.feature, "The feature")
    if question.kind_spec.conclusions and observation.indication is None:
        raise WorkbenchError("Choose what the observation indicates.")
    if not (note := validate_note(observation.note)):
        raise WorkbenchError("Describe what you observed.")
    return replace(observation, question=question.number, feature=feature, note=note)


def store_observation(
    case: Case,
    question: Question,
    observation: DocumentObservation,
    original: DocumentObservation | None = None,
) -> DocumentObservation:
    """Add `observation` to `question`, or copy all but its location to `original`."""
    observation = validate_observation(question, observation)
    verb = "Changed an observation to read:" if original else "Observed:"
    message = f"{verb} {format_observation(case.get_snapshot(), observation)}"
    with case.begin_transaction(message) as transaction:
        if original is None:
            return transaction.add_record(observation)
        return transaction.update_record(
            original,
            feature=observation.feature,
            indication=observation.indication,
            note=observation.note,
            citations=observation.citations,
        )


def remove_observation(case: Case, observation: DocumentObservation) -> None:
    """Remove `observation`. It remains in the audit log, and the report discloses it."""
    message = f"Removed the observation: {format_observation(case.get_snapshot(), observation)}"
    with case.begin_transaction(message) as transaction:
        transaction.remove_record(observation.id)
