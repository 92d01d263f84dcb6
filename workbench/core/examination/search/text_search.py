"""Search a case by text: a typed query, or the recognized text of a selection."""

from collections.abc import Sequence
from dataclasses import replace

from workbench.core.case.cache import text_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import crops
from workbench.core.examination.alphabet.page_text import TextOccurrence, load_page_texts
from workbench.core.examination.crops import Crop
from workbench.core.examination.search import shape_search, text_matching
from workbench.core.examination.search.shape_search import HitGroup, SearchResult, normalize_query
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_count, natural_sort_key
from workbench.core.vocabulary import Kind

# Limit on the crops in one result, divided equally among its groups.
_MAX_CROP_COUNT = 1500


def search_by_selection(
    case: Case,
    snapshot: CaseSnapshot,
    crop: Crop,
    max_matches: int,
    priority_samples: Sequence[Sample] = (),
    progress: ProgressCallback = ignore_progress,
    selected_crops: Sequence[Crop] = (),
) -> SearchResult:
    """Search for the writing in `crop`, by text if it is recognized and otherwise by shape.

    For one or two letters, all occurrences are returned. Longer text may not recur, so each group
    gets its `max_matches` closest matches, those with the same text first.
    """
    selection = _recognize_selection(case, snapshot, crop, progress)
    if selection and len(selection.text) <= (1 if selection.is_whole_word else 2):
        (example,) = crops.resolve_crops(case, snapshot, [selection.crop])
        result = search_by_text(
            case, snapshot, selection.text, [example.sample, *priority_samples], progress, selection
        )
        return replace(result, example=example)
    if not selection or not selection.is_confident:
        return shape_search.search_by_example(
            case, snapshot, crop, max_matches, priority_samples, progress, selected_crops
        )
    text_matches = {
        group_label: [
            occurrence
            for occurrence in occurrences
            if occurrence.is_confident and (occurrence.is_whole_word or not selection.is_whole_word)
        ]
        for group_label, occurrences in _collect_occurrences(
            case, snapshot, selection.text, priority_samples, progress
        )[0].items()
    }
    result = shape_search.search_by_example(
        case, snapshot, crop, max_matches, priority_samples, progress, selected_crops, text_matches
    )
    return replace(result, text=result.text or selection.text)


def _recognize_selection(
    case: Case, snapshot: CaseSnapshot, crop: Crop, progress: ProgressCallback
) -> TextOccurrence | None:
    """Return the letters of one word inside `crop`, or None if they are not recognized."""
    (query_crop,) = crops.resolve_crops(case, snapshot, [crop])
    if query_crop.sample.kind == Kind.SIGNATURE:
        return None
    text_cache.load_page_text(
        case, PageState.from_snapshot(snapshot, crop.document, crop.page), progress
    )
    page_texts = load_page_texts(case, snapshot, query_crop.sample)
    extents = snapshot.get_extents(query_crop.sample)
    text = next(
        text
        for text, extent in zip(page_texts, extents, strict=True)
        if extent.page_index == crop.page
    )
    return text_matching.find_selected_letters(text, query_crop.box)


def search_by_text(
    case: Case,
    snapshot: CaseSnapshot,
    text: str,
    priority_samples: Sequence[Sample] = (),
    progress: ProgressCallback = ignore_progress,
    example: TextOccurrence | None = None,
) -> SearchResult:
    """Find all occurrences of `text` in typed words and on recognized pages.

    Low-confidence occurrences form separate groups. In each group `example` comes first, and exact
    words precede longer words that contain `text`.
    """
    occurrences_by_group, pending_page_count = _collect_occurrences(
        case, snapshot, text, priority_samples, progress
    )
    priority_labels = {crops.get_group_label(snapshot, sample) for sample in priority_samples}
    nonempty_labels = sorted(
        filter(occurrences_by_group.get, occurrences_by_group), key=natural_sort_key
    )
    group_labels = [
        group_label
        for group_label in shape_search.order_group_labels(
            snapshot, priority_samples, nonempty_labels
        )
        if group_label in occurrences_by_group
    ]
    is_word = len(normalize_query(text)) > 1
    partitions = []
    for is_low_confidence in (False, True):
        for group_label in group_labels:
            occurrences = [
                occurrence
                for occurrence in occurrences_by_group[group_label]
                if occurrence.is_confident != is_low_confidence
            ]
            occurrences.sort(
                key=lambda occurrence: (
                    occurrence != example,
                    is_word and normalize_query(occurrence.word.text) != normalize_query(text),
                )
            )
            partitions += [(group_label, is_low_confidence, occurrences)] if occurrences else []
    # List the priority groups' low-confidence hits before all other writers.
    partitions.sort(key=lambda partition: partition[0] not in priority_labels)
    group_limit = _compute_group_limit([len(occurrences) for *_, occurrences in partitions])
    groups = []
    for group_label, is_low_confidence, occurrences in partitions:
        progress(0, 0)
        resolved_crops = shape_search.resolve_group_crops(
            case,
            snapshot,
            group_label,
            [occurrence.crop for occurrence in occurrences[:group_limit]],
        )
        detail = (
            f"{len(occurrences):,} doubtful"
            if is_low_confidence
            else format_count(len(occurrences), "occurrence")
        )
        detail = f"{group_limit} of {detail}" if group_limit < len(occurrences) else detail
        groups.append(HitGroup(group_label, detail, resolved_crops, occurrences, is_low_confidence))
    uses_recognition = not all(
        occurrence.is_examiner_labeled
        for occurrences in occurrences_by_group.values()
        for occurrence in occurrences
    )
    heading = f"“{text}”, as the program read it" if uses_recognition else f"“{text}”"
    heading += shape_search.format_truncation_suffix(len(group_labels), len(occurrences_by_group))
    return SearchResult(
        heading, groups, text=text, is_text_search=True, pending_page_count=pending_page_count
    )


def _collect_occurrences(
    case: Case,
    snapshot: CaseSnapshot,
    text: str,
    priority_samples: Sequence[Sample],
    progress: ProgressCallback,
) -> tuple[dict[str, list[TextOccurrence]], int]:
    """Return the occurrences of `text` by group label, and the unrecognized page count.

    Groups beyond the display limit get an empty list, so that their pages can be freed.
    """
    occurrences_by_group: dict[str, list[TextOccurrence]] = {}
    pending_pages, priority_labels = (
        set(),
        {crops.get_group_label(snapshot, sample) for sample in priority_samples},
    )
    for index, sample in enumerate(snapshot.get_sorted_samples()):
        progress(index, len(snapshot.samples))
        page_texts = load_page_texts(case, snapshot, sample)
        for page, extent in zip(page_texts, snapshot.get_extents(sample), strict=True):
            if not page.is_recognized:
                pending_pages.add((sample.document, extent.page_index))
            if occurrences := list(text_matching.find_text_occurrences(text, page)):
                group_occurrences = occurrences_by_group.setdefault(
                    group_label := crops.get_group_label(snapshot, sample), []
                )
                if (
                    group_occurrences
                    or group_label in priority_labels
                    or len(occurrences_by_group) <= shape_search.MAX_GROUP_COUNT
                ):
                    group_occurrences += occurrences
    return occurrences_by_group, len(pending_pages)


def _compute_group_limit(counts: Sequence[int]) -> int:
    """Return the per-group limit (max-min fair) that keeps the total within `_MAX_CROP_COUNT`."""
    remaining = _MAX_CROP_COUNT
    for index, count in enumerate(sorted(counts)):
        if count > (limit := remaining // (len(counts) - index)):
            return max(limit, 1)
        remaining -= count
    return _MAX_CROP_COUNT
