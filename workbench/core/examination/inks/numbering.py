"""Numbers for the records that a report or an exported file cites."""

from workbench.core.case.inks.records import AuxiliaryImage, Figure, InkComparison
from workbench.core.case.records import decode_records
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.transaction import Transaction


def get_next_number(
    transaction: Transaction, record_type: type[AuxiliaryImage | Figure | InkComparison]
) -> int:
    """Return a number that no record of `record_type` has ever had, even a removed one."""
    bodies = (
        change.after[-1]
        for entry in audit_log.read_entries(transaction.database)
        for change in entry.decode_changes()
        if change.after and change.after[0] == record_type.TYPE
    )
    return 1 + max((record.number for record in decode_records(record_type, bodies)), default=0)
