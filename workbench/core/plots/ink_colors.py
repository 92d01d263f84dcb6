"""Scatter plot of the ink colour of a page's words."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes

from workbench.core.features.ink_colors import WordColor

OUTLIER_COLOUR = "#00a070"
"""Green, which is neither a common ink nor a false colour."""
# Narrower axes would spread the noise of a single ink over the whole plot.
_MIN_AXIS_SPANS = (0.3, 0.16)


def plot_word_colors(
    axes: Axes, word_colors: Sequence[WordColor], selected: WordColor | None = None
) -> None:
    """Plot each word's chromaticity in its own colour. Outliers are diamonds."""
    text_colour = matplotlib.rcParams["text.color"]
    for is_outlier, marker, edge_colour, edge_width, label in (
        (False, "o", text_colour, 0.4, None),
        (True, "D", OUTLIER_COLOUR, 1.5, "stands apart"),
    ):
        if colors := [word.color for word in word_colors if word.is_outlier == is_outlier]:
            x, y = np.transpose([color.chromaticity for color in colors])
            fill_colours = np.array([color.rgb for color in colors]) / 255
            axes.scatter(
                x, y, 40, fill_colours, marker=marker, edgecolors=edge_colour,
                linewidths=edge_width, label=label,
            )  # fmt: skip
    if selected:
        x, y = selected.color.chromaticity
        axes.scatter(x, y, 220, facecolors="none", edgecolors=text_colour)
    points = np.array([word.color.chromaticity for word in word_colors])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    half_spans = np.maximum(1.25 * np.ptp(points, axis=0), _MIN_AXIS_SPANS) / 2
    x_limits, y_limits = np.transpose([centre - half_spans, centre + half_spans])
    axes.set(xlim=x_limits, xlabel="← browner      bluer →")
    axes.set(ylim=y_limits, ylabel="← greener      more violet →")
    axes.locator_params(nbins=4)
    axes.tick_params(labelsize="small")
    if any(word.is_outlier for word in word_colors):
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)


def find_nearest_word(
    axes: Axes, word_colors: Sequence[WordColor], x: float, y: float
) -> WordColor:
    """Return the word whose marker is nearest, on screen, to the data point (`x`, `y`)."""
    positions = axes.transData.transform([word.color.chromaticity for word in word_colors])
    distances = np.linalg.norm(positions - axes.transData.transform((x, y)), axis=1)
    return word_colors[distances.argmin()]
