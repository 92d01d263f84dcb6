import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

from tests.helpers.cli import run_cli_json
from tests.helpers.gui_driver import LEFT_BUTTON
from workbench.core.case import blind_mode, edits, intake, runs
from workbench.core.case.case import Case
from workbench.core.case.requests import IntakeRequest
from workbench.core.features.comparison_table import HEADINGS
from workbench.core.plots.features import get_loop_point
from workbench.core.vocabulary import Kind, Role
from workbench.gui import theme
from workbench.gui.views.features.overlays import OVERLAYS


@pytest.fixture(scope="module")
def cropped_pages(tmp_path_factory, demo_directory):
    """Directory with the first lines of some demo pages, which are fast to measure."""
    directory = tmp_path_factory.mktemp("strips")
    for name in ("questioned-letter", "writer-a-1", "writer-b-1", "writer-b-2"):
        with Image.open(demo_directory / f"synthetic-{name}.png") as page:
            page.crop((0, 0, 1300, 560)).save(directory / f"{name}.png", dpi=page.info["dpi"])
    Image.new("L", (900, 600), 255).save(directory / "blank.png")
    case = Case.create(directory / "strips.case")
    known = {"writer-a-1": "Zoe $x^$ <b>", "writer-b-1": "Ann", "writer-b-2": "Ann"}
    requests = [IntakeRequest(directory / f"{name}.png", Role.KNOWN, known[name]) for name in known]
    questioned_names = ("questioned-letter", "blank")
    intake.add(
        case,
        requests
        + [IntakeRequest(directory / f"{name}.png", Role.QUESTIONED) for name in questioned_names],
    )
    return directory


@pytest.fixture
def case(cropped_pages, tmp_path):
    (tmp_path / "a.case").write_bytes((cropped_pages / "strips.case").read_bytes())
    return Case.open(tmp_path / "a.case")


@pytest.fixture
def view(driver, case):
    driver.open_case(case.path, "Features")
    return driver.view


def open_tab(driver, title):
    tabs = driver.find_widget("Table and plots")
    tab_index = [tabs.tabText(index) for index in range(tabs.count())].index(title)
    QTest.mouseClick(tabs, LEFT_BUTTON, pos=tabs.tabRect(tab_index).center())
    driver.wait_until_idle()


def click_plot(driver, x, y):
    plot = driver.find_widget("Plot")
    driver.click_plot(plot, x, y)
    driver.wait_until_idle()


def grab_pixels(pane):
    image = pane.canvas.viewport().grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4).astype(int)


def get_highlight_mask(pane):
    """Return a mask of the red canvas pixels; only highlights are red."""
    red, green, blue, _ = np.moveaxis(grab_pixels(pane), 2, 0)
    return (red > 200) & (green < 70) & (blue < 80)


def read_table(view):
    """Return each table row as a mapping from heading to cell text."""
    table = view.results.table
    columns = range(table.columnCount())
    headings = [table.horizontalHeaderItem(column).text().replace("\n", " ") for column in columns]
    return [
        {headings[column]: table.item(row, column).text() for column in columns}
        for row in range(table.rowCount())
    ]


def test_empty_case_and_blank_page_show_messages(driver, case, tmp_path):
    driver.open_case(Case.create(tmp_path / "empty.case").path, "Features")
    assert "Add a document" in driver.visible_text
    driver.open_case(case.path, "Features")
    driver.select_option("Sample", "Q2")
    assert "No handwriting was found" in driver.visible_text
    assert not driver.find_widget("Export table…").isEnabled()
    driver.select_option("What to measure", "One word")
    assert "no handwriting" in driver.visible_text
    assert not driver.banner_message


def test_table_csv_export_and_cli_agree(driver, view, cropped_pages, tmp_path):
    assert "Q1 against Ann" in driver.visible_text
    driver.click_row(view.results.table, 2)
    assert "Middle zone: The height of small letters" in driver.visible_text
    driver.click_button("Export table…", driver.create_file_handler(tmp_path / "table.csv"))
    csv_rows = list(csv.DictReader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    known = [f"--known={cropped_pages / f'writer-b-{number}.png'}" for number in (1, 2)]
    output = run_cli_json("features", cropped_pages / "questioned-letter.png", *known)
    json_rows = output["measurements"]
    for cells, row, json_row in zip(read_table(view), csv_rows, json_rows, strict=True):
        assert float(cells["Sample"]) == float(row["value"]) == json_row["value"]
        assert float(cells["Writer"]) == float(row["writer_value"]) == json_row["writer_value"]
        assert (row["sample"], row["writer"]) == ("Q1", "Ann")
        assert row["others_within"] == str(json_row["others_within"] or "")
    slant = read_table(view)[0]
    assert slant["Sample is"].endswith(json_rows[0]["position"])
    assert f"{json_rows[0]['others_within']:.0%}" in slant["Others within"]
    assert "CSAFE" in driver.visible_text and "CSAFE" in csv_rows[0]["population"]
    assert "Exported the measurements of Q1" in driver.workspace.case.read_audit_log()[-1].message


def test_all_columns_fit_by_default_and_scroll_when_narrow(driver, view):
    table = view.results.table
    assert table.columnCount() == len(HEADINGS) and table.horizontalScrollBar().maximum() == 0
    table.setFixedWidth(420)
    driver.wait_until_idle()
    assert table.horizontalScrollBar().isVisible()
    for column in range(table.columnCount()):
        assert table.columnWidth(column) >= table.sizeHintForColumn(column) > 0


def test_population_range_is_hidden_for_other_kinds(driver, view):
    def set_kind(samples, kind):
        driver.workspace.submit_edit(lambda case: edits.update_samples(case, samples, kind=kind))
        driver.wait_until_idle()

    set_kind(driver.snapshot.writers["Ann"][:1], Kind.SIGNATURE)
    assert "Left out as of another kind: 1 known sample" in driver.visible_text
    assert "Population's range" in read_table(view)[0]
    set_kind([view.sample_pane.sample], Kind.NUMERALS)
    assert "the sample is of the kind “numerals”" in driver.visible_text
    assert not {"Population's range", "Others within"} & {*read_table(view)[0]}


def test_top_candidate_is_default_until_writer_is_selected(driver, case):
    snapshot = case.get_snapshot()
    edits.rename_writer(case, "Ann", "Zz", "Misnamed.")
    runs.identify(case, samples=snapshot.get_samples_by_role(Role.QUESTIONED)[:1])
    driver.open_case(case.path, "Features")
    assert "Q1 against Zz" in driver.visible_text
    driver.select_option("Writer to compare with", "Zoe")
    driver.select_option("Sample", "K2")
    driver.select_option("Sample", "Q1")
    assert "Q1 against Zoe" in driver.visible_text


def test_checkbox_toggles_each_overlay(driver, view):
    driver.click_button("Loops")
    driver.trigger_menu_action("Zones")
    assert not driver.find_widget("Zones").isChecked()
    baseline_pixels = grab_pixels(view.sample_pane)
    for overlay in OVERLAYS:
        driver.click_button(overlay.title)
        assert (grab_pixels(view.sample_pane) != baseline_pixels).any(), overlay.title
        driver.click_button(overlay.title)
    assert (grab_pixels(view.sample_pane) == baseline_pixels).all()


def test_hinge_cell_highlights_points_in_both_panes(driver, view):
    open_tab(driver, "Hinge")
    assert not get_highlight_mask(view.sample_pane).any()
    cell = int(view.results.features.plot_series[0].survey.hinge_histogram.argmax())
    click_plot(driver, cell % 16, cell // 16)
    for pane in (view.sample_pane, view.writer_pane):
        part, highlight_mask = pane.parts[0], get_highlight_mask(pane)
        points = part.hinges.points[part.hinges.bin_indices == cell] + part.box[:2]
        positions = [pane.canvas.mapFromScene(x + 0.5, y + 0.5) for x, y in points]
        assert np.mean([highlight_mask[position.y(), position.x()] for position in positions]) > 0.8
    difference = view.results.plot.figure.axes[2].images[0]
    assert difference.get_clim() == (-8, 8)
    driver.trigger_menu_action("Clear the highlights")
    assert not get_highlight_mask(view.sample_pane).any()


def test_clicking_plotted_loop_selects_it_on_page(driver, view):
    open_tab(driver, "Loops")
    samples = view.results.features.plot_series
    second_page_loops = [entry for entry in samples[1].survey.loops if entry[0].source_index == 1]
    part, loop = max(second_page_loops, key=lambda entry: entry[1].length)
    click_plot(driver, *get_loop_point(samples, loop))
    pane, box = view.writer_pane, part.compute_loop_box(loop)
    assert view.marks.loop is loop
    assert pane.chooser.currentText().startswith("K3")
    centre = box.x + box.width / 2, box.y + box.height / 2
    assert pane.canvas.centre.toTuple() == pytest.approx(centre, abs=3)
    assert get_highlight_mask(pane).any()
    driver.drag_mouse(pane.canvas, [np.add(loop.center, part.box[:2])])
    assert view.marks.loop is None


def test_line_or_word_is_selected_by_click_and_next_button(driver, view):
    sample_table = read_table(view)
    word = view.sample_pane.loaded_page.page_layout.lines[1].words[2]
    driver.select_option("What to measure", "One line")
    driver.drag_mouse(view.sample_pane.canvas, [word.box[:2]])
    assert "Q1, line 2 against Ann" in driver.visible_text
    driver.trigger_menu_action("Measure one word")
    assert "Q1, line 2, word 3 against Ann" in driver.visible_text
    length = next(row for row in read_table(view) if row["Measurement"] == "Word length (mm)")
    assert float(length["Sample"]) == pytest.approx(word.box.width * 25.4 / 300, abs=0.01)
    driver.click_button("Next line or word")
    assert "word 4" in driver.visible_text
    driver.trigger_menu_action("Measure whole sample")
    assert read_table(view) == sample_table


def test_plots_render_and_export_with_markup_in_writer_name(driver, view, tmp_path):
    driver.select_option("Writer to compare with", "Zoe")
    for title in ("GSC", "Runs", "Directions", "Rhythm", "Ranges"):
        open_tab(driver, title)
        assert view.results.plot.figure.axes
    for suffix, magic_bytes in ((".png", b"\x89PNG"), (".pdf", b"%PDF"), (".svg", b"<?xml")):
        driver.click_button("Export plot…", driver.create_file_handler(tmp_path / f"plot{suffix}"))
        assert (tmp_path / f"plot{suffix}").read_bytes().startswith(magic_bytes)
    name = "Zoe $x^$ <b>"
    assert name in driver.visible_text
    labels = [text for text in view.results.plot.figure.findobj(Text) if name in text.get_text()]
    assert labels and not any(label.get_parse_math() for label in labels)
    assert not list(ElementTree.parse(tmp_path / "plot.svg").iterfind(".//{*}b"))
    driver.click_button("Export plot…", driver.create_file_handler(tmp_path / "plot.doc"))
    assert "must end in .png" in driver.banner_message
    assert not (tmp_path / "plot.doc").exists()


def test_known_sample_is_not_compared_with_itself(driver, view):
    driver.select_option("Sample", "K2")
    assert view.writer_pane.chooser.count() == 1
    driver.select_option("Writer to compare with", "Zoe")
    driver.select_option("Sample", "K1")
    assert "has no other writing" in driver.visible_text
    assert list(read_table(view)[0]) == ["Measurement", "Sample", "Population's range"]
    assert not view.writer_pane.isVisible()


def test_view_updates_on_case_and_theme_change(driver, view):
    driver.select_option("What to measure", "One line")
    open_tab(driver, "Rhythm")
    samples = driver.snapshot.writers["Ann"]
    driver.workspace.submit_edit(
        lambda case: edits.remove_samples(case, [*samples, view.sample_pane.sample])
    )
    driver.wait_until_idle()
    assert "no handwriting" in driver.visible_text
    driver.trigger_menu_action("Undo")
    assert "Q1, line 1 against Zoe" in driver.visible_text
    for scheme, colours in ("Dark", theme.DARK_COLOURS), ("Light", theme.LIGHT_COLOURS):
        theme.set_scheme(scheme)
        driver.wait_until_idle()
        assert view.results.plot.grab().toImage().pixelColor(2, 2).name() == colours.panel


def test_blind_mode_hides_writer_names(driver, view):
    driver.workspace.submit_edit(lambda case: blind_mode.set_blind_mode(case, examine_first=True))
    driver.wait_until_idle()
    options = [view.writer_chooser.itemText(index) for index in range(view.writer_chooser.count())]
    codes = sorted(driver.workspace.snapshot.visibility.codes.values())
    assert options == ["No writer", "Another sample", *codes] and len(codes) == 2
    visible_text = driver.visible_text + view.writer_pane.chooser.currentText()
    assert any(f"Q1 against {code}" in visible_text for code in codes)
    assert not any(name in visible_text for name in ("Ann", "Zoe", "writer-"))
    assert b"Ann" not in view.results.features.to_csv()


def test_baseline_methods_run_from_identify_view(driver, case, cropped_pages):
    blind_mode.set_blind_mode(case, examine_first=False)
    driver.open_case(case.path, "Identify")
    notes = driver.find_widget("Notes on this result")
    driver.select_option("Method", "Word SVM")
    driver.click_button(
        "Advanced…", driver.create_form_handler("Use for the next run", Kernel="rbf")
    )
    driver.click_button("Identify")
    assert driver.view.ranking.result.run.settings["kernel"] == "rbf"
    assert driver.view.ranking.result.ranking.candidates[0].writer == "Ann"
    assert "every writer also wrote" in notes.text()
    panel = driver.view.ranking
    votes, words = panel.votes.page_votes, panel.questioned_pane.loaded_page.page_layout.words
    assert votes and {vote.box for vote in votes} <= {word.box for word in words}
    vote_summary = f"{sum(vote.writer == 'Ann' for vote in votes)} of {len(votes)} words"
    assert panel.table.model().index(0, 2).data() == vote_summary
    assert f"the {vote_summary} that vote for Ann" in driver.visible_text
    ann_pixels = grab_pixels(panel.questioned_pane)
    driver.click_row(panel.table, 1)
    assert (grab_pixels(panel.questioned_pane) != ann_pixels).any()

    driver.select_option("Method", "Structural")
    driver.click_button("Identify")
    assert "the paper's baseline" in notes.text()
    assert "lines that vote for" in driver.visible_text
    samples = driver.snapshot.writers["Ann"]
    driver.workspace.submit_edit(
        lambda case: edits.assign_role(case, samples[:1], Role.UNLABELED, reason="Misfiled.")
    )
    driver.wait_until_idle()
    assert not panel.votes.page_votes and "that vote for" not in driver.visible_text
    driver.click_button("Identify")
    assert "Unlabeled lines used" in notes.text()
    driver.workspace.submit_edit(
        lambda case: edits.assign_role(case, samples[1:], Role.UNLABELED, reason="Misfiled.")
    )
    driver.click_button("Identify")
    assert "Enroll another writer" in driver.banner_message
