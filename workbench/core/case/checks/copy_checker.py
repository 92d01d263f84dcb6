"""Finds ink that appears twice in a case, and leaves it out of the samples that are compared."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property, lru_cache

from workbench.core.case.cache.check_cache import CheckCache
from workbench.core.case.cache.feature_cache import create_layout_loader, encode_samples
from workbench.core.case.cache.word_index import WordIndexExtractor
from workbench.core.case.case import Case
from workbench.core.case.checks import messages
from workbench.core.case.checks.findings import Finding, FindingType, FlaggedRegion
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.base import Method
from workbench.core.messages.findings import FindingCode
from workbench.core.quality.copies import index
from workbench.core.quality.copies.descriptors import DescribedPage, describe_page
from workbench.core.quality.copies.exclusion import exclude_copied_ink, remove_copied_words
from workbench.core.quality.copies.index import PageKey
from workbench.core.quality.copies.matching import PageMatch, match_pages
from workbench.core.quality.copies.search import SampleMatch
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback, threaded_map
from workbench.core.vocabulary import Kind, Role

_PAGE_CACHE_SIZE = 16
# A finding names the sample of the earlier role first.
_ROLE_ORDER = Role.QUESTIONED, Role.UNLABELED, Role.KNOWN


class CopyChecker:
    """Searches the samples in `scope`, or else all of the case's, except signatures."""

    def __init__(
        self,
        case: Case,
        snapshot: CaseSnapshot,
        cache: CheckCache,
        progress: ProgressCallback,
        *,
        bypass_cache: bool,
        scope: Collection[int] | None = None,
    ) -> None:
        self._case, self._snapshot, self._cache = case, snapshot, cache
        self._progress, self._bypass_cache, self._scope = progress, bypass_cache, scope
        self._load_layouts = create_layout_loader(case, snapshot, bypass_cache=bypass_cache)
        self._describe_page = lru_cache(_PAGE_CACHE_SIZE)(self._describe_uncached_page)
        self._entries_by_id: dict[int, Array | None] = {}
        self._matches_by_id: dict[int, list[SampleMatch]] = {}

    def find_matches(self, sample_ids: Collection[int]) -> list[SampleMatch]:
        """Return the copies of the samples' ink, each with that sample first.

        The result is memoised. One call for many samples is much faster than one for each.
        """
        if new_ids := sorted(set(sample_ids) - self._matches_by_id.keys()):
            inputs = (
                new_ids,
                [(self._get_state(sample.id), sample.role) for sample in self._targets],
            )
            subject = "copies of all" if len(new_ids) == len(self._targets) else "copies"
            matches = self._cache.get_or_compute(
                subject, inputs, list[SampleMatch], lambda: self._search_scope(new_ids)
            )
            self._matches_by_id |= {sample_id: [] for sample_id in new_ids}
            for match in matches:
                self._matches_by_id[match.sample_ids[0]].append(match)
        return [match for sample_id in sample_ids for match in self._matches_by_id[sample_id]]

    def find_pair_matches(self, sample_id: int, other_id: int) -> list[SampleMatch]:
        """Return the ink that two samples share, even if they overlap on one page."""
        return self._verify_pairs(
            index.shortlist_page_pairs(
                self._load_entries([sample_id]), self._load_entries([other_id])
            )
        )

    def exclude_copies(
        self, sample: EncodedSample, method: Method, matches: Sequence[SampleMatch]
    ) -> tuple[EncodedSample, bool]:
        """Return `sample` without the ink of `matches`, and whether it is largely copied."""
        if not matches:
            return sample, False
        layouts = self._load_layouts(sample.sample_id)
        return exclude_copied_ink(sample, layouts, matches, method.extract_features)

    def find_invalid_ink(self, sample_id: int) -> list[SampleMatch]:
        """Return the matches whose ink is no evidence of who wrote a sample that is not known.

        A duplicate of a sample that is not known either is only a second image, and stays valid.
        """
        return [
            match
            for match in self.find_matches([sample_id])
            if not match.pages.is_duplicate or self._is_known(match.sample_ids[1])
        ]

    def load_valid_layouts(self, sample_id: int) -> Sequence[PageLayout]:
        """Return the layouts from which a run extracts the features of a questioned sample."""
        layouts, matches = self._load_layouts(sample_id), self.find_invalid_ink(sample_id)
        return remove_copied_words(sample_id, layouts, matches)[0]

    def run_checks(self, sample_ids: Collection[int]) -> Iterator[Finding]:
        """Yield a finding for each pair of samples with shared ink, one of them in `sample_ids`."""
        matches_by_pair: dict[tuple[int, int], dict[PageMatch, None]] = defaultdict(dict)
        for match in self.find_matches(sample_ids):
            first = min(match, match.swap_sides(), key=self._get_finding_order)
            matches_by_pair[first.sample_ids][first.pages] = None
        for pair, page_matches in sorted(matches_by_pair.items()):
            yield self._create_finding(pair, list(page_matches))

    def _create_finding(self, pair: tuple[int, int], matches: Sequence[PageMatch]) -> Finding:
        samples = [self._snapshot.samples[sample_id] for sample_id in pair]
        label, other_label = map(self._snapshot.get_label, samples)
        regions = tuple(
            FlaggedRegion(sample_id, side.page_index, side.outlines[word_index])
            for match in matches
            for word_index in range(len(match.sides[0].outlines))
            for sample_id, side in zip(pair, match.sides, strict=True)
        )
        message = messages.create_copy_message(
            label, other_label if pair[0] != pair[1] else None, matches
        )
        concern = (
            FindingType.COINCIDING_WORDS
            if message.code == FindingCode.COINCIDING_WORDS
            else FindingType.REPEATED_WRITING
        )
        if concern == FindingType.REPEATED_WRITING and list(map(self._is_known, pair)) == [
            False,
            True,
        ]:
            concern = FindingType.DUPLICATE
            message = FindingCode.DUPLICATE.create(label=label, other_label=other_label)
        return Finding(concern, tuple(dict.fromkeys(pair)), message, regions)

    def _get_finding_order(self, match: SampleMatch) -> tuple[object, ...]:
        sample, side = self._snapshot.samples[match.sample_ids[0]], match.pages.sides[0]
        return _ROLE_ORDER.index(sample.role), -sample.id, side.page_index, side.boxes

    @cached_property
    def _targets(self) -> list[Sample]:
        """Sorted by fingerprint, so that the result is independent of import order."""
        samples = (
            sample
            for sample in self._snapshot.samples.values()
            if sample.kind != Kind.SIGNATURE and (self._scope is None or sample.id in self._scope)
        )
        return sorted(samples, key=self._snapshot.compute_fingerprint)

    def _search_scope(self, sample_ids: Sequence[int]) -> list[SampleMatch]:
        queries, pairs = self._load_entries(sample_ids), []
        # Separate indices, so that many copies among the other samples cannot hide a known source.
        for is_known in (True, False):
            target_ids = [
                sample.id for sample in self._targets if self._is_known(sample.id) == is_known
            ]
            pairs += index.shortlist_page_pairs(queries, self._load_entries(target_ids))
        return [
            match for match in self._verify_pairs(pairs) if not self._is_harmless_overlap(match)
        ]

    def _is_harmless_overlap(self, match: SampleMatch) -> bool:
        """Return whether two regions of one page merely overlap, and are never compared."""
        first, second = (self._snapshot.samples[sample_id] for sample_id in match.sample_ids)
        side_a, side_b = match.pages.sides
        return (
            (first.document, side_a.page_index) == (second.document, side_b.page_index)
            and side_a.boxes[0].intersect(side_b.boxes[0]) is not None
            and self._is_known(first.id) == self._is_known(second.id)
        )

    def _load_entries(self, sample_ids: Sequence[int]) -> dict[int, Array]:
        """Return the index entries of those samples that have handwriting."""
        new_ids = [sample_id for sample_id in sample_ids if sample_id not in self._entries_by_id]
        if new_ids:
            encoded_samples = encode_samples(
                self._case,
                self._snapshot,
                [self._snapshot.samples[sample_id] for sample_id in new_ids],
                WordIndexExtractor(),
                self._progress,
                bypass_cache=self._bypass_cache,
            )
            self._entries_by_id |= dict.fromkeys(new_ids)
            self._entries_by_id |= {
                encoded.sample_id: encoded.features.vectors for encoded in encoded_samples
            }
        return {
            sample_id: entries
            for sample_id in sample_ids
            if (entries := self._entries_by_id[sample_id]) is not None
        }

    def _verify_pairs(self, pairs: Sequence[tuple[PageKey, PageKey]]) -> list[SampleMatch]:
        """Return the matches of the (query, target) `pairs`, with the query first."""
        ordered_pairs = {pair: self._order_pair(pair) for pair in pairs}
        cache_queries = {
            pair: (f"copy {[*pair[0], *pair[1]]}", [self._get_state(key.sample_id) for key in pair])
            for pair in sorted(set(ordered_pairs.values()))
        }
        results = {
            pair: self._cache.get_result(*query, list[PageMatch])
            for pair, query in cache_queries.items()
        }
        uncached_pairs = [pair for pair, result in results.items() if result is None]
        for pair, result in zip(
            uncached_pairs,
            threaded_map(self._match_pair, uncached_pairs, self._progress),
            strict=True,
        ):
            results[pair] = self._cache.put_result(*cache_queries[pair], result)
        return [
            SampleMatch(
                (pair[0].sample_id, pair[1].sample_id),
                match if pair == ordered_pair else match.swap_sides(),
            )
            for pair, ordered_pair in ordered_pairs.items()
            for match in results[ordered_pair] or ()
        ]

    def _order_pair(self, pair: tuple[PageKey, PageKey]) -> tuple[PageKey, PageKey]:
        """Order `pair` by content, so that its result does not depend on which is the query."""
        first, second = sorted(pair, key=lambda key: (self._get_state(key.sample_id)[1], key))
        return first, second

    def _match_pair(self, pair: tuple[PageKey, PageKey]) -> list[PageMatch]:
        page_a = self._describe_page(pair[0])
        match = match_pages(page_a, page_a if pair[0] == pair[1] else self._describe_page(pair[1]))
        return [match] if match else []

    def _describe_uncached_page(self, key: PageKey) -> DescribedPage:
        return describe_page(self._load_layouts(key.sample_id)[key.layout_index])

    def _get_state(self, sample_id: int) -> tuple[int, str]:
        return sample_id, self._snapshot.compute_fingerprint(self._snapshot.samples[sample_id])

    def _is_known(self, sample_id: int) -> bool:
        return self._snapshot.samples[sample_id].role == Role.KNOWN
