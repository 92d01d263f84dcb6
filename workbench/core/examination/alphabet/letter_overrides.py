"""The examiner's overrides of individual recognized letters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from workbench.core.case.case import Case
from workbench.core.case.records import PageRecord
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.utils.geometry import Point
from workbench.core.utils.text import format_count, format_list, normalize_text

REJECTED_LETTER = ""
"""Override value for a location that does not show its letter, or only part of it."""


@dataclass(frozen=True)
class LetterLocation:
    """Identifies one recognized letter in a way that survives reanalysis of its page."""

    document: str
    page: int
    point: Point
    """A point on the letter's ink, in original pixels."""
    recognized_letter: str
    """The letter recognized at `point`."""


@dataclass(frozen=True, kw_only=True)
class LetterOverride(PageRecord):
    """Replaces the recognized letter `read` at the point `at` with `letter`.

    It applies only while `read` is recognized there, and changes no ink and no result.
    """

    TYPE = "letter identity"
    at: Point
    read: str
    letter: str


def list_page_overrides(
    snapshot: CaseSnapshot, document: str, page: int
) -> tuple[LetterOverride, ...]:
    """Return a page's overrides, oldest first. The last one for a letter takes precedence."""
    overrides = snapshot.get_records(LetterOverride)
    return tuple(
        override for override in overrides if (override.document, override.page) == (document, page)
    )


def reject_letters(case: Case, locations: Sequence[LetterLocation], letter: str) -> None:
    """Exclude the letters at `locations` from the row of `letter` and from searches."""
    _store_overrides(
        case,
        locations,
        REJECTED_LETTER,
        f"Rejected {format_count(len(locations), 'letter')} from “{letter}”",
    )


def relabel_letters(case: Case, locations: Sequence[LetterLocation], letter: str) -> None:
    """Record that `locations` show `letter`, one letter or digit, whatever was recognized."""
    letter = normalize_text(letter)
    if len(letter) != 1 or not letter.isalnum():
        raise WorkbenchError("Type one letter or digit.")
    _store_overrides(
        case,
        locations,
        letter,
        f"Identified {format_count(len(locations), 'letter')} as “{letter}”",
    )


def _store_overrides(
    case: Case, locations: Sequence[LetterLocation], letter: str, message_prefix: str
) -> None:
    with case.begin_transaction(
        f"{message_prefix} on {_format_page_labels(case.get_snapshot(), locations)}."
    ) as transaction:
        for location in locations:
            transaction.add_record(
                LetterOverride(
                    document=location.document,
                    page=location.page,
                    at=location.point,
                    read=location.recognized_letter,
                    letter=letter,
                )
            )


def _format_page_labels(snapshot: CaseSnapshot, locations: Iterable[LetterLocation]) -> str:
    page_keys = dict.fromkeys(
        (location.document, location.page)
        for location in locations
        if location.document in snapshot.documents
    )
    return format_list(crops.format_page_label(snapshot, *page_key) for page_key in page_keys)
