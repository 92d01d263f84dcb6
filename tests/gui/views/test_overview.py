"""The Overview and Opinions views, and the dialogs for case records."""

import shutil

import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.helpers.demo_scans import get_exhibit_sample, import_files, load_demo_image
from tests.helpers.gui_driver import LEFT_BUTTON
from tests.helpers.reports import create_report_case, record_test_opinion
from workbench.core.case.case import Case
from workbench.core.casework import case_details, opinions, questions, scales
from workbench.core.casework.laboratory import Laboratory
from workbench.core.examination import observations
from workbench.core.examination.observations import Assessment, Observation
from workbench.gui import preferences
from workbench.gui.dialogs import laboratory


@pytest.fixture(scope="module")
def _case_file(tmp_path_factory):
    return create_report_case(tmp_path_factory.mktemp("overview")).path


@pytest.fixture
def case(_case_file, tmp_path):
    return Case.open(shutil.copy(_case_file, tmp_path), "An Examiner")


def get_column_values(register, heading):
    return [row[register.rows[0].index(heading)] for row in register.rows[1:]]


def test_new_case_fields_are_optional_and_survive_name_conflict(driver, case, tmp_path):
    def retry_dialog():
        assert (
            "already exists" in driver.visible_text
            and driver.find_widget("Case number").text() == "9"
        )
        driver.create_form_handler("Create…", **{"Case number": ""})()

    first_handler = driver.create_form_handler("Create…", **{"Case number": "9"})
    driver.trigger_menu_action(
        "New case",
        first_handler,
        driver.create_file_handler(case.path),
        retry_dialog,
        driver.create_file_handler(tmp_path / "b"),
    )
    assert driver.snapshot.entry_id == 1
    assert "The question has not been stated." in driver.visible_text


def test_details_dialog_supports_keyboard_input(driver, case):
    def fill_dialog():
        for key in (Qt.Key.Key_7, *4 * [Qt.Key.Key_Tab], Qt.Key.Key_Space):
            driver.press_key(key)

    driver.open_case(case.path, "Overview")
    driver.click_button("Case details…", fill_dialog)
    assert case_details.get_details(driver.snapshot).number == "7"


def test_register_supports_sorting_and_bulk_return(driver, case):
    driver.open_case(case.path, "Overview")
    register = driver.view.register
    assert get_column_values(register, "Exhibit") == ["Q1", "K1", "K2"]
    header = register.horizontalHeader()
    for _ in range(2):
        position = QPoint(header.sectionViewportPosition(2) + 20, 5)
        QTest.mouseClick(header.viewport(), LEFT_BUTTON, pos=position)
        driver.wait_until_idle()
    assert get_column_values(register, "Writer or series") == ["Boris", "Anna", ""]

    def fill_return_dialog():
        driver.create_form_handler(
            "Save", **{"Returned on": "03/04/2025", "Returned to": "The court"}
        )()
        assert "two ways" in driver.visible_text
        driver.create_form_handler("Save", **{"Returned on": "23/04/2025"})()

    driver.click_row(register, 0)
    driver.click_row(register, 1, Qt.KeyboardModifier.ShiftModifier)
    driver.click_button("Receipt and return…", fill_return_dialog)
    assert get_column_values(register, "Returned") == [*2 * ["2025-04-23 to The court"], ""]
    assert len(register.selected_documents) == 2


def test_question_is_added_for_one_writer_and_removed(driver, case):
    def fill_question_dialog():
        driver.check_rows("Compared with", "Anna")
        driver.create_form_handler("Save", **{"Question asked": "Did <b>Boris</b> write it?"})()

    driver.open_case(case.path, "Overview")
    driver.click_button("Add a question…", fill_question_dialog)
    (question,) = questions.list_questions(driver.snapshot)
    assert questions.list_writers(driver.snapshot, question) == ["Boris"]
    assert "Did <b>Boris</b> write it?" in driver.visible_text
    driver.open_view("Opinions")
    driver.trigger_menu_action("Remove the question")
    assert not driver.snapshot.get_records(questions.Question)


def test_method_and_limitations_are_saved_on_implicit_question(driver, case):
    driver.open_case(case.path, "Opinions")
    driver.view.evidence.tabs.setCurrentIndex(2)
    driver.type_text("How it was examined", "By eye.")
    driver.type_text("Suitability and limitations", "Only scans.")
    driver.window.close()
    (question,) = questions.list_questions(case.get_snapshot())
    assert (question.method, question.remarks) == ("By eye.", "Only scans.")


def test_opinion_contradicting_observations_requires_explanation(driver, case):
    pair = {"first": get_exhibit_sample(case, "Q1").id, "second": get_exhibit_sample(case, "K2").id}
    observations.add_observation(
        case, Observation(**pair, habit="slant", finding=Assessment.DIFFERENT)
    )

    def fill_opinion_dialog():
        driver.check_rows("Compared with", "Boris")
        driver.create_form_handler("Record", Opinion="Identification", Basis="It is his.")()
        assert "1 difference and no similarity" in driver.visible_text
        driver.create_form_handler("Record", Explanation="He wrote it standing.")()

    driver.open_case(case.path, "Opinions")
    driver.click_button("Record an opinion…", fill_opinion_dialog)
    assert (
        driver.snapshot.get_latest_record(opinions.Opinion).explanation == "He wrote it standing."
    )


def test_opinion_edit_survives_cancel_and_withdrawal_is_undone(driver, case):
    def cancel_then_record():
        basis = driver.type_text("Basis", "Much work.")
        driver.click_button("Cancel")
        assert basis.isVisible()
        driver.create_form_handler("Record", Opinion="No conclusion")()

    record_test_opinion(case, "Elimination", "Anna", "Boris")
    driver.open_case(case.path, "Opinions")
    assert "neither Anna nor Boris wrote Q1" in driver.view.opinion_list.item(0).text()
    driver.click_button("Change…", cancel_then_record)
    driver.click_button("Withdraw")
    assert not opinions.list_active_opinions(driver.snapshot)
    driver.trigger_menu_action("Undo")
    assert driver.view.opinion_list.item(0).text().startswith("No conclusion")


def test_opinions_are_initially_hidden_from_other_examiner(driver, case):
    record_test_opinion(case, "Probable", "Boris")
    preferences.set_value("examiner", "A Colleague")
    driver.open_case(case.path, "Overview")
    assert (
        "probably" not in driver.visible_text and not driver.view.table.grid.get_cell(0, 2).opinion
    )
    driver.click_button("Show them")
    assert "Boris (exhibit K2) probably wrote Q1" in driver.visible_text


def test_blind_review_immediately_hides_report_and_audit_log(driver, case):
    record_test_opinion(case, "Probable", "Boris")
    driver.open_case(case.path, "Report")
    driver.trigger_menu_action("Read the audit trail")
    driver.trigger_menu_action("Issue the report", driver.create_form_handler("Issue"))
    report_view = driver.view
    assert report_view.pdf_viewer.preview and "Probable" in str(
        report_view.audit_log_panel.table.rows
    )
    driver.open_view("Opinions")
    driver.click_button("Review…", driver.create_form_handler("Begin", Reviewer="R. Two"))
    driver.open_view("Report")
    report_view = driver.view
    assert not report_view.pdf_viewer.preview
    driver.trigger_menu_action("Read the audit trail")
    assert "Probable" not in str(report_view.audit_log_panel.table.rows)


def test_validation_error_preserves_dialog_input(driver, case):
    def fill_details_dialog():
        driver.create_form_handler(
            "Save", **{"Submitted by": "The court", "Date received": "2999-01-01"}
        )()
        assert "in the future" in driver.visible_text
        driver.create_form_handler("Save", **{"Date received": "2025-03-14"})()

    driver.open_case(case.path, "Overview")
    driver.click_button("Case details…", fill_details_dialog)
    assert case_details.get_details(driver.snapshot).submitter == "The court"


def test_case_from_other_laboratory_keeps_its_laboratory_record(driver, case, tmp_path):
    laboratory.save_default_laboratory(
        Laboratory(name="Ours", examiner="Us", qualifications="PhD"), b""
    )
    driver.open_case(case.path, "Overview")
    assert driver.snapshot.entry_id == case.get_last_entry_id() == 6
    driver.trigger_menu_action(
        "Laboratory details",
        driver.create_form_handler("Save", **{"Scale of opinions": "The ENFSI"}),
    )
    record = driver.snapshot.get_latest_record(Laboratory)
    assert (record.name, record.scale) == ("A Laboratory", scales.ENFSI_SCALE)

    driver.create_case(tmp_path / "next.case", Examiner="Someone Else")
    record = driver.snapshot.get_latest_record(Laboratory)
    assert (record.name, record.examiner, record.qualifications) == ("Ours", "Someone Else", "")


def test_exhibit_opens_without_overlay_and_with_page_thumbnails(driver, case, tmp_path):
    pages = [load_demo_image(f"writer-c-{number}").crop((0, 0, 900, 400)) for number in (1, 2)]
    Image.Image.save(pages[0], tmp_path / "two.tif", save_all=True, append_images=pages[1:])
    import_files(case, tmp_path / "two.tif")
    driver.open_case(case.path)
    view, get_items = driver.view, driver.view.pane.canvas.scene().items
    initial_item_count = len(get_items())
    driver.click_button("Show lines and words")
    assert len(get_items()) == initial_item_count + 1 and not view.page_strip.isVisible()
    driver.click_row(view.sample_list, 1)
    driver.click_row(driver.find_widget("Pages"), 1)
    assert view.pane.loaded_page.page_layout.page_index == 1
