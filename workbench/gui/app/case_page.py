"""The page for an open case: the sidebar and its lazily created views."""

from importlib import import_module

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication, QListWidget, QListWidgetItem, QStackedWidget, QWidget

from workbench.gui import theme
from workbench.gui.views import SIDEBAR_GROUPS, VIEW_ENTRIES
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import create_row
from workbench.gui.workspace import Workspace


class CasePage(QWidget):
    view_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace
        self._views: dict[str, View] = {}
        self._stack = QStackedWidget()
        self.side_bar = QListWidget()
        self.side_bar.setObjectName("side_bar")
        self.side_bar.setAccessibleName("Views")
        self.side_bar.setIconSize(QSize(20, 20))
        self.side_bar.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.sidebar_items: dict[str, QListWidgetItem] = {}
        """The sidebar's item for each view title; a laboratory view has none."""
        self.current_entry = VIEW_ENTRIES[0]
        for heading, entries in SIDEBAR_GROUPS.items():
            if heading:
                self._add_group_heading(heading)
            for entry in entries:
                item = QListWidgetItem(theme.get_icon(entry.icon), entry.title, self.side_bar)
                item.setSizeHint(QSize(0, self.fontMetrics().height() + 16))
                self.sidebar_items[entry.title] = item
        self.side_bar.setFixedWidth(self.fontMetrics().horizontalAdvance("Segmentation") + 62)
        self.side_bar.itemSelectionChanged.connect(self._on_item_selected)
        workspace.view_requested.connect(self.show_view)
        layout = create_row(self.side_bar, (self._stack, 1))
        layout.setSpacing(0)
        self.setLayout(layout)
        self.show_view(self.current_entry.title)

    @property
    def current_view(self) -> View:
        return self._views[self.current_entry.title]

    def show_view(self, title: str) -> None:
        if item := self.sidebar_items.get(title):
            self.side_bar.setCurrentItem(item)
        else:
            self.side_bar.clearSelection()
            self._activate_view(title)

    def _add_group_heading(self, heading: str) -> None:
        item, font = QListWidgetItem(heading, self.side_bar), self.font()
        font.setPointSizeF(0.85 * font.pointSizeF())
        font.setWeight(QFont.Weight.DemiBold)
        font.setCapitalization(QFont.Capitalization.AllUppercase)
        item.setFont(font)
        item.setFlags(Qt.ItemFlag.NoItemFlags)
        item.setTextAlignment(Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft)
        item.setSizeHint(QSize(0, self.fontMetrics().height() + 16))

    def _on_item_selected(self) -> None:
        for item in self.side_bar.selectedItems():
            self._activate_view(item.text())

    def _activate_view(self, title: str) -> None:
        self.current_entry = entry = next(entry for entry in VIEW_ENTRIES if entry.title == title)
        if entry.title not in self._views:
            view_class = getattr(import_module(entry.module_name), f"{entry.title}View")
            self._views[entry.title] = view_class(self.workspace)
            self._stack.addWidget(self.current_view)
        self._stack.setCurrentWidget(self.current_view)
        # Qt focuses the view's first control. A text input would consume the view's shortcut keys.
        focus_widget = QApplication.focusWidget()
        if focus_widget and focus_widget.testAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled):
            self.current_view.setFocus()
        self.view_changed.emit()
