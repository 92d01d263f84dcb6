"""Shortlists pairs of pages by locality-sensitive hashing of their words.

Each hash table is sorted by key, and a word is compared with a fixed number of neighbours in it
(Charikar 2002). Time is therefore O(n log n) in the number of words, whatever the number of pairs.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from workbench.core.quality.copies import descriptors
from workbench.core.quality.copies.matching import MIN_STROKE_LENGTH
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array

_ENTRY_DTYPE = np.dtype(
    [
        ("code", "<u8", descriptors.CODE_BIT_COUNT // 64),
        ("layout_index", "<u2"),
        ("stroke_length", "<f2"),
        ("word_index", "<u4"),
    ]
)
# Each 16 bits of the code are the key of one table. A word is compared with this many on each side.
_NEIGHBOUR_COUNT = 4
# A match weighs its stroke length, in letter sizes, times its bits below this distance (a cosine of
# 0.74). Both were chosen on notes pasted from pages of fit writers.
_MAX_HAMMING_DISTANCE = 60
_MIN_PAIR_WEIGHT = 280.0
# Bounds the work on a page of which the case has many copies.
_MAX_PARTNER_COUNT = 12


class PageKey(NamedTuple):
    """A sample, and the index of one of its layouts with handwriting."""

    sample_id: int
    layout_index: int


def create_entries(layouts: Iterable[PageLayout]) -> Array:
    """Return the index entries of one sample, as a row of bytes for each long enough word."""
    page_entries = [np.zeros(0, _ENTRY_DTYPE)]
    for layout_index, page in enumerate(map(descriptors.describe_page, layouts)):
        min_length = MIN_STROKE_LENGTH * page.letter_size
        seeds = [word for word in page.descriptors if word.stroke_length >= min_length]
        entries = np.zeros(len(seeds), _ENTRY_DTYPE)
        entries["code"] = descriptors.compute_codes(seeds).view("<u8")
        entries["layout_index"] = layout_index
        entries["stroke_length"] = [word.stroke_length / page.letter_size for word in seeds]
        entries["word_index"] = [word.word_index for word in seeds]
        page_entries.append(entries)
    return np.concatenate(page_entries).view(np.uint8).reshape(-1, _ENTRY_DTYPE.itemsize)


def shortlist_page_pairs(
    query_entries: Mapping[int, Array], target_entries: Mapping[int, Array]
) -> list[tuple[PageKey, PageKey]]:
    """Return the (query, target) pages that have words with similar codes.

    Both arguments map sample ids to results of `create_entries`. A page may be paired with itself.
    """
    queries, query_ids = _concatenate_entries(query_entries)
    targets, target_ids = _concatenate_entries(target_entries)
    if not len(queries) or not len(targets):
        return []
    rows, columns = _match_codes(queries["code"], targets["code"])
    distances = np.bitwise_count(queries["code"][rows] ^ targets["code"][columns]).sum(axis=1)
    weights = queries["stroke_length"][rows] * (_MAX_HAMMING_DISTANCE - distances.astype(float))
    matches = (
        zip(
            map(
                PageKey,
                ids[indices].tolist(),
                entries["layout_index"][indices].tolist(),
                strict=True,
            ),
            entries["word_index"][indices].tolist(),
            strict=True,
        )
        for entries, ids, indices in ((queries, query_ids, rows), (targets, target_ids, columns))
    )
    # A word counts once for each target page, even if its parts match too.
    word_weights: dict[tuple[PageKey, PageKey, int], float] = {}
    for query, target, weight in zip(*matches, weights.tolist(), strict=True):
        if query != target:
            key = query[0], target[0], query[1]
            word_weights[key] = max(weight, word_weights.get(key, 0))
    pair_weights = defaultdict[tuple[PageKey, PageKey], float](float)
    for (query_page, target_page, _), weight in word_weights.items():
        pair_weights[query_page, target_page] += weight
    pairs, partner_counts = [], Counter[PageKey]()
    for pair, weight in sorted(pair_weights.items(), key=lambda item: -item[1]):
        partner_counts[pair[0]] += 1
        if weight >= _MIN_PAIR_WEIGHT and partner_counts[pair[0]] <= _MAX_PARTNER_COUNT:
            pairs.append(pair)
    return pairs


def _concatenate_entries(entries_by_id: Mapping[int, Array]) -> tuple[Array, Array]:
    """Return all entries as `_ENTRY_DTYPE`, and the sample id of each."""
    entries = np.frombuffer(
        b"".join(rows.tobytes() for rows in entries_by_id.values()), _ENTRY_DTYPE
    )
    counts = np.array([len(rows) for rows in entries_by_id.values()], int)
    return entries, np.repeat(list(entries_by_id), counts)


def _match_codes(query_codes: Array, target_codes: Array) -> tuple[Array, Array]:
    """Return the query and target indices of the pairs within `_MAX_HAMMING_DISTANCE`."""
    query_codes, target_codes = query_codes.copy(), target_codes.copy()
    query_chunks, target_chunks = (codes.view("<u2").T for codes in (query_codes, target_codes))
    offsets, pair_keys = np.arange(-_NEIGHBOUR_COUNT, _NEIGHBOUR_COUNT), []
    for table_index in range(len(query_chunks)):
        # The previous 16 bits break ties, which a large index has many of.
        query_keys, target_keys = (
            chunks[table_index].astype(np.uint64) << 48
            | chunks[table_index - 1].astype(np.uint64) << 32
            for chunks in (query_chunks, target_chunks)
        )
        table = np.sort(target_keys | np.arange(len(target_codes), dtype=np.uint64))
        positions = np.searchsorted(table, query_keys)[:, None] + offsets
        neighbours = (table.take(positions, mode="clip") & 0xFFFFFFFF).view(np.int64)
        bit_counts = np.bitwise_count(target_codes.take(neighbours, axis=0) ^ query_codes[:, None])
        distances = np.einsum("qnw->qn", bit_counts, dtype=np.uint16)
        rows, ranks = np.nonzero(distances <= _MAX_HAMMING_DISTANCE)
        pair_keys.append(rows * len(target_codes) + neighbours[rows, ranks])
    return np.divmod(np.unique(np.concatenate(pair_keys)), len(target_codes))
