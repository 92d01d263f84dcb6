"""Sign-bit codes, 1/8 the size of the features, for shortlisting a large collection."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.case.case import Case
from workbench.core.case.storage import cache_tables
from workbench.core.case.storage.sqlite_file import Database
from workbench.core.embedding.samples import SampleFeatures
from workbench.core.utils.arrays import Array

# Codes compared per block, so that a block fits in the CPU cache.
_BLOCK_SIZE = 256
# On words by IAM's training writers, this fraction misses a fifth as many top leads as comparing
# all bits does.
_COMPARED_BIT_FRACTION = 1 / 3


@dataclass(frozen=True)
class Shortlist:
    """The writers selected for a full comparison, and the number searched."""

    writers: list[str]
    """Case-folded writer names."""
    searched_writer_count: int


def compute_binary_code(features: SampleFeatures) -> bytes:
    """Return the packed sign bits of the feature vector. Similar vectors differ in few."""
    return np.packbits(features.vectors > 0).tobytes()


def argsort_by_hamming_distance(codes: Sequence[bytes], query: SampleFeatures) -> Array:
    """Return the indices of `codes` in order of Hamming distance from `query`.

    Only the bits of the largest-magnitude components of `query` are compared. The other signs are
    mostly noise.
    """
    magnitudes = np.abs(query.vectors).ravel()
    bit_mask = np.packbits(magnitudes >= np.quantile(magnitudes, 1 - _COMPARED_BIT_FRACTION)).view(
        np.uint64
    )
    query_bits, distances = (
        np.frombuffer(compute_binary_code(query), np.uint64),
        [np.zeros(0, np.uint64)],
    )
    for start in range(0, len(codes), _BLOCK_SIZE):
        block = np.frombuffer(b"".join(codes[start : start + _BLOCK_SIZE]), np.uint64)
        differing_bits = (block.reshape(-1, len(query_bits)) ^ query_bits) & bit_mask
        distances.append(np.bitwise_count(differing_bits).sum(axis=1, dtype=np.uint64))
    return np.concatenate(distances).argsort(kind="stable")


def store_binary_code(
    database: Database, sample_id: int, version: str, features: SampleFeatures | None
) -> None:
    """Store a sample's binary code. `features` is None if it has no handwriting."""
    code = compute_binary_code(features) if features else b""
    cache_tables.write_binary_code(database, sample_id, version, code)


def shortlist_writers(
    collection: Case, version: str, query: SampleFeatures, query_sha256: str, count: int
) -> Shortlist:
    """Return the `count` nearest writers, plus every writer with an unindexed sample."""
    code_size = len(compute_binary_code(query))
    with collection.read_transaction() as database:
        rows = cache_tables.read_known_binary_codes(database, version, query_sha256)
    unindexed_writers = {writer for writer, code in rows if len(code or b"") != code_size}
    indexed_rows = [
        (writer, code or b"") for writer, code in rows if writer not in unindexed_writers
    ]
    order = argsort_by_hamming_distance([code for _, code in indexed_rows], query).tolist()
    ranked_writers = list(dict.fromkeys(indexed_rows[index][0] for index in order))
    return Shortlist(
        [*ranked_writers[:count], *unindexed_writers], len(ranked_writers) + len(unindexed_writers)
    )
