"""Verification metrics over arrays of pairs: Cllr, PAV calibration and DET curves.

`is_same_writer` marks same-writer pairs. `log10_lrs` is 0 where an LR was withheld.
"""

__lazy_modules__ = ["scipy.optimize"]

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression

from workbench.core.utils.arrays import Array, Mask


def compute_log_losses(log10_lrs: Array, is_same_writer: Mask) -> Array:
    """Return each pair's loss in bits: log2(1 + 1/LR) if same-writer, else log2(1 + LR)."""
    return np.logaddexp2(0, np.where(is_same_writer, -log10_lrs, log10_lrs) * np.log2(10))


def compute_cllr(log10_lrs: Array, is_same_writer: Mask) -> float:
    """Return the log-likelihood-ratio cost: the mean loss with both classes weighted equally.

    It is 0 for perfect LRs, and 1 if every LR is 1.
    """
    losses = compute_log_losses(log10_lrs, is_same_writer)
    return float(losses[is_same_writer].mean() + losses[~is_same_writer].mean()) / 2


def compute_pav_llrs(log10_lrs: Array, is_same_writer: Mask) -> Array:
    """Return `log10_lrs` optimally recalibrated by pool adjacent violators, in input order."""
    _, ranks, counts = np.unique(log10_lrs, return_inverse=True, return_counts=True)
    posteriors = isotonic_regression(
        np.bincount(ranks, is_same_writer) / counts, weights=counts
    ).x.clip(0, 1)
    with np.errstate(divide="ignore"):
        log10_odds = np.log10(posteriors) - np.log10(1 - posteriors)
    return log10_odds[ranks] - np.log10(is_same_writer.sum() / (~is_same_writer).sum())


@dataclass(frozen=True, eq=False)
class DetCurve:
    """Detection error trade-off: both error rates at each distinct threshold, ascending."""

    false_match_rates: Array
    miss_rates: Array

    @staticmethod
    def from_scores(scores: Array, is_same_writer: Mask) -> DetCurve:
        return DetCurve.from_ranks(
            compute_dense_ranks(scores), is_same_writer, np.ones(len(is_same_writer))
        )

    @staticmethod
    def from_ranks(ranks: Array, is_same_writer: Mask, weights: Array) -> DetCurve:
        """Build the curve from the `ranks` of `compute_dense_ranks` and one weight per pair."""
        cumulative_same = np.concatenate(
            [[0], np.bincount(ranks, weights * is_same_writer).cumsum()]
        )
        cumulative_different = np.concatenate(
            [[0], np.bincount(ranks, weights * ~is_same_writer).cumsum()]
        )
        with np.errstate(invalid="ignore"):
            return DetCurve(
                1 - cumulative_different / cumulative_different[-1],
                cumulative_same / cumulative_same[-1],
            )

    @property
    def equal_error_rate(self) -> float:
        """Rate at which misses equal false matches, interpolated between thresholds."""
        return float(np.interp(0, self.miss_rates - self.false_match_rates, self.miss_rates))


def compute_dense_ranks(values: Array) -> Array:
    """Return the index of each value among the sorted distinct `values`."""
    return np.unique(values, return_inverse=True)[1]
