"""Detection of table cells: a row's entries form one line, and no word spans two cells."""

import numpy as np

from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.segmentation.layout import Line
from workbench.core.utils.arrays import Array, Mask, Pixels

# Lengths are multiples of the letter size. A vertical rule covers this fraction of a line's height.
_MIN_BORDER_COVERAGE = 0.6
# Closer rules are squared paper or character boxes; more distant ones are margins of facing pages.
_MIN_CELL_WIDTH, _MAX_CELL_WIDTH = 1.8, 20
# A table has at least this many borders, or entries in a row.
_MIN_BORDER_COUNT = 3
# Without rules, the entries of a table are at most this wide; the lines of a text column are wider.
_MAX_ENTRY_WIDTH = 5.0


def find_cell_borders(form_classes: Pixels | None, centre_y: float, letter_size: float) -> Array:
    """Return the x of each vertical rule of a table at `centre_y`, or none outside a table.

    `form_classes` is the page's `PixelClass` image.
    """
    if form_classes is None:
        return np.empty(0, int)
    band = form_classes[max(0, int(centre_y - letter_size / 2)) : int(centre_y + letter_size / 2)]
    is_rule = band[::4] == PixelClass.RULE.value
    # Dilation by one column tolerates a slightly skewed rule.
    is_border = (is_rule[:, 1:] | is_rule[:, :-1]).mean(axis=0) > _MIN_BORDER_COVERAGE
    borders = np.flatnonzero(is_border[1:] & ~is_border[:-1])
    borders = borders[np.diff(borders, prepend=-np.inf) > letter_size / 3]  # Double rules.
    is_table = (
        len(borders) >= _MIN_BORDER_COUNT
        and _MIN_CELL_WIDTH < np.median(np.diff(borders)) / letter_size < _MAX_CELL_WIDTH
    )
    return borders if is_table else borders[:0]


def find_cell_gaps(
    line: Line,
    start: Array,
    end: Array,
    is_wide: Mask,
    letter_size: float,
    form_classes: Pixels | None,
) -> Mask:
    """Return which gaps of `line`, from `start` to `end`, lie between two entries of a table row.

    `is_wide` marks the gaps that are wider than those between words.
    """
    if not is_wide.any():
        return is_wide
    entry_widths = np.append(start[is_wide], line.box.right) - np.append(line.box.x, end[is_wide])
    if (
        len(entry_widths) >= _MIN_BORDER_COUNT
        and np.percentile(entry_widths, 75) < _MAX_ENTRY_WIDTH * letter_size
    ):
        return is_wide
    borders = find_cell_borders(form_classes, line.centre_y, letter_size)
    if not len(borders):
        return np.zeros_like(is_wide)
    return (start > borders[0]) & (end < borders[-1])
