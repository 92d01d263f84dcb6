"""Clustering of samples by writer, with an unknown number of writers."""

__lazy_modules__ = ["sklearn.manifold"]

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.manifold import TSNE, smacof

from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.embedding.samples import EncodedSample
from workbench.core.errors import WorkbenchError
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.likelihood_ratio import eligibility
from workbench.core.likelihood_ratio.clustering import (
    cluster_average_linkage,
    compute_linkage_log10_lrs,
)
from workbench.core.likelihood_ratio.inference import get_uncalibrated_reason
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.utils.arrays import Array

# Minimum LR for merging clusters. Chance similarities increase with the sample count, so a large
# set uses sample_count / _SAMPLES_PER_LR_UNIT instead.
_MIN_LINKAGE_LR, _SAMPLES_PER_LR_UNIT = 50, 4
# Time and memory are quadratic in the sample count. This many take about a minute.
MAX_SAMPLE_COUNT = 3000
# Up to this count, MDS preserves distances in two dimensions. Above it, t-SNE preserves neighbours.
_MAX_MDS_SAMPLE_COUNT = 30


@dataclass(frozen=True)
class WriterCluster:
    """Samples attributed to one writer. Case files store these fields by name."""

    samples: tuple[int, ...]
    weakest: Ratio | None
    """LR of the least similar sample against the others; None for a single sample."""


def validate_sample_count(sample_count: int) -> None:
    """Raise `WorkbenchError` if `sample_count` exceeds `MAX_SAMPLE_COUNT`."""
    if sample_count > MAX_SAMPLE_COUNT:
        raise WorkbenchError(
            f"{sample_count:,} samples are too many to group. The limit is {MAX_SAMPLE_COUNT:,}."
        )


def cluster_samples(
    method: DefaultMethod,
    samples: Sequence[EncodedSample],
    unlabeled: Sequence[EncodedSample] = (),
    is_duplicate: Callable[[int, int], bool] = lambda id_a, id_b: False,
) -> list[WriterCluster]:
    """Partition `samples` into clusters, largest first; a cluster may have one sample.

    `unlabeled` may serve as the reference population of the clusters' LRs. `is_duplicate(id_a,
    id_b)` reports whether two samples contain identical strokes, in which case the LR is withheld.
    """
    validate_sample_count(len(samples))
    log10_lrs = _compute_linkage_matrix(method, samples)
    clusters = []
    min_lr = max(_MIN_LINKAGE_LR, len(samples) / _SAMPLES_PER_LR_UNIT)
    for member_indices in cluster_average_linkage(log10_lrs, np.log10(min_lr)):
        cluster_log10_lrs = log10_lrs[np.ix_(member_indices, member_indices)]
        order = np.argsort(cluster_log10_lrs.sum(axis=1) - cluster_log10_lrs.diagonal())
        least_similar_sample, *remaining_samples = (
            samples[member_indices[index]] for index in order
        )
        weakest_lr = None
        if remaining_samples:
            nearest_id = remaining_samples[
                cluster_log10_lrs[order[0], order[1:]].argmax()
            ].sample_id
            if is_duplicate(least_similar_sample.sample_id, nearest_id):
                least_similar_sample = replace(
                    least_similar_sample, duplicate_ids=frozenset([nearest_id])
                )
            weakest_lr = method.compare([least_similar_sample], remaining_samples, unlabeled).ratio
        clusters.append(
            WriterCluster(tuple(samples[index].sample_id for index in member_indices), weakest_lr)
        )
    return clusters


def _compute_linkage_matrix(method: DefaultMethod, samples: Sequence[EncodedSample]) -> Array:
    """Return each pair's unbounded log10 LR, with 0 for ineligible pairs."""
    calibration = method.model.calibration
    if calibration is None:
        raise WorkbenchError(get_uncalibrated_reason(method.model).text)
    features = [sample.features for sample in samples]
    embeddings, statistics = (
        method.stack_embeddings(features),
        SampleStatistics.from_features(features),
    )
    return compute_linkage_log10_lrs(
        calibration, embeddings @ embeddings.T, statistics
    ) * eligibility.compute_eligible_pair_mask(samples)


def compute_similarity_map(method: DefaultMethod, samples: Sequence[EncodedSample]) -> Array:
    """Project two or more `samples` to coordinates (n, 2) in which similar ones are close."""
    embeddings = method.stack_embeddings([sample.features for sample in samples])
    distances = np.maximum(1 - (embeddings @ embeddings.T).astype(float), 0)
    if len(samples) <= _MAX_MDS_SAMPLE_COUNT:
        return smacof((distances + distances.T) ** 2, n_init=4, random_state=0)[0]
    layout = TSNE(perplexity=10, metric="precomputed", init="random", random_state=0)
    return layout.fit_transform(distances)
