"""Commands that operate on standalone files, without a case."""

__lazy_modules__ = [
    "workbench.core.case.external.standalone_files",
    "workbench.core.htr",
    "workbench.core.identification",
    "workbench.core.identification.registry",
    "workbench.core.segmentation.hit_testing",
]

from pathlib import Path

import click

from workbench.cli.check import kind_option, one_hand_option
from workbench.cli.identify import serialize_candidate, suggest_options
from workbench.cli.output import (
    PATH_TYPE,
    json_option,
    print_json,
    print_message,
    print_table,
    sanitize_for_terminal,
)
from workbench.cli.passwords import unlock_files
from workbench.core.case.external.standalone_files import analyse_file, compare_files
from workbench.core.htr import export, recognizer
from workbench.core.identification import messages
from workbench.core.identification.registry import (
    create_method,
    select_method_name,
)
from workbench.core.segmentation.hit_testing import compute_original_box
from workbench.core.vocabulary import Kind


@click.command()
@click.argument("first", metavar="FILE", type=PATH_TYPE)
@click.argument("second", metavar="FILE", type=PATH_TYPE)
@click.option("--model", metavar="FILE", type=PATH_TYPE, help="A model made by `workbench fit`.")
@kind_option
@one_hand_option
@json_option
def compare(
    first: Path, second: Path, model: Path | None, kind: Kind | None, one_hand: bool, as_json: bool
) -> None:
    """Weigh whether one person wrote two files."""
    candidate, notes = compare_files(
        first,
        second,
        model,
        kind or Kind.UNSTATED,
        is_single_writer=one_hand,
        keys=unlock_files([first, second]),
    )
    if candidate.ratio.log10 is not None:
        notes += create_method(select_method_name(kind or Kind.UNSTATED)).statement.propositions
    for option in suggest_options([candidate]):
        print_message(f"What you can state of both files is given with {option}.")
    if as_json:
        print_json({**serialize_candidate(candidate), "notes": notes})
        return
    click.echo(f"Likelihood ratio: {messages.format_lr_message(candidate.ratio)}")
    click.echo(f"Score: {candidate.score:z.2f}")
    for note in notes:
        click.echo(sanitize_for_terminal(note))
    if candidate.ratio.log10 is not None:
        click.echo(f"\n{messages.LR_MEANING_MESSAGE}\n{messages.VERBAL_SCALE_MESSAGE}")


@click.command()
@click.argument("path", metavar="FILE", type=PATH_TYPE)
@json_option
def segment(path: Path, as_json: bool) -> None:
    """Find the lines and words of a file."""
    pages_json, rows = [], []
    for page_number, page in enumerate(analyse_file(path, unlock_files([path])), 1):
        for warning in page.ink.warnings:
            print_message(f"{path.name}, page {page_number}: {warning}")
        lines = []
        for line_number, line in enumerate(page.page_layout.lines, 1):
            words = [{"box": compute_original_box(page.page_layout, word)} for word in line.words]
            lines.append({"box": compute_original_box(page.page_layout, line), "words": words})
            rows.append(
                (
                    page_number,
                    line_number,
                    *compute_original_box(page.page_layout, line),
                    len(words),
                )
            )
        dpi = page.page_layout.resolution.dpi
        pages_json.append(
            {"lines": lines, "dpi": dpi, "warnings": list(map(str, page.ink.warnings))}
        )
    if as_json:
        print_json({"pages": pages_json})
    else:
        print_table(("Page", "Line", "X", "Y", "Width", "Height", "Words"), rows)


@click.command()
@click.argument("path", metavar="FILE", type=PATH_TYPE)
@json_option
def read(path: Path, as_json: bool) -> None:
    """Read the Latin handwriting of a file. It errs: [?] follows each doubtful word."""
    pages_json = []
    for page_number, page in enumerate(analyse_file(path, unlock_files([path])), 1):
        recognized_text, warnings = (
            recognizer.recognize_text(page.page_layout),
            list(map(str, page.ink.warnings)),
        )
        if recognized_text.words and not any(word.text for word in recognized_text.words):
            warnings.append("Nothing could be read. The program reads only Latin handwriting.")
        for warning in warnings:
            print_message(f"{path.name}, page {page_number}: {warning}")
        if as_json:
            pages_json.append(
                {
                    "lines": export.build_json_lines(page.page_layout, recognized_text),
                    "warnings": warnings,
                }
            )
        else:
            click.echo(
                ("\n" if page_number > 1 else "")
                + export.format_plain_text(page.page_layout, recognized_text),
                nl=False,
            )
    if as_json:
        print_json({"pages": pages_json, "reader": recognizer.get_recognizer_version()})
