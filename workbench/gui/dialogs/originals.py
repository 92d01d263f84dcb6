"""Dialogs for exporting the original files of a case and for purging one."""

from functools import partial

from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from workbench.core.case.records import Document
from workbench.core.casework import disclosure, document_purge
from workbench.core.casework.document_purge import StoredOriginal
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import format_count, format_list
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import create_combo_box, create_label
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import BannerMessage, Workspace

_EXHIBITS_ONLY_LABEL, _INCLUDE_REMOVED_LABEL = "Only the exhibits", "Removed files too"


def ask_export_originals(parent: QWidget, workspace: Workspace) -> None:
    """Ask whether to include removed files and for a directory, then export the originals."""
    case, snapshot = workspace.case, workspace.snapshot

    def ask_and_export(removed_documents: list[Document]) -> None:
        answer: str | None = _EXHIBITS_ONLY_LABEL
        if removed_documents and snapshot.visibility.can_see_names:
            question = (
                f"The case also holds {format_count(len(removed_documents), 'file')} that you "
                f"removed or undid: "
                f"{format_list(document.name for document in removed_documents)}. Which "
                f"originals are to be exported?"
            )
            button_labels = _EXHIBITS_ONLY_LABEL, _INCLUDE_REMOVED_LABEL
            answer = prompts.ask_choice(parent, "Export the originals", question, button_labels)
        title = "Choose where to make a folder of the originals"
        if answer and (parent_directory := prompts.ask_directory(parent, title)):
            output_directory = parent_directory / f"{case.path.stem} originals"
            workspace.submit_task(
                "Exporting the originals",
                partial(
                    disclosure.export_originals,
                    case,
                    output_directory,
                    removed=answer == _INCLUDE_REMOVED_LABEL,
                ),
                lambda count: workspace.status_message_posted.emit(
                    f"Saved {format_count(count, 'original')} in {output_directory}"
                ),
            )

    workspace.jobs.submit_load(
        ask_export_originals,
        lambda _: disclosure.list_removed_documents(case, snapshot),
        ask_and_export,
    )


def ask_purge_file(parent: QWidget, workspace: Workspace) -> None:
    """Ask for a file and a reason, then purge the file."""
    case, snapshot = workspace.case, workspace.snapshot

    def ask_and_purge(originals: list[StoredOriginal]) -> None:
        if not originals:
            workspace.status_message_posted.emit("The case holds no file to purge.")
        elif (dialog := _PurgeDialog(parent, originals)).exec_once():
            original, reason = dialog.read_input()
            sha256, with_reports = original.record.sha256, bool(original.reports)
            message = BannerMessage(
                f"Purged {original.title}.", [document_purge.RETAINED_DATA_MESSAGE]
            )
            workspace.submit_task(
                "Purging",
                lambda _: document_purge.purge_document(
                    case, sha256, reason, include_reports=with_reports
                ),
                lambda _: workspace.banner_message_posted.emit(message),
            )

    workspace.jobs.submit_load(
        ask_purge_file,
        lambda _: document_purge.list_stored_originals(case, snapshot),
        ask_and_purge,
    )


class _PurgeDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, originals: list[StoredOriginal]) -> None:
        super().__init__(
            parent,
            "Purge a file",
            "For a file that never belonged in this case. Its original, and all that was worked "
            "out from it, leave the case file for good. Neither this nor anything before it can "
            f"then be undone.\n\n{document_purge.RETAINED_DATA_MESSAGE}",
            "Purge for good",
        )
        self._originals = originals
        self.resize(560, 0)
        self._file_combo = create_combo_box(
            "File", [original.title for original in originals], min_characters=44
        )
        self._file_combo.setPlaceholderText("Choose…")
        self._file_combo.setCurrentIndex(-1)
        self._reason_field = QLineEdit()
        self._reason_field.setAccessibleName("Reason")
        self._reports_warning = create_label(style="caution", wrap=True)
        self._delete_reports_checkbox = QCheckBox("Delete the case's copies of those reports too")
        self.form_layout.addRow("File", self._file_combo)
        self.form_layout.addRow("Reason", self._reason_field)
        self.form_layout.addRow(self._reports_warning)
        self.form_layout.addRow(self._delete_reports_checkbox)
        self._file_combo.currentIndexChanged.connect(self._update_reports_warning)
        self._update_reports_warning(-1)

    def read_input(self) -> tuple[StoredOriginal, str]:
        if self._file_combo.currentIndex() < 0:
            raise WorkbenchError("Choose the file to purge.")
        original = self._originals[self._file_combo.currentIndex()]
        if original.reports and not self._delete_reports_checkbox.isChecked():
            raise WorkbenchError("It can be purged only together with those reports.")
        return original, document_purge.validate_purge_reason(self._reason_field.text())

    def show_error(self, message: str) -> None:
        super().show_error(message)
        self.resize(self.width(), self.heightForWidth(self.width()))

    def _update_reports_warning(self, index: int) -> None:
        names = (
            format_list(report.name for report in self._originals[index].reports)
            if index >= 0
            else ""
        )
        self._reports_warning.setText(
            f"Issued reports may show its writing: {names}. Export them first, if you need them."
        )
        self._delete_reports_checkbox.setChecked(False)
        for widget in (self._reports_warning, self._delete_reports_checkbox):
            widget.setVisible(bool(names))
        self.show_error("")
