"""The examiner's observations of handwriting habits on a pair of samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from workbench.core.case.case import Case
from workbench.core.case.records import Document, Record, Sample, TextRedactor
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.annotations import validate_note
from workbench.core.examination.crops import Crop

_REMOVED_SAMPLE_LABEL = "a removed sample"
SAME_SAMPLE_MESSAGE = "An observation compares two samples. Choose another for one side."
HABITS = (
    "arrangement",
    "letter style",
    "connections",
    "letter construction",
    "dimensions",
    "slant",
    "spacing",
    "abbreviations",
    "alignment",
    "starts and ends of strokes",
    "diacritics and punctuation",
    "embellishment",
    "legibility",
    "line continuity",
    "line quality",
    "pen control",
    "movement",
    "natural variation",
    "persistency",
    "lateral expansion",
    "word proportions",
)
"""The discriminating elements of handwriting, after Huber and Headrick."""
LINE_QUALITY_HABITS = ("tremor", "blunt starts and ends", "pen lifts", "patching")
"""Signs of a slowly drawn line, which are examined in signatures."""


class Assessment(StrEnum):
    SIMILAR = "similar"
    WITHIN_VARIATION = "within variation"
    DIFFERENT = "different"
    ABSENT = "absent from the known writing"
    NOT_ASSESSABLE = "not assessable"

    @property
    def short_name(self) -> str:
        return "absent" if self == Assessment.ABSENT else self.value


class Significance(StrEnum):
    """The weight that the examiner gives to a finding."""

    LOW = "low"
    MODERATE = "moderate"
    HIGH = "high"


@dataclass(frozen=True, kw_only=True)
class Observation(Record):
    TYPE = "observation"
    first: int
    second: int
    """`first` and `second` are the compared samples' ids. A known sample represents its writer."""
    habit: str
    finding: Assessment
    note: str = ""
    crops: tuple[Crop, ...] = ()
    significance: Significance | None = None

    @property
    def finding_text(self) -> str:
        """The finding with any significance, such as "different, of high significance"."""
        suffix = f", of {self.significance} significance" if self.significance else ""
        return self.finding + suffix

    def redact_texts(self, redact: TextRedactor) -> Self:
        return replace(self, note=redact(self.note, self.id))

    def get_validation_error(self, document: Document | None) -> str | None:
        if self.significance and self.finding == Assessment.NOT_ASSESSABLE:
            return "a habit that is not assessable has no significance"
        return None


def format_habit(habit: str) -> str:
    """Return `habit` as a title. A typed habit is unchanged: "g loop" is not "G loop"."""
    return habit.capitalize() if habit in (*HABITS, *LINE_QUALITY_HABITS) else habit


def add_observation(case: Case, observation: Observation) -> Observation:
    """Store a new observation, and return it with its id."""
    if observation.first == observation.second:
        raise WorkbenchError(SAME_SAMPLE_MESSAGE)
    validate_note(observation.note)
    with case.begin_transaction(
        f"Observed, {_format_observation(case.get_snapshot(), observation)}"
    ) as transaction:
        return transaction.add_record(observation)


def update_observation(case: Case, original: Observation, updated: Observation) -> None:
    """Copy the habit, finding, significance, note and crops of `updated` to `original`."""
    message = f"Changed an observation to read, {_format_observation(case.get_snapshot(), updated)}"
    with case.begin_transaction(message) as transaction:
        note, unique_crops = validate_note(updated.note), tuple(dict.fromkeys(updated.crops))
        transaction.update_record(
            original,
            habit=updated.habit,
            finding=updated.finding,
            significance=updated.significance,
            note=note,
            crops=unique_crops,
        )


def set_note(case: Case, observation: Observation, note: str) -> None:
    """Update only the note, keeping any concurrent changes to the other fields."""
    current = next(
        (
            record
            for record in case.get_snapshot().get_records(Observation)
            if record.id == observation.id
        ),
        None,
    )
    if current is None:
        raise WorkbenchError(f"The observation has been removed, so this note was not kept: {note}")
    if current.note != note:
        update_observation(case, current, replace(current, note=note))


def remove_observation(case: Case, observation: Observation) -> None:
    message = f"Removed the observation, {_format_observation(case.get_snapshot(), observation)}"
    with case.begin_transaction(message) as transaction:
        transaction.remove_record(observation.id)


def format_pair_label(snapshot: CaseSnapshot, pair: Sequence[Sample]) -> str:
    """Format a sample pair, such as "Q1 and Writer A", independently of its order."""
    keyed_labels = sorted(
        (sample.writer is not None, crops.get_group_label(snapshot, sample)) for sample in pair
    )
    names = [name for _, name in keyed_labels] + [_REMOVED_SAMPLE_LABEL] * (2 - len(keyed_labels))
    return (" against " if any(", " in name for name in names) else " and ").join(names)


def format_observation_pair(snapshot: CaseSnapshot, observation: Observation) -> str:
    """Return `format_pair_label` for the two samples of `observation`."""
    pair = map(snapshot.samples.get, (observation.first, observation.second))
    return format_pair_label(snapshot, [sample for sample in pair if sample])


def list_sorted_observations(snapshot: CaseSnapshot) -> list[Observation]:
    """Return all observations, sorted by pair label and then by habit."""
    habit_indices = {habit: index for index, habit in enumerate((*LINE_QUALITY_HABITS, *HABITS))}
    return sorted(
        snapshot.get_records(Observation),
        key=lambda observation: (
            format_observation_pair(snapshot, observation),
            habit_indices.get(observation.habit, 0),
        ),
    )


def _format_observation(snapshot: CaseSnapshot, observation: Observation) -> str:
    """Describe `observation` by exhibit labels, so that it can be shown in blind mode."""
    pair = map(snapshot.samples.get, (observation.first, observation.second))
    labels = " and ".join(
        snapshot.get_label(sample) if sample else _REMOVED_SAMPLE_LABEL for sample in pair
    )
    note = f" Note: “{observation.note}”" if observation.note else ""
    return f"between {labels}: {observation.habit}, {observation.finding_text}.{note}"
