"""Compact serialization of a `RecognizedText` for the case file's cache."""

import zlib
from itertools import islice

import msgspec
import numpy as np

from workbench.core.htr.results import RecognizedLetter, RecognizedText, RecognizedWord
from workbench.core.utils.geometry import Box


class _SerializedWord(msgspec.Struct, array_like=True):
    box: tuple[int, int, int, int]
    text: str | None
    letters: list[str]
    confidence: float
    is_typed: bool
    joins_next: bool


class _SerializedPage(msgspec.Struct, array_like=True):
    lines: list[list[_SerializedWord]]
    boxes: bytes
    """Letter boxes, as int32 of shape (4, letters); this axis order compresses better."""
    attributes: bytes
    """Left, right, shear and confidence of the letters, as float32 of shape (4, letters)."""


def serialize_recognized_text(recognized_text: RecognizedText) -> bytes:
    """Encode as zlib-compressed MessagePack, with letter attributes in single precision."""
    letters = [letter for word in recognized_text.words for letter in word.letters]
    boxes = np.array([letter.box for letter in letters], "<i4")
    attributes = np.array(
        [(letter.left, letter.right, letter.shear, letter.confidence) for letter in letters], "<f4"
    )
    lines = [[_serialize_word(word) for word in line] for line in recognized_text.lines]
    page = _SerializedPage(lines, boxes.T.tobytes(), attributes.T.tobytes())
    return zlib.compress(msgspec.msgpack.encode(page))


def _serialize_word(word: RecognizedWord) -> _SerializedWord:
    x, y, width, height = map(int, word.box)
    letters = [letter.character for letter in word.letters]
    box, confidence = (x, y, width, height), float(word.confidence)
    return _SerializedWord(box, word.text, letters, confidence, word.is_typed, word.joins_next)


def deserialize_recognized_text(data: bytes) -> RecognizedText:
    """Invert `serialize_recognized_text`; the caller must have verified the HMAC of `data`."""
    page = msgspec.msgpack.decode(zlib.decompress(data), type=_SerializedPage)
    boxes = np.frombuffer(page.boxes, "<i4").reshape(4, -1).T.tolist()
    attributes = np.frombuffer(page.attributes, "<f4").reshape(4, -1).T.tolist()
    letter_rows = zip(boxes, attributes, strict=True)

    def deserialize_word(word: _SerializedWord) -> RecognizedWord:
        word_rows = zip(word.letters, islice(letter_rows, len(word.letters)), strict=True)
        letters = tuple(
            RecognizedLetter(letter, Box(*box), *values) for letter, (box, values) in word_rows
        )
        return RecognizedWord(
            Box(*word.box), word.text, letters, word.confidence, word.is_typed, word.joins_next
        )

    return RecognizedText(tuple(tuple(map(deserialize_word, line)) for line in page.lines))
