"""Aggregation of a trial's query results into error rates with confidence intervals."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.evaluation import metrics
from workbench.core.evaluation.bootstrap import (
    Estimate,
    WriterBootstrap,
    create_percentile_estimate,
)
from workbench.core.evaluation.trials import QueryResult, Trial
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.utils.arrays import Array, Mask

# Maximum word count of each band: a word, an address line, a short note, and anything longer.
_WORD_COUNT_BANDS = {
    "up to 2 words": 2,
    "3 to 14 words": 14,
    "15 to 39 words": 39,
    "40 or more": np.inf,
}
STRONG_LOG10_LR = 2.0
"""An LR of 100 or 1/100, where "moderately strong" begins on the verbal scale."""
EER_RESAMPLE_COUNT = 200
"""Lower than for other metrics, because each resample of the EER iterates over all pairs."""


@dataclass(frozen=True, eq=False)
class ScoredPairs:
    """Score and LR of every comparison of a questioned sample with a known writer."""

    is_same_writer: Mask
    scores: Array
    log10_lrs: Array
    """0 where withheld, since a withheld LR counts as 1."""
    is_withheld: Mask

    @staticmethod
    def from_results(results: Sequence[QueryResult]) -> ScoredPairs:
        """Concatenate the (sample, writer) pairs of `results`."""
        log10_lrs = np.concatenate([result.log10_lrs for result in results])
        return ScoredPairs(
            np.array(
                [writer == result.sample.writer for result in results for writer in result.writers],
                bool,
            ),
            np.concatenate([result.scores for result in results]),
            np.nan_to_num(log10_lrs),
            np.isnan(log10_lrs),
        )

    @property
    def has_both_classes(self) -> bool:
        return bool(self.is_same_writer.any() and not self.is_same_writer.all())


@dataclass(frozen=True)
class MetricSet:
    """Metrics of a set of query results by name; a metric that is undefined is absent."""

    query_count: int
    estimates: dict[str, Estimate]


@dataclass(frozen=True, eq=False)
class ValidationResult:
    """A trial with its metrics, overall and per band of questioned word count."""

    trial: Trial
    writer_count: int
    overall: MetricSet
    by_band: dict[str, MetricSet]
    pairs: ScoredPairs
    top_k_accuracies: Array
    """Cumulative match curve: fraction of enrolled queries with the true writer in the top k."""
    confusions: list[QueryResult]
    """Results where an enrolled true writer was not first, or another writer was supported."""
    withhold_reason_counts: Counter[str]

    @property
    def is_verification(self) -> bool:
        return self.trial.protocol.is_verification


def aggregate_trial(trial: Trial) -> ValidationResult:
    """Compute all metrics of `trial`, with confidence intervals from a writer bootstrap."""
    results = trial.results
    writers = {str(result.sample.writer) for result in results}
    bootstrap = WriterBootstrap(sorted(writers.union(*(result.writers for result in results))))
    bands: dict[str, list[QueryResult]] = {name: [] for name in _WORD_COUNT_BANDS}
    for result in results:
        band = next(
            name
            for name, max_word_count in _WORD_COUNT_BANDS.items()
            if result.sample.word_count <= max_word_count
        )
        bands[band].append(result)
    ranks = np.array([result.true_writer_rank or 0 for result in results if result.is_enrolled])
    max_writer_count = max(
        len({sample.writer for sample in trial_round.known})
        for trial_round in trial.protocol.rounds
    )
    is_pairwise = trial.protocol.is_pairwise
    return ValidationResult(
        trial=trial,
        writer_count=len(bootstrap.index_by_writer),
        overall=_compute_metrics(results, bootstrap, is_pairwise),
        by_band={
            name: _compute_metrics(band, bootstrap, is_pairwise)
            for name, band in bands.items()
            if band
        },
        pairs=ScoredPairs.from_results(results),
        top_k_accuracies=np.bincount(ranks, minlength=max_writer_count + 1)[1:].cumsum()
        / len(ranks),
        confusions=[
            result
            for result in results
            if (result.is_enrolled and result.true_writer_rank != 1)
            or _supports_wrong_writer(result)
        ],
        withhold_reason_counts=sum(
            (result.withhold_reason_counts for result in results), Counter()
        ),
    )


def _supports_wrong_writer(result: QueryResult) -> bool:
    return result.supported_writer not in (None, result.sample.writer)


def _compute_metrics(
    results: Sequence[QueryResult], bootstrap: WriterBootstrap, is_pairwise: bool
) -> MetricSet:
    def estimate_rate(
        subset: Sequence[QueryResult], predicate: Callable[[QueryResult], bool]
    ) -> Estimate | None:
        writer_indices = np.array(
            [bootstrap.index_by_writer[str(result.sample.writer)] for result in subset], int
        )
        sample_count = len({result.sample.id for result in subset})
        return bootstrap.estimate_rate(
            np.array([predicate(result) for result in subset], bool),
            writer_indices,
            writer_indices,
            sample_count,
        )

    pairs = ScoredPairs.from_results(results)
    enrolled_results = [result for result in results if result.is_enrolled]
    unenrolled_results = [result for result in results if not result.is_enrolled]
    estimates = {
        "top1": estimate_rate(enrolled_results, lambda result: result.true_writer_rank == 1),
        "top5": estimate_rate(
            enrolled_results, lambda result: result.true_writer_rank in range(1, 6)
        ),
    }
    if retrievals := [result for result in results if result.average_precision is not None]:
        precisions = np.array([result.average_precision for result in retrievals])
        writers = np.array([bootstrap.index_by_writer[str(r.sample.writer)] for r in retrievals])
        estimates["mean_average_precision"] = create_percentile_estimate(
            float(precisions.mean()), bootstrap.compute_means(precisions, writers, writers)
        )
    if not is_pairwise and not pairs.is_withheld.all():
        estimates |= {
            "right_candidate": estimate_rate(
                enrolled_results, lambda result: result.supported_writer == result.sample.writer
            ),
            "wrong_candidate": estimate_rate(enrolled_results, _supports_wrong_writer),
            "enrolled_none": estimate_rate(
                enrolled_results, lambda result: result.outcome is Outcome.NONE
            ),
            "stranger_candidate": estimate_rate(unenrolled_results, _supports_wrong_writer),
            "stranger_none": estimate_rate(
                unenrolled_results, lambda result: result.outcome is Outcome.NONE
            ),
        }
    estimates |= _compute_pair_metrics(results, pairs, bootstrap)
    return MetricSet(
        len(results), {name: estimate for name, estimate in estimates.items() if estimate}
    )


def _compute_pair_metrics(
    results: Sequence[QueryResult], pairs: ScoredPairs, bootstrap: WriterBootstrap
) -> dict[str, Estimate | None]:
    pair_counts = [len(result.writers) for result in results]
    sample_ids = np.repeat([result.sample.id for result in results], pair_counts)
    questioned_writers = np.repeat(
        [bootstrap.index_by_writer[str(result.sample.writer)] for result in results], pair_counts
    )
    known_writers = np.array(
        [bootstrap.index_by_writer[writer] for result in results for writer in result.writers], int
    )
    is_same_writer, log10_lrs = pairs.is_same_writer, pairs.log10_lrs

    def estimate_rate(event_mask: Mask, subset_mask: Mask) -> Estimate | None:
        return bootstrap.estimate_rate(
            event_mask[subset_mask],
            questioned_writers[subset_mask],
            known_writers[subset_mask],
            len(np.unique(sample_ids[subset_mask])),
        )

    def estimate_eer(values: Array) -> Estimate:
        ranks = metrics.compute_dense_ranks(values)
        replicates = [
            metrics.DetCurve.from_ranks(
                ranks,
                is_same_writer,
                writer_counts[questioned_writers]
                * np.where(is_same_writer, 1, writer_counts[known_writers]),
            ).equal_error_rate
            for writer_counts in bootstrap.resample_counts[:EER_RESAMPLE_COUNT]
        ]
        return create_percentile_estimate(
            metrics.DetCurve.from_scores(values, is_same_writer).equal_error_rate,
            np.array(replicates),
        )

    estimates = {"withheld": estimate_rate(pairs.is_withheld, np.ones_like(is_same_writer))}
    if not pairs.has_both_classes:
        return estimates
    estimates["eer_of_scores"] = estimate_eer(pairs.scores)
    losses = metrics.compute_log_losses(log10_lrs, is_same_writer)
    replicates = [
        bootstrap.compute_means(
            losses[class_mask], questioned_writers[class_mask], known_writers[class_mask]
        )
        for class_mask in (is_same_writer, ~is_same_writer)
    ]
    estimates["cllr"] = create_percentile_estimate(
        metrics.compute_cllr(log10_lrs, is_same_writer), np.mean(replicates, axis=0)
    )
    if pairs.is_withheld.all():
        return estimates
    return estimates | {
        "cllr_min": Estimate(
            metrics.compute_cllr(
                metrics.compute_pav_llrs(log10_lrs, is_same_writer), is_same_writer
            )
        ),
        "eer": estimate_eer(log10_lrs),
        "same_misleading": estimate_rate(log10_lrs < 0, is_same_writer),
        "same_strongly_misleading": estimate_rate(log10_lrs <= -STRONG_LOG10_LR, is_same_writer),
        "same_reaching_10": estimate_rate(log10_lrs >= 1, is_same_writer),
        "different_misleading": estimate_rate(log10_lrs > 0, ~is_same_writer),
        "different_reaching_10": estimate_rate(log10_lrs >= 1, ~is_same_writer),
        "different_strongly_misleading": estimate_rate(
            log10_lrs >= STRONG_LOG10_LR, ~is_same_writer
        ),
    }
