"""Graphics drawn over a page: annotations, the marked crop and the scale bar."""

import cmath
from collections.abc import Sequence
from functools import lru_cache

from PySide6.QtCore import QEvent, QLineF, QObject, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from workbench.core.examination import annotations, crops
from workbench.core.examination.annotations import Annotation, AnnotationShape
from workbench.core.imaging.image_enhancement import Enhancement
from workbench.core.plots.marks import HIGHLIGHT_COLOUR
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, Polygon
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import CallbackItem, create_cosmetic_pen, create_polygon
from workbench.gui.canvas.overlays import draw_label
from workbench.gui.canvas.tools import GESTURE_COLOUR

_MEASUREMENT_COLOUR, _NOTE_COLOUR, _MARK_COLOUR, _SCALE_BAR_COLOUR, _WARNING_COLOUR = (
    "#00795c",
    "#6b3fa0",
    "#1f5fa8",
    "#39414d",
    "#8a5200",
)
_SHAPE_COLOURS = {
    AnnotationShape.RULER: _MEASUREMENT_COLOUR,
    AnnotationShape.PROTRACTOR: _MEASUREMENT_COLOUR,
    AnnotationShape.NOTE: _NOTE_COLOUR,
}
_SCENE_BOUNDS = Box(0, 0, 0, 0).expand(200_000)
# In screen pixels.
_RULER_TICK_PX, _ARROWHEAD_PX, _ARC_RADIUS_PX, _MAX_SCALE_BAR_PX, _MAX_LABEL_WIDTH_PX = (
    5,
    12,
    22,
    130,
    280,
)
_MAX_WIDGET_BAR_PX = 70
_BAR_LENGTHS_MM = (100, 50, 20, 10, 5, 2, 1, 0.5, 0.2, 0.1)


def draw_shape(
    painter: QPainter, shape: AnnotationShape, points: Polygon, text: str, page_layout: PageLayout
) -> None:
    """Draw an annotation through `points` (working pixels), labelled with `text`."""
    colour, pixel_size = _SHAPE_COLOURS.get(shape, GESTURE_COLOUR), 1 / painter.transform().m11()
    painter.setPen(create_cosmetic_pen(colour, 2 if shape == AnnotationShape.ARROW else 1.5))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    vertices = [complex(*point) for point in points]
    (painter.drawPolygon if shape == AnnotationShape.BOX else painter.drawPolyline)(
        create_polygon(points)
    )
    reverse_step = cmath.rect(pixel_size, cmath.phase(vertices[0] - vertices[-1]))
    if shape == AnnotationShape.RULER:
        for vertex in vertices:
            _draw_line(
                painter,
                vertex - _RULER_TICK_PX * 1j * reverse_step,
                vertex + _RULER_TICK_PX * 1j * reverse_step,
            )
    elif shape == AnnotationShape.ARROW:
        for angle in (0.45, -0.45):
            _draw_line(
                painter,
                vertices[-1],
                vertices[-1] + reverse_step * cmath.rect(_ARROWHEAD_PX, angle),
            )
    elif shape == AnnotationShape.PROTRACTOR and len(vertices) == 3:
        start_direction, end_direction = (
            cmath.rect(1, cmath.phase(vertices[index] - vertices[1])) for index in (0, 2)
        )
        angle = cmath.phase(end_direction / start_direction)
        arc_points = (
            vertices[1]
            + start_direction * cmath.rect(_ARC_RADIUS_PX * pixel_size, angle * index / 16)
            for index in range(17)
        )
        painter.drawPolyline(
            create_polygon([(arc_point.real, arc_point.imag) for arc_point in arc_points])
        )
    elif shape == AnnotationShape.NOTE:
        painter.drawEllipse(QPointF(*points[0]), 3 * pixel_size, 3 * pixel_size)
    if text:
        text = " ".join(text.split())
        text = painter.fontMetrics().elidedText(
            text, Qt.TextElideMode.ElideRight, _MAX_LABEL_WIDTH_PX
        )
        size = painter.fontMetrics().size(0, text) * pixel_size
        top_left = _find_label_position(
            points, size.width() + round(6 * pixel_size), size.height(), page_layout
        )
        draw_label(painter, QPointF(*top_left), text, colour)


@lru_cache(maxsize=256)
def _find_label_position(
    points: Polygon, width: int, height: int, page_layout: PageLayout
) -> tuple[int, int]:
    """Return the top-left corner of the label box near `points` that covers least ink."""
    bounds, gap = Box.from_points(points), height // 3
    offsets = [gap + index * height // 2 for index in range(4)]
    tops = [
        top for offset in offsets for top in (bounds.bottom + offset, bounds.y - height - offset)
    ]
    candidate_boxes = [
        Box(x, y, width, height) for y in tops for x in (bounds.x, bounds.right - width)
    ]
    candidate_boxes += [
        Box(x, bounds.y, width, height) for x in (bounds.right + gap, bounds.x - width - gap)
    ]
    nearby_words = [
        word for word in page_layout.words if word.box.intersect(Box.union(candidate_boxes))
    ]
    best_box = min(
        candidate_boxes, key=lambda box: sum(word.count_ink_in(box) for word in nearby_words)
    )
    return best_box.x, best_box.y


def _draw_line(painter: QPainter, start: complex, end: complex) -> None:
    painter.drawLine(QLineF(start.real, start.imag, end.real, end.imag))


def draw_annotation_preview(
    painter: QPainter, shape: AnnotationShape, points: Polygon, page_layout: PageLayout
) -> None:
    """Draw an annotation that is being created, with its current measurement."""
    draw_shape(
        painter,
        shape,
        points,
        annotations.format_measurement(shape, points, page_layout),
        page_layout,
    )


def create_annotations_item(
    page_annotations: Sequence[Annotation], page_layout: PageLayout
) -> CallbackItem:
    shapes = [
        (
            annotation.shape,
            annotation.get_working_points(page_layout),
            annotation.format_caption(page_layout),
        )
        for annotation in page_annotations
    ]

    def draw(painter: QPainter, visible_rect: QRectF) -> None:
        for shape in shapes:
            draw_shape(painter, *shape, page_layout)

    return CallbackItem(_SCENE_BOUNDS, draw)


def create_mark_item(box: Box, letters_outline: Array | None = None) -> CallbackItem:
    """Return an item that outlines `box` and highlights `letters_outline`, if given."""

    def draw(painter: QPainter, visible_rect: QRectF) -> None:
        if letters_outline is not None:
            painter.save()
            painter.setCompositionMode(QPainter.CompositionMode.CompositionMode_Multiply)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(*HIGHLIGHT_COLOUR))
            painter.drawPolygon(create_polygon(letters_outline))
            painter.restore()
        painter.setPen(create_cosmetic_pen(_MARK_COLOUR, 2, Qt.PenStyle.DashLine))
        painter.drawRect(QRectF(*box))

    return CallbackItem(_SCENE_BOUNDS, draw)


def create_adjustment_label_item(canvas: Canvas, enhancement: Enhancement) -> CallbackItem | None:
    """Return a label that identifies an adjusted page, or None for the default `enhancement`."""

    def draw(painter: QPainter, visible_rect: QRectF) -> None:
        painter.resetTransform()
        anchor = QPointF(canvas.viewport().rect().bottomRight())
        anchor -= QPointF(2, 5 + painter.fontMetrics().height() / 2)
        draw_label(painter, anchor, f"Adjusted: {enhancement}", _WARNING_COLOUR, align_left=True)

    return None if enhancement == Enhancement() else CallbackItem(_SCENE_BOUNDS, draw)


def draw_scale_bar(painter: QPainter, top_left: QPointF, zoom: float, max_width: int) -> None:
    """Draw the longest standard scale bar that fits in `max_width` screen pixels."""
    pixels_per_mm, height = crops.PIXELS_PER_MM * zoom, painter.fontMetrics().height()
    length_mm = next(
        candidate_mm
        for candidate_mm in _BAR_LENGTHS_MM
        if candidate_mm * pixels_per_mm <= max_width or candidate_mm == _BAR_LENGTHS_MM[-1]
    )
    width, (x, y) = length_mm * pixels_per_mm, (top_left.x(), top_left.y())
    painter.fillRect(QRectF(x, y, width + 12, height), QColor(_SCALE_BAR_COLOUR))
    painter.fillRect(QRectF(x + 6, y + height / 2 - 2, width, 4), QColor("white"))
    draw_label(painter, QPointF(x + int(width) + 10, y), f"{length_mm:g} mm", _SCALE_BAR_COLOUR)


def create_scale_bar_item(canvas: Canvas, *, is_to_scale: bool) -> CallbackItem:
    """Return a scale bar that is fixed to the bottom-left corner of `canvas`."""

    def draw(painter: QPainter, visible_rect: QRectF) -> None:
        painter.resetTransform()
        height = painter.fontMetrics().height()
        top_left = QPointF(6, canvas.viewport().height() - height - 6)
        if not is_to_scale:
            draw_label(painter, top_left, "Not to scale: resolution unknown", _WARNING_COLOUR)
            return
        draw_scale_bar(painter, top_left, canvas.zoom, _MAX_SCALE_BAR_PX)

    return CallbackItem(_SCENE_BOUNDS, draw)


class ScaleBar(QWidget):
    """Scale bar shown outside a canvas, where it covers no handwriting."""

    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self._canvas = canvas
        self.is_to_scale: bool | None = None
        """Whether the resolution is known; None while the canvas is empty."""
        self.setFixedSize(_MAX_WIDGET_BAR_PX + 66, self.fontMetrics().height())
        canvas.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:
            self.update()
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.is_to_scale:
            draw_scale_bar(QPainter(self), QPointF(), self._canvas.zoom, _MAX_WIDGET_BAR_PX)
        elif self.is_to_scale is not None:
            draw_label(QPainter(self), QPointF(), "Not to scale", _WARNING_COLOUR)
