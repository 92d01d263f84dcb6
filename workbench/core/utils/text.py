"""Normalisation of names, and formatting of counts and lists."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby

# Joiners and variation selectors, which affect adjacent glyphs in Persian, Hindi or Chinese.
_SHAPING_CHARACTERS = r"\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef"
# The other Unicode Default_Ignorable_Code_Points, the Braille blank, and non-whitespace controls.
_IGNORABLE_CHARACTERS = (
    r"\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u200b\u200e\u200f"
    r"\u202a-\u202e\u2060-\u206f\u2800\u3164\ufeff\uffa0\ufff0-\ufffc\U0001bca0-\U0001bca3"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e00ff"
)
_INVISIBLE_PATTERN = re.compile(f"[{_IGNORABLE_CHARACTERS}{_SHAPING_CHARACTERS}]")
# Shaping characters have no effect at the start, or after a Latin, Greek or Cyrillic letter.
_REDUNDANT_PATTERN = re.compile(
    rf"[{_IGNORABLE_CHARACTERS}]|(?<![^\x00-\u052f])[{_SHAPING_CHARACTERS}]+"
)
_EXHIBIT_LABEL_PATTERN = re.compile(r"[A-Z][1-9][0-9]{0,8}")
_MIN_RUN_LENGTH = 5


def remove_invisible_characters(text: str) -> str:
    """Return `text` without invisible characters, such as the zero-width space."""
    return text if text.isascii() and text.isprintable() else _INVISIBLE_PATTERN.sub("", text)


def normalize_text(text: str) -> str:
    """Collapse whitespace, drop redundant invisible characters, and normalise to NFC."""
    words = _REDUNDANT_PATTERN.sub("", text).split()
    return unicodedata.normalize(
        "NFC", " ".join(word for word in words if remove_invisible_characters(word))
    )


def format_count(count: int, noun: str) -> str:
    """Return `count` with the pluralised `noun`, such as "1 line" or "1,200 lines"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _group_consecutive_labels(names: Iterable[str]) -> list[list[str]]:
    """Split `names` into long runs of consecutive exhibit labels, and single names."""

    def get_run_key(indexed_name: tuple[int, str]) -> object:
        index, name = indexed_name
        return (name[0], int(name[1:]) - index) if _EXHIBIT_LABEL_PATTERN.fullmatch(name) else index

    runs = ([name for _, name in run] for _, run in groupby(enumerate(names), get_run_key))
    return [
        part
        for run in runs
        for part in ([run] if len(run) >= _MIN_RUN_LENGTH else [[name] for name in run])
    ]


def format_list(names: Iterable[str], max_items: int = 10) -> str:
    """Return a list such as "K1, K2 and K3", with semicolons if a name contains a comma.

    A long run of exhibit labels is abbreviated, as in "K1 to K24", and counts as one item.
    """
    runs = _group_consecutive_labels(names)
    names = [run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]
    if len(names) > max_items + 1:
        names[max_items:] = [f"{sum(map(len, runs[max_items:])):,} more"]
    if any(", " in name for name in names):
        return "; ".join(names)
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


_DIGITS_PATTERN = re.compile(r"\d+")


def casefold_name(name: str) -> str:
    """Return a key that ignores case, spacing and invisible characters in `name`."""
    return normalize_text(remove_invisible_characters(name)).casefold()


def natural_sort_key(text: str) -> str:
    """Return a sort key that orders numbers by value, such as K2 before K10."""
    return _DIGITS_PATTERN.sub(lambda digits: digits[0].zfill(8), text.casefold())
