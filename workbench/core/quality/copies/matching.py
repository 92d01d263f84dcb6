"""Finds the words of two pages that coincide more exactly than writers normally repeat a word."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.core.quality.copies.descriptors import DescribedPage, stack_vectors
from workbench.core.quality.copies.registration import Registration, Similarity, register_words
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.geometry import Box, Polygon

# The thresholds were chosen on notes pasted from, and texts repeated by, fit writers. Stroke
# lengths are in letter sizes; "the" has about 20.
MIN_STROKE_LENGTH = 8.0
"""A shorter word is a letter or two, which a writer can repeat exactly."""
# The highest correlation of two writings of one word falls with the stroke length.
_NATURAL_LIMIT_LENGTHS, _NATURAL_LIMIT_CORRELATIONS = (MIN_STROKE_LENGTH, 45.0), (0.97, 0.8)
# Sum over words of stroke length times correlation above that limit: one word of three letters.
_MIN_EVIDENCE = 0.7
# Chance evidence grows with the words compared, so the threshold does from 20 words on. This one
# value was set after false warnings on test writers.
_MIN_EVIDENCE_PER_WORD = 0.035
# Descriptor cosines at which a pair is registered, before and after the evidence is sufficient.
_MIN_SEED_COSINE, _MIN_COSINE = 0.75, 0.45
_MIN_ATTENUATION = 0.97
# For a word at the position that a coinciding neighbour predicts, which is evidence in itself.
_MIN_NEIGHBOUR_CORRELATION = 0.8
# Change of scale across a page that perspective or curled paper can cause.
_MAX_PAGE_DISTORTION = 0.15
# Fraction of the coinciding words that keep their arrangement in a duplicate.
_MIN_RIGID_FRACTION = 0.75
_MAJORITY_FRACTION = 0.5


@dataclass(frozen=True)
class CopiedInk:
    """The words of one page that also appear in another location."""

    page_index: int
    boxes: tuple[Box, ...]
    """In working pixels."""
    outlines: tuple[Polygon, ...]
    """The corners of `boxes`, in original pixels."""


@dataclass(frozen=True)
class PageMatch:
    """Coinciding words of two pages, in the same order on both and with the longest first."""

    sides: tuple[CopiedInk, CopiedInk]
    is_duplicate: bool
    """Most of one page is on the other in the same arrangement, as in a rescan or a crop."""

    def swap_sides(self) -> PageMatch:
        return PageMatch((self.sides[1], self.sides[0]), self.is_duplicate)


def match_pages(page_a: DescribedPage, page_b: DescribedPage) -> PageMatch | None:
    """Return the coinciding words, or None. Pass one object twice to search within a page."""
    matcher = _WordMatcher(page_a, page_b)
    matcher.match_by_descriptor(_MIN_SEED_COSINE)
    word_count = min(len(page_a.layout.words), len(page_b.layout.words))
    evidence = sum(map(_compute_evidence, matcher.registrations.values()))
    if evidence < max(_MIN_EVIDENCE, _MIN_EVIDENCE_PER_WORD * word_count):
        return None
    # The words found so far show how much copying has degraded the strokes.
    attenuation = float(np.median([word.correlation for word in matcher.registrations.values()]))
    matcher.match_by_descriptor(_MIN_COSINE, max(attenuation, _MIN_ATTENUATION))
    matcher.match_neighbours()
    registrations = sorted(matcher.registrations.values(), key=lambda word: -word.stroke_length)
    ink_a, ink_b = (
        _create_copied_ink(page.layout, [word.boxes[side] for word in registrations])
        for side, page in enumerate((page_a, page_b))
    )
    rigid_words = _select_rigid_words(registrations, page_a.letter_size)
    is_rigid = page_a is not page_b and len(rigid_words) > _MIN_RIGID_FRACTION * len(registrations)
    is_duplicate = is_rigid and any(
        _compute_ink_fraction(page.layout, [word.boxes[side] for word in rigid_words])
        >= _MAJORITY_FRACTION
        for side, page in enumerate((page_a, page_b))
    )
    return PageMatch((ink_a, ink_b), is_duplicate)


class _WordMatcher:
    """Collects the registrations of coinciding words, by their pair of word indices."""

    def __init__(self, page_a: DescribedPage, page_b: DescribedPage) -> None:
        self._page_a, self._page_b = page_a, page_b
        self.registrations: dict[tuple[int, int], Registration] = {}

    def match_by_descriptor(self, min_cosine: float, attenuation: float = 1.0) -> None:
        """Register each word on the most similar one, if their cosine reaches `min_cosine`."""
        page_a, page_b = self._page_a, self._page_b
        for row, column in self._find_nearest_descriptors(min_cosine):
            part_a, part_b = page_a.descriptors[row], page_b.descriptors[column]
            indices = part_a.word_index, part_b.word_index
            if indices in self.registrations:
                continue
            factor = part_b.axis / part_a.axis
            transform = Similarity(factor, part_b.centre - factor * part_a.centre)
            whole_words = page_a.layout.words[indices[0]], page_b.layout.words[indices[1]]
            for words in dict.fromkeys([whole_words, (part_a.word, part_b.word)]):
                registration = register_words(*words, transform, page_a.letter_size)
                if registration and _compute_evidence(registration, attenuation) > 0:
                    self.registrations[indices] = registration
                    break

    def match_neighbours(self) -> None:
        """Extend each match along its passage, to words too short or too altered to be seeds."""
        words_a, words_b = self._page_a.layout.words, self._page_b.layout.words
        pending = list(self.registrations)
        while pending:
            index_a, index_b = pending.pop()
            transform = self.registrations[index_a, index_b].transform
            for next_a in range(max(index_a - 1, 0), min(index_a + 2, len(words_a))):
                for next_b in range(max(index_b - 1, 0), min(index_b + 2, len(words_b))):
                    if (next_a, next_b) in self.registrations or words_a[next_a] is words_b[next_b]:
                        continue
                    registration = register_words(
                        words_a[next_a], words_b[next_b], transform, self._page_a.letter_size
                    )
                    if registration and _is_continuation(
                        registration, words_a[next_a].box, words_b[next_b].box
                    ):
                        self.registrations[next_a, next_b] = registration
                        pending.append((next_a, next_b))

    def _find_nearest_descriptors(self, min_cosine: float) -> Iterator[tuple[int, int]]:
        page_a, page_b = self._page_a, self._page_b
        cosines = stack_vectors(page_a.descriptors) @ stack_vectors(page_b.descriptors).T
        lengths = np.array([part.stroke_length for part in page_a.descriptors]) / page_a.letter_size
        cosines[lengths < MIN_STROKE_LENGTH] = -1
        if page_a is page_b:
            word_indices = np.array([part.word_index for part in page_a.descriptors])
            cosines[word_indices[:, None] >= word_indices] = -1
        is_nearest = (cosines == cosines.max(axis=0)) | (cosines == cosines.max(axis=1)[:, None])
        rows, columns = np.nonzero(is_nearest & (min_cosine <= cosines))
        order = np.argsort(-lengths[rows], kind="stable")
        return zip(rows[order].tolist(), columns[order].tolist(), strict=True)


def _compute_evidence(word: Registration, attenuation: float = 1.0) -> float:
    limit = np.interp(word.stroke_length, _NATURAL_LIMIT_LENGTHS, _NATURAL_LIMIT_CORRELATIONS)
    return word.stroke_length * (word.correlation / attenuation - float(limit))


def _is_continuation(word: Registration, *word_boxes: Box) -> bool:
    """Return whether `word` coincides over most of the width of either of `word_boxes`."""
    return word.correlation >= _MIN_NEIGHBOUR_CORRELATION and any(
        box.width >= _MAJORITY_FRACTION * word_box.width
        for box, word_box in zip(word.boxes, word_boxes, strict=True)
    )


def _select_rigid_words(words: list[Registration], letter_size: float) -> list[Registration]:
    """Return the `words` that lie where the transform of the first one predicts."""
    centres = [complex(*np.mean(word.boxes[0].corners, axis=0)) for word in words]
    transform = words[0].transform
    return [
        word
        for word, centre in zip(words, centres, strict=True)
        if abs((word.transform.apply(centre) - transform.apply(centre)) / transform.factor)
        <= letter_size + _MAX_PAGE_DISTORTION * abs(centre - centres[0])
    ]


def _compute_ink_fraction(layout: PageLayout, boxes: list[Box]) -> float:
    copied_area = sum(min(word.area, sum(map(word.count_ink_in, boxes))) for word in layout.words)
    return copied_area / sum(word.area for word in layout.words)


def _create_copied_ink(layout: PageLayout, boxes: list[Box]) -> CopiedInk:
    outlines = tuple(map(layout.transform.to_original_polygon, boxes))
    return CopiedInk(layout.page_index, tuple(boxes), outlines)
