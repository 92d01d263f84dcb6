"""Edits to a case's records. Each function is one transaction, which can be undone."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from workbench.core.case import visibility, writer_codes
from workbench.core.case.case import Case
from workbench.core.case.enrolment import (
    format_role,
    generate_exhibit_label,
    is_default_label,
    resolve_writer,
    validate_exhibit_label,
    validate_name,
    validate_note,
)
from workbench.core.case.exhibit_metadata import validate_custody_dates, validate_metadata
from workbench.core.case.records import (
    ChangeReason,
    CustomModel,
    Document,
    Sample,
    StoredCorrection,
)
from workbench.core.case.storage.transaction import Transaction, create_conflict_error
from workbench.core.errors import WorkbenchError
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.utils.geometry import Box, Polygon, rasterize_polygon
from workbench.core.utils.text import casefold_name, format_list
from workbench.core.vocabulary import Kind, Role

# Boxes around adjacent lines overlap slightly. Above this fraction, both samples would contain the
# same ink.
_MAX_OVERLAP_FRACTION = 0.3
_MAX_LISTED_EXHIBITS = 8


def assign_role(
    case: Case,
    samples: Sequence[Sample],
    role: Role,
    writer: str | None = None,
    provenance: str = "",
    reason: str = "",
) -> None:
    """Set the `role` and `writer` of `samples`. A default label such as K3 follows the role.

    The report discloses each such change, so `reason` is required.
    """
    with case.begin_transaction("") as transaction:
        visibility.persist_fallback_codes(transaction)
        writer = resolve_writer(transaction, role, writer)
        if (
            role == Role.KNOWN
            and not provenance.strip()
            and any(sample.series for sample in samples)
        ):
            raise WorkbenchError(
                "These samples were grouped by their similarity, which does not make them known "
                "writing. To enroll them, state where they come from."
            )
        transaction.message = (
            f"Made {_format_sample_list(transaction, samples)} {format_role(role, writer)}."
        )
        provenance_fields = {"provenance": provenance.strip()} if provenance.strip() else {}
        series_fields = {"series": ""} if role != Role.QUESTIONED else {}
        for sample in samples:
            transaction.update_record(
                sample, role=role, writer=writer, **provenance_fields, **series_fields
            )
            _relabel_document(transaction, sample, role)
        if provenance_fields:
            transaction.message += f" Source: {provenance.strip()}"
        if any((sample.role, sample.writer) != (role, writer) for sample in samples):
            _record_reason(transaction, reason)


def validate_reason(reason: str) -> str:
    """Return the stripped `reason`; raise `WorkbenchError` if it is empty or too long."""
    if not (reason := validate_note(reason, "The reason")):
        raise WorkbenchError("State the reason. The report discloses every such change.")
    return reason


def _record_reason(transaction: Transaction, reason: str) -> None:
    reason = validate_reason(reason)
    if transaction.changes:
        transaction.add_record(ChangeReason(text=reason))
        transaction.message += f" Reason: {reason}"


def add_to_series(case: Case, samples: Sequence[Sample], name: str, reason: str = "") -> None:
    """Add `samples` to the series `name`. Unlabeled ones become questioned, for `reason`."""
    name = validate_name(name, "A name for the series")
    if any(sample.role == Role.KNOWN for sample in samples):
        raise WorkbenchError("Known writing cannot be part of a series of questioned samples.")
    with case.begin_transaction("") as transaction:
        name = next(
            (
                sample.series
                for sample in transaction.get_records(Sample)
                if casefold_name(sample.series) == casefold_name(name)
            ),
            name,
        )
        transaction.message = (
            f"Put {_format_sample_list(transaction, samples)} in the questioned series {name}."
        )
        for sample in samples:
            transaction.update_record(sample, role=Role.QUESTIONED, series=name)
            _relabel_document(transaction, sample, Role.QUESTIONED)
        if any(sample.role != Role.QUESTIONED for sample in samples):
            _record_reason(transaction, reason)


def remove_from_series(case: Case, samples: Sequence[Sample]) -> None:
    """Remove `samples` from their series. They remain questioned."""
    with case.begin_transaction("") as transaction:
        transaction.message = f"Took {_format_sample_list(transaction, samples)} out of the series."
        for sample in samples:
            transaction.update_record(sample, series="")


def _relabel_document(transaction: Transaction, original_sample: Sample, role: Role) -> None:
    document = require_document(transaction, original_sample.document)
    all_have_role = all(
        sample.role == role for sample in transaction.get_document_records(Sample, document.sha256)
    )
    if (
        role != original_sample.role
        and all_have_role
        and is_default_label(document.exhibit, original_sample.role)
    ):
        exhibit = transaction.update_record(
            document, exhibit=generate_exhibit_label(transaction, role)
        ).exhibit
        if transaction.message.count(" is now ") < _MAX_LISTED_EXHIBITS:
            transaction.message += f" {document.exhibit} is now {exhibit}."


def update_samples(case: Case, samples: Sequence[Sample], **fields: Any) -> None:
    """Set `kind`, `written`, `obtained` or `provenance`, or the `name` of one region."""
    with case.begin_transaction("") as transaction:
        if fields.get("name"):
            (region,) = samples
            fields["name"] = validate_region_name(transaction, region, fields["name"])
        transaction.message = (
            f"Set, for {_format_sample_list(transaction, samples)}, "
            f"{_format_field_changes(fields)}."
        )
        for sample in samples:
            transaction.update_record(sample, **fields)


def update_document(case: Case, document: Document, **fields: Any) -> None:
    """Set a document's `exhibit`, `description` or `form`."""
    with case.begin_transaction(
        f"Set, for {document.exhibit}, {_format_field_changes(fields)}."
    ) as transaction:
        if "exhibit" in fields:
            fields["exhibit"] = validate_name(fields["exhibit"], "An exhibit label")
            if casefold_name(fields["exhibit"]) != document.label:
                validate_exhibit_label(transaction, document, fields["exhibit"])
        transaction.update_record(document, **fields)


def update_documents(case: Case, documents: Sequence[Document], **fields: str) -> None:
    """Set any of the fields in `exhibit_metadata.FIELD_LABELS` on all `documents`."""
    fields = validate_metadata(fields)
    exhibits = format_list((document.exhibit for document in documents), _MAX_LISTED_EXHIBITS)
    with case.begin_transaction(
        f"Set, for {exhibits}, {_format_field_changes(fields)}."
    ) as transaction:
        for document in documents:
            validate_custody_dates(transaction.update_record(document, **fields))


def rename_writer(case: Case, writer: str, new_name: str, reason: str) -> None:
    """Rename `writer`, who is given by name or by code, to `new_name`."""
    new_name = validate_name(new_name, "A writer's name")
    with case.begin_transaction("") as transaction:
        writer = _require_enrolled_writer(transaction, writer)
        transaction.message = f"Renamed the writer {writer} to {new_name}."
        if casefold_name(new_name) != casefold_name(writer) and transaction.find_record_by_label(
            Sample, new_name
        ):
            raise WorkbenchError(
                f"{new_name} is already enrolled. If they are one person, merge them."
            )
        _reassign_writer(transaction, writer, new_name)
        _record_reason(transaction, reason)


def merge_writers(case: Case, writer: str, target_writer: str, reason: str) -> None:
    """Move all samples of `writer` to `target_writer`. Either may be given by code."""
    with case.begin_transaction("") as transaction:
        writer, target_writer = (
            _require_enrolled_writer(transaction, writer),
            _require_enrolled_writer(transaction, target_writer),
        )
        transaction.message = f"Merged the writer {writer} into {target_writer}."
        _reassign_writer(transaction, writer, target_writer)
        _record_reason(transaction, reason)


def _require_enrolled_writer(transaction: Transaction, name: str) -> str:
    sample = transaction.find_record_by_label(
        Sample, resolve_writer(transaction, Role.KNOWN, name) or ""
    )
    if not sample or not sample.writer:
        raise create_conflict_error()
    return sample.writer


def _reassign_writer(transaction: Transaction, writer: str, new_name: str) -> None:
    visibility.persist_fallback_codes(transaction)
    writer_codes.transfer_code(transaction, writer, new_name)
    for sample in transaction.get_records_by_label(Sample, writer):
        transaction.update_record(sample, writer=new_name)


def remove_samples(case: Case, samples: Sequence[Sample]) -> None:
    """Remove `samples`, and each document left without any. Originals stay in the file."""
    with case.begin_transaction("") as transaction:
        visibility.persist_fallback_codes(transaction)
        transaction.message = f"Removed {_format_sample_list(transaction, samples)}."
        for sample in samples:
            transaction.remove_record(sample.id)
        for sha256 in dict.fromkeys(sample.document for sample in samples):
            if not transaction.get_document_records(Sample, sha256):
                for record_type in (StoredCorrection, Document):
                    for record in transaction.get_document_records(record_type, sha256):
                        transaction.remove_record(record.id)


def mark_sample(
    case: Case,
    document_sha256: str,
    page_index: int,
    outline: Polygon | None,
    role: Role,
    writer: str | None = None,
    provenance: str = "",
    *,
    name: str = "",
    kind: Kind = Kind.UNSTATED,
    reason: str = "",
) -> Sample:
    """Create a sample from `outline`, or from the whole page if `outline` is None.

    `reason` is required if `role` or `writer` differs from that of the enclosing sample.
    """
    with case.begin_transaction("") as transaction:
        for sibling in transaction.get_document_records(Sample, document_sha256):
            if sibling.page == page_index and are_overlapping(outline, sibling.outline):
                raise WorkbenchError("That writing is already a sample of its own.")
        writer = resolve_writer(transaction, role, writer)
        exhibit = require_document(transaction, document_sha256).exhibit
        transaction.message = (
            f"Made {'a part of ' if outline else ''}{exhibit}, "
            f"page {page_index + 1}, a sample of its own: {format_role(role, writer)}."
        )
        sample = Sample(
            document=document_sha256,
            role=role,
            writer=writer,
            page=page_index,
            outline=outline,
            kind=kind,
            provenance=provenance.strip(),
        )
        if name.strip():
            sample = replace(sample, name=validate_region_name(transaction, sample, name))
            transaction.message += f" It is called “{sample.name}”."
        parent_sample = find_enclosing_sample(
            transaction.get_document_records(Sample, document_sha256), page_index
        )
        sample = transaction.add_record(sample)
        if reason or (
            parent_sample and (parent_sample.role, parent_sample.writer) != (role, writer)
        ):
            _record_reason(transaction, reason)
        return sample


def find_enclosing_sample(samples: Iterable[Sample], page_index: int) -> Sample | None:
    """Return the sample, among a document's, that a new region of this page is cut from."""
    candidates = (
        sample for sample in samples if not sample.outline and sample.page in (None, page_index)
    )
    return max(candidates, key=lambda sample: sample.page is not None, default=None)


def validate_region_name(transaction: Transaction, region: Sample, name: str) -> str:
    """Return the normalised `name`; raise `WorkbenchError` if it is ambiguous on its page."""
    name = validate_name(name, "A region's name")
    siblings = (
        sample
        for sample in transaction.get_document_records(Sample, region.document)
        if sample.id != region.id
    )
    used_names = {
        casefold_name(sibling.name) for sibling in siblings if sibling.page == region.page
    }
    if casefold_name(name) in used_names or re.fullmatch(r"the rest|part \d+", casefold_name(name)):
        raise WorkbenchError(f"“{name}” could be another part of this page. Choose another name.")
    return name


def are_overlapping(outline_a: Polygon | None, outline_b: Polygon | None) -> bool:
    """Return True if two samples of one page would share their ink. None is the whole page."""
    return _compute_overlap_fraction(outline_a, outline_b) > _MAX_OVERLAP_FRACTION


def _compute_overlap_fraction(outline_a: Polygon | None, outline_b: Polygon | None) -> float:
    """Return the fraction of the smaller outline's area that lies inside the other."""
    if not outline_a or not outline_b:
        return float(not outline_a and not outline_b)
    intersection = Box.from_points(outline_a).intersect(Box.from_points(outline_b))
    if intersection is None:
        return 0.0
    min_area = min(
        int(rasterize_polygon(outline, Box.from_points(outline)).sum())
        for outline in (outline_a, outline_b)
    )
    return (
        rasterize_polygon(outline_a, intersection) & rasterize_polygon(outline_b, intersection)
    ).sum() / max(min_area, 1)


def set_custom_model(case: Case, model: EmbeddingModel | None) -> None:
    """Store `model` in the case and select it. None selects the bundled model."""
    with case.begin_transaction(
        f"Chose the model {model.name if model else 'that ships'}."
    ) as transaction:
        for record in transaction.get_records(CustomModel):
            transaction.remove_record(record.id)
        if model:
            transaction.add_record(
                CustomModel(name=model.name, sha256=transaction.store_file(model.to_bytes()))
            )


def require_document(transaction: Transaction, sha256: str) -> Document:
    """Return the document with this `sha256`; raise a conflict error if it was removed."""
    for document in transaction.get_document_records(Document, sha256):
        return document
    raise create_conflict_error()


def _format_sample_list(transaction: Transaction, samples: Sequence[Sample]) -> str:
    names = []
    for sample in samples[:_MAX_LISTED_EXHIBITS]:
        prefix = "" if sample.page is None else "a part of "
        names.append(prefix + require_document(transaction, sample.document).exhibit)
    omitted_count = len(samples) - len(names)
    return ", ".join(names) + (f" and {omitted_count} more" if omitted_count else "")


def _format_field_changes(fields: dict[str, Any]) -> str:
    return " and ".join(f"{name.replace('_', ' ')} to “{value}”" for name, value in fields.items())
