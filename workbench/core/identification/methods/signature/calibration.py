"""Calibration from a signature match to a likelihood ratio, and bounds on that ratio."""

import hashlib
from collections.abc import Sequence
from functools import cache

import msgspec
import numpy as np

from workbench.core.identification.methods.signature.matching import SignatureMatch
from workbench.core.utils.arrays import Array
from workbench.core.utils.resources import get_resource_path

CALIBRATION_FILE = "signature_calibration.json"
MIN_KNOWN_COUNT = 3
MIN_COMPLEXITY = 8
"""In half turns of the pen. The simplest training signature has 9."""

# The calibration used at most ten known signatures per person and 296 genuine questioned ones,
# which support no LR beyond about 300 or 1/300. Fewer known signatures show less of a person's
# variation.
_KNOWN_COUNT_KNOTS, _MAX_LR_BY_KNOWN_COUNT = (3, 5, 8, 10), (30, 100, 200, 300)
# In training, the simulations accepted as genuine were of signatures with under 20 half turns.
_COMPLEXITY_KNOTS, _MAX_LR_BY_COMPLEXITY = (MIN_COMPLEXITY, 15, 25), (3, 20, 300)
# Within-person standard deviation of log size in the training set.
_LOG_SIZE_STD = 0.086
# A small signature box or a reduced copy also changes the size, so its influence is capped.
_MAX_SIZE_Z_SCORE = 3
# A larger difference is more likely caused by a wrong resolution or an enlarged copy.
_MAX_LOG_SIZE_DIFFERENCE = np.log(1.8)


class SignatureCalibration(msgspec.Struct, frozen=True):
    """Class-balanced logistic regression of genuine signatures against skilled simulations.

    log10 LR = (1 - shrinkage / known_count) * weights . compute_regressors(...). The fields are
    stored as JSON by name.
    """

    name: str
    weights: tuple[float, ...]
    shrinkage: float

    def compute_log10_lr(
        self,
        match: SignatureMatch,
        median_dissimilarity: float,
        size_deviation: float | None = None,
    ) -> float:
        """Return the unbounded log10 LR; the parameters are those of `compute_regressors`."""
        scale = 1 - self.shrinkage / get_capped_known_count(match)
        return float(
            scale * compute_regressors(match, median_dissimilarity, size_deviation) @ self.weights
        )

    @property
    def sha256(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()


def compute_regressors(
    match: SignatureMatch, median_dissimilarity: float, size_deviation: float | None
) -> Array:
    """Return the regression inputs for `match`.

    `median_dissimilarity` is that among the known signatures, and `size_deviation` comes from
    `compute_size_deviation`. The term 1 / known_count corrects for a known signature being matched
    against one fewer signature than a questioned one.
    """
    size_terms = (0, 0) if size_deviation is None else (size_deviation, 1)
    return np.array(
        [
            match.dissimilarity,
            match.log_distortion,
            median_dissimilarity,
            *size_terms,
            1 / get_capped_known_count(match),
            1,
        ]
    )


def get_capped_known_count(match: SignatureMatch) -> int:
    """Return the number of known signatures in `match`, capped at the calibration's maximum."""
    return min(len(match.distortions), _KNOWN_COUNT_KNOTS[-1])


def compute_size_deviation(size: float, known_sizes: Sequence[float]) -> float | None:
    """Return log(1 + z²), where z is the z-score of log `size` among `known_sizes`.

    Sizes are `SignatureMatch.size` at a common physical scale. The variance is pooled with the
    population variance, since a few signatures estimate it poorly. Returns None if size is no
    evidence.
    """
    if len(known_sizes) < MIN_KNOWN_COUNT:
        return None
    log_sizes = np.log(known_sizes)
    log_difference, variance = (
        np.log(size) - np.median(log_sizes),
        (log_sizes.var(ddof=1) + _LOG_SIZE_STD**2) / 2,
    )
    if abs(log_difference) > _MAX_LOG_SIZE_DIFFERENCE:
        return None
    return float(np.log1p(min(log_difference**2 / variance, _MAX_SIZE_Z_SCORE**2)))


def compute_known_count_bound(known_count: int) -> float:
    """Return the maximum absolute log10 LR for `known_count` known signatures."""
    return float(np.log10(np.interp(known_count, _KNOWN_COUNT_KNOTS, _MAX_LR_BY_KNOWN_COUNT)))


def compute_complexity_bound(complexity: float) -> float:
    """Return the maximum log10 LR for a signature with `complexity` half turns."""
    return float(np.interp(complexity, _COMPLEXITY_KNOTS, np.log10(_MAX_LR_BY_COMPLEXITY)))


@cache
def load_bundled_calibration() -> SignatureCalibration:
    return msgspec.json.decode(
        get_resource_path(CALIBRATION_FILE).read_bytes(), type=SignatureCalibration
    )
