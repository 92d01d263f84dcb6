"""A canvas tool that selects, moves, resizes and draws outlines."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter

from workbench.core.utils.arrays import Array
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import create_cosmetic_pen
from workbench.gui.canvas.tools import GESTURE_COLOUR, RectangleTool

# In screen pixels: the distance within which a press grabs an edge.
_HANDLE_RADIUS_PX = 6
# In scene pixels (1 mm).
_MIN_SIZE_PX = 12


class OutlineTool(RectangleTool):
    """Dragging an outline moves it, dragging the selected one's edge resizes it, and dragging
    elsewhere draws a rectangle. Outlines are arrays of shape (n, 2) in scene coordinates.
    """

    def __init__(
        self,
        canvas: Canvas,
        on_selected: Callable[[int], object],
        on_edited: Callable[[int | None, Array], object],
    ) -> None:
        """`on_edited` receives the edited outline's index, or None for a new outline."""
        super().__init__(lambda outline: on_edited(self._edited_index, np.array(outline)))
        self.outlines: Sequence[Array] = ()
        self.selected_index: int | None = None
        self._canvas, self._on_selected = canvas, on_selected
        self._edited_index: int | None = None
        self._is_edge_moving = np.ones((2, 2), bool)
        """Rows are the minimum and maximum edges, and columns are x and y."""

    def handle_press(self, scene_point: QPointF, event: QMouseEvent) -> None:
        super().handle_press(scene_point, event)
        point, radius = np.array(self.path[0]), _HANDLE_RADIUS_PX / self._canvas.zoom
        if self.selected_index is not None:
            bounds = _compute_bounds(self.outlines[self.selected_index])
            distances = abs(bounds - point)
            self._is_edge_moving = (distances <= radius) & (distances == distances.min(axis=0))
            if self._is_edge_moving.any() and _contains(bounds, point, radius):
                self._edited_index = self.selected_index
                return
        self._is_edge_moving = np.ones((2, 2), bool)
        self._edited_index = min(
            (
                index
                for index, outline in enumerate(self.outlines)
                if _contains(_compute_bounds(outline), point, radius)
            ),
            key=lambda index: np.ptp(self.outlines[index], axis=0).prod(),
            default=None,
        )
        if self._edited_index is not None:
            self._on_selected(self._edited_index)

    def get_outline(self) -> tuple[tuple[float, float], ...]:
        if not self.is_dragging or self._edited_index is None:
            return super().get_outline()
        outline = self.outlines[self._edited_index]
        bounds = _compute_bounds(outline)
        new_bounds = bounds + self._is_edge_moving * np.subtract(self.path[-1], self.path[0])
        new_size = np.maximum(new_bounds[1] - new_bounds[0], _MIN_SIZE_PX)
        origin = np.minimum(new_bounds[0], new_bounds[1] - _MIN_SIZE_PX * self._is_edge_moving[0])
        points = origin + (outline - bounds[0]) * new_size / np.maximum(bounds[1] - bounds[0], 1)
        return tuple((x, y) for x, y in points.tolist())

    def paint_gesture(self, painter: QPainter) -> None:
        super().paint_gesture(painter)
        if self.selected_index is None or self.is_dragging:
            return
        (left, top), (right, bottom) = _compute_bounds(self.outlines[self.selected_index])
        size = 1.3 * _HANDLE_RADIUS_PX / self._canvas.zoom
        painter.setPen(create_cosmetic_pen(GESTURE_COLOUR, 2))
        painter.drawRect(QRectF(left, top, right - left, bottom - top))
        for x in (left, right):
            for y in (top, bottom):
                painter.fillRect(
                    QRectF(x - size / 2, y - size / 2, size, size), QColor(GESTURE_COLOUR)
                )


def _compute_bounds(outline: Array) -> Array:
    return np.array([outline.min(axis=0), outline.max(axis=0)])


def _contains(bounds: Array, point: Array, margin: float) -> bool:
    return bool(np.all((bounds[0] - margin <= point) & (point <= bounds[1] + margin)))
