"""Distribution of a line's text over its words by their widths."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from workbench.core.segmentation.layout import Word

# Maximum number of segmented words per token, and of tokens per segmented word.
_MAX_GROUP_SIZE = 4
# Cost of each extra word or token in a pairing, in letters of width mismatch.
_GROUPING_PENALTY = 2.0


def is_right_to_left(text: str) -> bool:
    """Return the direction of the first strong character, as Unicode does for a paragraph."""
    directions = (unicodedata.bidirectional(letter) for letter in text)
    return next(
        (direction != "L" for direction in directions if direction in ("L", "R", "AL")), False
    )


def distribute_text(text: str, words: Sequence[Word]) -> list[Word]:
    """Return `words`, ordered from left to right, each with its part of `text`.

    If the word and token counts differ, they are paired by width: a fragmented word gets its text
    on the widest fragment, and a merged word gets several tokens.
    """
    tokens = _reorder_tokens(text)
    texts = [""] * len(words)
    widths = [word.box.width for word in words]
    for word_slice, token_slice in _align_by_width(widths, [len(token) for token in tokens]):
        group_tokens = _reorder_tokens(" ".join(tokens[token_slice]), is_right_to_left(text))
        texts[max(range(len(words))[word_slice], key=widths.__getitem__)] = " ".join(group_tokens)
    return [replace(word, text=text) for word, text in zip(words, texts, strict=True)]


def join_in_reading_order(texts: Sequence[str]) -> str:
    """Join `texts`, given from left to right, in logical reading order."""
    visual_text = " ".join(token for text in texts for token in _reorder_tokens(text))
    return " ".join(_reorder_tokens(visual_text))


def _reorder_tokens(text: str, is_rtl: bool | None = None) -> list[str]:
    """Convert the tokens of `text` from logical to visual order, or the reverse."""
    if is_rtl is None:
        is_rtl = is_right_to_left(text)

    def is_rtl_token(token: str) -> bool:
        return is_right_to_left(token) if any(map(str.isalpha, token)) else is_rtl

    runs = [
        list(run)[:: -1 if is_reversed else 1]
        for is_reversed, run in groupby(text.split(), is_rtl_token)
    ]
    return [token for run in runs[:: -1 if is_rtl else 1] for token in run]


def _align_by_width(widths: list[int], token_lengths: list[int]) -> list[tuple[slice, slice]]:
    """Pair word slices with token slices by dynamic programming on width and letter count."""
    if len(widths) == len(token_lengths) or not token_lengths:
        return [
            (slice(index, index + 1), slice(index, index + 1))
            for index in range(len(token_lengths))
        ]
    width_offsets = np.cumsum([0, *widths]) * sum(token_lengths) / sum(widths)
    letter_offsets = np.cumsum([0, *token_lengths])
    max_word_count = max(_MAX_GROUP_SIZE, -(-len(widths) // len(token_lengths)))
    max_token_count = max(_MAX_GROUP_SIZE, -(-len(token_lengths) // len(widths)))
    steps = [(count, 1) for count in range(1, max_word_count + 1)] + [
        (1, count) for count in range(2, max_token_count + 1)
    ]
    best: dict[tuple[int, int], tuple[float, list[tuple[slice, slice]]]] = {(0, 0): (0.0, [])}
    for word_index, token_index in np.ndindex(len(widths), len(token_lengths)):
        if (word_index, token_index) not in best:
            continue
        prefix_cost, pairs = best[word_index, token_index]
        for word_count, token_count in steps:
            end = word_index + word_count, token_index + token_count
            if end[0] <= len(widths) and end[1] <= len(token_lengths):
                mismatch = abs(
                    width_offsets[end[0]]
                    - width_offsets[word_index]
                    - letter_offsets[end[1]]
                    + letter_offsets[token_index]
                )
                cost = prefix_cost + mismatch + _GROUPING_PENALTY * (word_count + token_count - 2)
                if end not in best or cost < best[end][0]:
                    best[end] = (
                        cost,
                        [*pairs, (slice(word_index, end[0]), slice(token_index, end[1]))],
                    )
    return best[len(widths), len(token_lengths)][1]
