"""Text field below the page for transcribing words and correcting recognised text."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent, QFont, QKeyEvent
from PySide6.QtWidgets import QWidget

from workbench.core.corrections.text_distribution import join_in_reading_order
from workbench.gui.views.segmentation.recognized_text import (
    RecognizedTextOverlay,
    create_letter_boundaries_item,
)
from workbench.gui.views.segmentation.selection import LayoutSelection
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import CommitLineEdit, create_label, create_row
from workbench.gui.widgets.text_box import TextBox

TYPING_HINT = (
    "Enter saves this text and moves on. Up and Down skip; with Ctrl, to the next "
    "low-confidence word. Esc ends."
)
_SOURCE_LABELS = _TYPED_LABEL, _RECOGNIZED_LABEL, _LOW_CONFIDENCE_LABEL = (
    "Typed",
    "Recognised",
    "Low confidence",
)
_KEY_DIRECTIONS = {Qt.Key.Key_Up: -1, Qt.Key.Key_Down: 1}


class _WordField(CommitLineEdit):
    step_requested = Signal(int, bool)
    """Emitted with the direction, and whether to stop only at low-confidence words."""
    escape_pressed = Signal()
    focus_changed = Signal(bool)

    def focusInEvent(self, event: QFocusEvent) -> None:
        super().focusInEvent(event)
        self.focus_changed.emit(True)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.focus_changed.emit(False)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if direction := _KEY_DIRECTIONS.get(Qt.Key(event.key())):
            self.step_requested.emit(
                direction, bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
            )
        elif event.key() == Qt.Key.Key_Escape:
            self.escape_pressed.emit()
        else:
            super().keyPressEvent(event)


class TranscriptionBar(QWidget):
    """Text editor for the selected word or line.

    Recognised text is shown in italics, and becomes the examiner's text only by typing or Enter.
    """

    def __init__(self, selection: LayoutSelection, text_overlay: RecognizedTextOverlay) -> None:
        super().__init__()
        self._selection, self._text_overlay = selection, text_overlay
        self.field, self._source_label = _WordField("Text"), create_label(_TYPED_LABEL, "quiet")
        self._source_label.setFixedWidth(
            max(map(self.fontMetrics().horizontalAdvance, _SOURCE_LABELS)) + 4
        )
        layout = create_row(self._source_label, (self.field, 1))
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)
        self._display_key: object = None
        self.field.committed.connect(selection.set_text)
        self.field.returnPressed.connect(self._confirm_text)
        self.field.step_requested.connect(self._select_adjacent)
        self.field.escape_pressed.connect(self._cancel_editing)
        self.field.textEdited.connect(lambda: self._set_text_source(_TYPED_LABEL))
        selection.about_to_change.connect(self.field.commit_text)
        selection.changed.connect(self._update_field)
        text_overlay.changed.connect(self._update_field)
        self._update_field()

    def start_typing(self) -> None:
        if len(self._selection.items) != 1:
            self._selection.select_adjacent(1)
        self.field.setFocus()
        self.field.selectAll()

    def _confirm_text(self) -> None:
        self.field.setModified(False)
        self._selection.set_text(self.field.text().strip())
        self._select_adjacent(1)

    def _select_adjacent(self, direction: int, low_confidence_only: bool = False) -> None:
        self._selection.select_adjacent(
            direction,
            predicate=self._text_overlay.is_low_confidence if low_confidence_only else None,
        )
        self.field.selectAll()

    def _cancel_editing(self) -> None:
        self.field.setModified(False)
        self._display_key = None
        self._selection.canvas.setFocus()
        self._update_field()

    def _update_field(self) -> None:
        selection, text_overlay = self._selection, self._text_overlay
        is_single, item_type = (
            len(selection.items) == 1,
            "line" if selection.is_line_mode else "word",
        )
        words = selection.words if is_single else ()
        recognized_words = [
            recognized_word
            for word in words
            if (recognized_word := text_overlay.get_recognized_word(word))
        ]
        selection.canvas.set_layer("letters", create_letter_boundaries_item(recognized_words), 4)
        self.field.setEnabled(is_single)
        self.field.setPlaceholderText(
            f"What this {item_type} says" if is_single else f"Select one {item_type}"
        )
        if self.field.isModified():
            return
        text = join_in_reading_order([text_overlay.get_word_text(word) for word in words])
        untyped_words = [
            word for word in words if not word.text and text_overlay.get_word_text(word)
        ]
        has_low_confidence = any(map(text_overlay.is_low_confidence, untyped_words))
        self._set_text_source(
            _LOW_CONFIDENCE_LABEL
            if has_low_confidence
            else _RECOGNIZED_LABEL
            if untyped_words
            else _TYPED_LABEL
        )
        # A redraw of the same selection and text must not move the text cursor.
        if (
            self._display_key != (display_key := (selection.anchors, text))
            or self.field.text() != text
        ):
            self._display_key = display_key
            self.field.set_stored_text(text)
            if self.field.hasFocus():
                self.field.selectAll()

    def _set_text_source(self, source_text: str) -> None:
        self._source_label.setText(source_text)
        font = QFont(self.field.font())
        font.setItalic(source_text != _TYPED_LABEL)
        self.field.setFont(font)


def ask_transcript(parent: QWidget, text: str) -> str | None:
    """Ask for the page's transcript, prefilled with `text`; return None if cancelled."""
    prompt = (
        "Paste or type what this page says, spelled as it is written. Line breaks are not needed "
        "for Latin writing. Each word gets its share, as your text; Undo takes all of it back."
    )
    dialog = prompts.FormDialog(parent, "Paste a transcript", prompt, "Align with the words")
    text_box = TextBox("Transcript", line_count=12, text=text)
    text_box.selectAll()
    dialog.form_layout.addRow(text_box)
    dialog.setMinimumWidth(620)
    return text_box.text() if dialog.exec_once(text_box) else None
