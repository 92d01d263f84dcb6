"""Undo and redo. Each appends an audit entry; no entry is ever deleted."""

from dataclasses import dataclass, replace

from workbench.core.case.case import Case
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect, RecordChange
from workbench.core.case.storage.sqlite_file import Database
from workbench.core.case.storage.transaction import create_conflict_error
from workbench.core.case.visibility import read_restrictions, read_visibility


@dataclass(frozen=True)
class UndoStep:
    """The audit entries that one undo reverts."""

    id: int
    message: str
    entry_count: int


@dataclass(frozen=True)
class UndoState:
    """The steps that undo and redo would apply next, if any."""

    undo_step: UndoStep | None = None
    redo_step: UndoStep | None = None


def get_undo_state(case: Case) -> UndoState:
    """Return the next undo and redo steps that blind work allows, with redacted messages."""
    with case.read_transaction() as database:
        state, visibility = _read_undo_state(database), read_visibility(database)

        def redact_step(step: UndoStep | None) -> UndoStep | None:
            if not step or visibility.can_see_names:
                return step
            rows = (
                change.after or change.before
                for change in audit_log.read_step_changes(database, step.id)
            )
            record_types = {row[0] for row in rows if row}
            return replace(
                step, message=visibility.redact_message(step.message, step.id, record_types)
            )

        return UndoState(redact_step(state.undo_step), redact_step(state.redo_step))


def revert_step(case: Case, step: UndoStep) -> None:
    """Undo `step`; raise a conflict error if it is no longer the next step to undo."""
    with case.begin_transaction("", AuditEffect.UNDONE, step.id) as transaction:
        current_step = _read_undo_state(transaction.database).undo_step
        transaction.message = f"Undid: {_require_current_step(current_step, step).message}"
        for change in reversed(audit_log.read_step_changes(transaction.database, step.id)):
            transaction.apply_change(RecordChange(change.record, change.after, change.before))


def reapply_step(case: Case, step: UndoStep) -> None:
    """Redo `step`; raise a conflict error if it is no longer the next step to redo."""
    with case.begin_transaction("", AuditEffect.REDONE, step.id) as transaction:
        current_step = _read_undo_state(transaction.database).redo_step
        transaction.message = f"Redid: {_require_current_step(current_step, step).message}"
        for change in audit_log.read_step_changes(transaction.database, step.id):
            transaction.apply_change(change)


def _require_current_step(current_step: UndoStep | None, expected_step: UndoStep) -> UndoStep:
    """Return `current_step`; raise a conflict error if it is not `expected_step`."""
    if not current_step or (current_step.id, current_step.entry_count) != (
        expected_step.id,
        expected_step.entry_count,
    ):
        raise create_conflict_error()
    return current_step


def _read_undo_state(database: Database) -> UndoState:
    newest_step_id = undo_step_id = redo_step_id = None
    for step_id, effect, last_entry_id in audit_log.read_steps(database):
        newest_step_id = newest_step_id or step_id
        if effect != AuditEffect.UNDONE:
            undo_step_id = step_id
            break
        # A step that was undone before the newest step was made can no longer be redone.
        if last_entry_id > newest_step_id:
            redo_step_id = step_id
    restrictions = read_restrictions(database)
    return UndoState(
        *(
            _read_step(database, step_id) if step_id and restrictions.can_undo(step_id) else None
            for step_id in (undo_step_id, redo_step_id)
        )
    )


def _read_step(database: Database, step_id: int) -> UndoStep:
    message, entry_count = audit_log.read_step_summary(database, step_id)
    return UndoStep(
        step_id,
        message if entry_count == 1 else f"{message[:-1]}, and {entry_count - 1} more.",
        entry_count,
    )
