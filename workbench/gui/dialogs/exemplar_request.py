"""The dialogs that prepare an exemplar request and export it as a PDF."""

from functools import partial

from PySide6.QtGui import QColor, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QCheckBox, QLineEdit, QWidget

from workbench.core.casework import questions
from workbench.core.casework.notes import exemplar_requests
from workbench.core.casework.notes.exemplar_requests import ExemplarProposal, ExemplarRequest
from workbench.core.errors import WorkbenchError
from workbench.core.report.builder import get_case_name
from workbench.core.report.exemplar_sheet import build_exemplar_sheet
from workbench.core.report.writers.pdf import render_pdf
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui import theme
from workbench.gui.dialogs.case_notes import PDF_FILE_FILTER, get_paper_size
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import create_column, create_combo_box, create_label, create_row
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import Workspace

_TITLE = "Request exemplars"
_DESCRIPTION = "an exemplar request"


class ExemplarRequestDialog(ValidatedDialog):
    """Edits a proposal beside the questioned pages."""

    def __init__(self, parent: QWidget, workspace: Workspace, proposal: ExemplarProposal) -> None:
        message = "The PDF has a covering list, a dictation sheet and a blank specimen sheet."
        if proposal.is_truncated:
            message += " Only the first questioned pages are transcribed here."
        super().__init__(parent, _TITLE, message, "Save as PDF…")
        self._proposal = proposal
        chooser = SampleComboBox(workspace, "Questioned writing")
        chooser.show_samples(questions.list_items(workspace.snapshot, proposal.question))
        pane = SamplePane(workspace, "The questioned page", chooser)
        pane.show_sample(chooser.current_sample)
        chooser.sample_selected.connect(pane.show_sample)
        self.finished.connect(lambda: workspace.jobs.cancel_load(pane))
        self._dictation_box = TextBox(
            "Words to dictate", "The questioned words, or the name signed"
        )
        self._insert_words()
        self._checked_box = QCheckBox("I have checked the recognised text against the page")
        self._checked_box.setHidden(not proposal.has_recognized_text)
        self._characters_edit = QLineEdit()
        self._characters_edit.setAccessibleName("Missing characters")
        self._items_box = TextBox("What to collect", text="\n".join(proposal.items_to_collect))
        dictation_heading = "Words to dictate" + (
            " (recognised text; low confidence is highlighted)" * proposal.has_recognized_text
        )
        text_column = create_column(
            create_label(dictation_heading, "strong"),
            (self._dictation_box, 3),
            self._checked_box,
            create_label("Letters and digits not recognised in the known writing", "strong"),
            self._characters_edit,
            create_label("What to collect, one item per line", "strong"),
            (self._items_box, 2),
        )
        body = create_row((pane, 1), (text_column, 1))
        body.setSpacing(12)
        self.layout().insertLayout(1, body, 1)  # type: ignore[union-attr]
        self._dictation_box.textChanged.connect(self._show_missing_characters)
        self._show_missing_characters()
        self._dictation_box.setFocus()
        self.resize(parent.window().size() * 0.9)

    def read_input(self) -> ExemplarRequest:
        request = exemplar_requests.build_request(
            self._proposal,
            self._dictation_box.text(),
            self._characters_edit.text(),
            self._items_box.text(),
        )
        if self._proposal.has_recognized_text and not self._checked_box.isChecked():
            raise WorkbenchError(
                "The program can misread words. Correct the text, then tick the box below it."
            )
        return request

    def _insert_words(self) -> None:
        plain_format, highlight_format = QTextCharFormat(), QTextCharFormat()
        highlight_format.setBackground(QColor(theme.get_colours().caution_panel))
        highlight_format.setFontUnderline(True)
        document = self._dictation_box.document()
        cursor = QTextCursor(document)
        for line_index, line in enumerate(self._proposal.lines):
            cursor.insertText("\n" * bool(line_index), plain_format)
            for word_index, word in enumerate(line):
                cursor.insertText(" " * bool(word_index), plain_format)
                is_reliable = word.is_typed or word.is_confident
                cursor.insertText(word.text, plain_format if is_reliable else highlight_format)
        document.clearUndoRedoStacks()
        self._dictation_box.moveCursor(QTextCursor.MoveOperation.Start)

    def _show_missing_characters(self) -> None:
        """Follow the dictation text, until the examiner edits the characters."""
        if not self._characters_edit.isModified():
            characters = self._proposal.find_missing_characters(self._dictation_box.text())
            self._characters_edit.setText(" ".join(characters))


def ask_exemplar_request(parent: QWidget, workspace: Workspace) -> None:
    """Ask for a question and a writer, then let the examiner edit and export the request."""
    case, snapshot = workspace.case, workspace.snapshot
    case_questions = questions.list_questions(snapshot)
    dialog = prompts.FormDialog(parent, _TITLE, "Ask for more known writing of one person.", "Next")
    question_combo = create_combo_box(
        "Question",
        (
            f"{question.number}. {questions.format_question(snapshot, question)}"
            for question in case_questions
        ),
        40,
    )
    numbers = [question.number for question in case_questions]
    if workspace.question_number in numbers:
        question_combo.setCurrentIndex(numbers.index(workspace.question_number))
    writers = [*snapshot.writers_by_display_name.values(), None]
    writer_combo = create_combo_box(
        "Writer", (*snapshot.writers_by_display_name, "Someone with no known writing yet"), 40
    )
    dialog.form_layout.addRow("Question", question_combo)
    dialog.form_layout.addRow("Writer", writer_combo)
    if dialog.exec_once():
        question = case_questions[question_combo.currentIndex()]
        writer = writers[writer_combo.currentIndex()]
        workspace.submit_task(
            "Reading the writing",
            partial(exemplar_requests.propose_request, case, snapshot, question, writer),
            lambda proposal: _export_request(
                ExemplarRequestDialog(parent, workspace, proposal), workspace
            ),
        )


def _export_request(dialog: ExemplarRequestDialog, workspace: Workspace) -> None:
    """Run `dialog` until its request is exported or it is cancelled."""
    case, snapshot, paper_size = workspace.case, workspace.snapshot, get_paper_size()
    file_name, path = f"{get_case_name(case, snapshot)}-exemplar-request.pdf", None
    while not path:
        if not dialog.exec_reusable():
            dialog.deleteLater()
            return
        path = prompts.ask_save_path(dialog, f"Export {_DESCRIPTION}", file_name, PDF_FILE_FILTER)
    request = dialog.read_input()

    def write_request(progress: ProgressCallback) -> None:
        pdf = render_pdf(build_exemplar_sheet(case, snapshot, request, paper_size))
        case.export_file(path, pdf, _DESCRIPTION, overwrite=True)
        if not case.read_only:
            exemplar_requests.record_request(case, request)

    def on_saved(_: None) -> None:
        dialog.deleteLater()
        workspace.status_message_posted.emit(f"Saved {path}")

    workspace.submit_task(
        f"Exporting {_DESCRIPTION}",
        write_request,
        on_saved,
        lambda: _export_request(dialog, workspace),
    )
