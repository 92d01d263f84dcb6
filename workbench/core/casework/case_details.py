"""Administrative details of a case: number, submitter, reference and date received."""

from dataclasses import dataclass

from workbench.core.case.case import Case
from workbench.core.case.enrolment import MAX_NAME_LENGTH
from workbench.core.case.records import Record
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.utils.dates import validate_date

# In characters; about seven printed pages.
MAX_TEXT_LENGTH = 20_000


@dataclass(frozen=True, kw_only=True)
class CaseDetails(Record):
    TYPE = "details"
    number: str = ""
    submitter: str = ""
    reference: str = ""
    received: str = ""
    # Legacy fields: release 0.1.0 stored the case's only question here. Read only by `questions`.
    question: str = ""
    first_proposition: str = ""
    second_proposition: str = ""
    method: str = ""
    remarks: str = ""


DETAIL_LABELS = {
    "number": "Case number",
    "submitter": "Submitted by",
    "reference": "Their reference",
    "received": "Date received",
}


def get_details(snapshot: CaseSnapshot) -> CaseDetails:
    """Return the case's details, or an empty record if none are stored."""
    return snapshot.get_latest_record(CaseDetails) or CaseDetails()


def validate_text(text: str, max_length: int = MAX_TEXT_LENGTH) -> str:
    """Return `text` stripped; raise `WorkbenchError` if it exceeds `max_length` characters."""
    if len(text) > max_length:
        raise WorkbenchError(
            f"This text has {len(text):,} characters, and may have at most {max_length:,}."
        )
    return text.strip()


def validate_details(**fields: str) -> dict[str, str]:
    """Validate and normalize `fields`, whose keys are a subset of `DETAIL_LABELS`."""
    fields = {
        name: validate_text(text, MAX_TEXT_LENGTH if name == "submitter" else MAX_NAME_LENGTH)
        for name, text in fields.items()
    }
    if "received" in fields:
        fields["received"] = validate_date(fields["received"], "The date received")
    return fields


def set_details(case: Case, **fields: str) -> None:
    """Validate and store `fields`, whose keys are a subset of `DETAIL_LABELS`."""
    fields = validate_details(**fields)
    change_text = " and ".join(
        f"“{DETAIL_LABELS[name]}” to “{text}”" for name, text in fields.items()
    )
    with case.begin_transaction(f"Set {change_text}.") as transaction:
        transaction.update_record(
            next(iter(transaction.get_records(CaseDetails)), None)
            or transaction.add_record(CaseDetails()),
            **fields,
        )
