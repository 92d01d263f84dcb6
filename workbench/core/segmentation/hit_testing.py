"""Mapping between points in the original and the words and lines at those points."""

from collections.abc import Iterable

import cv2
import numpy as np

from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, Point, Polygon

# A point this far outside a box (2 mm, in working pixels) still hits it.
_HIT_TOLERANCE_PX = 24


def get_anchor_point(page_layout: PageLayout, element: Word | Line) -> Point:
    """Return a point in the original that identifies a word or line.

    It is the ink pixel nearest to the centroid of the word, or of the line's largest word.
    """
    word = element if isinstance(element, Word) else max(element.words, key=lambda word: word.area)
    points = word.points
    central_point = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
    x, y = page_layout.transform.to_original(central_point)
    return float(x), float(y)


def find_word_at(page_layout: PageLayout, original_point: Point) -> Word | None:
    """Return the word at or near `original_point`, or None."""
    point = page_layout.transform.to_working(original_point)
    return _find_nearest_word(
        (word for word in page_layout.words if _is_near_box(word.box, point)), point
    )


def find_line_at(page_layout: PageLayout, original_point: Point) -> Line | None:
    """Return the line at or near `original_point`, or None."""
    point = page_layout.transform.to_working(original_point)
    lines = [line for line in page_layout.lines if _is_near_box(line.box, point)]
    word = _find_nearest_word((word for line in lines for word in line.words), point)
    return get_containing_line(page_layout, word) if word else None


def get_containing_line(page_layout: PageLayout, word: Word) -> Line:
    return next(line for line in page_layout.lines if word in line.words)


def compute_word_outline(page_layout: PageLayout, word: Word) -> Polygon:
    """Return the simplified convex hull of the word's ink, in pixels of the original."""
    centres = cv2.convexHull(word.points.astype(np.float32))[:, 0]
    corners = (centres[:, None] + np.array(Box(0, 0, 1, 1).corners) - 0.5).reshape(-1, 2)
    hull = cv2.approxPolyDP(cv2.convexHull(corners.astype(np.float32)), 1, closed=True)[:, 0]
    if len(hull) < 3:
        hull = word.box.corners
    return tuple((x, y) for x, y in page_layout.transform.to_original(hull).round(1).tolist())


def compute_original_box(page_layout: PageLayout, element: Word | Line) -> Box:
    """Return the tight bounding box of the ink in the original, also on a rotated page."""
    words = (element,) if isinstance(element, Word) else element.words
    hulls = [cv2.convexHull(word.points.astype(np.float32))[:, 0] for word in words]
    corners = np.concatenate(hulls)[:, None] + np.array(Box(0, 0, 1, 1).corners) - 0.5
    box = Box.from_points(page_layout.transform.to_original(corners.reshape(-1, 2)))
    return page_layout.clip_to_original(box)


def _is_near_box(box: Box, point: Array) -> bool:
    x, y = point
    return (
        box.x - _HIT_TOLERANCE_PX <= x <= box.right + _HIT_TOLERANCE_PX
        and box.y - _HIT_TOLERANCE_PX <= y <= box.bottom + _HIT_TOLERANCE_PX
    )


def _find_nearest_word(words: Iterable[Word], point: Array) -> Word | None:
    return min(
        words, key=lambda word: np.linalg.norm(word.points - point, axis=1).min(), default=None
    )
