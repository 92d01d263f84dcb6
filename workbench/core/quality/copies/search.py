"""Searches a few samples that are in memory for copies within and between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from workbench.core.quality.copies import index
from workbench.core.quality.copies.descriptors import DescribedPage, describe_page
from workbench.core.quality.copies.matching import PageMatch, match_pages
from workbench.core.segmentation.layout import PageLayout


@dataclass(frozen=True)
class SampleMatch:
    """Coinciding words on a page of each of two samples. Cached by field name."""

    sample_ids: tuple[int, int]
    """In the order of the sides of `pages`; equal for a copy within one sample."""
    pages: PageMatch

    def swap_sides(self) -> SampleMatch:
        return SampleMatch((self.sample_ids[1], self.sample_ids[0]), self.pages.swap_sides())


def find_copies(samples: Sequence[Sequence[PageLayout]]) -> list[SampleMatch]:
    """Return the matches among `samples`, whose indices serve as their ids, each once."""
    entries = dict(enumerate(map(index.create_entries, samples)))
    pairs = {(min(pair), max(pair)) for pair in index.shortlist_page_pairs(entries, entries)}

    @lru_cache(maxsize=2)
    def describe(key: index.PageKey) -> DescribedPage:
        return describe_page(samples[key.sample_id][key.layout_index])

    return [
        SampleMatch((key_a.sample_id, key_b.sample_id), match)
        for key_a, key_b in sorted(pairs)
        if (match := match_pages(describe(key_a), describe(key_b)))
    ]
