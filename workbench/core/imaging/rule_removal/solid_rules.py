"""Detection of ruled lines, grid lines and box borders, straight or curved."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.imaging.background import downsample_2x
from workbench.core.imaging.components import take_pixels
from workbench.core.imaging.rule_removal.tracing import (
    STRIP_WIDTH_PX,
    fit_robust_curve,
    trace_ridges,
)
from workbench.core.utils.arrays import Array, Pixels

# Lengths are in working pixels. Pen strokes waver, so a shorter line needs a smaller fit residual
# to count as a rule: 0.2 pixels at 13 mm, and about 1 pixel at 75 mm, a length that no stroke
# reaches.
_LENGTH_KNOTS_PX = (150, 300, 500, 900)
_MAX_RESIDUALS_PX = (0.2, 0.3, 0.6, 1.2)
# A shorter line is fitted with a straight line, a longer one with a smooth curve.
_MIN_CURVED_LENGTH_PX = 450
# Minimum fraction of a rule that is clear of writing.
_MIN_CLEAR_FRACTION = 0.25
# A discontinuous line needs this fraction to be this far from any letter, which excludes rows of
# serifs.
_MIN_CONTINUOUS_FRACTION, _MIN_ISOLATED_FRACTION, _ISOLATION_RADIUS_PX = 0.88, 0.1, 10
# Minimum length clear of writing, and the tolerance between most of the coarse trace and its fitted
# curve.
_MIN_CLEAR_LENGTH_PX, _MAX_TRACE_RESIDUAL_PX = 120, 1.8
# A rule is extended beyond its trace in steps of this length, until too many steps miss it.
_EXTENSION_STEP_PX, _MAX_MISSED_STEPS = 8, 3
# Each step picks the darkest path over the lookahead, with a penalty for deviating from straight.
_LOOKAHEAD_PX, _MAX_SLOPE = 24, 0.8
_SHIFTS, _SLOPE_CHANGES = (
    grid.reshape(-1, 1) for grid in np.meshgrid(np.arange(-3, 4), np.linspace(-0.24, 0.24, 13))
)
_PATH_COSTS = 0.5 * np.abs(_SLOPE_CHANGES[:, 0]) + 0.03 * np.abs(_SHIFTS[:, 0])
BAND_RADIUS_PX = 12
"""Distance to each side within which a rule is analysed."""


@dataclass(frozen=True, eq=False)
class RuledLine:
    """A ruled line; a vertical one is described in the coordinates of the transposed image."""

    is_vertical: bool
    x: Array
    y: Array
    """The centre line, with subpixel precision."""
    thickness: Array
    darkness: Array

    def compute_band_indices(self, radius: int, shape: tuple[int, ...]) -> Array:
        """Return flat page indices within `radius` of the line, shape (2 * radius + 1, length)."""
        rows = compute_band_rows(self.y, radius, shape[self.is_vertical])
        return rows + self.x * shape[1] if self.is_vertical else rows * shape[1] + self.x


@dataclass(frozen=True, eq=False)
class _RuleProfile:
    """Cross-section measurements along a curve, at the columns that are clear of writing."""

    x: Array
    center_y: Array
    thickness: Array
    darkness: Array
    is_serif_row: bool


def find_rules(
    darkness: Pixels, threshold: int, grain: float, is_print_line: Callable[[Array, Array], bool]
) -> list[RuledLine]:
    """Return the horizontal and vertical ruled lines in `darkness`.

    `is_print_line(x, y)` returns whether the ridge at those coordinates is a line of machine print.
    """
    half_darkness = downsample_2x(darkness)
    if min(half_darkness.shape) < STRIP_WIDTH_PX:
        return []
    min_contrast = max(7, 0.2 * threshold, grain)
    rules = []
    for is_vertical, image in ((False, darkness), (True, darkness.T)):
        visited = np.zeros((image.shape[1] // STRIP_WIDTH_PX + 1, len(image) // 4 + 1), bool)
        for x, y in trace_ridges(half_darkness, is_vertical, min_contrast, _LENGTH_KNOTS_PX[0]):
            is_duplicate = (
                visited[(x // STRIP_WIDTH_PX).astype(int), (y // 4).astype(int)].mean() >= 0.8
            )
            if is_duplicate or (is_print_line(y, x) if is_vertical else is_print_line(x, y)):
                continue
            if rule := _fit_rule(image, is_vertical, x, y):
                rules.append(rule)
                visited[
                    rule.x // STRIP_WIDTH_PX, compute_band_rows(rule.y, 2, len(image))[::2] // 4
                ] = True
    return rules


def compute_band_rows(y: Array, radius: int, height: int) -> Array:
    """Return the row indices within `radius` of the curve `y`, clipped to `height`."""
    center_rows = np.rint(y).astype(int)
    rows = center_rows + np.arange(-radius, radius + 1)[:, None]
    return (
        rows
        if radius <= center_rows.min() <= center_rows.max() < height - radius
        else rows.clip(0, height - 1)
    )


def compute_row_offsets(y: Array, rows: Array) -> Array:
    """Return the signed distance of `rows` below the curve `y`, as float32."""
    return (rows - y).astype(np.float32)


def _fit_rule(image: Pixels, is_vertical: bool, ridge_x: Array, ridge_y: Array) -> RuledLine | None:
    """Fit and extend a rule along a traced ridge, or return None if it is not a rule."""
    x = np.arange(int(ridge_x[0]) - STRIP_WIDTH_PX // 2, int(ridge_x[-1]) + STRIP_WIDTH_PX // 2)
    # A line that spans a cropped image may continue for any length.
    length = len(x) * (2 if len(x) > image.shape[1] - 2 * STRIP_WIDTH_PX else 1)
    if length < _MIN_CLEAR_LENGTH_PX:
        return None
    is_curved = len(x) > _MIN_CURVED_LENGTH_PX
    y = fit_robust_curve(ridge_x, ridge_y, x, is_curved, 2.5)
    if np.mean(np.abs(ridge_y - y[ridge_x.astype(int) - x[0]]) < _MAX_TRACE_RESIDUAL_PX) < 0.7:
        return None
    min_clear_columns = max(
        _MIN_CLEAR_FRACTION * len(x),
        _MIN_CLEAR_LENGTH_PX * len(x) / length,
        _LENGTH_KNOTS_PX[0] / 3,
    )
    profile = _measure_profile(image, x, y, min_clear_columns)
    if profile is None or profile.is_serif_row:
        return None
    y = fit_robust_curve(profile.x, profile.center_y, x, is_curved, 1.2)
    residual = np.percentile(np.abs(profile.center_y - y[profile.x - x[0]]), 75)
    if residual >= np.interp(length, _LENGTH_KNOTS_PX, _MAX_RESIDUALS_PX):
        return None
    clear_range = slice(profile.x[0] - x[0], profile.x[-1] - x[0] + 1)
    start_extension = _extend_rule(
        image, x[clear_range][::-1], y[clear_range][::-1], profile.darkness[:40].mean() + 1
    )
    end_extension = _extend_rule(
        image, x[clear_range], y[clear_range], profile.darkness[-40:].mean() + 1
    )
    y = np.concatenate([start_extension[::-1], y[clear_range], end_extension])
    x = np.arange(len(y)) + profile.x[0] - len(start_extension)
    profile = _measure_profile(image, x, y, len(profile.x) / 2) or profile
    thickness, darkness = (
        cv2.blur(np.interp(x, profile.x, values)[None], (61, 1))[0]
        for values in (profile.thickness, profile.darkness)
    )
    return RuledLine(is_vertical, x, y, thickness, darkness)


def _measure_profile(
    image: Pixels, x: Array, y: Array, min_clear_columns: float
) -> _RuleProfile | None:
    """Return the profile, or None if under `min_clear_columns` are clear of writing."""
    rows = compute_band_rows(y, 8, len(image))
    band = take_pixels(image, x, rows)
    peak_darkness = band[5:12].max(axis=0).astype(np.float32)
    typical_darkness = _compute_local_quantile(peak_darkness, 0.4)
    is_above_half_max = band > (np.maximum(peak_darkness, typical_darkness) / 2).astype(np.uint8)
    widths = is_above_half_max.view(np.uint8).sum(axis=0, dtype=np.uint8)
    is_present = peak_darkness > typical_darkness / 2
    thickness = np.minimum(
        _compute_local_quantile(np.where(is_present, widths, np.inf), 0.3), len(band)
    )
    is_clear = (
        is_present
        & (widths <= 1.25 * thickness + 1)
        & (peak_darkness < 1.4 * typical_darkness + 10)
    )
    if np.count_nonzero(is_clear) < min_clear_columns:
        return None
    offset = compute_row_offsets(y, rows)
    is_near = np.abs(offset) <= (thickness / 2 + 3).astype(np.float32)
    weights = np.maximum(band - peak_darkness / 3, 0) * is_near + 1e-6
    center_y = y + (weights * offset).sum(axis=0) / weights.sum(axis=0)
    is_serif_row = False
    if is_present.mean() < _MIN_CONTINUOUS_FRACTION:
        has_adjacent_ink = ((band > (typical_darkness / 2).astype(np.uint8)) & ~is_near).any(axis=0)
        is_near_letter = cv2.dilate(
            has_adjacent_ink.view(np.uint8)[None], np.ones((1, 2 * _ISOLATION_RADIUS_PX + 1))
        )[0]
        is_serif_row = bool((is_clear > is_near_letter).mean() < _MIN_ISOLATED_FRACTION)
    return _RuleProfile(
        x[is_clear], center_y[is_clear], widths[is_clear], peak_darkness[is_clear], is_serif_row
    )


def _compute_local_quantile(values: Array, quantile: float) -> Array:
    """Return `quantile` of `values` in windows of about 25 mm, interpolated per column.

    It is local because focus and lighting vary across a photograph.
    """
    window_count = max(1, len(values) // 300)
    windows = np.sort(
        values[: len(values) // window_count * window_count].reshape(window_count, -1)
    )
    window_centers = (np.arange(window_count) + 0.5) * windows.shape[1]
    quantiles = np.minimum(windows[:, int(quantile * windows.shape[1])], 255)
    return np.interp(np.arange(len(values)), window_centers, quantiles)


def _extend_rule(image: Pixels, x: Array, y: Array, rule_darkness: float) -> Array:
    """Return the rule's rows beyond the last of `x`, following bends such as a book's gutter."""
    height, width = image.shape
    direction, column, row = int(x[1] - x[0]), int(x[-1]), float(y[-1])
    slope = float(y[-1] - y[-20]) / 19
    rows: list[float] = []
    missed_steps = valid_length = 0
    while (
        missed_steps <= _MAX_MISSED_STEPS and 0 <= column + direction < width and 0 <= row < height
    ):
        steps = np.arange(
            1, min(_LOOKAHEAD_PX, column if direction < 0 else width - 1 - column) + 1
        )
        paths = row + _SHIFTS + (slope + _SLOPE_CHANGES).clip(-_MAX_SLOPE, _MAX_SLOPE) * steps
        relative_darkness = (
            image[paths.round().astype(int).clip(0, height - 1), column + direction * steps]
            / rule_darkness
        )
        best_index = int((np.minimum(relative_darkness, 1).mean(axis=1) - _PATH_COSTS).argmax())
        if is_detected := (relative_darkness[best_index] > 0.5).mean() > 0.8:
            slope += float(_SLOPE_CHANGES[best_index, 0])
        else:
            best_index = int(_PATH_COSTS.argmin())
        if is_detected or not missed_steps:
            is_dark = np.logical_and.accumulate((relative_darkness[best_index] > 0.4) | is_detected)
            valid_length = len(rows) + int(
                is_dark[: _EXTENSION_STEP_PX if is_detected else None].sum()
            )
        missed_steps = 0 if is_detected else missed_steps + 1
        rows += paths[best_index, :_EXTENSION_STEP_PX].tolist()
        column, row = column + direction * _EXTENSION_STEP_PX, rows[-1]
    return np.array(rows[:valid_length])
