"""Store a page's fields as samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from workbench.core.case import edits
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot, Extent
from workbench.core.case.storage.transaction import Transaction, create_conflict_error
from workbench.core.casework.form_fields.detection import FormField
from workbench.core.casework.notes.suitability import SuitabilityAssessment
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.questions import Question
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.observations import Observation
from workbench.core.utils.text import casefold_name, format_list

PageKey = tuple[str, int]
"""A document's SHA-256 and a page index."""


def validate_fields(fields: Sequence[FormField]) -> list[FormField]:
    """Return the selected `fields` of one page; raise `WorkbenchError` if two of them conflict."""
    selected_fields = [field for field in fields if field.is_selected]
    for index, field in enumerate(selected_fields):
        for other in selected_fields[:index]:
            if field.name.strip() and casefold_name(field.name) == casefold_name(other.name):
                raise WorkbenchError(f"Two fields are called “{field.name}”. Rename one.")
            is_edited = _has_new_outline(field) or _has_new_outline(other)
            if is_edited and edits.are_overlapping(field.outline, other.outline):
                raise WorkbenchError(
                    f"Fields {fields.index(other) + 1} and {fields.index(field) + 1} overlap. Move "
                    "or resize one."
                )
    return selected_fields


def _has_new_outline(field: FormField) -> bool:
    return not field.sample or field.sample.outline != field.outline


def store_fields(case: Case, fields_by_page: Mapping[PageKey, Sequence[FormField]]) -> list[Sample]:
    """Add the selected new fields and update the edited ones, in one transaction.

    Each page's list must include its stored regions. A new field has the role, writer, date and
    source of the sample that it is cut from. That sample is removed if no ink is left in it and no
    record refers to it. Returns the new samples.
    """
    snapshot = case.get_snapshot()
    selected_by_page = {key: validate_fields(fields) for key, fields in fields_by_page.items()}
    empty_samples = _find_emptied_samples(case, snapshot, selected_by_page)
    new_samples, messages = [], []
    with case.begin_transaction("") as transaction:
        for (document, page_index), fields in selected_by_page.items():
            samples = transaction.get_document_records(Sample, document)
            stored_regions = {
                sample for sample in samples if sample.outline and sample.page == page_index
            }
            if not samples or stored_regions != {field.sample for field in fields if field.sample}:
                raise create_conflict_error()
            template = edits.find_enclosing_sample(samples, page_index) or _find_template(samples)
            stored = [_store_field(transaction, template, page_index, field) for field in fields]
            for sample in stored:
                if sample.name:
                    edits.validate_region_name(transaction, sample, sample.name)
            new_samples += [sample for sample in stored if sample.id not in snapshot.samples]
            if changes := list(filter(None, map(_describe_change, fields))):
                page_label = crops.format_page_label(snapshot, document, page_index)
                messages.append(f"On {page_label}, {format_list(changes, len(changes))}.")
        for sample in empty_samples:
            transaction.remove_record(sample.id)
        transaction.message = " ".join(messages)
    return new_samples


def _find_template(samples: Sequence[Sample]) -> Sample:
    """Return the sample that a new field copies, in a document that consists of regions."""
    if len({(sample.role, sample.writer) for sample in samples}) > 1:
        raise WorkbenchError(
            "The regions of this document differ in role or writer. Draw the new one under "
            "Segmentation, which asks for both."
        )
    return samples[0]


def _store_field(
    transaction: Transaction, template: Sample, page_index: int, field: FormField
) -> Sample:
    name = " ".join(field.name.split())
    if field.sample:
        return transaction.update_record(
            field.sample, outline=field.outline, name=name, kind=field.kind
        )
    return transaction.add_record(
        replace(
            template,
            id=0,
            page=page_index,
            outline=field.outline,
            name=name,
            kind=field.kind,
            one_hand="",
        )
    )


def _describe_change(field: FormField) -> str:
    """Return an audit log clause for `field`, or "" if it equals its stored region."""
    label = f"the field “{field.name}”" if field.name else "an unnamed field"
    if not field.sample:
        return f"marked {label}"
    verbs = ["moved or resized"] * _has_new_outline(field)
    verbs += ["renamed"] * (field.sample.name != field.name)
    verbs += ["changed the kind of"] * (field.sample.kind != field.kind)
    return f"{format_list(verbs)} {label}" if verbs else ""


def _find_emptied_samples(
    case: Case, snapshot: CaseSnapshot, fields_by_page: Mapping[PageKey, Sequence[FormField]]
) -> list[Sample]:
    """Return the unreferenced samples all of whose ink lies in new fields."""
    enclosing_samples = {
        edits.find_enclosing_sample(snapshot.get_document_samples(document), page_index)
        for (document, page_index), fields in fields_by_page.items()
        if any(field.sample is None for field in fields)
    }
    referenced_ids = _collect_referenced_sample_ids(snapshot)

    def has_remaining_ink(sample: Sample) -> bool:
        for extent in snapshot.get_extents(sample):
            fields = fields_by_page.get((sample.document, extent.page_index))
            outlines = (
                tuple(field.outline for field in fields) if fields else extent.excluded_outlines
            )
            state = page_cache.PageState.from_snapshot(snapshot, sample.document, extent.page_index)
            remainder = Extent(extent.page_index, excluded_outlines=outlines)
            if remainder.apply(page_cache.load_page_layout(case, state)).lines:
                return True
        return False

    return [
        sample
        for sample in enclosing_samples
        if sample and sample.id not in referenced_ids and not has_remaining_ink(sample)
    ]


def _collect_referenced_sample_ids(snapshot: CaseSnapshot) -> set[int]:
    """Include the records that a blind review hides, which must not lose their samples either."""
    sample_ids: set[int] = set()
    for question in snapshot.get_unfiltered_records(Question):
        sample_ids.update(question.picked or (), question.picked_against or ())
    for opinion in snapshot.get_unfiltered_records(Opinion):
        sample_ids.update(opinion.item_ids, opinion.known)
    for observation in snapshot.get_unfiltered_records(Observation):
        sample_ids.update((observation.first, observation.second))
    for assessment in snapshot.get_unfiltered_records(SuitabilityAssessment):
        sample_ids.add(assessment.sample)
    return sample_ids
