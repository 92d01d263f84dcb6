"""The base class of all views."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QLayout, QStackedLayout, QWidget

from workbench.gui.widgets.basic import (
    STRETCH,
    create_action,
    create_button,
    create_column,
    create_label,
    create_panel,
    create_row,
)
from workbench.gui.workspace import Workspace


class View(QWidget):
    """A view of the workspace. It refreshes only while visible, or when it is next shown."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._is_stale = True
        self._stack = QStackedLayout(self)
        self._empty_state_labels = (
            create_label(style="heading"),
            create_label(style="quiet", wrap=True),
        )
        self._empty_state_buttons = create_row()
        for empty_state_label in self._empty_state_labels:
            empty_state_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        empty_state_panel = create_panel(
            create_column(
                *self._empty_state_labels, create_row(STRETCH, self._empty_state_buttons, STRETCH)
            )
        )
        empty_state_panel.setFixedWidth(620)
        self._stack.addWidget(
            create_panel(
                create_column(STRETCH, create_row(STRETCH, empty_state_panel, STRETCH), STRETCH)
            )
        )
        self._empty_state_actions: Sequence[QAction] = ()
        workspace.changed.connect(self._refresh_if_visible)
        workspace.checks_updated.connect(self._refresh_if_visible)
        workspace.selection_changed.connect(self._on_selection_changed)

    def refresh(self) -> None:
        """Update the view from the workspace's snapshot and selection."""
        raise NotImplementedError(f"{type(self).__name__} must implement refresh")

    def show_selection(self) -> None:
        """Update the view after a change of only the selected sample or page."""
        self.refresh()

    def handle_drop(self, paths: list[Path]) -> bool:
        """Return True if the view handled the dropped `paths`; if not, the import dialog opens."""
        return False

    def set_body(self, layout: QLayout) -> None:
        layout.setContentsMargins(8, 8, 8, 4)
        self._stack.addWidget(create_panel(layout))

    def show_body(self) -> None:
        self._stack.setCurrentIndex(1)

    def show_empty_state(self, heading: str, message: str, *actions: QAction) -> None:
        """Replace the body with `heading`, `message` and a button for each of `actions`."""
        for empty_state_label, text in zip(
            self._empty_state_labels, (heading, message), strict=True
        ):
            empty_state_label.setText(text)
        if actions != self._empty_state_actions:
            while (item := self._empty_state_buttons.takeAt(0)) and (old_button := item.widget()):
                old_button.hide()
                old_button.deleteLater()
            for suggested_action in actions:
                self._empty_state_buttons.addWidget(
                    create_button(suggested_action, is_primary=suggested_action is actions[0])
                )
            self._empty_state_actions = actions
        self._stack.setCurrentIndex(0)

    def add_menu_action(
        self,
        text: str,
        callback: Callable[[], object],
        shortcut: str = "",
        icon: str = "",
        tooltip: str = "",
    ) -> QAction:
        """Add an action to this view's menu. Its `shortcut` is active while the view is visible."""
        menu_action = create_action(self, text, callback, shortcut, icon, tooltip)
        self.addAction(menu_action)
        return menu_action

    def add_menu_separator(self) -> None:
        """Add a separator to this view's menu."""
        self.add_menu_action("", lambda: None).setSeparator(True)

    def create_navigation_action(self, view_title: str) -> QAction:
        """Return an action that opens the view `view_title`, for use in `show_empty_state`."""
        return create_action(
            self, f"Go to {view_title}", lambda: self.workspace.show_view(view_title)
        )

    def showEvent(self, event: QShowEvent) -> None:
        if self._is_stale:
            self._refresh_if_visible()

    def _refresh_if_visible(self) -> None:
        self._is_stale = not self.isVisible()
        if not self._is_stale:
            self.refresh()

    def _on_selection_changed(self) -> None:
        if self.isVisible():
            self.show_selection()
        else:
            self._is_stale = True
