"""Ridge tracing by dynamic programming, for faint, curved or broken lines."""

import math
from itertools import pairwise

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workbench.core.utils.arrays import Array, Pixels

# Ridges are traced in strips of this many working pixels, at slopes of up to 14°.
STRIP_WIDTH_PX = 16
# In half-resolution pixels (1.2 mm).
_MAX_RIDGE_THICKNESS = 7
# Score of a path in a strip where it lies on a ridge's peak, on its flank, or in a gap.
_PEAK_SCORE, _FLANK_SCORE, _GAP_SCORE = 5, -1, -5
# A step costs its square. Ties go to the step that is listed first.
_ROW_STEPS = np.array([0, -1, 1, -2, 2], np.int32)
# A path ends when its credit, the running score capped at this value, falls to 0.
_MAX_CREDIT = 30
# Only the strongest are kept: A2 graph paper has 120 lines per direction, and noise has any number.
_MAX_RIDGES = 300
# Knot spacing and smoothness penalty of the piecewise-linear curve fit.
_KNOT_SPACING_PX, _CURVATURE_PENALTY = 48, 0.6


def trace_ridges(
    half_darkness: Pixels, is_vertical: bool, min_contrast: float, min_length: float
) -> list[tuple[Array, Array]]:
    """Return each ridge's (along, transverse) coordinates in working pixels, strongest first.

    `half_darkness` is the darkness image at half the working resolution.
    """
    strips = half_darkness if is_vertical else cv2.transpose(half_darkness)
    strip_count = 2 * len(strips) // STRIP_WIDTH_PX
    sums = (
        strips[: strip_count * STRIP_WIDTH_PX // 2]
        .reshape(strip_count, STRIP_WIDTH_PX // 2, -1)
        .sum(axis=1, dtype=np.uint16)
    )
    strips = (sums // (STRIP_WIDTH_PX // 2)).astype(np.uint8)
    top_hat = cv2.morphologyEx(strips, cv2.MORPH_TOPHAT, np.ones((1, _MAX_RIDGE_THICKNESS)))
    is_ridge = top_hat >= min_contrast
    is_peak = is_ridge & (top_hat == cv2.dilate(top_hat, np.ones((1, 3))))
    scores = (
        _GAP_SCORE
        + is_ridge * np.int8(_FLANK_SCORE - _GAP_SCORE)
        + is_peak * np.int8(_PEAK_SCORE - _FLANK_SCORE)
    )
    path_scores, steps, origins = _find_best_paths(scores.astype(np.int32))
    ends = np.flatnonzero(
        is_peak & (path_scores >= math.ceil(min_length / STRIP_WIDTH_PX * 0.6 * _PEAK_SCORE))
    )
    ends = ends[np.argsort(-path_scores.ravel()[ends], kind="stable")]
    ends = ends[np.sort(np.unique(origins.ravel()[ends], return_index=True)[1])]
    ridges = []
    for end in ends[:_MAX_RIDGES]:
        strip, row = divmod(int(end), strips.shape[1])
        path = []
        for strip_index in range(strip, origins[strip, row] // strips.shape[1] - 1, -1):
            if is_peak[strip_index, row]:
                path.append((strip_index, row))
            row += int(steps[strip_index, row])
        strip_indices, rows = np.array(path[::-1]).T
        ridges.append(((strip_indices + 0.5) * STRIP_WIDTH_PX, rows * 2 + 0.5))
    return ridges


def _find_best_paths(scores: Array) -> tuple[Array, Array, Array]:
    """Return the score, last step and first cell of the best path ending at each cell.

    A path is packed into one integer, 256 * score + 32 * step preference + credit, so that a single
    maximum selects the step and propagates the credit.
    """
    strip_count, row_count = scores.shape
    padded_state, candidates = (
        np.zeros(row_count + 4, np.int32),
        np.empty((len(_ROW_STEPS), row_count), np.int32),
    )
    predecessor_states, state = sliding_window_view(padded_state, row_count), padded_state[2:-2]
    step_scores = 32 * np.arange(len(_ROW_STEPS), dtype=np.int32)[::-1] - 256 * _ROW_STEPS**2
    step_scores = step_scores[np.argsort(_ROW_STEPS), None]
    best_candidates, paths, scaled_scores = (
        np.empty_like(scores),
        np.empty_like(scores),
        256 * scores,
    )
    for strip in range(strip_count):
        best = np.add(predecessor_states, step_scores, out=candidates).max(
            axis=0, out=best_candidates[strip]
        )
        credit = np.minimum((best & 31) + scores[strip], _MAX_CREDIT)
        np.maximum((best & -256) + scaled_scores[strip] + credit, 0, out=state)
        state *= credit > 0
        paths[strip] = state
    steps = _ROW_STEPS[::-1].take((best_candidates >> 5) & 7)
    origins = np.arange(strip_count * row_count, dtype=np.int32)
    continued_indices = np.flatnonzero(best_candidates >= 256)
    previous = continued_indices - row_count + steps.take(continued_indices)
    for start, end in pairwise(
        np.searchsorted(continued_indices, row_count * np.arange(strip_count + 1)).tolist()
    ):
        origins[continued_indices[start:end]] = origins[previous[start:end]]
    return paths >> 8, steps, origins.reshape(strip_count, row_count)


def fit_robust_curve(
    x: Array, y: Array, query_x: Array, allow_curvature: bool, tolerance: float
) -> Array:
    """Fit a smooth curve or a line to (`x`, `y`) and evaluate it at `query_x`.

    Uses iteratively reweighted least squares, which ignores points much farther than `tolerance`
    from the fit.
    """
    step = max(1, len(x) // 300)
    x, y = x[::step], y[::step]
    if not allow_curvature:
        return _fit_robust_line(x, y, query_x, tolerance)
    knots = np.linspace(query_x[0], query_x[-1], len(query_x) // _KNOT_SPACING_PX + 2)
    basis = (1 - np.abs(x[:, None] - knots) / (knots[1] - knots[0])).clip(min=0)
    second_differences = np.diff(np.eye(len(knots)), 2, axis=0)
    penalty = _CURVATURE_PENALTY * len(x) / len(
        knots
    ) * second_differences.T @ second_differences + 1e-9 * np.eye(len(knots))
    weights, mean_y = np.ones(len(x)), y.mean()
    for _ in range(4):
        weighted = basis.T * weights
        coefficients = np.linalg.solve(weighted @ basis + penalty, weighted @ (y - mean_y))
        weights = _compute_robust_weights((y - mean_y - basis @ coefficients) / tolerance)
    return np.interp(query_x, knots, coefficients) + mean_y


def _fit_robust_line(x: Array, y: Array, query_x: Array, tolerance: float) -> Array:
    weights = np.ones(len(x))
    for _ in range(4):
        weights /= weights.sum()
        mean_x, mean_y = weights @ x, weights @ y
        dx, dy = x - mean_x, y - mean_y
        slope = (weights * dx) @ dy / ((weights * dx) @ dx + 1e-9)
        weights = _compute_robust_weights((dy - slope * dx) / tolerance)
    return mean_y + slope * (query_x - mean_x)


def _compute_robust_weights(residuals: Array) -> Array:
    """Return 1 / (1 + r⁴) for `residuals` r in units of the tolerance."""
    return 1 / (1 + np.square(np.square(residuals)))
