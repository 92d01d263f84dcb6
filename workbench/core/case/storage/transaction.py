"""Record-level reads and writes within one database transaction."""

import json
from dataclasses import replace
from typing import Any, BinaryIO

import msgspec

from workbench.core.case.records import (
    Document,
    Record,
    decode_records,
    encode_record,
    is_redacted_and_unchanged,
)
from workbench.core.case.storage import file_store
from workbench.core.case.storage.audit_log import RecordChange, StoredRow
from workbench.core.case.storage.record_queries import find_stored_labels
from workbench.core.case.storage.sqlite_file import Database
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import casefold_name


class ConflictError(WorkbenchError):
    """An edit refers to a record that has since been changed or removed."""


class InvalidRecordError(WorkbenchError):
    """A record has a field of the wrong type or with an invalid value."""


def create_conflict_error() -> ConflictError:
    """Return the error for an edit that conflicts with a concurrent change."""
    return ConflictError(
        "This was changed meanwhile, perhaps in another window or from the command line, so "
        "nothing was overwritten. Look at it again and repeat your change."
    )


class Transaction:
    """Reads and writes records, and collects the changes for one audit entry."""

    def __init__(self, database: Database, message: str) -> None:
        self.database = database
        self.message = message
        """The audit entry's message. It may be changed until the transaction commits."""
        self.changes: list[RecordChange] = []
        self.step_id = 0
        """Set on commit. Later transactions with this step id are undone together with it."""

    def get_records[R: Record](self, record_type: type[R]) -> list[R]:
        return self._select_records(record_type, "")

    def get_document_records[R: Record](
        self, record_type: type[R], document_sha256: str
    ) -> list[R]:
        return self._select_records(record_type, "AND owner = ?", document_sha256)

    def get_records_by_label[R: Record](self, record_type: type[R], name: str) -> list[R]:
        labels = find_stored_labels(self.database, record_type.TYPE, [name])
        return self._select_records(
            record_type, "AND label IN (SELECT value FROM json_each(?))", json.dumps(labels)
        )

    def find_record_by_label[R: Record](self, record_type: type[R], name: str) -> R | None:
        """Return any one record whose label matches `name`, or None."""
        rows = self.database.execute(
            "SELECT body FROM records WHERE type = ? AND label = ? LIMIT 1",
            (record_type.TYPE, casefold_name(name)),
        )
        records = decode_records(
            record_type, (body for (body,) in rows)
        ) or self.get_records_by_label(record_type, name)
        return next(iter(records), None)

    def get_labels(self, record_type: type[Record]) -> set[str]:
        """Return the case-folded labels of the current records of `record_type`."""
        rows = self.database.execute(
            "SELECT DISTINCT label FROM records WHERE type = ? AND label != ''", (record_type.TYPE,)
        )
        return {casefold_name(label) for (label,) in rows}

    def store_file(self, data: bytes | BinaryIO) -> str:
        """Store bytes or the whole of an open file, and return the SHA-256."""
        return file_store.write_file(self.database, data)

    def add_record[R: Record](self, record: R) -> R:
        """Insert `record`, and return it with its assigned id."""
        cursor = self.database.execute("INSERT INTO records VALUES (NULL, '', '', '', '')")
        record = self._validate_record(replace(record, id=cursor.lastrowid or 0))
        self._write_change(RecordChange(record.id, None, _encode_row(record)))
        return record

    def update_record[R: Record](self, record: R, **fields: Any) -> R:
        """Set `fields` on `record`; raise a conflict error if they changed since it was read.

        A field that is redacted in `record` retains its stored value.
        """
        stored_row = self.get_stored_row(record.id)
        if stored_row is None:
            raise create_conflict_error()
        (current_record,) = decode_records(type(record), [stored_row[-1]])
        fields = {
            name: value
            for name, value in fields.items()
            if not is_redacted_and_unchanged(
                getattr(current_record, name), getattr(record, name), value
            )
        }
        for name, value in fields.items():
            if getattr(current_record, name) not in (getattr(record, name), value):
                raise create_conflict_error()
        updated_record = self._validate_record(replace(current_record, **fields))
        if updated_record != current_record:
            self._write_change(RecordChange(record.id, stored_row, _encode_row(updated_record)))
        return updated_record

    def remove_record(self, record_id: int) -> None:
        stored_row = self.get_stored_row(record_id)
        if stored_row is None:
            raise create_conflict_error()
        self._write_change(RecordChange(record_id, stored_row, None))

    def remove_document_records(self, document_sha256: str) -> None:
        """Remove a document and every record that it owns, of any type."""
        rows = self.database.execute("SELECT id FROM records WHERE owner = ?", (document_sha256,))
        for (record_id,) in rows.fetchall():
            self.remove_record(record_id)

    def apply_change(self, change: RecordChange) -> None:
        """Apply `change`; raise a conflict error if the stored row is not `change.before`."""
        if self.get_stored_row(change.record) != change.before:
            raise create_conflict_error()
        self._write_change(change)

    def get_stored_row(self, record_id: int) -> StoredRow | None:
        return self.database.execute(
            "SELECT type, owner, label, body FROM records WHERE id = ?", (record_id,)
        ).fetchone()

    def _validate_record[R: Record](self, record: R) -> R:
        """Return `record` after a JSON round trip; raise `InvalidRecordError` if invalid.

        The audit log is append-only, so an invalid record would corrupt the case permanently.
        """
        try:
            record = msgspec.json.decode(encode_record(record), type=type(record))
        except (msgspec.MsgspecError, TypeError, UnicodeError) as error:
            raise InvalidRecordError(f"This {record.TYPE} cannot be stored: {error}.") from error
        document = None
        if record.owner and not isinstance(record, Document):
            document = next(iter(self.get_document_records(Document, record.owner)), None)
            if document is None:
                raise create_conflict_error()
        if validation_error := record.get_validation_error(document):
            raise InvalidRecordError(f"This {record.TYPE} cannot be stored: {validation_error}.")
        return record

    def _select_records[R: Record](
        self, record_type: type[R], condition: str, *parameters: str
    ) -> list[R]:
        rows = self.database.execute(
            f"SELECT body FROM records WHERE type = ? {condition} ORDER BY id",
            (record_type.TYPE, *parameters),
        )
        return decode_records(record_type, (body for (body,) in rows))

    def _write_change(self, change: RecordChange) -> None:
        if change.after is None:
            self.database.execute("DELETE FROM records WHERE id = ?", (change.record,))
        else:
            self.database.execute(
                "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)",
                (change.record, *change.after),
            )
        self.changes.append(change)


def _encode_row(record: Record) -> StoredRow:
    return record.TYPE, record.owner, record.label, encode_record(record)
