"""Comparison charts: one row per word or letter, one column per writer or exhibit."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import count
from math import prod

from workbench.core.case.case import Case
from workbench.core.case.enrolment import validate_name
from workbench.core.case.records import Record, Sample, decode_records
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.utils.geometry import Polygon
from workbench.core.utils.text import format_count, format_list, normalize_text
from workbench.core.vocabulary import Role

# Legibility limits for one printed chart.
MAX_COLUMN_COUNT, MAX_CROP_COUNT = 6, 600
# Width is the column count times the widest crop; area is the sum over all crops.
_MAX_WIDTH_MM, _MAX_AREA_MM2 = 600, 300_000
_COLUMN_ORDER = (Role.QUESTIONED, Role.KNOWN, Role.UNLABELED)


class ChartMarkShape(StrEnum):
    ARROW = "arrow"
    CIRCLE = "circle"
    DIRECTION = "stroke direction"


@dataclass(frozen=True)
class ChartMark:
    """A mark that the examiner drew on one crop of a chart."""

    shape: ChartMarkShape
    points: Polygon
    """In original pixels: two opposite corners of a circle's bounds, or a path to the arrowhead."""
    observation: int = 0
    """The id of the observation whose number the mark carries; 0 for none."""


@dataclass(frozen=True)
class CropMask:
    """A brush stroke that covers part of a crop. Both fields are in original pixels."""

    points: Polygon
    radius: float


@dataclass(frozen=True)
class CropEdits:
    """The examiner's changes to how `crop` is shown. `crop` itself still identifies the source."""

    crop: Crop
    outline: Polygon = ()
    """The region to show, in original pixels; empty for `crop.outline`."""
    masks: tuple[CropMask, ...] = ()
    marks: tuple[ChartMark, ...] = ()


@dataclass(frozen=True)
class ChartRow:
    label: str
    crops: tuple[Crop, ...]
    found: tuple[Crop, ...] = ()
    """All occurrences that the search found, shown or not; empty for a manually built row."""
    by_shape: bool = False
    """True if some were found by shape matching instead of by text."""
    searched: tuple[tuple[int, str], ...] = ()
    """The id and fingerprint of each sample that `found` covers."""
    by_reading: bool = False
    """True if some were found through recognized text instead of typed text."""
    heading: str = ""
    """Printed across the chart above this row."""
    edits: tuple[CropEdits, ...] = ()

    def get_edits(self, crop: Crop) -> CropEdits:
        return next((edits for edits in self.edits if edits.crop == crop), CropEdits(crop))


@dataclass(frozen=True, kw_only=True)
class Chart(Record):
    TYPE = "chart"
    title: str
    rows: tuple[ChartRow, ...] = ()
    magnification: float = 0
    """Printed size over physical size in the report and on A4; 0 for automatic."""
    show_tint: bool = True


@dataclass(frozen=True)
class ChartRowLayout:
    """A chart row with its crops resolved and sorted into columns."""

    row: ChartRow
    cells: list[list[ResolvedCrop]]
    """One list of crops per column."""
    shown_count: int
    found_count: int
    """Number of found occurrences that are still in the case."""
    unsearched_labels: list[str]
    """Labels of the counted writers' or exhibits' samples added or changed after the search."""

    @property
    def count_text(self) -> str:
        """How many found occurrences are shown, with manual crops and unsearched samples."""
        if not self.found_count:
            return "chosen by eye"
        manual_count = sum(map(len, self.cells)) - self.shown_count
        text = (
            f"{self.shown_count} of {self.found_count} "
            f"{'as read' if self.row.by_reading else 'found'}"
        )
        text += f", {manual_count} by eye" if manual_count else ""
        return (
            f"{text}; not searched: {format_list(self.unsearched_labels, 3)}"
            if self.unsearched_labels
            else text
        )


@dataclass(frozen=True)
class ChartLayout:
    """A chart resolved against a snapshot, with current writer names and no removed exhibits."""

    columns: list[str]
    rows: list[ChartRowLayout]

    @property
    def crops(self) -> list[ResolvedCrop]:
        return [resolved_crop for row in self.rows for cell in row.cells for resolved_crop in cell]

    @property
    def is_to_scale(self) -> bool:
        return all(resolved_crop.is_to_scale for resolved_crop in self.crops)

    @property
    def caption(self) -> str:
        if not self.crops:
            return ""
        shown_count, found_count = (
            sum(row_layout.shown_count for row_layout in self.rows),
            sum(row_layout.found_count for row_layout in self.rows),
        )
        sentences = [
            "All crops are at one scale."
            if self.is_to_scale
            else "Not to scale: the resolution of some of this writing is unknown."
        ]
        if unsearched_labels := dict.fromkeys(
            label for row_layout in self.rows for label in row_layout.unsearched_labels
        ):
            sentences.append(
                f"Shows {shown_count} of at least {format_count(found_count, 'occurrence')}: the "
                f"count leaves out "
                f"{format_list(unsearched_labels)}, added or changed after the search."
            )
        elif found_count:
            sentences.append(
                f"Shows {shown_count} of the {format_count(found_count, 'occurrence')} that the "
                f"program found."
            )
        if any(row_layout.row.by_reading for row_layout in self.rows):
            sentences.append(
                "Rows marked “as read” rest on the program’s reading of the writing, which can "
                "err, and can miss an occurrence that is written unusually."
            )
        if any(
            row_layout.found_count and not (row_layout.row.by_shape or row_layout.row.by_reading)
            for row_layout in self.rows
        ):
            sentences.append("A search by text finds only the words whose text is known.")
        if any(row_layout.row.by_shape for row_layout in self.rows):
            sentences.append(
                "A search by shape favours words that look alike, and can miss an occurrence "
                "that is written differently."
            )
        if manual_count := len(self.crops) - shown_count:
            sentences.append(f"The examiner chose {format_count(manual_count, 'crop')} by eye.")
        return " ".join(sentences)


def build_chart_layout(case: Case, snapshot: CaseSnapshot, rows: Sequence[ChartRow]) -> ChartLayout:
    """Resolve each row's crops, sort them into columns and count the found occurrences."""
    crops_by_row = [crops.resolve_crops(case, snapshot, row.crops) for row in rows]
    columns = _list_column_headings(snapshot, rows)
    row_layouts = []
    for row, resolved_crops in zip(rows, crops_by_row, strict=True):
        cells = [
            [
                resolved_crop
                for resolved_crop in resolved_crops
                if _format_column_heading(snapshot, resolved_crop.sample) == column
            ]
            for column in columns
        ]
        found_crops = {crop for crop in row.found if crops.find_crop_sample(snapshot, crop)}
        searched_samples = set(_get_searched_samples(case, snapshot, row))
        unsearched_labels = [
            snapshot.get_label(snapshot.samples[sample_id])
            for sample_id, fingerprint in _list_counted_samples(snapshot, row)
            if (sample_id, fingerprint) not in searched_samples
        ]
        shown_count = sum(resolved_crop.crop in found_crops for resolved_crop in resolved_crops)
        row_layouts.append(
            ChartRowLayout(row, cells, shown_count, len(found_crops), unsearched_labels)
        )
    return ChartLayout(columns, row_layouts)


def _list_counted_samples(snapshot: CaseSnapshot, row: ChartRow) -> tuple[tuple[int, str], ...]:
    """Return (id, fingerprint) for all samples of the writers and exhibits in `row.found`."""
    source_samples = filter(None, (crops.find_crop_sample(snapshot, crop) for crop in row.found))
    sample_groups = (
        snapshot.writers[sample.writer] if sample.writer else [sample] for sample in source_samples
    )
    samples_by_id = {sample.id: sample for group in sample_groups for sample in group}
    return tuple(
        (sample_id, snapshot.compute_fingerprint(samples_by_id[sample_id]))
        for sample_id in sorted(samples_by_id)
    )


def _get_searched_samples(
    case: Case, snapshot: CaseSnapshot, row: ChartRow
) -> tuple[tuple[int, str], ...]:
    """Return `row.searched`, reconstructed from the audit log for rows of release 0.1.0."""
    if row.searched or not row.found:
        return row.searched
    for entry in case.read_audit_log():
        stored_rows = (change.after for change in entry.decode_changes())
        for chart in decode_records(
            Chart,
            (
                stored_row[-1]
                for stored_row in stored_rows
                if stored_row and stored_row[0] == Chart.TYPE
            ),
        ):
            if any(
                chart_row.found == row.found and not chart_row.searched for chart_row in chart.rows
            ):
                return _list_counted_samples(case.get_snapshot(entry.id), row)
    return _list_counted_samples(snapshot, row)


def _format_column_heading(snapshot: CaseSnapshot, sample: Sample) -> str:
    return f"{crops.get_group_label(snapshot, sample)} ({sample.role})"


def _list_column_headings(snapshot: CaseSnapshot, rows: Sequence[ChartRow]) -> list[str]:
    samples = (crops.find_crop_sample(snapshot, crop) for row in rows for crop in row.crops)
    sorted_samples = sorted(
        filter(None, samples), key=lambda sample: _COLUMN_ORDER.index(sample.role)
    )
    return list(
        dict.fromkeys(_format_column_heading(snapshot, sample) for sample in sorted_samples)
    )


def create_chart(case: Case, title: str) -> Chart:
    title = validate_name(title, "A title for the chart")
    with case.begin_transaction(f"Began the chart “{title}”.") as transaction:
        return transaction.add_record(Chart(title=title))


def get_next_title(snapshot: CaseSnapshot) -> str:
    used_titles = {chart.title for chart in snapshot.get_records(Chart)}
    return next(title for number in count(1) if (title := f"Chart {number}") not in used_titles)


def add_rows(case: Case, chart: Chart | None, new_rows: Sequence[ChartRow]) -> Chart:
    """Add rows to `chart`, or to a new chart if it is None, merging rows with equal labels."""
    snapshot = case.get_snapshot()
    chart = chart or Chart(title=get_next_title(snapshot))
    rows = [replace(row, searched=_get_searched_samples(case, snapshot, row)) for row in chart.rows]
    for row in (
        replace(new_row, searched=_list_counted_samples(snapshot, new_row)) for new_row in new_rows
    ):
        unused_labels = (
            f"Row {number}"
            for number in count(len(rows) + 1)
            if find_row_index(rows, f"Row {number}") is None
        )
        label = validate_name(normalize_text(row.label) or next(unused_labels), "A row's label")
        if (row_index := find_row_index(rows, label)) is None:
            rows.append(_merge_rows(ChartRow(label, ()), row))
        else:
            rows[row_index] = _merge_rows(rows[row_index], row)
    added_count = sum(len(row.crops) for row in rows) - sum(len(row.crops) for row in chart.rows)
    _check_size(build_chart_layout(case, snapshot, rows))
    with case.begin_transaction(
        f"Added {format_count(added_count, 'crop')} to the chart “{chart.title}”."
    ) as transaction:
        if chart.id:
            return transaction.update_record(chart, rows=tuple(rows))
        return transaction.add_record(replace(chart, rows=tuple(rows)))


def _check_size(layout: ChartLayout) -> None:
    if len(layout.columns) > MAX_COLUMN_COUNT or len(layout.crops) > MAX_CROP_COUNT:
        raise WorkbenchError(
            f"A chart holds up to {MAX_COLUMN_COUNT} exhibits or writers and {MAX_CROP_COUNT} "
            f"crops. "
            "Put some of these in a new chart."
        )
    sizes = [(resolved_crop.box.width, resolved_crop.box.height) for resolved_crop in layout.crops]
    width = len(layout.columns) * max(sizes, default=(0,))[0] / crops.PIXELS_PER_MM
    if width > _MAX_WIDTH_MM or sum(map(prod, sizes)) / crops.PIXELS_PER_MM**2 > _MAX_AREA_MM2:
        raise WorkbenchError(
            "The chart would be too large to print. Mark less writing, or begin a new chart."
        )


def find_row_index(rows: Sequence[ChartRow], label: str) -> int | None:
    # Case-sensitive: "G" and "g" are different rows.
    return next((index for index, row in enumerate(rows) if row.label == label), None)


def _merge_rows(row: ChartRow, new_row: ChartRow) -> ChartRow:
    return replace(
        row,
        crops=tuple(dict.fromkeys((*row.crops, *new_row.crops))),
        found=tuple(dict.fromkeys((*row.found, *new_row.found))),
        by_shape=row.by_shape or new_row.by_shape,
        searched=tuple(dict.fromkeys((*row.searched, *new_row.searched))),
        by_reading=row.by_reading or new_row.by_reading,
    )


def filter_row_crops(
    rows: Sequence[ChartRow], selected: Collection[tuple[int, Crop]]
) -> tuple[ChartRow, ...]:
    """Return `rows` with only the `selected` (row index, crop) pairs, dropping empty rows."""
    filtered_rows = (
        replace(row, crops=tuple(crop for crop in row.crops if (row_index, crop) in selected))
        for row_index, row in enumerate(rows)
    )
    return tuple(row for row in filtered_rows if row.crops)


def remove_chart(case: Case, chart: Chart) -> None:
    with case.begin_transaction(f"Removed the chart “{chart.title}”.") as transaction:
        transaction.remove_record(chart.id)
