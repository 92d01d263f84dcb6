"""The command that compares the inks of two areas of a scan."""

__lazy_modules__ = [
    "workbench.core.case.external.standalone_files",
    "workbench.core.features.ink_colors",
    "workbench.core.utils.geometry",
]

from pathlib import Path

import click

from workbench.cli.output import PATH_TYPE, json_option, print_json, print_message
from workbench.cli.passwords import unlock_files
from workbench.core.case.external.standalone_files import analyse_file
from workbench.core.errors import WorkbenchError
from workbench.core.features.ink_colors import InkColorMeter
from workbench.core.messages.inks import INK_LIMITS_MESSAGE, format_ink_result
from workbench.core.utils.geometry import Box


def _parse_boxes(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> list[Box]:
    try:
        boxes = [Box(*map(int, text.split(","))) for text in texts]
    except (TypeError, ValueError) as error:
        raise click.BadParameter("A box is four whole numbers: X,Y,WIDTH,HEIGHT.") from error
    if len(boxes) != 2:
        raise click.BadParameter("Give it twice, once for each area.")
    if any(min(box.width, box.height) < 1 for box in boxes):
        raise click.BadParameter("A box needs a positive width and height.")
    return boxes


@click.command()
@click.argument("path", metavar="FILE", type=PATH_TYPE)
@click.option(
    "--box",
    "boxes",
    metavar="X,Y,WIDTH,HEIGHT",
    multiple=True,
    callback=_parse_boxes,
    help="An area, in pixels of the original. Give two.",
)
@click.option("--page", type=click.IntRange(1), default=1, help="The page of both areas.")
@json_option
def inks(path: Path, boxes: list[Box], page: int, as_json: bool) -> None:
    """Test whether the inks in two areas of a colour scan differ."""
    (analysed_page,) = analyse_file(path, unlock_files([path]), page - 1)
    height, width = analysed_page.scan.pixels.shape[:2]
    clipped_boxes = [box.intersect(Box(0, 0, width, height)) for box in boxes]
    if None in clipped_boxes:
        raise WorkbenchError(f"A box lies outside the page, which is {width} × {height} pixels.")
    for warning in analysed_page.ink.warnings:
        print_message(f"{path.name}, page {page}: {warning}")
    meter = InkColorMeter(analysed_page.scan, analysed_page.page_layout)
    result = meter.compare_areas(*(box.corners for box in clipped_boxes if box))
    if as_json:
        refusal = result.refusal
        print_json(
            {
                "distinguishable": result.is_distinguishable,
                "distance": result.distance,
                "threshold": result.threshold,
                **({"reason": refusal.text, "code": refusal.code} if refusal else {}),
            }
        )
    elif result.distance is None:
        click.echo(f"The inks were not compared. {result.refusal}")
    else:
        click.echo(f"{format_ink_result(result.distance, result.threshold)}\n{INK_LIMITS_MESSAGE}")
