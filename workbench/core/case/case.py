"""The `Case` handle: access to the single file that stores one matter."""

import getpass
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain, takewhile
from pathlib import Path
from typing import BinaryIO

from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import (
    audit_log,
    file_store,
    integrity,
    purge_cleanup,
    record_queries,
    sqlite_file,
)
from workbench.core.case.storage.audit_log import AuditEffect, AuditEntry
from workbench.core.case.storage.sqlite_file import Database
from workbench.core.case.storage.transaction import Transaction
from workbench.core.case.visibility import read_visibility
from workbench.core.errors import WorkbenchError
from workbench.core.utils.exports import write_file_atomically

UNAUDITED_MESSAGE = "The case is read-only, so its audit trail does not record this."


@dataclass(frozen=True)
class Case:
    """Handle to a case file. It holds no connection, so any thread or process may use it."""

    path: Path
    examiner: str = field(default_factory=getpass.getuser)
    """The user name written to audit entries."""
    read_only: bool = False

    @staticmethod
    def create(path: Path | str, examiner: str = "") -> Case:
        """Create an empty case file. An existing file is never replaced."""
        write_file_atomically(Path(path), sqlite_file.serialize_empty_case())
        case = Case.open(path, examiner)
        case.log_event("Created the case.")
        return case

    @staticmethod
    def open(path: Path | str, examiner: str = "", *, read_only: bool = False) -> Case:
        """Open a case file, as read-only if the file or its directory is not writable.

        Opening for writing finishes an interrupted purge.
        """
        path = Path(path).resolve()
        if not path.is_file():
            raise WorkbenchError(f"There is no case file at {path}.")
        case = Case(path, examiner or getpass.getuser())
        case.get_last_entry_id()
        if read_only or not sqlite_file.is_writable(path):
            return replace(case, read_only=True)
        # A failure must not lock the user out. Verification reports it, and the next open retries.
        with suppress(WorkbenchError):
            purge_cleanup.finish_purges(path)
        return case

    def read_transaction(self) -> AbstractContextManager[Database]:
        return sqlite_file.open_transaction(self.path)

    def write_transaction(self) -> AbstractContextManager[Database]:
        if self.read_only:
            raise WorkbenchError(
                f"{self.path.name} or its folder is read-only. Work on a copy in another folder."
            )
        return sqlite_file.open_transaction(self.path, for_write=True)

    @contextmanager
    def begin_transaction(
        self, message: str, effect: AuditEffect = AuditEffect.DONE, step_id: int | None = None
    ) -> Iterator[Transaction]:
        """Yield a write transaction that ends with one audit entry.

        No entry is written if no record changed and `effect` is `DONE`. `step_id` adds the entry to
        an existing undo step.
        """
        with self.write_transaction() as database:
            transaction = Transaction(database, message)
            yield transaction
            if transaction.changes or effect != AuditEffect.DONE:
                entry = audit_log.append_entry(
                    database,
                    self.examiner,
                    transaction.message,
                    effect,
                    transaction.changes,
                    step_id,
                )
                transaction.step_id = entry.step_id

    def log_event(self, message: str) -> None:
        """Append an audit entry for an event that changes no record, such as an export."""
        with self.begin_transaction(message, AuditEffect.PERMANENT):
            pass

    def export_file(
        self, path: Path, data: bytes, description: str, *, overwrite: bool = False
    ) -> None:
        """Write `data` to `path` atomically, and record the export in the audit log."""
        if path.suffix.lower() == ".case" or path.resolve() == self.path:
            raise WorkbenchError("An export cannot take the place of a case. Choose another name.")
        write_file_atomically(path, data, overwrite=overwrite)
        if not self.read_only:
            self.log_event(
                f"Exported {description} as {path.name}, with SHA-256 "
                f"{sqlite_file.compute_sha256(data)}."
            )

    def get_snapshot(self, as_of: int | None = None) -> CaseSnapshot:
        """Return the current records, or those after the audit entry with id `as_of`."""
        if as_of is not None:
            return self.create_snapshot_loader(as_of)(as_of)
        with self.read_transaction() as database:
            return CaseSnapshot(
                *audit_log.read_head(database),
                record_queries.read_bodies(database),
                read_visibility(database),
            )

    def create_snapshot_loader(self, last_entry_id: int) -> Callable[[int], CaseSnapshot]:
        """Return a function from an audit entry id, up to `last_entry_id`, to its snapshot.

        The audit log is read once. Historical snapshots have the current `Visibility`.
        """
        with self.read_transaction() as database:
            entries = takewhile(
                lambda entry: entry.id <= last_entry_id, audit_log.read_entries(database)
            )
            changes_by_entry = [(entry.id, entry.decode_changes()) for entry in entries]
            visibility = read_visibility(database)

        def load_snapshot(as_of: int) -> CaseSnapshot:
            replayed_rows = audit_log.replay_changes(
                chain(*(changes for entry_id, changes in changes_by_entry if entry_id <= as_of))
            )
            return CaseSnapshot(as_of, "", ((row[0], row[-1]) for row in replayed_rows), visibility)

        return load_snapshot

    def get_snapshot_for_writers(self, writers: Sequence[str]) -> CaseSnapshot:
        """Return a snapshot with only the documents of `writers` (case-folded names)."""
        with self.read_transaction() as database:
            return CaseSnapshot(
                *audit_log.read_head(database),
                record_queries.read_bodies_for_writers(database, writers),
                read_visibility(database),
            )

    def get_last_entry_id(self) -> int:
        """Return the last audit entry's id, which increases with every change by any process."""
        with self.read_transaction() as database:
            return audit_log.read_head(database)[0]

    def descends_from(self, snapshot: CaseSnapshot) -> bool:
        """Return whether the audit log contains `snapshot`; a restored backup's may not."""
        with self.read_transaction() as database:
            return audit_log.read_entry_hash(database, snapshot.entry_id) == snapshot.last_hash

    def find_integrity_errors(self) -> list[str]:
        """Run the quick integrity check, and return one message per error."""
        with self.read_transaction() as database:
            return integrity.run_quick_check(database)

    def require_intact(self) -> None:
        """Raise `WorkbenchError` if the quick integrity check fails."""
        if integrity_errors := self.find_integrity_errors():
            raise WorkbenchError(
                f"{integrity.INTEGRITY_ERROR_MESSAGE} {integrity_errors[0]} Verify it to see all "
                f"that is wrong, and go back "
                "to a backup copy."
            )

    def read_audit_log(self) -> list[AuditEntry]:
        with self.read_transaction() as database:
            return list(audit_log.read_entries(database))

    def read_file(self, sha256: str) -> bytes:
        """Return the verified bytes of the stored file with this `sha256`."""
        with self.read_transaction() as database:
            return file_store.read_file(database, sha256)

    def open_file(self, sha256: str) -> BinaryIO:
        """Open the stored file with this `sha256` as a seekable stream."""
        return file_store.open_file(self.path, sha256)
