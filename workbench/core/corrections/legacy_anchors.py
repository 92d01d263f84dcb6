"""Resolution of the single-point word and line anchors stored by release 0.1.0.

The anchor was the word's ink pixel nearest to its centroid (`get_anchor_point`), so it also shows
whether the word now at that point is unchanged or has lost or gained a part.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.core.corrections import correction_types
from workbench.core.corrections.regrouping import replace_lines, replace_words
from workbench.core.imaging.pixel_classes import InkMap, PixelClass
from workbench.core.segmentation.hit_testing import find_line_at, find_word_at, get_containing_line
from workbench.core.segmentation.layout import Line, PageLayout, Word, join_words
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, Point

# Shift of a stroke edge between ink detectors, in working pixels.
_EDGE_TOLERANCE_PX = 4
# Narrowest gap (0.7 mm) at which two words may have been separated.
_MIN_WORD_GAP_PX = 8
# A word whose centroid is further than this from the anchor is not regrouped to fit it.
_MAX_CENTROID_OFFSET_PX = 8
# Largest offset of a certain match. Chosen on 894 words of 14 pages segmented by release 0.1.0: 99%
# of the unchanged words were within 0.9 px, and no changed word was within 2.2 px.
_CERTAIN_CENTROID_OFFSET_PX = 1.5
# Two matches whose areas differ by less than this fraction, such as by a dot, are the same word.
_SAME_WORD_AREA_TOLERANCE = 0.15
# A line's anchor was on its largest word, so the line had no word with this multiple of that area.
_MAX_WORD_AREA_RATIO = 1.5


@dataclass(frozen=True, eq=False)
class _Regrouping:
    word: Word
    replacements: dict[Word, list[Word]]


def find_word_on_anchor(ink: InkMap, page_layout: PageLayout, anchor: Point) -> Word | None:
    """Return the word whose ink or blank interior is at `anchor`, or None.

    Unlike a click, an anchor was exactly on its word, so a nearby word is not accepted.
    """
    word, point = find_word_at(page_layout, anchor), page_layout.transform.to_working(anchor)
    if word is None or np.linalg.norm(word.points - point, axis=1).min() <= _EDGE_TOLERANCE_PX:
        return word
    pixel = Box(int(point[0]), int(point[1]), 1, 1)
    if word.box.intersect(pixel) and ink.pixel_classes[pixel.y, pixel.x] == PixelClass.PAPER:
        return word
    return None


def find_centred_word(
    page_layout: PageLayout, word: Word, anchor: Point
) -> tuple[PageLayout, Word, bool]:
    """Return the regrouped layout, the word that best fits `anchor`, and whether it is certain.

    The word is `word`, a part of it, or its union with neighbours. It is certain only if its
    centroid fits `anchor` closely, and that of no different word does.
    """
    point = page_layout.transform.to_working(anchor)
    unchanged = _Regrouping(word, {})
    offsets = {
        candidate: _compute_centroid_offset(candidate.word, point)
        for candidate in (unchanged, *_generate_splits(word), *_generate_merges(page_layout, word))
    }
    close_fits = [
        candidate for candidate, offset in offsets.items() if offset <= _CERTAIN_CENTROID_OFFSET_PX
    ]
    best = unchanged if unchanged in close_fits else min(offsets, key=offsets.__getitem__)
    if offsets[best] > _MAX_CENTROID_OFFSET_PX:
        return page_layout, word, False
    is_certain = bool(close_fits) and all(
        abs(candidate.word.area - best.word.area) <= _SAME_WORD_AREA_TOLERANCE * best.word.area
        for candidate in close_fits
    )
    if best is not unchanged:
        page_layout = replace_words(page_layout, best.replacements)
    return page_layout, best.word, is_certain


def merge_legacy_rows(
    page_layout: PageLayout,
    correction: correction_types.WordCorrection,
    earlier_corrections: Sequence[correction_types.Correction],
) -> PageLayout:
    """Merge the target lines into full rows; release 0.1.0 did not split lines at wide gaps.

    A row that one of `earlier_corrections` had split is left unchanged.
    """
    splits = (
        earlier
        for earlier in earlier_corrections
        if isinstance(
            earlier,
            correction_types.SplitLine | correction_types.AddLine | correction_types.ResizeLine,
        )
    )
    split_boxes = [
        Box.from_points(page_layout.transform.to_working(split.points)).expand(1)
        for split in splits
    ]
    for anchor in correction.anchor_points:
        if (line := find_line_at(page_layout, anchor)) is None:
            continue
        max_word_area = _MAX_WORD_AREA_RATIO * max(word.area for word in line.words)
        candidates = [
            candidate
            for candidate in page_layout.lines
            if all(word.area < max_word_area for word in candidate.words)
        ]
        row = [line]
        while adjacent_lines := [
            candidate
            for candidate in candidates
            if candidate not in row
            and any(_are_in_same_row(candidate, row_line) for row_line in row)
        ]:
            row.append(
                min(adjacent_lines, key=lambda candidate: abs(candidate.centre_y - line.centre_y))
            )
            candidates = [
                candidate
                for candidate in candidates
                if not _overlap_horizontally(candidate, row[-1])
                and not _overlap_horizontally(candidate, line)
            ]
        row_box = Box.union(row_line.box for row_line in row)
        if len(row) > 1 and not any(row_box.intersect(box) for box in split_boxes):
            page_layout = replace_lines(
                page_layout, row, [[word for row_line in row for word in row_line.words]]
            )
    return page_layout


def _overlap_horizontally(line_a: Line, line_b: Line) -> bool:
    return line_a.box.x < line_b.box.right and line_b.box.x < line_a.box.right


def _are_in_same_row(line_a: Line, line_b: Line) -> bool:
    """Return True if two lines are side by side and their facing words are at one height."""
    left, right = sorted((line_a, line_b), key=lambda line: line.box.x)
    left_word, right_word = left.words[-1], right.words[0]
    is_same_height = any(
        word_a.box.y < word_b.centroid[1] < word_a.box.bottom
        for word_a, word_b in ((left_word, right_word), (right_word, left_word))
    )
    return is_same_height and not _overlap_horizontally(line_a, line_b)


def _compute_centroid_offset(word: Word, point: Array) -> float:
    """Return the distance from the centroid to `point`, minus that to the nearest ink pixel."""
    min_ink_distance = np.linalg.norm(word.points - word.centroid, axis=1).min()
    return float(np.linalg.norm(point - word.centroid) - min_ink_distance)


def _generate_splits(word: Word) -> Iterator[_Regrouping]:
    """Yield a regrouping for the ink on each side of every gap in `word`."""
    ink_columns = np.flatnonzero(word.ink.any(axis=0))
    for gap_start in ink_columns[:-1][np.diff(ink_columns) > _MIN_WORD_GAP_PX]:
        is_left = np.arange(word.box.width) <= gap_start
        left, right = (word.crop_to_mask(word.ink & side_mask) for side_mask in (is_left, ~is_left))
        assert left and right, f"no ink on one side of column {gap_start}"
        # Any existing text was typed for the other part, which was resolved earlier.
        for part, remainder in ((left, right), (right, left)):
            part = replace(part, text="")
            yield _Regrouping(part, {word: [part, remainder]})


def _generate_merges(page_layout: PageLayout, word: Word) -> Iterator[_Regrouping]:
    """Yield `word` merged with one or two adjacent words that have no text."""
    words = get_containing_line(page_layout, word).words
    index = words.index(word)
    for left_count, right_count in ((1, 0), (0, 1), (2, 0), (0, 2)):
        group = words[index - left_count : index + right_count + 1] if index >= left_count else ()
        if len(group) == left_count + right_count + 1 and not any(
            member.text for member in group if member is not word
        ):
            merged = join_words(group, word.text)
            yield _Regrouping(merged, {member: [] for member in group} | {word: [merged]})
