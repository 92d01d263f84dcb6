from contextlib import suppress
from dataclasses import fields

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import clutter
from tests.helpers.synthetic_note import (
    EXPECTED_WORD_COUNTS,
    analyse_clean_note,
    analyse_pixels,
    count_words_per_line,
    load_note,
)
from workbench.core.corrections import correction_types
from workbench.core.corrections.pipeline import analyse_page, apply_correction, preview_threshold
from workbench.core.corrections.word_text import create_text_correction
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.pixel_classes import PixelClass, ResolutionSource
from workbench.core.segmentation.hit_testing import get_anchor_point
from workbench.core.utils.geometry import Box, Point


def get_words_box(line_index, *word_indices):
    line_words = analyse_clean_note().page_layout.lines[line_index].words
    return Box.union(line_words[index].box for index in word_indices).expand(6)


def get_word_point(line_index, word_index):
    return get_anchor_point(
        analyse_clean_note().page_layout,
        analyse_clean_note().page_layout.lines[line_index].words[word_index],
    )


def create_horizontal_stroke(box):
    return (box.x, box.y + box.height / 2), (box.right, box.y + box.height / 2)


def create_vertical_stroke(x, box):
    return (x, box.y), (x, box.bottom)


def create_brush_correction(correction_type, box):
    return correction_type(create_horizontal_stroke(box), box.height / 2)


def apply_corrections(*corrections, page=None):
    page = page or analyse_clean_note()
    for correction in corrections:
        page = apply_correction(page, correction)
    return page


def dump_words(page):
    lines = page.page_layout.lines
    return [[(word.box, word.text, word.ink.tobytes()) for word in line.words] for line in lines]


# Each case returns its corrections and the expected word count per line.
CORRECTION_CASES = {
    "split word": lambda: (
        [
            correction_types.SplitWord(
                *create_vertical_stroke(get_word_point(0, 1)[0], get_words_box(0, 1))
            )
        ],
        [7, 6, 6],
    ),
    "merge words": lambda: (
        [correction_types.MergeWords((get_word_point(1, 0), get_word_point(1, 1)))],
        [6, 5, 6],
    ),
    "merge lines": lambda: (
        [correction_types.MergeLines((get_word_point(0, 0), get_word_point(1, 1)))],
        [12, 6],
    ),
    "move word": lambda: (
        [correction_types.MoveWord(get_word_point(0, 5), get_word_point(1, 1))],
        [5, 7, 6],
    ),
    "delete words": lambda: (
        [correction_types.DeleteWords((get_word_point(0, 0), get_word_point(2, 1)))],
        [5, 6, 5],
    ),
    "delete lines": lambda: ([correction_types.DeleteLines((get_word_point(1, 1),))], [6, 6]),
    "exclude": lambda: ([correction_types.Exclude(get_words_box(2, 0, 1).corners)], [6, 6, 4]),
    "add word": lambda: ([correction_types.AddWord(get_words_box(2, 0, 2).corners)], [6, 6, 4]),
    "resize word": lambda: (
        [correction_types.ResizeWord(get_word_point(1, 2), get_words_box(1, 2, 3).corners)],
        [6, 5, 6],
    ),
    "resize line": lambda: (
        [correction_types.ResizeLine(get_word_point(1, 1), get_words_box(1, 0, 1, 2, 3).corners)],
        [6, 4, 6],
    ),
    "erase": lambda: (
        [create_brush_correction(correction_types.Erase, get_words_box(1, 3))],
        [6, 5, 6],
    ),
    "restore": lambda: (
        [
            create_brush_correction(correction_types.Erase, get_words_box(1, 3)),
            create_brush_correction(correction_types.Restore, get_words_box(1, 3)),
        ],
        EXPECTED_WORD_COUNTS,
    ),
    "include": lambda: (
        [
            correction_types.Exclude(get_words_box(2, 0, 1).corners),
            correction_types.Include(get_words_box(2, 0).corners),
        ],
        [6, 6, 5],
    ),
    "add line": lambda: (
        [
            correction_types.DeleteLines((get_word_point(1, 1),)),
            correction_types.AddLine(get_words_box(1, 0, 1, 2).corners),
        ],
        [6, 3, 6],
    ),
    "split line": lambda: (
        [
            correction_types.MergeLines((get_word_point(0, 0), get_word_point(1, 1))),
            correction_types.SplitLine(
                *create_horizontal_stroke(get_words_box(0, 0).translate(0, 68))
            ),
        ],
        EXPECTED_WORD_COUNTS,
    ),
}


@pytest.mark.parametrize("case_name", CORRECTION_CASES)
def test_correction_survives_threshold_change_and_serialization(case_name):
    corrections, expected_counts = CORRECTION_CASES[case_name]()
    page = apply_corrections(*corrections)
    assert count_words_per_line(page) == expected_counts
    for delta in (-20, 25):
        rethresholded = apply_correction(
            page, correction_types.SetThreshold(page.ink.threshold + delta)
        )
        assert count_words_per_line(rethresholded) == expected_counts
    deserialized = [
        correction_types.from_json(correction_types.to_json(correction))
        for correction in rethresholded.corrections
    ]
    assert dump_words(analyse_page(page.scan, deserialized)) == dump_words(rethresholded)


def test_typed_text_survives_threshold_and_resolution_change():
    page = apply_corrections(
        correction_types.SetLineText(get_word_point(0, 0), "Dear neighbour, the parcel for number"),
        correction_types.SetWordText(get_word_point(0, 3), "packet"),
        correction_types.SetThreshold(100),
        correction_types.SetResolution(250),
    )
    text = " ".join(word.text for word in page.page_layout.lines[0].words)
    assert text == "Dear neighbour, the packet for number"


def test_higher_threshold_reduces_ink_and_matches_preview():
    ink = apply_corrections(correction_types.SetThreshold(130)).ink.handwriting_mask
    assert ink.sum() < 0.9 * analyse_clean_note().ink.handwriting_mask.sum()
    assert (ink != preview_threshold(analyse_clean_note(), 130)).sum() < 0.01 * ink.sum()


def test_mark_length_sets_resolution_and_scale():
    page = apply_corrections(correction_types.MarkLength((100, 50), (500, 50), 25.4))
    assert page.ink.resolution.source is ResolutionSource.EXAMINER
    assert page.ink.resolution.dpi == pytest.approx(400)
    assert page.page_layout.box.width == pytest.approx(
        0.75 * analyse_clean_note().page_layout.box.width, abs=3
    )


def test_rotations_accumulate():
    page = apply_corrections(correction_types.Rotate(90))
    assert (page.ink.transform.height, page.ink.transform.width) == load_note().shape[::-1]
    assert dump_words(apply_corrections(correction_types.Rotate(-90), page=page)) == dump_words(
        analyse_clean_note()
    )


def test_straighten_corrects_perspective():
    corners = np.float32([(160, 60), (1300, 150), (1380, 600), (60, 640)])
    source_corners = np.float32(Box(0, 0, *load_note().shape[::-1]).corners)
    photo = cv2.warpPerspective(
        load_note(), cv2.getPerspectiveTransform(source_corners, corners), (1450, 700)
    )
    page = apply_corrections(
        correction_types.Straighten(corners[[2, 0, 3, 1]]), page=analyse_pixels(photo)
    )
    assert count_words_per_line(page) == EXPECTED_WORD_COUNTS
    assert all(line.box.height < 120 for line in page.page_layout.lines)


@pytest.mark.parametrize(
    ("correction_type", "expected_counts"),
    [(correction_types.KeepColour, [6]), (correction_types.DropColour, [6, 6])],
)
def test_keep_and_drop_colour_filter_ink(correction_type, expected_counts):
    pixels = np.dstack([load_note()] * 3)
    blue_line = pixels[analyse_clean_note().page_layout.lines[1].box.expand(5).slices]
    blue_line[..., 2] = np.maximum(blue_line[..., 2], 190)
    page = apply_corrections(
        correction_type(get_word_point(1, 1)),
        correction_types.SetThreshold(60),
        page=analyse_pixels(pixels),
    )
    assert count_words_per_line(page) == expected_counts


def test_include_restores_excluded_print():
    page = analyse_pixels(
        clutter.CLUTTER_GENERATORS["serif print"](clutter.add_header_space(load_note()))
    )
    page = apply_corrections(correction_types.Include(Box(0, 0, 1240, 290).corners), page=page)
    assert len(page.page_layout.lines) == 6
    assert not (page.ink.pixel_classes == PixelClass.PRINT).any()


@pytest.mark.parametrize(
    "correction",
    [
        correction_types.DeleteWords(((2, 2),)),
        correction_types.Exclude(Box(0, 0, 9, 9).corners),
        correction_types.Include(Box(-90, -90, 9, 9).corners),
        correction_types.KeepColour((2, 2)),
        correction_types.Rotate(360),
        correction_types.SetResolution(1),
        correction_types.MarkLength((1, 1), (1, 1), 0),
        correction_types.Straighten(((0, 0), (1, 1), (2, 2), (3, 3))),
    ],
)
def test_inapplicable_correction_raises_and_is_skipped_in_replay(correction):
    with pytest.raises(WorkbenchError):
        apply_corrections(correction)
    assert dump_words(analyse_page(analyse_clean_note().scan, [correction])) == dump_words(
        analyse_clean_note()
    )


@pytest.mark.parametrize("text", ["", "[]", '{"kind": "Burn"}', '{"kind":"Rotate","degrees":NaN}'])
def test_from_json_rejects_damaged_correction(text):
    with pytest.raises(WorkbenchError):
        correction_types.from_json(text)


def generate_correction(rng):
    def generate_point():
        return np.add(get_word_point(rng.integers(3), rng.integers(6)), rng.normal(0, 15, 2))

    def generate_value(field):
        if field.type == Point:
            return generate_point()
        if field.name in ("outline", "corners"):
            return (
                Box.from_points([generate_point(), generate_point()])
                .expand(int(rng.integers(50)))
                .corners
            )
        scalar_values = {"text": "a bc def", "dpi": 250, "millimetres": 30, "degrees": 5}
        scalar_values |= {"radius": rng.uniform(0, 40), "threshold": rng.integers(1, 256)}
        return scalar_values.get(field.name, (generate_point(), generate_point()))

    correction_type = rng.choice(list(correction_types.CORRECTION_TYPES.values()))
    if correction_type is correction_types.SetTexts:
        page_layout = analyse_clean_note().page_layout
        return create_text_correction(
            page_layout, dict.fromkeys(page_layout.words[rng.integers(18) :: 3], "a bc")
        )
    return correction_type(
        *(generate_value(field) for field in fields(correction_type) if not field.kw_only)
    )


@given(st.integers(0, 2**32))
def test_random_corrections_keep_words_partitioning_ink_and_replay_identically(seed):
    rng = np.random.default_rng(seed)
    page = analyse_clean_note()
    # A random correction may not apply, so draw until four have.
    for _ in range(40):
        if len(page.corrections) == 4:
            break
        correction = generate_correction(rng)
        with suppress(WorkbenchError):
            page = apply_correction(page, correction)
    assert len(page.corrections) == 4
    coverage = np.zeros(page.ink.pixel_classes.shape, np.uint8)
    for word in page.page_layout.words:
        coverage[word.box.slices] += word.ink
    assert np.array_equal(coverage, page.ink.handwriting_mask)
    assert dump_words(analyse_page(page.scan, page.corrections)) == dump_words(page)
    non_text_corrections = tuple(
        correction
        for correction in page.corrections
        if not isinstance(correction, correction_types.SetTexts)
    )
    if non_text_corrections != page.corrections:
        words_without_text = analyse_page(page.scan, non_text_corrections).page_layout.words
        assert [word.box for word in words_without_text] == [
            word.box for word in page.page_layout.words
        ]
