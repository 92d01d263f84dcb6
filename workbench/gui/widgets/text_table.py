"""A read-only table of plain text."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtWidgets import QTableView

from workbench.gui.widgets.basic import escape_tooltip
from workbench.gui.widgets.sample_list import ModelIndex

_ROOT_INDEX = QModelIndex()
_Role = Qt.ItemDataRole
# Longer text is elided, so that the other columns stay visible.
_MAX_COLUMN_WIDTH_PX = 420


class _TextTableModel(QAbstractTableModel):
    rows: Sequence[Sequence[str]] = ((),)

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.rows) - 1

    def columnCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.rows[0])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        is_column_title = orientation == Qt.Orientation.Horizontal and role == _Role.DisplayRole
        return self.rows[0][section] if is_column_title else None

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        if role not in (_Role.DisplayRole, _Role.ToolTipRole):
            return None
        text = self.rows[index.row() + 1][index.column()]
        return text if role == _Role.DisplayRole else escape_tooltip(text)


class TextTable(QTableView):
    current_row_changed = Signal()

    def __init__(self, accessible_name: str) -> None:
        super().__init__(showGrid=False)
        self.setAccessibleName(accessible_name)
        self.setTabKeyNavigation(False)
        self._table_model = _TextTableModel(self)
        self.setModel(self._table_model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setAlternatingRowColors(True)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        header = self.horizontalHeader()
        header.setStretchLastSection(True)
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(50)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.selectionModel().currentRowChanged.connect(lambda: self.current_row_changed.emit())

    @property
    def rows(self) -> Sequence[Sequence[str]]:
        """The table's rows, starting with the header row."""
        return self._table_model.rows

    def show_rows(self, rows: Sequence[Sequence[str]]) -> None:
        """Display `rows`, of which the first is the header row."""
        if rows == self._table_model.rows:
            return
        self._table_model.beginResetModel()
        self._table_model.rows = rows
        self._table_model.endResetModel()
        for column_index in range(len(rows[0]) - 1):
            content_width = max(
                self.sizeHintForColumn(column_index),
                self.horizontalHeader().sectionSizeHint(column_index),
            )
            self.setColumnWidth(column_index, min(content_width + 20, _MAX_COLUMN_WIDTH_PX))
