"""The sidebar, and layouts that must stay stable and complete at 1366x768."""

from PySide6.QtCore import Qt

from tests.helpers.demo_scans import import_files, write_demo_crop
from workbench.core.casework.checks.consistency import Remedy
from workbench.core.vocabulary import Role
from workbench.gui.views import VIEW_ENTRIES


def get_page_origin(canvas):
    """Return the screen position of a fixed page point, and the zoom."""
    return canvas.viewport().mapToGlobal(canvas.mapFromScene(100, 100)), canvas.zoom


def test_sidebar_skips_headings_and_returns_from_validation(driver, tmp_path):
    driver.create_case(tmp_path / "empty", view="Overview")
    case_page = driver.window.case_page
    case_page.side_bar.setFocus()
    driver.press_key(Qt.Key.Key_Down)
    assert case_page.current_entry == VIEW_ENTRIES[1]
    driver.trigger_menu_action("Validation")
    assert case_page.current_entry.title == "Validation" and not case_page.side_bar.selectedItems()
    driver.open_view("Documents")
    assert case_page.current_entry.title == "Documents"


def test_banner_and_warning_do_not_move_the_page(driver, small_case, monkeypatch):
    driver.open_case(small_case.path, "Segmentation")
    canvas, word = driver.view.canvas, driver.view.editor.page.page_layout.words[0]
    canvas.fit_home_box()
    expected_origin, initial_height = get_page_origin(canvas), canvas.height()
    driver.window.banner.show_message("A warning.", ["A detail."] * 5, is_warning=True)
    driver.wait_until_idle()
    assert get_page_origin(canvas) == expected_origin
    assert driver.window.rect().contains(driver.window.banner.geometry())
    driver.click_button("Dismiss")
    driver.drag_mouse(canvas, [tuple(word.centroid)])
    monkeypatch.setattr(driver.workspace, "get_finding_messages", lambda _: ["A finding."])
    driver.click_button("Delete")
    assert canvas.height() < initial_height and get_page_origin(canvas) == expected_origin


def test_unbroken_question_does_not_widen_the_window(driver, tmp_path):
    driver.create_case(tmp_path / "long", view="Overview", **{"Question asked": "W" * 400})
    cards = driver.view.cards
    assert cards.widget().width() <= cards.viewport().width()
    driver.open_view("Opinions")
    assert "W" * 200 in driver.visible_text and driver.window.minimumSizeHint().width() <= 1366


def test_overview_shows_six_writers_and_adds_unlabeled_writing(driver, small_case, tmp_path):
    for index in range(6 - len(small_case.get_snapshot().writers)):
        path = write_demo_crop(tmp_path / f"{index}.png", left_offset=index)
        import_files(small_case, path, writer=f"Known writer {index}")
    driver.open_case(small_case.path, None)
    table = driver.view.table
    assert table.model().columnCount() == 7 and table.horizontalScrollBar().maximum() == 0
    unlabeled_count = len(driver.snapshot.get_samples_by_role(Role.UNLABELED))
    driver.press_key(
        Qt.Key.Key_U,
        driver.create_file_handler(write_demo_crop(tmp_path / "u.png", left_offset=20)),
        driver.create_form_handler("Add"),
        modifier=Qt.KeyboardModifier.ControlModifier,
    )
    assert len(driver.snapshot.get_samples_by_role(Role.UNLABELED)) == unlabeled_count + 1


def test_document_on_a_signature_question_offers_find_signatures(driver, tmp_path):
    driver.create_case(tmp_path / "will", view="Overview", **{"Kind of question": "Is this sig"})
    driver.click_button(
        "Add questioned…",
        driver.create_file_handler(write_demo_crop(tmp_path / "will.png")),
        driver.create_form_handler("Add"),
    )
    remedies = [item.remedy for item in driver.view.cards.cards[-1].outstanding_items]
    assert Remedy.SIGNATURES in remedies and Remedy.NEW_QUESTION not in remedies

    def cancel_detection():
        assert driver.find_widget("Sheet or form").current_sample.role == Role.QUESTIONED
        driver.click_button("Cancel")

    driver.click_button("Find signatures…", cancel_detection)
