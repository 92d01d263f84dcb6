"""Colour deconvolution of two inks (Ruifrok and Johnston, 2001).

By the Beer-Lambert law the optical densities of inks add, so each pixel's density vector is a
non-negative combination of the two inks' vectors, plus a residual for marks of any other colour.
"""

import math
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.imaging.color.discrimination import InkColor, compute_distance, measure_color
from workbench.core.imaging.color.paper import PaperMap
from workbench.core.messages.inks import InkRefusal
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, Point

Density = tuple[float, float, float]
"""Optical density, -ln(pixel / paper), in red, green and blue."""

FALSE_COLORS = ((0, 114, 178), (213, 94, 0))
"""Blue and vermilion, which differ under every common colour-vision deficiency."""
# In working pixels: how far a click may miss a stroke (1 mm), the radius over which the stroke's
# colour is averaged, and the radius over which its variation is measured.
_CLICK_TOLERANCE_PX, _PICK_RADIUS_PX, _CONTEXT_RADIUS_PX = 12, 12, 45
_MIN_STROKE_DENSITY = 0.15
# Two picks closer than this angle are separated only if they differ by more than the variation
# along their own strokes. Otherwise the false colours would depict noise.
_MIN_PLAIN_ANGLE_DEG, _MIN_PICK_DISTANCE = 10, 2.0
# The mixing ratio's noise grows as 1 / angle, so it is smoothed with this sigma times 1 / angle,
# in working pixels times degrees, and at most the second value in working pixels.
_SMOOTHING_PX_DEG, _MAX_SMOOTHING_PX = 45, 12
# A colour within this angle of an ink, and this fraction of the inks' angle, is that ink alone.
_MAX_PURE_ANGLE_DEG, _MAX_PURE_FRACTION = 3, 0.35
# A colour passes from the inks to the residual between these tangents of its angle to them.
_RESIDUAL_TANGENTS = (0.18, 0.3)
_FALSE_COLOR_DENSITIES = -np.log(np.maximum(FALSE_COLORS, 20) / 255)


class SeparationDisplay(StrEnum):
    """How the two separated inks are shown."""

    BOTH = "both inks in false colour"
    FIRST = "ink 1 alone"
    SECOND = "ink 2 alone"


@dataclass(frozen=True)
class Separation:
    """The parameters of a deconvolution. It is stored by field name."""

    points: tuple[Point, Point]
    """The clicked strokes, in pixels of the image."""
    densities: tuple[Density, Density]
    scale: float
    """Pixels of the image per working pixel."""
    display: SeparationDisplay = SeparationDisplay.BOTH

    @staticmethod
    def from_points(pixels: Pixels, paper: PaperMap, points: tuple[Point, Point]) -> Separation:
        """Pick the inks of the strokes at `points` of the RGB image `pixels`.

        Raises `WorkbenchError` if a point is on no stroke, or the two colours do not differ.
        """
        (density_a, color_a), (density_b, color_b) = (
            _pick_ink(pixels, paper, point) for point in points
        )
        separation = Separation(points, (density_a, density_b), paper.scale)
        if color_a.is_gray and color_b.is_gray:
            raise WorkbenchError(InkRefusal.NO_COLOR.create().text)
        if separation.angle_deg < 0.5 or (
            separation.has_similar_inks and compute_distance(color_a, color_b) < _MIN_PICK_DISTANCE
        ):
            raise WorkbenchError(
                "Those two strokes differ in colour no more than each varies along its length, so "
                "they cannot be separated. Click other strokes, or compare two larger areas."
            )
        return separation

    @property
    def angle_deg(self) -> float:
        """The angle between the two density vectors."""
        density_a, density_b = self.densities
        sine = np.linalg.norm(np.cross(density_a, density_b))
        return math.degrees(math.atan2(sine, np.dot(density_a, density_b)))

    @property
    def has_similar_inks(self) -> bool:
        """Whether the inks are too alike to be told apart in a single pixel."""
        return self.angle_deg < _MIN_PLAIN_ANGLE_DEG

    @property
    def legend(self) -> str:
        """What the colours of `render` mean."""
        if self.display == SeparationDisplay.BOTH:
            return "ink 1 in false blue, ink 2 in false orange, other marks in grey"
        return f"{self.display}, other marks in grey"

    def unmix(self, pixels: Pixels, box: Box, paper: PaperMap) -> Array:
        """Return the amounts of ink 1, ink 2 and the residual, as three float32 channels.

        `pixels` shows `box`, and may be downsampled. An ink's amount is 1 at its picked stroke;
        the residual is an optical density.
        """
        norms = np.linalg.norm(self.densities, axis=1)
        unit_a, unit_b = np.divide(self.densities, norms[:, None])
        basis = np.array([unit_a + unit_b, unit_b - unit_a, np.cross(unit_a, unit_b)])
        basis /= np.linalg.norm(basis, axis=1, keepdims=True)
        coordinates = cv2.transform(cv2.log(paper.compute_transmittance(pixels, box)), -basis)
        total, in_plane, off_plane = cv2.split(coordinates)
        total = np.maximum(total, 0)
        sigma = min(_SMOOTHING_PX_DEG / self.angle_deg, _MAX_SMOOTHING_PX) * self.scale
        sigma *= pixels.shape[1] / box.width
        # Two box filters approximate a Gaussian, in a time that does not depend on sigma.
        window = (int(math.sqrt(6 * sigma**2 + 1)) | 1,) * 2
        weights, in_plane, off_plane = (
            cv2.blur(cv2.blur(values * total, window), window)
            for values in (total, in_plane, off_plane)
        )
        weights = np.maximum(weights, 1e-6)
        in_plane /= weights
        off_plane /= weights
        pure_angle = min(_MAX_PURE_ANGLE_DEG, _MAX_PURE_FRACTION * self.angle_deg)
        half_angle = math.radians(self.angle_deg / 2)
        second_fraction = np.clip(
            0.5 + in_plane / (2 * math.tan(half_angle - math.radians(pure_angle))), 0, 1
        )
        offset = cv2.magnitude(np.maximum(np.abs(in_plane) - math.tan(half_angle), 0), off_plane)
        low, high = _RESIDUAL_TANGENTS
        residual = total * np.clip((offset - low) / (high - low), 0, 1)
        total -= residual
        second = total * second_fraction
        scale_a, scale_b = (1 / (norms * math.cos(half_angle))).tolist()
        return cv2.merge([(total - second) * scale_a, second * scale_b, residual])

    def render(self, pixels: Pixels, box: Box, paper: PaperMap) -> Pixels:
        """Return the RGB image for `display`, on white paper, with the residual in grey."""
        ink_densities = {
            SeparationDisplay.BOTH: _FALSE_COLOR_DENSITIES,
            SeparationDisplay.FIRST: (self.densities[0], (0, 0, 0)),
            SeparationDisplay.SECOND: ((0, 0, 0), self.densities[1]),
        }[self.display]
        matrix = -np.vstack([ink_densities, np.full(3, 0.25)]).T
        transmittance = cv2.exp(cv2.transform(self.unmix(pixels, box, paper), matrix))
        return cv2.convertScaleAbs(transmittance, alpha=255)

    def __str__(self) -> str:
        picks = " and ".join(
            f"ink {number} at pixel {x:.0f}, {y:.0f} (optical density {red:.2f}, {green:.2f}, "
            f"{blue:.2f})"
            for number, (x, y), (red, green, blue) in zip(
                (1, 2), self.points, self.densities, strict=True
            )
        )
        return f"colour deconvolution of {picks}, showing {self.display}"


def _pick_ink(pixels: Pixels, paper: PaperMap, point: Point) -> tuple[Density, InkColor]:
    """Return the density of the stroke at `point`, and the colour of the strokes joined to it."""
    error = WorkbenchError("There is no stroke there. Click on a stroke of each ink.")
    box = (
        Box(int(point[0]), int(point[1]), 1, 1)
        .expand(math.ceil(_CONTEXT_RADIUS_PX * paper.scale))
        .intersect(Box(0, 0, *pixels.shape[1::-1]))
    )
    if box is None:
        raise error
    densities = -np.log(paper.compute_transmittance(pixels[box.slices], box))
    darkness = densities.mean(axis=2)
    y, x = np.mgrid[box.slices] + 0.5
    distances = np.hypot(x - point[0], y - point[1]) / paper.scale
    is_near = distances <= _CLICK_TOLERANCE_PX
    if (peak := darkness[is_near].max(initial=0)) < _MIN_STROKE_DENSITY:
        raise error
    is_stroke = darkness > max(peak / 4, _MIN_STROKE_DENSITY / 2)
    nearest = np.unravel_index(np.where(is_stroke, distances, np.inf).argmin(), distances.shape)
    _, labels = cv2.connectedComponents(is_stroke.view(np.uint8))
    is_stroke = labels == labels[nearest]
    color = measure_color(pixels[box.slices], box, is_stroke, paper)
    if color is None:
        raise error
    is_picked = is_stroke & (
        np.hypot(x - x[nearest], y - y[nearest]) <= _PICK_RADIUS_PX * paper.scale
    )
    density = np.average(densities[is_picked], axis=0, weights=darkness[is_picked])
    red, green, blue = density.astype(float).clip(0).round(4).tolist()
    return (red, green, blue), color
