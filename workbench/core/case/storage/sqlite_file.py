"""Schema, connections and transactions of the SQLite case file."""

import hashlib
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from workbench.core.errors import WorkbenchError

APPLICATION_ID = int.from_bytes(b"HWWB")
FORMAT_VERSION = 1

Database = sqlite3.Connection
"""A connection with an open transaction. Code outside this package only passes it on."""

# Timeout for another process's transaction. This program's last well under a second.
_BUSY_TIMEOUT_S = 20

_SCHEMA_SQL = """
CREATE TABLE files (
    sha256 TEXT NOT NULL, part INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (sha256, part)
);
CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    type TEXT NOT NULL, owner TEXT NOT NULL, label TEXT NOT NULL, body TEXT NOT NULL
);
CREATE INDEX records_by_owner ON records (type, owner);
CREATE INDEX records_by_label ON records (type, label);
CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL, who TEXT NOT NULL, software TEXT NOT NULL, sentence TEXT NOT NULL,
    effect TEXT NOT NULL, step INTEGER NOT NULL, hash TEXT NOT NULL, changes TEXT NOT NULL
);
CREATE INDEX audit_by_step ON audit (step, id, effect);
CREATE TABLE cached_summaries (
    document TEXT, page INTEGER, key TEXT, summary TEXT, PRIMARY KEY (document, page)
);
CREATE TABLE cached_pages (
    document TEXT, page INTEGER, key TEXT, thumbnail BLOB, writing BLOB,
    PRIMARY KEY (document, page)
);
CREATE TABLE cached_descriptions (
    sample INTEGER, method TEXT, key TEXT, description BLOB, PRIMARY KEY (method, sample)
);
CREATE TABLE cached_sketches (sample INTEGER PRIMARY KEY, version TEXT, sketch BLOB);
CREATE TABLE cached_checks (subject TEXT PRIMARY KEY, key TEXT, result BLOB);
"""

# Only synchronous = EXTRA makes the commit (the deletion of the journal) survive a power failure,
# and only fullfsync flushes the drive's cache on macOS.
_PRAGMAS = "PRAGMA trusted_schema = OFF; PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON"

_CORRUPT_MESSAGE = "is damaged. Go back to a backup copy of it."
_MESSAGES_BY_ERROR_CODE = {
    sqlite3.SQLITE_NOTADB: "is not a case file.",
    sqlite3.SQLITE_CORRUPT: _CORRUPT_MESSAGE,
    sqlite3.SQLITE_FULL: "cannot grow, as the disk is full. Free some space and try again.",
    sqlite3.SQLITE_READONLY: "or its folder is read-only. Work on a copy in another folder.",
    sqlite3.SQLITE_BUSY: "is being changed by another program. Try again in a moment.",
    sqlite3.SQLITE_CANTOPEN: "cannot be reached. Check that it is still there, that its drive "
    "is connected, and that you may write to its folder.",
    sqlite3.SQLITE_IOERR: "could not be read or written. Check its drive and the free space.",
}


class CorruptCaseError(WorkbenchError):
    """The file is not a valid case, as opposed to one that is busy or unreachable."""


def serialize_empty_case() -> bytes:
    """Return the bytes of a case file with the schema and no rows."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(
            f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
            + _SCHEMA_SQL
        )
        return database.serialize()


@contextmanager
def open_transaction(path: Path, *, for_write: bool = False) -> Iterator[Database]:
    """Run a transaction on a new connection, so any thread may call this.

    It commits on success and rolls back on an exception.
    """
    with _open_connection(path) as database, database:
        database.execute("BEGIN IMMEDIATE" if for_write else "BEGIN")
        _validate_format(database, path)
        yield database


def is_writable(path: Path) -> bool:
    """Return whether the case and its directory are writable, by a rolled-back write.

    Permission bits are unreliable: on Windows and network shares, every directory appears writable.
    """
    with _open_connection(path) as database:
        try:
            database.execute("PRAGMA busy_timeout = 0")
            database.execute("BEGIN IMMEDIATE")
            database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        except sqlite3.OperationalError as error:
            return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL)
        finally:
            database.rollback()
    return True


def require_vacuum_space(path: Path) -> None:
    """Raise `WorkbenchError` unless the drive can hold the copy and journal of a vacuum."""
    required_bytes, free_bytes = 2 * path.stat().st_size, shutil.disk_usage(path.parent).free
    if free_bytes < required_bytes:
        raise WorkbenchError(
            f"Purging needs {required_bytes / 1e6:,.0f} MB of free space beside {path.name}, "
            f"twice its size, and there are {free_bytes / 1e6:,.0f} MB. Free some space first."
        )


def vacuum_database(path: Path) -> None:
    """Rewrite the case file so that its unused space contains no deleted data.

    SQLite's working copy is an anonymous file, which the operating system deletes even if the
    process is killed. It is created beside the case, to keep evidence off other drives.
    """
    with _open_connection(path) as database:
        (quoted_directory,) = database.execute("SELECT quote(?)", (str(path.parent),)).fetchone()
        database.execute(f"PRAGMA temp_store_directory = {quoted_directory}")
        try:
            database.execute("VACUUM")
        finally:
            # The setting applies to the whole process.
            database.execute("PRAGMA temp_store_directory = ''")


@contextmanager
def _open_connection(path: Path) -> Iterator[Database]:
    uri = f"file://{_get_uri_path(path)}?mode=rw"
    try:
        with closing(sqlite3.connect(uri, timeout=_BUSY_TIMEOUT_S, uri=True)) as database:
            database.executescript(_PRAGMAS)
            yield database
    except (UnicodeDecodeError, sqlite3.DatabaseError) as error:
        # An error without an SQLite code comes from Python, on text that is not UTF-8. Treat it as
        # corruption.
        error_code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        message = _MESSAGES_BY_ERROR_CODE.get(error_code)
        if message is None or isinstance(error, sqlite3.ProgrammingError):
            raise
        is_corrupt = error_code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        error_type = CorruptCaseError if is_corrupt else WorkbenchError
        raise error_type(f"{path.name} {message}") from error


def _get_uri_path(path: Path) -> str:
    """Return the URI's path. SQLite expects a UNC host in the path, not as the authority."""
    uri = path.as_uri().removeprefix("file://")
    return uri if uri.startswith("/") else f"//{uri}"


def _validate_format(database: Database, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise CorruptCaseError(f"{path.name} is not a case file.")
    if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
        raise WorkbenchError(
            f"{path.name} was saved by a newer version of Handwriting Workbench. It has not been "
            "touched; update the program to open it."
        )
    # Triggers and views are executable code, and a case file may come from an opposing party.
    if _read_schema(database) != _get_expected_schema():
        raise CorruptCaseError(f"{path.name} was altered by another program, or {_CORRUPT_MESSAGE}")


def _read_schema(database: Database) -> set[tuple[str]]:
    return set(database.execute("SELECT sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*'"))


@cache
def _get_expected_schema() -> set[tuple[str]]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_SCHEMA_SQL)
        return _read_schema(database)


def compute_sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
