"""Feature figures of a sample, alone or against a writer, and their click handling."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from workbench.core.features.edges import HINGE_DIRECTION_COUNT
from workbench.core.features.gsc import GRID_SIZE
from workbench.core.features.loops import Loop
from workbench.core.features.texture import RunLengths
from workbench.core.plots import features as plots
from workbench.core.plots.features import FeatureSeries
from workbench.core.plots.figure_factory import render_figure
from workbench.core.plots.ranges import plot_ranges
from workbench.core.utils.arrays import Array

MAX_HINGE_DIFFERENCE = 0.08
"""Limit of the difference map's colour scale, fixed so that maps are comparable.

It is the median, over pairs of pages by two CSAFE writers, of the largest per-cell difference. For
two pages by one writer, that median is 0.016.
"""
# Maximum distance between a click and a loop's marker for the click to select that loop.
_CLICK_TOLERANCE_INCHES = 0.12
# The export size fits the text column of a page.
_EXPORT_SIZE_INCHES, _CAPTION_WIDTH_CHARS = (6.3, 6.8), 105


@dataclass(frozen=True)
class FeatureSelection:
    """The elements selected by the examiner, highlighted in the figure and on the page."""

    hinge_cell: int | None = None
    loop: Loop | None = None
    gsc_cell: int | None = None


@dataclass(frozen=True)
class FeatureFigure:
    """A figure's texts and its drawing function."""

    tab_label: str
    title: str
    description: str
    draw: Callable[[Figure, Sequence[FeatureSeries], FeatureSelection], None]
    """Draws on an empty figure with constrained layout."""
    click_hint: str = ""
    """Text that describes the effect of a click on the figure."""
    shows_population: bool = False

    def get_population_note(self, series_list: Sequence[FeatureSeries]) -> str:
        """Return the description of the population if the figure shows one, else ""."""
        return series_list[0].population_note if self.shows_population else ""

    def export_figure(
        self, series_list: Sequence[FeatureSeries], selection: FeatureSelection, suffix: str
    ) -> bytes:
        """Return the figure as a file of type `suffix`, captioned with its title and
        description.
        """

        def draw_with_caption(figure: Figure) -> None:
            self.draw(figure, series_list, selection)
            caption = textwrap.fill(
                f"{self.title}. {self.description} {self.get_population_note(series_list)}",
                _CAPTION_WIDTH_CHARS,
            )
            figure.supxlabel(caption, x=0.02, ha="left", size=8)

        return render_figure(draw_with_caption, _EXPORT_SIZE_INCHES, suffix)


def _draw_hinge_figure(
    figure: Figure, series_list: Sequence[FeatureSeries], selection: FeatureSelection
) -> None:
    if len(series_list) == 1:
        *map_axes, key_axes = figure.subplots(2, 1, height_ratios=(5, 2))
    else:
        *map_axes, key_axes = figure.subplots(2, 2).flat
    _draw_hinge_maps(map_axes, series_list, selection)
    if selection.hinge_cell is None:
        key_axes.set_axis_off()
        legend_text = (
            "Rows: the way one leg points.\nColumns: the other leg.\nColour: % of edge points."
        )
        key_axes.text(0.5, 0.5, legend_text, ha="center", va="center", linespacing=1.6)
    else:
        plots.plot_hinge_key(key_axes, series_list, selection.hinge_cell)


def _draw_hinge_maps(
    map_axes: Sequence[Axes], series_list: Sequence[FeatureSeries], selection: FeatureSelection
) -> None:
    histograms = [series.survey.hinge_histogram for series in series_list]
    for axes, (title, values, series_index) in zip(
        map_axes, _create_panels(series_list, histograms), strict=True
    ):
        max_value = MAX_HINGE_DIFFERENCE if series_index is None else np.max(histograms) or 1
        image = plots.plot_hinge_map(axes, values, series_index, max_value)
        # Place the colour bar in the histogram's unused lower-left corner.
        colorbar_axes = axes.inset_axes((0.06, 0.06, 0.04, 0.42))
        extend = "both" if series_index is None else "neither"
        colorbar = axes.figure.colorbar(
            image, colorbar_axes, format="%g%%", extend=extend, extendfrac=0.12
        )
        colorbar.ax.locator_params(nbins=3)
        if series_index is None:
            colorbar.set_ticks([-100 * max_value, 0, 100 * max_value])
        colorbar.ax.tick_params(labelsize=8)
        axes.set_gid("hinge")
        axes.set_title(title)
        if selection.hinge_cell is not None:
            row, column = divmod(selection.hinge_cell, HINGE_DIRECTION_COUNT)
            plots.outline_cells(axes, column, row)


def _draw_direction_figure(
    figure: Figure, series_list: Sequence[FeatureSeries], selection: FeatureSelection
) -> None:
    plots.plot_direction_rose(figure.add_subplot(projection="polar"), series_list)
    _add_legend(figure, series_list)


def _draw_run_length_figure(
    figure: Figure, series_list: Sequence[FeatureSeries], selection: FeatureSelection
) -> None:
    for axes, run_field in zip(figure.subplots(2, 2).flat, fields(RunLengths), strict=True):
        plots.plot_run_lengths(axes, series_list, run_field.name)
    _add_legend(figure, series_list)


def _draw_autocorrelation_figure(
    figure: Figure, series_list: Sequence[FeatureSeries], selection: FeatureSelection
) -> None:
    plots.plot_autocorrelation(figure.add_subplot(), series_list)
    _add_legend(figure, series_list)


def _draw_loop_figure(
    figure: Figure, series_list: Sequence[FeatureSeries], selection: FeatureSelection
) -> None:
    plots.plot_loops(figure.add_subplot(gid="loops"), series_list, selection.loop)
    _add_legend(figure, series_list)


def _draw_gsc_figure(
    figure: Figure, series_list: Sequence[FeatureSeries], selection: FeatureSelection
) -> None:
    cells = np.array([series.survey.mean_gsc_features for series in series_list])
    # Normalize each feature by its own maximum: background areas far exceed corner counts.
    normalized_cells = cells / np.maximum(cells.max(axis=(0, 1, 2)), 1e-9)
    panels = _create_panels(series_list, list(normalized_cells))
    map_axes = figure.subplots(len(panels), squeeze=False)[:, 0]
    for axes, (title, values, series_index) in zip(map_axes, panels, strict=True):
        plots.plot_gsc_map(axes, values, series_index, show_names=axes is map_axes[-1])
        axes.set_gid("gsc")
        axes.set_title(title, size=9, pad=3)
        if selection.gsc_cell is not None:
            plots.outline_cells(axes, 0, selection.gsc_cell, values.shape[2])


def _draw_range_figure(
    figure: Figure, series_list: Sequence[FeatureSeries], selection: FeatureSelection
) -> None:
    legend_entries = plot_ranges(figure.add_subplot(), series_list)
    figure.legend(
        legend_entries.values(),
        legend_entries.keys(),
        loc="outside upper center",
        ncols=3,
        frameon=False,
    )


FIGURES = (
    FeatureFigure(
        "Ranges",
        "Ranges",
        "Each measurement beside the writer's range and the population's, each row on its own "
        "scale. The grey bands hold the middle 98%, 90% and 50% of the population, and a share "
        "says how many of them are within the writer's range too.",
        _draw_range_figure,
        shows_population=True,
    ),
    FeatureFigure(
        "Hinge",
        "Edge hinge",
        "How often the edge of the ink bends in each way: two short legs are laid along the edge "
        "from each of its points, and their two directions are counted. The difference has a fixed "
        "scale: two people's pages typically reach its ends, and one person's a fifth of that.",
        _draw_hinge_figure,
        "Click a cell to light up its points on the writing.",
    ),
    FeatureFigure(
        "Directions",
        "Edge directions",
        "How much of the ink's edge runs in each direction, which shows the slant of "
        "the downstrokes and of the joins.",
        _draw_direction_figure,
    ),
    FeatureFigure(
        "Runs",
        "Run lengths",
        "How far ink and paper run unbroken, across and down: ink runs show the strokes' width, "
        "and paper runs the room inside and between letters.",
        _draw_run_length_figure,
    ),
    FeatureFigure(
        "Rhythm",
        "Autocorrelation",
        "How much of the ink meets ink when the writing is slid sideways over itself, so that a "
        "bump marks a regular distance between downstrokes.",
        _draw_autocorrelation_figure,
    ),
    FeatureFigure(
        "Loops",
        "Loop size and shape",
        "Each point is one closed loop, placed by its length and by how round it is.",
        _draw_loop_figure,
        "Click a point to go to that loop.",
    ),
    FeatureFigure(
        "GSC",
        "GSC cells",
        "For each cell of a 4 by 4 grid over the line, from left to right in each band: which way "
        "the edges face (gradient), the small shapes that they make (structural), and which way "
        "hollows open (concavity). Stronger colour is more; each column has its own scale.",
        _draw_gsc_figure,
        "Click a row to see that cell on the writing.",
    ),
)


def draw_comparison_figure(figure: Figure, sample: FeatureSeries, writer: FeatureSeries) -> None:
    """Draw the main feature plots for the report, on a `figure` of about 7 by 7 inches."""
    series_list = sample, writer
    # Fixed margins render in half the time of constrained layout.
    figure.set_layout_engine(None)
    margins = {
        "left": 0.08,
        "right": 0.98,
        "top": 0.9,
        "bottom": 0.07,
        "wspace": 0.44,
        "hspace": 0.5,
    }
    grid = figure.add_gridspec(3, 3, **margins)
    _draw_hinge_maps(
        [figure.add_subplot(grid[0, column]) for column in range(3)],
        series_list,
        FeatureSelection(),
    )
    plots.plot_direction_rose(
        rose_axes := figure.add_subplot(grid[1, 0], projection="polar"), series_list
    )
    plots.plot_loops(loop_axes := figure.add_subplot(grid[1, 1:]), series_list)
    plots.plot_run_lengths(figure.add_subplot(grid[2, 0]), series_list, "ink_across")
    plots.plot_run_lengths(figure.add_subplot(grid[2, 1]), series_list, "paper_across")
    plots.plot_autocorrelation(autocorrelation_axes := figure.add_subplot(grid[2, 2]), series_list)
    rose_axes.tick_params(labelsize=7, pad=-2)
    rose_axes.set_title("Edge directions")
    loop_axes.set_title("Loops")
    autocorrelation_axes.set_title("Autocorrelation")
    _add_legend(figure, series_list)


def apply_click(
    axes: Axes,
    series_list: Sequence[FeatureSeries],
    selection: FeatureSelection,
    x: float,
    y: float,
) -> FeatureSelection:
    """Return `selection` updated by a click at data coordinates (`x`, `y`) of `axes`.

    A click on the selected cell deselects it.
    """
    if axes.get_gid() == "hinge":
        row, column = round(y), round(x)
        cell = (
            row * HINGE_DIRECTION_COUNT + column
            if 0 <= row < column < HINGE_DIRECTION_COUNT
            else None
        )
        return replace(selection, hinge_cell=None if cell == selection.hinge_cell else cell)
    if axes.get_gid() == "gsc":
        cell = min(max(round(y), 0), GRID_SIZE**2 - 1)
        return replace(selection, gsc_cell=None if cell == selection.gsc_cell else cell)
    loops = [loop for series in series_list for _, loop in series.survey.loops]
    if axes.get_gid() == "loops" and loops:
        display_points = axes.transData.transform(
            [(x, y), *(plots.get_loop_point(series_list, loop) for loop in loops)]
        )
        distances = np.hypot(*(display_points[1:] - display_points[0]).T)
        is_within_tolerance = distances.min() <= _CLICK_TOLERANCE_INCHES * axes.figure.dpi
        return replace(selection, loop=loops[distances.argmin()] if is_within_tolerance else None)
    return selection


def _create_panels(
    series_list: Sequence[FeatureSeries], values: Sequence[Array]
) -> list[tuple[str, Array, int | None]]:
    """Return (title, values, series index) per series, plus their difference if there are two."""
    panels: list[tuple[str, Array, int | None]]
    panels = [
        (series.display_name, values[index], index) for index, series in enumerate(series_list)
    ]
    if len(series_list) == 2:
        panels.append(("Sample minus writer", values[0] - values[1], None))
    return panels


def _add_legend(figure: Figure, series_list: Sequence[FeatureSeries]) -> None:
    handles = [Line2D([], [], **plots.get_legend_style(index)) for index in range(len(series_list))]
    names = [series.display_name for series in series_list]
    figure.legend(handles, names, loc="outside upper center", ncols=2, frameon=False)
