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
from workbench.core.corrections.text_distribution import distribute_text
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.components import ConnectedComponents
from workbench.core.segmentation import hit_testing, serialization
from workbench.core.segmentation.lines import find_lines


def compute_line_areas(page):
    return [line.ink.sum() for line in page.page_layout.lines]


def test_lines_are_sorted_by_y_and_words_by_x():
    page_layout = analyse_clean_note().page_layout
    assert count_words_per_line(analyse_clean_note()) == EXPECTED_WORD_COUNTS
    assert sorted(page_layout.lines, key=lambda line: line.box.y) == list(page_layout.lines)
    for line in page_layout.lines:
        assert sorted(line.words, key=lambda word: word.box.x) == list(line.words)


def test_curved_lines_are_segmented():
    y, x = np.indices((700, load_note().shape[1]), np.float32)
    warped = cv2.remap(
        load_note(), x, y - 100 + 70 * np.sin(x / 260), 1, borderMode=cv2.BORDER_REPLICATE
    )
    assert compute_line_areas(analyse_pixels(warped)) == pytest.approx(
        compute_line_areas(analyse_clean_note()), rel=0.03
    )


@pytest.mark.parametrize("scale", [2.5, 3, 4, 5])
def test_marker_heading_is_one_line(scale):
    page_layout = analyse_clean_note().page_layout
    body = page_layout.ink.astype(np.uint8)
    heading = cv2.resize(page_layout.lines[0].ink.astype(np.uint8), None, fx=scale, fy=scale)
    heading = cv2.dilate(heading[:, : body.shape[1]], np.ones((9, 9)))
    heading = np.pad(heading, ((0, 60), (0, body.shape[1] - heading.shape[1])))
    lines = find_lines(ConnectedComponents.from_mask(np.vstack([heading, body, body]) > 0))
    heading_lines = [line for line in lines if line.box.y < len(heading)]
    assert [line.ink.sum() for line in heading_lines] == [heading.sum()]


def test_touching_lines_are_separated():
    crowded = np.full((350, load_note().shape[1]), load_note()[0, 0])
    for index, line in enumerate(analyse_clean_note().page_layout.lines):
        top = int(line.centre_y) - 68
        rows = crowded[30 + 68 * index :][:140]
        np.minimum(rows, load_note()[top : top + 140], out=rows)
    assert (
        ConnectedComponents.from_mask(crowded < 170).count
        < ConnectedComponents.from_mask(load_note() < 170).count
    )
    assert compute_line_areas(analyse_pixels(crowded)) == pytest.approx(
        compute_line_areas(analyse_clean_note()), rel=0.1
    )


def test_mirrored_page_has_same_word_counts():
    assert count_words_per_line(analyse_pixels(load_note()[:, ::-1])) == EXPECTED_WORD_COUNTS


@pytest.mark.parametrize("dpi", [300, None])
def test_single_line_and_single_word_images_are_segmented(dpi):
    line = analyse_clean_note().page_layout.lines[0]
    assert count_words_per_line(analyse_pixels(load_note()[line.box.expand(3).slices], dpi)) == [6]
    for word in line.words:
        page = analyse_pixels(load_note()[word.box.expand(3).slices], dpi)
        assert count_words_per_line(page) == [1]
        assert page.ink.transform.matrix[0, 0] > 0


def test_anchor_point_resolves_to_its_word_and_line():
    page_layout = analyse_clean_note().page_layout
    for line in page_layout.lines:
        assert (
            hit_testing.find_line_at(page_layout, hit_testing.get_anchor_point(page_layout, line))
            is line
        )
        for word in line.words:
            assert (
                hit_testing.find_word_at(
                    page_layout, hit_testing.get_anchor_point(page_layout, word)
                )
                is word
            )
    assert hit_testing.find_word_at(page_layout, (2, 2)) is None


def test_clip_and_exclude_outline_partition_lines():
    page_layout = analyse_clean_note().page_layout
    outline = page_layout.lines[1].box.expand(5).corners
    assert [line.box for line in page_layout.clip_to_outline(outline).lines] == [
        page_layout.lines[1].box
    ]
    assert len(page_layout.exclude_outline(outline).lines) == 2


def test_layout_serialization_round_trips_and_rejects_truncation():
    page_layout = analyse_clean_note().page_layout
    data = serialization.serialize_layout(page_layout)
    restored = serialization.deserialize_layout(data)
    assert [word.box for word in restored.words] == [word.box for word in page_layout.words]
    assert np.array_equal(restored.ink, page_layout.ink)
    assert restored.resolution == page_layout.resolution
    with pytest.raises(WorkbenchError, match="damaged"):
        serialization.deserialize_layout(data[: len(data) // 2])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dear neighbour, the", ["Dear", "neighbour,", "the"]),
        ("واحد اثنان ثلاثة", ["ثلاثة", "اثنان", "واحد"]),
        ("Dear neigh bour, the", ["Dear", "neigh bour,", "the"]),
    ],
)
def test_line_text_is_distributed_over_words(text, expected):
    assert [
        word.text for word in distribute_text(text, analyse_clean_note().page_layout.words[:3])
    ] == expected
