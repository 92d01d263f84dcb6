"""Boxes, polygons, and the transform between original and working coordinates."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from workbench.core.utils.arrays import Array, Mask

MAX_WORKING_PIXELS = 40_000_000
"""A2 at the working resolution, or A3 rotated by any angle."""

Point = tuple[float, float]
Polygon = tuple[Point, ...]
"""Polygon vertices. Integer coordinates lie on pixel edges, not pixel centres."""


class Box(NamedTuple):
    """An axis-aligned integer rectangle; `right` and `bottom` are exclusive."""

    x: int
    y: int
    width: int
    height: int

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def slices(self) -> tuple[slice, slice]:
        """The (row, column) slices that index this box in an image."""
        return slice(self.y, self.bottom), slice(self.x, self.right)

    @property
    def corners(self) -> Polygon:
        x, y, right, bottom = self.x, self.y, self.right, self.bottom
        return (x, y), (right, y), (right, bottom), (x, bottom)

    def translate(self, dx: int, dy: int) -> Box:
        return Box(self.x + dx, self.y + dy, self.width, self.height)

    def relative_to(self, origin_box: Box) -> Box:
        """Return this box relative to the top left corner of `origin_box`."""
        return self.translate(-origin_box.x, -origin_box.y)

    def expand(self, margin: int) -> Box:
        """Return this box extended by `margin` on each side."""
        return Box(
            self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin
        )

    def intersect(self, box: Box) -> Box | None:
        """Return the intersection with `box`, or None if it is empty."""
        x, y = max(self.x, box.x), max(self.y, box.y)
        right, bottom = min(self.right, box.right), min(self.bottom, box.bottom)
        return Box(x, y, right - x, bottom - y) if right > x and bottom > y else None

    @staticmethod
    def from_points(points: ArrayLike) -> Box:
        """Return the smallest integer box that contains `points`, shape (n, 2)."""
        corners = np.round(np.asarray(points, float), 3)
        x, y = np.floor(corners.min(axis=0))
        right, bottom = np.ceil(corners.max(axis=0))
        return Box(int(x), int(y), int(right - x), int(bottom - y))

    @staticmethod
    def union(boxes: Iterable[Box]) -> Box:
        """Return the bounding box of `boxes`, which must not be empty."""
        xs, ys, rights, bottoms = zip(
            *((box.x, box.y, box.right, box.bottom) for box in boxes), strict=True
        )
        return Box(min(xs), min(ys), max(rights) - min(xs), max(bottoms) - min(ys))


def rasterize_polygon(polygon: ArrayLike, box: Box) -> Mask:
    """Return the mask of the pixels of `box` that lie inside `polygon`."""
    vertices = np.asarray(polygon, float) - (box.x, box.y)
    # OpenCV fills the pixels that an edge passes through, so the edges are inset by half a pixel.
    vertices -= 0.5 + 0.5 * np.sign(vertices - vertices.mean(axis=0))
    mask = np.zeros((box.height, box.width), np.uint8)
    cv2.fillPoly(mask, [np.round(vertices).astype(np.int32)], 1)
    return mask.view(bool)


@dataclass(frozen=True, eq=False)
class PageTransform:
    """Maps the original scan to the working image: upright, deskewed and rescaled.

    Ink, lines, words and features use working pixels. Coordinates that are stored or shown to the
    examiner (corrections, marked samples, printed boxes) use original pixels.
    """

    matrix: Array
    """3 x 3 homography from original to working coordinates."""
    width: int
    height: int

    def to_working(self, points: ArrayLike) -> Array:
        return _apply_homography(self.matrix, points)

    def to_original(self, points: ArrayLike) -> Array:
        return _apply_homography(np.linalg.inv(self.matrix), points)

    def rotate(self, degrees: float) -> PageTransform:
        """Return the transform rotated clockwise by `degrees`, with its size expanded to fit."""
        cos, sin = np.round([math.cos(math.radians(degrees)), math.sin(math.radians(degrees))], 12)
        rotation = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        corners = _apply_homography(rotation, Box(0, 0, self.width, self.height).corners)
        rotation[:2, 2] = -corners.min(axis=0)
        width, height = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
        return PageTransform(rotation @ self.matrix, width, height)

    def to_original_polygon(self, box: Box) -> Polygon:
        """Return the corners of the working-image `box` in original pixels."""
        return tuple((x, y) for x, y in self.to_original(box.corners).round(1).tolist())

    def to_original_box(self, box: Box) -> Box:
        """Return the bounding box, in original pixels, of the working-image `box`."""
        return Box.from_points(self.to_original(box.corners))


def _apply_homography(matrix: Array, points: ArrayLike) -> Array:
    projected = np.asarray(points, float) @ matrix[:, :2].T + matrix[:, 2]
    return projected[..., :2] / projected[..., 2:]
