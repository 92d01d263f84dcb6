"""Known samples grouped by writer, and their cosine similarity to questioned embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.embedding.samples import EncodedSample
from workbench.core.utils.arrays import Array, Mask

# Embeddings are stored as int8. About this many are converted to float at once, to fit the CPU
# cache.
_BATCH_SIZE = 32


@dataclass(frozen=True, eq=False)
class GallerySimilarity:
    """Cosine similarities, with one row per questioned sample."""

    per_sample: Array
    """One column per known sample."""
    per_writer: Array
    """One column per writer, for that writer's pooled samples."""


class Gallery:
    """Known samples grouped by writer, with the writers sorted by name."""

    def __init__(self, known: Sequence[EncodedSample]) -> None:
        self.samples = sorted(known, key=lambda sample: sample.writer or "")
        names = [sample.writer or "" for sample in self.samples]
        self.starts = np.flatnonzero(
            [True, *(previous_name != name for previous_name, name in pairwise(names))]
        )
        self.writers = [names[start] for start in self.starts.tolist()]
        self.sample_counts = np.diff(self.starts, append=len(names))
        self.writer_indices = np.repeat(np.arange(len(self.starts)), self.sample_counts)
        """Index into `writers` for each sample."""
        self.statistics = SampleStatistics.from_features(
            [sample.features for sample in self.samples]
        )

    @cached_property
    def _batch_bounds(self) -> list[tuple[int, int]]:
        """(start, end) of each batch; a writer's samples are never split between batches."""
        batch_starts = np.unique(self.starts[self.writer_indices[::_BATCH_SIZE]]).tolist()
        return list(pairwise([*batch_starts, len(self.samples)]))

    def compute_similarity(
        self, questioned: Array, pooling_mask: Mask | None = None
    ) -> GallerySimilarity:
        """Return cosines with the unit rows `questioned`, pooling only the samples in
        `pooling_mask`.
        """
        weights = compute_pooling_weights(self.statistics) * (
            True if pooling_mask is None else pooling_mask
        )
        vectors = [sample.features.vectors for sample in self.samples]
        cosines = np.empty((len(vectors), len(questioned)), np.float32)
        norms, pooled_norms = np.empty(len(vectors), np.float32), weights[self.starts]
        for start, end in self._batch_bounds:
            batch = np.concatenate(vectors[start:end], dtype=np.float32)
            norms[start:end] = np.sqrt(np.vecdot(batch, batch)) + 1e-9
            cosines[start:end] = batch @ questioned.T
            first_writer, end_writer = self.writer_indices[start], self.writer_indices[end - 1] + 1
            if end_writer - first_writer < end - start:
                membership = (
                    self.writer_indices[start:end] == np.arange(first_writer, end_writer)[:, None]
                )
                sums = (membership * (weights[start:end] / norms[start:end])) @ batch
                pooled_norms[first_writer:end_writer] = np.sqrt(np.vecdot(sums, sums))
        cosines = cosines.T / norms
        return GallerySimilarity(
            cosines, self.sum_by_writer(cosines * weights) / (pooled_norms + 1e-9)
        )

    def sum_by_writer(self, values: Array) -> Array:
        """Reduce `values` from one column per sample to one sum per writer."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def max_by_writer(self, values: Array) -> Array:
        """Reduce `values` from one column per sample to one maximum per writer."""
        return np.maximum.reduceat(values, self.starts, axis=-1)

    def argmax_by_writer(self, values: Array) -> Array:
        """Return the index of each writer's sample with the highest entry in the 1-D `values`."""
        indices = np.flatnonzero(values == self.max_by_writer(values)[self.writer_indices])
        return indices[np.searchsorted(indices, self.starts)]


def compute_pooling_weights(statistics: SampleStatistics) -> Array:
    """Return sqrt(word_count): sublinear, because each sample is only one writing session."""
    return np.sqrt(statistics.word_count).astype(np.float32)
