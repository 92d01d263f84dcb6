"""Single-Axes feature plots, to be drawn inside `figure_factory.create_figure`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, PowerNorm
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator

from workbench.core.features import gsc
from workbench.core.features.comparison_table import MeasurementRow
from workbench.core.features.edges import HINGE_DIRECTION_COUNT, ROSE_BIN_COUNT
from workbench.core.features.extraction import HandwritingFeatures
from workbench.core.features.loops import Loop
from workbench.core.utils.arrays import Array

# Colour-blind safe on white and near-black backgrounds. Line style and marker also differ.
SERIES_COLOURS = ("#e0661a", "#2f8fd8")
_LINE_STYLES = ("-", "--")
_MARKERS = ("o", "^")
_ARROWS = "→↗↑↖←↙↓↘"
# The x axis covers at least this fraction of the runs of each series.
_RUN_LENGTH_QUANTILE = 0.98
_MAX_NAME_CHARS = 24
# End of the Cyrillic block. The font covers Latin, Greek and Cyrillic, but few later scripts.
_MAX_SUPPORTED_CHARACTER = "\u04ff"


@dataclass(frozen=True)
class FeatureSeries:
    """The features of one data series: the sample (index 0) or the writer (index 1)."""

    title: str
    survey: HandwritingFeatures
    role: str
    """Fallback for a `title` with characters that the plot font lacks."""
    measurements: Sequence[MeasurementRow] = ()
    """The measurement table that this series belongs to."""
    population_note: str = ""
    """A sentence that names the table's population, or explains why there is none."""

    @property
    def display_name(self) -> str:
        """The `title` truncated to `_MAX_NAME_CHARS`, or `role` if the font cannot render it."""
        if max(self.title, default="") > _MAX_SUPPORTED_CHARACTER:
            return self.role
        return (
            self.title if len(self.title) <= _MAX_NAME_CHARS else self.title[:_MAX_NAME_CHARS] + "…"
        )


def get_length_unit(series_list: Sequence[FeatureSeries]) -> tuple[str, float]:
    """Return the length unit common to `series_list`, and the working pixels per unit."""
    scales = {series.survey.pixels_per_mm for series in series_list}
    scale = scales.pop() if len(scales) == 1 else None
    return ("mm", scale) if scale else ("pixels, scale unknown", 1.0)


def plot_heat_map(
    axes: Axes, values: Array, series_index: int | None, max_value: float, power: float = 1
) -> AxesImage:
    """Plot `values` on a scale from the background colour to the colour of `series_index`.

    If `series_index` is None, `values` is the first series minus the second, on a diverging scale.
    """
    background = axes.get_facecolor()
    if series_index is None:
        colours, norm = (
            [SERIES_COLOURS[1], background, SERIES_COLOURS[0]],
            Normalize(-max_value, max_value),
        )
    else:
        colours, norm = [background, SERIES_COLOURS[series_index]], PowerNorm(power, 0, max_value)
    colormap = LinearSegmentedColormap.from_list("", colours).with_extremes(bad="#80808030")
    return axes.imshow(values, colormap, norm, interpolation="nearest", aspect="auto")


def plot_hinge_map(
    axes: Axes, fractions: Array, series_index: int | None, max_value: float
) -> AxesImage:
    """Plot the edge-hinge histogram `fractions` as percentages, one leg direction per axis."""
    unused_mask = np.tri(HINGE_DIRECTION_COUNT, dtype=bool)
    # Square-root scale: otherwise the few cells of straight strokes dominate those of curves.
    image = plot_heat_map(
        axes,
        np.where(unused_mask, np.nan, 100 * fractions),
        series_index,
        100 * max_value,
        power=0.5,
    )
    ticks = range(0, HINGE_DIRECTION_COUNT, HINGE_DIRECTION_COUNT // len(_ARROWS))
    axes.set_xticks(ticks, _ARROWS)
    axes.set_yticks(ticks, _ARROWS)
    axes.set_aspect("equal")
    return image


def plot_hinge_key(axes: Axes, series_list: Sequence[FeatureSeries], cell: int) -> None:
    """Plot the two legs of histogram `cell`, with its relative frequency in each series."""
    turns = np.array(divmod(cell, HINGE_DIRECTION_COUNT)) / HINGE_DIRECTION_COUNT
    first_leg, second_leg = np.exp(2j * np.pi * turns)
    vertices = np.array([first_leg, 0, second_leg])
    axes.plot(
        vertices.real, vertices.imag, "-o", color=_get_text_colour(axes), markevery=[1], linewidth=2
    )
    lines = [
        f"{series.display_name}: {series.survey.hinge_histogram.flat[cell]:.2%}"
        for series in series_list
    ]
    axes.text(0, -1.25, "\n".join(lines), ha="center", va="top")
    axes.set_title("Legs at {:g}° and {:g}°".format(*360 * turns))
    axes.set(xlim=(-1.7, 1.7), ylim=(-2.1, 1.3), aspect="equal")
    axes.set_axis_off()


def outline_cells(axes: Axes, column: int, row: int, column_count: int = 1) -> None:
    """Outline `column_count` heat map cells, starting at (`column`, `row`)."""
    corner = column - 0.5, row - 0.5
    axes.add_patch(
        Rectangle(corner, column_count, 1, fill=False, color=_get_text_colour(axes), lw=1.5)
    )


def plot_direction_rose(axes: Axes, series_list: Sequence[FeatureSeries]) -> None:
    """Plot the edge-direction histograms on polar `axes`.

    Edges are undirected, so each bin is repeated at the opposite angle.
    """
    angles = np.linspace(0, 2 * np.pi, 2 * ROSE_BIN_COUNT + 1)
    for series_index, series in enumerate(series_list):
        percentages = 100 * np.resize(series.survey.direction_histogram, len(angles))
        axes.plot(angles, percentages, **_get_line_style(series_index))
        axes.fill(angles, percentages, color=SERIES_COLOURS[series_index], alpha=0.12)
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.yaxis.set_major_locator(MaxNLocator(4))
    axes.set_ylim(bottom=0)
    axes.set_rlabel_position(150)  # type: ignore[attr-defined]


def plot_run_lengths(axes: Axes, series_list: Sequence[FeatureSeries], run_type: str) -> None:
    """Plot the run-length histograms of `run_type`, which is a field name of `RunLengths`."""
    unit, scale = get_length_unit(series_list)
    histograms = [series.survey.compute_run_histogram(run_type) for series in series_list]
    bin_count = max(
        10,
        *(
            np.searchsorted(np.cumsum(histogram), _RUN_LENGTH_QUANTILE) + 2
            for histogram in histograms
        ),
    )
    for series_index, fractions in enumerate(histograms):
        lengths = np.arange(1, len(fractions) + 1) / scale
        axes.plot(lengths[:bin_count], 100 * fractions[:bin_count], **_get_line_style(series_index))
    axes.set(title=run_type.replace("_", ", ").capitalize(), xlabel=f"Length ({unit})")
    axes.set(ylabel="Runs (%)", xlim=(0, None), ylim=(0, None))
    axes.locator_params(nbins=4)


def plot_autocorrelation(axes: Axes, series_list: Sequence[FeatureSeries]) -> None:
    """Plot the horizontal autocorrelation of each series against the shift."""
    unit, scale = get_length_unit(series_list)
    for series_index, series in enumerate(series_list):
        values = series.survey.autocorrelation
        axes.plot(np.arange(len(values)) / scale, values, **_get_line_style(series_index))
    axes.set(xlabel=f"Shift to the right ({unit})", ylabel="Ink that meets ink")
    axes.set(xlim=(0, None), ylim=(0, 1))


def get_loop_point(series_list: Sequence[FeatureSeries], loop: Loop) -> tuple[float, float]:
    """Return the data coordinates (length, roundness) of `loop` in `plot_loops`."""
    return loop.length / get_length_unit(series_list)[1], loop.roundness


def plot_loops(
    axes: Axes, series_list: Sequence[FeatureSeries], selected_loop: Loop | None = None
) -> None:
    """Plot loop roundness against length, and circle `selected_loop`."""
    for series_index, series in reversed(list(enumerate(series_list))):
        points = np.reshape(
            [get_loop_point(series_list, loop) for _, loop in series.survey.loops], (-1, 2)
        )
        style = {
            "color": SERIES_COLOURS[series_index],
            "alpha": 0.8,
            "markeredgewidth": 0,
            "markersize": 5,
        }
        axes.plot(*points.T, _MARKERS[series_index], **style)  # type: ignore[arg-type]
    if selected_loop:
        axes.plot(
            *get_loop_point(series_list, selected_loop),
            "o",
            ms=13,
            mfc="none",
            mec=_get_text_colour(axes),
        )
    if any(series.survey.loops for series in series_list):
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.text(0.5, 0.5, "No closed loops", ha="center", transform=axes.transAxes)
    axes.set(xlabel=f"Loop length ({get_length_unit(series_list)[0]})", ylim=(0, 1.03))
    axes.set_ylabel("Roundness (1 is a circle)")


def plot_gsc_map(
    axes: Axes, values: Array, series_index: int | None, *, show_names: bool
) -> AxesImage:
    """Plot GSC `values` with one row per grid cell (row-major) and one column per feature."""
    image = plot_heat_map(axes, values.reshape(gsc.GRID_SIZE**2, -1), series_index, 1)
    names = gsc.GRADIENT_NAMES + gsc.STRUCTURAL_NAMES + gsc.CONCAVITY_NAMES
    axes.set_xticks(
        range(len(names)) if show_names else [], names if show_names else [], rotation=90, size=7
    )
    band_starts = np.arange(gsc.GRID_SIZE) * gsc.GRID_SIZE
    axes.set_yticks(
        band_starts + (gsc.GRID_SIZE - 1) / 2, ["top", "upper", "lower", "bottom"], size=7
    )
    axes.tick_params(length=0)
    group_boundaries = np.cumsum([len(gsc.GRADIENT_NAMES), len(gsc.STRUCTURAL_NAMES)])
    axes.vlines(
        group_boundaries - 0.5, -0.5, gsc.GRID_SIZE**2 - 0.5, _get_text_colour(axes), linewidth=0.8
    )
    axes.hlines(
        band_starts[1:] - 0.5, -0.5, len(names) - 0.5, _get_text_colour(axes), linewidth=0.4
    )
    return image


def get_legend_style(series_index: int) -> dict[str, Any]:
    """Return the `Line2D` keyword arguments for the legend entry of `series_index`."""
    return _get_line_style(series_index) | {"marker": _MARKERS[series_index], "markersize": 5}


def _get_line_style(series_index: int) -> dict[str, Any]:
    return {
        "color": SERIES_COLOURS[series_index],
        "linestyle": _LINE_STYLES[series_index],
        "linewidth": 1.6,
    }


def _get_text_colour(axes: Axes) -> Any:
    return axes.xaxis.label.get_color()
