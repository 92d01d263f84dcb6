"""Index of every exhibit label ever assigned in a case, built from the audit log."""

import re
import threading
from collections.abc import Iterable

import msgspec

from workbench.core.case.records import Document
from workbench.core.case.storage.audit_log import RecordChange
from workbench.core.case.storage.transaction import Transaction
from workbench.core.utils.text import casefold_name

_NUMBERED_LABEL_PATTERN = re.compile(r"(\D+)(\d{1,9})")


class _LabelIndex(threading.local):
    """Thread-local incremental index, so that an import reads the audit log only once."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.entry_id, self.entry_hash = 0, ""
        self.documents_by_label: dict[str, set[str]] = {}
        self.max_number_by_prefix: dict[str, int] = {}

    def add_changes(self, changes: Iterable[RecordChange]) -> None:
        for record_type, document_sha256, label, _ in filter(
            None, (change.after for change in changes)
        ):
            if record_type == Document.TYPE:
                self.documents_by_label.setdefault(casefold_name(label), set()).add(document_sha256)
                if match := _NUMBERED_LABEL_PATTERN.fullmatch(label):
                    prefix, number = match[1], int(match[2])
                    self.max_number_by_prefix[prefix] = max(
                        self.max_number_by_prefix.get(prefix, 0), number
                    )

    def synchronize(self, transaction: Transaction) -> None:
        """Index the new audit entries, or rebuild if the log is not the one last read."""
        database = transaction.database
        last_row = database.execute(
            "SELECT hash FROM audit WHERE id = ?", (self.entry_id,)
        ).fetchone()
        if last_row != (self.entry_hash,):
            self.reset()
        rows = database.execute(
            "SELECT id, hash, changes FROM audit WHERE id > ? ORDER BY id", (self.entry_id,)
        )
        for entry_id, entry_hash, changes_json in rows:
            self.add_changes(msgspec.json.decode(changes_json, type=list[RecordChange]))
            self.entry_id, self.entry_hash = entry_id, entry_hash


_label_index = _LabelIndex()


def get_max_label_number(transaction: Transaction, prefix: str) -> int:
    """Return the highest number that has ever followed `prefix` in a label, or 0."""
    _label_index.synchronize(transaction)
    prefix = casefold_name(prefix)
    # The audit log lacks the labels assigned in this transaction. The last of those is the highest.
    rows = (change.after for change in reversed(transaction.changes))
    matches = (
        _NUMBERED_LABEL_PATTERN.fullmatch(row[2]) for row in rows if row and row[0] == Document.TYPE
    )
    uncommitted_number = next(
        (int(match[2]) for match in matches if match and match[1] == prefix), 0
    )
    return max(uncommitted_number, _label_index.max_number_by_prefix.get(prefix, 0))


def find_documents_by_label(transaction: Transaction, label: str) -> set[str]:
    """Return the SHA-256 of every document that had `label` before `transaction`."""
    _label_index.synchronize(transaction)
    return set(_label_index.documents_by_label.get(casefold_name(label), ()))
