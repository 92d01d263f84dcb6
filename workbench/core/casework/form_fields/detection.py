"""Propose a named region for each handwritten entry of a form."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from workbench.core.case.cache import page_cache, text_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot, Extent
from workbench.core.casework.form_fields import labels
from workbench.core.corrections.pipeline import AnalysedPage
from workbench.core.errors import WorkbenchError
from workbench.core.htr.results import MIN_WORD_CONFIDENCE, RecognizedText, RecognizedWord
from workbench.core.imaging.components import ConnectedComponents
from workbench.core.imaging.scale import estimate_letter_size
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.segmentation.tables import find_cell_borders
from workbench.core.utils.geometry import Box, Polygon
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import casefold_name
from workbench.core.vocabulary import Kind

MAX_ENTRY_COUNT = 200
"""Per page. More cannot be reviewed in one list."""
ENTRY_MARGIN_PX = 8
# In letter sizes. A wider gap separates two entries of a table's row, and an entry with less ink
# than this area (about one letter's) is offered unselected.
_MAX_WORD_GAP, _MIN_ENTRY_AREA = 7.0, 0.5
# An entry is of a kind if this fraction of its recognised characters or words is.
_MAJORITY_FRACTION = 0.6
_KINDS_BY_LABEL_WORD = {"signature": Kind.SIGNATURE, "signed": Kind.SIGNATURE}
_COLUMN_NAMES = ("left", "centre", "right")


@dataclass(frozen=True)
class FormField:
    """A region of a page, as proposed or as edited before it is stored."""

    outline: Polygon
    """In original pixels."""
    name: str
    kind: Kind = Kind.UNSTATED
    is_selected: bool = True
    sample: Sample | None = None
    """The stored region that it edits, or None for a new one."""


def list_stored_fields(snapshot: CaseSnapshot, document: str, page_index: int) -> list[FormField]:
    return [
        FormField(sample.outline, sample.name, sample.kind, sample=sample)
        for sample in snapshot.get_document_samples(document)
        if sample.outline and sample.page == page_index
    ]


def propose_fields(
    case: Case,
    snapshot: CaseSnapshot,
    document: str,
    page_index: int,
    progress: ProgressCallback = ignore_progress,
) -> list[FormField]:
    """Return a field for each entry outside the page's stored regions, in reading order."""
    state = PageState.from_snapshot(snapshot, document, page_index)
    page = page_cache.analyse_from_original(case, state)
    stored_fields = list_stored_fields(snapshot, document, page_index)
    return detect_fields(page, text_cache.load_page_text(case, state), stored_fields, progress)


def detect_fields(
    page: AnalysedPage,
    recognized_text: RecognizedText,
    stored_fields: Sequence[FormField] = (),
    progress: ProgressCallback = ignore_progress,
) -> list[FormField]:
    """Like `propose_fields`, for an analysed `page` and its `recognized_text`."""
    page_layout = page.page_layout
    entries = find_entries(page, [field.outline for field in stored_fields])
    if len(entries) > MAX_ENTRY_COUNT:
        raise WorkbenchError(
            f"This page has over {MAX_ENTRY_COUNT} entries. Drag a box round those that you need."
        )
    if not entries:
        return []
    printed_words = labels.find_printed_words(page.ink.pixel_classes)
    line_boxes = [line.box for line in page_layout.lines]
    entry_boxes = [entry.box for entry in entries]
    min_area = _MIN_ENTRY_AREA * _measure_letter_size(page) ** 2
    used_names, fields = {casefold_name(field.name) for field in stored_fields}, []
    for index, entry in enumerate(entries):
        progress(index, len(entries))
        label = labels.read_label(page_layout, printed_words, entry.box, line_boxes + entry_boxes)
        name = _make_unique(label or _describe_position(page_layout, entry.box), used_names)
        used_names.add(casefold_name(name))
        fields.append(
            FormField(
                page_layout.transform.to_original_polygon(entry.box.expand(ENTRY_MARGIN_PX)),
                name,
                infer_kind(label, _select_words(recognized_text, entry.box)),
                is_selected=sum(word.area for word in entry.words) >= min_area,
            )
        )
    return fields


def find_entries(page: AnalysedPage, excluded_outlines: Sequence[Polygon] = ()) -> list[Line]:
    """Return the lines of `page` outside `excluded_outlines`, with table rows split into cells."""
    extent = Extent(page.page_layout.page_index, excluded_outlines=tuple(excluded_outlines))
    lines = extent.apply(page.page_layout).lines
    letter_size = _measure_letter_size(page) if lines else 0.0
    entries: list[list[Word]] = []
    for line in lines:
        borders = find_cell_borders(page.ink.pixel_classes, line.centre_y, letter_size)
        entries.append([line.words[0]])
        for word in line.words[1:]:
            gap_start = max(previous_word.box.right for previous_word in entries[-1])
            has_border = np.any((gap_start <= borders) & (borders <= word.box.x))
            if has_border or word.box.x - gap_start > _MAX_WORD_GAP * letter_size:
                entries.append([])
            entries[-1].append(word)
    return [Line(tuple(words)) for words in entries]


def infer_kind(label: str, words: Sequence[RecognizedWord]) -> Kind:
    """Return the likely kind of an entry from its printed `label` and recognised `words`."""
    for label_word in casefold_name(label).split():
        if label_word in _KINDS_BY_LABEL_WORD:
            return _KINDS_BY_LABEL_WORD[label_word]
    characters = [
        character for word in words for character in word.text or "" if character.isalnum()
    ]
    if not characters:
        return Kind.UNSTATED
    if np.mean([character.isdigit() for character in characters]) >= _MAJORITY_FRACTION:
        return Kind.NUMERALS
    if np.mean([word.confidence >= MIN_WORD_CONFIDENCE for word in words]) < _MAJORITY_FRACTION:
        return Kind.UNSTATED
    is_capitals = np.mean([character.isupper() for character in characters]) >= _MAJORITY_FRACTION
    return Kind.CAPITALS if is_capitals else Kind.RUNNING


def _measure_letter_size(page: AnalysedPage) -> float:
    return estimate_letter_size(ConnectedComponents.from_mask(page.page_layout.ink))


def _select_words(recognized_text: RecognizedText, box: Box) -> list[RecognizedWord]:
    return [word for word in recognized_text.words if box.intersect(word.box) == word.box]


def _describe_position(page_layout: PageLayout, box: Box) -> str:
    """Return a name such as "Row 3 right". A row is a set of lines at about one height."""
    row_number, row_bottom = 0, -np.inf
    for line in sorted(page_layout.lines, key=lambda line: line.centre_y):
        if row_bottom < line.centre_y <= box.bottom:
            row_number, row_bottom = row_number + 1, line.box.bottom
    column = int(len(_COLUMN_NAMES) * (box.x + box.width / 2) / page_layout.transform.width)
    return f"Row {max(row_number, 1)} {_COLUMN_NAMES[column]}"


def _make_unique(name: str, used_names: Collection[str]) -> str:
    candidates = (name if number == 1 else f"{name} {number}" for number in count(1))
    return next(candidate for candidate in candidates if casefold_name(candidate) not in used_names)
