"""Shows a `ChartFigure` with a selection. Scene coordinates are millimetres of its drawing."""

from collections.abc import Iterable

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QWheelEvent

from workbench.core.examination.charts.editing import ChartItem
from workbench.core.examination.charts.figure import ChartFigure
from workbench.core.plots.chart_packing import SHEET_WIDTH_MM
from workbench.core.plots.charts import Rect, render_drawing
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box
from workbench.gui import theme
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import create_cosmetic_pen, create_polygon, wrap_as_qimage
from workbench.gui.canvas.tools import convert_to_point

SELECTION_COLOUR = theme.LIGHT_COLOURS.accent
"""The sheets are white in both colour schemes."""
_SHEET_MARGIN_MM, _VIEW_MARGIN_PX = 5, 10
# A sheet up to this size is rendered whole, so that scrolling only copies pixels.
_MAX_WHOLE_SHEET_PIXELS = 3_000_000
_SELECTION_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1}


class ChartCanvas(Canvas):
    """The wheel scrolls, and zooms with Ctrl. The left and right keys select a crop or mark."""

    selection_changed = Signal()
    item_activated = Signal(object)
    """Emitted with the `ChartItem` of a double click or the Enter key."""

    def __init__(self) -> None:
        super().__init__("The chart")
        self.figure: ChartFigure | None = None
        self.selection: list[ChartItem] = []
        self._rendered_sheets: dict[tuple[Box, float], Pixels] = {}

    def set_figure(self, figure: ChartFigure | None, empty_message: str = "") -> None:
        is_same_chart = figure and self.figure and figure.chart.id == self.figure.chart.id
        self.figure, self._rendered_sheets = figure, {}
        self.show_message("" if figure else empty_message)
        self.set_selection(self.selection if is_same_chart else [])
        if not is_same_chart:
            self.set_tool(self.tool)
            self.fit_home_box()

    def set_selection(self, items: Iterable[ChartItem]) -> None:
        """Select those of `items` that the figure shows."""
        self.selection = [item for item in items if self.get_item_rect(item)]
        self.viewport().update()
        self.selection_changed.emit()

    def get_item_rect(self, item: ChartItem) -> Rect | None:
        if not (figure := self.figure):
            return None
        if mark := figure.marks.get(item):
            bounds = create_polygon(mark.polylines[0]).boundingRect()
            return Rect(bounds.x(), bounds.y(), bounds.width(), bounds.height())
        if crop := figure.crops.get(item):
            return crop.rect
        return next((rect for index, rect in figure.row_rects if item == ChartItem(index)), None)

    def fit_home_box(self) -> None:
        """Show the top of the first sheet at the width of the view."""
        size = self.viewport().size()
        zoom = (size.width() - 2 * _VIEW_MARGIN_PX) / (SHEET_WIDTH_MM + 2 * _SHEET_MARGIN_MM)
        centre_y = (size.height() / 2 - _VIEW_MARGIN_PX) / zoom - _SHEET_MARGIN_MM
        self.set_view(QPointF(SHEET_WIDTH_MM / 2, centre_y), zoom)
        super().fit_home_box()

    def drawBackground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        super().drawBackground(painter, rect)
        if not (figure := self.figure):
            return
        pixels_per_mm = self.zoom * self.devicePixelRatioF()
        view_box = Rect(rect.x(), rect.y(), rect.width(), rect.height()).to_box(pixels_per_mm)
        rendered_sheets = {}
        for sheet in figure.sheets:
            box = sheet.expand(_SHEET_MARGIN_MM).to_box(pixels_per_mm)
            if not (visible_box := box.intersect(view_box.expand(2))):
                continue
            box = box if box.width * box.height <= _MAX_WHOLE_SHEET_PIXELS else visible_box
            if (pixels := self._rendered_sheets.get((box, pixels_per_mm))) is None:
                pixels = render_drawing(figure.drawing, box, pixels_per_mm)
            rendered_sheets[box, pixels_per_mm] = pixels
            target = QRectF(*(length / pixels_per_mm for length in box))
            painter.drawImage(target, wrap_as_qimage(pixels))
        self._rendered_sheets = rendered_sheets

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        for item in self.selection:
            style = Qt.PenStyle.SolidLine if item.mark_index is None else Qt.PenStyle.DashLine
            painter.setPen(create_cosmetic_pen(QColor(SELECTION_COLOUR), 2, style))
            if item_rect := self.get_item_rect(item):
                painter.drawRect(QRectF(*item_rect.expand(0.5)))
        super().drawForeground(painter, rect)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            super().wheelEvent(event)
        elif self.figure:
            # Stop when an end of the chart reaches the middle of the view.
            y, delta = self.centre.y(), event.angleDelta()
            min_dy, max_dy = (
                round((y - limit) * self.zoom) for limit in (self.figure.sheets[-1].bottom, 0)
            )
            self.pan_by(QPoint(delta.x(), min(max(delta.y(), min_dy), max_dy)))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = convert_to_point(self.map_to_scene_point(event.position()))
        if self.figure and (item := self.figure.find_item(point)) in self.selection:
            self.item_activated.emit(item)
        else:
            super().mouseDoubleClickEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if self.figure and key in _SELECTION_STEPS:
            items = [*self.figure.crops, *self.figure.marks]
            index = 0
            if self.selection and self.selection[-1] in items:
                index = (items.index(self.selection[-1]) + _SELECTION_STEPS[key]) % len(items)
            self.set_selection([items[index]])
            self.scroll_to_selection()
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.selection:
            self.item_activated.emit(self.selection[-1])
        else:
            super().keyPressEvent(event)

    def scroll_to_selection(self) -> None:
        if self.selection and (rect := self.get_item_rect(self.selection[-1])):
            self.ensureVisible(QRectF(*rect), 0, 20)
