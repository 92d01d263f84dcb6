"""Tests of ink detection on synthetic exhibits with clutter or without handwriting."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.helpers import clutter
from tests.helpers.synthetic_note import (
    EXPECTED_WORD_COUNTS,
    analyse_clean_note,
    analyse_pixels,
    count_words_per_line,
    load_note,
)
from workbench.core.corrections import correction_types as kinds
from workbench.core.corrections.pipeline import apply_correction
from workbench.core.imaging.ink_detection import inference
from workbench.core.imaging.ink_detection.network import LOGIT_ZERO_POINT
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.messages.page_warnings import PageWarning
from workbench.core.utils.geometry import Box

HEADER_SHAPE = (600, 1240)


def draw_wood_texture(shape, seed=0):
    fibers = np.random.default_rng(seed).normal(120, 28, (shape[0] // 4, shape[1] // 35))
    board = cv2.resize(fibers, shape[::-1], interpolation=cv2.INTER_CUBIC)
    return board.clip(0, 255).astype(np.uint8)


def draw_rosette():
    angles = np.linspace(0, 2 * np.pi, 6000)
    curve = 620 + 300j + 200 * np.exp(1j * angles) + 60 * np.exp(41j * angles)
    points = np.column_stack([curve.real, curve.imag]).astype(np.int32)
    return cv2.polylines(np.zeros(HEADER_SHAPE, np.uint8), [points], True, 255, 3)


def draw_stamp():
    marks = clutter.draw_machine_print(
        HEADER_SHAPE, ["RECEIVED BY POST", "Keep for one year"], "DejaVu Sans", 56, 250
    )
    cv2.rectangle(marks, (55, 220), (700, 430), 255, 6)
    return np.array(Image.fromarray(marks).rotate(12, Image.BICUBIC))


def draw_worn_print():
    marks = clutter.draw_machine_print(HEADER_SHAPE, clutter.FORM_TEXT * 2, "DejaVu Sans Mono")
    wear = cv2.resize(np.random.default_rng(0).random((200, 400)), HEADER_SHAPE[::-1])
    return marks * (wear > 0.3)


def draw_italic_print():
    return clutter.draw_machine_print(HEADER_SHAPE, clutter.FORM_TEXT * 2, "STIXGeneral:italic")


def create_form(header):
    background = np.full(HEADER_SHAPE, np.median(load_note()), np.uint8)
    return np.vstack([clutter.overprint_mask(background, header), load_note()])


@pytest.mark.parametrize(
    "draw_header", [draw_rosette, draw_stamp, draw_worn_print, draw_italic_print]
)
def test_form_header_is_excluded_but_stays_visible(draw_header):
    page = analyse_pixels(create_form(draw_header()))
    assert len(page.page_layout.lines) == 3
    header_classes = page.ink.pixel_classes[: HEADER_SHAPE[0]]
    assert not (header_classes == PixelClass.INK).any()
    assert (header_classes > PixelClass.INK).sum() > 0.8 * (draw_header() > 127).sum()


def test_low_resolution_untagged_form_is_detected():
    form = create_form(draw_italic_print())
    downsampled = cv2.resize(form, None, fx=0.4, fy=0.4, interpolation=cv2.INTER_AREA)
    assert len(analyse_pixels(downsampled, None).page_layout.lines) == 3


@pytest.mark.parametrize("has_sheet", [False, True])
def test_wood_texture_and_blank_sheet_have_no_handwriting(has_sheet):
    photo = draw_wood_texture((700, 900))
    if has_sheet:
        photo[120:600, 150:750] = 225
    page = analyse_pixels(photo, None)
    assert page.page_layout.lines == ()
    assert page.ink.warnings[0].code == PageWarning.NO_HANDWRITING


def test_marker_heading_is_detected_as_separate_line():
    words = load_note()[
        Box.union(word.box for word in analyse_clean_note().page_layout.words[:2]).expand(8).slices
    ]
    heading = cv2.erode(cv2.resize(words, None, fx=2.6, fy=2.6), np.ones((9, 9)))
    pixels = cv2.copyMakeBorder(load_note(), len(heading) + 40, 0, 0, 0, cv2.BORDER_REPLICATE)
    pixels[30 : 30 + len(heading), 50 : 50 + heading.shape[1]] = heading
    page = analyse_pixels(pixels)
    assert count_words_per_line(page)[1:] == EXPECTED_WORD_COUNTS
    assert page.page_layout.lines[0].ink.sum() > 0.9 * (heading < 150).sum()


def test_sheet_in_dark_screenshot_is_not_inverted():
    screen = cv2.copyMakeBorder(load_note() // 2 + 127, 600, 600, 0, 0, cv2.BORDER_CONSTANT)
    captions = clutter.draw_machine_print(
        screen.shape, ["10:15    Yesterday 18:02"], "DejaVu Sans", 60
    )
    page = analyse_pixels(np.maximum(screen, captions), None)
    assert len(page.page_layout.lines) == 3
    assert not any("negative" in message for message in page.ink.notes)


def test_light_on_dark_writing_is_inverted():
    page = analyse_pixels(255 - load_note())
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert "The scan is a negative, and was inverted." in page.ink.notes


def analyze_with_last_line_logit(monkeypatch, quantized_logit):
    """Analyse the test note with its last line's logits forced to `quantized_logit`."""
    refine_logits = inference._refine_logits

    def override_logits(*args):
        prediction = refine_logits(*args)
        logits = prediction.logits.pixels.copy()
        logits[(analyse_clean_note().page_layout.lines[2].box.y - 10) // 2 :] = (
            LOGIT_ZERO_POINT + quantized_logit
        )
        return replace(prediction, logits=replace(prediction.logits, pixels=logits))

    monkeypatch.setattr(inference, "_refine_logits", override_logits)
    return analyse_pixels(load_note())


def test_low_confidence_ink_warns_until_included(monkeypatch):
    page = analyze_with_last_line_logit(monkeypatch, -6)
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS[:2]
    assert page.ink.warnings[0].code == PageWarning.LOW_CONFIDENCE_INK
    page = apply_correction(
        page, kinds.Include(analyse_clean_note().page_layout.lines[2].box.expand(9).corners)
    )
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert page.ink.warnings == ()


def test_word_confidence_follows_network_until_included(monkeypatch):
    page = analyze_with_last_line_logit(monkeypatch, 20)
    first_line, _, last_line = page.page_layout.lines
    assert min(word.confidence for word in first_line.words) > 0.8
    assert [word.confidence for word in last_line.words] == pytest.approx([0.777] * 6, abs=0.001)
    page = apply_correction(page, kinds.Include(last_line.box.expand(9).corners))
    assert {word.confidence for word in page.page_layout.lines[2].words} == {1}
