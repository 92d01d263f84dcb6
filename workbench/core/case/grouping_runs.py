"""Clusters a case's questioned and unlabeled samples by writer, as a stored run."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, count

import msgspec
import numpy as np

from workbench.core.case import runs
from workbench.core.case.cache.feature_cache import (
    create_default_method,
    encode_samples,
    get_pipeline_version,
)
from workbench.core.case.case import Case
from workbench.core.case.checks.checker import SampleChecker
from workbench.core.case.checks.run_checks import check_pair
from workbench.core.case.records import Record, Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.errors import WorkbenchError
from workbench.core.identification import clustering
from workbench.core.identification.clustering import WriterCluster
from workbench.core.identification.registry import DEFAULT_METHOD_NAME
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.utils.arrays import Array
from workbench.core.utils.environment import Environment, get_environment
from workbench.core.utils.geometry import Point
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import casefold_name, format_count
from workbench.core.vocabulary import Kind, Role

GROUPING_CAVEAT = (
    "A group is a lead to examine, and never known writing. Samples that stay apart may still "
    "share a writer."
)
# A table of all pairs fits on one page up to this many questioned samples.
_MAX_ALL_PAIRS_SAMPLE_COUNT = 12
# Above this many questioned samples, a row for each is impractical, and only each group's weakest
# likelihood ratio is given.
_MAX_NEIGHBOUR_SAMPLE_COUNT = 200


@dataclass(frozen=True, kw_only=True)
class GroupingRun(Record):
    """The record of one clustering run."""

    TYPE = "grouping"
    time: str
    version: str
    environment: Environment | None = None
    as_of: int
    """Id of the audit entry whose snapshot the run used."""
    basis: str
    """Hash of the samples that were clustered."""
    sha256: str
    """SHA-256 of the stored file that contains the `GroupingOutput`."""


@dataclass(frozen=True)
class GroupingOutput:
    """The output of one clustering run. The field names are stored as JSON."""

    groups: tuple[WriterCluster, ...]
    """Groups of two or more samples, largest first."""
    alone: tuple[int, ...]
    places: dict[int, Point]
    """Coordinates on the similarity map, by sample id."""
    pairs: tuple[tuple[int, int, Ratio], ...]

    @property
    def links(self) -> dict[tuple[int, int], Ratio]:
        """Likelihood ratios for the linkage table, by (lower id, higher id).

        With few questioned samples, every pair has one. With more, each sample has one with its
        nearest neighbour inside its group, and one with its nearest neighbour outside.
        """
        return {
            (sample_id_a, sample_id_b): likelihood_ratio
            for sample_id_a, sample_id_b, likelihood_ratio in self.pairs
        }

    def __str__(self) -> str:
        return (
            f"{format_count(len(self.groups), 'group')} among {len(self.places):,} samples; "
            f"{len(self.alone):,} left alone."
        )


@dataclass(frozen=True)
class GroupingResult(GroupingOutput):
    """A `GroupingOutput` with its run record and staleness."""

    run: GroupingRun
    stale_reason: str | None = None
    """A message on why the result no longer describes the case, or None."""


def get_groupable_samples(snapshot: CaseSnapshot) -> list[Sample]:
    """Return the questioned and unlabeled samples, except signatures (too little text)."""
    unattributed_samples = (
        sample for sample in snapshot.samples.values() if sample.role != Role.KNOWN
    )
    return [sample for sample in unattributed_samples if sample.kind != Kind.SIGNATURE]


def run_grouping(case: Case, progress: ProgressCallback = ignore_progress) -> GroupingResult:
    """Cluster the samples, and store the run unless the case is read-only.

    No sample is changed.
    """
    case.require_intact()
    snapshot = case.get_snapshot()
    snapshot.visibility.require_results("Finding groups")
    output = compute_grouping(case, snapshot, progress)
    compressed_output = zlib.compress(msgspec.json.encode(output), 1)
    run = GroupingRun(
        time=audit_log.get_timestamp(),
        version=get_pipeline_version(create_default_method(case, snapshot)),
        environment=get_environment(),
        as_of=snapshot.entry_id,
        basis=_hash_groupable_samples(snapshot),
        sha256=compute_sha256(compressed_output),
    )
    if not case.read_only:
        message = f"Grouped the questioned and unlabeled samples by writer: {output}"
        with case.begin_transaction(message, AuditEffect.PERMANENT) as transaction:
            transaction.store_file(compressed_output)
            run = transaction.add_record(run)
    return GroupingResult(**vars(output), run=run)


def compute_grouping(
    case: Case,
    snapshot: CaseSnapshot,
    progress: ProgressCallback = ignore_progress,
    *,
    bypass_cache: bool = False,
) -> GroupingOutput:
    """Compute the groups, similarity map and pairwise likelihood ratios, without storing."""
    method = create_default_method(case, snapshot)
    # Sorted by fingerprint, so that the result is independent of import order.
    samples = sorted(get_groupable_samples(snapshot), key=snapshot.compute_fingerprint)
    clustering.validate_sample_count(len(samples))
    encoded_samples = encode_samples(
        case, snapshot, samples, method, progress, bypass_cache=bypass_cache
    )
    if len(encoded_samples) < 2:
        raise WorkbenchError("Grouping needs two questioned or unlabeled samples with handwriting.")
    unlabeled = [
        encoded
        for encoded in encoded_samples
        if snapshot.samples[encoded.sample_id].role == Role.UNLABELED
    ]
    sample_ids = [encoded.sample_id for encoded in encoded_samples]
    checker = SampleChecker(case, snapshot, bypass_cache=bypass_cache, copy_scope=set(sample_ids))
    copies = checker.copy_checker
    copies.find_matches(sample_ids)
    encoded_samples = [
        copies.exclude_copies(encoded, method, copies.find_invalid_ink(encoded.sample_id))[0]
        for encoded in encoded_samples
    ]
    groups = clustering.cluster_samples(method, encoded_samples, unlabeled, checker.is_duplicate)
    progress(0, 0)
    points = clustering.compute_similarity_map(method, encoded_samples).tolist()
    embeddings = method.stack_embeddings([encoded.features for encoded in encoded_samples])
    pairs, pair_ids = [], _select_comparison_pairs(snapshot, sample_ids, embeddings, groups)
    encoded_by_id = dict(zip(sample_ids, encoded_samples, strict=True))
    for pair_index, (sample_id_a, sample_id_b) in enumerate(pair_ids):
        progress(pair_index, len(pair_ids))
        encoded_a, encoded_b, _ = check_pair(
            checker, method, encoded_by_id[sample_id_a], encoded_by_id[sample_id_b]
        )
        likelihood_ratio = method.compare([encoded_a], [encoded_b], unlabeled).ratio
        pairs.append((sample_id_a, sample_id_b, likelihood_ratio))
    return GroupingOutput(
        tuple(group for group in groups if len(group.samples) > 1),
        tuple(group.samples[0] for group in groups if len(group.samples) == 1),
        {sample_id: (x, y) for sample_id, (x, y) in zip(sample_ids, points, strict=True)},
        tuple(pairs),
    )


def _select_comparison_pairs(
    snapshot: CaseSnapshot,
    sample_ids: Sequence[int],
    embeddings: Array,
    groups: Sequence[WriterCluster],
) -> list[tuple[int, int]]:
    questioned_ids = [
        sample_id for sample_id in sample_ids if snapshot.samples[sample_id].role == Role.QUESTIONED
    ]
    if len(questioned_ids) > _MAX_NEIGHBOUR_SAMPLE_COUNT:
        return []
    use_all_pairs = len(questioned_ids) <= _MAX_ALL_PAIRS_SAMPLE_COUNT
    pairs = set(combinations(sorted(questioned_ids), 2)) if use_all_pairs else set()
    group_index_by_id = {
        sample_id: group_index
        for group_index, group in enumerate(groups)
        for sample_id in group.samples
    }
    id_array, group_indices = (
        np.array(sample_ids),
        np.array([group_index_by_id[sample_id] for sample_id in sample_ids]),
    )
    for sample_id in questioned_ids:
        similarities, same_group_mask = (
            embeddings @ embeddings[sample_ids.index(sample_id)],
            group_indices == group_index_by_id[sample_id],
        )
        for candidate_mask in (same_group_mask & (id_array != sample_id), ~same_group_mask):
            if candidate_mask.any():
                nearest_id = int(id_array[candidate_mask][similarities[candidate_mask].argmax()])
                pairs.add((min(sample_id, nearest_id), max(sample_id, nearest_id)))
    return sorted(pairs)


def get_latest_grouping(case: Case, snapshot: CaseSnapshot) -> GroupingResult | None:
    """Return the last run's result, even if stale."""
    run = snapshot.get_latest_record(GroupingRun)
    return load_grouping(case, snapshot, run) if run else None


def load_grouping(case: Case, snapshot: CaseSnapshot, run: GroupingRun) -> GroupingResult:
    """Load the result of a stored `run`, and determine whether it is stale."""
    stale_reason = runs.get_version_mismatch(case, snapshot, DEFAULT_METHOD_NAME, run.version)
    if run.basis != _hash_groupable_samples(snapshot):
        stale_reason = "The questioned or unlabeled writing has changed since this run."
    return GroupingResult(
        **vars(_read_output(case, run.sha256)), run=run, stale_reason=stale_reason
    )


@lru_cache(maxsize=4)
def _read_output(case: Case, sha256: str) -> GroupingOutput:
    return msgspec.json.decode(zlib.decompress(case.read_file(sha256)), type=GroupingOutput)


def suggest_series_name(snapshot: CaseSnapshot, samples: Sequence[Sample]) -> str:
    """Return the series that any of `samples` belongs to, or else an unused name."""
    used_names = set(map(casefold_name, {sample.series for sample in snapshot.samples.values()}))
    unused_names = (
        name for number in count(1) if casefold_name(name := f"S{number}") not in used_names
    )
    return next((sample.series for sample in samples if sample.series), None) or next(unused_names)


@lru_cache(maxsize=1)
def _hash_groupable_samples(snapshot: CaseSnapshot) -> str:
    states = [
        (sample.id, sample.role, runs.encode_sample_state(snapshot, sample))
        for sample in get_groupable_samples(snapshot)
    ]
    return compute_sha256(msgspec.json.encode(states))
