"""SQL for the cache tables, whose data is derived from the originals.

A row's `key` column holds its authentication tag, which the caller must verify. Columns are read as
bytes, so that a corrupt row cannot raise a decoding error.
"""

import json
from collections.abc import Iterable, Iterator

from workbench.core.case.storage.sqlite_file import Database

# A sample may be purged while its features are being extracted.
_SAMPLE_EXISTS_CLAUSE = "WHERE EXISTS (SELECT 1 FROM records WHERE id = ?)"
_KNOWN_CODES_QUERY = """
SELECT label, CAST(sketch AS BLOB) FROM records
LEFT JOIN cached_sketches ON sample = id AND version = ?
WHERE +type = 'sample' AND label != '' AND owner != ? AND sketch IS NOT x''
"""
# Recognised text is stored in `cached_checks`: a new table would change the file format, and the
# release that made a run could no longer open the case to reproduce it. The prefix sorts after
# every check's subject, so each kind of row is one range of the index.
_TEXT_SUBJECT_PREFIX = "~reading"


def write_summary(
    database: Database, document_sha256: str, page_index: int, tag: bytes, summary: bytes
) -> None:
    row = document_sha256, page_index, tag, summary
    database.execute("INSERT OR REPLACE INTO cached_summaries VALUES (?, ?, ?, ?)", row)


def read_summaries(database: Database) -> Iterator[tuple[str, int, bytes, bytes]]:
    """Return (document SHA-256, page index, tag, summary) for every cached summary."""
    rows = database.execute(
        f"SELECT coalesce(CAST(page AS INTEGER), 0), "
        f"{_format_blob_columns('document', 'key', 'summary')} "
        "FROM cached_summaries"
    )
    return (
        (sha256_bytes.decode(errors="replace"), page_index, tag, data)
        for page_index, sha256_bytes, tag, data in rows
    )


def write_page(
    database: Database,
    document_sha256: str,
    page_index: int,
    tag: bytes,
    thumbnail: bytes,
    serialized_layout: bytes,
) -> None:
    row = document_sha256, page_index, tag, thumbnail, serialized_layout
    database.execute("INSERT OR REPLACE INTO cached_pages VALUES (?, ?, ?, ?, ?)", row)


def read_page(
    database: Database, document_sha256: str, page_index: int
) -> tuple[bytes, bytes, bytes] | None:
    """Return a page's (tag, thumbnail, serialised layout), or None."""
    return database.execute(
        f"SELECT {_format_blob_columns('key', 'thumbnail', 'writing')} FROM cached_pages "
        "WHERE document = ? AND page = ?",
        (document_sha256, page_index),
    ).fetchone()


def write_features(
    database: Database, method_name: str, sample_id: int, tag: bytes, serialized_features: bytes
) -> None:
    row = sample_id, method_name, tag, serialized_features
    database.execute(
        f"INSERT OR REPLACE INTO cached_descriptions SELECT ?, ?, ?, ? {_SAMPLE_EXISTS_CLAUSE}",
        (*row, sample_id),
    )


def read_features(
    database: Database, method_name: str, sample_ids: Iterable[int]
) -> Iterable[tuple[int, bytes, bytes]]:
    """Return (sample id, tag, serialised features) for each cached one of `sample_ids`."""
    return database.execute(
        f"SELECT sample, {_format_blob_columns('key', 'description')} FROM cached_descriptions "
        "WHERE method = ? AND sample IN (SELECT value FROM json_each(?))",
        (method_name, json.dumps(list(sample_ids))),
    )


def write_binary_code(database: Database, sample_id: int, version: str, code: bytes) -> None:
    row = sample_id, version, code
    database.execute(
        f"INSERT OR REPLACE INTO cached_sketches SELECT ?, ?, ? {_SAMPLE_EXISTS_CLAUSE}",
        (*row, sample_id),
    )


def read_known_binary_codes(
    database: Database, version: str, excluded_sha256: str
) -> list[tuple[str, bytes | None]]:
    """Return (case-folded writer, code or None) for each known sample with handwriting.

    The samples of the document `excluded_sha256` are omitted.
    """
    return database.execute(_KNOWN_CODES_QUERY, (version, excluded_sha256)).fetchall()


def write_check_results(database: Database, rows: Iterable[tuple[str, bytes, bytes]]) -> None:
    """Store `rows` of (subject, tag, result)."""
    database.executemany("INSERT OR REPLACE INTO cached_checks VALUES (?, ?, ?)", rows)


def read_check_results(database: Database) -> dict[str, tuple[bytes, bytes]]:
    """Return (tag, result) by subject."""
    rows = database.execute(
        f"SELECT {_format_blob_columns('subject', 'key', 'result')} FROM cached_checks WHERE "
        f"subject < ?",
        (_TEXT_SUBJECT_PREFIX,),
    )
    return {subject.decode(errors="replace"): (tag, result) for subject, tag, result in rows}


def write_recognized_text(
    database: Database, document_sha256: str, page_index: int, tag: bytes, serialized_text: bytes
) -> None:
    write_check_results(
        database, [(f"{_TEXT_SUBJECT_PREFIX} {document_sha256} {page_index}", tag, serialized_text)]
    )


def read_recognized_text(
    database: Database, document_sha256: str, page_index: int
) -> tuple[bytes, bytes] | None:
    """Return a page's (tag, serialised recognised text), or None."""
    return database.execute(
        f"SELECT {_format_blob_columns('key', 'result')} FROM cached_checks WHERE subject = ?",
        (f"{_TEXT_SUBJECT_PREFIX} {document_sha256} {page_index}",),
    ).fetchone()


def delete_document_rows(
    database: Database, document_sha256: str, sample_ids: Iterable[int]
) -> None:
    """Delete every cache row derived from a document, given all its past `sample_ids`."""
    ids_json = json.dumps(list(sample_ids))
    for table in ("cached_summaries", "cached_pages"):
        database.execute(f"DELETE FROM {table} WHERE document = ?", (document_sha256,))
    for table in ("cached_descriptions", "cached_sketches"):
        database.execute(
            f"DELETE FROM {table} WHERE sample IN (SELECT value FROM json_each(?))", (ids_json,)
        )
    database.execute(
        "DELETE FROM cached_checks WHERE subject < ? OR instr(subject, ?)",
        (_TEXT_SUBJECT_PREFIX, document_sha256),
    )


def _format_blob_columns(*columns: str) -> str:
    return ", ".join(f"coalesce(CAST({column} AS BLOB), x'')" for column in columns)
