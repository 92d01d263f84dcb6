"""The demo case, built from synthetic pages."""

from pathlib import Path

from workbench.core import demo
from workbench.core.case import edits, intake, requests
from workbench.core.case.case import Case
from workbench.core.casework import question_edits
from workbench.core.casework.question_kinds import (
    ALTERATION_QUESTION,
    SERIES_QUESTION,
    SIGNATURE_QUESTION,
)
from workbench.core.casework.questions import Question
from workbench.core.errors import CancelledError
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.vocabulary import Kind, Role


def create_demo(
    path: Path, examiner: str = "", progress: ProgressCallback = ignore_progress
) -> Case:
    """Create the demo case from its synthetic pages, with its questions."""
    case = Case.create(path, examiner)
    import_requests = [
        *requests.from_manifest(demo.get_demo_manifest_path()),
        *requests.from_manifest(demo.get_signature_manifest_path()),
        *requests.from_manifest(demo.get_cheque_manifest_path()),
    ]
    if intake.add(case, import_requests, progress).is_cancelled:
        path.unlink()
        raise CancelledError
    *notes, _, cheque = case.get_snapshot().get_sorted_samples(Role.QUESTIONED)
    amount = edits.mark_sample(
        case,
        cheque.document,
        0,
        demo.CHEQUE_AMOUNT_BOX.corners,
        Role.QUESTIONED,
        name="Amount",
        kind=Kind.NUMERALS,
    )
    note_ids = tuple(note.id for note in notes)
    for question in (
        Question(
            question="Did any of the six known writers write the letter Q1, or the notes Q2 and "
            "Q3?",
            picked=note_ids,
        ),
        Question(kind=SERIES_QUESTION.key, picked=note_ids),
        Question(kind=SIGNATURE_QUESTION.key),
        Question(kind=ALTERATION_QUESTION.key, picked=(cheque.id,)),
        Question(picked=(amount.id,)),
    ):
        question_edits.add_question(case, question)
    return case


def open_demo(path: Path, examiner: str = "", progress: ProgressCallback = ignore_progress) -> Case:
    """Open the demo case at `path`, creating it if it does not exist."""
    if path.exists():
        return Case.open(path, examiner)
    path.parent.mkdir(parents=True, exist_ok=True)
    return create_demo(path, examiner, progress)
