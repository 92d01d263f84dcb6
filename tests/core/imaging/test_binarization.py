"""Tests of pale handwriting beside dark ink, and of marks below the threshold."""

import cv2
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
from workbench.core.corrections.pipeline import apply_correction
from workbench.core.imaging.pixel_classes import PixelClass


def load_absorption():
    return (1 - load_note() / np.median(load_note())).clip(0)


@pytest.mark.parametrize("color", [(0.28, 0.28, 0.28), (0.08, 0.35, 0.35)], ids=["pencil", "red"])
@pytest.mark.parametrize("selection", [np.s_[12:], np.s_[1::3]], ids=["line", "words"])
def test_pale_writing_beside_dark_ink_is_handwriting(color, selection):
    clean_page, absorption = analyse_clean_note(), np.dstack([load_absorption()] * 3)
    for word in clean_page.page_layout.words[selection]:
        absorption[word.box.expand(3).slices] *= color
    page = analyse_pixels((245 * (1 - absorption)).astype(np.uint8))
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    for word, clean_word in zip(page.page_layout.words, clean_page.page_layout.words, strict=True):
        assert word.area == pytest.approx(clean_word.area, rel=0.15)


def test_show_through_is_faint_and_included_only_by_itself():
    front = load_absorption()
    reverse = 0.25 * cv2.GaussianBlur(front[:, ::-1], (0, 0), 1.5)
    page = analyse_pixels((245 * (1 - np.vstack([front, reverse]))).astype(np.uint8))
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    reverse_classes = page.ink.pixel_classes[len(front) :]
    assert (reverse_classes[reverse > 0.11] > PixelClass.INK).mean() > 0.95
    outline = page.page_layout.box.expand(60).translate(0, len(front)).corners
    page = apply_correction(page, correction_types.Include(outline))
    assert len(page.page_layout.lines) == 6
