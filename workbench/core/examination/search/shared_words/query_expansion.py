"""Expand a word's seed occurrences to all its occurrences in one source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import islice

from workbench.core.examination.alphabet.page_text import TranscribedWord
from workbench.core.examination.search.shared_words.word_index import (
    WordIndex,
    create_matched_word,
    create_word_query,
    get_reading_order,
    is_whole_word,
    overlaps_any,
)
from workbench.core.features.word_spotting import dtw
from workbench.core.htr.results import MIN_WORD_CONFIDENCE

# DTW distances, tuned on IAM's training writers. Queries come only from the same source, so the
# other writer cannot bias the result.
_MAX_SEED_DISTANCE, _MAX_EXPANDED_DISTANCE, _MAX_CANDIDATE_DISTANCE = 0.27, 0.24, 0.36
_MAX_QUERY_COUNT, _MAX_LOW_CONFIDENCE_COUNT = 6, 4
# Minimum `SequenceMatcher` ratio for a shape match whose recognized text differs.
_MIN_TEXT_SIMILARITY = 0.5


@dataclass(frozen=True)
class ExpandedMatches:
    confident: list[TranscribedWord]
    """In reading order."""
    low_confidence: list[TranscribedWord]
    """A few candidates for the examiner to check, by ascending distance."""


def expand_seeds(source: WordIndex, seeds: Sequence[TranscribedWord], text: str) -> ExpandedMatches:
    """Return the occurrences in `source` of the word given by `seeds`; `text` may be empty.

    On a legible page, an occurrence must be recognized as `text`, either confidently or with a
    similar shape. Typed text overrides shape. On other pages only shape is used.
    """
    confident = list(seeds)
    text_matches = [
        candidate
        for candidate in source.words_by_text.get(text, ())
        if not overlaps_any(candidate, confident)
    ]
    confident += [candidate for candidate in text_matches if candidate.is_typed]
    candidates = [(0.0, candidate) for candidate in text_matches]
    # Each new match becomes a query too, because a writer has several forms of a word.
    for index, occurrence in enumerate(islice(confident, _MAX_QUERY_COUNT)):
        max_distance = _MAX_SEED_DISTANCE if index < len(seeds) else _MAX_EXPANDED_DISTANCE
        for distance, candidate in _iter_shape_matches(occurrence, source):
            if overlaps_any(candidate, confident) or _has_conflicting_text(candidate, text):
                continue
            candidates.append((distance, candidate))
            if text and candidate.sample_page in source.legible_pages:
                if candidate.text == text:
                    confident.append(candidate)
            elif distance <= max_distance:
                confident.append(candidate)
    low_confidence: list[TranscribedWord] = []
    for _, candidate in sorted(candidates, key=lambda pair: pair[0]):
        if not overlaps_any(candidate, [*confident, *low_confidence]):
            low_confidence.append(candidate)
    confident.sort(
        key=lambda candidate: (
            source.sample_pages.index(candidate.sample_page),
            *get_reading_order(candidate),
        )
    )
    return ExpandedMatches(confident, low_confidence[:_MAX_LOW_CONFIDENCE_COUNT])


def _has_conflicting_text(word: TranscribedWord, text: str) -> bool:
    if not text or word.text in ("", text):
        return False
    is_confident = word.is_typed or word.confidence >= MIN_WORD_CONFIDENCE
    return is_confident or SequenceMatcher(None, text, word.text).ratio() < _MIN_TEXT_SIMILARITY


def _iter_shape_matches(
    occurrence: TranscribedWord, source: WordIndex
) -> Iterator[tuple[float, TranscribedWord]]:
    """Yield (distance, occurrence) for whole-word matches within `_MAX_CANDIDATE_DISTANCE`."""
    query = create_word_query(occurrence)
    for sample_page in source.sample_pages:
        if query and sample_page.column_features:
            for match in dtw.find_matches(query, sample_page.column_features):
                if match.distance > _MAX_CANDIDATE_DISTANCE:
                    break
                if is_whole_word(candidate := create_matched_word(match, sample_page)):
                    yield match.distance, source.attach_text(candidate)
