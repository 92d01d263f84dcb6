"""The dialog that purges removed files before a report is issued."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from workbench.core.casework import document_purge
from workbench.core.casework.document_purge import StoredOriginal
from workbench.core.errors import WorkbenchError
from workbench.gui.widgets.validated_dialog import ValidatedDialog


class PurgeRemovedFilesDialog(ValidatedDialog):
    """Asks which of `originals` to purge, and for one reason that applies to them all."""

    def __init__(self, parent: QWidget, originals: Sequence[StoredOriginal]) -> None:
        super().__init__(
            parent,
            "Purge removed files",
            "Purge only files that never belonged in this case. They leave the case file for "
            "good, and nothing before the purge can then be undone. The report gives their "
            "labels, their hashes and your reason, "
            "and names them only if it includes the audit trail.\n\n"
            + document_purge.RETAINED_DATA_MESSAGE,
            "Purge for good",
        )
        self.setMinimumWidth(560)
        self._originals = originals
        self._file_list = QListWidget()
        self._file_list.setAccessibleName("Files")
        for original in originals:
            QListWidgetItem(original.title, self._file_list).setCheckState(Qt.CheckState.Checked)
        self._reason_field = QLineEdit()
        self._reason_field.setAccessibleName("Reason")
        self.form_layout.addRow("Files", self._file_list)
        self.form_layout.addRow("Reason", self._reason_field)

    def read_input(self) -> tuple[list[StoredOriginal], str]:
        selected_originals = [
            original
            for row, original in enumerate(self._originals)
            if self._file_list.item(row).checkState() == Qt.CheckState.Checked
        ]
        if not selected_originals:
            raise WorkbenchError("Tick the files to purge.")
        return selected_originals, document_purge.validate_purge_reason(self._reason_field.text())
