import shutil
import sys

import cv2
import numpy as np
import pytest
from PySide6.QtPrintSupport import QPrinter
from PySide6.QtWidgets import QComboBox, QLineEdit, QRadioButton, QSpinBox

from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from tests.helpers.reports import (
    create_report_case,
    extract_docx_text,
    extract_pdf_page_texts,
    record_test_opinion,
)
from workbench.core.case import blind_mode, edits
from workbench.core.case.case import UNAUDITED_MESSAGE, Case
from workbench.core.case.records import Purge
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.casework import case_details, reviews
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.errors import CancelledError, WorkbenchError
from workbench.core.report import builder
from workbench.core.report.context import ReportOptions
from workbench.core.report.writers.preview import PdfPreview
from workbench.core.utils.parallel import ignore_progress
from workbench.gui.views.report import printing


@pytest.fixture(scope="module")
def _case_file(tmp_path_factory):
    return create_report_case(tmp_path_factory.mktemp("report")).path


@pytest.fixture
def case(_case_file, tmp_path):
    return Case.open(shutil.copy(_case_file, tmp_path))


def get_preview_text(driver):
    return " ".join(extract_pdf_page_texts(driver.view.pdf_viewer.preview.pdf))


def test_edit_restores_draft_and_amendment_requires_reason(driver, case, tmp_path, monkeypatch):
    driver.open_case(case.path, "Report")
    driver.trigger_menu_action("Issue the report", driver.create_form_handler("Issue"))
    assert "DRAFT" not in get_preview_text(driver)
    assert "Issued 27/14-R1 on" in driver.visible_text
    assert not driver.banner_message
    driver.workspace.submit_edit(lambda case: case_details.set_details(case, submitter="The court"))
    driver.wait_until_idle()
    assert "DRAFT" in get_preview_text(driver)
    driver.click_button("Pictures of the exhibits")
    driver.click_button("Export DOCX…", driver.create_file_handler(tmp_path / "r.docx"))
    assert "examiner’s choice: Pictures" in extract_docx_text((tmp_path / "r.docx").read_bytes())

    def fill_amendment_dialog():
        assert "is now “The court”" in driver.find_widget("Changes").toPlainText()
        driver.click_button("Issue")
        assert "State why" in driver.visible_text
        driver.create_form_handler("Issue", **{"Reason for amending": "The submitter."})()

    def raise_disk_full(*_, **__):
        raise WorkbenchError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(builder, "issue_report", raise_disk_full)
        driver.click_button("Issue an amendment…", fill_amendment_dialog)
    assert "The disk is full." in driver.banner_message
    driver.click_button("Issue an amendment…", driver.create_form_handler("Issue"))
    assert not driver.banner_message
    assert "Amendment 1" in get_preview_text(driver)
    driver.select_option("Report shown", "Issued: 27/14-R1")
    assert "The court" not in get_preview_text(driver)
    assert "It replaces 27/14-R1, which is in the preview." in driver.visible_text


def test_short_report_is_previewed_and_exported_as_issued(driver, case, tmp_path):
    record_test_opinion(case, "Probable", "Boris", basis="My reasons.")
    driver.open_case(case.path, "Report")
    assert "My reasons." in get_preview_text(driver)
    driver.select_option("Version", "Short")
    assert "probably wrote Q1" in get_preview_text(driver)
    assert "My reasons." not in get_preview_text(driver)
    driver.click_button("Issue the report…", driver.create_form_handler("Issue"))
    driver.click_button(
        "Export PDF…", driver.create_file_handler(exported_path := tmp_path / "sent.pdf")
    )
    assert (
        compute_sha256(exported_path.read_bytes())
        == driver.snapshot.get_latest_record(IssuedReport).short_sha256
    )
    driver.select_option("Version", "Full")
    assert "My reasons." in get_preview_text(driver) and "DRAFT" not in get_preview_text(driver)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the print dialog is the system's")
def test_print_outputs_selected_pages_from_any_view(driver, case, tmp_path):
    driver.open_case(case.path)
    driver.trigger_menu_action("Print the report", lambda: driver.click_button("Cancel"))
    assert "printer" not in case.read_audit_log()[-1].message

    def print_to_file():
        printers = driver.active_window.findChild(QComboBox, "printers")
        printers.setCurrentIndex(printers.count() - 1)
        driver.active_window.findChild(QLineEdit, "filename").setText(str(tmp_path / "paper.pdf"))
        driver.active_window.findChild(QRadioButton, "printRange").setChecked(True)
        driver.active_window.findChild(QSpinBox, "to").setValue(2)
        driver.click_button("Print")

    driver.trigger_menu_action("Print the report", print_to_file)
    assert case.read_audit_log()[-1].message == "Sent 2 pages of a draft report to the printer."
    printed_preview, screen_preview = (
        PdfPreview((tmp_path / "paper.pdf").read_bytes()),
        driver.view.pdf_viewer.preview,
    )
    assert printed_preview.page_count == 2
    assert printed_preview.width_mm == pytest.approx(210, abs=0.5)
    thumbnails = (
        cv2.resize(preview.render_page(0, 800), (50, 70), interpolation=cv2.INTER_AREA).ravel()
        for preview in (printed_preview, screen_preview)
    )
    assert np.corrcoef(*thumbnails)[0, 1] > 0.95


def create_file_printer(path):
    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    printer.setOutputFileName(str(path))
    printer.setFromTo(1, 2)
    return printer


@pytest.fixture
def preview(case):
    report = builder.build_draft(case, ReportOptions(frozenset()))
    return PdfPreview(builder.serialize_report(report, "pdf"))


@pytest.mark.parametrize("cancelled_step", [1, 2])
def test_cancelled_print_job_prints_nothing(qapp, case, preview, tmp_path, cancelled_step):
    def cancel_at_step(completed, _total):
        if completed == cancelled_step:
            raise CancelledError

    entry_id, printer = case.get_last_entry_id(), create_file_printer(tmp_path / "paper.pdf")
    with pytest.raises(CancelledError):
        printing.print_report(case, printer, preview, "a draft", cancel_at_step)
    assert not (tmp_path / "paper.pdf").exists()
    assert case.get_last_entry_id() == entry_id


def test_nothing_prints_if_audit_log_cannot_be_written(qapp, case, preview, tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise WorkbenchError("The disk is full.")

    monkeypatch.setattr(Case, "log_event", raise_disk_full)
    printer = create_file_printer(tmp_path / "paper.pdf")
    with pytest.raises(WorkbenchError):
        printing.print_report(case, printer, preview, "a draft", ignore_progress)
    assert not (tmp_path / "paper.pdf").exists()


def test_printing_read_only_case_reports_missing_audit_entry(qapp, case, preview, tmp_path):
    case, entry_id = Case.open(case.path, read_only=True), case.get_last_entry_id()
    printer = create_file_printer(tmp_path / "paper.pdf")
    message = printing.print_report(case, printer, preview, "a draft", ignore_progress)
    assert UNAUDITED_MESSAGE in message and case.get_last_entry_id() == entry_id


def test_issue_dialog_names_removed_files_and_offers_purge(driver, case, tmp_path):
    for name in "stranger-1.png", "stranger-2.png":
        import_files(case, write_demo_crop(tmp_path / name, f"writer-c-{name[-5]}"))
    edits.remove_samples(case, [get_exhibit_sample(case, label) for label in ("Q2", "Q3")])
    record_test_opinion(case, "Probable", "Boris")
    driver.open_case(case.path, "Report")
    assert "stranger" not in get_preview_text(driver).partition("Added and later removed")[0]
    assert "stranger-1.png" in get_preview_text(driver)
    disclosed_lines = []

    def request_purge():
        assert "stranger-2.png" in driver.find_widget("Removed files").toPlainText()
        driver.click_button("Purge removed files…")

    def issue_report():
        disclosed_lines.extend(driver.find_widget("Disclosures").toPlainText().splitlines())
        driver.click_button("Issue")

    driver.click_button(
        "Issue the report…",
        request_purge,
        driver.create_form_handler("Purge for good", Reason="Another case."),
        issue_report,
    )
    issued_text = get_preview_text(driver)
    assert len(driver.snapshot.get_records(Purge)) == 2
    assert "DRAFT" not in issued_text and "stranger" not in issued_text
    assert len(disclosed_lines) >= 4
    assert [line for line in disclosed_lines if line not in issued_text] == []


def test_overview_shows_finding_on_known_writing(driver, case, tmp_path):
    duplicate_path = write_demo_crop(tmp_path / "again.png", "writer-b-2", left_offset=3)
    import_files(case, duplicate_path, writer="Anna")
    driver.open_case(case.path, "Overview")
    finding = driver.view.cards.cards[0].findings[0]
    assert get_exhibit_sample(case, "K3").id in finding.sample_ids
    assert finding.message in driver.visible_text
    driver.click_button("Show")
    assert driver.workspace.selected_sample.id == finding.sample_ids[0]


def test_blind_review_clears_preview(driver, case):
    record_test_opinion(case, "Probable", "Boris")
    driver.open_case(case.path, "Report")
    driver.click_button("Issue the report…", driver.create_form_handler("Issue"))
    driver.workspace.submit_edit(lambda case: reviews.begin_blind_review(case, "A Reviewer"))
    driver.wait_until_idle()
    assert driver.view.pdf_viewer.preview is None
    assert "hidden while A Reviewer" in driver.view.pdf_viewer.message


def test_audit_log_filter_respects_blind_mode(driver, case):
    driver.open_case(case.path, "Report")
    driver.trigger_menu_action("Read the audit trail")
    table = driver.view.audit_log_panel.table
    driver.type_text("Filter", "boris")
    assert [row[3] for row in table.rows[1:]] == [
        "Added K2 (boris-1.png) as known writing of Boris."
    ]
    driver.workspace.submit_edit(lambda case: blind_mode.set_blind_mode(case, examine_first=True))
    driver.wait_until_idle()
    assert not table.rows[1:]


def test_export_originals_and_audit_log(driver, case, tmp_path):
    driver.open_case(case.path, "Report")
    (tmp_path / "out").mkdir()
    driver.click_button("Export the originals…", driver.create_file_handler(tmp_path / "out"))
    exported_paths = (tmp_path / "out" / "matter originals").glob("*.png")
    assert {compute_sha256(file.read_bytes()) for file in exported_paths} == set(
        driver.snapshot.documents
    )
    driver.click_button(
        "Audit trail…", driver.create_file_handler(csv_path := tmp_path / "trail.csv")
    )
    assert "Exported 3 originals" in csv_path.read_text("utf-8-sig")
