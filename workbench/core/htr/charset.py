"""Character set of the HTR network, and the class index of each character."""

import string
import unicodedata

import numpy as np

from workbench.core.utils.arrays import Array

BLANK, SPACE = 0, 1
"""Class indices of the CTC blank and of the space between words."""
CHARACTERS = (
    "_ " + string.ascii_lowercase + string.ascii_uppercase + string.digits + ".,:;'\"!?-()/&$£%+=@"
)
DIGITS = slice(54, 64)
LOWERCASE, UPPERCASE = slice(2, 28), slice(28, 54)

_CLASS_INDICES = {character: index for index, character in enumerate(CHARACTERS) if index != BLANK}
# Characters without a Unicode decomposition, mapped to the most similar supported one.
_SUBSTITUTIONS = dict(zip("‘’“”„–—[]łŁøØđĐıßæÆœŒ", '\'\'"""--()lLoOdDiBaAoO', strict=True))


def get_class_index(character: str) -> int | None:
    """Return the class index of `character` without its accent, or None if unsupported."""
    base_character = _SUBSTITUTIONS.get(character) or unicodedata.normalize("NFKD", character)[0]
    return _CLASS_INDICES.get(base_character)


def merge_letter_cases(log_probabilities: Array) -> Array:
    """Give both cases of each letter their summed probability; shape (frames, classes)."""
    combined = np.logaddexp(log_probabilities[:, LOWERCASE], log_probabilities[:, UPPERCASE])
    merged = log_probabilities.copy()
    merged[:, LOWERCASE] = merged[:, UPPERCASE] = combined
    return merged
