"""The automated results for one question, worded for a lay reader."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.core.case import comparisons, grouping_runs, runs
from workbench.core.case.records import Sample
from workbench.core.casework import evidence, opinions, questions
from workbench.core.casework.checks.disclosures import strip_advice
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.casework.questions import Question
from workbench.core.identification import messages
from workbench.core.identification.base import Ranking
from workbench.core.identification.registry import DEFAULT_METHOD_NAME, load_method_class
from workbench.core.likelihood_ratio.decision import STYLE_MISMATCH_MESSAGE
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.report.context import AppendixTitle, ReportContext, ReportSection
from workbench.core.report.document_model import (
    Block,
    Heading,
    Text,
    create_bullet_list,
    create_table,
)
from workbench.core.report.sections.automated_results import linkage
from workbench.core.report.sections.automated_results.contributions import build_contribution_table
from workbench.core.report.sections.automated_results.reported_lr import (
    ReportedLikelihoodRatio,
    group_by_error_rates,
)
from workbench.core.utils.text import format_count

# Above this log10 LR, support is more than weak, so a conflict with an opinion is flagged.
_CONFLICT_LOG10_LR = 1
# Up to this many writers, all ratios are printed. For more, see `_select_reported_ratios`.
_MAX_FULLY_LISTED_WRITERS = 5
_MAX_LISTED_PAIRS = 5
_STALE_COMPARISON_TEXT = (
    "no current result, as the writing or the program has changed since they were compared"
)


def collect_reported_lrs(
    context: ReportContext, question: Question
) -> list[ReportedLikelihoodRatio]:
    """Return the current likelihood ratios printed under `question`, including withheld ones."""
    case, snapshot = context.case, context.snapshot
    if not context.includes_section(ReportSection.RESULTS):
        return []
    reported_lrs = []
    for item in get_searched_items(context, question):
        if (result := _find_lr_result(context, item)) and not result.stale_reason:
            searched_writer_count = len(result.ranking.candidates)
            for writer, ratio in _select_reported_ratios(context, item, result.ranking).items():
                known_ids = tuple(sample.id for sample in snapshot.writers[writer])
                reported_lrs.append(
                    ReportedLikelihoodRatio(
                        result.run.method, ((item.id,), known_ids), ratio, searched_writer_count
                    )
                )
    for comparison in evidence.list_latest_comparisons(context.snapshot, question):
        if comparisons.is_current(case, snapshot, comparison):
            sample_ids = (comparison.first,), (comparison.second,)
            reported_lrs.append(
                ReportedLikelihoodRatio(comparison.method, sample_ids, comparison.ratio)
            )
    if (grouping := _get_latest_grouping(context, question)) and not grouping.stale_reason:
        links = linkage.get_item_links(context, question, grouping).items()
        reported_lrs += [
            ReportedLikelihoodRatio(DEFAULT_METHOD_NAME, ((id_a,), (id_b,)), ratio)
            for (id_a, id_b), ratio in links
        ]
    return reported_lrs


def describe_opinion_conflicts(context: ReportContext, question: Question) -> list[str]:
    """Return a message for each opinion that a current likelihood ratio contradicts."""
    snapshot, reported_lrs = context.snapshot, collect_reported_lrs(context, question)
    messages = []
    for opinion in opinions.list_question_opinions(snapshot, question):
        direction = opinions.compute_opinion_support(snapshot, opinion)
        sign = (direction > 0) - (direction < 0)
        conflicting_lrs = (
            reported_lr
            for reported_lr in reported_lrs
            if -sign * (reported_lr.ratio.log10 or 0) > _CONFLICT_LOG10_LR
        )
        if any(opinion.covers_pair(*reported_lr.sample_ids) for reported_lr in conflicting_lrs):
            messages.append(
                f"The computer comparison points the other way from “{opinion.step.name}” on "
                f"{opinions.format_compared_samples(snapshot, opinion)}."
            )
    return messages


def build_automated_results(context: ReportContext, question: Question) -> Iterator[Block]:
    """Yield the automated results for `question`, with their notes and cautions."""

    def get_label(sample_id: int) -> str:
        return context.snapshot.get_label(context.snapshot.samples[sample_id])

    items = get_searched_items(context, question)
    has_rankings = any(map(context.get_latest_results, items))
    pair_comparisons, grouping = (
        evidence.list_latest_comparisons(context.snapshot, question),
        _get_latest_grouping(context, question),
    )
    if not (has_rankings or pair_comparisons or grouping):
        return
    yield Heading(ReportSection.RESULTS.heading)
    if not context.includes_section(ReportSection.RESULTS):
        yield Text("The program compared this writing. The examiner has left out its results.")
        return
    yield from (
        Text(message, "caution")
        for message in context.take_unprinted(describe_opinion_conflicts(context, question))
    )
    rows = _build_item_rows(context, items) if has_rankings else []
    if len(rows) == 1 == len(items):
        yield from rows[0][1]
    elif rows:
        yield create_table((1, 4), ("Writing", "What the program found"), rows)
    for item in items:
        yield from _build_contribution_tables(context, item)
    for comparison in pair_comparisons:
        pair_label = _format_pair_label(context, [comparison.first], [comparison.second])
        if not comparisons.is_current(context.case, context.snapshot, comparison):
            yield Text(f"{pair_label}: {_STALE_COMPARISON_TEXT}.")
        elif comparison.ratio.log10 is not None:
            yield Text(f"{pair_label}: {format_evidence_weight(comparison.ratio)}.")
            yield from build_contribution_table(
                context,
                comparison.contributions,
                (get_label(comparison.first), get_label(comparison.second)),
            )
    if grouping:
        yield from linkage.build_grouping_results(context, question, grouping)
    if notes := context.take_unprinted_cautions(
        _collect_result_notes(context, question, items, pair_comparisons)
    ):
        yield create_bullet_list(notes)
    if samples_without_rates := _find_samples_without_rates(context, question):
        sample_labels = questions.format_sample_labels(context.snapshot, samples_without_rates)
        yield Text(f"No measured error rates apply to the ratios for {sample_labels}.", "caution")
    if interpretation := context.take_unprinted(_describe_lr_interpretation(context, question)):
        yield Text(" ".join(interpretation), "quiet")


def _build_contribution_tables(context: ReportContext, item: Sample) -> Iterator[Block]:
    """Yield the digits' table of the first writer, and of each writer with an opinion."""
    if not (result := _find_lr_result(context, item)) or result.stale_reason:
        return
    highlighted_writers = context.get_highlighted_writers(item)
    for index, candidate in enumerate(result.ranking.candidates):
        if candidate.ratio.log10 is not None and (
            not index or candidate.writer in highlighted_writers
        ):
            labels = context.snapshot.get_label(item), candidate.writer
            yield from build_contribution_table(context, candidate.contributions, labels)


def get_searched_items(context: ReportContext, question: Question) -> list[Sample]:
    """Return the items of `question` if it compares them with known writers, else []."""
    is_against_writers = question.kind_spec.comparison_target == ComparisonTarget.WRITERS
    return questions.list_items(context.snapshot, question) if is_against_writers else []


def _find_lr_result(context: ReportContext, item: Sample) -> runs.IdentificationResult | None:
    """Return the result for `item` of a method that gives LRs, preferring a current one."""
    results = (
        result
        for result in context.get_latest_results(item)
        if load_method_class(result.run.method).supports_likelihood_ratios
    )
    return min(results, key=lambda result: bool(result.stale_reason), default=None)


def _get_latest_grouping(
    context: ReportContext, question: Question
) -> grouping_runs.GroupingResult | None:
    is_series = question.kind_spec.comparison_target == ComparisonTarget.EACH_OTHER
    return grouping_runs.get_latest_grouping(context.case, context.snapshot) if is_series else None


def _build_item_rows(
    context: ReportContext, items: Sequence[Sample]
) -> list[tuple[Text, list[Text]]]:
    """Return one table row per distinct result text, labelled with the items that have it."""
    items_by_text = defaultdict(list)
    for item in items:
        paragraphs = tuple(
            (text.text, text.look) for text in _build_result_paragraphs(context, item)
        )
        items_by_text[paragraphs].append(item)
    return [
        (
            Text(questions.format_sample_labels(context.snapshot, row_items), "strong"),
            [Text(*paragraph) for paragraph in paragraphs],
        )
        for paragraphs, row_items in items_by_text.items()
    ]


def _build_result_paragraphs(context: ReportContext, item: Sample) -> Iterator[Text]:
    result = _find_lr_result(context, item)
    if not context.get_latest_results(item):
        yield Text("The writers were not ranked for this writing.")
    elif result is None:
        yield Text("Only methods that give no weight of evidence were run.")
    elif result.stale_reason:
        yield Text(f"No current result: the last run is out of date. {result.stale_reason}")
    elif not result.ranking.candidates:
        yield Text(result.ranking.summary or "No handwriting was found.")
    else:
        yield Text(_describe_outcome(result.ranking), "strong")
        ratios_by_writer = _select_reported_ratios(context, item, result.ranking)
        if any(ratio.log10 is not None for ratio in ratios_by_writer.values()):
            yield from (
                Text(f"{writer}: {format_evidence_weight(ratio)}.", "item")
                for writer, ratio in ratios_by_writer.items()
            )
        run_count = sum(
            item.id in run.samples for run in context.snapshot.get_records(runs.IdentificationRun)
        )
        yield Text(
            f"{format_search_size(context, result.ranking)}; {format_count(run_count, 'run')} "
            f"made.",
            "quiet",
        )


def _describe_outcome(ranking: Ranking) -> str:
    if ranking.doubt:
        return f"Inconclusive, as {ranking.doubt}."
    if ranking.summary:
        return ranking.summary
    if ranking.outcome == Outcome.CANDIDATE:
        return f"It points to {ranking.supported}. That is a lead, and not an identification."
    if ranking.outcome == Outcome.NONE:
        return "It points to none of the writers. That does not eliminate any of them."
    if all(candidate.ratio.log10 is None for candidate in ranking.candidates):
        return "It gives no likelihood ratio, and so no evidence either way."
    return "Inconclusive: it does not single out one writer."


def _select_reported_ratios(
    context: ReportContext, item: Sample, ranking: Ranking
) -> dict[str, Ratio]:
    """Return the likelihood ratios to print, by writer.

    For a long ranking, these are the top-ranked writer's, the highest, those of highlighted
    writers, and any above `_CONFLICT_LOG10_LR`, which may contradict an opinion on several writers.
    """
    ratios_by_writer = {candidate.writer: candidate.ratio for candidate in ranking.candidates}
    log10_lrs = {
        writer: ratio.log10 for writer, ratio in ratios_by_writer.items() if ratio.log10 is not None
    }
    if len(ratios_by_writer) <= _MAX_FULLY_LISTED_WRITERS:
        return ratios_by_writer
    selected_writers = {*list(ratios_by_writer)[:1], *context.get_highlighted_writers(item)}
    selected_writers |= {max(log10_lrs, key=log10_lrs.__getitem__)} if log10_lrs else set()
    selected_writers |= {
        writer for writer, log10_lr in log10_lrs.items() if log10_lr > _CONFLICT_LOG10_LR
    }
    return {
        writer: ratio for writer, ratio in ratios_by_writer.items() if writer in selected_writers
    }


def format_evidence_weight(ratio: Ratio) -> str:
    """Format `ratio`, such as "weak support for the same writer (likelihood ratio 5)"."""
    if ratio.log10 is None:
        return "no likelihood ratio is given"
    verbal_equivalent = messages.format_verbal_equivalent(ratio)
    return f"{verbal_equivalent} (likelihood ratio {messages.format_lr_value(ratio)})"


def format_search_size(context: ReportContext, ranking: Ranking) -> str:
    """Return the number of writers searched as text, including those of other cases."""
    external_writer_count = context.snapshot.external_writer_count
    external_suffix = (
        f", some of them picked from {external_writer_count:,} in other cases"
        if external_writer_count
        else ""
    )
    return f"{format_count(len(ranking.candidates), 'writer')} searched{external_suffix}"


def _collect_result_notes(
    context: ReportContext,
    question: Question,
    items: Sequence[Sample],
    pair_comparisons: Sequence[comparisons.Comparison],
) -> Iterator[str]:
    """Yield the reasons for withheld ratios, the runs' notes and the reference populations."""
    snapshot, reported_lrs = context.snapshot, collect_reported_lrs(context, question)
    results = {item.id: _find_lr_result(context, item) for item in items}
    rankings = {
        sample_id: result.ranking
        for sample_id, result in results.items()
        if result and not result.stale_reason
    }
    pairs_by_reason: dict[str, dict[tuple[int, ...], list[int]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for reported_lr in reported_lrs:
        # If a warning made the whole search inconclusive, its outcome text already gives the
        # reason.
        if reported_lr.ratio.withheld and not (
            reported_lr.searched_writer_count and rankings[reported_lr.sample_ids[0][0]].doubt
        ):
            pairs_by_reason[reported_lr.ratio.withheld][reported_lr.sample_ids[0]] += (
                reported_lr.sample_ids[1]
            )
    for reason, withheld_pairs in pairs_by_reason.items():
        pair_labels = "; ".join(
            _format_pair_label(context, *pair)
            for pair in list(withheld_pairs.items())[:_MAX_LISTED_PAIRS]
        )
        overflow_suffix = f"; and {len(withheld_pairs) - _MAX_LISTED_PAIRS:,} more" * (
            len(withheld_pairs) > _MAX_LISTED_PAIRS
        )
        yield f"No ratio is given for {pair_labels}{overflow_suffix}. {strip_advice(reason)}"
    samples_by_note = defaultdict(list)
    for sample_id, ranking in rankings.items():
        for note in ranking.notes if ranking.candidates else ():
            samples_by_note[strip_advice(note)].append(snapshot.samples[sample_id])
    for note, noted_samples in samples_by_note.items():
        sample_labels = questions.format_sample_labels(snapshot, noted_samples)
        is_general = len(noted_samples) == len(items) or context.is_printed(note)
        yield note if is_general else f"On {sample_labels}: {note}"
    current_comparisons = (
        comparison
        for comparison in pair_comparisons
        if comparisons.is_current(context.case, snapshot, comparison)
    )
    yield from (
        strip_advice(note) for comparison in current_comparisons for note in comparison.notes
    )
    populations = dict.fromkeys(
        reported_lr.ratio.population or context.get_method(reported_lr.method).statement.population
        for reported_lr in reported_lrs
        # A search names its population in its notes.
        if reported_lr.ratio.log10 is not None and not reported_lr.searched_writer_count
    )
    yield from (f"Reference population: {population}." for population in populations if population)


def _find_samples_without_rates(context: ReportContext, question: Question) -> list[Sample]:
    """Return the samples with a reported ratio to which no measured error rates apply."""
    snapshot, reported_lrs = context.snapshot, collect_reported_lrs(context, question)
    coverage_maps = (
        group_by_error_rates(context, method_name, reported_lrs)
        for method_name in {reported_lr.method for reported_lr in reported_lrs}
    )
    sample_ids = {
        sample_id
        for coverage_by_rates in coverage_maps
        if None in coverage_by_rates
        for sample_id in coverage_by_rates[None].sample_ids
    }
    return questions.sort_samples(snapshot, questions.get_existing_samples(snapshot, sample_ids))


def _describe_lr_interpretation(context: ReportContext, question: Question) -> Iterator[str]:
    """Yield the interpretation and cautions that each method states for its ratios."""
    numeric_lrs = [
        reported_lr
        for reported_lr in collect_reported_lrs(context, question)
        if reported_lr.ratio.log10 is not None
    ]
    for method_name in dict.fromkeys(reported_lr.method for reported_lr in numeric_lrs):
        statement = context.get_method(method_name).statement
        yield from (statement.lr_meaning, *statement.cautions)
    if any(reported_lr.ratio.capped for reported_lr in numeric_lrs):
        yield "“At least” and “at most” mark a ratio held to what the reference data can support."
    if any(
        reported_lr.ratio.is_style_mismatch and not reported_lr.searched_writer_count
        for reported_lr in numeric_lrs
    ):
        yield STYLE_MISMATCH_MESSAGE
    if any(
        any(group_by_error_rates(context, method_name, numeric_lrs))
        for method_name in {reported_lr.method for reported_lr in numeric_lrs}
    ):
        location = context.format_appendix_reference(AppendixTitle.RESULTS)
        yield f"The program’s measured error rates are in {location}."


def _format_pair_label(context: ReportContext, ids_a: Sequence[int], ids_b: Sequence[int]) -> str:
    """Format two sets of sample ids, such as "Q1 with K2 of Anna"."""
    snapshot = context.snapshot
    samples_a, samples_b = (
        questions.get_existing_samples(snapshot, sample_ids) for sample_ids in (ids_a, ids_b)
    )
    writer_suffix = f" of {samples_b[0].writer}" if samples_b[0].writer else ""
    writer_suffix *= len({sample.writer for sample in samples_b}) == 1
    return (
        f"{questions.format_sample_labels(snapshot, samples_a)} with "
        f"{questions.format_sample_labels(snapshot, samples_b, 3)}{writer_suffix}"
    )
