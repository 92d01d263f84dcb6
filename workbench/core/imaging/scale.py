"""Validation of a resolution tag against the writing, and estimation of a missing one."""

import math

import cv2
import numpy as np

from workbench.core.imaging.components import (
    ConnectedComponents,
    compute_weighted_median,
    create_mask_from_points,
)
from workbench.core.imaging.pixel_classes import WORKING_DPI

# Medians of Latin and Arabic pages at 300 dpi. Letter size varies by 30% between writers.
TYPICAL_LETTER_SIZE_PX = 54.0
_TYPICAL_PEN_WIDTH_PX = 4.3
# Lower bound on a long word's stroke length, however fragmented the ink is.
_MIN_LONG_WORD_PEN_WIDTHS = 40
# Software writes these values when the resolution is unknown.
_PLACEHOLDER_DPIS = (72, 96)
_MIN_TAGGED_DPI, _MAX_TAGGED_DPI = 70, 4800
# Plausible letter size relative to the typical size. The strict range applies if the pen width is
# outside its own range in the same direction.
_SIZE_RATIO_RANGE, _STRICT_SIZE_RATIO_RANGE, _PEN_RATIO_RANGE = (
    (0.25, 3.5),
    (0.62, 1.9),
    (0.6, 1.75),
)
# Length of a line across a sheet of office paper, independent of writer and pen.
_FULL_LINE_RANGE_INCHES = (5.2, 8.2)
# Allowed deviation from the typical letter size when lines have that length: with a tag, untagged
# at 300 dpi, and untagged at another common resolution.
_TAGGED_TOLERANCE_OCTAVES, _TOLERANCE_AT_300_DPI_OCTAVES, _TOLERANCE_OCTAVES = 1.4, 0.75, 0.5
# A pen this many times too broad for its letters is a marker, and enlarges them by about as much.
_MARKER_PEN_RATIO = 1.25
# Lines too long for any sheet indicate a false tag if both size and pen ratios exceed this.
_MAX_LINE_INCHES, _MIN_ENLARGED_RATIO = 9.5, 1.25
# Gaps left by a skipping pen are narrower than this.
_MAX_PEN_SKIP_PX = 5
# Pen width distinguishes small writing from a low-resolution scan. Its effect is clamped because of
# markers.
_PEN_WEIGHT, _MAX_PEN_CORRECTION = 0.4, 1.6
# Most untagged scans have one of these resolutions. An estimate within _SNAP_OCTAVES snaps to it,
# and the scale is interpolated in between.
_COMMON_DPIS, _SNAP_OCTAVES = (150, 300, 600), 0.3
# Variation of one letter's size. With few letters, the estimate is shrunk towards the working
# resolution.
_LETTER_SIZE_STD_OCTAVES = 0.5
# A signature has at most this many strokes. However large it is, its pen is not scaled below the
# typical width.
_MAX_SIGNATURE_STROKES = 12
# A signature's tag is accepted up to this multiple of the typical pen width (1.3 mm).
_MAX_SIGNATURE_PEN_RATIO = 3.6
# A false tag scales letters and pen equally. Letters this much too large for a pen that is not
# broad are really large.
_LARGE_SIZE_TO_PEN_RATIO, _VERY_LARGE_SIZE_TO_PEN_RATIO, _BROAD_PEN_RATIO = 1.6, 2.2, 2.6
_PAPER_SIZES_INCHES = ((8.27, 11.69), (8.5, 11.0), (8.5, 14.0))
_SCANNER_DPIS = (100, 150, 200, 300, 400, 600, 1200)


def estimate_letter_size(components: ConnectedComponents) -> float:
    """Return the stroke-length-weighted median height of `components`, in pixels."""
    letter_size = _compute_median_height(components)
    if (
        components.pen_width >= _PEN_RATIO_RANGE[0] * _TYPICAL_PEN_WIDTH_PX
        or letter_size >= _STRICT_SIZE_RATIO_RANGE[0] * TYPICAL_LETTER_SIZE_PX
    ):
        return letter_size
    # A fine pen skips, and its letter fragments would be measured as small letters.
    ink = create_mask_from_points(components.x, components.y).view(np.uint8)
    dilated_components = ConnectedComponents.from_mask(
        cv2.dilate(ink, np.ones((_MAX_PEN_SKIP_PX, _MAX_PEN_SKIP_PX))).view(bool)
    )
    return max(letter_size, _compute_median_height(dilated_components) - _MAX_PEN_SKIP_PX)


def _compute_median_height(components: ConnectedComponents) -> float:
    y = components.y.astype(float)
    y_std = np.sqrt(
        components.reduce_mean((y - components.broadcast_to_pixels(components.reduce_mean(y))) ** 2)
    )
    # Cap the weight of touching lines or rules at that of a long word.
    max_weight = max(
        np.percentile(components.length, 95), _MIN_LONG_WORD_PEN_WIDTHS * components.pen_width
    )
    weights = np.minimum(components.length, max_weight)
    return max(4.0, 4 * compute_weighted_median(y_std, weights))


def is_plausible_dpi(dpi: float) -> bool:
    """Return whether `dpi` is in range and is not a software placeholder value."""
    return _MIN_TAGGED_DPI <= dpi <= _MAX_TAGGED_DPI and round(dpi) not in _PLACEHOLDER_DPIS


def matches_working_scale(components: ConnectedComponents) -> bool:
    """Return whether `components` are plausible handwriting at the working resolution."""
    size_ratio, pen_ratio = (
        estimate_letter_size(components) / TYPICAL_LETTER_SIZE_PX,
        components.pen_width / _TYPICAL_PEN_WIDTH_PX,
    )
    if (size_ratio > 1 and is_signature(components) and pen_ratio < _MAX_SIGNATURE_PEN_RATIO) or (
        pen_ratio < _BROAD_PEN_RATIO and size_ratio > _LARGE_SIZE_TO_PEN_RATIO * pen_ratio
    ):
        return True
    line_inches = _compute_horizontal_extent(components) / WORKING_DPI
    if _FULL_LINE_RANGE_INCHES[0] < line_inches < _FULL_LINE_RANGE_INCHES[1]:
        return abs(math.log2(size_ratio)) < _TAGGED_TOLERANCE_OCTAVES
    if line_inches > _MAX_LINE_INCHES and min(size_ratio, pen_ratio) > _MIN_ENLARGED_RATIO:
        return False
    min_ratio = (
        _STRICT_SIZE_RATIO_RANGE if pen_ratio < _PEN_RATIO_RANGE[0] else _SIZE_RATIO_RANGE
    )[0]
    max_ratio = (
        _STRICT_SIZE_RATIO_RANGE if pen_ratio > _PEN_RATIO_RANGE[1] else _SIZE_RATIO_RANGE
    )[1]
    return min_ratio <= size_ratio <= max_ratio


def is_signature(components: ConnectedComponents) -> bool:
    """Return whether there are too few strokes for their size to indicate the scale."""
    return (
        int(np.count_nonzero(components.length > 5 * components.pen_width))
        <= _MAX_SIGNATURE_STROKES
    )


def _compute_horizontal_extent(components: ConnectedComponents) -> float:
    """Return the distance between the 1st and 99th percentiles of x, in pixels."""
    return float(np.ptp(np.percentile(components.x[::16], (1, 99))))


def estimate_dpi(
    components: ConnectedComponents, assumed_dpi: float, page_size: tuple[float, float]
) -> float:
    """Estimate the original's resolution from `components` extracted at `assumed_dpi`.

    `page_size` is the original's width and height in pixels.
    """
    size_ratio, pen_ratio = (
        _compute_median_height(components) / TYPICAL_LETTER_SIZE_PX,
        components.pen_width / _TYPICAL_PEN_WIDTH_PX,
    )
    dpi = (
        assumed_dpi
        * size_ratio
        * float(np.clip(pen_ratio / size_ratio, 1 / _MAX_PEN_CORRECTION, _MAX_PEN_CORRECTION))
        ** _PEN_WEIGHT
    )
    if is_signature(components) or size_ratio > _VERY_LARGE_SIZE_TO_PEN_RATIO * pen_ratio:
        dpi = min(dpi, assumed_dpi * max(1, pen_ratio))
    if (paper_dpi := infer_dpi_from_paper_size(page_size)) and abs(math.log2(dpi / paper_dpi)) < 1:
        return paper_dpi
    # Without a tag, a marker at 300 dpi resembles a narrow note at 600 dpi. The former is more
    # common.
    is_marker = (
        pen_ratio / size_ratio > _MARKER_PEN_RATIO
        and pen_ratio * assumed_dpi / WORKING_DPI > _PEN_RATIO_RANGE[1]
    )
    apparent_dpi = assumed_dpi * size_ratio / _MARKER_PEN_RATIO if is_marker else dpi
    for common_dpi in _COMMON_DPIS:
        has_full_lines = (
            _FULL_LINE_RANGE_INCHES[0]
            < _compute_horizontal_extent(components) * assumed_dpi / WORKING_DPI / common_dpi
            < _FULL_LINE_RANGE_INCHES[1]
        )
        tolerance = (
            _TOLERANCE_AT_300_DPI_OCTAVES if common_dpi == WORKING_DPI else _TOLERANCE_OCTAVES
        )
        if has_full_lines and abs(math.log2(apparent_dpi / common_dpi)) < tolerance:
            return common_dpi
    octaves = math.log2(dpi / WORKING_DPI)
    octaves -= np.clip(
        octaves, *np.array([-1, 1]) * _LETTER_SIZE_STD_OCTAVES / math.sqrt(components.count)
    )
    fractional_octave = float(np.interp(octaves % 1, (_SNAP_OCTAVES, 1 - _SNAP_OCTAVES), (0, 1)))
    return WORKING_DPI * 2 ** (math.floor(octaves) + fractional_octave)


def infer_dpi_from_paper_size(page_size: tuple[float, float]) -> float | None:
    """Return the scanner resolution at which `page_size` is A4, Letter or Legal, or None."""
    for dpi in _SCANNER_DPIS:
        for paper_size in _PAPER_SIZES_INCHES:
            if np.allclose(np.array(sorted(page_size)) / dpi, paper_size, rtol=0.015):
                return dpi
    return None
