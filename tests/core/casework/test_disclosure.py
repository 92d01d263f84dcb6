"""Export of originals, tables and the audit log, and the export and report commands."""

import csv
import io
from dataclasses import replace

import pytest

from tests.helpers.cli import run_cli
from tests.helpers.demo_scans import get_exhibit_sample
from tests.helpers.reports import extract_docx_text, extract_pdf_page_texts, record_test_opinion
from workbench.core.case import edits, runs
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.casework import disclosure
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.errors import WorkbenchError
from workbench.core.report import builder, csv_export
from workbench.core.report.context import ReportOptions


def test_exported_originals_are_identical_and_inside_output_directory(case, tmp_path):
    documents = list(case.get_snapshot().documents.values())
    edits.update_document(case, documents[0], exhibit="../../K/1")
    edits.update_document(case, documents[2], exhibit="Ж" * 200)
    edits.remove_samples(case, [get_exhibit_sample(case, "K2")])
    run_cli("export", case.path, "originals", directory := tmp_path / "disclosed", "--removed")

    checksum_entries = [
        line.split("  ", 1)
        for line in (directory / "SHA256SUMS.txt").read_text("utf-8").splitlines()
    ]
    assert {sha256 for sha256, _ in checksum_entries} == {document.sha256 for document in documents}
    assert all(
        compute_sha256((directory / name).read_bytes()) == sha256
        for sha256, name in checksum_entries
    )
    assert {file.suffix for file in directory.iterdir()} == {".png", ".txt"}
    assert (directory / "removed - boris-1.png").exists()
    assert case.read_audit_log()[-1].message.startswith(
        "Exported 3 originals, removed ones included, to"
    )
    assert (
        "not empty"
        in run_cli("export", case.path, "originals", directory, expected_exit_code=1).output
    )


def test_csv_export_escapes_formulas(case):
    with pytest.raises(WorkbenchError, match="no results yet"):
        csv_export.export_results_csv(case)
    edits.rename_writer(case, "Boris", "=1+1", "Misnamed.")
    record_test_opinion(case, "Probable", "=1+1")
    runs.identify(case)
    for export_csv, numeric_column in (
        (csv_export.export_results_csv, "score"),
        (csv_export.export_measurements_csv, "value"),
    ):
        rows = list(csv.DictReader(io.StringIO(export_csv(case).decode("utf-8-sig"))))
        assert "'=1+1" in {row["writer"] for row in rows}
        assert abs(float(rows[0][numeric_column])) < 90


def test_audit_log_is_filtered_by_query_and_topic(case):
    lines = disclosure.format_audit_log(case, case.get_snapshot())
    assert [line.number for line in disclosure.filter_audit_log(lines, "BORIS added")] == [3]
    assert len(disclosure.filter_audit_log(lines, "", "Case record")) == 2
    assert not disclosure.filter_audit_log(lines, "boris", "Case record")


def test_report_command_issues_only_with_issue_flag(case, tmp_path):
    pdf_path, docx_path = tmp_path / "r.pdf", tmp_path / "r.DOCX"
    run_cli("report", case.path, pdf_path, "--paper", "letter", "--trail")
    assert "Created the case." in " ".join(extract_pdf_page_texts(pdf_path.read_bytes()))
    assert compute_sha256(pdf_path.read_bytes()) in case.read_audit_log()[-1].message
    run_cli("report", case.path, docx_path, "--without", "pictures")
    assert "examiner’s choice: Pictures of the exhibits" in extract_docx_text(
        docx_path.read_bytes()
    )

    run_cli("report", case.path, tmp_path / "r.txt", expected_exit_code=2)
    run_cli("report", case.path, docx_path, "--issue", expected_exit_code=2)
    assert (
        "already exists"
        in run_cli("report", case.path, pdf_path, "--issue", expected_exit_code=1).output
    )
    run_cli("report", case.path, tmp_path / "no" / "r.pdf", "--issue", expected_exit_code=1)
    assert not case.get_snapshot().get_records(IssuedReport)
    run_cli("report", case.path, pdf_path, "--issue", "--overwrite")
    assert case.get_snapshot().get_latest_record(IssuedReport).sha256 == compute_sha256(
        pdf_path.read_bytes()
    )

    short_pdf_path = tmp_path / "short.pdf"
    assert (
        "These were: 27/14-R1."
        in run_cli(
            "report", case.path, short_pdf_path, "--issued", "R9", expected_exit_code=1
        ).output
    )
    run_cli(
        "report", case.path, short_pdf_path, "--issued", "27/14-R1", "--plots", expected_exit_code=2
    )
    run_cli("report", case.path, short_pdf_path, "--issued", "27/14-R1", "--short")
    assert case.get_snapshot().get_latest_record(IssuedReport).short_sha256 == compute_sha256(
        short_pdf_path.read_bytes()
    )
    assert "Report 27/14-R1-short Page 1" in extract_pdf_page_texts(short_pdf_path.read_bytes())[0]


def test_draft_of_read_only_case_does_not_modify_file(case):
    original_bytes = case.path.read_bytes()
    assert builder.build_draft(replace(case, read_only=True), ReportOptions()).blocks
    assert case.path.read_bytes() == original_bytes
