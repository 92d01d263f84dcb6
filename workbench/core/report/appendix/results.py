"""Appendix of automated results: error rates, rankings, every run, and the methods."""

from collections.abc import Iterator

from workbench import __version__
from workbench.core.case import comparisons, grouping_runs, runs
from workbench.core.case.cache.feature_cache import create_case_method, get_pipeline_version
from workbench.core.case.comparisons import Comparison
from workbench.core.case.grouping_runs import GroupingRun
from workbench.core.case.records import Sample
from workbench.core.case.runs import IdentificationResult, IdentificationRun
from workbench.core.casework import evidence, questions
from workbench.core.casework.checks.disclosures import strip_advice
from workbench.core.identification import messages
from workbench.core.identification.base import Ranking
from workbench.core.identification.method_statement import ModelArtifact
from workbench.core.identification.registry import DEFAULT_METHOD_NAME, load_method_class
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.report.appendix.error_rates import build_error_rates
from workbench.core.report.appendix.votes import build_vote_illustration, build_vote_table
from workbench.core.report.context import (
    AnyRun,
    ReportContext,
    ReportSection,
    get_all_runs,
)
from workbench.core.report.document_model import (
    Block,
    CellContent,
    Heading,
    Text,
    create_bullet_list,
    create_key_value_table,
    create_table,
)
from workbench.core.report.sections.automated_results import findings
from workbench.core.utils.text import format_count, format_list
from workbench.core.vocabulary import Role

# Enough to show the margin of the top-ranked writer. The CSV export lists all writers.
_TOP_WRITER_COUNT = 5
# Results for further samples appear only in the CSV export.
_MAX_LISTED_SAMPLES = 30
_MAX_LISTED_EXHIBITS = 100
# A page of votes takes half a sheet per method. The GUI shows the votes for the other samples.
_MAX_ILLUSTRATED_SAMPLES = 3
_RANKING_HEADINGS = ("Rank", "Known writer", "Score", "Likelihood ratio", "In words")
_SampleResult = tuple[Sample, IdentificationResult]


def build_results_appendix(context: ReportContext) -> Iterator[Block]:
    """Yield the appendix; every run is listed even if the results section is disabled."""
    if get_all_runs(context.snapshot) and _should_show_results(context):
        yield from build_error_rates(context)
        current_results = _list_current_results(context)
        yield from _build_current_rankings(context, current_results)
        yield from _build_population_notes(context, current_results)
    yield from build_run_history(context)


def _should_show_results(context: ReportContext) -> bool:
    visibility = context.snapshot.visibility
    return context.includes_section(ReportSection.RESULTS) and visibility.can_see_results


def build_run_history(context: ReportContext) -> Iterator[Block]:
    """Yield a table of every run, and the methods and software that they used."""
    all_runs, show_results = get_all_runs(context.snapshot), _should_show_results(context)
    if not all_runs:
        return
    yield Heading("Every run")
    yield Text(
        f"The program made {format_count(len(all_runs), 'run')} in this case. A run cannot be "
        f"deleted, so "
        "this is every one, whatever it showed. Each names exhibits and writers as they then were.",
        keep=True,
    )
    yield create_table(
        (2.9, 4.6),
        ("When and how", "What it found, and whether it still stands"),
        (_build_run_row(context, run, show_results=show_results) for run in all_runs),
    )
    yield Heading("Methods and software")
    yield create_key_value_table(_describe_software(context, all_runs))


def _list_current_results(context: ReportContext) -> list[_SampleResult]:
    item_lists = (findings.get_searched_items(context, question) for question in context.questions)
    return [
        (sample, result)
        for sample in dict.fromkeys(item for items in item_lists for item in items)
        for result in context.get_latest_results(sample)
        if not result.stale_reason
    ]


def _build_population_notes(context: ReportContext, results: list[_SampleResult]) -> Iterator[Text]:
    """Yield the exhibits of each reference population that was taken from the case."""
    snapshot = context.snapshot
    for sample_ids in dict.fromkeys(result.ranking.reference for _, result in results):
        if samples := questions.get_existing_samples(snapshot, sample_ids):
            sample_labels = questions.format_sample_labels(
                snapshot, questions.sort_samples(snapshot, samples), _MAX_LISTED_EXHIBITS
            )
            yield Text(f"The case’s own reference population is {sample_labels}.", "quiet")


def _build_current_rankings(
    context: ReportContext, results: list[_SampleResult]
) -> Iterator[Block]:
    """Yield the `results` that have at least two writers to rank."""
    current_results = [
        (sample, result) for sample, result in results if len(result.ranking.candidates) > 1
    ]
    if not current_results:
        return
    yield Heading("The current rankings")
    yield Text(
        "The score only puts the writers in order: someone always comes first, even when the "
        "true writer is not among them. The more writers are searched, the greater the chance "
        "that one resembles the writing by accident."
    )
    for sample, result in current_results[:_MAX_LISTED_SAMPLES]:
        yield from _build_ranking(context, sample, result)
    if omitted_count := len(current_results[_MAX_LISTED_SAMPLES:]):
        yield Text(
            f"The results that can be exported from the case hold {omitted_count:,} more.", "quiet"
        )
    methods = (context.get_method(result.run.method) for _, result in current_results)
    if cautions := context.take_unprinted(
        caution
        for method in methods
        if not method.supports_likelihood_ratios
        for caution in method.statement.cautions
    ):
        yield create_bullet_list(cautions)


def _build_ranking(
    context: ReportContext, sample: Sample, result: IdentificationResult
) -> Iterator[Block]:
    run, ranking, highlighted_writers = (
        result.run,
        result.ranking,
        context.get_highlighted_writers(sample),
    )
    listed_candidates = [
        (rank, candidate)
        for rank, candidate in enumerate(ranking.candidates, 1)
        if rank <= _TOP_WRITER_COUNT or candidate.writer in highlighted_writers
    ]
    rows = [
        (
            str(rank),
            candidate.writer,
            f"{candidate.score:z.2f}",
            messages.format_lr_value(candidate.ratio),
            messages.format_verbal_equivalent(candidate.ratio),
        )
        for rank, candidate in listed_candidates
    ]
    yield Text(
        f"{context.snapshot.get_label(sample)}, by “{run.title}” (run "
        f"{_get_run_number(context, run)}): "
        f"{len(rows)} of {format_count(len(ranking.candidates), 'writer')}",
        "strong",
        keep=True,
    )
    if load_method_class(run.method).supports_likelihood_ratios:
        yield create_table((0.7, 2.0, 0.8, 1.5, 3.8), _RANKING_HEADINGS, rows, keep_together=True)
        assistance_notes = filter(
            None,
            (
                evidence.format_unlabeled_contribution(context.snapshot, candidate)
                for _, candidate in listed_candidates
            ),
        )
        yield from (Text(note, "quiet") for note in context.take_unprinted(assistance_notes))
        return
    yield build_vote_table(result, {int(row[0]) for row in rows})
    yield from (
        Text(note, "quiet") for note in context.take_unprinted(map(strip_advice, ranking.notes))
    )
    if sample in context.questioned_samples[:_MAX_ILLUSTRATED_SAMPLES]:
        yield from build_vote_illustration(context, sample, result)


def _get_run_number(context: ReportContext, run: AnyRun) -> int:
    """Return the 1-based number of `run` within its type, as `workbench verify` numbers it."""
    return [stored_run.id for stored_run in context.snapshot.get_records(type(run))].index(
        run.id
    ) + 1


def format_result_status(context: ReportContext, run: IdentificationRun, sample_id: int) -> str:
    """Return whether the result of `run` for `sample_id` is current, stale or superseded."""
    sample = context.snapshot.samples.get(sample_id)
    if sample is None or sample.role != Role.QUESTIONED:
        return "out of date: this is no longer questioned writing"
    if runs.load_result(context.case, context.snapshot, run, sample).stale_reason:
        return "out of date"
    is_latest = any(result.run.id == run.id for result in context.get_latest_results(sample))
    return "current" if is_latest else "replaced by a later run"


def format_historical_label(context: ReportContext, sample_id: int, as_of: int) -> str:
    """Return the sample's label at audit entry `as_of`, noting a later rename or removal."""
    past_snapshot, snapshot = context.load_snapshot_at(as_of), context.snapshot
    old_label = past_snapshot.get_label(past_snapshot.samples[sample_id])
    if sample_id not in snapshot.samples:
        return f"{old_label}, since removed"
    current_label = snapshot.get_label(snapshot.samples[sample_id])
    return old_label if current_label == old_label else f"{old_label} (now {current_label})"


def _build_run_row(context: ReportContext, run: AnyRun, *, show_results: bool) -> list[CellContent]:
    number, details = _get_run_number(context, run), f"Version {run.version}."
    if isinstance(run, IdentificationRun):
        title, result_lines = (
            f"Run {number}: {run.title}",
            _describe_identification(context, run, show_results=show_results),
        )
        details += " " + ", ".join(f"{name} {value}" for name, value in run.settings.items())
    elif isinstance(run, Comparison):
        title, result_lines = (
            f"Comparison {number}",
            _describe_comparison(context, run, show_results=show_results),
        )
    else:
        title, result_lines = (
            f"Grouping {number}",
            _describe_grouping(context, run, show_results=show_results),
        )
    return [[title, Text(f"{run.time}. {details}".strip(), "quiet")], list(result_lines)]


def _describe_identification(
    context: ReportContext, run: IdentificationRun, *, show_results: bool
) -> Iterator[str]:
    yield f"{format_count(run.writers, 'writer')} searched."
    if not show_results:
        sample_labels = format_list(
            format_historical_label(context, sample_id, run.as_of) for sample_id in run.samples
        )
        yield f"Made on {sample_labels}. The results are not shown."
        return
    rankings = list(runs.load_rankings(context.case, run).items())
    # The result of a method that this release lacks is printed with any ratios that it has.
    gives_lr = load_method_class(run.method).supports_likelihood_ratios or any(
        candidate.ratio.log10 is not None
        for _, ranking in rankings
        for candidate in ranking.candidates
    )
    for sample_id, ranking in rankings[:_MAX_LISTED_SAMPLES]:
        label, status = (
            format_historical_label(context, sample_id, run.as_of),
            format_result_status(context, run, sample_id),
        )
        yield f"{label} ({status}): {_summarize_ranking(ranking, gives_lr=gives_lr)}."
    if omitted_count := len(rankings[_MAX_LISTED_SAMPLES:]):
        yield (
            f"The results that can be exported from the case hold "
            f"{format_count(omitted_count, 'more sample')}."
        )


def _summarize_ranking(ranking: Ranking, *, gives_lr: bool) -> str:
    if not ranking.candidates:
        return "nothing to compare it with" if ranking.summary else "no handwriting found"
    top_candidate = ranking.candidates[0]
    if ranking.summary:
        return f"{top_candidate.writer}, ratio {messages.format_lr_value(top_candidate.ratio)}"
    if len(ranking.candidates) == 1:
        ratio_text = f"ratio {messages.format_lr_value(top_candidate.ratio)}"
        return f"{top_candidate.writer}, {ratio_text if gives_lr else 'the only writer'}"
    if not gives_lr:
        return f"first was {top_candidate.writer}"
    reported_candidate = next(
        (candidate for candidate in ranking.candidates if candidate.writer == ranking.supported),
        top_candidate,
    )
    outcome = {
        Outcome.CANDIDATE: "candidate",
        Outcome.NONE: "none of these writers; first was",
        Outcome.INCONCLUSIVE: "inconclusive; first was",
    }[ranking.outcome]
    return (
        f"{outcome} {reported_candidate.writer}, ratio "
        f"{messages.format_lr_value(reported_candidate.ratio)}"
    )


def _describe_comparison(
    context: ReportContext, comparison: Comparison, *, show_results: bool
) -> Iterator[str]:
    past_snapshot = context.load_snapshot_at(comparison.as_of)

    def format_sample(sample_id: int) -> str:
        writer = past_snapshot.get_writer_display_name(past_snapshot.samples[sample_id].writer)
        return format_historical_label(context, sample_id, comparison.as_of) + (
            f" of {writer}" if writer else ""
        )

    pair_label = f"{format_sample(comparison.first)} with {format_sample(comparison.second)}"
    if not show_results:
        yield f"{pair_label}. The result is not shown."
        return
    status = (
        "current"
        if comparisons.is_current(context.case, context.snapshot, comparison)
        else "out of date"
    )
    yield (
        f"{pair_label} ({status}): score {comparison.score:z.2f}, ratio "
        f"{messages.format_lr_value(comparison.ratio)}."
    )
    reasons = (comparison.ratio.withheld or "", *comparison.notes)
    yield from (reason for reason in map(strip_advice, reasons) if not context.is_printed(reason))


def _describe_grouping(
    context: ReportContext, run: GroupingRun, *, show_results: bool
) -> Iterator[str]:
    if not show_results:
        yield "The results are not shown."
        return
    grouping, past_snapshot = (
        grouping_runs.load_grouping(context.case, context.snapshot, run),
        context.load_snapshot_at(run.as_of),
    )
    status = (
        "current"
        if run == context.snapshot.get_latest_record(GroupingRun)
        else "replaced by a later run"
    )
    yield f"{str(grouping).rstrip('.')} ({'out of date' if grouping.stale_reason else status})."
    for number, group in enumerate(grouping.groups[:_MAX_LISTED_SAMPLES], 1):
        sample_labels = format_list(
            past_snapshot.get_label(past_snapshot.samples[sample_id])
            for sample_id in sorted(group.samples)
        )
        min_lr_suffix = (
            f"; weakest ratio {messages.format_lr_value(group.weakest)}" if group.weakest else ""
        )
        yield f"Group {number}: {sample_labels}{min_lr_suffix}."


def _describe_software(
    context: ReportContext, all_runs: list[AnyRun]
) -> Iterator[tuple[str, CellContent]]:
    """Yield (label, value) rows for the methods, models and software that `all_runs` used."""
    runs_by_method_version = {(_get_method_name(run), run.version): run for run in all_runs}
    for name in dict.fromkeys(name for name, _ in runs_by_method_version):
        yield load_method_class(name).title, load_method_class(name).summary
    fitted_parts: dict[ModelArtifact, None] = {}
    for (name, version), run in runs_by_method_version.items():
        method = create_case_method(context.case, context.load_snapshot_at(run.as_of), name)
        if get_pipeline_version(method) == version:
            fitted_parts |= dict.fromkeys(method.statement.artifacts)
    for part in fitted_parts:
        yield part.label, [part.name, Text(part.sha256, "hash")]
    software_versions = list(
        dict.fromkeys(context.audit_entries[run.as_of].software for run in all_runs)
    )
    versions_suffix = f" The runs were made by {format_list(software_versions)}." * (
        software_versions != [__version__]
    )
    yield "Program", f"Handwriting Workbench {__version__}.{versions_suffix}"
    environments = [run.environment for run in all_runs if run.environment]
    network_hashes = dict.fromkeys(
        sha256 for environment in environments for sha256 in environment.networks.values()
    )
    if network_hashes:
        yield "Neural networks (SHA-256)", [Text(sha256, "hash") for sha256 in network_hashes]


def _get_method_name(run: AnyRun) -> str:
    return DEFAULT_METHOD_NAME if isinstance(run, GroupingRun) else run.method
