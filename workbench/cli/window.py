"""Command that launches the GUI."""

__lazy_modules__ = ["workbench.gui.app.startup"]

import sys
from pathlib import Path

import click

from workbench.cli.output import PATH_TYPE
from workbench.gui.app.startup import launch_gui


@click.command("open")
@click.argument("path", metavar="[CASE]", type=PATH_TYPE, required=False)
def open_window(path: Path | None) -> None:
    """Open the window."""
    sys.exit(launch_gui(path))
