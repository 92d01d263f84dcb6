"""Query-by-example word spotting across a case, and the search result types."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from math import prod

from workbench.core.case.case import Case
from workbench.core.case.records import Sample, StoredCorrection
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import crops
from workbench.core.examination.alphabet.letter_overrides import LetterOverride
from workbench.core.examination.alphabet.page_text import TextOccurrence
from workbench.core.examination.charts import ChartRow
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.examination.sources import (
    SamplePage,
    get_crop_sample_page,
    list_sample_pages,
    load_column_features,
)
from workbench.core.features.word_spotting import dtw
from workbench.core.features.word_spotting.dtw import DtwMatch
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import casefold_name, natural_sort_key, normalize_text

# Up to this many pages, column features take a few seconds and a search under one second.
_MAX_PRECOMPUTED_PAGE_COUNT = 120
# Maximum number of writers and exhibits in one result.
MAX_GROUP_COUNT = 100


@dataclass(frozen=True)
class HitGroup:
    """The search hits of one writer or exhibit."""

    label: str
    detail: str
    crops: list[ResolvedCrop]
    occurrences: Sequence[TextOccurrence] = ()
    """All text occurrences of the group, shown or not."""
    is_low_confidence: bool = False


@dataclass(frozen=True)
class SearchResult:
    heading: str
    groups: list[HitGroup]
    example: ResolvedCrop | None = None
    text: str = ""
    """The query text, or the text of the example."""
    is_text_search: bool = False
    pending_page_count: int = 0
    """Number of pages that a text search skipped because they are not recognized yet."""

    def to_chart_row(self, label: str, selected: Sequence[ResolvedCrop]) -> ChartRow:
        """Build a chart row of the `selected` hits.

        A text search is exhaustive, so the row also counts the unselected confident hits of the
        selected groups.
        """
        selected_crops = tuple(resolved_crop.crop for resolved_crop in selected)
        group_labels = {
            group.label for group in self.groups if not set(selected).isdisjoint(group.crops)
        }
        occurrences_by_crop = {
            crop: occurrence
            for group in self.groups
            if group.label in group_labels
            for occurrence in group.occurrences
            if (crop := occurrence.crop) in selected_crops or not group.is_low_confidence
        }
        by_reading = not all(
            occurrence.is_examiner_labeled for occurrence in occurrences_by_crop.values()
        )
        return ChartRow(label, selected_crops, tuple(occurrences_by_crop), by_reading=by_reading)


def get_search_state(snapshot: CaseSnapshot) -> object:
    """Return a value that changes whenever search results could change."""
    edit_records = snapshot.get_records(StoredCorrection), snapshot.get_records(LetterOverride)
    return snapshot.samples, snapshot.documents, edit_records, snapshot.visibility.capabilities


def can_precompute(snapshot: CaseSnapshot) -> bool:
    """Return True if the case has few enough pages to precompute all column features."""
    return (
        sum(document.pages for document in snapshot.documents.values())
        <= _MAX_PRECOMPUTED_PAGE_COUNT
    )


def precompute_column_features(
    case: Case, snapshot: CaseSnapshot, progress: ProgressCallback = ignore_progress
) -> None:
    """Compute every page's column features, to speed up the first search."""
    for _, sample_page in _iter_sample_pages(case, snapshot, progress):
        load_column_features(sample_page)


def search_by_example(
    case: Case,
    snapshot: CaseSnapshot,
    crop: Crop,
    max_matches: int = 5,
    priority_samples: Sequence[Sample] = (),
    progress: ProgressCallback = ignore_progress,
    selected_crops: Sequence[Crop] = (),
    text_matches: Mapping[str, Sequence[TextOccurrence]] | None = None,
) -> SearchResult:
    """Find the `max_matches` closest matches of `crop` per writer or exhibit.

    The groups of `priority_samples` come first. Each group lists its `selected_crops`, then its
    `text_matches`, then its shape matches.
    """
    (query_crop,) = crops.resolve_crops(case, snapshot, [crop])
    is_whole_words = dtw.contains_whole_words(query_crop.page_layout, query_crop.box)
    resolved_selection = crops.resolve_crops(case, snapshot, dict.fromkeys((crop, *selected_crops)))
    matches_by_group = find_closest_matches(case, snapshot, query_crop, max_matches, progress)
    labels_by_distance = sorted(
        matches_by_group, key=lambda group_label: matches_by_group[group_label][0][0].distance
    )
    groups = []
    for group_label in order_group_labels(
        snapshot,
        [resolved_crop.sample for resolved_crop in resolved_selection] + [*priority_samples],
        labels_by_distance,
    ):
        group_selection = [
            resolved_crop.crop
            for resolved_crop in resolved_selection
            if crops.get_group_label(snapshot, resolved_crop.sample) == group_label
        ]
        group_text_matches = (text_matches or {}).get(group_label, ())
        hit_crops = [
            occurrence.crop
            for occurrence in group_text_matches[: max_matches + len(group_selection)]
        ]
        for match, sample_page in matches_by_group.get(group_label, ()):
            assert sample_page.column_features
            box = dtw.compute_match_box(
                match,
                sample_page.column_features,
                sample_page.page_layout,
                snap_to_words=is_whole_words,
            )
            hit_crops.append(sample_page.create_crop(box))
        if hit_crops := _suppress_overlaps([*group_selection, *hit_crops])[
            : len(group_selection) + max_matches
        ]:
            detail = "read the same first" if group_text_matches else "closest first"
            groups.append(
                HitGroup(
                    group_label, detail, resolve_group_crops(case, snapshot, group_label, hit_crops)
                )
            )
    words = [
        word.text
        for word in query_crop.page_layout.words
        if word.count_ink_in(query_crop.box) > word.area / 2
    ]
    heading = (
        f"Shapes similar to "
        f"{query_crop.caption}{format_truncation_suffix(len(groups), len(matches_by_group))}"
    )
    if not matches_by_group:
        heading = f"Too little handwriting is marked at {query_crop.caption} to search for"
    return SearchResult(
        heading, groups, query_crop, " ".join(words).strip() if is_whole_words else ""
    )


def _suppress_overlaps(candidates: Sequence[Crop]) -> list[Crop]:
    """Drop each crop that overlaps an earlier one by more than half the smaller area."""
    boxes_by_crop: dict[Crop, Box] = {}
    for crop in candidates:
        box = Box.from_points(crop.outline)
        if not any(
            (earlier_crop.document, earlier_crop.page) == (crop.document, crop.page)
            and (overlap := box.intersect(earlier_box))
            and 2 * prod(overlap[2:]) > min(prod(box[2:]), prod(earlier_box[2:]))
            for earlier_crop, earlier_box in boxes_by_crop.items()
        ):
            boxes_by_crop[crop] = box
    return list(boxes_by_crop)


def find_closest_matches(
    case: Case,
    snapshot: CaseSnapshot,
    query_crop: ResolvedCrop,
    max_matches: int,
    progress: ProgressCallback = ignore_progress,
) -> dict[str, list[tuple[DtwMatch, SamplePage]]]:
    """Return up to `max_matches` matches per group label, by ascending distance."""
    query_page = get_crop_sample_page(case, snapshot, query_crop)
    query = query_page.column_features and dtw.create_query(
        query_page.column_features, query_page.page_layout, query_crop.box
    )
    if not query:
        return {}
    matches_by_group = defaultdict(list)
    for sample, sample_page in _iter_sample_pages(case, snapshot, progress):
        if features := query.columns if sample_page == query_page else sample_page.column_features:
            for match in islice(dtw.find_matches(query, features), max_matches):
                matches_by_group[crops.get_group_label(snapshot, sample)].append(
                    (match, sample_page)
                )
    return {
        group_label: sorted(matches, key=lambda hit: hit[0].distance)[:max_matches]
        for group_label, matches in matches_by_group.items()
    }


def normalize_query(text: str) -> str:
    """Return `text` casefolded and without leading or trailing punctuation."""
    return casefold_name(strip_punctuation(text))


def strip_punctuation(text: str) -> str:
    """Return `text` normalized and without leading or trailing punctuation."""
    punctuation = "".join(
        character for character in text if unicodedata.category(character).startswith("P")
    )
    return normalize_text(text).strip(f"{punctuation} ")


def _iter_sample_pages(
    case: Case, snapshot: CaseSnapshot, progress: ProgressCallback
) -> Iterator[tuple[Sample, SamplePage]]:
    for index, sample in enumerate(snapshot.samples.values()):
        for sample_page in list_sample_pages(case, snapshot, sample):
            progress(index, len(snapshot.samples))
            yield sample, sample_page


def order_group_labels(
    snapshot: CaseSnapshot, priority_samples: Sequence[Sample], other_labels: Sequence[str]
) -> list[str]:
    """Return the labels of `priority_samples`, then `other_labels`, up to `MAX_GROUP_COUNT`."""
    # Similarity order is a ranking, which must stay hidden in blind mode.
    ordered_labels = (
        other_labels
        if snapshot.visibility.can_see_results
        else sorted(other_labels, key=natural_sort_key)
    )
    labels = dict.fromkeys(
        [*(crops.get_group_label(snapshot, sample) for sample in priority_samples), *ordered_labels]
    )
    return list(labels)[:MAX_GROUP_COUNT]


def resolve_group_crops(
    case: Case, snapshot: CaseSnapshot, group_label: str, hit_crops: Sequence[Crop]
) -> list[ResolvedCrop]:
    """Resolve `hit_crops` and keep those that belong to `group_label`."""
    resolved_crops = crops.resolve_crops(case, snapshot, dict.fromkeys(hit_crops))
    # At the edge of a marked region, a crop's centre can be in another sample.
    return [
        resolved_crop
        for resolved_crop in resolved_crops
        if crops.get_group_label(snapshot, resolved_crop.sample) == group_label
    ]


def format_truncation_suffix(shown_count: int, total_count: int) -> str:
    """Return a heading suffix if only some groups are shown, or else an empty string."""
    return (
        f", for {shown_count} of {total_count:,} writers and exhibits"
        if shown_count < total_count
        else ""
    )
