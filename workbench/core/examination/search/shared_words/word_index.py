"""An index of one source's words by page and by text, and the geometry of shape matches."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import crops
from workbench.core.examination.alphabet.page_text import TranscribedWord, recognize_page_text
from workbench.core.examination.search.shape_search import normalize_query
from workbench.core.examination.sources import SamplePage, WritingSource, list_sample_pages
from workbench.core.features.word_spotting import dtw
from workbench.core.features.word_spotting.dtw import DtwMatch, SpottingQuery
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

MIN_WORD_CONFIDENCE = 0.5
"""Confidence at which a word joins the row of its text. Tuned on IAM's training writers."""
# Fraction of a page's words that must reach `MIN_WORD_CONFIDENCE`. Lower fractions occur by chance
# in other scripts; the minimum over 75 pages of IAM's training writers is 1/3.
_MIN_RECOGNIZED_FRACTION = 0.25
# Two boxes are the same word if their overlap exceeds this fraction of the smaller area.
_MIN_OVERLAP_FRACTION = 0.5


@dataclass(frozen=True, eq=False)
class WordIndex:
    """The words of a `WritingSource`, with their text normalized by `normalize_query`."""

    words: dict[SamplePage, list[TranscribedWord]]
    """The words of each page. On a page that is not legible, only typed words have text."""
    legible_pages: set[SamplePage]
    """The pages with enough confidently recognized or typed Latin-script words."""

    @staticmethod
    def from_source(
        case: Case,
        snapshot: CaseSnapshot,
        source: WritingSource,
        progress: ProgressCallback = ignore_progress,
    ) -> WordIndex:
        """Index the pages of `source` that have writing, recognizing their text if needed."""
        sample_pages = [
            sample_page
            for sample in source.samples
            for sample_page in list_sample_pages(case, snapshot, sample)
        ]
        words_by_page, legible_pages = {}, set()
        for index, sample_page in enumerate(sample_pages):
            progress(index, len(sample_pages))
            if not sample_page.column_features:
                continue
            words = list(recognize_page_text(snapshot, sample_page).words)
            if is_legible := _is_legible(words):
                legible_pages.add(sample_page)
            words_by_page[sample_page] = [
                replace(word, text=normalize_query(word.text))
                if is_legible or word.is_typed
                else replace(word, text="", confidence=0.0)
                for word in words
            ]
        return WordIndex(words_by_page, legible_pages)

    @property
    def sample_pages(self) -> list[SamplePage]:
        return list(self.words)

    @cached_property
    def words_by_text(self) -> dict[str, list[TranscribedWord]]:
        index: dict[str, list[TranscribedWord]] = {}
        for page_words in self.words.values():
            for word in page_words:
                if word.text:
                    index.setdefault(word.text, []).append(word)
        return index

    def attach_text(self, shape_match: TranscribedWord) -> TranscribedWord:
        """Return `shape_match` with the text of the words that it overlaps."""
        page_words = self.words[shape_match.sample_page]
        overlapping = [word for word in page_words if overlaps_any(word, [shape_match])]
        if len(overlapping) == 1 and overlapping[0].text:
            return overlapping[0]
        words_with_text = [word for word in overlapping if word.text]
        return replace(
            shape_match,
            text=" ".join(word.text for word in words_with_text),
            confidence=min((word.confidence for word in overlapping), default=0.0),
            is_typed=bool(words_with_text) and all(word.is_typed for word in words_with_text),
        )


def _is_legible(words: list[TranscribedWord]) -> bool:
    recognized_count = sum(
        bool(word.letters) and word.confidence >= MIN_WORD_CONFIDENCE for word in words
    )
    return recognized_count > _MIN_RECOGNIZED_FRACTION * len(words)


def create_matched_word(match: DtwMatch, sample_page: SamplePage) -> TranscribedWord:
    """Return the ink of `match`, snapped to word boundaries, as a word without text."""
    assert sample_page.column_features
    box = dtw.compute_match_box(
        match, sample_page.column_features, sample_page.page_layout, snap_to_words=True
    )
    return TranscribedWord.from_box(sample_page, box)


def create_word_query(word: TranscribedWord) -> SpottingQuery | None:
    """Return the word spotting query for `word`, or None if it has too little ink."""
    features, box = word.sample_page.column_features, word.box.expand(crops.CROP_MARGIN_PX)
    return dtw.create_query(features, word.sample_page.page_layout, box) if features else None


def overlaps_any(word: TranscribedWord, other_words: Iterable[TranscribedWord]) -> bool:
    """Return True if one of `other_words` covers the same region of the same page as `word`."""
    return any(
        other_word.sample_page == word.sample_page
        and (overlap := word.box.intersect(other_word.box))
        and prod(overlap[2:])
        > _MIN_OVERLAP_FRACTION * min(prod(word.box[2:]), prod(other_word.box[2:]))
        for other_word in other_words
    )


def get_reading_order(word: TranscribedWord) -> tuple[int, int]:
    """Return the sort key (line index, x) of `word` on its page."""
    return dtw.find_line_in_box(word.sample_page.page_layout, word.box) or 0, word.box.x


def is_whole_word(word: TranscribedWord) -> bool:
    """Return True if the box of `word` cuts no segmented word."""
    return dtw.contains_whole_words(word.sample_page.page_layout, word.box)
