"""Ink comparisons, figures and auxiliary images."""

from collections.abc import Collection, Iterator

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.cache.page_images import encode_png
from workbench.core.case.inks.records import AuxiliaryImage, Figure, InkComparison
from workbench.core.casework import disclosure
from workbench.core.examination import crops
from workbench.core.examination.inks import auxiliary_images, comparisons, figures
from workbench.core.features.ink_colors import AREA_NAMES
from workbench.core.imaging.color.recipe import format_box
from workbench.core.messages.inks import INK_LIMITS_MESSAGE, INK_METHOD_MESSAGE
from workbench.core.plots.marks import EXAMINER_COLOUR, Mark, MarkShape
from workbench.core.report.context import ReportContext, ReportSection
from workbench.core.report.document_model import Block, Heading, Picture, Text
from workbench.core.report.sections.illustrations import render_marked_page
from workbench.core.utils.geometry import Box
from workbench.core.utils.text import format_list

_MAX_PLATE_HEIGHT_MM = 170


def build_ink_evidence(context: ReportContext, documents: Collection[str]) -> Iterator[Block]:
    """Yield the ink comparisons, figures and images of `documents` that are not yet printed.

    The full report always has the comparisons and images; figures are printed with the charts.
    """
    if context.options.is_short:
        return

    def take_records[R: (InkComparison, Figure, AuxiliaryImage)](record_type: type[R]) -> list[R]:
        records = context.snapshot.get_records(record_type)
        return context.take_unprinted(record for record in records if record.document in documents)

    for comparison in take_records(InkComparison):
        context.progress(0, 0)
        yield from _build_comparison(context, comparison)
    if removed_comparisons := context.take_unprinted(_list_removed_comparisons(context, documents)):
        outcomes = (
            f"{comparison.title.lower()} ({comparison.outcome_text})"
            for comparison in removed_comparisons
        )
        yield Text(
            f"Made and then removed or undone: {format_list(outcomes, len(removed_comparisons))}."
        )
    for figure in take_records(Figure) if context.includes_section(ReportSection.CHARTS) else ():
        context.progress(0, 0)
        yield from _build_figure(context, figure)
    if images := take_records(AuxiliaryImage):
        yield Heading("Attached images")
        yield Text("They entered no comparison by the program.", "quiet", keep=True)
        for image in images:
            page_label = crops.format_page_label(context.snapshot, image.document, image.page)
            registration = auxiliary_images.format_registration(image)
            yield Text(f"{image.title} of {page_label}, {registration}. SHA-256:", keep=True)
            yield Text(image.sha256, "hash")


def build_inks_section(context: ReportContext) -> Iterator[Block]:
    """Yield the ink comparisons, figures and images that were printed under no question."""
    if blocks := list(build_ink_evidence(context, context.snapshot.documents)):
        yield Heading("Inks and figures", 1)
        yield from blocks


def _build_comparison(context: ReportContext, comparison: InkComparison) -> Iterator[Block]:
    case, snapshot = context.case, context.snapshot
    state = PageState.from_snapshot(snapshot, comparison.document, comparison.page)
    page_label = crops.format_page_label(snapshot, comparison.document, comparison.page)
    yield Heading(f"{comparison.title}, on {page_label}")
    yield Text(
        f"{comparisons.format_ink_comparison(comparison)} "
        f"{context.format_reviewer_note(comparison)}".strip(),
        keep=True,
    )
    if not comparisons.is_comparison_current(case, snapshot, comparison):
        yield Text(
            "Repeated on the page as it is now corrected and analysed, this comparison has another "
            "outcome or none.",
            "caution",
            keep=True,
        )
    areas = dict(zip(AREA_NAMES, comparison.outlines, strict=True))
    yield render_marked_page(
        context,
        state,
        tuple(
            Mark(outline, MarkShape.OUTLINE, EXAMINER_COLOUR, name)
            for name, outline in areas.items()
        ),
        "; ".join(
            f"{name} is {format_box(Box.from_points(outline))}" for name, outline in areas.items()
        ),
    )
    for message in context.take_unprinted([INK_METHOD_MESSAGE, INK_LIMITS_MESSAGE]):
        yield Text(message, "quiet")


def _list_removed_comparisons(
    context: ReportContext, documents: Collection[str]
) -> list[InkComparison]:
    snapshot = context.snapshot
    current_ids = {comparison.id for comparison in snapshot.get_records(InkComparison)}
    all_comparisons = disclosure.list_historical_records(context.case, snapshot, InkComparison)
    return [
        comparison
        for comparison in snapshot.visibility.filter_records(InkComparison, all_comparisons)
        if comparison.id not in current_ids and comparison.document in documents
    ]


def _build_figure(context: ReportContext, figure: Figure) -> Iterator[Block]:
    snapshot = context.snapshot
    yield Heading(figure.title)
    if figure.caption:
        yield Text(figure.caption, keep=True)
    yield Picture.fit_to_size(
        encode_png(figures.render_figure_plate(context.case, snapshot, figure)),
        figure.title,
        height_mm=_MAX_PLATE_HEIGHT_MM,
        caption=f"{figures.format_legend(snapshot, figure)} "
        f"{context.format_reviewer_note(figure)}".strip(),
    )
