"""Plot of the two distributions behind a likelihood ratio, with the observed value marked."""

__lazy_modules__ = ["matplotlib.axes", "matplotlib.figure", "workbench.core.plots.features"]

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workbench.core.likelihood_ratio.results import CorrelationDensities
from workbench.core.plots.features import SERIES_COLOURS

DENSITIES_CAPTION = (
    "The curves show how often each correlation arises, for this amount and type of writing, from "
    "one writer (solid) and from two (dashed). The likelihood ratio is the ratio of their heights "
    "at the vertical line, before it is bounded."
)
_MIN_DENSITY, _MAX_DENSITY = 1e-4, 20


def draw_densities(densities: CorrelationDensities, figure: Figure) -> None:
    """Draw `densities` on `figure`, with a legend."""
    axes = figure.add_subplot()
    plot_densities(densities, axes)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize="small")


def plot_densities(densities: CorrelationDensities, axes: Axes) -> None:
    """Plot both densities on a logarithmic scale, and mark the correlation."""
    correlation = densities.correlation
    grid = np.linspace(densities.grid_start, densities.grid_end, len(densities.same_writer))
    curves = (
        ("Same writer", densities.same_writer, "-"),
        ("Different writers", densities.different_writers, "--"),
    )
    for (label, logs, line_style), colour in zip(curves, SERIES_COLOURS, strict=True):
        values = 10 ** np.array(logs)
        axes.plot(grid, values, line_style, color=colour, label=label)
        axes.fill_between(grid, values, _MIN_DENSITY, color=colour, alpha=0.12, linewidth=0)
        axes.plot(correlation, 10 ** np.interp(correlation, grid, logs), "o", color=colour)
    axes.axvline(correlation, color=axes.xaxis.label.get_color(), linewidth=1)
    axes.set_xlabel(f"Correlation (these samples: {correlation:z.2f})")
    axes.set(yscale="log", ylim=(_MIN_DENSITY, _MAX_DENSITY), xlim=grid[[0, -1]], ylabel="Density")
    axes.set_yticks([1e-4, 1e-2, 1], ["0.0001", "0.01", "1"])
    axes.minorticks_off()
