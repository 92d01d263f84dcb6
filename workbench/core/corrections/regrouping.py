"""Corrections that regroup existing ink into other words and lines, or set its text.

Each raises `NoOpCorrectionError` with advice for the user if it would change nothing.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from workbench.core.corrections.correction_types import NoOpCorrectionError
from workbench.core.corrections.text_distribution import distribute_text, is_right_to_left
from workbench.core.errors import WorkbenchError
from workbench.core.segmentation.hit_testing import find_line_at, find_word_at, get_containing_line
from workbench.core.segmentation.layout import Line, PageLayout, Word, join_words, sort_lines
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, Point

# A shorter drag, in working pixels, counts as a click.
_MAX_CLICK_LENGTH_PX = 6
# In characters; far more than fits on a line.
_MAX_TEXT_LENGTH = 1000


def split_word(page_layout: PageLayout, start: Point, end: Point) -> PageLayout:
    """Split the word crossed by the segment from `start` to `end`; a click cuts across its line."""
    cut = _compute_cut_segment(page_layout, start, end)
    crossed_words = [word for word in page_layout.words if _intersects_box(cut, word.box)]
    if _is_click(page_layout, start, end):
        crossed_words = require_words_at(page_layout, [start])
    halves = {word: parts for word in crossed_words if len(parts := _split_by_cut(word, cut)) == 2}
    # Choose the word nearest the cut, which may also cross a descender of the line above.
    cut_midpoint = cut.mean(axis=0)
    if not halves:
        raise NoOpCorrectionError("Draw the cut through a word, with ink on both sides of it.")
    word = min(halves, key=lambda word: np.linalg.norm(word.points - cut_midpoint, axis=1).mean())
    return replace_words(page_layout, {word: list(halves[word].values())})


def split_line(page_layout: PageLayout, start: Point, end: Point) -> PageLayout:
    """Split a line into the words on each side of the segment from `start` to `end`."""
    cut = _compute_cut_segment(page_layout, start, end)
    x, y = np.add(start, end) / 2
    (line,) = require_lines_at(page_layout, [(x, y)])
    words_by_side: dict[bool, list[Word]] = {False: [], True: []}
    for word in line.words:
        halves = _split_by_cut(word, cut)
        larger_side = max(halves, key=lambda side: halves[side].area)
        # Ascenders and descenders that cross the cut stay with their word.
        if halves[larger_side].area > 0.75 * word.area:
            halves = {larger_side: word}
        for side, half in halves.items():
            words_by_side[side].append(half)
    if not all(words_by_side.values()):
        raise NoOpCorrectionError("Draw the cut through a line, with words on both sides of it.")
    return replace_lines(page_layout, [line], words_by_side.values())


def merge_words(page_layout: PageLayout, words: Sequence[Word]) -> PageLayout:
    if len(words) < 2:
        raise NoOpCorrectionError("Select two or more words to merge.")
    texts = [word.text for word in Line.from_words(words).words if word.text]
    text = "".join(texts[::-1] if is_right_to_left("".join(texts)) else texts)
    largest = max(words, key=lambda word: word.area)
    return replace_words(
        page_layout, {word: [] for word in words} | {largest: [join_words(words, text)]}
    )


def merge_lines(page_layout: PageLayout, points: Sequence[Point]) -> PageLayout:
    lines = require_lines_at(page_layout, points)
    if len(lines) < 2:
        raise NoOpCorrectionError("Select two or more lines to merge.")
    return replace_lines(page_layout, lines, [[word for line in lines for word in line.words]])


def move_word(page_layout: PageLayout, word: Word, target_point: Point) -> PageLayout:
    """Move `word` to the line at `target_point`, given in pixels of the original."""
    (target,) = require_lines_at(page_layout, [target_point])
    source = get_containing_line(page_layout, word)
    if source is target:
        raise NoOpCorrectionError("The word is in that line already. Move it onto another line.")
    remaining_words = [source_word for source_word in source.words if source_word is not word]
    return replace_lines(page_layout, [source, target], [remaining_words, [*target.words, word]])


def set_texts(page_layout: PageLayout, words: Sequence[Word], texts: Sequence[str]) -> PageLayout:
    if [word.text for word in words] == list(texts):
        raise NoOpCorrectionError("That text is there already.")
    pairs = zip(words, texts, strict=True)
    return replace_words(page_layout, {word: [replace(word, text=text)] for word, text in pairs})


def split_text_by_boxes(text: str, boxes: Sequence[Box]) -> list[str]:
    """Split a line's `text` into one string per word box; `boxes` run from left to right."""
    placeholder_words = [Word(box, np.zeros((0, 0), bool)) for box in boxes]
    return [word.text for word in distribute_text(normalize_line_text(text), placeholder_words)]


def require_words_at(page_layout: PageLayout, points: Sequence[Point]) -> list[Word]:
    """Return the distinct words at `points`; raise `WorkbenchError` if there is none."""
    if words := list(
        dict.fromkeys(filter(None, (find_word_at(page_layout, point) for point in points)))
    ):
        return words
    raise WorkbenchError("There is no word there. Click on a word's ink.")


def require_lines_at(page_layout: PageLayout, points: Sequence[Point]) -> list[Line]:
    """Return the distinct lines at `points`; raise `WorkbenchError` if there is none."""
    if lines := list(
        dict.fromkeys(filter(None, (find_line_at(page_layout, point) for point in points)))
    ):
        return lines
    raise WorkbenchError("There is no line there. Click on a line's ink.")


def replace_words(page_layout: PageLayout, replacements: dict[Word, list[Word]]) -> PageLayout:
    """Return the layout with each key of `replacements` replaced by its words, in its line."""
    lines = [line for line in page_layout.lines if any(word in replacements for word in line.words)]
    rows = [
        [new_word for word in line.words for new_word in replacements.get(word, [word])]
        for line in lines
    ]
    return replace_lines(page_layout, lines, rows)


def replace_lines(
    page_layout: PageLayout, old_lines: Sequence[Line], new_rows: Iterable[Sequence[Word]]
) -> PageLayout:
    """Return the layout with `old_lines` replaced by `new_rows` of words, sorted by position."""
    lines = [line for line in page_layout.lines if line not in old_lines]
    lines += [Line.from_words(row) for row in new_rows if row]
    return replace(page_layout, lines=sort_lines(lines))


def normalize_line_text(text: str) -> str:
    """Collapse whitespace; raise `WorkbenchError` if `text` exceeds `_MAX_TEXT_LENGTH`."""
    if len(text) > _MAX_TEXT_LENGTH:
        raise WorkbenchError("That text is too long. Paste the text of one line at a time.")
    return " ".join(text.split())


def _is_click(page_layout: PageLayout, start: Point, end: Point) -> bool:
    return bool(
        np.linalg.norm(np.subtract(*page_layout.transform.to_working([start, end])))
        < _MAX_CLICK_LENGTH_PX
    )


def _compute_cut_segment(page_layout: PageLayout, start: Point, end: Point) -> Array:
    cut = page_layout.transform.to_working([start, end])
    if not _is_click(page_layout, start, end):
        return cut
    line = find_line_at(page_layout, start)
    return cut[0] + ([(-1, 0), (1, 0)] if line and line.quarter_turns % 2 else [(0, -1), (0, 1)])


def _intersects_box(cut: Array, box: Box) -> bool:
    return Box.from_points(cut).expand(1).intersect(box) is not None


def _split_by_cut(word: Word, cut: Array) -> dict[bool, Word]:
    """Return the non-empty parts of `word` on each side of `cut`, keyed by side."""
    (x, y), (dx, dy) = cut[0], cut[1] - cut[0]
    rows, columns = np.ogrid[word.box.slices]
    side_mask = (columns + 0.5 - x) * dy > (rows + 0.5 - y) * dx
    halves = {side: word.crop_to_mask(word.ink & (side_mask == side)) for side in (False, True)}
    return {side: replace(half, text="") for side, half in halves.items() if half}
