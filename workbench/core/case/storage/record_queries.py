"""Bulk queries on the `records` table. Writes go through `Transaction`."""

import json
from collections.abc import Iterable, Iterator, Sequence

from workbench.core.case.storage.audit_log import StoredRow
from workbench.core.case.storage.sqlite_file import Database
from workbench.core.utils.text import casefold_name

_WRITER_RECORDS_QUERY = """
SELECT type, body FROM records WHERE owner = '' OR owner IN (
    SELECT owner FROM records WHERE type = 'sample' AND label IN (SELECT value FROM json_each(?))
) ORDER BY id
"""


def read_bodies(database: Database) -> Iterable[tuple[str, str]]:
    """Return the type and body of every record, oldest first."""
    return database.execute("SELECT type, body FROM records ORDER BY id")


def read_bodies_for_writers(
    database: Database, writers: Sequence[str]
) -> Iterable[tuple[str, str]]:
    """Like `read_bodies`, without the documents that have no sample by `writers`."""
    return database.execute(
        _WRITER_RECORDS_QUERY, (json.dumps(find_stored_labels(database, "sample", writers)),)
    )


def find_stored_labels(database: Database, record_type: str, names: Iterable[str]) -> list[str]:
    """Return every stored label that may match one of `names` for `record_type`.

    Release 0.1.0 left invisible characters in labels, and stored labels are never rewritten.
    """
    folded_names = set(map(casefold_name, names))
    non_ascii_rows = database.execute(
        "SELECT DISTINCT label FROM records WHERE type = ? AND label GLOB '*[^ -~]*'",
        (record_type,),
    )
    return [
        *folded_names,
        *(label for (label,) in non_ascii_rows if casefold_name(label) in folded_names),
    ]


def read_rows_with_ids(database: Database) -> Iterator[tuple[int, StoredRow]]:
    return ((row[0], row[1:]) for row in database.execute("SELECT * FROM records"))
