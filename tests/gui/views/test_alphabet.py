import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.gui.views.test_compare import click_crop
from tests.helpers.gui_driver import LEFT_BUTTON
from tests.helpers.reports import record_test_opinion
from tests.helpers.transcripts import recognize_text_stub
from workbench.core.case import blind_mode
from workbench.core.casework import reviews
from workbench.core.examination import charts
from workbench.core.examination.alphabet.letter_overrides import LetterOverride
from workbench.core.examination.charts import Chart
from workbench.core.htr import recognizer
from workbench.gui.views.alphabet import messages

CONTROL_MODIFIER = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def view(driver, recognized_case):
    driver.open_case(recognized_case.path, "Alphabet")
    driver.select_option("Compared with", "Writer B")
    return driver.view


def get_column_names(view):
    return [column.source.name for column in view.table.sheet.columns]


def click_cell(driver, letter, column):
    table = driver.view.table
    index = table.model().index(table.sheet.letters.index(letter), column)
    table.scrollTo(index)
    QTest.mouseClick(table.viewport(), LEFT_BUTTON, pos=table.lay_out_cell(index)[0].rect.center())
    driver.wait_until_idle()


def test_row_button_adds_row_to_chart(driver, view):
    assert get_column_names(view) == ["Q1", "Writer B", "Writer C"]
    driver.click_button("and others")
    row_header = view.table.letter_header
    QTest.mouseClick(row_header.viewport(), LEFT_BUTTON, pos=row_header.get_button_rect(0).center())
    driver.wait_until_idle()
    (chart,) = driver.snapshot.get_records(Chart)
    assert [(row.label, row.by_reading) for row in chart.rows] == [("a", True)]
    driver.open_view("Compare")
    driver.trigger_menu_action("Charts")
    assert {
        crop.column_index for crop in driver.view.charts.editor.canvas.figure.crops.values()
    } == {0, 1}
    assert "the program’s reading" in driver.visible_text


def test_reviewer_row_is_not_added_to_hidden_chart(driver, recognized_case):
    hidden_chart = charts.create_chart(recognized_case, "Letterforms")
    record_test_opinion(recognized_case, "Probable", "Writer B")
    reviews.begin_blind_review(recognized_case, "A Reviewer")
    driver.open_case(recognized_case.path, "Alphabet")
    driver.trigger_menu_action("Add the row to a chart")
    (reviewer_chart,) = driver.snapshot.get_records(Chart)
    assert reviewer_chart.rows and reviewer_chart.id != hidden_chart.id


def test_letter_is_rejected_relabelled_and_opened_on_page(driver, view):
    click_cell(driver, "e", 1)
    crop_grid, initial_count = (
        view.details.crop_grid,
        len(view.table.current_cell[0]["e"].confident),
    )
    rejected_crop = click_crop(driver, crop_grid, 0)
    driver.click_button("Reject")
    assert crop_grid.groups[-1].heading == "Rejected"
    assert [item.crop for item in crop_grid.groups[-1].cells[0]] == [rejected_crop.crop]
    click_crop(driver, crop_grid, 0)
    driver.click_button("Correct…", driver.create_form_handler("Correct", Letter="7"))
    assert len(view.table.current_cell[0]["e"].confident) == initial_count - 2
    assert len(view.table.current_cell[0]["7"].confident) == 1
    assert [identity.letter for identity in driver.snapshot.get_records(LetterOverride)] == [
        "",
        "7",
    ]

    opened_crop = click_crop(driver, crop_grid, 0, click=QTest.mouseDClick)
    assert driver.window.case_page.current_entry.title == "Compare"
    assert driver.view.right.marked_crop == opened_crop.crop and opened_crop.crop.letters


def test_sheet_supports_keyboard_navigation(driver, view):
    view.table.setFocus()
    for key in ("T", Qt.Key.Key_Right, "o", Qt.Key.Key_Return):
        driver.press_key(key)
    assert "“o” in Writer B" in driver.visible_text and view.details.crop_grid.hasFocus()
    driver.press_key(Qt.Key.Key_Space)
    driver.press_key(Qt.Key.Key_Delete)
    assert "1 rejected" in driver.visible_text
    driver.press_key(Qt.Key.Key_Escape)
    assert view.table.hasFocus() and not view.details.isVisible()
    driver.press_key(Qt.Key.Key_Right, modifier=CONTROL_MODIFIER)
    assert get_column_names(view) == ["Q1", "Writer C", "Writer A"]
    driver.press_key(Qt.Key.Key_T, modifier=CONTROL_MODIFIER)
    assert driver.snapshot.get_latest_record(Chart).rows[0].label == "o"


def test_sort_by_dissimilarity_respects_blind_mode(driver, view):
    def sort_by_dissimilarity():
        driver.select_option("Order of the rows", "Least similar")

    alphabetical = view.table.sheet.letters
    driver.run_with_dialogs([driver.create_form_handler("Examine first")], sort_by_dissimilarity)
    assert view.table.sheet.letters[:5] == alphabetical[:5]
    assert not driver.find_widget("Order of the rows").isEnabled()
    click_cell(driver, "e", 1)
    visible_text = " ".join(
        [
            *get_column_names(view),
            driver.visible_text,
            driver.find_widget("Compared with").currentText(),
        ]
    )
    assert not any(f"Writer {name}" in visible_text for name in "ABC")
    driver.workspace.submit_edit(blind_mode.end_blind_mode)
    driver.wait_until_idle()
    sort_by_dissimilarity()
    assert view.table.sheet.letters[:5] != alphabetical[:5]


def test_letter_is_found_by_text_and_by_selection(driver, recognized_case):
    driver.open_case(recognized_case.path, "Compare")
    view = driver.view
    driver.type_text("Find text", "g\r")
    driver.wait_until_idle()
    assert "“g”, as the program read it" in driver.visible_text
    box = view.search.result.groups[0].occurrences[0].box.expand(3)
    driver.click_button("Close the results")
    driver.click_button("Mark")
    driver.drag_mouse(view.left.canvas, [box[:2], (box.right, box.bottom)])
    assert "“g”, as the program read it" in driver.visible_text
    click_crop(driver, view.search.crop_grid, 1)
    driver.click_button("Add to a chart…", driver.create_form_handler("Add"))
    (row,) = driver.snapshot.get_latest_record(Chart).rows
    assert (row.label, len(row.crops), row.by_reading) == ("g", 2, True)
    driver.click_button("By shape")
    assert "Shapes similar to Q1" in driver.visible_text


def test_sheet_updates_after_background_recognition(
    driver, small_case, background_recognition, monkeypatch
):
    monkeypatch.setattr(
        recognizer, "recognize_text", lambda page_layout, *_: recognize_text_stub(page_layout)
    )
    driver.open_case(small_case.path, "Alphabet")
    sheet = driver.view.table.sheet
    assert [(column.page_count, column.pending_page_count) for column in sheet.columns] == [
        (1, 0),
        (1, 0),
        (2, 0),
    ]
    assert "by shape" in messages.format_empty_sheet_message(sheet) and not sheet.letters


def test_empty_case_shows_guidance(driver, tmp_path):
    driver.create_case(tmp_path / "new.case", "Alphabet")
    assert "There is no writing to read yet" in driver.visible_text
    driver.click_button("Go to Documents")
    assert driver.window.case_page.current_entry.title == "Documents"
