"""Dialogs for renaming and merging writers; both reassign samples and require a reason."""

from collections.abc import Sequence

from PySide6.QtWidgets import QLineEdit, QWidget

from workbench.core.case.enrolment import validate_name
from workbench.gui.dialogs.role_assignment import create_reason_field, read_reason
from workbench.gui.widgets.basic import create_combo_box
from workbench.gui.widgets.validated_dialog import ValidatedDialog


class RenameWriterDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, writer: str) -> None:
        super().__init__(parent, "Rename", f"Give {writer} another name.", "Rename")
        self._name_field = QLineEdit(writer)
        self._name_field.setAccessibleName("Name")
        self._reason_field = create_reason_field()
        self._name_field.selectAll()
        self.form_layout.addRow("Name", self._name_field)
        self.form_layout.addRow("Reason", self._reason_field)

    def read_input(self) -> tuple[str, str]:
        return validate_name(self._name_field.text(), "A writer's name"), read_reason(
            self._reason_field
        )


class MergeWritersDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, writer: str, other_writers: Sequence[str]) -> None:
        prompt = f"If {writer} is enrolled twice, their samples can go to the other name."
        super().__init__(parent, "Merge writers", prompt, "Merge")
        self._target_combo, self._reason_field = (
            create_combo_box("Merge into", other_writers, min_characters=24),
            create_reason_field(),
        )
        self.form_layout.addRow("Merge into", self._target_combo)
        self.form_layout.addRow("Reason", self._reason_field)

    def read_input(self) -> tuple[str, str]:
        return self._target_combo.currentText(), read_reason(self._reason_field)
