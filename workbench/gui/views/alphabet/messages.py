"""User-facing messages of the Alphabet view."""

from collections.abc import Sequence
from html import escape

from workbench.core.examination.alphabet.alphabet_sheet import AlphabetSheet
from workbench.core.examination.alphabet.alphabets import Alphabet
from workbench.core.utils.text import format_count

_HTML_SEPARATOR = "&nbsp;" * 8 + " "
_ALTERNATIVES_HINT = (
    "Paste its transcript or, if it is in another script, search by shape under Compare."
)


def format_coverage(alphabet: Alphabet) -> str:
    """Return a summary of the letter and page counts of `alphabet`."""
    if not alphabet.page_count:
        return f"{format_count(alphabet.pending_page_count, 'page')} not read yet"
    truncation_prefix = "the first " if alphabet.skipped_page_count else ""
    total_count = alphabet.count + sum(
        len(entry.low_confidence) for entry in alphabet.entries.values()
    )
    confident_prefix = f"{alphabet.count:,} recognised of " if alphabet.count < total_count else ""
    parts = [
        f"{confident_prefix}{format_count(total_count, 'letter')} on "
        f"{truncation_prefix}{format_count(alphabet.page_count, 'page')}"
    ]
    parts += (
        [f"{alphabet.pending_page_count:,} not read yet"] if alphabet.pending_page_count else []
    )
    parts += [] if alphabet.is_to_scale else ["not to scale"]
    return ", ".join(parts)


def format_empty_cell_reason(alphabet: Alphabet, letter: str) -> str:
    """Return the reason why the cell of `letter` has no cards."""
    entry = alphabet[letter]
    if entry.low_confidence:
        return f"only {len(entry.low_confidence):,} of low confidence"
    if alphabet.pending_page_count:
        return "none so far" if alphabet.page_count else "not read yet"
    return f"none but {len(entry.rejected):,} rejected" if entry.rejected else "none found"


def format_cell_summary(alphabet: Alphabet, letter: str) -> str:
    """Return a cell summary, such as "“g” in Q1: 12 in 2 forms, 3 of low confidence"."""
    entry = alphabet[letter]
    parts = [f"{entry.count:,} in {format_count(len(entry.forms), 'form')}"] if entry.forms else []
    other_groups = (
        (entry.outliers, "to check"),
        (entry.low_confidence, "of low confidence"),
        (entry.rejected, "rejected"),
    )
    parts += [f"{len(occurrences):,} {name}" for occurrences, name in other_groups if occurrences]
    return (
        f"“{letter}” in {alphabet.source.name}: "
        f"{', '.join(parts) or format_empty_cell_reason(alphabet, letter)}"
    )


def format_missing_letters(sheet: AlphabetSheet) -> str:
    """Return HTML listing the letters of the first column that the second column lacks."""
    if len(sheet.columns) < 2:
        return "Enroll a writer's known writing to see it beside this."
    first_alphabet, second_alphabet = sheet.columns[:2]
    if pending_page_count := first_alphabet.pending_page_count + second_alphabet.pending_page_count:
        return (
            f"Reading {format_count(pending_page_count, 'more page')}. Missing letters are "
            f"listed after that."
        )
    for alphabet in (first_alphabet, second_alphabet):
        if not alphabet.count:
            return (
                f"No letter of {escape(alphabet.source.name)} was recognised with confidence. "
                f"{_ALTERNATIVES_HINT}"
            )
    letter_gaps, first_name, second_name = (
        sheet.gaps,
        escape(first_alphabet.source.name),
        escape(second_alphabet.source.name),
    )
    messages = []
    if letter_gaps.missing:
        prefix = "To ask for, as" if second_alphabet.source.is_writer else "Not shared, as"
        messages.append(
            f"{prefix} none was found in {second_name}: {_format_bold_letters(letter_gaps.missing)}"
        )
    if letter_gaps.low_confidence:
        messages.append(
            f"To look at, as {second_name} has only low-confidence ones: "
            f"{_format_bold_letters(letter_gaps.low_confidence)}"
        )
    if not messages:
        unit = "letter and digit" if first_alphabet.has_digits else "letter"
        messages.append(f"{second_name} has every recognised {unit} of {first_name}.")
    if names := [
        escape(alphabet.source.name) for alphabet in sheet.columns[:2] if not alphabet.has_digits
    ]:
        messages.append(f"No digit was recognised in {' or '.join(names)}.")
    return _HTML_SEPARATOR.join(messages)


def _format_bold_letters(letters: Sequence[str]) -> str:
    return f"&nbsp;<b>{'&nbsp; '.join(letters)}</b>"


def format_empty_sheet_message(sheet: AlphabetSheet) -> str:
    """Return the reason why `sheet` has no rows, and the suggested next step."""
    if not sheet.columns:
        return "Laying out the letters…"
    if pending_page_count := sum(alphabet.pending_page_count for alphabet in sheet.columns):
        return (
            f"Reading {format_count(pending_page_count, 'page')}. The letters appear as each "
            f"is read."
        )
    return (
        "No letter of this writing was recognised with confidence.\n\n"
        "If it is in the Latin script, tick “Include low confidence”, or paste its transcript "
        "under Segmentation.\nIn another script, mark a letter under Compare to find it again by "
        "shape."
    )
