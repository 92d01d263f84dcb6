"""The examiner's suitability assessment of the writing that a question compares."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.core.casework import questions
from workbench.core.casework.notes import suitability
from workbench.core.casework.notes.suitability import Criterion, Suitability
from workbench.core.casework.questions import Question
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import Block, Text, create_table

CRITERIA_DEFINITIONS = " ".join(
    f"{criterion.capitalize()}: {criterion.definition}." for criterion in Criterion
)
_MAX_LISTED_SAMPLES = 30


def format_ratings(assessed: Suitability) -> tuple[str, ...]:
    """Return the rating of each `Criterion`, in order."""
    return tuple(assessed.ratings.get(criterion, "not assessed") for criterion in Criterion)


def build_suitability_table(context: ReportContext, question: Question) -> Iterator[Block]:
    """Yield one row per group of samples with equal assessments, if any sample is assessed."""
    snapshot = context.snapshot
    samples = suitability.list_compared_samples(snapshot, question)
    suitabilities = suitability.get_suitabilities(snapshot)
    if suitabilities.keys().isdisjoint(sample.id for sample in samples):
        return
    samples_by_row = defaultdict(list)
    for sample in samples:
        assessed = suitabilities.get(sample.id, Suitability())
        # The note on a limitation is printed with the conclusion.
        note = "" if assessed.limitation_text else assessed.note
        samples_by_row[format_ratings(assessed), note].append(sample)
    table = create_table(
        (2.6, 1.3, 1.3, 1.4, 2),
        ("Sample", *(criterion.capitalize() for criterion in Criterion)),
        (
            (
                [
                    questions.format_sample_labels(snapshot, group, _MAX_LISTED_SAMPLES),
                    *[Text(note, "quiet")] * bool(note),
                ],
                *ratings,
            )
            for (ratings, note), group in samples_by_row.items()
        ),
        keep_together=True,
    )
    yield table
    yield from (Text(text, "quiet") for text in context.take_unprinted([CRITERIA_DEFINITIONS]))
