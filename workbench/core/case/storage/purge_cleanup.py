"""The second phase of a purge: erasing what its transaction deleted from the disk.

The transaction stores a marker, which is removed only after the cleanup. An interrupted purge is
therefore finished when the case is next opened for writing.
"""

import mmap
from contextlib import suppress
from pathlib import Path

from workbench.core.case.records import Purge
from workbench.core.case.storage import sqlite_file
from workbench.core.case.storage.sqlite_file import Database
from workbench.core.case.storage.transaction import Transaction
from workbench.core.errors import WorkbenchError

# Markers are rows of `cached_checks`, as a new table would change the file format. The prefix sorts
# after the subjects of the checks.
_MARKER_PREFIX = "~vacuum "
# Release 0.2.0 vacuumed into a file with such a name, and left it behind if it was killed.
_LEGACY_COPY_GLOB = f".{'[0-9a-f]' * 12}.part"
# The first page of a partial copy may not have been written yet.
_LEGACY_COPY_HEADERS = b"SQLite format 3\0", bytes(16)


def mark_unfinished(database: Database, purge: Purge) -> None:
    """Record that `purge` needs `finish_purges`. Call it in the purge's own transaction."""
    database.execute(
        "INSERT INTO cached_checks (subject) VALUES (?)", (f"{_MARKER_PREFIX}{purge.id}",)
    )


def has_unfinished_purge(path: Path) -> bool:
    """Return whether purged data may remain in the case file at `path` or in a copy beside it."""
    return any(_find_remnants(path))


def finish_purges(path: Path) -> None:
    """Erase the remnants of every unfinished purge of the case file at `path`, if there is one."""
    markers, legacy_copies = _find_remnants(path)
    if not (markers or legacy_copies):
        return
    try:
        try:
            sqlite_file.require_vacuum_space(path)
            sqlite_file.vacuum_database(path)
        finally:
            for legacy_copy in legacy_copies:
                Path(f"{legacy_copy}-journal").unlink(missing_ok=True)
                legacy_copy.unlink(missing_ok=True)
    except OSError as error:
        raise WorkbenchError(f"{error.filename} could not be erased: {error.strerror}.") from error
    with sqlite_file.open_transaction(path, for_write=True) as database:
        database.executemany("DELETE FROM cached_checks WHERE subject = ?", markers)


def _find_remnants(path: Path) -> tuple[list[tuple[str]], list[Path]]:
    """Return the markers of unfinished purges, and the legacy copies that name a purged file."""
    with sqlite_file.open_transaction(path) as database:
        markers = database.execute(
            "SELECT subject FROM cached_checks WHERE subject GLOB ?", (f"{_MARKER_PREFIX}*",)
        ).fetchall()
        purges = Transaction(database, "").get_records(Purge)
    purged_hashes = [sha256.encode() for purge in purges for sha256 in purge.files]
    candidates = path.parent.glob(_LEGACY_COPY_GLOB) if purges else ()
    return markers, [file for file in candidates if _is_copy_with_hash(file, purged_hashes)]


def _is_copy_with_hash(path: Path, hashes: list[bytes]) -> bool:
    """Return whether `path` is a whole or partial database that contains one of `hashes`."""
    # An empty file cannot be mapped, and raises ValueError.
    with (
        suppress(OSError, ValueError),
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return data[:16] in _LEGACY_COPY_HEADERS and any(
            data.find(sha256) >= 0 for sha256 in hashes
        )
    return False
