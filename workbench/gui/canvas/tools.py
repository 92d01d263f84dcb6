"""Canvas tools, each of which passes its gesture's scene points to `on_finished`."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from workbench.core.utils.geometry import Point, Polygon
from workbench.gui.canvas.canvas import CLICK_TOLERANCE_PX, CanvasTool
from workbench.gui.canvas.items import create_cosmetic_pen, create_polygon

GESTURE_COLOUR = "#d55e00"


def convert_to_point(scene_point: QPointF) -> Point:
    return scene_point.x(), scene_point.y()


def create_rectangle_outline(start: Point, end: Point) -> Polygon:
    (left, right), (top, bottom) = sorted((start[0], end[0])), sorted((start[1], end[1]))
    return (left, top), (right, top), (right, bottom), (left, bottom)


class DragTool(CanvasTool):
    """Base class of tools that record the pointer's path from press to release."""

    def __init__(self, on_finished: Callable[[Polygon], object]) -> None:
        self.on_finished = on_finished
        self.path: list[Point] = []
        self.is_dragging = False
        """True once the pointer has moved at least `CLICK_TOLERANCE_PX`."""
        self._press_position = QPointF()

    def get_outline(self) -> Polygon:
        """Return the points of the gesture so far, or () if they form no valid shape."""
        raise NotImplementedError(f"{type(self).__name__} must implement get_outline")

    def handle_press(self, scene_point: QPointF, event: QMouseEvent) -> None:
        self.path, self.is_dragging, self._press_position = (
            [convert_to_point(scene_point)],
            False,
            event.position(),
        )

    def handle_move(self, scene_point: QPointF, event: QMouseEvent) -> None:
        if self.path:
            self.is_dragging |= (
                event.position() - self._press_position
            ).manhattanLength() >= CLICK_TOLERANCE_PX
            if self.is_dragging and convert_to_point(scene_point) != self.path[-1]:
                self.path.append(convert_to_point(scene_point))

    def handle_release(self, scene_point: QPointF, event: QMouseEvent) -> None:
        self.handle_move(scene_point, event)
        outline = self.get_outline() if self.path else ()
        self.cancel_gesture()
        if outline:
            self.on_finished(outline)

    def cancel_gesture(self) -> None:
        self.path, self.is_dragging = [], False

    def paint_gesture(self, painter: QPainter) -> None:
        if self.is_dragging:
            fill_colour = QColor(GESTURE_COLOUR)
            fill_colour.setAlpha(30)
            painter.setPen(create_cosmetic_pen(GESTURE_COLOUR, 2))
            painter.setBrush(fill_colour)
            painter.drawPolygon(create_polygon(self.get_outline()))


class LineTool(DragTool):
    """Reports the two endpoints of a drag, which are equal for a click."""

    def get_outline(self) -> Polygon:
        return self.path[0], self.path[-1]


class RectangleTool(DragTool):
    """Reports the four corners of a rectangle, clockwise from the top left."""

    def get_outline(self) -> Polygon:
        return create_rectangle_outline(self.path[0], self.path[-1]) if self.is_dragging else ()


class LassoTool(DragTool):
    """Reports a freehand polygon of at least three points."""

    def get_outline(self) -> Polygon:
        return tuple(self.path) if len(self.path) > 2 else ()


class BrushTool(DragTool):
    """Reports the path of the brush's centre."""

    def __init__(
        self, on_finished: Callable[[Polygon], object], get_radius: Callable[[], float]
    ) -> None:
        super().__init__(on_finished)
        self._get_radius = get_radius
        self._hover_point: QPointF | None = None

    def get_outline(self) -> Polygon:
        return tuple(self.path)

    def handle_move(self, scene_point: QPointF, event: QMouseEvent) -> None:
        self._hover_point = scene_point
        super().handle_move(scene_point, event)

    def paint_gesture(self, painter: QPainter) -> None:
        radius, fill_colour = self._get_radius(), QColor(GESTURE_COLOUR)
        fill_colour.setAlpha(90)
        cap_and_join = Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin
        painter.setPen(QPen(fill_colour, 2 * radius, Qt.PenStyle.SolidLine, *cap_and_join))
        painter.drawPolyline(create_polygon(self.path))
        if self._hover_point is not None:
            painter.setPen(create_cosmetic_pen(GESTURE_COLOUR))
            painter.drawEllipse(self._hover_point, radius, radius)


class PointsTool(CanvasTool):
    """Reports the scene points of `point_count` clicks."""

    def __init__(self, on_finished: Callable[[Polygon], object], point_count: int = 1) -> None:
        self.on_finished, self._point_count = on_finished, point_count
        self.points: list[Point] = []
        self._hover_point: Point = (0, 0)

    def handle_move(self, scene_point: QPointF, event: QMouseEvent) -> None:
        self._hover_point = convert_to_point(scene_point)

    def handle_release(self, scene_point: QPointF, event: QMouseEvent) -> None:
        self._hover_point = convert_to_point(scene_point)
        self.points.append(self._hover_point)
        if len(self.points) == self._point_count:
            points, self.points = tuple(self.points), []
            self.on_finished(points)

    def cancel_gesture(self) -> None:
        self.points = []

    def paint_gesture(self, painter: QPainter) -> None:
        if self.points:
            painter.setPen(create_cosmetic_pen(GESTURE_COLOUR, 2))
            painter.drawPolyline(create_polygon([*self.points, self._hover_point]))
            size = 8 / painter.transform().m11()
            painter.drawRects(
                [QRectF(x - size / 2, y - size / 2, size, size) for x, y in self.points]
            )
