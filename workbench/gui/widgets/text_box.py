"""A multi-line plain-text input."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QPlainTextEdit


class TextBox(QPlainTextEdit):
    """A text editor that emits `committed` on losing focus, if the text was modified."""

    committed = Signal(str)

    def __init__(
        self, accessible_name: str, placeholder: str = "", line_count: int = 3, text: str = ""
    ) -> None:
        super().__init__(text)
        self.setAccessibleName(accessible_name)
        self.setPlaceholderText(placeholder)
        self.setTabChangesFocus(True)
        self.setMinimumHeight(line_count * self.fontMetrics().lineSpacing() + 12)

    @property
    def has_typed_text(self) -> bool:
        """True if the user has edited the text and it is not empty."""
        return self.document().isUndoAvailable() and bool(self.text())

    def text(self) -> str:
        return self.toPlainText().strip()

    def setModified(self, modified: bool) -> None:
        self.document().setModified(modified)

    def commit_text(self) -> None:
        if self.document().isModified():
            self.setModified(False)
            self.committed.emit(self.text())

    def set_stored_text(self, text: str) -> None:
        """Display `text`, unless there is an uncommitted edit."""
        if not self.document().isModified() and text != self.text():
            self.setPlainText(text)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        self.commit_text()
