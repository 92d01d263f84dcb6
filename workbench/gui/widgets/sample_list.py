"""Sample lists, which paint rows and load thumbnails only when they are visible."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import (
    QAbstractListModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSize,
    QStringListModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QPainter, QPixmap, QPixmapCache
from PySide6.QtWidgets import (
    QComboBox,
    QCompleter,
    QListView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
)

from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.gui import theme
from workbench.gui.widgets.basic import escape_tooltip
from workbench.gui.workspace import Workspace

ModelIndex = QModelIndex | QPersistentModelIndex
_THUMBNAIL_SIZE_PX = 60
_PADDING_PX = 6


def format_role_label(snapshot: CaseSnapshot, sample: Sample) -> str:
    """Return the role and writer or series of `sample`, such as "Known · Writer A"."""
    owner = snapshot.get_writer_display_name(sample.writer) or (
        sample.series and f"series {sample.series}"
    )
    return " · ".join(filter(None, (sample.role.capitalize(), owner)))


def format_document_size(workspace: Workspace, sample: Sample, *, is_brief: bool = False) -> str:
    """Return the size of the document of `sample`, and its resolution unless `is_brief`."""
    is_whole_document = (
        len(workspace.snapshot.get_document_samples(sample.document)) == 1 and sample.page is None
    )
    summary = workspace.get_document_summary(sample)
    size_text = summary.format_counts() if is_brief else str(summary)
    return size_text if is_whole_document else f"Part of {size_text}"


class ThumbnailLoader:
    """Loads thumbnails in the background, and emits the model's `dataChanged` for each."""

    def __init__(self, workspace: Workspace, model: QAbstractListModel) -> None:
        self._workspace, self._model = workspace, model
        self._pending_keys: set[str] = set()

    def get_thumbnail(self, state: PageState) -> QPixmap | None:
        """Return the cached thumbnail of `state`, or start loading it and return None."""
        key, pixmap, model = (
            f"{state.document_sha256}/{state.page_index}/{state.cache_key}",
            QPixmap(),
            self._model,
        )
        if QPixmapCache.find(key, pixmap):
            return pixmap

        def on_loaded(data: bytes) -> None:
            pixmap.loadFromData(data)
            QPixmapCache.insert(key, pixmap)
            self._pending_keys.discard(key)
            model.dataChanged.emit(model.index(0), model.index(model.rowCount() - 1), [])

        if key not in self._pending_keys:
            self._pending_keys.add(key)
            case = self._workspace.case
            self._workspace.jobs.submit_load(
                (self, key), lambda _: page_cache.load_thumbnail(case, state), on_loaded
            )
        return None


class SampleModel(QStringListModel):
    """A list model of samples, backed by empty strings.

    Qt calls `rowCount` once per row, which is too slow if it is implemented in Python.
    """

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.workspace = workspace
        self.samples: list[Sample] = []
        self.snapshot = workspace.snapshot
        """The snapshot of the last `set_samples` call, so that a hidden list stays consistent."""
        self._thumbnails = ThumbnailLoader(workspace, self)

    def set_samples(self, samples: Sequence[Sample]) -> None:
        self.setStringList([])
        self.samples, self.snapshot = list(samples), self.workspace.snapshot
        self.setStringList([""] * len(samples))

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in _TEXT_ROLES:
            return None
        sample = self.samples[index.row()]
        # The file name comes last, because a narrow combo box clips the end of the text.
        label = self.snapshot.get_label(sample)
        file_text = self.snapshot.get_title(sample).removeprefix(label)
        text = f"{label} · {format_role_label(self.snapshot, sample)}{file_text}"
        if role == Qt.ItemDataRole.ToolTipRole:
            return escape_tooltip("\n".join((text, *self.workspace.get_warnings(sample))))
        return text

    def get_thumbnail(self, row: int) -> QPixmap | None:
        sample = self.samples[row]
        return self._thumbnails.get_thumbnail(
            PageState.from_snapshot(self.snapshot, sample.document, sample.page or 0)
        )


_TEXT_ROLES = (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.EditRole, Qt.ItemDataRole.ToolTipRole)


class _SampleDelegate(QStyledItemDelegate):
    def __init__(self, model: SampleModel) -> None:
        super().__init__(model)
        self._model = model

    def sizeHint(self, option: QStyleOptionViewItem, index: ModelIndex) -> QSize:
        return QSize(
            200, max(_THUMBNAIL_SIZE_PX, 3 * option.fontMetrics.height()) + 2 * _PADDING_PX
        )

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        colours, workspace = theme.get_colours(), self._model.workspace
        sample, snapshot = self._model.samples[index.row()], self._model.snapshot
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(colours.selected))
            painter.fillRect(
                QRect(option.rect.topLeft(), QSize(3, option.rect.height())), colours.accent
            )
        content_rect = option.rect.adjusted(
            _PADDING_PX + 2, _PADDING_PX, -_PADDING_PX, -_PADDING_PX
        )
        if pixmap := self._model.get_thumbnail(index.row()):
            size = pixmap.size().scaled(
                _THUMBNAIL_SIZE_PX, _THUMBNAIL_SIZE_PX, Qt.AspectRatioMode.KeepAspectRatio
            )
            thumbnail_rect = QRect(content_rect.topLeft(), size)
            thumbnail_rect.moveCenter(
                QRect(
                    content_rect.topLeft(), QSize(_THUMBNAIL_SIZE_PX, content_rect.height())
                ).center()
            )
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawPixmap(thumbnail_rect, pixmap)
            painter.setPen(QColor(colours.border))
            painter.drawRect(thumbnail_rect)
        content_rect.setLeft(content_rect.left() + _THUMBNAIL_SIZE_PX + 10)
        has_warnings = bool(workspace.get_warnings(sample))
        if has_warnings:
            theme.get_icon("alert-outline", is_warning=True).paint(
                painter, QRect(content_rect.right() - 16, content_rect.center().y() - 8, 16, 16)
            )
        lines = (
            (snapshot.get_title(sample), colours.text, QFont.Weight.DemiBold, 0),
            (
                format_role_label(snapshot, sample),
                colours.text,
                QFont.Weight.Normal,
                20 * has_warnings,
            ),
            (
                format_document_size(workspace, sample, is_brief=True),
                colours.muted,
                QFont.Weight.Normal,
                0,
            ),
        )
        content_rect.setHeight(content_rect.height() // len(lines))
        for text, colour, weight, reserved_width in lines:
            font = QFont(option.font)
            font.setWeight(weight)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            # A title ends with the file name, whose last characters distinguish similar files.
            is_title = weight == QFont.Weight.DemiBold
            elide_mode = Qt.TextElideMode.ElideMiddle if is_title else Qt.TextElideMode.ElideRight
            elided_text = painter.fontMetrics().elidedText(
                text, elide_mode, content_rect.width() - reserved_width
            )
            painter.drawText(content_rect, Qt.AlignmentFlag.AlignVCenter, elided_text)
            content_rect.translate(0, content_rect.height())
        painter.restore()


class SampleList(QListView):
    """A multi-selection list of samples with thumbnails."""

    sample_selected = Signal(object)
    """Emitted with the sample that the user made current."""
    selection_changed = Signal()

    def __init__(self, workspace: Workspace, accessible_name: str) -> None:
        super().__init__(uniformItemSizes=True)
        self.setAccessibleName(accessible_name)
        self.sample_model = SampleModel(workspace)
        self._is_updating = False
        self.setModel(self.sample_model)
        self.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self.setItemDelegate(_SampleDelegate(self.sample_model))
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)

    @property
    def current_sample(self) -> Sample | None:
        index = self.currentIndex()
        return self.sample_model.samples[index.row()] if index.isValid() else None

    @property
    def selected_samples(self) -> list[Sample]:
        ranges = self.selectionModel().selection()
        rows = sorted(
            row
            for selection_range in ranges  # type: ignore[attr-defined]
            for row in range(selection_range.top(), selection_range.bottom() + 1)
        )
        return [self.sample_model.samples[row] for row in rows]

    def show_samples(self, samples: Sequence[Sample], current: Sample | None = None) -> None:
        """List `samples`; keep the selection if it includes `current`, else select only
        `current`.
        """
        selected_ids = [sample.id for sample in self.selected_samples]
        rows_by_id = {sample.id: row for row, sample in enumerate(samples)}
        scroll_position = self.verticalScrollBar().value()
        self._is_updating = True
        self.sample_model.set_samples(samples)
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scroll_position)
        if samples:
            current_id = current.id if current and current.id in rows_by_id else samples[0].id
            self.setCurrentIndex(self.sample_model.index(rows_by_id[current_id]))
            selection = QItemSelection()
            for sample_id in selected_ids if current_id in selected_ids else ():
                if sample_id in rows_by_id:
                    selection.select(*[self.sample_model.index(rows_by_id[sample_id])] * 2)
            self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.Select)
        self._is_updating = False

    def currentChanged(self, current: ModelIndex, previous: ModelIndex) -> None:
        super().currentChanged(current, previous)
        if not self._is_updating and self.current_sample:
            self.sample_selected.emit(self.current_sample)

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        super().selectionChanged(selected, deselected)
        if not self._is_updating:
            self.selection_changed.emit()


class SampleComboBox(QComboBox):
    """A combo box of samples with substring completion."""

    sample_selected = Signal(object)

    def __init__(self, workspace: Workspace, accessible_name: str) -> None:
        super().__init__(editable=True, minimumContentsLength=12)
        self.setAccessibleName(accessible_name)
        self.sample_model = SampleModel(workspace)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.setView(QListView(uniformItemSizes=True))
        self.setModel(self.sample_model)
        completer = QCompleter(self.sample_model, self)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.setCompleter(completer)
        self.activated.connect(self._on_activated)
        if line_edit := self.lineEdit():
            line_edit.editingFinished.connect(self._reset_edit_text)

    @property
    def current_sample(self) -> Sample | None:
        return self.sample_model.samples[self.currentIndex()] if self.currentIndex() >= 0 else None

    def show_samples(self, samples: Sequence[Sample], current: Sample | None = None) -> None:
        """List `samples`, and select `current`, else the previous selection, else the first."""
        rows_by_id = {sample.id: row for row, sample in enumerate(samples)}
        preferred_rows = [
            rows_by_id[sample.id]
            for sample in (current, self.current_sample)
            if sample and sample.id in rows_by_id
        ]
        self.sample_model.set_samples(samples)
        self.setCurrentIndex(preferred_rows[0] if preferred_rows else 0)
        self._reset_edit_text()

    def _on_activated(self) -> None:
        self._reset_edit_text()
        self.sample_selected.emit(self.current_sample)

    def _reset_edit_text(self) -> None:
        if line_edit := self.lineEdit():
            line_edit.setText(self.itemText(self.currentIndex()))
            line_edit.setCursorPosition(0)
