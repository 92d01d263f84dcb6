"""Similarity checks within one writer's samples and between enrolled writers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from workbench.core.embedding.encoder import l2_normalize
from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.likelihood_ratio.clustering import cluster_average_linkage
from workbench.core.likelihood_ratio.correlation import SamplePairs
from workbench.core.likelihood_ratio.decision import compute_candidate_threshold
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.utils.arrays import Array

# In average words. Under two or three lines, known writing lacks most letters and their variants.
MIN_KNOWN_WORD_COUNT = 15
# An LR of 1/10 is moderate support for different writers, which justifies a warning.
_MIN_CONSISTENT_LOG10_LR = -1.0
# Added to the candidate threshold, because each enrolled writer can cause a false warning.
_SAME_WRITER_LOG10_MARGIN = 0.4
# Further samples do not improve the representation of a writer.
_MAX_SAMPLES_PER_WRITER = 20
# Samples per batch, so that time and memory are linear in the sample count.
_SAMPLE_BATCH_SIZE = 300
# Writers compared with all others in one pass. Their embeddings take 100 MB.
_WRITER_BATCH_SIZE = 1000


@dataclass(frozen=True)
class WriterConsistency:
    """Mutual consistency of one writer's samples.

    The check cache stores these fields by name.
    """

    apart: tuple[int, ...] = ()
    """IDs of the samples outside the largest cluster; all IDs if two clusters tie for largest."""
    in_style: bool = False
    """True if hand printing versus cursive may explain `apart`, which is then no evidence."""
    weakest: int | None = None
    """ID of the sample least similar to the others; None if no pair has an LR."""
    ratio: Ratio | None = None
    """Likelihood ratio of the sample `weakest` against the others."""


def check_writer_consistency(
    method: DefaultMethod, samples: Sequence[EncodedSample]
) -> WriterConsistency:
    """Find outliers among one writer's `samples`, ignoring pairs that have no LR."""
    if (calibration := method.model.calibration) is None:
        return WriterConsistency()
    outlier_ids, is_style_mismatch, mean_log10_lrs = [], True, {}
    batch_count = -(-len(samples) // _SAMPLE_BATCH_SIZE)
    for batch in (samples[start::batch_count] for start in range(batch_count)):
        pairs, statistics = (
            method.compare_all_pairs(batch),
            SampleStatistics.from_features([sample.features for sample in batch]),
        )
        has_lr = ~np.isnan(pairs.log10_lrs) & ~np.eye(len(batch), dtype=bool)
        valid_indices = np.flatnonzero(has_lr.any(axis=1))
        style_mismatch_mask = calibration.is_style_mismatch(statistics[:, None], statistics)
        same_style_log10_lrs = calibration.compute_unbounded_log10_lr(
            SamplePairs(pairs.scores, statistics[:, None], statistics), assume_same_style=True
        )
        log10_lrs = np.where(style_mismatch_mask, same_style_log10_lrs, pairs.log10_lrs)
        for index in valid_indices.tolist():
            mean_log10_lrs[batch[index]] = pairs.unbounded_log10_lrs[index, has_lr[index]].mean()
        outlier_indices = valid_indices[
            _find_outlier_indices(
                np.where(has_lr, log10_lrs, 0)[np.ix_(valid_indices, valid_indices)]
            )
        ]
        outlier_ids += [batch[index].sample_id for index in outlier_indices]
        is_style_mismatch &= bool(style_mismatch_mask[outlier_indices].any(axis=1).all())
    if not mean_log10_lrs:
        return WriterConsistency()
    least_similar_sample = min(mean_log10_lrs, key=mean_log10_lrs.__getitem__)
    remaining_samples = [sample for sample in mean_log10_lrs if sample is not least_similar_sample][
        :_SAMPLE_BATCH_SIZE
    ]
    likelihood_ratio = method.compare([least_similar_sample], remaining_samples).ratio
    return WriterConsistency(
        tuple(sorted(outlier_ids)),
        bool(outlier_ids) and is_style_mismatch,
        least_similar_sample.sample_id,
        likelihood_ratio,
    )


def _find_outlier_indices(log10_lrs: Array) -> list[int]:
    if not (log10_lrs < _MIN_CONSISTENT_LOG10_LR).any():
        return []
    largest_cluster, *smaller_clusters = cluster_average_linkage(
        log10_lrs, _MIN_CONSISTENT_LOG10_LR
    )
    outlier_indices = [index for cluster in smaller_clusters for index in cluster]
    return (
        outlier_indices + largest_cluster
        if smaller_clusters and len(smaller_clusters[0]) == len(largest_cluster)
        else outlier_indices
    )


def find_nearest_writers(
    method: DefaultMethod, writers: Sequence[Sequence[EncodedSample]], query_indices: Sequence[int]
) -> Iterator[int]:
    """Yield the index of the most similar other writer for each of `query_indices`.

    `writers` holds the samples of each writer, and must have at least two entries.
    """

    def compute_writer_embeddings(writer_batch: Sequence[Sequence[EncodedSample]]) -> Array:
        # `np.fromiter` avoids an intermediate list, which would double the memory use.
        row_dtype = np.dtype((np.float32, writer_batch[0][0].features.vectors.shape[1]))
        return np.fromiter(
            (l2_normalize(_embed_samples(method, samples).sum(axis=0)) for samples in writer_batch),
            row_dtype,
            len(writer_batch),
        )

    for query_batch in batched(query_indices, _WRITER_BATCH_SIZE, strict=False):
        query_embeddings, batches = (
            compute_writer_embeddings([writers[index] for index in query_batch]),
            batched(writers, _SAMPLE_BATCH_SIZE, strict=False),
        )
        similarities = np.hstack(
            [query_embeddings @ compute_writer_embeddings(batch).T for batch in batches]
        )
        similarities[range(len(query_batch)), query_batch] = -np.inf
        yield from similarities.argmax(axis=1).tolist()


def is_probably_same_writer(
    method: DefaultMethod,
    samples_a: Sequence[EncodedSample],
    samples_b: Sequence[EncodedSample],
    writer_count: int,
) -> bool:
    """Return True if the mean LR indicates that two enrolled writers are one person.

    `writer_count` is the number of enrolled writers, which sets the threshold.
    """
    samples_a, samples_b = samples_a[:_MAX_SAMPLES_PER_WRITER], samples_b[:_MAX_SAMPLES_PER_WRITER]
    pairs, cross_pair_slice = (
        method.compare_all_pairs([*samples_a, *samples_b]),
        np.s_[: len(samples_a), len(samples_a) :],
    )
    log10_lrs = pairs.unbounded_log10_lrs[cross_pair_slice][
        ~np.isnan(pairs.log10_lrs[cross_pair_slice])
    ]
    return bool(
        len(log10_lrs)
        and log10_lrs.mean()
        >= compute_candidate_threshold(writer_count) + _SAME_WRITER_LOG10_MARGIN
    )


def _embed_samples(method: DefaultMethod, samples: Sequence[EncodedSample]) -> Array:
    return method.stack_embeddings([sample.features for sample in samples])
