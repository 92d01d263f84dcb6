"""Disclosure of a case: export of the original files, and the audit log as text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from workbench.core.case.case import Case
from workbench.core.case.comparisons import Comparison
from workbench.core.case.inks.records import AuxiliaryImage, Figure, InkComparison
from workbench.core.case.records import (
    Document,
    Purge,
    Record,
    Sample,
    StoredCorrection,
    WriterCode,
    decode_records,
)
from workbench.core.case.runs import IdentificationRun
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage.audit_log import AuditEntry
from workbench.core.errors import WorkbenchError
from workbench.core.io import CONTAINER_SUFFIXES, SUPPORTED_SUFFIXES
from workbench.core.utils.exports import write_file_atomically
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import casefold_name, format_count

CHECKSUM_FILE_NAME = "SHA256SUMS.txt"
_DOCUMENTS_TOPIC, _RESULTS_TOPIC = "Documents and writers", "Results"
RECORD_TYPES_BY_TOPIC = {
    _DOCUMENTS_TOPIC: (Document.TYPE, Sample.TYPE, Purge.TYPE, "reason"),
    "Corrections": (StoredCorrection.TYPE,),
    _RESULTS_TOPIC: (
        IdentificationRun.TYPE,
        Comparison.TYPE,
        "grouping",
        "order of work",
        "model",
        "validation",
    ),
    "Comparison by eye": (
        "annotation",
        "adjustment",
        "chart",
        "overlay",
        "observation",
        "letter identity",
    ),
    "Case notes": ("bench note", "suitability assessment", "exemplar request"),
    "Inks and figures": (InkComparison.TYPE, Figure.TYPE, AuxiliaryImage.TYPE),
    "Case record": (
        "details",
        "laboratory",
        "question",
        "opinion",
        "review",
        "blind review",
        "second opinion",
        "report",
    ),
    "Other": (),
}
"""Record type names covered by each audit log topic."""
_TOPIC_BY_RECORD_TYPE = {
    record_type: topic
    for topic, record_types in RECORD_TYPES_BY_TOPIC.items()
    for record_type in record_types
}
# Leaves room for an id prefix and a suffix within the 255-byte file name limit.
_MAX_STEM_BYTES = 180


@dataclass(frozen=True)
class AuditLogLine:
    """An audit entry prepared for display."""

    number: int
    time: str
    user: str
    message: str
    topic: str
    hash: str


def format_audit_log(case: Case, snapshot: CaseSnapshot) -> list[AuditLogLine]:
    """Return the audit log up to `snapshot`, redacted for blind mode and blind review."""
    entries = _list_audit_entries(case, snapshot)
    lines = []
    for entry in entries:
        rows = (change.after or change.before for change in entry.decode_changes())
        record_types = [row[0] for row in rows if row and row[0] != WriterCode.TYPE]
        topic = next(
            (_TOPIC_BY_RECORD_TYPE.get(record_type, "Other") for record_type in record_types),
            "Other",
        )
        message = snapshot.visibility.redact_message(entry.message, entry.id, record_types)
        lines.append(AuditLogLine(entry.id, entry.time, entry.user, message, topic, entry.hash))
    return lines


def filter_audit_log(
    lines: Sequence[AuditLogLine], query: str, topic: str = ""
) -> list[AuditLogLine]:
    """Return the lines that contain every word of `query`, limited to `topic` if given."""
    query_words = casefold_name(query).split()
    return [
        line
        for line in lines
        if topic in ("", line.topic)
        and all(
            word in f"{line.time} {line.user} {line.message}".casefold() for word in query_words
        )
    ]


def list_historical_records[R: Record](
    case: Case, snapshot: CaseSnapshot, record_type: type[R]
) -> list[R]:
    """Return the last state of every `record_type` record ever stored, oldest first.

    Their texts are redacted as in `snapshot`, but no record is omitted.
    """
    return list(
        {
            record.id: snapshot.visibility.redact_record(record)
            for record in _iter_record_versions(_list_audit_entries(case, snapshot), record_type)
        }.values()
    )


def list_removed_documents(case: Case, snapshot: CaseSnapshot) -> list[Document]:
    """Return the documents that were removed, or whose import was undone, and are not purged."""
    documents_by_hash = {
        document.sha256: document for document in list_historical_records(case, snapshot, Document)
    }
    purge_ids = {purge.document: purge.id for purge in snapshot.get_records(Purge)}
    return [
        document
        for sha256, document in documents_by_hash.items()
        if sha256 not in snapshot.documents and document.id > purge_ids.get(sha256, 0)
    ]


def get_purged_hashes(snapshot: CaseSnapshot) -> set[str]:
    """Return the SHA-256 of every original and issued report that has ever been purged."""
    return {sha256 for purge in snapshot.get_records(Purge) for sha256 in purge.files}


def find_later_purge(snapshot: CaseSnapshot, record: Record, sha256: str) -> Purge | None:
    """Return the first purge that deleted the file `sha256` after `record` was stored."""
    purges = snapshot.get_records(Purge)
    return next((purge for purge in purges if purge.id > record.id and sha256 in purge.files), None)


def get_export_name(snapshot: CaseSnapshot, document: Document) -> str:
    """Return the default export file name; in blind mode, the exhibit label plus suffix."""
    if snapshot.visibility.can_see_names:
        return document.name
    suffix = Path(document.name).suffix
    return document.exhibit + (
        suffix if suffix.lower() in SUPPORTED_SUFFIXES + CONTAINER_SUFFIXES else ""
    )


def export_originals(
    case: Case,
    directory: Path,
    progress: ProgressCallback = ignore_progress,
    *,
    removed: bool = False,
) -> int:
    """Write each original and auxiliary image, plus a checksum file; return the number written.

    `directory` must be new or empty. Removed or undone documents may belong to another case, so
    they are written only if `removed` is True.
    """
    snapshot = case.get_snapshot()
    snapshot.visibility.require_names("An export of files, which often bear writers' names,")
    labelled_documents = [(document.exhibit, document) for document in snapshot.documents.values()]
    if removed:
        labelled_documents += [
            ("removed", document) for document in list_removed_documents(case, snapshot)
        ]
    files: dict[str, tuple[str, str]] = {}
    for label, document in labelled_documents:
        name = _make_safe_file_name(label, document.name)
        if casefold_name(name) in files:
            name = f"{document.id} {name}"
        files[casefold_name(name)] = name, document.sha256
    for image in snapshot.get_records(AuxiliaryImage):
        label = f"{snapshot.documents[image.document].exhibit}, {image.title.lower()}"
        name = _make_safe_file_name(label, image.file_name)
        files[casefold_name(name)] = name, image.sha256
    try:
        directory.mkdir(parents=True, exist_ok=True)
        if any(directory.iterdir()):
            raise WorkbenchError(f"The folder {directory.name} is not empty. Choose a new folder.")
    except OSError as error:
        raise WorkbenchError(f"{directory} cannot be used: {error.strerror}.") from error
    checksum_lines: list[str] = []
    try:
        for name, sha256 in files.values():
            progress(len(checksum_lines), len(files))
            write_file_atomically(directory / name, case.read_file(sha256))
            checksum_lines.append(f"{sha256}  {name}\n")
        write_file_atomically(directory / CHECKSUM_FILE_NAME, "".join(checksum_lines).encode())
    finally:
        if checksum_lines and not case.read_only:
            count_text = (
                format_count(len(checksum_lines), "original") + ", removed ones included," * removed
            )
            case.log_event(f"Exported {count_text} to the folder {directory.name}.")
    return len(checksum_lines)


def _make_safe_file_name(label: str, name: str) -> str:
    """Return a portable file name without path separators or reserved characters."""
    safe_path = PurePath(re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", f"{label} - {name}").strip(". "))
    stem = safe_path.stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    return stem + safe_path.suffix[:10]


def _list_audit_entries(case: Case, snapshot: CaseSnapshot) -> list[AuditEntry]:
    return [entry for entry in case.read_audit_log() if entry.id <= snapshot.entry_id]


def _iter_record_versions[R: Record](
    entries: Sequence[AuditEntry], record_type: type[R]
) -> Iterator[R]:
    """Yield every version of every `record_type` record written by `entries`."""
    for entry in entries:
        rows = (change.after for change in entry.decode_changes())
        yield from decode_records(
            record_type, (row[-1] for row in rows if row and row[0] == record_type.TYPE)
        )
