"""Commands that run the quality checks and record the examiner's responses."""

__lazy_modules__ = [
    "workbench.core.case",
    "workbench.core.case.checks",
    "workbench.core.case.checks.findings",
]

from dataclasses import asdict
from pathlib import Path

import click

from workbench.cli.output import (
    case_argument,
    json_option,
    open_case,
    print_json,
    print_message,
    sanitize_for_terminal,
    show_progress,
)
from workbench.core.case import edits
from workbench.core.case.checks import checker, finding_actions
from workbench.core.case.checks.findings import Finding
from workbench.core.vocabulary import Kind

kind_option = click.option(
    "--kind",
    type=click.Choice([kind.value for kind in Kind], case_sensitive=False),
    callback=lambda _context, _option, value: value and Kind(value),
    help="The kind of writing.",
)
one_hand_option = click.option(
    "--one-hand", is_flag=True, help="Confirm that one person wrote all of each."
)


@click.command()
@case_argument
@json_option
def check(path: Path, as_json: bool) -> None:
    """Look for copies, mixed hands and doubtful known writing."""
    case = open_case(path)
    with show_progress("Checking") as progress:
        findings = checker.check_case(case, case.get_snapshot(), progress)
    if as_json:
        print_json({"findings": list(map(_serialize_finding, findings))})
        return
    for message in [finding.sentence for finding in findings] or ["The checks found nothing."]:
        click.echo(sanitize_for_terminal(message))


@click.command()
@case_argument
@click.argument("names", metavar="SAMPLE...", nargs=-1, required=True)
@kind_option
@one_hand_option
def state(path: Path, names: tuple[str, ...], kind: Kind | None, one_hand: bool) -> None:
    """State the kind of writing of samples, or that each is in one hand.

    A SAMPLE is an exhibit's label, such as Q1, or an id that `workbench list` gives.
    """
    if not kind and not one_hand:
        raise click.UsageError("Give --kind, --one-hand or both.")
    case = open_case(path)
    if kind:
        edits.update_samples(
            case, finding_actions.resolve_sample_names(case.get_snapshot(), names), kind=kind
        )
    if one_hand:
        finding_actions.confirm_single_writer(
            case, finding_actions.resolve_sample_names(case.get_snapshot(), names)
        )
    print_message("Recorded.")


def _serialize_finding(finding: Finding) -> dict[str, object]:
    return {
        "concern": finding.concern,
        "code": finding.message.code,
        "samples": finding.samples,
        "sentence": finding.sentence,
        "parts": list(map(asdict, finding.parts)),
    }
