"""Chart row proposals from typed text, recognized text and shape."""

import pytest

from tests.helpers.examination import (
    apply_corrections,
    get_page_layout,
    get_sample,
    transcribe_words,
)
from tests.helpers.transcripts import recognize_text_stub
from workbench.core.corrections.correction_types import MergeWords
from workbench.core.errors import WorkbenchError
from workbench.core.examination import chart_proposals, charts, crops
from workbench.core.htr import recognizer
from workbench.core.segmentation.hit_testing import get_anchor_point


def propose_for_labels(case, label_a, label_b, chart=None):
    pair = get_sample(case, label_a), get_sample(case, label_b)
    return chart_proposals.propose_rows(case, case.get_snapshot(), *pair, chart)


def get_found_captions(case, row):
    return {
        resolved_crop.caption
        for resolved_crop in crops.resolve_crops(case, case.get_snapshot(), row.found)
    }


def test_rows_use_recognized_text_unless_overridden_by_typed_text(small_case):
    rows = {row.label: row for row in propose_for_labels(small_case, "Q1", "K1")}
    assert rows["the"].by_reading and not any(row.by_shape for row in rows.values())
    assert {"Q1, line 1, word 2", "Q1, line 1, word 5"} <= get_found_captions(
        small_case, rows["the"]
    )
    assert list(rows) == sorted(rows, key=len, reverse=True)

    page = get_page_layout(small_case, "Q1")
    transcribe_words(small_case, "Q1", {(1, 2): "thy"})
    apply_corrections(
        small_case,
        "Q1",
        MergeWords([get_anchor_point(page, word) for word in page.lines[0].words[3:5]]),
    )
    transcribe_words(small_case, "Q1", {(1, 4): "of the"})
    row = next(row for row in propose_for_labels(small_case, "Q1", "K1") if row.label == "the")
    resolved_crops = crops.resolve_crops(small_case, small_case.get_snapshot(), row.found)
    (word_box,) = (
        resolved_crop.box
        for resolved_crop in resolved_crops
        if resolved_crop.caption.startswith("Q1, line 1,")
    )
    assert abs(word_box.expand(-crops.CROP_MARGIN_PX).x - page.lines[0].words[4].box.x) < 5


def test_typed_text_row_includes_all_occurrences(small_case, monkeypatch):
    monkeypatch.setattr(recognizer, "recognize_text", recognize_text_stub)
    transcribe_words(small_case, "Q1", {(1, 1): "Mill,", (2, 1): "millers", (2, 2): "lane"})
    transcribe_words(small_case, "K2", {(1, 2): "mill", (3, 1): "“mill”"})
    first_row = propose_for_labels(small_case, "Q1", "K3")[0]
    assert (first_row.label, first_row.by_reading) == ("mill", False)
    captions = get_found_captions(small_case, first_row)
    assert captions >= {"Q1, line 1, word 1", "K2, line 1, word 2", "K2, line 3, word 1"}
    assert "Q1, line 2, word 1" not in captions


def test_unrecognized_writing_is_matched_by_shape_without_repeating_rows(small_case, monkeypatch):
    monkeypatch.setattr(recognizer, "recognize_text", recognize_text_stub)
    rows = propose_for_labels(small_case, "Q1", "K2")
    assert rows[0].label == "Word 1" and all(row.by_shape and not row.by_reading for row in rows)
    chart = charts.add_rows(small_case, None, rows)
    layout = charts.build_chart_layout(small_case, small_case.get_snapshot(), chart.rows)
    assert all(all(row.cells) for row in layout.rows)
    next_rows = propose_for_labels(small_case, "Q1", "K2", chart)
    assert not {crop for row in rows for crop in row.found} & {
        crop for row in next_rows for crop in row.found
    }
    assert not {row.label for row in rows} & {row.label for row in next_rows}


def test_samples_of_same_writer_are_rejected(small_case):
    with pytest.raises(WorkbenchError, match="one writer"):
        propose_for_labels(small_case, "K2", "K3")
