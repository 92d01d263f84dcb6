"""Removes copied ink from a sample before its features are extracted."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace

from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.quality.copies.search import SampleMatch
from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.utils.geometry import Box

# From this fraction of copied ink, the rest may well be copies that the search missed.
_MAX_COPIED_FRACTION = 1 / 3
# Above this fraction, the remaining ink is only what the search missed, such as punctuation.
_COMPLETE_COPY_FRACTION = 0.8
# A word with less of its ink in a copied box only reaches into that box.
_MIN_COVERED_FRACTION = 0.25


def exclude_copied_ink(
    sample: EncodedSample,
    layouts: Sequence[PageLayout],
    matches: Sequence[SampleMatch],
    extract_features: Callable[[Sequence[PageLayout]], SampleFeatures],
) -> tuple[EncodedSample, bool]:
    """Return `sample` without its ink in `matches`, and whether that is a third of its ink.

    If so, the caller must withhold its likelihood ratios.
    """
    remaining_layouts, copied_fraction = remove_copied_words(sample.sample_id, layouts, matches)
    if remaining_layouts is not layouts:
        sample = replace(sample, features=extract_features(remaining_layouts))
    return sample, copied_fraction >= _MAX_COPIED_FRACTION


def remove_copied_words(
    sample_id: int, layouts: Sequence[PageLayout], matches: Sequence[SampleMatch]
) -> tuple[Sequence[PageLayout], float]:
    """Return the sample's `layouts` without its words in `matches`, and their fraction of its ink.

    A complete copy has no other ink, so `layouts` itself is returned, as it is without any copy.
    """
    boxes_by_page = defaultdict[int, set[Box]](set)
    for match in matches:
        for side_id, side in zip(match.sample_ids, match.pages.sides, strict=True):
            if side_id == sample_id:
                boxes_by_page[side.page_index].update(side.boxes)
    trimmed = (_remove_words(layout, boxes_by_page[layout.page_index]) for layout in layouts)
    remaining_layouts = [layout for layout in trimmed if layout.lines]
    copied_fraction = 1 - _count_ink(remaining_layouts) / _count_ink(layouts)
    is_partial_copy = 0 < copied_fraction < _COMPLETE_COPY_FRACTION
    return remaining_layouts if is_partial_copy else layouts, copied_fraction


def _remove_words(layout: PageLayout, boxes: Collection[Box]) -> PageLayout:
    """Remove each word of which `boxes` cover at least `_MIN_COVERED_FRACTION`."""
    rows = (
        tuple(
            word
            for word in line.words
            if sum(map(word.count_ink_in, boxes)) < _MIN_COVERED_FRACTION * word.area
        )
        for line in layout.lines
    )
    return replace(layout, lines=tuple(Line(words) for words in rows if words))


def _count_ink(layouts: Iterable[PageLayout]) -> int:
    return sum(word.area for layout in layouts for word in layout.words)
