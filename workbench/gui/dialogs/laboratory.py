"""The laboratory dialog; its details are saved per machine and copied into each case."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from workbench.core.case.enrolment import validate_name
from workbench.core.casework import laboratory, scales
from workbench.core.casework.laboratory import Laboratory
from workbench.core.errors import WorkbenchError
from workbench.core.utils.exports import write_file_atomically
from workbench.gui import preferences
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    create_action,
    create_button,
    create_combo_box,
    create_label,
    create_panel,
    create_row,
)
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import Workspace

_TEXT_FIELDS = ("name", "address", "examiner", "qualifications", "experience", "declaration")
_LOGO_PREVIEW_SIZE_PX = (120, 48)
_SCALES_BY_TITLE = {title: scale for scale, title in scales.SCALE_TITLES.items()}


def load_default_laboratory() -> tuple[Laboratory, bytes]:
    """Return this machine's laboratory details and logo; the name is "" if never saved."""
    texts: dict[str, Any] = {key: preferences.get_text(f"laboratory/{key}") for key in _TEXT_FIELDS}
    scale_text = preferences.get_text("laboratory/scale")
    details = Laboratory(**texts, own_scale=scales.parse_scale(scale_text) if scale_text else ())
    return details, _get_logo_path().read_bytes() if _get_logo_path().exists() else b""


def save_default_laboratory(details: Laboratory, logo: bytes) -> None:
    """Save `details` and `logo` as the defaults for new cases on this machine."""
    for key in _TEXT_FIELDS:
        preferences.set_value(f"laboratory/{key}", getattr(details, key))
    preferences.set_value("examiner", details.examiner)
    preferences.set_value("laboratory/scale", scales.format_scale(details.own_scale))
    _get_logo_path().parent.mkdir(parents=True, exist_ok=True)
    write_file_atomically(_get_logo_path(), logo, overwrite=True)


def ask_laboratory(parent: QWidget, workspace: Workspace) -> None:
    """Edit the case's laboratory, starting from this machine's defaults if it has none."""
    case_details, (details, logo) = (
        laboratory.get_laboratory(workspace.snapshot),
        load_default_laboratory(),
    )
    if case_details.name or case_details.examiner not in ("", details.examiner):
        details, logo = (
            case_details,
            workspace.case.read_file(case_details.sha256) if case_details.sha256 else b"",
        )
    dialog = LaboratoryDialog(parent, details, logo)
    if dialog.exec_once():
        details, logo = dialog.read_input(), dialog.logo
        if dialog.save_default_checkbox.isChecked():
            save_default_laboratory(details, logo)
            workspace.set_examiner(details.examiner)
        workspace.submit_edit(lambda case: laboratory.set_laboratory(case, details, logo))


def _get_logo_path() -> Path:
    return preferences.get_data_directory() / "logo.png"


class LaboratoryDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, details: Laboratory, logo: bytes) -> None:
        message = "These head and sign the report. The case keeps its own copy."
        super().__init__(parent, "Laboratory", message, "Save")
        self.setMinimumWidth(680)
        self._name_field = QLineEdit(details.name)
        self._name_field.setAccessibleName("Laboratory")
        self._address_field = TextBox("Address", line_count=2, text=details.address)
        self._examiner_field = QLineEdit(details.examiner)
        self._examiner_field.setAccessibleName("Examiner")
        self._qualifications_field = QLineEdit(details.qualifications)
        self._qualifications_field.setAccessibleName("Qualifications")
        self._qualifications_field.setPlaceholderText("The line under the signature")
        self._experience_field = TextBox(
            "Experience", "Training and casework", 2, details.experience
        )
        hint = "What your courts have an expert declare, if anything"
        self._declaration_field = TextBox("Declaration", hint, 2, details.declaration)
        self._scale_combo = create_combo_box(
            "Scale of opinions", (*_SCALES_BY_TITLE, scales.CUSTOM_SCALE_TITLE)
        )
        self._scale_combo.setCurrentText(details.scale_title)
        self._custom_scale_field = TextBox(
            "Steps",
            "One step a line, as “Name: what it means”, from the strongest for the same writer "
            "to the strongest against",
            4,
            scales.format_scale(details.scale),
        )
        self._logo_preview = create_label(style="quiet")
        self._remove_logo_action = create_action(self, "Remove", lambda: self._set_logo(b""))
        logo_buttons = (
            create_button(create_action(self, "Choose a logo…", self._choose_logo)),
            create_button(self._remove_logo_action),
        )
        for field in (
            self._name_field,
            self._address_field,
            self._examiner_field,
            self._qualifications_field,
            self._experience_field,
            self._declaration_field,
            self._scale_combo,
            self._custom_scale_field,
        ):
            self.form_layout.addRow(field.accessibleName(), field)
            if isinstance(field, TextBox):
                field.setMaximumHeight(field.minimumHeight() * 3 // 2)
        self.form_layout.addRow(
            "Logo", create_panel(create_row(self._logo_preview, STRETCH, *logo_buttons))
        )
        # Do not silently adopt another laboratory's details as this machine's defaults.
        self.save_default_checkbox = QCheckBox("Use these for new cases too")
        self.save_default_checkbox.setChecked(
            details.examiner in ("", preferences.get_examiner() or details.examiner)
        )
        self.form_layout.addRow("", self.save_default_checkbox)
        for logo_button in logo_buttons:
            logo_button.setAutoDefault(False)
        self._logo_preview.setMinimumSize(*_LOGO_PREVIEW_SIZE_PX)
        self._scale_combo.currentIndexChanged.connect(self._update_scale_row)
        self._update_scale_row()
        self._set_logo(logo)

    def read_input(self) -> Laboratory:
        scale = _SCALES_BY_TITLE.get(self._scale_combo.currentText()) or scales.parse_scale(
            self._custom_scale_field.text()
        )
        return laboratory.validate_laboratory(
            Laboratory(
                name=validate_name(self._name_field.text(), "The laboratory's name"),
                address=self._address_field.text(),
                examiner=self._examiner_field.text(),
                qualifications=self._qualifications_field.text(),
                experience=self._experience_field.text(),
                declaration=self._declaration_field.text(),
                own_scale=() if scale == scales.NINE_STEP_SCALE else scale,
            )
        )

    def _update_scale_row(self) -> None:
        self.form_layout.setRowVisible(
            self._custom_scale_field, self._scale_combo.currentText() not in _SCALES_BY_TITLE
        )
        self.adjustSize()

    def _choose_logo(self) -> None:
        if path := prompts.ask_file(self, "Choose a logo", "Pictures (*.png *.jpg *.jpeg)"):
            try:
                self._set_logo(laboratory.read_logo(path))
            except WorkbenchError as error:
                self.show_error(str(error))

    def _set_logo(self, logo: bytes) -> None:
        self.logo, pixmap = logo, QPixmap()
        self._remove_logo_action.setEnabled(bool(logo))
        self.show_error("")
        if pixmap.loadFromData(logo):
            scaling_modes = (
                Qt.AspectRatioMode.KeepAspectRatio,
                Qt.TransformationMode.SmoothTransformation,
            )
            self._logo_preview.setPixmap(pixmap.scaled(*_LOGO_PREVIEW_SIZE_PX, *scaling_modes))
        else:
            self._logo_preview.setText("None")
