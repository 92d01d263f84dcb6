"""Registers one word on another, and measures how exactly their strokes coincide."""

from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.quality.copies.descriptors import measure_stroke_length
from workbench.core.segmentation.layout import Word
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box

# Words are compared at this letter size, which is about 150 dpi for typical writing.
_LETTER_SIZE_PX, _MARGIN_PX = 8.0, 6
# A difference of Gaussians keeps the centre lines of strokes, and suppresses the pen width.
_FINE_SIGMA_PX, _COARSE_SIGMA_PX = 1.2, 2.0
_ECC_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 1e-3)
_ECC_KERNEL_SIZE = 5
# The largest enlargement or reduction between a word and its copy.
_MAX_SCALE_FACTOR = 5.0


@dataclass(frozen=True)
class Similarity:
    """The transform that maps the point z = x + iy to `factor` * z + `shift`."""

    factor: complex
    shift: complex

    def apply(self, point: complex) -> complex:
        return self.factor * point + self.shift

    def invert(self) -> Similarity:
        return Similarity(1 / self.factor, -self.shift / self.factor)

    def map_box(self, box: Box) -> Box:
        """Return the bounding box of the transformed `box`."""
        corners = [self.apply(complex(*corner)) for corner in box.corners]
        return Box.from_points([(corner.real, corner.imag) for corner in corners])


@dataclass(frozen=True)
class Registration:
    """The columns that two registered words share, in each page's working pixels."""

    boxes: tuple[Box, Box]
    transform: Similarity
    correlation: float
    stroke_length: float
    """Length of the strokes in the shared columns, in letter sizes."""


def register_words(
    word_a: Word, word_b: Word, transform: Similarity, letter_size: float
) -> Registration | None:
    """Refine `transform`, from `word_a` to `word_b`, by affine ECC (Evangelidis and Psarakis 2008).

    `letter_size` is that of the page of `word_a`. Only shared columns are compared, because either
    word may have been segmented together with its neighbour. Returns None if registration fails.
    """
    box_a = _intersect_columns(word_a.box, transform.invert().map_box(word_b.box))
    if not box_a or not 1 / _MAX_SCALE_FACTOR < abs(transform.factor) < _MAX_SCALE_FACTOR:
        return None
    step = letter_size / _LETTER_SIZE_PX
    to_page = Similarity(step, complex(box_a.x, box_a.y) - _MARGIN_PX * step * (1 + 1j))
    size = [int(length / step) + 1 + 2 * _MARGIN_PX for length in (box_a.width, box_a.height)]
    image_a = _render_word(word_a, to_page, size)
    image_b = _render_word(
        word_b, Similarity(transform.factor * step, transform.apply(to_page.shift)), size
    )
    warp = np.eye(2, 3, dtype=np.float32)
    try:
        _, warp = cv2.findTransformECC(
            image_a, image_b, warp, cv2.MOTION_AFFINE, _ECC_CRITERIA, None, _ECC_KERNEL_SIZE
        )
    except cv2.error:
        # OpenCV raises if the correlation falls or is undefined, as it is for unrelated words.
        return None
    image_b = cv2.warpAffine(image_b, warp, size, flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    ridges_a, ridges_b = _filter_ridges(image_a), _filter_ridges(image_b)
    norm = np.linalg.norm(ridges_a) * np.linalg.norm(ridges_b)
    # The similarity nearest to the affine correction, exact at the centre of the image.
    x, y = np.array(size) / 2
    factor = transform.factor * complex(warp[0, 0] + warp[1, 1], warp[1, 0] - warp[0, 1]) / 2
    centre_b = transform.apply(to_page.apply(complex(*(warp @ (x, y, 1)))))
    refined = Similarity(factor, centre_b - factor * to_page.apply(complex(x, y)))
    if not norm or not (box_b := _intersect_columns(word_b.box, refined.map_box(box_a))):
        return None
    stroke_length = measure_stroke_length(word_a.ink[box_a.relative_to(word_a.box).slices])
    correlation = float(ridges_a @ ridges_b / norm)
    return Registration((box_a, box_b), refined, correlation, stroke_length / letter_size)


def _intersect_columns(box: Box, other_box: Box) -> Box | None:
    """Return the columns of `box` that `other_box` spans, or None if the boxes are disjoint."""
    intersection = box.intersect(other_box)
    return intersection and Box(intersection.x, box.y, intersection.width, box.height)


def _render_word(word: Word, to_page: Similarity, size: list[int]) -> Array:
    """Return an image of `size` (width, height) whose points `to_page` maps to working pixels."""
    step = to_page.factor
    padding = int(abs(step)) + 1
    ink = cv2.GaussianBlur(np.pad(word.ink, padding).astype(np.float32), (0, 0), abs(step) / 2)
    corner = complex(word.box.x - padding, word.box.y - padding)
    offset = to_page.apply(0.5 + 0.5j) - corner - (0.5 + 0.5j)
    matrix = np.array([[step.real, -step.imag, offset.real], [step.imag, step.real, offset.imag]])
    return cv2.warpAffine(ink, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _filter_ridges(image: Array) -> Array:
    """Return the band-pass filtered pixels of `image` between its left and right margins."""
    fine, coarse = (
        cv2.GaussianBlur(image, (0, 0), sigma) for sigma in (_FINE_SIGMA_PX, _COARSE_SIGMA_PX)
    )
    return (fine - coarse)[:, _MARGIN_PX:-_MARGIN_PX].ravel()
