"""Ink comparisons in a case."""

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.inks import computation
from workbench.core.case.inks.records import InkComparison
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import crops
from workbench.core.examination.crops import Crop
from workbench.core.examination.inks.numbering import get_next_number
from workbench.core.messages.base import Message
from workbench.core.messages.inks import InkRefusal, format_ink_result


def compare_inks(case: Case, area_a: Crop, area_b: Crop) -> InkComparison | Message:
    """Compare the inks of two areas and store the result, or return an `InkRefusal` message."""
    document, page = area_a.document, area_a.page
    if (document, page) != (area_b.document, area_b.page):
        return InkRefusal.DIFFERENT_SCANS.create()
    snapshot = case.get_snapshot()
    meter = computation.load_meter(case, PageState.from_snapshot(snapshot, document, page))
    result = meter.compare_areas(area_a.outline, area_b.outline)
    if result.refusal:
        return result.refusal
    assert result.distance is not None, "a result without a refusal has a distance"
    with case.begin_transaction("") as transaction:
        comparison = transaction.add_record(
            InkComparison(
                document=document,
                page=page,
                number=get_next_number(transaction, InkComparison),
                outlines=(area_a.outline, area_b.outline),
                distance=result.distance,
                threshold=result.threshold,
                as_of=snapshot.entry_id,
                version=computation.INK_COMPARISON_VERSION,
            )
        )
        transaction.message = f"Made {_format_audit_clause(snapshot, comparison)}"
        return comparison


def remove_ink_comparison(case: Case, comparison: InkComparison) -> None:
    message = f"Removed {_format_audit_clause(case.get_snapshot(), comparison)}"
    with case.begin_transaction(message) as transaction:
        transaction.remove_record(comparison.id)


def get_area_crops(comparison: InkComparison) -> list[Crop]:
    """Return the crops of areas A and B."""
    return [Crop(comparison.document, comparison.page, outline) for outline in comparison.outlines]


def list_ink_comparisons(snapshot: CaseSnapshot, document: str = "") -> list[InkComparison]:
    """Return the ink comparisons on `document`, or on every exhibit, oldest first."""
    return [
        comparison
        for comparison in snapshot.get_records(InkComparison)
        if document in ("", comparison.document)
    ]


def is_comparison_current(case: Case, snapshot: CaseSnapshot, comparison: InkComparison) -> bool:
    """Return whether this release gives the same outcome on the page as it is now corrected.

    The distance is not compared.
    """
    state = PageState.from_snapshot(snapshot, comparison.document, comparison.page)
    result = computation.load_meter(case, state).compare_areas(*comparison.outlines)
    return result.is_distinguishable == comparison.is_distinguishable


def format_ink_comparison(comparison: InkComparison) -> str:
    """Return the outcome of `comparison` as a sentence, with its distance and threshold."""
    return format_ink_result(comparison.distance, comparison.threshold)


def _format_audit_clause(snapshot: CaseSnapshot, comparison: InkComparison) -> str:
    page_label = crops.format_page_label(snapshot, comparison.document, comparison.page)
    return f"{comparison.title.lower()} on {page_label}. {format_ink_comparison(comparison)}"
