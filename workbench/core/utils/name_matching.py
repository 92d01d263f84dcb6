"""Fuzzy matching of personal names."""

import re
import unicodedata

from workbench.core.utils.text import remove_invisible_characters

# Titles and post-nominal letters, without periods. They are ignored when matching names.
_HONORIFICS = frozenset(
    "dr doctor prof professor mr mrs ms miss mx sir dame rev hon herr frau mme mlle sr sra dott "  # noqa: SIM905
    "ing dipl mag med rer nat det detective sgt sergeant insp inspector dc ds di pc lt capt col "
    "officer agent phd dphil md jd msc mfs bsc ba mphil llb llm esq obe mbe cbe "
    "fde cfde abfde dabfde mcsfs".split()
)
_ASCII_TRANSLITERATION = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"}
)


def is_possible_name_match(name_a: str, name_b: str) -> bool:
    """Return True unless each name has a token that the other lacks.

    Titles, qualifications, accents, punctuation and order are ignored, and a token matches any
    token that it is a prefix of ("R" and "Rob" match "Robert"). "Dr Ann Reed" matches "Reed, A."
    and "Ann M. Reed", but not "Tom Reed".
    """
    shorter_tokens, longer_tokens = sorted(
        (_tokenize_name(name_a), _tokenize_name(name_b)), key=len
    )
    if not shorter_tokens:
        return False
    if "".join(shorter_tokens) == "".join(longer_tokens):
        return True
    unmatched_tokens = list(longer_tokens)
    for token in sorted(shorter_tokens, key=len, reverse=True):
        matching_tokens = [
            candidate for candidate in unmatched_tokens if _is_prefix_match(token, candidate)
        ]
        if not matching_tokens:
            return False
        unmatched_tokens.remove(max(matching_tokens, key=lambda candidate: candidate == token))
    return not set(shorter_tokens).isdisjoint(token for token in longer_tokens if len(token) > 1)


def _is_prefix_match(token_a: str, token_b: str) -> bool:
    return token_a.startswith(token_b) or token_b.startswith(token_a)


def _tokenize_name(name: str) -> list[str]:
    """Return the casefolded, unaccented tokens of `name`, without honorifics if others remain."""
    decomposed = unicodedata.normalize(
        "NFKD", remove_invisible_characters(name).casefold()
    ).translate(_ASCII_TRANSLITERATION)
    normalized = "".join(
        character
        for character in decomposed
        if not unicodedata.combining(character) and character not in "'’"
    )
    # Drop parentheses; match Mueller to Müller.
    normalized = re.sub(r"\([^)]*\)|(?<=[aou])e", "", normalized)
    words = [
        word
        for word in re.split(r"[\s,]+", normalized)
        if re.sub(r"\W", "", word) not in _HONORIFICS
    ]
    tokens = re.findall(r"[^\W_]+", " ".join(words))
    return [token for token in tokens if token not in _HONORIFICS] or re.findall(
        r"[^\W_]+", normalized
    )
