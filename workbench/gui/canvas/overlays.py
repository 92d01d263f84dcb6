"""Canvas overlays for text lines, words, sample regions and findings."""

from collections.abc import Sequence
from statistics import median_low

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from workbench.core.case.snapshot import Extent
from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, PageTransform
from workbench.gui.canvas.items import CallbackItem, create_cosmetic_pen, create_polygon

# Alternating cool and warm greys, because hues are reserved for the excluded pixel classes. Each
# line is also identified by its number and by an outline around its words.
LINE_COLOURS = ("#586677", "#80725c")
# Minimum zoom at which word labels fit between the lines.
MIN_TEXT_ZOOM = 0.2
# Maximum offset of a word's label below the neighbouring words, in working pixels.
_MAX_TEXT_OFFSET_PX = 8
# Margin around the page for labels, in working pixels.
_MARGIN_PX = 1000


def _get_overlay_bounds(transform: PageTransform) -> Box:
    return Box(0, 0, transform.width, transform.height).expand(_MARGIN_PX)


def compute_line_hull(line: Line) -> Array:
    """Return the convex hull of the padded word boxes of `line`, with shape (n, 2)."""
    corners = [corner for word in line.words for corner in word.box.expand(4).corners]
    return cv2.convexHull(np.array(corners, np.int32))[:, 0]


def draw_label(
    painter: QPainter, scene_point: QPointF, text: str, colour: str, *, align_left: bool = False
) -> None:
    """Draw `text` in white on a `colour` background, at a size independent of the zoom.

    The label is below and to the right of `scene_point`, or to its left if `align_left` is set.
    """
    painter.save()
    anchor = painter.transform().map(scene_point)
    painter.resetTransform()
    metrics = painter.fontMetrics()
    label_rect = QRectF(
        anchor.x(), anchor.y(), metrics.horizontalAdvance(text) + 6, metrics.height()
    )
    if align_left:
        label_rect.translate(-label_rect.width() - 4, -label_rect.height() / 2)
    painter.fillRect(label_rect, QColor(colour))
    painter.setPen(QColor("white"))
    painter.drawText(label_rect, Qt.AlignmentFlag.AlignCenter, text)
    painter.restore()


def compute_label_anchors(line: Line) -> list[QPointF]:
    """Return the top-left corner of each word's label.

    A label is below its word, but not below a descender, where it would occlude the next line.
    """
    bottoms = [word.box.bottom for word in line.words]
    return [
        QPointF(
            word.box.x,
            min(
                word.box.bottom,
                median_low(bottoms[max(index - 2, 0) : index + 3]) + _MAX_TEXT_OFFSET_PX,
            ),
        )
        for index, word in enumerate(line.words)
    ]


def create_layout_item(page_layout: PageLayout) -> CallbackItem:
    """Return an item that outlines and labels the lines and words of `page_layout`."""
    outlines = [create_polygon(compute_line_hull(line)) for line in page_layout.lines]
    boxes = [[QRectF(*word.box) for word in line.words] for line in page_layout.lines]
    label_anchors = [compute_label_anchors(line) for line in page_layout.lines]

    def paint_item(painter: QPainter, exposed_rect: QRectF) -> None:
        zoom = painter.transform().m11()
        show_text, pixel_size = zoom > MIN_TEXT_ZOOM, 1 / zoom
        for line_index, line in enumerate(page_layout.lines):
            if not exposed_rect.intersects(QRectF(*line.box.expand(100))):
                continue
            colour = LINE_COLOURS[line_index % len(LINE_COLOURS)]
            fill_colour = QColor(colour)
            fill_colour.setAlpha(28)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(fill_colour)
            painter.drawPolygon(outlines[line_index])
            painter.setBrush(Qt.BrushStyle.NoBrush)
            # A light outline outside the grey one stays visible on a dark background, such as a
            # shadow.
            painter.setPen(create_cosmetic_pen("#a0ffffff", 1))
            painter.drawRects(
                [
                    box.adjusted(-pixel_size, -pixel_size, pixel_size, pixel_size)
                    for box in boxes[line_index]
                ]
            )
            painter.setPen(create_cosmetic_pen(colour, 1))
            painter.drawRects(boxes[line_index])
            first_box = boxes[line_index][0]
            number_anchor = QPointF(first_box.left(), first_box.center().y())
            draw_label(painter, number_anchor, str(line_index + 1), colour, align_left=True)
            for word, label_anchor in zip(line.words, label_anchors[line_index], strict=True):
                if word.text and show_text:
                    draw_label(painter, label_anchor, word.text, colour)

    return CallbackItem(_get_overlay_bounds(page_layout.transform), paint_item)


def create_mask_item(transform: PageTransform, extent: Extent) -> CallbackItem | None:
    """Return an item that greys out the page outside `extent`, or None for a whole page."""
    if not extent.included_outline and not extent.excluded_outlines:
        return None
    mask_path = QPainterPath()
    if extent.included_outline:
        mask_path.addRect(0, 0, transform.width, transform.height)
    for outline in (
        (extent.included_outline,) if extent.included_outline else extent.excluded_outlines
    ):
        region_path = QPainterPath()
        region_path.addPolygon(create_polygon(transform.to_working(outline)))
        mask_path = (
            mask_path.subtracted(region_path)
            if extent.included_outline
            else mask_path.united(region_path)
        )
    return CallbackItem(
        _get_overlay_bounds(transform),
        lambda painter, _: painter.fillPath(mask_path, QColor(205, 209, 215, 205)),
    )


def create_regions_item(
    transform: PageTransform, regions: Sequence[tuple[Array, str]]
) -> CallbackItem:
    """Return an item for `regions`, which are (outline in working pixels, label) pairs."""

    def paint_item(painter: QPainter, exposed_rect: QRectF) -> None:
        for outline, text in regions:
            painter.setPen(create_cosmetic_pen("#6b3fa0", 2, Qt.PenStyle.DashLine))
            painter.drawPolygon(create_polygon(outline))
            if text:
                x, y = outline[outline.sum(axis=1).argmin()]
                # Above the outline, so that the label does not cover its writing.
                corner = QPointF(x, y - painter.fontMetrics().height() / painter.transform().m22())
                draw_label(painter, corner, text, "#6b3fa0")

    return CallbackItem(_get_overlay_bounds(transform), paint_item)


def create_findings_item(
    transform: PageTransform, outlines: Sequence[ArrayLike]
) -> CallbackItem | None:
    """Return an item that boxes each of `outlines` (in working pixels), or None if empty."""
    boxes = [QRectF(*Box.from_points(outline).expand(6)) for outline in outlines]

    def paint_item(painter: QPainter, exposed_rect: QRectF) -> None:
        for box in boxes:
            painter.fillRect(box, QColor(230, 159, 0, 30))
            painter.setPen(create_cosmetic_pen("#b35c00", 2, Qt.PenStyle.DashLine))
            painter.drawRect(box)

    return CallbackItem(_get_overlay_bounds(transform), paint_item) if boxes else None
