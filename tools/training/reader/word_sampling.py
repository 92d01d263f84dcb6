"""Sampling of training words: English by frequency, names, numbers and random strings."""

import string
from functools import cache
from itertools import accumulate
from random import Random

from workbench.core.htr.language_model import load_word_counts

# Counts are raised to this power, to oversample rare words and letters.
_FREQUENCY_EXPONENT = 0.75


def sample_word(rng: Random) -> str:
    """Return a random word, number or letter string, possibly capitalized or punctuated."""
    draw = rng.random()
    if draw < 0.05:
        return _sample_number(rng)
    if draw < 0.11:
        word = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(1, 6)))
    else:
        words, cumulative_weights = _load_weighted_words()
        (word,) = rng.choices(words, cum_weights=cumulative_weights)
    if rng.random() < (0.5 if draw < 0.11 else 0.13):
        word = word.capitalize() if rng.random() < 0.92 else word[:4].upper()
    if rng.random() < 0.15:
        word = rng.choice(_PUNCTUATION_TEMPLATES).replace("_", word)
    return word


@cache
def _load_weighted_words() -> tuple[list[str], list[float]]:
    counts = load_word_counts()
    return list(counts), list(accumulate(count**_FREQUENCY_EXPONENT for count in counts.values()))


_PUNCTUATION_TEMPLATES = ("_.", "_,") * 7 + (
    "_:",
    "_;",
    "_!",
    "_?",
    "_-",
    "_-",
    "_'s",
    "'_",
    "_'",
    '"_',
    '_"',
)
_PUNCTUATION_TEMPLATES += ("(_", "_)", "&", "_@")


def _sample_number(rng: Random) -> str:
    a, b, c = (rng.randrange(10 ** rng.randint(1, 3)) for _ in range(3))
    plain_formats = (
        f"{a}",
        f"{a}{b}",
        f"{a}",
        f"{a}{b}",
        f"{a}.{b}",
        f"{a},{b}",
        f"{a}-{b}",
        f"{a}th",
    )
    return rng.choice((*plain_formats, f"{a}/{b}/{c}", f"${a}", f"£{a}", f"{a}%", f"{a}+{b}={c}"))
