"""A sample's typed or recognized words, and the locations of letters within them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np

from workbench.core.case.cache import text_cache
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import crops
from workbench.core.examination.alphabet import letter_overrides
from workbench.core.examination.alphabet.letter_overrides import (
    REJECTED_LETTER,
    LetterLocation,
    LetterOverride,
)
from workbench.core.examination.charts import ChartRow
from workbench.core.examination.crops import Crop
from workbench.core.examination.sources import SamplePage, list_sample_pages
from workbench.core.features.letterforms import descriptors
from workbench.core.features.letterforms.letter_pixels import LetterPixels
from workbench.core.htr.results import (
    MIN_LETTER_CONFIDENCE,
    MIN_WORD_CONFIDENCE,
    RecognizedLetter,
    RecognizedText,
    RecognizedWord,
)
from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, Polygon
from workbench.core.vocabulary import Kind

# Vertical margin of a letter's highlight around its ink, in working pixels.
_HIGHLIGHT_MARGIN_PX = 5
# Maximum distance from an override's point to the ink after reanalysis, in working pixels.
_OVERRIDE_TOLERANCE_PX = 4


@dataclass(frozen=True, eq=False)
class TranscribedWord:
    """A word with its text. Recognition may merge or split the gap-segmented words."""

    sample_page: SamplePage
    page_layout: PageLayout
    word: Word
    text: str = ""
    """The text with the examiner's overrides applied."""
    letters: tuple[RecognizedLetter, ...] = ()
    """One recognized letter per character; empty if the text is only typed."""
    confidence: float = 0.0
    is_typed: bool = False
    overrides: Mapping[int, str] = field(default_factory=dict)
    """The examiner's replacement letters, keyed by character index."""

    @staticmethod
    def from_box(sample_page: SamplePage, box: Box) -> TranscribedWord:
        """Return the ink in `box` (working pixels) as a word without text."""
        page_layout, ink = sample_page.page_layout, np.zeros((box.height, box.width), bool)
        for word in page_layout.words:
            if overlap := box.intersect(word.box):
                word_ink = word.ink[overlap.relative_to(word.box).slices]
                ink[overlap.relative_to(box).slices] |= word_ink
        return TranscribedWord(sample_page, page_layout, Word(box, ink))

    @property
    def document(self) -> str:
        return self.sample_page.state.document_sha256

    @property
    def box(self) -> Box:
        return self.word.box

    @cached_property
    def ink(self) -> LetterPixels:
        """Per-letter ink. Available only if `letters` is not empty."""
        return LetterPixels.from_word(self.word, self.letters)

    @property
    def is_confident(self) -> bool:
        """True if the word's confidence is high enough to trust `text`."""
        return self.confidence >= MIN_WORD_CONFIDENCE


@dataclass(frozen=True)
class TextOccurrence:
    """The characters `start:stop` of a word, or a whole word and those that follow it."""

    word: TranscribedWord
    start: int
    stop: int
    following_words: tuple[TranscribedWord, ...] = ()

    @property
    def text(self) -> str:
        return " ".join(
            (self.word.text[self.start : self.stop], *(word.text for word in self.following_words))
        )

    @property
    def letters(self) -> tuple[RecognizedLetter, ...]:
        return self.word.letters[self.start : self.stop]

    @property
    def is_whole_word(self) -> bool:
        """True if it covers its whole word, apart from punctuation."""
        text = self.word.text
        return not any(map(str.isalnum, text[: self.start] + text[self.stop :]))

    @property
    def is_examiner_labeled(self) -> bool:
        """True if the examiner typed or overrode all of it, so it does not rely on recognition."""
        is_overridden = all(index in self.word.overrides for index in range(self.start, self.stop))
        return (self.word.is_typed or is_overridden) and all(
            word.is_typed for word in self.following_words
        )

    @property
    def is_alphanumeric_ink(self) -> bool:
        """True if it is alphanumeric and has ink."""
        return self.word.text[self.start : self.stop].isalnum() and self.area > 0

    @property
    def area(self) -> int:
        """Number of ink pixels in its letters."""
        starts = self.word.ink.starts
        return starts[self.stop] - starts[self.start]

    @property
    def is_rejected(self) -> bool:
        return any(
            self.word.overrides.get(index) == REJECTED_LETTER
            for index in range(self.start, self.stop)
        )

    @property
    def is_confident(self) -> bool:
        """True if it is not rejected and is confident enough to be shown by default."""
        word = self.word
        if self.is_rejected:
            return False
        if (
            not word.letters
            or self.following_words
            or (self.is_whole_word and len(self.letters) > 1)
        ):
            return (
                all(phrase_word.is_confident for phrase_word in (word, *self.following_words))
                or self.is_examiner_labeled
            )
        return all(
            index in word.overrides or word.letters[index].confidence >= MIN_LETTER_CONFIDENCE
            for index in range(self.start, self.stop)
        )

    @property
    def box(self) -> Box:
        """Bounding box of its letters, in working pixels."""
        boxes = self.word.ink.boxes[self.start : self.stop]
        return boxes[0] if len(boxes) == 1 else Box.union(boxes)

    @property
    def points(self) -> Array:
        """(x, y) of its ink pixels in working pixels, with shape (n, 2)."""
        x, y = self.word.ink.get_points(self.start, self.stop)
        return np.column_stack([x, y]) + np.array(self.word.word.box[:2])

    @property
    def crop(self) -> Crop:
        """Crop of its words, with the letters highlighted unless they are the whole word."""
        word = self.word
        box = Box.union(phrase_word.box for phrase_word in (word, *self.following_words))
        crop = Crop.from_box(word.document, word.page_layout, box.expand(crops.CROP_MARGIN_PX))
        if self.is_whole_word or not self.letters:
            return crop
        outline = word.page_layout.transform.to_original(self._outline).round(1).tolist()
        return replace(crop, letters=tuple((x, y) for x, y in outline))

    @property
    def location(self) -> LetterLocation:
        """Location of its first letter, for storing an override."""
        points, letter, page_layout = self.points, self.letters[0], self.word.page_layout
        # Use the ink pixel midway between the cuts: it is the most likely to stay in this letter.
        deslanted_x = points @ (1, letter.shear)
        centre_x = np.clip([letter.left, letter.right], deslanted_x.min(), deslanted_x.max()).mean()
        anchor = points[np.abs(deslanted_x - centre_x).argmin()]
        x, y = page_layout.transform.to_original(anchor + 0.5).round(1).tolist()
        return LetterLocation(self.word.document, page_layout.page_index, (x, y), letter.character)

    @property
    def _outline(self) -> Polygon:
        """Slanted parallelogram around its ink between its cuts, in working pixels."""
        first, last, box = self.letters[0], self.letters[-1], self.box.expand(_HIGHLIGHT_MARGIN_PX)
        points = self.points
        deslanted_x = (points if len(points) else np.array(box.corners)) @ (1, first.shear)
        left, right = max(deslanted_x.min(), first.left) - 2, min(deslanted_x.max(), last.right) + 3
        corners = (left, box.y), (right, box.y), (right, box.bottom), (left, box.bottom)
        return tuple((x - first.shear * y, y) for x, y in corners)


def build_chart_row(
    label: str,
    shown_occurrences: Iterable[TextOccurrence],
    found_occurrences: Sequence[TextOccurrence],
) -> ChartRow:
    """Return a chart row that shows `shown_occurrences` and counts `found_occurrences`."""
    return ChartRow(
        label,
        tuple(occurrence.crop for occurrence in shown_occurrences),
        tuple(dict.fromkeys(occurrence.crop for occurrence in found_occurrences)),
        by_reading=not all(occurrence.is_examiner_labeled for occurrence in found_occurrences),
    )


@dataclass(frozen=True, eq=False)
class PageText:
    """The words of one sample on one page."""

    lines: tuple[tuple[TranscribedWord, ...], ...]
    is_recognized: bool
    """False until text recognition has run; until then only typed words have text."""

    @property
    def words(self) -> Iterator[TranscribedWord]:
        return (word for line in self.lines for word in line)

    @cached_property
    def letters(self) -> list[TextOccurrence]:
        """Every letter and digit that has ink, in reading order."""
        return list(compress(self._characters, self._letter_mask))

    @cached_property
    def descriptors(self) -> Array:
        """Shape descriptors, one row per element of `letters`."""
        all_descriptors = descriptors.compute_letter_descriptors(
            [(word.word.ink, word.ink) for word in self.words if word.letters]
        )
        return all_descriptors[self._letter_mask]

    @cached_property
    def sizes(self) -> Array:
        """(ink area, width, height) of each of `letters`, divided by the page's medians.

        This normalizes for pen width and writing size.
        """
        all_sizes = np.array(
            [size for word in self.words if word.letters for size in word.ink.sizes]
        )
        letter_sizes = all_sizes[self._letter_mask]
        return letter_sizes / np.median(letter_sizes, axis=0)

    @cached_property
    def _letter_mask(self) -> list[bool]:
        return [character.is_alphanumeric_ink for character in self._characters]

    @property
    def _characters(self) -> Iterator[TextOccurrence]:
        return (
            TextOccurrence(word, index, index + 1)
            for word in self.words
            for index in range(len(word.letters))
        )


class _NotRecognizedError(Exception):
    """Raised inside the `lru_cache`, so that an unrecognized page is not cached."""


def load_page_texts(case: Case, snapshot: CaseSnapshot, sample: Sample) -> list[PageText]:
    """Return `sample`'s text on each of its pages, without running text recognition."""
    texts = []
    for sample_page in list_sample_pages(case, snapshot, sample):
        # Signature strokes are not representative letterforms, so only typed text is used.
        if sample.kind == Kind.SIGNATURE:
            texts.append(replace(_build_typed_text(sample_page), is_recognized=True))
            continue
        try:
            texts.append(_load_recognized_text(sample_page, _list_overrides(snapshot, sample_page)))
        except _NotRecognizedError:
            texts.append(_build_typed_text(sample_page))
    return texts


def recognize_page_text(snapshot: CaseSnapshot, sample_page: SamplePage) -> PageText:
    """Return the text of `sample_page`, running text recognition on a cache miss."""
    recognized_text = text_cache.load_page_text(sample_page.case, sample_page.state)
    return _build_page_text(sample_page, recognized_text, _list_overrides(snapshot, sample_page))


def _list_overrides(snapshot: CaseSnapshot, sample_page: SamplePage) -> tuple[LetterOverride, ...]:
    state = sample_page.state
    return letter_overrides.list_page_overrides(snapshot, state.document_sha256, state.page_index)


def _build_typed_text(sample_page: SamplePage) -> PageText:
    # Typed text comes only from corrections.
    if not sample_page.state.corrections:
        return PageText((), is_recognized=False)
    page_layout = sample_page.page_layout
    lines = (
        tuple(
            TranscribedWord(sample_page, page_layout, word, word.text, confidence=1, is_typed=True)
            for word in line.words
        )
        for line in page_layout.lines
    )
    return PageText(tuple(lines), is_recognized=False)


@lru_cache(maxsize=crops.PAGE_CACHE_SIZE)
def _load_recognized_text(
    sample_page: SamplePage, overrides: tuple[LetterOverride, ...]
) -> PageText:
    state = sample_page.state
    if (recognized_text := text_cache.get_cached_text(sample_page.case, state)) is None:
        raise _NotRecognizedError(f"page {state.page_index} of {state.document_sha256} has no text")
    return _build_page_text(sample_page, recognized_text, overrides)


def _build_page_text(
    sample_page: SamplePage, recognized_text: RecognizedText, overrides: Sequence[LetterOverride]
) -> PageText:
    """Crop a whole page's `recognized_text` to `sample_page`, and apply `overrides`."""
    page = text_cache.crop_recognized_page(
        crops.load_page_layout(sample_page.case, sample_page.state),
        recognized_text,
        sample_page.extent,
    )
    located_overrides = [
        (page.page_layout.transform.to_working(override.at), override) for override in overrides
    ]
    lines = (
        tuple(
            _build_transcribed_word(
                sample_page,
                page.page_layout,
                word,
                recognized_word,
                _match_overrides(word, recognized_word, located_overrides),
            )
            for word, recognized_word in zip(line.words, recognized_words, strict=True)
        )
        for line, recognized_words in zip(
            page.page_layout.lines, page.recognized_text.lines, strict=True
        )
    )
    return PageText(tuple(lines), is_recognized=True)


def _match_overrides(
    word: Word,
    recognized_word: RecognizedWord,
    located_overrides: Sequence[tuple[Array, LetterOverride]],
) -> dict[int, str]:
    """Return the override letters that apply to `word`, keyed by character index."""
    letters_by_index = {}
    for (x, y), override in located_overrides:
        if word.count_ink_in(Box(int(x), int(y), 1, 1).expand(_OVERRIDE_TOLERANCE_PX)):
            for index, letter in enumerate(recognized_word.letters):
                is_between_cuts = letter.left <= x - 0.5 + letter.shear * (y - 0.5) < letter.right
                if is_between_cuts and letter.character == override.read:
                    letters_by_index[index] = override.letter
    return letters_by_index


def _build_transcribed_word(
    sample_page: SamplePage,
    page_layout: PageLayout,
    word: Word,
    recognized_word: RecognizedWord,
    overrides: Mapping[int, str],
) -> TranscribedWord:
    overridden_text = "".join(
        overrides.get(index) or letter.character
        for index, letter in enumerate(recognized_word.letters)
    )
    text = overridden_text or recognized_word.text or ""
    return TranscribedWord(
        sample_page,
        page_layout,
        word,
        text,
        recognized_word.letters,
        recognized_word.confidence,
        recognized_word.is_typed,
        overrides,
    )
