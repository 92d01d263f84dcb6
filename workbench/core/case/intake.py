"""Imports documents, one transaction per file, so an interrupted import can resume."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from workbench.core.case import file_access, passwords
from workbench.core.case.cache.feature_cache import (
    create_default_method,
    store_features,
)
from workbench.core.case.cache.page_cache import summarize_document
from workbench.core.case.case import Case
from workbench.core.case.enrolment import (
    format_role,
    generate_exhibit_label,
    resolve_writer,
    validate_name,
)
from workbench.core.case.exhibit_metadata import validate_metadata
from workbench.core.case.file_access import FileAccessError, get_file_name
from workbench.core.case.intake_analysis import (
    IntakeFile,
    PageAnalysis,
    analyse_files,
    list_extractors,
)
from workbench.core.case.records import CustomModel, Document, Sample, encode_record
from workbench.core.case.requests import FileNotice, IntakeRequest
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.legacy_coordinates import find_legacy_documents
from workbench.core.case.storage.transaction import Transaction
from workbench.core.case.visibility import read_restrictions
from workbench.core.demo import is_synthetic
from workbench.core.errors import CancelledError, WorkbenchError
from workbench.core.identification.base import Method
from workbench.core.io import PageReader
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Role

_FILE_CHANGED_MESSAGE = "It changed while it was being added. Add it again."


@dataclass
class IntakeReceipt:
    """The outcome of an import, per file."""

    added: list[Sample] = field(default_factory=list)
    warnings: list[FileNotice] = field(default_factory=list)
    """Warnings about the files that were added."""
    manifest_notices: list[FileNotice] = field(default_factory=list)
    """Notices about a manifest, which the case does not store."""
    skipped: list[FileNotice] = field(default_factory=list)
    refused: list[FileNotice] = field(default_factory=list)
    is_cancelled: bool = False

    def __str__(self) -> str:
        document_count = len({sample.document for sample in self.added})
        parts = [f"Added {format_count(document_count, 'document')}"]
        parts += [f"skipped {len(self.skipped)}"] if self.skipped else []
        parts += [f"refused {len(self.refused)}"] if self.refused else []
        return ("Cancelled. " if self.is_cancelled else "") + ", ".join(parts) + "."


def add(
    case: Case,
    requests: Sequence[IntakeRequest],
    progress: ProgressCallback = ignore_progress,
    *,
    decryption_keys: Mapping[Path, bytes] | None = None,
) -> IntakeReceipt:
    """Import `requests`. An invalid file is reported in the receipt, and the rest are added.

    `decryption_keys` has the keys of password-protected PDFs, from `passwords.derive_keys`.
    """
    receipt = IntakeReceipt()
    with case.write_transaction() as database:
        custom_models = Transaction(database, "").get_records(CustomModel)
        can_see_names = read_restrictions(database).can_see_names
    method = create_default_method(
        case,
        CaseSnapshot(0, "", ((record.TYPE, encode_record(record)) for record in custom_models)),
    )
    try:
        files = list(_inspect_files(case, requests, decryption_keys or {}, receipt, progress))
        # Labels assigned in directory order would reveal each document's writer.
        if not can_see_names:
            files.sort(key=lambda file: file.sha256 if file.samples[0].writer else "")
        step_id = None
        with closing(analyse_files(method, files, progress)) as results:
            for file, analyses in zip(files, results, strict=True):
                try:
                    step_id = _store_file(case, method, file, analyses, receipt, step_id)
                except FileAccessError as error:
                    receipt.refused.append(FileNotice(get_file_name(file.path), str(error)))
    except CancelledError:
        receipt.is_cancelled = True
    return receipt


def _inspect_files(
    case: Case,
    requests: Sequence[IntakeRequest],
    decryption_keys: Mapping[Path, bytes],
    receipt: IntakeReceipt,
    progress: ProgressCallback,
) -> Iterator[IntakeFile]:
    """Validate and hash each requested file, and record rejections in `receipt`."""
    requests_by_path = defaultdict(list)
    receipt.manifest_notices += dict.fromkeys(
        request.manifest_notice for request in requests if request.manifest_notice
    )
    for request in requests:
        if request.skip_reason:
            receipt.skipped.append(FileNotice(get_file_name(request.path), request.skip_reason))
            continue
        if request.role == Role.KNOWN:
            validate_name(request.writer, "A writer's name")
        requests_by_path[request.path].append(request)
    with case.read_transaction() as database:
        legacy_documents = find_legacy_documents(database)
    seen_hashes = set()
    for path, file_requests in requests_by_path.items():
        progress(0, 0)
        decryption_key = decryption_keys.get(path, b"")
        try:
            with file_access.open_file(path) as original:
                size_and_mtime, page_count = (
                    file_access.get_size_and_mtime(original),
                    len(PageReader(original, decryption_key=decryption_key)),
                )
                sha256 = file_access.compute_file_sha256(original)
            metadata = validate_metadata(file_requests[0].metadata)
            samples = tuple(
                _create_sample(request, sha256, page_count) for request in file_requests
            )
        except WorkbenchError as error:
            receipt.refused.append(FileNotice(get_file_name(path), str(error)))
            continue
        with case.read_transaction() as database:
            is_new = sha256 not in seen_hashes and not Transaction(
                database, ""
            ).get_document_records(Document, sha256)
        seen_hashes.add(sha256)
        yield IntakeFile(
            path,
            sha256,
            size_and_mtime,
            sha256 in legacy_documents,
            page_count,
            samples,
            is_new,
            metadata,
            decryption_key,
        )


def _create_sample(request: IntakeRequest, sha256: str, page_count: int) -> Sample:
    page_index = request.page
    if page_index is None and request.outline:
        if page_count > 1:
            raise WorkbenchError(f"It has {page_count} pages, so its box needs a “page” too.")
        page_index = 0
    if page_index is not None and page_index >= page_count:
        raise WorkbenchError(f"It has no page {page_index + 1}.")
    return Sample(
        document=sha256,
        role=request.role,
        writer=request.writer,
        page=page_index if request.outline or page_count > 1 else None,
        outline=request.outline and tuple((float(x), float(y)) for x, y in request.outline),
        kind=request.kind,
        provenance=request.provenance,
        obtained=request.obtained if request.role == Role.KNOWN else "",
    )


def _store_file(
    case: Case,
    method: Method,
    file: IntakeFile,
    results: Sequence[PageAnalysis | WorkbenchError],
    receipt: IntakeReceipt,
    step_id: int | None,
) -> int | None:
    """Store one file in the import's undo step `step_id`, and return the step's id."""
    display_name = get_file_name(file.path)
    analyses = [result for result in results if isinstance(result, PageAnalysis)]
    errors = [result for result in results if isinstance(result, WorkbenchError)]
    with (
        file_access.open_file(file.path) as original,
        case.begin_transaction("", step_id=step_id) as transaction,
    ):
        if file_access.get_size_and_mtime(original) != file.size_and_mtime:
            raise FileAccessError(_FILE_CHANGED_MESSAGE)
        if errors:
            raise FileAccessError(str(errors[0]))
        document = next(iter(transaction.get_document_records(Document, file.sha256)), None)
        if document is None and not file.is_new:
            raise FileAccessError("It is the same as another file that was refused.")
        role = file.samples[0].role
        document = document or add_document(
            transaction, display_name, original, file.page_count, role, file.decryption_key
        )
        if document.sha256 != file.sha256:
            raise FileAccessError(_FILE_CHANGED_MESSAGE)
        if file.is_new:
            document = transaction.update_record(document, **file.metadata)
        added_samples = _add_samples(transaction, document, file, receipt)
        for result in analyses:
            result.cached_page.write_rows(transaction.database)
        if len(added_samples) == len(file.samples):
            _store_sample_features(transaction, method, document, added_samples, analyses)
        roles = dict.fromkeys(format_role(sample.role, sample.writer) for sample in added_samples)
        transaction.message = f"Added {document.exhibit} ({display_name}) as {' and '.join(roles)}."
    receipt.added += added_samples
    summaries = {
        (file.sha256, analysis.cached_page.state.page_index): analysis.cached_page.summary
        for analysis in analyses
    }
    receipt.warnings += [
        FileNotice(display_name, warning)
        for warning in summarize_document(summaries, document).warnings
    ]
    return transaction.step_id or step_id


def add_document(
    transaction: Transaction,
    name: str,
    original: BinaryIO,
    page_count: int,
    role: Role,
    decryption_key: bytes = b"",
) -> Document:
    """Store `original` in the case as a document with a new exhibit label."""
    sha256 = transaction.store_file(original)
    return transaction.add_record(
        Document(
            sha256=sha256,
            name=name,
            size=original.seek(0, os.SEEK_END),
            pages=page_count,
            added=audit_log.get_timestamp(),
            exhibit=generate_exhibit_label(transaction, role),
            synthetic=is_synthetic(sha256),
            key_sha256=passwords.store_key(transaction, sha256, decryption_key),
        )
    )


def _add_samples(
    transaction: Transaction, document: Document, file: IntakeFile, receipt: IntakeReceipt
) -> list[Sample]:
    samples_by_location = {
        (sample.page, sample.outline): sample
        for sample in transaction.get_document_records(Sample, document.sha256)
    }
    added_samples = []
    for new_sample in file.samples:
        new_sample = replace(
            new_sample, writer=resolve_writer(transaction, new_sample.role, new_sample.writer)
        )
        existing_sample = samples_by_location.get((new_sample.page, new_sample.outline))
        if existing_sample is None:
            added_samples.append(transaction.add_record(new_sample))
            samples_by_location[new_sample.page, new_sample.outline] = added_samples[-1]
            continue
        name = get_file_name(file.path)
        # In blind mode, the exhibit label would link this file's name to a writer code.
        is_label_hidden = not read_restrictions(transaction.database).can_see_names
        message = "It is already in the case"
        message += "" if is_label_hidden else f" as {document.exhibit} ({document.name})"
        if (existing_sample.role, existing_sample.writer) == (new_sample.role, new_sample.writer):
            receipt.skipped.append(FileNotice(name, f"{message}."))
        else:
            role_text = (
                "with another role or writer"
                if is_label_hidden
                else format_role(existing_sample.role, existing_sample.writer)
            )
            receipt.refused.append(
                FileNotice(
                    name, f"{message}, {role_text}. Change its role or writer there instead."
                )
            )
    return added_samples


def _store_sample_features(
    transaction: Transaction,
    method: Method,
    document: Document,
    samples: Sequence[Sample],
    analyses: Sequence[PageAnalysis],
) -> None:
    document_snapshot = CaseSnapshot(
        0, "", ((record.TYPE, encode_record(record)) for record in (document, *samples))
    )
    for analysis in analyses:
        for sample_index, serialized in analysis.serialized_features.items():
            sample = samples[sample_index]
            fingerprint = document_snapshot.compute_fingerprint(sample)
            for extractor, data in zip(list_extractors(method), serialized, strict=True):
                store_features(transaction.database, extractor, sample.id, fingerprint, data)
