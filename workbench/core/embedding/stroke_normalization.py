"""Contours normalised to a standard letter size and pen width, and their descriptors.

The size is measured from the writing, not from the resolution tag or the estimated page scale, so
the result is scale-invariant. Lengths are in standard pixels: those of typical writing at 300 dpi.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.embedding import local_descriptors
from workbench.core.features.contours import StrokeContours, trace_contours
from workbench.core.utils.arrays import Array, Mask

# At these sizes, four cells span a stroke's turn, one letter, and a letter with its neighbours.
_CELL_SIZES_PX = (5, 9, 16)
POINT_SPACING_PX = 1.5
"""Distance between consecutive contour points."""
# Point offsets along the contour on each side of a keypoint, up to about one letter height.
_ONE_SIDED_CHORD_OFFSETS = np.array([1, 3, 5, 8, 12, 17, 23, 32], np.int32)
_CHORD_OFFSETS = np.concatenate(
    [-_ONE_SIDED_CHORD_OFFSETS[::-1], [0], _ONE_SIDED_CHORD_OFFSETS]
).astype(np.int32)
# Scales the chord features to about the spread of the RootSIFT values.
_CHORD_WEIGHT = 0.2 / POINT_SPACING_PX
# Extra keypoint density per radian of curvature, relative to a straight contour.
_CURVATURE_SAMPLING_WEIGHT = 10.0
# Distance from a stroke's centre line to its contour, for a fine ballpoint.
_STANDARD_PEN_RADIUS_PX = 1.0

# Medians of IAM's fit pages at 300 dpi: vertical run height, and arc length per direction reversal.
_STANDARD_RUN_HEIGHT_PX, _STANDARD_LENGTH_PER_REVERSAL_PX = 33.0, 18.5
# Reversals are counted at this point spacing, which suppresses edge noise.
_COARSE_SPACING_PX = 3.0
# A run of this length counts as half a reversal. Shorter runs, mostly tremor, count less.
_HALF_WEIGHT_RUN_PX = 3.0
# A line with this contour length (three words) weights its own size and the page's equally.
_PAGE_PRIOR_LENGTH_PX = 3000.0
# Limits a scaled line's area to this side squared, which bounds memory use for specks.
_MAX_LINE_SIDE_PX = 2500.0

DESCRIPTOR_SIZE = len(_CELL_SIZES_PX) * local_descriptors.ROOTSIFT_SIZE + 2 * (
    len(_CHORD_OFFSETS) - 1
)


@dataclass(frozen=True, eq=False)
class LineStrokes:
    """The contours of one line, with the parameters that normalise them."""

    contours: StrokeContours
    """In working pixels."""
    pen_width: float
    """Distance between a stroke's two traced edges, in working pixels."""
    scale: float
    """Standard pixels per working pixel."""
    contour_length: float
    """In standard pixels."""

    def normalize_contours(self, zoom: float = 1.0) -> StrokeContours:
        """Return the contours at `zoom` times the standard size, with the standard pen width."""
        scale = self.scale * zoom
        resampled = self.contours.resample(scale, POINT_SPACING_PX).smooth(1)
        return resampled.offset_inward(self.pen_width * scale / 2 - _STANDARD_PEN_RADIUS_PX)


def extract_strokes(line_masks: Sequence[Mask]) -> list[LineStrokes]:
    """Return the strokes of each line of one page; no mask in `line_masks` may be empty.

    A line's size is its contour length per direction reversal in x or y, shrunk towards the page's
    value. This depends less on the text than any height does.
    """
    line_contours = [trace_contours(ink, smoothing_iterations=2) for ink in line_masks]
    areas = np.array([np.count_nonzero(ink) for ink in line_masks])
    max_scale = _MAX_LINE_SIDE_PX / np.sqrt([ink.size for ink in line_masks]).max()
    run_heights = np.concatenate(
        [contours.compute_monotonic_runs(contours.tangents.imag) for contours in line_contours]
    )
    initial_scale = min(
        _STANDARD_RUN_HEIGHT_PX * (run_heights.sum() + 1) / (run_heights @ run_heights + 1),
        max_scale,
    )
    coarse_contours = [
        contours.resample(initial_scale, _COARSE_SPACING_PX) for contours in line_contours
    ]
    # Contours pass through the centres of the boundary pixels, half a pixel inside each edge.
    pen_widths = np.maximum(
        2 * areas * initial_scale / [contours.total_length for contours in coarse_contours] - 1, 0
    )
    center_lines = [
        contours.offset_inward(pen_width * initial_scale / 2)
        for contours, pen_width in zip(coarse_contours, pen_widths, strict=True)
    ]
    lengths = np.array([contours.total_length for contours in center_lines])
    reversal_counts = np.array([_count_reversals(contours) for contours in center_lines])
    prior_weight = _PAGE_PRIOR_LENGTH_PX / lengths.sum()
    sizes = (lengths + _PAGE_PRIOR_LENGTH_PX) / (
        reversal_counts + prior_weight * reversal_counts.sum()
    )
    scales = np.minimum(initial_scale * _STANDARD_LENGTH_PER_REVERSAL_PX / sizes, max_scale)
    columns = (array.tolist() for array in (pen_widths, scales, lengths * scales / initial_scale))
    return list(map(LineStrokes, line_contours, *columns, strict=True))


def _count_reversals(contours: StrokeContours) -> float:
    dx, dy = contours.tangents.real, contours.tangents.imag
    squared_runs = (
        np.concatenate([contours.compute_monotonic_runs(dx), contours.compute_monotonic_runs(dy)])
        ** 2
    )
    return max(1.0, float((squared_runs / (squared_runs + _HALF_WEIGHT_RUN_PX**2)).sum()))


def compute_local_descriptors(contours: StrokeContours, stride: float, phase: float = 0.0) -> Array:
    """Return local descriptors of shape (n, `DESCRIPTOR_SIZE`), sorted left to right.

    Keypoints are `stride` pixels apart on average, starting at `phase * stride`. They are denser at
    stroke ends and turns, which discriminate writers better than straight segments.
    """
    step, point_count = stride / POINT_SPACING_PX, len(contours.points)
    cumulative_weights = np.cumsum(
        1 + _CURVATURE_SAMPLING_WEIGHT * contours.smooth(1).curvatures.clip(0), dtype=float
    )
    uniform_positions = np.arange(min(phase * step, point_count - 1), point_count - 0.5, step)
    keypoint_indices = np.searchsorted(
        cumulative_weights, uniform_positions * (cumulative_weights[-1] / point_count)
    )
    keypoint_indices = keypoint_indices[
        np.argsort(contours.points.real[keypoint_indices], kind="stable")
    ]
    sift_blocks = local_descriptors.compute_rootsift(
        contours, contours.points[keypoint_indices], _CELL_SIZES_PX
    )
    return np.hstack(
        [*sift_blocks, _CHORD_WEIGHT * contours.compute_chords(keypoint_indices, _CHORD_OFFSETS)]
    )


def compute_cursiveness(contours: StrokeContours) -> float:
    """Return the mean log ratio of vertical travel to height over connected strokes.

    It is about 0.3 for hand printing and 1 for cursive writing.
    """
    starts = contours.starts
    x, y, dy = contours.points.real, contours.points.imag, contours.tangents.imag
    heights = np.maximum.reduceat(y, starts) - np.minimum.reduceat(y, starts) + 1
    vertical_travel = np.add.reduceat(np.abs(dy), starts) / 2 + 1
    # Hole contours have the opposite orientation, and are excluded.
    is_outer = np.add.reduceat(x * dy, starts) < 0
    return float(
        np.average(np.log(vertical_travel / heights), weights=vertical_travel * is_outer + 1e-6)
    )
