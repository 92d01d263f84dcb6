from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from tests.helpers.examination import apply_corrections, create_word_crop, get_sample
from workbench.core.casework import document_purge
from workbench.core.corrections.correction_types import SetResolution
from workbench.core.errors import WorkbenchError
from workbench.core.examination import charts, observations
from workbench.core.examination.charts import Chart, ChartMark, ChartMarkShape, ChartRow, editing
from workbench.core.examination.charts.composition import (
    MASK_COLOUR,
    ChartComposer,
    find_cited_observations,
)
from workbench.core.examination.charts.editing import ChartItem
from workbench.core.examination.observations import Assessment, Observation
from workbench.core.plots import chart_packing
from workbench.core.plots.chart_packing import Grid, GridRow, Label, Tile
from workbench.core.plots.charts import Drawing, Rect, render_drawing
from workbench.core.report.observation_numbers import number_observations
from workbench.core.utils.geometry import Box


@pytest.fixture
def chart(small_case):
    questioned, known = (create_word_crop(small_case, name, 1, 2) for name in ("Q1", "K2"))
    row = ChartRow("the", (replace(questioned, letters=questioned.outline), known))
    return charts.add_rows(small_case, None, [row])


def compose(case):
    snapshot = case.get_snapshot()
    chart = snapshot.get_latest_record(Chart)
    return ChartComposer().compose(case, snapshot, chart, number_observations(snapshot))


def render_crop(figure, crop_index):
    box = list(figure.crops.values())[crop_index].rect.to_box(figure.pixels_per_mm)
    return render_drawing(figure.drawing, box, figure.pixels_per_mm)


def get_point(crop, x, y):
    return crop.rect.x + x * crop.rect.width, crop.rect.y + y * crop.rect.height


def record_observation(case, habit, known="K2"):
    pair = {"first": get_sample(case, "Q1").id, "second": get_sample(case, known).id}
    observation = Observation(**pair, habit=habit, finding=Assessment.SIMILAR)
    return observations.add_observation(case, observation)


def draw_arrow(case, observation):
    """Point an arrow at the right end of the known crop."""
    figure = compose(case)
    _, crop = figure.crops.values()
    points = crop.create_mark_points([get_point(crop, 0.6, 0), get_point(crop, 0.9, 0.5)])
    mark = ChartMark(ChartMarkShape.ARROW, points, observation.id)
    return editing.store_edit(case, editing.add_mark(figure.chart, crop.item, mark))


def test_mask_changes_only_its_area_and_is_disclosed(small_case, chart):
    original = compose(small_case)
    _, crop = original.crops.values()
    mask = crop.create_mask([get_point(crop, 0.5, 0.5)], 2)
    chart = editing.store_edit(small_case, editing.add_mask(chart, crop.item, mask))
    masked = compose(small_case)
    pixels = render_crop(masked, 1)
    is_changed = (pixels != render_crop(original, 1)).any(axis=2)
    assert is_changed.sum() == pytest.approx(np.pi * (2 * masked.pixels_per_mm) ** 2, rel=0.35)
    assert tuple(pixels[len(pixels) // 2, pixels.shape[1] // 2]) == MASK_COLOUR
    assert "masked" in masked.caption and "masked" not in original.caption

    editing.store_edit(small_case, editing.restore_crop(chart, crop.item))
    assert np.array_equal(render_crop(compose(small_case), 1), render_crop(original, 1))


def test_tint_is_switched_off(small_case, chart):
    assert np.median(render_crop(compose(small_case), 0)[..., 2]) < 160
    editing.store_edit(small_case, editing.set_tint(chart, False))
    figure = compose(small_case)
    assert np.median(render_crop(figure, 0)[..., 2]) > 230 and "tinted" not in figure.caption


def test_mark_follows_its_observation(small_case, chart):
    draw_arrow(small_case, slant := record_observation(small_case, "slant"))
    assert compose(small_case).list_numbers() == [1]
    record_observation(small_case, "arrangement")
    assert compose(small_case).list_numbers() == [2]
    observations.remove_observation(small_case, slant)
    figure = compose(small_case)
    assert len(figure.marks) == 1 and figure.list_numbers() == []


def test_mark_stays_on_its_ink_after_resolution_correction(small_case, chart):
    draw_arrow(small_case, record_observation(small_case, "slant"))
    apply_corrections(small_case, "K2", SetResolution(400))
    figure = compose(small_case)
    (_, crop), (mark,) = figure.crops.values(), figure.marks.values()
    assert mark.points[-1] == pytest.approx(get_point(crop, 0.9, 0.5), abs=0.4)


def test_mark_outside_new_bounds_is_neither_shown_nor_cited(small_case, chart):
    slant = record_observation(small_case, "slant")
    chart = draw_arrow(small_case, slant)
    layout = charts.build_chart_layout(small_case, small_case.get_snapshot(), chart.rows)
    assert find_cited_observations(layout) == {slant.id}
    _, crop = compose(small_case).crops.values()
    outline = crop.create_outline([get_point(crop, 0, 0), get_point(crop, 0.5, 1)])
    chart = editing.store_edit(small_case, editing.set_outline(chart, crop.item, outline))
    layout = charts.build_chart_layout(small_case, small_case.get_snapshot(), chart.rows)
    assert not find_cited_observations(layout) and not compose(small_case).marks


def test_purge_leaves_no_crop_or_mark(small_case, chart):
    draw_arrow(small_case, record_observation(small_case, "slant"))
    document_purge.purge_document(small_case, get_sample(small_case, "K2").document, "Misfiled.")
    figure = compose(small_case)
    assert len(figure.crops) == 1 and not figure.marks
    assert not small_case.find_integrity_errors()


def test_observation_on_another_writer_is_rejected(small_case, chart):
    observation, snapshot = record_observation(small_case, "slant", "K1"), small_case.get_snapshot()
    questioned, known = compose(small_case).crops.values()
    editing.validate_observation(snapshot, observation.id, questioned.source)
    with pytest.raises(WorkbenchError):
        editing.validate_observation(snapshot, observation.id, known.source)


def test_adding_to_row_keeps_its_edits(small_case, chart):
    chart = draw_arrow(small_case, record_observation(small_case, "slant"))
    chart = editing.store_edit(small_case, editing.set_heading(chart, 0, "Loops"))
    new_row = ChartRow("the", (create_word_crop(small_case, "K3", 1, 1),))
    (row,) = charts.add_rows(small_case, chart, [new_row]).rows
    assert (row.heading, row.edits, len(row.crops)) == ("Loops", chart.rows[0].edits, 3)


def test_heading_outlives_its_row(chart):
    (row,) = chart.rows
    chart = replace(chart, rows=(replace(row, heading="Loops"), replace(row, label="of")))
    (remaining_row,) = editing.remove_items(chart, [ChartItem(0)]).result.rows
    assert (remaining_row.label, remaining_row.heading) == ("of", "Loops")


def test_mark_never_lightens_ink():
    ink = np.zeros((1, 1), np.uint8), Rect(4, 0, 2, 10)
    pixels = render_drawing(
        Drawing([ink], polylines=[np.array([[0, 5], [10, 5]])]), Box(0, 0, 100, 100), 10
    )
    assert not pixels[:, 40:60].any() and pixels[50, 20, 2] == 0


@pytest.mark.parametrize("seed", range(10))
def test_packed_tiles_keep_one_scale_and_do_not_overlap(seed):
    rng, label = np.random.default_rng(seed), Label(np.zeros((1, 1), np.uint8), 15, 3)
    column_count = rng.integers(1, 7)
    rows = [
        GridRow(
            [label],
            [
                [Tile(*rng.uniform(3, (45, 25)), label) for _ in range(rng.integers(1, 14))]
                for _ in range(column_count)
            ],
            label,
        )
        for _ in range(3)
    ]
    packed = chart_packing.pack_grid(Grid([label] * column_count, rows, label, True), seed % 3)
    assert max(sheet.height for sheet in packed.sheets) <= chart_packing.SHEET_HEIGHT_MM
    for row in rows:
        for column_index, cell in enumerate(row.cells):
            left, right = packed.column_xs[column_index : column_index + 2]
            for tile in cell:
                rect = packed.tile_rects[tile]
                assert rect.width == pytest.approx(tile.width * packed.magnification)
                assert left < rect.x and rect.right < right
                assert any(sheet.y < rect.y < rect.bottom < sheet.bottom for sheet in packed.sheets)
    boxes = [rect.to_box(10) for rect in packed.tile_rects.values()]
    assert not any(box_a.intersect(box_b) for box_a, box_b in combinations(boxes, 2))
