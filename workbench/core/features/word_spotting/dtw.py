"""Word spotting by subsequence dynamic time warping (DTW) of column features."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.core.features.word_spotting.column_features import ColumnFeatures
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box

# Blank columns next to the query are matched too, up to this count, which favours whole words.
_MAX_PADDING_COLUMNS = 3
# Each column's similarity is averaged with that of the columns at this offset before and after it.
_CONTEXT_OFFSET_COLUMNS = 2
# Penalty for aligning one column with two; a column pair costs from 0 to 2.
_WARP_PENALTY = 0.15
_FORBIDDEN_COST = 1000.0
_MIN_QUERY_COLUMNS = 2
# A match snaps to the words whose ink it covers by the first fraction, if they span the second
# fraction of its width.
_MIN_WORD_COVERAGE, _MIN_MATCH_COVERAGE = 0.6, 0.75


@dataclass(frozen=True, eq=False)
class SpottingQuery:
    """The column range [start, stop) to search for."""

    columns: ColumnFeatures
    start: int
    stop: int
    left_padding: int
    right_padding: int
    """Number of blank columns included after the query; `left_padding` is before it."""

    @property
    def vectors(self) -> Array:
        return self.columns.vectors[self.start - self.left_padding : self.stop + self.right_padding]

    @property
    def length(self) -> int:
        return self.stop - self.start


@dataclass(frozen=True, eq=False)
class DtwMatch:
    """The column range [start, stop) that matches a query."""

    distance: float
    """Mean DTW cost: 0 for identical columns, about 1 for unrelated ones."""
    start: int
    stop: int


def find_line_in_box(page_layout: PageLayout, box: Box) -> int | None:
    """Return the index of the line with the most ink in `box`, or None if there is none."""
    ink_areas = [
        sum(word.count_ink_in(box) for word in line.words) if line.box.intersect(box) else 0
        for line in page_layout.lines
    ]
    return int(np.argmax(ink_areas)) if any(ink_areas) else None


def create_query(
    columns: ColumnFeatures, page_layout: PageLayout, box: Box
) -> SpottingQuery | None:
    """Return the query for one line's ink in `box`, or None if there is too little."""
    if (line_index := find_line_in_box(page_layout, box)) is None:
        return None
    is_in_box = (
        (columns.line_indices == line_index)
        & (columns.center_x >= box.x)
        & (columns.center_x < box.right)
    )
    ink_columns = np.flatnonzero(is_in_box & columns.has_ink)
    if len(ink_columns) < _MIN_QUERY_COLUMNS:
        return None
    start, stop = int(ink_columns[0]), int(ink_columns[-1]) + 1
    neighborhoods = (
        columns.has_ink[max(start - _MAX_PADDING_COLUMNS, 0) : start][::-1],
        columns.has_ink[stop : stop + _MAX_PADDING_COLUMNS],
    )
    left_padding, right_padding = (int(np.argmax([*has_ink, True])) for has_ink in neighborhoods)
    return SpottingQuery(columns, start, stop, left_padding, right_padding)


def find_matches(query: SpottingQuery, columns: ColumnFeatures) -> Iterator[DtwMatch]:
    """Yield the matches of `query` in `columns` in order of increasing distance.

    A match overlaps the query or an earlier match by at most a quarter of the query's length.
    """
    costs = _compute_cost_matrix(query, columns)
    cumulative_costs = _accumulate_costs(costs)
    distances, max_overlap = cumulative_costs[-1] / len(costs), query.length // 4
    used_ranges = [(query.start, query.stop)] if columns is query.columns else []
    while distances[end := int(distances.argmin())] < 2:
        start, stop = (
            _backtrack_start(cumulative_costs, costs, end) + query.left_padding,
            end + 1 - query.right_padding,
        )
        distance = float(distances[end])
        distances[max(end - max_overlap, 0) : end + max_overlap + 1] = _FORBIDDEN_COST
        is_disjoint = all(
            min(stop, used_stop) - max(start, used_start) <= max_overlap
            for used_start, used_stop in used_ranges
        )
        if is_disjoint and columns.has_ink[start:stop].any():
            used_ranges.append((start, stop))
            distances[start + max_overlap : stop + query.length // 2] = _FORBIDDEN_COST
            yield DtwMatch(distance, start, stop)


def _compute_cost_matrix(query: SpottingQuery, columns: ColumnFeatures) -> Array:
    similarities = query.vectors @ columns.vectors.T
    summed_similarities, counts = similarities.copy(), np.ones((len(similarities), 1), np.float32)
    for target_range, source_range in (
        ((_CONTEXT_OFFSET_COLUMNS, None), (None, -_CONTEXT_OFFSET_COLUMNS)),
        ((None, -_CONTEXT_OFFSET_COLUMNS), (_CONTEXT_OFFSET_COLUMNS, None)),
    ):
        summed_similarities[slice(*target_range), slice(*target_range)] += similarities[
            slice(*source_range), slice(*source_range)
        ]
        counts[slice(*target_range)] += 1
    costs = 1 - summed_similarities / counts
    costs[:, np.flatnonzero(np.diff(columns.line_indices, prepend=-1))] = _FORBIDDEN_COST
    return costs


def _accumulate_costs(costs: Array) -> Array:
    """Return the cumulative DTW cost matrix, with the local slope limited to [1/2, 2]."""
    cumulative_costs = np.full((len(costs) + 1, costs.shape[1]), _FORBIDDEN_COST, np.float32)
    cumulative_costs[0], cumulative_costs[1] = 0, costs[0]
    expansion_costs = (costs[:, 1:-1] + costs[:, 2:]) / 2 + _WARP_PENALTY
    compression_costs = costs[:-1, 1:] + costs[1:, 1:] + _WARP_PENALTY
    for row in range(1, len(costs)):
        row_costs = cumulative_costs[row + 1]
        np.minimum(
            cumulative_costs[row, :-1] + costs[row, 1:],
            cumulative_costs[row - 1, :-1] + compression_costs[row - 1],
            out=row_costs[1:],
        )
        np.minimum(
            row_costs[2:], cumulative_costs[row, :-2] + expansion_costs[row], out=row_costs[2:]
        )
    return cumulative_costs


def _backtrack_start(cumulative_costs: Array, costs: Array, end: int) -> int:
    """Return the first column of the minimum-cost warping path that ends at `end`."""
    get_cumulative_cost, get_cost, row = cumulative_costs.item, costs.item, len(costs) - 1
    while row > 0 and end > 1:
        _, row_step, column_step = min(
            (get_cumulative_cost(row, end - 1), 1, 1),
            (get_cumulative_cost(row - 1, end - 1) + get_cost(row - 1, end) + _WARP_PENALTY, 2, 1),
            (
                get_cumulative_cost(row, end - 2)
                + (get_cost(row, end - 1) - get_cost(row, end)) / 2
                + _WARP_PENALTY,
                1,
                2,
            ),
        )
        row, end = row - row_step, end - column_step
    return end + (row < 0)


def compute_match_box(
    match: DtwMatch, columns: ColumnFeatures, page_layout: PageLayout, *, snap_to_words: bool
) -> Box:
    """Return the bounding box of the ink of `match`.

    With `snap_to_words`, return the box of the words that the match approximately equals, if there
    are any.
    """
    box = columns.compute_ink_box(match.start, match.stop)
    assert box is not None
    if snap_to_words:
        words = page_layout.lines[columns.line_indices[match.start]].words
        covered_boxes = [
            word.box for word in words if word.count_ink_in(box) >= _MIN_WORD_COVERAGE * word.area
        ]
        if covered_boxes and Box.union(covered_boxes).width >= _MIN_MATCH_COVERAGE * box.width:
            return Box.union(covered_boxes)
    return box


def contains_whole_words(page_layout: PageLayout, box: Box) -> bool:
    """Return whether most ink in `box` belongs to words that lie at least 90% inside it."""
    areas = [(word.count_ink_in(box), word.area) for word in page_layout.words]
    whole_word_area = sum(area_in_box for area_in_box, area in areas if area_in_box >= 0.9 * area)
    return whole_word_area > _MIN_MATCH_COVERAGE * sum(area_in_box for area_in_box, _ in areas)
