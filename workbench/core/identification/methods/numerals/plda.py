"""Probabilistic linear discriminant analysis (PLDA) of one digit's descriptors.

This is the two-covariance model (Ioffe 2006), with length normalisation. In the projected space the
variance within a writer is 1 in every dimension, and the variance between writers is diagonal.
"""

from dataclasses import dataclass

import numpy as np

from workbench.core.utils.arrays import Array

# Fraction of a writer's variance that all digits of one sample share, so that averaging cannot
# remove it. Assumed: CSAFE's pages repeat too few digits to estimate it.
_SAMPLE_VARIANCE_FRACTION = 0.4


@dataclass(frozen=True, eq=False)
class Plda:
    """The model of one digit."""

    mean: Array
    projection: Array
    """Shape (descriptor size, dimensions)."""
    between_variances: Array

    def project(self, descriptors: Array) -> Array:
        """Return the embeddings of `descriptors`, scaled to the length that the model expects."""
        return _normalize((descriptors - self.mean) @ self.projection, 1 + self.between_variances)

    def compute_log_lrs(
        self, means_a: Array, counts_a: Array, means_b: Array, counts_b: Array
    ) -> Array:
        """Return natural log LRs of the same writer against different writers.

        `means_a` (..., dimensions) are means of `counts_a` (...) embeddings; likewise for b. The
        result is symmetric in a and b, and all arguments broadcast.
        """
        between = self.between_variances
        total_a, total_b = (
            between + _compute_mean_variance(counts)[..., None] for counts in (counts_a, counts_b)
        )
        # A mean of many embeddings is short, which would make any two writers look alike.
        means_a, means_b = _normalize(means_a, total_a), _normalize(means_b, total_b)
        conditional = total_a - between**2 / total_b
        residuals = means_a - between / total_b * means_b
        terms = np.log(total_a / conditional) + means_a**2 / total_a - residuals**2 / conditional
        return 0.5 * terms.sum(axis=-1)


def _normalize(vectors: Array, variances: Array) -> Array:
    """Scale `vectors` to the Mahalanobis length that `variances` predict. Zero stays zero."""
    return vectors / np.sqrt(np.mean(vectors**2 / variances, axis=-1, keepdims=True) + 1e-12)


def _compute_mean_variance(counts: Array) -> Array:
    return _SAMPLE_VARIANCE_FRACTION + (1 - _SAMPLE_VARIANCE_FRACTION) / np.maximum(counts, 1)
