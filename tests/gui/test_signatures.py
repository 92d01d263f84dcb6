"""End-to-end GUI tests of signatures, from intake to an issued report."""

import cv2
import numpy as np
import pytest
from PIL import Image
from PySide6.QtTest import QTest

from tests.gui.test_questions import (
    create_case_with_question,
    get_outstanding_items,
    issue_report,
    record_opinion,
)
from tests.helpers.signatures import DEFAULT_SIGNER, import_signatures, save_image
from tools.docs.demo_signatures import compose_signature_sheet, generate_signature
from workbench.core.case import edits
from workbench.core.case.case import Case
from workbench.core.examination.observations import Observation
from workbench.core.examination.overlays import Overlay
from workbench.core.vocabulary import Kind, Role


def add_signatures(driver, button, *paths, **fields):
    form_handler = driver.create_form_handler("Add", **fields, **{"Kind of writing": "signature"})
    driver.click_button(button, driver.create_file_handler(*paths), form_handler)


def split_into_signature_samples(driver):
    def accept_dialog():
        driver.wait_until_idle()
        driver.click_button("Make the samples")

    driver.click_button("Find signatures…", accept_dialog)


def get_signature_rect(driver, number):
    """Return the scene rectangle of known signature `number`, or of the questioned one for 0."""
    rects = driver.view.signature_grid.card_rects
    return next(rect for card, rect in rects.items() if card.specimen.number == number)


@pytest.fixture
def case(tmp_path):
    case = Case.create(tmp_path / "will.case")
    known = import_signatures(
        case, [generate_signature(DEFAULT_SIGNER, index) for index in range(4)], Role.KNOWN, "Anna"
    )
    for sample, written_date in zip(known, ("2021", "3 May 2019", "", "June 2019"), strict=True):
        if written_date:
            edits.update_samples(case, [sample], written=written_date)
    return case


def test_simulated_signature_end_to_end(driver, tmp_path):
    specimens = save_image(
        compose_signature_sheet([generate_signature(DEFAULT_SIGNER, index) for index in range(6)]),
        tmp_path / "specimens.png",
    )
    will_path = save_image(
        generate_signature(DEFAULT_SIGNER, 0, simulated=True), tmp_path / "will.png"
    )
    create_case_with_question(driver, tmp_path / "matter", "Is this signature genuine?")
    assert "Add the questioned signature" in get_outstanding_items(driver)
    add_signatures(driver, "Add questioned…", will_path)
    add_signatures(driver, "Add known…", specimens, Writer="Anna")

    driver.open_view("Signatures")
    assert "K1: The sample holds more than one signature" in driver.visible_text
    split_into_signature_samples(driver)
    assert [sample.kind for sample in driver.snapshot.writers["Anna"]] == [Kind.SIGNATURE] * 6
    view = driver.view
    assert [card.specimen.number for card in view.signature_grid.cards] == [1, 2, 3, 0, 4, 5, 6]
    assert view.plot.figure is None
    driver.click_button("Compare", driver.create_form_handler("See the ranking"))
    assert "support for “not the person’s natural signature" in driver.visible_text
    assert view.plot.figure and "Yellow: parts" in view._hint_label.text()
    slant = next(row for row in view.measurements.rows if row[0] == "Slant")
    assert slant[-1] == "below"

    driver.trigger_menu_action("Mark an area")
    rect = get_signature_rect(driver, 0)
    driver.drag_mouse(
        view.signature_grid, [(rect.x() + 40, rect.y() + 40), rect.center().toTuple()]
    )
    driver.click_button(
        "Record tremor",
        driver.create_form_handler("Record", Finding="Different", Note="It shakes."),
    )
    (crop,) = driver.snapshot.get_latest_record(Observation).crops
    assert driver.snapshot.documents[crop.document].exhibit == "Q1"
    assert "Different; 1 place" in driver.visible_text

    driver.click_button("Overlay")
    driver.click_button("Add to the report")
    assert driver.snapshot.get_latest_record(Overlay).by_program
    record_opinion(driver, "Elimination", "A drawn line, outside the known range.")
    report = issue_report(driver)
    for expected in (
        "Is the signature on Q1 genuine?",
        "Anna (exhibit K1) did not write Q1 as their natural signature",
        "Q1 amid the known signatures of Anna",
        "1. Tremor: different",
        "A low ratio does not show that somebody else wrote",
        "It was aligned by the program",
        "A simulation gets 100 or more",
    ):
        assert expected in report
    for unexpected in ("Add more", "different writers", "IAM", "natural hand", "amount of writing"):
        assert unexpected not in report


def test_pasted_signature_shows_warning_and_aligned_overlay(driver, case, tmp_path):
    matrix = cv2.getRotationMatrix2D((400, 150), 3, 0.9)
    pasted = cv2.warpAffine(
        generate_signature(DEFAULT_SIGNER, 2), matrix, (800, 300), borderValue=255
    )
    import_signatures(case, [pasted], Role.QUESTIONED)
    driver.open_case(case.path, "Signatures")
    assert "Q1 and K3 coincide" in driver.visible_text
    captions = [card.specimen.resolved_crop.caption for card in driver.view.signature_grid.cards]
    assert captions == ["K2", "K4", "Q1", "K1", "K3"]
    driver.click_button("Compare", driver.create_form_handler("See the ranking"))
    assert "No likelihood ratio is given." in driver.visible_text

    driver.click_button("Overlay")
    assert driver.snapshot.get_label(driver.view.right.sample) == "K3"
    assert driver.view.overlay.layer_transform.scale == pytest.approx(0.9, abs=0.01)
    driver.trigger_menu_action(
        "Export the overlay…", driver.create_file_handler(path := tmp_path / "overlay.png")
    )
    image = np.array(Image.open(path))[:300].astype(int)
    is_dark, is_coloured = image.max(axis=2) < 110, np.ptp(image, axis=2) > 200
    assert is_dark.sum() > 3 * is_coloured.sum()
    driver.click_button("with scaling")
    assert driver.view.overlay.layer_transform.scale == 1


def test_blind_mode_hides_results_and_allows_loupe(driver, case):
    import_signatures(case, [generate_signature(DEFAULT_SIGNER, 9)], Role.QUESTIONED)
    driver.open_case(case.path, "Signatures")
    driver.click_button("Compare", driver.create_form_handler("Examine first"))
    view = driver.view
    assert "hidden" in driver.visible_text and view.plot.figure is None
    assert "Anna" not in driver.visible_text + view.signer_combo.currentText()
    initial_image = view.signature_grid.grab().toImage()
    driver.click_button("Loupe")
    QTest.mouseMove(
        view.signature_grid.viewport(),
        view.signature_grid.mapFromScene(get_signature_rect(driver, 0).center()),
    )
    assert view.signature_grid.grab().toImage() != initial_image


def test_validation_runs_on_known_signatures(driver, case):
    driver.open_case(case.path, "Validation")
    driver.select_option("Method", "Signatures")
    driver.click_button("Validate")
    assert "of 4 genuine signatures got a ratio of 10 or more" in driver.visible_text
    assert "There are no simulations" in driver.visible_text
