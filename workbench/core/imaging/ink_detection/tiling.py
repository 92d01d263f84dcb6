"""Selection of the tiles that the ink network runs on; its cost is proportional to area."""

import math
from itertools import pairwise

import cv2
import numpy as np

from workbench.core.imaging.background import downsample_2x
from workbench.core.utils.arrays import Mask, Pixels
from workbench.core.utils.geometry import Box

NETWORK_STRIDE_PX = 16
"""Cell size of the network's coarsest layer."""
# Minimum value of a mark in the contrast-normalised input channel.
_MIN_MARK_CONTRAST = 90
# Grain deviates from the background in both directions, whereas a stroke is only darker. A mark
# must therefore be this many times as dark as the brightest nearby pixels are bright.
_MIN_SIGNAL_TO_GRAIN_RATIO = 1.8
# Bounds of that adaptive threshold, as fractions of the white level.
_MIN_MARK_THRESHOLD, _MAX_MARK_THRESHOLD = 0.02, 0.1
# The background is the mean over this window, in half-resolution pixels.
_BACKGROUND_KERNEL_SIZE = 7, 7
# Areas are in half-resolution pixels. A cell is foreground only if the marks larger than a speck
# within the window (19 mm) add up to at least one letter.
_MAX_SPECK_AREA, _MIN_LETTER_AREA, _CONTEXT_WINDOW_CELLS = 2, 8, (7, 7)

# Lengths and areas below are in cells. The network gets this much context around the marks.
_TILE_MARGIN_CELLS = 1
# A longer tile is divided, which bounds the network's memory.
_MAX_TILE_SIDE_CELLS = 112
# The network relies on context, so a cut must save the first area, plus the second for each pair of
# adjacent foreground cells that it separates.
_CUT_COST, _SPLIT_PAIR_COST = 150, 40
# Weights of the rows on either side of a cut, for measuring the foreground density at the cut.
_CUT_DENSITY_KERNEL = np.array([1, 2, 4, 8, 8, 4, 2, 1])


def find_foreground_cells(image: Pixels) -> Mask:
    """Return which cells of a network input contain more than grain or an isolated speck."""
    cell_size = NETWORK_STRIDE_PX // 2
    gray = downsample_2x(image[0])
    background, white_level = (
        cv2.blur(gray, _BACKGROUND_KERNEL_SIZE),
        np.percentile(gray[::cell_size, ::cell_size], 95),
    )
    max_brightening = cv2.dilate(
        cv2.subtract(gray, background), np.ones((cell_size, cell_size)), anchor=(0, 0)
    )
    grain = cv2.blur(max_brightening[::cell_size, ::cell_size].astype(np.float32), (3, 3))
    threshold = np.clip(
        _MIN_SIGNAL_TO_GRAIN_RATIO * grain,
        _MIN_MARK_THRESHOLD * white_level,
        _MAX_MARK_THRESHOLD * white_level,
    ).astype(np.uint8)
    is_mark = cv2.subtract(background, gray) > threshold.repeat(cell_size, axis=1).repeat(
        cell_size, axis=0
    )
    is_mark &= downsample_2x(cv2.compare(image[1], _MIN_MARK_CONTRAST, cv2.CMP_GT)) > 0
    areas = cv2.boxFilter(is_mark.view(np.uint8), -1, (cell_size, cell_size), None, (0, 0), False)
    areas = areas[::cell_size, ::cell_size]
    neighborhood_areas = cv2.boxFilter(
        areas * (areas > _MAX_SPECK_AREA), -1, _CONTEXT_WINDOW_CELLS, normalize=False
    )
    return (areas > 0) & (neighborhood_areas >= _MIN_LETTER_AREA)


def compute_tiles(foreground_cells: Mask) -> list[tuple[Box, Box]]:
    """Return (tile, tile with margin) pairs; the tiles are disjoint and cover all foreground.

    Uses the recursive X-Y cut (Nagy and Seth, 1984) at the lowest foreground density. A cut is
    accepted only if the resulting tiles cost less than the uncut box.
    """
    if not foreground_cells.any():
        return []
    image_box = Box(0, 0, foreground_cells.shape[1], foreground_cells.shape[0])
    boxes, _ = _split_recursively(foreground_cells, image_box)
    tiles = (tile for box in boxes for tile in _divide_box(box))
    return [(box, box.expand(_TILE_MARGIN_CELLS).intersect(image_box) or box) for box in tiles]


def _divide_box(box: Box) -> list[Box]:
    """Divide `box` into the fewest equal parts whose sides are within `_MAX_TILE_SIDE_CELLS`."""
    column_edges, row_edges = (
        np.linspace(start, start + length, math.ceil(length / _MAX_TILE_SIDE_CELLS) + 1, dtype=int)
        for start, length in ((box.x, box.width), (box.y, box.height))
    )
    return [
        Box(left, top, right - left, bottom - top)
        for top, bottom in pairwise(row_edges.tolist())
        for left, right in pairwise(column_edges.tolist())
    ]


def _split_recursively(foreground_cells: Mask, region: Box) -> tuple[list[Box], int]:
    """Return the tiles that cover the foreground in `region`, and their total cost."""
    box = Box(*cv2.boundingRect(foreground_cells[region.slices].view(np.uint8))).translate(
        region.x, region.y
    )
    cells = foreground_cells[box.slices]
    cost = (box.width + 2 * _TILE_MARGIN_CELLS) * (box.height + 2 * _TILE_MARGIN_CELLS)
    required_cells = cv2.dilate(cells.view(np.uint8), np.ones((2 * _TILE_MARGIN_CELLS + 1,) * 2))
    if cells.size - cv2.countNonZero(required_cells) <= _CUT_COST:
        return [box], cost
    (row_density, row, split_count), (column_density, column, column_split_count) = (
        _find_best_cut(cells),
        _find_best_cut(cells.T),
    )
    if row_density <= column_density:
        halves = box._replace(height=row), box._replace(y=box.y + row, height=box.height - row)
    else:
        split_count = column_split_count
        halves = (
            box._replace(width=column),
            box._replace(x=box.x + column, width=box.width - column),
        )
    (first_tiles, first_cost), (second_tiles, second_cost) = (
        _split_recursively(foreground_cells, half) for half in halves
    )
    cut_cost = first_cost + second_cost + _CUT_COST + _SPLIT_PAIR_COST * split_count
    return (first_tiles + second_tiles, cut_cost) if cut_cost < cost else ([box], cost)


def _find_best_cut(foreground_cells: Mask) -> tuple[float, int, int]:
    """Return (density, row below the cut, separated cell pairs) of the sparsest row cut."""
    if len(foreground_cells) < 2:
        return np.inf, 0, 0
    split_counts = (foreground_cells[1:] & foreground_cells[:-1]).sum(axis=1)
    counts = np.pad(
        foreground_cells.sum(axis=1),
        len(_CUT_DENSITY_KERNEL) // 2 - 1,
        constant_values=foreground_cells.shape[1],
    )
    densities = np.convolve(counts, _CUT_DENSITY_KERNEL, "valid")
    best_index = int(densities.argmin())
    return float(densities[best_index]), best_index + 1, int(split_counts[best_index])
