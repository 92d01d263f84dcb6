"""Disattenuated correlation of two samples, the statistic on which an LR is based.

A unit embedding is the sum of a component that repeats throughout the sample (the writer and any
confounders) and text-dependent noise. Its reliability is the repeating component's fraction of the
squared norm. The cosine of two embeddings divided by the square root of the product of their
reliabilities estimates the correlation of the repeating components (Spearman's correction for
attenuation). For one writer it is near 1, regardless of word count, script or the rarity of the
handwriting.
"""

from dataclasses import dataclass, replace

import numpy as np

from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.embedding.text_amount import HALF_RELIABILITY_WORD_COUNT
from workbench.core.utils.arrays import Array, Mask

# At this word count, the measured and the expected reliability have equal weight.
_SHRINKAGE_WORD_COUNT = 8.0
_MAX_RELIABILITY = 0.95


@dataclass(frozen=True, eq=False)
class SamplePairs:
    """Pairs of samples; `cosines` and the arrays of both samples' statistics must broadcast."""

    cosines: Array
    sample_a: SampleStatistics
    sample_b: SampleStatistics
    is_partial: Mask | bool = False
    """True where the component shared with other writing in the script has been partialled out."""

    def compute_correlations(self) -> Array:
        """Return cosine / sqrt(reliability_a * reliability_b)."""
        return self.cosines / self.compute_attenuation()

    def compute_attenuation(self) -> Array:
        """Return Spearman's attenuation factor, sqrt(reliability_a * reliability_b).

        The measured reliability of a short sample is noisy, so it is shrunk toward the value
        expected for its word count, given the per-word reliability of both samples pooled.
        """
        samples = self.sample_a, self.sample_b
        weights = [_compute_measurement_weight(sample) for sample in samples]
        log_odds_per_word = [
            np.log(_compute_odds(estimate_reliability(sample)) / sample.word_count)
            for sample in samples
        ]
        weighted_log_odds = sum(
            weight**2 * log_odds
            for weight, log_odds in zip(weights, log_odds_per_word, strict=True)
        )
        pooled_half_word_count = np.exp(-weighted_log_odds / (weights[0] ** 2 + weights[1] ** 2))
        reliability_a, reliability_b = (
            estimate_reliability(sample, pooled_half_word_count) for sample in samples
        )
        return np.sqrt(reliability_a * reliability_b)

    def partial_out(
        self, cosines_a: Array, cosines_b: Array, where: Mask | bool = True
    ) -> SamplePairs:
        """Return the partial correlations given a direction with these cosines to each sample."""
        cosines_a, cosines_b = cosines_a * where, cosines_b * where
        residual_norm = np.sqrt((1 - cosines_a**2) * (1 - cosines_b**2))
        cosines = (self.cosines - cosines_a * cosines_b) / residual_norm
        return SamplePairs(
            cosines,
            _remove_component(self.sample_a, cosines_a),
            _remove_component(self.sample_b, cosines_b),
            is_partial=where,
        )


def estimate_reliability(
    statistics: SampleStatistics,
    half_reliability_word_count: Array | float = HALF_RELIABILITY_WORD_COUNT,
) -> Array:
    """Return the measured reliability, shrunk toward its expected value for short samples.

    The expected value is word_count / (word_count + half_reliability_word_count).
    """
    measured_reliability, weight = (
        statistics.reliability.clip(0, _MAX_RELIABILITY),
        _compute_measurement_weight(statistics),
    )
    return weight * measured_reliability + (1 - weight) * statistics.word_count / (
        statistics.word_count + half_reliability_word_count
    )


def _compute_measurement_weight(statistics: SampleStatistics) -> Array:
    return statistics.word_count / (statistics.word_count + _SHRINKAGE_WORD_COUNT)


def _compute_odds(probability: Array) -> Array:
    return probability / (1 - probability)


def _remove_component(statistics: SampleStatistics, cosines: Array) -> SampleStatistics:
    return replace(statistics, reliability=(statistics.reliability - cosines**2) / (1 - cosines**2))
