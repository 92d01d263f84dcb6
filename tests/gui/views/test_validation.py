import csv
import shutil

import pytest

from tests.helpers.releases import RELEASES
from workbench.core.case import blind_mode, edits, intake
from workbench.core.case.case import Case
from workbench.core.case.records import CustomModel
from workbench.core.case.requests import IntakeRequest
from workbench.core.likelihood_ratio import training
from workbench.core.utils import parallel
from workbench.core.vocabulary import Role

# The last page is by Writer A but labelled C, which forces a confusion.
WRITER_BY_PAGE = {"a-1": "A", "a-2": "A", "b-1": "=B", "b-2": "=B", "c-1": "C", "a-3": "C"}


@pytest.fixture(scope="module")
def manifest(tmp_path_factory, demo_directory):
    """Manifest of demo pages with one byte appended, so that they do not count as synthetic."""
    path = tmp_path_factory.mktemp("laboratory") / "writers.csv"
    for name in WRITER_BY_PAGE:
        page = demo_directory / f"synthetic-writer-{name}.png"
        path.with_name(f"{name}.png").write_bytes(page.read_bytes() + b"\0")
    path.write_text(
        "file,writer\n"
        + "".join(f"{name}.png,{writer}\n" for name, writer in WRITER_BY_PAGE.items())
    )
    return path


@pytest.fixture(scope="module")
def _case_file(manifest):
    case = Case.create(manifest.with_name("laboratory.case"))
    for name, writer in WRITER_BY_PAGE.items():
        page = manifest.with_name(f"{name}.png")
        intake.add(case, [IntakeRequest(page, Role.KNOWN, writer)])
    return case.path


@pytest.fixture
def case(_case_file, tmp_path):
    return Case.open(shutil.copy(_case_file, tmp_path))


def allow_small_calibration(monkeypatch):
    monkeypatch.setattr(training, "MIN_WRITER_COUNT", 3)
    monkeypatch.setattr(parallel, "get_cpu_count", lambda: 1)


def select_results_tab(driver, tab):
    driver.view.results.tabs.setCurrentWidget(tab)
    driver.wait_until_idle()


def test_validation_of_known_writers_shows_metrics_and_confusions(driver, case):
    driver.open_case(case.path, "Validation")
    driver.click_button("Validate")
    results = driver.view.results
    assert "This case's known writers: 6 questioned samples" in driver.visible_text
    assert {"Cllr", "Cllr at its minimum", "Ratio withheld"} < {
        row[0] for row in results.error_rate_table.rows
    }
    assert "The true writer came first in" in driver.visible_text
    assert results.tabs.currentWidget() is results.plots
    assert len(results.plots.figure.axes) == 4
    select_results_tab(driver, results.confusions)
    rows = [row[:3] for row in results.confusions.table.rows[1:]]
    driver.click_row(results.confusions.table, rows.index(("K6 · a-3.png", "C", "A")))
    assert results.confusions.title_labels[2].text().endswith("C · K5 · c-1.png")
    assert all(canvas.items() for canvas in results.confusions.canvases)
    driver.trigger_menu_action("Open the confused sample")
    assert driver.snapshot.get_label(driver.workspace.selected_sample) == "K6"
    assert driver.window.case_page.current_entry.title == "Segmentation"


def test_manifest_validation_is_exported_and_persisted(driver, small_case, manifest, tmp_path):
    driver.open_case(small_case.path, "Validation")
    driver.drop_files([manifest])
    driver.click_button("Validate")
    select_results_tab(driver, driver.view.results.confusions)
    assert all(canvas.items() for canvas in driver.view.results.confusions.canvases)
    files = [tmp_path / name for name in ("figures.csv", "pairs.csv", "curves.svg")]
    for entry, file in zip(("the figures", "every pair", "the curves"), files, strict=True):
        driver.trigger_menu_action(f"Export {entry}", driver.create_file_handler(file))
    assert "writers.csv: 6 questioned samples" in files[0].read_text("utf-8-sig")
    pairs = list(csv.DictReader(files[1].read_text("utf-8-sig").splitlines()))
    assert (len(pairs), {pair["writer"] for pair in pairs}) == (15, {"A", "'=B", "C"})
    assert b"writers.csv: 6 questioned samples" in files[2].read_bytes()
    metric_rows = driver.view.results.error_rate_table.rows
    driver.open_case(small_case.path, "Validation")
    assert driver.view.results.error_rate_table.rows == metric_rows
    results = driver.view.results
    assert results.tabs.currentWidget() is results.plots and results.plots.figure.axes
    assert "The true writer came first" in driver.visible_text


def test_validation_rejects_synthetic_pages_and_single_documents(driver, small_case, case):
    driver.open_case(small_case.path, "Validation")
    driver.click_button("Validate")
    assert "known pages are synthetic" in driver.banner_message
    edits.remove_samples(case, [samples[1] for samples in case.get_snapshot().writers.values()])
    driver.open_case(case.path, "Validation")
    driver.click_button("Validate")
    assert "No writer has two documents" in driver.banner_message


def test_blind_mode_disables_validation(driver, case):
    blind_mode.set_blind_mode(case, examine_first=True)
    driver.open_case(case.path, "Validation")
    assert "You are examining first" in driver.visible_text
    assert not any(action.isEnabled() for action in driver.view.actions())


def test_custom_model_is_calibrated_saved_reset_and_reloaded(driver, case, tmp_path, monkeypatch):
    driver.open_case(case.path, "Validation")
    driver.view.tabs.setCurrentWidget(driver.view.model_panel)
    calibrate_handler = driver.create_form_handler("Calibrate", Population="Our <b>writers")
    driver.click_button("Calibrate on this writing…", calibrate_handler)
    assert "writers" in driver.banner_message and not driver.snapshot.get_latest_record(CustomModel)
    allow_small_calibration(monkeypatch)
    driver.click_button("Calibrate on this writing…", calibrate_handler)
    custom_model = driver.snapshot.get_latest_record(CustomModel)
    assert "Our <b>writers" in driver.visible_text
    driver.click_button("Save the model…", driver.create_file_handler(tmp_path / "ours.npz"))
    driver.trigger_menu_action("Validate")
    assert "If it was fitted or calibrated on any of these writers" in driver.visible_text
    driver.trigger_menu_action("Return to the shipped model")
    assert "Out of date" in driver.visible_text
    driver.trigger_menu_action("Use a model file", driver.create_file_handler(case.path))
    assert "not a model" in driver.banner_message
    driver.trigger_menu_action(
        "Use a model file", driver.create_file_handler(tmp_path / "ours.npz")
    )
    assert driver.snapshot.get_latest_record(CustomModel).sha256 == custom_model.sha256


def test_duplicate_page_shows_warning(driver, case, manifest, tmp_path):
    duplicate_path = tmp_path / "again.png"
    duplicate_path.write_bytes(manifest.with_name("b-1.png").read_bytes() + b"\0")
    intake.add(case, [IntakeRequest(duplicate_path, Role.KNOWN, "=B")])
    driver.open_case(case.path, "Validation")
    driver.click_button("Validate")
    assert "A page is enrolled twice (K3 as K7)" in driver.visible_text


def test_selected_kind_applies_to_whole_trial(driver, case):
    driver.open_case(case.path, "Validation")
    driver.select_option("Kind", "numerals")
    driver.click_button("Validate")
    assert (
        "known writers, as numerals" in driver.visible_text
        and "One sample is numerals" in driver.visible_text
    )


def test_legacy_calibration_is_reported_invalid_and_recalibrated(
    driver, manifest, tmp_path, monkeypatch
):
    allow_small_calibration(monkeypatch)
    driver.open_case(RELEASES["0.1.0"].open_copy(tmp_path).path, "Identify")
    driver.click_button("Identify")
    driver.click_button("Calibrate the model again…")
    assert "It still ranks writers, but gives no ratios" in driver.visible_text
    driver.drop_files([manifest])
    driver.click_button(
        "Calibrate on this writing…", driver.create_form_handler("Calibrate", Population="Ours")
    )
    assert (
        "Ours (3 writers)" in driver.visible_text and "no longer holds" not in driver.visible_text
    )
