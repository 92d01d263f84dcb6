"""Validating, recording and withdrawing an opinion."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.transaction import create_conflict_error
from workbench.core.casework import questions
from workbench.core.casework.case_details import validate_text
from workbench.core.casework.opinions import (
    SINGLE_WRITER_STEPS,
    Opinion,
    format_compared_samples,
    format_opinion_items,
    hash_examined_writing,
    select_comparable_samples,
)
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.casework.questions import Question
from workbench.core.casework.scales import ScaleStep, compute_support
from workbench.core.errors import WorkbenchError

# In characters. Labels and audit messages quote a free-form conclusion in full.
_MAX_CONCLUSION_LENGTH = 600


def build_opinion(
    snapshot: CaseSnapshot,
    question: Question,
    items: Sequence[Sample],
    reference_samples: Sequence[Sample],
    step: ScaleStep | None,
    basis: str,
    explanation: str = "",
) -> Opinion:
    """Return a validated, unsaved opinion on the samples as they are in `snapshot`.

    A known sample in `reference_samples` selects all its writer's signatures, or all their other
    writing, to match `items`. For an entry question, the question's own comparison samples are
    always used.
    """
    comparison_target, scale = (
        question.kind_spec.comparison_target,
        questions.get_scale(snapshot, question),
    )
    if not items:
        raise WorkbenchError("Tick the item, or the items, that the opinion concerns.")
    writers = {sample.writer for sample in reference_samples if sample.writer}
    if comparison_target == ComparisonTarget.WRITERS:
        reference_samples = [
            sample
            for writer in writers
            for sample in select_comparable_samples(snapshot, writer, items)
        ]
        if not reference_samples:
            raise WorkbenchError("Tick the writer, or the writers, whom the opinion concerns.")
    elif comparison_target == ComparisonTarget.THE_REST:
        if not (reference_samples := questions.list_reference_samples(snapshot, question, items)):
            raise WorkbenchError("There is no other writing to compare the entry with.")
    elif comparison_target == ComparisonTarget.NONE:
        reference_samples = []
    elif {sample.id for sample in items} & {sample.id for sample in reference_samples}:
        raise WorkbenchError("An item cannot be on both sides of an opinion.")
    elif len(items) + len(reference_samples) < 2:
        raise WorkbenchError("Tick at least two items.")
    if question.kind_spec.is_free_form:
        step = ScaleStep(validate_text(step.name if step else "", _MAX_CONCLUSION_LENGTH))
        if not step.name:
            raise WorkbenchError("State your conclusion.")
    elif step is None or step not in questions.list_conclusions(snapshot, question):
        raise WorkbenchError("Choose an opinion from the scale.")
    if (
        step in SINGLE_WRITER_STEPS
        and comparison_target == ComparisonTarget.WRITERS
        and len(writers) > 1
    ):
        raise WorkbenchError(f"The opinion “{step.name}” can concern only one writer.")
    if not reference_samples and len(items) > 2 and compute_support(scale, step) < 0:
        raise WorkbenchError(
            "That would not say which of these items differ. Tick those of one writer on one "
            "side, and what they are compared with on the other."
        )
    if not (basis := validate_text(basis)):
        raise WorkbenchError("State the basis of the opinion.")
    items = questions.sort_samples(snapshot, items)
    opinion = Opinion(
        question=question.number,
        kind=question.kind,
        sample=items[0].id,
        more_samples=tuple(sample.id for sample in items[1:]),
        known=tuple(sorted(sample.id for sample in reference_samples)),
        writing="",
        step=step,
        basis=basis,
        explanation=validate_text(explanation),
        as_of=snapshot.entry_id,
    )
    return replace(opinion, writing=hash_examined_writing(snapshot, opinion))


def require_no_overlap(
    snapshot: CaseSnapshot,
    opinion: Opinion,
    existing_opinions: Iterable[Opinion],
    replaced_opinion: Opinion | None,
) -> None:
    """Raise `WorkbenchError` if `opinion` overlaps any opinion other than the replaced one."""
    for existing in existing_opinions:
        if existing != replaced_opinion and existing.overlaps(opinion):
            raise WorkbenchError(
                f"There is already an opinion on {format_compared_samples(snapshot, existing)}. "
                f"Change that one."
            )


def record_opinion(
    case: Case, snapshot: CaseSnapshot, opinion: Opinion, replaced_opinion: Opinion | None = None
) -> Opinion:
    """Store `opinion`, built from `snapshot`, and remove `replaced_opinion` if given."""
    require_no_overlap(snapshot, opinion, snapshot.get_records(Opinion), replaced_opinion)
    # Use exhibit labels, not writer names, so that the message can be shown in blind mode.
    message = (
        f"Recorded the opinion “{opinion.step.name}” on "
        f"{format_compared_samples(snapshot, opinion)}."
    )
    with case.begin_transaction(message) as transaction:
        if replaced_opinion:
            transaction.remove_record(replaced_opinion.id)
        if any(map(opinion.overlaps, transaction.get_records(Opinion))):
            raise create_conflict_error()
        return transaction.add_record(
            replace(opinion, time=audit_log.get_timestamp(), who=case.examiner)
        )


def withdraw_opinion(case: Case, snapshot: CaseSnapshot, opinion: Opinion) -> None:
    """Remove `opinion`. It remains in the audit log, and the report discloses it."""
    message = (
        f"Withdrew the opinion “{opinion.step.name}” on {format_opinion_items(snapshot, opinion)}."
    )
    with case.begin_transaction(message) as transaction:
        transaction.remove_record(opinion.id)
