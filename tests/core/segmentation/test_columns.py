import numpy as np
import pytest

from tests.helpers import clutter
from tests.helpers.synthetic_note import (
    analyse_clean_note,
    analyse_pixels,
    count_words_per_line,
    load_note,
)
from workbench.core.segmentation.columns import split_at_gaps
from workbench.core.segmentation.layout import Line, Word
from workbench.core.utils.geometry import Box

LETTER_SIZE = 50


def create_line(row, gaps, width=200):
    lefts = np.cumsum([0, *(gap + width for gap in gaps)])
    ink = np.ones((LETTER_SIZE, width), bool)
    return Line(tuple(Word(Box(int(left), 100 * row, width, LETTER_SIZE), ink) for left in lefts))


def count_words_after_split(lines):
    return [len(line.words) for line in split_at_gaps(lines, LETTER_SIZE, None)]


@pytest.mark.parametrize(("row_count", "expected_counts"), [(5, [2] * 10), (4, [4] * 4)])
def test_gutter_requires_minimum_line_count(row_count, expected_counts):
    assert (
        count_words_after_split([create_line(row, [40, 110, 40]) for row in range(row_count)])
        == expected_counts
    )


def test_aligned_word_gaps_are_not_a_gutter():
    assert count_words_after_split([create_line(row, [90, 90, 90]) for row in range(8)]) == [4] * 8


def test_list_numbers_are_not_split_from_lines():
    assert (
        count_words_after_split(
            [create_line(row, [110, 40, 40, 40, 40], width=80) for row in range(8)]
        )
        == [6] * 8
    )


def test_tall_brace_splits_line():
    left, brace, right = create_line(0, [100, 100]).words
    brace = Word(
        brace.box._replace(height=10 * LETTER_SIZE), np.ones((10 * LETTER_SIZE, 200), bool)
    )
    assert count_words_after_split([Line((left, brace, right))]) == [1, 1, 1]


def test_lines_split_at_book_gutter():
    single_page = np.vstack([load_note()] * 2)
    double_page = np.hstack([single_page, single_page]).astype(np.float32)
    fold_distance = (np.arange(double_page.shape[1]) - single_page.shape[1]) / 25
    page = analyse_pixels((double_page * (1 - 0.7 * np.exp(-(fold_distance**2)))).astype(np.uint8))
    assert len(page.page_layout.lines) == 12
    assert max(line.box.width for line in page.page_layout.lines) < 1.02 * single_page.shape[1]


def test_printed_label_splits_form_fields():
    first_line = analyse_clean_note().page_layout.lines[0]
    split_x = (first_line.words[2].box.right + first_line.words[3].box.x) // 2
    label = np.full((len(load_note()), 260), np.median(load_note()), np.uint8)
    marks = clutter.draw_machine_print(
        label.shape, ["Town:"], size=40, top=int(first_line.centre_y) - 25
    )
    form = np.hstack(
        [load_note()[:, :split_x], clutter.overprint_mask(label, marks), load_note()[:, split_x:]]
    )
    form = clutter.add_header_space(form[: first_line.box.bottom + 10])
    assert count_words_per_line(
        analyse_pixels(clutter.CLUTTER_GENERATORS["serif print"](form))
    ) == [3, 3]
