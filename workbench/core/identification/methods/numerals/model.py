"""The fitted model for numerals: a PLDA per digit, a calibration and its bounds."""

import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from workbench.core.identification.methods.numerals.plda import Plda
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.resources import get_resource_path

MODEL_PATH = get_resource_path("numerals", "model.npz")
DIGIT_COUNT = 10
MAX_OCCURRENCE_COUNT = 10
"""Per digit and sample. More barely change a mean, as they share one sitting."""


@dataclass(frozen=True, eq=False)
class DigitMeans:
    """The mean embedding of each digit, for one or more samples or writers."""

    means: Array
    """Shape (..., DIGIT_COUNT, dimensions); zero for an absent digit."""
    counts: Array

    @staticmethod
    def from_embeddings(values: Array, embeddings: Array) -> DigitMeans:
        """Average the rows of `embeddings` that have the same digit in `values`."""
        membership = values == np.arange(DIGIT_COUNT)[:, None]
        counts = membership.sum(axis=1)
        return DigitMeans(membership @ embeddings / np.maximum(counts, 1)[:, None], counts)

    @staticmethod
    def stack(items: Sequence[DigitMeans]) -> DigitMeans:
        return DigitMeans(
            np.stack([item.means for item in items]), np.stack([item.counts for item in items])
        )


def compute_digit_log_lrs(
    pldas: Sequence[Plda], sample_a: DigitMeans, sample_b: DigitMeans
) -> tuple[Array, Mask]:
    """Return the uncalibrated natural log LR (..., DIGIT_COUNT), and which digits both have."""
    log_lrs = np.stack(
        [
            plda.compute_log_lrs(
                sample_a.means[..., digit, :],
                sample_a.counts[..., digit],
                sample_b.means[..., digit, :],
                sample_b.counts[..., digit],
            )
            for digit, plda in enumerate(pldas)
        ],
        axis=-1,
    )
    return log_lrs, (sample_a.counts > 0) & (sample_b.counts > 0)


def build_calibration_terms(log_lrs: Array, is_shared: Mask) -> Array:
    """Return the predictors (..., DIGIT_COUNT, 4) whose sum over the digits is calibrated.

    One writer's digits are not independent, so the slope and the offset each have a part that
    falls with the square root of the number of shared digits.
    """
    decay = 1 / np.sqrt(np.maximum(is_shared.sum(axis=-1, keepdims=True), 1))
    terms = np.broadcast_arrays(log_lrs, log_lrs * decay, np.ones(()), decay)
    return np.stack(terms, axis=-1) * is_shared[..., None]


@dataclass(frozen=True, eq=False)
class NumeralsModel:
    """Everything that `tools.training.numerals.fit` fits."""

    population: str
    """Name of the reference population."""
    pldas: Sequence[Plda]
    coefficients: Array
    """Weights of `build_calibration_terms`, which give a log10 LR."""
    bounds: Array
    """Shape (DIGIT_COUNT + 1, 2): lower and upper log10 LR, by the number of shared digits."""
    sha256: str = ""
    """Hash of the file from which the model was loaded."""

    def compute_contributions(self, sample_a: DigitMeans, sample_b: DigitMeans) -> Array:
        """Return each digit's term of the unbounded log10 LR; NaN unless both have the digit."""
        log_lrs, is_shared = compute_digit_log_lrs(self.pldas, sample_a, sample_b)
        terms = build_calibration_terms(log_lrs, is_shared)
        return np.where(is_shared, terms @ self.coefficients, np.nan)

    def to_bytes(self) -> bytes:
        """Encode as an uncompressed `.npz` archive."""
        buffer = io.BytesIO()
        np.savez(
            buffer,
            population=self.population,
            means=np.array([plda.mean for plda in self.pldas], np.float32),
            projections=np.array([plda.projection for plda in self.pldas], np.float16),
            variances=np.array([plda.between_variances for plda in self.pldas], np.float32),
            coefficients=self.coefficients,
            bounds=self.bounds,
        )
        return buffer.getvalue()


@cache
def load_bundled_model() -> NumeralsModel:
    data = MODEL_PATH.read_bytes()
    with np.load(io.BytesIO(data)) as arrays:
        parameters = (arrays[name].astype(float) for name in ("means", "projections", "variances"))
        pldas = [Plda(*values) for values in zip(*parameters, strict=True)]
        return NumeralsModel(
            str(arrays["population"]),
            pldas,
            arrays["coefficients"],
            arrays["bounds"],
            hashlib.sha256(data).hexdigest(),
        )
