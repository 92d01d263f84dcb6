"""Measurement of an ink's colour, and the distance between two such colours.

The colour is the chromaticity of the light that the strokes absorb, summed across their whole
width. Blur, a scanner's colour fringes and JPEG's chroma subsampling move absorption between
neighbouring pixels, and leave that sum unchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from workbench.core.imaging.color.paper import PaperMap, dilate_mask
from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box


@dataclass(frozen=True)
class DiscriminationConfig:
    """Parameters chosen on the `fit` writers of CREMMA, with `tools.benchmarks.inks`."""

    threshold: float = 3.6
    """Two areas are distinguishable above this distance."""
    outlier_threshold: float = 4.0
    """A word stands apart from the page's main ink above this distance."""
    fringe_px: float = 3
    """Width of a stroke's blurred edge, in working pixels."""
    segment_area_px: int = 400
    """Ink per segment, in working pixels: about one letter."""
    min_segment_count: int = 3
    min_area_px: int = 500
    """Less ink than this, in working pixels, is not compared."""
    min_mark_absorption: float = 0.3
    """A pixel this dark outside the measured strokes belongs to another mark."""
    max_rule_gap_px: int = 60
    """A mark that resumes within this many working pixels passes under the strokes between."""
    correlated_variance: float = 0.05
    """Fraction of the variance between segments that averaging does not reduce."""
    noise_sd: tuple[float, float] = (0.01, 0.006)
    """Variation of each chromaticity axis across a scanner's bed."""
    max_pressure_shift: float = 1.5
    """Largest shift attributed to pressure, as a multiple of the Beer-Lambert prediction."""
    paper_leakage: float = 0.5
    """SD of the fraction of a difference in paper colour that remains in the ink's colour."""


CONFIG = DiscriminationConfig()
# Rows: red minus blue, and green minus the mean of red and blue.
_OPPONENT_AXES = np.array([[1, 0, -1], [-0.5, 1, -0.5]])
# Exponent of the transmittance for the finite difference that predicts a thinner ink film.
_THINNER_FILM_EXPONENT = 0.7
# In median absolute deviations: four standard deviations of a normal distribution.
_MAX_SEGMENT_DEVIATION = 6
# Rounding alone separates the channels of a grey image by this many levels.
_MAX_GRAY_CHANNEL_SPREAD = 1


@dataclass(frozen=True, eq=False)
class InkColor:
    """The colour of the strokes in one area."""

    segments: Array
    """Shape (n, 2): the chromaticity of segments with equal amounts of ink."""
    log_density: float
    """Logarithm of the mean absorption in the strokes' cores."""
    pressure_slope: Array
    """Shape (2,): change of chromaticity per unit of `log_density`, by the Beer-Lambert law."""
    paper_chromaticity: Array
    rgb: tuple[int, int, int]
    """The strokes' cores as they would appear on white paper."""
    area_px: float
    """In working pixels."""
    is_gray: bool
    """Whether the pixels carry no colour at all, as in a greyscale scan."""

    @cached_property
    def chromaticity(self) -> Array:
        return self.segments.mean(axis=0)

    @cached_property
    def scatter(self) -> Array:
        """The 2 x 2 sum of squares and products of `segments` about their mean."""
        residuals = self.segments - self.chromaticity
        return residuals.T @ residuals


def measure_color(pixels: Pixels, box: Box, stroke_mask: Mask, paper: PaperMap) -> InkColor | None:
    """Return the colour of the strokes in `stroke_mask`, or None if none can be measured.

    `pixels` is the RGB crop `box` of the image of `paper`, and `stroke_mask` has its size. Strokes
    next to other marks, such as print and ruled lines, are omitted.
    """
    transmittance = paper.compute_transmittance(pixels, box)
    fringe = CONFIG.fringe_px * paper.scale
    support = dilate_mask(stroke_mask, fringe)
    is_other_mark = ~support & (transmittance.mean(axis=2) < 1 - CONFIG.min_mark_absorption)
    gap = round(CONFIG.max_rule_gap_px * paper.scale) | 1
    is_on_rule = cv2.morphologyEx(
        is_other_mark.view(np.uint8), cv2.MORPH_CLOSE, np.ones((1, gap)), borderValue=0
    )
    support &= ~dilate_mask(is_other_mark, 2 * fringe) & ~dilate_mask(is_on_rule.view(bool), fringe)
    rows, columns = np.nonzero(support)
    if box.width > box.height:
        columns, rows = np.nonzero(support.T)
    values, is_stroke = transmittance[rows, columns].astype(float), stroke_mask[rows, columns]
    # Strokes that are no darker than their background, as on a negative, absorb nothing.
    is_stroke &= values.mean(axis=1) < 1
    cumulative_area = np.cumsum(is_stroke)
    if not is_stroke.any() or cumulative_area[-1] < CONFIG.min_segment_count:
        return None
    area_px = cumulative_area[-1] / paper.scale**2
    count = max(CONFIG.min_segment_count, int(area_px / CONFIG.segment_area_px))
    starts = np.searchsorted(cumulative_area, np.arange(count) * cumulative_area[-1] / count)
    sums = np.add.reduceat(1 - values, starts)
    if (sums.mean(axis=1) <= 0).any():
        return None
    core_absorption, thinner_absorption = (
        _compute_core_absorption(film) for film in (values, values**_THINNER_FILM_EXPONENT)
    )
    total_chromaticity, thinner_chromaticity = (
        _compute_chromaticity((1 - film).sum(axis=0))
        for film in (values, values**_THINNER_FILM_EXPONENT)
    )
    red, green, blue = np.rint(255 * (1 - core_absorption).clip(0, 1)).astype(int).tolist()
    return InkColor(
        _compute_chromaticity(sums),
        float(np.log(core_absorption.mean())),
        (total_chromaticity - thinner_chromaticity)
        / np.log(core_absorption.mean() / thinner_absorption.mean()),
        _compute_chromaticity(paper.sample_colors(box, (8, 8)).mean(axis=(0, 1))),
        (red, green, blue),
        float(area_px),
        bool(np.ptp(pixels[rows, columns], axis=1).max() <= _MAX_GRAY_CHANNEL_SPREAD),
    )


def compute_distance(color_a: InkColor, color_b: InkColor) -> float:
    """Return the Mahalanobis distance between two chromaticities, net of pen pressure.

    The covariance is the pooled variation between each area's segments, plus terms for the scanner
    and for a difference of paper. Darkness is no evidence: it only bounds the shift of
    chromaticity that a change of pressure can explain, and that shift is subtracted.

    The variation of a few segments is poorly known, so the squared distance T is then converted to
    v ln(1 + T / v) for v degrees of freedom, which follows the tail of Hotelling's distribution.
    """
    count_a, count_b = len(color_a.segments), len(color_b.segments)
    dof = count_a + count_b - 2
    pooled_covariance = (color_a.scatter + color_b.scatter) / dof
    paper_shift = CONFIG.paper_leakage * (color_a.paper_chromaticity - color_b.paper_chromaticity)
    precision = np.linalg.inv(
        pooled_covariance * (1 / count_a + 1 / count_b + CONFIG.correlated_variance)
        + np.diag(np.square(CONFIG.noise_sd))
        + np.outer(paper_shift, paper_shift)
    )
    difference = color_a.chromaticity - color_b.chromaticity
    pressure_shift = (
        (color_a.pressure_slope + color_b.pressure_slope)
        / 2
        * (color_a.log_density - color_b.log_density)
    )
    if (squared_norm := pressure_shift @ precision @ pressure_shift) > 0:
        multiple = difference @ precision @ pressure_shift / squared_norm
        difference -= np.clip(multiple, 0, CONFIG.max_pressure_shift) * pressure_shift
    return float(np.sqrt(dof * np.log1p(difference @ precision @ difference / dof)))


def compute_outlier_distances(colors: Sequence[InkColor]) -> list[float]:
    """Return the distance of each of `colors` from the main ink among them.

    The main ink starts as the half of the writing nearest to the median colour. It then gains every
    colour that is not distinguishable from that half, which restores its full variation.
    """
    weights = np.array([color.area_px for color in colors])
    chromaticities = np.array([color.chromaticity for color in colors])
    median = np.quantile(chromaticities, 0.5, axis=0, weights=weights, method="inverted_cdf")
    offsets = np.linalg.norm(chromaticities - median, axis=1)
    is_main = offsets <= np.quantile(offsets, 0.5, weights=weights, method="inverted_cdf")
    for _ in range(2):
        main_ink = _pool_colors([colors[index] for index in np.flatnonzero(is_main)])
        distances = [compute_distance(color, main_ink) for color in colors]
        is_main |= np.less_equal(distances, CONFIG.threshold)
    return distances


def _pool_colors(colors: Sequence[InkColor]) -> InkColor:
    """Merge `colors`, without the stray segments that print attached to a word gives."""
    weights = [color.area_px for color in colors]
    segments = np.vstack([color.segments for color in colors])
    deviations = np.abs(segments - np.median(segments, axis=0))
    limits = _MAX_SEGMENT_DEVIATION * np.maximum(np.median(deviations, axis=0), CONFIG.noise_sd)
    return InkColor(
        segments[(deviations <= limits).all(axis=1)],
        float(np.average([color.log_density for color in colors], 0, weights)),
        np.average([color.pressure_slope for color in colors], 0, weights),
        np.average([color.paper_chromaticity for color in colors], 0, weights),
        colors[0].rgb,
        sum(weights),
        all(color.is_gray for color in colors),
    )


def _compute_chromaticity(rgb: Array) -> Array:
    """Project `rgb`, shape (..., 3), on the opponent axes, and divide by its mean."""
    return rgb @ _OPPONENT_AXES.T / rgb.mean(axis=-1, keepdims=True)


def _compute_core_absorption(transmittance: Array) -> Array:
    """Return the mean RGB absorption of pixels, shape (n, 3), weighted towards the darkest."""
    absorption = 1 - transmittance
    return np.average(absorption, axis=0, weights=absorption.mean(axis=1).clip(0) ** 4)
