"""Alignment of a text that appears on two pages, as when it was dictated or copied.

Between different writers, a word's best match is often a different word. A chain of matches in the
same order as their queries is very unlikely to be a coincidence.
"""

from collections.abc import Sequence

import numpy as np

from workbench.core.features.word_spotting.column_features import ColumnFeatures
from workbench.core.features.word_spotting.dtw import DtwMatch, SpottingQuery

CANDIDATES_PER_QUERY = 8
"""Number of best matches per query to pass to `find_chained_matches`."""
# Shorter chains occur by chance between unrelated pages.
_MIN_CHAIN_LENGTH = 6
# Consecutive words without a consistent match that a chain may skip.
_MAX_SKIPPED_WORDS = 1
# Absolute and relative tolerance between the ink gap of two matches and that of their queries.
_GAP_TOLERANCE_COLUMNS, _GAP_TOLERANCE_FRACTION = 4, 0.35


def find_chained_matches(
    queries: Sequence[SpottingQuery],
    matches_by_query: Sequence[Sequence[DtwMatch]],
    columns: ColumnFeatures,
) -> list[tuple[int, DtwMatch]]:
    """Return (query index, match) for each match in the interior of a long enough chain.

    All `queries` must come from one page.
    """
    if not queries:
        return []
    query_ink_counts, target_ink_counts = (
        np.cumsum(page_columns.has_ink).tolist() for page_columns in (queries[0].columns, columns)
    )
    nodes = [
        (query_index, match)
        for query_index, matches in enumerate(matches_by_query)
        for match in matches
    ]
    links = []
    for query_index, match in nodes:
        for previous_index in range(max(query_index - 1 - _MAX_SKIPPED_WORDS, 0), query_index):
            query_gap = (
                query_ink_counts[queries[query_index].start]
                - query_ink_counts[queries[previous_index].stop - 1]
            )
            for previous_match in matches_by_query[previous_index]:
                match_gap = (
                    target_ink_counts[match.start] - target_ink_counts[previous_match.stop - 1]
                )
                if (
                    abs(match_gap - query_gap)
                    <= _GAP_TOLERANCE_COLUMNS + _GAP_TOLERANCE_FRACTION * query_gap
                ):
                    links.append((previous_match, match))
    predecessor_counts = dict.fromkeys((match for _, match in nodes), 0)
    successor_counts = dict(predecessor_counts)
    for previous_match, match in links:
        predecessor_counts[match] = max(
            predecessor_counts[match], predecessor_counts[previous_match] + 1
        )
    for previous_match, match in reversed(links):
        successor_counts[previous_match] = max(
            successor_counts[previous_match], successor_counts[match] + 1
        )
    return [
        (query_index, match)
        for query_index, match in nodes
        if predecessor_counts[match]
        and successor_counts[match]
        and predecessor_counts[match] + 1 + successor_counts[match] >= _MIN_CHAIN_LENGTH
    ]
