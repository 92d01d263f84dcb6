"""Recomputes stored results from the originals, and classifies the differences."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import zip_longest

from workbench.core.case import comparisons, grouping_runs, runs
from workbench.core.case.cache.feature_cache import create_case_method
from workbench.core.case.case import Case
from workbench.core.case.comparisons import Comparison
from workbench.core.case.grouping_runs import GroupingRun
from workbench.core.case.records import Purge
from workbench.core.case.runs import IdentificationRun
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import Ranking
from workbench.core.identification.registry import DEFAULT_METHOD_NAME
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.utils.environment import get_environment
from workbench.core.utils.parallel import ProgressCallback
from workbench.core.utils.text import format_list

# Smaller differences in a score or a log10 likelihood ratio are below the printed precision.
_SCORE_TOLERANCE, _LOG10_LR_TOLERANCE = 0.002, 0.02
# Another processor or OpenCV version rounds a few pixels differently, which has moved a likelihood
# ratio from 210 to 258. A factor of 2 allows for that, and is well under one step of the verbal
# scale.
_MAX_SCORE_DRIFT, _MAX_LOG10_LR_DRIFT = 0.05, 0.3
# A method without likelihood ratios trains on the case, and its scores are margins from about -1 to
# 1. Without AVX they moved by 0.02 on CSAFE pages and photographs, while the default method's
# scores did not move.
_MAX_MARGIN_DRIFT = 0.2
# Such drift can flip a close vote. This fraction of the votes may flip, and at least one.
_MAX_VOTE_DRIFT_FRACTION = 0.1

_StoredResult = IdentificationRun | Comparison | GroupingRun


class RerunVerdict(StrEnum):
    """The outcomes of a rerun, in decreasing order of severity."""

    DISAGREES = "disagrees"
    NEEDS_RELEASE = "needs release"
    PURGED = "purged"
    DRIFTS = "drifts"
    AGREES = "agrees"


@dataclass(frozen=True)
class RerunResult:
    """The outcome of recomputing one result. The field names are printed as JSON."""

    what: str
    verdict: RerunVerdict
    reason: str = ""
    release: str = ""
    """The program version that produced the stored result."""

    @property
    def agrees(self) -> bool | None:
        """Whether the outcome is the same, or None if it could not be recomputed."""
        if self.verdict in (RerunVerdict.NEEDS_RELEASE, RerunVerdict.PURGED):
            return None
        return self.verdict != RerunVerdict.DISAGREES

    def __str__(self) -> str:
        verdict_texts = {
            RerunVerdict.DISAGREES: "DOES NOT AGREE",
            RerunVerdict.NEEDS_RELEASE: f"needs release {self.release}",
            RerunVerdict.PURGED: "cannot be repeated",
            RerunVerdict.DRIFTS: "the same outcome, with a drift",
            RerunVerdict.AGREES: "agrees",
        }
        return f"{self.what}: {verdict_texts[self.verdict]}. {self.reason}".strip()


@dataclass(frozen=True)
class RerunDifference:
    """One difference between a stored result and its recomputation."""

    severity: float
    """A value up to 1 is a drift; a larger one is a disagreement."""
    message: str


def index_releases_by_record(case: Case) -> dict[int, str]:
    """Map each record id to the program version that first stored the record."""
    return {
        change.record: entry.software
        for entry in reversed(case.read_audit_log())
        for change in entry.decode_changes()
    }


def rerun_all(case: Case, progress: ProgressCallback) -> list[RerunResult]:
    """Recompute every run, comparison and grouping from the snapshot that it used."""
    snapshot = case.get_snapshot()
    release_by_record_id = index_releases_by_record(case)
    stored_results: list[tuple[str, _StoredResult]] = [
        *(
            (f"Run {number} ({run.title}, {run.time})", run)
            for number, run in enumerate(snapshot.get_unfiltered_records(IdentificationRun), 1)
        ),
        *(
            (f"Comparison {number} ({comparison.time})", comparison)
            for number, comparison in enumerate(snapshot.get_unfiltered_records(Comparison), 1)
        ),
        *(
            (f"Grouping {number} ({grouping_run.time})", grouping_run)
            for number, grouping_run in enumerate(snapshot.get_unfiltered_records(GroupingRun), 1)
        ),
    ]
    purged_hashes = {
        purge.document for purge in snapshot.get_records(Purge)
    } - snapshot.documents.keys()
    return [
        replace(
            _rerun_result(case, description, stored_result, purged_hashes, progress),
            release=release_by_record_id[stored_result.id],
        )
        for description, stored_result in stored_results
    ]


def _rerun_result(
    case: Case,
    description: str,
    stored_result: _StoredResult,
    purged_hashes: set[str],
    progress: ProgressCallback,
) -> RerunResult:
    snapshot = case.get_snapshot(stored_result.as_of)
    if missing_hashes := _get_required_documents(case, snapshot, stored_result) & purged_hashes:
        exhibits = format_list(
            sorted(snapshot.documents[sha256].exhibit for sha256 in missing_hashes)
        )
        return RerunResult(
            description, RerunVerdict.PURGED, f"It rested on {exhibits}, since purged."
        )
    method_name = (
        DEFAULT_METHOD_NAME if isinstance(stored_result, GroupingRun) else stored_result.method
    )
    if runs.get_version_mismatch(case, snapshot, method_name, stored_result.version):
        return RerunResult(
            description,
            RerunVerdict.NEEDS_RELEASE,
            f"Its method's version is “{stored_result.version}”.",
        )
    try:
        verdict, reason = classify_differences(
            _recompute_differences(case, snapshot, stored_result, progress)
        )
    except WorkbenchError as error:
        verdict, reason = RerunVerdict.DISAGREES, str(error)
    environment_differences = (
        stored_result.environment.list_differences(get_environment())
        if stored_result.environment
        else []
    )
    if reason and environment_differences:
        reason += f" It was made with {format_list(environment_differences)}."
    return RerunResult(description, verdict, reason if snapshot.visibility.can_see_results else "")


def classify_differences(differences: Iterable[RerunDifference]) -> tuple[RerunVerdict, str]:
    """Return the verdict for the most severe of `differences`, and its message."""
    worst_difference = max(differences, key=lambda difference: difference.severity, default=None)
    if worst_difference is None:
        return RerunVerdict.AGREES, ""
    return (
        RerunVerdict.DRIFTS if worst_difference.severity <= 1 else RerunVerdict.DISAGREES,
        worst_difference.message,
    )


def _get_required_documents(
    case: Case, snapshot: CaseSnapshot, stored_result: _StoredResult
) -> set[str]:
    """Return the SHA-256 of each document needed to recompute `stored_result`."""
    if isinstance(stored_result, GroupingRun):
        samples = grouping_runs.get_groupable_samples(snapshot)
    elif isinstance(stored_result, Comparison):
        samples = [snapshot.samples[stored_result.first], snapshot.samples[stored_result.second]]
        samples += comparisons.get_background_samples(snapshot, stored_result.method)
    else:
        samples = [snapshot.samples[sample_id] for sample_id in stored_result.samples]
        samples += runs.get_background_samples(snapshot, stored_result.method)
    samples += [snapshot.samples[sample_id] for sample_id in _get_copy_sources(case, stored_result)]
    return {sample.document for sample in samples}


def _get_copy_sources(case: Case, stored_result: _StoredResult) -> set[int]:
    """Return the ids of the samples in which the result's search found copies."""
    if isinstance(stored_result, IdentificationRun):
        rankings = runs.load_rankings(case, stored_result).values()
        return {sample_id for ranking in rankings for sample_id in ranking.copy_sources}
    return set(stored_result.copy_sources if isinstance(stored_result, Comparison) else ())


def _recompute_differences(
    case: Case, snapshot: CaseSnapshot, stored_result: _StoredResult, progress: ProgressCallback
) -> Iterator[RerunDifference]:
    copy_sources = _get_copy_sources(case, stored_result)
    if isinstance(stored_result, Comparison):
        recomputed = comparisons.compute_comparison(
            case,
            snapshot,
            stored_result.first,
            stored_result.second,
            progress,
            bypass_cache=True,
            copy_sources=copy_sources,
        )
        yield from _diff_score_and_ratio(
            "", (stored_result.score, recomputed.score), (stored_result.ratio, recomputed.ratio)
        )
        return
    if isinstance(stored_result, GroupingRun):
        recomputed_grouping = grouping_runs.compute_grouping(
            case, snapshot, progress, bypass_cache=True
        )
        yield from _diff_groupings(
            snapshot,
            grouping_runs.load_grouping(case, snapshot, stored_result),
            recomputed_grouping,
        )
        return
    method = create_case_method(case, snapshot, stored_result.method)
    questioned = [snapshot.samples[sample_id] for sample_id in stored_result.samples]
    max_score_drift = _MAX_SCORE_DRIFT if method.supports_likelihood_ratios else _MAX_MARGIN_DRIFT
    rankings = runs.load_rankings(case, stored_result)
    for ranking in runs.compute_rankings(
        case,
        snapshot,
        method,
        questioned,
        stored_result.settings,
        progress,
        bypass_cache=True,
        copy_sources=copy_sources,
    ):
        label = snapshot.get_label(snapshot.samples[ranking.sample])
        yield from diff_rankings(label, rankings[ranking.sample], ranking, max_score_drift)


def diff_rankings(
    label: str,
    stored_ranking: Ranking,
    new_ranking: Ranking,
    max_score_drift: float = _MAX_SCORE_DRIFT,
) -> Iterator[RerunDifference]:
    """Yield the reportable differences between two rankings of the sample `label`.

    A score change of at most `max_score_drift` is a drift.
    """
    if (stored_ranking.outcome, stored_ranking.supported) != (
        new_ranking.outcome,
        new_ranking.supported,
    ):
        stored_outcome, new_outcome = (
            f"{ranking.outcome} {ranking.supported or ''}".strip()
            for ranking in (stored_ranking, new_ranking)
        )
        yield RerunDifference(
            float("inf"), f"The outcome for {label} was “{stored_outcome}” and is “{new_outcome}”."
        )
    new_candidates = {candidate.writer: candidate for candidate in new_ranking.candidates}
    if new_candidates.keys() != {candidate.writer for candidate in stored_ranking.candidates}:
        yield RerunDifference(float("inf"), f"Other writers are ranked for {label}.")
        return
    if stored_ranking.votes and new_ranking.votes and stored_ranking.votes != new_ranking.votes:
        pairs = zip_longest(stored_ranking.votes.writers, new_ranking.votes.writers)
        changed_vote_count, vote_count = (
            sum(stored_vote != new_vote for stored_vote, new_vote in pairs),
            len(stored_ranking.votes.writers),
        )
        message = f"Of {vote_count:,} votes for {label}, {changed_vote_count:,} went otherwise."
        yield RerunDifference(
            changed_vote_count / max(_MAX_VOTE_DRIFT_FRACTION * vote_count, 1), message
        )
    for stored_candidate in stored_ranking.candidates:
        new_candidate, subject = (
            new_candidates[stored_candidate.writer],
            f" of {label} for {stored_candidate.writer}",
        )
        yield from _diff_score_and_ratio(
            subject,
            (stored_candidate.score, new_candidate.score),
            (stored_candidate.ratio, new_candidate.ratio),
            max_score_drift,
        )
        # A drift, unless the score also changes too much.
        if stored_candidate.helped_by != new_candidate.helped_by:
            yield RerunDifference(0.5, f"Other unlabeled writing adds to the score{subject}.")


def _diff_groupings(
    snapshot: CaseSnapshot,
    stored_output: grouping_runs.GroupingOutput,
    new_output: grouping_runs.GroupingOutput,
) -> Iterator[RerunDifference]:
    stored_groups, new_groups = (
        {frozenset(group.samples) for group in output.groups}
        for output in (stored_output, new_output)
    )
    if stored_groups != new_groups:
        yield RerunDifference(float("inf"), "The samples fall into other groups.")
    stored_links, new_links = stored_output.links, new_output.links
    for pair in stored_links.keys() & new_links.keys():
        subject = " of " + " with ".join(
            snapshot.get_label(snapshot.samples[sample_id]) for sample_id in pair
        )
        yield from _diff_score_and_ratio(subject, (0, 0), (stored_links[pair], new_links[pair]))


def _diff_score_and_ratio(
    subject: str,
    scores: tuple[float, float],
    likelihood_ratios: tuple[Ratio, Ratio],
    max_score_drift: float = _MAX_SCORE_DRIFT,
) -> Iterator[RerunDifference]:
    stored_log10_lr, new_log10_lr = (
        likelihood_ratio.log10 for likelihood_ratio in likelihood_ratios
    )
    ratio_message = (
        f"The ratio{subject} was {_format_likelihood_ratio(stored_log10_lr)} and is "
        f"{_format_likelihood_ratio(new_log10_lr)}."
    )
    if stored_log10_lr is None or new_log10_lr is None:
        if stored_log10_lr != new_log10_lr:
            yield RerunDifference(2, ratio_message)
    elif abs(stored_log10_lr - new_log10_lr) > _LOG10_LR_TOLERANCE:
        yield RerunDifference(
            abs(stored_log10_lr - new_log10_lr) / _MAX_LOG10_LR_DRIFT, ratio_message
        )
    if (score_change := abs(scores[0] - scores[1])) > _SCORE_TOLERANCE:
        score_message = f"The score{subject} was {scores[0]:.3f} and is {scores[1]:.3f}."
        # A drifted likelihood ratio is more informative than its score, so the score gets a lower
        # severity.
        yield RerunDifference(
            score_change / max_score_drift if score_change > max_score_drift else score_change,
            score_message,
        )


def _format_likelihood_ratio(log10_lr: float | None) -> str:
    """Format with more digits than a report uses, so that a drift is visible."""
    if log10_lr is None:
        return "withheld"
    magnitude = 10 ** abs(log10_lr)
    return f"{'1/' * (log10_lr < 0)}{magnitude:,.{0 if magnitude >= 100 else 2}f}"
