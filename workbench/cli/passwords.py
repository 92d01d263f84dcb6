"""Obtains the passwords of encrypted PDFs from the environment or the terminal."""

__lazy_modules__ = ["workbench.core.case", "workbench.core.case.file_access"]

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from workbench.cli.output import sanitize_for_terminal
from workbench.core.case import passwords
from workbench.core.case.file_access import get_file_name

# An option would leave the password in the shell's history and in the process list.
_PASSWORD_VARIABLE = "WORKBENCH_PDF_PASSWORD"


def unlock_files(paths: Iterable[Path]) -> dict[Path, bytes]:
    """Return the decryption key of each of `paths` that needs one and whose password is given."""
    return passwords.derive_keys(
        passwords.find_locked_files(paths), _ask_password, [os.environ.get(_PASSWORD_VARIABLE, "")]
    )


def _ask_password(path: Path, is_retry: bool) -> str | None:
    if not sys.stdin.isatty():
        return None
    name = sanitize_for_terminal(get_file_name(path))
    prompt = f"{'Wrong password. ' if is_retry else ''}Password of {name} (Enter skips the file)"
    return click.prompt(prompt, "", hide_input=True, show_default=False, err=True) or None
