"""GUI test driver that operates the window through visible controls, mouse and keyboard."""

import time

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QLineEdit, QWidget

from workbench.gui.app.window import MainWindow

LEFT_BUTTON = Qt.MouseButton.LeftButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier
TIMEOUT_S = 120


class GuiDriver:
    """Drives a main window; `dialog_handlers` are called in order, one per modal dialog."""

    def __init__(self, size=(1366, 768)):
        self.window = MainWindow()
        self.window.showNormal()
        self.window.resize(*size)
        self._activate_window()

    @property
    def view(self):
        return self.window.case_page.current_view

    @property
    def workspace(self):
        return self.window.workspace

    @property
    def snapshot(self):
        return self.workspace.snapshot

    @property
    def active_window(self):
        return QApplication.activeModalWidget() or self.window

    @property
    def banner_message(self):
        """Text of the banner, or "" if it is hidden."""
        banner = self.window.banner
        message = f"{banner.headline.text()}\n{banner.details.toPlainText()}"
        return message if banner.isVisible() else ""

    @property
    def visible_text(self):
        """Text of all visible labels in the active window."""
        labels = self.active_window.findChildren(QLabel)
        return "\n".join(label.text() for label in labels if label.isVisible())

    def wait_until_idle(self):
        """Process events until all background work has finished, or fail after `TIMEOUT_S`."""
        deadline, idle_polls = time.monotonic() + TIMEOUT_S, 0
        while idle_polls < 3:
            assert time.monotonic() < deadline, f"the window is still busy after {TIMEOUT_S} s"
            QApplication.processEvents()
            time.sleep(0.002)
            is_recognizing = self.window.case_page and not self.workspace.recognizer.is_idle
            idle_polls = idle_polls + 1 if self.window.jobs.is_idle and not is_recognizing else 0

    def open_case(self, path, view="Documents"):
        """Open the case at `path` and switch to `view`; None stays on the overview."""
        self.window.open_case(path)
        self.wait_until_idle()
        assert self.window.case_page, self.banner_message
        if view:
            self.open_view(view)

    def create_case(self, path, view="Documents", **fields):
        self.trigger_menu_action(
            "New case",
            self.create_form_handler("Create…", **fields),
            self.create_file_handler(path),
        )
        self.open_view(view)

    def check_rows(self, name, *prefixes):
        """Click the row of list `name` that starts with each of `prefixes`."""
        list_view = self.find_widget(name)
        rows = [
            list_view.model().index(row, 0).data() for row in range(list_view.model().rowCount())
        ]
        for prefix in prefixes:
            self.click_row(list_view, [row.startswith(prefix) for row in rows].index(True))

    def open_view(self, title):
        """Click `title` in the sidebar, or in the Laboratory menu."""
        case_page = self.window.case_page
        if item := case_page.sidebar_items.get(title):
            self.click_row(case_page.side_bar, case_page.side_bar.row(item))
        else:
            self.trigger_menu_action(title)

    def find_widget(self, name):
        """Return the visible widget whose accessible name or button text is `name`."""
        matches = [
            widget
            for widget in self.active_window.findChildren(QWidget)
            if widget.isVisible() and name in (widget.accessibleName(), _get_button_text(widget))
        ]
        assert matches, f"no visible widget is named {name!r}"
        return matches[0]

    def click_button(self, name, *dialog_handlers):
        """Click the button `name`, and handle the dialogs that it opens."""
        button = self.find_widget(name)
        assert button.isEnabled(), f"{name!r} is disabled"
        position = QPoint(min(8, button.width() // 2), button.height() // 2)
        self.run_with_dialogs(
            dialog_handlers, lambda: QTest.mouseClick(button, LEFT_BUTTON, pos=position)
        )

    def trigger_menu_action(self, text, *dialog_handlers):
        """Trigger the menu action whose text starts with `text`."""
        menus = [action.menu() for action in self.window.menuBar().actions()]
        actions = [action for menu in menus for action in menu.actions()]
        action = next(
            action for action in actions if action.text().replace("&", "").startswith(text)
        )
        assert action.isEnabled(), f"{text!r} is disabled"
        self.run_with_dialogs(dialog_handlers, action.trigger)

    def press_key(self, key, *dialog_handlers, modifier=NO_MODIFIER):
        if not QApplication.activeModalWidget():
            self._activate_window()
        target = self.active_window.focusWidget() or self.active_window
        self.run_with_dialogs(dialog_handlers, lambda: QTest.keyClick(target, key, modifier))

    def type_text(self, name, text):
        field = self.find_widget(name)
        field = field.findChild(QLineEdit) or field
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Delete)
        QTest.keyClicks(field, text)
        return field

    def select_option(self, name, text):
        """Select the item of combo box `name` that starts with `text`."""
        combo_box = self.find_widget(name)
        row = combo_box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert row >= 0, f"{name!r} does not offer {text!r}"
        combo_box.showPopup()
        combo_box.view().setCurrentIndex(combo_box.model().index(row, 0))
        QTest.keyClick(combo_box.view(), Qt.Key.Key_Return)
        self._wait_unless_modal()

    def click_row(self, table, row, modifier=NO_MODIFIER):
        index = table.model().index(row, 0)
        table.scrollTo(index)
        QTest.mouseClick(table.viewport(), LEFT_BUTTON, modifier, table.visualRect(index).center())
        self._wait_unless_modal()

    def drag_mouse(self, canvas, points, *dialog_handlers, modifier=NO_MODIFIER):
        """Drag along `points` in scene coordinates; a single point is a click."""
        positions = [canvas.mapFromScene(QPointF(x, y)) for x, y in points]

        def send_events():
            QTest.mousePress(canvas.viewport(), LEFT_BUTTON, modifier, positions[0])
            for position in positions[1:]:
                QTest.mouseMove(canvas.viewport(), position)
            QTest.mouseRelease(canvas.viewport(), LEFT_BUTTON, modifier, positions[-1])

        self.run_with_dialogs(dialog_handlers, send_events)

    def drop_files(self, paths, *dialog_handlers):
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        event_arguments = Qt.DropAction.CopyAction, mime_data, LEFT_BUTTON, NO_MODIFIER

        def send_events():
            QApplication.sendEvent(
                self.window, QDragEnterEvent(QPointF(400, 300), *event_arguments)
            )
            QApplication.sendEvent(self.window, QDropEvent(QPointF(400, 300), *event_arguments))

        self.run_with_dialogs(dialog_handlers, send_events)

    def create_file_handler(self, *paths):
        """Return a dialog handler that selects `paths` in a file dialog."""

        def handle_dialog():
            dialog = self.active_window
            dialog.setDirectory(str(paths[0].parent))
            names = " ".join(f'"{path.name}"' for path in paths)
            dialog.findChild(QLineEdit, "fileNameEdit").setText(
                names if paths[1:] else paths[0].name
            )
            dialog.accept()

        return handle_dialog

    def create_form_handler(self, button, **fields):
        """Return a dialog handler that fills `fields` by accessible name and clicks `button`."""

        def handle_dialog():
            for name, text in fields.items():
                field = self.find_widget(name)
                is_read_only_combo = hasattr(field, "isEditable") and not field.isEditable()
                (self.select_option if is_read_only_combo else self.type_text)(name, text)
            if popup := QApplication.activePopupWidget():
                popup.hide()
            self.click_button(button)

        return handle_dialog

    def click_plot(self, plot, x, y):
        """Click at (`x`, `y`) in the data coordinates of the plot's first axes."""
        axes = plot.figure.axes[0]
        figure_x, figure_y = (axes.transData - axes.figure.transFigure).transform((x, y))
        position = QPointF(figure_x * plot.width(), (1 - figure_y) * plot.height())
        QTest.mouseClick(plot, LEFT_BUTTON, pos=position.toPoint())

    def save_screenshot(self, path):
        self.active_window.grab().save(str(path))

    def _activate_window(self):
        """Restore the focus after a dialog, since off screen there is no window manager."""
        self.window.activateWindow()
        QTest.qWaitForWindowActive(self.window)
        QApplication.processEvents()

    def _wait_unless_modal(self):
        if not QApplication.activeModalWidget():
            self.wait_until_idle()

    def run_with_dialogs(self, dialog_handlers, action):
        """Run `action`, passing each modal dialog to the next handler; fail on a count mismatch."""
        if QApplication.activeModalWidget() and not dialog_handlers:
            action()
            return
        pending_handlers, errors = list(dialog_handlers), []

        def handle_dialog():
            if not (dialog := QApplication.activeModalWidget()):
                return
            try:
                assert pending_handlers, f"unexpected dialog {dialog.windowTitle()!r}"
                pending_handlers.pop(0)()
            except Exception as error:
                errors.append(error)
                dialog.reject()

        timer = QTimer(interval=5, timeout=handle_dialog)
        timer.start()
        action()
        self.wait_until_idle()
        timer.stop()
        if dialog_handlers and not QApplication.activeModalWidget():
            self._activate_window()
        if errors:
            raise errors[0]
        assert not pending_handlers, f"a dialog did not appear. {self.banner_message}"


def _get_button_text(widget):
    return widget.text().replace("&", "") if isinstance(widget, QAbstractButton) else None
