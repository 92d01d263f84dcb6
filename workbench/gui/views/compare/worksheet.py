"""Keyboard-operated grid of handwriting habits by writer."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QHeaderView, QTableView

from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import crops, worksheet
from workbench.core.examination.observations import HABITS, Assessment, Observation, format_habit
from workbench.core.examination.worksheet import Worksheet
from workbench.gui import theme
from workbench.gui.widgets.basic import escape_tooltip
from workbench.gui.widgets.sample_list import ModelIndex

FINDING_ICONS = {
    Assessment.SIMILAR: "approximately-equal",
    Assessment.WITHIN_VARIATION: "arrow-expand-horizontal",
    Assessment.DIFFERENT: "not-equal-variant",
    Assessment.ABSENT: "circle-off-outline",
    Assessment.NOT_ASSESSABLE: "help",
}
_DETAILS_MARKER = " •"
_ROOT_INDEX = QModelIndex()
_Role = Qt.ItemDataRole


class _WorksheetModel(QAbstractTableModel):
    snapshot: CaseSnapshot
    sheet: Worksheet | None = None

    @property
    def habits(self) -> Sequence[str]:
        return self.sheet.habits if self.sheet else HABITS

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.habits)

    def columnCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.sheet.columns) if self.sheet else 0

    def get_observations(self, index: ModelIndex) -> list[Observation]:
        if not self.sheet or not index.isValid():
            return []
        return self.sheet.get_cell(self.sheet.columns[index.column()][0], self.habits[index.row()])

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if role not in (_Role.DisplayRole, _Role.ToolTipRole) or not self.sheet:
            return None
        if orientation == Qt.Orientation.Vertical:
            text = format_habit(self.habits[section])
        else:
            text = crops.get_group_label(self.snapshot, self.sheet.columns[section][0])
        return text if role == _Role.DisplayRole else escape_tooltip(text)

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        if not (cell_observations := self.get_observations(index)):
            return None
        if role == _Role.DisplayRole:
            return worksheet.format_cell(cell_observations) + _DETAILS_MARKER * any(
                observation.note or observation.crops for observation in cell_observations
            )
        if (
            role == _Role.DecorationRole
            and len({observation.finding for observation in cell_observations}) == 1
        ):
            finding = cell_observations[0].finding
            return theme.get_icon(
                FINDING_ICONS[finding], is_warning=finding == Assessment.DIFFERENT
            )
        if role == _Role.ToolTipRole:
            return escape_tooltip(
                "\n".join(
                    f"{observation.finding_text.capitalize()}. {observation.note}"
                    for observation in cell_observations
                )
            )
        return None


class WorksheetGrid(QTableView):
    current_cell_changed = Signal()
    """Emitted when the user changes the current cell."""
    cell_opened = Signal()
    cell_cleared = Signal()

    def __init__(self) -> None:
        super().__init__(wordWrap=False)
        self.setAccessibleName("Worksheet")
        self.setTabKeyNavigation(False)
        self._table_model = _WorksheetModel(self)
        self._is_updating = False
        self.setModel(self._table_model)
        self.setProperty("look", "grid")
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setCornerButtonEnabled(False)
        metrics = self.fontMetrics()
        self.verticalHeader().setMinimumSectionSize(0)
        self.verticalHeader().setDefaultSectionSize(metrics.height() + 7)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        typical_width = metrics.horizontalAdvance("different (high)" + _DETAILS_MARKER)
        self.horizontalHeader().setDefaultSectionSize(typical_width + 32)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionsClickable(False)
        self.doubleClicked.connect(self.cell_opened)

    @property
    def current_habit(self) -> str:
        return self._table_model.habits[max(self.currentIndex().row(), 0)]

    @property
    def current_samples(self) -> list[Sample]:
        """The samples of the current column."""
        sheet, index = self._table_model.sheet, self.currentIndex()
        return sheet.columns[index.column()] if sheet and index.isValid() else []

    @property
    def current_observations(self) -> list[Observation]:
        return self._table_model.get_observations(self.currentIndex())

    def set_worksheet(
        self, snapshot: CaseSnapshot, sheet: Worksheet, column_sample: Sample | None
    ) -> None:
        """Display `sheet`, preserving the row and selecting the column of `column_sample`."""
        model, row = (
            self._table_model,
            min(max(self.currentIndex().row(), 0), len(sheet.habits) - 1),
        )
        self._is_updating = True
        if (model.habits, model.columnCount()) == (sheet.habits, len(sheet.columns)):
            model.snapshot, model.sheet = snapshot, sheet
            self.horizontalHeader().viewport().update()
            self.viewport().update()
        else:
            model.beginResetModel()
            model.snapshot, model.sheet = snapshot, sheet
            model.endResetModel()
        self._fit_columns()
        self.setCurrentIndex(
            model.index(row, (sheet.find_column_index(column_sample) if column_sample else 0) or 0)
        )
        self._is_updating = False

    def _fit_columns(self) -> None:
        """Widen each visible column to its longest cell."""
        min_width = self.horizontalHeader().defaultSectionSize()
        last_column = self.columnAt(self.viewport().width())
        column_stop = last_column + 1 if last_column >= 0 else self._table_model.columnCount()
        for column in range(max(self.columnAt(0), 0), column_stop):
            self.setColumnWidth(column, max(min_width, self.sizeHintForColumn(column)))

    def select_habit(self, habit: str) -> None:
        if habit in self._table_model.habits:
            self.setCurrentIndex(
                self.currentIndex().siblingAtRow(self._table_model.habits.index(habit))
            )

    def select_next_row(self) -> None:
        next_index = self.currentIndex().siblingAtRow(self.currentIndex().row() + 1)
        if next_index.isValid():
            self.setCurrentIndex(next_index)

    def currentChanged(self, current: ModelIndex, previous: ModelIndex) -> None:
        super().currentChanged(current, previous)
        if not self._is_updating:
            self.current_cell_changed.emit()

    def keyboardSearch(self, search: str) -> None:
        """Disable type-ahead search, so that other letter keys do not move the selection."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.cell_opened.emit()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.cell_cleared.emit()
        else:
            super().keyPressEvent(event)
