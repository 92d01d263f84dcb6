"""Removal of ruled lines from the ink without breaking the strokes that cross them."""

from itertools import pairwise

import cv2
import numpy as np

from workbench.core.imaging.components import ConnectedComponents, take_pixels
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.imaging.rule_removal.solid_rules import (
    BAND_RADIUS_PX,
    RuledLine,
    compute_band_rows,
    compute_row_offsets,
)
from workbench.core.utils.arrays import Array, Mask, Pixels

# Candidate directions of crossing strokes, as dx / dy.
_STROKE_SHEARS = (0, 0.5, -0.5, 1, -1, 1.7, -1.7)
# Width of a ballpoint stroke, in working pixels.
_PEN_WIDTH_PX = 4


def remove_rule(rule: RuledLine, darkness: Pixels, threshold: int, pixel_classes: Pixels) -> None:
    """Reclassify the pixels of `rule` from INK to RULE in `pixel_classes`, in place."""
    flat_indices = rule.compute_band_indices(BAND_RADIUS_PX, pixel_classes.shape)
    band, ink = (
        darkness.take(flat_indices),
        pixel_classes.take(flat_indices) == PixelClass.INK.value,
    )
    if not ink.any():
        return
    offset = compute_row_offsets(
        rule.y, compute_band_rows(rule.y, BAND_RADIUS_PX, pixel_classes.shape[rule.is_vertical])
    )
    distance, thickness, peak = (
        np.abs(offset),
        np.float32(rule.thickness),
        np.float32(rule.darkness),
    )
    # The blurred edge of a dark rule exceeds the threshold beyond its full width at half maximum.
    blur = np.log2(np.maximum(1, peak / threshold / 2)).clip(max=1.5)
    half_width = (thickness / 2 + 0.9 + blur).clip(max=BAND_RADIUS_PX - _PEN_WIDTH_PX)
    edge_distance = (distance - thickness / 2).clip(0, 3)
    is_darker = band > peak + np.maximum(30, 0.5 * peak) - peak / 4 * edge_distance
    eroded = cv2.erode(is_darker.view(np.uint8), np.ones((2, 2)))
    is_stroke = is_darker & cv2.dilate(eroded, np.ones((3, 3))).view(bool)
    is_rule = (
        ink
        & (distance <= half_width)
        & ~is_stroke
        & ~_reconstruct_crossing_strokes(ink, offset, half_width)
    )
    pixel_classes.put(flat_indices[is_rule], PixelClass.RULE.value)


def find_rule_remnants(components: ConnectedComponents, pixel_classes: Pixels) -> Mask:
    """Return which `components` are mostly the ragged edge of a rule or a rule crossing."""
    height, width = pixel_classes.shape
    pixel_indices = np.flatnonzero(
        components.broadcast_to_pixels(
            np.minimum(components.width, components.height) < 4 * _PEN_WIDTH_PX
        )
    )
    x, y = components.x[pixel_indices], components.y[pixel_indices]
    is_near_rule = np.zeros(len(pixel_indices), bool)
    for step in (-3, -1, 1, 3):
        is_near_rule |= (
            take_pixels(pixel_classes, x, (y + step).clip(0, height - 1)) == PixelClass.RULE.value
        )
        is_near_rule |= (
            take_pixels(pixel_classes, (x + step).clip(0, width - 1), y) == PixelClass.RULE.value
        )
    return (
        np.bincount(components.labels[pixel_indices], is_near_rule, components.count)
        > 0.7 * components.area
    )


def _reconstruct_crossing_strokes(ink: Mask, offset: Array, half_width: Array) -> Mask:
    """Return the stroke pixels occluded by a rule, inferred from the ink on both sides."""
    last_column = ink.shape[1] - 1
    top_row = (_count_per_column(offset < -half_width) - 1).clip(_PEN_WIDTH_PX - 1, BAND_RADIUS_PX)
    bottom_row = _count_per_column(offset <= half_width).clip(
        BAND_RADIUS_PX, 2 * BAND_RADIUS_PX - _PEN_WIDTH_PX + 1
    )
    depth_above, depth_below = (
        _measure_run_depth(ink, top_row, -1),
        _measure_run_depth(ink, bottom_row, 1),
    )
    # A stroke that ends on or runs along the rule extends into it by the remainder of a pen width.
    stroke_mask = offset < _compute_stroke_overlap(depth_above) - half_width
    stroke_mask |= offset > half_width - _compute_stroke_overlap(depth_below)
    rows, entry_columns = np.arange(len(ink))[:, None], np.flatnonzero(depth_above)
    top_row, height = top_row[entry_columns], (bottom_row - top_row)[entry_columns]
    is_unconnected = np.ones(last_column + 1, bool)
    for shear in _STROKE_SHEARS:
        exit_columns = np.minimum(
            np.maximum(entry_columns + np.rint(shear * height).astype(int), 0), last_column
        )
        is_joined = (depth_below[exit_columns] > 0) & (
            is_unconnected[entry_columns] | is_unconnected[exit_columns]
        )
        if is_joined.any():
            path = entry_columns[is_joined] + np.rint(shear * (rows - top_row[is_joined])).astype(
                int
            )
            stroke_mask[rows, path.clip(0, last_column)] = True
        if shear < 0:  # Both signs of this shear have been tried.
            is_unconnected = _dilate_1d(stroke_mask[BAND_RADIUS_PX], _PEN_WIDTH_PX) == 0
    return stroke_mask


def _count_per_column(band: Mask) -> Array:
    return band.view(np.uint8).sum(axis=0, dtype=np.uint8).astype(int)


def _measure_run_depth(ink: Mask, start_rows: Array, step: int) -> Array:
    """Return each column's ink run length from `start_rows`, at most one pen width."""
    runs = take_pixels(
        ink, np.arange(len(start_rows)), start_rows + step * np.arange(_PEN_WIDTH_PX)[:, None]
    )
    for previous_row, row in pairwise(runs):
        row &= previous_row
    return _count_per_column(runs)


def _dilate_1d(values: Array, radius: int) -> Pixels:
    return cv2.dilate(values.astype(np.uint8)[None], np.ones((1, 2 * radius + 1), np.uint8))[0]


def _compute_stroke_overlap(depth: Array) -> Array:
    """Return how far a stroke extends into the rule in each column, or -inf for none.

    Ink next to a rule counts as its ragged edge unless nearby ink extends well beyond the rule.
    """
    is_stroke = (depth > 0) & (_dilate_1d(depth, 3 * _PEN_WIDTH_PX) >= _PEN_WIDTH_PX - 1)
    return np.where(is_stroke, np.maximum(1.5, _PEN_WIDTH_PX + 0.5 - depth), -np.inf).astype(
        np.float32
    )
