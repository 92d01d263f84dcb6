"""Correction types: one immutable data class per editing gesture.

All points and lengths are in pixels of the original, so a correction stays valid when the
threshold, resolution, rotation or program version changes.
"""

import json
import math
from dataclasses import asdict, dataclass, fields
from typing import Any, ClassVar

from workbench.core.errors import WorkbenchError
from workbench.core.utils.geometry import Point, Polygon

# Larger than the side of any scan.
_MAX_COORDINATE_PX = 1e7
CORRECTION_TYPES: dict[str, type[Correction]] = {}
"""Correction classes by stored name."""


class NoOpCorrectionError(WorkbenchError):
    """A correction would change nothing: a new one is rejected, a stored one is satisfied."""


@dataclass(frozen=True)
class Correction:
    """Base class of corrections.

    A subclass is serialized as its `kind` and its field names, so these must never change.
    """

    KIND: ClassVar[str]
    _MESSAGE_TEMPLATE: ClassVar[str]

    def __init_subclass__(cls, kind: str = "", message: str = "") -> None:
        if kind:
            cls.KIND, cls._MESSAGE_TEMPLATE = kind, message
            CORRECTION_TYPES[kind] = cls

    def __post_init__(self) -> None:
        for field in fields(self):
            object.__setattr__(
                self, field.name, _coerce_field(getattr(self, field.name), field.type)
            )

    def format_message(self) -> str:
        """Return the description shown in the audit log and the Undo menu."""
        return self._MESSAGE_TEMPLATE.format_map(vars(self))

    @property
    def points(self) -> list[Point]:
        """All points in the fields, in pixels of the original, excluding the word outlines."""
        points: list[Point] = []
        for field in fields(self):
            if field.type in (Point, Polygon):
                value = getattr(self, field.name)
                points += [value] if field.type == Point else value
        return points


@dataclass(frozen=True, kw_only=True)
class OrientationCorrection(Correction):
    """Base class of corrections that change the page's orientation."""

    turn: float | None = None
    """Resulting clockwise rotation from the original, in degrees. Set by the program."""


@dataclass(frozen=True, kw_only=True)
class WordCorrection(Correction):
    """Base class of corrections that select words or lines by the points in `places` or `at`."""

    TARGETS_LINES: ClassVar = False
    words: tuple[Polygon, ...] = ()
    """Outline of each target word when the correction was made. Set by the program."""

    @property
    def anchor_points(self) -> tuple[Point, ...]:
        return vars(self).get("places") or (vars(self)["at"],)


@dataclass(frozen=True)
class StaleCorrection:
    """A stored correction that can no longer be applied."""

    index: int
    """Zero-based index among the page's corrections."""
    correction: Correction
    reason: str
    """A clause that completes the message of `__str__`."""
    is_partial: bool = False
    """Whether the correction still applies in part, and so must not be withdrawn."""

    def __str__(self) -> str:
        text = getattr(self.correction, "text", "")
        description = self.correction.format_message() + (f": “{text}”" if text else "")
        state = "may apply only in part" if self.is_partial else "no longer applies"
        return f"Correction {self.index + 1} ({description}) {state}: {self.reason}."


@dataclass(frozen=True)
class Rotate(OrientationCorrection, kind="Rotate", message="Rotated the page by {degrees:g}°"):
    degrees: float
    """Clockwise, relative to the current working image."""


@dataclass(frozen=True)
class Straighten(
    OrientationCorrection, kind="Straighten", message="Straightened the page by its corners"
):
    corners: Polygon
    """The four corners of the sheet, in any order."""


@dataclass(frozen=True)
class SetResolution(
    Correction, kind="SetResolution", message="Set the resolution to {dpi:.0f} dpi"
):
    dpi: float
    """Horizontal resolution of the original."""


@dataclass(frozen=True)
class MarkLength(
    Correction, kind="MarkLength", message="Set the resolution by a length of {millimetres:g} mm"
):
    start: Point
    end: Point
    millimetres: float


@dataclass(frozen=True)
class SetThreshold(Correction, kind="SetThreshold", message="Set the ink threshold to {threshold}"):
    threshold: int
    """From 1 to 255, on the scale of the ink's darkness image."""


@dataclass(frozen=True)
class KeepColour(Correction, kind="KeepColour", message="Kept only one colour of ink"):
    at: Point


@dataclass(frozen=True)
class DropColour(Correction, kind="DropColour", message="Dropped a colour of ink"):
    at: Point


@dataclass(frozen=True)
class SeparateInks(
    Correction, kind="SeparateInks", message="Kept one of two inks by colour deconvolution"
):
    """Inside `outline`, excludes the ink of the stroke at `drop`, and keeps that at `keep`."""

    keep: Point
    drop: Point
    outline: Polygon


@dataclass(frozen=True)
class Include(Correction, kind="Include", message="Included a region"):
    """Includes excluded marks; ruled lines only if the region contains nothing else."""

    outline: Polygon


@dataclass(frozen=True)
class Exclude(Correction, kind="Exclude", message="Excluded a region"):
    outline: Polygon


@dataclass(frozen=True)
class Erase(Correction, kind="Erase", message="Erased ink"):
    path: tuple[Point, ...]
    radius: float


@dataclass(frozen=True)
class Restore(Correction, kind="Restore", message="Restored ink"):
    """Includes all excluded marks under the brush, and strokes just below the threshold."""

    path: tuple[Point, ...]
    radius: float


@dataclass(frozen=True)
class SplitWord(Correction, kind="SplitWord", message="Split a word"):
    """Splits the word that the stroke crosses. A click (`start == end`) splits vertically."""

    start: Point
    end: Point


@dataclass(frozen=True)
class SplitLine(Correction, kind="SplitLine", message="Split a line"):
    """Splits a line: into upper and lower for a stroke along it, otherwise left and right."""

    start: Point
    end: Point


@dataclass(frozen=True)
class MergeWords(WordCorrection, kind="MergeWords", message="Merged words"):
    places: tuple[Point, ...]


@dataclass(frozen=True)
class MergeLines(Correction, kind="MergeLines", message="Merged lines"):
    places: tuple[Point, ...]


@dataclass(frozen=True)
class AddWord(Correction, kind="AddWord", message="Added a word"):
    """Makes the ink inside `outline` one word, regardless of its previous words."""

    outline: Polygon


@dataclass(frozen=True)
class AddLine(Correction, kind="AddLine", message="Added a line"):
    outline: Polygon


@dataclass(frozen=True)
class SetDirection(Correction, kind="SetDirection", message="Set the direction of a block"):
    """Segments the handwriting inside `outline` again, into lines that run in one direction."""

    outline: Polygon
    degrees: float
    """Clockwise angle from the original's x axis to the direction from left to right in a line."""


@dataclass(frozen=True)
class DeleteWords(WordCorrection, kind="DeleteWords", message="Deleted words"):
    places: tuple[Point, ...]


@dataclass(frozen=True)
class DeleteLines(WordCorrection, kind="DeleteLines", message="Deleted lines"):
    TARGETS_LINES: ClassVar = True
    places: tuple[Point, ...]


@dataclass(frozen=True)
class ResizeWord(WordCorrection, kind="ResizeWord", message="Resized a word"):
    """Adds the ink inside the new `outline` to the word, and excludes its ink outside."""

    at: Point
    outline: Polygon


@dataclass(frozen=True)
class ResizeLine(WordCorrection, kind="ResizeLine", message="Resized a line"):
    TARGETS_LINES: ClassVar = True
    at: Point
    outline: Polygon


@dataclass(frozen=True)
class MoveWord(WordCorrection, kind="MoveWord", message="Moved a word to another line"):
    at: Point
    to: Point
    """A point on the target line."""


@dataclass(frozen=True)
class SetWordText(WordCorrection, kind="SetWordText", message="Typed a word's text"):
    """Legacy: like `SetLineText`, it occurs only in 0.1.0 cases and may regroup words."""

    at: Point
    text: str


@dataclass(frozen=True)
class SetLineText(WordCorrection, kind="SetLineText", message="Typed a line's text"):
    """Distributes `text` over the line's words, from the right for a right-to-left script."""

    TARGETS_LINES: ClassVar = True
    at: Point
    text: str


@dataclass(frozen=True)
class SetTexts(Correction, kind="SetTexts", message="Typed the text of {amount}"):
    """Sets the text of each word explicitly, so that it is independent of the HTR model."""

    words: tuple[Polygon, ...]
    texts: tuple[str, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.words or len(self.words) != len(self.texts):
            raise ValueError(
                f"expected one text per word and at least one word, got {len(self.words)} words "
                f"and {len(self.texts)} texts"
            )

    def format_message(self) -> str:
        amount = f"{len(self.words):,} words" if self.words[1:] else "a word"
        return self._MESSAGE_TEMPLATE.format(amount=amount)

    @property
    def text(self) -> str:
        """The text if there is exactly one word, otherwise the empty string."""
        return "" if self.texts[1:] else self.texts[0]

    @property
    def points(self) -> list[Point]:
        return [] if self.words[1:] else list(self.words[0])


def is_text_only(serialized: str) -> bool:
    """Return True if a serialized correction leaves the ink, lines and words unchanged."""
    return serialized.startswith(f'{{"kind": "{SetTexts.KIND}",')


def to_json(correction: Correction) -> str:
    """Serialize `correction` as a JSON object of its `kind` and its fields."""
    return json.dumps({"kind": correction.KIND, **asdict(correction)})


def from_json(text: str) -> Correction:
    """Deserialize a correction; raise `WorkbenchError` if it is damaged or too new."""
    try:
        payload = dict(json.loads(text))
        return CORRECTION_TYPES[payload.pop("kind")](**payload)
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise WorkbenchError("A stored correction is damaged, or from a newer version.") from error


def _coerce_field(value: Any, field_type: object) -> Any:
    """Convert `value` to built-in numbers and tuples, so that a JSON round trip is lossless."""
    if field_type is str:
        return str(value)
    if field_type == tuple[str, ...]:
        return tuple(map(str, value))
    if field_type == float | None:
        return None if value is None else _coerce_field(value, float)
    if field_type == tuple[Polygon, ...]:
        return tuple(_coerce_field(outline, Polygon) for outline in value)
    if field_type in (int, float):
        if not (math.isfinite(value) and abs(value) < _MAX_COORDINATE_PX):
            raise WorkbenchError("A correction holds a number that is out of range.")
        return int(value) if field_type is int else float(value)
    if field_type == Point:
        x, y = value
        return _coerce_field(x, float), _coerce_field(y, float)
    if not len(value):
        raise WorkbenchError("Mark a place on the page first.")
    return tuple(_coerce_field(point, Point) for point in value)
