"""Character language model: English word frequencies mixed with letter trigrams.

It only decides between hypotheses that the ink supports. A clearly written name, misspelling or
foreign word is recognised as written.
"""

import math
import re
from bisect import bisect_left
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate

import numpy as np

from workbench.core.utils.arrays import Array
from workbench.core.utils.resources import get_resource_path

WORD_END = " "
"""The character that terminates a word."""

# Fraction of words that are not in the lexicon.
_OUT_OF_VOCABULARY_RATE = 0.05
# Log probabilities of case, digits and punctuation. They are rough estimates, not fitted.
_LOG_P_CAPITAL, _LOG_P_CASE_CHANGE, _LOG_P_DIGIT, _LOG_P_MIXED_TOKEN = -1.5, -4.0, -2.3, -5.0
_LOG_P_STOP_OR_COMMA, _LOG_P_PUNCTUATION = -2.5, -5.0
_TRAILING_LETTERS_PATTERN = re.compile(r"(?:[a-zA-Z][a-zA-Z']*)?\Z")
# Trigram alphabet: 26 letters and one symbol for all other characters.
_SYMBOL_COUNT = 27


@dataclass(frozen=True, eq=False)
class _Lexicon:
    words: list[str]
    """Sorted alphabetically, each terminated by `WORD_END`."""
    cumulative_counts: list[int]
    """Total count of the words before each index; a prefix's count is a difference of two."""
    trigrams: Array
    """Conditional probability of the third symbol given the first two."""


def load_word_counts() -> dict[str, int]:
    """Return the bundled lexicon: lowercase words and their relative frequencies."""
    fields = get_resource_path("reader", "words.txt").read_text("utf-8").split()
    return dict(zip(fields[::2], map(int, fields[1::2]), strict=True))


def score_next_character(prefix: str, character: str) -> float:
    """Return the log probability of `character` (or `WORD_END`) after the word `prefix`."""
    letters = _TRAILING_LETTERS_PATTERN.search(prefix)[0]  # type: ignore[index]
    if character.isalpha():
        mixing_score = _LOG_P_MIXED_TOKEN * (
            not letters and prefix[-1:] not in ("", "'", '"', "(", "-")
        )
        return _score_spelling(letters, character) + _score_case(letters, character) + mixing_score
    end_score = _score_spelling(letters, WORD_END) if letters else 0.0
    if character == WORD_END:
        return end_score
    if character.isdigit():
        return (
            end_score
            + _LOG_P_DIGIT
            + (_LOG_P_MIXED_TOKEN if letters else _LOG_P_DIGIT * (not prefix))
        )
    if character == "'" and letters:
        return max(_score_spelling(letters, character), end_score + _LOG_P_PUNCTUATION)
    return end_score + (_LOG_P_STOP_OR_COMMA if character in ".," else _LOG_P_PUNCTUATION)


def _score_case(letters: str, letter: str) -> float:
    if not letters or (len(letters) == 1 and letters.isupper()):
        return _LOG_P_CAPITAL * letter.isupper()
    return _LOG_P_CASE_CHANGE * (letter.isupper() != letters[-1].isupper())


def _score_spelling(letters: str, character: str) -> float:
    stem, apostrophe, suffix = letters.lower().partition("'")
    if apostrophe and suffix + character in (
        "s",
        WORD_END,
        "s" + WORD_END,
    ):  # Any word may be a possessive.
        return 0.0
    letters = stem + apostrophe + suffix
    return math.log(
        _compute_prefix_probability(letters + character.lower())
        / _compute_prefix_probability(letters)
    )


@lru_cache(50_000)
def _compute_prefix_probability(prefix: str) -> float:
    """Return the probability that a word starts with `prefix`."""
    lexicon = _load_lexicon()
    start, stop = (bisect_left(lexicon.words, prefix + suffix) for suffix in ("", "~"))
    lexicon_probability = (
        lexicon.cumulative_counts[stop] - lexicon.cumulative_counts[start]
    ) / lexicon.cumulative_counts[-1]
    return (
        (1 - _OUT_OF_VOCABULARY_RATE) * lexicon_probability
        + _OUT_OF_VOCABULARY_RATE * _compute_trigram_probability(prefix)
        + 1e-300
    )


@lru_cache(50_000)
def _compute_trigram_probability(prefix: str) -> float:
    if not prefix:
        return 1.0
    symbols = tuple(max(0, ord(character) - ord("a") + 1) for character in f"  {prefix}"[-3:])
    return _compute_trigram_probability(prefix[:-1]) * float(_load_lexicon().trigrams[symbols])


@cache
def _load_lexicon() -> _Lexicon:
    counts = load_word_counts()
    words = [word + WORD_END for word in counts]
    text = np.frombuffer(
        WORD_END.join(["", "", *words]).replace("   ", "  ").encode("ascii"), np.uint8
    )
    symbols = (text.astype(int) - ord("a") + 1).clip(0)
    trigram_indices = (symbols[:-2] * _SYMBOL_COUNT + symbols[1:-1]) * _SYMBOL_COUNT + symbols[2:]
    trigrams = (
        np.bincount(trigram_indices, minlength=_SYMBOL_COUNT**3).reshape((_SYMBOL_COUNT,) * 3) + 0.1
    )
    trigrams[0, 0, 0] = 0.1
    # Interpolate with a uniform distribution (weight 0.1), to allow for other languages.
    trigrams = 0.9 * trigrams / trigrams.sum(axis=2, keepdims=True) + 0.1 / _SYMBOL_COUNT
    return _Lexicon(words, list(accumulate(counts.values(), initial=0)), trigrams)
