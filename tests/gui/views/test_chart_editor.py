import io
import zipfile

import numpy as np
import pypdfium2 as pdfium
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from tests.helpers.examination import create_word_crop
from workbench.core.examination import charts
from workbench.core.examination.charts import Chart, ChartMarkShape, ChartRow
from workbench.core.examination.charts.composition import MASK_COLOUR
from workbench.core.examination.observations import Observation
from workbench.core.plots.marks import EXAMINER_COLOUR
from workbench.core.report import builder
from workbench.core.report.context import ReportOptions, ReportSection
from workbench.core.report.document_model import Picture, iter_leaf_blocks
from workbench.core.report.writers import pdf, word

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def canvas(driver, small_case):
    """The canvas with two rows, each with one crop of Q1 and then those of K2 and K3."""
    rows = [
        ChartRow(
            label, tuple(create_word_crop(small_case, name, line, 2) for name in ("Q1", "K2", "K3"))
        )
        for line, label in enumerate(("first", "second"), 1)
    ]
    charts.add_rows(small_case, None, rows)
    driver.open_case(small_case.path, "Compare")
    driver.trigger_menu_action("Charts")
    return driver.find_widget("The chart")


def get_point(canvas, crop_index, x=0.5, y=0.5):
    """Return the scene point at the fractions `x` and `y` of a crop, counted in reading order."""
    rect = list(canvas.figure.crops.values())[crop_index].rect
    return rect.x + x * rect.width, rect.y + y * rect.height


def get_rows(driver):
    return driver.snapshot.get_latest_record(Chart).rows


def count_pixels(pixels, colour):
    return (np.abs(pixels[..., :3].astype(int) - colour).max(axis=2) < 6).sum()


def test_crops_and_rows_are_moved_and_removed(driver, canvas):
    original_rows = get_rows(driver)
    questioned, known_a, known_b = original_rows[0].crops
    driver.drag_mouse(canvas, [get_point(canvas, 2), get_point(canvas, 1, 0.1)])
    assert get_rows(driver)[0].crops == (questioned, known_b, known_a)
    driver.press_key(Qt.Key.Key_Right, modifier=CONTROL)
    assert get_rows(driver)[0].crops == (questioned, known_a, known_b)

    # Dropped in the questioned column, a known crop still goes to its writer's.
    driver.drag_mouse(canvas, [get_point(canvas, 1), get_point(canvas, 3)])
    assert known_a in get_rows(driver)[1].crops and known_a not in get_rows(driver)[0].crops
    assert canvas.figure.crops[canvas.selection[0]].column_index == 1
    driver.press_key(Qt.Key.Key_Delete)
    assert [len(row.crops) for row in get_rows(driver)] == [2, 3]

    (_, first_rect), (_, second_rect) = canvas.figure.row_rects
    driver.drag_mouse(canvas, [(5, second_rect.y + 3), (5, first_rect.y + 3)])
    driver.click_button("Label the row", driver.create_form_handler("Save", Label="thy"))
    assert [row.label for row in get_rows(driver)] == ["thy", "first"]
    for _ in range(6):
        driver.press_key(Qt.Key.Key_Z, modifier=CONTROL)
    assert canvas.figure.chart.rows == get_rows(driver) == original_rows

    position = canvas.mapFromScene(QPointF(*get_point(canvas, 2)))
    QTest.mouseClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=position)
    QTest.mouseDClick(canvas.viewport(), Qt.MouseButton.LeftButton, pos=position)
    driver.wait_until_idle()
    assert driver.snapshot.get_label(driver.view.right.sample) == "K3"


def test_edits_reach_poster_and_report(driver, canvas, small_case, tmp_path):
    driver.select_option("Scale", "1.5:1")
    driver.drag_mouse(canvas, [get_point(canvas, 0)])
    driver.click_button("Heading", driver.create_form_handler("Save", Heading="*Loops* #1"))
    driver.click_button("Crop")
    old_width = next(iter(canvas.figure.crops.values())).box.width
    driver.drag_mouse(canvas, [get_point(canvas, 0, 0, 0), get_point(canvas, 0, 0.7, 1)])
    assert next(iter(canvas.figure.crops.values())).box.width == pytest.approx(
        0.7 * old_width, abs=4
    )
    driver.click_button("Mask")
    driver.drag_mouse(canvas, [get_point(canvas, 1, 0.2, 0.1), get_point(canvas, 1, 0.8, 0.1)])

    observe = driver.create_form_handler("Record", Habit="Slant", Finding="Different")
    driver.click_button("New observation…", observe)
    for tool, crop_index in (("Arrow", 0), ("Circle", 1), ("Direction", 2)):
        driver.click_button(tool)
        fractions = (0.1, 0.1), (0.4, 0.7), (0.7, 0.6)
        driver.drag_mouse(canvas, [get_point(canvas, crop_index, *point) for point in fractions])
    (observation,) = driver.snapshot.get_records(Observation)
    marks = list(canvas.figure.marks.values())
    assert [(mark.mark.shape, mark.mark.observation, mark.number) for mark in marks] == [
        (shape, observation.id, 1) for shape in ChartMarkShape
    ]
    assert marks[0].points[-1] == pytest.approx(get_point(canvas, 0, 0.7, 0.6), abs=0.3)

    driver.click_button("Select")
    tip = get_point(canvas, 0, 0.7, 0.6)
    driver.drag_mouse(canvas, [tip, (tip[0] - 2, tip[1])])
    driver.click_row(driver.find_widget("Number of a mark"), 0)
    arrow = next(iter(canvas.figure.marks.values()))
    assert arrow.number is None and arrow.points[-1][0] == pytest.approx(tip[0] - 2, abs=0.5)

    driver.click_button(
        "Export…",
        driver.create_form_handler("Export…", Format="PDF, A1"),
        driver.create_file_handler(tmp_path / "poster.pdf"),
    )
    (page,) = pdfium.PdfDocument((tmp_path / "poster.pdf").read_bytes())
    assert np.array(page.get_size()) * 25.4 / 72 == pytest.approx((594, 841), abs=0.1)
    text = " ".join(page.get_textpage().get_text_bounded().split())
    assert "1. Slant: different (Q1 and Writer B)" in text and "masked part of 1 crop" in text
    assert "424% of life size" in text
    pixels = page.render(scale=0.8, rev_byteorder=True).to_numpy()
    assert min(count_pixels(pixels, MASK_COLOUR), count_pixels(pixels, EXAMINER_COLOUR)) > 100

    options = ReportOptions(frozenset({ReportSection.OBSERVATIONS, ReportSection.CHARTS}))
    report = builder.build_draft(small_case, options)
    citation = "See mark 1 in the chart “Chart 1”."
    pages = pdfium.PdfDocument(pdf.render_pdf(report))
    assert any(citation in page.get_textpage().get_text_bounded() for page in pages)
    (picture,) = (block for block in iter_leaf_blocks(report.blocks) if isinstance(block, Picture))
    with zipfile.ZipFile(io.BytesIO(word.render_docx(report))) as docx:
        assert citation in docx.read("word/document.xml").decode()
        assert picture.png in map(docx.read, docx.namelist())
    assert not small_case.find_integrity_errors()
