"""Analyses the pages of the files being imported. A file that fails does not stop the rest."""

from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, islice
from pathlib import Path

from workbench.core.case import file_access
from workbench.core.case.cache.feature_cache import (
    extract_serialized_features,
)
from workbench.core.case.cache.page_cache import CachedPage, PageState
from workbench.core.case.cache.word_index import WordIndexExtractor
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import Extent, compute_extents
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import FeatureExtractor, Method
from workbench.core.io import PageReader, translate_system_errors
from workbench.core.io.errors import OutOfMemoryError
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import (
    ProgressCallback,
    WorkerStoppedError,
    isolated_map,
    parallel_map,
)


@dataclass(frozen=True)
class IntakeFile:
    """A validated file with the samples requested from it."""

    path: Path
    sha256: str
    size_and_mtime: tuple[int, int]
    uses_legacy_coordinates: bool
    """Whether the case once contained this file with coordinates stored by release 0.1.0."""
    page_count: int
    samples: tuple[Sample, ...]
    is_new: bool
    metadata: Mapping[str, str]
    decryption_key: bytes = field(repr=False)

    @property
    def pending_page_count(self) -> int:
        return self.page_count if self.is_new else 0


@dataclass(frozen=True)
class _PageTask:
    path: Path
    uses_legacy_coordinates: bool
    decryption_key: bytes = field(repr=False)
    state: PageState
    extents: dict[int, Extent]
    """Extents of the samples that lie only on this page, by index in the file's samples."""


@dataclass(frozen=True)
class PageAnalysis:
    """The cache rows of one page, with features by index in the file's samples."""

    cached_page: CachedPage
    serialized_features: dict[int, list[bytes]]
    """In the order of `list_extractors`."""


def list_extractors(method: Method) -> list[FeatureExtractor]:
    """Return the extractors whose features are cached at import."""
    return [method, WordIndexExtractor()]


def analyse_files(
    method: Method, files: Sequence[IntakeFile], progress: ProgressCallback
) -> Generator[list[PageAnalysis | WorkbenchError]]:
    """Yield the result of each pending page, for one of `files` at a time.

    If a worker is killed, the current file is analysed again alone. It fails only if that kills its
    worker too.
    """
    analyse_page_task = partial(_analyse_page, method)
    pending_files = deque(files)
    try:
        while pending_files:
            page_count = sum(file.pending_page_count for file in pending_files)
            tasks = chain.from_iterable(map(_create_page_tasks, tuple(pending_files)))
            try:
                with closing(
                    parallel_map(analyse_page_task, tasks, page_count, progress)
                ) as results:
                    while pending_files:
                        yield list(islice(results, pending_files[0].pending_page_count))
                        pending_files.popleft()
            except WorkerStoppedError:
                file_tasks = list(_create_page_tasks(pending_files.popleft()))
                try:
                    yield isolated_map(analyse_page_task, file_tasks, progress)
                except WorkerStoppedError:
                    yield [OutOfMemoryError()]
    finally:
        _open_pages.cache_clear()


def _create_page_tasks(file: IntakeFile) -> Iterator[_PageTask]:
    extents_by_page: dict[int, dict[int, Extent]] = defaultdict(dict)
    for sample_index, sample in enumerate(file.samples):
        extents = compute_extents(sample, file.page_count, file.samples)
        if len(extents) == 1:
            extents_by_page[extents[0].page_index][sample_index] = extents[0]
    for page_index in range(file.pending_page_count):
        yield _PageTask(
            file.path,
            file.uses_legacy_coordinates,
            file.decryption_key,
            PageState(file.sha256, page_index),
            extents_by_page[page_index],
        )


@lru_cache(maxsize=1)
def _open_pages(
    path: Path, sha256: str, uses_legacy_coordinates: bool, decryption_key: bytes
) -> PageReader:
    """Open a file's pages. Each process caches its last file, as indexing pages is slow."""
    return file_access.open_pages(
        path, uses_legacy_coordinates=uses_legacy_coordinates, decryption_key=decryption_key
    )


def _analyse_page(method: Method, task: _PageTask) -> PageAnalysis | WorkbenchError:
    try:
        with translate_system_errors():
            return _compute_page_analysis(method, task)
    except WorkbenchError as error:
        # A new error, because the traceback would keep the page's arrays in memory.
        return WorkbenchError(str(error))


def _compute_page_analysis(method: Method, task: _PageTask) -> PageAnalysis:
    state = task.state
    scan = _open_pages(
        task.path, state.document_sha256, task.uses_legacy_coordinates, task.decryption_key
    ).read_page(state.page_index)
    bounds = Box(0, 0, scan.pixels.shape[1], scan.pixels.shape[0])
    for extent in task.extents.values():
        if extent.included_outline and not Box.from_points(extent.included_outline).intersect(
            bounds
        ):
            raise WorkbenchError(f"A box is outside its {bounds.width}×{bounds.height} pixels.")
    page = analyse_page(scan, page_index=state.page_index)
    layouts = {index: extent.apply(page.page_layout) for index, extent in task.extents.items()}
    serialized_features = {
        sample_index: [
            extract_serialized_features(extractor, [layout])
            for extractor in list_extractors(method)
        ]
        for sample_index, layout in layouts.items()
    }
    return PageAnalysis(CachedPage.from_page(state, page), serialized_features)
