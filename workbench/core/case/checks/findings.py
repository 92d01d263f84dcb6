"""Data types for the results of the quality checks."""

from dataclasses import dataclass
from enum import StrEnum

from workbench.core.messages.base import Message
from workbench.core.utils.geometry import Polygon


class FindingType(StrEnum):
    """The types of finding, in decreasing order of severity."""

    DUPLICATE = "copy"
    COINCIDING_WORDS = "words coincide"
    COINCIDING_SIGNATURES = "signatures coincide"
    MULTIPLE_SIGNATURES = "more than a signature"
    COARSE_STROKES = "coarse strokes"
    TYPESET = "a font"
    LOW_CONFIDENCE_INK = "doubtful ink"
    MIRRORED_WRITING = "mirrored writing"
    MULTIPLE_WRITERS = "several hands"
    PARTIAL_MATCH = "likeness of a part"
    KIND_UNSTATED = "kind not stated"
    INCONSISTENT_KNOWN = "known samples disagree"
    REPEATED_WRITING = "same writing twice"
    SIMILAR_WRITERS = "writers alike"
    INSUFFICIENT_TEXT = "little writing"
    BLANK = "no handwriting"


COPY_FINDING_TYPES = frozenset(
    [FindingType.DUPLICATE, FindingType.COINCIDING_WORDS, FindingType.REPEATED_WRITING]
)
"""Types whose `parts` alternate between a word and its copy, starting with the longest word."""


@dataclass(frozen=True)
class FlaggedRegion:
    """A region of a page that a finding refers to, for display."""

    sample: int
    page: int
    """Zero-based page index."""
    outline: Polygon | None = None
    """In original pixels; None for the whole page."""


@dataclass(frozen=True)
class Finding:
    """One result of a check. The check cache stores its fields by name."""

    concern: FindingType
    samples: tuple[int, ...]
    """Ids of the affected samples. For a duplicate: the questioned id, then the known id."""
    message: Message
    """Has a `FindingCode`."""
    parts: tuple[FlaggedRegion, ...] = ()

    @property
    def sentence(self) -> str:
        return self.message.text
