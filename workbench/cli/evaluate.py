"""Command that measures a method's error rates on labelled samples."""

__lazy_modules__ = [
    "workbench.core.case.external.standalone_files",
    "workbench.core.evaluation",
    "workbench.core.identification.registry",
]

from pathlib import Path

import click

from workbench.cli.identify import method_option
from workbench.cli.output import (
    PATH_TYPE,
    json_option,
    print_json,
    print_table,
    sanitize_for_terminal,
    show_progress,
)
from workbench.core.case.external.standalone_files import read_model
from workbench.core.evaluation import messages, runner, trials
from workbench.core.identification.registry import create_method
from workbench.core.vocabulary import Kind

# Limit for the terminal table. The JSON output lists every confusion.
_MAX_CONFUSION_ROWS = 10


@click.command()
@click.argument("path", metavar="TRIAL.csv", type=PATH_TYPE)
@method_option
@click.option("--model", metavar="FILE", type=PATH_TYPE, help="A model made by `workbench fit`.")
@click.option(
    "--unlabeled", metavar="FILE.csv", type=PATH_TYPE, help="A manifest of unlabeled writing."
)
@click.option("--split", metavar="NAME", help="Use only the rows with this split.")
@click.option(
    "--unlabeled-fold/--no-unlabeled-fold",
    default=None,
    help="Keep the next fold unlabeled.  [default: with four folds and no groups]",
)
@click.option("--half-enrolled", is_flag=True, help="Leave out each half of the writers in turn.")
@click.option(
    "--kind",
    type=click.Choice([kind.value for kind in Kind], case_sensitive=False),
    default=Kind.UNSTATED.value,
    help="The kind of every row that states none.",
)
@json_option
def evaluate(
    path: Path,
    method: str,
    model: Path | None,
    unlabeled: Path | None,
    split: str | None,
    unlabeled_fold: bool | None,
    half_enrolled: bool,
    kind: str,
    as_json: bool,
) -> None:
    """Measure a method's error rates on a trial."""
    selected_method = create_method(method, read_model(model))
    options = trials.TrialOptions(
        unlabeled, split and split.casefold(), unlabeled_fold, half_enrolled, kind=Kind(kind)
    )
    with show_progress("Evaluating") as progress:
        validation = runner.validate_method(path, selected_method, options, progress)
    if as_json:
        print_json(messages.to_json_dict(validation))
        return
    introduction = (
        messages.format_summary(validation),
        messages.format_conditions(validation),
    )
    for paragraph in (*introduction, *messages.format_cautions(validation)):
        click.echo(click.wrap_text(sanitize_for_terminal(paragraph), 100) + "\n")
    tables = [messages.build_metrics_table(validation)]
    if len(validation.by_band) > 1:
        tables.append(messages.build_bands_table(validation))
    if validation.confusions:
        tables.append(messages.build_confusions_table(validation)[: _MAX_CONFUSION_ROWS + 1])
    for headings, *rows in tables:
        print_table(headings, rows)
        click.echo()
    if len(validation.confusions) > _MAX_CONFUSION_ROWS:
        click.echo(f"There are {len(validation.confusions)} confusions; --json lists them all.")
