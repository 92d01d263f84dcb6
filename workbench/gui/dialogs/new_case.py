"""The dialog for creating a case, shown before any exhibit or writer's name."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from workbench.core.casework.opening.case_setup import NewCaseOptions
from workbench.core.casework.question_kinds import QUESTION_KINDS
from workbench.core.casework.questions import Question
from workbench.gui import preferences
from workbench.gui.dialogs import laboratory
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import create_combo_box, create_label
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog

_BLIND_MODE_HINT = (
    "Writers are shown by code, and the program's results are hidden, until you reveal them. "
    "The report says that your examination came first."
)


class NewCaseDialog(ValidatedDialog):
    def __init__(self, parent: QWidget) -> None:
        message = "Any of this can be left empty now, and filled in on the case's overview."
        super().__init__(parent, "New case", message, "Create…")
        self.setMinimumWidth(560)
        self._number_field = QLineEdit()
        self._number_field.setAccessibleName("Case number")
        self._examiner_field = QLineEdit(preferences.get_examiner())
        self._examiner_field.setAccessibleName("Examiner")
        self._examiner_field.setPlaceholderText("Your name, for the audit trail and the report")
        self._kind_combo = create_combo_box(
            "Kind of question", ("Not known yet", *(kind.title for kind in QUESTION_KINDS.values()))
        )
        self._question_field = TextBox(
            "Question asked", "In the submitter's words, if you have them", 2
        )
        self._question_field.setMaximumHeight(self._question_field.minimumHeight() * 3 // 2)
        self._blind_checkbox = QCheckBox("Work blind")
        for field in (
            self._number_field,
            self._examiner_field,
            self._kind_combo,
            self._question_field,
        ):
            self.form_layout.addRow(field.accessibleName(), field)
        self.form_layout.addRow("", self._blind_checkbox)
        self.form_layout.addRow("", create_label(_BLIND_MODE_HINT, "quiet", wrap=True))

    def read_input(self) -> NewCaseOptions:
        index, question_text = self._kind_combo.currentIndex(), self._question_field.text()
        question = Question(kind=list(QUESTION_KINDS)[max(index - 1, 0)], question=question_text)
        return NewCaseOptions(
            self._number_field.text(),
            self._examiner_field.text(),
            question if index or question_text else None,
            self._blind_checkbox.isChecked(),
            *laboratory.load_default_laboratory(),
        ).validate()


def ask_new_case(parent: QWidget) -> tuple[Path, NewCaseOptions] | None:
    """Return the new case's path and settings, or None if cancelled.

    The dialog reopens with its input intact until the path is one that does not exist.
    """
    dialog, result = NewCaseDialog(parent), None
    while not result and dialog.exec_reusable():
        settings = dialog.read_input()
        file_name = f"{settings.number or 'New case'}.case"
        path = prompts.ask_save_path(
            parent, "New case", file_name, prompts.CASE_FILE_FILTER, confirm_overwrite=False
        )
        if path and path.exists():
            dialog.show_error(f"{path.name} already exists. Choose another name for the new case.")
        elif path:
            result = path, settings
            if settings.examiner:
                preferences.set_value("examiner", settings.examiner)
    dialog.deleteLater()
    return result
