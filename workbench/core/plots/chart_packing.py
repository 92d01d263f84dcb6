"""Pack a chart's crops and texts into columns and sheets. All lengths are in millimetres."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest
from typing import NamedTuple

import numpy as np

from workbench.core.plots.charts import Drawing, Rect
from workbench.core.utils.arrays import Pixels

SHEET_WIDTH_MM, SHEET_HEIGHT_MM = 165, 200
"""Printable area common to A4 and Letter, less the space for a title and a caption."""
SHEET_GAP_MM = 20
"""Vertical distance between consecutive sheets of a drawing."""
LABEL_WIDTH_MM = 20
MAGNIFICATIONS = (4, 3, 2.5, 2, 1.5, 1.25, 1)
SCALE_BAR_MM = 10
_REDUCTIONS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05)
_MAX_CROP_HEIGHT_MM = 150
_GAP_MM, _RULE_WIDTH_MM, _SCALE_BAR_HEIGHT_MM = 2.0, 0.12, 0.8
_COLUMNS_X_MM = LABEL_WIDTH_MM + _GAP_MM
# Spare width is shared in proportion to each column's content, raised to one of these powers.
_WIDTH_EXPONENTS = (0, 0.5, 1, 2, 8)
_MIN_RELATIVE_OCCUPANCY = 0.9
_RULE_PIXELS, _BLACK_PIXELS = np.full((1, 1), 170, np.uint8), np.zeros((1, 1), np.uint8)


class Label(NamedTuple):
    """A rasterized text with its printed size."""

    pixels: Pixels
    width: float
    height: float


@dataclass(frozen=True, eq=False)
class Tile:
    """The physical size of a crop, and the caption to print below it."""

    width: float
    height: float
    caption: Label


@dataclass(frozen=True, eq=False)
class GridRow:
    labels: Sequence[Label]
    cells: Sequence[Sequence[Tile]]
    """The tiles of each column; at least one in all."""
    heading: Label | None = None


@dataclass(frozen=True, eq=False)
class Grid:
    """The content to pack."""

    column_headings: Sequence[Label]
    rows: Sequence[GridRow]
    scale_label: Label
    has_scale_bar: bool


@dataclass(eq=False)
class PackedGrid:
    """The positions of a grid's content. `drawing` has its texts and rules, but no crops."""

    magnification: float
    drawing: Drawing = field(default_factory=Drawing)
    sheets: list[Rect] = field(default_factory=list)
    tile_rects: dict[Tile, Rect] = field(default_factory=dict)
    row_rects: list[tuple[GridRow, Rect]] = field(default_factory=list)
    """The area of each row with its heading; one entry for each sheet that the row is on."""
    column_xs: list[float] = field(default_factory=list)
    """The left edge of each column, followed by the right edge of the last."""


class _Band(NamedTuple):
    """One line of tiles in each column. A sheet may end between two bands."""

    lines: Sequence[Sequence[Tile]]
    height: float


@dataclass(frozen=True)
class _Plan:
    magnification: float
    column_widths: list[float]
    sheets: list[list[tuple[GridRow, list[_Band]]]]
    height: float

    @property
    def occupancy(self) -> float:
        """The fraction of the columns' lines that have a tile."""
        bands = [band for sheet in self.sheets for _, bands in sheet for band in bands]
        return float(np.mean([bool(line) for band in bands for line in band.lines]))


def get_equal_cell_width(column_count: int) -> float:
    """Return the width at which texts must wrap for `column_count` columns to fit a sheet."""
    return (SHEET_WIDTH_MM - _COLUMNS_X_MM) / column_count - 2 * _GAP_MM - 0.5


def pack_grid(grid: Grid, magnification: float = 0) -> PackedGrid:
    """Pack `grid` at `magnification`, or at the next smaller one at which its columns fit.

    If `magnification` is 0, use the largest that needs no more sheets than life size does, and
    leaves little more of them empty.
    """
    scales = [
        scale
        for scale in (*MAGNIFICATIONS, *_REDUCTIONS)
        if scale <= (magnification or scale) and _can_fit(grid, scale)
    ] or [_REDUCTIONS[-1]]
    enlargements = [] if magnification else [scale for scale in scales if scale > 1]
    plan = base_plan = _plan_sheets(grid, scales[len(enlargements)])
    for scale in reversed(enlargements):
        larger_plan = _plan_sheets(grid, scale)
        if len(larger_plan.sheets) > len(base_plan.sheets):
            break
        if larger_plan.occupancy >= _MIN_RELATIVE_OCCUPANCY * base_plan.occupancy:
            plan = larger_plan
    return _draw_plan(grid, plan)


def _get_tile_width(tile: Tile, scale: float) -> float:
    return max(tile.width * scale, tile.caption.width)


def _compute_min_widths(grid: Grid, scale: float) -> list[float]:
    tile_widths = (
        [_get_tile_width(tile, scale) for row in grid.rows for tile in row.cells[index]]
        for index in range(len(grid.column_headings))
    )
    return [
        max([heading.width, *widths]) + 2 * _GAP_MM
        for heading, widths in zip(grid.column_headings, tile_widths, strict=True)
    ]


def _can_fit(grid: Grid, scale: float) -> bool:
    max_height = max(tile.height for row in grid.rows for cell in row.cells for tile in cell)
    return (
        max_height * scale <= _MAX_CROP_HEIGHT_MM
        and sum(_compute_min_widths(grid, scale)) <= SHEET_WIDTH_MM - _COLUMNS_X_MM
    )


def _plan_sheets(grid: Grid, scale: float) -> _Plan:
    """Return the shortest plan among several divisions of the width."""
    min_widths = np.array(_compute_min_widths(grid, scale))
    content_widths = np.array(
        [
            [sum(_get_tile_width(tile, scale) for tile in cell) for cell in row.cells]
            for row in grid.rows
        ]
    ).sum(axis=0)
    spare_width = max(SHEET_WIDTH_MM - _COLUMNS_X_MM - min_widths.sum(), 0)
    weightings = (content_widths**exponent for exponent in _WIDTH_EXPONENTS)
    plans = (
        _paginate(grid, scale, (min_widths + spare_width * weights / weights.sum()).tolist())
        for weights in weightings
    )
    return min(plans, key=lambda plan: (len(plan.sheets), round(plan.height)))


def _paginate(grid: Grid, scale: float, column_widths: list[float]) -> _Plan:
    max_height = SHEET_HEIGHT_MM - _get_header_height(grid) - _get_footer_height(grid)
    sheets: list[list[tuple[GridRow, list[_Band]]]] = [[]]
    used_height = total_height = 0.0
    for row in grid.rows:
        bands = list(_iter_bands(row, scale, column_widths))
        while bands:
            count = len(bands)
            # A row is split only if it is taller than a whole sheet.
            if _get_row_height(row, bands) > max_height:
                while count and used_height + _get_row_height(row, bands[:count]) > max_height:
                    count -= 1
            height = _get_row_height(row, bands[: count or 1])
            if sheets[-1] and used_height + height > max_height:
                sheets.append([])
                used_height = 0
                continue
            sheets[-1].append((row, bands[: count or 1]))
            bands = bands[count or 1 :]
            used_height, total_height = used_height + height, total_height + height
    return _Plan(scale, column_widths, sheets, total_height)


def _iter_bands(row: GridRow, scale: float, column_widths: Sequence[float]) -> Iterator[_Band]:
    wrapped_cells = (
        _wrap_tiles(cell, scale, width - 2 * _GAP_MM)
        for cell, width in zip(row.cells, column_widths, strict=True)
    )
    for lines in zip_longest(*wrapped_cells, fillvalue=[]):
        tiles = [tile for line in lines for tile in line]
        crop_height = max(tile.height for tile in tiles) * scale
        yield _Band(lines, crop_height + max(tile.caption.height for tile in tiles) + _GAP_MM)


def _wrap_tiles(tiles: Sequence[Tile], scale: float, max_width: float) -> list[list[Tile]]:
    lines: list[list[Tile]] = []
    used_width = 0.0
    for tile in tiles:
        width = _get_tile_width(tile, scale)
        if not lines or used_width + width > max_width:
            lines.append([])
            used_width = 0
        lines[-1].append(tile)
        used_width += width + _GAP_MM
    return lines


def _get_header_height(grid: Grid) -> float:
    return max(heading.height for heading in grid.column_headings) + _GAP_MM


def _get_footer_height(grid: Grid) -> float:
    return grid.scale_label.height + _GAP_MM


def _get_heading_height(row: GridRow) -> float:
    return row.heading.height + 1.5 * _GAP_MM if row.heading else 0


def _get_row_height(row: GridRow, bands: Sequence[_Band]) -> float:
    label_height = sum(label.height for label in row.labels) + _GAP_MM
    return _get_heading_height(row) + max(label_height, sum(band.height for band in bands) + 1)


def _draw_plan(grid: Grid, plan: _Plan) -> PackedGrid:
    packed = PackedGrid(
        plan.magnification, column_xs=list(accumulate(plan.column_widths, initial=_COLUMNS_X_MM))
    )
    y = 0.0
    for sheet_rows in plan.sheets:
        top = y
        for heading, x in zip(grid.column_headings, packed.column_xs, strict=False):
            _draw_label(packed, heading, x + _GAP_MM, y + _GAP_MM / 2)
        y += _get_header_height(grid)
        for row, bands in sheet_rows:
            y = _draw_row(packed, row, bands, y)
        _draw_rule(packed, y)
        x = 0.0
        if grid.has_scale_bar:
            bar_y = y + (_get_footer_height(grid) - _SCALE_BAR_HEIGHT_MM) / 2
            bar = Rect(0, bar_y, SCALE_BAR_MM * plan.magnification, _SCALE_BAR_HEIGHT_MM)
            packed.drawing.images.append((_BLACK_PIXELS, bar))
            x = bar.right + _GAP_MM
        _draw_label(packed, grid.scale_label, x, y + _GAP_MM / 2)
        y += _get_footer_height(grid)
        packed.sheets.append(Rect(0, top, SHEET_WIDTH_MM, y - top))
        y += SHEET_GAP_MM
    return packed


def _draw_row(packed: PackedGrid, row: GridRow, bands: Sequence[_Band], top: float) -> float:
    """Draw `row` with `bands` from the y coordinate `top`, and return its bottom."""
    rect, scale = Rect(0, top, SHEET_WIDTH_MM, _get_row_height(row, bands)), packed.magnification
    packed.row_rects.append((row, rect))
    if row.heading:
        _draw_rule(packed, top)
        _draw_label(packed, row.heading, 0, top + _GAP_MM)
    top += _get_heading_height(row)
    _draw_rule(packed, top)
    label_y = top + _GAP_MM / 2
    for label in row.labels:
        _draw_label(packed, label, 0, label_y)
        label_y += label.height
    for x in packed.column_xs[:-1]:
        packed.drawing.images.append(
            (_RULE_PIXELS, Rect(x, top, _RULE_WIDTH_MM, rect.bottom - top))
        )
    y = top + _GAP_MM
    for band in bands:
        caption_y = y + max(tile.height for line in band.lines for tile in line) * scale
        for line, column_x in zip(band.lines, packed.column_xs, strict=False):
            x = column_x + _GAP_MM
            for tile in line:
                width, height = tile.width * scale, tile.height * scale
                packed.tile_rects[tile] = Rect(x, caption_y - height, width, height)
                _draw_label(packed, tile.caption, x, caption_y)
                x += _get_tile_width(tile, scale) + _GAP_MM
        y += band.height
    return rect.bottom


def _draw_label(packed: PackedGrid, label: Label, x: float, y: float) -> None:
    packed.drawing.images.append((label.pixels, Rect(x, y, label.width, label.height)))


def _draw_rule(packed: PackedGrid, y: float) -> None:
    packed.drawing.images.append((_RULE_PIXELS, Rect(0, y, SHEET_WIDTH_MM, _RULE_WIDTH_MM)))
