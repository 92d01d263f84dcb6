"""The audit log: a hash chain of transactions, each with its changes to the records."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime
from enum import StrEnum

import msgspec

from workbench import __version__
from workbench.core.case.storage.sqlite_file import Database, compute_sha256

StoredRow = tuple[str, str, str, str]
"""A row of the `records` table: type, owner, label and JSON body."""
# `value` is each `RecordChange` that wrote a record of type ?1. `instr` avoids most of the parsing.
_CHANGES_BY_TYPE_SQL = (
    "FROM audit, json_each(changes) WHERE instr(changes, json_quote(?1)) AND json_valid(changes) "
    "AND json_extract(value, '$.after[0]') = ?1"
)


class AuditEffect(StrEnum):
    """How an audit entry relates to undo and redo."""

    DONE = "done"
    UNDONE = "undone"
    REDONE = "redone"
    PERMANENT = "permanent"
    """The entry cannot be undone, as for a run or an issued report."""


@dataclass(frozen=True)
class RecordChange:
    """One record's row before and after a write. The field names are stored as JSON."""

    record: int
    before: StoredRow | None
    after: StoredRow | None


@dataclass(frozen=True)
class AuditEntry:
    """A row of the `audit` table, with its fields in column order."""

    id: int
    time: str
    user: str
    software: str
    message: str
    effect: str
    step_id: int
    """Id of the first entry of the undo step, such as the first file of an import."""
    hash: str
    changes_json: str

    def compute_hash(self, previous_hash: str) -> str:
        """Return this entry's hash when chained to `previous_hash`."""
        fields = (self.id, self.time, self.user, self.software, self.message, self.effect)
        return compute_sha256(
            msgspec.json.encode((previous_hash, *fields, self.step_id, self.changes_json))
        )

    def decode_changes(self) -> list[RecordChange]:
        return msgspec.json.decode(self.changes_json, type=list[RecordChange])


def get_timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def read_head(database: Database) -> tuple[int, str]:
    """Return the last entry's id and hash."""
    last_row = database.execute("SELECT id, hash FROM audit ORDER BY id DESC LIMIT 1").fetchone()
    return last_row or (0, "")


def append_entry(
    database: Database,
    user: str,
    message: str,
    effect: AuditEffect,
    changes: list[RecordChange],
    step_id: int | None = None,
) -> AuditEntry:
    """Append an entry to the hash chain. It starts a new undo step unless given `step_id`."""
    previous_id, previous_hash = read_head(database)
    changes_json = msgspec.json.encode(changes).decode()
    entry = AuditEntry(
        previous_id + 1,
        get_timestamp(),
        user,
        __version__,
        message,
        effect,
        step_id or previous_id + 1,
        "",
        changes_json,
    )
    entry = replace(entry, hash=entry.compute_hash(previous_hash))
    database.execute("INSERT INTO audit VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", astuple(entry))
    return entry


def read_entries(database: Database) -> Iterator[AuditEntry]:
    return (AuditEntry(*row) for row in database.execute("SELECT * FROM audit ORDER BY id"))


def read_entry_hash(database: Database, entry_id: int) -> str | None:
    row = database.execute("SELECT hash FROM audit WHERE id = ?", (entry_id,)).fetchone()
    return row and row[0]


def read_max_assigned_id(database: Database) -> int | None:
    """Return SQLite's autoincrement counter, which reveals a truncated log."""
    row = database.execute("SELECT seq FROM sqlite_sequence WHERE name = 'audit'").fetchone()
    return row and row[0]


def read_steps(database: Database) -> Iterator[tuple[int, str, int]]:
    """Return (step id, last effect, last entry id) of each reversible step, newest first.

    Steps before a purge are excluded: they could restore a document that has no original.
    """
    # With max(), SQLite takes the bare column `effect` from each step's last entry.
    return database.execute(
        "SELECT step, effect, max(id) FROM audit WHERE effect != ? AND step > ("
        "SELECT coalesce(max(json_extract(body, '$.as_of')), 0) FROM records WHERE type = 'purge'"
        ") GROUP BY step ORDER BY step DESC",
        (AuditEffect.PERMANENT,),
    )


def read_step_summary(database: Database, step_id: int) -> tuple[str, int]:
    """Return the message of a step's first entry, and the step's number of `DONE` entries."""
    (message,) = database.execute("SELECT sentence FROM audit WHERE id = ?", (step_id,)).fetchone()
    (entry_count,) = database.execute(
        "SELECT count(*) FROM audit WHERE step = ? AND effect = ?", (step_id, AuditEffect.DONE)
    ).fetchone()
    return message, entry_count


def read_step_changes(database: Database, step_id: int) -> list[RecordChange]:
    """Return the changes that a step originally made."""
    rows = database.execute(
        "SELECT * FROM audit WHERE step = ? AND effect = ? ORDER BY id", (step_id, AuditEffect.DONE)
    )
    return [change for row in rows for change in AuditEntry(*row).decode_changes()]


def read_known_samples(database: Database) -> list[tuple[int, str, str]]:
    """Return (sample id, document SHA-256, case-folded writer) for every enrolment ever made."""
    return database.execute(
        "SELECT DISTINCT json_extract(value, '$.record'), json_extract(value, '$.after[1]'), "
        f"json_extract(value, '$.after[2]') AS writer {_CHANGES_BY_TYPE_SQL} AND writer != ''",
        ("sample",),
    ).fetchall()


def read_file_names(database: Database) -> list[tuple[str, str]]:
    """Return (SHA-256, file name) for every document ever added."""
    return database.execute(
        "SELECT DISTINCT json_extract(value, '$.after[1]'), "
        f"json_extract(json_extract(value, '$.after[3]'), '$.name') {_CHANGES_BY_TYPE_SQL}",
        ("document",),
    ).fetchall()


def replay_changes(changes: Iterable[RecordChange]) -> list[StoredRow]:
    """Apply `changes` to an empty table, and return the resulting rows in id order."""
    rows_by_id = {change.record: change.after for change in changes}
    return [row for record_id in sorted(rows_by_id) if (row := rows_by_id[record_id])]
