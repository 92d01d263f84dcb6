"""Prior weights of the mixture's components, from what each sample shows on its own.

The constants are design choices, not fitted values. They were chosen on the fit writers of CSAFE,
CREMMA, IAM, ICDAR 2013 and KHATT.
"""

from dataclasses import dataclass

import numpy as np

from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.likelihood_ratio.correlation import SamplePairs, estimate_reliability
from workbench.core.likelihood_ratio.mixture import PairConditions
from workbench.core.utils.arrays import Array, Mask

# Probabilities of a weak and of a strong confounder that the script classifier cannot see.
MIN_WEAK_CONFOUNDER_PROBABILITY = 0.1
MIN_STRONG_CONFOUNDER_PROBABILITY = 0.01
# Two short samples are often one dictated phrase. As the text overlap rises over the first range,
# from about 13 words to 5, the probability of the same text rises over the second.
_TEXT_OVERLAP_RAMP = (3.0, 8.0)
_SHARED_TEXT_PROBABILITIES = (0.2, 0.95)
# Mean and standard deviation of a page's script distance in each class: the reference script, a
# related script or capitals, and unrelated scripts on either side.
_SCRIPT_MEANS = np.array([0.0, 2.3, 6.5, -8.0])
_SCRIPT_STDS = np.array([1.0, 0.8, 1.5, 2.0])
_SCRIPT_PRIORS = np.array([0.7, 0.22, 0.04, 0.04])
# Variance that the choice of words adds to the script distance of a single word.
_SCRIPT_VARIANCE_PER_WORD = 3.0
# Prior odds that two samples are in different scripts.
_SCRIPT_MISMATCH_ODDS = 0.04
# Cursiveness is about 0.3 for hand printing and 1 for cursive. Two samples are in these two styles
# if they differ by more than the first value and one is below the second.
_MIN_STYLE_DIFFERENCE = 0.62
_MAX_PRINTING_CURSIVENESS = 0.6
# Fully joined hands keep closest to a school's model: two fit writers of CSAFE or IAM correlate
# twice as much if both are. As the lesser cursiveness rises over this range, the probability of a
# strong confounder rises to the second value.
_COPYBOOK_RAMP = (0.9, 1.15)
_COPYBOOK_PROBABILITY = 0.2
# Over these ranges, the lesser degradation of two samples comes to be a certain confounder, and
# the greater a certain mismatch.
_SHARED_DEGRADATION_RAMP = (0.02, 0.08)
_DEGRADATION_MISMATCH_RAMP = (0.14, 0.18)


@dataclass(frozen=True, eq=False)
class ScriptProbabilities:
    """Posterior probabilities for pairs of samples; the remainder is the reference script."""

    both_related: Array
    both_unrelated: Array
    mismatch: Array


@dataclass(frozen=True, eq=False)
class ScriptReference:
    """Linear map from the script classifier's two logits to a standardised script distance.

    On the calibration pages the distance has mean 0 and standard deviation 1.
    """

    weights: Array
    offset: float

    @staticmethod
    def fit(pages: SampleStatistics) -> ScriptReference:
        """Weight both logits equally, in units of their standard deviation on `pages`."""
        logits = _stack_script_logits(pages)
        weights = -1 / (logits.std(axis=0) + 1e-6)
        weights /= (logits @ weights).std() + 1e-6
        return ScriptReference(weights.round(4), round(-float(np.median(logits @ weights)), 4))

    def compute_likelihoods(self, statistics: SampleStatistics) -> Array:
        """Return the relative likelihood (..., classes) of each script class."""
        distances = _stack_script_logits(statistics) @ self.weights + self.offset
        variances = _SCRIPT_STDS**2 + _SCRIPT_VARIANCE_PER_WORD / statistics.word_count[..., None]
        logs = -((distances[..., None] - _SCRIPT_MEANS) ** 2 / variances + np.log(variances)) / 2
        return np.exp(logs - logs.max(axis=-1, keepdims=True))

    def compute_foreign_probability(self, statistics: SampleStatistics) -> Array:
        """Return the probability that each sample is not in the reference script."""
        posteriors = self.compute_likelihoods(statistics) * _SCRIPT_PRIORS
        return 1 - posteriors[..., 0] / posteriors.sum(axis=-1)

    def compute_pair_probabilities(
        self, sample_a: SampleStatistics, sample_b: SampleStatistics
    ) -> ScriptProbabilities:
        """Return the probabilities that the samples share a script class, or differ in it."""
        likelihoods_a, likelihoods_b = map(self.compute_likelihoods, (sample_a, sample_b))
        weighted_a, weighted_b = likelihoods_a * _SCRIPT_PRIORS, likelihoods_b * _SCRIPT_PRIORS
        common = weighted_a * likelihoods_b
        different = _SCRIPT_MISMATCH_ODDS * (
            weighted_a.sum(axis=-1) * weighted_b.sum(axis=-1) - np.vecdot(weighted_a, weighted_b)
        )
        total = common.sum(axis=-1) + different
        return ScriptProbabilities(
            common[..., 1] / total, common[..., 2:].sum(axis=-1) / total, different / total
        )


def compute_pair_conditions(
    script_reference: ScriptReference, pairs: SamplePairs
) -> PairConditions:
    """Return everything that the mixture needs to know of `pairs` besides their correlation."""
    sample_a, sample_b = pairs.sample_a, pairs.sample_b
    script = script_reference.compute_pair_probabilities(sample_a, sample_b)
    degradations = sample_a.degradation, sample_b.degradation
    cursiveness = np.minimum(sample_a.cursiveness, sample_b.cursiveness)
    text_overlap = _compute_text_overlap(sample_a, sample_b)
    return PairConditions(
        pairs.compute_attenuation(),
        text_overlap,
        np.interp(text_overlap, _TEXT_OVERLAP_RAMP, _SHARED_TEXT_PROBABILITIES),
        _combine_probabilities(
            MIN_WEAK_CONFOUNDER_PROBABILITY, np.where(pairs.is_partial, 0, script.both_related)
        ),
        _combine_probabilities(
            MIN_STRONG_CONFOUNDER_PROBABILITY,
            np.where(pairs.is_partial, 0, script.both_unrelated),
            np.interp(cursiveness, _COPYBOOK_RAMP, (0, _COPYBOOK_PROBABILITY)),
            np.interp(np.minimum(*degradations), _SHARED_DEGRADATION_RAMP, (0, 1)),
        ),
        _combine_probabilities(
            script.mismatch,
            is_printing_against_cursive(sample_a, sample_b),
            np.interp(np.maximum(*degradations), _DEGRADATION_MISMATCH_RAMP, (0, 1)),
        ),
    )


def is_printing_against_cursive(sample_a: SampleStatistics, sample_b: SampleStatistics) -> Mask:
    """Mark the pairs in which one sample is hand printing and the other cursive."""
    values = sample_a.cursiveness, sample_b.cursiveness
    is_printing = np.minimum(*values) < _MAX_PRINTING_CURSIVENESS
    return is_printing & (np.abs(values[0] - values[1]) > _MIN_STYLE_DIFFERENCE)


def _compute_text_overlap(sample_a: SampleStatistics, sample_b: SampleStatistics) -> Array:
    """Return the correlation due to text, if the shorter text recurred exactly in the longer.

    A sample's ratio of text variance to writer variance is (1 - reliability) / reliability, times
    the number of times that its text is repeated.
    """
    text_a, text_b = (
        (1 / estimate_reliability(sample) - 1) * sample.word_count / sample.distinct_word_count
        for sample in (sample_a, sample_b)
    )
    counts = sample_a.distinct_word_count, sample_b.distinct_word_count
    return np.sqrt(text_a * text_b * np.minimum(*counts) / np.maximum(*counts))


def _stack_script_logits(statistics: SampleStatistics) -> Array:
    family_score = np.clip(statistics.script_family_score, 1e-9, 1 - 1e-9)
    return np.stack([np.log(family_score / (1 - family_score)), statistics.same_script_logit], -1)


def _combine_probabilities(*probabilities: Array | float) -> Array:
    """Return the probability that at least one of several independent events occurs."""
    return 1 - np.prod(
        np.broadcast_arrays(*(1 - np.asarray(p, float) for p in probabilities)), axis=0
    )
