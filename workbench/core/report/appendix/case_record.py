"""Appendices of audit information with which another examiner can verify the report."""

from collections.abc import Iterator

from workbench.core.case.verification.verifier import VERIFICATION_STATEMENT
from workbench.core.casework import disclosure
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.report.context import ReportContext, ReportSection
from workbench.core.report.document_model import (
    Block,
    CellContent,
    Text,
    create_key_value_table,
    create_table,
)
from workbench.core.utils.text import format_list


def build_case_record_appendix(context: ReportContext) -> Iterator[Block]:
    """Yield a description of the case file and the audit hash that this report is based on."""
    snapshot = context.snapshot
    verification_note = (
        "When this report was issued, the originals and the audit trail were verified as intact."
        if context.issued_report
        else "They are verified when a report is issued, but not for a draft."
    )
    yield Text(
        "The case file holds the originals, the corrections, every run, and an audit trail of "
        f"who did what and when. {verification_note} {VERIFICATION_STATEMENT}"
    )
    yield Text(
        "Each entry of the trail has a hash that depends on every entry before it. If the entry "
        "named below still has this hash, and the case verifies, the record up to that entry is "
        "the one that this report was made from. The hash does not prove who made an entry, that "
        "the computer’s clock was right, or that nothing was done outside this case file."
    )
    last_entry_text = f"Number {snapshot.entry_id:,}, {context.audit_entries[-1].time}"
    rows: list[tuple[str, CellContent]] = [
        ("Last audit entry", [last_entry_text, Text(snapshot.last_hash, "hash")]),
        (
            "Entries made by",
            format_list(dict.fromkeys(entry.user for entry in context.audit_entries)),
        ),
    ]
    rows += [
        (
            "Issued earlier",
            [f"{issued_report.name}, {issued_report.time}", Text(issued_report.sha256, "hash")],
        )
        for issued_report in snapshot.get_records(IssuedReport)
    ]
    audit_table = create_key_value_table(rows)
    audit_table.keep = not context.includes_section(ReportSection.TRAIL)
    yield audit_table


def build_audit_log_appendix(context: ReportContext) -> Iterator[Block]:
    """Yield a table of all audit entries, if that section is enabled."""
    if context.includes_section(ReportSection.TRAIL):
        lines = disclosure.format_audit_log(context.case, context.snapshot)
        yield create_table(
            (0.7, 2.3, 1.6, 5.4),
            ("Entry", "Time", "Who", "What was done"),
            ((str(line.number), line.time, line.user, line.message) for line in lines),
        )
