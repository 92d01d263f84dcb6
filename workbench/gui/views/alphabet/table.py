"""The alphabet table: one row per letter, and one column per writer or sample."""

from statistics import median
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from workbench.core.examination.alphabet.alphabet_sheet import AlphabetSheet
from workbench.core.examination.alphabet.alphabets import Alphabet
from workbench.gui import theme
from workbench.gui.canvas.canvas import ZOOM_STEP
from workbench.gui.canvas.items import create_cosmetic_pen
from workbench.gui.views.alphabet import cards, messages
from workbench.gui.views.alphabet.cards import LetterformCard, OccurrenceGroup
from workbench.gui.views.alphabet.headers import AlphabetColumnHeader, LetterHeader
from workbench.gui.widgets.basic import escape_tooltip
from workbench.gui.widgets.sample_list import ModelIndex

_ROOT_INDEX = QModelIndex()
# Target screen height of the first column's median letter, and the zoom limits for reaching it.
_TARGET_LETTER_HEIGHT_PX, _MIN_BASE_ZOOM, _MAX_BASE_ZOOM = 32, 0.3, 1.0
_MAX_MAGNIFICATION = 4.0
# Limits the row height when a letter's box includes a stroke from another line.
_MAX_LETTER_HEIGHT_PX = 5 * _TARGET_LETTER_HEIGHT_PX


class _AlphabetTableModel(QAbstractTableModel):
    """Model with the accessible text and tooltips; the delegate paints the images."""

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.sheet = AlphabetSheet((), ())

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.sheet.letters)

    def columnCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.sheet.columns)

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        if role not in (Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole):
            return None
        description = messages.format_cell_summary(
            self.sheet.columns[index.column()], self.sheet.letters[index.row()]
        )
        return escape_tooltip(description) if role == Qt.ItemDataRole.ToolTipRole else description

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> Any:
        if orientation == Qt.Orientation.Horizontal:
            name = self.sheet.columns[section].source.name
            tooltip = f"{name}\n{messages.format_coverage(self.sheet.columns[section])}"
        else:
            name = self.sheet.letters[section]
            tooltip = f"The button adds the row of “{name}” to a chart"
        if role == Qt.ItemDataRole.ToolTipRole:
            return escape_tooltip(tooltip)
        return name if role == Qt.ItemDataRole.DisplayRole else None


class _AlphabetCellDelegate(QStyledItemDelegate):
    def __init__(self, table: AlphabetTable) -> None:
        super().__init__(table)
        self._table = table

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        table, colours = self._table, theme.get_colours()
        cell_rect, is_current = table.visualRect(index), index == table.currentIndex()
        painter.fillRect(cell_rect, QColor(colours.selected if is_current else colours.window))
        cell_cards = table.lay_out_cell(index)
        for card in cell_cards:
            cards.paint_card(painter, card, table.zoom, table.font())
        if not cell_cards:
            alphabet, letter = table.sheet.columns[index.column()], table.sheet.letters[index.row()]
            painter.setPen(QColor(colours.muted))
            text_rect = cell_rect.adjusted(3 * cards.CARD_MARGIN_PX, 0, 0, 0)
            painter.drawText(
                text_rect,
                Qt.AlignmentFlag.AlignVCenter,
                messages.format_empty_cell_reason(alphabet, letter),
            )
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(create_cosmetic_pen(colours.accent, 2))
            painter.drawRect(cell_rect.adjusted(1, 1, -1, -1))


class AlphabetTable(QTableView):
    cell_opened = Signal(int)
    """Emitted with a group index to open the current cell's details at that group."""
    details_focus_requested = Signal()
    """Emitted when keyboard focus should move to the details of the opened cell."""
    current_cell_changed = Signal()
    """Emitted when the user changes the current cell."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Alphabet sheet")
        self.setTabKeyNavigation(False)
        self._table_model = _AlphabetTableModel(self)
        self._include_low_confidence, self._magnification, self._is_updating = False, 1.0, False
        self.zoom = 1.0
        """Screen pixels per working pixel; the same in all columns."""
        self.letter_header, self.column_header = LetterHeader(self), AlphabetColumnHeader(self)
        self.setVerticalHeader(self.letter_header)
        self.setHorizontalHeader(self.column_header)
        self.setModel(self._table_model)
        self.setItemDelegate(_AlphabetCellDelegate(self))
        self.setProperty("look", "grid")
        self.setCornerButtonEnabled(False)
        self.setStyleSheet("QTableCornerButton::section { background: transparent; border: none; }")
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().setSingleStep(24)

    @property
    def sheet(self) -> AlphabetSheet:
        return self._table_model.sheet

    @property
    def current_cell(self) -> tuple[Alphabet, str] | None:
        """The alphabet and letter of the current cell, or None."""
        index = self.currentIndex()
        if not index.isValid():
            return None
        return self.sheet.columns[index.column()], self.sheet.letters[index.row()]

    def set_sheet(
        self, sheet: AlphabetSheet, *, include_low_confidence: bool, reset_position: bool = False
    ) -> None:
        """Display `sheet`.

        The current letter and its screen position are preserved unless `reset_position` is set.
        """
        previous_index = self.currentIndex()
        letter = self.current_cell[1] if self.current_cell and not reset_position else ""
        top = self.visualRect(previous_index).top() if letter in sheet.letters else 0
        self._is_updating, self._include_low_confidence = True, include_low_confidence
        self._table_model.beginResetModel()
        self._table_model.sheet = sheet
        self.column_header.alphabets = sheet.columns
        self._table_model.endResetModel()
        self._update_row_heights()
        row = sheet.letters.index(letter) if letter in sheet.letters else 0
        column = min(max(previous_index.column(), 0), len(sheet.columns) - 1)
        self.setCurrentIndex(self._table_model.index(row, column))
        self.updateGeometries()
        self.verticalScrollBar().setValue(self.letter_header.sectionPosition(row) - top)
        self._is_updating = False

    def zoom_by(self, factor: float) -> None:
        self._magnification = min(max(self._magnification * factor, 0.5), _MAX_MAGNIFICATION)
        self._update_row_heights()
        self.scrollTo(self.currentIndex())
        self.viewport().update()

    def lay_out_cell(self, index: ModelIndex) -> list[LetterformCard]:
        groups = self._build_groups(
            self.sheet.columns[index.column()], self.sheet.letters[index.row()]
        )
        return cards.lay_out_cards(groups, self.visualRect(index), self.zoom, self.font())

    def _build_groups(self, alphabet: Alphabet, letter: str) -> list[OccurrenceGroup]:
        return cards.build_occurrence_groups(
            alphabet[letter], include_low_confidence=self._include_low_confidence
        )

    def _update_row_heights(self) -> None:
        alphabets = self.sheet.columns
        entries = alphabets[0].entries.values() if alphabets else ()
        heights = [entry.forms[0][0].box.height for entry in entries if entry.forms]
        base_zoom = _TARGET_LETTER_HEIGHT_PX / median(heights) if heights else _MAX_BASE_ZOOM / 2
        self.zoom = self._magnification * min(max(base_zoom, _MIN_BASE_ZOOM), _MAX_BASE_ZOOM)
        self.column_header.set_zoom(self.zoom)
        height_limit = int(_MAX_LETTER_HEIGHT_PX * self._magnification / self.zoom)
        for row, letter in enumerate(self.sheet.letters):
            groups = (
                group for alphabet in alphabets for group in self._build_groups(alphabet, letter)
            )
            examples = (
                occurrence
                for group in groups
                for occurrence in group.occurrences[: cards.MAX_EXAMPLES]
            )
            max_letter_height = min(
                max((occurrence.box.height for occurrence in examples), default=0), height_limit
            )
            self.setRowHeight(
                row, cards.compute_row_height(max_letter_height, self.zoom, self.font())
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.sheet.letters:
            painter = QPainter(self.viewport())
            painter.setPen(QColor(theme.get_colours().muted))
            text_flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            text_rect = self.viewport().rect().adjusted(80, 0, -80, 0)
            painter.drawText(text_rect, text_flags, messages.format_empty_sheet_message(self.sheet))

    def currentChanged(self, current: ModelIndex, previous: ModelIndex) -> None:
        super().currentChanged(current, previous)
        if not self._is_updating:
            self.current_cell_changed.emit()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        point = event.position().toPoint()
        if event.button() == Qt.MouseButton.LeftButton and (index := self.indexAt(point)).isValid():
            hit_indices = (
                card_index
                for card_index, card in enumerate(self.lay_out_cell(index))
                if card.rect.contains(point)
            )
            self.cell_opened.emit(next(hit_indices, 0))

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(ZOOM_STEP ** (event.angleDelta().y() / 120))
        else:
            super().wheelEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self.cell_opened.emit(0)
            self.details_focus_requested.emit()
        elif key in (Qt.Key.Key_Plus, Qt.Key.Key_Equal, Qt.Key.Key_Minus):
            self.zoom_by(1 / ZOOM_STEP if key == Qt.Key.Key_Minus else ZOOM_STEP)
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Move to the row of the typed letter, matching case-sensitively."""
        if search in self.sheet.letters:
            row = self.sheet.letters.index(search)
            self.setCurrentIndex(self._table_model.index(row, self.currentIndex().column()))
