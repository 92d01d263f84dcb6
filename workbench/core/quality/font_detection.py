"""Detection of handwriting fonts by their exactly repeated letter shapes.

Two pages in one such font are as similar as one writer's pages, whoever typed them. A contour
fragment of about one letter's length is taken around each vertical extremum of a stroke. In a font,
most fragments have a duplicate elsewhere in the text that differs only by scan noise.
"""

from collections.abc import Sequence

import numpy as np

from workbench.core.features.contours import StrokeContours, trace_contours
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array

# The least variable of 870 pages by the fit writers of CSAFE, CREMMA and IAM measured 0.141. Four
# lines in each of 24 handwriting fonts measured at most 0.06 as scanned; nine in ten measured under
# 0.11 as a fax, and under 0.13 when smoothly warped.
MIN_HANDWRITING_VARIATION = 0.12
# Points on each side of a fragment's centre, and their spacing. Lengths are in units of the typical
# vertical run length, which is about the x-height.
_FRAGMENT_RADIUS_POINTS, _POINT_SPACING = 8, 0.22
# Contours are oversampled by this factor to locate extrema precisely.
_OVERSAMPLING_FACTOR = 6
# Common letters repeat within these limits; more input would only cost time.
_MAX_LINE_COUNT, _MAX_FRAGMENT_COUNT = 4, 700
# In fewer than about three words, few letters occur twice.
_MIN_FRAGMENT_COUNT = 60
# Fraction of the fragments that must have a duplicate.
_DUPLICATE_QUANTILE = 0.3
# A fragment's nearest distance is divided by this quantile of its distances, which is small for
# handwriting made of simple, uniform strokes.
_BASELINE_QUANTILE = 0.125
# In letter heights. Closer fragments overlap, and so are no repetition.
_MIN_SEPARATION = 1.0


def compute_letter_variation(page_layouts: Sequence[PageLayout]) -> float:
    """Return the distance from a letter to its nearest repetition, relative to other letters.

    Distances are Euclidean, between centred contour fragments. Returns 1 if there are too few
    fragments.
    """
    lines = [line for page in page_layouts for line in page.lines]
    longest_lines = sorted(lines, key=lambda line: -line.box.width)[:_MAX_LINE_COUNT]
    line_contours = [trace_contours(line.ink) for line in longest_lines]
    run_lengths = np.concatenate(
        [contours.compute_monotonic_runs(contours.tangents.imag) for contours in line_contours]
    )
    letter_height = float((run_lengths @ run_lengths + 1) / (run_lengths.sum() + 1))
    resampled_contours = (
        contours.resample(1 / letter_height, _POINT_SPACING / _OVERSAMPLING_FACTOR)
        for contours in line_contours
    )
    line_points = list(map(_extract_fragments, resampled_contours))
    points = np.concatenate(line_points)[:_MAX_FRAGMENT_COUNT]
    if len(points) < _MIN_FRAGMENT_COUNT:
        return 1.0
    centres = points.mean(axis=1)
    line_indices = np.repeat(range(len(line_points)), list(map(len, line_points)))[: len(points)]
    fragments = (points - centres[:, None]).view(np.float32)
    squared_norms = np.vecdot(fragments, fragments)
    squared_distances = squared_norms[:, None] + squared_norms - 2 * fragments @ fragments.T
    is_near = np.abs(centres[:, None] - centres) < _MIN_SEPARATION
    squared_distances[is_near & (line_indices[:, None] == line_indices)] = squared_distances.max()
    baseline_rank = int(_BASELINE_QUANTILE * len(points))
    nearest, baseline = np.sort(squared_distances.clip(1e-9))[:, [0, baseline_rank]].T
    return float(np.quantile(np.sqrt(nearest / baseline), _DUPLICATE_QUANTILE))


def _extract_fragments(contours: StrokeContours) -> Array:
    """Return one row of complex points for each vertical extremum of `contours`."""
    smoothed_contours = contours.smooth(4)
    extrema = np.flatnonzero(np.diff(smoothed_contours.tangents.imag > 0))
    contour_indices = np.searchsorted(contours.starts, extrema, side="right") - 1
    # Exclude dots and small loops, which are similar for all writers.
    is_long = (
        contours.point_counts[contour_indices] > 2 * _FRAGMENT_RADIUS_POINTS * _OVERSAMPLING_FACTOR
    )
    extrema, starts, lengths = (
        values[is_long, None]
        for values in (
            extrema,
            contours.starts[contour_indices],
            contours.point_counts[contour_indices],
        )
    )
    offsets = _OVERSAMPLING_FACTOR * np.arange(
        -_FRAGMENT_RADIUS_POINTS, _FRAGMENT_RADIUS_POINTS + 1
    )
    return contours.points[starts + (extrema - starts + offsets) % lengths]
