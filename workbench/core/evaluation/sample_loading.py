"""Loading of manifest rows as page layouts, and extraction of their features."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from workbench.core.corrections.pipeline import analyse_page
from workbench.core.demo import is_synthetic
from workbench.core.embedding.samples import SampleFeatures
from workbench.core.embedding.specimens import Specimen
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import Method
from workbench.core.io import read_pages
from workbench.core.io.manifest import ManifestRow
from workbench.core.segmentation.layout import Line, PageLayout, join_words
from workbench.core.utils.parallel import ProgressCallback, ignore_progress, parallel_map
from workbench.core.vocabulary import Kind, Role, SignatureGroundTruth

SYNTHETIC_PAGE_MESSAGE = (
    "is a synthetic demo page. Pages drawn from fonts say nothing about accuracy."
)


@dataclass(frozen=True, eq=False)
class TrialSample:
    """A sample with a known true writer, usable in any role in a trial."""

    id: int
    """Index among the manifest's rows, or the sample's ID in the case."""
    name: str
    document: str
    writer: str | None
    features: SampleFeatures | None
    """None if no handwriting was found."""
    word_count: int
    kind: Kind = Kind.UNSTATED
    role: Role | None = None
    fold: str | None = None
    group: str | None = None
    sha256: str = ""
    truth: SignatureGroundTruth | None = None


def load_trial_samples(
    rows: Sequence[ManifestRow], method: Method, progress: ProgressCallback = ignore_progress
) -> list[TrialSample]:
    """Load each of `rows` and extract its features with `method`, preserving their order."""
    return [
        TrialSample(
            id=index,
            name=row.path.name,
            document=row.document,
            writer=row.writer,
            features=features,
            word_count=word_count,
            kind=row.kind,
            role=row.role,
            fold=row.fold,
            group=row.group,
            sha256=sha256,
            truth=row.truth,
        )
        for index, (row, (sha256, (features, word_count))) in enumerate(
            zip(rows, map_rows(rows, partial(_extract_row_features, method), progress), strict=True)
        )
    ]


def _extract_row_features(
    method: Method, page_layouts: Sequence[PageLayout]
) -> tuple[SampleFeatures | None, int]:
    return method.extract_features(page_layouts) if page_layouts else None, sum(
        len(page.words) for page in page_layouts
    )


def map_rows[Result](
    rows: Sequence[ManifestRow],
    function: Callable[[list[PageLayout]], Result],
    progress: ProgressCallback = ignore_progress,
) -> list[tuple[str, Result]]:
    """Return the file's SHA-256 and `function(page_layouts)` for each of `rows`.

    Each file is read once, however many rows refer to it. `function` runs in worker processes, and
    receives an empty list for a row without handwriting.
    """
    indices_by_path: dict[Path, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        if row.path not in indices_by_path and not row.path.is_file():
            raise _create_row_error(
                row, "was not found. Paths are taken from the manifest's folder."
            )
        indices_by_path[row.path].append(index)
    rows_per_file = (
        [rows[index] for index in row_indices] for row_indices in indices_by_path.values()
    )
    results_per_file = parallel_map(
        partial(_process_file, function), rows_per_file, len(indices_by_path), progress
    )
    results: dict[int, tuple[str, Result]] = {}
    for row_indices, file_results in zip(indices_by_path.values(), results_per_file, strict=True):
        results.update(zip(row_indices, file_results, strict=True))
    return [results[index] for index in range(len(rows))]


def reload_row(row: ManifestRow, sha256: str) -> list[PageLayout]:
    """Return the page layouts of `row`; raise `WorkbenchError` if its hash is not `sha256`."""
    ((current_sha256, page_layouts),) = _process_file(list, [row])
    if current_sha256 != sha256:
        raise _create_row_error(row, "has changed since it was measured. Validate again.")
    return page_layouts


def _process_file[Result](
    function: Callable[[list[PageLayout]], Result], rows: Sequence[ManifestRow]
) -> list[tuple[str, Result]]:
    try:
        with rows[0].path.open("rb") as file:
            sha256 = hashlib.file_digest(file, "sha256").hexdigest()
            scans = () if is_synthetic(sha256) else read_pages(file)
            pages = [
                analyse_page(scan, page_index=page_index).page_layout
                for page_index, scan in enumerate(scans)
            ]
    except OSError as error:
        raise _create_row_error(rows[0], f"could not be read: {error.strerror}.") from error
    except WorkbenchError as error:
        raise _create_row_error(rows[0], f"was refused. {error}") from error
    if is_synthetic(sha256):
        raise _create_row_error(rows[0], SYNTHETIC_PAGE_MESSAGE)
    return [(sha256, function(list(_select_row_layouts(row, pages)))) for row in rows]


def _select_row_layouts(row: ManifestRow, pages: Sequence[PageLayout]) -> Iterator[PageLayout]:
    if row.page is not None:
        if row.page >= len(pages):
            raise _create_row_error(row, f"has no page {row.page + 1}.")
        pages = [pages[row.page]]
    if row.box and len(pages) > 1:
        raise _create_row_error(
            row, "has several pages. Say in a “page” column which one holds the box."
        )
    for page in pages:
        page_layout = page.clip_to_outline(row.box.corners) if row.box else page
        if page_layout.lines and len(row.text.split()) == 1:
            yield replace(page_layout, lines=(Line((join_words(page_layout.words, row.text),)),))
        elif page_layout.lines:
            yield page_layout


def _create_row_error(row: ManifestRow, cause: str) -> WorkbenchError:
    return WorkbenchError(f"Line {row.line_number} of the manifest: {row.path.name} {cause}")


def read_specimens(
    rows: Sequence[ManifestRow], progress: ProgressCallback = ignore_progress
) -> list[Specimen]:
    """Load the `rows` that contain handwriting, sorted independently of the row order."""
    for row in rows:
        if row.writer is None:
            raise WorkbenchError(f"Line {row.line_number} of the manifest names no writer.")
    loaded_rows = zip(rows, map_rows(rows, list, progress), strict=True)
    sorted_rows = sorted(
        loaded_rows, key=lambda pair: (pair[1][0], pair[0].page or 0, pair[0].box or ())
    )
    # Identical files with different names count as one document.
    document_by_sha256 = {sha256: row.document for row, (sha256, _) in sorted_rows}
    return [
        Specimen(str(row.writer), document_by_sha256[sha256], page_layouts, row.kind)
        for row, (sha256, page_layouts) in sorted_rows
        if page_layouts
    ]
