"""Find seed occurrences of the words that two sources share, by text or by shape."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

from workbench.core.examination.alphabet.page_text import TranscribedWord
from workbench.core.examination.search.shared_words.word_index import (
    MIN_WORD_CONFIDENCE,
    WordIndex,
    create_matched_word,
    create_word_query,
    is_whole_word,
)
from workbench.core.examination.sources import SamplePage
from workbench.core.features.word_spotting import dtw
from workbench.core.features.word_spotting.match_chaining import (
    CANDIDATES_PER_QUERY,
    find_chained_matches,
)
from workbench.core.utils.parallel import ProgressCallback

# A recognized single letter is too often a fragment of a word.
_MIN_WORD_LENGTH = 2
# A row needs one word with this confidence per source. On IAM's training writers, 98% of
# cross-writer rows are then correct, against 96% at 0.5, and 90% of the rows remain.
_MIN_ROW_CONFIDENCE = 0.8
# About three letters. Shorter words are too easily confused by shape.
_MIN_QUERY_COLUMN_COUNT = 12
# Limit on the pages of the smaller source, so that time is linear in the larger one.
_MAX_QUERY_PAGE_COUNT = 4
# DTW distances, tuned on IAM's training writers. A row by shape needs one pair within the first, or
# within the second inside a passage that both pages contain.
_MAX_PAIR_DISTANCE, _MAX_PASSAGE_DISTANCE = 0.28, 0.53


@dataclass(frozen=True)
class SharedWordSeeds:
    text: str
    """Empty if the words were matched only by shape."""
    seeds_by_source: Sequence[Sequence[TranscribedWord]]


def find_seeds_by_text(sources: Sequence[WordIndex]) -> Iterator[SharedWordSeeds]:
    """Yield each typed or recognized text that both sources contain, longest first."""
    words_a, words_b = (source.words_by_text for source in sources)
    for text in sorted(words_a.keys() & words_b.keys(), key=lambda text: (-len(text), text)):
        seeds = [
            [occurrence for occurrence in occurrences if _is_reliable_word(occurrence)]
            for occurrences in (words_a[text], words_b[text])
        ]
        if all(
            any(occurrence.confidence >= _MIN_ROW_CONFIDENCE for occurrence in occurrences)
            for occurrences in seeds
        ):
            yield SharedWordSeeds(text, seeds)


def _is_reliable_word(word: TranscribedWord) -> bool:
    return word.is_typed or (
        word.confidence >= MIN_WORD_CONFIDENCE and len(word.text) >= _MIN_WORD_LENGTH
    )


def find_seeds_by_shape(
    sources: Sequence[WordIndex], progress: ProgressCallback
) -> Iterator[SharedWordSeeds]:
    """Yield similar word pairs, best first, from page pairs that are not both legible."""
    is_second_smaller = len(sources[1].sample_pages) < len(sources[0].sample_pages)
    query_source, target_source = sources[is_second_smaller], sources[not is_second_smaller]
    page_pairs = [
        (query_page, target_page)
        for query_page, target_page in product(
            query_source.sample_pages[:_MAX_QUERY_PAGE_COUNT], target_source.sample_pages
        )
        if not (
            query_page in query_source.legible_pages and target_page in target_source.legible_pages
        )
    ]
    pairs: list[tuple[float, TranscribedWord, TranscribedWord]] = []
    for index, (query_page, target_page) in enumerate(page_pairs):
        progress(index, len(page_pairs))
        pairs += _match_page_words(query_source.words[query_page], target_page)
    for _, word, shape_match in sorted(pairs, key=lambda pair: pair[0]):
        match = target_source.attach_text(shape_match)
        typed_texts = [occurrence.text for occurrence in (word, match) if occurrence.is_typed]
        if is_whole_word(match) and len(typed_texts) < 2:
            yield SharedWordSeeds(
                "".join(typed_texts), [[word], [match]][:: -1 if is_second_smaller else 1]
            )


def _match_page_words(
    words: Sequence[TranscribedWord], target_page: SamplePage
) -> Iterator[tuple[float, TranscribedWord, TranscribedWord]]:
    """Yield (margin, word, match) for the `words` that match on `target_page`.

    The margin is the distance minus its threshold, so it is at most 0.
    """
    assert target_page.column_features
    words_by_query = {query: word for word in words if (query := create_word_query(word))}
    queries = list(words_by_query)
    matches_by_query = [
        list(islice(dtw.find_matches(query, target_page.column_features), CANDIDATES_PER_QUERY))
        for query in queries
    ]
    scored_matches = [
        (matches[0].distance - _MAX_PAIR_DISTANCE, index, matches[0])
        for index, matches in enumerate(matches_by_query)
        if matches
    ]
    for index, match in find_chained_matches(
        queries, matches_by_query, target_page.column_features
    ):
        scored_matches.append((match.distance - _MAX_PASSAGE_DISTANCE, index, match))
    for margin, index, match in scored_matches:
        if margin <= 0 and queries[index].length >= _MIN_QUERY_COLUMN_COUNT:
            yield (
                margin,
                words_by_query[queries[index]],
                create_matched_word(match, target_page),
            )
