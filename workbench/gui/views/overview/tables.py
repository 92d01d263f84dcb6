"""The result matrix and the exhibit register; only visible cells are computed."""

from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QRect,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QFontMetrics, QPainter, QResizeEvent
from PySide6.QtWidgets import (
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from workbench.core.case.records import Document
from workbench.core.casework.overview import REGISTER_HEADINGS, OverviewGrid
from workbench.gui import theme
from workbench.gui.widgets.basic import escape_tooltip
from workbench.gui.widgets.sample_list import ModelIndex
from workbench.gui.widgets.text_table import TextTable

_ROOT_INDEX = QModelIndex()
_Role = Qt.ItemDataRole
_PADDING_PX = 5
# Limits on the cells measured for column widths; thousands would block the GUI thread.
_MAX_MEASURED_COLUMNS, _MAX_MEASURED_ROWS = 30, 8
_MAX_COLUMN_WIDTH_PX, _MAX_COLUMN_PADDING_PX = 240, 60


class _ResultMatrixModel(QAbstractTableModel):
    grid: OverviewGrid | None = None

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.grid.rows) if self.grid else 0

    def columnCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.grid.headings) if self.grid else 0

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if not self.grid or role not in (_Role.DisplayRole, _Role.ToolTipRole):
            return None
        if orientation == Qt.Orientation.Horizontal:
            text = self.grid.headings[section]
        else:
            text = self.grid.snapshot.get_label(self.grid.rows[section])
        return text if role == _Role.DisplayRole else escape_tooltip(text)

    def data(self, index: ModelIndex, role: int = _Role.DisplayRole) -> Any:
        if not self.grid or role not in (_Role.DisplayRole, _Role.ToolTipRole):
            return None
        cell = self.grid.get_cell(index.row(), index.column())
        text = f"{cell.opinion}\n{cell.result}"
        return text if role == _Role.DisplayRole else escape_tooltip(cell.format_details())


class _ResultCellDelegate(QStyledItemDelegate):
    """Paints the examiner's opinion in bold above the automated result."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        colours, (opinion, _, result) = theme.get_colours(), index.data().rpartition("\n")
        painter.save()
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, QColor(colours.selected))
        lines = [
            (opinion, colours.text, QFont.Weight.DemiBold),
            (result, colours.muted, QFont.Weight.Normal),
        ]
        lines = [line for line in lines if line[0]]
        text_rect = QRect(option.rect).adjusted(_PADDING_PX, 2, -_PADDING_PX, -2)
        text_rect.setHeight(text_rect.height() // max(len(lines), 1))
        for text, colour, weight in lines:
            font = QFont(option.font)
            font.setWeight(weight)
            painter.setFont(font)
            painter.setPen(QColor(colour))
            text = painter.fontMetrics().elidedText(
                text, Qt.TextElideMode.ElideMiddle, text_rect.width()
            )
            painter.drawText(text_rect, Qt.AlignmentFlag.AlignCenter, text)
            text_rect.translate(0, text_rect.height())
        painter.restore()


class ResultMatrixTable(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Questioned samples")
        self.setTabKeyNavigation(False)
        self._table_model = _ResultMatrixModel(self)
        self.setModel(self._table_model)
        self.setItemDelegate(_ResultCellDelegate(self))
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setCornerButtonEnabled(False)
        self.setProperty("look", "grid")
        metrics = self.fontMetrics()
        self.verticalHeader().setDefaultSectionSize(2 * metrics.height() + 8)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setMaximumWidth(
            metrics.horizontalAdvance("Q10, page 10, the rest") + 40
        )
        self.horizontalHeader().setDefaultAlignment(
            Qt.AlignmentFlag.AlignCenter | Qt.AlignmentFlag(Qt.TextFlag.TextWordWrap.value)
        )
        self.horizontalHeader().setFixedHeight(2 * metrics.height() + 8)
        self._content_widths: list[int] = []
        self.verticalHeader().setMinimumWidth(metrics.horizontalAdvance("Q100") + 12)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setHighlightSections(False)
        self.verticalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)

    @property
    def grid(self) -> OverviewGrid | None:
        return self._table_model.grid

    def show_grid(self, grid: OverviewGrid | None) -> None:
        self._table_model.beginResetModel()
        self._table_model.grid = grid
        self._table_model.endResetModel()
        headings = grid.headings[:_MAX_MEASURED_COLUMNS] if grid else []
        self._content_widths = [
            self._measure_column(column_index, heading)
            for column_index, heading in enumerate(headings)
        ]
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def _measure_column(self, column_index: int, heading: str) -> int:
        """Return the width in pixels of the column's cells, and of `heading` on two lines."""
        metrics, bold_font = self.fontMetrics(), self.font()
        bold_font.setWeight(QFont.Weight.DemiBold)
        words = heading.split()
        widths = [
            min(
                max(
                    metrics.horizontalAdvance(" ".join(line))
                    for line in (words[:index], words[index:])
                )
                for index in range(len(words) + 1)
            )
        ]
        for row_index in range(min(self._table_model.rowCount(), _MAX_MEASURED_ROWS)):
            opinion, _, result = (
                self._table_model.index(row_index, column_index).data().rpartition("\n")
            )
            widths += (
                QFontMetrics(bold_font).horizontalAdvance(opinion),
                metrics.horizontalAdvance(result),
            )
        return min(max(widths) + 2 * _PADDING_PX + 4, _MAX_COLUMN_WIDTH_PX)

    def _fit_columns(self) -> None:
        """Give each column its content width, and an equal part of any surplus."""
        surplus_width = max(self.viewport().width() - sum(self._content_widths), 0)
        for column_index, width in enumerate(self._content_widths):
            padding = min(surplus_width // len(self._content_widths), _MAX_COLUMN_PADDING_PX)
            self.setColumnWidth(column_index, width + padding)


class ExhibitRegisterTable(TextTable):
    """Multi-selection table of exhibits; the caller sorts the rows by `sort_order`."""

    sort_order_changed = Signal()

    def __init__(self) -> None:
        super().__init__("Register of exhibits")
        self._documents: list[Document] = []
        self.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        header = self.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(lambda: self.sort_order_changed.emit())
        # A header click must sort without selecting the column.
        header.sectionPressed.disconnect()
        # With a shared selection model, each header section would scan every selected row.
        header.setSelectionModel(QItemSelectionModel(self.model(), self))

    @property
    def sort_order(self) -> tuple[int, bool]:
        """The sort column index, and whether the order is descending."""
        header = self.horizontalHeader()
        is_descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        return header.sortIndicatorSection(), is_descending

    @property
    def selected_documents(self) -> list[Document]:
        ranges = self.selectionModel().selection()
        rows = {
            row
            for selection_range in ranges  # type: ignore[attr-defined]
            for row in range(selection_range.top(), selection_range.bottom() + 1)
        }
        return [self._documents[row] for row in sorted(rows)]

    def show_register(self, entries: list[tuple[Document, tuple[str, ...]]]) -> None:
        """Display `entries`, preserving the selection by document ID."""
        selected_ids = {document.id for document in self.selected_documents}
        self._documents = [document for document, _ in entries]
        self.show_rows([REGISTER_HEADINGS, *(cells for _, cells in entries)])
        selection, start_row, model = QItemSelection(), None, self.model()
        for row, document in enumerate([*self._documents, None] if selected_ids else ()):
            if document and document.id in selected_ids:
                start_row = row if start_row is None else start_row
            elif start_row is not None:
                last_index = model.index(row - 1, len(REGISTER_HEADINGS) - 1)
                selection.select(model.index(start_row, 0), last_index)
                start_row = None
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
