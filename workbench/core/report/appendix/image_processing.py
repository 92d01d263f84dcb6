"""Appendix of the processing applied to the images, for reproducibility."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from workbench.core.case.records import StoredCorrection
from workbench.core.corrections.correction_types import from_json
from workbench.core.examination import annotations
from workbench.core.report.context import ReportContext, ReportSection
from workbench.core.report.document_model import (
    Block,
    Heading,
    Text,
    create_bullet_list,
    create_table,
)


def build_corrections_appendix(context: ReportContext) -> Iterator[Block]:
    """Yield the examiner's corrections, transcriptions and image adjustments."""
    snapshot = context.snapshot
    if not context.includes_section(ReportSection.CORRECTIONS):
        return
    descriptions_by_page = defaultdict(list)
    for stored_correction in snapshot.get_records(StoredCorrection):
        descriptions_by_page[stored_correction.document, stored_correction.page].append(
            from_json(stored_correction.correction).format_message()
        )
    yield Text(
        "The program turns each page upright, levels it, evens out its paper, and excludes ruled "
        "lines and machine print before it finds the lines and words. The originals are never "
        "changed. "
        + (
            "The examiner made these corrections on top of that, in this order:"
            if descriptions_by_page
            else "The examiner made no corrections to that."
        )
    )
    if descriptions_by_page:
        yield create_table(
            (1, 4),
            ("Page", "Corrections"),
            (
                (
                    f"{snapshot.documents[sha256].exhibit}, page {page + 1}",
                    [
                        _join_collapsing_repeats(descriptions),
                        *_build_stale_correction_note(context, sha256, page),
                    ],
                )
                for (sha256, page), descriptions in descriptions_by_page.items()
            ),
        )
    if descriptions := annotations.format_annotations(
        context.case, snapshot, context.format_reviewer_note
    ):
        yield Heading("Readings, notes and adjustments")
        yield create_bullet_list(descriptions)


def _build_stale_correction_note(
    context: ReportContext, document: str, page: int
) -> Iterator[Text]:
    if (summary := context.page_summaries.get((document, page))) and summary.lapsed:
        yield Text(f"{len(summary.lapsed)} of these can no longer be applied.", "caution")


def _join_collapsing_repeats(descriptions: list[str]) -> str:
    counts = ((description, len(list(repeats))) for description, repeats in groupby(descriptions))
    return " ".join(
        f"{description} ({count} times)." if count > 1 else f"{description}."
        for description, count in counts
    )
