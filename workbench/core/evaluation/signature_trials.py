"""Signature verification trials: each signature is compared with its claimed writer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import metrics
from workbench.core.evaluation.aggregation import (
    EER_RESAMPLE_COUNT,
    STRONG_LOG10_LR,
    MetricSet,
    ScoredPairs,
    ValidationResult,
)
from workbench.core.evaluation.bootstrap import (
    Estimate,
    WriterBootstrap,
    create_percentile_estimate,
)
from workbench.core.evaluation.protocols import TrialProtocol, TrialRound
from workbench.core.evaluation.sample_loading import TrialSample
from workbench.core.evaluation.trials import QueryResult, run_round, run_trial
from workbench.core.identification.base import Method
from workbench.core.identification.methods.signature.calibration import MIN_KNOWN_COUNT
from workbench.core.io.manifest import ManifestRow
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.parallel import ProgressCallback, create_stage_progress, ignore_progress
from workbench.core.vocabulary import Role, SignatureGroundTruth

PROTOCOL_NAME = "signatures"
KNOWN_COUNTS = (3, 5, 10)


def validate_rows(rows: Sequence[ManifestRow]) -> None:
    """Raise `WorkbenchError` if `rows` do not define a signature trial. Reads no files."""
    for row in rows:
        missing_column = "writer" if not row.writer else "role" if not row.role else None
        if missing_column or (row.role is Role.QUESTIONED and not row.truth):
            raise WorkbenchError(
                f"Line {row.line_number} of the manifest has no {missing_column or 'truth'}. A "
                f"trial of "
                "signatures needs each one's role, the writer whose signature it claims to be, "
                "and for a questioned one its truth: genuine, simulated or disguised."
            )
        if row.role is Role.KNOWN and row.truth not in (None, SignatureGroundTruth.GENUINE):
            raise WorkbenchError(
                f"Line {row.line_number} of the manifest: a known signature is {row.truth}."
            )


def create_role_protocol(samples: Sequence[TrialSample]) -> TrialProtocol:
    """Create one round per writer from their known and questioned signatures."""
    rounds = [
        TrialRound(
            *(
                [sample for sample in writer_samples if sample.role is role]
                for role in (Role.KNOWN, Role.QUESTIONED)
            )
        )
        for writer_samples in _group_by_writer(samples)
    ]
    explanation = "Each questioned signature is compared with the person whose it claims to be."
    return TrialProtocol(
        PROTOCOL_NAME,
        explanation,
        [trial_round for trial_round in rounds if trial_round.questioned],
        is_verification=True,
    )


def create_leave_one_out_protocol(samples: Sequence[TrialSample]) -> TrialProtocol:
    """Create one round per known signature, in which its writer's others are known."""
    rounds = [
        TrialRound(
            [sample for sample in writer_samples if sample is not query],
            [replace(query, truth=SignatureGroundTruth.GENUINE)],
        )
        for writer_samples in _group_by_writer(samples)
        for query in writer_samples
    ]
    explanation = "Each known signature in turn is compared with its writer's others."
    return TrialProtocol(
        PROTOCOL_NAME,
        explanation,
        [trial_round for trial_round in rounds if len(trial_round.known) >= MIN_KNOWN_COUNT],
        is_verification=True,
    )


def _group_by_writer(samples: Sequence[TrialSample]) -> list[list[TrialSample]]:
    samples_by_writer = defaultdict(list)
    for sample in samples:
        samples_by_writer[sample.writer].append(sample)
    return list(samples_by_writer.values())


def run_signature_trial(
    population: str,
    protocol: TrialProtocol,
    method: Method,
    progress: ProgressCallback = ignore_progress,
) -> ValidationResult:
    """Run each round with all its known signatures, and again with the first 3, 5 and 10."""
    if not any(len(trial_round.known) >= MIN_KNOWN_COUNT for trial_round in protocol.rounds):
        raise WorkbenchError(
            f"Nobody has a signature to question and {MIN_KNOWN_COUNT} more that are known, so "
            "there is nothing to measure. Add signatures."
        )
    trial = run_trial(population, protocol, method, None, create_stage_progress(progress, 0, 2))
    results, band_progress = trial.results, create_stage_progress(progress, 1, 2)
    remaining_results = iter(results)
    bands: dict[int, list[QueryResult]] = {known_count: [] for known_count in KNOWN_COUNTS}
    for round_index, trial_round in enumerate(protocol.rounds):
        full_results = list(islice(remaining_results, len(trial_round.questioned)))
        for known_count, band in bands.items():
            band_progress(round_index, len(protocol.rounds))
            if known_count == len(trial_round.known):
                band += full_results
            elif known_count < len(trial_round.known):
                subset = replace(trial_round, known=trial_round.known[:known_count])
                band += run_round(subset, protocol, method, None, lambda *_: progress(0, 0))
    bootstrap = WriterBootstrap(sorted({str(result.sample.writer) for result in results}))
    return ValidationResult(
        trial=trial,
        writer_count=len(bootstrap.index_by_writer),
        overall=compute_signature_metrics(results, bootstrap),
        by_band={
            f"{known_count} known": compute_signature_metrics(band, bootstrap)
            for known_count, band in bands.items()
            if band
        },
        pairs=_SignaturePairs.from_results(results, bootstrap).pairs,
        top_k_accuracies=np.zeros(0),
        confusions=sorted(
            filter(_is_misleading, results), key=lambda result: -abs(result.log10_lrs[0])
        ),
        withhold_reason_counts=sum(
            (result.withhold_reason_counts for result in results), Counter()
        ),
    )


def _is_misleading(result: QueryResult) -> bool:
    sign = {SignatureGroundTruth.GENUINE: -1, SignatureGroundTruth.SIMULATED: 1}.get(
        result.sample.truth or SignatureGroundTruth.DISGUISED, 0
    )
    return bool(sign * result.log10_lrs[0] > 0)


@dataclass(frozen=True, eq=False)
class _SignaturePairs:
    """Pairs of either the disguised or the other signatures, with each one's writer index."""

    pairs: ScoredPairs
    writer_indices: Array

    @staticmethod
    def from_results(
        results: Sequence[QueryResult], bootstrap: WriterBootstrap, *, disguised: bool = False
    ) -> _SignaturePairs:
        selected_results = [
            result
            for result in results
            if (result.sample.truth == SignatureGroundTruth.DISGUISED) == disguised
        ]
        log10_lrs = np.array([result.log10_lrs[0] for result in selected_results])
        is_genuine = np.array(
            [result.sample.truth == SignatureGroundTruth.GENUINE for result in selected_results],
            bool,
        )
        scores = np.array([result.scores[0] for result in selected_results])
        writer_indices = np.array(
            [bootstrap.index_by_writer[str(result.sample.writer)] for result in selected_results],
            int,
        )
        return _SignaturePairs(
            ScoredPairs(is_genuine, scores, np.nan_to_num(log10_lrs), np.isnan(log10_lrs)),
            writer_indices,
        )

    def estimate_rate(
        self, bootstrap: WriterBootstrap, event_mask: Mask, subset_mask: Mask | bool = True
    ) -> Estimate | None:
        subset_mask = np.broadcast_to(subset_mask, event_mask.shape)
        writer_indices = self.writer_indices[subset_mask]
        return bootstrap.estimate_rate(
            event_mask[subset_mask], writer_indices, writer_indices, len(writer_indices)
        )


def compute_signature_metrics(
    results: Sequence[QueryResult], bootstrap: WriterBootstrap
) -> MetricSet:
    """Compute the metrics of genuine and simulated signatures; disguised ones are separate."""
    undisguised_pairs, disguised_pairs = (
        _SignaturePairs.from_results(results, bootstrap, disguised=is_disguised)
        for is_disguised in (False, True)
    )
    pairs, writer_indices = undisguised_pairs.pairs, undisguised_pairs.writer_indices
    is_genuine, log10_lrs = pairs.is_same_writer, pairs.log10_lrs
    estimates = {
        "withheld": undisguised_pairs.estimate_rate(bootstrap, pairs.is_withheld),
        "same_misleading": undisguised_pairs.estimate_rate(bootstrap, log10_lrs < 0, is_genuine),
        "same_strongly_misleading": undisguised_pairs.estimate_rate(
            bootstrap, log10_lrs <= -STRONG_LOG10_LR, is_genuine
        ),
        "same_reaching_10": undisguised_pairs.estimate_rate(bootstrap, log10_lrs >= 1, is_genuine),
        "different_misleading": undisguised_pairs.estimate_rate(
            bootstrap, log10_lrs > 0, ~is_genuine
        ),
        "different_strongly_misleading": undisguised_pairs.estimate_rate(
            bootstrap, log10_lrs >= STRONG_LOG10_LR, ~is_genuine
        ),
        "disguised_under_1": disguised_pairs.estimate_rate(
            bootstrap, disguised_pairs.pairs.log10_lrs < 0
        ),
    }

    def estimate_eer(values: Array) -> Estimate:
        ranks = metrics.compute_dense_ranks(values)
        replicates = [
            metrics.DetCurve.from_ranks(
                ranks, is_genuine, writer_counts[writer_indices]
            ).equal_error_rate
            for writer_counts in bootstrap.resample_counts[:EER_RESAMPLE_COUNT]
        ]
        return create_percentile_estimate(
            metrics.DetCurve.from_scores(values, is_genuine).equal_error_rate, np.array(replicates)
        )

    if pairs.has_both_classes:
        losses = metrics.compute_log_losses(log10_lrs, is_genuine)
        replicates = [
            bootstrap.compute_means(
                losses[class_mask], writer_indices[class_mask], writer_indices[class_mask]
            )
            for class_mask in (is_genuine, ~is_genuine)
        ]
        writer_masks = (
            writer_indices == writer_index for writer_index in np.unique(writer_indices)
        )
        writer_eers = [
            metrics.DetCurve.from_scores(
                pairs.scores[writer_mask], is_genuine[writer_mask]
            ).equal_error_rate
            for writer_mask in writer_masks
            if 0 < is_genuine[writer_mask].mean() < 1
        ]
        estimates |= {
            "cllr": create_percentile_estimate(
                metrics.compute_cllr(log10_lrs, is_genuine), np.mean(replicates, axis=0)
            ),
            "cllr_min": Estimate(
                metrics.compute_cllr(metrics.compute_pav_llrs(log10_lrs, is_genuine), is_genuine)
            ),
            "eer": estimate_eer(log10_lrs),
            "eer_of_scores": estimate_eer(pairs.scores),
            "eer_by_writer": Estimate(float(np.mean(writer_eers))) if writer_eers else None,
        }
    return MetricSet(
        len(results), {name: estimate for name, estimate in estimates.items() if estimate}
    )
