"""Assignment of a word's ink pixels to its letters, following strokes across the HTR cuts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from workbench.core.htr.results import RecognizedLetter
from workbench.core.segmentation.layout import Word
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box

_UNASSIGNED = -1
# A component lighter than this fraction of its strip's heaviest is not a letter body.
_MIN_BODY_WEIGHT_FRACTION = 0.35
# These letters have no dot, bar or loop, so a detached component below this weight fraction is
# dropped.
_X_HEIGHT_LETTERS, _MIN_DETACHED_WEIGHT_FRACTION = set("acemnorsuvwxz"), 0.12
# A component this far before the first letter or after the last is unrecognised punctuation. The
# unit is the interquartile range of the word's ink y coordinates.
_MIN_PUNCTUATION_GAP = 0.4
# Strips are shifted apart so that no stroke stays connected across a cut.
_STRIP_SPACING_PX = 3


@dataclass(frozen=True, eq=False)
class LetterPixels:
    """The pixel coordinates of a word's letters, concatenated in letter order."""

    x: Array
    y: Array
    """Relative to the top left corner of the word's box, as is `x`."""
    starts: list[int]
    """Offset of each letter's first pixel, followed by the total pixel count."""
    boxes: list[Box]
    """Bounding box of each letter in working pixels; the HTR box if it has no ink."""
    sizes: list[tuple[int, float, int]]
    """(pixel count, breadth, height) of each letter.

    Breadth is 1 plus the standard deviation of the slant-corrected x coordinates.
    """

    def get_points(self, start: int, stop: int) -> tuple[Array, Array]:
        """Return the x and y coordinates of the pixels of letters `start` to `stop - 1`."""
        pixel_range = slice(self.starts[start], self.starts[stop])
        return self.x[pixel_range], self.y[pixel_range]

    @staticmethod
    def from_word(word: Word, letters: Sequence[RecognizedLetter]) -> LetterPixels:
        """Assign each ink pixel of `word` to one of `letters`, or to none.

        Straight cuts divide the word into strips, and each strip's ink into connected components. A
        component's weight is its ink near the word's vertical centre. Heavy components are their
        letter's body. A light component that a cut separated from another letter, such as a g's
        descender or a t-bar, is reassigned to that letter. One that is far from the word is
        unassigned.
        """
        height, width = word.ink.shape
        points = cv2.findNonZero(np.ascontiguousarray(word.ink).view(np.uint8)).reshape(-1, 2)
        x, y = points.T.astype(np.intp, order="C")
        shear = letters[0].shear
        deslanted_x = x + shear * y + (word.box.x + shear * word.box.y)
        # Odd strips are letters; even strips are the gaps between them.
        cuts = np.maximum.accumulate(
            [cut for letter in letters for cut in (letter.left, letter.right)]
        )
        strip = cuts.searchsorted(deslanted_x, side="right")
        separated_image = np.zeros((height, width + _STRIP_SPACING_PX * len(cuts)), np.uint8)
        flat_indices = y * separated_image.shape[1] + x + _STRIP_SPACING_PX * strip
        separated_image.ravel()[flat_indices] = 1
        component_count, labels = cv2.connectedComponents(separated_image)
        component = labels.take(flat_indices).astype(np.intp)

        # `points` is in row-major order, so `y` is sorted.
        top, middle, bottom = y[[len(y) // 4, len(y) // 2, 3 * len(y) // 4]].tolist()
        row_weights = np.exp(-(((np.arange(height) - middle) / (bottom - top + 1)) ** 2))
        weights = np.bincount(component, row_weights[y], component_count).tolist()
        strips = np.zeros(component_count, int)
        strips[component] = strip
        for body_component, other_component, direction in _iter_outer_components(
            strips.tolist(), weights, letters
        ):
            gap = (direction * deslanted_x[component == other_component]).min() - (
                direction * deslanted_x[component == body_component]
            ).max()
            strips[other_component] += direction * (gap > _MIN_PUNCTUATION_GAP * (bottom - top))
        (contact_indices,) = (strip[1:] > strip[:-1]).nonzero()
        contact_indices = contact_indices[
            (x[contact_indices + 1] == x[contact_indices] + 1)
            & (y[contact_indices + 1] == y[contact_indices])
        ]
        contacts = set(
            zip(
                component[contact_indices].tolist(),
                component[contact_indices + 1].tolist(),
                strict=True,
            )
        )
        letter_index = _assign_components(strips.tolist(), weights, contacts, letters)[component]
        order = letter_index.argsort(kind="stable")[np.count_nonzero(letter_index == _UNASSIGNED) :]
        starts = (
            letter_index[order].searchsorted(np.arange(len(letters) + 1, dtype=np.int16)).tolist()
        )
        points, deslanted_x = points.take(order, axis=0), deslanted_x[order]
        boxes, sizes = [], []
        for letter, (start, stop) in zip(letters, pairwise(starts), strict=True):
            if start == stop:
                box, breadth = letter.box, 0.0
            else:
                box = Box(*cv2.boundingRect(points[start:stop])).translate(*word.box[:2])
                breadth = cv2.meanStdDev(deslanted_x[start:stop])[1].item()
            boxes.append(box)
            sizes.append((stop - start, breadth + 1, box.height))
        coordinates = points.T.astype(np.uint16, order="C")
        return LetterPixels(coordinates[0], coordinates[1], starts, boxes, sizes)


def _iter_outer_components(
    strips: Sequence[int], weights: Sequence[float], letters: Sequence[RecognizedLetter]
) -> Iterator[tuple[int, int, int]]:
    """Yield (body, other component, direction) for the first (-1) and last (1) letters."""
    for outer_strip, letter, direction in (
        (1, letters[0], -1),
        (2 * len(letters) - 1, letters[-1], 1),
    ):
        components = [component for component, strip in enumerate(strips) if strip == outer_strip]
        # The dot of an i or j is often displaced horizontally.
        if components and letter.character not in "ij":
            body_component = max(components, key=weights.__getitem__)
            yield from (
                (body_component, other_component, direction)
                for other_component in components
                if other_component != body_component
            )


def _assign_components(
    strips: Sequence[int],
    weights: Sequence[float],
    contacts: set[tuple[int, int]],
    letters: Sequence[RecognizedLetter],
) -> Array:
    """Return the letter index of each component, or `_UNASSIGNED`.

    `contacts` holds the pairs of components that touch across a cut.
    """
    max_weights: dict[int, float] = {}
    for strip, weight in zip(strips, weights, strict=True):
        max_weights[strip] = max(max_weights.get(strip, 0), weight)
    assignments = {
        component: strip // 2
        for component, strip in enumerate(strips)
        if strip % 2 and weights[component] >= _MIN_BODY_WEIGHT_FRACTION * max_weights[strip]
    }
    # A heavy component outside all letter strips may be another word, so it is not linked.
    links = [
        (component, neighbor)
        for component, neighbor in sorted(
            contacts | {(neighbor, component) for component, neighbor in contacts}
        )
        if strips[component] % 2 or weights[component] < max_weights[strips[neighbor]]
    ]
    while new_assignments := {
        component: assignments[neighbor]
        for component, neighbor in links
        if neighbor in assignments and component not in assignments
    }:
        assignments |= new_assignments
    for component, strip in enumerate(strips):
        if component not in assignments and strip % 2:
            is_x_height_letter = letters[strip // 2].character in _X_HEIGHT_LETTERS
            if (
                not is_x_height_letter
                or weights[component] >= _MIN_DETACHED_WEIGHT_FRACTION * max_weights[strip]
            ):
                assignments[component] = strip // 2
    return np.array(
        [assignments.get(component, _UNASSIGNED) for component in range(len(strips))], np.int16
    )
