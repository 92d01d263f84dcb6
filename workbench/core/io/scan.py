"""The decoded page that all decoders return."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from workbench.core.messages.base import Message
from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box


@dataclass(frozen=True)
class Enlargement:
    """An image in a PDF that was upsampled to the page's rendering resolution."""

    box: Box
    """In original pixels."""
    factor: float
    """Page pixels per image pixel."""

    def contains_points(self, points: Array) -> Mask:
        """Return which `points`, shape (n, 2) in original pixels, lie within `box`."""
        box, (x, y) = self.box, points.T
        return (box.x <= x) & (x < box.right) & (box.y <= y) & (y < box.bottom)


@dataclass(frozen=True, eq=False)
class Scan:
    """A page as a viewer shows it: oriented, opaque, 8-bit greyscale or RGB."""

    pixels: Pixels
    tagged_dpi: tuple[float, float] | None = None
    """The file's (x, y) resolution tag. The two differ for a fax, and any tag may be wrong."""
    warnings: tuple[Message, ...] = ()
    """Messages for the examiner about content that overlays or hides part of the page."""
    enlargements: tuple[Enlargement, ...] = ()
    enlarged_mask: Mask | None = None
    """Pixels that the upsampled images change, as opposed to content drawn over them."""
    unitless_resolution: tuple[float, float] | None = None
    """An (x, y) resolution tag without a unit, which gives only the pixels' aspect ratio."""

    def find_ink_enlargements(self, ink_points: Array) -> tuple[Enlargement, ...]:
        """Return the upsampled images that supply most of the ink within their boxes.

        `ink_points` has shape (n, 2), in original pixels. Tablet strokes over a low-resolution
        paper image, or strokes in a copier's high-resolution layer, are not supplied by the image.
        """
        if self.enlarged_mask is None:
            return ()
        enlargements = []
        for enlargement in self.enlargements:
            x, y = ink_points[enlargement.contains_points(ink_points)].astype(int).T
            if 2 * np.count_nonzero(self.enlarged_mask[y, x]) > len(x):
                enlargements.append(enlargement)
        return tuple(enlargements)


class Decoder(Protocol):
    """Random access to the pages of one open file."""

    def __len__(self) -> int: ...

    def read_page(self, page_index: int) -> Scan: ...
