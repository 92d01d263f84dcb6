"""Authenticated cache of page analysis results: summaries, thumbnails and layouts."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial

import msgspec

from workbench.core.case.cache import originals, page_images
from workbench.core.case.cache.hmac import compute_tag
from workbench.core.case.case import Case
from workbench.core.case.records import Document, Sample, StoredCorrection
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import cache_tables
from workbench.core.case.storage.sqlite_file import Database
from workbench.core.case.storage.transaction import Transaction
from workbench.core.corrections.correction_types import from_json
from workbench.core.corrections.pipeline import ANALYSIS_VERSION, AnalysedPage, analyse_page
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.pixel_classes import Resolution
from workbench.core.io.scan import Scan
from workbench.core.segmentation import serialization
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.parallel import ProgressCallback, ignore_progress, parallel_map
from workbench.core.utils.text import format_count


@dataclass(frozen=True)
class PageState:
    """A document's page and its corrections: the complete input of page analysis."""

    document_sha256: str
    page_index: int
    corrections: tuple[str, ...] = ()

    @staticmethod
    def from_snapshot(snapshot: CaseSnapshot, document_sha256: str, page_index: int) -> PageState:
        return PageState(
            document_sha256, page_index, snapshot.get_corrections(document_sha256, page_index)
        )

    @property
    def cache_key(self) -> str:
        return "\n".join(
            (f"{ANALYSIS_VERSION} {self.document_sha256} {self.page_index}", *self.corrections)
        )


@dataclass(frozen=True)
class PageSummary:
    """Per-page counts and warnings for list views. The field names are stored as JSON."""

    lines: int
    words: int
    resolution: Resolution
    warnings: tuple[str, ...]
    lapsed: tuple[str, ...] = ()
    """The subset of `warnings` that report stale corrections."""


@dataclass(frozen=True)
class DocumentSummary:
    """Per-document counts and warnings for list views."""

    page_count: int = 0
    line_count: int = 0
    word_count: int = 0
    resolution: str = ""
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " · ".join(filter(None, (self.format_counts(), self.resolution)))

    def format_counts(self) -> str:
        """Return the amount of writing, such as "2 pages, 30 lines, 240 words"."""
        if not self.resolution:
            return "not analysed yet"
        page_texts = [format_count(self.page_count, "page")] if self.page_count > 1 else []
        count_texts = [format_count(self.line_count, "line"), format_count(self.word_count, "word")]
        content_texts = count_texts if self.line_count else ["no handwriting found"]
        return ", ".join(page_texts + content_texts)


@dataclass(frozen=True)
class CachedPage:
    """The cache entry of one page."""

    state: PageState
    summary: PageSummary
    thumbnail: bytes
    serialized_layout: bytes

    @staticmethod
    def from_page(state: PageState, page: AnalysedPage) -> CachedPage:
        """Build the cache entry of a `page` that was analysed in `state`."""
        page_layout = page.page_layout
        return CachedPage(
            state,
            PageSummary(
                len(page_layout.lines),
                len(page_layout.words),
                page_layout.resolution,
                tuple(map(str, page.ink.warnings)),
                tuple(map(str, page.stale_corrections)),
            ),
            page_images.render_thumbnail(page.scan, page_layout.transform),
            serialization.serialize_layout(page_layout),
        )

    def write_rows(self, database: Database) -> None:
        """Write this entry's summary row and page row to `database`."""
        state, summary_json = self.state, msgspec.json.encode(self.summary)
        cache_tables.write_summary(
            database,
            state.document_sha256,
            state.page_index,
            compute_tag(state.cache_key, summary_json),
            summary_json,
        )
        payloads = self.thumbnail, self.serialized_layout
        cache_tables.write_page(
            database,
            state.document_sha256,
            state.page_index,
            compute_tag(state.cache_key, *payloads),
            *payloads,
        )


@lru_cache(maxsize=3)
def load_scan(case: Case, document_sha256: str, page_index: int) -> Scan:
    return originals.open_pages(case, document_sha256).read_page(page_index)


def analyse_from_original(case: Case, state: PageState) -> AnalysedPage:
    """Analyse the page from its original, uncached. The result includes excluded marks."""
    corrections = [from_json(text) for text in state.corrections]
    return analyse_page(
        load_scan(case, state.document_sha256, state.page_index), corrections, state.page_index
    )


def store_page(case: Case, cached_page: CachedPage) -> None:
    """Cache a page, unless its state is outdated or it was purged during analysis."""
    # The cache only affects speed, so a write failure such as a read-only or full disk is ignored.
    with suppress(WorkbenchError), case.write_transaction() as database:
        if is_current_state(database, cached_page.state):
            cached_page.write_rows(database)


def is_current_state(database: Database, state: PageState) -> bool:
    """Return whether the document exists and the page has exactly these corrections."""
    transaction = Transaction(database, "")
    correction_records = transaction.get_document_records(StoredCorrection, state.document_sha256)
    current_corrections = tuple(
        record.correction for record in correction_records if record.page == state.page_index
    )
    return current_corrections == state.corrections and bool(
        transaction.get_document_records(Document, state.document_sha256)
    )


def load_page_layout(case: Case, state: PageState) -> PageLayout:
    return serialization.deserialize_layout(_load_page_row(case, state)[1])


def load_thumbnail(case: Case, state: PageState) -> bytes:
    return _load_page_row(case, state)[0]


def _load_page_row(case: Case, state: PageState) -> tuple[bytes, bytes]:
    """Return the thumbnail and serialised layout, recomputing them if the tag is invalid."""
    with suppress(WorkbenchError), case.read_transaction() as database:
        row = cache_tables.read_page(database, state.document_sha256, state.page_index)
        if row and row[0] == compute_tag(state.cache_key, *row[1:]):
            return row[1:]
    cached_page = _recompute_page(case, state)
    return cached_page.thumbnail, cached_page.serialized_layout


def _recompute_page(case: Case, state: PageState) -> CachedPage:
    cached_page = CachedPage.from_page(state, analyse_from_original(case, state))
    store_page(case, cached_page)
    return cached_page


def load_sample_layouts(case: Case, snapshot: CaseSnapshot, sample: Sample) -> list[PageLayout]:
    """Return one `PageLayout` for each page on which `sample` has handwriting."""
    page_layouts = (
        extent.apply(
            load_page_layout(
                case, PageState.from_snapshot(snapshot, sample.document, extent.page_index)
            )
        )
        for extent in snapshot.get_extents(sample)
    )
    return [layout for layout in page_layouts if layout.lines]


def get_cached_summaries(case: Case, snapshot: CaseSnapshot) -> dict[tuple[str, int], PageSummary]:
    """Return the valid cached summaries by (document SHA-256, page index)."""
    summaries = {}
    with suppress(WorkbenchError), case.read_transaction() as database:
        for document_sha256, page_index, tag, summary_json in cache_tables.read_summaries(database):
            corrections = snapshot.get_corrections(document_sha256, page_index)
            if document_sha256 in snapshot.documents and (
                summary := _decode_verified_summary(
                    document_sha256, page_index, corrections, tag, summary_json
                )
            ):
                summaries[document_sha256, page_index] = summary
    return summaries


# Memoised because the GUI requests every page's summary after every change.
@lru_cache(maxsize=2**15)
def _decode_verified_summary(
    document_sha256: str,
    page_index: int,
    corrections: tuple[str, ...],
    tag: bytes,
    summary_json: bytes,
) -> PageSummary | None:
    if tag != compute_tag(
        PageState(document_sha256, page_index, corrections).cache_key, summary_json
    ):
        return None
    return msgspec.json.decode(summary_json, type=PageSummary)


def load_all_summaries(
    case: Case, snapshot: CaseSnapshot, progress: ProgressCallback = ignore_progress
) -> dict[tuple[str, int], PageSummary]:
    """Return the summary of every decodable page, analysing the uncached ones."""
    cached_summaries = get_cached_summaries(case, snapshot)
    uncached_states = [
        PageState.from_snapshot(snapshot, sha256, page_index)
        for sha256, document in snapshot.documents.items()
        for page_index in range(document.pages)
        if (sha256, page_index) not in cached_summaries
    ]
    new_summaries = parallel_map(
        partial(_compute_summary, case), uncached_states, len(uncached_states), progress
    )
    return cached_summaries | {
        (state.document_sha256, state.page_index): summary
        for state, summary in zip(uncached_states, new_summaries, strict=True)
        if summary
    }


def _compute_summary(case: Case, state: PageState) -> PageSummary | None:
    with suppress(WorkbenchError):
        return _recompute_page(case, state).summary
    return None


def summarize_document(
    summaries: Mapping[tuple[str, int], PageSummary], document: Document
) -> DocumentSummary:
    """Aggregate the entries of `summaries` that belong to `document`."""
    summaries_by_number = {
        page_index + 1: page_summary
        for page_index in range(document.pages)
        if (page_summary := summaries.get((document.sha256, page_index)))
    }
    dpis = {summary.resolution.dpi for summary in summaries_by_number.values()}
    resolutions = {f"{dpi:.0f} dpi" if dpi else "resolution unknown" for dpi in dpis}
    return DocumentSummary(
        document.pages,
        sum(summary.lines for summary in summaries_by_number.values()),
        sum(summary.words for summary in summaries_by_number.values()),
        "mixed resolutions" if len(resolutions) > 1 else "".join(resolutions),
        tuple(
            f"Page {page_number}: {warning}" if document.pages > 1 else warning
            for page_number, summary in summaries_by_number.items()
            for warning in summary.warnings
        ),
    )
