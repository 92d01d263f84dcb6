"""Widgets of the side panel that shows a result and its notes beside the samples."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QScrollArea, QToolButton, QWidget

from workbench.gui import theme
from workbench.gui.widgets.basic import STRETCH, create_column, create_label, create_panel

PAGES_WIDTH_PX, SIDE_PANEL_WIDTH_PX = 740, 470
"""Initial widths of the two splitter columns."""


def create_notes_label(name: str) -> QLabel:
    """Return a word-wrapped label with selectable text and the accessible name `name`."""
    notes = create_label(wrap=True)
    notes.setAccessibleName(name)
    notes.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return notes


class MethodNotes(QWidget):
    """The method's explanation, collapsed until its heading is clicked."""

    def __init__(self) -> None:
        super().__init__()
        self._label = create_notes_label("Notes on the method")
        self._toggle_button = QToolButton(autoRaise=True)
        self._toggle_button.setText("Method, propositions and limitations")
        self._toggle_button.setProperty("look", "link")
        self._toggle_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._toggle_button.clicked.connect(lambda: self._set_expanded(self._label.isHidden()))
        self.setLayout(create_column(self._toggle_button, self._label))
        self._set_expanded(False)

    def show_notes(self, notes: Sequence[str]) -> None:
        self._label.setText("\n\n".join(notes))
        self.setVisible(bool(notes))

    def _set_expanded(self, is_expanded: bool) -> None:
        self._label.setVisible(is_expanded)
        self._toggle_button.setIcon(
            theme.get_icon("chevron-down" if is_expanded else "chevron-right")
        )


def create_scroll_panel(name: str, *widgets: QWidget) -> QScrollArea:
    """Return a scroll area that stacks `widgets` vertically."""
    layout = create_column(*widgets, STRETCH)
    layout.setSpacing(10)
    layout.setContentsMargins(0, 0, 4, 0)
    scroll_area = QScrollArea(widgetResizable=True)
    scroll_area.setAccessibleName(name)
    scroll_area.setFrameShape(QFrame.Shape.NoFrame)
    scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroll_area.setMinimumWidth(360)
    scroll_area.setWidget(create_panel(layout))
    return scroll_area
