"""Match letters, words and phrases against a page's typed or recognized text."""

import re
from collections.abc import Iterator, Sequence

from workbench.core.corrections.text_distribution import is_right_to_left
from workbench.core.examination.alphabet.page_text import PageText, TextOccurrence, TranscribedWord
from workbench.core.examination.search.shape_search import strip_punctuation
from workbench.core.utils.geometry import Box
from workbench.core.utils.text import casefold_name, normalize_text

# Queries up to this length are case-sensitive, because a capital is a different letterform.
_MAX_CASE_SENSITIVE_LENGTH = 2
# A box selects a letter if it contains at least this fraction of the letter's ink.
_MIN_SELECTED_INK_FRACTION = 0.6
# A selected letter is searched by its recognized text if that is more likely right than wrong.
_MIN_LETTER_CONFIDENCE = 0.5


def find_text_occurrences(text: str, page: PageText) -> Iterator[TextOccurrence]:
    """Yield the occurrences of `text` in reading order, except those the examiner rejected."""
    query = strip_punctuation(text) or normalize_text(text)
    if not query:
        return
    pattern = re.compile(
        re.escape(query), re.IGNORECASE * (len(query) > _MAX_CASE_SENSITIVE_LENGTH)
    )
    for line in page.lines:
        for index, word in enumerate(line):
            if word.letters and " " not in query:
                matches = (
                    TextOccurrence(word, *match.span()) for match in pattern.finditer(word.text)
                )
                yield from (occurrence for occurrence in matches if not occurrence.is_rejected)
            elif phrase_words := _match_leading_words(casefold_name(query), line[index:]):
                yield TextOccurrence(word, 0, len(word.text), tuple(phrase_words[1:]))


def _match_leading_words(query: str, words: Sequence[TranscribedWord]) -> Sequence[TranscribedWord]:
    """Return the leading `words` that contain `query`, or an empty sequence.

    That is the first word alone if it contains `query`, or else as many words as `query` has.
    """
    leading_words = words[: len(query.split())]
    texts = [casefold_name(word.text) for word in leading_words]
    if query in texts[0]:
        return leading_words[:1]
    joined_text = " ".join(texts[::-1] if is_right_to_left(query) else texts)
    return (
        leading_words if query in joined_text and not any(query in text for text in texts) else ()
    )


def find_selected_letters(page: PageText, box: Box) -> TextOccurrence | None:
    """Return the letters inside `box` if they are in one word and recognized; else None."""
    selected = [
        letter
        for letter in page.letters
        if letter.box.intersect(box) and _is_letter_in_box(letter, box)
    ]
    if not selected or any(letter.word is not selected[0].word for letter in selected):
        return None
    is_recognized = all(
        letter.is_confident
        or (letter.letters[0].confidence >= _MIN_LETTER_CONFIDENCE and not letter.is_rejected)
        for letter in selected
    )
    return (
        TextOccurrence(selected[0].word, selected[0].start, selected[-1].stop)
        if is_recognized
        else None
    )


def _is_letter_in_box(letter: TextOccurrence, box: Box) -> bool:
    x, y = letter.points.T
    is_inside = (box.x <= x) & (x < box.right) & (box.y <= y) & (y < box.bottom)
    return bool(is_inside.mean() >= _MIN_SELECTED_INK_FRACTION)
