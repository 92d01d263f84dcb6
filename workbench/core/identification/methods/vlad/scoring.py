"""Ranking scores, which unlike likelihood ratios adapt to all samples in the case."""

from collections.abc import Sequence

import numpy as np

from workbench.core.embedding.gallery import Gallery, GallerySimilarity
from workbench.core.embedding.sample_statistics import SampleStatistics, stack_embeddings
from workbench.core.embedding.samples import EncodedSample
from workbench.core.embedding.text_amount import (
    compute_expected_reliability,
    compute_joint_reliability,
)
from workbench.core.likelihood_ratio.correlation import estimate_reliability
from workbench.core.utils.arrays import Array

# More samples do not improve the estimate of the case's background.
_MAX_BACKGROUND_SAMPLE_COUNT = 300
# After correction for word count, a pair below the first value has two writers, and a pair above
# the second has one.
_MAX_DIFFERENT_WRITER_CORRELATION, _MIN_SAME_WRITER_CORRELATION = 0.4, 0.6
# Among n writers (weighted by reliability), a further direction is background if its
# between-writer eigenvalue exceeds the first value times n plus the second times sqrt(n). Chosen on
# the fit writers of ICDAR 2013.
_MIN_EIGENVALUE_PER_WRITER, _EIGENVALUE_NOISE = 0.008, 0.08
_MAX_BACKGROUND_DIRECTION_COUNT = 4
# A known sample joins the query with a weight that rises from 0 to 1 over these partial cosines.
_EXPANSION_RAMP = (0.17, 0.27)
_MAX_EXPANSION_SAMPLE_COUNT = 3
# Comparing all pairs of this many known samples takes half a second.
_MAX_RIDGE_SAMPLE_COUNT = 2500
# The kernel emphasises high cosines: this fraction is linear, and the rest is quadratic.
_KERNEL_LINEAR_FRACTION = 0.1
_RIDGE_PENALTY = 0.1
# Short known samples score lower against everything, including their own writer. A negative power
# of their expected reliability compensates. This is the exponent for a long questioned sample; it
# is smaller for a short one, whose top scores are largely noise.
_LENGTH_COMPENSATION_EXPONENT = 0.35


def estimate_background(samples: Sequence[EncodedSample]) -> Array:
    """Estimate orthogonal directions that different writers in `samples` share, as rows.

    They are principal components of the between-writer similarity, such as a script or a text.
    Each writer has equal weight, regardless of sample count. A row's norm is at most 1, and 0 for
    a single writer.
    """
    # A fixed stride could coincide with the order of the samples, and select only one script.
    indices = np.random.default_rng(0).permutation(len(samples))[:_MAX_BACKGROUND_SAMPLE_COUNT]
    subset_features = [samples[index].features for index in np.sort(indices)]
    embeddings, word_counts = (
        stack_embeddings(subset_features),
        SampleStatistics.from_features(subset_features).word_count,
    )
    cosines = embeddings @ embeddings.T
    same_writer_weights = np.interp(
        cosines / compute_joint_reliability(word_counts[:, None], word_counts),
        (_MAX_DIFFERENT_WRITER_CORRELATION, _MIN_SAME_WRITER_CORRELATION),
        (0, 1),
    )
    writer_shares = 1 / np.maximum(same_writer_weights.sum(axis=1), 1)
    weights = np.sqrt(writer_shares * compute_expected_reliability(word_counts) ** 0.5)
    total = cosines * np.outer(weights, weights)
    eigenvalues, eigenvectors = np.linalg.eigh(total * (1 - same_writer_weights))
    writer_count = weights @ weights
    threshold = _MIN_EIGENVALUE_PER_WRITER * writer_count + _EIGENVALUE_NOISE * writer_count**0.5
    count = np.clip((eigenvalues > threshold).sum(), 1, _MAX_BACKGROUND_DIRECTION_COUNT)
    eigenvalues, components = eigenvalues[: -count - 1 : -1], eigenvectors.T[: -count - 1 : -1]
    shared_fractions = (eigenvalues / (np.vecdot(components @ total, components) + 1e-9)).clip(0, 1)
    directions, _ = np.linalg.qr(((components * weights).astype(np.float32) @ embeddings).T)
    norms = np.sqrt(shared_fractions * (2 - shared_fractions))
    return (directions * norms).T.astype(np.float32)


class WriterScorer:
    """Scores the writers of a gallery after partialling out their shared `background`."""

    def __init__(self, gallery: Gallery, background: Array) -> None:
        self.gallery, self._background = gallery, background
        self._reliabilities = compute_expected_reliability(
            np.maximum(gallery.sum_by_writer(gallery.statistics.word_count), 1)
        )
        # Distinctive handwriting has a higher reliability, and so higher cosines with its writer.
        statistics = gallery.statistics.pool_groups(gallery.starts)
        self._distinctiveness = np.sqrt(
            estimate_reliability(statistics) / compute_expected_reliability(statistics.word_count)
        )
        self._ridge_weights = None
        if len(gallery.writers) < len(gallery.samples) <= _MAX_RIDGE_SAMPLE_COUNT:
            self._ridge_weights = _fit_ridge_weights(gallery, self._background)

    def compute_scores(
        self, questioned: Array, word_counts: Array, similarity: GallerySimilarity
    ) -> Array:
        """Return scores (questioned, writers) for unit embeddings with the given `word_counts`.

        `similarity` has one row per questioned embedding, followed by the background's rows.
        """
        exponents = _LENGTH_COMPENSATION_EXPONENT * np.sqrt(
            compute_expected_reliability(word_counts)
        )
        compensation = self._reliabilities ** -exponents[:, None] / self._distinctiveness
        count, background_cosines = len(questioned), questioned @ self._background.T
        sample_background_cosines = similarity.per_sample[count:].T
        sample_cosines = compute_partial_cosines(
            similarity.per_sample[:count], background_cosines, sample_background_cosines
        )
        if self._ridge_weights is not None:
            scores = _invert_kernel(_apply_kernel(sample_cosines) @ self._ridge_weights)
            return scores * compensation
        writer_cosines = compute_partial_cosines(
            similarity.per_writer[:count], background_cosines, similarity.per_writer[count:].T
        )
        if len(self.gallery.writers) == len(self.gallery.samples):
            return self._expand_queries(sample_cosines, sample_background_cosines) * compensation
        return np.maximum(writer_cosines, self.gallery.max_by_writer(sample_cosines)) * compensation

    def _expand_queries(self, cosines: Array, background_cosines: Array) -> Array:
        """Average each query's `cosines` with those of its close matches (query expansion).

        This brings up a writer's sample in another script or style. The best match keeps its
        score and its rank, and no sample is compared with itself.
        """
        neighbours = np.argsort(-cosines, axis=1)[:, :_MAX_EXPANSION_SAMPLE_COUNT]
        weights = np.interp(np.take_along_axis(cosines, neighbours, 1), _EXPANSION_RAMP, (0, 1))
        if not len(indices := np.unique(neighbours[weights > 0])):
            return cosines
        embeddings = stack_embeddings([self.gallery.samples[index].features for index in indices])
        neighbour_cosines = compute_partial_cosines(
            self.gallery.compute_similarity(embeddings).per_sample,
            background_cosines[indices],
            background_cosines,
        )
        neighbour_cosines[np.arange(len(indices)), indices] = 0
        all_weights = np.zeros_like(cosines)
        np.put_along_axis(all_weights, neighbours, weights, 1)
        expanded = (cosines + all_weights[:, indices] @ neighbour_cosines) / (
            1 + weights.sum(axis=1, keepdims=True) - all_weights
        )
        best = cosines.max(axis=1, keepdims=True)
        return np.where(cosines == best, best, np.minimum(expanded, best))


def compute_partial_cosines(cosines: Array, row_cosines: Array, column_cosines: Array) -> Array:
    """Partial the background out of `cosines`.

    `row_cosines` and `column_cosines` hold each row's and each column's cosines with the
    background directions, with shape (n, directions).
    """
    residual_norms = [
        np.sqrt(np.maximum(1 - np.vecdot(background_cosines, background_cosines), 1e-6))
        for background_cosines in (row_cosines, column_cosines)
    ]
    return (cosines - row_cosines @ column_cosines.T) / np.outer(*residual_norms)


def _fit_ridge_weights(gallery: Gallery, background: Array) -> Array:
    """Fit one-vs-rest weights (samples, writers) by kernel ridge regression.

    Each writer's weights are normalised, so that having many pages gives no advantage.
    """
    embeddings = stack_embeddings([sample.features for sample in gallery.samples])
    background_cosines = embeddings @ background.T
    kernel = _apply_kernel(
        compute_partial_cosines(embeddings @ embeddings.T, background_cosines, background_cosines)
    )
    targets = (gallery.writer_indices[:, None] == np.arange(len(gallery.writers))).astype(
        np.float32
    )
    weights = np.linalg.solve(
        kernel + _RIDGE_PENALTY * np.eye(len(kernel), dtype=np.float32), targets
    )
    squared_norms = ((targets - _RIDGE_PENALTY * weights) * weights).sum(axis=0)
    return weights / np.sqrt(np.maximum(squared_norms, 1e-6))


def _apply_kernel(cosines: Array) -> Array:
    return cosines * (_KERNEL_LINEAR_FRACTION + (1 - _KERNEL_LINEAR_FRACTION) * np.abs(cosines))


def _invert_kernel(scores: Array) -> Array:
    root = np.sqrt(_KERNEL_LINEAR_FRACTION**2 + 4 * (1 - _KERNEL_LINEAR_FRACTION) * np.abs(scores))
    return np.sign(scores) * (root - _KERNEL_LINEAR_FRACTION) / (2 * (1 - _KERNEL_LINEAR_FRACTION))
