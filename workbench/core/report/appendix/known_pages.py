"""Every page of known writing, at the largest size that fits the paper, up to life size."""

from collections.abc import Iterator
from functools import partial

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.records import Sample
from workbench.core.casework.questions import format_sample_labels
from workbench.core.examination import crops
from workbench.core.plots.marks import REGION_COLOUR, Mark, MarkShape
from workbench.core.report.context import ReportContext, ReportSection
from workbench.core.report.document_model import Block, Picture, Text
from workbench.core.report.sections import illustrations
from workbench.core.utils.parallel import threaded_map
from workbench.core.vocabulary import Role


def build_known_pages_appendix(context: ReportContext) -> Iterator[Block]:
    if not context.includes_section(ReportSection.KNOWN_PAGES):
        return
    snapshot = context.snapshot
    samples_by_page: dict[PageState, list[Sample]] = {}
    for sample in snapshot.get_sorted_samples(Role.KNOWN):
        for extent in snapshot.get_extents(sample):
            state = PageState.from_snapshot(snapshot, sample.document, extent.page_index)
            samples_by_page.setdefault(state, []).append(sample)
    if samples_by_page:
        yield Text("Blank margins are left off. Regions are outlined.", "quiet", keep=True)
        pages = list(samples_by_page.items())
        yield from threaded_map(partial(_render_page, context), pages, context.progress)


def _render_page(context: ReportContext, page: tuple[PageState, list[Sample]]) -> Picture:
    """Render a page, with a numbered outline for each region, whatever its role."""
    (state, known_samples), snapshot = page, context.snapshot
    regions = [
        sample
        for sample in snapshot.get_document_samples(state.document_sha256)
        if sample.outline and sample.page == state.page_index
    ]
    page_label = crops.format_page_label(snapshot, state.document_sha256, state.page_index)
    roles = (
        context.format_role_assignment(sample) for sample in known_samples if not sample.outline
    )
    caption_parts, marks = [", ".join((page_label, *roles))], []
    for number, region in enumerate(regions, 1):
        marks.append(Mark(region.outline or (), MarkShape.OUTLINE, REGION_COLOUR, str(number)))
        label = format_sample_labels(snapshot, [region])
        caption_parts.append(f"{number}: {label}, {context.format_role_assignment(region)}")
    return illustrations.render_marked_page(
        context, state, tuple(marks), "; ".join(caption_parts), illustrations.FULL_PAGE_SIZE_MM
    )
