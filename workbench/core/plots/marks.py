"""Drawing of outlines, arrows and their legend keys on a page image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import pairwise

import cv2
import numpy as np

from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, PageTransform, Polygon

Colour = tuple[int, int, int]

EXAMINER_COLOUR: Colour = (213, 94, 0)
"""Vermilion, which cannot be confused with ink."""
REGION_COLOUR: Colour = (0, 130, 95)
PROGRAM_COLOUR: Colour = (160, 60, 170)
HIGHLIGHT_COLOUR: Colour = (255, 234, 150)
"""Yellow, which keeps any ink legible and remains visible in greyscale print."""

# Lengths on the printed image.
_LINE_WIDTH_MM, _KEY_HEIGHT_MM, _ARROWHEAD_LENGTH_MM = 0.25, 2.0, 1.6
_MAX_STROKE_WIDTH_MM = 1
_ARROWHEAD_ROTATIONS = np.exp(np.array([0.45j, -0.45j]))
_FONT = cv2.FONT_HERSHEY_SIMPLEX
# Grey-level difference from the background above which a pixel is not blank.
_MIN_CONTRAST = 24


class MarkShape(Enum):
    OUTLINE = "outline"
    LINE = "line"
    ARROW = "arrow"


@dataclass(frozen=True)
class Mark:
    """An outline, line or arrow to draw on a page image."""

    points: Polygon
    """Vertices as (x, y). For an arrow, the last is the tip."""
    shape: MarkShape
    colour: Colour
    key: str = ""
    """A letter or number that refers to a legend entry."""

    def map_to_crop(self, transform: PageTransform, box: Box, zoom: float) -> Mark:
        """Map the mark from original pixels to the working-image crop `box`, scaled by `zoom`."""
        points = (transform.to_working(self.points) - (box.x, box.y)) * zoom
        return replace(self, points=tuple((x, y) for x, y in points.tolist()))


def draw_marks(pixels: Pixels, marks: Sequence[Mark], pixels_per_mm: float) -> Pixels:
    """Return an RGB copy of `pixels` with `marks` drawn, sized for print at `pixels_per_mm`."""
    image = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels.copy()
    unmarked_image = image.copy()
    thickness = max(1, round(_LINE_WIDTH_MM * pixels_per_mm))
    for mark in marks:
        path = [complex(*point) for point in mark.points]
        segments = list(pairwise([*path, path[0]] if mark.shape == MarkShape.OUTLINE else path))
        if mark.shape == MarkShape.ARROW:
            arrowhead_vector = (
                np.exp(1j * np.angle(path[0] - path[-1])) * _ARROWHEAD_LENGTH_MM * pixels_per_mm
            )
            segments += [
                (path[-1], path[-1] + arrowhead_vector * rotation)
                for rotation in _ARROWHEAD_ROTATIONS
            ]
        for segment in segments:
            endpoints = [(round(endpoint.real), round(endpoint.imag)) for endpoint in segment]
            cv2.line(image, *endpoints, mark.colour, thickness, cv2.LINE_AA)
    occupied_boxes: list[Box] = []
    for mark in marks:
        if mark.key:
            occupied_boxes.append(
                _draw_key(image, mark, round(_KEY_HEIGHT_MM * pixels_per_mm), occupied_boxes)
            )
    # Restore the ink pixels, found by a black-hat transform, so that no mark occludes a stroke.
    kernel = np.ones((round(_MAX_STROKE_WIDTH_MM * pixels_per_mm) | 1,) * 2, np.uint8)
    black_hat = cv2.morphologyEx(
        cv2.cvtColor(unmarked_image, cv2.COLOR_RGB2GRAY), cv2.MORPH_BLACKHAT, kernel
    )
    return cv2.copyTo(unmarked_image, (black_hat > 2 * _MIN_CONTRAST).view(np.uint8), image)


def highlight_region(pixels: Pixels, outline: Array) -> Pixels:
    """Return an RGB copy of `pixels`, multiplied by `HIGHLIGHT_COLOUR` inside `outline`."""
    image = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels
    tint = np.full_like(image, 255)
    corners = np.round(outline - 0.5).astype(np.int32)
    cv2.fillPoly(tint, [corners], HIGHLIGHT_COLOUR, cv2.LINE_AA)
    return cv2.multiply(image, tint, scale=1 / 255)


def _draw_key(image: Pixels, mark: Mark, height: int, occupied_boxes: Sequence[Box]) -> Box:
    """Draw `mark.key` beside `mark`, and return the box that it occupies.

    The position minimizes overlaps with `occupied_boxes` first, and the ink covered second.
    """
    thickness = max(1, height // 8)
    scale = cv2.getFontScaleFromHeight(_FONT, height, thickness)
    (width, height), _ = cv2.getTextSize(mark.key, _FONT, scale, thickness)
    padding = height // 4
    box_width, box_height = width + 2 * padding, height + 2 * padding
    anchor_box = Box.from_points(
        mark.points if mark.shape == MarkShape.OUTLINE else mark.points[:1]
    )
    corners = [
        (x, y)
        for y in (anchor_box.y - box_height, anchor_box.bottom)
        for x in (anchor_box.x, anchor_box.right - box_width)
    ]
    corners += [
        (x, y)
        for x in (anchor_box.x - box_width, anchor_box.right)
        for y in (anchor_box.y, anchor_box.bottom - box_height)
    ]
    max_x, max_y = max(image.shape[1] - box_width, 0), max(image.shape[0] - box_height, 0)
    candidate_boxes = (
        Box(min(max(x, 0), max_x), min(max(y, 0), max_y), box_width, box_height) for x, y in corners
    )
    box = min(
        candidate_boxes,
        key=lambda candidate: (
            sum(bool(candidate.intersect(occupied)) for occupied in occupied_boxes),
            -round(image[candidate.slices].mean() / 3),
        ),
    )
    image[box.slices] = mark.colour
    origin = box.x + padding, box.bottom - padding
    cv2.putText(image, mark.key, origin, _FONT, scale, (255, 255, 255), thickness, cv2.LINE_AA)
    return box


def find_content_box(pixels: Pixels, min_contrast: int = _MIN_CONTRAST) -> Box | None:
    """Return the bounding box of the non-background pixels, or None if the page is blank."""
    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    background_level = int(np.median(grey[::8, ::8]))
    content_mask = (
        cv2.absdiff(cv2.blur(grey, (3, 3)), np.full_like(grey, background_level)) > min_contrast
    )
    box = Box(*cv2.boundingRect(content_mask.view(np.uint8)))
    return box if box.width else None
