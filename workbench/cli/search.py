"""Command that searches another case for leads."""

__lazy_modules__ = ["workbench.core.case.external"]

from pathlib import Path

import click

from workbench.cli.identify import open_revealed_case, reveal_option
from workbench.cli.output import (
    PATH_TYPE,
    case_argument,
    json_option,
    print_json,
    print_message,
    print_table,
    show_progress,
)
from workbench.core.case.external import lead_search, writer_import
from workbench.core.errors import WorkbenchError
from workbench.core.vocabulary import Role


@click.command()
@case_argument
@click.argument("collection", metavar="OTHER_CASE", type=PATH_TYPE)
@click.option("--sample", type=int, metavar="ID", help="As `list` shows it, if there are several.")
@click.option("--top", type=click.IntRange(min=1), default=20, metavar="N", show_default=True)
@click.option("--copy", metavar="WRITER", help="Enroll this writer of the other case.")
@reveal_option
@json_option
def search(
    path: Path,
    collection: Path,
    sample: int | None,
    top: int,
    copy: str | None,
    reveal: bool,
    as_json: bool,
) -> None:
    """Search another case for leads on a questioned sample."""
    case = open_revealed_case(path, reveal)
    questioned = [
        case_sample
        for case_sample in case.get_snapshot().get_samples_by_role(Role.QUESTIONED)
        if sample in (None, case_sample.id)
    ]
    if len(questioned) != 1:
        raise WorkbenchError("Name one questioned sample with --sample; `list` shows their ids.")
    with show_progress("Searching") as progress:
        result = lead_search.search_collection(case, questioned[0], collection, progress, top)
    for warning in result.warnings:
        print_message(f"Warning: {warning}")
    if as_json:
        leads_json = [{"writer": lead.writer, "score": lead.score} for lead in result.leads]
        print_json(
            {
                "sample": questioned[0].id,
                "writers_searched": result.searched_writer_count,
                "leads": leads_json,
            }
        )
    else:
        print_table(
            ("Rank", "Writer", "Score", "Closest sample"),
            (
                (
                    f"{rank} of {result.searched_writer_count}",
                    lead.writer,
                    f"{lead.score:z.2f}",
                    result.snapshot.get_title(lead.closest_sample),
                )
                for rank, lead in enumerate(result.leads, 1)
            ),
        )
        print_message("These are leads, not evidence. Enroll one with --copy to have it weighed.")
    if copy:
        print_message(f"Enrolled {writer_import.import_writer(case, result, copy)}.")
