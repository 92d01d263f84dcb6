"""Imports one writer's samples from another case, without anyone else's writing."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np
from PIL import Image

from workbench.core.case.cache import originals, page_cache
from workbench.core.case.case import Case
from workbench.core.case.enrolment import validate_name
from workbench.core.case.external.lead_search import LeadSearchResult
from workbench.core.case.intake import add_document
from workbench.core.case.records import Document, Sample, StoredCorrection
from workbench.core.case.snapshot import CaseSnapshot, Extent
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.corrections.correction_types import (
    SetLineText,
    SetTexts,
    SetWordText,
    from_json,
)
from workbench.core.errors import WorkbenchError
from workbench.core.io.scan import Scan
from workbench.core.utils.geometry import Box, rasterize_polygon
from workbench.core.utils.text import casefold_name, format_count
from workbench.core.vocabulary import Role


@dataclass(frozen=True)
class _DocumentCopy:
    source: Document
    name: str
    data: bytes
    samples: list[Sample]
    corrections: list[tuple[str, ...]]
    """The corrections as JSON strings, per page."""


def import_writer(case: Case, search_result: LeadSearchResult, writer: str) -> str:
    """Enroll `writer` from the searched collection, and return their name in `case`."""
    source_snapshot = search_result.collection.get_snapshot_for_writers([casefold_name(writer)])
    writers_by_folded_name = {casefold_name(name): name for name in source_snapshot.writers}
    collection_path = search_result.collection.path
    if casefold_name(writer) not in writers_by_folded_name:
        raise WorkbenchError(f"{collection_path.name} has no writer {writer}.")
    writer = writers_by_folded_name[casefold_name(writer)]
    # The same name in two cases is not necessarily the same person.
    name = validate_name(f"{writer} ({collection_path.stem})", "A writer's name")
    search_description = (
        f"among {format_count(search_result.searched_writer_count, 'writer')} "
        f"searched for {search_result.query_label}"
    )
    with case.begin_transaction(
        f"Copied in {name} from {collection_path.name}, found {search_description}."
    ) as transaction:
        for document_copy in _extract_writer_documents(
            search_result.collection, source_snapshot, writer
        ):
            if transaction.get_document_records(Document, compute_sha256(document_copy.data)):
                continue
            source = document_copy.source
            original = io.BytesIO(document_copy.data)
            document = add_document(
                transaction,
                document_copy.name,
                original,
                len(document_copy.corrections),
                Role.KNOWN,
            )
            transaction.update_record(document, form=source.form, synthetic=source.synthetic)
            origin = (
                f"{'Copied' if document.sha256 == source.sha256 else 'Cut'} from {source.exhibit} "
                f"(SHA-256 {source.sha256}) of {collection_path.name}; found {search_description}."
            )
            for sample in document_copy.samples:
                transaction.add_record(
                    replace(
                        sample,
                        document=document.sha256,
                        writer=name,
                        provenance=f"{origin} {sample.provenance}".strip(),
                        collection=collection_path.name,
                        found_among=search_result.searched_writer_count,
                    )
                )
            for page_index, corrections in enumerate(document_copy.corrections):
                for correction_json in corrections:
                    transaction.add_record(
                        StoredCorrection(
                            document=document.sha256, page=page_index, correction=correction_json
                        )
                    )
        if not transaction.changes:
            raise WorkbenchError(f"All the writing of {writer} is in this case already.")
    return name


def _extract_writer_documents(
    collection: Case, source_snapshot: CaseSnapshot, writer: str
) -> Iterator[_DocumentCopy]:
    """Yield each original that only `writer` wrote, and their regions of the others."""
    for sha256 in dict.fromkeys(sample.document for sample in source_snapshot.writers[writer]):
        document, samples = (
            source_snapshot.documents[sha256],
            source_snapshot.get_document_samples(sha256),
        )
        corrections = [
            source_snapshot.get_corrections(sha256, page_index)
            for page_index in range(document.pages)
        ]
        has_whole_document_sample = any(sample.page is None for sample in samples)
        is_sole_writer = has_whole_document_sample and all(
            sample.writer == writer for sample in samples
        )
        is_portable = is_sole_writer and not document.key_sha256
        if is_portable and originals.has_portable_coordinates(collection, sha256):
            data = collection.read_file(sha256)
            yield _DocumentCopy(document, document.name, data, samples, corrections)
            continue
        for sample in (sibling for sibling in samples if sibling.writer == writer):
            for extent in source_snapshot.get_extents(sample):
                data = _mask_outside_extent(
                    page_cache.load_scan(collection, sha256, extent.page_index), extent
                )
                name = f"{PurePath(document.name).stem}, part of page {extent.page_index + 1}.png"
                copied_sample = replace(sample, page=0 if sample.outline else None)
                yield _DocumentCopy(
                    document,
                    name,
                    data,
                    [copied_sample],
                    [_drop_text_corrections(corrections[extent.page_index])],
                )


def _drop_text_corrections(corrections: tuple[str, ...]) -> tuple[str, ...]:
    """Drop transcriptions, which may quote other writing on the page."""
    text_correction_types = SetTexts, SetWordText, SetLineText
    return tuple(
        correction_json
        for correction_json in corrections
        if not isinstance(from_json(correction_json), text_correction_types)
    )


def _mask_outside_extent(scan: Scan, extent: Extent) -> bytes:
    """Return the page as PNG, with everything outside `extent` set to the paper colour.

    The page retains its size, so that the corrections' coordinates stay valid.
    """
    page_box = Box(0, 0, scan.pixels.shape[1], scan.pixels.shape[0])
    mask = rasterize_polygon(extent.included_outline or page_box.corners, page_box)
    for outline in extent.excluded_outlines:
        mask &= ~rasterize_polygon(outline, page_box)
    pixels = scan.pixels.copy()
    pixels[~mask] = np.median(pixels[mask][::16], axis=0) if mask.any() else 255
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", dpi=scan.tagged_dpi)
    return buffer.getvalue()
