"""Requests for more known writing: a text to dictate, missing characters and items to collect."""

import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from workbench.core.case.cache import text_cache
from workbench.core.case.case import Case
from workbench.core.case.records import Record, Sample, TextRedactor
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage import audit_log
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.casework import disclosure, questions
from workbench.core.casework.case_details import validate_text
from workbench.core.casework.notes import suitability
from workbench.core.casework.notes.suitability import Criterion, Rating
from workbench.core.casework.questions import Question
from workbench.core.errors import WorkbenchError
from workbench.core.examination.alphabet.alphabets import Alphabet
from workbench.core.examination.alphabet.page_text import TranscribedWord, load_page_texts
from workbench.core.examination.sources import WritingSource
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_list
from workbench.core.vocabulary import Kind

# Per questioned item and for the known writing. More is not dictated, and adds few characters.
_MAX_ITEM_PAGE_COUNT, _MAX_KNOWN_PAGE_COUNT = 2, 30
_MAX_DICTATED_ITEM_COUNT = 10
_BASIC_CHARACTERS = string.ascii_lowercase + string.ascii_uppercase + string.digits
_STYLE_PHRASES = {
    Kind.CURSIVE: "in cursive",
    Kind.PRINT: "in hand printing",
    Kind.CAPITALS: "in block capitals",
    Kind.NUMERALS: "in numerals",
}
_REQUESTS_BY_UNMET_CRITERION = {
    Criterion.NATURAL: "Writing made before the writer knew of this matter, in addition to {}.",
    Criterion.SUFFICIENT: "More writing of the same kind as {}.",
    Criterion.COMPARABLE: "Writing closer in style to the questioned writing than {}.",
    Criterion.CONTEMPORANEOUS: "Dated writing closer in date to the questioned writing than {}.",
}


@dataclass(frozen=True, kw_only=True)
class ExemplarRequest(Record):
    TYPE = "exemplar request"
    question: int
    """The question's number."""
    known_samples: tuple[int, ...]
    """Ids of the writer's known samples; empty for a person with no known writing."""
    documents: tuple[str, ...] = ()
    """SHA-256 of the exhibits that the dictation was taken from."""
    dictation: str
    """Empty in the stored record. `load_requests` reads it from the file `sha256`."""
    sha256: str = ""
    """A file, unlike the audit log, can be deleted by a purge of one of `documents`."""
    missing_characters: str
    """The letters and digits that the known writing lacks."""
    items_to_collect: str
    """One item per line."""
    time: str = ""
    author: str = ""

    def redact_texts(self, redact: TextRedactor) -> Self:
        return replace(
            self,
            dictation=redact(self.dictation, self.id),
            items_to_collect=redact(self.items_to_collect, self.id),
        )


@dataclass(frozen=True)
class ExemplarProposal:
    """The default contents of a request, which the examiner checks and edits."""

    question: Question
    items: Sequence[Sample]
    known_samples: Sequence[Sample]
    lines: Sequence[Sequence[TranscribedWord]]
    """The typed or recognised words of the questioned items."""
    is_truncated: bool
    """True if `lines` covers only the first questioned pages or items."""
    known_characters: frozenset[str]
    """The letters and digits of which the alphabet sheet has a form in `known_samples`."""
    items_to_collect: Sequence[str]

    @property
    def has_recognized_text(self) -> bool:
        return any(not word.is_typed for line in self.lines for word in line)

    def find_missing_characters(self, dictation: str) -> str:
        """Return the Latin letters, digits and letters of `dictation` that are not known."""
        if self.question.kind_spec.exclusive_writing_kind == Kind.SIGNATURE:
            return ""
        characters = dict.fromkeys(_BASIC_CHARACTERS + "".join(sorted(dictation)))
        return "".join(
            character
            for character in characters
            if character.isalnum() and character not in self.known_characters
        )


def propose_request(
    case: Case,
    snapshot: CaseSnapshot,
    question: Question,
    writer: str | None,
    progress: ProgressCallback = ignore_progress,
) -> ExemplarProposal:
    """Recognise the items of `question` and the known writing of `writer`, if any."""
    all_items = questions.list_items(snapshot, question)
    if not all_items:
        raise WorkbenchError(f"Question {question.number} has no questioned writing yet.")
    items = all_items[:_MAX_DICTATED_ITEM_COUNT]
    known_samples = snapshot.writers[writer] if writer else []
    is_signature_question = question.kind_spec.exclusive_writing_kind == Kind.SIGNATURE
    known_texts = [
        sample
        for sample in known_samples
        if sample.kind != Kind.SIGNATURE and not is_signature_question
    ]
    page_states = text_cache.get_page_states(snapshot, known_texts)[:_MAX_KNOWN_PAGE_COUNT]
    for item in items:
        if item.kind != Kind.SIGNATURE:
            page_states += text_cache.get_page_states(snapshot, [item])[:_MAX_ITEM_PAGE_COUNT]
    for index, state in enumerate(page_states):
        progress(index, len(page_states))
        text_cache.load_page_text(case, state)
    lines = [
        words
        for item in items
        for page_text in load_page_texts(case, snapshot, item)[:_MAX_ITEM_PAGE_COUNT]
        for line in page_text.lines
        if (words := [word for word in line if word.text])
    ]
    alphabet = Alphabet.from_source(case, snapshot, WritingSource("", tuple(known_texts)), progress)
    return ExemplarProposal(
        question,
        items,
        known_samples,
        lines,
        len(items) < len(all_items)
        or any(snapshot.get_extents(item)[_MAX_ITEM_PAGE_COUNT:] for item in items),
        frozenset(letter for letter, entry in alphabet.entries.items() if entry.forms),
        [
            *_propose_basic_items(all_items, is_signature_question),
            *_propose_remedies(snapshot, known_samples),
        ],
    )


def build_request(
    proposal: ExemplarProposal, dictation: str, characters: str, items_to_collect: str
) -> ExemplarRequest:
    """Return an unsaved request. Of `characters`, only distinct letters and digits are used."""
    if not (dictation := validate_text(dictation)):
        raise WorkbenchError("Type the words to dictate, or for a signature the name as signed.")
    if not (items_to_collect := validate_text(items_to_collect)):
        raise WorkbenchError("List at least one item to collect.")
    return ExemplarRequest(
        question=proposal.question.number,
        known_samples=tuple(sample.id for sample in proposal.known_samples),
        documents=tuple(dict.fromkeys(item.document for item in proposal.items)),
        dictation=dictation,
        missing_characters="".join(dict.fromkeys(filter(str.isalnum, validate_text(characters)))),
        items_to_collect=items_to_collect,
    )


def record_request(case: Case, request: ExemplarRequest) -> ExemplarRequest:
    """Store a request that has been exported. This cannot be undone."""
    message = f"Requested exemplars for question {request.question}."
    with case.begin_transaction(message, AuditEffect.PERMANENT) as transaction:
        # The first line gives each set of exhibits a file to purge on its own.
        data = f"{' '.join(request.documents)}\n{request.dictation}".encode()
        return transaction.add_record(
            replace(
                request,
                dictation="",
                sha256=transaction.store_file(data),
                time=audit_log.get_timestamp(),
                author=case.examiner,
            )
        )


def load_requests(case: Case, snapshot: CaseSnapshot) -> list[ExemplarRequest]:
    """Return the visible requests, each with its dictation or a note that it was purged."""
    requests = []
    for request in snapshot.get_records(ExemplarRequest):
        if purge := disclosure.find_later_purge(snapshot, request, request.sha256):
            dictation = f"(Purged with {purge.exhibit}.)"
        else:
            dictation = case.read_file(request.sha256).decode().partition("\n")[2]
        requests.append(snapshot.visibility.redact_record(replace(request, dictation=dictation)))
    return requests


def format_request_writer(snapshot: CaseSnapshot, request: ExemplarRequest) -> str:
    """Return the display name of the writer of `request`; "" if they have no known writing."""
    known_samples = questions.get_existing_samples(snapshot, request.known_samples)
    writers = (snapshot.get_writer_display_name(sample.writer) for sample in known_samples)
    return format_list(dict.fromkeys(filter(None, writers)))


def _propose_basic_items(items: Sequence[Sample], is_signature_question: bool) -> Iterator[str]:
    dates = format_list(dict.fromkeys(item.written for item in items if item.written), 3)
    period = f"about {dates}" if dates else "about the date of the questioned document"
    if is_signature_question:
        yield "Requested: 15 to 20 signatures, each on its own sheet."
        yield (
            f"Collected: at least 10 undisputed signatures from {period}, before and after it, "
            "on documents of a similar kind."
        )
        return
    styles = format_list(
        dict.fromkeys(_STYLE_PHRASES[item.kind] for item in items if item.kind in _STYLE_PHRASES)
    )
    style = styles or "in the style of the questioned writing"
    yield f"Requested: the dictated text {style}, at least 5 times, each on its own sheet."
    yield "Requested: the dictated text once with the other hand."
    yield (
        f"Collected: at least 5 pages of undisputed everyday writing {style}, from {period}, "
        "such as letters, forms and diaries."
    )


def _propose_remedies(snapshot: CaseSnapshot, known_samples: Sequence[Sample]) -> Iterator[str]:
    """Yield an item for the copies among `known_samples`, and one per unmet criterion."""
    documents = (snapshot.documents[sample.document] for sample in known_samples)
    if copies := dict.fromkeys(
        document.exhibit for document in documents if document.form in document.REPRODUCTION_FORMS
    ):
        yield f"The original of {format_list(copies)}."
    suitabilities = suitability.get_suitabilities(snapshot)
    for criterion, template in _REQUESTS_BY_UNMET_CRITERION.items():
        if limited_samples := [
            sample
            for sample in known_samples
            if sample.id in suitabilities
            and suitabilities[sample.id].ratings.get(criterion, Rating.YES) != Rating.YES
        ]:
            yield template.format(questions.format_sample_labels(snapshot, limited_samples))
