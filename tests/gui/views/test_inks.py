import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.helpers.inks import create_two_ink_case, get_passage_box, get_stroke_point
from tests.helpers.synthetic_note import TEST_FILES_DIRECTORY, load_note
from workbench.core.case import intake
from workbench.core.case.inks.records import AuxiliaryImage, Figure, InkComparison
from workbench.core.case.requests import IntakeRequest
from workbench.core.imaging.color.deconvolution import SeparationDisplay
from workbench.core.imaging.color.recipe import Recipe
from workbench.core.imaging.image_enhancement import Channel, Enhancement
from workbench.core.messages.inks import InkRefusal
from workbench.core.vocabulary import Role


@pytest.fixture(scope="module")
def _case_file(tmp_path_factory):
    """Q1 is in two blues, and Q2 is grey."""
    case = create_two_ink_case(tmp_path_factory.mktemp("inks"))
    intake.add(case, [IntakeRequest(TEST_FILES_DIRECTORY / "note.png", Role.QUESTIONED)])
    return case.path


@pytest.fixture
def view(driver, _case_file, tmp_path):
    driver.open_case(shutil.copy(_case_file, tmp_path), "Inks")
    return driver.view


def drag_on_page(driver, *points):
    """Drag along `points`, which are in original pixels."""
    pane = driver.view.pane
    driver.drag_mouse(pane.canvas, pane.loaded_page.page_layout.transform.to_working(points))


def mark_area(driver, *passage):
    drag_on_page(driver, *get_passage_box(*passage).corners[::2])


def separate_inks(driver):
    driver.click_button("Separate inks")
    drag_on_page(driver, get_stroke_point(0, 0))
    drag_on_page(driver, get_stroke_point(1, 4))


def count_dark_pixels(view, *passage):
    """Return the number of dark pixels in a passage of the rendered tile."""
    tile_box, pixels = view.layer.tile
    return np.sum(pixels[get_passage_box(*passage).relative_to(tile_box).slices][..., 0] < 150)


def test_outliers_are_outlined_and_linked_to_the_plot(driver, view):
    outliers = [word for word in view.words.word_colors if word.is_outlier]
    assert len(outliers) == 3
    driver.click_plot(view.words.plot, *outliers[0].color.chromaticity)
    assert view.words.selected.is_outlier
    drag_on_page(driver, get_stroke_point(0, 0))
    assert view.words.selected is view.words.word_colors[0]


def test_comparison_is_stored_and_can_be_undone(driver, view):
    driver.click_button("Compare areas")
    for passage in ((0,), (1, 3), (0,), (2,)):
        mark_area(driver, *passage)
    records = driver.snapshot.get_records(InkComparison)
    assert [record.is_distinguishable for record in records] == [True, False]
    assert records[1].title in driver.visible_text
    driver.trigger_menu_action("Undo")
    assert driver.snapshot.get_records(InkComparison) == records[:1]
    assert records[1].title not in driver.visible_text


def test_other_scan_and_grey_scan_are_refused(driver, view):
    driver.click_button("Compare areas")
    mark_area(driver, 0)
    driver.select_option("Exhibit", "Q2")
    for refusal, passages in ((InkRefusal.DIFFERENT_SCANS, [0]), (InkRefusal.NO_COLOR, [0, 1])):
        for passage in passages:
            mark_area(driver, passage)
        assert refusal.create().text.splitlines()[0] in driver.visible_text
    assert not driver.snapshot.get_records(InkComparison)


def test_separated_ink_is_shown_alone_and_becomes_a_correction(driver, view):
    separate_inks(driver)
    driver.select_option("Separated inks", "Ink 2 alone")
    assert view.layer.recipe.separation.display == SeparationDisplay.SECOND
    assert count_dark_pixels(view, 2) < 20 < 500 < count_dark_pixels(view, 1, 3)
    driver.click_button("Zoom out")
    zoom = view.pane.canvas.zoom
    driver.click_button("Keep one ink…", lambda: driver.click_button("Keep ink 1"))
    assert [len(line.words) for line in view.pane.loaded_page.page_layout.lines] == [6, 3, 6]
    assert view.pane.canvas.zoom == zoom


def test_adjusted_view_is_saved_restored_and_exported(driver, view, tmp_path):
    driver.select_option("Channel", "Lab a*")
    driver.click_button("Invert")
    driver.click_button("Decorrelation stretch")
    driver.find_widget("Black level").setValue(90)
    driver.click_button("Split view")
    recipe = view.layer.recipe
    assert recipe.stretch
    assert recipe.enhancement == Enhancement(
        channel=Channel.LAB_A, black_level=90, is_inverted=True
    )
    driver.click_button("Save as figure…", driver.create_form_handler("Save", Caption="#1 $x$"))
    (figure,) = driver.snapshot.get_records(Figure)
    assert (figure.number, figure.recipe, figure.caption) == (1, recipe, "#1 $x$")
    driver.select_option("Exhibit", "Q2")
    assert view.layer.recipe == Recipe()
    driver.click_row(driver.find_widget("Saved ink work"), 0)
    assert (view.layer.source.state.document_sha256, view.layer.recipe) == (figure.document, recipe)
    driver.click_button("Export…", driver.create_file_handler(tmp_path / "figure.png"))
    with Image.open(tmp_path / "figure.png") as image:
        assert image.height > 2 * figure.box.height


@pytest.mark.parametrize("is_manual", [False, True])
def test_attached_image_is_registered_and_used_in_a_figure(driver, view, tmp_path, is_manual):
    enlargement = cv2.resize(load_note()[50:, 100:600], None, fx=2, fy=2)
    cv2.imwrite(tmp_path / "ir.png", enlargement)

    def register_image():
        for x, y in ((100, 100), (900, 400)) * is_manual:
            driver.drag_mouse(driver.find_widget("Image to attach"), [(x, y)])
            driver.drag_mouse(driver.find_widget("Scan"), [(100 + x / 2, 50 + y / 2)])
        driver.select_option("Kind of image", "Infrared")
        driver.click_button("Attach")

    file_handler = driver.create_file_handler(tmp_path / "ir.png")
    driver.click_button("Attach an image…", file_handler, register_image)
    (image,) = driver.snapshot.get_records(AuxiliaryImage)
    assert image.point_count == 2 * is_manual
    assert np.dot(image.matrix, (500, 250, 1)) == pytest.approx((350, 175, 1), abs=4)
    assert not driver.find_widget("Compare areas").isEnabled()
    driver.click_button("Save as figure…", driver.create_form_handler("Save"))
    assert driver.snapshot.get_records(Figure)[0].image_id == image.id
