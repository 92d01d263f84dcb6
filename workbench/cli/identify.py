"""Command that ranks a case's writers."""

__lazy_modules__ = [
    "workbench.core.case",
    "workbench.core.case.case",
    "workbench.core.case.snapshot",
    "workbench.core.casework.evidence",
    "workbench.core.identification",
    "workbench.core.identification.base",
]

from collections.abc import Iterable
from pathlib import Path

import click

from workbench.cli.output import (
    case_argument,
    json_option,
    open_case_unchecked,
    print_json,
    print_message,
    print_table,
    sanitize_for_terminal,
    show_progress,
)
from workbench.core.case import blind_mode, runs
from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework.evidence import format_unlabeled_contribution
from workbench.core.errors import WorkbenchError
from workbench.core.identification import messages
from workbench.core.identification.base import Candidate, Ranking
from workbench.core.identification.registry import (
    DEFAULT_METHOD_NAME,
    METHODS,
    create_method,
    select_method_name,
)
from workbench.core.messages.withhold_reasons import WithholdReason

# Limit for the terminal table. The JSON output lists every writer unless --top is given.
_DEFAULT_TABLE_ROW_COUNT = 10

method_option = click.option(
    "--method",
    type=click.Choice(list(METHODS), case_sensitive=False),
    default=DEFAULT_METHOD_NAME,
    show_default=True,
)
reveal_option = click.option(
    "--reveal", is_flag=True, help="End an examination that is being made blind."
)


def open_revealed_case(path: Path, reveal: bool) -> Case:
    """Open a case that is not in blind mode, or end blind mode if `reveal` is true.

    Integrity is checked only before revealing: the operations that follow check it themselves.
    """
    case = open_case_unchecked(path)
    if case.get_snapshot().visibility.can_reveal:
        if not reveal:
            raise WorkbenchError(
                "The examiner chose to examine before seeing a ranking. Add --reveal to end that."
            )
        case.require_intact()
        blind_mode.end_blind_mode(case)
    return case


@click.command()
@case_argument
@method_option
@click.option("--top", type=click.IntRange(min=1), metavar="N", help="List only the best N.")
@reveal_option
@json_option
def identify(path: Path, method: str, top: int | None, reveal: bool, as_json: bool) -> None:
    """Rank the writers for each questioned sample."""
    case = open_revealed_case(path, reveal)
    with show_progress("Identifying") as progress:
        results = runs.identify(case, method, progress=progress)
    # Signatures get a separate run, which supplies the top-level JSON keys only if it is the only
    # run.
    run = next((result.run for result in results if result.run.method == method), results[0].run)
    snapshot = case.get_snapshot()
    if as_json:
        print_json(
            {
                "method": run.method,
                "version": run.version,
                "writers_searched": run.writers,
                "results": [
                    {
                        "method": result.run.method,
                        **_serialize_ranking(snapshot, result.ranking, top),
                    }
                    for result in results
                ],
            }
        )
    else:
        for result in results:
            _print_ranking(snapshot, result.ranking, top or _DEFAULT_TABLE_ROW_COUNT)
    for option in suggest_options(
        candidate for result in results for candidate in result.ranking.candidates
    ):
        print_message(
            f"What you can state of a sample is given with: workbench state CASE SAMPLE {option}"
        )


def suggest_options(candidates: Iterable[Candidate]) -> list[str]:
    """Return the options that would resolve the withhold reasons of `candidates`."""
    withhold_reasons = {candidate.ratio.reason_code for candidate in candidates}
    reasons_by_option = {
        '--kind "running writing"': {WithholdReason.UNCERTAIN_KIND},
        "--one-hand": {WithholdReason.MULTIPLE_WRITERS, WithholdReason.LOCAL_SIMILARITY},
    }
    return [
        option
        for option, option_reasons in reasons_by_option.items()
        if option_reasons & withhold_reasons
    ]


def _get_ranking_notes(snapshot: CaseSnapshot, ranking: Ranking) -> tuple[str, ...]:
    if all(candidate.ratio.log10 is None for candidate in ranking.candidates):
        return ranking.notes
    method = create_method(select_method_name(snapshot.samples[ranking.sample].kind))
    return *ranking.notes, *method.statement.propositions


def serialize_candidate(candidate: Candidate) -> dict[str, object]:
    """Return the JSON keys for a candidate's score and likelihood ratio."""
    likelihood_ratio = candidate.ratio
    return {
        "score": candidate.score,
        "log10_lr": likelihood_ratio.log10,
        "capped": likelihood_ratio.capped,
        "withheld": likelihood_ratio.withheld,
        "withheld_code": likelihood_ratio.reason_code,
        "own_population": likelihood_ratio.population or None,
    }


def _serialize_ranking(
    snapshot: CaseSnapshot, ranking: Ranking, top: int | None
) -> dict[str, object]:
    document = snapshot.documents[snapshot.samples[ranking.sample].document]
    return {
        "sample": ranking.sample,
        "file": document.name,
        "exhibit": document.exhibit,
        "synthetic": document.synthetic,
        "outcome": ranking.outcome,
        "supported": ranking.supported,
        "notes": _get_ranking_notes(snapshot, ranking),
        "candidates": [
            {
                "writer": candidate.writer,
                **serialize_candidate(candidate),
                "helped_by": _serialize_contributing_samples(snapshot, candidate),
            }
            for candidate in ranking.candidates[:top]
        ],
        "votes": ranking.votes and {"unit": ranking.votes.unit, "writers": ranking.votes.writers},
    }


def _serialize_contributing_samples(
    snapshot: CaseSnapshot, candidate: Candidate
) -> list[dict[str, object]]:
    documents = (
        snapshot.documents[snapshot.samples[sample_id].document]
        for sample_id in candidate.helped_by
    )
    return [
        {"sample": sample_id, "file": document.name, "exhibit": document.exhibit}
        for sample_id, document in zip(candidate.helped_by, documents, strict=True)
    ]


def _print_ranking(snapshot: CaseSnapshot, ranking: Ranking, top: int) -> None:
    votes = ranking.votes
    click.secho(
        sanitize_for_terminal(snapshot.get_title(snapshot.samples[ranking.sample])), bold=True
    )
    top_candidates = ranking.candidates[:top]
    if top_candidates or ranking.summary:
        click.echo(sanitize_for_terminal(messages.format_outcome(ranking)))
    if top_candidates:
        print_table(
            ("Rank", "Writer", "Score", "Likelihood ratio", "Votes" if votes else "In words"),
            (
                (
                    f"{rank} of {len(ranking.candidates)}",
                    candidate.writer,
                    f"{candidate.score:z.2f}",
                    messages.format_lr_value(candidate.ratio),
                    votes.format_vote_count(candidate.writer)
                    if votes
                    else messages.format_verbal_equivalent(candidate.ratio),
                )
                for rank, candidate in enumerate(top_candidates, 1)
            ),
        )
    withhold_notes = (
        f"Withheld: {candidate.ratio.withheld}"
        for candidate in top_candidates
        if candidate.ratio.withheld
    )
    contribution_notes = (
        format_unlabeled_contribution(snapshot, candidate)
        for candidate in top_candidates
        if candidate.helped_by
    )
    for note in dict.fromkeys(
        (*withhold_notes, *contribution_notes, *_get_ranking_notes(snapshot, ranking))
    ):
        click.echo(sanitize_for_terminal(note))
    click.echo()
