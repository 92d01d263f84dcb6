"""Shared options and output helpers: results to stdout, progress and messages to stderr."""

__lazy_modules__ = [
    "rich.cells",
    "rich.console",
    "rich.progress",
    "workbench.core.case.case",
    "workbench.core.casework.opening",
    "workbench.core.errors",
    "workbench.core.utils.parallel",
]

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
import rich.console
import rich.progress
from rich.cells import cell_len

from workbench.core.case.case import Case
from workbench.core.casework.opening import case_setup
from workbench.core.errors import WorkbenchError
from workbench.core.utils.parallel import ProgressCallback

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
PATH_TYPE = click.Path(path_type=Path)
case_argument = click.argument("path", metavar="CASE", type=PATH_TYPE)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def open_case_unchecked(path: Path) -> Case:
    """Open a case without an integrity check, as the `--as` user or the case's examiner."""
    return case_setup.open_case(path, click.get_current_context().find_root().params.get("who", ""))


def open_case(path: Path, *, allow_damaged: bool = False) -> Case:
    """Open a case and check its integrity. With `allow_damaged`, a failure only warns."""
    case = open_case_unchecked(path)
    try:
        case.require_intact()
    except WorkbenchError as error:
        if not allow_damaged:
            raise
        print_message(f"Warning: {error}")
    return case


def print_json(result: object) -> None:
    click.echo(json.dumps(result, indent=2, allow_nan=False))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print one line per row regardless of terminal width, so that no value is truncated."""
    header_cells, *body_rows = (
        [sanitize_for_terminal(cell) for cell in row] for row in (headings, *rows)
    )
    widths = [max(map(cell_len, column)) for column in zip(header_cells, *body_rows, strict=True)]

    def format_row(cells: Sequence[str]) -> str:
        padded_cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(cells, widths, strict=True)
        )
        return "  ".join(padded_cells).rstrip()

    separator = "─" * (sum(widths) + 2 * len(widths[1:]))
    click.echo(
        "\n".join(
            (
                click.style(format_row(header_cells), bold=True),
                separator,
                *map(format_row, body_rows),
            )
        )
    )


def sanitize_for_terminal(value: object) -> str:
    """Return `value` as one line of text with control characters replaced by "?"."""
    return "" if value is None else _CONTROL_CHARACTERS.sub("?", str(value).replace("\n", " "))


def print_message(message: object) -> None:
    """Print a sanitised `message` to stderr."""
    click.echo(sanitize_for_terminal(message), err=True)


@contextmanager
def show_progress(title: str) -> Iterator[ProgressCallback]:
    """Yield a progress callback that draws a progress bar if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    with rich.progress.Progress(console=rich.console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
