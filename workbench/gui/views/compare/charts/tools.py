"""The chart editor's mouse tools. Each turns a gesture into one `ChartEdit`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QMouseEvent, QPainter

from workbench.core.errors import WorkbenchError
from workbench.core.examination.charts import ChartMark, ChartMarkShape, editing
from workbench.core.examination.charts.editing import ChartEdit, ChartItem
from workbench.core.examination.charts.figure import (
    ChartFigure,
    PlacedCrop,
    get_mark_anchor,
    trace_mark,
)
from workbench.core.plots.chart_packing import SHEET_WIDTH_MM
from workbench.core.utils.geometry import Point, Polygon
from workbench.gui.canvas.canvas import CanvasTool
from workbench.gui.canvas.items import create_cosmetic_pen, create_polygon
from workbench.gui.canvas.tools import GESTURE_COLOUR, BrushTool, DragTool, RectangleTool
from workbench.gui.views.compare.charts.canvas import SELECTION_COLOUR, ChartCanvas

# In screen pixels, so that zooming in gives a finer brush.
_BRUSH_RADIUS_PX = 6
_MIN_GESTURE_SIZE_MM = 1.0


type EditFactory = Callable[[ChartFigure], ChartEdit | None]
"""Returns an edit of the figure's chart, or raises `WorkbenchError` to tell the user why not."""


class ChartEditor(Protocol):
    """What the tools need from the panel."""

    canvas: ChartCanvas

    def apply_edit(self, create_edit: EditFactory, *new_selection: ChartItem) -> None: ...

    def get_observation_id(self, crop: PlacedCrop) -> int: ...


@dataclass(frozen=True)
class _DropTarget:
    row_index: int
    next_crop: PlacedCrop | None
    indicator: QLineF


class SelectTool(DragTool):
    """Selects on a click. A drag moves a crop, a row or a mark, or else pans."""

    cursor = Qt.CursorShape.ArrowCursor

    def __init__(self, editor: ChartEditor) -> None:
        super().__init__(self._drop)
        self._editor, self._canvas = editor, editor.canvas
        self._item: ChartItem | None = None
        self._last_position = QPointF()

    def get_outline(self) -> Polygon:
        return (self.path[0], self.path[-1]) if self.is_dragging else ()

    def handle_press(self, scene_point: QPointF, event: QMouseEvent) -> None:
        super().handle_press(scene_point, event)
        figure, self._last_position = self._canvas.figure, event.position()
        self._item = figure.find_item(self.path[0]) if figure else None
        items = [self._item] if self._item else []
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            toggled_items = set(self._canvas.selection) ^ set(items)
            items = [item for item in (*self._canvas.selection, *items) if item in toggled_items]
        self._canvas.set_selection(items)

    def handle_move(self, scene_point: QPointF, event: QMouseEvent) -> None:
        super().handle_move(scene_point, event)
        if self.is_dragging and not self._item:
            self._canvas.pan_by((event.position() - self._last_position).toPoint())
            self._last_position = event.position()

    def paint_gesture(self, painter: QPainter) -> None:
        figure, item = self._canvas.figure, self._item
        if not (
            self.is_dragging and figure and item and (rect := self._canvas.get_item_rect(item))
        ):
            return
        dx, dy = np.subtract(self.path[-1], self.path[0])
        painter.setPen(create_cosmetic_pen(SELECTION_COLOUR, 1.5, Qt.PenStyle.DashLine))
        painter.drawRect(QRectF(*rect).translated(dx if item.crop else 0, dy))
        if item.mark_index is None and (target := _find_target(figure, item, self.path[-1])):
            painter.setPen(create_cosmetic_pen(SELECTION_COLOUR, 4))
            painter.drawLine(target.indicator)

    def _drop(self, endpoints: Polygon) -> None:
        figure, item = self._canvas.figure, self._item
        if not (figure and item and self._canvas.get_item_rect(item)):
            return
        if item.mark_index is not None:
            self._editor.apply_edit(lambda _: _move_mark(figure, item, endpoints), item)
        elif target := _find_target(figure, item, endpoints[-1]):
            row_index = target.row_index
            if item.crop:
                next_crop = target.next_crop.item.crop if target.next_crop else None
                self._editor.apply_edit(
                    lambda _: editing.move_crop(figure.chart, item, row_index, next_crop),
                    ChartItem(row_index, item.crop),
                )
            else:
                self._editor.apply_edit(
                    lambda _: editing.move_row(figure.chart, item.row_index, row_index),
                    ChartItem(row_index),
                )


def _find_target(figure: ChartFigure, item: ChartItem, point: Point) -> _DropTarget | None:
    """Return where a crop or row `item` goes if it is dropped at `point`."""
    if not (row := figure.find_row(point)):
        return None
    row_index, rect = row
    if not item.crop:
        y = rect.bottom if row_index > item.row_index else rect.y
        return _DropTarget(row_index, None, QLineF(0, y, SHEET_WIDTH_MM, y))
    column_index = figure.crops[item].column_index
    cell = [crop for crop in figure.list_cell(row_index, column_index) if crop.item != item]
    if not cell:
        x = figure.column_xs[column_index] + 1
        return _DropTarget(row_index, None, QLineF(x, rect.y + 1, x, rect.bottom - 1))

    def compute_distance(crop: PlacedCrop) -> float:
        nearest_point = np.clip(point, crop.rect[:2], (crop.rect.right, crop.rect.bottom))
        return float(np.linalg.norm(nearest_point - point))

    nearest = min(cell, key=compute_distance)
    is_after = point[0] > nearest.rect.x + nearest.rect.width / 2
    x = nearest.rect.right + 1 if is_after else nearest.rect.x - 1
    next_crop = [*cell, None][cell.index(nearest) + is_after]
    return _DropTarget(row_index, next_crop, QLineF(x, nearest.rect.y, x, nearest.rect.bottom))


def _move_mark(figure: ChartFigure, item: ChartItem, endpoints: Polygon) -> ChartEdit:
    mark, crop = figure.marks[item], figure.crops[item._replace(mark_index=None)]
    path = mark.points + np.subtract(endpoints[-1], endpoints[0])
    if not crop.rect.contains(get_mark_anchor(mark.mark.shape, path)):
        raise WorkbenchError("A mark stays on its crop. Draw a new one on another crop.")
    return editing.update_mark(figure.chart, item, points=crop.create_mark_points(path))


def create_crop_tool(editor: ChartEditor) -> CanvasTool:
    def set_bounds(figure: ChartFigure, corners: Polygon) -> ChartEdit:
        crop = figure.find_crop(get_mark_anchor(ChartMarkShape.CIRCLE, corners))
        is_large_enough = np.ptp(corners, axis=0).min() >= _MIN_GESTURE_SIZE_MM
        if not (crop and is_large_enough and (outline := crop.create_outline(corners))):
            raise WorkbenchError("Drag a rectangle round the part of one crop that is to be shown.")
        return editing.set_outline(figure.chart, crop.item, outline)

    return RectangleTool(
        lambda corners: editor.apply_edit(lambda figure: set_bounds(figure, corners))
    )


def create_mask_tool(editor: ChartEditor) -> CanvasTool:
    def get_radius_mm() -> float:
        return _BRUSH_RADIUS_PX / editor.canvas.zoom

    def add_mask(figure: ChartFigure, path: Polygon) -> ChartEdit:
        if not (crop := next(filter(None, map(figure.find_crop, path)), None)):
            raise WorkbenchError("Paint over a stroke in one crop.")
        return editing.add_mask(figure.chart, crop.item, crop.create_mask(path, get_radius_mm()))

    return BrushTool(
        lambda path: editor.apply_edit(lambda figure: add_mask(figure, path)), get_radius_mm
    )


class MarkTool(DragTool):
    """Draws a mark of `shape`, numbered with the editor's current observation."""

    def __init__(self, editor: ChartEditor, shape: ChartMarkShape) -> None:
        super().__init__(lambda path: editor.apply_edit(lambda figure: self._add(figure, path)))
        self._editor, self._shape = editor, shape

    def get_outline(self) -> Polygon:
        if not self.is_dragging:
            return ()
        is_freehand = self._shape == ChartMarkShape.DIRECTION
        return tuple(self.path) if is_freehand else (self.path[0], self.path[-1])

    def paint_gesture(self, painter: QPainter) -> None:
        if path := self.get_outline():
            painter.setPen(create_cosmetic_pen(GESTURE_COLOUR, 2))
            for polyline in trace_mark(self._shape, np.array(path)):
                painter.drawPolyline(create_polygon(polyline))

    def _add(self, figure: ChartFigure, path: Polygon) -> ChartEdit:
        crop = figure.find_crop(get_mark_anchor(self._shape, path))
        if not crop or np.ptp(path, axis=0).max() < _MIN_GESTURE_SIZE_MM:
            raise WorkbenchError("Draw the mark so that it points to the writing in one crop.")
        observation_id = self._editor.get_observation_id(crop)
        mark = ChartMark(self._shape, crop.create_mark_points(path), observation_id)
        return editing.add_mark(figure.chart, crop.item, mark)


class ChartToolSpec(NamedTuple):
    name: str
    shortcut: str
    icon: str
    hint: str
    create_tool: Callable[[ChartEditor], CanvasTool]


CHART_TOOLS = (
    ChartToolSpec(
        "Select", "V", "cursor-default-outline",
        "Drag a crop, a mark or a row's label to move it. Double-click a crop to see its page",
        SelectTool,
    ),
    ChartToolSpec(
        "Crop", "C", "crop", "Drag round the part of a crop that is to be shown", create_crop_tool
    ),
    ChartToolSpec(
        "Mask", "M", "brush",
        "Paint over a neighbouring line's stroke. Zoom in for a finer brush",
        create_mask_tool,
    ),
    ChartToolSpec(
        "Arrow", "A", "arrow-top-right", "Drag towards the feature",
        partial(MarkTool, shape=ChartMarkShape.ARROW),
    ),
    ChartToolSpec(
        "Circle", "R", "circle-outline", "Drag across the feature, from corner to corner",
        partial(MarkTool, shape=ChartMarkShape.CIRCLE),
    ),
    ChartToolSpec(
        "Direction", "D", "gesture", "Draw beside a stroke, in the direction that the pen moved",
        partial(MarkTool, shape=ChartMarkShape.DIRECTION),
    ),
)  # fmt: skip
