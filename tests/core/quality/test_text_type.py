import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest

from tests.helpers.demo_scans import load_demo_image
from tests.helpers.synthetic_note import analyse_pixels
from workbench.core.case.external.standalone_files import analyse_file
from workbench.core.identification.methods.numerals.digits import cut_digits
from workbench.core.quality.text_type import (
    MIN_RUNNING_TEXT_FRACTION,
    compute_running_text_fraction,
)
from workbench.core.segmentation.layout import Line, Word, join_words
from workbench.core.utils.geometry import Box


def is_running_text(page, lines=None):
    page = page if lines is None else replace(page, lines=tuple(lines))
    return compute_running_text_fraction([page]) >= MIN_RUNNING_TEXT_FRACTION


def draw_numeral_line(seed, count=18):
    """Draw a line of `count` random digits in a stroke font."""
    rng, ink = np.random.default_rng(seed), np.zeros((110, 52 * count + 20), np.uint8)
    for index, digit in enumerate(rng.integers(10, size=count)):
        origin = 10 + 52 * index, int(80 + rng.integers(-4, 5))
        cv2.putText(ink, str(digit), origin, 0, rng.uniform(2, 2.3), 255, 2)
    word = Word(Box(0, 130 * seed, *ink.shape[::-1]), ink > 127)
    return Line((word.crop_to_mask(word.ink),))


def scale_line(line, factor):
    word = join_words(line.words)
    ink = cv2.resize(word.ink * np.float32(1), None, fx=factor, fy=factor) > 0.4
    return Line((Word(Box(0, 0, *ink.shape[::-1]), ink),))


@pytest.mark.parametrize("writer", "abcdef")
def test_page_is_running_text_and_two_words_are_not(load_demo_layout, writer):
    page = load_demo_layout(f"writer-{writer}-1")
    assert is_running_text(page)
    assert not is_running_text(page, [Line(page.lines[1].words[:2])])


@pytest.mark.parametrize("factor", [0.5, 1, 2.2])
def test_classification_is_scale_invariant(load_demo_layout, factor):
    page = load_demo_layout("writer-b-1")
    assert is_running_text(page, [scale_line(page.lines[1], factor)])
    assert not is_running_text(page, [scale_line(Line(page.lines[1].words[:2]), factor)])


def test_narrow_note_is_running_text():
    assert is_running_text(
        analyse_pixels(np.array(load_demo_image("writer-b-1"))[:, :750]).page_layout
    )


def test_repeated_name_is_not_running_text(load_demo_layout):
    page = load_demo_layout("writer-b-1")
    name = Line(page.lines[1].words[:2])
    assert not is_running_text(
        page, [scale_line(name, factor) for factor in np.linspace(0.9, 1.1, 8)]
    )


@pytest.mark.parametrize("line_count", [1, 3, 6])
def test_numerals_are_not_running_text(load_demo_layout, line_count):
    assert not is_running_text(
        load_demo_layout("writer-b-1"), map(draw_numeral_line, range(line_count))
    )


def test_dated_letter_is_running_text_and_cheque_is_not(load_demo_layout):
    page = load_demo_layout("writer-b-1")
    entries = draw_numeral_line(0, 8), draw_numeral_line(1, 6), Line(page.lines[2].words[:2])
    assert not is_running_text(page, [page.lines[0], *entries])
    assert is_running_text(page, [*page.lines, *entries])


def test_long_lines_with_short_form_entries_are_not_running_text(load_demo_layout):
    page = load_demo_layout("writer-b-1")
    entries = (Line(line.words[-1:]) for line in page.lines[2:4])
    assert not is_running_text(page, [*page.lines[:2], *entries])


def test_real_signatures_are_not_running_text(real_data):
    with (real_data / "trials/signatures-fit.csv").open() as file:
        paths = [real_data / "trials" / row["file"] for row in csv.DictReader(file)][::100]
    pages = [next(analyse_file(path)).page_layout for path in paths]
    assert pages and all(page.lines for page in pages)
    assert not any(map(is_running_text, pages))


def test_capitals_are_not_numerals(load_demo_layout):
    ink = np.zeros((110, 2400), np.uint8)
    cv2.putText(ink, "LEAVE THE MONEY UNDER THE BENCH", (10, 80), 0, 2.2, 255, 2)
    word = Word(Box(0, 0, *ink.shape[::-1]), ink > 127)
    page = replace(load_demo_layout("writer-b-1"), lines=(Line((word.crop_to_mask(word.ink),)),))
    assert compute_running_text_fraction([page]) == 1


def test_dense_rows_of_touching_numerals_are_not_running_text():
    page = analyse_pixels(np.array(load_demo_image("numerals-b"))).page_layout
    digits, rng, lines = (
        [digit.ink > 0 for digit in cut_digits([page])],
        np.random.default_rng(0),
        [],
    )
    for row in range(5):
        words, x = [], 0
        for index in range(24):
            ink = digits[rng.integers(len(digits))]
            words.append(Word(Box(x, 130 * row + rng.integers(12), *ink.shape[::-1]), ink))
            x += ink.shape[1] + (50 if index % 4 == 3 else -18)
        lines.append(Line(tuple(join_words(words[i : i + 4]) for i in range(0, 24, 4))))
    assert not is_running_text(page, lines)
