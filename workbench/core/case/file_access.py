"""Streaming read access to external files. No file is loaded into memory whole."""

import hashlib
import os
import re
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from workbench.core.errors import WorkbenchError
from workbench.core.io import PageReader

# Larger than an uncompressed colour A3 page at 1200 dpi (840 MB).
MAX_FILE_SIZE_BYTES = 2 * 10**9
# C0 and C1 controls, and the overrides that reverse the displayed text.
_CONTROL_PATTERN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202d\u202e]")


class FileAccessError(WorkbenchError):
    """An external file cannot be read. The caller adds the file name to the message."""


def get_file_name(path: Path) -> str:
    """Return `path.name` for display, with U+FFFD for undecodable bytes and control codes."""
    return _CONTROL_PATTERN.sub("\ufffd", os.fsencode(path.name).decode(errors="replace"))


@contextmanager
def open_file(path: Path) -> Iterator[BufferedReader]:
    """Open `path` for binary reading, translating `OSError` to `FileAccessError`."""
    with _translate_os_errors(), _open_regular_file(path) as file:
        yield file


def open_pages(
    path: Path, *, uses_legacy_coordinates: bool = False, decryption_key: bytes = b""
) -> PageReader:
    """Return the file's pages. The file is closed when they are garbage-collected."""
    with _translate_os_errors():
        file = _open_regular_file(path)
    try:
        pages = PageReader(
            file, use_legacy_grid=uses_legacy_coordinates, decryption_key=decryption_key
        )
    except BaseException:
        file.close()
        raise
    weakref.finalize(pages, file.close)
    return pages


def compute_file_sha256(file: BufferedReader) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def get_size_and_mtime(file: BufferedReader) -> tuple[int, int]:
    """Return the size in bytes and mtime in nanoseconds, to detect modification cheaply."""
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


def _open_regular_file(path: Path) -> BufferedReader:
    if path.stat().st_size > MAX_FILE_SIZE_BYTES:
        raise FileAccessError(f"It is over {MAX_FILE_SIZE_BYTES // 10**9} GB. Split it into parts.")
    if not path.is_file():
        raise FileAccessError("It is not a file.")
    return path.open("rb")


@contextmanager
def _translate_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileAccessError(f"It could not be read: {error.strerror}.") from error
