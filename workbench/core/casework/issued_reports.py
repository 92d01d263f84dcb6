"""Issued reports: immutable stored PDFs, of which all but the first are amendments."""

from dataclasses import dataclass, replace

from workbench.core.case.case import Case
from workbench.core.case.records import Purge, Record
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.case.storage.transaction import create_conflict_error
from workbench.core.casework.case_details import get_details, validate_text
from workbench.core.casework.checks.completeness import find_outstanding_items
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import format_list


@dataclass(frozen=True, kw_only=True)
class IssuedReport(Record):
    TYPE = "report"
    name: str
    """Identifier printed on every page."""
    amendment: int
    """Amendment number; 0 for the first report."""
    reason: str
    time: str
    sha256: str = ""
    """SHA-256 of the stored PDF."""
    short_sha256: str = ""
    """SHA-256 of the short version's PDF; empty for reports issued by release 0.1.0."""

    @property
    def file_hashes(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.sha256, self.short_sha256)))


def get_next_report_name(snapshot: CaseSnapshot) -> str:
    """Return the identifier of the next report, such as "27-14-R1" or "27-14-R1-A2"."""
    amendment = len(snapshot.get_records(IssuedReport))
    return f"{get_details(snapshot).number}-R1" + (f"-A{amendment}" if amendment else "")


def validate_amendment_reason(snapshot: CaseSnapshot, reason: str) -> str:
    """Return the stripped `reason`, which an amendment requires; empty for the first report."""
    if not snapshot.get_records(IssuedReport):
        return ""
    if not (reason := validate_text(reason)):
        raise WorkbenchError("A report has been issued already. State why it is being amended.")
    return reason


def prepare_next_report(case: Case, snapshot: CaseSnapshot, reason: str = "") -> IssuedReport:
    """Return the unsaved record of the next report. An amendment requires `reason`."""
    if blocking_messages := find_outstanding_items(case, snapshot).blocking_messages:
        raise WorkbenchError(f"The report cannot be issued yet. {' '.join(blocking_messages)}")
    amendment, reason = (
        len(snapshot.get_records(IssuedReport)),
        validate_amendment_reason(snapshot, reason),
    )
    return IssuedReport(
        name=get_next_report_name(snapshot),
        amendment=amendment,
        reason=reason,
        time=audit_log.get_timestamp(),
    )


def store_report(
    case: Case, snapshot: CaseSnapshot, report: IssuedReport, pdf: bytes, short_pdf: bytes
) -> IssuedReport:
    """Store `report` and its PDFs permanently, unless the case has changed since `snapshot`."""
    with case.begin_transaction("", AuditEffect.PERMANENT) as transaction:
        if audit_log.read_head(transaction.database) != (snapshot.entry_id, snapshot.last_hash):
            raise create_conflict_error()
        file_hashes = transaction.store_file(pdf), transaction.store_file(short_pdf)
        stored_report = transaction.add_record(
            replace(report, sha256=file_hashes[0], short_sha256=file_hashes[1])
        )
        reason_text = (
            f" Reason for the amendment: {stored_report.reason}" if stored_report.amendment else ""
        )
        transaction.message = (
            f"Issued the report {stored_report.name}, with SHA-256 "
            f"{stored_report.sha256}.{reason_text}"
        )
        return stored_report


def read_issued_pdf(
    case: Case, snapshot: CaseSnapshot, report: IssuedReport, *, short: bool = False
) -> bytes:
    """Return the stored PDF of `report`, or of its short version if `short` is True."""
    snapshot.visibility.require_names("An issued report, which names the writers,")
    if short and not report.short_sha256:
        raise WorkbenchError(
            f"{report.name} was issued without a short version. An amendment would have one."
        )
    for purge in snapshot.get_records(Purge):
        if report.sha256 in purge.files:
            raise WorkbenchError(
                f"The case's copy of {report.name} was purged with {purge.exhibit}."
            )
    return case.read_file(report.short_sha256 if short else report.sha256)


def get_report_by_name(snapshot: CaseSnapshot, name: str) -> IssuedReport:
    """Return the issued report called `name`; raise `WorkbenchError` if there is none."""
    reports = {report.name: report for report in snapshot.get_records(IssuedReport)}
    if name not in reports:
        issued_text = f"These were: {format_list(reports)}." if reports else "None has been issued."
        raise WorkbenchError(f"No report {name} was issued in this case. {issued_text}")
    return reports[name]


def format_report_name(report: IssuedReport | None, *, short: bool) -> str:
    """Describe `report` for a message or the audit log. None means a draft."""
    full_name = f"the report {report.name}" if report else "a draft report"
    return f"the short version of {full_name}" if short else full_name
