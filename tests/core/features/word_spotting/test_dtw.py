from itertools import combinations, islice

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from workbench.core.features.word_spotting import dtw
from workbench.core.features.word_spotting.column_features import compute_column_features
from workbench.core.imaging.pixel_classes import Resolution, ResolutionSource
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.geometry import Box, PageTransform

TEXT = ("quick brown foxes jump", "over the lazy brown dog", "and a thing or nothing")


def create_page_layout(lines):
    return PageLayout(
        tuple(lines), PageTransform(np.eye(3), 4000, 3000), Resolution(ResolutionSource.UNKNOWN)
    )


def render_text(text, size=2.0, shear=0.0):
    lines = []
    for row, line in enumerate(text):
        words, x = [], 20
        for letters in line.split():
            image = np.zeros((260, 900), np.uint8)
            cv2.putText(image, letters, (120, 170), cv2.FONT_HERSHEY_SCRIPT_SIMPLEX, size, 255, 2)
            shear_matrix = np.array([[1, -shear, 170 * shear], [0, 1, 0]])
            ink = cv2.warpAffine(image, shear_matrix, (900, 260)) > 127
            word = Word(Box(0, 260 * row, 900, 260), ink, letters).crop_to_mask(ink)
            words.append(Word(word.box._replace(x=x), word.ink, letters))
            x += word.box.width + int(30 * size)
        lines.append(Line(tuple(words)))
    return create_page_layout(lines)


def find_match_boxes(source, box, target, max_matches=1):
    columns = compute_column_features(source)
    target_columns = columns if target is source else compute_column_features(target)
    matches = islice(
        dtw.find_matches(dtw.create_query(columns, source, box), target_columns), max_matches
    )
    snap_to_words = dtw.contains_whole_words(source, box)
    return [
        dtw.compute_match_box(match, target_columns, target, snap_to_words=snap_to_words)
        for match in matches
    ]


def test_query_matches_other_occurrence_but_not_itself():
    page = render_text(TEXT)
    assert find_match_boxes(page, page.lines[0].words[1].box.expand(8), page) == [
        page.lines[1].words[3].box
    ]


@pytest.mark.parametrize(("size", "shear"), [(3.0, 0.0), (1.4, 0.0), (2.0, 0.5), (2.6, -0.3)])
def test_match_is_invariant_to_size_and_slant(size, shear):
    page, target_page = render_text(TEXT), render_text(TEXT[::-1], size, shear)
    assert find_match_boxes(page, page.lines[1].words[2].box.expand(8), target_page) == [
        target_page.lines[1].words[2].box
    ]


def test_substring_is_matched_inside_another_word():
    page = render_text(TEXT)
    query_word_box, target_word_box = page.lines[2].words[2].box, page.lines[2].words[4].box
    suffix_box = query_word_box._replace(
        x=query_word_box.x + query_word_box.width // 3, width=query_word_box.width * 2 // 3
    )
    (match_box,) = find_match_boxes(page, suffix_box, page)
    assert match_box.right == pytest.approx(target_word_box.right, abs=12)
    assert match_box.width == pytest.approx(suffix_box.width, abs=20)


def test_blank_box_gives_no_query():
    page = render_text(TEXT)
    assert dtw.create_query(compute_column_features(page), page, Box(3000, 2000, 200, 100)) is None


@given(st.integers(0, 2**32), st.integers(1, 60), st.integers(1, 300), st.floats(0.01, 1))
def test_matches_are_sorted_disjoint_and_within_one_line(seed, height, width, density):
    rng = np.random.default_rng(seed)
    masks = rng.random((2, height, width)) <= density
    masks[:, 0, 0] = masks[:, -1, -1] = True
    page = create_page_layout(
        Line((Word(Box(9, 100 * index, width, height), ink),)) for index, ink in enumerate(masks)
    )
    columns = compute_column_features(page)
    assert np.isfinite(columns.vectors).all()
    # Hypothesis fails the test if too few examples have a query.
    assume(query := dtw.create_query(columns, page, page.lines[0].box))
    matches = list(dtw.find_matches(query, columns))
    assert matches
    assert [match.distance for match in matches] == sorted(match.distance for match in matches)
    assert all(
        columns.line_indices[match.start] == columns.line_indices[match.stop - 1]
        for match in matches
    )
    for match_a, match_b in combinations(matches, 2):
        assert (
            min(match_a.stop, match_b.stop) - max(match_a.start, match_b.start) <= query.length // 4
        )
