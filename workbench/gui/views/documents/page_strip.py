"""Page thumbnails of a multi-page document."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QListView

from workbench.core.case.cache.page_cache import PageState
from workbench.gui import theme
from workbench.gui.widgets.sample_list import ModelIndex, ThumbnailLoader
from workbench.gui.workspace import Workspace

_ROOT_INDEX = QModelIndex()
_ICON_SIZE, _ORIGIN = QSize(72, 84), QPoint()


def _create_page_icon(thumbnail: QPixmap | None) -> QPixmap:
    """Return a fixed-size pixmap with `thumbnail` scaled to fit and outlined."""
    pixmap = QPixmap(_ICON_SIZE * 2)
    pixmap.setDevicePixelRatio(2)
    pixmap.fill(Qt.GlobalColor.transparent)
    if thumbnail:
        size = thumbnail.size().scaled(_ICON_SIZE - QSize(4, 8), Qt.AspectRatioMode.KeepAspectRatio)
        page_rect = QRect(_ORIGIN, size)
        page_rect.moveCenter(QRect(_ORIGIN, _ICON_SIZE).center())
        # Align to the bottom, next to the page's own number.
        page_rect.moveBottom(_ICON_SIZE.height() - 4)
        with QPainter(pixmap) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(page_rect, thumbnail)
            painter.setPen(QColor(theme.get_colours().muted))
            painter.drawRect(page_rect)
    return pixmap


class _PageListModel(QAbstractListModel):
    """Page list that loads each thumbnail when its row becomes visible."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.snapshot, self.document, self.page_count = workspace.snapshot, "", 0
        self.thumbnails = ThumbnailLoader(workspace, self)

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return self.page_count

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DecorationRole:
            pixmap = self.thumbnails.get_thumbnail(
                PageState.from_snapshot(self.snapshot, self.document, index.row())
            )
            pixmap = _create_page_icon(pixmap)
            icon = QIcon(pixmap)
            # Prevent the selection highlight from tinting the page.
            icon.addPixmap(pixmap, QIcon.Mode.Selected)
            return icon
        return str(index.row() + 1) if role == Qt.ItemDataRole.DisplayRole else None


class PageStrip(QListView):
    page_selected = Signal(int)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(uniformItemSizes=True)
        self.setAccessibleName("Pages")
        self.setIconSize(_ICON_SIZE)
        self._workspace, self._list_model = workspace, _PageListModel(workspace)
        self._is_updating = False
        self.setModel(self._list_model)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setFlow(QListView.Flow.TopToBottom)
        self.setWrapping(False)
        self.setGridSize(_ICON_SIZE + QSize(16, self.fontMetrics().height() + 12))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedWidth(
            self.gridSize().width() + self.verticalScrollBar().sizeHint().width() + 4
        )
        self.hide()

    def show_document(self, document: str | None, page: int) -> None:
        """List the pages of `document` and select `page`; hide if it has only one page."""
        model, snapshot = self._list_model, self._workspace.snapshot
        page_count = snapshot.documents[document].pages if document else 0
        self._is_updating, model.snapshot = True, snapshot
        if (document, page_count) != (model.document, model.page_count):
            model.beginResetModel()
            model.document, model.page_count = document or "", page_count
            model.endResetModel()
        self.setVisible(page_count > 1)
        self.setCurrentIndex(model.index(page))
        self.viewport().update()
        self._is_updating = False

    def currentChanged(self, current: ModelIndex, previous: ModelIndex) -> None:
        super().currentChanged(current, previous)
        if not self._is_updating and current.isValid():
            self.page_selected.emit(current.row())
