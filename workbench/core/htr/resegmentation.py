"""Word resegmentation where the recognised text disagrees with the gap-based words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, islice, pairwise, takewhile
from string import punctuation

import numpy as np

from workbench.core.htr.language_model import load_word_counts
from workbench.core.htr.results import RecognizedLetter, RecognizedText, RecognizedWord
from workbench.core.segmentation.layout import Line, PageLayout, Word, join_words

_WordPair = tuple[Word, RecognizedWord]
_MAX_FRAGMENTS = 4


def resegment_words(
    page_layout: PageLayout, recognized_text: RecognizedText
) -> tuple[PageLayout, RecognizedText]:
    """Return both arguments with word fragments merged and merged words split."""
    lines = [
        [
            part
            for merged_pair in _merge_fragments(line.words, recognized_line)
            for part in _split_at_spaces(*merged_pair)
        ]
        for line, recognized_line in zip(page_layout.lines, recognized_text.lines, strict=True)
    ]
    return (
        replace(page_layout, lines=tuple(Line(tuple(word for word, _ in line)) for line in lines)),
        RecognizedText(
            tuple(tuple(recognized_word for _, recognized_word in line) for line in lines)
        ),
    )


def _merge_fragments(
    words: Sequence[Word], recognized_words: Sequence[RecognizedWord]
) -> Iterator[_WordPair]:
    typed_fragment_indices = set(_find_typed_fragments(recognized_words))
    ends = [
        index + 1
        for index, recognized_word in enumerate(recognized_words[:-1])
        if not (recognized_word.joins_next or index in typed_fragment_indices)
    ]
    for start, stop in pairwise([0, *ends, len(words)]):
        fragments = recognized_words[start:stop]
        if len(fragments) == 1:
            yield words[start], fragments[0]
            continue
        word = join_words(words[start:stop])
        letters = tuple(letter for fragment in fragments for letter in fragment.letters)
        text = "".join(fragment.text or "" for fragment in fragments)
        is_typed = fragments[0].is_typed
        yield (
            word,
            RecognizedWord(
                word.box, text, letters, float(is_typed or _get_min_confidence(letters)), is_typed
            ),
        )


def _find_typed_fragments(recognized_words: Sequence[RecognizedWord]) -> Iterator[int]:
    """Yield the indices of typed words that continue in the next word.

    Transcript alignment gives each fragment its own letters. Fragments form one word if their
    concatenation is in the lexicon and at least one of them is not.
    """
    for start in range(len(recognized_words)):
        fragments = takewhile(
            lambda recognized_word: recognized_word.is_typed and recognized_word.letters,
            recognized_words[start:],
        )
        texts = [
            recognized_word.text or "" for recognized_word in islice(fragments, _MAX_FRAGMENTS)
        ]
        for count in range(2, len(texts) + 1):
            tokens = [texts[0].split()[-1], *texts[1 : count - 1], texts[count - 1].split()[0]]
            is_alphabetic_join = all(
                (left[-1] + right[0]).isalpha() for left, right in pairwise(tokens)
            )
            if (
                is_alphabetic_join
                and _is_in_lexicon("".join(tokens))
                and not all(map(_is_in_lexicon, tokens))
            ):
                yield from range(start, start + count - 1)


def _is_in_lexicon(text: str) -> bool:
    return text.lower().strip(punctuation) in _load_vocabulary()


@cache
def _load_vocabulary() -> frozenset[str]:
    return frozenset(load_word_counts())


def _split_at_spaces(word: Word, recognized_word: RecognizedWord) -> Iterator[_WordPair]:
    texts = (recognized_word.text or "").split()
    if len(texts) < 2 or not recognized_word.letters:
        yield word, recognized_word
        return
    starts = list(accumulate(map(len, texts), initial=0))
    boundaries = [
        (recognized_word.letters[index - 1].right + recognized_word.letters[index].left) / 2
        for index in starts[1:-1]
    ]
    spans = zip(texts, pairwise(starts), pairwise([-np.inf, *boundaries, np.inf]), strict=True)
    for text, (start, stop), (left, right) in spans:
        letters = recognized_word.letters[start:stop]
        if part := word.crop_to_mask(
            replace(letters[0], left=left, right=right).compute_ink_mask(word)
        ):
            yield part, replace(recognized_word, box=part.box, text=text, letters=letters)


def _get_min_confidence(letters: Sequence[RecognizedLetter]) -> float:
    return min((letter.confidence for letter in letters), default=0.0)
