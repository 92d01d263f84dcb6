"""Dated bench notes. The records are append-only: an amendment is a new record."""

from dataclasses import dataclass, replace
from typing import Self

from workbench.core.case.case import Case
from workbench.core.case.records import Purge, Record, TextRedactor
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.case.storage.transaction import create_conflict_error
from workbench.core.case.visibility import read_restrictions
from workbench.core.casework import questions
from workbench.core.casework.case_details import validate_text
from workbench.core.errors import WorkbenchError


@dataclass(frozen=True)
class NoteSubject:
    """What a note is about: the case by default, or one question or exhibit."""

    label: str = "The case"
    """The subject's label when the note was written."""
    question_id: int | None = None
    """0 for the implicit first question."""
    document: str = ""
    """SHA-256 of the exhibit. It does not own the note, which outlives its removal."""


@dataclass(frozen=True, kw_only=True)
class BenchNote(Record):
    """One version of a note. All versions of a note have the same `number` and `subject`."""

    TYPE = "bench note"
    number: int = 0
    subject: NoteSubject
    text: str
    time: str = ""
    author: str = ""
    is_blind: bool = False
    """True if writers' names and results were hidden from the author."""

    def redact_texts(self, redact: TextRedactor) -> Self:
        return replace(self, text=redact(self.text, self.id))


def list_subjects(snapshot: CaseSnapshot) -> list[NoteSubject]:
    """Return the case, then each question, then each exhibit."""
    document_hashes = dict.fromkeys(sample.document for sample in snapshot.get_sorted_samples())
    return [
        NoteSubject(),
        *(
            NoteSubject(f"Question {question.number}", question_id=question.id)
            for question in questions.list_questions(snapshot)
        ),
        *(
            NoteSubject(snapshot.documents[sha256].exhibit, document=sha256)
            for sha256 in document_hashes
        ),
    ]


def format_subject(snapshot: CaseSnapshot, subject: NoteSubject) -> str:
    """Return the label of `subject` as it was, with any later relabelling, removal or purge."""
    if document := snapshot.documents.get(subject.document):
        is_relabelled = document.exhibit != subject.label
        return f"{subject.label} (now {document.exhibit})" if is_relabelled else subject.label
    if any(purge.document == subject.document for purge in snapshot.get_records(Purge)):
        return f"{subject.label} (since purged)"
    question_ids = {question.id for question in questions.list_questions(snapshot)}
    is_removed = subject.document or subject.question_id not in {None, 0, *question_ids}
    return f"{subject.label} (since removed)" if is_removed else subject.label


def list_note_versions(snapshot: CaseSnapshot) -> list[list[BenchNote]]:
    """Return the versions of each visible note, oldest first."""
    versions_by_number: dict[int, list[BenchNote]] = {}
    for note in snapshot.get_records(BenchNote):
        versions_by_number.setdefault(note.number, []).append(note)
    return list(versions_by_number.values())


def format_attribution(note: BenchNote) -> str:
    """Return the time and author of one version of a note."""
    return f"{note.time}, {note.author}" + ", working blind" * note.is_blind


def validate_note_text(text: str) -> str:
    if not (text := validate_text(text)):
        raise WorkbenchError("Write the note first. A note cannot be empty.")
    return text


def add_note(case: Case, subject: NoteSubject, text: str) -> BenchNote:
    """Store a new note. This cannot be undone."""
    return _append_version(case, BenchNote(subject=subject, text=text))


def amend_note(case: Case, note: BenchNote, text: str) -> BenchNote:
    """Store `text` as the next version of `note`. This cannot be undone."""
    return _append_version(case, replace(note, text=text))


def _append_version(case: Case, note: BenchNote) -> BenchNote:
    """Store `note` with the current time and author; a `number` of 0 starts a new note."""
    text = validate_note_text(note.text)
    with case.begin_transaction("", AuditEffect.PERMANENT) as transaction:
        restrictions = read_restrictions(transaction.database)
        all_notes = transaction.get_records(BenchNote)
        visible_notes = restrictions.filter_records(BenchNote, all_notes)
        if note.number and note.number not in {visible.number for visible in visible_notes}:
            raise create_conflict_error()
        number = note.number or max((stored.number for stored in all_notes), default=0) + 1
        # The message omits the text, because a report may print the audit log.
        transaction.message = f"{'Amended' if note.number else 'Added'} bench note {number}."
        return transaction.add_record(
            replace(
                note,
                number=number,
                text=text,
                time=audit_log.get_timestamp(),
                author=restrictions.review.reviewer if restrictions.review else case.examiner,
                is_blind=not restrictions.can_see_names,
            )
        )
