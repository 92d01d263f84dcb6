"""Validation of exhibit metadata: description, form and chain of custody."""

from collections.abc import Mapping

from workbench.core.case.enrolment import validate_note
from workbench.core.case.records import Document
from workbench.core.errors import WorkbenchError
from workbench.core.utils.dates import validate_date

FIELD_LABELS = {
    "description": "Description",
    "form": "Scanned from",
    "received": "Received on",
    "received_from": "Received from",
    "returned": "Returned on",
    "returned_to": "Returned to",
}
"""Labels of the `Document` fields that can be set on several documents at once."""
_DATE_FIELD_LABELS = {"received": "The date received", "returned": "The date returned"}


def validate_metadata(fields: Mapping[str, str]) -> dict[str, str]:
    """Validate `fields`, keyed as in `FIELD_LABELS`, and return them in stored form."""
    if fields.get("form", "") not in ("", *Document.FORMS):
        raise WorkbenchError("A document is scanned from an original, a copy or a photograph.")
    normalized_fields = {
        name: validate_date(text, _DATE_FIELD_LABELS[name])
        if name in _DATE_FIELD_LABELS
        else validate_note(text, FIELD_LABELS[name])
        for name, text in fields.items()
    }
    _validate_date_order(
        "An exhibit", normalized_fields.get("received", ""), normalized_fields.get("returned", "")
    )
    return normalized_fields


def validate_custody_dates(document: Document) -> None:
    """Raise `WorkbenchError` if `document.returned` precedes `document.received`."""
    _validate_date_order(document.exhibit, document.received, document.returned)


def _validate_date_order(subject: str, received: str, returned: str) -> None:
    if returned and returned < received:
        raise WorkbenchError(
            f"{subject} cannot have been returned on {returned} if it was received on {received}."
        )
