"""Identification runs: rankings of the writers, stored permanently with their inputs."""

import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

import msgspec

from workbench.core.case.cache.feature_cache import (
    create_case_method,
    encode_samples,
    get_pipeline_version,
)
from workbench.core.case.case import Case
from workbench.core.case.checks.checker import SampleChecker
from workbench.core.case.checks.run_checks import apply_findings, exclude_copies
from workbench.core.case.checks.size_limits import validate_case_size
from workbench.core.case.records import Record, Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.embedding.samples import EncodedSample
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import IdentificationInput, Method, MethodSettings, Ranking
from workbench.core.identification.registry import (
    DEFAULT_METHOD_NAME,
    METHODS,
    load_method_class,
    select_method_name,
    validate_method_name,
)
from workbench.core.messages.notes import RunNote
from workbench.core.utils.environment import Environment, get_environment
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Kind, Role


@dataclass(frozen=True, kw_only=True)
class IdentificationRun(Record):
    """The record of one run of a method on one or more questioned samples."""

    TYPE = "run"
    time: str
    method: str
    title: str
    version: str
    """From `get_pipeline_version`. Only the same version can reproduce the run."""
    environment: Environment | None = None
    """None for runs stored by release 0.1.0."""
    settings: dict[str, str | int | float] = field(default_factory=dict)
    as_of: int
    """Id of the audit entry whose snapshot the run used, for `Case.get_snapshot`."""
    basis: str
    """Hash of the samples that `get_background_samples` returns."""
    samples: dict[int, str]
    """The `encode_sample_state` of each questioned sample, by sample id."""
    writers: int
    """Number of writers searched."""
    rankings: str
    """SHA-256 of the stored file that contains the rankings."""


@dataclass(frozen=True)
class IdentificationResult:
    """One questioned sample's ranking, with the run that produced it."""

    run: IdentificationRun
    ranking: Ranking
    stale_reason: str | None = None
    """A message on why the result no longer describes the case, or None."""


def identify(
    case: Case,
    method: str = DEFAULT_METHOD_NAME,
    samples: Sequence[Sample] | None = None,
    settings: MethodSettings | None = None,
    progress: ProgressCallback = ignore_progress,
) -> list[IdentificationResult]:
    """Rank the enrolled writers for `samples` (default: all questioned), and store the run.

    A sample whose kind `method` does not accept goes to a method that does, in a separate run.
    """
    validate_method_name(method)
    case.require_intact()
    snapshot = case.get_snapshot()
    snapshot.visibility.require_results("A ranking")
    requested_ids = None if samples is None else {sample.id for sample in samples}
    questioned = [
        sample
        for sample in snapshot.get_samples_by_role(Role.QUESTIONED)
        if requested_ids is None or sample.id in requested_ids
    ]
    samples_by_method: dict[str, list[Sample]] = {} if questioned else {method: []}
    for sample in questioned:
        samples_by_method.setdefault(select_method_name(sample.kind, method), []).append(sample)
    results: dict[int, IdentificationResult] = {}
    for method_name, method_samples in samples_by_method.items():
        case_method, method_settings = (
            create_case_method(case, snapshot, method_name),
            settings if method_name == method else None,
        )
        results |= {
            result.ranking.sample: result
            for result in _execute_run(
                case, snapshot, case_method, method_samples, method_settings, progress
            )
        }
    return [results[sample.id] for sample in questioned]


def _execute_run(
    case: Case,
    snapshot: CaseSnapshot,
    method: Method,
    questioned: Sequence[Sample],
    settings: MethodSettings | None,
    progress: ProgressCallback,
) -> list[IdentificationResult]:
    rankings = compute_rankings(case, snapshot, method, questioned, settings or {}, progress)
    writer_count = max(len(ranking.candidates) for ranking in rankings)
    compressed_rankings = zlib.compress(msgspec.json.encode(rankings), 1)
    subject = (
        snapshot.get_label(questioned[0]) if len(rankings) == 1 else f"{len(rankings)} samples"
    )
    message = (
        f"Ranked {format_count(writer_count, 'writer')} for {subject} by the method "
        f"“{method.title}”."
    )
    with case.begin_transaction(message, AuditEffect.PERMANENT) as transaction:
        run = transaction.add_record(
            IdentificationRun(
                time=audit_log.get_timestamp(),
                method=method.name,
                title=method.title,
                version=get_pipeline_version(method),
                environment=get_environment(),
                settings=dict(settings or {}),
                as_of=snapshot.entry_id,
                basis=_hash_background_samples(snapshot, method.name),
                samples={
                    sample.id: encode_sample_state(snapshot, sample, method.uses_text)
                    for sample in questioned
                },
                writers=writer_count,
                rankings=transaction.store_file(compressed_rankings),
            )
        )
    return [IdentificationResult(run, ranking) for ranking in rankings]


def compute_rankings(
    case: Case,
    snapshot: CaseSnapshot,
    method: Method,
    questioned: Sequence[Sample],
    settings: MethodSettings,
    progress: ProgressCallback = ignore_progress,
    *,
    bypass_cache: bool = False,
    copy_sources: Collection[int] | None = None,
) -> list[Ranking]:
    """Return a ranking for each of `questioned`, without storing it.

    If `copy_sources` is given, no other questioned sample is searched for copies.
    """
    if not snapshot.writers:
        raise WorkbenchError("No writer is enrolled. Add known writing of at least one writer.")
    if not questioned:
        raise WorkbenchError("There is no questioned writing. Add a questioned document.")
    validate_case_size(case, snapshot, method)
    background_samples = [
        sample
        for sample in snapshot.samples.values()
        if sample.role != Role.QUESTIONED and method.accepts_sample(sample.kind, sample.role)
    ]
    # Sorted by fingerprint, so that the result is independent of import order.
    sorted_samples = sorted([*background_samples, *questioned], key=snapshot.compute_fingerprint)
    encoded_by_role: dict[Role, list[EncodedSample]] = {role: [] for role in Role}
    for encoded in encode_samples(
        case, snapshot, sorted_samples, method, progress, bypass_cache=bypass_cache
    ):
        encoded_by_role[snapshot.samples[encoded.sample_id].role].append(encoded)
    external_writer_count = snapshot.external_writer_count
    identification_input = IdentificationInput(
        encoded_by_role[Role.KNOWN],
        encoded_by_role[Role.QUESTIONED],
        encoded_by_role[Role.UNLABELED],
        external_writer_count,
    )
    if not any(sample.role == Role.KNOWN for sample in background_samples):
        return [_create_empty_ranking(sample) for sample in questioned]
    if not identification_input.known:
        raise WorkbenchError("No handwriting was found in any known sample. Add known writing.")
    input_ids = {sample.id for sample in sorted_samples}
    copy_scope = None if copy_sources is None else input_ids.union(copy_sources)
    checker = SampleChecker(
        case, snapshot, progress=progress, bypass_cache=bypass_cache, copy_scope=copy_scope
    )
    identification_input = exclude_copies(checker, method, identification_input)
    method_rankings = (
        method.rank_writers(identification_input, settings, progress)
        if identification_input.questioned
        else []
    )
    if external_writer_count:
        note = RunNote.EXTERNAL_WRITERS.create(writer_count=external_writer_count)
        method_rankings = [
            replace(ranking, messages=(*ranking.messages, note)) for ranking in method_rankings
        ]
    rankings_by_id = {ranking.sample: ranking for ranking in method_rankings}
    all_rankings = [
        rankings_by_id.get(
            sample.id, Ranking(sample.id, (), messages=(RunNote.NO_HANDWRITING.create(),))
        )
        for sample in questioned
    ]
    return apply_findings(checker, all_rankings)


def _create_empty_ranking(sample: Sample) -> Ranking:
    """Return the inconclusive ranking for a sample with no comparable known samples."""
    has_own_method = select_method_name(sample.kind) != DEFAULT_METHOD_NAME
    missing_kind = (
        f"{sample.kind.removesuffix('s')}s" if has_own_method else "writing other than signatures"
    )
    summary = f"Inconclusive: the case holds no known {missing_kind} to compare it with."
    return Ranking(
        sample.id,
        (),
        messages=(RunNote.NO_KNOWN_SAMPLES.create(material=missing_kind),),
        summary=summary,
    )


@lru_cache(maxsize=8)
def _read_rankings(case: Case, sha256: str) -> dict[int, Ranking]:
    rankings = msgspec.json.decode(zlib.decompress(case.read_file(sha256)), type=list[Ranking])
    return {ranking.sample: ranking for ranking in rankings}


def load_rankings(case: Case, run: IdentificationRun) -> dict[int, Ranking]:
    """Return the rankings of `run`, by questioned sample id."""
    return _read_rankings(case, run.rankings)


def load_result(
    case: Case, snapshot: CaseSnapshot, run: IdentificationRun, sample: Sample
) -> IdentificationResult:
    """Load the ranking of `sample` from `run`, and determine whether it is stale."""
    ranking = load_rankings(case, run)[sample.id]
    return IdentificationResult(run, ranking, _get_stale_reason(case, snapshot, run, sample))


def get_latest_result(
    case: Case, snapshot: CaseSnapshot, sample: Sample, method: str
) -> IdentificationResult | None:
    """Return the last result for `sample` by `method`, or by the method for its kind."""
    method = select_method_name(sample.kind, method)
    matching_runs = (
        run
        for run in reversed(snapshot.get_records(IdentificationRun))
        if run.method == method and sample.id in run.samples
    )
    return next((load_result(case, snapshot, run, sample) for run in matching_runs), None)


def get_latest_results(case: Case, snapshot: CaseSnapshot) -> list[IdentificationResult]:
    """Return each method's last result for each questioned sample.

    If a change of kind routes a sample to another method, that method's result replaces the old
    one.
    """
    latest_runs = {
        (sample_id, run.method): run
        for run in snapshot.get_records(IdentificationRun)
        for sample_id in run.samples
    }
    method_names = dict.fromkeys(
        sorted((name for _, name in latest_runs), key=lambda name: name != DEFAULT_METHOD_NAME)
    )
    return [
        load_result(case, snapshot, latest_runs[sample.id, method], sample)
        for sample in snapshot.get_samples_by_role(Role.QUESTIONED)
        for method in method_names
        if (sample.id, method) in latest_runs
        and (
            (effective_method := select_method_name(sample.kind, method)) == method
            or (sample.id, effective_method) not in latest_runs
        )
    ]


def _get_stale_reason(
    case: Case, snapshot: CaseSnapshot, run: IdentificationRun, sample: Sample
) -> str | None:
    if run.method not in METHODS:
        return f"It was made by the method “{run.title}”, which this release lacks."
    if run.samples[sample.id] != encode_sample_state(
        snapshot, sample, load_method_class(run.method).uses_text
    ):
        return "The questioned sample has changed since this run."
    if run.basis != _hash_background_samples(snapshot, run.method):
        if _is_signature_method(run.method):
            return "The case's signatures have changed since this run."
        return "The known or unlabeled writing has changed since this run."
    return get_version_mismatch(case, snapshot, run.method, run.version)


def get_version_mismatch(
    case: Case, snapshot: CaseSnapshot, method_name: str, version: str
) -> str | None:
    """Return why this program cannot reproduce a result of `version`, or None if it can."""
    try:
        current_version = get_pipeline_version(create_case_method(case, snapshot, method_name))
    except WorkbenchError as error:
        return str(error)
    return None if current_version == version else "It was made with another model or version."


def encode_sample_state(snapshot: CaseSnapshot, sample: Sample, with_text: bool = False) -> str:
    """Return the stored form of every property of `sample` that a result depends on."""
    confirmation_suffix = "|one hand" if snapshot.is_single_writer_confirmed(sample) else ""
    fingerprint = snapshot.compute_fingerprint(sample, with_text=with_text)
    return f"{fingerprint}|{sample.kind}{confirmation_suffix}"


def get_background_samples(snapshot: CaseSnapshot, method_name: str) -> list[Sample]:
    """Return the samples that every ranking by a method depends on, besides its own.

    For signatures this includes the other questioned ones, which are checked for coincidence.
    """
    if _is_signature_method(method_name):
        return [sample for sample in snapshot.samples.values() if sample.kind == Kind.SIGNATURE]
    return [sample for sample in snapshot.samples.values() if sample.role != Role.QUESTIONED]


@lru_cache(maxsize=2)
def _hash_background_samples(snapshot: CaseSnapshot, method_name: str) -> str:
    samples, with_text = (
        get_background_samples(snapshot, method_name),
        load_method_class(method_name).uses_text,
    )
    states = [
        (sample.id, sample.writer, encode_sample_state(snapshot, sample, with_text))
        for sample in samples
    ]
    return compute_sha256(msgspec.json.encode(states))


def _is_signature_method(method_name: str) -> bool:
    return load_method_class(method_name).kinds == {Kind.SIGNATURE}
