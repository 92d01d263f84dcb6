"""Apply one page's fields to other copies of the same printed form."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.case import edits
from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.casework.form_fields import detection, labels, storage
from workbench.core.casework.form_fields.detection import FormField
from workbench.core.casework.form_fields.storage import PageKey
from workbench.core.corrections.pipeline import AnalysedPage
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.imaging.color.registration import register_by_features
from workbench.core.segmentation.layout import Line
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, PageTransform
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import casefold_name
from workbench.core.vocabulary import Kind

# Two pages are one form if, once registered, this fraction of each one's printed words recurs on
# the other. Copies differ in serial numbers and stamps.
_MIN_SHARED_PRINT_FRACTION = 0.6
# A word recurs if its normalized cross-correlation reaches this within this distance (0.7 mm).
# On synthetic forms, other text in the same font and position correlates at less.
_MIN_WORD_CORRELATION, _SEARCH_RADIUS_PX = 0.6, 8
# An entry in a field's row belongs to it up to this horizontal gap (20 mm).
_MAX_ENTRY_GAP_PX = 236
# The kinds that a form prescribes. A style, such as capitals, is each writer's own choice.
_TRANSFERRED_KINDS = Kind.NUMERALS, Kind.SIGNATURE


@dataclass(frozen=True)
class TransferResult:
    """The labels of the target pages, by outcome."""

    marked_pages: list[str]
    unchanged_pages: list[str]
    """Copies of the form that already have a region for every field."""
    unmatched_pages: list[str]


def apply_fields_to_copies(
    case: Case,
    source_key: PageKey,
    documents: Sequence[str],
    progress: ProgressCallback = ignore_progress,
) -> TransferResult:
    """Mark the fields of `source_key` on each page of `documents` that is the same form."""
    snapshot = case.get_snapshot()
    source_fields = detection.list_stored_fields(snapshot, *source_key)
    if not source_fields:
        raise WorkbenchError("This page has no fields yet. Mark them first.")
    if snapshot.visibility.should_hide_metadata(snapshot.get_document_samples(source_key[0])):
        snapshot.visibility.require_names("Copying the field names of known writing")
    source = page_cache.analyse_from_original(case, PageState.from_snapshot(snapshot, *source_key))
    target_keys = [
        (document, page_index)
        for document in documents
        for page_index in range(snapshot.documents[document].pages)
        if (document, page_index) != source_key
    ]
    result, fields_by_page = TransferResult([], [], []), {}
    for index, key in enumerate(target_keys):
        progress(index, len(target_keys))
        target = page_cache.analyse_from_original(case, PageState.from_snapshot(snapshot, *key))
        page_label = crops.format_page_label(snapshot, *key)
        if (matrix := register_form(source, target)) is None:
            result.unmatched_pages.append(page_label)
            continue
        fields = stored_fields = detection.list_stored_fields(snapshot, *key)
        for field in map_fields(source_fields, source, target, matrix):
            if not any(_are_conflicting(field, other) for other in fields):
                fields = fields_by_page[key] = [*fields, field]
        (result.unchanged_pages if fields is stored_fields else result.marked_pages).append(
            page_label
        )
    if fields_by_page:
        storage.store_fields(case, fields_by_page)
    return result


def _are_conflicting(field_a: FormField, field_b: FormField) -> bool:
    has_same_name = bool(field_a.name) and casefold_name(field_a.name) == casefold_name(
        field_b.name
    )
    return has_same_name or edits.are_overlapping(field_a.outline, field_b.outline)


def register_form(source: AnalysedPage, target: AnalysedPage) -> Array | None:
    """Return the 3 x 3 transform between the pages' working pixels; None for different forms."""
    matrix = register_by_features(_render_blank_form(source), _render_blank_form(target))
    if matrix is None:
        return None
    shared_fraction = min(
        _measure_shared_print(source, target, matrix),
        _measure_shared_print(target, source, np.linalg.inv(matrix)),
    )
    return matrix if shared_fraction >= _MIN_SHARED_PRINT_FRACTION else None


def _render_blank_form(page: AnalysedPage) -> Pixels:
    return np.where(page.ink.handwriting_mask, 255, 255 - page.ink.darkness).astype(np.uint8)


def _measure_shared_print(page: AnalysedPage, other_page: AnalysedPage, matrix: Array) -> float:
    """Return the fraction, by width, of the printed words of `page` that recur on `other_page`."""
    darkness, radius = page.ink.darkness, _SEARCH_RADIUS_PX
    warped = cv2.warpAffine(
        other_page.ink.darkness,
        matrix[:2],
        darkness.shape[::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
    )
    padded = np.pad(warped, radius)
    boxes = [word.box for word in labels.find_printed_words(page.ink.pixel_classes)]
    shared_width = sum(
        box.width
        for box in boxes
        if cv2.matchTemplate(
            padded[box.translate(radius, radius).expand(radius).slices],
            darkness[box.slices],
            cv2.TM_CCOEFF_NORMED,
        ).max()
        >= _MIN_WORD_CORRELATION
    )
    return shared_width / max(sum(box.width for box in boxes), 1)


def map_fields(
    fields: Sequence[FormField], source: AnalysedPage, target: AnalysedPage, matrix: Array
) -> list[FormField]:
    """Return `fields` on `target`, each enlarged to contain the entry that is written in it."""
    transform = target.page_layout.transform
    to_target = PageTransform(matrix @ source.page_layout.transform.matrix, 0, 0)
    boxes = [Box.from_points(to_target.to_working(field.outline)) for field in fields]
    contents = [[box] for box in boxes]
    for entry in detection.find_entries(target):
        indices = [index for index, box in enumerate(boxes) if _is_written_in(entry, box)]
        for word in entry.words if indices else ():
            nearest = min(indices, key=lambda index: _measure_gap(word.box, boxes[index]))
            contents[nearest].append(word.box.expand(detection.ENTRY_MARGIN_PX))
    page_box = Box(0, 0, transform.width, transform.height)
    return [
        FormField(
            transform.to_original_polygon(box),
            field.name,
            field.kind if field.kind in _TRANSFERRED_KINDS else Kind.UNSTATED,
        )
        for field, field_boxes in zip(fields, contents, strict=True)
        if (box := Box.union(field_boxes).intersect(page_box))
    ]


def _is_written_in(entry: Line, box: Box) -> bool:
    return box.y < entry.centre_y < box.bottom and _measure_gap(entry.box, box) < _MAX_ENTRY_GAP_PX


def _measure_gap(box_a: Box, box_b: Box) -> int:
    """Return the horizontal gap between the boxes, which is negative if they overlap."""
    return max(box_a.x, box_b.x) - min(box_a.right, box_b.right)
