"""Grid of crops at a common scale; only pages with visible crops are decoded."""

from collections.abc import Callable, Collection, Sequence
from functools import cache

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QColor,
    QFont,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip, QWidget

from workbench.core.examination import crop_images, crops
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.utils.arrays import Pixels
from workbench.gui import theme
from workbench.gui.canvas.canvas import ZOOM_STEP
from workbench.gui.canvas.items import create_cosmetic_pen, wrap_as_qimage
from workbench.gui.views.compare.drawings import draw_scale_bar
from workbench.gui.views.compare.grid_layout import (
    CROP_GAP_PX,
    HEADING_WIDTH_PX,
    CropGridLayout,
    CropGroup,
    CropTile,
)
from workbench.gui.widgets.basic import create_action, escape_tooltip
from workbench.gui.workspace import Workspace

_CHECKBOX_WIDTH_PX = 18
_MIN_ZOOM, _MAX_ZOOM = 0.2, 3.0
_WORD_WRAP = Qt.TextFlag.TextWordWrap


def create_zoom_actions(parent: QWidget, zoom_by: Callable[[float], None]) -> list[QAction]:
    """Return the "Zoom out" and "Zoom in" actions, which call `zoom_by` with a factor."""
    return [
        create_action(
            parent, "Zoom out", lambda: zoom_by(1 / ZOOM_STEP), icon="magnify-minus-outline"
        ),
        create_action(parent, "Zoom in", lambda: zoom_by(ZOOM_STEP), icon="magnify-plus-outline"),
    ]


class CropGrid(QAbstractScrollArea):
    """Scrollable grid of checkable crops.

    A click or Space toggles a crop, and a click on a heading toggles its whole group.
    """

    checked_changed = Signal()
    activated = Signal(object)
    """Emitted with the `ResolvedCrop` that was double-clicked or activated with Enter."""

    def __init__(self, workspace: Workspace, name: str, zoom: float) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setMinimumHeight(90)
        self._workspace, self._requested_zoom, self._zoom = workspace, zoom, zoom
        self._column_widths: list[int] = []
        self.groups: Sequence[CropGroup] = ()
        self.tiles: list[CropTile] = []
        self.checked_keys: set[tuple[int, Crop]] = set()
        self._column_titles: Sequence[str] = ()
        self._group_rects: list[QRect] = []
        self._current_index, self._empty_message, self._is_loading = 0, "", False
        self._crop_images: dict[Crop, Pixels] = {}
        self._snapshot = workspace.snapshot
        """The snapshot from which `_crop_images` and the arrows on them were rendered."""
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(24)

    @property
    def checked_crops(self) -> list[ResolvedCrop]:
        return [tile.resolved_crop for tile in self.tiles if tile.key in self.checked_keys]

    def set_groups(
        self,
        groups: Sequence[CropGroup],
        column_titles: Sequence[str] = (),
        empty_message: str = "",
    ) -> None:
        """Display `groups`, or `empty_message` if there are none.

        A checked crop stays checked if it is still in the group with the same index.
        """
        self.groups, self._column_titles, self._empty_message = groups, column_titles, empty_message
        if self._snapshot is not self._workspace.snapshot or not groups:
            self._snapshot = self._workspace.snapshot
            self._clear_crop_images()
        self._update_layout()
        displayed_crops = {tile.resolved_crop.crop for tile in self.tiles}
        self._crop_images = {
            crop: pixels for crop, pixels in self._crop_images.items() if crop in displayed_crops
        }
        self.set_checked_keys(self.checked_keys)

    def set_checked_keys(self, keys: Collection[tuple[int, Crop]]) -> None:
        """Check exactly the crops whose (group index, crop) key is in `keys`."""
        self.checked_keys = {tile.key for tile in self.tiles if tile.key in keys}
        self.viewport().update()
        self.checked_changed.emit()

    def scroll_to_group(self, group_index: int) -> None:
        """Scroll the group to the top and make its first crop the current one."""
        self._current_index = next(
            (index for index, tile in enumerate(self.tiles) if tile.group_index == group_index), 0
        )
        self.verticalScrollBar().setValue(self._group_rects[group_index].top() if self.tiles else 0)

    def zoom_by(self, factor: float) -> None:
        self._requested_zoom = min(max(self._zoom * factor, _MIN_ZOOM), _MAX_ZOOM)
        self._update_layout()

    def _clear_crop_images(self) -> None:
        self._workspace.jobs.cancel_load(self)
        self._crop_images, self._is_loading = {}, False

    @property
    def _line_height(self) -> int:
        return self.fontMetrics().height() + 2

    def _format_caption(self, resolved_crop: ResolvedCrop) -> str:
        """Return the crop's caption.

        Without column titles it is only the exhibit, so that more rows fit. The tooltip has the
        full caption.
        """
        return (
            resolved_crop.full_caption
            if self._column_titles
            else resolved_crop.caption.partition(", line ")[0]
        )

    def _update_layout(self) -> None:
        measure_text = cache(self.fontMetrics().horizontalAdvance)

        def measure_caption(resolved_crop: ResolvedCrop) -> int:
            return _CHECKBOX_WIDTH_PX + measure_text(self._format_caption(resolved_crop)) + 4

        grid_layout = CropGridLayout(
            self.groups, self.viewport().width(), self._line_height, measure_caption
        )
        zoom = self._requested_zoom
        self._column_widths = (
            grid_layout.compute_column_widths(zoom, grid_layout.width) if self.groups else []
        )
        for index, width in enumerate(self._column_widths):
            crop_widths = (
                resolved_crop.box.width
                for group in self.groups
                for resolved_crop in group.cells[index]
            )
            zoom = min(zoom, max(width - 2 * CROP_GAP_PX, 40) / max(crop_widths, default=1))
        if zoom != self._zoom:
            self._zoom = zoom
            self._clear_crop_images()
        top = self._line_height + CROP_GAP_PX if self._column_titles else 0
        self.tiles, self._group_rects = [], []
        if self.groups:
            self._column_widths = grid_layout.compute_column_widths(zoom, grid_layout.width)
            self.tiles, self._group_rects = grid_layout.lay_out_tiles(
                zoom, top, side_by_side=not self._column_titles
            )
            top = self._group_rects[-1].bottom()
        self._current_index = min(self._current_index, max(len(self.tiles) - 1, 0))
        self.verticalScrollBar().setPageStep(self.viewport().height())
        self.verticalScrollBar().setMaximum(max(top - self.viewport().height(), 0))
        self.viewport().update()

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            point = event.pos() + QPoint(0, self.verticalScrollBar().value())
            hit_captions = (
                tile.resolved_crop.full_caption
                for tile in self.tiles
                if tile.bounds.contains(point)
            )
            QToolTip.showText(event.globalPos(), escape_tooltip(next(hit_captions, "")), self)
            return True
        return super().viewportEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, painter, visible_rect = (
            theme.get_colours(),
            QPainter(self.viewport()),
            self.viewport().rect(),
        )
        painter.fillRect(visible_rect, QColor(colours.window))
        if not self.groups:
            painter.setPen(QColor(colours.muted))
            text_flags = Qt.AlignmentFlag.AlignCenter | _WORD_WRAP
            painter.drawText(visible_rect.adjusted(40, 0, -40, 0), text_flags, self._empty_message)
            return
        visible_rect.translate(0, self.verticalScrollBar().value())
        painter.translate(0, -visible_rect.top())
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for group, group_rect in zip(self.groups, self._group_rects, strict=True):
            if group_rect.intersects(visible_rect):
                painter.setPen(QColor(colours.border))
                painter.drawLine(group_rect.bottomLeft(), group_rect.bottomRight())
                text_rect = QRect(
                    group_rect.left() + CROP_GAP_PX,
                    group_rect.top() + 4,
                    HEADING_WIDTH_PX - CROP_GAP_PX,
                    group_rect.height() - 4,
                )
                text_rect.setTop(
                    self._draw_text(painter, text_rect, group.heading, bold=True).bottom()
                )
                self._draw_text(painter, text_rect, group.detail)
        visible_tiles = [tile for tile in self.tiles if tile.bounds.intersects(visible_rect)]
        for tile in visible_tiles:
            self._paint_tile(painter, tile)
        painter.resetTransform()
        self._paint_column_headers(painter)
        self._load_next_page_images([tile.resolved_crop for tile in visible_tiles])

    def _draw_text(
        self, painter: QPainter, text_rect: QRect, text: str, *, bold: bool = False
    ) -> QRect:
        font = self.font()
        font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
        painter.setFont(font)
        painter.setPen(QColor(theme.get_colours().text if bold else theme.get_colours().muted))
        if text_rect.height() < 2 * self.fontMetrics().height():
            text = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideMiddle, text_rect.width()
            )
        return painter.drawText(text_rect, _WORD_WRAP, text)

    def _paint_column_headers(self, painter: QPainter) -> None:
        if self._column_titles:
            header_rect = QRect(0, 0, self.viewport().width(), self._line_height + CROP_GAP_PX)
            painter.fillRect(header_rect, QColor(theme.get_colours().side_bar))
            if all(tile.resolved_crop.is_to_scale for tile in self.tiles):
                painter.setFont(self.font())
                draw_scale_bar(
                    painter, QPointF(2, CROP_GAP_PX // 2), self._zoom, HEADING_WIDTH_PX // 2 + 1
                )
            else:
                self._draw_text(
                    painter,
                    header_rect.translated(CROP_GAP_PX, CROP_GAP_PX // 2),
                    "Not to scale",
                    bold=True,
                )
        for index, heading in enumerate(self._column_titles):
            x = HEADING_WIDTH_PX + sum(self._column_widths[:index])
            painter.setPen(QColor(theme.get_colours().border))
            painter.drawLine(
                x, 0, x, self._group_rects[-1].bottom() - self.verticalScrollBar().value()
            )
            text_rect = QRect(
                x + CROP_GAP_PX,
                CROP_GAP_PX // 2,
                self._column_widths[index] - CROP_GAP_PX,
                self._line_height,
            )
            self._draw_text(painter, text_rect, heading, bold=True)

    def _paint_tile(self, painter: QPainter, tile: CropTile) -> None:
        colours, is_checked = theme.get_colours(), tile.key in self.checked_keys
        if is_checked:
            painter.fillRect(tile.bounds.adjusted(-3, -3, 3, 0), QColor(colours.selected))
        if self.hasFocus() and tile is self.tiles[self._current_index]:
            painter.setPen(create_cosmetic_pen(colours.accent, 1, Qt.PenStyle.DotLine))
            painter.drawRect(tile.bounds.adjusted(-3, -3, 3, 0))
        pixels = self._crop_images.get(tile.resolved_crop.crop)
        pixels = crops.render_ink_preview(tile.resolved_crop) if pixels is None else pixels
        painter.drawImage(tile.image_rect, wrap_as_qimage(np.ascontiguousarray(pixels)))
        checkbox_rect = QRect(
            tile.bounds.left(),
            tile.image_rect.bottom() + 4,
            _CHECKBOX_WIDTH_PX - 3,
            _CHECKBOX_WIDTH_PX - 3,
        )
        theme.get_icon("checkbox-marked" if is_checked else "checkbox-blank-outline").paint(
            painter, checkbox_rect
        )
        text_rect = tile.bounds.adjusted(_CHECKBOX_WIDTH_PX, tile.image_rect.height() + 2, 0, 0)
        self._draw_text(painter, text_rect, self._format_caption(tile.resolved_crop))

    def _load_next_page_images(self, visible_crops: Sequence[ResolvedCrop]) -> None:
        """Load the crop images of the next page that has a visible, unloaded crop.

        The repaint that follows requests the page after it.
        """
        missing_crops = [
            resolved_crop.crop
            for resolved_crop in visible_crops
            if resolved_crop.crop not in self._crop_images
        ]
        if self._is_loading or not missing_crops:
            return
        self._is_loading, page_key = True, (missing_crops[0].document, missing_crops[0].page)
        page_crops = [
            tile.resolved_crop
            for tile in self.tiles
            if (tile.key[1].document, tile.key[1].page) == page_key
        ]
        case, snapshot = self._workspace.case, self._workspace.snapshot
        zoom = self._zoom * self.devicePixelRatioF()

        def on_loaded(images: dict[Crop, Pixels]) -> None:
            self._crop_images |= images
            self._is_loading = False
            self.viewport().update()

        self._workspace.jobs.submit_load(
            self,
            lambda progress: crop_images.render_crops(case, snapshot, page_crops, zoom, progress),
            on_loaded,
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        point = event.position().toPoint() + QPoint(0, self.verticalScrollBar().value())
        if any(
            group_rect.contains(point) and point.x() < group_rect.left() + HEADING_WIDTH_PX
            for group_rect in self._group_rects
        ):
            group_keys = {
                tile.key
                for tile in self.tiles
                if self._group_rects[tile.group_index].contains(point)
            }
            self.set_checked_keys(
                self.checked_keys - group_keys
                if group_keys & self.checked_keys
                else self.checked_keys | group_keys
            )
        for index, tile in enumerate(self.tiles):
            if tile.bounds.contains(point):
                self._current_index = index
                self.set_checked_keys(self.checked_keys ^ {tile.key})
                if event.type() == QMouseEvent.Type.MouseButtonDblClick:
                    self.activated.emit(tile.resolved_crop)
                return

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120))
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if not self.tiles:
            event.ignore()
        elif key in (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._move_current_index(key)
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self.zoom_by(1 / ZOOM_STEP if key == Qt.Key.Key_Minus else ZOOM_STEP)
        elif key == Qt.Key.Key_Space:
            self.set_checked_keys(self.checked_keys ^ {self.tiles[self._current_index].key})
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.activated.emit(self.tiles[self._current_index].resolved_crop)
            event.ignore()  # In a dialog, Enter also presses the default button.
        else:
            super().keyPressEvent(event)

    def _move_current_index(self, key: Qt.Key) -> None:
        """Move to the adjacent crop (Left, Right) or the adjacent group (Up, Down)."""
        step = -1 if key in (Qt.Key.Key_Left, Qt.Key.Key_Up) else 1
        group_index = self.tiles[self._current_index].group_index
        is_horizontal = key in (Qt.Key.Key_Left, Qt.Key.Key_Right)
        following_indices = range(
            self._current_index + step, -1 if step < 0 else len(self.tiles), step
        )
        target_indices = (
            index
            for index in following_indices
            if is_horizontal or self.tiles[index].group_index != group_index
        )
        self._current_index = next(target_indices, self._current_index)
        bounds, scroll_bar = self.tiles[self._current_index].bounds, self.verticalScrollBar()
        min_scroll = bounds.bottom() + CROP_GAP_PX - self.viewport().height()
        scroll_bar.setValue(
            min(max(scroll_bar.value(), min_scroll), bounds.top() - 2 * self._line_height)
        )
        self.viewport().update()
