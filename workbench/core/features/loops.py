"""Detection and measurement of loops: background regions enclosed by a stroke."""

from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.features.edges import mask_to_uint8
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.geometry import Point

# A square of 0.25 mm at 300 dpi. A smaller hole is an ink void, not a loop.
MIN_LOOP_AREA_PX = 9


@dataclass(frozen=True, eq=False)
class Loop:
    """Geometry of one loop, with lengths in pixels."""

    contour: Array
    """Shape (n, 2): x and y of the enclosing edge pixels."""
    center: Point
    area: float
    """Enclosed background area, in pixels."""
    perimeter: float
    mean_radius: float
    length: float
    """Major axis length of the ellipse with the same area and aspect ratio."""
    width: float
    angle: float
    """Major axis direction in degrees, in [0, 180), anticlockwise from the x axis."""

    @property
    def roundness(self) -> float:
        """Minor / major axis ratio: 1 for a circle, near 0 for a slit."""
        return self.width / self.length

    def contains_point(self, point: Point) -> bool:
        return cv2.pointPolygonTest(self.contour, point, False) >= 0


def find_loops(ink: Mask) -> tuple[Loop, ...]:
    """Return the holes of at least `MIN_LOOP_AREA_PX` pixels, sorted left to right."""
    loops = [
        _measure_loop(hole)
        for hole in _find_hole_contours(ink)
        if _count_interior_pixels(hole) >= MIN_LOOP_AREA_PX
    ]
    return tuple(sorted(loops, key=lambda loop: loop.center))


def fill_small_holes(ink: Mask) -> Mask:
    """Return `ink` with every hole smaller than `MIN_LOOP_AREA_PX` filled."""
    filled = mask_to_uint8(ink)
    for hole in _find_hole_contours(ink):
        if _count_interior_pixels(hole) < MIN_LOOP_AREA_PX:
            cv2.fillPoly(filled, [hole], 1)
    return filled.view(bool)


def _find_hole_contours(ink: Mask) -> list[Array]:
    contours, hierarchy = cv2.findContours(
        mask_to_uint8(ink), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE
    )
    inner_indices = np.flatnonzero(hierarchy[0, :, 3] >= 0) if contours else ()
    return [contours[index][:, 0] for index in inner_indices]


def _count_interior_pixels(contour: Array) -> float:
    """Count the pixels strictly inside `contour`, by Pick's theorem."""
    return cv2.contourArea(contour) - len(contour) / 2 + 1


def _measure_loop(contour: Array) -> Loop:
    moments = cv2.moments(contour)
    center = (moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])
    mean_moment = (moments["mu20"] + moments["mu02"]) / 2
    axis = complex((moments["mu20"] - moments["mu02"]) / 2, -moments["mu11"])
    roundness = np.sqrt((mean_moment - abs(axis)) / (mean_moment + abs(axis)))
    area = _count_interior_pixels(contour)
    length = float(2 * np.sqrt(area / (np.pi * roundness)))
    return Loop(
        contour=contour,
        center=center,
        area=area,
        perimeter=cv2.arcLength(contour, True),
        mean_radius=float(np.hypot(*(contour - center).T).mean()),
        length=length,
        width=float(length * roundness),
        angle=float(np.degrees(np.angle(axis)) / 2 % 180),
    )
