"""How each measure is spread over a reference population. `tools.fit_reference_ranges` makes it."""

from dataclasses import dataclass
from functools import cache
from math import log2

import msgspec

from workbench.core.features.measures import Measure
from workbench.core.features.survey import Survey
from workbench.core.resources import resource

FILE = "reference_ranges.json"
LINES = (1, 2, 4, 8)
"""The amounts of writing that are tabulated, besides one word. Less writing scatters more."""
ONE_WORD = "word"

Percentiles = tuple[float, ...]
"""A measure's value at 0.5%, 1.5% and so on to 99.5% of the population, rounded as it is shown."""


@dataclass(frozen=True)
class ReferenceRanges:
    writers: int
    description: str
    """Who they are and what they wrote, as words that follow their number."""
    percentiles: dict[str, dict[str, Percentiles]]
    """By the amount of writing, and then by the measure's key."""

    def like(self, sample: Survey, measure: Measure) -> Percentiles:
        """Return the population's values for about as much writing as the sample has.

        There are none for a measure that so little writing lacks, such as the gap in one word.
        """
        lines = min(LINES, key=lambda each: abs(log2(each / len(sample.substantial))))
        return self.percentiles[ONE_WORD if sample.by_word else str(lines)].get(measure.key, ())


@cache
def reference_ranges() -> ReferenceRanges:
    """Return those that ship with the program."""
    return msgspec.json.decode(resource(FILE).read_bytes(), type=ReferenceRanges)
