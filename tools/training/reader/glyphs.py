"""Glyphs cut from line strips, to be recombined into new words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np
from skimage.segmentation import watershed

from workbench.core.htr.line_strips import STRIP_HEIGHT, SUPERSAMPLING
from workbench.core.utils.arrays import Array, Pixels

CENTRE_ROW = STRIP_HEIGHT * SUPERSAMPLING // 2
# Rows of a supersampled strip that contain lowercase letter bodies, and connecting strokes.
_CORE_ROWS, _LIGATURE_ROWS = (
    slice(CENTRE_ROW - 9, CENTRE_ROW + 9),
    slice(CENTRE_ROW - 12, CENTRE_ROW + 14),
)
# Maximum extent of a letter's loops and bars beyond its boundaries.
_MAX_OVERHANG = 24


@dataclass(eq=False)
class Glyph:
    """One handwritten character; points are (x, y) in `image`, in supersampled strip pixels."""

    letter: str
    image: Pixels
    start: int
    advance: int
    """The glyph lies between the boundaries at `start` and `start + advance`."""
    entry: tuple[int, int]
    exit: tuple[int, int]
    is_first: bool
    next_glyph: Glyph | None = None


@dataclass(eq=False)
class GlyphSet:
    """The glyphs of one writer or font, by letter and by source word."""

    glyphs: dict[str, list[Glyph]] = field(default_factory=lambda: defaultdict(list))
    words: list[list[Glyph]] = field(default_factory=list)
    is_latin: bool = True

    def add_word(
        self,
        supersampled: Pixels,
        text: str,
        boundaries: Array,
        uncertain_indices: Sequence[int] = (),
    ) -> None:
        """Add a word from a strip; `boundaries` are the columns before and after each letter.

        Letters at `uncertain_indices` are reused only next to their original neighbours.
        """
        word = _cut_glyphs(supersampled, text, boundaries.astype(int))
        for glyph, next_glyph in pairwise(word):
            glyph.next_glyph = next_glyph
        for index, glyph in enumerate(word):
            if index not in uncertain_indices:
                self.glyphs[glyph.letter].append(glyph)
        if len(word) > 1 or (word and not self.is_latin):
            self.words.append(word)


def _cut_glyphs(supersampled: Pixels, text: str, boundaries: Array) -> list[Glyph]:
    """Return the word's glyphs, or an empty list if any of them has no ink."""
    offset = max(0, boundaries[0] - 2 * _MAX_OVERHANG)
    supersampled, boundaries = (
        supersampled[:, offset : boundaries[-1] + 2 * _MAX_OVERHANG],
        boundaries - offset,
    )
    letter_labels = _label_letter_pixels(supersampled, boundaries)
    glyphs = []
    for index, (letter, (left, right)) in enumerate(zip(text, pairwise(boundaries), strict=True)):
        image = supersampled * (letter_labels == index + 2)
        x, _, width, _ = cv2.boundingRect(image)
        if right <= left or np.count_nonzero(image > 40) < 3:
            return []
        image = image[:, x : x + width].copy()
        start, end = _find_entry_and_exit(image)
        # Exclude the gaps before and after the word from its letters.
        left = max(left - x, start[0] - 2) if index == 0 else left - x
        right = min(right - x, end[0] + 3) if index == len(text) - 1 else right - x
        glyphs.append(Glyph(letter, image, left, max(right - left, 3), start, end, index == 0))
    return glyphs


def _label_letter_pixels(supersampled: Pixels, boundaries: Array) -> Array:
    """Label each pixel with its letter index plus 2, by watershed from the core zone."""
    column_labels = np.searchsorted(boundaries, np.arange(supersampled.shape[1]), side="right") + 1
    label_image = np.broadcast_to(column_labels, supersampled.shape)
    ink = supersampled > 0
    seeds = np.zeros(supersampled.shape, np.int32)
    seeds[_CORE_ROWS] = (label_image * ink)[_CORE_ROWS]
    letter_labels = watershed(np.zeros(supersampled.shape), seeds, connectivity=2, mask=ink)
    # Assign each detached dot or bar entirely to the letter below its centroid.
    component_count, components, _, centroids = cv2.connectedComponentsWithStats(
        (ink & (letter_labels == 0)).view(np.uint8)
    )
    if component_count > 1:
        component_labels = column_labels[np.nan_to_num(centroids[:, 0]).astype(int)]
        letter_labels = np.where(components > 0, component_labels[components], letter_labels)
    return letter_labels


def _find_entry_and_exit(image: Pixels) -> Sequence[tuple[int, int]]:
    y, x = np.nonzero(image[_LIGATURE_ROWS] > 40)
    if not len(x):
        return (0, CENTRE_ROW), (image.shape[1] - 1, CENTRE_ROW)
    indices = x.argmin(), (x + 0.3 * y).argmax()
    return [(int(x[index]), int(y[index]) + _LIGATURE_ROWS.start) for index in indices]
