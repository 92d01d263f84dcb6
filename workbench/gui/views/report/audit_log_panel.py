"""Filterable audit log, newest entry first."""

from PySide6.QtWidgets import QLineEdit, QWidget

from workbench.core.casework import disclosure
from workbench.core.casework.disclosure import AuditLogLine
from workbench.gui.widgets.basic import (
    create_column,
    create_combo_box,
    create_label,
    create_row,
    create_text_pane,
)
from workbench.gui.widgets.text_table import TextTable
from workbench.gui.workspace import Workspace

_HEADINGS = ("Entry", "Time", "Who", "What was done")


class AuditLogPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._entries: list[AuditLogLine] = []
        self._filtered_entries: list[AuditLogLine] = []
        self._filter_field = QLineEdit()
        self._filter_field.setAccessibleName("Filter")
        self._filter_field.setClearButtonEnabled(True)
        self._filter_field.setPlaceholderText("Filter by words, a name, an exhibit or a date")
        self._topic_combo = create_combo_box(
            "Topic", ("Everything", *disclosure.RECORD_TYPES_BY_TOPIC)
        )
        self._count_label = create_label(style="quiet")
        self.table = TextTable("Audit trail")
        self.entry_text = create_text_pane("The selected entry")
        self.entry_text.setFixedHeight(5 * self.fontMetrics().lineSpacing())
        self._filter_field.textChanged.connect(self._apply_filter)
        self._topic_combo.activated.connect(self._apply_filter)
        self.table.current_row_changed.connect(self._show_entry)
        layout = create_column(
            create_row((self._filter_field, 1), self._topic_combo, self._count_label),
            (self.table, 1),
            self.entry_text,
        )
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)

    def refresh(self) -> None:
        case, snapshot = self._workspace.case, self._workspace.snapshot
        if not all(snapshot.visibility.capabilities):
            # Entries loaded earlier may reveal data that is now hidden.
            self._set_entries([])
        self._workspace.jobs.submit_load(
            self, lambda _: disclosure.format_audit_log(case, snapshot), self._set_entries
        )

    def _set_entries(self, entries: list[AuditLogLine]) -> None:
        self._entries = entries
        self._apply_filter()

    def _apply_filter(self) -> None:
        topic = self._topic_combo.currentText() if self._topic_combo.currentIndex() else ""
        self._filtered_entries = disclosure.filter_audit_log(
            self._entries, self._filter_field.text(), topic
        )[::-1]
        rows = [
            (str(entry.number), entry.time, entry.user, " ".join(entry.message.split()))
            for entry in self._filtered_entries
        ]
        self.table.show_rows([_HEADINGS, *rows])
        self._count_label.setText(f"{len(rows):,} of {len(self._entries):,}")
        self.table.selectRow(0)
        self._show_entry()

    def _show_entry(self) -> None:
        row_index = self.table.currentIndex().row()
        entry = (
            self._filtered_entries[row_index]
            if 0 <= row_index < len(self._filtered_entries)
            else None
        )
        self.entry_text.setPlainText(
            f"{entry.message}\nHash: {entry.hash}" if entry else "No entry matches."
        )
