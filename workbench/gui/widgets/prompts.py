"""Modal prompts and file dialogs. Each returns None or an empty list if cancelled."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QMessageBox,
    QWidget,
)

from workbench.gui import preferences
from workbench.gui.widgets.basic import create_column, create_label, escape_mnemonics

CASE_FILE_FILTER = "Cases (*.case)"


class FormDialog(QDialog):
    """A dialog with a message, labelled fields, and accept and Cancel buttons."""

    def __init__(
        self,
        parent: QWidget,
        title: str,
        message: str,
        accept_label: str,
        cancel_label: str = "Cancel",
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(440)
        self.form_layout = QFormLayout()
        self.form_layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.accept_button = buttons.addButton(accept_label, QDialogButtonBox.ButtonRole.AcceptRole)
        self._cancel_button = buttons.button(QDialogButtonBox.StandardButton.Cancel)
        self._cancel_button.setText(cancel_label)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = create_column(create_label(message, wrap=True), self.form_layout, buttons)
        layout.setContentsMargins(16, 16, 16, 12)
        layout.setSpacing(12)
        self.setLayout(layout)
        # Effective only after the button is in the dialog.
        self.accept_button.setDefault(True)

    def exec_once(self, focus_widget: QWidget | None = None) -> bool:
        """Run the dialog, schedule its deletion, and return True if it was accepted.

        The fields remain readable until control returns to the event loop.
        """
        role = QFormLayout.ItemRole.FieldRole
        items = (
            self.form_layout.itemAt(row_index, role)
            for row_index in range(self.form_layout.rowCount())
        )
        fields = [field for item in items if item and (field := item.widget())]
        if focus_widget := focus_widget or next(iter(fields), None):
            focus_widget.setFocus()
        # Tab from the last field must reach the accept button before Cancel.
        focusable_fields = [
            field for field in fields if field.focusPolicy() != Qt.FocusPolicy.NoFocus
        ]
        for widget, next_widget in pairwise(
            [*focusable_fields, self.accept_button, self._cancel_button]
        ):
            self.setTabOrder(widget, next_widget)
        is_accepted = self.exec() == QDialog.DialogCode.Accepted
        self.deleteLater()
        return is_accepted


def ask_text(
    parent: QWidget,
    title: str,
    message: str,
    field_label: str,
    text: str = "",
    accept_label: str = "OK",
) -> str | None:
    dialog = FormDialog(parent, title, message, accept_label)
    field = QLineEdit(text)
    field.setAccessibleName(field_label)
    field.selectAll()
    dialog.form_layout.addRow(field_label, field)
    return field.text().strip() if dialog.exec_once() else None


def ask_choice(
    parent: QWidget, title: str, message: str, button_labels: Sequence[str]
) -> str | None:
    """Return the label of the clicked button, or None if cancelled."""
    message_box = QMessageBox(QMessageBox.Icon.NoIcon, title, message, parent=parent)
    message_box.setTextFormat(Qt.TextFormat.PlainText)
    role = QMessageBox.ButtonRole.AcceptRole
    buttons = [
        message_box.addButton(escape_mnemonics(button_label), role)
        for button_label in button_labels
    ]
    message_box.addButton(QMessageBox.StandardButton.Cancel)
    message_box.exec()
    message_box.deleteLater()
    clicked_labels = (
        button_label
        for button_label, button in zip(button_labels, buttons, strict=True)
        if button is message_box.clickedButton()
    )
    return next(clicked_labels, None)


def ask_files(parent: QWidget, title: str, file_filter: str) -> list[Path]:
    return _ask_paths(
        _create_file_dialog(parent, title, QFileDialog.FileMode.ExistingFiles, file_filter)
    )


def ask_file(parent: QWidget, title: str, file_filter: str) -> Path | None:
    dialog = _create_file_dialog(parent, title, QFileDialog.FileMode.ExistingFile, file_filter)
    return next(iter(_ask_paths(dialog)), None)


def ask_directory(parent: QWidget, title: str) -> Path | None:
    dialog = _create_file_dialog(parent, title, QFileDialog.FileMode.Directory, "")
    return next(iter(_ask_paths(dialog)), None)


def ask_save_path(
    parent: QWidget,
    title: str,
    default_name: str,
    file_filter: str,
    *,
    confirm_overwrite: bool = True,
) -> Path | None:
    """Return a path to save to; `default_name` also sets the default suffix.

    With `confirm_overwrite`, the user has confirmed the replacement of an existing file.
    """
    dialog = _create_file_dialog(parent, title, QFileDialog.FileMode.AnyFile, file_filter)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, not confirm_overwrite)
    dialog.setDefaultSuffix(Path(default_name).suffix)
    dialog.filterSelected.connect(
        lambda file_filter: dialog.setDefaultSuffix(_get_first_suffix(file_filter))
    )
    dialog.selectFile(
        "".join(
            "_" if character in '<>:"/\\|?*' or character < " " else character
            for character in default_name
        )
    )
    return next(iter(_ask_paths(dialog)), None)


def _get_first_suffix(file_filter: str) -> str:
    return file_filter.partition("*.")[2].rstrip(")").partition(" ")[0]


def _create_file_dialog(
    parent: QWidget, title: str, mode: QFileDialog.FileMode, file_filter: str
) -> QFileDialog:
    dialog = QFileDialog(
        parent, title, preferences.get_text("folder", str(Path.home())), file_filter
    )
    dialog.setFileMode(mode)
    return dialog


def _ask_paths(dialog: QFileDialog) -> list[Path]:
    paths = [Path(name) for name in dialog.selectedFiles()] if dialog.exec() else []
    dialog.deleteLater()
    if paths:
        preferences.set_value("folder", str(paths[0].parent))
    return paths


def get_dropped_paths(mime_data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in mime_data.urls() if url.isLocalFile()]
