"""Forced alignment of a page's transcript to its segmented words."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.htr.charset import CHARACTERS, SPACE, get_class_index, merge_letter_cases
from workbench.core.htr.forced_alignment import UNALIGNED, force_align
from workbench.core.htr.line_inference import infer_lines
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array

MAX_TRANSCRIPT_LENGTH = 10_000
"""In characters per page. A densely written page has about 4,000."""

# Minimum score of a passage's first and last token, and its minimum number of matched letters.
_MIN_TOKEN_SCORE, _MIN_PASSAGE_LETTERS = 0.3, 8
# Minimum matched fraction of the transcript or the page, whichever is shorter. On IAM's `fit`
# writers the correct transcript reaches at least 0.6, and another page's at most 0.38.
_MIN_MATCHED_FRACTION = 0.48
# Class used for characters outside the character set.
_UNKNOWN_CLASS = CHARACTERS.index("?")


@dataclass(frozen=True)
class _AlignedToken:
    """A token of the transcript with its aligned position."""

    character_indices: range
    """Indices of its characters in the transcript."""
    first_word_index: int
    last_word_index: int
    """Indices of the first and last segmented word that it covers."""
    score: float
    """From 0 to 1: matched letters divided by the larger of token and handwritten length."""


def align_transcript(page_layout: PageLayout, text: str) -> tuple[str, ...]:
    """Return the part of `text` for each of `page_layout.words`, or "" if there is none.

    Line breaks are ignored, and tokens that are not on the page are omitted. Each fragment of a
    split word gets its own letters. Raises `WorkbenchError` if `text` is too long or does not
    match.
    """
    text = " ".join(text.split())
    if len(text) > MAX_TRANSCRIPT_LENGTH:
        raise WorkbenchError(
            f"The transcript is past the limit of {MAX_TRANSCRIPT_LENGTH:,} characters. "
            "Paste the text of this page only."
        )
    lines = infer_lines(page_layout)
    if not text or not lines:
        return ("",) * len(page_layout.words)
    log_probabilities = np.concatenate([line.emissions.log_probabilities for line in lines])
    word_end_frames = np.cumsum(np.concatenate([np.diff(line.word_boundaries) for line in lines]))
    labels = np.array([get_class_index(character) or _UNKNOWN_CLASS for character in text])
    frames = force_align(labels.tolist(), log_probabilities, allow_skips=True)
    word_indices, cumulative_letters = (
        np.searchsorted(word_end_frames, frames, side="right"),
        _count_cumulative_letters(log_probabilities),
    )
    probabilities = np.exp(merge_letter_cases(log_probabilities)[frames, labels])
    tokens = []
    for character_indices in (range(*match.span()) for match in re.finditer(r"\S+", text)):
        if UNALIGNED not in (token_frames := frames[character_indices]):
            written_count = (
                cumulative_letters[token_frames[-1]] - cumulative_letters[token_frames[0]] + 1
            )
            score = probabilities[character_indices].sum() / max(
                len(character_indices), written_count
            )
            tokens.append(
                _AlignedToken(
                    character_indices,
                    word_indices[character_indices[0]],
                    word_indices[character_indices[-1]],
                    score,
                )
            )
    shorter_length = min(len(text.replace(" ", "")), cumulative_letters[-1])
    min_letters = min(_MIN_PASSAGE_LETTERS, shorter_length / 2)
    accepted_tokens = [
        token
        for passage in _find_passages(tokens)
        if _count_matched_letters(passage) >= min_letters
        for token in passage
    ]
    if (
        not accepted_tokens
        or _count_matched_letters(accepted_tokens) < _MIN_MATCHED_FRACTION * shorter_length
    ):
        raise WorkbenchError(
            "The transcript does not fit this page's writing. Check that it is this page's, "
            "or type the words one by one."
        )
    word_tokens: list[list[str]] = [[] for _ in page_layout.words]
    for token in accepted_tokens:
        for word_index, indices in groupby(token.character_indices, word_indices.__getitem__):
            word_tokens[word_index].append("".join(text[index] for index in indices))
    return tuple(map(" ".join, word_tokens))


def _count_cumulative_letters(log_probabilities: Array) -> Array:
    """Return the number of greedily decoded characters up to each frame."""
    best_classes = log_probabilities.argmax(axis=1)
    return np.cumsum((best_classes > SPACE) & (np.diff(best_classes, prepend=0) != 0))


def _find_passages(tokens: Sequence[_AlignedToken]) -> Iterator[Sequence[_AlignedToken]]:
    """Yield runs of tokens that are consecutive on the page, without low-scoring ends.

    An illegible word is accepted between well-matched neighbours; an isolated chance match is not.
    """
    breaks = [
        index
        for index in range(1, len(tokens))
        if tokens[index].first_word_index > tokens[index - 1].last_word_index + 2
    ]
    for start, stop in zip([0, *breaks], [*breaks, len(tokens)], strict=True):
        if matched_indices := [
            index for index in range(start, stop) if tokens[index].score >= _MIN_TOKEN_SCORE
        ]:
            yield tokens[matched_indices[0] : matched_indices[-1] + 1]


def _count_matched_letters(tokens: Sequence[_AlignedToken]) -> float:
    """Return the expected number of matched letters in `tokens`."""
    return sum(token.score * len(token.character_indices) for token in tokens)
