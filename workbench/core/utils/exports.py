"""Atomic file writes and CSV encoding for exports."""

import csv
import io
import os
import secrets
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from workbench.core.errors import WorkbenchError

_FORMULA_PREFIXES = ("=", "+", "-", "@")


def write_file_atomically(
    path: Path, data: bytes, *, overwrite: bool = False, permissions: int = 0o666
) -> None:
    """Write `data` to a temporary file, then rename it to `path`.

    An existing file is replaced only with `overwrite`. It retains its permissions and group, so
    that a private file stays private, and a symbolic link to it stays a link.
    """
    temporary_path = existing_stat = None
    try:
        target = path.resolve()
        existing_stat = target.stat() if target.exists() else None
        if existing_stat and not (overwrite and stat.S_ISREG(existing_stat.st_mode)):
            raise WorkbenchError(f"{path.name} already exists. Choose another name.")
        mode = 0o600 if existing_stat else permissions
        temporary_path = target.with_name(f".{secrets.token_hex(6)}.part")
        with open(
            temporary_path, "xb", opener=lambda name, flags: os.open(name, flags, mode)
        ) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if existing_stat:
            _copy_permissions(temporary_path, existing_stat)
        temporary_path.replace(target)
    except OSError as error:
        message = f"{path.name} could not be written: {error.strerror}."
        # Windows reports only "access denied" if a viewer or spreadsheet has the existing file
        # open.
        if existing_stat and isinstance(error, PermissionError):
            message += " If it is open in another program, close it there and try again."
        raise WorkbenchError(message) from error
    finally:
        if temporary_path and temporary_path.exists():
            temporary_path.chmod(0o600)  # Windows cannot delete a read-only file.
            temporary_path.unlink()


def _copy_permissions(path: Path, existing_stat: os.stat_result) -> None:
    mode = stat.S_IMODE(existing_stat.st_mode)
    if path.stat().st_gid != existing_stat.st_gid:
        try:
            os.chown(path, -1, existing_stat.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # The group bits applied to a different group.
    path.chmod(mode)


def encode_csv(rows: Iterable[Sequence[object]]) -> bytes:
    """Encode `rows` as UTF-8 CSV, escaping cells that a spreadsheet would run as formulas."""
    buffer = io.BytesIO()
    with io.TextIOWrapper(buffer, "utf-8-sig", newline="") as text_stream:
        csv.writer(text_stream).writerows([_escape_formula(cell) for cell in row] for row in rows)
        text_stream.flush()
        return buffer.getvalue()


def _escape_formula(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_PREFIXES):
        return f"'{cell}"
    return cell
