"""Tests of the grouping of a table's entries by row and cell."""

import numpy as np
import pytest

from workbench.core.imaging.components import ConnectedComponents
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.segmentation.lines import find_lines

ROW_COUNT, COLUMN_COUNT, ROW_PITCH_PX, GLYPH_PITCH_PX = 6, 4, 100, 30


def segment_table(cell_width, glyph_count, is_ruled):
    """Return the word count of each line of a table whose entries are rows of rings."""
    classes = np.zeros((ROW_COUNT * ROW_PITCH_PX, COLUMN_COUNT * cell_width + 10), np.uint8)
    for row, column, glyph in np.ndindex(ROW_COUNT, COLUMN_COUNT, glyph_count):
        top, left = row * ROW_PITCH_PX + 30, column * cell_width + glyph * GLYPH_PITCH_PX + 8
        classes[top : top + 40, left : left + 24] = PixelClass.INK
        classes[top + 4 : top + 36, left + 4 : left + 20] = PixelClass.PAPER
    if is_ruled:
        classes[:, 4::cell_width] = PixelClass.RULE
    lines = find_lines(ConnectedComponents.from_mask(classes == PixelClass.INK), classes)
    return [len(line.words) for line in lines]


@pytest.mark.parametrize(
    ("cell_width", "glyph_count", "is_ruled"),
    [(600, 3, False), (900, 14, True), (4 * GLYPH_PITCH_PX + 1, 4, True)],
    ids=["short entries", "long entries between rules", "entries that fill their cells"],
)
def test_each_row_is_a_line_and_each_cell_a_word(cell_width, glyph_count, is_ruled):
    assert segment_table(cell_width, glyph_count, is_ruled) == [COLUMN_COUNT] * ROW_COUNT
