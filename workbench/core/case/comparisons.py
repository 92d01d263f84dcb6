"""Pairwise comparisons of samples, stored permanently with their inputs."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import msgspec

from workbench.core.case.cache.feature_cache import (
    create_case_method,
    encode_samples,
    get_pipeline_version,
)
from workbench.core.case.case import Case
from workbench.core.case.checks.checker import SampleChecker
from workbench.core.case.checks.run_checks import check_pair, get_unique_messages, list_copy_sources
from workbench.core.case.records import Record, Sample
from workbench.core.case.runs import encode_sample_state, get_version_mismatch
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.errors import WorkbenchError
from workbench.core.identification.contributions import Contribution
from workbench.core.identification.messages import format_lr_value
from workbench.core.identification.registry import (
    DEFAULT_METHOD_NAME,
    load_method_class,
    select_pair_method_name,
)
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.messages.notes import DecisionNote
from workbench.core.messages.released import WithNotes
from workbench.core.utils.environment import Environment, get_environment
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.vocabulary import Role


@dataclass(frozen=True, kw_only=True)
class Comparison(Record, WithNotes):
    """A stored comparison of the samples with ids `first` and `second`."""

    TYPE = "comparison"
    time: str
    version: str
    environment: Environment | None = None
    as_of: int
    first: int
    second: int
    states: tuple[str, str]
    score: float
    ratio: Ratio
    contributions: tuple[Contribution, ...] = ()
    method: str = DEFAULT_METHOD_NAME
    unlabeled: str = ""
    """Hash of the unlabeled samples, which may be the reference population."""
    copy_sources: tuple[int, ...] = ()
    """IDs of the samples that share ink with either sample, which a rerun must search."""


def compare_samples(
    case: Case, sample_a: Sample, sample_b: Sample, progress: ProgressCallback = ignore_progress
) -> Comparison:
    """Compare two samples of the case, and store the result."""
    case.require_intact()
    snapshot = case.get_snapshot()
    snapshot.visibility.require_results("A comparison")
    if sample_a.id == sample_b.id or not {sample_a.id, sample_b.id} <= snapshot.samples.keys():
        raise WorkbenchError("Choose two different samples of the case.")
    comparison = compute_comparison(case, snapshot, sample_a.id, sample_b.id, progress)
    labels = " with ".join(
        snapshot.get_label(snapshot.samples[sample.id]) for sample in (sample_a, sample_b)
    )
    message = f"Compared {labels}; likelihood ratio {format_lr_value(comparison.ratio)}."
    with case.begin_transaction(message, AuditEffect.PERMANENT) as transaction:
        return transaction.add_record(comparison)


def compute_comparison(
    case: Case,
    snapshot: CaseSnapshot,
    sample_id_a: int,
    sample_id_b: int,
    progress: ProgressCallback = ignore_progress,
    *,
    bypass_cache: bool = False,
    copy_sources: Collection[int] | None = None,
) -> Comparison:
    """Compare two samples without storing the result.

    If `copy_sources` is given, no other sample is searched for copies.
    """
    pair = [snapshot.samples[sample_id_a], snapshot.samples[sample_id_b]]
    method = create_case_method(case, snapshot, select_pair_method_name(pair[0].kind, pair[1].kind))
    encoded_by_id = {
        encoded.sample_id: encoded
        for encoded in encode_samples(
            case, snapshot, pair, method, progress, bypass_cache=bypass_cache
        )
    }
    for sample in pair:
        if sample.id not in encoded_by_id:
            raise WorkbenchError(f"No handwriting was found in {snapshot.get_title(sample)}.")
    copy_scope = None if copy_sources is None else {*encoded_by_id, *copy_sources}
    checker = SampleChecker(
        case, snapshot, progress=progress, bypass_cache=bypass_cache, copy_scope=copy_scope
    )
    encoded_a, encoded_b, findings = check_pair(
        checker, method, encoded_by_id[sample_id_a], encoded_by_id[sample_id_b]
    )
    notes = get_unique_messages(findings)
    # Sorted by fingerprint, so that the result is independent of import order.
    unlabeled_samples = sorted(
        get_background_samples(snapshot, method.name), key=snapshot.compute_fingerprint
    )
    encoded_unlabeled = encode_samples(
        case, snapshot, unlabeled_samples, method, progress, bypass_cache=bypass_cache
    )
    candidate = method.compare([encoded_a], [encoded_b], encoded_unlabeled)
    if candidate.ratio.population:
        notes = (
            *notes,
            DecisionNote.REFERENCE_POPULATION.create(names=[candidate.ratio.population]),
        )
    return Comparison(
        time=audit_log.get_timestamp(),
        version=get_pipeline_version(method),
        environment=get_environment(),
        as_of=snapshot.entry_id,
        first=sample_id_a,
        second=sample_id_b,
        states=(
            encode_sample_state(snapshot, pair[0], method.uses_text),
            encode_sample_state(snapshot, pair[1], method.uses_text),
        ),
        score=candidate.score,
        ratio=candidate.ratio,
        contributions=candidate.contributions,
        method=method.name,
        messages=notes,
        copy_sources=list_copy_sources(findings),
        unlabeled=_hash_background_samples(snapshot, method.name),
    )


def get_background_samples(snapshot: CaseSnapshot, method_name: str) -> list[Sample]:
    """Return the unlabeled samples that may be a comparison's reference population."""
    kinds = load_method_class(method_name).kinds
    return [
        sample for sample in snapshot.get_samples_by_role(Role.UNLABELED) if sample.kind in kinds
    ]


@lru_cache(maxsize=2)
def _hash_background_samples(snapshot: CaseSnapshot, method_name: str) -> str:
    states = (
        encode_sample_state(snapshot, sample)
        for sample in get_background_samples(snapshot, method_name)
    )
    return compute_sha256(msgspec.json.encode(sorted(states)))


def is_current(case: Case, snapshot: CaseSnapshot, comparison: Comparison) -> bool:
    """Return whether the samples, unlabeled samples, model and version are unchanged.

    Even a likelihood ratio based on the model's population becomes stale when the unlabeled samples
    change, because they may now fit both samples better.
    """
    pair = (snapshot.samples.get(comparison.first), snapshot.samples.get(comparison.second))
    with_text = load_method_class(comparison.method).uses_text
    states = tuple(sample and encode_sample_state(snapshot, sample, with_text) for sample in pair)
    return (
        states == comparison.states
        and not get_version_mismatch(case, snapshot, comparison.method, comparison.version)
        and comparison.unlabeled == _hash_background_samples(snapshot, comparison.method)
    )
