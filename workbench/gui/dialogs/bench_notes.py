"""The dialog that lists the bench notes, and adds or amends one."""

import html
from collections.abc import Sequence

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QTextBrowser, QWidget

from workbench.core.case.case import Case
from workbench.core.case.records import REDACTED_MESSAGE
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework.notes import bench_notes
from workbench.core.casework.notes.bench_notes import BenchNote, NoteSubject
from workbench.core.errors import WorkbenchError
from workbench.gui import theme
from workbench.gui.widgets.basic import create_combo_box, create_label
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import Workspace

_MESSAGE = "A saved note can be amended, but not erased or undone. The report does not print it."


class BenchNotesDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, subject: NoteSubject) -> None:
        super().__init__(parent, "Bench notes", _MESSAGE, "Save")
        snapshot, is_writable = workspace.snapshot, not workspace.case.read_only
        self._note_versions = bench_notes.list_note_versions(snapshot)
        self._subjects = bench_notes.list_subjects(snapshot)
        self._amended_note: BenchNote | None = None
        self._history = QTextBrowser(openLinks=False)
        self._history.setAccessibleName("Earlier notes")
        self._history.setHtml(
            "".join(
                _format_note_html(snapshot, index, versions, can_amend=is_writable)
                for index, versions in reversed(list(enumerate(self._note_versions)))
            )
        )
        self._history.setPlaceholderText(
            "There are no notes yet."
            if snapshot.visibility.can_see_opinions
            else "Earlier notes are hidden until you have formed your own opinions."
        )
        self._history.anchorClicked.connect(self._start_amendment)
        self._subject_combo = create_combo_box(
            "About", (option.label for option in self._subjects), 20
        )
        self._subject_combo.setCurrentIndex(self._subjects.index(subject))
        self._text_label = create_label("New note")
        self._text_box = TextBox("Note", "Ctrl+Enter saves", 5)
        self._text_box.setMaximumHeight(self._text_box.minimumHeight())
        self.form_layout.addRow("About", self._subject_combo)
        self.form_layout.addRow(self._text_label, self._text_box)
        self.layout().insertWidget(1, self._history, 1)  # type: ignore[union-attr]
        for widget in (self._subject_combo, self._text_box, self.accept_button):
            widget.setEnabled(is_writable)
        self.resize(680, 560)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._text_box.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Save on Ctrl+Enter, since Enter starts a new line in the note."""
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.accept_button.click()
        else:
            super().keyPressEvent(event)

    def read_input(self) -> tuple[BenchNote | NoteSubject, str]:
        """Return the note to amend or the subject of a new note, and the text."""
        text = bench_notes.validate_note_text(self._text_box.text())
        if self._amended_note and text == self._amended_note.text:
            raise WorkbenchError("The note is unchanged. Edit it, or cancel.")
        return self._amended_note or self._subjects[self._subject_combo.currentIndex()], text

    def _start_amendment(self, url: QUrl) -> None:
        if self._text_box.has_typed_text:
            self.show_error("Save or clear what you have typed before amending a note.")
            return
        self._amended_note = note = self._note_versions[int(url.fragment())][-1]
        self._subject_combo.clear()
        self._subject_combo.addItem(note.subject.label)
        self._subject_combo.setEnabled(False)
        self._text_label.setText(f"Note {note.number}")
        self.accept_button.setText("Save the amendment")
        self._text_box.setPlainText(note.text)
        self._text_box.moveCursor(self._text_box.textCursor().MoveOperation.End)
        self._text_box.setFocus()


def _format_note_html(
    snapshot: CaseSnapshot, index: int, versions: Sequence[BenchNote], *, can_amend: bool
) -> str:
    """Return HTML for one note, with superseded versions struck through and a link to `index`."""
    muted_style = f"color: {theme.get_colours().muted}"
    subject = html.escape(bench_notes.format_subject(snapshot, versions[0].subject))
    has_link = can_amend and versions[-1].text != REDACTED_MESSAGE
    parts = [
        f"<p style='margin: 10px 0 0 0'><b>Note {versions[0].number}. {subject}</b>"
        + f" &nbsp; <a href='#{index}'>Amend</a>" * has_link
        + "</p>"
    ]
    for version_index, note in enumerate(versions):
        attribution = "Amended " * bool(version_index) + bench_notes.format_attribution(note)
        style = "" if note is versions[-1] else f"{muted_style}; text-decoration: line-through"
        parts += [
            f"<p style='margin: 0; {muted_style}'>{html.escape(attribution)}</p>",
            f"<p style='margin: 0; white-space: pre-wrap; {style}'>{html.escape(note.text)}</p>",
        ]
    return "".join(parts)


def ask_bench_note(parent: QWidget, workspace: Workspace, view_title: str) -> None:
    """Show the notes, and store a new note or an amendment. `view_title` sets the subject."""

    def save_note(case: Case, entry: tuple[BenchNote | NoteSubject, str]) -> BenchNote:
        target, text = entry
        if isinstance(target, BenchNote):
            return bench_notes.amend_note(case, target, text)
        return bench_notes.add_note(case, target, text)

    dialog = BenchNotesDialog(parent, workspace, _get_default_subject(workspace, view_title))
    dialog.exec_and_save(
        workspace,
        save_note,
        lambda note: workspace.status_message_posted.emit(f"Saved bench note {note.number}."),
    )


def _get_default_subject(workspace: Workspace, view_title: str) -> NoteSubject:
    """Return the current question in Opinions, the case in general views, else the exhibit."""
    subjects, sample = bench_notes.list_subjects(workspace.snapshot), workspace.selected_sample
    if view_title == "Opinions":
        label = f"Question {workspace.question_number}"
        matches = [subject for subject in subjects if subject.label == label]
    elif sample and view_title not in ("Overview", "Report", "Validation"):
        matches = [subject for subject in subjects if subject.document == sample.document]
    else:
        matches = []
    return next(iter(matches), subjects[0])
