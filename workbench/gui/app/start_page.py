"""The page shown while no case is open."""

from pathlib import Path

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QIcon, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from workbench.core.utils.resources import get_resource_path
from workbench.gui import preferences
from workbench.gui.widgets.basic import (
    STRETCH,
    create_button,
    create_column,
    create_label,
    create_panel,
    create_row,
)


class StartPage(QWidget):
    case_selected = Signal(object)
    """Emitted with the path of a recent case."""

    def __init__(self, new_action: QAction, open_action: QAction, demo_action: QAction) -> None:
        super().__init__()
        logo = create_label()
        logo.setPixmap(QIcon(str(get_resource_path("icon.svg"))).pixmap(QSize(64, 64)))
        title_column = create_column(
            create_label(preferences.APPLICATION_NAME, "title"),
            create_label(
                "Writer identification and comparison for forensic document examiners", "quiet"
            ),
        )
        buttons = [
            create_button(new_action, is_primary=True),
            create_button(open_action),
            create_button(demo_action),
        ]
        for start_button in buttons:
            start_button.setMinimumHeight(38)
        self._recent_heading = create_label("Recent cases", "heading")
        self.recent_list = QListWidget()
        self.recent_list.setAccessibleName("Recent cases")
        self.recent_list.setSpacing(3)
        self.recent_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent_list.itemClicked.connect(self._on_item_activated)
        self.recent_list.itemActivated.connect(self._on_item_activated)
        hint = create_label(
            "A case is one file that holds its scans, corrections and results. Every change is "
            "saved at once, and nothing leaves this computer.",
            "quiet",
            wrap=True,
        )
        heading = create_row(logo, (title_column, 1))
        heading.setSpacing(16)
        content_layout = create_column(
            heading, create_row(*buttons), hint, self._recent_heading, self.recent_list
        )
        content_layout.setSpacing(16)
        content_panel = create_panel(content_layout)
        content_panel.setFixedWidth(620)
        self.setLayout(create_column(STRETCH, create_row(STRETCH, content_panel, STRETCH), STRETCH))

    def showEvent(self, event: QShowEvent) -> None:
        self.recent_list.clear()
        for path in preferences.get_recent_cases():
            item = QListWidgetItem(f"{path.stem}\n{path.parent}", self.recent_list)
            item.setData(Qt.ItemDataRole.UserRole, str(path))
        for widget in (self._recent_heading, self.recent_list):
            widget.setVisible(self.recent_list.count() > 0)

    def _on_item_activated(self, item: QListWidgetItem) -> None:
        self.case_selected.emit(Path(item.data(Qt.ItemDataRole.UserRole)))
