"""Collect the observations, charts and automated results relevant to a question."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from workbench.core.case import comparisons, grouping_runs, runs
from workbench.core.case.case import Case
from workbench.core.case.comparisons import Comparison
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import questions, reviews
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.casework.questions import Question
from workbench.core.examination import crops
from workbench.core.examination.charts import Chart
from workbench.core.examination.inks.comparisons import format_ink_comparison, list_ink_comparisons
from workbench.core.examination.observations import (
    Assessment,
    Observation,
    list_sorted_observations,
)
from workbench.core.identification import messages as identification_messages
from workbench.core.identification.base import Candidate
from workbench.core.identification.registry import load_method_class
from workbench.core.utils.parallel import ProgressCallback, create_stage_progress, ignore_progress
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Kind

_SampleIdSets = tuple[set[int], set[int]]


def list_observations(snapshot: CaseSnapshot, question: Question) -> list[Observation]:
    """Return the observations relevant to `question`, sorted by sample pair and habit."""
    id_sets = _get_sample_id_sets(snapshot, question)
    return [
        observation
        for observation in list_sorted_observations(snapshot)
        if _spans_both_sets(id_sets, (observation.first, observation.second))
    ]


def format_evidence_counts(snapshot: CaseSnapshot, question: Question) -> str:
    """Return observation and chart counts, such as "4 similar, 1 different, 2 charts"."""
    all_observations = list_observations(snapshot, question)
    finding_counts = Counter(
        observation.finding
        for observation in reviews.exclude_reviewer_observations(snapshot, all_observations)
    )
    count_texts = [
        f"{finding_counts[finding]:,} {finding}"
        for finding in Assessment
        if finding_counts[finding]
    ]
    if reviewer_count := len(all_observations) - finding_counts.total():
        count_texts.append(f"{reviewer_count:,} by a reviewer")
    if question_charts := list_charts(snapshot, question):
        count_texts.append(format_count(len(question_charts), "chart"))
    return ", ".join(count_texts) or "Observations and charts are made in the Compare view."


def list_opinion_observations(snapshot: CaseSnapshot, opinion: Opinion) -> list[Observation]:
    """Return the examiner's observations on the sample pairs that `opinion` covers."""
    id_sets = set(opinion.item_ids), set(opinion.reference_ids)
    examiner_observations = reviews.exclude_reviewer_observations(
        snapshot, snapshot.get_records(Observation)
    )
    return [
        observation
        for observation in examiner_observations
        if _spans_both_sets(id_sets, (observation.first, observation.second))
    ]


def list_charts(snapshot: CaseSnapshot, question: Question) -> list[Chart]:
    """Return the charts with crops of both the question's items and its comparison samples."""
    id_sets = _get_sample_id_sets(snapshot, question)

    def iter_sample_ids(chart: Chart) -> Iterable[int]:
        samples = (
            crops.find_crop_sample(snapshot, crop) for row in chart.rows for crop in row.crops
        )
        return (sample.id for sample in samples if sample)

    return [
        chart
        for chart in snapshot.get_records(Chart)
        if _spans_both_sets(id_sets, iter_sample_ids(chart))
    ]


def list_latest_comparisons(snapshot: CaseSnapshot, question: Question) -> list[Comparison]:
    """Return the latest comparison of each relevant sample pair."""
    id_sets = _get_sample_id_sets(snapshot, question)
    relevant_comparisons = (
        comparison
        for comparison in snapshot.get_records(Comparison)
        if _spans_both_sets(id_sets, (comparison.first, comparison.second))
    )
    return list(
        {
            frozenset((comparison.first, comparison.second)): comparison
            for comparison in relevant_comparisons
        }.values()
    )


def list_latest_results(
    case: Case, snapshot: CaseSnapshot, question: Question
) -> list[runs.IdentificationResult]:
    """Return the latest ranking per item and method."""
    if question.kind_spec.comparison_target != ComparisonTarget.WRITERS:
        return []
    item_ids, _ = _get_sample_id_sets(snapshot, question)
    return [
        result
        for result in runs.get_latest_results(case, snapshot)
        if result.ranking.sample in item_ids
    ]


def list_ranking_questions(snapshot: CaseSnapshot) -> list[Question]:
    """Return the questions that compare at least one item with the known writers."""
    return [
        question
        for question in questions.list_questions(snapshot)
        if question.kind_spec.comparison_target == ComparisonTarget.WRITERS
        and questions.list_items(snapshot, question)
    ]


def list_samples_to_rank(
    snapshot: CaseSnapshot, question: Question | None, sample: Sample
) -> list[Sample]:
    """Return the items of `question` to rank together with its item `sample`.

    Signatures and other writing have different propositions, so neither is ranked with the other.
    Without a question, `sample` is ranked alone.
    """
    return [
        item
        for item in (questions.list_items(snapshot, question) if question else [sample])
        if (item.kind == Kind.SIGNATURE) == (sample.kind == Kind.SIGNATURE)
    ]


def count_stale_results(case: Case, snapshot: CaseSnapshot, question: Question) -> int:
    """Count the question's stale likelihood ratio rankings, comparisons and groupings."""
    latest_results = list_latest_results(case, snapshot, question)
    stale_count = sum(
        bool(result.stale_reason)
        for result in latest_results
        if load_method_class(result.run.method).supports_likelihood_ratios
    )
    stale_count += len(_list_stale_comparisons(case, snapshot, question))
    if question.kind_spec.comparison_target == ComparisonTarget.EACH_OTHER and (
        grouping := grouping_runs.get_latest_grouping(case, snapshot)
    ):
        stale_count += bool(grouping.stale_reason)
    return stale_count


def _get_sample_id_sets(snapshot: CaseSnapshot, question: Question) -> _SampleIdSets:
    """Return the ids of the question's items and of the samples they are compared with."""
    item_ids = {sample.id for sample in questions.list_items(snapshot, question)}
    if question.kind_spec.comparison_target == ComparisonTarget.EACH_OTHER:
        return item_ids, item_ids
    return item_ids, {sample.id for sample in questions.list_reference_samples(snapshot, question)}


def _spans_both_sets(id_sets: _SampleIdSets, sample_ids: Iterable[int]) -> bool:
    """Return True if `sample_ids` has two distinct ids, one from each of `id_sets`."""
    unique_ids = set(sample_ids)
    ids_a, ids_b = unique_ids & id_sets[0], unique_ids & id_sets[1]
    return bool(ids_a and ids_b and len(ids_a | ids_b) > 1)


def run_automated_analyses(
    case: Case, selected_questions: Sequence[Question], progress: ProgressCallback = ignore_progress
) -> None:
    """Run and store the analyses that `selected_questions` need, each only once.

    Stale pairwise comparisons are repeated too.
    """
    snapshot = case.get_snapshot()
    tasks: dict[object, Callable[..., object]] = {}
    samples_to_rank: list[Sample] = []

    def schedule_comparison(sample_a: Sample, sample_b: Sample) -> None:
        tasks[frozenset((sample_a.id, sample_b.id))] = partial(
            comparisons.compare_samples, case, sample_a, sample_b
        )

    for question in selected_questions:
        items = questions.list_items(snapshot, question)
        for stale_comparison in _list_stale_comparisons(case, snapshot, question):
            schedule_comparison(
                snapshot.samples[stale_comparison.first], snapshot.samples[stale_comparison.second]
            )
        if question.kind_spec.comparison_target == ComparisonTarget.WRITERS:
            samples_to_rank += items
            tasks[ComparisonTarget.WRITERS] = partial(runs.identify, case, samples=samples_to_rank)
        elif question.kind_spec.comparison_target == ComparisonTarget.EACH_OTHER:
            tasks[ComparisonTarget.EACH_OTHER] = partial(grouping_runs.run_grouping, case)
        elif question.kind_spec.comparison_target == ComparisonTarget.THE_REST:
            for item in items:
                for reference in questions.list_reference_samples(snapshot, question, [item]):
                    tasks[frozenset((item.id, reference.id))] = partial(
                        comparisons.compare_samples, case, item, reference
                    )
    for index, task in enumerate(tasks.values()):
        task(progress=create_stage_progress(progress, index, len(tasks)))


def format_results(case: Case, snapshot: CaseSnapshot, question: Question) -> list[str]:
    """Return the latest automated results as messages, each followed by its notes."""
    if question.kind_spec.concerns_documents:
        return [
            f"{comparison.title}, on {snapshot.documents[item.document].exhibit}: "
            f"{format_ink_comparison(comparison)}"
            for item in questions.list_items(snapshot, question)
            for comparison in list_ink_comparisons(snapshot, item.document)
        ]
    messages = []
    for result in list_latest_results(case, snapshot, question):
        label = snapshot.get_label(snapshot.samples[result.ranking.sample])
        outcome = result.stale_reason or identification_messages.format_outcome(result.ranking)
        messages.append(f"{label}, by “{result.run.title}”: {outcome}")
        messages += [] if result.stale_reason else result.ranking.notes
    if question.kind_spec.comparison_target == ComparisonTarget.EACH_OTHER and (
        grouping := grouping_runs.get_latest_grouping(case, snapshot)
    ):
        messages += (
            [grouping.stale_reason]
            if grouping.stale_reason
            else _format_groups(snapshot, question, grouping)
        )
    for comparison in list_latest_comparisons(snapshot, question):
        samples = questions.get_existing_samples(snapshot, (comparison.first, comparison.second))
        pair_label = " with ".join(
            questions.format_sample_labels(snapshot, [sample]) for sample in samples
        )
        if comparisons.is_current(case, snapshot, comparison):
            messages += [
                f"{pair_label}: likelihood ratio "
                f"{identification_messages.format_lr_message(comparison.ratio)}",
                *comparison.notes,
            ]
        else:
            messages.append(f"{pair_label}: the comparison is out of date.")
    return list(dict.fromkeys(messages))


def _format_groups(
    snapshot: CaseSnapshot, question: Question, grouping: grouping_runs.GroupingResult
) -> list[str]:
    item_ids = {sample.id for sample in questions.list_items(snapshot, question)}

    def format_labels(sample_ids: Iterable[int]) -> str:
        existing_samples = questions.get_existing_samples(snapshot, sample_ids)
        return questions.format_sample_labels(
            snapshot, questions.sort_samples(snapshot, existing_samples)
        )

    messages = [
        f"Group {number}: {format_labels(group.samples)}."
        + (
            f" Weakest ratio: {identification_messages.format_lr_message(group.weakest)}"
            if group.weakest
            else ""
        )
        for number, group in enumerate(grouping.groups, 1)
        if not item_ids.isdisjoint(group.samples)
    ]
    if ungrouped_ids := item_ids.intersection(grouping.alone):
        messages.append(f"In no group: {format_labels(ungrouped_ids)}.")
    return [*messages, grouping_runs.GROUPING_CAVEAT]


def _list_stale_comparisons(
    case: Case, snapshot: CaseSnapshot, question: Question
) -> list[Comparison]:
    latest_comparisons = list_latest_comparisons(snapshot, question)
    return [
        comparison
        for comparison in latest_comparisons
        if not comparisons.is_current(case, snapshot, comparison)
    ]


def format_unlabeled_contribution(snapshot: CaseSnapshot, candidate: Candidate) -> str:
    """Name the unlabeled samples that contributed to `candidate`'s score; empty if none."""
    contributing_samples = questions.sort_samples(
        snapshot, questions.get_existing_samples(snapshot, candidate.helped_by)
    )
    if not contributing_samples:
        return ""
    return (
        f"The score of {candidate.writer} also rests on unlabeled writing that seems to be in that "
        f"hand: {questions.format_sample_labels(snapshot, contributing_samples)}. It is no part "
        f"of the known writing, nor of "
        "the known sample in the ratio."
    )
