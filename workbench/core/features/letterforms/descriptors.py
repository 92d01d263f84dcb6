"""Gradient-histogram descriptors in which letters of similar construction are close."""

from collections.abc import Sequence

import cv2
import numpy as np

from workbench.core.features.letterforms.letter_pixels import LetterPixels
from workbench.core.utils.arrays import Array, Mask

# Tuned on `fit` writers by nearest-neighbour agreement between letters.
_CELLS_PER_SIDE, _DIRECTION_COUNT = 4, 8
DESCRIPTOR_SIZE = _CELLS_PER_SIDE**2 * _DIRECTION_COUNT
# Gradients are first binned on a finer grid, whose radius around the centroid is in standard
# deviations.
_FINE_GRID_SIZE, _GRID_RADIUS_STD = 12, 2.0
# Gradients are smooth enough to sample at every second pixel.
_PIXEL_STRIDE = 2


def compute_letter_descriptors(words: Sequence[tuple[Mask, LetterPixels]]) -> Array:
    """Return a unit vector for each letter of `words`, shape (letters, `DESCRIPTOR_SIZE`).

    Each is the square root of a histogram of gradient directions in 4 x 4 overlapping cells. The
    grid is centred on the letter's centroid and scaled by its standard deviations, so the
    descriptor is invariant to size, sensitive to slant, and half normalised for aspect ratio.
    Gradients are computed on the whole word, so a cut through a stroke adds no edge. A letter
    without ink gets a zero vector.
    """
    if not words:
        return np.zeros((0, DESCRIPTOR_SIZE), np.float32)
    pixel_counts = np.concatenate(
        [np.diff(-(-np.array(letter_pixels.starts) // _PIXEL_STRIDE)) for _, letter_pixels in words]
    )
    letter_index = np.repeat(np.arange(len(pixel_counts)), pixel_counts)
    x, y, gradient_x, gradient_y = np.concatenate(
        [_sample_gradients(*word) for word in words], axis=1
    )
    column, row = _compute_grid_coordinates(x, y, pixel_counts[pixel_counts > 0])
    magnitude, angle = (array.ravel() for array in cv2.cartToPolar(gradient_x, gradient_y))
    direction = angle * (_DIRECTION_COUNT / (2 * np.pi))
    lower_bin = direction.astype(np.int32)
    upper_weight = (direction - np.floor(direction)) * magnitude
    cell_offset = (
        (letter_index * _FINE_GRID_SIZE + row) * _FINE_GRID_SIZE + column
    ) * _DIRECTION_COUNT
    bin_count = len(pixel_counts) * _FINE_GRID_SIZE**2 * _DIRECTION_COUNT
    fine_histogram = np.bincount(
        cell_offset + lower_bin % _DIRECTION_COUNT, magnitude - upper_weight, bin_count
    )
    fine_histogram += np.bincount(
        cell_offset + (lower_bin + 1) % _DIRECTION_COUNT, upper_weight, bin_count
    )
    pooled = _build_pooling_matrix() @ fine_histogram.reshape(
        len(pixel_counts), _FINE_GRID_SIZE**2, _DIRECTION_COUNT
    )
    pooled = pooled.reshape(len(pixel_counts), DESCRIPTOR_SIZE).clip(0)
    return np.sqrt(pooled / np.maximum(pooled.sum(axis=1, keepdims=True), 1e-9)).astype(np.float32)


def _sample_gradients(image: Mask, letter_pixels: LetterPixels) -> Array:
    """Return a (4, n) array of x, y, x gradient and y gradient at sampled letter pixels."""
    uint8_image = np.ascontiguousarray(image).view(np.uint8)
    x, y = letter_pixels.x[::_PIXEL_STRIDE], letter_pixels.y[::_PIXEL_STRIDE]
    flat_indices = y.astype(np.intp) * image.shape[1] + x
    gradients = (
        cv2.Sobel(uint8_image, cv2.CV_16S, *order, ksize=5, borderType=cv2.BORDER_CONSTANT).take(
            flat_indices
        )
        for order in ((1, 0), (0, 1))
    )
    return np.array([x, y, *gradients], np.float32)


def _compute_grid_coordinates(x: Array, y: Array, pixel_counts: Array) -> list[Array]:
    """Return each pixel's column and row on its letter's fine grid.

    `pixel_counts` holds the number of pixels in each letter.
    """
    starts = pixel_counts.cumsum() - pixel_counts

    def compute_letter_means(values: Array) -> Array:
        return (np.add.reduceat(values, starts) / pixel_counts).astype(np.float32)

    centered = [
        coordinates - np.repeat(compute_letter_means(coordinates), pixel_counts)
        for coordinates in (x, y)
    ]
    deviations = np.sqrt(
        [compute_letter_means(coordinates * coordinates) + 1 for coordinates in centered]
    )
    scales = _FINE_GRID_SIZE / (2 * _GRID_RADIUS_STD * np.sqrt(deviations * deviations.max(axis=0)))
    return [
        (coordinates * np.repeat(scale, pixel_counts) + _FINE_GRID_SIZE / 2)
        .clip(0, _FINE_GRID_SIZE - 1)
        .astype(np.int32)
        for coordinates, scale in zip(centered, scales, strict=True)
    ]


def _build_pooling_matrix() -> Array:
    """Return the Gaussian weights (sigma of half a cell) of the fine bins in each cell."""
    offsets = (np.arange(_FINE_GRID_SIZE) + 0.5) * _CELLS_PER_SIDE / _FINE_GRID_SIZE - (
        np.arange(_CELLS_PER_SIDE)[:, None] + 0.5
    )
    weights = np.exp(-2 * offsets**2)
    return np.kron(weights, weights)
