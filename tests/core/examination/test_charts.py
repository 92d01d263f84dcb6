import io

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.helpers.examination import (
    apply_corrections,
    create_word_crop,
    get_page_layout,
    get_sample,
)
from workbench.core.case import blind_mode, edits, intake, undo
from workbench.core.case.requests import IntakeRequest
from workbench.core.case.storage.transaction import ConflictError
from workbench.core.corrections.correction_types import SetResolution
from workbench.core.errors import WorkbenchError
from workbench.core.examination import annotations, charts, crop_images, crops, observations
from workbench.core.examination.annotations import AnnotationShape
from workbench.core.examination.charts import Chart, ChartRow, editing
from workbench.core.examination.charts.composition import ChartComposer
from workbench.core.examination.charts.editing import ChartItem
from workbench.core.examination.crops import Crop
from workbench.core.examination.observations import Assessment, Observation
from workbench.core.examination.worksheet import Worksheet
from workbench.core.plots.text_rendering import TextSpec, render_texts
from workbench.core.report import chart_export
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role


@pytest.fixture
def chart(small_case):
    word_positions = [("K2", 1, 2), ("K3", 2, 1), ("Q1", 1, 1), ("K1", 1, 1)]
    found_crops = tuple(create_word_crop(small_case, *position) for position in word_positions)
    return charts.add_rows(small_case, None, [ChartRow("the", found_crops, found_crops)])


def build_latest_layout(case):
    snapshot = case.get_snapshot()
    return charts.build_chart_layout(case, snapshot, snapshot.get_latest_record(Chart).rows)


def export_latest_chart(case, suffix=".png"):
    snapshot = case.get_snapshot()
    data = chart_export.export_chart(case, snapshot, snapshot.get_latest_record(Chart), suffix)
    return Image.open(io.BytesIO(data))


def test_columns_group_by_writer_with_questioned_first(small_case, chart):
    layout = build_latest_layout(small_case)
    assert layout.columns == ["Q1 (questioned)", "Writer B (known)", "Writer A (known)"]
    writer_b_captions = [resolved_crop.caption for resolved_crop in layout.rows[0].cells[1]]
    assert writer_b_captions == ["K2, line 1, word 2", "K3, line 2, word 1"]


def test_caption_counts_removed_and_manual_crops(small_case, chart):
    chart = charts.add_rows(
        small_case, chart, [charts.ChartRow("the", (create_word_crop(small_case, "Q1", 2, 2),))]
    )
    editing.store_edit(
        small_case, editing.remove_items(chart, [ChartItem(0, chart.rows[0].crops[0])])
    )
    layout = build_latest_layout(small_case)
    assert layout.rows[0].count_text == "3 of 4 found, 1 by eye"
    assert "Shows 3 of the 4 occurrences" in layout.caption and "1 crop by eye" in layout.caption


def test_count_lists_samples_changed_after_search(small_case, chart):
    edits.assign_role(
        small_case, [get_sample(small_case, "U1")], Role.KNOWN, "Writer B", reason="Misfiled."
    )
    layout = build_latest_layout(small_case)
    assert layout.rows[0].count_text == "4 of 4 found; not searched: K5"
    assert "4 of at least 4 occurrences: the count leaves out K5" in layout.caption
    assert "of the 4" not in layout.caption

    (row,) = chart.rows
    charts.add_rows(small_case, chart, [ChartRow("the", row.crops, row.found)])
    assert build_latest_layout(small_case).rows[0].count_text == "4 of 4 found"
    apply_corrections(small_case, "K2", SetResolution(400))
    assert build_latest_layout(small_case).rows[0].unsearched_labels == ["K2"]


def test_legacy_row_gets_searched_samples_from_audit_log(small_case):
    found_crops = (create_word_crop(small_case, "K2", 1, 2),)
    with small_case.begin_transaction("As the release stored a chart.") as transaction:
        transaction.add_record(
            Chart(title="Old", rows=(ChartRow("the", found_crops, found_crops),))
        )
    assert build_latest_layout(small_case).rows[0].unsearched_labels == []
    edits.assign_role(
        small_case, [get_sample(small_case, "K1")], Role.KNOWN, "Writer B", reason="Misfiled."
    )
    assert build_latest_layout(small_case).rows[0].unsearched_labels == ["K1"]


def test_layout_reflects_rename_removal_and_blind_mode(small_case, chart):
    edits.rename_writer(small_case, "Writer B", "Bea", "Misnamed.")
    edits.remove_samples(small_case, [get_sample(small_case, "K1")])
    assert build_latest_layout(small_case).columns == ["Q1 (questioned)", "Bea (known)"]
    undo.revert_step(small_case, undo.get_undo_state(small_case).undo_step)
    assert build_latest_layout(small_case).rows[0].count_text == "4 of 4 found"
    blind_mode.set_blind_mode(small_case, examine_first=True)
    assert not {"Bea (known)", "Writer A (known)"} & set(build_latest_layout(small_case).columns)


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
def test_export_is_lossless_and_life_size(small_case, chart, suffix):
    editing.store_edit(small_case, editing.set_magnification(chart, 1.5))
    image = export_latest_chart(small_case, suffix)
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    chart_pixels, crop_pixels = (
        np.asarray(image),
        crops.read_crop_pixels(small_case, build_latest_layout(small_case).crops[0]),
    )
    _, _, (x, y), _ = cv2.minMaxLoc(cv2.matchTemplate(chart_pixels, crop_pixels, cv2.TM_SQDIFF))
    assert np.array_equal(
        chart_pixels[y : y + crop_pixels.shape[0], x : x + crop_pixels.shape[1]], crop_pixels
    )
    scale_bar = cv2.morphologyEx(
        np.uint8(chart_pixels[..., 0] == 0), cv2.MORPH_OPEN, np.ones((5, 99))
    )
    assert cv2.boundingRect(scale_bar)[2] == round(10 * 300 / 25.4)


def test_lossy_export_format_is_rejected(small_case, chart):
    with pytest.raises(WorkbenchError, match="without loss"):
        export_latest_chart(small_case, ".jpg")


def test_crop_keeps_location_after_resolution_correction(small_case, chart):
    before = build_latest_layout(small_case).crops[0]
    apply_corrections(small_case, "Q1", SetResolution(400))
    after = build_latest_layout(small_case).crops[0]
    assert after.box.width == pytest.approx(before.box.width * 300 / 400, abs=2)
    assert after.caption == before.caption


def test_unknown_resolution_is_captioned_and_has_no_dpi_tag(
    small_case, chart, demo_directory, tmp_path
):
    untagged_path = tmp_path / "untagged.png"
    Image.open(demo_directory / "synthetic-writer-d-1.png").save(untagged_path)
    intake.add(small_case, [IntakeRequest(untagged_path, Role.QUESTIONED)])
    charts.add_rows(
        small_case, chart, [charts.ChartRow("", (create_word_crop(small_case, "Q2", 1, 1),))]
    )
    layout = build_latest_layout(small_case)
    assert layout.caption.startswith("Not to scale")
    assert layout.crops[-1].full_caption == "Q2, line 1, word 1, not to scale"
    assert "dpi" not in export_latest_chart(small_case).info


def test_long_chart_is_paginated(small_case):
    page, document = get_page_layout(small_case, "Q1"), get_sample(small_case, "Q1").document
    word_crops = tuple(Crop.from_box(document, page, word.box) for word in page.words[:30])
    rows = [ChartRow(f"#{index} $x$ *b* كلمة", (crop,)) for index, crop in enumerate(word_crops)]
    chart, empty_chart = (
        charts.add_rows(small_case, None, rows),
        charts.create_chart(small_case, "Left empty"),
    )
    composer, snapshot = ChartComposer(print_scale=1), small_case.get_snapshot()
    assert composer.compose(small_case, snapshot, empty_chart, {}) is None
    figure = composer.compose(small_case, snapshot, chart, {})
    assert len(figure.sheets) > 1 and all(sheet.height <= 200 for sheet in figure.sheets)
    assert len(figure.crops) == 30


def test_markup_renders_literally_and_long_text_wraps():
    plain_text, markup_text, long_text = (
        TextSpec("b", 30, 200),
        TextSpec("*b*", 30, 200),
        TextSpec("m" * 60, 30, 200),
    )
    images = render_texts([plain_text, markup_text, long_text])
    assert images[markup_text].shape[1] > 2 * images[plain_text].shape[1]
    assert images[long_text].shape[1] <= 200 and len(images[long_text]) > 4 * len(
        images[plain_text]
    )
    with pytest.raises(WorkbenchError, match="No font"):
        render_texts([TextSpec("\U000e4567", 30, 200)])


def test_oversized_chart_is_rejected(small_case, chart):
    page_crop = Crop(get_sample(small_case, "U1").document, 0, Box(0, 0, 2200, 900).corners)
    chart = charts.add_rows(
        small_case, chart, [charts.ChartRow("", (create_word_crop(small_case, "K4", 1, 1),))]
    )
    with pytest.raises(WorkbenchError, match="too large"):
        charts.add_rows(small_case, chart, [charts.ChartRow("page", (page_crop,))])
    assert small_case.get_snapshot().get_latest_record(Chart) == chart


def test_concurrent_chart_update_is_rejected(small_case, chart):
    editing.store_edit(small_case, editing.relabel_row(chart, 0, "and"))
    with pytest.raises(ConflictError):
        charts.add_rows(
            small_case, chart, [charts.ChartRow("of", (create_word_crop(small_case, "Q1", 2, 2),))]
        )


def test_observation_crops_include_arrows(small_case):
    crop, page = create_word_crop(small_case, "Q1", 1, 1), get_page_layout(small_case, "Q1")
    x, y = page.lines[0].words[0].centroid
    annotations.add_annotation(
        small_case, crop.document, page, AnnotationShape.ARROW, ((x + 60, y - 60), (x, y))
    )
    known, questioned = get_sample(small_case, "K2"), get_sample(small_case, "Q1")
    for habit, observation_crops in (
        ("slant", (crop, create_word_crop(small_case, "K2", 1, 1))),
        ("connections", ()),
    ):
        pair = {"first": known.id, "second": questioned.id}
        observations.add_observation(
            small_case,
            Observation(**pair, habit=habit, finding=Assessment.DIFFERENT, crops=observation_crops),
        )
    snapshot = small_case.get_snapshot()
    connections, slant = observations.list_sorted_observations(snapshot)
    assert connections.habit == "connections"
    assert observations.format_observation_pair(snapshot, slant) == "Q1 and Writer B"
    resolved_crops = crops.resolve_crops(small_case, snapshot, slant.crops)
    images = [
        crop_images.render_crop(small_case, snapshot, resolved_crop, 1)
        for resolved_crop in resolved_crops
    ]
    assert [(image == (213, 94, 0)).all(axis=2).any() for image in images] == [True, False]
    worksheet, other_page = (
        Worksheet.from_sample(snapshot, questioned),
        get_sample(small_case, "K3"),
    )
    assert [habit for habit in observations.HABITS if worksheet.get_cell(other_page, habit)] == [
        "connections",
        "slant",
    ]
    assert "Writer" not in small_case.read_audit_log()[-1].message
