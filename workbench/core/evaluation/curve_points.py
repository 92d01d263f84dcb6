"""Validation curves, downsampled so that they can be stored with the metrics."""

__lazy_modules__ = ["scipy.special"]

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from workbench.core.evaluation.aggregation import ValidationResult
from workbench.core.evaluation.metrics import DetCurve, compute_pav_llrs
from workbench.core.utils.arrays import Array

DET_RANGE = 0.0001, 0.8
"""Minimum and maximum rate shown on the DET plot."""
# In standard deviations, the unit of the DET axes. About one pixel of the plot.
_DET_PROBIT_STEP = 0.02
# An examiner reviews at most this many candidates.
_MAX_RANK = 20
# Number of points on an LR curve, independent of the number of pairs.
_LR_CURVE_POINT_COUNT = 400

CurveValues = tuple[float, ...]


@dataclass(frozen=True)
class ValidationCurves:
    """Points of all validation plots; a curve that is undefined is empty.

    Case files store these fields by name, so they must not be renamed.
    """

    top_k: CurveValues
    of_signatures: bool = False
    false_matches: CurveValues = ()
    misses: CurveValues = ()
    """Miss rates at the vertices of the DET curve, paired with `false_matches`."""
    reach: float = 0.0
    """The next three fields are sampled at evenly spaced log10 LRs in [-reach, reach]."""
    same_reaching: CurveValues = ()
    different_reaching: CurveValues = ()
    borne_out: tuple[float | None, ...] = ()
    """PAV-calibrated log10 LRs; None outside the range of the observed LRs."""

    @property
    def log10_lr_grid(self) -> Array:
        return np.linspace(-self.reach, self.reach, len(self.same_reaching))

    @staticmethod
    def from_validation(validation: ValidationResult) -> ValidationCurves:
        """Compute the curves of `validation` in one pass over its pairs."""
        pairs = validation.pairs
        curves = ValidationCurves(
            _round_values(validation.top_k_accuracies[:_MAX_RANK]),
            validation.is_verification,
        )
        if not pairs.has_both_classes:
            return curves
        false_matches, misses = map(
            _round_values,
            _downsample_det_curve(DetCurve.from_scores(pairs.scores, pairs.is_same_writer)),
        )
        curves = replace(curves, false_matches=false_matches, misses=misses)
        if pairs.is_withheld.all():
            return curves
        log10_lr_limit = round(float(np.abs(pairs.log10_lrs).max()) + 0.3, 3)
        log10_lr_grid = np.linspace(-log10_lr_limit, log10_lr_limit, _LR_CURVE_POINT_COUNT)
        same_writer_fractions, different_writer_fractions = (
            1
            - np.searchsorted(np.sort(pairs.log10_lrs[class_mask]), log10_lr_grid)
            / class_mask.sum()
            for class_mask in (pairs.is_same_writer, ~pairs.is_same_writer)
        )
        unique_log10_lrs, first_indices = np.unique(pairs.log10_lrs, return_index=True)
        pav_log10_lrs = compute_pav_llrs(pairs.log10_lrs, pairs.is_same_writer)[first_indices].clip(
            -log10_lr_limit, log10_lr_limit
        )
        calibrated_log10_lrs = _round_values(
            np.interp(log10_lr_grid, unique_log10_lrs, pav_log10_lrs, left=np.nan, right=np.nan)
        )
        return replace(
            curves,
            reach=log10_lr_limit,
            same_reaching=_round_values(same_writer_fractions),
            different_reaching=_round_values(different_writer_fractions),
            borne_out=tuple(None if np.isnan(value) else value for value in calibrated_log10_lrs),
        )


def _downsample_det_curve(det_curve: DetCurve) -> Array:
    """Return both rates (2, n) at the curve's vertices, with at most one point per plot pixel."""
    # Lazy import: SciPy takes 0.25 s to load, and a report only reads stored curves.
    is_rising = np.diff(det_curve.miss_rates) > 0
    is_vertex = np.append(is_rising, True) | np.insert(is_rising, 0, True)
    rates = np.array([det_curve.false_match_rates, det_curve.miss_rates])[:, is_vertex]
    pixels = np.rint(ndtri(rates.clip(*DET_RANGE)) / _DET_PROBIT_STEP)
    return rates[:, np.insert(np.diff(pixels).any(axis=0), 0, True)]


def _round_values(values: Array) -> CurveValues:
    return tuple(float(f"{value:.4g}") for value in values)
