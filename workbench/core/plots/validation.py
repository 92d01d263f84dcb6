"""Single-Axes validation plots; the text colour comes from rcParams."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter
from scipy.special import ndtri

from workbench.core.evaluation.curve_points import DET_RANGE, ValidationCurves
from workbench.core.messages.lr_format import format_log10_lr
from workbench.core.plots.features import SERIES_COLOURS
from workbench.core.plots.figure_factory import render_figure

_DIFFERENT_WRITER_COLOUR, _SAME_WRITER_COLOUR = SERIES_COLOURS
_GUIDE_STYLE: dict[str, Any] = {"color": "#808080", "linewidth": 0.8, "linestyle": ":"}
# The first and last ticks are also the limits of the DET plot's axes.
_DET_TICK_RATES = np.array([DET_RANGE[0], 0.001, 0.01, 0.05, 0.2, 0.5, DET_RANGE[1]])
_CAPTION_WIDTH_CHARS = 170


def draw_validation_figure(figure: Figure, curves: ValidationCurves) -> None:
    """Draw those of the CMC, DET, Tippett and calibration plots that `curves` has data for."""
    plot_functions = [
        *[plot_cmc_curve] * (not curves.of_signatures),
        *[plot_det_curve] * bool(curves.misses),
    ]
    plot_functions += [plot_tippett, plot_calibration] * bool(curves.same_reaching)
    if not plot_functions:
        figure.text(0.5, 0.5, "Curves need both genuine signatures and simulations.", ha="center")
    for subplot_number, plot_function in enumerate(plot_functions, 1):
        axes = figure.add_subplot((len(plot_functions) + 1) // 2, 2, subplot_number)
        axes.grid(linewidth=0.5)
        plot_function(axes, curves)


def export_validation_figure(
    curves: ValidationCurves, caption_lines: Sequence[str], suffix: str
) -> bytes:
    """Return the plots as a file of type `suffix`, with `caption_lines` below them."""
    text = "\n".join(textwrap.fill(line, _CAPTION_WIDTH_CHARS) for line in caption_lines)

    def draw_with_caption(figure: Figure) -> None:
        draw_validation_figure(figure, curves)
        figure.supxlabel(text, x=0.02, ha="left", fontsize=8)

    return render_figure(draw_with_caption, (11, 8.5), suffix)


def plot_cmc_curve(axes: Axes, curves: ValidationCurves) -> None:
    """Plot top-k accuracy against k (the cumulative match characteristic)."""
    accuracies = curves.top_k
    axes.plot(
        np.arange(len(accuracies)) + 1, accuracies, "o-", color=_SAME_WRITER_COLOUR, markersize=4
    )
    span = max(1 - accuracies[0], 0.05)
    axes.set_ylim(1 - 1.1 * span, 1 + 0.05 * span)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    _set_labels(
        axes, "Top-k: is the writer among the first k?", "Candidates looked at (k)", "Samples"
    )


def plot_det_curve(axes: Axes, curves: ValidationCurves) -> None:
    """Plot the miss rate against the false match rate on probit axes (the DET curve)."""
    ticks = ndtri(_DET_TICK_RATES)
    rates = curves.false_matches, curves.misses
    x, y = (ndtri(np.clip(rate, *DET_RANGE)) for rate in rates)
    axes.plot(ticks, ticks, label="Equal error rates", **_GUIDE_STYLE)
    axes.plot(x, y, color=_SAME_WRITER_COLOUR, linewidth=2, label="Scores", clip_on=False, zorder=3)
    tick_labels = [f"{100 * rate:g}%" for rate in _DET_TICK_RATES]
    tick_labels[0] = f"≤{tick_labels[0]}"
    axes.set_xticks(ticks, tick_labels)
    axes.set_yticks(ticks, tick_labels)
    axes.set(xlim=ticks[[0, -1]], ylim=ticks[[0, -1]])
    axes.legend(loc="upper right")
    _set_labels(
        axes,
        "DET: the two errors as the threshold moves",
        "Simulations accepted" if curves.of_signatures else "Different writers taken for one",
        "Genuine ones rejected" if curves.of_signatures else "Same writer missed",
    )


def plot_tippett(axes: Axes, curves: ValidationCurves) -> None:
    """Plot, for each class of pair, the fraction whose likelihood ratio is at least x."""
    is_signature_trial = curves.of_signatures
    for exceedance_rates, colour, line_style, label in (
        (
            curves.same_reaching,
            _SAME_WRITER_COLOUR,
            "-",
            "Genuine" if is_signature_trial else "Same writer",
        ),
        (
            curves.different_reaching,
            _DIFFERENT_WRITER_COLOUR,
            "--",
            "Simulated" if is_signature_trial else "Different writers",
        ),
    ):
        axes.plot(curves.log10_lr_grid, exceedance_rates, line_style, color=colour, label=label)
    axes.axvline(0, **_GUIDE_STYLE)
    _format_lr_axis(axes.xaxis)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower left")
    _set_labels(axes, "Tippett: the ratios given", "Likelihood ratio", "Pairs that reach it")


def plot_calibration(axes: Axes, curves: ValidationCurves) -> None:
    """Plot the empirical likelihood ratios against the reported ones."""
    limits = curves.log10_lr_grid[[0, -1]]
    axes.plot(limits, limits, label="Perfect calibration", **_GUIDE_STYLE)
    axes.plot(
        curves.log10_lr_grid,
        np.array(curves.borne_out, float),
        color=_SAME_WRITER_COLOUR,
        label="These pairs",
    )
    for axis in (axes.xaxis, axes.yaxis):
        _format_lr_axis(axis)
    axes.legend(loc="upper left")
    _set_labels(axes, "Calibration: do the ratios hold?", "Ratio given", "Ratio borne out")


def _format_lr_axis(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(7, integer=True))
    axis.set_major_formatter(FuncFormatter(lambda log10_lr, _: format_log10_lr(log10_lr)))


def _set_labels(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    axes.set_title(title, loc="left", fontweight="bold", fontsize="medium")
    axes.set(xlabel=x_label, ylabel=y_label)
