"""Digits cut from handwriting, and the descriptor of their shape."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from string import digits as DIGITS

import cv2
import numpy as np
from skimage.morphology import skeletonize

from workbench.core.features.letterforms.letter_pixels import LetterPixels
from workbench.core.htr.recognizer import recognize_text
from workbench.core.segmentation.layout import PageLayout, split_into_upright_blocks
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box

# A digit is scaled into a square of this size, inside this margin, in pixels.
_SQUARE_SIZE_PX, _MARGIN_PX = 48, 4
_CELL_COUNT, _DIRECTION_COUNT = 8, 8
DESCRIPTOR_SIZE = _CELL_COUNT**2 * _DIRECTION_COUNT
# Gaussian smoothing of the skeleton and of each direction's response, in pixels of the square.
_STROKE_SIGMA_PX, _POOLING_SIGMA_PX = 1.2, 2.5
# Minimum confidence of a recognised digit. Chosen on CSAFE's fit writers.
_MIN_CONFIDENCE = 0.7
# 1.2 mm, in working pixels. A smaller mark is a fragment, or too coarse to show a shape.
_MIN_HEIGHT_PX = 14


@dataclass(frozen=True, eq=False)
class CutDigit:
    """One digit of a page, with its ink."""

    value: int
    ink: Pixels
    """White on black, cropped to the ink."""
    page_index: int
    box: Box
    """In original pixels."""
    word_text: str
    confidence: float
    is_typed: bool


def cut_digits(page_layouts: Sequence[PageLayout]) -> Iterator[CutDigit]:
    """Yield the typed and the confidently recognised digits, in reading order."""
    for layout in split_into_upright_blocks(page_layouts):
        for word, reading in zip(layout.words, recognize_text(layout).words, strict=True):
            indices = [
                index
                for index, letter in enumerate(reading.letters)
                if letter.character in DIGITS and letter.confidence >= _MIN_CONFIDENCE
            ]
            pixels = LetterPixels.from_word(word, reading.letters) if indices else None
            for index in indices:
                assert pixels is not None
                x, y = pixels.get_points(index, index + 1)
                box, letter = pixels.boxes[index], reading.letters[index]
                if not len(x) or box.height < _MIN_HEIGHT_PX:
                    continue
                ink = np.zeros((box.height, box.width), np.uint8)
                ink[y - y.min(), x - x.min()] = 255
                yield CutDigit(
                    int(letter.character),
                    ink,
                    layout.page_index,
                    layout.transform.to_original_box(box),
                    reading.text or "",
                    letter.confidence,
                    reading.is_typed,
                )


def compute_descriptor(ink: Pixels) -> Array:
    """Return square-rooted histograms of gradient direction over the skeleton of `ink`.

    Scaling removes the digit's size, and thinning the pen's width. Slant and proportions remain.
    """
    image = cv2.GaussianBlur(_thin_in_square(ink), (0, 0), _STROKE_SIGMA_PX)
    magnitudes, angles = cv2.cartToPolar(*(cv2.Sobel(image, -1, *d) for d in ((1, 0), (0, 1))))
    offsets = angles[..., None] * np.float32(_DIRECTION_COUNT / (2 * np.pi)) - np.arange(
        _DIRECTION_COUNT, dtype=np.float32
    )
    distances = np.minimum(np.abs(offsets), _DIRECTION_COUNT - np.abs(offsets))
    responses = magnitudes[..., None] * np.maximum(1 - distances, 0)
    centres = (np.arange(_CELL_COUNT) + 0.5) * _SQUARE_SIZE_PX / _CELL_COUNT - 0.5
    pooling = np.exp(
        -0.5 * ((centres[:, None] - np.arange(_SQUARE_SIZE_PX)) / _POOLING_SIGMA_PX) ** 2
    ).astype(np.float32)
    histograms = pooling @ np.tensordot(pooling, responses, 1)
    return np.sqrt(histograms.ravel() / max(histograms.sum(), 1e-9))


def _thin_in_square(ink: Pixels) -> Array:
    """Return the skeleton of `ink`, scaled and centred so that it spans the square."""
    scale = 2 * _SQUARE_SIZE_PX / max(cv2.boundingRect(ink)[2:])
    enlarged = cv2.resize(
        np.pad(ink, 2),
        None,
        fx=scale,
        fy=scale,
        interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR,
    )
    smoothed = cv2.GaussianBlur(enlarged, (0, 0), max(0.4 * scale, 1))
    points = np.argwhere(skeletonize(smoothed > 0.4 * smoothed.max()))
    low, high = points.min(axis=0), points.max(axis=0)
    zoom = (_SQUARE_SIZE_PX - 2 * _MARGIN_PX) / max((high - low).max(), 1)
    y, x = np.round((points - (low + high) / 2) * zoom + (_SQUARE_SIZE_PX - 1) / 2).astype(int).T
    square = np.zeros((_SQUARE_SIZE_PX, _SQUARE_SIZE_PX), np.float32)
    square[y, x] = 1
    return square
