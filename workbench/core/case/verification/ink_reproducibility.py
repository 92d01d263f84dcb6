"""Recomputes stored ink comparisons and figures from the originals."""

from collections.abc import Iterator

import numpy as np

from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.inks import computation
from workbench.core.case.inks.records import INK_METHOD_VERSION, Figure, InkComparison
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.verification.reproducibility import (
    RerunDifference,
    RerunResult,
    RerunVerdict,
    classify_differences,
    index_releases_by_record,
)
from workbench.core.errors import WorkbenchError
from workbench.core.features.ink_colors import InkColorMeter
from workbench.core.utils.parallel import ProgressCallback

# Another processor rounds some pixels differently. Larger changes than these are disagreements.
_MAX_RELATIVE_DISTANCE_DRIFT, _MAX_LEVEL_DRIFT = 0.1, 0.5


def rerun_ink_records(case: Case, progress: ProgressCallback) -> list[RerunResult]:
    """Recompute every ink comparison and figure, without the stored caches."""
    snapshot, releases = case.get_snapshot(), index_releases_by_record(case)
    records: list[InkComparison | Figure] = [
        *snapshot.get_unfiltered_records(InkComparison),
        *snapshot.get_unfiltered_records(Figure),
    ]
    results = []
    for index, record in enumerate(records):
        progress(index, len(records))
        verdict, reason = _rerun_record(case, snapshot, record)
        visible_reason = reason if snapshot.visibility.can_see_opinions else ""
        results.append(RerunResult(record.title, verdict, visible_reason, releases[record.id]))
    return results


def _rerun_record(
    case: Case, snapshot: CaseSnapshot, record: InkComparison | Figure
) -> tuple[RerunVerdict, str]:
    if record.version not in (computation.INK_COMPARISON_VERSION, INK_METHOD_VERSION):
        return RerunVerdict.NEEDS_RELEASE, f"Its method's version is “{record.version}”."
    try:
        if isinstance(record, Figure):
            return classify_differences(_diff_figure(case, snapshot, record))
        return classify_differences(_diff_comparison(case, record))
    except WorkbenchError as error:
        return RerunVerdict.DISAGREES, str(error)


def _diff_comparison(case: Case, comparison: InkComparison) -> Iterator[RerunDifference]:
    state = PageState.from_snapshot(
        case.get_snapshot(comparison.as_of), comparison.document, comparison.page
    )
    page = page_cache.analyse_from_original(case, state)
    result = InkColorMeter(page.scan, page.page_layout).compare_areas(*comparison.outlines)
    if result.distance is None or result.is_distinguishable != comparison.is_distinguishable:
        yield RerunDifference(
            float("inf"), f"Its outcome is no longer “{comparison.outcome_text}”."
        )
    elif change := abs(result.distance - comparison.distance):
        yield RerunDifference(
            change / (_MAX_RELATIVE_DISTANCE_DRIFT * max(result.distance, result.threshold)),
            f"The distance was {comparison.distance:.1f} and is {result.distance:.1f}.",
        )


def _diff_figure(case: Case, snapshot: CaseSnapshot, figure: Figure) -> Iterator[RerunDifference]:
    pixels = computation.render_adjusted_pixels(case, snapshot, figure)
    digest, block_means = computation.compute_fingerprint(pixels)
    if len(block_means) != len(figure.block_means):
        yield RerunDifference(float("inf"), "It has other colour channels.")
    elif digest != figure.pixel_digest:
        change = float(np.abs(np.subtract(block_means, figure.block_means)).max())
        yield RerunDifference(
            change / _MAX_LEVEL_DRIFT, f"Its pixels differ, by a mean of up to {change:.2f} levels."
        )
