"""A perceptual hash of each word, invariant to scaling and tolerant of rotation.

A word is normalised by its second moments, and described by its DCT coefficients.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.arrays import Array, Mask

CODE_BIT_COUNT = 256

# The normalised image, as (height, width) in pixels and in standard deviations of the ink.
_IMAGE_SHAPE, _IMAGE_SPAN = (32, 64), (5.0, 4.2)
_FREQUENCY_COUNTS = (10, 24)
# These two, and the frequency counts, were chosen on notes pasted from pages of fit writers.
_HORIZONTAL_FREQUENCY_WEIGHT, _ROTATION_SHRINKAGE = 0.7, 0.7
# Bounds the magnification of specks, in working pixels.
_MIN_LETTER_SIZE_PX = 4.0
# A narrower gap lies between the letters of one word however the line is segmented.
_MIN_GAP_FRACTION = 0.1
_MIDDLE_ZONE_QUANTILES = np.array([0.25, 0.75])


@dataclass(frozen=True, eq=False)
class WordDescriptor:
    """The descriptor of a word, or of the part on one side of its widest gap."""

    word: Word
    word_index: int
    """Index of the whole word in `PageLayout.words`."""
    centre: complex
    axis: complex
    """Direction of the baseline; its length is the ink's radius of gyration, in working pixels."""
    height: float
    """Vertical standard deviation of the ink, in working pixels."""
    stroke_length: float
    """In working pixels."""
    vector: Array
    """Has unit length."""


@dataclass(frozen=True, eq=False)
class DescribedPage:
    """A page layout with the descriptors of its words."""

    layout: PageLayout
    letter_size: float
    """Median vertical standard deviation of a word's ink, in working pixels; about 1.4 mm."""
    descriptors: list[WordDescriptor]


def describe_page(layout: PageLayout) -> DescribedPage:
    """Describe each word, and its two parts, which another scan may segment as two words."""
    descriptors, heights = [], []
    for word_index, word in enumerate(map(_remove_stray_marks, layout.words)):
        descriptors.append(_describe_word(word, word_index))
        heights.append(descriptors[-1].height)
        descriptors += [_describe_word(part, word_index) for part in _split_at_widest_gap(word)]
    areas = [word.area for word in layout.words]
    letter_size = float(np.quantile(heights, 0.5, weights=areas, method="inverted_cdf"))
    return DescribedPage(layout, max(letter_size, _MIN_LETTER_SIZE_PX), descriptors)


def measure_stroke_length(ink: Mask) -> float:
    """Return half the length of the contours of `ink`, in pixels."""
    image = np.ascontiguousarray(ink).view(np.uint8)
    contours, _ = cv2.findContours(image, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return sum(cv2.arcLength(contour, closed=True) for contour in contours) / 2


def stack_vectors(descriptors: list[WordDescriptor]) -> Array:
    vectors = [descriptor.vector for descriptor in descriptors]
    return np.array(vectors, np.float32).reshape(-1, math.prod(_FREQUENCY_COUNTS))


def compute_codes(descriptors: list[WordDescriptor]) -> Array:
    """Return the packed signs of random projections (Charikar 2002), one row per descriptor."""
    vectors = stack_vectors(descriptors)
    return np.packbits(vectors @ _create_projection() > 0, axis=1)


def _remove_stray_marks(word: Word) -> Word:
    """Drop the components outside the middle zone, which a cut-out takes from adjacent lines."""
    _, labels = cv2.connectedComponents(np.ascontiguousarray(word.ink).view(np.uint8))
    cumulative_ink = np.count_nonzero(word.ink, axis=1).cumsum()
    top, bottom = cumulative_ink.searchsorted(_MIDDLE_ZONE_QUANTILES * word.area)
    is_kept = np.zeros(labels.max() + 1, bool)
    is_kept[labels[top : bottom + 1]] = True
    if is_kept[1:].all():
        return word
    return word.crop_to_mask(word.ink & is_kept[labels]) or word


def _split_at_widest_gap(word: Word) -> Iterator[Word]:
    ink_columns = np.flatnonzero(word.ink.any(axis=0))
    steps = np.diff(ink_columns)
    if steps.max(initial=0) <= 1 + _MIN_GAP_FRACTION * word.box.height:
        return
    is_left = np.arange(word.box.width) <= ink_columns[steps.argmax()]
    for column_mask in (is_left, ~is_left):
        if part := word.crop_to_mask(word.ink & column_mask):
            yield part


def _describe_word(word: Word, word_index: int) -> WordDescriptor:
    ink = np.ascontiguousarray(word.ink).view(np.uint8)
    moments = cv2.moments(ink)
    x, y, xx, xy, yy = (
        moments[name] / moments["m00"] for name in ("m10", "m01", "mu20", "mu11", "mu02")
    )
    # The principal axis of a short word is unstable, so its angle is shrunk towards horizontal.
    rotation = cmath.rect(
        1, math.atan2(2 * xy, math.hypot(xx - yy, _ROTATION_SHRINKAGE * yy) + 1) / 2
    )
    elongation = (complex(xx - yy, 2 * xy) / rotation**2).real
    (height, width), (span_y, span_x) = _IMAGE_SHAPE, _IMAGE_SPAN
    step_x = rotation * math.sqrt((xx + yy + elongation) / 2 + 1) * span_x / width
    step_y = 1j * rotation * math.sqrt((xx + yy - elongation) / 2 + 1) * span_y / height
    origin = complex(x, y) - (step_x * (width - 1) + step_y * (height - 1)) / 2
    matrix = np.array([step_x, step_y, origin]).view(float).reshape(3, 2).T
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    image = cv2.warpAffine(ink.astype(np.float32), matrix, (width, height), flags=flags)
    weights = _create_frequency_weights()
    vector = (cv2.dct(image)[: len(weights), : weights.shape[1]] * weights).ravel()
    return WordDescriptor(
        word,
        word_index,
        complex(word.box.x + x + 0.5, word.box.y + y + 0.5),
        rotation * math.sqrt(xx + yy + 1),
        math.sqrt(yy),
        measure_stroke_length(word.ink),
        vector / (math.sqrt(vector @ vector) + 1e-9),
    )


@cache
def _create_frequency_weights() -> Array:
    """Return weights that flatten the spectrum, without the terms that normalisation fixes."""
    rows, columns = np.indices(_FREQUENCY_COUNTS)
    frequencies = np.hypot(rows, _HORIZONTAL_FREQUENCY_WEIGHT * columns)
    return (frequencies * (rows + columns > 2)).astype(np.float32)


@cache
def _create_projection() -> Array:
    """Return a matrix (coefficients, `CODE_BIT_COUNT`) with orthonormal rows."""
    shape = CODE_BIT_COUNT, math.prod(_FREQUENCY_COUNTS)
    # The stream of `RandomState` is the same in every release of NumPy.
    return np.linalg.qr(np.random.RandomState(0).standard_normal(shape))[0].T.astype(np.float32)
