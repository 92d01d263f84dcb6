"""RootSIFT descriptors: histograms of contour direction in a grid around each keypoint."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from workbench.core.features.contours import StrokeContours
from workbench.core.utils.arrays import Array

DIRECTION_COUNT = 8
CELLS_PER_SIDE = 4
ROOTSIFT_SIZE = CELLS_PER_SIDE * CELLS_PER_SIDE * DIRECTION_COUNT

# Tangents are binned on a grid of three steps per cell, then pooled into cells with this kernel.
_TRIANGULAR_KERNEL = np.array([1, 2, 3, 2, 1], np.float32)
_CELL_CENTER_OFFSETS = np.array([-4, -1, 2, 5])
_GRID_PADDING = 8
# Multiplying by this sums short rows several times faster than `sum`.
_ONES = np.ones((ROOTSIFT_SIZE, 1), np.float32)


def compute_rootsift(
    contours: StrokeContours, keypoints: Array, cell_sizes: Sequence[float]
) -> Iterator[Array]:
    """Yield an array (len(keypoints), `ROOTSIFT_SIZE`) for each of `cell_sizes`.

    `keypoints` are complex numbers. Each row is an upright SIFT descriptor of the contours,
    L1-normalised and square-rooted (RootSIFT; Arandjelović and Zisserman 2012).
    """
    corner = contours.points.real.min() + 1j * contours.points.imag.min()
    direction = np.angle(contours.tangents) * (DIRECTION_COUNT / (2 * np.pi)) + DIRECTION_COUNT
    lower_bin = direction.astype(np.int32)
    magnitude = np.abs(contours.tangents)
    upper_weight = (direction - np.floor(direction)) * magnitude
    lower_bin, upper_bin, lower_weight = (
        lower_bin % DIRECTION_COUNT,
        (lower_bin + 1) % DIRECTION_COUNT,
        magnitude - upper_weight,
    )
    for cell_size in cell_sizes:
        step = cell_size / 3
        origin = np.complex64(corner - _GRID_PADDING * step * (1 + 1j))
        grid_points = (contours.points - origin) / step + (0.5 + 0.5j)
        column, row = grid_points.real.astype(np.int32), grid_points.imag.astype(np.int32)
        width, height = column.max() + _GRID_PADDING, row.max() + _GRID_PADDING
        histograms = np.zeros(height * width * DIRECTION_COUNT, np.float32)
        bin_offsets = (row * width + column) * DIRECTION_COUNT
        np.add.at(histograms, bin_offsets + lower_bin, lower_weight)
        np.add.at(histograms, bin_offsets + upper_bin, upper_weight)
        pooled = histograms.reshape(height, width, DIRECTION_COUNT)
        cv2.sepFilter2D(pooled, -1, _TRIANGULAR_KERNEL, _TRIANGULAR_KERNEL, pooled)
        grid_keypoints = (keypoints - origin) / step
        centers = grid_keypoints.imag.astype(np.int32) * width + grid_keypoints.real.astype(
            np.int32
        )
        offsets = (_CELL_CENTER_OFFSETS[:, None] * width + _CELL_CENTER_OFFSETS).ravel()
        descriptors = pooled.reshape(-1, DIRECTION_COUNT).take(centers[:, None] + offsets, axis=0)
        descriptors = descriptors.reshape(-1, ROOTSIFT_SIZE)
        descriptors *= 1 / (descriptors @ _ONES + 1e-6)
        yield np.sqrt(descriptors, out=descriptors)
