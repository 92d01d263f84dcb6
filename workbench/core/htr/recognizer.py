"""Text recognition of a page layout: word texts, letter positions and confidences."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from workbench.core.htr.charset import SPACE, get_class_index
from workbench.core.htr.confidence import (
    compute_confidence_features,
    compute_typed_confidences,
    predict_letter_confidences,
    predict_word_confidence,
)
from workbench.core.htr.ctc_beam_search import decode_beam_search
from workbench.core.htr.forced_alignment import UNALIGNED, find_letter_boundaries, force_align
from workbench.core.htr.line_inference import LineInference, infer_lines
from workbench.core.htr.results import (
    MIN_LETTER_CONFIDENCE,
    RecognizedLetter,
    RecognizedText,
    RecognizedWord,
)
from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box
from workbench.core.utils.resources import get_resource_path

_VERSION = 6
"""Increment whenever the same layout and weights would give another result."""

# Adjacent words are decoded together unless a frame this close to their boundary has this space
# probability.
_SPACE_SEARCH_FRAMES, _MIN_SPACE_PROBABILITY = 3, 0.2
# With at least this many letters and a lower confident fraction, the confident letters are chance
# results, as in another script. Tuned on the `fit` writers of IAM and KHATT.
_MIN_LETTER_COUNT, _MIN_CONFIDENT_FRACTION = 20, 0.3
# Below this confident fraction all recognised text is discarded. The minimum for IAM's `fit`
# writers is 0.29.
_MIN_LEGIBLE_FRACTION = 0.2


@cache
def get_recognizer_version() -> str:
    """Return a version string that changes with the algorithm, the weights or the lexicon."""
    resource_bytes = b"".join(
        get_resource_path("reader", name).read_bytes() for name in ("network.onnx", "words.txt")
    )
    return f"{_VERSION}-{hashlib.sha256(resource_bytes).hexdigest()[:12]}"


def recognize_text(page_layout: PageLayout) -> RecognizedText:
    """Recognise Latin handwriting. For a typed word, only the letter positions are computed."""
    recognized_text = RecognizedText(
        tuple(
            tuple(
                word
                for group in _group_word_fragments(inference)
                for word in _recognize_group(inference, group)
            )
            for inference in infer_lines(page_layout)
        )
    )
    confident_fraction = _compute_confident_fraction(recognized_text)
    if confident_fraction >= _MIN_CONFIDENT_FRACTION:
        return recognized_text
    demote = _clear_confidence if confident_fraction >= _MIN_LEGIBLE_FRACTION else _discard_text
    return RecognizedText(tuple(tuple(map(demote, line)) for line in recognized_text.lines))


def _compute_confident_fraction(recognized_text: RecognizedText) -> float:
    """Return the fraction of recognised letters that are confident, or 1 if there are too few."""
    letters = (
        letter for word in recognized_text.words if not word.is_typed for letter in word.letters
    )
    is_confident = [
        letter.confidence >= MIN_LETTER_CONFIDENCE
        for letter in letters
        if letter.character.isalnum()
    ]
    return sum(is_confident) / len(is_confident) if len(is_confident) >= _MIN_LETTER_COUNT else 1.0


def _discard_text(word: RecognizedWord) -> RecognizedWord:
    return word if word.is_typed else RecognizedWord(word.box, None, (), 0.0, False)


def _clear_confidence(word: RecognizedWord) -> RecognizedWord:
    if word.is_typed:
        return word
    letters = tuple(replace(letter, confidence=0.0) for letter in word.letters)
    return replace(word, letters=letters, confidence=0.0)


def _group_word_fragments(inference: LineInference) -> Iterator[range]:
    """Return index ranges of words to decode together, as no space is detected between them."""
    words, space_probabilities = (
        inference.line.words,
        np.exp(inference.emissions.log_probabilities[:, SPACE]),
    )
    starts = [0]
    for index in range(1, len(words)):
        previous_boundary, boundary, next_boundary = inference.word_boundaries[
            index - 1 : index + 2
        ]
        window = space_probabilities[
            min(
                (previous_boundary + boundary) // 2 + 1, max(0, boundary - _SPACE_SEARCH_FRAMES)
            ) : max((boundary + next_boundary) // 2, boundary + _SPACE_SEARCH_FRAMES)
        ]
        if (
            words[index - 1].text
            or words[index].text
            or window.max(initial=0) > _MIN_SPACE_PROBABILITY
        ):
            starts.append(index)
    return (range(*bounds) for bounds in pairwise([*starts, len(words)]))


def _recognize_group(inference: LineInference, group: range) -> list[RecognizedWord]:
    words, boundaries = (
        inference.line.words[group.start : group.stop],
        inference.word_boundaries[group.start : group.stop + 1],
    )
    log_probabilities, typed_text = (
        inference.emissions.log_probabilities[boundaries[0] : boundaries[-1]],
        words[0].text,
    )
    if not len(log_probabilities) or not (typed_text or inference.is_latin):
        return list(map(_create_unrecognized_word, words))
    hypotheses = (
        [(" ".join(typed_text.split()), 1.0)]
        if typed_text
        else decode_beam_search(log_probabilities)
    )
    text = hypotheses[0][0]
    labels = [label for character in text if (label := get_class_index(character)) is not None]
    if (
        not text
        or len(labels) < len(text)
        or UNALIGNED in (frames := force_align(labels, log_probabilities))
    ):
        return list(map(_create_unrecognized_word, words))
    if typed_text:
        confidence, letter_confidences = (
            1.0,
            compute_typed_confidences(labels, frames, log_probabilities),
        )
    else:
        features = compute_confidence_features(hypotheses, frames, log_probabilities)
        # A fragment's text is not the whole word's text, so it gets zero confidence.
        confidence = predict_word_confidence(features) * (len(words) == 1)
        letter_confidences = predict_letter_confidences(features)
    box = Box.union(word.box for word in words)
    letters = _create_letters(
        inference, box, text, frames + boundaries[0], letter_confidences.tolist()
    )
    letter_ranges = pairwise(np.searchsorted(frames + boundaries[0], boundaries).tolist())
    return [
        replace(
            _create_recognized_word(word, letters[start:stop], confidence),
            joins_next=0 < stop < len(text) and " " not in text[stop - 1 : stop + 1],
        )
        for word, (start, stop) in zip(words, letter_ranges, strict=True)
    ]


def _create_letters(
    inference: LineInference, box: Box, text: str, frames: Array, confidences: Sequence[float]
) -> list[RecognizedLetter]:
    """Create the letters between their boundaries; the outer ones extend to the edges of `box`."""
    shear, boundaries = (
        inference.strip.shear,
        inference.strip.columns_to_deslanted_x(
            find_letter_boundaries(frames, inference.emissions) - 0.5
        ),
    )
    corners = np.array(box.corners) @ (1, shear)
    spans = pairwise([float(corners.min()), *boundaries[1:-1].tolist(), float(corners.max())])
    return [
        RecognizedLetter(character, box, left, right, shear, confidence)
        for character, (left, right), confidence in zip(text, spans, confidences, strict=True)
    ]


def _create_unrecognized_word(word: Word) -> RecognizedWord:
    return RecognizedWord(word.box, word.text or None, (), float(bool(word.text)), bool(word.text))


def _create_recognized_word(
    word: Word, letters: Sequence[RecognizedLetter], confidence: float
) -> RecognizedWord:
    text = word.text or "".join(letter.character for letter in letters).strip()
    boxed_letters = tuple(
        _fit_letter_box(letter, word) for letter in letters if letter.character != " "
    )
    return (
        RecognizedWord(word.box, text, boxed_letters, confidence, bool(word.text))
        if text
        else _create_unrecognized_word(word)
    )


def _fit_letter_box(letter: RecognizedLetter, word: Word) -> RecognizedLetter:
    """Return `letter` with the bounding box of its ink, or with zero confidence if it has none."""
    box = Box(*cv2.boundingRect(letter.compute_ink_mask(word).view(np.uint8)))
    if not box.width:
        return replace(letter, box=word.box, confidence=0.0)
    return replace(letter, box=box.translate(word.box.x, word.box.y))
