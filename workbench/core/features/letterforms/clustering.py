"""Clustering of one writer's occurrences of a letter into forms, and their comparison.

All distances are Euclidean, between the unit vectors of `compute_letter_descriptors`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist

from workbench.core.utils.arrays import Array

# All constants were tuned visually on thirteen `fit` writers of CSAFE and IAM. Clusters whose means
# are within the first distance are one form. Clusters of one or two occurrences join a form within
# the second.
_MAX_FORM_DISTANCE, _MAX_OUTLIER_MERGE_DISTANCE = 0.34, 0.48
# Both distances are scaled up for a letter, such as i, whose nearest-neighbour distance exceeds
# this.
_TYPICAL_NEIGHBOR_DISTANCE = 0.33
# On those writers, most smaller clusters were misrecognised or missegmented letters.
MIN_FORM_SIZE = 3
# At most _MAX_FORMS forms can be shown side by side.
_MAX_FORMS, _INITIAL_CLUSTER_COUNT = 4, 8
# Ward linkage is quadratic in time and memory, so it runs on a subsample; the rest join the nearest
# mean.
_MAX_WARD_SAMPLES = 1000
# Median, over those writers and their letters, of the mean squared distance from the mean.
_PRIOR_VARIANCE, _PRIOR_OCCURRENCES = 0.09, 3
# Within-form variance as a fraction of the squared nearest-neighbour distance.
_FORM_VARIANCE_FACTOR = 0.65
_MAX_RARE_FRACTION = 0.15
# A cluster whose ink area differs from the commonest form's by more than this factor is
# missegmented. The first limit applies to rare clusters, the second to all others.
_MAX_RARE_INK_RATIO, _MAX_INK_RATIO = 1.35, 2.2
# Minimum and maximum ink area, breadth and height of one letter, relative to its form's medians.
# Outside them, most occurrences by IAM's fit writers were fragments or two merged letters.
_SIZE_LIMITS_TO_FORM = np.array([(0.55, 0, 0), (1.6, 1.8, 1.6)])
# The same limits relative to the page's medians, for a letter with too few occurrences to make a
# form.
_SIZE_LIMITS_TO_PAGE = np.array([(0.35, 0, 0.5), (3.5, 3, np.inf)])


@dataclass(frozen=True, eq=False)
class FormClusters:
    """A partition of a letter's occurrences, as arrays of occurrence indices."""

    forms: list[Array]
    """Largest form first; within each, the most typical occurrence first."""
    outliers: Array
    """Occurrences in no form, the least typical last."""
    missegmented: Array
    """Occurrences whose size indicates a letter fragment or more than one letter."""


def is_rare(form_size: int, occurrence_count: int) -> bool:
    """Return whether a form of `form_size` is rare among `occurrence_count` occurrences."""
    return form_size <= _MAX_RARE_FRACTION * occurrence_count


def cluster_forms(
    vectors: Array, sizes: Array, is_confirmed: Array, other_letter_means: Sequence[Array]
) -> FormClusters:
    """Cluster one letter's occurrences into forms.

    Ward linkage gives the initial clusters, and the closest are merged while they count as one
    form. A minor cluster becomes outliers if it is very small, if its ink area differs from the
    commonest form's, or if it is close to one of `other_letter_means`, the mean descriptors of the
    writer's other letters.

    `sizes` has shape (occurrences, 3): ink area, breadth and height relative to the page's medians.
    Occurrences marked in `is_confirmed` are known to be this letter and always belong to a form.
    """
    all_indices = np.arange(len(vectors))
    clusters = (
        _merge_clusters(vectors, _compute_ward_clusters(vectors)) if len(vectors) else [all_indices]
    )
    if len(clusters[0]) < MIN_FORM_SIZE:
        forms, outliers, ratios, limits = (
            [all_indices],
            all_indices[:0],
            sizes,
            _SIZE_LIMITS_TO_PAGE,
        )
    else:
        forms, outliers = _select_forms(
            clusters, vectors, sizes[:, 0], is_confirmed, other_letter_means
        )
        ratios, limits = sizes / np.median(sizes[forms[0]], axis=0), _SIZE_LIMITS_TO_FORM
        for form in forms[1:]:
            ratios[form] = sizes[form] / np.median(sizes[form], axis=0)
    is_valid_size = is_confirmed | ((limits[0] <= ratios) & (ratios <= limits[1])).all(axis=1)
    forms = [
        _sort_by_typicality(vectors, valid_indices)
        for form in forms
        if len(valid_indices := form[is_valid_size[form]])
    ]
    return FormClusters(
        sorted(forms, key=len, reverse=True),
        outliers[is_valid_size[outliers]],
        all_indices[~is_valid_size],
    )


def _select_forms(
    clusters: Sequence[Array],
    vectors: Array,
    ink_areas: Array,
    is_confirmed: Array,
    other_letter_means: Sequence[Array],
) -> tuple[list[Array], Array]:
    """Return the clusters that are forms, largest first, and the outlier indices."""
    largest, *minor_clusters = clusters
    forms, outlier_groups = [largest], [largest[:0]]
    largest_mean, other_means = vectors[largest].mean(axis=0), np.array(other_letter_means)
    for cluster in minor_clusters:
        mean = vectors[cluster].mean(axis=0)
        other_letter_distance = (
            np.linalg.norm(other_means - mean, axis=1).min() if other_letter_means else np.inf
        )
        is_other_letter = other_letter_distance < min(
            _MAX_FORM_DISTANCE, float(np.linalg.norm(mean - largest_mean))
        )
        ink_ratio = np.median(ink_areas[cluster]) / np.median(ink_areas[largest])
        max_ink_ratio = (
            _MAX_RARE_INK_RATIO if is_rare(len(cluster), len(vectors)) else _MAX_INK_RATIO
        )
        is_form = (
            len(cluster) >= MIN_FORM_SIZE
            and 1 / max_ink_ratio <= ink_ratio <= max_ink_ratio
            and not is_other_letter
        )
        is_selected = is_confirmed[cluster] | is_form
        forms += [cluster[is_selected]] if is_selected.any() else []
        outlier_groups.append(cluster[~is_selected])
    outliers = np.concatenate(outlier_groups)
    return forms, outliers[np.argsort(-vectors[outliers] @ largest_mean, kind="stable")]


def _compute_ward_clusters(vectors: Array) -> list[Array]:
    if len(vectors) <= _INITIAL_CLUSTER_COUNT:
        return list(np.arange(len(vectors))[:, None])
    subsample = vectors[:: -(-len(vectors) // _MAX_WARD_SAMPLES)]
    labels = fcluster(linkage(subsample, "ward"), _INITIAL_CLUSTER_COUNT, "maxclust")
    means = [subsample[labels == label].mean(axis=0) for label in np.unique(labels)]
    nearest_cluster = cdist(vectors, means).argmin(axis=1)
    return [np.flatnonzero(nearest_cluster == index) for index in np.unique(nearest_cluster)]


def _merge_clusters(vectors: Array, clusters: list[Array]) -> list[Array]:
    """Merge the closest clusters iteratively and return the result, largest first.

    The expected squared distance between the means of n and m occurrences of one form with variance
    v is v (1/n + 1/m); this sampling bias is subtracted.
    """
    neighbor_distance = _estimate_neighbor_distance(vectors)
    variance = _FORM_VARIANCE_FACTOR * neighbor_distance**2
    max_form_distance, max_outlier_distance = (
        max(neighbor_distance / _TYPICAL_NEIGHBOR_DISTANCE, 1) * distance
        for distance in (_MAX_FORM_DISTANCE, _MAX_OUTLIER_MERGE_DISTANCE)
    )
    while len(clusters) > 1:
        means = np.array([vectors[cluster].mean(axis=0) for cluster in clusters])
        sizes = np.array([len(cluster) for cluster in clusters])
        squared_distances = cdist(means, means, "sqeuclidean")
        np.fill_diagonal(squared_distances, np.inf)
        is_form = sizes >= MIN_FORM_SIZE
        excess = (
            squared_distances - variance * np.add.outer(1 / sizes, 1 / sizes) - max_form_distance**2
        )
        excess = np.where(
            is_form[:, None] != is_form,
            np.minimum(excess, squared_distances - max_outlier_distance**2),
            excess,
        )
        if excess.min() > 0:
            if is_form.sum() <= _MAX_FORMS:
                break
            excess = np.where(is_form[:, None] & is_form, excess, np.inf)
        pair = np.unravel_index(excess.argmin(), excess.shape)
        merged_cluster = np.concatenate([clusters[index] for index in pair])
        clusters = [cluster for index, cluster in enumerate(clusters) if index not in pair] + [
            merged_cluster
        ]
    return sorted(clusters, key=len, reverse=True)


def _estimate_neighbor_distance(vectors: Array) -> float:
    """Return the median nearest-neighbour distance, or the default for few `vectors`."""
    if len(vectors) <= MIN_FORM_SIZE + 1:
        return _TYPICAL_NEIGHBOR_DISTANCE
    subsample = vectors[:: -(-len(vectors) // 60)]
    return float(np.median(np.sort(cdist(subsample, subsample), axis=1)[:, 1]))


def _sort_by_typicality(vectors: Array, cluster: Array) -> Array:
    return cluster[np.argsort(-vectors[cluster] @ vectors[cluster].mean(axis=0), kind="stable")]


def compute_letter_distance(questioned: Array, known: Array) -> float:
    """Return the distance between two sets of descriptors, relative to `known`'s variance.

    The result is (d / v - c) / (1 + c), where d is the squared distance between the means, v is the
    variance of `known`, and c = 1/n + 1/m for the two counts. It is about 0 for the same habit.
    With few occurrences it is shrunk towards 0, and v towards `_PRIOR_VARIANCE`.
    """
    sum_of_squares = (
        (known - known.mean(axis=0)) ** 2
    ).sum() + _PRIOR_OCCURRENCES * _PRIOR_VARIANCE
    variance = sum_of_squares / (len(known) - 1 + _PRIOR_OCCURRENCES)
    squared_distance = ((questioned.mean(axis=0) - known.mean(axis=0)) ** 2).sum()
    sampling_term = 1 / len(questioned) + 1 / len(known)
    return float((squared_distance / variance - sampling_term) / (1 + sampling_term))
