import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from tests.helpers.shapes import (
    create_page_layout,
    draw_ellipse,
    draw_parallel_strokes,
    draw_strokes,
)
from workbench.core.features import edges, texture
from workbench.core.features import gsc as grid
from workbench.core.features.comparison_table import build_measurement_rows
from workbench.core.features.contour_angles import compute_contour_angles
from workbench.core.features.extraction import extract_features
from workbench.core.features.loops import find_loops
from workbench.core.features.skeleton import compute_skeleton
from workbench.core.features.slant_baseline import estimate_slant, find_zones
from workbench.core.features.word_features import compute_word_features

CROSS = draw_strokes(101, 101, [(50, 10), (50, 90)], [(10, 50), (90, 50)])
TEE = draw_strokes(101, 101, [(10, 10), (90, 10)], [(50, 10), (50, 90)])
nonempty_masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=24)).filter(np.any)


def test_median_filter_keeps_stroke_and_removes_speck():
    ink = np.zeros((20, 20), bool)
    ink[:, 5:10] = ink[3, 15] = True
    assert np.array_equal(np.flatnonzero(edges.apply_median_filter(ink).any(axis=0)), range(5, 10))


def test_sobel_edges_of_rectangle_are_its_border():
    edge_mask = edges.detect_sobel_edges(np.ones((10, 20), bool))
    assert edge_mask.sum() == 2 * 10 + 2 * 20 - 4
    assert not edge_mask[1:-1, 1:-1].any()


@pytest.mark.parametrize("bin_count", edges.DIRECTION_BIN_COUNTS)
@pytest.mark.parametrize(
    ("end", "angle"), [((90, 50), 0), ((90, 10), 45), ((50, 10), 90), ((10, 10), 135)]
)
def test_straight_edge_fills_one_direction_bin(bin_count, end, angle):
    counts = edges.count_edge_directions(
        draw_strokes(101, 101, [(50, 50), end], pen_width=1), bin_count
    )
    assert len(counts) == bin_count
    assert np.flatnonzero(counts).tolist() == [bin_count * angle // 180]


def test_edge_rose_is_uniform_for_rings_and_peaks_at_stroke_slant():
    ring_histogram = sum(
        edges.compute_edge_rose(draw_ellipse(radius, radius)) for radius in np.linspace(20, 40, 14)
    )
    assert edges.normalize_histogram(ring_histogram) == pytest.approx([1 / 18] * 18, rel=0.15)
    for slant in (-20, 10, 30):
        assert (
            10 * edges.compute_edge_rose(draw_parallel_strokes(slant, height=60)).argmax()
            == 90 - slant
        )


def test_hinges_of_rectangle_are_sides_and_corners():
    hinges = edges.compute_edge_hinges(np.ones((40, 80), bool))
    right_bin, up_bin, left_bin, down_bin = 0, 4, 8, 12
    assert hinges.counts[right_bin, left_bin] > hinges.counts[up_bin, down_bin] > 50
    assert hinges.points[hinges.bin_indices == right_bin * 16 + down_bin].tolist() == [[0, 0]]
    assert hinges.points[hinges.bin_indices == up_bin * 16 + left_bin].tolist() == [[79, 39]]
    assert not np.tril(hinges.counts).any()


def test_contour_angles_distinguish_straight_from_round():
    straight_histogram, round_histogram = (
        compute_contour_angles(draw_parallel_strokes(height=200)),
        compute_contour_angles(draw_ellipse(8, 8)),
    )
    assert straight_histogram.shape == (36,)
    assert straight_histogram.sum() == pytest.approx(1)
    assert straight_histogram.max() > 0.9
    assert round_histogram.max() < 0.2


def test_run_lengths_of_stripes():
    ink = np.tile([True] * 3 + [False] * 7, (5, 4))
    runs = texture.compute_run_lengths(ink)
    lengths = {
        run_type: {length + 1: count for length, count in enumerate(counts) if count}
        for run_type, counts in vars(runs).items()
    }
    assert lengths == {
        "ink_across": {3: 20},
        "paper_across": {7: 15},
        "ink_down": {5: 12},
        "paper_down": {},
    }


def test_autocorrelation_peaks_at_stroke_spacing():
    overlaps = texture.count_row_overlaps(draw_parallel_strokes(pitch=24, stroke_count=8))
    assert overlaps[24] / overlaps[0] == pytest.approx(7 / 8)
    assert overlaps[12] == 0


def test_entropy_and_regional_information_at_half_density():
    halves = np.zeros((16, 16), bool)
    halves[:, :8] = True
    assert texture.compute_entropy(halves) == pytest.approx((1, 1), abs=1e-6)
    assert texture.compute_entropy(np.tile([True, False], (16, 8))) == pytest.approx(
        (1, 0), abs=1e-6
    )


def test_hu_moments_under_scale_rotation_and_reflection():
    shape = draw_strokes(90, 90, [(10, 10), (10, 80), (50, 80)], [(10, 40), (30, 30)])
    moments = texture.compute_hu_moments(shape)
    transformed = np.kron(np.rot90(shape), np.ones((2, 2), bool))
    assert texture.compute_hu_moments(transformed) == pytest.approx(moments, rel=0.01)
    assert texture.compute_hu_moments(shape[:, ::-1])[6] == pytest.approx(-moments[6])
    disc_moments = texture.compute_hu_moments(draw_ellipse(0.1, 0.1, pen_width=40))
    assert disc_moments[0] == pytest.approx(1 / (2 * np.pi), rel=0.01)


def test_ring_has_one_loop_of_known_size():
    (loop,) = find_loops(draw_ellipse(20, 20))
    assert loop.area == pytest.approx(np.pi * 20**2, rel=0.01)
    assert loop.center == pytest.approx((50, 50))
    assert loop.mean_radius == pytest.approx(20, abs=1)
    assert loop.perimeter == pytest.approx(2 * np.pi * 20, rel=0.1)
    assert loop.roundness == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("angle", [10, 60, 90, 135])
def test_ellipse_loop_has_expected_axes(angle):
    (loop,) = find_loops(draw_ellipse(30, 15, angle))
    assert (loop.angle, loop.length, loop.width) == pytest.approx((angle, 60, 30), abs=1)


def test_open_ring_and_small_hole_are_not_loops():
    open_ring = draw_ellipse()
    open_ring[48:52, 50:] = False
    assert find_loops(open_ring) == find_loops(draw_ellipse(1, 1)) == ()


@pytest.mark.parametrize(
    ("shape", "ends", "junctions"),
    [
        (CROSS, 4, 1),
        (draw_strokes(101, 101, [(20, 10), (80, 90)], [(80, 10), (20, 90)], pen_width=7), 4, 1),
        (TEE, 3, 1),
        (draw_ellipse(), 0, 0),
        (draw_parallel_strokes(20), 16, 0),
    ],
)
def test_skeleton_end_point_and_junction_counts(shape, ends, junctions):
    skeleton = compute_skeleton(shape)
    assert (len(skeleton.end_points), len(skeleton.junctions)) == (ends, junctions)


def test_cross_junction_is_at_center():
    assert compute_skeleton(CROSS).junctions[0] == pytest.approx((50, 50), abs=1)


def test_spurs_and_ink_voids_create_no_branches():
    stroke = np.zeros((30, 200), bool)
    stroke[10:19] = stroke[6:10, 100:103] = True
    stroke[13:15, 50:52] = False
    skeleton = compute_skeleton(stroke)
    assert (len(skeleton.end_points), len(skeleton.junctions)) == (2, 0)
    assert (skeleton.length, skeleton.stroke_width) == pytest.approx((200, 9), rel=0.08)


@pytest.mark.parametrize("degrees", [-30, -5, 0, 4, 20, 45])
def test_slant_equals_shear_angle(degrees):
    assert estimate_slant(draw_parallel_strokes(degrees, height=60)) == pytest.approx(
        degrees, abs=1
    )


@pytest.mark.parametrize("slope", [0, 3, -2])
def test_zones_with_ascenders_and_descenders(slope):
    line = np.zeros((200, 1400), np.uint8)
    for index, x in enumerate(range(10, 1390, 15)):
        line[60 if index % 7 == 0 else 90 : 145 if index % 9 == 0 else 120, x : x + 4] = 1
    line[70:73, 300:700] = 1
    shear_matrix = np.array([[1, 0, 0], [-np.tan(np.radians(slope)), 1, 10 * slope]])
    zones = find_zones(cv2.warpAffine(line, shear_matrix, (1400, 220), flags=cv2.INTER_NEAREST) > 0)
    boundaries = np.array([zones.top, zones.midline, zones.baseline, zones.bottom]) - 10 * slope
    assert boundaries == pytest.approx([60, 90, 120, 145], abs=2)
    assert zones.slope == pytest.approx(slope, abs=0.2)


def test_gsc_of_vertical_strokes():
    features = grid.compute_gsc(draw_parallel_strokes(height=120))
    assert features.vector.shape == (512,)
    assert set(np.argsort(features.gradient.sum(axis=(0, 1)))[-2:]) == {0, 6}
    top_indices = np.argsort(features.structural.sum(axis=(0, 1)))[-2:]
    assert {grid.STRUCTURAL_NAMES[index] for index in top_indices} == {"left edge", "right edge"}
    concavity = dict(zip(grid.CONCAVITY_NAMES, features.concavity.sum(axis=(0, 1)), strict=True))
    assert concavity["long upright stroke"] > 10 > concavity["long level stroke"] == 0


@pytest.mark.parametrize(
    ("quarter_turns", "name"), list(enumerate(["up", "left", "down", "right"]))
)
def test_gsc_concavity_direction(quarter_turns, name):
    cup = np.zeros((24, 24), bool)
    cup[:, :4] = cup[:, -4:] = cup[-4:] = True
    concavities = grid.compute_gsc(np.rot90(cup, quarter_turns)).concavity.sum(axis=(0, 1))[3:]
    assert [grid.CONCAVITY_NAMES[3 + index] for index in np.flatnonzero(concavities)] == [
        f"open {name}"
    ]


@pytest.mark.parametrize("rounding_direction", [-np.inf, np.inf])
def test_gsc_is_robust_to_arctan_rounding(monkeypatch, rounding_direction):
    diagonals = draw_strokes(101, 101, [(10, 10), (90, 90)], [(10, 90), (90, 10)])
    expected, arctan2 = grid.compute_gsc(diagonals).vector, np.arctan2
    monkeypatch.setattr(
        np,
        "arctan2",
        lambda *args, **kwargs: np.nextafter(arctan2(*args, **kwargs), rounding_direction),
    )
    assert np.array_equal(grid.compute_gsc(diagonals).vector, expected)


def test_gsc_grid_has_equal_ink_mass():
    ink = np.zeros((40, 400), bool)
    ink[:, :60] = ink[:, 380:] = True
    rows, columns = grid.compute_equal_mass_grid(ink)
    assert columns.tolist() == [0, 20, 40, 60, 400]
    assert rows.tolist() == [0, 10, 20, 30, 40]


def test_word_features_match_published_definitions():
    word = np.zeros((60, 140), bool)
    word[5:55, 10:16] = word[40:46, 10:130] = word[20:55, 70:76] = True
    features = {name: values[0] for name, values in compute_word_features(word).items()}
    assert (features["length"], features["height"], features["area"]) == (120, 50, 6000)
    assert features["aspect ratio"] == 2.4
    assert features["slope"] == pytest.approx(np.degrees(np.arctan(50 / 120)))
    assert (features["height above the baseline"], features["height below the baseline"]) == (
        36,
        13,
    )
    assert (features["ascender line"], features["descender line"]) == (48, 4)
    assert (features["end points"], features["junctions"], features["loops"]) == (5, 2, 0)
    assert features["junction distance"] == pytest.approx(60, abs=2)
    assert features["junction angle"] == pytest.approx(0, abs=2)


@given(nonempty_masks)
def test_features_are_finite_and_fixed_length_for_any_mask(ink):
    vector = np.concatenate(list(compute_word_features(ink).values()))
    assert vector.shape == (404,)
    assert np.isfinite([*vector, *grid.compute_gsc(ink).vector, *compute_contour_angles(ink)]).all()
    values = [
        row.value for row in build_measurement_rows(extract_features([create_page_layout([[ink]])]))
    ]
    assert np.isfinite([value for value in values if value is not None]).all()


@given(nonempty_masks, st.integers(1, 9), st.integers(1, 9))
def test_word_features_are_invariant_to_padding(ink, top_padding, right_padding):
    unpadded, padded = (
        compute_word_features(ink),
        compute_word_features(np.pad(ink, ((top_padding, 0), (2, right_padding)))),
    )
    assert unpadded and unpadded.keys() == padded.keys()
    assert all(np.array_equal(unpadded[name], padded[name]) for name in unpadded)
