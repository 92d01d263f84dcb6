"""The template language of a scale step's meaning.

A laboratory types its scale as prose, and opinions store that prose, so the placeholders are the
fixed phrases of `Placeholder`. No other module reads the text of a meaning.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum


class Placeholder(StrEnum):
    """A phrase that is substituted, in any letter case. A phrase precedes its own prefixes."""

    WRITER_DID_NOT_WRITE = "the known writer did not write it"
    WRITER = "the known writer"
    OTHER_WROTE = "someone else wrote it"
    WROTE = "wrote it"
    WRITE = "write it"


_PLACEHOLDER_PATTERN = re.compile(rf"\b({'|'.join(Placeholder)})\b", re.IGNORECASE | re.ASCII)
_WRITER_PLACEHOLDERS = frozenset({Placeholder.WRITER, Placeholder.WRITER_DID_NOT_WRITE})
_ITEM_PLACEHOLDERS = frozenset(Placeholder) - {Placeholder.WRITER}


@dataclass(frozen=True)
class ConclusionTerms:
    """The texts that one opinion substitutes for the placeholders."""

    writer: str
    """The compared writers, such as "each of Anna and Boris"."""
    denial: str
    """Subject and verb that exclude the writers, such as "neither Anna nor Boris wrote"."""
    other_writer: str
    items: str
    """Such as "Q1 and Q2"."""
    any_item: str
    """The items after a negation, such as "Q1 or Q2"."""
    item_pronoun: str
    starts_with_name: bool
    """True if `writer` and `denial` start with a typed name, whose letter case is preserved."""


def list_placeholders(meaning: str) -> Sequence[Placeholder]:
    return [Placeholder(phrase.lower()) for phrase in _PLACEHOLDER_PATTERN.findall(meaning)]


def is_complete_template(meaning: str) -> bool:
    """Return True if `meaning` has placeholders for both the writer and the items."""
    placeholders = set(list_placeholders(meaning))
    return bool(placeholders & _WRITER_PLACEHOLDERS and placeholders & _ITEM_PLACEHOLDERS)


def fill_template(meaning: str, terms: ConclusionTerms) -> str:
    """Substitute `terms` in `meaning`. Only the first mention of the items names them."""
    are_items_named = False

    def substitute(match: re.Match[str]) -> str:
        nonlocal are_items_named
        placeholder = Placeholder(match[0].lower())
        items, any_item = (
            (terms.item_pronoun,) * 2 if are_items_named else (terms.items, terms.any_item)
        )
        are_items_named |= placeholder in _ITEM_PLACEHOLDERS
        text = {
            Placeholder.WRITER_DID_NOT_WRITE: f"{terms.denial} {any_item}",
            Placeholder.WRITER: terms.writer,
            Placeholder.OTHER_WROTE: f"{terms.other_writer} wrote {items}",
            Placeholder.WROTE: f"wrote {items}",
            Placeholder.WRITE: f"write {any_item}",
        }[placeholder]
        is_name = terms.starts_with_name and placeholder in _WRITER_PLACEHOLDERS
        return text if is_name else _copy_initial_case(match[0], text)

    return _PLACEHOLDER_PATTERN.sub(substitute, meaning)


def replace_placeholders(meaning: str, replacements: Mapping[Placeholder, str]) -> str:
    """Return the template `meaning` with some placeholders replaced by other templates."""
    return _PLACEHOLDER_PATTERN.sub(
        lambda match: _copy_initial_case(
            match[0], replacements.get(Placeholder(match[0].lower()), match[0])
        ),
        meaning,
    )


def _copy_initial_case(source: str, text: str) -> str:
    return text[0].upper() + text[1:] if source[0].isupper() else text
