"""Text, tables and exports of a validation, shared by the GUI and the command line."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from math import isfinite
from typing import Any

from workbench.core.evaluation.aggregation import MetricSet, ValidationResult
from workbench.core.evaluation.bootstrap import Estimate
from workbench.core.evaluation.labels import SEARCH_LABELS, VERIFICATION_LABELS, TrialLabels
from workbench.core.evaluation.trials import QueryResult
from workbench.core.messages.lr_format import format_log10_lr
from workbench.core.utils.exports import encode_csv
from workbench.core.utils.text import format_count

# With fewer writers, one additional writer can change a rate by several percentage points.
_MIN_RELIABLE_WRITER_COUNT = 30

TextRows = list[tuple[str, ...]]
"""Table rows as strings; the first row holds the headings."""


def _get_labels(validation: ValidationResult) -> TrialLabels:
    return VERIFICATION_LABELS if validation.is_verification else SEARCH_LABELS


def format_conditions(validation: ValidationResult) -> str:
    """Describe the population and conditions to which the metrics of `validation` apply."""
    trial = validation.trial
    settings = "".join(f", {name} {value}" for name, value in trial.settings.items())
    return (
        f"{trial.population}: {_describe_samples(validation)}. {trial.protocol.explanation} "
        f"Method: {trial.method.title}, version {trial.method.version}{settings}. "
        "A withheld ratio counts as 1. Intervals resample writers."
    )


def _describe_samples(validation: ValidationResult) -> str:
    results, rounds = validation.trial.results, validation.trial.protocol.rounds
    known_counts = format_count_range([len(trial_round.known) for trial_round in rounds])
    if validation.is_verification:
        return (
            f"{format_count(len(results), 'questioned signature')} of "
            f"{format_count(validation.writer_count, 'writer')}, with {known_counts} known "
            "signatures each"
        )
    word_counts = sorted(
        {result.sample.id: result.sample.word_count for result in results}.values()
    )
    writer_counts = format_count_range(
        [len({sample.writer for sample in trial_round.known}) for trial_round in rounds]
    )
    unlabeled_counts = format_count_range([len(trial_round.unlabeled) for trial_round in rounds])
    return (
        f"{len(word_counts):,} questioned samples (median length in words: "
        f"{word_counts[len(word_counts) // 2]}), each searched in {known_counts} known samples by "
        f"{writer_counts} writers, with {unlabeled_counts} unlabeled"
    )


def format_summary(validation: ValidationResult) -> str:
    """Summarise the main metrics in sentences."""
    fractions = {
        name: f"{estimate.count:,} of {estimate.of:,}"
        for name, estimate in validation.overall.estimates.items()
        if estimate.count is not None
    }
    sentences = []
    for template in _get_labels(validation).summaries:
        with suppress(KeyError):
            sentences.append(template.format_map(fractions))
    return " ".join(sentences)


def format_cautions(validation: ValidationResult) -> Iterator[str]:
    """Yield the caveats that must accompany the metrics."""
    yield from validation.trial.cautions
    if validation.writer_count < _MIN_RELIABLE_WRITER_COUNT:
        yield (
            f"With only {format_count(validation.writer_count, 'writer')}, even the intervals "
            f"are rough."
        )
    for reason, count in validation.withhold_reason_counts.most_common(3):
        yield f"Ratio withheld for {count:,} pairs: {reason}"


def build_metrics_table(validation: ValidationResult) -> TextRows:
    """Tabulate each metric with its confidence interval and its counts."""
    rows: TextRows = [("Measure", "Result", "95% interval", "Counted on")]
    labels = _get_labels(validation)
    for name, (label, population, _) in labels.metrics.items():
        if estimate := validation.overall.estimates.get(name):
            basis_text = format_count(len(validation.pairs.is_same_writer), labels.pair_noun)
            if population:
                basis_text = f"{estimate.count:,} of {estimate.of:,} {population}"
            rows.append(
                (
                    label,
                    format_metric_value(name, estimate.value),
                    format_interval(name, estimate),
                    basis_text,
                )
            )
    return rows


def build_bands_table(validation: ValidationResult) -> TextRows:
    """Tabulate the metrics with one column per band of word count, or of known sample count."""
    bands, labels = validation.by_band.values(), _get_labels(validation)
    return [
        (labels.band_heading, *validation.by_band),
        (labels.query_count_heading, *(f"{band.query_count:,}" for band in bands)),
        *(
            (
                label.title + label.qualifier,
                *(format_metric_with_interval(name, band) for band in bands),
            )
            for name, label in labels.metrics.items()
            if name in validation.overall.estimates
        ),
    ]


def build_confusions_table(validation: ValidationResult) -> TextRows:
    """Tabulate the queries in which a wrong writer, or a wrong claim, was favoured."""
    if validation.is_verification:
        return [
            ("Questioned", "Claimed writer", "Truth", "Likelihood ratio"),
            *(
                (
                    result.sample.name,
                    result.writers[0],
                    str(result.sample.truth),
                    format_log10_lr(result.log10_lrs[0]),
                )
                for result in validation.confusions
            ),
        ]
    return [
        ("Questioned", "True writer", "Came first", "True writer's place", "Outcome"),
        *(_format_confusion_row(result) for result in validation.confusions),
    ]


def _format_confusion_row(result: QueryResult) -> tuple[str, ...]:
    return (
        result.sample.name,
        str(result.sample.writer),
        str(result.top_match.writer) if result.top_match else "no handwriting found",
        str(result.true_writer_rank or ("not ranked" if result.is_enrolled else "not enrolled")),
        f"{result.outcome}: {result.supported_writer}"
        if result.supported_writer
        else str(result.outcome),
    )


def export_pairs_csv(validation: ValidationResult) -> bytes:
    """Export every pair as CSV, so that other software can recompute the metrics."""
    is_verification = validation.is_verification
    headings = ("writer", "truth") if is_verification else ("words", "writer", "known_writer")
    rows = (
        (
            result.sample.name,
            result.sample.id,
            *(
                (writer, result.sample.truth)
                if is_verification
                else (result.sample.word_count, result.sample.writer, writer)
            ),
            *map(round_finite, values),
        )
        for result in validation.trial.results
        for writer, *values in zip(
            result.writers, result.scores.tolist(), result.log10_lrs.tolist(), strict=True
        )
    )
    return encode_csv(chain([("questioned", "sample", *headings, "score", "log10_lr")], rows))


def round_finite(value: float) -> float | None:
    """Round `value` to six decimals for a CSV cell; return None if it is not finite."""
    return round(value, 6) if isfinite(value) else None


def to_json_dict(validation: ValidationResult) -> dict[str, Any]:
    """Return the metrics as JSON values: rates from 0 to 1, and None where undefined."""
    trial, labels = validation.trial, _get_labels(validation)
    bands = {name: _metrics_to_dict(band, labels) for name, band in validation.by_band.items()}
    band_keys = {"by_amount": bands}
    if validation.is_verification:
        band_keys = {"by_amount": {}, "by_known": {name.split()[0]: bands[name] for name in bands}}
    return {
        "trial": trial.population,
        "method": trial.method.name,
        "version": trial.method.version,
        "protocol": trial.protocol.name,
        "summary": format_summary(validation),
        "conditions": format_conditions(validation),
        "cautions": list(format_cautions(validation)),
        "document_on_both_sides": trial.has_document_overlap,
        "writers": validation.writer_count,
        "strangers": sum(not result.is_enrolled for result in trial.results),
        **dict.fromkeys(SEARCH_LABELS.metrics),
        **_metrics_to_dict(validation.overall, labels),
        "top_k": validation.top_k_accuracies.tolist(),
        **band_keys,
        "confusions": [
            {
                "file": result.sample.name,
                "sample": result.sample.id,
                "writer": result.sample.writer,
                "first": result.top_match and result.top_match.writer,
                "place": result.true_writer_rank,
                "supported": result.supported_writer,
            }
            for result in validation.confusions
        ],
    }


def _metrics_to_dict(metric_set: MetricSet, labels: TrialLabels) -> dict[str, Any]:
    estimates = metric_set.estimates
    return {
        "questioned": metric_set.query_count,
        **{name: estimates[name].value if name in estimates else None for name in labels.metrics},
        "intervals": {name: asdict(estimate) for name, estimate in estimates.items()},
    }


def format_count_range(counts: list[int]) -> str:
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))


def format_metric_value(name: str, value: float) -> str:
    return f"{value:.3f}" if name.startswith("cllr") else f"{value:.2%}"


def format_interval(name: str, estimate: Estimate) -> str:
    # An EER of 0 is 0 in every resample, so its interval is degenerate and is omitted.
    if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
        return ""
    return (
        f"{format_metric_value(name, estimate.low)} to {format_metric_value(name, estimate.high)}"
    )


def format_metric_with_interval(name: str, metric_set: MetricSet) -> str:
    """Format metric `name` with its interval in parentheses, or a dash if it is absent."""
    if name not in metric_set.estimates:
        return "–"
    estimate = metric_set.estimates[name]
    interval_text = format_interval(name, estimate)
    return format_metric_value(name, estimate.value) + (
        f" ({interval_text})" if interval_text else ""
    )
