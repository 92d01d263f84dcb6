"""Finds the documents whose coordinates are stored in the pixel grid of release 0.1.0.

That release decoded some files, mainly PDFs, with a different page size or origin. Records are
never rewritten, so a document retains the pixel grid in which it was first marked.
"""

import re

from workbench.core.case.storage import audit_log
from workbench.core.case.storage.sqlite_file import Database

_LEGACY_VERSION = "0.1.0"
# Record types in which that release stores coordinates, besides a sample's outline.
_TYPES_WITH_COORDINATES = ("correction", "annotation", "chart", "observation")
_DOCUMENT_PATTERN = re.compile(r'"document":"([0-9a-f]{64})"')

# The last result, keyed by the hash of the last audit entry that it depends on.
_cached_result: dict[str, frozenset[str]] = {}


def find_legacy_documents(database: Database) -> frozenset[str]:
    """Return the SHA-256 of each document whose first coordinates release 0.1.0 stored."""
    last_row = database.execute(
        "SELECT id, hash FROM audit WHERE software = ? ORDER BY id DESC LIMIT 1", (_LEGACY_VERSION,)
    ).fetchone()
    if last_row is None:
        return frozenset()
    last_entry_id, entry_hash = last_row
    if (document_hashes := _cached_result.get(entry_hash)) is None:
        document_hashes = _scan_audit_log(database, last_entry_id)
        _cached_result.clear()
        _cached_result[entry_hash] = document_hashes
    return document_hashes


def _scan_audit_log(database: Database, last_entry_id: int) -> frozenset[str]:
    first_version_by_document: dict[str, str] = {}
    for entry in audit_log.read_entries(database):
        if entry.id > last_entry_id:
            break
        for record_type, _, _, body in filter(
            None, (change.after for change in entry.decode_changes())
        ):
            if record_type in _TYPES_WITH_COORDINATES or (
                record_type == "sample" and '"outline":[' in body
            ):
                for document_sha256 in _DOCUMENT_PATTERN.findall(body):
                    first_version_by_document.setdefault(document_sha256, entry.software)
    return frozenset(
        sha256
        for sha256, version in first_version_by_document.items()
        if version == _LEGACY_VERSION
    )
