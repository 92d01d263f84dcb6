"""Input fields for the form, description and chain of custody of exhibits."""

from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QWidget

from workbench.core.case import edits
from workbench.core.case.exhibit_metadata import FIELD_LABELS, validate_metadata
from workbench.core.case.records import Document
from workbench.core.utils.text import format_count
from workbench.gui.widgets.basic import create_combo_box, create_label, create_panel, create_row
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import Workspace

UNSTATED_LABEL = "not stated"
HIDDEN_PLACEHOLDER = "Hidden while you work blind"
_MIXED_VALUES_PLACEHOLDER = "various"
_DATE_PLACEHOLDER = "Such as 2025-03-14"
_PLACEHOLDERS = {
    "description": "Such as: letter in blue ballpoint",
    "received": _DATE_PLACEHOLDER,
    "returned": _DATE_PLACEHOLDER,
}
# These fields often contain the name of a known writer.
_BLINDED_FIELDS = ("description", "received_from", "returned_to")


def get_optional_choice(combo: QComboBox) -> str:
    """Return the text of `combo`, or "" for its first item, `UNSTATED_LABEL`."""
    return combo.currentText() if combo.currentIndex() > 0 else ""


class ExhibitMetadataFields:
    """Metadata fields for several exhibits.

    A field whose value differs between the exhibits starts empty, and is ignored unless filled in.
    """

    def __init__(self, form_layout: QFormLayout, documents: Sequence[Document] = ()) -> None:
        values = {
            name: {getattr(document, name) for document in documents} or {""}
            for name in FIELD_LABELS
        }
        self._initial_values = {
            name: distinct_values.pop() if len(distinct_values) == 1 else None
            for name, distinct_values in values.items()
        }
        self._form_combo = create_combo_box(FIELD_LABELS["form"], (UNSTATED_LABEL, *Document.FORMS))
        self._form_combo.setPlaceholderText(_MIXED_VALUES_PLACEHOLDER)
        form = self._initial_values["form"]
        self._form_combo.setCurrentIndex(
            -1 if form is None else self._form_combo.findText(form or UNSTATED_LABEL)
        )
        self.line_edits = {
            name: QLineEdit(
                text or "",
                placeholderText=_MIXED_VALUES_PLACEHOLDER
                if text is None
                else _PLACEHOLDERS.get(name, ""),
            )
            for name, text in self._initial_values.items()
            if name != "form"
        }
        for name, line_edit in self.line_edits.items():
            line_edit.setAccessibleName(FIELD_LABELS[name])
        form_layout.addRow(FIELD_LABELS["form"], self._form_combo)
        form_layout.addRow(FIELD_LABELS["description"], self.line_edits["description"])
        for date_key, preposition, person_key in (
            ("received", "from", "received_from"),
            ("returned", "to", "returned_to"),
        ):
            preposition_label = create_label(preposition)
            preposition_label.setMinimumWidth(
                preposition_label.fontMetrics().horizontalAdvance("from")
            )
            row_widget = create_panel(
                create_row(
                    (self.line_edits[date_key], 2),
                    preposition_label,
                    (self.line_edits[person_key], 3),
                )
            )
            form_layout.addRow(FIELD_LABELS[date_key], row_widget)

    def get_changes(self) -> Mapping[str, str]:
        """Return the validated values that differ from the initial ones, by field name."""
        entered_values = {
            name: line_edit.text().strip()
            for name, line_edit in self.line_edits.items()
            if line_edit.isEnabled()
        }
        changes = {
            name: text
            for name, text in entered_values.items()
            if text != (self._initial_values[name] or "")
        }
        if (
            self._form_combo.currentIndex() >= 0
            and get_optional_choice(self._form_combo) != self._initial_values["form"]
        ):
            changes["form"] = get_optional_choice(self._form_combo)
        return validate_metadata(changes)


class ExhibitMetadataDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, documents: Sequence[Document], *, is_blinded: bool) -> None:
        subject = (
            documents[0].exhibit if len(documents) == 1 else format_count(len(documents), "exhibit")
        )
        message = f"For {subject}. Only what you change here is changed."
        super().__init__(parent, "Receipt and return", message, "Save")
        self.setMinimumWidth(560)
        self._metadata_fields = ExhibitMetadataFields(self.form_layout, documents)
        for name in _BLINDED_FIELDS * is_blinded:
            self._metadata_fields.line_edits[name].setText("")
            self._metadata_fields.line_edits[name].setPlaceholderText(HIDDEN_PLACEHOLDER)
            self._metadata_fields.line_edits[name].setEnabled(False)

    def read_input(self) -> Mapping[str, str]:
        return self._metadata_fields.get_changes()


def ask_exhibit_metadata(
    parent: QWidget, workspace: Workspace, documents: Sequence[Document]
) -> None:
    """Edit the custody, form or description of `documents` in a dialog."""
    if documents:
        snapshot = workspace.snapshot
        samples = (
            sample
            for document in documents
            for sample in snapshot.get_document_samples(document.sha256)
        )
        dialog = ExhibitMetadataDialog(
            parent, documents, is_blinded=snapshot.visibility.should_hide_metadata(samples)
        )
        dialog.exec_and_save(
            workspace, lambda case, changes: edits.update_documents(case, documents, **changes)
        )
