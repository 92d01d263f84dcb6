"""Authenticated cache of each page's recognised text."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from workbench.core.case.cache import page_cache
from workbench.core.case.cache.hmac import compute_tag
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot, Extent
from workbench.core.case.storage import cache_tables
from workbench.core.case.storage.sqlite_file import Database
from workbench.core.errors import WorkbenchError
from workbench.core.htr import recognizer, serialization
from workbench.core.htr.resegmentation import resegment_words
from workbench.core.htr.results import RecognizedText, RecognizedWord
from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

# A letter is retained if at least this fraction of its ink is inside the sample's outline.
_MIN_LETTER_INK_FRACTION = 0.9
# Entries that a read-only case cannot store are cached in memory, at about 6 kB each.
_MAX_MEMORY_CACHE_SIZE = 2000
_memory_cache: dict[str, bytes] = {}


@dataclass(frozen=True, eq=False)
class RecognizedPage:
    """A sample's layout on one page, with its recognised text."""

    page_layout: PageLayout
    recognized_text: RecognizedText

    @property
    def words(self) -> list[tuple[Word, RecognizedWord]]:
        """Pairs of each word and its recognition result."""
        return list(zip(self.page_layout.words, self.recognized_text.words, strict=True))


def load_page_text(
    case: Case, state: PageState, progress: ProgressCallback = ignore_progress
) -> RecognizedText:
    """Return a whole page's recognised text, running recognition on a cache miss."""
    if cached_text := get_cached_text(case, state):
        return cached_text
    page_layout = page_cache.load_page_layout(case, state)
    progress(0, 1)
    serialized = serialization.serialize_recognized_text(recognizer.recognize_text(page_layout))
    progress(1, 1)
    _store_text(case, state, serialized)
    return serialization.deserialize_recognized_text(serialized)


def get_cached_text(case: Case, state: PageState) -> RecognizedText | None:
    """Return a whole page's recognised text, or None if none is cached for `state`."""
    serialized = _read_cached_rows(case, [state]).get(state)
    return serialization.deserialize_recognized_text(serialized) if serialized else None


def filter_uncached_states(case: Case, states: Sequence[PageState]) -> list[PageState]:
    """Return the `states` without cached text, in order."""
    cached_by_state = _read_cached_rows(case, states)
    return [state for state in states if state not in cached_by_state]


def get_page_states(snapshot: CaseSnapshot, samples: Iterable[Sample]) -> list[PageState]:
    """Return the state of each distinct page that `samples` occupy."""
    page_keys = (
        (sample.document, extent.page_index)
        for sample in samples
        for extent in snapshot.get_extents(sample)
    )
    return [PageState.from_snapshot(snapshot, *page_key) for page_key in dict.fromkeys(page_keys)]


def crop_recognized_page(
    page_layout: PageLayout, recognized_text: RecognizedText, extent: Extent
) -> RecognizedPage:
    """Return the part of a page in `extent`, with words regrouped as recognised.

    Fragments of a word are merged, and words that were segmented as one are split. A word that
    `extent` cuts retains only its complete letters.
    """
    full_page = RecognizedPage(*resegment_words(page_layout, recognized_text))
    cropped_layout = extent.apply(full_page.page_layout)
    if cropped_layout is full_page.page_layout:
        return full_page
    words = full_page.words
    lines = (
        tuple(_crop_recognized_word(word, words) for word in line.words)
        for line in cropped_layout.lines
    )
    return RecognizedPage(cropped_layout, RecognizedText(tuple(lines)))


def _crop_recognized_word(
    cropped_word: Word, words: Sequence[tuple[Word, RecognizedWord]]
) -> RecognizedWord:
    word, recognized_word = next(
        (word, recognized_word)
        for word, recognized_word in words
        if _contains_word(word, cropped_word)
    )
    if cropped_word.area == word.area:
        return recognized_word
    letters = tuple(
        letter
        for letter in recognized_word.letters
        if letter.compute_ink_mask(cropped_word).sum()
        >= _MIN_LETTER_INK_FRACTION * letter.compute_ink_mask(word).sum()
    )
    if len(letters) == len(recognized_word.letters):
        return replace(recognized_word, box=cropped_word.box)
    text = "".join(letter.character for letter in letters) or None
    return RecognizedWord(cropped_word.box, text, letters, confidence=0.0, is_typed=False)


def _contains_word(word: Word, cropped_word: Word) -> bool:
    if word.box.intersect(cropped_word.box) != cropped_word.box:
        return False
    return bool(np.any(word.ink[cropped_word.box.relative_to(word.box).slices] & cropped_word.ink))


def _get_cache_key(state: PageState) -> str:
    return f"reading {recognizer.get_recognizer_version()}\n{state.cache_key}"


def _read_cached_rows(case: Case, states: Sequence[PageState]) -> dict[PageState, bytes]:
    serialized_by_state = {
        state: serialized
        for state in states
        if (serialized := _memory_cache.get(_get_cache_key(state)))
    }
    with suppress(WorkbenchError), case.read_transaction() as database:
        serialized_by_state |= {
            state: serialized
            for state in states
            if (serialized := _read_verified_row(database, state))
        }
    return serialized_by_state


def _read_verified_row(database: Database, state: PageState) -> bytes | None:
    row = cache_tables.read_recognized_text(database, state.document_sha256, state.page_index)
    return row[1] if row and row[0] == compute_tag(_get_cache_key(state), row[1]) else None


def _store_text(case: Case, state: PageState, serialized: bytes) -> None:
    try:
        with case.write_transaction() as database:
            if page_cache.is_current_state(database, state):
                tag = compute_tag(_get_cache_key(state), serialized)
                cache_tables.write_recognized_text(
                    database, state.document_sha256, state.page_index, tag, serialized
                )
    except WorkbenchError:
        if len(_memory_cache) >= _MAX_MEMORY_CACHE_SIZE:
            _memory_cache.clear()
        _memory_cache[_get_cache_key(state)] = serialized
