"""Table of a sample's measurements against a writer's range and the population's."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import numpy as np

from workbench.core.features.extraction import HandwritingFeatures
from workbench.core.features.measures import MEASURES, Measure
from workbench.core.features.reference_ranges import Percentiles, load_reference_ranges

# Extremes are excluded, because one missegmented line would widen a range to fit any writer.
_RANGE_PERCENTILES = (5, 95)
# A range estimated from fewer lines or words is dominated by sampling error.
MIN_SEGMENTS_FOR_RANGE = 4
# Fractions of the population: at most 1 in 10, and at least 1 in 3.
_MAX_RARE_FRACTION, _MIN_COMMON_FRACTION = 0.1, 0.33
# Fewer than 200 writers cannot support a smaller fraction (the rule of three).
_MIN_REPORTED_FRACTION = 0.02
# In units of the population range's width. On CSAFE's and IAM's fit writers, another page by the
# same writer exceeds the first on 5% of measures and the second on 1%; a different writer's page on
# 44% and 28%.
_MAX_SMALL_GAP, _MIN_LARGE_GAP = 0.1, 0.25


class Column(StrEnum):
    """The table's columns in order; each value is the heading."""

    MEASUREMENT = "Measurement"
    SAMPLE = "Sample"
    WRITER = "Writer"
    WRITER_RANGE = "Writer's range"
    POPULATION_RANGE = "Population's range"
    POSITION = "Sample is"
    POPULATION_FRACTION = "Others within"


HEADINGS = tuple(column.value for column in Column)
_WRITER_COLUMNS = {Column.WRITER, Column.WRITER_RANGE, Column.POSITION, Column.POPULATION_FRACTION}
_POPULATION_COLUMNS = {Column.POPULATION_RANGE, Column.POPULATION_FRACTION}
_MISSING_VALUE = "–"


@dataclass(frozen=True)
class MeasurementRow:
    """One table row. Values are medians over segments in the measure's unit, or None."""

    measure: Measure
    value: float | None
    writer_value: float | None = None
    writer_low: float | None = None
    writer_high: float | None = None
    writer_segment_count: int = 0
    """Number of the writer's lines or words for which the measure is defined."""
    population_percentiles: Percentiles = ()
    """Empty if the reference population does not apply to the writing."""

    @property
    def position(self) -> str | None:
        """Whether the sample is "within", "above" or "below" the writer's range."""
        if self.value is None or self.writer_low is None or self.writer_high is None:
            return None
        return (
            "below"
            if self.value < self.writer_low
            else "above"
            if self.value > self.writer_high
            else "within"
        )

    @property
    def population_range(self) -> tuple[float | None, float | None]:
        """The bounds of the population's central 90%."""
        if not self.population_percentiles:
            return None, None
        return self.population_percentiles[_RANGE_PERCENTILES[0]], self.population_percentiles[
            _RANGE_PERCENTILES[1] - 1
        ]

    @property
    def population_fraction_within(self) -> float | None:
        """Fraction of the population that lies within the writer's range.

        None for a measure with a `confounder`, because both samples could share the paper, pen or
        text.
        """
        if (
            self.writer_low is None
            or self.writer_high is None
            or not self.population_percentiles
            or self.measure.confounder
        ):
            return None
        within_count = sum(
            self.writer_low <= percentile <= self.writer_high
            for percentile in self.population_percentiles
        )
        return max(within_count / len(self.population_percentiles), _MIN_REPORTED_FRACTION)

    @property
    def is_rare_agreement(self) -> bool:
        """Whether the sample is within the writer's range and that range is rare."""
        return self.position == "within" and self.range_frequency == "rare"

    @property
    def normalized_gap(self) -> float | None:
        """Distance of the sample from the writer's range, in population range widths."""
        population_low, population_high = self.population_range
        if (
            self.value is None
            or self.writer_low is None
            or self.writer_high is None
            or self.measure.confounder
        ):
            return None
        if population_low is None or population_high is None or population_low == population_high:
            return None
        return round(
            max(self.writer_low - self.value, self.value - self.writer_high, 0)
            / (population_high - population_low),
            2,
        )

    @property
    def is_far_outside(self) -> bool:
        """Whether `normalized_gap` exceeds `_MIN_LARGE_GAP`."""
        return (self.normalized_gap or 0) > _MIN_LARGE_GAP

    @property
    def range_frequency(self) -> Literal["rare", "common"] | None:
        """Category of `population_fraction_within`; None if it is intermediate or unknown."""
        if (fraction := self.population_fraction_within) is None:
            return None
        if fraction <= _MAX_RARE_FRACTION:
            return "rare"
        return "common" if fraction >= _MIN_COMMON_FRACTION else None

    @property
    def position_text(self) -> str:
        """`position` qualified by `normalized_gap`, such as "just above" or "far below"."""
        if self.position in (None, "within") or (gap := self.normalized_gap) is None:
            return self.position or _MISSING_VALUE
        qualifier = "just " if gap < _MAX_SMALL_GAP else "far " if self.is_far_outside else ""
        return f"{qualifier}{self.position}"

    @property
    def population_fraction_text(self) -> str:
        """`population_fraction_within` as text, marked rare or common if the sample is within."""
        if (fraction := self.population_fraction_within) is None:
            is_confounded = (
                self.measure.confounder
                and self.population_percentiles
                and self.writer_low is not None
            )
            return f"({self.measure.confounder})" if is_confounded else _MISSING_VALUE
        percent_text = f"{'≤' * (fraction == _MIN_REPORTED_FRACTION)}{fraction:.0%}"
        if self.position != "within" or not self.range_frequency:
            return percent_text
        return f"{percent_text}, {self.range_frequency}"

    @property
    def cells(self) -> dict[str, str]:
        """The formatted cell for each of `HEADINGS`."""
        texts = (
            self.measure.title,
            self._format_value(self.value),
            self._format_value(self.writer_value),
            self._format_range(self.writer_low, self.writer_high),
            self._format_range(*self.population_range),
            self.position_text,
            self.population_fraction_text,
        )
        return dict(zip(HEADINGS, texts, strict=True))

    def _format_range(self, low: float | None, high: float | None) -> str:
        return (
            _MISSING_VALUE
            if low is None
            else f"{self._format_value(low)} to {self._format_value(high)}"
        )

    def _format_value(self, value: float | None) -> str:
        return _MISSING_VALUE if value is None else f"{value:.{self.measure.unit.decimals}f}"


def build_measurement_rows(
    sample: HandwritingFeatures,
    writer: HandwritingFeatures | None = None,
    *,
    include_population: bool = False,
) -> list[MeasurementRow]:
    """Return one row per measure, with values rounded for display before comparison.

    Set `include_population` only if `sample` and `writer` match the reference population's script
    and kind.
    """
    rows = []
    for measure in MEASURES:
        writer_values = _collect_values(measure, writer) if writer else []
        low, high = (
            _compute_rounded_percentile(measure, writer_values, percent, MIN_SEGMENTS_FOR_RANGE)
            for percent in _RANGE_PERCENTILES
        )
        value, writer_median = (
            compute_measure_median(measure, sample),
            _compute_rounded_percentile(measure, writer_values, 50),
        )
        population = (
            load_reference_ranges().get_percentiles(sample, measure) if include_population else ()
        )
        rows.append(
            MeasurementRow(measure, value, writer_median, low, high, len(writer_values), population)
        )
    return rows


def compute_measure_median(measure: Measure, features: HandwritingFeatures) -> float | None:
    """Return the median of `measure` over the segments of `features`, rounded for display."""
    return _compute_rounded_percentile(measure, _collect_values(measure, features), 50)


def format_table(table: Sequence[MeasurementRow]) -> list[tuple[str, ...]]:
    """Return the header and rows as text, omitting empty writer or population columns."""
    omitted_columns = (
        set() if any(row.writer_segment_count for row in table) else set(_WRITER_COLUMNS)
    )
    omitted_columns |= (
        set() if any(row.population_percentiles for row in table) else _POPULATION_COLUMNS
    )
    headings = tuple(heading for heading in HEADINGS if heading not in omitted_columns)
    return [headings, *(tuple(map(row.cells.__getitem__, headings)) for row in table)]


def format_table_notes(
    sample: HandwritingFeatures, writer: HandwritingFeatures | None = None
) -> list[str]:
    """Return the notes on `sample` and `writer` that accompany the table."""
    unit = "words" if sample.by_word else "lines"
    notes = []
    if len(sample.valid_segments) > 1:
        notes.append(f"The sample's values are medians of its {len(sample.valid_segments)} {unit}.")
    if writer and len(writer.valid_segments) < MIN_SEGMENTS_FOR_RANGE:
        notes.append(
            f"A range needs at least {MIN_SEGMENTS_FOR_RANGE} known {unit}. Add known writing."
        )
    elif writer:
        notes.append(
            f"The writer's range holds the middle "
            f"{_RANGE_PERCENTILES[1] - _RANGE_PERCENTILES[0]}% of their "
            f"{len(writer.valid_segments)} {unit}, and their own writing sometimes falls outside "
            f"it."
        )
    for features, name in (sample, "the sample's"), (writer, "the writer's"):
        if features and features.pixels_per_mm is None:
            notes.append(f"Of {name} pages, those of unknown resolution give no millimetres.")
    return notes


def format_population_notes(table: Sequence[MeasurementRow]) -> list[str]:
    """Return the notes that describe the reference population and its columns."""
    population = load_reference_ranges()
    notes = [
        f"The population is {population.writers} {population.description}. It holds for the Latin "
        "script alone, which the program cannot always tell from Cyrillic."
    ]
    if any(row.population_fraction_within is not None for row in table):
        notes.append(
            "“Others within” is the share of them within the writer's range, unless the paper, pen "
            "or text may set the measure. The measures are related, so shares cannot be multiplied."
        )
    return notes


def serialize_rows(table: Sequence[MeasurementRow]) -> list[dict[str, object]]:
    """Return each row as a dictionary, for JSON and CSV output."""
    return [
        {
            "key": row.measure.key,
            "name": row.measure.name,
            "unit": row.measure.unit.symbol,
            "value": row.value,
            "writer_value": row.writer_value,
            "writer_low": row.writer_low,
            "writer_high": row.writer_high,
            "writer_count": row.writer_segment_count,
            "position": row.position,
            "meaning": row.measure.description,
            "population_low": row.population_range[0],
            "population_high": row.population_range[1],
            "others_within": row.population_fraction_within,
            "gap": row.normalized_gap,
            "set_by": row.measure.confounder or None,
        }
        for row in table
    ]


def _collect_values(measure: Measure, features: HandwritingFeatures) -> list[float]:
    return [
        value
        for part in features.valid_segments
        if (value := measure.compute_value(part)) is not None
    ]


def _compute_rounded_percentile(
    measure: Measure, values: Sequence[float], percent: float, min_count: int = 1
) -> float | None:
    if len(values) < min_count:
        return None
    # Adding 0.0 converts -0.0 to 0.0.
    return round(float(np.percentile(values, percent)), measure.unit.decimals) + 0.0
