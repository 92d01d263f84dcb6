"""Immutable snapshot of a case's records."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from workbench.core.case.records import (
    Document,
    Record,
    Sample,
    StoredCorrection,
    decode_records,
)
from workbench.core.case.storage.fingerprints import hash_pages, serialize_page
from workbench.core.case.visibility import Visibility
from workbench.core.corrections.correction_types import is_text_only
from workbench.core.errors import WorkbenchError
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.geometry import Polygon
from workbench.core.utils.text import natural_sort_key
from workbench.core.vocabulary import Role

ROLE_ORDER = (Role.QUESTIONED, Role.KNOWN, Role.UNLABELED)


@dataclass(frozen=True)
class Extent:
    """The region of one page that belongs to a sample."""

    page_index: int
    included_outline: Polygon | None = None
    excluded_outlines: tuple[Polygon, ...] = ()

    def apply(self, page_layout: PageLayout) -> PageLayout:
        """Return the part of `page_layout` that lies in this extent."""
        if self.included_outline:
            page_layout = page_layout.clip_to_outline(self.included_outline)
        for outline in self.excluded_outlines:
            page_layout = page_layout.exclude_outline(outline)
        return page_layout


def compute_extents(sample: Sample, page_count: int, siblings: Iterable[Sample]) -> list[Extent]:
    """Return the extent of `sample` on each page, minus its narrower `siblings`."""
    if sample.outline:
        return [Extent(sample.page or 0, included_outline=sample.outline)]
    excluded_pages = set()
    outlines_by_page = defaultdict(list)
    for sibling in siblings:
        if sibling.outline:
            outlines_by_page[sibling.page].append(sibling.outline)
        else:
            excluded_pages.add(sibling.page)
    page_indices = (
        [index for index in range(page_count) if index not in excluded_pages]
        if sample.page is None
        else [sample.page]
    )
    return [
        Extent(index, excluded_outlines=tuple(outlines_by_page[index])) for index in page_indices
    ]


class CaseSnapshot:
    """A case's visible records after one audit entry. Get a new one after each transaction."""

    def __init__(
        self,
        entry_id: int,
        last_hash: str,
        rows: Iterable[tuple[str, str]],
        visibility: Visibility | None = None,
    ) -> None:
        self.visibility = visibility or Visibility()
        """The restrictions in force when the snapshot was loaded, even if it is historical."""
        self.entry_id = entry_id
        """Id of the last audit entry that the snapshot reflects."""
        self.last_hash = last_hash
        self._bodies_by_type: dict[str, list[str]] = defaultdict(list)
        self._records_by_type: dict[str, list[Any]] = {}
        for record_type, body in rows:
            self._bodies_by_type[record_type].append(body)
        self.documents = {document.sha256: document for document in self.get_records(Document)}
        self.samples = {sample.id: sample for sample in self.get_records(Sample)}
        if any(sample.document not in self.documents for sample in self.samples.values()):
            raise WorkbenchError("A sample in the case is damaged. Go back to a backup copy of it.")
        self._samples_by_document: dict[str, list[Sample]] = defaultdict(list)
        for sample in self.samples.values():
            self._samples_by_document[sample.document].append(sample)
        self._corrections_by_document: dict[str, list[StoredCorrection]] = defaultdict(list)
        for correction_record in self.get_records(StoredCorrection):
            self._corrections_by_document[correction_record.document].append(correction_record)

    def get_records[R: Record](self, record_type: type[R]) -> list[R]:
        """Return the records of `record_type` that `visibility` allows, oldest first."""
        return self.visibility.filter_records(record_type, self.get_unfiltered_records(record_type))

    def get_unfiltered_records[R: Record](self, record_type: type[R]) -> list[R]:
        """Like `get_records`, but including hidden records, whose contents must not be shown."""
        if record_type.TYPE not in self._records_by_type:
            self._records_by_type[record_type.TYPE] = decode_records(
                record_type, self._bodies_by_type.get(record_type.TYPE, ())
            )
        return self._records_by_type[record_type.TYPE]

    def has_same_records(self, other: CaseSnapshot) -> bool:
        return self._bodies_by_type == other._bodies_by_type

    def get_latest_record[R: Record](self, record_type: type[R]) -> R | None:
        return next(reversed(self.get_records(record_type)), None)

    def get_document_samples(self, document_sha256: str) -> list[Sample]:
        return self._samples_by_document.get(document_sha256, [])

    def get_samples_by_role(self, role: Role) -> list[Sample]:
        return [sample for sample in self.samples.values() if sample.role == role]

    def get_sorted_samples(self, *roles: Role) -> list[Sample]:
        """Return the samples of each of `roles`, sorted by exhibit label within a role.

        The default roles are questioned, known and unlabeled, in that order.
        """
        return [
            sample
            for role in roles or ROLE_ORDER
            for sample in sorted(
                self.get_samples_by_role(role),
                key=lambda sample: natural_sort_key(self.documents[sample.document].exhibit),
            )
        ]

    @cached_property
    def writers(self) -> dict[str, list[Sample]]:
        """Each enrolled writer's samples, by writer name in natural sort order."""
        samples_by_writer = defaultdict(list)
        for sample in self.samples.values():
            if sample.writer:
                samples_by_writer[sample.writer].append(sample)
        return {
            name: samples_by_writer[name]
            for name in sorted(samples_by_writer, key=natural_sort_key)
        }

    @cached_property
    def writers_by_display_name(self) -> dict[str, str]:
        """Writer names by display name, in an order that does not reveal their codes."""
        return self.visibility.index_by_display_name(self.writers)

    @cached_property
    def external_writer_count(self) -> int:
        """Number of writers searched in the other cases that writers were imported from."""
        counts_by_collection: dict[str, int] = defaultdict(int)
        for sample in self.samples.values():
            if sample.writer and sample.collection:
                counts_by_collection[sample.collection] = max(
                    counts_by_collection[sample.collection], sample.found_among
                )
        return sum(counts_by_collection.values())

    def get_corrections(self, document_sha256: str, page_index: int) -> tuple[str, ...]:
        """Return a page's corrections as JSON strings, in replay order."""
        records = self._corrections_by_document.get(document_sha256)
        return (
            tuple(record.correction for record in records if record.page == page_index)
            if records
            else ()
        )

    def get_extents(self, sample: Sample) -> list[Extent]:
        page_count = self.documents[sample.document].pages
        return compute_extents(sample, page_count, self.get_document_samples(sample.document))

    def is_single_writer_confirmed(self, sample: Sample) -> bool:
        """Return whether the examiner's single-writer confirmation of `sample` is current."""
        return bool(sample.one_hand) and sample.one_hand == self.compute_fingerprint(sample)

    def compute_fingerprint(self, sample: Sample, *, with_text: bool = False) -> str:
        """Return a hash that changes whenever the examiner edits the sample's ink or words.

        With `with_text`, it also changes when the examiner edits the transcription.
        """

        def filter_relevant(corrections: Iterable[str]) -> list[str]:
            return [
                correction
                for correction in corrections
                if with_text or not is_text_only(correction)
            ]

        document_sha256 = sample.document
        is_whole_document = (
            len(self._samples_by_document[document_sha256]) == 1 and sample.page is None
        )
        records = self._corrections_by_document.get(document_sha256)
        if is_whole_document and not (
            records and filter_relevant(record.correction for record in records)
        ):
            return document_sha256
        page_texts = (
            serialize_page(
                extent.page_index,
                extent.included_outline,
                extent.excluded_outlines,
                filter_relevant(self.get_corrections(document_sha256, extent.page_index)),
            )
            for extent in self.get_extents(sample)
        )
        return hash_pages(document_sha256, page_texts)

    def get_writer_display_name(self, writer: str | None) -> str:
        """Return the writer's code in blind mode, and otherwise their name."""
        return self.visibility.get_writer_display_name(writer)

    def get_file_display_name(self, document: Document) -> str:
        """Return the document's file name, or a placeholder if blind mode hides it."""
        return self.visibility.get_file_display_name(document)

    def get_label(self, sample: Sample) -> str:
        """Return the sample's label, such as "Q1, page 2, Payee" or "Q1, the rest"."""
        document = self.documents[sample.document]
        label_parts = [document.exhibit]
        if sample.page is not None and (document.pages > 1 or not sample.outline):
            label_parts.append(f"page {sample.page + 1}")
        if sample.name and not self.visibility.should_hide_metadata([sample]):
            label_parts.append(sample.name)
        elif sample.outline:
            region_ids = [
                sibling.id
                for sibling in self.get_document_samples(sample.document)
                if sibling.outline
            ]
            label_parts.append(f"part {region_ids.index(sample.id) + 1}")
        elif any(
            sibling != sample and sample.page in (None, sibling.page)
            for sibling in self.get_document_samples(sample.document)
        ):
            label_parts.append("the rest")
        return ", ".join(label_parts)

    def get_title(self, sample: Sample) -> str:
        """Return the sample's label and file name, with a suffix if it is synthetic."""
        document = self.documents[sample.document]
        file_name = self.get_file_display_name(document)
        suffix = " (synthetic)" if document.synthetic and "synthetic" not in file_name else ""
        return f"{self.get_label(sample)} · {file_name}{suffix}"
