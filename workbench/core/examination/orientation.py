"""Undo automatic deskewing, so that a signature is shown with the baseline that was written."""

import math
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from workbench.core.case.cache.page_cache import PageState
from workbench.core.corrections.correction_types import Rotate, Straighten, from_json
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, PageTransform, Polygon

_SCAN_TOP_EDGE = ((0, 0), (1, 0))
# A smaller rotation is neither undone nor stated.
_MIN_ROTATION_DEG = 0.05


def compute_rotation(transform: PageTransform, edge: Polygon = _SCAN_TOP_EDGE) -> float:
    """Return the clockwise angle in degrees, on the working image, of `edge` of the original."""
    start, end = transform.to_working(edge)
    return math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))


def format_rotation(transform: PageTransform) -> str:
    """Return the rotation from the scan, such as "turned 3° clockwise"; "" if there is none."""
    degrees = compute_rotation(transform)
    if abs(degrees) < _MIN_ROTATION_DEG:
        return ""
    return f"turned {round(abs(degrees), 1):g}° {'clockwise' if degrees > 0 else 'anticlockwise'}"


def restore_sheet_orientation(page_layout: PageLayout, state: PageState) -> PageLayout:
    """Return `page_layout` rotated so that the sheet's edges are parallel to the axes.

    The sheet's edges are the scan's, unless the examiner marked its corners. A page that the
    examiner rotated by other than quarter turns is returned unchanged.
    """
    edge: Polygon | None = _SCAN_TOP_EDGE
    for correction in map(from_json, state.corrections):
        if isinstance(correction, Straighten):
            corner, *other_corners = correction.corners
            edge = corner, min(other_corners, key=partial(math.dist, corner))
        elif isinstance(correction, Rotate) and correction.degrees % 90:
            edge = None
    skew = (compute_rotation(page_layout.transform, edge) + 45) % 90 - 45 if edge else 0
    if abs(skew) < _MIN_ROTATION_DEG:
        return page_layout
    transform = page_layout.transform.rotate(-skew)
    rotation = transform.matrix @ np.linalg.inv(page_layout.transform.matrix)
    lines = (
        Line(tuple(_rotate_word(word, rotation) for word in line.words))
        for line in page_layout.lines
    )
    return replace(page_layout, lines=tuple(lines), transform=transform)


def _rotate_word(word: Word, rotation: Array) -> Word:
    """Return `word` mapped by the 3 x 3 rigid transform `rotation`."""
    linear, shift = rotation[:2, :2], rotation[:2, 2]
    box = Box.from_points(np.asarray(word.box.corners) @ linear.T + shift)
    # Pixel indices refer to pixel centres, and box coordinates to pixel edges.
    offset = linear @ np.add(word.box[:2], 0.5) + shift - np.add(box[:2], 0.5)
    ink = cv2.warpAffine(
        word.ink.astype(np.uint8),
        np.column_stack([linear, offset]),
        (box.width, box.height),
        flags=cv2.INTER_NEAREST,
    ).astype(bool)
    rotated_word = replace(word, box=box, ink=ink)
    return rotated_word.crop_to_mask(ink) or rotated_word
