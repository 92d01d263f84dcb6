"""Record types of the ink examination."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

from workbench.core.case.records import Document, PageRecord, TextRedactor
from workbench.core.imaging.color.recipe import Recipe
from workbench.core.messages.inks import format_ink_outcome
from workbench.core.utils.geometry import Box, Polygon

INK_METHOD_VERSION = 1
"""Increment it whenever the same pixels would give another distance or another figure."""


class Modality(StrEnum):
    """How an auxiliary image was taken."""

    MICROSCOPE = "microscope"
    INFRARED = "infrared"
    ULTRAVIOLET = "ultraviolet"
    INDENTATION = "indentation"


@dataclass(frozen=True, kw_only=True)
class InkComparison(PageRecord):
    """A test of whether the inks of two areas of one page differ in colour."""

    TYPE = "ink comparison"
    number: int
    outlines: tuple[Polygon, Polygon]
    """Areas A and B, in original pixels."""
    distance: float
    threshold: float
    as_of: int
    """Id of the audit entry whose corrections gave the handwriting that was measured."""
    version: str

    @property
    def is_distinguishable(self) -> bool:
        return self.distance > self.threshold

    @property
    def title(self) -> str:
        return f"Ink comparison {self.number}"

    @property
    def outcome_text(self) -> str:
        return format_ink_outcome(self.is_distinguishable)


@dataclass(frozen=True, kw_only=True)
class AuxiliaryImage(PageRecord):
    """Another picture of a page. It is no sample, so it never enters a comparison."""

    TYPE = "auxiliary image"
    number: int
    modality: Modality
    sha256: str
    file_name: str
    matrix: tuple[tuple[float, float, float], ...]
    """3 x 3 affine transform from its pixels to the page's original pixels."""
    point_count: int = 0
    """Number of point pairs that the examiner marked; 0 if it was registered automatically."""

    @property
    def title(self) -> str:
        return f"{self.modality.capitalize()} image {self.number}"


@dataclass(frozen=True, kw_only=True)
class Figure(PageRecord):
    """An adjusted view, stored as a recipe on an original and not as pixels."""

    TYPE = "figure"
    number: int
    caption: str = ""
    image_id: int | None = None
    """Id of the `AuxiliaryImage` that it shows; None for the page's scan."""
    box: Box
    """In pixels of that image."""
    recipe: Recipe
    pixel_digest: str = ""
    """SHA-256 of the adjusted pixels."""
    block_means: tuple[float, ...] = ()
    """Mean levels of a coarse grid, which tell another processor's rounding from a change."""
    version: int = INK_METHOD_VERSION

    @property
    def title(self) -> str:
        return f"Figure {self.number}"

    def redact_texts(self, redact: TextRedactor) -> Self:
        return replace(self, caption=redact(self.caption, self.id))

    def get_validation_error(self, document: Document | None) -> str | None:
        if min(self.box.x, self.box.y) < 0 or min(self.box.width, self.box.height) < 1:
            return "its region must lie on the image"
        return super().get_validation_error(document)
