"""Selection of the region to measure: a whole sample, a page, a line or a word."""

from dataclasses import dataclass, replace
from enum import StrEnum
from math import hypot

from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.geometry import Box, Point


class ScopeLevel(StrEnum):
    """The granularity of a `MeasurementScope`; values are display labels."""

    SAMPLE = "Whole sample"
    PAGE = "This page"
    LINE = "One line"
    WORD = "One word"


@dataclass(frozen=True)
class MeasurementScope:
    """Zero-based page, line and word indices, and the level at which they apply.

    All three indices are retained when the level changes.
    """

    level: ScopeLevel = ScopeLevel.SAMPLE
    page: int = 0
    line: int = 0
    word: int = 0

    @property
    def is_line_or_word(self) -> bool:
        return self.level in (ScopeLevel.LINE, ScopeLevel.WORD)

    @property
    def line_and_word(self) -> tuple[int, int | None]:
        """(line index, word index); the word index is None unless the level is WORD."""
        return self.line, self.word if self.level is ScopeLevel.WORD else None

    def clamp_to_page(self, page_layout: PageLayout) -> MeasurementScope:
        """Return this scope with its indices clamped to `page_layout`, which must have a line."""
        line = min(self.line, len(page_layout.lines) - 1)
        word = min(self.word, len(page_layout.lines[line].words) - 1)
        return MeasurementScope(self.level, page_layout.page_index, line, word)

    def move_to_point(self, page_layout: PageLayout, point: Point) -> MeasurementScope:
        """Return the scope at the word nearest to `point`, in working pixels."""
        line, word = min(
            _list_word_indices(page_layout),
            key=lambda indices: _compute_box_distance(
                page_layout.lines[indices[0]].words[indices[1]].box, point
            ),
        )
        return replace(self, line=line, word=word)

    def advance_by(self, page_layout: PageLayout, step: int) -> MeasurementScope:
        """Return the scope moved by `step` words or lines, wrapping around within the page."""
        if self.level is not ScopeLevel.WORD:
            return replace(self, line=(self.line + step) % len(page_layout.lines), word=0)
        word_indices = _list_word_indices(page_layout)
        line, word = word_indices[
            (word_indices.index((self.line, self.word)) + step) % len(word_indices)
        ]
        return replace(self, line=line, word=word)


def _list_word_indices(page_layout: PageLayout) -> list[tuple[int, int]]:
    return [
        (line_index, word_index)
        for line_index, line in enumerate(page_layout.lines)
        for word_index in range(len(line.words))
    ]


def _compute_box_distance(box: Box, point: Point) -> tuple[float, float]:
    """Return the distances from `point` to `box` and to its centre, which breaks ties."""
    dx = abs(point[0] - box.x - box.width / 2)
    dy = abs(point[1] - box.y - box.height / 2)
    return hypot(max(dx - box.width / 2, 0), max(dy - box.height / 2, 0)), hypot(dx, dy)
