"""Dialog for editing the case details."""

from PySide6.QtWidgets import QLineEdit, QWidget

from workbench.core.casework import case_details
from workbench.core.casework.case_details import DETAIL_LABELS, CaseDetails
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog

_PLACEHOLDERS = {
    "number": "Needed before a report is issued",
    "submitter": "Who asked, and their address",
    "reference": "If they gave one",
    "received": "Such as 2025-03-14",
}


class CaseDetailsDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, case_details: CaseDetails) -> None:
        super().__init__(parent, "Case details", "These stand at the head of the report.", "Save")
        self.setMinimumWidth(520)
        self._initial_details = case_details
        self._editors: dict[str, QLineEdit | TextBox] = {}
        for name, placeholder in _PLACEHOLDERS.items():
            text = getattr(case_details, name)
            if name == "submitter":
                field = self._editors[name] = TextBox(DETAIL_LABELS[name], placeholder, 3, text)
                field.setMaximumHeight(field.minimumHeight())
            else:
                self._editors[name] = QLineEdit(text)
                self._editors[name].setAccessibleName(DETAIL_LABELS[name])
                self._editors[name].setPlaceholderText(placeholder)
            self.form_layout.addRow(DETAIL_LABELS[name], self._editors[name])

    def read_input(self) -> dict[str, str]:
        """Return the validated values of the fields that were changed."""
        entered_values = {name: field.text() for name, field in self._editors.items()}
        return case_details.validate_details(
            **{
                name: text
                for name, text in entered_values.items()
                if text != getattr(self._initial_details, name)
            }
        )
