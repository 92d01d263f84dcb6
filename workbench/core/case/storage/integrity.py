"""Checks a case file's records and stored files against its audit log."""

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec

from workbench.core.case.records import Purge
from workbench.core.case.storage import audit_log, file_store, record_queries
from workbench.core.case.storage.audit_log import AuditEntry, StoredRow
from workbench.core.case.storage.sqlite_file import Database

INTEGRITY_ERROR_MESSAGE = "The case has been altered or damaged."
# Reading this much takes 0.2 s. The files of a larger case are verified when each is read.
_MAX_QUICK_CHECK_BYTES = 250 * 10**6


@dataclass(frozen=True)
class InspectionResult:
    """The result of checking the audit log and records, without reading stored files."""

    errors: list[str]
    expected_files: dict[str, str]
    """Display name, for error messages, of each file that should exist, by SHA-256."""


class _FileReferences(msgspec.Struct):
    """The fields by which a record of any type refers to a stored file."""

    sha256: str = ""
    short_sha256: str = ""
    rankings: str = ""
    key_sha256: str = ""
    exhibit: str = ""
    name: str = ""


_FILE_REFERENCES_DECODER = msgspec.json.Decoder(_FileReferences)


def inspect_database(database: Database) -> InspectionResult:
    """Verify the hash chain, then replay the audit log and compare it with the records."""
    entries = list(audit_log.read_entries(database))
    errors = list(_find_chain_errors(entries, audit_log.read_max_assigned_id(database)))
    expected_rows: dict[int, StoredRow] = {}
    names_by_sha256: dict[str, str] = {}
    try:
        for change in (change for entry in entries for change in entry.decode_changes()):
            if change.after is None:
                expected_rows.pop(change.record, None)
            else:
                expected_rows[change.record] = change.after
                _track_file_references(change.after, names_by_sha256)
        errors += _find_record_errors(database, expected_rows)
    except msgspec.DecodeError, TypeError:
        errors.append("The audit trail cannot be replayed.")
    return InspectionResult(
        errors, dict.fromkeys(file_store.list_hashes(database), "A stored file") | names_by_sha256
    )


def run_quick_check(database: Database) -> list[str]:
    """Return the integrity errors. In a large case, files are only checked for existence."""
    inspection = inspect_database(database)
    if file_store.get_database_size(database) <= _MAX_QUICK_CHECK_BYTES:
        damaged_hashes = [
            sha256
            for sha256 in inspection.expected_files
            if not file_store.is_intact(database, sha256)
        ]
    else:
        damaged_hashes = sorted(inspection.expected_files.keys() - file_store.list_hashes(database))
    return inspection.errors + [
        format_file_error(sha256, inspection.expected_files[sha256]) for sha256 in damaged_hashes
    ]


def format_file_error(sha256: str, name: str) -> str:
    return f"{name} (SHA-256 {sha256}) has been changed or removed."


def _find_chain_errors(entries: list[AuditEntry], max_assigned_id: int | None) -> Iterator[str]:
    previous_id, previous_hash = 0, ""
    for entry in entries:
        if entry.id != previous_id + 1:
            yield f"Audit entry {previous_id + 1} has been removed."
        elif entry.hash != entry.compute_hash(previous_hash):
            yield f"Audit entry {entry.id} has been altered."
        previous_id, previous_hash = entry.id, entry.hash
    if not previous_id or max_assigned_id not in (None, previous_id):
        yield f"The audit trail's entries after number {previous_id} have been removed."


def _find_record_errors(database: Database, expected_rows: dict[int, StoredRow]) -> Iterator[str]:
    for record_id, row in record_queries.read_rows_with_ids(database):
        if expected_rows.pop(record_id, None) != row:
            yield f"The {row[0]} with id {record_id} is not as the audit trail left it."
    for record_id, missing_row in expected_rows.items():
        yield f"The {missing_row[0]} with id {record_id} has been removed without an audit entry."


def _track_file_references(row: StoredRow, names_by_sha256: dict[str, str]) -> None:
    """Update `names_by_sha256` from `row`. A referenced file must exist until purged."""
    record_type, *_, body = row
    if record_type == Purge.TYPE:
        for sha256 in msgspec.json.decode(body, type=Purge).files:
            names_by_sha256.pop(sha256, None)
        return
    references = _FILE_REFERENCES_DECODER.decode(body)
    for sha256 in filter(
        None,
        (references.sha256, references.short_sha256, references.rankings, references.key_sha256),
    ):
        # A document is named by its exhibit label, because its file name may identify a writer.
        names_by_sha256[sha256] = (
            f"The {record_type} {references.exhibit or references.name}".strip()
        )
