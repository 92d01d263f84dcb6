"""Measured error rates of the bundled model, printed beside results."""

from functools import cache

import msgspec

from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.utils.resources import get_resource_path

ERROR_RATES_FILE = "error_rates.json"


class MeasuredRates(msgspec.Struct, frozen=True):
    """Error rates for one amount of questioned writing. Stored as JSON by field name."""

    amount: str
    """Display label, such as "one line"."""
    least_words: float
    """Minimum questioned word count, in average words, to which the rates apply."""
    conditions: str
    """Description of the population and the test conditions."""
    rows: tuple[tuple[str, str], ...]
    """Label and formatted value, with 95% interval, of each LR metric."""
    search_rows: tuple[tuple[str, str], ...] = ()
    """Like `rows`, for metrics that apply only to a search among several writers."""


class MeasuredTrial(msgspec.Struct, frozen=True):
    """Schema of an error rates file."""

    model: str
    """SHA-256 of the model, including its calibration."""
    rates: tuple[MeasuredRates, ...]
    """In ascending order of `least_words`."""


@cache
def _load_bundled_rates() -> MeasuredTrial:
    return msgspec.json.decode(get_resource_path(ERROR_RATES_FILE).read_bytes(), type=MeasuredTrial)


def get_measured_rates(model: EmbeddingModel, word_count: float) -> MeasuredRates | None:
    """Return the rates of the band containing `word_count`; None for an unmeasured `model`."""
    measured_trial = _load_bundled_rates()
    applicable_rates = [rates for rates in measured_trial.rates if rates.least_words <= word_count]
    return (
        applicable_rates[-1] if applicable_rates and measured_trial.model == model.sha256 else None
    )
