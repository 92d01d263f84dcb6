"""Permanently delete a wrongly imported document or auxiliary image from a case file."""

from dataclasses import dataclass

from workbench.core.case import visibility
from workbench.core.case.cache import originals, page_cache
from workbench.core.case.case import Case
from workbench.core.case.inks import computation
from workbench.core.case.inks.records import AuxiliaryImage, Figure
from workbench.core.case.records import Document, Purge, Sample, decode_records
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import (
    audit_log,
    cache_tables,
    file_store,
    purge_cleanup,
    sqlite_file,
)
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.case.storage.transaction import Transaction, create_conflict_error
from workbench.core.case.visibility import REDACTED_FILE_NAME
from workbench.core.casework import disclosure
from workbench.core.casework.case_details import validate_text
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.casework.notes.exemplar_requests import ExemplarRequest
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import casefold_name, format_list

RETAINED_DATA_MESSAGE = (
    "The audit trail is never rewritten. It keeps the file's name and hash, your reason, anything "
    "that was typed about it, and the results of earlier runs."
)
# Long enough that a hash prefix cannot be confused with an exhibit label.
_MIN_HASH_PREFIX_LENGTH = 8


@dataclass(frozen=True)
class StoredOriginal:
    """A document or auxiliary image that is stored in the case file, even if it was removed."""

    record: Document | AuxiliaryImage
    label: str
    file_name: str
    title: str
    reports: tuple[IssuedReport, ...]
    """Reports issued while it was in the case, which may contain its writing."""


def list_stored_originals(case: Case, snapshot: CaseSnapshot) -> list[StoredOriginal]:
    """Return the removed and undone documents, then the exhibits, then the auxiliary images."""
    reports_by_file = _index_reports_by_file(case, snapshot)
    titles = [
        (
            document,
            f"{document.exhibit} · "
            f"{snapshot.visibility.get_file_display_name(document, is_removed=True)} (removed)",
        )
        for document in reversed(disclosure.list_removed_documents(case, snapshot))
    ]
    titles += [
        (document, f"{document.exhibit} · {snapshot.get_file_display_name(document)}")
        for document in snapshot.documents.values()
    ]
    entries: list[tuple[Document | AuxiliaryImage, str, str, str]] = [
        (document, document.exhibit, document.name, title) for document, title in titles
    ]
    document_hashes = {document.sha256 for document, _ in titles}
    attached_hashes = {image.sha256 for image in snapshot.get_records(AuxiliaryImage)}
    for image in _list_stored_images(case, snapshot):
        if image.sha256 not in document_hashes:
            name = image.file_name if snapshot.visibility.can_see_names else REDACTED_FILE_NAME
            suffix = " (removed)" * (image.sha256 not in attached_hashes)
            entries.append((image, image.title, image.file_name, f"{image.title} · {name}{suffix}"))
    return [
        StoredOriginal(record, label, name, title, tuple(reports_by_file.get(record.sha256, ())))
        for record, label, name, title in entries
    ]


def _list_stored_images(case: Case, snapshot: CaseSnapshot) -> list[AuxiliaryImage]:
    """Return the latest attachment of each image file that has not been purged since."""
    images = disclosure.list_historical_records(case, snapshot, AuxiliaryImage)
    return [
        image
        for image in {image.sha256: image for image in images}.values()
        if not disclosure.find_later_purge(snapshot, image, image.sha256)
    ]


def find_stored_original(case: Case, snapshot: CaseSnapshot, name: str) -> StoredOriginal:
    """Return the only original whose label, file name or SHA-256 prefix is `name`."""
    query = casefold_name(name)
    matches = [
        original
        for original in list_stored_originals(case, snapshot)
        if query == casefold_name(original.label)
        or (query == casefold_name(original.file_name) and snapshot.visibility.can_see_names)
        or (len(query) >= _MIN_HASH_PREFIX_LENGTH and original.record.sha256.startswith(query))
    ]
    if not matches:
        raise WorkbenchError(f"The case holds no document with the label, name or hash “{name}”.")
    if len(matches) > 1:
        choices = format_list(
            f"{original.record.sha256[:12]} for {original.title}" for original in matches
        )
        raise WorkbenchError(f"Several documents go by “{name}”. Give its hash: {choices}.")
    return matches[0]


def validate_purge_reason(reason: str) -> str:
    if not (reason := validate_text(reason)):
        raise WorkbenchError("State why the file is being purged.")
    return reason


def purge_document(case: Case, sha256: str, reason: str, *, include_reports: bool = False) -> Purge:
    """Delete a document's original, auxiliary images, dictation texts, records and cached data.

    If `sha256` is that of an auxiliary image, delete only that image and its figures.

    Stored reports that may contain it are deleted too, which requires `include_reports`. No earlier
    transaction can be undone afterwards.
    """
    reason, snapshot = validate_purge_reason(reason), case.get_snapshot()
    original = find_stored_original(case, snapshot, sha256)
    sha256, report_names = (
        original.record.sha256,
        format_list(report.name for report in original.reports),
    )
    if report_names and not include_reports:
        raise WorkbenchError(
            f"{original.label} may be shown in the issued report {report_names}, whose copy in the "
            "case would have to go too. Export that first, and then purge with the reports."
        )
    sqlite_file.require_vacuum_space(case.path)
    sample_ids = [
        sample.id
        for sample in disclosure.list_historical_records(case, snapshot, Sample)
        if sample.document == sha256
    ]
    key_sha256 = original.record.key_sha256 if isinstance(original.record, Document) else ""
    dependent_hashes = [
        *filter(None, [key_sha256]),
        *_list_unshared_image_hashes(case, snapshot, sha256),
        *(
            request.sha256
            for request in snapshot.get_unfiltered_records(ExemplarRequest)
            if sha256 in request.documents
        ),
    ]
    report_clause = f", with the case's copy of the report {report_names}" if report_names else ""
    message = f"Purged {original.label}, with SHA-256 {sha256}{report_clause}. Reason: {reason}"
    with case.begin_transaction(message, AuditEffect.PERMANENT) as transaction:
        if audit_log.read_head(transaction.database) != (snapshot.entry_id, snapshot.last_hash):
            raise create_conflict_error()
        visibility.persist_fallback_codes(transaction)
        transaction.remove_document_records(sha256)
        _remove_attached_copies(transaction, sha256)
        purged_hashes = (
            sha256,
            *dependent_hashes,
            *(file_hash for report in original.reports for file_hash in report.file_hashes),
        )
        for file_hash in purged_hashes:
            file_store.delete_file(transaction.database, file_hash)
        cache_tables.delete_document_rows(transaction.database, sha256, sample_ids)
        purge_record = transaction.add_record(
            Purge(
                document=sha256,
                exhibit=original.label,
                reason=reason,
                time=audit_log.get_timestamp(),
                as_of=snapshot.entry_id,
                files=purged_hashes,
            )
        )
        purge_cleanup.mark_unfinished(transaction.database, purge_record)
    page_cache.load_scan.cache_clear()
    originals.open_pages.cache_clear()
    computation.clear_caches()
    try:
        purge_cleanup.finish_purges(case.path)
    except WorkbenchError as error:
        raise WorkbenchError(
            f"{original.label} was purged, but remnants of it may be left in the file's unused "
            f"space. {error} The purge is finished when the case is next opened."
        ) from error
    return purge_record


def _list_unshared_image_hashes(case: Case, snapshot: CaseSnapshot, sha256: str) -> list[str]:
    """Return the files ever attached to the document `sha256` that no other document needs."""
    other_documents = {
        *snapshot.documents,
        *(document.sha256 for document in disclosure.list_removed_documents(case, snapshot)),
    } - {sha256}
    images = disclosure.list_historical_records(case, snapshot, AuxiliaryImage)
    own_hashes = {image.sha256 for image in images if image.document == sha256}
    shared_hashes = {image.sha256 for image in images if image.document in other_documents}
    return sorted(own_hashes - shared_hashes - other_documents - {sha256})


def _remove_attached_copies(transaction: Transaction, sha256: str) -> None:
    """Remove the auxiliary images, with their figures, whose file is the purged one."""
    for image in transaction.get_records(AuxiliaryImage):
        if image.sha256 == sha256:
            for figure in transaction.get_document_records(Figure, image.document):
                if figure.image_id == image.id:
                    transaction.remove_record(figure.id)
            transaction.remove_record(image.id)


def _index_reports_by_file(case: Case, snapshot: CaseSnapshot) -> dict[str, list[IssuedReport]]:
    """Map each document or image hash to the unpurged reports issued while it was in the case."""
    purged_hashes = disclosure.get_purged_hashes(snapshot)
    active_hashes_by_id: dict[int, str] = {}
    reports_by_file: dict[str, list[IssuedReport]] = {}
    for change in (change for entry in case.read_audit_log() for change in entry.decode_changes()):
        record_type, owner, _, body = change.after or change.before or ("",) * 4
        if change.after is None:
            active_hashes_by_id.pop(change.record, None)
        elif record_type == Document.TYPE:
            active_hashes_by_id[change.record] = owner
        elif record_type == AuxiliaryImage.TYPE:
            active_hashes_by_id[change.record] = decode_records(AuxiliaryImage, [body])[0].sha256
        elif record_type == IssuedReport.TYPE:
            (report,) = decode_records(IssuedReport, [body])
            for sha256 in () if report.sha256 in purged_hashes else {*active_hashes_by_id.values()}:
                reports_by_file.setdefault(sha256, []).append(report)
    return reports_by_file
