import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.shapes import (
    create_page_layout,
    create_synthetic_handwriting,
    draw_ellipse,
    draw_parallel_strokes,
)
from workbench.core.errors import WorkbenchError
from workbench.core.features.comparison_table import (
    MeasurementRow,
    build_measurement_rows,
    format_table_notes,
)
from workbench.core.features.extraction import extract_features, select_line_or_word
from workbench.core.features.measures import MEASURES

PIXELS_PER_MM = 300 / 25.4


def build_rows_by_name(sample, writer=None, include_population=False):
    rows = build_measurement_rows(
        extract_features([sample]),
        writer and extract_features([writer]),
        include_population=include_population,
    )
    return {row.measure.name: row for row in rows}


def test_measurements_are_in_millimetres_and_degrees():
    rows = build_rows_by_name(
        create_page_layout([[draw_parallel_strokes(20, height=60)] * 3] * 3, gap=36, spacing=120)
    )
    assert rows["Slant"].value == pytest.approx(20, abs=1)
    assert rows["Baseline slope"].value == pytest.approx(0, abs=0.2)
    assert rows["Middle zone"].value == pytest.approx(66 / PIXELS_PER_MM, abs=0.2)
    assert rows["Word gap"].value == pytest.approx(36 / PIXELS_PER_MM, abs=0.01)
    assert rows["Line spacing"].value == pytest.approx(120 / PIXELS_PER_MM, abs=0.01)
    assert rows["End points"].value == pytest.approx(2 / (64 / PIXELS_PER_MM / 10), rel=0.1)
    assert (rows["Loops"].value, rows["Loop area"].value) == (0, None)


def test_slant_is_independent_of_baseline_slope():
    line = np.pad(draw_parallel_strokes(20, stroke_count=50), 60).astype(np.uint8)
    rotation = cv2.getRotationMatrix2D((line.shape[1] / 2, line.shape[0] / 2), 4, 1)
    rows = build_rows_by_name(
        create_page_layout([[cv2.warpAffine(line, rotation, line.shape[::-1]) > 0]])
    )
    assert rows["Baseline slope"].value == pytest.approx(4, abs=0.3)
    assert rows["Slant"].value == pytest.approx(20, abs=1)


def test_loops_are_measured_in_millimetres():
    rows = build_rows_by_name(create_page_layout([[draw_ellipse(30, 15, angle=70)] * 2]))
    assert rows["Loop area"].value == pytest.approx(np.pi * 30 * 15 / PIXELS_PER_MM**2, rel=0.02)
    assert rows["Loop length"].value == pytest.approx(60 / PIXELS_PER_MM, rel=0.02)
    assert rows["Loop roundness"].value == pytest.approx(0.5, abs=0.02)
    assert rows["Loop lean"].value == pytest.approx(20, abs=1)


def test_unknown_resolution_gives_angles_but_no_lengths():
    page = create_page_layout([[draw_parallel_strokes(20)]], dpi=None)
    rows = build_rows_by_name(page)
    assert rows["Slant"].value == pytest.approx(20, abs=1.5)
    assert all(row.value is None for row in rows.values() if row.measure.unit.length_exponent)
    assert "unknown resolution" in format_table_notes(extract_features([page]))[-1]


@pytest.mark.parametrize(("slant", "position"), [(-10, "below"), (14, "within"), (40, "above")])
def test_position_relative_to_writer_range(slant, position):
    writer = create_page_layout(
        [[draw_parallel_strokes(line_slant, height=60)] for line_slant in (10, 12, 14, 16, 18)]
    )
    row = build_rows_by_name(
        create_page_layout([[draw_parallel_strokes(slant, height=60)]]), writer
    )["Slant"]
    assert (row.writer_low, row.writer_value, row.writer_high) == pytest.approx(
        (10.4, 14, 17.6), abs=1
    )
    assert row.position == position


def test_too_few_lines_give_no_range():
    sample, writer = (
        create_synthetic_handwriting(0, 1),
        create_synthetic_handwriting(0, 2, line_count=2),
    )
    assert all(row.position is None for row in build_rows_by_name(sample, writer).values())
    assert "Add known writing" in " ".join(
        format_table_notes(extract_features([sample]), extract_features([writer]))
    )


def test_fragment_is_excluded_from_writer_range():
    lines = [[draw_parallel_strokes(20)]] * 4 + [[np.ones((4, 4), bool)]]
    assert (
        build_rows_by_name(create_synthetic_handwriting(0, 1), create_page_layout(lines))[
            "Slant"
        ].writer_segment_count
        == 4
    )


def test_out_of_range_line_or_word_raises():
    page = create_synthetic_handwriting(0, 1)
    assert select_line_or_word(page, 1, 2).words == (page.lines[1].words[2],)
    with pytest.raises(WorkbenchError, match="no line 4"):
        select_line_or_word(page, 3)
    with pytest.raises(WorkbenchError, match="no word 4"):
        select_line_or_word(page, 0, 3)


UNIFORM_PERCENTILES = tuple(float(percentile) for percentile in range(100))
SLANT = MEASURES[0]


@pytest.mark.parametrize(
    ("value", "low", "high", "expected_position", "expected_fraction"),
    [
        (50, 25, 74, "within", "50%, common"),
        (50, 41, 60, "within", "20%"),
        (97, 95, 120, "within", "5%, rare"),
        (150, 140, 160, "within", "≤2%, rare"),
        (65, 41, 60, "just above", "20%"),
        (75, 41, 60, "above", "20%"),
        (10, 95, 120, "far below", "5%"),
    ],
)
def test_position_and_population_fraction_text(
    value, low, high, expected_position, expected_fraction
):
    cells = MeasurementRow(SLANT, value, (low + high) / 2, low, high, 8, UNIFORM_PERCENTILES).cells
    assert (cells["Sample is"], cells["Others within"]) == (expected_position, expected_fraction)


@given(st.floats(-50, 150), st.floats(0, 100), st.floats(0, 100))
def test_population_fraction_is_positive_and_monotonic_in_range_width(low, width, extra_width):
    narrow, wide = (
        MeasurementRow(SLANT, low, low, low, low + range_width, 8, UNIFORM_PERCENTILES)
        for range_width in (width, width + extra_width)
    )
    assert 0 < narrow.population_fraction_within <= wide.population_fraction_within <= 1


def test_confounded_measure_is_never_reported_as_rare():
    page = create_page_layout(
        [[draw_parallel_strokes(slant, height=60)] * 2 for slant in (50, 51, 52, 53, 54)],
        spacing=240,
    )
    rows = build_rows_by_name(page, page, include_population=True)
    assert rows["Slant"].is_rare_agreement
    assert rows["Line spacing"].position == "within"
    assert rows["Line spacing"].value > rows["Line spacing"].population_range[1]
    assert rows["Line spacing"].cells["Others within"] == "(paper)"


def test_shorter_sample_has_wider_population_range():
    line_range, page_range = (
        build_rows_by_name(
            create_synthetic_handwriting(0, 1, line_count=line_count), include_population=True
        )["Depth below baseline"].population_range
        for line_count in (1, 8)
    )
    assert line_range[0] < page_range[0] < page_range[1] < line_range[1]
