"""A form dialog that stays open, with its input intact, until the input is valid."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from workbench.core.case.case import Case
from workbench.core.errors import WorkbenchError
from workbench.gui.widgets.basic import create_label
from workbench.gui.widgets.prompts import FormDialog
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.workspace import Workspace

_DISCARD_WARNING = "Cancel again to discard what you have typed."


class ValidatedDialog(FormDialog):
    """A dialog that can be accepted only if `read_input` raises no `WorkbenchError`."""

    def __init__(self, parent: QWidget, title: str, message: str, accept_label: str) -> None:
        super().__init__(parent, title, message, accept_label)
        self._error_label = create_label(style="caution", wrap=True)
        layout = self.layout()
        assert isinstance(layout, QVBoxLayout), f"expected a QVBoxLayout, got {layout!r}"
        layout.insertWidget(layout.count() - 1, self._error_label)
        self._error_label.hide()
        self._is_discard_pending = False

    def read_input(self) -> Any:
        """Return the value entered, or raise `WorkbenchError` if the input is invalid."""
        raise NotImplementedError(f"{type(self).__name__} must implement read_input")

    def exec_reusable(self) -> bool:
        """Run the dialog and return True if accepted; unlike `exec_once`, do not delete it."""
        return self.exec() == FormDialog.DialogCode.Accepted

    def exec_and_save[T](
        self,
        workspace: Workspace,
        save_input: Callable[[Case, Any], T],
        on_success: Callable[[T], object] = lambda _: None,
    ) -> None:
        """Run the dialog and submit `save_input` as an edit; reopen it unchanged if that fails."""
        if not self.exec_reusable():
            self.deleteLater()
            return

        def on_saved(result: T) -> None:
            self.deleteLater()
            on_success(result)

        value = self.read_input()
        workspace.submit_edit(
            lambda case: save_input(case, value),
            on_saved,
            lambda: self.exec_and_save(workspace, save_input, on_success),
        )

    def showEvent(self, event: QShowEvent) -> None:
        """Focus the first field, and put the accept button before Cancel in the tab order."""
        super().showEvent(event)
        self.setTabOrder(self.accept_button, self._cancel_button)
        if self.focusWidget() in (None, self.accept_button, self._cancel_button):
            self._cancel_button.setFocus()
            self.focusNextChild()

    def event(self, event: QEvent) -> bool:
        """Grow the dialog when an error or a row appears, instead of compressing the fields."""
        is_handled = super().event(event)
        if event.type() == QEvent.Type.LayoutRequest and (layout := self.layout()):
            min_height = layout.minimumHeightForWidth(self.width())
            self.resize(self.width(), max(self.height(), min_height))
        return is_handled

    def accept(self) -> None:
        try:
            self.read_input()
        except WorkbenchError as error:
            self.show_error(str(error))
        else:
            super().accept()

    def has_unsaved_input(self) -> bool:
        """Return True if cancelling would lose work: by default, text typed in a `TextBox`."""
        return any(box.has_typed_text for box in self.findChildren(TextBox))

    def reject(self) -> None:
        """Require a second cancellation if there is unsaved input, to prevent its loss."""
        if self.has_unsaved_input() and not self._is_discard_pending:
            self.show_error(_DISCARD_WARNING)
            self._is_discard_pending = True
        else:
            super().reject()

    def show_error(self, message: str) -> None:
        self._is_discard_pending = False
        self._error_label.setText(message)
        self._error_label.setVisible(bool(message))
