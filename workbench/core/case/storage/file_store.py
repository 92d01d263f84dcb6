"""Content-addressed store of a case's files, keyed by SHA-256."""

import hashlib
import io
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

from workbench.core.case.storage import sqlite_file
from workbench.core.case.storage.sqlite_file import Database, compute_sha256
from workbench.core.errors import WorkbenchError

# An SQLite blob holds at most 1 GB, so files are stored in chunks.
_CHUNK_SIZE_BYTES = 16 * 2**20


class PurgedFileError(WorkbenchError):
    """A stored file was purged after the caller read the record that refers to it."""


def write_file(database: Database, source: bytes | BinaryIO) -> str:
    """Store bytes or the whole of an open file, and return the SHA-256."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    sha256 = _hash_chunks(_split_into_chunks(file))

    def insert_chunks() -> Iterator[bytes]:
        for chunk_index, chunk in enumerate(_split_into_chunks(file)):
            database.execute(
                "INSERT OR IGNORE INTO files VALUES (?, ?, ?)", (sha256, chunk_index, chunk)
            )
            yield chunk

    if _hash_chunks(insert_chunks()) != sha256:
        raise WorkbenchError("A file changed while it was being added. Add it again.")
    return sha256


def read_file(database: Database, sha256: str) -> bytes:
    """Return a stored file; raise `WorkbenchError` if it does not match `sha256`."""
    data = b"".join(_read_chunks(database, sha256))
    if compute_sha256(data) != sha256:
        raise _create_read_error(database, sha256)
    return data


def is_intact(database: Database, sha256: str) -> bool:
    return _hash_chunks(_read_chunks(database, sha256)) == sha256


def is_purged(database: Database, sha256: str) -> bool:
    """Return whether a purge deleted the file, and no document has been added from it since."""
    query = """
    SELECT 1 FROM records AS purge WHERE type = 'purge' AND instr(body, json_quote(?1))
    AND NOT EXISTS (SELECT 1 FROM records WHERE type = 'document' AND owner = ?1 AND id > purge.id)
    """
    return database.execute(query, (sha256,)).fetchone() is not None


def list_hashes(database: Database) -> list[str]:
    """Return the SHA-256 of every stored file."""
    return [sha256 for (sha256,) in database.execute("SELECT DISTINCT sha256 FROM files")]


def get_database_size(database: Database) -> int:
    """Return the case file's size in bytes, which is mostly its stored files."""
    query = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    return database.execute(query).fetchone()[0]


def delete_file(database: Database, sha256: str) -> None:
    """Delete a stored file, and enable `secure_delete` for the rest of the transaction."""
    database.execute("PRAGMA secure_delete = ON")
    database.execute("DELETE FROM files WHERE sha256 = ?", (sha256,))


def open_file(case_path: Path, sha256: str) -> BinaryIO:
    """Open a stored file as a seekable stream that loads one chunk at a time.

    It holds no database lock. The file's hash is verified the first time that a process opens it,
    and each chunk's hash whenever the chunk is read.
    """
    return io.BufferedReader(_StoredFileReader(case_path, sha256))


class _StoredFileReader(io.RawIOBase):
    def __init__(self, case_path: Path, sha256: str) -> None:
        self._case_path, self._sha256 = case_path, sha256
        self._chunk_hashes, self._chunk_offsets = _index_chunks(case_path, sha256)
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._chunk_offsets[-1])[whence]
        if position < 0:
            raise ValueError(f"seek position must not be negative, got {position}")
        self._position = position
        return position

    def readall(self) -> bytes:
        return b"".join(iter(partial(self.read, _CHUNK_SIZE_BYTES), b""))

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._chunk_offsets[-1]:
            return 0
        chunk_index = bisect_right(self._chunk_offsets, self._position) - 1
        chunk = _read_verified_chunk(
            self._case_path, self._sha256, chunk_index, self._chunk_hashes[chunk_index]
        )
        view = memoryview(chunk)[self._position - self._chunk_offsets[chunk_index] :][: len(buffer)]
        buffer[: len(view)] = view
        self._position += len(view)
        return len(view)


@lru_cache(maxsize=32)
def _index_chunks(case_path: Path, sha256: str) -> tuple[list[str], list[int]]:
    """Verify a stored file, and return its chunks' hashes and boundary offsets."""
    hasher, chunk_hashes = hashlib.sha256(), []
    sizes: list[int] = []
    with sqlite_file.open_transaction(case_path) as database:
        for chunk in _read_chunks(database, sha256):
            hasher.update(chunk)
            chunk_hashes.append(compute_sha256(chunk) if sizes else hasher.hexdigest())
            sizes.append(len(chunk))
        if hasher.hexdigest() != sha256:
            raise _create_read_error(database, sha256)
    return chunk_hashes, [0, *accumulate(sizes)]


@lru_cache(maxsize=2)
def _read_verified_chunk(
    case_path: Path, sha256: str, chunk_index: int, expected_sha256: str
) -> bytes:
    with sqlite_file.open_transaction(case_path) as database:
        row = database.execute(
            "SELECT CAST(data AS BLOB) FROM files WHERE sha256 = ? AND part = ?",
            (sha256, chunk_index),
        ).fetchone()
        if not row or compute_sha256(row[0]) != expected_sha256:
            raise _create_read_error(database, sha256)
    return row[0]


def _split_into_chunks(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, _CHUNK_SIZE_BYTES), b"")


def _read_chunks(database: Database, sha256: str) -> Iterator[bytes]:
    rows = database.execute(
        "SELECT CAST(data AS BLOB) FROM files WHERE sha256 = ? ORDER BY part", (sha256,)
    )
    return (chunk or b"" for (chunk,) in rows)


def _hash_chunks(chunks: Iterable[bytes]) -> str:
    hasher = hashlib.sha256()
    for chunk in chunks:
        hasher.update(chunk)
    return hasher.hexdigest()


def _create_read_error(database: Database, sha256: str) -> WorkbenchError:
    if is_purged(database, sha256):
        return PurgedFileError(
            f"The file with SHA-256 {sha256[:12]}… has been purged from the case meanwhile. "
            "The case is intact. Repeat what you were doing."
        )
    return WorkbenchError(
        f"The stored file with SHA-256 {sha256[:12]}… has been changed or removed. "
        "Verify the case, and go back to a backup copy of it."
    )
