"""Tests of blocks in different orientations on one page."""

import numpy as np
import pytest

from tests.helpers.synthetic_note import (
    EXPECTED_WORD_COUNTS,
    analyse_clean_note,
    analyse_pixels,
    count_words_per_line,
    load_note,
)
from workbench.core.corrections import correction_types
from workbench.core.corrections.pipeline import analyse_page, apply_correction
from workbench.core.errors import WorkbenchError
from workbench.core.segmentation.hit_testing import compute_original_box, get_anchor_point
from workbench.core.segmentation.layout import split_into_upright_blocks
from workbench.core.segmentation.serialization import deserialize_layout, serialize_layout
from workbench.core.utils.geometry import Box


def analyse_two_blocks(quarter_turns):
    """Return a page with the note upright and, to its right, rotated; and the latter's box."""
    note, block = load_note(), np.rot90(load_note(), quarter_turns)
    box = Box(note.shape[1], 0, *block.shape[::-1])
    pixels = np.full((max(len(note), box.bottom), box.right), np.median(note), np.uint8)
    pixels[: len(note), : box.x], pixels[box.slices] = note, block
    return analyse_pixels(pixels), box


@pytest.fixture(scope="module")
def sideways_page():
    return analyse_two_blocks(1)


@pytest.mark.parametrize("quarter_turns", [1, 3])
def test_rotated_block_gives_the_same_ink_as_the_upright_one(quarter_turns):
    page, _ = analyse_two_blocks(quarter_turns)
    assert [line.quarter_turns for line in page.page_layout.lines] == [0] * 3 + [quarter_turns] * 3
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS * 2
    assert page.ink.warnings == ()
    level_block, rotated_block = split_into_upright_blocks([page.page_layout])
    for word, level_word, page_word in zip(
        rotated_block.words, level_block.words, page.page_layout.words[18:], strict=True
    ):
        assert word.ink.shape == pytest.approx(level_word.ink.shape, abs=2)
        assert word.area == pytest.approx(level_word.area, rel=0.05)
        assert compute_original_box(rotated_block, word) == page_word.box


def test_orientation_survives_serialization(sideways_page):
    page_layout = deserialize_layout(serialize_layout(sideways_page[0].page_layout))
    assert [line.quarter_turns for line in page_layout.lines] == [0, 0, 0, 1, 1, 1]


def test_merging_sideways_words_keeps_their_line_and_order(sideways_page):
    page, _ = sideways_page
    words = page.page_layout.lines[4].words
    points = tuple(get_anchor_point(page.page_layout, word) for word in words[:2])
    line = apply_correction(page, correction_types.MergeWords(points)).page_layout.lines[4]
    assert line.quarter_turns == 1
    assert line.words[1:] == words[2:]


def test_examiner_sets_direction_and_it_replays_after_rotation(sideways_page):
    page, box = sideways_page
    with pytest.raises(correction_types.NoOpCorrectionError):
        apply_correction(page, correction_types.SetDirection(box.corners, -90))
    page = apply_correction(page, correction_types.SetDirection(box.corners, 90))
    assert [line.quarter_turns for line in page.page_layout.lines] == [0, 0, 0, 3, 3, 3]
    stored = [correction_types.from_json(correction_types.to_json(page.corrections[0]))]
    page = analyse_page(page.scan, [*stored, correction_types.Rotate(180, turn=180)])
    assert [line.quarter_turns for line in page.page_layout.lines][-3:] == [1, 1, 1]


def test_direction_of_blank_region_is_refused():
    with pytest.raises(WorkbenchError):
        apply_correction(
            analyse_clean_note(), correction_types.SetDirection(Box(0, 0, 9, 9).corners, 90)
        )


def test_page_rotated_by_examiner_is_not_rotated_back_as_a_block():
    page = apply_correction(analyse_clean_note(), correction_types.Rotate(180))
    assert {line.quarter_turns for line in page.page_layout.lines} == {0}
