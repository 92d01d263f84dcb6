"""Per-pixel classification of a page, and its resolution."""

from dataclasses import dataclass
from enum import IntEnum, StrEnum

from workbench.core.messages.base import Message
from workbench.core.utils.arrays import Mask, Pixels
from workbench.core.utils.geometry import PageTransform

WORKING_DPI = 300
"""Resolution of the working image; if the true one is unknown, that for typical letter size."""


class PixelClass(IntEnum):
    """Class of a working pixel.

    Classes above INK are excluded from analysis, but stay visible and can be included by the
    examiner.
    """

    PAPER = 0
    INK = 1
    RULE = 2
    PRINT = 3
    MARK = 4
    """Patterns, drawings, borders, stains, specks, show-through and the area around the sheet."""
    LOW_CONFIDENCE = 5
    """Possibly handwriting, but not classified as such."""
    EXCLUDED = 6
    """Excluded by the examiner."""
    FAINT = 7
    """Visible, but below the threshold: show-through, pale rules and erased writing."""


class ResolutionSource(StrEnum):
    """Where a page's resolution comes from."""

    TAG = "the file's tag"
    EXAMINER = "set by the examiner"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Resolution:
    """The resolution of an original, with its source."""

    source: ResolutionSource
    dpi: float | None = None
    """Horizontal resolution of the original. If None, no length may be given in millimetres."""

    @property
    def pixels_per_mm(self) -> float | None:
        """Scale of the working image, or None if the resolution is unknown."""
        return None if self.dpi is None else WORKING_DPI / 25.4

    def __str__(self) -> str:
        return "unknown" if self.dpi is None else f"{self.dpi:.0f} dpi ({self.source})"


@dataclass(frozen=True, eq=False)
class InkMap:
    """A page's working image with the class of each pixel."""

    transform: PageTransform
    resolution: Resolution
    darkness: Pixels
    """The background-normalised working image: 0 for paper and shadows, 255 for black."""
    threshold: int
    """Minimum darkness of a foreground pixel."""
    pixel_classes: Pixels
    """The `PixelClass` of each working pixel."""
    warnings: tuple[Message, ...] = ()
    """Problems that the examiner should check or correct."""
    notes: tuple[str, ...] = ()
    """Routine processing steps that were applied."""

    @property
    def handwriting_mask(self) -> Mask:
        return self.pixel_classes == PixelClass.INK.value
