"""Edits of a chart. Each is a pure function, so its result can be drawn before it is stored."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from workbench.core.case.case import Case
from workbench.core.case.enrolment import validate_name
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination.charts import (
    Chart,
    ChartMark,
    ChartRow,
    CropEdits,
    CropMask,
    find_row_index,
)
from workbench.core.examination.crops import Crop, ResolvedCrop, is_same_group
from workbench.core.examination.observations import Observation
from workbench.core.utils.geometry import Polygon
from workbench.core.utils.text import format_count


class ChartItem(NamedTuple):
    """Identifies a row, one of its crops, or one of that crop's marks."""

    row_index: int
    crop: Crop | None = None
    mark_index: int | None = None


@dataclass(frozen=True)
class ChartEdit:
    """A change that has not been stored yet."""

    original: Chart
    fields: dict[str, Any]
    message: str
    """For the audit log. It names no writer."""

    @property
    def result(self) -> Chart:
        return replace(self.original, **self.fields)


def store_edit(case: Case, edit: ChartEdit) -> Chart:
    """Store `edit` as one undoable step; raise `ConflictError` if its fields changed meanwhile."""
    with case.begin_transaction(edit.message) as transaction:
        return transaction.update_record(edit.original, **edit.fields)


def rename_chart(chart: Chart, title: str) -> ChartEdit:
    title = validate_name(title, "A title for the chart")
    return _create_edit(chart, f"Set the title “{title}”", title=title)


def set_magnification(chart: Chart, magnification: float) -> ChartEdit:
    value = f"{magnification:g}:1" if magnification else "automatic"
    return _create_edit(chart, f"Set the scale to {value}", magnification=float(magnification))


def set_tint(chart: Chart, show_tint: bool) -> ChartEdit:
    action = f"Switched the tint {'on' if show_tint else 'off'}"
    return _create_edit(chart, action, show_tint=show_tint)


def relabel_row(chart: Chart, row_index: int, label: str) -> ChartEdit:
    label = validate_name(label, "A row's label")
    if find_row_index(chart.rows, label) not in (None, row_index):
        raise WorkbenchError(f"The chart already has a row “{label}”.")
    return _edit_row(chart, row_index, f"Labelled row {row_index + 1} as “{label}”", label=label)


def set_heading(chart: Chart, row_index: int, heading: str) -> ChartEdit:
    """Set the heading above a row; an empty `heading` removes it."""
    heading = heading.strip() and validate_name(heading, "A heading")
    action = f"Set the heading “{heading}”" if heading else "Removed the heading"
    return _edit_row(chart, row_index, f"{action} above row {row_index + 1}", heading=heading)


def move_row(chart: Chart, row_index: int, new_index: int) -> ChartEdit:
    rows = list(chart.rows)
    rows.insert(new_index, row := rows.pop(row_index))
    return _create_edit(chart, f"Moved the row “{row.label}”", rows=tuple(rows))


def move_crop(chart: Chart, item: ChartItem, row_index: int, next_crop: Crop | None) -> ChartEdit:
    """Move a crop with its edits to the row `row_index`, before `next_crop` or else to the end.

    Its column always follows from its source.
    """
    crop, rows = _get_crop(item), list(chart.rows)
    if row_index != item.row_index and crop in rows[row_index].crops:
        raise WorkbenchError(f"The row “{rows[row_index].label}” already has this crop.")
    moved_edits = [edits for edits in rows[item.row_index].edits if edits.crop == crop]
    rows[item.row_index] = _remove_crops(rows[item.row_index], {crop})
    row = rows[row_index]
    index = row.crops.index(next_crop) if next_crop else len(row.crops)
    row_crops = (*row.crops[:index], crop, *row.crops[index:])
    rows[row_index] = replace(row, crops=row_crops, edits=(*row.edits, *moved_edits))
    action = f"Moved a crop {'within' if row_index == item.row_index else 'to'} the row"
    return _create_edit(chart, f"{action} “{row.label}”", rows=_drop_empty_rows(rows))


def remove_items(chart: Chart, items: Collection[ChartItem]) -> ChartEdit:
    """Remove rows, crops and marks. A removed crop still counts as found in its row."""
    rows = []
    for row_index, row in enumerate(chart.rows):
        remaining_edits = tuple(
            replace(
                edits,
                marks=tuple(
                    mark
                    for mark_index, mark in enumerate(edits.marks)
                    if (row_index, edits.crop, mark_index) not in items
                ),
            )
            for edits in row.edits
        )
        removed_crops = {
            crop
            for crop in row.crops
            if ChartItem(row_index) in items or ChartItem(row_index, crop) in items
        }
        rows.append(_remove_crops(replace(row, edits=remaining_edits), removed_crops))
    counts = {
        "crop": sum(len(row.crops) for row in chart.rows) - sum(len(row.crops) for row in rows),
        "mark": sum(item.mark_index is not None for item in items),
    }
    removed = " and ".join(format_count(count, noun) for noun, count in counts.items() if count)
    return _create_edit(chart, f"Removed {removed}", rows=_drop_empty_rows(rows))


def set_outline(chart: Chart, item: ChartItem, outline: Polygon) -> ChartEdit:
    return _edit_crop(chart, item, "Changed the bounds of", outline=outline)


def add_mask(chart: Chart, item: ChartItem, mask: CropMask) -> ChartEdit:
    return _edit_crop(chart, item, "Masked part of", masks=(*_get_edits(chart, item).masks, mask))


def restore_crop(chart: Chart, item: ChartItem) -> ChartEdit:
    """Restore a crop's bounds and remove its masks. Its marks remain."""
    return _edit_crop(chart, item, "Restored", outline=(), masks=())


def add_mark(chart: Chart, item: ChartItem, mark: ChartMark) -> ChartEdit:
    marks = (*_get_edits(chart, item).marks, mark)
    return _edit_crop(chart, item, f"Drew a mark ({mark.shape}) on", marks=marks)


def update_mark(chart: Chart, item: ChartItem, **fields: Any) -> ChartEdit:
    """Set `fields` of the `ChartMark` that `item` identifies."""
    marks = tuple(
        replace(mark, **fields) if mark_index == item.mark_index else mark
        for mark_index, mark in enumerate(_get_edits(chart, item).marks)
    )
    return _edit_crop(chart, item, "Changed a mark on", marks=marks)


def validate_observation(snapshot: CaseSnapshot, observation_id: int, crop: ResolvedCrop) -> None:
    """Raise `WorkbenchError` unless the observation is about the writer or exhibit of `crop`."""
    samples = (
        snapshot.samples.get(sample_id)
        for observation in snapshot.get_records(Observation)
        if observation.id == observation_id
        for sample_id in (observation.first, observation.second)
    )
    if not any(sample and is_same_group(sample, crop.sample) for sample in samples):
        raise WorkbenchError(
            f"That observation is not about {snapshot.get_label(crop.sample)}. Choose another."
        )


def _get_crop(item: ChartItem) -> Crop:
    if item.crop is None:
        raise ValueError(f"item must identify a crop, got row {item.row_index}")
    return item.crop


def _get_edits(chart: Chart, item: ChartItem) -> CropEdits:
    return chart.rows[item.row_index].get_edits(_get_crop(item))


def _remove_crops(row: ChartRow, removed_crops: Collection[Crop]) -> ChartRow:
    return replace(
        row,
        crops=tuple(crop for crop in row.crops if crop not in removed_crops),
        edits=tuple(edits for edits in row.edits if edits.crop not in removed_crops),
    )


def _drop_empty_rows(rows: list[ChartRow]) -> tuple[ChartRow, ...]:
    """Drop the rows without crops. The heading of one passes to the next row, if that has none."""
    remaining_rows, heading = [], ""
    for row in rows:
        heading = row.heading or heading
        if row.crops:
            remaining_rows.append(replace(row, heading=heading))
            heading = ""
    return tuple(remaining_rows)


def _edit_crop(chart: Chart, item: ChartItem, action: str, **fields: Any) -> ChartEdit:
    row = chart.rows[item.row_index]
    other_edits = (edits for edits in row.edits if edits.crop != item.crop)
    row_edits = (*other_edits, replace(_get_edits(chart, item), **fields))
    action = f"{action} a crop of the row “{row.label}”"
    return _edit_row(chart, item.row_index, action, edits=row_edits)


def _edit_row(chart: Chart, row_index: int, action: str, **fields: Any) -> ChartEdit:
    rows = list(chart.rows)
    rows[row_index] = replace(rows[row_index], **fields)
    return _create_edit(chart, action, rows=tuple(rows))


def _create_edit(chart: Chart, action: str, **fields: Any) -> ChartEdit:
    return ChartEdit(chart, fields, f"{action} in the chart “{chart.title}”.")
