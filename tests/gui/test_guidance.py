"""GUI advice can be acted on where it is shown, and outdated messages are cleared."""

import shutil

import pytest
from PIL import Image
from PySide6.QtCore import QRectF

from tests.helpers.demo_scans import (
    get_exhibit_sample,
    import_files,
    load_demo_image,
    write_demo_crop,
)
from tests.helpers.reports import create_report_case, record_test_opinion
from workbench.core.case import blind_mode, edits
from workbench.core.case.case import Case
from workbench.core.casework import case_details, question_edits
from workbench.core.casework.questions import Question
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Kind, Role
from workbench.gui import preferences


@pytest.fixture(scope="module")
def _case_file(tmp_path_factory):
    return create_report_case(tmp_path_factory.mktemp("guidance")).path


@pytest.fixture
def case(_case_file, tmp_path, driver):
    preferences.set_value("examiner", "An Examiner")
    return Case.open(shutil.copy(_case_file, tmp_path), "An Examiner")


def test_view_change_clears_banner_except_import_errors(driver, case, tmp_path):
    driver.open_case(case.path, "Validation")
    driver.click_button("Validate")
    assert "No writer has two documents" in driver.banner_message
    driver.open_view("Documents")
    assert not driver.banner_message

    (truncated_path := tmp_path / "cut.png").write_bytes(
        write_demo_crop(tmp_path / "a.png").read_bytes()[:2000]
    )
    driver.drop_files([truncated_path], driver.create_form_handler("Add"))
    driver.open_view("Writers")
    assert "cut.png" in driver.banner_message and "Copy or scan it again" in driver.banner_message

    driver.click_button(
        "Rename…", driver.create_form_handler("Rename", Name="Ann", Reason="Named.")
    )
    driver.trigger_menu_action("Undo")
    assert "Ann" in driver.window.status_bar.currentMessage()
    driver.trigger_menu_action("Close the case")
    assert not driver.window.status_bar.currentMessage()


def test_kind_warning_is_resolved_inline_in_blind_mode(driver, case, tmp_path):
    load_demo_image("writer-c-1").crop((0, 0, 600, 260)).save(tmp_path / "slip.png", dpi=(300, 300))
    import_files(case, tmp_path / "slip.png")
    blind_mode.set_blind_mode(case, examine_first=True)
    driver.open_case(case.path, "Segmentation")
    driver.select_option("Document", "Q2")
    driver.click_button("Running writing")
    assert get_exhibit_sample(case, "Q2").kind == Kind.RUNNING
    driver.trigger_menu_action("Undo")
    driver.open_view("Documents")
    driver.click_button("Capitals")
    assert get_exhibit_sample(case, "Q2").kind == Kind.CAPITALS


def test_page_stays_visible_on_resize_and_region_is_clipped_to_it(driver, case):
    driver.open_case(case.path, "Segmentation")
    canvas, page_layout = driver.view.canvas, driver.view.editor.page.page_layout
    driver.window.resize(1366, 640)
    driver.wait_until_idle()
    assert (
        canvas.mapToScene(canvas.viewport().rect())
        .boundingRect()
        .contains(QRectF(*page_layout.box))
    )
    driver.click_button("Region")
    driver.drag_mouse(
        canvas, [(600, 250), (1300, 560)], driver.create_form_handler("Make the sample")
    )
    region = Box.from_points(driver.workspace.selected_sample.outline)
    assert abs(region.right - 1200) < 15 and abs(region.bottom - 520) < 15


def test_case_without_writers_compares_samples_pairwise(driver, tmp_path):
    case = Case.create(tmp_path / "letters.case")
    import_files(
        case,
        write_demo_crop(tmp_path / "1.png", "writer-a-1"),
        write_demo_crop(tmp_path / "2.png", "writer-b-1"),
    )
    with Image.open(write_demo_crop(tmp_path / "3.png", "writer-a-2")) as scan:
        scan.save(tmp_path / "photograph.png")
    import_files(case, tmp_path / "photograph.png")
    driver.open_case(case.path, "Features")
    assert "Q1 against Q2" in driver.visible_text and "Millimetres need" not in driver.visible_text
    driver.select_option("The writer's sample", "Q3")
    assert (
        "Q1 against Q3" in driver.visible_text
        and "need the resolution of Q3" in driver.visible_text
    )
    canvas, table = driver.view.sample_pane.canvas, driver.find_widget("Measurements")
    zoom, width = canvas.zoom, table.width()
    driver.window.resize(1600, 1000)
    driver.wait_until_idle()
    assert canvas.zoom > zoom and table.width() > width
    driver.open_view("Identify")
    driver.click_button("Compare", driver.create_form_handler("See the ranking"))
    assert "Likelihood ratio:" in driver.visible_text


def test_opinions_view_preselects_last_compared_writer_except_for_reviewer(driver, case):
    driver.open_case(case.path, "Compare")
    driver.select_option("Right sample", "K2")
    driver.open_view("Opinions")
    assert driver.find_widget("Comparison sample").current_sample.writer == "Boris"

    record_test_opinion(case, "Probable", "Boris")
    driver.open_case(case.path, "Opinions")
    driver.click_button("Review…", driver.create_form_handler("Begin", Reviewer="R. Two"))
    assert driver.find_widget("Comparison sample").current_sample.writer == "Anna"
    driver.open_view("Compare")
    assert driver.view.right.sample.writer == "Anna"
    assert driver.workspace.examiner_case.examiner == "An Examiner"


def test_overview_shows_report_status_and_later_changes(driver, case):
    record_test_opinion(case, "Probable", "Boris")
    driver.open_case(case.path, "Overview")
    driver.click_button("Report")
    assert (
        "have not been reviewed" in driver.find_widget("What the report still needs").toPlainText()
    )
    driver.click_button("Issue the report…", driver.create_form_handler("Issue"))
    driver.click_button("Go to Overview")
    assert "27/14-R1 was issued" in driver.visible_text and "has changed" not in driver.visible_text

    case_details.set_details(case, submitter="The court")
    driver.open_case(case.path, "Overview")
    assert "The case has changed since its report." in driver.visible_text


def test_signature_question_links_to_signatures_view(driver, case):
    snapshot = case.get_snapshot()
    edits.assign_role(case, snapshot.writers["Anna"], Role.QUESTIONED, None, "", "Disputed.")
    edits.update_samples(case, list(case.get_snapshot().samples.values()), kind=Kind.SIGNATURE)
    question_edits.add_question(case, Question(kind="signature"))
    driver.open_case(case.path, "Overview")
    assert "Are the signatures on" in driver.visible_text
    driver.click_button("Compare")
    assert driver.window.case_page.current_entry.title == "Signatures"
