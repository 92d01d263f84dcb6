import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.helpers.examination import get_sample, transcribe_words
from tests.helpers.gui_driver import LEFT_BUTTON
from workbench.core.case import blind_mode, edits, intake
from workbench.core.case.case import Case
from workbench.core.case.requests import IntakeRequest
from workbench.core.examination.annotations import Annotation
from workbench.core.examination.charts import Chart
from workbench.core.examination.observations import Observation
from workbench.core.vocabulary import Role


@pytest.fixture
def view(driver, small_case):
    driver.open_case(small_case.path, "Compare")
    driver.select_option("Right sample", "K2")
    return driver.view


def click_word(driver, pane, line_number=2, word_number=2):
    target_word = pane.loaded_page.page_layout.lines[line_number - 1].words[word_number - 1]
    driver.drag_mouse(pane.canvas, [target_word.centroid])
    return target_word


def click_crop(driver, crop_grid, section_index, index=0, click=QTest.mouseClick):
    tile = [candidate for candidate in crop_grid.tiles if candidate.group_index == section_index][
        index
    ]
    crop_grid.verticalScrollBar().setValue(tile.bounds.top() - 40)
    scroll_offset = QPoint(0, crop_grid.verticalScrollBar().value())
    click(crop_grid.viewport(), LEFT_BUTTON, pos=tile.image_rect.center() - scroll_offset)
    if driver.active_window is driver.window:
        driver.wait_until_idle()
    return tile.resolved_crop


def grab_pixels(canvas):
    image = canvas.viewport().grab().toImage()
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1, 4)
    return pixels[..., 2::-1].astype(int)


def get_last_audit_message(driver):
    return driver.workspace.case.read_audit_log()[-1].message


def test_empty_case_shows_guidance(driver, tmp_path):
    driver.open_case(Case.create(tmp_path / "empty.case").path, "Compare")
    assert "nothing to compare yet" in driver.visible_text


def test_reopened_case_restores_selected_samples(driver, view, small_case):
    driver.trigger_menu_action("Close the case")
    driver.open_case(small_case.path, "Compare")
    assert [driver.snapshot.get_label(pane.sample) for pane in driver.view.panes] == ["Q1", "K2"]


def test_panes_share_zoom_and_keep_position_on_sample_change(driver, view):
    left, right = view.left.canvas, view.right.canvas
    initial_zoom = left.zoom
    driver.click_button("Zoom in")
    assert left.zoom == right.zoom > initial_zoom
    centre = left.centre
    driver.select_option("Right sample", "K4")
    assert left.zoom == right.zoom > initial_zoom and left.centre == centre
    assert driver.snapshot.get_label(view.left.sample) == "Q1"

    driver.click_button("Pan together")
    initial_centre = right.centre
    driver.drag_mouse(left, [(centre.x(), centre.y()), (centre.x() - 200, centre.y())])
    assert (right.centre - initial_centre).x() == pytest.approx(200, abs=10)
    driver.click_button("Fit the writing")
    driver.window.resize(1600, 900)
    driver.wait_until_idle()
    assert left.zoom == right.zoom


def test_different_resolutions_display_at_same_scale(driver, demo_directory, tmp_path):
    page, high_resolution_path = demo_directory / "synthetic-writer-a-1.png", tmp_path / "fine.png"
    image = Image.open(page).convert("L")
    image.resize((image.width * 3 // 2, image.height * 3 // 2)).save(
        high_resolution_path, dpi=(450, 450)
    )
    case = Case.create(tmp_path / "two.case")
    intake.add(
        case,
        [
            IntakeRequest(page, Role.QUESTIONED),
            IntakeRequest(high_resolution_path, Role.KNOWN, "A"),
        ],
    )
    driver.open_case(case.path, "Compare")
    ink_columns = [
        np.flatnonzero((grab_pixels(pane.canvas)[:-40].max(axis=2) < 150).any(axis=0))
        for pane in driver.view.panes
    ]
    assert np.ptp(ink_columns[0]) == pytest.approx(np.ptp(ink_columns[1]), abs=4)


def test_measure_annotate_erase_and_undo(driver, view):
    canvas = view.left.canvas
    driver.click_button("Ruler")
    driver.drag_mouse(canvas, [(400, 300), (700, 300), (1000, 300)])
    assert float(get_last_audit_message(driver).split(": ")[1].split()[0]) == pytest.approx(
        50.8, abs=0.4
    )
    driver.click_button("Protractor")
    for point in ((900, 600), (400, 600), (400, 200)):
        driver.drag_mouse(canvas, [point])
    assert get_last_audit_message(driver).endswith(": 90.0°.")
    for tool, points in (
        ("Arrow", [(1200, 300), (1300, 400)]),
        ("Box", [(1400, 300), (1600, 500)]),
    ):
        driver.click_button(tool)
        driver.drag_mouse(canvas, points)
    driver.click_button("Note")
    driver.drag_mouse(
        canvas, [(600, 800)], driver.create_form_handler("Save", Note="<b>pen lift</b>")
    )
    driver.drag_mouse(canvas, [(1250, 350)], driver.create_form_handler("Save", Note="hook"))
    driver.click_button("Erase")
    driver.drag_mouse(canvas, [(1600, 400)])
    assert [
        (annotation.shape, annotation.text)
        for annotation in driver.snapshot.get_records(Annotation)
    ] == [
        ("ruler", ""),
        ("protractor", ""),
        ("arrow", "hook"),
        ("note", "<b>pen lift</b>"),
    ]
    driver.trigger_menu_action("Undo")
    assert len(view.left.annotations) == 5 and not view.right.annotations


def test_display_adjustment_is_applied_logged_once_and_undone(driver, view):
    original, entry_count = grab_pixels(view.right.canvas), driver.snapshot.entry_id
    driver.click_button("Adjust")
    slider = driver.find_widget("Right gamma")
    handle = slider.rect().center()
    QTest.mousePress(slider, LEFT_BUTTON, pos=handle)
    for step in (20, 40, 60):
        QTest.mouseMove(slider, handle + QPoint(step, 0))
    QTest.mouseRelease(slider, LEFT_BUTTON, pos=handle + QPoint(60, 0))
    driver.wait_until_idle()
    assert driver.snapshot.entry_id == entry_count + 1
    assert get_last_audit_message(driver).startswith("Showed K2 with contrast 1.00, gamma ")
    assert grab_pixels(view.right.canvas)[40:300].sum() < original[40:300].sum()
    driver.trigger_menu_action("Undo")
    assert np.array_equal(grab_pixels(view.right.canvas)[:300], original[:300])


def test_overlay_supports_translation_and_opacity(driver, view):
    click_word(driver, view.left)
    match = click_crop(driver, view.search.crop_grid, 1, click=QTest.mouseDClick)
    assert view.right.marked_crop == match.crop and view.right.sample == match.sample
    driver.trigger_menu_action("Overlay")
    canvas = view.overlay.canvas

    def find_blue_columns():
        pixels = grab_pixels(canvas)
        return np.nonzero(pixels[..., 2] - pixels[..., 0] > 100)[1]

    initial_x = find_blue_columns().mean()
    assert (grab_pixels(canvas)[..., 0] - grab_pixels(canvas)[..., 2] > 100).any()
    driver.drag_mouse(canvas, [(0, 0), (59, 0)])
    assert driver.find_widget("Horizontal").value() == pytest.approx(5, abs=0.1)
    assert find_blue_columns().mean() - initial_x == pytest.approx(59 * canvas.zoom, rel=0.2)
    QTest.keyClick(driver.find_widget("Blue opacity"), Qt.Key.Key_Home)
    assert not find_blue_columns().size


def test_chart_is_built_from_search_and_proposal(driver, view):
    box = max(view.left.loaded_page.page_layout.lines[1].words, key=lambda word: word.box.width).box
    driver.click_button("Mark")
    driver.drag_mouse(view.left.canvas, [(box.x, box.y), (box.x + box.width / 2, box.bottom)])
    assert [section.heading for section in view.search.crop_grid.groups][:2] == ["Q1", "Writer B"]
    click_crop(driver, view.search.crop_grid, 1)
    driver.click_button("Add to a chart…", driver.create_form_handler("Add", Row="letters"))

    def uncheck_first_crop():
        crop_grid = driver.find_widget("Proposed rows")
        assert crop_grid.tiles[0].key in crop_grid.checked_keys
        click_crop(driver, crop_grid, 0)
        driver.click_button("Add the ticked crops")

    driver.trigger_menu_action("Charts")
    driver.click_button("Propose rows…", uncheck_first_crop)
    rows = driver.snapshot.get_latest_record(Chart).rows
    occurrence_count = sum(len(row.found) for row in rows)
    assert (rows[0].label, len(rows[0].crops)) == ("letters", 2)
    assert (
        f"Shows {occurrence_count - 1} of the {occurrence_count} occurrences" in driver.visible_text
    )


def test_search_finds_typed_text(driver, small_case):
    transcribe_words(small_case, "K4", {(1, 2): "Harbour"})
    driver.open_case(small_case.path, "Compare")
    driver.type_text("Find text", "harbour\r")
    driver.wait_until_idle()
    crop_grid = driver.view.search.crop_grid
    assert [tile.resolved_crop.caption for tile in crop_grid.tiles] == ["K4, line 1, word 2"]
    crop_grid.setFocus()
    driver.press_key(Qt.Key.Key_Return)
    assert driver.snapshot.get_label(driver.view.right.sample) == "K4"


def test_observation_requires_explicit_finding(driver, view):
    def fill_observation_dialog():
        driver.select_option("Habit", "Slant")
        assert not driver.find_widget("Record").isEnabled()
        driver.create_form_handler("Record", Finding="Different", Note="Steeper in Q1.")()

    click_word(driver, view.left)
    driver.click_button("Observe…", fill_observation_dialog)
    click_crop(driver, view.search.crop_grid, 1)
    driver.click_button("Add to an observation…", driver.create_form_handler("Add"))
    driver.trigger_menu_action("Observations")
    assert len(view.observations.crop_grid.tiles) == 2
    driver.click_button("Edit…", driver.create_form_handler("Record", Finding="Not assessable"))
    (observation,) = driver.snapshot.get_records(Observation)
    assert (observation.habit, observation.finding, observation.note) == (
        "slant",
        "not assessable",
        "Steeper in Q1.",
    )
    driver.click_button("Remove")
    assert not driver.snapshot.get_records(Observation)


def test_blind_mode_hides_writer_names(driver, small_case):
    blind_mode.set_blind_mode(small_case, examine_first=True)
    driver.open_case(small_case.path, "Compare")
    view = driver.view
    click_word(driver, view.left)
    visible_texts = [
        view.right.chooser.currentText(),
        *(section.heading for section in view.search.crop_grid.groups),
    ]
    for tab in ("Overlay", "Charts", "Observations"):
        driver.trigger_menu_action(tab)
        visible_texts.append(driver.visible_text)
    assert small_case.get_snapshot().get_writer_display_name("Writer B") in visible_texts
    assert not any(name in " ".join(visible_texts) for name in ("Writer A", "Writer B", "writer-"))


def test_removing_displayed_sample_closes_search(driver, view, small_case):
    click_word(driver, view.left)
    driver.workspace.submit_edit(lambda case: edits.remove_samples(case, [get_sample(case, "Q1")]))
    driver.wait_until_idle()
    assert not view.search.isVisible()
    assert view.left.loaded_page and view.left.sample.id in driver.snapshot.samples


def test_unknown_resolution_shows_no_millimetres(driver, demo_directory, tmp_path):
    untagged, case = tmp_path / "untagged.png", Case.create(tmp_path / "one.case")
    Image.open(demo_directory / "synthetic-writer-d-1.png").save(untagged)
    intake.add(case, [IntakeRequest(untagged, Role.QUESTIONED)])
    driver.open_case(case.path, "Compare")
    driver.click_button("Ruler")
    driver.drag_mouse(driver.view.left.canvas, [(400, 300), (1000, 300)])
    assert get_last_audit_message(driver).endswith("not to scale.")
    driver.trigger_menu_action("Overlay")
    assert "mm" not in driver.find_widget("Horizontal").text()
