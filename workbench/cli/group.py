"""Command that clusters a case's questioned and unlabeled samples by writer."""

__lazy_modules__ = ["workbench.core.case"]

from pathlib import Path

import click

from workbench.cli.identify import open_revealed_case, reveal_option
from workbench.cli.output import case_argument, json_option, print_json, print_table, show_progress
from workbench.core.case import grouping_runs


@click.command()
@case_argument
@reveal_option
@json_option
def group(path: Path, reveal: bool, as_json: bool) -> None:
    """Group questioned and unlabeled samples by writer, and store the run."""
    case = open_revealed_case(path, reveal)
    with show_progress("Grouping") as progress:
        result = grouping_runs.run_grouping(case, progress)
    snapshot = case.get_snapshot()
    group_sample_ids = [sorted(sample_group.samples) for sample_group in result.groups]
    if as_json:
        links = [
            {
                "samples": pair,
                "log10_lr": likelihood_ratio.log10,
                "withheld": likelihood_ratio.withheld,
            }
            for pair, likelihood_ratio in result.links.items()
        ]
        print_json({"groups": group_sample_ids, "alone": sorted(result.alone), "links": links})
        return
    click.echo(f"{result} {grouping_runs.GROUPING_CAVEAT}\n")
    print_table(
        ("Group", "Sample", "Exhibit and file"),
        (
            (group_name, sample_id, snapshot.get_title(snapshot.samples[sample_id]))
            for group_name, sample_ids in (
                *enumerate(group_sample_ids, 1),
                ("alone", sorted(result.alone)),
            )
            for sample_id in sample_ids
        ),
    )
