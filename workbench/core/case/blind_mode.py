"""Starts and ends blind mode. Neither can be undone."""

from workbench.core.case import visibility, writer_codes
from workbench.core.case.case import Case
from workbench.core.case.records import BlindModeSetting
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.case.storage.transaction import create_conflict_error


def set_blind_mode(case: Case, *, examine_first: bool) -> None:
    """Record permanently whether the case is examined blind. This can be set only once."""
    choice = "to examine before seeing names and rankings" if examine_first else "to see rankings"
    with case.begin_transaction(f"Chose {choice}.", AuditEffect.PERMANENT) as transaction:
        if transaction.get_records(BlindModeSetting):
            raise create_conflict_error()
        transaction.add_record(
            BlindModeSetting(examine_first=examine_first, chosen=audit_log.get_timestamp())
        )
        if examine_first:
            writer_codes.assign_missing_codes(transaction)


def end_blind_mode(case: Case) -> None:
    """Reveal the writers' names and the automated results, permanently."""
    with case.begin_transaction(
        "Revealed the writers' names and the rankings.", AuditEffect.PERMANENT
    ) as transaction:
        visibility.read_restrictions(transaction.database).require_opinions("Revealing")
        visibility.persist_fallback_codes(transaction)
        for setting in transaction.get_records(BlindModeSetting):
            transaction.update_record(
                setting, revealed=setting.revealed or audit_log.get_timestamp()
            )
