"""95% confidence intervals by bootstrap over writers, since a writer's errors correlate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.utils.arrays import Array, Mask

# With this count, interval limits vary between seeds by a few percent of the interval width.
_RESAMPLE_COUNT = 1000
_Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """A point estimate with an optional 95% interval. The fields are JSON output keys."""

    value: float
    low: float | None = None
    high: float | None = None
    count: int | None = None
    """For a rate, the numerator; `of` is the denominator."""
    of: int | None = None


class WriterBootstrap:
    """Resamples writers with replacement, using the same resamples for every metric."""

    def __init__(self, writers: Sequence[str]) -> None:
        self.index_by_writer = {writer: index for index, writer in enumerate(writers)}
        probabilities = np.full(len(writers), 1 / len(writers))
        self.resample_counts = np.random.default_rng(0).multinomial(
            len(writers), probabilities, _RESAMPLE_COUNT
        )

    def compute_means(self, values: Array, writers_a: Array, writers_b: Array) -> Array:
        """Return the mean of `values` in each resample.

        `writers_a` and `writers_b` hold each value's two writer indices, which may be equal.
        """
        return _divide_or_nan(
            self._compute_sums(values, writers_a, writers_b),
            self._compute_sums(np.ones(len(writers_a)), writers_a, writers_b),
        )

    def _compute_sums(self, values: Array, writers_a: Array, writers_b: Array) -> Array:
        writer_count = len(self.index_by_writer)
        pair_sums = np.bincount(
            writers_a * writer_count + writers_b, values, writer_count * writer_count
        ).reshape(writer_count, writer_count)
        same_writer_sums = pair_sums.diagonal().copy()
        np.fill_diagonal(pair_sums, 0)
        return self.resample_counts @ same_writer_sums + (
            (self.resample_counts @ pair_sums) * self.resample_counts
        ).sum(axis=1)

    def estimate_rate(
        self, event_mask: Mask, writers_a: Array, writers_b: Array, sample_count: int
    ) -> Estimate | None:
        """Estimate the rate of `event_mask` over events from `sample_count` questioned samples.

        A bootstrap cannot reflect errors that were never observed, so the interval is widened to
        contain the Wilson interval for `sample_count` independent samples. Returns None if there
        are no events.
        """
        if not len(event_mask):
            return None
        value = float(event_mask.mean())
        bootstrap_estimate = create_percentile_estimate(
            value, self.compute_means(event_mask, writers_a, writers_b)
        )
        centre = (value + _Z_95**2 / (2 * sample_count)) / (1 + _Z_95**2 / sample_count)
        half_width = (
            _Z_95
            * np.sqrt(value * (1 - value) * sample_count + _Z_95**2 / 4)
            / (sample_count + _Z_95**2)
        )
        limits = np.clip(
            [
                centre - half_width,
                centre + half_width,
                bootstrap_estimate.low,
                bootstrap_estimate.high,
            ],
            0,
            1,
        )
        return Estimate(
            value, float(limits.min()), float(limits.max()), int(event_mask.sum()), len(event_mask)
        )


def create_percentile_estimate(value: float, replicates: Array) -> Estimate:
    """Return `value` with the 2.5th and 97.5th percentiles of `replicates`, ignoring NaN."""
    low, high = np.nanpercentile(np.append(replicates, value), [2.5, 97.5])
    return Estimate(value, min(float(low), value), max(float(high), value))


def _divide_or_nan(sums: Array, counts: Array) -> Array:
    return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
