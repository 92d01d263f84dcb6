"""Add, update and remove a case's questions, each in one undoable transaction."""

from dataclasses import replace
from typing import Any

from workbench.core.case.case import Case
from workbench.core.case.storage.transaction import Transaction, create_conflict_error
from workbench.core.casework import disclosure, questions
from workbench.core.casework.case_details import CaseDetails, validate_text
from workbench.core.casework.document_observations import DocumentObservation
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.questions import TEXT_FIELD_LABELS, Question
from workbench.core.errors import WorkbenchError


def validate_question(question: Question) -> Question:
    """Validate `question` and return it with its text fields stripped."""
    min_item_count = question.kind_spec.min_item_count
    if question.picked is not None and len(question.picked) < min_item_count:
        raise WorkbenchError(
            f"Choose at least {'two items' if min_item_count > 1 else 'one item'}."
        )
    if question.picked_against is not None and not question.picked_against:
        raise WorkbenchError("Choose the writing that the items are compared with.")
    if set(question.picked or ()) & set(question.picked_against or ()):
        raise WorkbenchError("An item cannot be on both sides of a question.")
    texts: dict[str, Any] = {
        name: validate_text(getattr(question, name)) for name in TEXT_FIELD_LABELS
    }
    first_proposition, second_proposition = texts["first_proposition"], texts["second_proposition"]
    if first_proposition and first_proposition.casefold() == second_proposition.casefold():
        raise WorkbenchError("The two propositions are the same. They must exclude each other.")
    if question.kind_spec.is_free_form:
        if not texts["question"]:
            raise WorkbenchError("State the question that was asked.")
        if bool(first_proposition) != bool(second_proposition):
            raise WorkbenchError("State both propositions, or neither.")
    return replace(question, **texts)


def add_question(case: Case, question: Question) -> Question:
    """Store `question` with the next free number and return the stored record.

    It replaces the implicit first question, unless that has text or opinions.
    """
    question, snapshot = validate_question(question), case.get_snapshot()
    # The report looks up earlier opinions by question number, so an answered number is never
    # reused.
    answered_numbers = {
        opinion.question for opinion in disclosure.list_historical_records(case, snapshot, Opinion)
    }
    reserved_numbers = answered_numbers & {
        record.number for record in disclosure.list_historical_records(case, snapshot, Question)
    }
    with case.begin_transaction("") as transaction:
        first_question = questions.list_questions(snapshot)[0]
        if not first_question.id and (
            questions.is_explicit(first_question) or transaction.get_records(Opinion)
        ):
            _ensure_question_record(transaction, first_question)
        number = (
            max(
                (
                    0,
                    *reserved_numbers,
                    *(record.number for record in transaction.get_records(Question)),
                )
            )
            + 1
        )
        stored_question = transaction.add_record(replace(question, number=number))
        transaction.message = (
            f"Added question {number}: “{questions.format_question(snapshot, stored_question)}”"
        )
        return stored_question


def update_question(case: Case, original: Question, updated: Question) -> Question:
    """Store the fields of `updated` that differ from `original`.

    Existing opinions are kept, and become stale if they no longer answer the question.
    """
    fields = {
        name: value
        for name, value in vars(validate_question(updated)).items()
        if name not in ("id", "number") and value != getattr(original, name)
    }
    change_descriptions = [
        f"“{TEXT_FIELD_LABELS[name]}” to “{text}”"
        for name, text in fields.items()
        if name in TEXT_FIELD_LABELS
    ]
    change_descriptions += [f"its kind to “{updated.kind_spec.title}”"] * ("kind" in fields)
    change_descriptions += ["its items"] * bool(fields.keys() & {"picked", "picked_against"})
    message = f"Set, for question {original.number}, {' and '.join(change_descriptions)}."
    with case.begin_transaction(
        message if change_descriptions else f"Stated question {original.number}."
    ) as transaction:
        return transaction.update_record(_ensure_question_record(transaction, original), **fields)


def remove_question(case: Case, question: Question) -> None:
    """Remove `question` with its opinions and its `DocumentObservation`s."""
    with case.begin_transaction(f"Removed question {question.number}.") as transaction:
        transaction.remove_record(_ensure_question_record(transaction, question).id)
        for observation in transaction.get_records(DocumentObservation):
            if observation.question == question.number:
                transaction.remove_record(observation.id)
        for opinion in transaction.get_records(Opinion):
            if opinion.question == question.number:
                transaction.remove_record(opinion.id)
                transaction.message = f"Removed question {question.number}, with its opinions."


def _ensure_question_record(transaction: Transaction, question: Question) -> Question:
    """Return `question` as a stored record, migrating it out of `CaseDetails` if it has no id."""
    if question.id:
        return question
    if transaction.get_records(Question):
        raise create_conflict_error()
    for case_details in transaction.get_records(CaseDetails):
        transaction.update_record(case_details, **dict.fromkeys(TEXT_FIELD_LABELS, ""))
    return transaction.add_record(question)
