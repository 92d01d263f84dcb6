"""Detection of dotted rules, and of faint rules that a fax or copier fragmented."""

import cv2
import numpy as np

from workbench.core.imaging.components import ConnectedComponents
from workbench.core.imaging.rule_removal.solid_rules import RuledLine
from workbench.core.utils.arrays import Array, Pixels

# Lengths are in working pixels. Maximum thickness of a fragment (0.8 mm).
_MAX_THICKNESS_PX = 9
# Fragments lie this close to their line, a precision that handwriting never holds for this many
# dots.
_MAX_RESIDUAL_PX, _MIN_FRAGMENTS = 1.5, 12
# More fragments than this indicate a page of noise.
_MAX_FRAGMENTS = 40_000
# Fragments of faint writing are as dense within this radius of a line as on it; a rule's are not.
_NEIGHBORHOOD_RADIUS_PX, _MIN_DENSITY_RATIO = 12, 1.5
# The median gap is below the first limit, and a rule ends at a gap of about two words.
_MAX_MEDIAN_GAP_PX, _MAX_GAP_PX = 28, 500
# A page with more skew is deskewed first.
_MAX_SLOPE = 0.04


def find_dotted_rules(components: ConnectedComponents, darkness: Pixels) -> list[RuledLine]:
    """Return the rules formed by thin, collinear `components`."""
    if components.count < _MIN_FRAGMENTS:
        return []
    components = components.select_components(
        np.minimum(components.width, components.height) <= _MAX_THICKNESS_PX
    )
    x, y = components.reduce_mean(components.x), components.reduce_mean(components.y)
    peak = components.reduce_max(components.sample_image(darkness))
    rules = []
    for is_vertical, positions, offsets, length, thickness, axis_length in (
        (False, x, y, components.width, components.height, darkness.shape[1]),
        (True, y, x, components.height, components.width, darkness.shape[0]),
    ):
        thin_indices = np.flatnonzero(thickness <= _MAX_THICKNESS_PX)
        thin_indices = thin_indices[np.argsort(positions[thin_indices])]
        for line_indices in _find_collinear_points(positions[thin_indices], offsets[thin_indices]):
            for run in _split_at_gaps(thin_indices[line_indices], positions, length):
                extension = length[run].max() / 2 + _MAX_MEDIAN_GAP_PX
                span = np.arange(
                    max(0, int(positions[run[0]] - extension)),
                    min(axis_length, int(positions[run[-1]] + extension)),
                )
                center_line = np.polyval(np.polyfit(positions[run], offsets[run], 1), span)
                thickness_and_darkness = (
                    np.percentile(values[run], 85) for values in (thickness, peak)
                )
                rules.append(
                    RuledLine(
                        is_vertical,
                        span,
                        center_line,
                        *(np.full(len(span), value) for value in thickness_and_darkness),
                    )
                )
    return rules


def _find_collinear_points(positions: Array, offsets: Array) -> list[Array]:
    """Return the point indices of each line found by a Hough transform, most votes first."""
    if not _MIN_FRAGMENTS <= len(positions) <= _MAX_FRAGMENTS:
        return []
    slope_steps = int(min(np.ptp(positions), 2500) * _MAX_SLOPE / _MAX_RESIDUAL_PX) + 1
    slopes = np.linspace(-_MAX_SLOPE, _MAX_SLOPE, 2 * slope_steps + 1)
    intercepts = offsets - slopes[:, None] * (positions - positions.mean())
    intercepts -= intercepts.min()
    bin_count = int(intercepts.max()) + 1
    accumulator = np.array(
        [
            np.bincount(slope_intercepts, minlength=bin_count)
            for slope_intercepts in intercepts.astype(int)
        ],
        np.float32,
    )
    line_votes, neighborhood_votes = (
        cv2.boxFilter(accumulator, -1, (int(2 * radius) | 1, 1), normalize=False, borderType=0)
        for radius in (_MAX_RESIDUAL_PX, _NEIGHBORHOOD_RADIUS_PX)
    )
    line_votes[line_votes < _MIN_DENSITY_RATIO * (neighborhood_votes - line_votes)] = 0
    max_votes, best_slope = line_votes.max(axis=0), line_votes.argmax(axis=0)
    is_unassigned = np.ones(len(positions), bool)
    lines = []
    for intercept in np.argsort(-max_votes)[: np.count_nonzero(max_votes >= _MIN_FRAGMENTS)]:
        residuals = np.abs(intercepts[best_slope[intercept]] - intercept - 0.5)
        if np.count_nonzero(is_unassigned & (residuals <= _MAX_RESIDUAL_PX)) >= max(
            _MIN_FRAGMENTS, max_votes[intercept] / 2
        ):
            lines.append(np.flatnonzero(is_unassigned & (residuals <= 1.5 * _MAX_RESIDUAL_PX)))
            is_unassigned[lines[-1]] = False
    return lines


def _split_at_gaps(line_indices: Array, positions: Array, length: Array) -> list[Array]:
    def compute_gaps(indices: Array) -> Array:
        return np.diff(positions[indices]) - (length[indices[1:]] + length[indices[:-1]]) / 2

    runs = np.split(line_indices, np.flatnonzero(compute_gaps(line_indices) > _MAX_GAP_PX) + 1)
    return [
        run
        for run in runs
        if len(run) >= _MIN_FRAGMENTS and np.median(compute_gaps(run)) < _MAX_MEDIAN_GAP_PX
    ]
