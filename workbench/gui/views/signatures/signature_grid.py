"""Grid of signatures at a common scale, with a loupe that shows the original pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QResizeEvent, QTransform

from workbench.core.case.cache import page_cache, page_images
from workbench.core.case.case import Case
from workbench.core.examination import signature_comparison
from workbench.core.examination.crops import Crop
from workbench.core.examination.signature_comparison import SignatureComparison, SignatureSpecimen
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, Polygon
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui import theme
from workbench.gui.canvas.canvas import Canvas
from workbench.gui.canvas.items import (
    CallbackItem,
    ImagePyramid,
    create_cosmetic_pen,
    create_image_item,
    create_polygon,
    wrap_as_qimage,
)
from workbench.gui.canvas.tools import GESTURE_COLOUR
from workbench.gui.views.compare.drawings import create_scale_bar_item

# In screen pixels.
_LABEL_HEIGHT_PX, _LOUPE_SIZE_PX = 24, 220
# Width of the loupe's field of view, in working pixels (6 mm).
_LOUPE_FIELD_PX = 70
# Images are rendered at twice the working resolution, up to this side length.
_MAX_IMAGE_SIZE_PX = 2400


@dataclass(frozen=True, eq=False)
class SignatureCard:
    """The rendered images of one signature."""

    specimen: SignatureSpecimen
    enlargement: float
    zoom: float
    plain_pyramid: ImagePyramid
    highlighted_pyramid: ImagePyramid
    original_pixels: Pixels
    original_box: Box
    """The position of `original_pixels`, the region around the signature, on the scan."""


def render_signature_cards(
    case: Case, study: SignatureComparison, progress: ProgressCallback
) -> list[SignatureCard]:
    """Render a card for each specimen of `study`, and return them in display order."""
    cards_by_specimen = {}
    for specimen in sorted(
        study.sorted_specimens,
        key=lambda specimen: (
            specimen.resolved_crop.crop.document,
            specimen.resolved_crop.crop.page,
        ),
    ):
        progress(0, 0)
        resolved_crop = specimen.resolved_crop
        scan = page_cache.load_scan(case, resolved_crop.crop.document, resolved_crop.crop.page)
        zoom = min(2, _MAX_IMAGE_SIZE_PX / max(resolved_crop.box.width, resolved_crop.box.height))
        pixels = page_images.render_region(
            scan, resolved_crop.page_layout.transform, resolved_crop.box, zoom
        )
        plain_pyramid = ImagePyramid.from_pixels(pixels)
        highlighted_pyramid = (
            plain_pyramid
            if specimen.number
            else ImagePyramid.from_pixels(
                signature_comparison.highlight_unexplained(study, pixels, zoom)
            )
        )
        scan_box = Box(0, 0, *scan.pixels.shape[1::-1])
        original_box = Box.from_points(resolved_crop.crop.outline).intersect(scan_box) or scan_box
        original_pixels = np.ascontiguousarray(scan.pixels[original_box.slices])
        cards_by_specimen[specimen] = SignatureCard(
            specimen,
            study.get_magnification(specimen),
            zoom,
            plain_pyramid,
            highlighted_pyramid,
            original_pixels,
            original_box,
        )
    return [cards_by_specimen[specimen] for specimen in study.sorted_specimens]


class SignatureGrid(Canvas):
    def __init__(self) -> None:
        super().__init__("Signatures")
        self.cards: Sequence[SignatureCard] = ()
        self.card_rects: dict[SignatureCard, QRectF] = {}
        """The rectangle of each signature, in scene coordinates."""
        self.is_loupe_enabled = False
        self._is_highlighted, self._is_to_scale = False, True
        self._marks: Sequence[tuple[Crop, str]] = ()
        self._pointer_position: QPointF | None = None

    def show_cards(
        self, cards: Sequence[SignatureCard], *, is_to_scale: bool, empty_message: str = ""
    ) -> None:
        """Display `cards`, or `empty_message` if there are none."""
        self.show_message(empty_message)
        has_same_crops = [card.specimen.resolved_crop.crop for card in cards] == [
            card.specimen.resolved_crop.crop for card in self.cards
        ]
        self.cards, self._is_to_scale, self.card_rects = cards, is_to_scale, {}
        if cards:
            self._update_layout(refit=not has_same_crops)

    def set_highlighted(self, is_highlighted: bool) -> None:
        """Show or hide the highlight on the strokes that match no known signature."""
        if is_highlighted != self._is_highlighted:
            self._is_highlighted = is_highlighted
            self._draw_cards()

    def show_marks(self, marks: Sequence[tuple[Crop, str]]) -> None:
        """Outline the crop of each (crop, label) pair in `marks`."""
        self._marks = marks
        self.viewport().update()

    def find_card_at(self, point: QPointF) -> SignatureCard | None:
        return next((card for card, rect in self.card_rects.items() if rect.contains(point)), None)

    def create_crop(self, outline: Polygon) -> Crop | None:
        """Return the crop under `outline` (scene coordinates), or None if it is on no card."""
        outline_rect = create_polygon(outline).boundingRect()
        if not (card := self.find_card_at(outline_rect.center())):
            return None
        working_rect = (
            self._compute_scene_transform(card)
            .inverted()[0]
            .mapRect(outline_rect.intersected(self.card_rects[card]))
        )
        box, resolved_crop = (
            Box.from_points(
                [working_rect.topLeft().toTuple(), working_rect.bottomRight().toTuple()]
            ),
            card.specimen.resolved_crop,
        )
        return Crop.from_box(resolved_crop.crop.document, resolved_crop.page_layout, box)

    def _compute_scene_transform(self, card: SignatureCard) -> QTransform:
        """Return the transform from the working pixels of the card's page to the scene."""
        box, rect = card.specimen.resolved_crop.box, self.card_rects[card]
        transform = QTransform.fromTranslate(rect.x(), rect.y()).scale(
            card.enlargement, card.enlargement
        )
        return transform.translate(-box.x, -box.y)

    def _compute_grid(self) -> tuple[int, float, Array]:
        """Return the column count that maximises zoom, the column width and row bottoms."""
        sizes = [
            np.multiply(card.specimen.resolved_crop.box[2:], card.enlargement)
            for card in self.cards
        ]
        (widths, heights), viewport_size = 1.03 * np.transpose(sizes), self.viewport().size()

        def compute_row_heights(column_count: int) -> Array:
            return np.maximum.reduceat(heights, np.arange(0, len(heights), column_count))

        def compute_zoom(column_count: int) -> float:
            vertical_zoom = (
                viewport_size.height()
                - (2 + len(compute_row_heights(column_count))) * _LABEL_HEIGHT_PX
            ) / compute_row_heights(column_count).sum()
            return min(
                (viewport_size.width() - _LABEL_HEIGHT_PX) / column_count / widths.max(),
                vertical_zoom,
            )

        column_count = max(range(1, len(self.cards) + 1), key=compute_zoom)
        return (
            column_count,
            widths.max(),
            np.cumsum(
                compute_row_heights(column_count)
                + _LABEL_HEIGHT_PX / max(compute_zoom(column_count), 0.1)
            ),
        )

    def _update_layout(self, *, refit: bool = True) -> None:
        column_count, column_width, row_bottoms = self._compute_grid()
        for index, card in enumerate(self.cards):
            row, column = divmod(index, column_count)
            card_width, card_height = (
                length * card.enlargement for length in card.specimen.resolved_crop.box[2:]
            )
            self.card_rects[card] = QRectF(
                column * column_width, row_bottoms[row] - card_height, card_width, card_height
            )
        bounds = Box(
            0, 0, round(column_count * column_width), round(row_bottoms[-1] + 0.1 * row_bottoms[0])
        )
        self._draw_cards()
        self.set_layer("labels", CallbackItem(bounds.expand(2000), self._draw_labels), 1)
        self.set_layer("scale", create_scale_bar_item(self, is_to_scale=self._is_to_scale), 2)
        if refit:
            self.set_home_box(bounds)

    def _draw_cards(self) -> None:
        for index, (card, rect) in enumerate(self.card_rects.items()):
            item = create_image_item(
                card.highlighted_pyramid if self._is_highlighted else card.plain_pyramid
            )
            item.setScale(card.enlargement / card.zoom)
            item.setPos(rect.topLeft())
            self.set_layer(f"card {index}", item)

    def _draw_labels(self, painter: QPainter, visible_rect: QRectF) -> None:
        colours, to_screen = theme.get_colours(), painter.transform()
        max_label_width = (
            max(screen_rect.width() for screen_rect in self.card_rects.values()) * self.zoom
        )
        painter.resetTransform()
        for card, scene_rect in self.card_rects.items():
            screen_rect, specimen = to_screen.mapRect(scene_rect), card.specimen
            font = self.font()
            font.setBold(not specimen.number)
            painter.setFont(font)
            if not specimen.number:
                painter.setPen(create_cosmetic_pen(GESTURE_COLOUR, 3))
                painter.drawRect(screen_rect)
            painter.setPen(QColor(colours.caution if specimen.remark else colours.text))
            text = painter.fontMetrics().elidedText(
                specimen.label, Qt.TextElideMode.ElideMiddle, int(max_label_width)
            )
            painter.drawText(screen_rect.topLeft() - QPointF(0, 5), text)
            self._draw_marks(painter, card, self._compute_scene_transform(card) * to_screen)

    def _draw_marks(self, painter: QPainter, card: SignatureCard, to_screen: QTransform) -> None:
        resolved_crop = card.specimen.resolved_crop
        painter.setFont(self.font())
        label_y = to_screen.mapRect(QRectF(*resolved_crop.box)).bottom() - 4
        for crop, name in self._marks:
            if (crop.document, crop.page) == (resolved_crop.crop.document, resolved_crop.crop.page):
                outline = create_polygon(
                    resolved_crop.page_layout.transform.to_working(crop.outline)
                )
                if QRectF(*resolved_crop.box).contains(outline.boundingRect().center()):
                    style = Qt.PenStyle.SolidLine if name else Qt.PenStyle.DashLine
                    painter.setPen(create_cosmetic_pen(GESTURE_COLOUR, 1.5, style))
                    painter.drawPolygon(screen_outline := to_screen.map(outline))
                    painter.drawText(QPointF(screen_outline.boundingRect().left(), label_y), name)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.cards and self._is_at_home:
            self._update_layout()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        super().mouseMoveEvent(event)
        self._pointer_position = event.position()
        if self.is_loupe_enabled:
            self.viewport().update()

    def leaveEvent(self, event: QEvent) -> None:
        self._pointer_position = None
        self.viewport().update()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:  # type: ignore[override]
        super().drawForeground(painter, rect)
        if (
            self.is_loupe_enabled
            and self._pointer_position
            and (card := self.find_card_at(self.map_to_scene_point(self._pointer_position)))
        ):
            self._draw_loupe(painter, card, self._pointer_position)

    def _draw_loupe(self, painter: QPainter, card: SignatureCard, pointer: QPointF) -> None:
        """Draw the loupe beside `pointer`, with nearest-neighbour scaling of the scan."""
        transform, viewport_size = (
            card.specimen.resolved_crop.page_layout.transform,
            self.viewport().size(),
        )
        working_point = (
            self._compute_scene_transform(card).inverted()[0].map(self.map_to_scene_point(pointer))
        )
        left, top = (
            coordinate + 16
            if coordinate + 16 + _LOUPE_SIZE_PX < limit
            else coordinate - 16 - _LOUPE_SIZE_PX
            for coordinate, limit in (
                (pointer.x(), viewport_size.width()),
                (pointer.y(), viewport_size.height()),
            )
        )
        loupe_rect, zoom = (
            QRectF(left, top, _LOUPE_SIZE_PX, _LOUPE_SIZE_PX),
            _LOUPE_SIZE_PX / _LOUPE_FIELD_PX * card.enlargement,
        )
        painter.resetTransform()
        painter.fillRect(loupe_rect, QColor(theme.get_colours().canvas))
        painter.save()
        painter.setClipRect(loupe_rect)
        painter.translate(loupe_rect.center())
        painter.scale(zoom, zoom)
        painter.translate(-working_point)
        painter.setTransform(QTransform(*transform.matrix.T.ravel().tolist()), True)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
        painter.drawImage(
            QPointF(card.original_box.x, card.original_box.y), wrap_as_qimage(card.original_pixels)
        )
        painter.restore()
        painter.setPen(create_cosmetic_pen(theme.get_colours().accent, 2))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawRect(loupe_rect)
