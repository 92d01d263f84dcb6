"""The zoomable page canvas, whose scene coordinates are working pixels."""

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QGraphicsItem, QGraphicsScene, QGraphicsView

from workbench.core.utils.geometry import Box
from workbench.gui import theme

ZOOM_STEP = 1.25
_MIN_ZOOM, _MAX_ZOOM = 0.02, 32.0
# Without this limit, fitting a single word to the viewport would pixelate it.
_MAX_FIT_ZOOM = 1.5
# Half the side of the scene in working pixels, which allows panning past the page's edges.
_SCENE_EXTENT_PX = 100_000
# A press and release less than this many screen pixels apart is a click.
CLICK_TOLERANCE_PX = 4


class CanvasTool:
    """Handles the left mouse button on a canvas, in scene coordinates."""

    cursor = Qt.CursorShape.CrossCursor

    def handle_press(self, scene_point: QPointF, event: QMouseEvent) -> None:
        pass

    def handle_move(self, scene_point: QPointF, event: QMouseEvent) -> None:
        """Handle a pointer move, whether or not a button is pressed."""

    def handle_release(self, scene_point: QPointF, event: QMouseEvent) -> None:
        pass

    def cancel_gesture(self) -> None:
        """Discard the gesture in progress; called on Escape and on a change of tool."""

    def paint_gesture(self, painter: QPainter) -> None:
        """Paint the gesture in progress."""


class Canvas(QGraphicsView):
    """A graphics view that zooms with the wheel and pans by dragging.

    While a tool is active, panning needs a button other than the left one, or the Space key.
    """

    clicked = Signal(QPointF)
    """Emitted with the scene point of a left click that no tool handled."""
    fitted = Signal()
    width_changed = Signal()
    view_changed = Signal()
    """Emitted when the user zooms or pans."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMouseTracking(True)
        self.setScene(QGraphicsScene(self))
        self.setAcceptDrops(False)
        self.setSceneRect(
            -_SCENE_EXTENT_PX, -_SCENE_EXTENT_PX, 2 * _SCENE_EXTENT_PX, 2 * _SCENE_EXTENT_PX
        )
        self.setRenderHints(QPainter.RenderHint.Antialiasing)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setMinimumSize(200, 120)
        self.tool: CanvasTool | None = None
        self._layers: dict[str, QGraphicsItem] = {}
        self._substitute_item: QGraphicsItem | None = None
        self._home_box: Box | None = None
        self._is_at_home = True
        self._pinned_box: Box | None = None
        self._message = ""
        self._press_position: QPoint | None = None
        self._last_drag_position = QPoint()
        self._is_space_held = False
        self.set_tool(None)

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    @property
    def centre(self) -> QPointF:
        return self.map_to_scene_point(QRectF(self.viewport().rect()).center())

    def map_to_scene_point(self, position: QPointF) -> QPointF:
        """Map the viewport `position` to scene coordinates, without rounding."""
        return self.viewportTransform().inverted()[0].map(position)

    def set_layer(self, name: str, item: QGraphicsItem | None, z_value: float = 0) -> None:
        """Replace the layer `name` with `item`, or remove it if `item` is None."""
        if old_item := self._layers.pop(name, None):
            self.scene().removeItem(old_item)
        if item:
            item.setZValue(z_value)
            item.setVisible(not self._substitute_item)
            self.scene().addItem(item)
            self._layers[name] = item
            self._message = ""

    def set_substitute_item(self, item: QGraphicsItem | None) -> None:
        """Show `item` instead of all layers, or restore the layers if `item` is None.

        Its coordinates differ from the layers', so tools are disabled meanwhile and a drag pans.
        """
        if self._substitute_item:
            self.scene().removeItem(self._substitute_item)
        self._substitute_item = item
        for layer in self._layers.values():
            layer.setVisible(not item)
        if item:
            self.scene().addItem(item)
            self.set_tool(self.tool)

    def show_message(self, message: str) -> None:
        """Remove all layers and display `message`."""
        self.set_substitute_item(None)
        for name in list(self._layers):
            self.set_layer(name, None)
        self._message = message
        self.viewport().update()

    def set_home_box(self, box: Box) -> None:
        """Show `box`, and make it the box that `fit_home_box` returns to."""
        self._home_box = box
        self.fit_home_box()

    def compute_fit_zoom(self, box: Box) -> float:
        """Return the zoom at which `box` fits the viewport, at most `_MAX_FIT_ZOOM`."""
        viewport_size = self.viewport().size()
        horizontal_zoom = (viewport_size.width() - 24) / max(box.width, 1)
        return min(
            horizontal_zoom, (viewport_size.height() - 24) / max(box.height, 1), _MAX_FIT_ZOOM
        )

    def fit_home_box(self) -> None:
        if self._home_box:
            self.show_box(self._home_box)
        self._is_at_home = True
        self.fitted.emit()

    def focus_box(self, box: Box) -> None:
        """Centre the view on `box`, with a margin of context around it."""
        self.show_box(box.expand(max(box.height, 80)))

    def show_box(self, box: Box) -> None:
        self.set_view(QRectF(*box).center(), self.compute_fit_zoom(box))

    def pin_box(self, box: Box) -> None:
        """Show `box`, and refit it on every resize until the user clicks, zooms or pans."""
        self.show_box(box)
        self._pinned_box = box

    def scroll_to_box(self, box: Box) -> None:
        """Scroll until `box` is visible, without changing the zoom."""
        self.ensureVisible(QRectF(*box), 40, 40)
        self.disable_refit()

    def disable_refit(self) -> None:
        """Keep the zoom and position on a resize, until the view is next fitted."""
        self._is_at_home, self._pinned_box = False, None

    def set_view(self, centre: QPointF, zoom: float) -> None:
        """Centre the view on the scene point `centre`, with `zoom` clamped to its limits."""
        zoom = min(max(zoom, _MIN_ZOOM), _MAX_ZOOM)
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.centerOn(centre)
        self.disable_refit()

    def zoom_by(self, factor: float, position: QPointF | None = None) -> None:
        """Multiply the zoom by `factor` about the viewport `position`, by default the centre."""
        anchor, old_zoom = self.map_to_scene_point(position) if position else self.centre, self.zoom
        zoom = min(max(old_zoom * factor, _MIN_ZOOM), _MAX_ZOOM)
        self.set_view(anchor + (self.centre - anchor) * (old_zoom / zoom), zoom)
        self.view_changed.emit()

    def set_tool(self, tool: CanvasTool | None) -> None:
        """Cancel any gesture in progress and activate `tool`."""
        if self.tool:
            self.tool.cancel_gesture()
        self.tool = tool
        self._update_cursor()
        self.viewport().update()

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        painter.fillRect(rect, QColor(theme.get_colours().canvas))

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        if self.tool and not self._substitute_item:
            self.tool.paint_gesture(painter)
        if self._message:
            painter.resetTransform()
            painter.setPen(QColor(theme.get_colours().muted))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.viewport().rect().adjusted(20, 0, -20, 0), flags, self._message)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._is_at_home:
            self.fit_home_box()
        elif self._pinned_box:
            self.pin_box(self._pinned_box)
        if event.size().width() != event.oldSize().width():
            self.width_changed.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120), event.position())

    def viewportEvent(self, event: QEvent) -> bool:
        pinch_gesture = Qt.NativeGestureType.ZoomNativeGesture
        if isinstance(event, QNativeGestureEvent) and event.gestureType() == pinch_gesture:
            self.zoom_by(1 + event.value(), event.position())
            return True
        return super().viewportEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pinned_box = None
        is_left_button = event.button() == Qt.MouseButton.LeftButton
        if is_left_button and self.tool and not (self._is_space_held or self._substitute_item):
            self.tool.handle_press(self.map_to_scene_point(event.position()), event)
            self.viewport().update()
        else:
            self._press_position = self._last_drag_position = event.position().toPoint()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._press_position is not None:
            self.pan_by(event.position().toPoint() - self._last_drag_position)
            self._last_drag_position = event.position().toPoint()
        elif self.tool:
            self.tool.handle_move(self.map_to_scene_point(event.position()), event)
            self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        press_position, self._press_position = self._press_position, None
        is_left_button = event.button() == Qt.MouseButton.LeftButton
        if press_position is None:
            if self.tool and is_left_button and not self._substitute_item:
                self.tool.handle_release(self.map_to_scene_point(event.position()), event)
                self.viewport().update()
        elif (
            is_left_button
            and (event.position().toPoint() - press_position).manhattanLength() < CLICK_TOLERANCE_PX
        ):
            self.clicked.emit(self.map_to_scene_point(event.position()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        pan_offsets = {
            Qt.Key.Key_Left: QPoint(60, 0),
            Qt.Key.Key_Right: QPoint(-60, 0),
            Qt.Key.Key_Up: QPoint(0, 60),
            Qt.Key.Key_Down: QPoint(0, -60),
        }
        if key in pan_offsets:
            self.pan_by(pan_offsets[key])
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self.zoom_by(1 / ZOOM_STEP if key == Qt.Key.Key_Minus else ZOOM_STEP)
        elif key == Qt.Key.Key_0:
            self.fit_home_box()
            self.view_changed.emit()
        elif key == Qt.Key.Key_Space:
            self._is_space_held = True
            self._update_cursor()
        elif key == Qt.Key.Key_Escape:
            self.set_tool(self.tool)
        else:
            event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._is_space_held = False
            self._update_cursor()

    def pan_by(self, offset: QPoint) -> None:
        self.horizontalScrollBar().setValue(self.horizontalScrollBar().value() - offset.x())
        self.verticalScrollBar().setValue(self.verticalScrollBar().value() - offset.y())
        self._is_at_home, self._pinned_box = False, None
        self.view_changed.emit()

    def _update_cursor(self) -> None:
        is_tool_active = self.tool and not self._is_space_held
        pan_cursor = Qt.CursorShape.OpenHandCursor
        self.viewport().setCursor(self.tool.cursor if self.tool and is_tool_active else pan_cursor)
