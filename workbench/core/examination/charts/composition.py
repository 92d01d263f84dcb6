"""Compose a chart's crops, texts, masks and marks into a `ChartFigure`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import charts, crop_images, crops
from workbench.core.examination.charts import (
    Chart,
    ChartLayout,
    ChartMark,
    ChartMarkShape,
    CropEdits,
)
from workbench.core.examination.charts.editing import ChartItem
from workbench.core.examination.charts.figure import (
    ChartFigure,
    PlacedCrop,
    PlacedMark,
    get_mark_anchor,
)
from workbench.core.examination.crops import ResolvedCrop
from workbench.core.examination.observations import Observation
from workbench.core.plots import chart_packing
from workbench.core.plots.chart_packing import Grid, GridRow, Label, Tile
from workbench.core.plots.charts import Drawing, Rect
from workbench.core.plots.marks import EXAMINER_COLOUR, highlight_region
from workbench.core.plots.text_rendering import TextSpec, render_texts
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_count

MASK_COLOUR = (214, 230, 247)
"""Pale blue, so that a mask is visible and is not mistaken for blank paper."""
_TEXT_PIXELS_PER_MM = 24
_HEADING_FONT_MM, _LABEL_FONT_MM, _CAPTION_FONT_MM, _NUMBER_FONT_MM = 4.2, 3.5, 2.5, 4.2
_MAX_CAPTION_WIDTH_MM = 34


@dataclass(frozen=True, eq=False)
class _Entry:
    """A crop before it is placed. The fields are those of `PlacedCrop`."""

    item: ChartItem
    source: ResolvedCrop
    edits: CropEdits
    box: Box
    column_index: int


@dataclass(eq=False)
class ChartComposer:
    """Composes charts, and caches the last one's crops and texts so that an edit is fast."""

    print_scale: float | None = None
    """The output's size relative to A4, which sets its resolution; None for the screen."""
    _texts: dict[TextSpec, Label] = field(default_factory=dict)
    _crop_pixels: dict[tuple[object, ...], Pixels] = field(default_factory=dict)

    def compose(
        self,
        case: Case,
        snapshot: CaseSnapshot,
        chart: Chart,
        observation_numbers: Mapping[Observation, int],
        progress: ProgressCallback = ignore_progress,
    ) -> ChartFigure | None:
        """Return the figure of `chart`, or None if it has no crops."""
        numbers = {observation.id: number for observation, number in observation_numbers.items()}
        layout = charts.build_chart_layout(case, snapshot, chart.rows)
        if not (entries := list(_iter_entries(layout))):
            return None
        grid, tiles, number_labels = self._build_grid(layout, entries, numbers)
        packed = chart_packing.pack_grid(grid, chart.magnification)
        placed_crops = [
            PlacedCrop(**vars(entry), rect=packed.tile_rects[tile])
            for entry, tile in zip(entries, tiles, strict=True)
        ]
        zoom = self._choose_zoom(layout, packed.magnification)
        packed.drawing.images += self._render_crops(
            case, snapshot, placed_crops, zoom, chart.show_tint, progress
        )
        packed.drawing.frames += [crop.rect for crop in placed_crops]
        marks = [mark for crop in placed_crops for mark in _place_marks(crop, numbers)]
        for mark in marks:
            _draw_mark(packed.drawing, mark, number_labels.get(mark.number or 0))
        row_indices = dict.fromkeys(entry.item.row_index for entry in entries)
        index_by_row = dict(zip(grid.rows, row_indices, strict=True))
        return ChartFigure(
            chart,
            " ".join(_iter_caption_sentences(snapshot, chart, layout, placed_crops, marks)),
            layout.is_to_scale,
            packed.magnification,
            crops.PIXELS_PER_MM * zoom / packed.magnification,
            packed.drawing,
            packed.sheets,
            packed.column_xs,
            [(index_by_row[row], rect) for row, rect in packed.row_rects],
            {crop.item: crop for crop in placed_crops},
            {mark.item: mark for mark in marks},
        )

    def _choose_zoom(self, layout: ChartLayout, magnification: float) -> int:
        """Return the crops' zoom: in print, enough for 200 dpi on A4 and 100 dpi on A0."""
        zoom = crops.choose_zoom(layout.crops)
        if self.print_scale is None:
            return zoom
        return max(zoom, math.ceil(magnification * math.sqrt(self.print_scale) / 1.5))

    def _build_grid(
        self, layout: ChartLayout, entries: Sequence[_Entry], numbers: Mapping[int, int]
    ) -> tuple[Grid, list[Tile], dict[int, Label]]:
        """Return the grid, the tile of each of `entries`, and the label of each number in use."""
        cell_width = chart_packing.get_equal_cell_width(len(layout.columns))
        caption_width = min(cell_width, _MAX_CAPTION_WIDTH_MM)
        sheet_width, label_width = chart_packing.SHEET_WIDTH_MM, chart_packing.LABEL_WIDTH_MM
        used_numbers = {
            numbers.get(mark.observation, 0) for entry in entries for mark in entry.edits.marks
        } - {0}
        scale_text = f"{chart_packing.SCALE_BAR_MM} mm" if layout.is_to_scale else "Not to scale"
        captions, column_headings, number_labels, (scale_label,), *row_texts = self._render_texts(
            [
                _create_spec(_format_source(entry), _CAPTION_FONT_MM, caption_width)
                for entry in entries
            ],
            [_create_spec(name, _LABEL_FONT_MM, cell_width, bold=True) for name in layout.columns],
            [_create_spec(str(number), _NUMBER_FONT_MM, 20, bold=True) for number in used_numbers],
            [_create_spec(scale_text, _LABEL_FONT_MM, sheet_width, bold=not layout.is_to_scale)],
            *(
                [
                    _create_spec(row.row.label, _LABEL_FONT_MM, label_width, bold=True),
                    _create_spec(row.count_text, _CAPTION_FONT_MM, label_width),
                    _create_spec(row.row.heading or "-", _HEADING_FONT_MM, sheet_width, bold=True),
                ]
                for row in layout.rows
            ),
        )
        tiles = []
        cells_by_row: dict[int, list[list[Tile]]] = {}
        for entry, caption in zip(entries, captions, strict=True):
            width, height = (length / crops.PIXELS_PER_MM for length in entry.box[2:])
            tiles.append(Tile(width, height, caption))
            cells = cells_by_row.setdefault(entry.item.row_index, [[] for _ in layout.columns])
            cells[entry.column_index].append(tiles[-1])
        rows = [
            GridRow(labels, cells_by_row[index], heading if row.row.heading else None)
            for index, (row, (*labels, heading)) in enumerate(
                zip(layout.rows, row_texts, strict=True)
            )
            if index in cells_by_row
        ]
        grid = Grid(column_headings, rows, scale_label, layout.is_to_scale)
        return grid, tiles, dict(zip(used_numbers, number_labels, strict=True))

    def _render_texts(self, *spec_lists: Sequence[TextSpec]) -> list[list[Label]]:
        """Rasterize the uncached texts in one compilation, and return the labels of each list."""
        labels = dict(self._texts)
        all_specs = [spec for specs in spec_lists for spec in specs]
        if new_specs := [spec for spec in all_specs if spec not in labels]:
            # On the screen a missing font must not keep the examiner from changing the text.
            images = render_texts(new_specs, require_glyphs=self.print_scale is not None)
            for spec, image in images.items():
                height, width = (length / _TEXT_PIXELS_PER_MM for length in image.shape[:2])
                labels[spec] = Label(image[..., 0].copy(), width, height)
        self._texts = {spec: labels[spec] for spec in all_specs}
        return [[labels[spec] for spec in specs] for specs in spec_lists]

    def _render_crops(
        self,
        case: Case,
        snapshot: CaseSnapshot,
        placed_crops: Sequence[PlacedCrop],
        zoom: int,
        show_tint: bool,
        progress: ProgressCallback,
    ) -> list[tuple[Pixels, Rect]]:
        images, used_pixels, cached_pixels = [], {}, self._crop_pixels
        # Sorted so that each original is decoded once.
        sorted_crops = sorted(
            placed_crops, key=lambda crop: (crop.source.crop.document, crop.source.crop.page)
        )
        for index, crop in enumerate(sorted_crops):
            progress(index, len(sorted_crops))
            # The cache holds the whole untinted crop, so smaller bounds need no decoding.
            source = replace(
                crop.source,
                crop=replace(crop.source.crop, letters=()),
                box=Box.union([crop.source.box, crop.box]),
            )
            annotations = crop_images.list_crop_annotations(snapshot, source)
            key = source.page_layout, source.box, zoom, *annotations
            if (pixels := cached_pixels.get(key)) is None:
                pixels = cached_pixels[key] = crop_images.render_crop(case, snapshot, source, zoom)
            used_pixels[key] = pixels
            region = Box(*(zoom * length for length in crop.box.relative_to(source.box)))
            images.append((_apply_edits(pixels[region.slices], crop, zoom, show_tint), crop.rect))
        self._crop_pixels = used_pixels
        return images


def _create_spec(text: str, size_mm: float, width_mm: float, *, bold: bool = False) -> TextSpec:
    size, width = (int(length * _TEXT_PIXELS_PER_MM) for length in (size_mm, width_mm))
    return TextSpec(text, size, width, bold)


def _iter_entries(layout: ChartLayout) -> Iterator[_Entry]:
    for row_index, row_layout in enumerate(layout.rows):
        for column_index, cell in enumerate(row_layout.cells):
            for source in cell:
                edits, box = row_layout.row.get_edits(source.crop), source.box
                if edits.outline:
                    box = Box.from_points(source.page_layout.transform.to_working(edits.outline))
                yield _Entry(ChartItem(row_index, source.crop), source, edits, box, column_index)


def _format_source(entry: _Entry) -> str:
    return entry.source.full_caption + ", masked" * bool(entry.edits.masks)


def _apply_edits(pixels: Pixels, crop: PlacedCrop, zoom: int, show_tint: bool) -> Pixels:
    """Return `pixels`, which show `crop.box` at `zoom`, with the tint and the masks."""
    transform = crop.source.page_layout.transform
    if show_tint and (letters := crop.source.crop.letters):
        pixels = highlight_region(pixels, (transform.to_working(letters) - crop.box[:2]) * zoom)
    if crop.edits.masks:
        pixels = pixels.copy()
    for mask in crop.edits.masks:
        x, y = mask.points[0]
        edge, *path = (
            transform.to_working([(x + mask.radius, y), (x, y), *mask.points]) - crop.box[:2]
        ) * zoom
        thickness = max(1, round(2 * float(np.linalg.norm(edge - path[0]))))
        vertices = [np.floor(path).astype(np.int32)]
        cv2.polylines(pixels, vertices, False, MASK_COLOUR, thickness, cv2.LINE_AA)
    return pixels


def find_cited_observations(layout: ChartLayout) -> set[int]:
    """Return the ids of the observations to which the visible marks of `layout` are tied."""
    return {
        mark.observation
        for entry in _iter_entries(layout)
        for _, mark in _iter_visible_marks(entry)
    } - {0}


def _iter_visible_marks(crop: _Entry | PlacedCrop) -> Iterator[tuple[int, ChartMark]]:
    """Yield the marks with their indices, except those on a part that the bounds leave out."""
    # The margin absorbs the rounding of stored points.
    bounds = Rect(*crop.box.expand(1))
    for mark_index, mark in enumerate(crop.edits.marks):
        points = crop.source.page_layout.transform.to_working(mark.points)
        if bounds.contains(get_mark_anchor(mark.shape, points)):
            yield mark_index, mark


def _place_marks(crop: PlacedCrop, numbers: Mapping[int, int]) -> Iterator[PlacedMark]:
    for mark_index, mark in _iter_visible_marks(crop):
        item = crop.item._replace(mark_index=mark_index)
        points, number = crop.map_to_drawing(mark.points), numbers.get(mark.observation)
        yield PlacedMark(item, mark, points, number, crop.rect)


def _draw_mark(drawing: Drawing, mark: PlacedMark, number_label: Label | None) -> None:
    drawing.polylines += mark.polylines
    if number_label:
        grey, width, height = number_label
        opacity = 1 - grey[..., None] / 255
        pixels = (255 - opacity * np.subtract(255, EXAMINER_COLOUR)).round().astype(np.uint8)
        x, y = mark.number_centre
        left = min(x - width / 2, chart_packing.SHEET_WIDTH_MM - width)
        drawing.images.append((pixels, Rect(left, y - height / 2, width, height)))


def _iter_caption_sentences(
    snapshot: CaseSnapshot,
    chart: Chart,
    layout: ChartLayout,
    placed_crops: Sequence[PlacedCrop],
    marks: Sequence[PlacedMark],
) -> Iterator[str]:
    yield layout.caption
    if chart.show_tint and any(source.crop.letters for source in layout.crops):
        yield "The program has tinted the letters that a row compares."
    if rotations := crops.describe_rotations(snapshot, layout.crops):
        yield rotations
    if count := sum(bool(crop.edits.outline) for crop in placed_crops):
        yield f"The examiner changed the bounds of {format_count(count, 'crop')}."
    if count := sum(bool(crop.edits.masks) for crop in placed_crops):
        yield (
            f"The examiner masked part of {format_count(count, 'crop')}, captioned “masked”: "
            "pale blue covers what the exhibit shows there."
        )
    if marks or any(crop_images.list_crop_annotations(snapshot, source) for source in layout.crops):
        yield "Orange marks are the examiner’s."
    if any(mark.mark.shape == ChartMarkShape.DIRECTION for mark in marks):
        yield "An arrow along a stroke shows the pen’s direction in the examiner’s opinion."
    if any(mark.number for mark in marks):
        yield "Numbers refer to the examiner’s observations."
    if any(snapshot.documents[source.crop.document].synthetic for source in layout.crops):
        yield "It includes synthetic writing."
