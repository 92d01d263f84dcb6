"""Graphics items that paint only the exposed area, at a level of detail set by the zoom."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF, QTransform
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, PageTransform

# The pyramid ends at an image this small, whose painting time is negligible.
_MAX_TOP_LEVEL_SIZE_PX = 600
# Above this zoom, images use nearest-neighbour interpolation.
_MAX_SMOOTHED_ZOOM = 4.0


def wrap_as_qimage(pixels: Pixels) -> QImage:
    """Return a `QImage` sharing memory with the contiguous grey, RGB or RGBA array `pixels`."""
    formats = QImage.Format.Format_RGB888, QImage.Format.Format_RGBA8888
    image_format = (
        QImage.Format.Format_Grayscale8 if pixels.ndim == 2 else formats[pixels.shape[2] - 3]
    )
    return QImage(pixels.data, pixels.shape[1], pixels.shape[0], pixels.strides[0], image_format)


def create_cosmetic_pen(
    colour: QColor | str, width: float = 1.5, style: Qt.PenStyle = Qt.PenStyle.SolidLine
) -> QPen:
    """Return a pen whose on-screen `width` is independent of the zoom."""
    pen = QPen(QColor(colour), width, style)
    pen.setCosmetic(True)
    return pen


def create_polygon(points: Array | Sequence[tuple[float, float]]) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in points])


@dataclass(frozen=True, eq=False)
class ImagePyramid:
    """An image and its successive 2x downsamplings; slow to build, so built off the GUI thread."""

    levels: tuple[Pixels, ...]

    @staticmethod
    def from_pixels(pixels: Pixels) -> ImagePyramid:
        levels = [np.ascontiguousarray(pixels)]
        while max(levels[-1].shape[:2]) > _MAX_TOP_LEVEL_SIZE_PX and min(levels[-1].shape[:2]) > 1:
            height, width = (length // 2 for length in levels[-1].shape[:2])
            even_sized_image = levels[-1][: 2 * height, : 2 * width]
            levels.append(
                cv2.resize(even_sized_image, (width, height), interpolation=cv2.INTER_AREA)
            )
        return ImagePyramid(tuple(levels))


class CallbackItem(QGraphicsItem):
    """A graphics item that paints by calling `draw(painter, exposed_rect)`."""

    def __init__(self, bounds: Box, draw: Callable[[QPainter, QRectF], object]) -> None:
        super().__init__()
        self._bounds, self._draw = QRectF(*bounds), draw
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemUsesExtendedStyleOption)

    def boundingRect(self) -> QRectF:
        return self._bounds

    def paint(
        self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None
    ) -> None:
        self._draw(painter, option.exposedRect)


def create_image_item(
    pyramid: ImagePyramid, transform: PageTransform | None = None
) -> CallbackItem:
    """Return an item for `pyramid`, mapped from original to working pixels by `transform`."""

    def paint_item(painter: QPainter, exposed_rect: QRectF) -> None:
        level = min(_compute_pyramid_level(painter, 0.3), len(pyramid.levels) - 1)
        pixels = pyramid.levels[level]
        painter.scale(2**level, 2**level)
        set_render_hints(painter)
        painter.drawImage(QPointF(0, 0), wrap_as_qimage(pixels))

    height, width = pyramid.levels[0].shape[:2]
    item = CallbackItem(Box(0, 0, width, height), paint_item)
    if transform:
        item.setTransform(QTransform(*transform.matrix.T.ravel().tolist()))
    return item


def create_label_map_item(
    label_map: Pixels, colours: Sequence[QColor], x: int = 0, y: int = 0
) -> CallbackItem:
    """Return an item at (`x`, `y`) that paints each value `i` of `label_map` in `colours[i]`.

    The colours may be transparent.
    """
    colour_table = [colour.rgba() for colour in colours]
    bounds = Box(0, 0, label_map.shape[1], label_map.shape[0])

    def paint_item(painter: QPainter, exposed_rect: QRectF) -> None:
        step = 2 ** _compute_pyramid_level(painter, 0.0)
        left, top = (
            int(coordinate) // step * step
            for coordinate in (exposed_rect.left(), exposed_rect.top())
        )
        visible_labels = label_map[top : int(exposed_rect.bottom()) + step : step]
        visible_labels = np.ascontiguousarray(
            visible_labels[:, left : int(exposed_rect.right()) + step : step]
        )
        if visible_labels.size:
            height, width = visible_labels.shape
            image = QImage(
                visible_labels.data,
                width,
                height,
                visible_labels.strides[0],
                QImage.Format.Format_Indexed8,
            )
            image.setColorTable(colour_table)
            painter.translate(left, top)
            painter.scale(step, step)
            set_render_hints(painter)
            painter.drawImage(QPointF(0, 0), image)

    item = CallbackItem(bounds, paint_item)
    item.setPos(x, y)
    return item


def _get_device_scale(painter: QPainter) -> float:
    return math.sqrt(abs(painter.deviceTransform().determinant()))


def _compute_pyramid_level(painter: QPainter, level_bias: float) -> int:
    """Return the pyramid level with about one image pixel per device pixel."""
    return max(0, math.floor(level_bias - math.log2(_get_device_scale(painter))))


def set_render_hints(painter: QPainter) -> None:
    is_smooth = _get_device_scale(painter) < _MAX_SMOOTHED_ZOOM
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, is_smooth)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
