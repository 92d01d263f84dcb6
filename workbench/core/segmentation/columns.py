"""Splitting of lines at gutters, between columns and between form fields."""

from collections.abc import Iterator, Sequence

import numpy as np

from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.segmentation.layout import Line
from workbench.core.segmentation.tables import find_cell_gaps
from workbench.core.utils.arrays import Array, Mask, Pixels

# Lengths are multiples of the letter size. A line is split at a gap that exceeds both this width
# and this multiple of the page's median word gap.
_MAX_GAP, _MAX_GAP_TO_MEDIAN = 7.0, 4.5
# Minimum width of a gutter, and minimum number of consecutive lines that it crosses.
_MIN_GUTTER_WIDTH, _MIN_GUTTER_LINES = 0.7, 5
# The median gap along a gutter must exceed this width and this multiple of the median word gap.
_MIN_GUTTER_GAP, _MIN_GUTTER_GAP_TO_MEDIAN = 1.5, 1.8
# Minimum median text width on both sides of a gutter. It excludes the numbers of a list.
_MIN_COLUMN_WIDTH = 3.0
# Minimum ink area of a line (about a dash), in squared letter sizes.
_MIN_LINE_AREA = 0.17
# A taller word is a brace or an arrow between columns.
_MAX_WORD_HEIGHT = 8.0
# Horizontal step of the gutter search.
_SCAN_STEP = 0.1


def split_at_gaps(
    lines: Sequence[Line], letter_size: float, form_classes: Pixels | None
) -> Iterator[Line]:
    """Split `lines` at wide gaps, gutters and printed labels.

    `lines` must be ordered from top to bottom. `form_classes` is the page's `PixelClass` image.
    The entries in a row of a table stay in one line.
    """
    gaps = [_find_gaps(line) for line in lines]
    widths = np.concatenate([end - start for start, end in gaps])
    median_gap = float(np.median(widths)) if len(widths) >= _MIN_GUTTER_LINES else 0.0
    gutters = _find_gutter_gaps(lines, gaps, letter_size, median_gap)
    for line, (start, end), is_gutter in zip(lines, gaps, gutters, strict=True):
        is_split = is_gutter | (
            end - start > max(_MAX_GAP * letter_size, _MAX_GAP_TO_MEDIAN * median_gap)
        )
        is_split &= ~find_cell_gaps(line, start, end, is_split, letter_size, form_classes)
        is_tall = np.array(
            [word.box.height > _MAX_WORD_HEIGHT * letter_size for word in line.words]
        )
        is_split |= (is_tall[:-1] | is_tall[1:]) & (end - start > letter_size)
        if form_classes is not None:
            is_split |= _find_label_gaps(line, start, end, letter_size, form_classes)
        start_index = 0
        for split_index in np.flatnonzero(is_split) + 1:
            parts = line.words[start_index:split_index], line.words[split_index:]
            if (
                min(sum(word.area for word in part) for part in parts)
                > _MIN_LINE_AREA * letter_size**2
            ):
                yield Line(parts[0])
                start_index = int(split_index)
        yield Line(line.words[start_index:])


def _find_gaps(line: Line) -> tuple[Array, Array]:
    """Return the start and end x of the gap after each word except the last."""
    lefts, rights = np.array([(word.box.x, word.box.right) for word in line.words]).T
    return np.maximum.accumulate(rights)[:-1], np.minimum.accumulate(lefts[::-1])[::-1][1:]


def _find_gutter_gaps(
    lines: Sequence[Line],
    gaps: Sequence[tuple[Array, Array]],
    letter_size: float,
    median_gap: float,
) -> list[Mask]:
    """Return a mask per line of the gaps in a vertical blank band between two text columns."""
    x = np.arange(0, max(line.box.right for line in lines), _SCAN_STEP * letter_size)
    margin = _MIN_GUTTER_WIDTH * letter_size / 2
    # Shape (lines, x): index of the gap that contains the band, or -1.
    gap_indices = np.full((len(lines), len(x)), -1)
    for line_gap_indices, (start, end) in zip(gap_indices, gaps, strict=True):
        for gap_index in np.flatnonzero(end - start > 2 * margin):
            line_gap_indices[(x > start[gap_index] + margin) & (x < end[gap_index] - margin)] = (
                gap_index
            )
    lefts, rights = np.array([(line.box.x, line.box.right) for line in lines]).T
    is_crossed = (gap_indices < 0) & (x > lefts[:, None]) & (x < rights[:, None])
    run_ids = np.cumsum(is_crossed, axis=0)
    gutter_masks = [np.zeros(len(start), bool) for start, _ in gaps]
    for column in np.flatnonzero((gap_indices >= 0).sum(axis=0) >= _MIN_GUTTER_LINES):
        gap_rows = np.flatnonzero(gap_indices[:, column] >= 0)
        for run in np.split(gap_rows, np.flatnonzero(np.diff(run_ids[gap_rows, column])) + 1):
            rows: list[int] = run.tolist()
            if len(rows) < _MIN_GUTTER_LINES:
                continue
            start, end = np.array(
                [[edges[gap_indices[row, column]] for edges in gaps[row]] for row in rows]
            ).T
            is_wide = np.median(end - start) > max(
                _MIN_GUTTER_GAP * letter_size, _MIN_GUTTER_GAP_TO_MEDIAN * median_gap
            )
            min_column_width = min(np.median(start - lefts[rows]), np.median(rights[rows] - end))
            for row in (
                rows if is_wide and min_column_width > _MIN_COLUMN_WIDTH * letter_size else ()
            ):
                gutter_masks[row][gap_indices[row, column]] = True
    return gutter_masks


def _find_label_gaps(
    line: Line, start: Array, end: Array, letter_size: float, form_classes: Pixels
) -> Mask:
    """Return a mask of the gaps that contain about a word of machine print at the line's height."""
    rows = slice(max(0, int(line.centre_y - letter_size / 2)), int(line.centre_y + letter_size / 2))
    has_print = (form_classes[rows] == PixelClass.PRINT.value).any(axis=0)
    cumulative_print_columns = np.concatenate([[0], np.cumsum(has_print)])
    return (cumulative_print_columns[end] - cumulative_print_columns[start] > letter_size) & (
        end - start > 2 * _MIN_GUTTER_GAP * letter_size
    )
