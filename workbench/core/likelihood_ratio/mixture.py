"""Generative model of the correlation under the same-writer and different-writer propositions.

Two samples share a fraction of what repeats within each: 0 for unrelated writers, and 1 for one
writer in one style. Each fraction in `SHARED_FRACTIONS` gives a Student's t distribution of the
correlation, which moves up if both samples contain the same text. The two propositions are mixtures
of these same components, and differ only in their weights.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.core.utils.arrays import Array

SHARED_FRACTIONS = np.array([0, 0.2, 0.4, 0.6, 0.8, 1, 1.13])
"""The last is one writer whose samples also share a confounder."""
DEGREES_OF_FREEDOM = 19
MAX_STYLE_CHANGE_WEIGHT = 0.5
"""Probability that one writer's two styles or scripts look like two writers: the LR's floor."""
_SCALE_RANGE, _WEIGHT_RANGE = (0.001, 1.0), (0.001, MAX_STYLE_CHANGE_WEIGHT)
PARAMETER_RANGES = (
    *((-0.2, 0.6), *[_SCALE_RANGE] * 3),
    *((0.61, 1.1), *[_SCALE_RANGE] * 3),
    *[_WEIGHT_RANGE] * 3,
)
"""Valid range of each field of `MixtureModel`."""

# Weights over `SHARED_FRACTIONS`. Two writers with a weak confounder (a school or a related script)
# or a strong one (an unrelated script or a degradation):
_WEAK_CONFOUNDER_WEIGHTS = np.array([0.05, 0.55, 0.4, 0, 0, 0, 0])
_STRONG_CONFOUNDER_WEIGHTS = np.array([0, 0.25, 0.42, 0.28, 0.05, 0, 0])
# One writer whose samples are only partly alike, for no visible reason or in two styles or scripts:
_PARTIAL_WEIGHTS = np.array([0, 0, 0.2, 0.3, 0.5, 0, 0])
_MISMATCHED_WEIGHTS = np.array([0, 0.2, 0.3, 0.2, 0.1, 0.1, 0.1])
# One writer in one style, without and with a strong confounder:
_IDENTICAL_WEIGHTS = np.array([0, 0, 0, 0, 0, 1, 0])
_CONFOUNDED_IDENTICAL_WEIGHTS = np.array([0, 0, 0, 0, 0, 0.15, 0.85])
# Two writers of the reference population share one of this many lowest fractions.
_POPULATION_COMPONENT_COUNT = 3
# Beyond the outer components' means, the LR is monotonic for about this many standard deviations.
_MONOTONIC_STD_COUNT = 1.0
# How far each component's text gain is the same writer's. A common script gives no common habits
# of forming whole words.
_WORD_FORM_FRACTIONS = np.array([0, 0.2, 0.2, 0.4, 0.5, 1, 1])
# An intermediate component stands for a range of fractions, which adds to its standard deviation.
_SMOOTHING_STDS = np.array([0, 0.035, 0.035, 0.035, 0.035, 0, 0])
# Standard deviation of the shift caused by the same text, relative to its mean.
_SHARED_TEXT_RELATIVE_STD = 0.7
_T_NORMALIZER = math.gamma((DEGREES_OF_FREEDOM + 1) / 2) / (
    math.gamma(DEGREES_OF_FREEDOM / 2) * math.sqrt(DEGREES_OF_FREEDOM * math.pi)
)


@dataclass(frozen=True, eq=False)
class PairConditions:
    """What is known of some pairs apart from their correlation. The arrays broadcast."""

    attenuation: Array
    """Square root of the product of both reliabilities."""
    text_overlap: Array
    """Correlation that the same text would add if it looked the same in any handwriting."""
    shared_text_probability: Array
    weak_confounder_probability: Array
    """Probability that two writers would share a school or a script related to the reference."""
    strong_confounder_probability: Array
    """Probability that they would share an unrelated script or a degradation."""
    mismatch_probability: Array
    """Probability that the samples differ in style, script or degradation."""

    def __getitem__(self, index: Any) -> PairConditions:
        return PairConditions(
            *(array[index] for array in np.broadcast_arrays(*vars(self).values()))
        )


@dataclass(frozen=True)
class MixtureModel:
    """The fitted parameters of the components with shared fractions 0 and 1, and three weights.

    The other components are interpolated: the mean in the fraction, and the variance in its
    square. A variance is std² + noise² (1 / attenuation² - 1). A text gain is the cosine
    of the same words, by two writers or by one.
    """

    different_mean: float
    different_std: float
    different_noise: float
    different_text_gain: float
    same_mean: float
    same_std: float
    same_noise: float
    same_text_gain: float
    similarity_decay: float
    """Ratio of the weights of consecutive shared fractions among the reference population."""
    partial_weight: float
    """Probability that one writer's samples are only partly alike."""
    style_change_weight: float
    """Probability that one writer's samples look like those of two writers."""

    def __post_init__(self) -> None:
        for (name, value), (low, high) in zip(vars(self).items(), PARAMETER_RANGES, strict=True):
            if not low - 1e-6 <= value <= high + 1e-6:
                raise ValueError(f"{name} must be from {low} to {high}, got {value}")

    def compute_densities(
        self, correlations: Array, conditions: PairConditions
    ) -> tuple[Array, Array]:
        """Return the density of `correlations` for the same writer and for different writers."""
        components = _mix(
            self._compute_components(correlations, conditions.attenuation, np.zeros(())),
            self._compute_components(correlations, conditions.attenuation, conditions.text_overlap),
            conditions.shared_text_probability[..., None],
        )
        weights = self.similarity_decay ** np.arange(_POPULATION_COMPONENT_COUNT)
        different = components[..., :_POPULATION_COMPONENT_COUNT] @ (weights / weights.sum())
        for confounder_weights, probability in (
            (_WEAK_CONFOUNDER_WEIGHTS, conditions.weak_confounder_probability),
            (_STRONG_CONFOUNDER_WEIGHTS, conditions.strong_confounder_probability),
        ):
            different = _mix(different, components @ confounder_weights, probability)
        mismatch = conditions.mismatch_probability
        identical = _mix(
            components @ _IDENTICAL_WEIGHTS,
            components @ _CONFOUNDED_IDENTICAL_WEIGHTS,
            conditions.strong_confounder_probability,
        )
        usual = _mix(identical, components @ _PARTIAL_WEIGHTS, self.partial_weight)
        recognizable = _mix(usual, components @ _MISMATCHED_WEIGHTS, mismatch)
        change_weight = _mix(self.style_change_weight, MAX_STYLE_CHANGE_WEIGHT, mismatch)
        return _mix(recognizable, different, change_weight), different

    def clip_correlations(self, correlations: Array, conditions: PairConditions) -> Array:
        """Clip to the range in which the LR rises; in the tails it would return toward 1."""
        means, variances = self._compute_moments(conditions.attenuation, np.zeros(()))
        text_means, _ = self._compute_moments(conditions.attenuation, conditions.text_overlap)
        margins = _MONOTONIC_STD_COUNT * np.sqrt(variances)
        maximum = np.maximum(means[..., -1] + margins[..., -1], text_means[..., -1])
        return np.clip(correlations, means[..., 0] - margins[..., 0], maximum)

    def compute_log10_lrs(self, correlations: Array, conditions: PairConditions) -> Array:
        """Return the unbounded log10 likelihood ratios."""
        clipped = self.clip_correlations(correlations, conditions)
        same, different = self.compute_densities(clipped, conditions)
        return np.log10(same / different)

    def _compute_moments(self, attenuation: Array, text_overlap: Array) -> tuple[Array, Array]:
        """Return the location and squared scale (..., fractions) of each component."""
        gains = _mix(self.different_text_gain, self.same_text_gain, _WORD_FORM_FRACTIONS)
        shifts, noise = gains * text_overlap[..., None], 1 / attenuation[..., None] ** 2 - 1
        variances = _mix(
            self.different_std**2 + self.different_noise**2 * noise,
            self.same_std**2 + self.same_noise**2 * noise,
            SHARED_FRACTIONS.clip(max=1) ** 2,
        )
        means = _mix(self.different_mean, self.same_mean, SHARED_FRACTIONS)
        return means + shifts, variances + _SMOOTHING_STDS**2 + (
            _SHARED_TEXT_RELATIVE_STD * shifts
        ) ** 2

    def _compute_components(
        self, correlations: Array, attenuation: Array, text_overlap: Array
    ) -> Array:
        """Return the density (..., fractions) of each component."""
        means, variances = self._compute_moments(attenuation, text_overlap)
        squares = (correlations[..., None] - means) ** 2 / variances
        kernels = (1 + squares / DEGREES_OF_FREEDOM) ** (-(DEGREES_OF_FREEDOM + 1) / 2)
        return _T_NORMALIZER * kernels / np.sqrt(variances)


def _mix(first: Array | float, second: Array | float, weight: Array | float) -> Array:
    return np.asarray((1 - weight) * first + weight * second)
