"""Geometry of a crop grid: columns sized to their content, or groups side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median_high

from PySide6.QtCore import QPoint, QRect, QSize

from workbench.core.examination.crops import Crop, ResolvedCrop

HEADING_WIDTH_PX, CROP_GAP_PX = 122, 8
"""Width of the group headings, and spacing between crops, in screen pixels."""
_MIN_COLUMN_WIDTH_PX = 150


@dataclass(frozen=True)
class CropGroup:
    """A row of the grid: a heading, a detail line, and the crops of each column."""

    heading: str
    detail: str
    cells: Sequence[Sequence[ResolvedCrop]]


@dataclass(frozen=True, eq=False)
class CropTile:
    """The position of one crop in the grid, in content coordinates."""

    group_index: int
    resolved_crop: ResolvedCrop
    image_rect: QRect
    bounds: QRect
    """Rectangle of the image and its caption."""

    @property
    def key(self) -> tuple[int, Crop]:
        return self.group_index, self.resolved_crop.crop


@dataclass(frozen=True)
class CropGridLayout:
    """Lays out `groups` in `width` pixels; `measure_caption` returns a caption's width."""

    groups: Sequence[CropGroup]
    width: int
    line_height: int
    """Height of a line of text, in pixels."""
    measure_caption: Callable[[ResolvedCrop], int]

    def compute_preferred_widths(
        self, zoom: float, aggregate: Callable[..., int] = median_high
    ) -> list[int]:
        """Return the width that each column needs to show a group's crops on one line.

        The widths of the groups are combined with `aggregate`, by default the median.
        """
        widths = (
            [
                sum(
                    self._compute_tile_width(resolved_crop, zoom) + CROP_GAP_PX
                    for resolved_crop in cell
                )
                + 2 * CROP_GAP_PX
                for cell in group.cells
            ]
            for group in self.groups
        )
        return [
            max(_MIN_COLUMN_WIDTH_PX, aggregate(column)) for column in zip(*widths, strict=True)
        ]

    def compute_column_widths(self, zoom: float, width: int) -> list[int]:
        """Divide `width` among the columns in proportion to their preferred widths.

        If it is insufficient, half of it is divided equally.
        """
        preferred_widths, available_width = (
            self.compute_preferred_widths(zoom),
            width - HEADING_WIDTH_PX,
        )
        base_width = (
            available_width // (2 * len(preferred_widths))
            if sum(preferred_widths) > available_width
            else 0
        )
        return [
            base_width
            + (available_width - base_width * len(preferred_widths))
            * preferred_width
            // sum(preferred_widths)
            for preferred_width in preferred_widths
        ]

    def lay_out_tiles(
        self, zoom: float, top: int, *, side_by_side: bool
    ) -> tuple[list[CropTile], list[QRect]]:
        """Return a tile for each crop and a rectangle for each group.

        With `side_by_side`, several groups may share a row.
        """
        groups_per_row = (
            max(1, self.width // (HEADING_WIDTH_PX + sum(self.compute_preferred_widths(zoom, max))))
            if side_by_side
            else 1
        )
        width = self.width // groups_per_row
        column_widths, tiles, group_rects = self.compute_column_widths(zoom, width), [], []
        for start_index in range(0, len(self.groups), groups_per_row):
            group_indices = range(start_index, min(start_index + groups_per_row, len(self.groups)))
            row_tiles: list[CropTile] = []
            for group_index in group_indices:
                left = (group_index - start_index) * width + HEADING_WIDTH_PX
                for cell, column_width in zip(
                    self.groups[group_index].cells, column_widths, strict=True
                ):
                    row_tiles += self._lay_out_cell(
                        group_index, cell, QPoint(left, top), column_width - 2 * CROP_GAP_PX, zoom
                    )
                    left += column_width
            bottom = max(
                [top + 3 * self.line_height, *(tile.bounds.bottom() + 4 for tile in row_tiles)]
            )
            group_rects += [
                QRect((group_index - start_index) * width, top, width, bottom - top)
                for group_index in group_indices
            ]
            tiles += row_tiles
            top = bottom
        return tiles, group_rects

    def _compute_tile_width(self, resolved_crop: ResolvedCrop, zoom: float) -> int:
        return max(round(resolved_crop.box.width * zoom), self.measure_caption(resolved_crop))

    def _lay_out_cell(
        self,
        group_index: int,
        cell: Sequence[ResolvedCrop],
        top_left: QPoint,
        available_width: int,
        zoom: float,
    ) -> Iterator[CropTile]:
        lines: list[list[tuple[ResolvedCrop, QSize, int, int]]] = []
        used_width, top = available_width, top_left.y()
        for resolved_crop in cell:
            width = min(self._compute_tile_width(resolved_crop, zoom), available_width)
            if used_width + width > available_width:
                lines.append([])
                used_width = 0
            size = QSize(resolved_crop.box.width, resolved_crop.box.height) * zoom
            lines[-1].append((resolved_crop, size, top_left.x() + CROP_GAP_PX + used_width, width))
            used_width += width + CROP_GAP_PX
        for line in lines:
            top += 6 + max(size.height() for _, size, _, _ in line)
            for resolved_crop, size, x, width in line:
                image_rect = QRect(QPoint(x, top - size.height()), size)
                bounds = QRect(x, image_rect.y(), width, size.height() + self.line_height + 2)
                yield CropTile(group_index, resolved_crop, image_rect, bounds)
            top += self.line_height + 2
