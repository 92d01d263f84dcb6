import cv2
import numpy as np
import pytest

from tests.helpers import clutter
from tests.helpers.synthetic_note import (
    EXPECTED_WORD_COUNTS,
    analyse_clean_note,
    analyse_pixels,
    count_words_per_line,
    load_note,
)
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.imaging.components import ConnectedComponents
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.messages.page_warnings import PageWarning


@pytest.fixture(scope="module")
def form_page():
    return analyse_pixels(clutter.add_header_space(load_note()))


@pytest.mark.parametrize("clutter_type", clutter.CLUTTER_KINDS)
def test_clutter_is_excluded_and_handwriting_is_kept(form_page, clutter_type):
    page = analyse_page(clutter.add_clutter(form_page.scan.pixels, clutter_type))
    residual_fraction, missed_fraction = clutter.compute_ink_error_rates(form_page, page)
    assert residual_fraction < 0.02
    assert missed_fraction < 0.05
    assert len(page.page_layout.lines) == 3


def test_rule_removal_keeps_crossing_strokes_connected():
    page = analyse_pixels(clutter.CLUTTER_GENERATORS["black rules"](load_note()))
    component_counts = [
        ConnectedComponents.from_mask(analyzed_page.ink.handwriting_mask).count
        for analyzed_page in (page, analyse_clean_note())
    ]
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert component_counts[0] <= 1.1 * component_counts[1]
    assert page.ink.notes == ("Ruled lines were excluded automatically.",)
    assert page.ink.warnings == ()


def test_scanner_lid_and_colored_paper_are_not_ink():
    tinted = (load_note()[..., None] * np.array([1, 0.85, 0.5])).astype(np.uint8)
    page = analyse_pixels(
        cv2.copyMakeBorder(tinted, 70, 0, 0, 45, cv2.BORDER_CONSTANT, value=(12,) * 3)
    )
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert page.page_layout.box == pytest.approx(
        analyse_clean_note().page_layout.box.translate(0, 70), abs=2
    )


def test_table_texture_around_sheet_is_not_ink():
    grain = np.random.default_rng(0).normal(110, 30, (170, 16)).clip(0, 255).astype(np.uint8)
    photo = cv2.resize(grain, (1600, 850), interpolation=cv2.INTER_CUBIC)
    photo[180:680, 200:1440] = load_note()
    page = analyse_pixels(photo)
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert (page.ink.pixel_classes[:150] == PixelClass.MARK).any()


def test_binding_holes_are_not_ink():
    pixels = load_note()
    for line in analyse_clean_note().page_layout.lines:
        cv2.ellipse(pixels, (4, int(line.centre_y)), (14, 24), 0, 0, 360, 20, -1)
    page = analyse_pixels(pixels)
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert not page.ink.handwriting_mask[:, :20].any()


def test_blank_page_has_no_handwriting():
    page = analyse_pixels(np.random.default_rng(0).normal(235, 4, (600, 800)).astype(np.uint8))
    assert page.page_layout.lines == ()
    assert page.ink.warnings == (PageWarning.NO_HANDWRITING.create(),)


def test_noise_image_has_no_handwriting():
    noise = np.random.default_rng(0).integers(256, size=(600, 800), dtype=np.uint8)
    assert analyse_pixels(noise).page_layout.lines == ()


def test_dark_background_pattern_gives_warning():
    grid_pattern = clutter.draw_grid(load_note().shape, pitch=11.8, thickness=1.2)
    page = analyse_pixels(clutter.overprint_mask(load_note() // 2 + 127, grid_pattern, 0.33))
    assert PageWarning.NOISY_PAPER.create() in page.ink.warnings


@pytest.mark.parametrize("font", ["DejaVu Serif", "DejaVu Sans", "DejaVu Sans Mono", "STIXGeneral"])
def test_printed_page_is_classified_as_print(font):
    page = analyse_pixels(255 - clutter.draw_machine_print((300, 1700), font=font))
    assert page.page_layout.lines == ()
    assert (page.ink.pixel_classes == PixelClass.PRINT).sum() > 0.9 * (
        page.ink.pixel_classes > 0
    ).sum()


def test_printed_label_is_separated_from_adjacent_handwriting():
    pixels = cv2.copyMakeBorder(load_note(), 0, 0, 420, 0, cv2.BORDER_REPLICATE)
    for line, label in zip(
        analyse_clean_note().page_layout.lines,
        ("Name of witness:", "Home address:", "Occupation:"),
        strict=True,
    ):
        marks = clutter.draw_machine_print(
            pixels.shape, [label], size=38, top=int(line.centre_y) - 20
        )
        pixels = clutter.overprint_mask(pixels, marks)
    assert count_words_per_line(analyse_pixels(pixels)) == EXPECTED_WORD_COUNTS
