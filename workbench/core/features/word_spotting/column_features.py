"""Column features of text lines, normalised for size, slant and baseline drift.

Each column is a histogram of contour directions at five heights. Word boundaries are not used, so a
search finds letters inside a word, and words that were wrongly split or merged.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.features.contours import trace_contours
from workbench.core.features.slant_baseline import estimate_slant
from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box

# Lengths are in units of the vertical scale: the mean distance of contour points from the centre
# line, slightly under half the x-height. All constants were tuned on IAM's fit writers.
_BAND_OFFSETS = np.array([-2.8, -1.3, 0, 1.3, 2.8])
_DIRECTION_COUNT = 6
_COLUMN_WIDTH = 0.5
# How much the column width follows downstroke spacing instead of writing height.
_STROKE_SPACING_EXPONENT, _STROKE_SPACING_FACTOR = 0.7, 1.3
# The centre line is sampled at this step and smoothed over about one letter.
_CENTER_LINE_STEP_PX, _CENTER_LINE_SIGMA_PX = 8, 50
# Blank columns at each end of a line, against which a word gap can be matched.
_LINE_PADDING_COLUMNS = 6
# At this column count, about one short line, the page's mean and a uniform prior have equal weight.
_PRIOR_COLUMN_COUNT = 100
_SLANT_LINE_COUNT = 3
_NO_INK_SENTINEL = 2**30


@dataclass(frozen=True, eq=False)
class ColumnFeatures:
    """The columns of all lines of a page, concatenated."""

    vectors: Array
    """One unit-length feature vector per column."""
    line_indices: Array
    center_x: Array
    """The x at which each column crosses its line's centre line, in working pixels."""
    extents: Array
    """Shape (n, 4): left, top, right and bottom of each column's ink."""

    @property
    def has_ink(self) -> Array:
        return self.extents[:, 0] < _NO_INK_SENTINEL

    def compute_ink_box(self, start: int, stop: int) -> Box | None:
        """Return the bounding box of the ink in columns [start, stop), or None if blank."""
        extents = self.extents[start:stop]
        extents = extents[extents[:, 0] < _NO_INK_SENTINEL]
        return (
            Box.from_points([extents[:, :2].min(axis=0), extents[:, 2:].max(axis=0)])
            if len(extents)
            else None
        )


@dataclass(frozen=True, eq=False)
class _LineContours:
    points: Array
    tangents: Array
    y_offsets: Array
    """Distance of each point below the centre line."""


def compute_column_features(page_layout: PageLayout) -> ColumnFeatures:
    """Return the column features of `page_layout`, which must have at least one line."""
    line_contours = [_trace_line(line) for line in page_layout.lines]
    longest_lines = sorted(page_layout.lines, key=lambda line: -line.box.width)[:_SLANT_LINE_COUNT]
    shear = float(
        np.tan(np.radians(np.median([estimate_slant(line.ink) for line in longest_lines])))
    )
    scale_y, scale_x = _estimate_scales(
        line_contours, sum(word.box.width for word in page_layout.words)
    )
    histograms, center_x, extents = zip(
        *(_compute_line_columns(contours, shear, scale_y, scale_x) for contours in line_contours),
        strict=True,
    )
    # A constant feature represents the background, so that gaps match gaps.
    vectors = _normalize_rows(
        np.pad(np.concatenate(histograms), ((0, 0), (0, 1)), constant_values=1)
    )
    # Subtracting the writer's mean vector leaves what distinguishes one letter from another.
    mean_vector = vectors.mean(axis=0)
    mean_vector[:-1] += (
        (mean_vector[:-1].mean() - mean_vector[:-1])
        * _PRIOR_COLUMN_COUNT
        / (_PRIOR_COLUMN_COUNT + len(vectors))
    )
    line_indices = np.repeat(
        np.arange(len(line_contours), dtype=np.int32), [len(line_x) for line_x in center_x]
    )
    return ColumnFeatures(
        _normalize_rows(vectors - mean_vector),
        line_indices,
        np.concatenate(center_x),
        np.concatenate(extents),
    )


def _normalize_rows(rows: Array) -> Array:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)


def _trace_line(line: Line) -> _LineContours:
    """Return the contour points of `line`, with their offsets from a fitted centre line."""
    contours = trace_contours(line.ink)
    points = contours.points[::2] + np.complex64(complex(line.box.x, line.box.y))
    tangents = 2 * contours.tangents[::2]
    bin_indices = ((points.real - points.real.min()) / _CENTER_LINE_STEP_PX).astype(np.intp)
    weights = vertical_weights = np.abs(tangents.imag) + 0.2
    # Iterative reweighting: ascenders and descenders, far from the previous centre line, get less
    # weight.
    for _ in range(3):
        sums = np.stack(
            [np.bincount(bin_indices, weights * points.imag), np.bincount(bin_indices, weights)]
        )
        sums = cv2.GaussianBlur(
            sums,
            (61, 1),
            _CENTER_LINE_SIGMA_PX / _CENTER_LINE_STEP_PX,
            borderType=cv2.BORDER_CONSTANT,
        )
        y_offsets = (
            points.imag - (sums[0] / np.maximum(sums[1], 1e-12)).astype(np.float32)[bin_indices]
        )
        sigma = 1.2 * (np.abs(y_offsets) @ vertical_weights / vertical_weights.sum() + 1)
        weights = vertical_weights * (np.exp(-0.5 * np.minimum(np.abs(y_offsets) / sigma, 6) ** 2))
    return _LineContours(points, tangents, y_offsets)


def _estimate_scales(
    line_contours: Sequence[_LineContours], total_word_width: int
) -> tuple[float, float]:
    """Return the vertical and horizontal scales of the writing, in pixels."""
    y_offsets = np.abs(np.concatenate([contours.y_offsets for contours in line_contours]))
    vertical_weights = (
        np.abs(np.concatenate([contours.tangents.imag for contours in line_contours])) + 1e-6
    )
    scale_y = max(float(y_offsets @ vertical_weights / vertical_weights.sum()), 3.0)
    spacing = (
        _STROKE_SPACING_FACTOR
        * 2
        * scale_y
        * total_word_width
        / max(float(vertical_weights[y_offsets < scale_y].sum()), 1.0)
    )
    return scale_y, scale_y * float(np.clip(spacing / scale_y, 0.3, 3)) ** _STROKE_SPACING_EXPONENT


def _compute_line_columns(
    contours: _LineContours, shear: float, scale_y: float, scale_x: float
) -> tuple[Array, Array, Array]:
    """Return the histograms, centre x and ink extents of the columns of one line."""
    step = _COLUMN_WIDTH * scale_x
    deslanted_x = contours.points.real + shear * contours.y_offsets
    start_x = deslanted_x.min() - _LINE_PADDING_COLUMNS * step
    column_indices = np.rint((deslanted_x - start_x) / step).astype(np.intp)
    column_count = column_indices.max() + _LINE_PADDING_COLUMNS + 1
    deslanted_dx = (contours.tangents.real + shear * contours.tangents.imag) * (scale_y / scale_x)
    lengths = np.hypot(deslanted_dx, contours.tangents.imag) / scale_y
    directions = (
        np.arctan2(contours.tangents.imag, deslanted_dx) * (_DIRECTION_COUNT / (2 * np.pi))
        + _DIRECTION_COUNT
    )
    band_positions = np.interp(
        contours.y_offsets / scale_y, _BAND_OFFSETS, np.arange(len(_BAND_OFFSETS))
    )
    direction_bin, band = (
        directions.astype(np.intp),
        np.minimum(band_positions.astype(np.intp), len(_BAND_OFFSETS) - 2),
    )
    feature_count = len(_BAND_OFFSETS) * _DIRECTION_COUNT
    histogram = np.zeros(column_count * feature_count)
    for band_offset, band_weight in enumerate((1 - (band_positions - band), band_positions - band)):
        bin_offsets, weights = (
            column_indices * feature_count + (band + band_offset) * _DIRECTION_COUNT,
            lengths * band_weight,
        )
        for direction_offset, direction_weight in enumerate(
            (1 - (directions - direction_bin), directions - direction_bin)
        ):
            histogram += np.bincount(
                bin_offsets + (direction_bin + direction_offset) % _DIRECTION_COUNT,
                weights * direction_weight,
                column_count * feature_count,
            )
    blurred = cv2.GaussianBlur(
        histogram.reshape(column_count, feature_count).astype(np.float32), (1, 5), 0, sigmaY=0.7
    )
    extents = np.tile(
        np.array([[_NO_INK_SENTINEL], [_NO_INK_SENTINEL], [0], [0]], np.float32), column_count
    )
    for axis, values in enumerate((contours.points.real, contours.points.imag)):
        np.minimum.at(extents[axis], column_indices, values)
        np.maximum.at(extents[axis + 2], column_indices, values + 1)
    return np.sqrt(np.maximum(blurred, 0)), start_x + step * np.arange(column_count), extents.T
