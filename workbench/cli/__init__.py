"""Command-line interface. Commands import the core lazily, when they run."""

from importlib import import_module
from pathlib import Path
from typing import Any

import click

from workbench import __version__
from workbench.core.errors import WorkbenchError

# Maps each command name to the module that defines it, in the order of the help text.
COMMAND_MODULES = {
    "open": "window",
    "demo": "cases",
    "new": "cases",
    "add": "cases",
    "list": "cases",
    "ask": "questions",
    "questions": "questions",
    "check": "check",
    "state": "check",
    "identify": "identify",
    "group": "group",
    "search": "search",
    "compare": "files",
    "segment": "files",
    "read": "files",
    "inks": "inks",
    "features": "features",
    "paper": "paper",
    "report": "report",
    "export": "report",
    "verify": "cases",
    "purge": "cases",
    "evaluate": "evaluate",
    "fit": "fit",
}


class _LazyCommandGroup(click.Group):
    """Click group that imports commands on demand and defaults to `open`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMAND_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMAND_MODULES:
            return None
        members = vars(import_module(f"{__name__}.{COMMAND_MODULES[cmd_name]}")).values()
        return next(
            member
            for member in members
            if isinstance(member, click.Command) and member.name == cmd_name
        )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0] not in COMMAND_MODULES and _is_case_path(args[0])):
            args = ["open", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WorkbenchError as error:
            raise click.ClickException(str(error)) from error


def _is_case_path(argument: str) -> bool:
    return argument.lower().endswith(".case") or Path(argument).is_file()


@click.group(cls=_LazyCommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="Handwriting Workbench")
@click.option(
    "--as",
    "who",
    metavar="NAME",
    default="",
    help="Whom the audit trail names for this command, if not the case's examiner.",
)
def workbench(who: str) -> None:
    """Writer identification for forensic document examiners.

    With no command, or with only a CASE file, the window opens.
    """
