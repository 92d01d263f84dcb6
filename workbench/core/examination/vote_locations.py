"""Locate the word or line behind each vote of a ranking."""

from dataclasses import dataclass

from workbench.core.case.cache.feature_cache import create_case_method
from workbench.core.case.case import Case
from workbench.core.case.checks.checker import SampleChecker
from workbench.core.case.runs import IdentificationResult
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.utils.geometry import Box


@dataclass(frozen=True)
class LocatedVote:
    page: int
    box: Box
    """Bounding box of the word or line, in working pixels."""
    writer: str
    rank: int
    """The writer's 1-based rank."""


def locate_votes(
    case: Case, snapshot: CaseSnapshot, result: IdentificationResult
) -> list[LocatedVote]:
    """Return the votes of `result` in reading order; empty if it is stale or has no votes."""
    ranking, method = result.ranking, create_case_method(case, snapshot, result.run.method)
    if result.stale_reason or not ranking.votes:
        return []
    checker = SampleChecker(
        case, snapshot, copy_scope={ranking.sample, *ranking.copy_sources} & snapshot.samples.keys()
    )
    voting_units = method.get_voting_units(checker.copy_checker.load_valid_layouts(ranking.sample))
    if len(voting_units) != len(ranking.votes.writers):
        raise WorkbenchError(
            f"The page is cut into other {ranking.votes.unit}s here than when it voted. "
            "Run the method again."
        )
    ranks = {candidate.writer: rank for rank, candidate in enumerate(ranking.candidates, 1)}
    return [
        LocatedVote(page, line.box, writer, ranks[writer])
        for (page, line), writer in zip(voting_units, ranking.votes.writers, strict=True)
        if writer is not None
    ]
