"""Read the printed label that belongs to an entry of a form."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from workbench.core.htr.language_model import load_word_counts
from workbench.core.htr.recognizer import recognize_text
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box

# In working pixels. Letters of 8 to 14 pt type are closer than this, and its words are not.
_MAX_LETTER_GAP_PX = 9
# Range of a word's height: 1 mm to 8 mm.
_MIN_WORD_HEIGHT_PX, _MAX_WORD_HEIGHT_PX = 12, 95
# Largest gap between the words of one label, and between a label and the entry below it, in
# heights of the printed word.
_MAX_WORD_GAP, _MAX_VERTICAL_GAP = 1.2, 1.5
_MAX_LABEL_WORD_COUNT = 4
# The recogniser's word confidence is a calibrated probability: this accepts a likely reading.
_MIN_CONFIDENCE = 0.5
# Fragments of print are often read as a word of one or two letters.
_MIN_LABEL_LENGTH = 3


def find_printed_words(pixel_classes: Pixels) -> list[Word]:
    """Return the machine-printed words of a `PixelClass` image."""
    is_print = pixel_classes == PixelClass.PRINT.value
    kernel = np.ones((_MAX_LETTER_GAP_PX // 2, _MAX_LETTER_GAP_PX), np.uint8)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(
        cv2.dilate(is_print.view(np.uint8), kernel)
    )
    words = []
    for label, box_values in enumerate(statistics[1:, :4].tolist(), 1):
        box = Box(*box_values)
        ink = is_print[box.slices] & (labels[box.slices] == label)
        word = Word(box, ink).crop_to_mask(ink)
        if word and _MIN_WORD_HEIGHT_PX <= word.box.height <= _MAX_WORD_HEIGHT_PX:
            words.append(word)
    return words


def read_label(
    page_layout: PageLayout, printed_words: Sequence[Word], entry: Box, all_entries: Sequence[Box]
) -> str:
    """Return the legible label to the left of `entry`, or else above it; "" if there is none."""
    for phrase in _iter_candidate_phrases(printed_words, entry, all_entries):
        texts = [text for word in phrase for text in _read_lexicon_words(page_layout, word)]
        if any(len(text) >= _MIN_LABEL_LENGTH for text in texts):
            return " ".join(texts).capitalize()
    return ""


def _iter_candidate_phrases(
    printed_words: Sequence[Word], entry: Box, all_entries: Sequence[Box]
) -> Iterator[list[Word]]:
    """Yield short phrases, nearest first: in the row of `entry` up to the previous entry, above."""
    previous_right = max(
        (box.right for box in all_entries if box.right <= entry.x and _is_in_row(box, entry)),
        default=0,
    )
    left_words = [
        word
        for word in printed_words
        if word.box.x >= previous_right and word.box.x < entry.x and _is_in_row(word.box, entry)
    ]
    upper_words = [
        word
        for word in printed_words
        if 0 <= entry.y - word.box.bottom <= _MAX_VERTICAL_GAP * word.box.height
    ]
    upper_phrases = (
        phrase
        for phrase in _group_into_phrases(upper_words)
        if phrase[0].box.x < entry.right and phrase[-1].box.right > entry.x
    )
    for phrase in (*reversed(_group_into_phrases(left_words)), *upper_phrases):
        if len(phrase) <= _MAX_LABEL_WORD_COUNT:
            yield phrase


def _is_in_row(box: Box, row_box: Box) -> bool:
    """Return True if at least half the height of the shorter box overlaps the other's."""
    overlap = min(box.bottom, row_box.bottom) - max(box.y, row_box.y)
    return 2 * overlap >= min(box.height, row_box.height)


def _group_into_phrases(words: Sequence[Word]) -> list[list[Word]]:
    phrases: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.box.x):
        for phrase in phrases:
            last_box = phrase[-1].box
            max_gap = _MAX_WORD_GAP * max(last_box.height, word.box.height)
            if _is_in_row(last_box, word.box) and word.box.x - last_box.right <= max_gap:
                phrase.append(word)
                break
        else:
            phrases.append([word])
    return phrases


def _read_lexicon_words(page_layout: PageLayout, word: Word) -> list[str]:
    """Return the lexicon words that `word` is read as, in lower case; [] at low confidence."""
    (result,) = recognize_text(replace(page_layout, lines=(Line((word,)),))).words
    texts = re.findall(r"[^\W\d_]{2,}", (result.text or "").lower())
    is_accepted = result.confidence >= _MIN_CONFIDENCE and _load_lexicon().issuperset(texts)
    return texts if is_accepted else []


@cache
def _load_lexicon() -> frozenset[str]:
    return frozenset(load_word_counts())
