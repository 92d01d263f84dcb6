"""Marking a form's fields by clicking."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.helpers.forms import write_form
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Kind


def wait_for_proposals(driver):
    dialog = driver.active_window
    while not dialog.accept_button.isEnabled():
        assert dialog.isVisible() and not driver.window.jobs.is_idle
        QTest.qWait(10)
    return dialog


def get_region_boxes(driver):
    snapshot = driver.snapshot
    return {snapshot.get_label(sample): sample.box for sample in snapshot.samples.values()}


def test_fields_are_renamed_resized_and_applied_to_copy(driver, tmp_path):
    driver.create_case(tmp_path / "forms.case")
    paths = [write_form(tmp_path / "a.png"), write_form(tmp_path / "b.png", page="writer-c-1")]
    driver.drop_files(paths, driver.create_form_handler("Add"))
    driver.click_row(driver.find_widget("Documents"), 0)

    def rename_first_field():
        dialog = wait_for_proposals(driver)
        driver.click_row(dialog.table, 0)
        QTest.keyClick(dialog.table, Qt.Key.Key_F2)
        QTest.keyClicks(dialog.focusWidget(), "Customer")
        driver.select_option("Kind of field 1", "cursive")
        driver.click_button("Save")

    driver.click_button("Fields…", rename_first_field)
    boxes = get_region_boxes(driver)
    assert list(boxes) == ["Q2", "Q1, Customer", "Q1, Address", "Q1, Remarks"]
    assert driver.workspace.selected_sample.kind == Kind.CURSIVE

    def move_and_resize():
        dialog = wait_for_proposals(driver)
        for x_fraction, offset in ((0.5, 60), (1, 200)):
            box = Box.from_points(dialog.transform.to_working(dialog.fields[1].outline))
            x, y = box.x + x_fraction * box.width, box.y + box.height / 2
            driver.drag_mouse(dialog.canvas, [(x, y), (x + offset, y)])
        driver.click_button("Save")

    driver.click_button("Fields…", move_and_resize)
    old_box, new_box = boxes["Q1, Address"], get_region_boxes(driver)["Q1, Address"]
    assert (new_box.x - old_box.x, new_box.width - old_box.width) == pytest.approx((60, 200), abs=6)

    def select_copy():
        driver.check_rows("Copies", "Q2")
        driver.click_button("Apply")

    driver.click_button("Apply to copies…", select_copy)
    assert {"Q2, Customer", "Q2, Address", "Q2, Remarks"} <= get_region_boxes(driver).keys()
