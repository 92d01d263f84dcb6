"""A list of records with checkboxes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QListView, QToolButton, QWidget

from workbench.core.case.records import Record
from workbench.gui.widgets.basic import (
    STRETCH,
    create_column,
    create_label,
    create_panel,
    create_row,
)
from workbench.gui.widgets.sample_list import ModelIndex

_ROOT_INDEX = QModelIndex()
_VISIBLE_ROW_COUNT = 6


class _ChecklistModel(QAbstractListModel):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.records: Sequence[Any] = ()
        self.format_label: Callable[[Any], str] = str
        self.checked_ids: set[int] = set()

    def rowCount(self, parent: ModelIndex = _ROOT_INDEX) -> int:
        return len(self.records)

    def data(self, index: ModelIndex, role: int = 0) -> Any:
        record = self.records[index.row()]
        if role == Qt.ItemDataRole.CheckStateRole:
            return (
                Qt.CheckState.Checked if record.id in self.checked_ids else Qt.CheckState.Unchecked
            )
        return self.format_label(record) if role == Qt.ItemDataRole.DisplayRole else None


class Checklist[T: Record](QListView):
    """A list whose rows are toggled by a click or Space; labels are formatted on demand."""

    changed = Signal()

    def __init__(self, accessible_name: str) -> None:
        super().__init__(uniformItemSizes=True)
        self.setAccessibleName(accessible_name)
        self._list_model = _ChecklistModel(self)
        self.setModel(self._list_model)
        self.setSelectionMode(QListView.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFixedHeight(_VISIBLE_ROW_COUNT * (self.fontMetrics().height() + 4))
        self.clicked.connect(self._toggle_row)

    @property
    def checked_records(self) -> list[T]:
        return [
            record
            for record in self._list_model.records
            if record.id in self._list_model.checked_ids
        ]

    def set_records(self, records: Sequence[T], format_label: Callable[[T], str]) -> None:
        """Replace the rows with `records`, all unchecked."""
        self._list_model.beginResetModel()
        self._list_model.records, self._list_model.format_label, self._list_model.checked_ids = (
            records,
            format_label,
            set(),
        )
        self._list_model.endResetModel()

    def set_checked_records(self, records: Iterable[T]) -> None:
        """Check exactly `records`, and emit `changed`."""
        self._list_model.checked_ids = {record.id for record in records}
        self.viewport().update()
        self.changed.emit()

    def create_titled_panel(
        self, heading: str, *presets: tuple[str, Callable[[], Iterable[T]]]
    ) -> QWidget:
        """Return a panel with `heading`, one button per (text, getter) preset, and this list."""
        header = create_row(create_label(heading, "strong"), STRETCH)
        for text, get_records in (*presets, ("None", tuple)):
            preset_button = QToolButton(autoRaise=True)
            preset_button.setText(text)
            preset_button.setProperty("look", "link")
            preset_button.setAccessibleName(f"{self.accessibleName()}: {text}")
            preset_button.clicked.connect(
                lambda _=False, get_records=get_records: self.set_checked_records(get_records())
            )
            header.addWidget(preset_button)
        return create_panel(create_column(header, self))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.currentIndex().isValid():
            self._toggle_row(self.currentIndex())
        else:
            super().keyPressEvent(event)

    def _toggle_row(self, index: ModelIndex) -> None:
        self._list_model.checked_ids ^= {self._list_model.records[index.row()].id}
        self.viewport().update()
        self.changed.emit()


def create_equal_columns(*panels: QWidget) -> QWidget:
    """Return `panels` in equal columns, spaced so that each one's buttons are unambiguous."""
    layout = create_row(*((list_panel, 1) for list_panel in panels))
    layout.setSpacing(20)
    return create_panel(layout)
