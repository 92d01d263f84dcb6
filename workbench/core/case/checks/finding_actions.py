"""The examiner's responses to a finding. Each is audited and can be undone."""

from collections.abc import Sequence

from workbench.core.case import edits
from workbench.core.case.case import Case
from workbench.core.case.checks.findings import Finding
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.utils.text import casefold_name, format_list
from workbench.core.vocabulary import Role


def confirm_single_writer(case: Case, samples: Sequence[Sample]) -> None:
    """Record that each sample has a single writer, until its fingerprint changes."""
    snapshot = case.get_snapshot()
    labels = format_list(map(snapshot.get_label, samples))
    quantifier = "each of " if samples[1:] else ""
    with case.begin_transaction(
        f"Confirmed that {quantifier}{labels} is all in one hand."
    ) as transaction:
        for sample in samples:
            transaction.update_record(sample, one_hand=snapshot.compute_fingerprint(sample))


def can_split_sample(snapshot: CaseSnapshot, finding: Finding) -> bool:
    """Return whether `split_sample` applies to `finding`. Regions cannot be nested."""
    return not snapshot.samples[finding.samples[0]].outline


def split_sample(case: Case, finding: Finding) -> None:
    """Mark each flagged region of `finding` as a separate sample.

    A region of a known sample becomes unlabeled, because its writer is unknown.
    """
    sample = case.get_snapshot().samples[finding.samples[0]]
    role = Role.UNLABELED if sample.role == Role.KNOWN else sample.role
    reason = "It seems to be in another hand." if role != sample.role else ""
    for region in finding.parts:
        location = sample.document, region.page, region.outline
        edits.mark_sample(case, *location, role, kind=sample.kind, reason=reason)


def resolve_sample_names(snapshot: CaseSnapshot, names: Sequence[str]) -> list[Sample]:
    """Return the samples for `names`: ids, or labels of exhibits with exactly one sample."""
    documents_by_label = {document.label: document for document in snapshot.documents.values()}
    samples_by_id = {}
    for name in names:
        if document := documents_by_label.get(casefold_name(name)):
            sample, *other_samples = snapshot.get_document_samples(document.sha256)
            if other_samples:
                id_list = format_list(
                    f"{sibling.id} ({snapshot.get_label(sibling)})"
                    for sibling in (sample, *other_samples)
                )
                raise WorkbenchError(
                    f"{document.exhibit} has several samples. Give an id: {id_list}."
                )
        elif name.isdecimal() and int(name) in snapshot.samples:
            sample = snapshot.samples[int(name)]
        else:
            raise WorkbenchError(f"The case has no exhibit or sample “{name}”.")
        samples_by_id[sample.id] = sample
    return list(samples_by_id.values())
