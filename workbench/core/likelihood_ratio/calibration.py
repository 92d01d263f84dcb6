"""A fitted likelihood ratio model: the mixture, its script reference and its bounds."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields, replace

import numpy as np

from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.embedding.text_amount import (
    MIN_QUESTIONED_WORD_COUNT,
    compute_joint_reliability,
)
from workbench.core.likelihood_ratio.correlation import SamplePairs
from workbench.core.likelihood_ratio.mixture import MixtureModel, PairConditions
from workbench.core.likelihood_ratio.priors import (
    ScriptReference,
    compute_pair_conditions,
    is_printing_against_cursive,
)
from workbench.core.likelihood_ratio.results import CorrelationDensities
from workbench.core.utils.arrays import Array, Mask

BOUND_KNOTS = np.array([0.0, 0.07, 0.13, 0.3, 0.55])
"""Joint reliabilities: nothing, 3 words each, a word and a page, a line and a page, two pages."""

# From this probability, a pair is reported as possibly in two styles or scripts.
_MIN_REPORTED_MISMATCH_PROBABILITY = 0.1
# Releases 0.1.0 and 0.2.0 stored no version and version 2, which were regressions.
_VERSION = 3
_MAX_ABS_LOG10_BOUND = 9
# The plotted correlations always include this range.
_PLOT_RANGE = (-0.3, 1.2)
_PLOT_POINT_COUNT = 76


@dataclass(frozen=True, eq=False)
class Calibration:
    """Converts the correlation of two samples to a log10 likelihood ratio."""

    name: str
    mixture: MixtureModel
    script_reference: ScriptReference
    min_log10_lr: float
    max_log10_lrs: Array
    """Empirical upper bound at each of `BOUND_KNOTS`."""
    mean_impostor_correlation: float

    def compute_conditions(self, pairs: SamplePairs) -> PairConditions:
        return compute_pair_conditions(self.script_reference, pairs)

    def compute_unbounded_log10_lr(
        self, pairs: SamplePairs, *, assume_same_style: bool = False
    ) -> Array:
        """Return the log10 LRs before bounding; `assume_same_style` rules out any mismatch."""
        conditions = self.compute_conditions(pairs)
        if assume_same_style:
            conditions = replace(conditions, mismatch_probability=np.zeros(()))
        return self.mixture.compute_log10_lrs(pairs.cosines / conditions.attenuation, conditions)

    def compute_bounds(
        self, sample_a: SampleStatistics, sample_b: SampleStatistics
    ) -> tuple[Array, Array]:
        """Return the lowest and highest log10 LR that the data support for these word counts."""
        reliabilities = compute_joint_reliability(sample_a.word_count, sample_b.word_count)
        return np.array(self.min_log10_lr), np.interp(
            reliabilities, BOUND_KNOTS, self.max_log10_lrs
        )

    def is_out_of_domain(self, statistics: SampleStatistics) -> Mask:
        """Mark the samples that are probably in capitals or in another script."""
        is_foreign = self.script_reference.compute_foreign_probability(statistics) > 0.5
        return is_foreign & (statistics.word_count >= MIN_QUESTIONED_WORD_COUNT)

    def is_style_mismatch(self, sample_a: SampleStatistics, sample_b: SampleStatistics) -> Mask:
        """Mark the pairs that may be hand printing and cursive, or in two scripts."""
        script = self.script_reference.compute_pair_probabilities(sample_a, sample_b)
        is_script_mismatch = script.mismatch >= _MIN_REPORTED_MISMATCH_PROBABILITY
        return is_script_mismatch | is_printing_against_cursive(sample_a, sample_b)

    def tabulate_densities(self, pairs: SamplePairs, indices: Array) -> list[CorrelationDensities]:
        """Return both densities of the one-dimensional `pairs` at `indices`, for plotting."""
        conditions = self.compute_conditions(pairs)
        correlations = (pairs.cosines / conditions.attenuation)[indices].round(3)
        starts = np.minimum(correlations - 0.1, _PLOT_RANGE[0]).round(1)
        ends = np.maximum(correlations + 0.1, _PLOT_RANGE[1]).round(1)
        grids = np.linspace(starts, ends, _PLOT_POINT_COUNT, axis=1)
        densities = self.mixture.compute_densities(grids, conditions[indices, None])
        same, different = (np.log10(density).round(2).tolist() for density in densities)
        columns = correlations.tolist(), starts.tolist(), ends.tolist()
        return list(
            map(
                CorrelationDensities, *columns, map(tuple, same), map(tuple, different), strict=True
            )
        )

    def to_arrays(self) -> dict[str, Array]:
        """Return the parameters under their keys in a model file."""
        reference = self.script_reference
        return {
            "calibration_version": np.array(_VERSION, "<i8"),
            "calibration_name": np.array(self.name),
            "calibration_mixture": np.array(astuple(self.mixture)),
            "calibration_script": np.append(reference.weights, reference.offset),
            "calibration_lowest": np.array(self.min_log10_lr),
            "calibration_highest": self.max_log10_lrs,
            "calibration_impostor_correlation": np.array(self.mean_impostor_correlation),
        }

    @staticmethod
    def from_arrays(arrays: Mapping[str, Array]) -> Calibration | None:
        """Return None if `arrays` holds no current calibration; raise `ValueError` if invalid."""
        if arrays.get("calibration_version") != _VERSION:
            return None

        def read_array(name: str, *expected_shape: int) -> Array:
            array = arrays[key := f"calibration_{name}"].astype(float)
            if array.shape != expected_shape:
                raise ValueError(f"{key} has shape {array.shape}, expected {expected_shape}")
            if not np.isfinite(array).all():
                raise ValueError(f"{key} contains NaN or infinity")
            return array

        lower, upper = float(read_array("lowest")), read_array("highest", len(BOUND_KNOTS))
        if not lower <= 0 <= upper.min() or max(-lower, upper.max()) > _MAX_ABS_LOG10_BOUND:
            raise ValueError(f"invalid log10 bounds: from {lower} to {upper}")
        script = read_array("script", 3)
        return Calibration(
            str(arrays["calibration_name"]),
            MixtureModel(*read_array("mixture", len(fields(MixtureModel))).tolist()),
            ScriptReference(script[:2], float(script[2])),
            lower,
            upper,
            float(read_array("impostor_correlation")),
        )
