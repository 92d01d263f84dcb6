"""Commands that reproduce the two papers' tables on a trial manifest."""

__lazy_modules__ = ["workbench.core.evaluation.paper_experiments"]

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from workbench.cli.output import (
    PATH_TYPE,
    json_option,
    print_json,
    print_message,
    print_table,
    show_progress,
)
from workbench.core.evaluation.paper_experiments import (
    PaperTable,
    run_porwal_experiment,
    run_saranya_experiment,
)

trial_argument = click.argument("trial", metavar="TRIAL.csv", type=PATH_TYPE)


@click.group()
def paper() -> None:
    """Repeat a paper's experiment, beside its published figures."""


@paper.command()
@trial_argument
@json_option
def saranya(trial: Path, as_json: bool) -> None:
    """Saranya and Vijaya's Tables I to IV, on a trial of words in folds."""
    with show_progress("Measuring") as progress:
        tables = run_saranya_experiment(trial, progress)
    _print_paper_tables(tables, as_json)


@paper.command()
@trial_argument
@click.option(
    "--strangers",
    metavar="FILE.csv",
    type=PATH_TYPE,
    help="Also try lines by writers who are not in the trial as the unlabeled pool.",
)
@json_option
def porwal(trial: Path, strangers: Path | None, as_json: bool) -> None:
    """Porwal et al.'s Table 1, on a trial of lines in folds."""
    with show_progress("Measuring") as progress:
        tables = run_porwal_experiment(trial, strangers, progress)
    _print_paper_tables(tables, as_json)


def _print_paper_tables(tables: Sequence[PaperTable], as_json: bool) -> None:
    print_message(
        "These figures are for comparison with the paper. They are not error rates for casework."
    )
    if as_json:
        print_json({"tables": [asdict(table) for table in tables]})
        return
    for table in tables:
        click.echo(f"\n{table.title}\n")
        rows = (
            [f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row]
            for row in table.rows
        )
        print_table(table.headings, rows)
