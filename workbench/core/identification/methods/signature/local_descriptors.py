"""Local descriptors of stroke direction around sample points of a signature."""

import cv2
import numpy as np

from workbench.core.identification.methods.signature.centerlines import SignatureShape
from workbench.core.utils.arrays import Array

# A 4 x 4 grid of cells 0.35 units wide covers a letter and its neighbours. Simulations reproduce
# stroke positions more often than stroke directions, so directions are binned finely.
_CELL_SIZE_UNITS, _GRID_SIZE, _DIRECTION_BIN_COUNT = 0.35, 4, 12
# As a fraction of one edge crossing a cell. Cells with less are down-weighted.
_HISTOGRAM_FLOOR = 0.15
# Offsets along the contour on both sides of the point.
_CONTOUR_OFFSETS_UNITS = np.array(
    [-0.5, -0.35, -0.22, -0.12, -0.05, 0, 0.05, 0.12, 0.22, 0.35, 0.5]
)
_CHORD_WEIGHT = 0.3
# Number of channels that OpenCV interpolates in one call.
_REMAP_CHANNEL_COUNT = 4


def compute_descriptors(shape: SignatureShape, point_indices: Array, factor: complex) -> Array:
    """Return one descriptor per point, after rotating and scaling `shape` to units by `factor`.

    A descriptor is a grid of stroke direction histograms, followed by the chords of the point's own
    contour. Each histogram h is normalised to sqrt(h / (sum(h) + floor)), so it barely changes
    where a broad pen merges several strokes.
    """
    chords = (
        np.diff(shape.get_offset_points(point_indices, _CONTOUR_OFFSETS_UNITS / abs(factor)))
        * factor
        / np.diff(_CONTOUR_OFFSETS_UNITS)
    )
    chord_features = normalize_rows(chords.astype(np.complex64).view(np.float32))
    return np.hstack(
        [
            normalize_rows(_compute_direction_histograms(shape, point_indices, factor)),
            _CHORD_WEIGHT * chord_features,
        ]
    )


def normalize_rows(rows: Array) -> Array:
    """Return `rows` scaled to unit L2 norm along the last axis."""
    return rows / np.sqrt(np.einsum("...i,...i", rows, rows) + np.float32(1e-9))[..., None]


def _compute_direction_histograms(
    shape: SignatureShape, point_indices: Array, factor: complex
) -> Array:
    to_pixels = factor * 2 / _CELL_SIZE_UNITS  # Two pixels per cell.
    points, margin = shape.points * to_pixels, _GRID_SIZE + 3
    points -= complex(points.real.min() - margin, points.imag.min() - margin)
    width, height = int(points.real.max()) + margin + 1, int(points.imag.max()) + margin + 1
    pixel_indices = (points.imag + 0.5).astype(int) * width + (points.real + 0.5).astype(int)
    direction_bins, bin_fractions = np.divmod(
        np.angle(shape.tangents * factor) * _DIRECTION_BIN_COUNT / np.pi, 1
    )
    bins = (
        pixel_indices * _DIRECTION_BIN_COUNT
        + (direction_bins.astype(int) + offset) % _DIRECTION_BIN_COUNT
        for offset in (0, 1)
    )
    counts = sum(
        np.bincount(bin_indices, weights, height * width * _DIRECTION_BIN_COUNT)
        for bin_indices, weights in zip(bins, (1 - bin_fractions, bin_fractions), strict=True)
    )
    maps = np.reshape(counts, (height, width, _DIRECTION_BIN_COUNT)).astype(np.float32)
    maps = cv2.GaussianBlur(maps, (5, 5), 1)
    floor = _HISTOGRAM_FLOOR / (abs(to_pixels) * shape.point_spacing)
    maps = np.sqrt(maps / (maps @ np.ones((_DIRECTION_BIN_COUNT, 1), np.float32) + floor))
    offsets = 2 * np.arange(_GRID_SIZE) - (_GRID_SIZE - 1)
    cell_centres = (points[point_indices, None] + (offsets + 1j * offsets[:, None]).ravel()).astype(
        np.complex64
    )
    coordinates = cell_centres.view(np.float32).reshape(len(point_indices), -1, 2)
    channel_groups = map(
        np.ascontiguousarray, np.split(maps, _DIRECTION_BIN_COUNT // _REMAP_CHANNEL_COUNT, axis=2)
    )
    return np.hstack(
        [
            cv2.remap(channel_group, coordinates, None, cv2.INTER_LINEAR).reshape(
                len(point_indices), -1
            )
            for channel_group in channel_groups
        ]
    )
