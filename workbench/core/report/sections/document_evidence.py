"""The evidence for a question about a document itself: its pages and located observations."""

from collections.abc import Iterator, Mapping

from workbench.core.case.cache.page_cache import PageState
from workbench.core.casework import document_observations, evidence, questions
from workbench.core.casework.document_observations import DocumentObservation
from workbench.core.casework.questions import Question
from workbench.core.examination import crops
from workbench.core.messages.inks import INK_LIMITS_MESSAGE
from workbench.core.plots import marks
from workbench.core.plots.marks import Mark, MarkShape
from workbench.core.report.context import ReportContext, ReportSection
from workbench.core.report.document_model import Block, Heading, Text
from workbench.core.report.sections import illustrations, inks
from workbench.core.utils.text import format_count


def build_document_evidence(context: ReportContext, question: Question) -> Iterator[Block]:
    """Yield the question's pages, each observation, and all work on their inks."""
    if context.options.is_short:
        if results := evidence.format_results(context.case, context.snapshot, question):
            yield from map(Text, results)
            yield from (
                Text(note, "quiet") for note in context.take_unprinted([INK_LIMITS_MESSAGE])
            )
        return
    observations_by_number = (
        document_observations.number_observations(context.snapshot, question)
        if context.includes_section(ReportSection.OBSERVATIONS)
        else {}
    )
    if context.includes_section(ReportSection.PICTURES):
        yield from _build_pages(context, question, observations_by_number)
    if observations_by_number:
        yield Heading("Observations")
    for number, observation in observations_by_number.items():
        context.progress(0, 0)
        yield from _build_observation(context, number, observation)
    items = questions.list_items(context.snapshot, question)
    yield from inks.build_ink_evidence(context, {item.document for item in items})


def _build_pages(
    context: ReportContext,
    question: Question,
    observations_by_number: Mapping[str, DocumentObservation],
) -> Iterator[Block]:
    """Yield up to `MAX_PAGES` pages with numbered outlines; marked pages take priority.

    A page that an earlier question printed is repeated only if it has marks.
    """
    snapshot = context.snapshot
    marks_by_page: dict[tuple[str, int], list[Mark]] = {
        (item.document, page_index): []
        for item in questions.list_items(snapshot, question)
        for page_index in range(snapshot.documents[item.document].pages)
    }
    for number, observation in observations_by_number.items():
        marks_by_page[observation.document, observation.page].append(
            Mark(observation.outline, MarkShape.OUTLINE, marks.EXAMINER_COLOUR, number)
        )
    marks_by_page = {
        page_key: page_marks
        for page_key, page_marks in marks_by_page.items()
        if context.take_unprinted([page_key]) or page_marks
    }
    if not marks_by_page:
        return
    prioritized_pages = sorted(marks_by_page, key=lambda page_key: not marks_by_page[page_key])
    omitted_pages = set(prioritized_pages[illustrations.MAX_PAGES :])
    yield Heading("The document")
    if observations_by_number:
        yield Text("Numbers on a page refer to the observations below.", "quiet", keep=True)
    for page_key, page_marks in marks_by_page.items():
        if page_key not in omitted_pages:
            context.progress(0, 0)
            yield illustrations.render_marked_page(
                context,
                PageState.from_snapshot(snapshot, *page_key),
                tuple(page_marks),
                crops.format_page_label(snapshot, *page_key),
            )
    if omitted_pages:
        page_count_text = format_count(len(omitted_pages), "more page")
        yield Text(f"The case file has {page_count_text} for this question.", "quiet")


def _build_observation(
    context: ReportContext, number: str, observation: DocumentObservation
) -> Iterator[Block]:
    snapshot = context.snapshot
    yield Text(f"{number}. {observation.title}", "strong", keep=True)
    citations = document_observations.format_citations(snapshot, observation)
    yield Text(f"{observation.note} {citations}".rstrip(), keep=True)
    if reviewer_note := context.format_reviewer_note(observation):
        yield Text(reviewer_note, "caution", keep=True)
    yield illustrations.render_enlarged_area(
        context,
        PageState.from_snapshot(snapshot, observation.document, observation.page),
        observation.outline,
        document_observations.format_location(snapshot, observation),
    )
