"""Main window: errors, external changes, keyboard access, help and saved state."""

from collections import Counter

import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QGraphicsView,
    QHeaderView,
    QLineEdit,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QWidget,
)

from tests.helpers.demo_scans import write_demo_crop
from tests.helpers.gui_driver import GuiDriver
from workbench.core.case import edits
from workbench.gui.views import VIEW_ENTRIES

CONTROL_TYPES = (
    QAbstractButton, QAbstractItemView, QAbstractSpinBox, QComboBox, QGraphicsView, QLineEdit,
    QPlainTextEdit, QSlider,
)  # fmt: skip


def lacks_accessible_name(widget):
    is_subcontrol = isinstance(widget, QHeaderView) or isinstance(
        widget.parent(), (*CONTROL_TYPES, QTabBar)
    )
    caption = isinstance(widget, QAbstractButton) and widget.text()
    return isinstance(widget, CONTROL_TYPES) and not (
        is_subcontrol or caption or widget.accessibleName()
    )


@pytest.mark.parametrize(
    "index", range(len(VIEW_ENTRIES)), ids=[entry.title for entry in VIEW_ENTRIES]
)
def test_view_fits_small_screen_and_has_accessible_names_shortcuts_and_help(
    driver, small_case, index
):
    driver.open_case(small_case.path)
    keys = QKeySequence(VIEW_ENTRIES[index].shortcut)[0]
    driver.press_key(keys.key(), modifier=keys.keyboardModifiers())
    window = driver.window
    assert window.case_page.current_entry == VIEW_ENTRIES[index]
    assert window.minimumSizeHint().width() <= 1366 and window.minimumSizeHint().height() <= 700
    assert window.size().toTuple() == (1366, 768)
    assert not [
        widget
        for widget in window.findChildren(QWidget)
        if widget.isVisible() and lacks_accessible_name(widget)
    ]
    entries = [entry for menu in window.menuBar().actions() for entry in menu.menu().actions()]
    keys = Counter(
        key.toString() for entry in entries if entry.isVisible() for key in entry.shortcuts()
    )
    assert max(keys.values()) == 1, keys.most_common(1)
    driver.trigger_menu_action("Help on this view")
    assert len(window.manual_dialog.browser.toPlainText()) > 500


def test_all_views_open_for_empty_case(driver, tmp_path):
    driver.create_case(tmp_path / "empty")
    for entry in VIEW_ENTRIES:
        driver.open_view(entry.title)
        assert driver.visible_text.strip() and not driver.banner_message


def test_opening_invalid_file_keeps_current_case(driver, small_case, tmp_path):
    driver.open_case(small_case.path)
    (tmp_path / "odd.case").write_text("a letter, not a case")
    driver.trigger_menu_action("Open", driver.create_file_handler(tmp_path / "odd.case"))
    assert "odd.case is not a case" in driver.banner_message
    assert driver.workspace.case.path == small_case.path


def test_opening_tampered_case_shows_warning(driver, small_case):
    with small_case.write_transaction() as database:
        database.execute("UPDATE records SET body = replace(body, 'Writer A', 'Writer C')")
    driver.open_case(small_case.path)
    assert "altered or damaged" in driver.banner_message


def test_window_recovers_from_missing_case_file(driver, small_case, tmp_path):
    driver.open_case(small_case.path)
    moved_path = small_case.path.rename(tmp_path / "away")
    driver.click_button("Remove")
    assert "cannot be reached" in driver.banner_message and len(driver.snapshot.samples) == 6
    moved_path.rename(small_case.path)
    driver.click_button("Remove")
    assert len(driver.snapshot.samples) == 5


def test_unexpected_error_is_logged_and_shown(driver, small_case, monkeypatch, caplog):
    driver.open_case(small_case.path)
    with monkeypatch.context() as patch:
        patch.setattr(edits, "remove_samples", lambda *_: 1 / 0)
        driver.click_button("Remove")
    assert "ZeroDivisionError" in driver.banner_message and "ZeroDivisionError" in caplog.text
    caplog.clear()
    driver.click_button("Remove")
    assert len(driver.snapshot.samples) == 5


def test_external_change_is_loaded(driver, small_case, qtbot):
    driver.open_case(small_case.path)
    edits.rename_writer(small_case, "Writer A", "Ann", "Misnamed.")
    qtbot.waitUntil(lambda: "Ann" in driver.snapshot.writers, timeout=30_000)


def test_import_can_be_cancelled(driver, small_case, tmp_path):
    driver.open_case(small_case.path)
    files = [write_demo_crop(tmp_path / f"{index}.png", left_offset=index) for index in range(30)]
    cancel_button = driver.window.status_bar.cancel_button
    driver.window.jobs.progress_changed.connect(
        lambda _, done, total: total and cancel_button.click()
    )
    driver.drop_files(files, driver.create_form_handler("Add"))
    assert "Cancelled" in driver.window.status_bar.currentMessage()
    assert len(driver.snapshot.samples) < 36


def test_pending_text_is_saved_on_close(driver, small_case):
    driver.open_case(small_case.path)
    driver.type_text("Description", "In blue ink")
    driver.window.close()
    assert "In blue ink" in [
        document.description for document in small_case.get_snapshot().documents.values()
    ]


def test_splitter_sizes_and_recent_cases_persist(driver, small_case, qtbot):
    driver.open_case(small_case.path)
    splitter = driver.find_widget("Documents").parent().parent()
    default_sizes = splitter.sizes()
    splitter.moveSplitter(420, 1)
    sizes = splitter.sizes()
    assert sizes != default_sizes
    driver.window.close()
    second_driver = GuiDriver()
    qtbot.addWidget(second_driver.window)
    second_driver.click_row(second_driver.find_widget("Recent cases"), 0)
    second_driver.open_view("Documents")
    assert second_driver.find_widget("Documents").parent().parent().sizes() == sizes
