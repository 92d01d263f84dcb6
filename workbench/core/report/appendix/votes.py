"""Output of voting methods: the vote count per writer, and the votes marked on the page."""

from collections.abc import Collection, Iterator

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.records import Sample
from workbench.core.case.runs import IdentificationResult
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.vote_locations import locate_votes
from workbench.core.plots import marks
from workbench.core.plots.marks import Mark, MarkShape
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import Block, Text, create_table
from workbench.core.report.sections.illustrations import render_marked_page


def build_vote_table(result: IdentificationResult, ranks: Collection[int]) -> Block:
    """Return the vote counts of the candidates at `ranks`, omitting uninformative scores."""
    votes = result.ranking.votes
    rows = (
        (str(rank), candidate.writer, votes.format_vote_count(candidate.writer) if votes else "")
        for rank, candidate in enumerate(result.ranking.candidates, 1)
        if rank in ranks
    )
    return create_table(
        (0.7, 2.0, 6.1), ("Rank", "Known writer", "Votes"), rows, keep_together=True
    )


def build_vote_illustration(
    context: ReportContext, sample: Sample, result: IdentificationResult
) -> Iterator[Block]:
    """Yield an image of the first page that has votes, with each vote marked."""
    try:
        located_votes = locate_votes(context.case, context.snapshot, result)
    except WorkbenchError:
        yield Text("The votes cannot be placed on the page with this installation.", "quiet")
        return
    if not located_votes or not result.ranking.votes:
        return
    state = PageState.from_snapshot(context.snapshot, sample.document, located_votes[0].page)
    transform = crops.load_page_layout(context.case, state).transform
    vote_marks = tuple(
        Mark(
            crops.convert_to_original(transform, vote.box.corners[2:]),
            MarkShape.LINE,
            marks.PROGRAM_COLOUR,
        )
        if vote.rank == 1
        else Mark(
            crops.convert_to_original(transform, vote.box.corners),
            MarkShape.OUTLINE,
            marks.REGION_COLOUR,
            str(vote.rank),
        )
        for vote in located_votes
        if vote.page == state.page_index
    )
    unit, top_writer = result.ranking.votes.unit, result.ranking.candidates[0].writer
    caption = (
        f"{crops.format_page_label(context.snapshot, state.document_sha256, state.page_index)}: "
        f"an underlined {unit} "
        f"votes for {top_writer}, and a framed one for the writer whose rank it bears, even if "
        "none of these writers wrote it"
    )
    yield render_marked_page(context, state, vote_marks, caption)
