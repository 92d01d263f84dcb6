"""Script-independent agglomerative clustering of samples by likelihood ratio."""

__lazy_modules__ = ["scipy.cluster.hierarchy"]

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.likelihood_ratio.calibration import Calibration
from workbench.core.likelihood_ratio.correlation import SamplePairs, estimate_reliability
from workbench.core.utils.arrays import Array

# Samples or clusters are merged if their mean log10 LR is at least this value.
SAME_WRITER_LOG10_LR = 2.0
# Writers whose mean correlation exceeds the calibration writers' by this much share a confounder.
MIN_EXCESS_CORRELATION = 0.08
# No script's mean impostor correlation was this high, so such samples are by one writer.
MAX_IMPOSTOR_CORRELATION = 0.6
# With fewer writers, a shared component cannot be separated from chance similarity.
MIN_CLUSTER_COUNT = 5
# Added to the mean impostor cosine, to shrink a direction that few writers share.
_COSINE_REGULARIZATION = 0.005
# The script never explains a whole embedding. This keeps a noisy estimate from causing division by
# 0.
_MAX_SHARED_COSINE = 0.9
# Rows per batch, which bounds the memory of the intermediate matrices.
_ROW_BATCH_SIZE = 256


def estimate_shared_cosines(mean_cosines: Array, mean_impostor_cosine: Array | float) -> Array:
    """Estimate the cosine of each sample with the direction that a population shares.

    The estimate is the sample's mean cosine with the members, divided by the square root of their
    mean cosine with each other. It is not biased by the members' individual components.
    """
    shared_norm = np.sqrt(np.maximum(mean_impostor_cosine, 0) + _COSINE_REGULARIZATION)
    return (mean_cosines / shared_norm).clip(-_MAX_SHARED_COSINE, _MAX_SHARED_COSINE)


def compute_pairwise_log10_lrs(
    calibration: Calibration,
    cosines: Array,
    statistics: SampleStatistics,
    shared_cosines: Array | None = None,
) -> Array:
    """Return unbounded log10 LRs (n, n), partialling out any direction in `shared_cosines`."""
    rows = []
    for start in range(0, len(cosines), _ROW_BATCH_SIZE):
        batch = slice(start, start + _ROW_BATCH_SIZE)
        pairs = SamplePairs(cosines[batch], statistics[batch, None], statistics)
        pairs = (
            pairs
            if shared_cosines is None
            else pairs.partial_out(shared_cosines[batch, None], shared_cosines)
        )
        rows.append(calibration.compute_unbounded_log10_lr(pairs))
    return np.vstack(rows)


def compute_linkage_log10_lrs(
    calibration: Calibration, cosines: Array, statistics: SampleStatistics
) -> Array:
    """Return pairwise log10 LRs, partialling out any component shared by distinct writers."""
    log10_lrs = compute_pairwise_log10_lrs(calibration, cosines, statistics)
    clusters = cluster_average_linkage(log10_lrs, SAME_WRITER_LOG10_LR)
    if len(clusters) < MIN_CLUSTER_COUNT:
        return log10_lrs
    membership_weights = np.zeros((len(cosines), len(clusters)), np.float32)
    for cluster_index, indices in enumerate(clusters):
        membership_weights[indices, cluster_index] = 1 / len(indices)
    sample_cluster_cosines = cosines @ membership_weights
    cluster_cosines = membership_weights.T @ sample_cluster_cosines
    mean_impostor_cosine = (cluster_cosines.sum() - cluster_cosines.trace()) / (
        len(clusters) * (len(clusters) - 1)
    )
    mean_reliability = (np.sqrt(estimate_reliability(statistics)) @ membership_weights).mean() ** 2
    if (
        not calibration.mean_impostor_correlation + MIN_EXCESS_CORRELATION
        <= mean_impostor_cosine / mean_reliability
        <= MAX_IMPOSTOR_CORRELATION
    ):
        return log10_lrs
    mean_other_cosines = (sample_cluster_cosines * (membership_weights == 0)).sum(axis=1) / (
        len(clusters) - 1
    )
    return compute_pairwise_log10_lrs(
        calibration,
        cosines,
        statistics,
        estimate_shared_cosines(mean_other_cosines, mean_impostor_cosine),
    )


def cluster_average_linkage(similarities: Array, threshold: float) -> list[list[int]]:
    """Cluster the rows of a square matrix by average linkage; return the largest first.

    Two clusters are merged if their mean similarity is at least `threshold`.
    """
    if len(similarities) < 2:
        return [[0]] * len(similarities)
    pair_similarities = similarities[np.triu_indices(len(similarities), 1)].astype(float)
    max_similarity = max(pair_similarities.max(), threshold)
    labels = fcluster(
        linkage(max_similarity - pair_similarities, "average"),
        max_similarity - threshold,
        "distance",
    )
    clusters = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    return sorted(clusters, key=lambda members: (-len(members), members))
