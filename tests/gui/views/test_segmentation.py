import threading
from functools import partial

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from workbench.core.case import runs
from workbench.core.imaging.pixel_classes import PixelClass, ResolutionSource
from workbench.core.vocabulary import Role
from workbench.gui.canvas.overlays import LINE_COLOURS
from workbench.gui.views.segmentation.editor import PIXEL_CLASS_LEGEND
from workbench.gui.widgets.sample_list import SampleList

Key = Qt.Key
SHIFT = Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def segmentation_driver(driver, small_case):
    driver.open_case(small_case.path, "Segmentation")
    return driver


def get_page_layout(driver):
    return driver.view.editor.page.page_layout


def get_box_centre(element):
    return element.box.x + element.box.width / 2, element.box.y + element.box.height / 2


def get_padded_corners(element, margin=12):
    box = element.box.expand(margin)
    return [(box.x, box.y), (box.right, box.bottom)]


def drag_on_canvas(driver, points, *dialog_handlers, **options):
    driver.drag_mouse(driver.view.canvas, points, *dialog_handlers, **options)


def count_ink_pixels(driver):
    return sum(word.area for word in get_page_layout(driver).words)


def test_word_merge_split_and_delete_each_log_one_entry(segmentation_driver, small_case):
    first, second = get_page_layout(segmentation_driver).words[:2]
    word_count, entry_count = (
        len(get_page_layout(segmentation_driver).words),
        small_case.get_last_entry_id(),
    )

    drag_on_canvas(segmentation_driver, [get_box_centre(first)])
    drag_on_canvas(segmentation_driver, [get_box_centre(second)], modifier=SHIFT)
    segmentation_driver.click_button("Merge")
    assert len(get_page_layout(segmentation_driver).words) == word_count - 1

    segmentation_driver.click_button("Split")
    drag_on_canvas(
        segmentation_driver, [((first.box.right + second.box.x) / 2, get_box_centre(first)[1])]
    )
    assert [word.box for word in get_page_layout(segmentation_driver).words[:2]] == [
        first.box,
        second.box,
    ]

    segmentation_driver.press_key(Key.Key_V)
    drag_on_canvas(segmentation_driver, [get_box_centre(first)])
    segmentation_driver.press_key(Key.Key_Delete)
    assert get_page_layout(segmentation_driver).words[0].box == second.box
    assert small_case.get_last_entry_id() == entry_count + 3

    segmentation_driver.click_button("Add")
    drag_on_canvas(segmentation_driver, get_padded_corners(first))
    assert len(get_page_layout(segmentation_driver).words) == word_count


def test_resize_word_move_word_and_merge_lines(segmentation_driver):
    lines = get_page_layout(segmentation_driver).lines
    word = max(lines[0].words, key=lambda word: word.box.width)
    drag_on_canvas(segmentation_driver, [get_box_centre(word)])
    initial_area = count_ink_pixels(segmentation_driver)
    drag_on_canvas(
        segmentation_driver, [(word.box.right, get_box_centre(word)[1]), get_box_centre(word)]
    )
    assert (
        initial_area - word.area
        < count_ink_pixels(segmentation_driver)
        < initial_area - word.area / 4
    )
    segmentation_driver.trigger_menu_action("Undo")

    drag_on_canvas(segmentation_driver, [get_box_centre(word)])
    drag_on_canvas(segmentation_driver, [get_box_centre(word), get_box_centre(lines[1].words[0])])
    assert len(get_page_layout(segmentation_driver).lines[1].words) == len(lines[1].words) + 1

    segmentation_driver.click_button("Lines")
    drag_on_canvas(segmentation_driver, [get_box_centre(lines[3].words[1])])
    drag_on_canvas(segmentation_driver, [get_box_centre(lines[4].words[1])], modifier=SHIFT)
    segmentation_driver.press_key(Key.Key_M)
    assert len(get_page_layout(segmentation_driver).lines) == len(lines) - 1


def test_exclude_include_erase_and_restore_ink(segmentation_driver):
    initial_area, line = (
        count_ink_pixels(segmentation_driver),
        get_page_layout(segmentation_driver).lines[2],
    )
    segmentation_driver.click_button("Exclude")
    segmentation_driver.click_button("Lasso")
    drag_on_canvas(segmentation_driver, line.words[1].box.expand(12).corners)
    assert count_ink_pixels(segmentation_driver) <= initial_area - line.words[1].area
    assert (segmentation_driver.view.editor.page.ink.pixel_classes == PixelClass.EXCLUDED).any()
    segmentation_driver.click_button("Include")
    segmentation_driver.click_button("Rectangle")
    drag_on_canvas(segmentation_driver, get_padded_corners(line.words[1], 20))
    assert count_ink_pixels(segmentation_driver) == initial_area

    stroke = [(line.box.x, get_box_centre(line)[1]), (line.box.right, get_box_centre(line)[1])]
    segmentation_driver.click_button("Erase")
    drag_on_canvas(segmentation_driver, stroke)
    assert count_ink_pixels(segmentation_driver) < initial_area
    segmentation_driver.click_button("Restore")
    drag_on_canvas(segmentation_driver, stroke)
    assert count_ink_pixels(segmentation_driver) >= initial_area


def test_corrections_survive_threshold_change_and_reopening_and_invalidate_run(
    segmentation_driver, small_case
):
    runs.identify(small_case)
    word, initial_area = (
        get_page_layout(segmentation_driver).words[0],
        count_ink_pixels(segmentation_driver),
    )
    drag_on_canvas(segmentation_driver, [get_box_centre(word)])
    segmentation_driver.press_key(Key.Key_Delete)
    slider = segmentation_driver.find_widget("Ink threshold")
    slider.setSliderDown(True)
    slider.setValue(slider.value() + 40)
    segmentation_driver.wait_until_idle()
    assert "threshold" not in small_case.read_audit_log()[-1].message
    slider.setSliderDown(False)
    segmentation_driver.wait_until_idle()
    corrected_area = count_ink_pixels(segmentation_driver)
    assert corrected_area < initial_area - word.area

    segmentation_driver.trigger_menu_action("Close the case")
    segmentation_driver.open_case(small_case.path, "Segmentation")
    assert count_ink_pixels(segmentation_driver) == corrected_area
    assert get_page_layout(segmentation_driver).words[0].box.x > word.box.right
    segmentation_driver.open_view("Identify")
    assert "Out of date" in segmentation_driver.visible_text


def test_undo_and_redo_shortcuts(segmentation_driver):
    word_count = len(get_page_layout(segmentation_driver).words)
    segmentation_driver.press_key(Key.Key_N)
    segmentation_driver.press_key(Key.Key_N, modifier=SHIFT)
    segmentation_driver.press_key(Key.Key_M)
    segmentation_driver.press_key(Key.Key_Z, modifier=Qt.KeyboardModifier.ControlModifier)
    assert len(get_page_layout(segmentation_driver).words) == word_count
    segmentation_driver.press_key(Key.Key_Y, modifier=Qt.KeyboardModifier.ControlModifier)
    assert len(get_page_layout(segmentation_driver).words) == word_count - 1


def test_text_is_entered_per_word_or_per_line(segmentation_driver):
    segmentation_driver.press_key(Key.Key_T)
    for text in ("To", "the"):
        QTest.keyClicks(segmentation_driver.find_widget("Text"), text)
        segmentation_driver.press_key(Key.Key_Return)
    assert [word.text for word in get_page_layout(segmentation_driver).words[:3]] == [
        "To",
        "the",
        "",
    ]

    segmentation_driver.click_button("Lines")
    line = get_page_layout(segmentation_driver).lines[1]
    drag_on_canvas(segmentation_driver, [get_box_centre(line.words[1])])
    expected = [f"<b>{index}" for index in range(len(line.words))]
    segmentation_driver.type_text("Text", " ".join(expected))
    segmentation_driver.press_key(Key.Key_Return)
    assert [word.text for word in get_page_layout(segmentation_driver).lines[1].words] == expected


def test_rotate_page_and_set_resolution(segmentation_driver):
    transform = get_page_layout(segmentation_driver).transform
    segmentation_driver.click_button("Rotate right")
    assert get_page_layout(segmentation_driver).transform.width == pytest.approx(
        transform.height, abs=80
    )
    segmentation_driver.click_button("Rotate left")
    segmentation_driver.click_button("Known length")
    drag_on_canvas(
        segmentation_driver,
        [(200, 200), (1200, 200)],
        segmentation_driver.create_form_handler("Apply", Length="127"),
    )
    assert get_page_layout(segmentation_driver).resolution.source == ResolutionSource.EXAMINER
    assert get_page_layout(segmentation_driver).resolution.dpi == pytest.approx(200, abs=2)
    assert "set by the examiner" in segmentation_driver.visible_text


def test_rotation_previews_immediately_and_disables_tools_until_done(
    segmentation_driver, small_case
):
    editor, canvas = segmentation_driver.view.editor, segmentation_driver.view.canvas
    page, entry_count = editor.page, small_case.get_last_entry_id()
    segmentation_driver.click_button("Erase")

    def get_visible_items():
        return [item for item in canvas.scene().items() if item.isVisible()]

    release_event = threading.Event()
    segmentation_driver.workspace.jobs.submit_edit(partial(release_event.wait, 30))
    for _ in range(2):
        QTest.mouseClick(segmentation_driver.find_widget("Rotate right"), Qt.MouseButton.LeftButton)
    (preview_item,) = get_visible_items()
    QTest.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton)
    assert editor.page is page
    release_event.set()
    segmentation_driver.wait_until_idle()
    assert small_case.get_last_entry_id() == entry_count + 2
    assert preview_item not in get_visible_items() and len(get_visible_items()) > 2
    corner = preview_item.transform().map(QPointF(100, 50))
    assert editor.page.ink.transform.to_working((100, 50)) == pytest.approx(corner.toTuple(), abs=1)


def test_region_tool_creates_sample_with_writer(segmentation_driver):
    line = get_page_layout(segmentation_driver).lines[-1]
    segmentation_driver.click_button("Region")
    drag_on_canvas(
        segmentation_driver,
        get_padded_corners(line),
        segmentation_driver.create_form_handler(
            "Make the sample", Role="Known", Writer="Witness", Reason="Signed."
        ),
    )
    (sample,) = segmentation_driver.snapshot.writers["Witness"]
    assert sample.role == Role.KNOWN and sample.outline
    assert segmentation_driver.workspace.selected_sample == sample


def test_no_op_gesture_shows_reason_and_logs_nothing(segmentation_driver, small_case):
    entry_count = small_case.get_last_entry_id()
    segmentation_driver.click_button("Split")
    drag_on_canvas(segmentation_driver, [(30, 30)])
    assert "There is no word there" in segmentation_driver.window.status_bar.currentMessage()
    assert small_case.get_last_entry_id() == entry_count


def test_page_down_advances_to_next_document(segmentation_driver):
    segmentation_driver.press_key(Key.Key_PageDown)
    assert (
        segmentation_driver.snapshot.get_label(segmentation_driver.workspace.selected_sample)
        == "K1"
    )
    assert (
        segmentation_driver.view.editor.requested_state.document_sha256
        == segmentation_driver.workspace.selected_sample.document
    )


def test_document_change_resets_active_tool(segmentation_driver, small_case):
    segmentation_driver.click_button("Erase")
    segmentation_driver.select_option("Document", "K1")
    entry_count = small_case.get_last_entry_id()
    drag_on_canvas(
        segmentation_driver, get_padded_corners(get_page_layout(segmentation_driver).words[0])
    )
    assert (
        segmentation_driver.find_widget("Select").isChecked()
        and small_case.get_last_entry_id() == entry_count
    )


def test_view_shortcuts_work_immediately_after_switching(driver, small_case):
    driver.open_case(small_case.path)
    for _ in range(2):
        driver.press_key(Key.Key_1, modifier=Qt.KeyboardModifier.ControlModifier)
        driver.view.findChild(SampleList).setFocus()
        driver.press_key(Key.Key_2, modifier=Qt.KeyboardModifier.ControlModifier)
        driver.press_key(Key.Key_2)
        assert driver.view.editor.display_mode == "Ink"
        driver.press_key(Key.Key_3)


def test_line_colours_are_distinct_from_legend_colours():
    legend_colours = [
        QColor(colour)
        for pixel_class, (_, colour) in PIXEL_CLASS_LEGEND.items()
        if pixel_class != PixelClass.INK
    ]
    assert max(QColor(colour).saturationF() for colour in LINE_COLOURS) < 0.3
    assert min(colour.saturationF() for colour in legend_colours) > 0.4


def test_direction_tool_sets_the_orientation_of_a_block(segmentation_driver):
    line, ink_count = (
        get_page_layout(segmentation_driver).lines[0],
        count_ink_pixels(segmentation_driver),
    )
    segmentation_driver.click_button("Direction")
    drag_on_canvas(
        segmentation_driver,
        get_padded_corners(line),
        segmentation_driver.create_form_handler("Apply", Direction="Upside down"),
    )
    last_line = get_page_layout(segmentation_driver).lines[-1]
    assert last_line.quarter_turns == 2
    assert last_line.words[0].box.right == line.box.right
    assert count_ink_pixels(segmentation_driver) == ink_count
