"""A printable exemplar request: a covering list, a dictation sheet and a specimen sheet."""

import string
from collections.abc import Iterator

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage.audit_log import get_timestamp
from workbench.core.casework.case_details import get_details
from workbench.core.casework.laboratory import get_laboratory
from workbench.core.casework.notes.exemplar_requests import ExemplarRequest, format_request_writer
from workbench.core.report.builder import create_document, get_case_name
from workbench.core.report.document_model import (
    Block,
    Heading,
    Panel,
    PaperSize,
    Report,
    Signatures,
    Text,
    create_bullet_list,
    create_key_value_table,
    create_table,
)

_PROCEDURE = (
    "Dictate. Do not let the writer see the questioned document or the dictation sheet, and give "
    "no help with spelling, punctuation or layout.",
    "Provide a pen and paper like those of the questioned document, with a similar writing space.",
    "Remove each sheet from view before the next is written. Vary the speed of dictation.",
    "Number the sheets in order. The writer and a witness sign and date each one.",
    "For collected writing, state where each item came from, its date, and how it is known to be "
    "this person’s. Send originals, and do not fold, staple or mark them.",
)
_LOWERCASE_WORDS = (
    "banana rabbit success ladder between coffee luggage which visit enjoy market yellow common "
    "running follow pepper equal mirror session letter usual never towel sixty anyway puzzle"
)
_CAPITALIZED_WORDS = (
    "Athens Berlin Canada Denmark Egypt France Greece Holland India Japan Kenya London Mexico "
    "Norway Oxford Paris Quebec Rome Spain Texas Uganda Vienna Wales X-ray York Zurich"
)
_PROMPTS_BY_CHARACTER = {
    **dict(zip(string.ascii_lowercase, _LOWERCASE_WORDS.split(), strict=True)),
    **dict(zip(string.ascii_uppercase, _CAPITALIZED_WORDS.split(), strict=True)),
    **{digit: f"{digit}, 1{digit}, 4{digit}{digit}" for digit in string.digits},
}
"""Words or numbers that elicit each character in context."""
_PROMPT_COLUMN_COUNT = 5


def build_exemplar_sheet(
    case: Case, snapshot: CaseSnapshot, request: ExemplarRequest, paper_size: PaperSize
) -> Report:
    """Return the printable form of `request`."""
    blocks = [
        *_build_covering_list(case, snapshot, request),
        *_build_dictation_sheet(request),
        *_build_specimen_sheet(),
    ]
    document = create_document(
        case, snapshot, "Request for exemplars", get_case_name(case, snapshot), paper_size, blocks
    )
    document.footer_label = "Exemplar request"
    return document


def build_collection_list(request: ExemplarRequest) -> Block:
    return create_bullet_list(filter(str.strip, request.items_to_collect.splitlines()))


def _build_covering_list(
    case: Case, snapshot: CaseSnapshot, request: ExemplarRequest
) -> Iterator[Block]:
    details = get_details(snapshot)
    rows = {
        "Case number": get_case_name(case, snapshot),
        "To": details.submitter,
        "Your reference": details.reference,
        "Writer": format_request_writer(snapshot, request),
        "Requested by": get_laboratory(snapshot).examiner or case.examiner,
        "Date": get_timestamp()[:10],
    }
    yield create_key_value_table((label, value) for label, value in rows.items() if value)
    yield Heading("What to collect", 1)
    yield build_collection_list(request)
    yield Heading("How to take the exemplars", 1)
    yield create_bullet_list(_PROCEDURE)


def _build_dictation_sheet(request: ExemplarRequest) -> Iterator[Block]:
    yield Heading("Dictation sheet", 1, new_page=True)
    yield Panel([Text("Read this aloud. Do not show it to the writer.", "caution")], caution=True)
    yield Heading("The questioned words")
    yield Text(request.dictation, "lead")
    if not request.missing_characters:
        return
    yield Heading("Letters and digits that the known writing lacks")
    yield Text(
        "Dictate the words and numbers three times. Characters in bold occur in the questioned "
        "words, so they matter most.",
        keep=True,
    )
    cells: list[list[Text]] = [
        [
            Text(
                f"{character}: {_PROMPTS_BY_CHARACTER.get(character, 'any word with it')}",
                "strong" if character in request.dictation else "plain",
            )
        ]
        for character in request.missing_characters
    ]
    cells += [[]] * (-len(cells) % _PROMPT_COLUMN_COUNT)
    yield create_table(
        (1,) * _PROMPT_COLUMN_COUNT,
        (),
        (
            cells[index : index + _PROMPT_COLUMN_COUNT]
            for index in range(0, len(cells), _PROMPT_COLUMN_COUNT)
        ),
        keep_together=True,
    )


def _build_specimen_sheet() -> Iterator[Block]:
    """Yield a form whose lower part is blank, for the writer to write on."""
    yield Heading("Specimen sheet", 1, new_page=True)
    yield Text("Use a new copy for each repetition. Write in the space below the signatures.")
    fields = (
        ("Writer’s name", "Sheet number"),
        ("Date and time", "Hand used"),
        ("Pen", "Posture"),
    )
    yield create_table(
        (1, 1), (), ([Text(f"\n{label}:", "quiet") for label in row] for row in fields)
    )
    yield Signatures(
        [[Text("Writer’s signature", "quiet")], [Text("Witness’s signature", "quiet")]]
    )
