"""Result types that runs store: a likelihood ratio, and the outcome of a search."""

from dataclasses import dataclass, field
from enum import StrEnum

from workbench.core.messages.base import Message, get_code
from workbench.core.messages.released import parse_released_sentence


class Outcome(StrEnum):
    """Decision for one questioned sample, based on its likelihood ratios."""

    CANDIDATE = "candidate"
    NONE = "none"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class CorrelationDensities:
    """The two distributions behind an LR, tabulated on an even grid. Stored by field name."""

    correlation: float
    """The value observed for the pair."""
    grid_start: float
    grid_end: float
    same_writer: tuple[float, ...]
    different_writers: tuple[float, ...]
    """This and `same_writer` are log10 probability densities."""


@dataclass(frozen=True)
class Ratio:
    """Likelihood ratio of one pair, or the reason for withholding it. Stored by field name."""

    log10: float | None = None
    capped: bool = False
    """True if `log10` was clipped to the bound that the calibration data support."""
    withheld: str | None = None
    """Text of `reason`. Releases 0.1.0 and 0.2.0 store and read only this field."""
    population: str = ""
    """Name of the reference population if it comes from the case; empty for the model's."""
    supports: str = ""
    """Supported proposition, if the propositions are not same writer and different writers."""
    reason: Message | None = None
    """Why `log10` is None."""
    is_style_mismatch: bool = False
    """True if the samples may be in two styles or scripts, which limits support for two writers."""
    densities: CorrelationDensities | None = field(default=None, compare=False, repr=False)
    """Stored only for the most similar writers of a search."""

    def __post_init__(self) -> None:
        if self.reason:
            object.__setattr__(self, "withheld", self.reason.text)
        elif self.withheld:
            object.__setattr__(self, "reason", parse_released_sentence(self.withheld))

    @property
    def reason_code(self) -> str | None:
        """Code of `reason`, or None if the LR is given."""
        return get_code(self.reason)
