"""Validation rules for roles, writer names and exhibit labels."""

import re

from workbench.core.case import visibility
from workbench.core.case.records import Document, Sample
from workbench.core.case.storage.exhibit_labels import find_documents_by_label, get_max_label_number
from workbench.core.case.storage.transaction import Transaction
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import normalize_text
from workbench.core.vocabulary import Role

_LABEL_PREFIXES = {Role.KNOWN: "K", Role.QUESTIONED: "Q", Role.UNLABELED: "U"}
# Far above the length of any real name or label, and short enough to lay out in a table.
MAX_NAME_LENGTH = 200
_MAX_NOTE_LENGTH = 2000


def validate_name(name: str | None, field_label: str) -> str:
    """Return the normalised `name`; raise `WorkbenchError` if it is empty or too long."""
    name = normalize_text(name or "")
    if not name:
        raise WorkbenchError(f"{field_label} is needed.")
    if len(name) > MAX_NAME_LENGTH:
        raise WorkbenchError(f"{field_label} may have at most {MAX_NAME_LENGTH} characters.")
    return name


def validate_note(text: str, field_label: str) -> str:
    """Return the stripped `text`, which may be empty; raise `WorkbenchError` if too long."""
    if len(text) > _MAX_NOTE_LENGTH:
        raise WorkbenchError(f"{field_label} may have at most {_MAX_NOTE_LENGTH:,} characters.")
    return text.strip()


def resolve_writer(transaction: Transaction, role: Role, name: str | None) -> str | None:
    """Resolve a writer's name or code to its enrolled spelling; None unless `role` is known.

    In blind mode, a new writer is assigned a code.
    """
    if role != Role.KNOWN:
        return None
    name = validate_name(name, "A writer's name")
    if enrolled_sample := transaction.find_record_by_label(Sample, name):
        return enrolled_sample.writer
    return visibility.resolve_new_writer(transaction, name)


def generate_exhibit_label(transaction: Transaction, role: Role) -> str:
    """Return the next label for `role`, such as K4, that no document has ever had."""
    prefix = _LABEL_PREFIXES[role]
    return f"{prefix}{get_max_label_number(transaction, prefix) + 1}"


def validate_exhibit_label(transaction: Transaction, document: Document, label: str) -> None:
    """Reject a `label` that another document has or had: notes and reports refer to it."""
    if find_documents_by_label(transaction, label) - {document.sha256}:
        verb_phrase = (
            "is already" if transaction.find_record_by_label(Document, label) else "was once"
        )
        raise WorkbenchError(
            f"Another document {verb_phrase} labelled {label}. Choose another label."
        )


def is_default_label(label: str, role: Role) -> bool:
    """Return whether `label` has the generated form for `role`, such as K3."""
    return re.fullmatch(rf"{_LABEL_PREFIXES[role]}\d+", label) is not None


def format_role(role: Role, writer: str | None) -> str:
    return f"known writing of {writer}" if role == Role.KNOWN else f"{role} writing"
