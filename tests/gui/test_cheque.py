"""The demo's cheque, from intake to an issued report."""

import pytest
from PySide6.QtCore import QPointF

from tests.gui.test_form_fields import wait_for_proposals
from tests.gui.test_questions import create_case_with_question, issue_report, record_opinion
from workbench.core.case import edits, runs
from workbench.core.casework.document_observations import DocumentObservation
from workbench.core.demo import CHEQUE_FILE_NAME
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Kind, Role

PAYEE_BOX, ADDED_WORD_BOX = Box(250, 265, 570, 90), Box(855, 270, 260, 90)


def drag_box(driver, pane, box, *dialog_handlers):
    """Drag over `box`, which is in original pixels."""
    corners = pane.loaded_page.page_layout.transform.to_working(box.corners[::2])
    driver.drag_mouse(pane.canvas, corners.tolist(), *dialog_handlers)


def test_alteration_from_intake_to_report(driver, tmp_path, demo_directory):
    create_case_with_question(driver, tmp_path / "cheque.case", "Was this document altered")
    driver.drop_files([demo_directory / CHEQUE_FILE_NAME], driver.create_form_handler("Add"))
    assert "Was Q1 altered?" in driver.visible_text

    driver.open_view("Opinions")
    driver.click_button("Examine the inks")
    driver.click_button("Compare areas")
    for box in (PAYEE_BOX, ADDED_WORD_BOX):
        drag_box(driver, driver.view.pane, box)
    driver.click_button("Decorrelation stretch")
    driver.click_button("Save as figure…", driver.create_form_handler("Save", Caption="Two blues."))

    def fill_observation():
        driver.check_rows("Shown by", "Ink comparison 1", "Figure 1")
        fields = {"Feature": "Ink colour", "Finding": "Indicates", "Description": "A paler blue."}
        driver.create_form_handler("Record", **fields)()

    driver.open_view("Opinions")
    drag_box(driver, driver.view.evidence.document_panel.pane, ADDED_WORD_BOX, fill_observation)
    (observation,) = driver.snapshot.get_records(DocumentObservation)
    assert Box.from_points(observation.outline) == pytest.approx(ADDED_WORD_BOX, abs=8)
    driver.click_row(driver.find_widget("Observations on the document"), 0)
    driver.click_button(
        "Edit…", driver.create_form_handler("Record", Description="The last word is a paler blue.")
    )
    record_opinion(driver, "Altered by addition", "One word of the payee is in a second ink.")

    report = issue_report(driver)
    for expected in (
        "Q1: Altered by addition.",
        "1.1. Ink colour",
        "The last word is a paler blue. See ink comparison 1 and figure 1.",
        "The inks of areas A and B are distinguishable",
        "Two blues.",
    ):
        assert expected in report


def test_amount_from_intake_to_report(driver, tmp_path, demo_directory):
    create_case_with_question(driver, tmp_path / "cheque.case", "Who wrote it")
    driver.drop_files([demo_directory / CHEQUE_FILE_NAME], driver.create_form_handler("Add"))
    for writer in "AB":
        fields = {"Writer": f"Writer {writer}", "Kind of writing": "numerals"}
        driver.click_button(
            "Add known…",
            driver.create_file_handler(demo_directory / f"synthetic-numerals-{writer.lower()}.png"),
            driver.create_form_handler("Add", **fields),
        )

    def accept_fields():
        wait_for_proposals(driver)
        driver.click_button("Save")

    driver.open_view("Documents")
    driver.click_row(driver.find_widget("Documents"), 0)
    driver.click_button("Fields…", accept_fields)
    (amount,) = (sample for sample in driver.snapshot.samples.values() if sample.name == "Amount")
    assert amount.kind == Kind.NUMERALS

    def select_amount():
        driver.click_button("Items: None")
        driver.check_rows("Items", "Q1, Amount")
        driver.click_button("Save")

    driver.open_view("Opinions")
    driver.click_button("Edit the question", select_amount)
    driver.trigger_menu_action("Run the program", driver.create_form_handler("See the ranking"))
    (result,) = runs.get_latest_results(driver.workspace.case, driver.snapshot)
    first, second = result.ranking.candidates
    assert first.writer == "Writer B" and first.contributions
    assert first.ratio.log10 > 0 > second.ratio.log10
    record_opinion(driver, "Indications", "The figures agree.", compared_with=["Writer B"])

    report = issue_report(driver)
    assert "Writer B (exhibit K2) wrote Q1 (Amount)" in report and "times more probable" in report


def test_free_form_conclusion_is_typed(driver, small_case):
    driver.open_case(small_case.path, "Overview")
    fields = {"Kind of question": "Another question", "Question asked": "Was Q1 folded?"}
    driver.click_button("Add a question…", driver.create_form_handler("Save", **fields))
    driver.open_view("Opinions")
    driver.click_button(
        "Record an opinion…",
        driver.create_form_handler("Record", Conclusion="It was not.", Basis="No crease."),
    )
    assert driver.view.opinion_list.item(0).text().startswith("Q1: It was not.")


def test_compare_shows_whole_page_undimmed(driver, small_case):
    (letter,) = small_case.get_snapshot().get_samples_by_role(Role.QUESTIONED)
    edits.mark_sample(small_case, letter.document, 0, Box(0, 0, 900, 250).corners, Role.QUESTIONED)
    driver.open_case(small_case.path, "Compare")
    driver.select_option("Left sample", "Q1, the rest")

    def measure_region_brightness():
        canvas = driver.view.left.canvas
        position = canvas.mapFromScene(QPointF(600, 235))
        return canvas.viewport().grab().toImage().pixelColor(position).lightness()

    dimmed_brightness = measure_region_brightness()
    driver.click_button("Whole page")
    assert measure_region_brightness() > dimmed_brightness + 20
