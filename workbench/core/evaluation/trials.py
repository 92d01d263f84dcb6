"""Execution of a protocol's rounds with a method, retaining every query result."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from workbench.core.embedding.samples import EncodedSample
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import protocols
from workbench.core.evaluation.protocols import TrialProtocol, TrialRound
from workbench.core.evaluation.sample_loading import TrialSample, load_trial_samples
from workbench.core.identification.base import IdentificationInput, Method, MethodSettings, Ranking
from workbench.core.io.manifest import ManifestRow, describe_ignored_columns, read_manifest
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback, create_stage_progress, ignore_progress
from workbench.core.vocabulary import Kind, Role, SignatureGroundTruth

_NO_HANDWRITING_MESSAGE = "No handwriting was found in one sample."
# The score and LR of every pair are retained. This many take a few minutes and about 1 GB.
_MAX_PAIR_COUNT = 5_000_000


@dataclass(frozen=True, eq=False)
class QueryResult:
    """A method's result for one questioned sample in one round."""

    sample: TrialSample
    is_enrolled: bool
    """True if the sample's writer is among the known writers."""
    true_writer_rank: int | None
    """One-based rank of the true writer; None if unranked or if there is no ranking."""
    top_match: TrialSample | None
    """Most similar known sample of the top-ranked writer."""
    true_writer_match: TrialSample | None
    """Most similar known sample of the true writer."""
    outcome: Outcome
    supported_writer: str | None
    writers: tuple[str, ...]
    """Known writer of each counted pair, aligned with `scores` and `log10_lrs`."""
    scores: Array
    """Negative infinity where there was nothing to compare."""
    log10_lrs: Array
    """NaN where withheld."""
    withhold_reason_counts: Counter[str]
    average_precision: float | None
    """Of the writer's other samples in the ranking; None unless all pairs are compared."""


@dataclass(frozen=True, eq=False)
class Trial:
    """All query results of one method under one protocol."""

    population: str
    """Source of the samples: the name of a manifest or a case."""
    method: Method
    protocol: TrialProtocol
    results: Sequence[QueryResult]
    cautions: tuple[str, ...]
    """Caveats that must accompany any metric from this trial."""
    has_document_overlap: bool
    settings: MethodSettings


@dataclass(frozen=True)
class TrialOptions:
    """Options of a trial other than its samples and its method."""

    unlabeled: Path | None = None
    """Manifest whose rows are all added to the unlabeled set."""
    split: str | None = None
    unlabeled_fold: bool | None = None
    half_enrolled: bool = False
    settings: MethodSettings | None = None
    kind: Kind = Kind.UNSTATED
    """Default for samples whose kind is unstated."""

    def resolve_kind(self, stated_kind: Kind) -> Kind:
        """Return `stated_kind`, or this trial's default kind if it is unstated."""
        return self.kind if stated_kind == Kind.UNSTATED else stated_kind

    def format_population(self, population: str) -> str:
        """Append this trial's default kind, if any, to the `population` name."""
        return population if self.kind == Kind.UNSTATED else f"{population}, as {self.kind}"


def read_trial_rows(manifest: Path, options: TrialOptions) -> list[ManifestRow]:
    """Read and validate the rows of a trial; a sample's ID is its index in the result."""
    rows = [row for row in read_manifest(manifest) if options.split in (None, row.split)]
    if not rows:
        raise WorkbenchError(f"No row of {manifest.name} has the split “{options.split}”.")
    # Only signatures have a ground truth, so such a row implies the kind.
    if any(row.truth for row in rows):
        options = replace(options, kind=Kind.SIGNATURE)
    if all(options.resolve_kind(row.kind) != Kind.SIGNATURE for row in rows):
        protocols.validate_rows(rows)
    unlabeled_rows = read_manifest(options.unlabeled) if options.unlabeled else []
    rows += [replace(row, role=Role.UNLABELED, split=None) for row in unlabeled_rows]
    return [replace(row, kind=options.resolve_kind(row.kind)) for row in rows]


def evaluate_manifest(
    manifest: Path,
    method: Method,
    options: TrialOptions | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Trial:
    """Load the files of `manifest` and run the protocol that its columns select."""
    options = options or TrialOptions()
    rows = read_trial_rows(manifest, options)
    protocol = protocols.create_manifest_protocol(
        load_trial_samples(rows, method, progress), options.unlabeled_fold
    )
    if options.half_enrolled:
        protocol = protocols.create_open_set_protocol(protocol)
    trial = run_trial(
        options.format_population(manifest.name), protocol, method, options.settings, progress
    )
    if any(row.split == "fit" for row in rows):
        caution = "Rows marked “fit” are included. Figures on writers that a model saw mislead."
        trial = replace(trial, cautions=(*trial.cautions, caution))
    return replace(trial, cautions=(*trial.cautions, *describe_ignored_columns(rows)))


def run_trial(
    population: str,
    protocol: TrialProtocol,
    method: Method,
    settings: MethodSettings | None = None,
    progress: ProgressCallback = ignore_progress,
) -> Trial:
    """Rank every round of `protocol` with `Method.rank_writers`, as in a case."""
    pair_count = sum(
        len(trial_round.questioned)
        * len({_get_candidate_label(sample, protocol) for sample in trial_round.known})
        for trial_round in protocol.rounds
    )
    if pair_count > _MAX_PAIR_COUNT:
        raise WorkbenchError(
            f"This trial has {pair_count:,} pairs of a sample and a writer, and the limit is "
            f"{_MAX_PAIR_COUNT:,}. Validate on a manifest of fewer writers, or deal them into "
            f"groups."
        )
    results: list[QueryResult] = []
    for round_index, trial_round in enumerate(protocol.rounds):
        round_progress = create_stage_progress(progress, round_index, len(protocol.rounds))
        round_progress(0, 1)
        results += run_round(trial_round, protocol, method, settings, round_progress)
    if not any(result.is_enrolled for result in results):
        raise WorkbenchError(
            "No questioned sample has known writing by its own writer, so there is nothing to "
            "measure. Give some writers a second sample."
        )
    has_document_overlap = any(map(_has_document_overlap, protocol.rounds))
    cautions = tuple(_format_cautions(protocol, method, has_document_overlap))
    return Trial(
        population, method, protocol, results, cautions, has_document_overlap, settings or {}
    )


def run_round(
    trial_round: TrialRound,
    protocol: TrialProtocol,
    method: Method,
    settings: MethodSettings | None = None,
    progress: ProgressCallback = ignore_progress,
) -> list[QueryResult]:
    """Return the result of each questioned sample of `trial_round`."""
    known = [(_get_candidate_label(sample, protocol), sample) for sample in trial_round.known]
    identification_input = IdentificationInput(
        [_to_encoded_sample(sample, label) for label, sample in known if sample.features],
        [_to_encoded_sample(sample) for sample in trial_round.questioned if sample.features],
        [_to_encoded_sample(sample) for sample in trial_round.unlabeled if sample.features],
    )
    rankings = (
        method.rank_writers(identification_input, settings, progress)
        if identification_input.known and identification_input.questioned
        else []
    )
    ranking_by_id = {ranking.sample: ranking for ranking in rankings}
    known_by_label = dict(reversed(known))
    known_by_id = {sample.id: sample for sample in trial_round.known}
    return [
        _create_query_result(
            sample,
            ranking_by_id.get(sample.id, Ranking(sample.id, ())),
            known_by_label,
            known_by_id,
            protocol,
        )
        for sample in trial_round.questioned
    ]


def _get_candidate_label(sample: TrialSample, protocol: TrialProtocol) -> str:
    return str(sample.id if protocol.is_pairwise else sample.writer)


def _to_encoded_sample(sample: TrialSample, writer: str | None = None) -> EncodedSample:
    assert sample.features is not None
    return EncodedSample(sample.id, sample.document, sample.features, writer, sample.kind)


def _create_query_result(
    sample: TrialSample,
    ranking: Ranking,
    known_by_label: dict[str, TrialSample],
    known_by_id: dict[int, TrialSample],
    protocol: TrialProtocol,
) -> QueryResult:
    closest_by_writer: dict[str | None, TrialSample] = {}
    for candidate in ranking.candidates:
        known_sample = (
            known_by_label[candidate.writer]
            if candidate.closest is None
            else known_by_id[candidate.closest]
        )
        closest_by_writer.setdefault(known_sample.writer, known_sample)
    # A pairwise protocol compares each pair in both directions; count only one of them.
    labels = [
        label
        for label, known_sample in known_by_label.items()
        if not protocol.is_pairwise or known_sample.id > sample.id
    ]
    writers = tuple(str(known_by_label[label].writer) for label in labels)
    if protocol.is_verification:
        # The claim counts as a pair even if its writer has no known sample.
        labels, writers = [str(sample.writer)], (str(sample.writer),)
    candidates = {candidate.writer: candidate for candidate in ranking.candidates}
    paired_candidates = [candidates.get(label) for label in labels]
    is_ranked = sample.writer in closest_by_writer and not protocol.is_verification
    return QueryResult(
        sample=sample,
        is_enrolled=protocol.is_verification
        or any(known_sample.writer == sample.writer for known_sample in known_by_label.values()),
        true_writer_rank=list(closest_by_writer).index(sample.writer) + 1 if is_ranked else None,
        top_match=next(iter(closest_by_writer.values()), None),
        true_writer_match=closest_by_writer[sample.writer] if is_ranked else None,
        outcome=ranking.outcome,
        supported_writer=known_by_label[ranking.supported].writer if ranking.supported else None,
        writers=writers,
        scores=np.array(
            [candidate.score if candidate else -np.inf for candidate in paired_candidates], float
        ),
        log10_lrs=np.array(
            [candidate.ratio.log10 if candidate else None for candidate in paired_candidates], float
        ),
        withhold_reason_counts=Counter(
            (candidate.ratio.withheld or "No reason was given.")
            if candidate
            else _NO_HANDWRITING_MESSAGE
            for candidate in paired_candidates
            if candidate is None or candidate.ratio.log10 is None
        ),
        average_precision=_compute_average_precision(sample, ranking, known_by_label)
        if protocol.is_pairwise
        else None,
    )


def _compute_average_precision(
    sample: TrialSample, ranking: Ranking, known_by_label: dict[str, TrialSample]
) -> float | None:
    """Return the mean precision at each of the writer's samples; an unranked one counts as 0."""
    relevant = {label for label, known in known_by_label.items() if known.writer == sample.writer}
    ranks = 1 + np.flatnonzero([candidate.writer in relevant for candidate in ranking.candidates])
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / len(relevant)) if relevant else None


def _has_document_overlap(trial_round: TrialRound) -> bool:
    documents = {sample.document for sample in trial_round.known}
    file_hashes = {sample.sha256 for sample in trial_round.known if sample.sha256}
    return any(
        sample.document in documents or sample.sha256 in file_hashes
        for sample in trial_round.questioned
    )


def _format_cautions(
    protocol: TrialProtocol, method: Method, has_document_overlap: bool
) -> Iterator[str]:
    if method.custom_model_name is not None:
        yield (
            f"The model is the laboratory's own ({method.custom_model_name}). If it was fitted or "
            "calibrated on any of these writers, the figures mislead."
        )
    if protocol.is_verification and not any(
        sample.truth == SignatureGroundTruth.SIMULATED
        for trial_round in protocol.rounds
        for sample in trial_round.questioned
    ):
        yield "There are no simulations, so this does not show how often one passes for genuine."
    if has_document_overlap and protocol.is_verification:
        yield "Signatures on one sheet share a pen and a sitting, so these figures are too good."
    elif has_document_overlap:
        yield (
            "This trial puts one document on both sides. Parts of a document share pen, paper "
            "and sitting, so these figures are too good to quote as error rates."
        )
    for role, consequence in (
        ("questioned", "as withheld" if protocol.is_verification else "as a miss"),
        ("known", "against its writer"),
    ):
        blank_samples = {
            sample.id: sample.name
            for trial_round in protocol.rounds
            for sample in getattr(trial_round, role)
            if sample.features is None
        }
        if blank_samples and not (protocol.is_pairwise and role == "known"):
            yield (
                f"No handwriting was found in {len(blank_samples)} of the {role} samples, first in "
                f"{next(iter(blank_samples.values()))}. Each counts {consequence}."
            )
