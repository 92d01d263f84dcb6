import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.helpers import clutter
from tests.helpers.synthetic_note import (
    EXPECTED_WORD_COUNTS,
    analyse_clean_note,
    analyse_pixels,
    count_words_per_line,
    load_note,
)
from workbench.core.case.external.standalone_files import analyse_file
from workbench.core.imaging.pixel_classes import ResolutionSource
from workbench.core.messages.page_warnings import PageWarning
from workbench.core.segmentation.hit_testing import compute_original_box


def get_rotation_degrees(page):
    return np.degrees(np.arctan2(*page.ink.transform.matrix[1::-1, 0])) % 360


def test_plausible_dpi_tag_is_used_without_warning():
    ink = analyse_clean_note().ink
    assert (ink.resolution.source, ink.resolution.dpi) == (ResolutionSource.TAG, 300)
    assert ink.resolution.pixels_per_mm == pytest.approx(11.81, abs=0.01)
    assert ink.warnings == ink.notes == ()


@pytest.mark.parametrize("tagged_dpi", [None, 72, 96])
def test_missing_or_placeholder_dpi_gives_no_physical_scale(tagged_dpi):
    page = analyse_pixels(load_note(), tagged_dpi)
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert page.ink.resolution.pixels_per_mm is None


@pytest.mark.parametrize("tagged_dpi", [100, 1200])
def test_inconsistent_dpi_tag_is_ignored_with_warning(tagged_dpi):
    page = analyse_pixels(load_note(), tagged_dpi)
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert page.ink.resolution.dpi is None
    assert page.ink.warnings[0] == PageWarning.TAG_IGNORED.create(dpi=tagged_dpi)


@pytest.mark.parametrize("tagged_dpi", [300, None])
def test_large_full_width_felt_pen_writing_keeps_scale(tagged_dpi):
    upsampled = cv2.resize(load_note(), None, fx=1.6, fy=1.6)
    page = analyse_pixels(cv2.erode(upsampled, np.ones((5, 5))), tagged_dpi)
    assert len(page.page_layout.lines) == len(EXPECTED_WORD_COUNTS)
    assert page.ink.transform.matrix[0, 0] == pytest.approx(1)


@pytest.mark.parametrize("tagged_dpi", [300, None])
def test_overlong_lines_imply_higher_resolution(tagged_dpi):
    wide_image = np.hstack([load_note(), load_note()])
    page = analyse_pixels(cv2.resize(wide_image, None, fx=2, fy=2), tagged_dpi)
    assert page.ink.transform.matrix[0, 0] == pytest.approx(0.5)
    assert page.ink.resolution.dpi is None


def test_low_resolution_gives_warning():
    page = analyse_pixels(
        cv2.resize(load_note(), None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA), 100
    )
    assert page.ink.warnings[0].code == PageWarning.LOW_RESOLUTION


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_orientation_is_corrected(quarter_turns):
    page = analyse_pixels(np.rot90(load_note(), quarter_turns))
    assert get_rotation_degrees(page) == pytest.approx(90 * quarter_turns)
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert "The page was turned upright." in page.ink.notes


@pytest.mark.parametrize("degrees", [7, -20])
def test_skew_is_corrected(degrees):
    image = Image.fromarray(load_note())
    page = analyse_pixels(
        image.rotate(degrees, Image.BICUBIC, True, fillcolor=int(load_note()[0, 0]))
    )
    assert get_rotation_degrees(page) == pytest.approx(degrees % 360, abs=1)
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS


def test_sloped_writing_on_horizontal_rules_is_not_deskewed():
    image = Image.fromarray(load_note()).rotate(4, Image.BICUBIC, fillcolor=int(load_note()[0, 0]))
    page = analyse_pixels(clutter.CLUTTER_GENERATORS["pale rules"](np.array(image)))
    assert get_rotation_degrees(page) == 0
    assert len(page.page_layout.lines) == 3


def test_slanted_stamp_borders_do_not_determine_skew():
    pixels = np.hstack([load_note(), load_note()])
    pixels = cv2.copyMakeBorder(pixels, 400, 0, 0, 0, cv2.BORDER_REPLICATE)
    borders = np.zeros_like(pixels)
    for center_x in (500, 1500):
        corners = cv2.boxPoints(((center_x, 200), (600, 180), -12)).astype(np.int32)
        cv2.polylines(borders, [corners], True, 255, 4, cv2.LINE_AA)
    page = analyse_pixels(clutter.overprint_mask(pixels, borders))
    assert len(page.preprocessed.classification.rules) >= 4
    assert page.page_layout.lines
    assert get_rotation_degrees(page) == 0


def test_boxes_map_to_original_pixels():
    high_resolution_layout = analyse_pixels(
        cv2.resize(load_note(), None, fx=2, fy=2), 600
    ).page_layout
    assert len(high_resolution_layout.words) == sum(EXPECTED_WORD_COUNTS)
    for word, reference_word in zip(
        high_resolution_layout.words, analyse_clean_note().page_layout.words, strict=True
    ):
        assert compute_original_box(high_resolution_layout, word) == pytest.approx(
            [2 * side for side in reference_word.box], abs=4
        )


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from([1, 2, 30, 256]), st.integers(0, 99))
def test_small_random_image_assigns_all_ink_to_words(height, width, gray_level_count, seed):
    pixels = np.random.default_rng(seed).integers(gray_level_count, size=(height, width)) * (
        255 // gray_level_count
    )
    page = analyse_pixels(255 - pixels.astype(np.uint8), [None, 300][seed % 2])
    assert sum(word.area for word in page.page_layout.words) == page.ink.handwriting_mask.sum()


def test_note_assigns_all_ink_to_words():
    page = analyse_clean_note()
    word_area = sum(word.area for word in page.page_layout.words)
    assert word_area == page.ink.handwriting_mask.sum() > 0


def test_specks_on_blank_page_do_not_determine_skew(real_data):
    (page,) = analyse_file(real_data / "scans" / "other" / "blank.jpg")
    assert not page.page_layout.lines
    assert get_rotation_degrees(page) == 0
