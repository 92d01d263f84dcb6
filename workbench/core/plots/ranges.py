"""Range plot of the measurement table: one independently scaled strip per measurement."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from workbench.core.features.comparison_table import MeasurementRow
from workbench.core.plots.features import SERIES_COLOURS, FeatureSeries

_POPULATION_COLOUR = "#808890"
_SAMPLE_COLOUR, _WRITER_COLOUR = SERIES_COLOURS


def plot_ranges(axes: Axes, series_list: Sequence[FeatureSeries]) -> dict[str, Artist]:
    """Plot a strip per measurement that has a value, and return the legend artists by label."""
    rows = [row for row in series_list[0].measurements if row.value is not None]
    artists: dict[str, Artist] = {}
    for row_index, row in enumerate(rows):
        artists |= _plot_strip(axes, row_index, row)
    row_indices = range(len(rows))
    axes.set_yticks(row_indices, [row.measure.name for row in rows])
    axes.set(xlim=(-0.04, 1.04), ylim=(len(rows) - 0.5, -0.5), xticks=[])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if any(row.position for row in rows):
        right_axis = axes.secondary_yaxis("right")
        right_axis.set_ticks(row_indices, [_format_position(row) for row in rows])
        right_axis.tick_params(length=0)
        right_axis.spines[:].set_visible(False)
    names = {
        "sample": series_list[0].display_name,
        "writer": series_list[-1].display_name,
        "population": "Population",
    }
    return {name: artists[key] for key, name in names.items() if key in artists}


def _plot_strip(axes: Axes, row_index: int, row: MeasurementRow) -> dict[str, Artist]:
    """Plot `row`, shading the central 98%, 90% and 50% intervals of the population."""
    bands = [
        np.percentile(row.population_percentiles, (percentile, 100 - percentile))
        for percentile in (1, 5, 25)
        if row.population_percentiles
    ]
    optional_values = (
        row.value,
        row.writer_value,
        row.writer_low,
        row.writer_high,
        *np.ravel(bands),
    )
    plotted_values = [value for value in optional_values if value is not None]
    min_value, span = min(plotted_values), np.ptp(plotted_values)

    def normalize_values(*values: float | None) -> list[float]:
        return [
            (value - min_value) / span if span else 0.5 for value in values if value is not None
        ]

    artists: dict[str, Artist] = {}
    axes.axhline(row_index, color=_POPULATION_COLOUR, linewidth=0.4, alpha=0.5)
    for band in bands:
        artists["population"] = axes.fill_between(
            normalize_values(*band),
            row_index - 0.36,
            row_index + 0.36,
            color=_POPULATION_COLOUR,
            alpha=0.2,
            linewidth=0,
        )
    if row.writer_value is not None:
        range_limits = normalize_values(row.writer_low, row.writer_high)
        axes.plot(
            range_limits,
            [row_index] * len(range_limits),
            color=_WRITER_COLOUR,
            linewidth=4,
            solid_capstyle="butt",
        )
        (artists["writer"],) = axes.plot(
            normalize_values(row.writer_value), row_index, "^", color=_WRITER_COLOUR, ms=8
        )
    (artists["sample"],) = axes.plot(
        normalize_values(row.value), row_index, "o", color=_SAMPLE_COLOUR, ms=6, zorder=3
    )
    return artists


def _format_position(row: MeasurementRow) -> str:
    if row.position == "within" and row.population_fraction_within is not None:
        return f"within: {row.population_fraction_text}"
    cause_suffix = f" ({row.measure.confounder})" if row.measure.confounder and row.position else ""
    return row.position_text + cause_suffix
