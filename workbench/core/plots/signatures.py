"""Scatter plot of a questioned signature among the known ones, and stroke highlighting."""

__lazy_modules__ = ["matplotlib.figure", "matplotlib.patches", "workbench.core.plots.features"]

from dataclasses import dataclass

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from workbench.core.plots.features import SERIES_COLOURS
from workbench.core.utils.arrays import Array, Pixels

# Applied with a multiply blend, so that no stroke is occluded.
_HIGHLIGHT_RGB = np.array([1.0, 0.85, 0.25])
# Size of a point's label, as a fraction of the data range.
_MIN_LABEL_SPACING = 0.05
VARIATION_CAPTION = (
    "Each round point is a known signature, matched with the others, and the shaded area is "
    "their range. Further right, the parts match worse; higher up, the whole is more distorted."
)


@dataclass(frozen=True)
class SignaturePoint:
    """The coordinates of one signature in the variation plot."""

    name: str
    local_dissimilarity: float
    distortion: float
    is_outlier: bool = False


@dataclass(frozen=True)
class SignatureVariation:
    """The plot coordinates of a questioned signature and of the known signatures."""

    questioned: SignaturePoint
    known: tuple[SignaturePoint, ...]


def draw_variation(variation: SignatureVariation, figure: Figure) -> None:
    """Plot the questioned signature against the convex hull of the known inliers."""
    # Deferred import: every report imports this module, few need matplotlib, and it loads slowly.
    axes, (questioned_colour, known_colour) = figure.add_subplot(), SERIES_COLOURS

    def get_coordinates(*, is_outlier: bool) -> Array:
        coordinates = [
            (point.local_dissimilarity, point.distortion)
            for point in variation.known
            if point.is_outlier == is_outlier
        ]
        return np.array(coordinates, np.float32).reshape(-1, 2)

    inliers, outliers = get_coordinates(is_outlier=False), get_coordinates(is_outlier=True)
    if len(inliers):
        axes.add_patch(
            Polygon(cv2.convexHull(inliers)[:, 0], color=known_colour, alpha=0.18, linewidth=0)
        )
    axes.scatter(inliers[:, 0], inliers[:, 1], 22, known_colour, label="Known")
    if len(outliers):
        axes.scatter(
            outliers[:, 0], outliers[:, 1], 45, known_colour, marker="x", label="Known, but unlike"
        )
    questioned_point = variation.questioned
    axes.scatter(
        questioned_point.local_dissimilarity,
        questioned_point.distortion,
        70,
        questioned_colour,
        marker="D",
        label="Questioned",
    )
    for labelled_point in _select_labelled_points(variation):
        position = labelled_point.local_dissimilarity, labelled_point.distortion
        axes.annotate(
            labelled_point.name, position, (3, 3), textcoords="offset points", fontsize="small"
        )
    axes.margins(0.15)
    axes.locator_params(nbins=5)
    axes.grid(linewidth=0.5)
    axes.set_axisbelow(True)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize="small")
    axes.set(xlabel="Local dissimilarity", ylabel="Distortion of the whole")


def _select_labelled_points(variation: SignatureVariation) -> list[SignaturePoint]:
    """Greedily select known points whose labels do not overlap, most dissimilar first."""
    coordinates = np.array(
        [
            (point.local_dissimilarity, point.distortion)
            for point in (variation.questioned, *variation.known)
        ]
    )
    normalized_coordinates = dict(
        zip(variation.known, coordinates[1:] / (np.ptp(coordinates, axis=0) + 1e-9), strict=True)
    )
    labelled_points: list[SignaturePoint] = []
    for candidate in sorted(variation.known, key=lambda point: -point.local_dissimilarity):
        if all(
            np.abs(normalized_coordinates[candidate] - normalized_coordinates[labelled_point]).max()
            > _MIN_LABEL_SPACING
            for labelled_point in labelled_points
        ):
            labelled_points.append(candidate)
    return labelled_points


def highlight_points(pixels: Pixels, points: Array, radius: float) -> Pixels:
    """Return a copy of the RGB `pixels`, tinted yellow within `radius` of `points` (x + iy)."""
    halo_mask = np.zeros(pixels.shape[:2], np.uint8)
    for point in points.tolist():
        cv2.circle(halo_mask, (round(point.real), round(point.imag)), max(2, round(radius)), 1, -1)
    highlighted_image = pixels.copy()
    highlighted_image[halo_mask.view(bool)] = pixels[halo_mask.view(bool)] * _HIGHLIGHT_RGB
    return highlighted_image
