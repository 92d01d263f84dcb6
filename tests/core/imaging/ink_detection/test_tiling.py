"""Tests of tiling and the coarse pass: they must save work without losing ink."""

import cv2
import numpy as np
import pytest

from tests.helpers import clutter
from tests.helpers.synthetic_note import analyse_pixels, load_note
from workbench.core.imaging.ink_detection import inference
from workbench.core.imaging.ink_detection.network_input import build_network_input, space_to_depth
from workbench.core.imaging.ink_detection.tiling import compute_tiles, find_foreground_cells
from workbench.core.imaging.warping import WarpedImage


def create_noisy_background(shape, noise_std, mean_level=230):
    return (
        np.random.default_rng(0).normal(mean_level, noise_std, shape).clip(0, 255).astype(np.uint8)
    )


@pytest.mark.parametrize("seed", range(20))
def test_each_foreground_cell_is_in_exactly_one_tile(seed):
    rng = np.random.default_rng(seed)
    foreground_cells = rng.random(rng.integers(1, 120, 2)) < rng.choice([0, 0.002, 0.05])
    for x, y, width, height in rng.integers(0, 60, (seed % 5, 4)):
        foreground_cells[y : y + height, x : x + width] = True
    tile_counts = np.zeros(foreground_cells.shape, int)
    for tile, padded_tile in compute_tiles(foreground_cells):
        tile_counts[tile.slices] += 1
        assert padded_tile.intersect(tile) == tile
        assert tile_counts[padded_tile.slices].shape == (padded_tile.height, padded_tile.width)
    assert (tile_counts[foreground_cells] == 1).all()
    assert tile_counts.max() <= 1


def test_paragraph_is_one_tile_separate_from_edge_shadow():
    foreground_cells = np.zeros((110, 80), bool)
    foreground_cells[:, 0] = foreground_cells[-1] = True
    foreground_cells[10:40, 10:70] = np.arange(30)[:, None] % 4 < 3
    boxes = [tile for tile, _ in compute_tiles(foreground_cells)]
    assert (10, 10, 60, 30) in boxes
    assert sum(box.width * box.height for box in boxes) < 0.3 * foreground_cells.size


@pytest.mark.parametrize("noise_std", [0, 2, 5])
def test_foreground_excludes_grain_and_speck_but_includes_faint_stroke(noise_std):
    gray = create_noisy_background((320, 320), noise_std)
    gray[40:42, 40:42] = 0
    assert not find_foreground_cells(build_network_input(gray)).any()
    gray -= cv2.circle(np.zeros_like(gray), (200, 200), 12, 14 + 3 * noise_std, 2)
    assert find_foreground_cells(build_network_input(gray))[11:14, 11:14].sum() >= 4


def test_faint_pencil_on_noisy_paper_is_detected_below_black_print():
    strokes = (np.median(load_note()) - load_note()).clip(0)
    pencil = create_noisy_background(load_note().shape, 2) - (30 * strokes / strokes.max()).astype(
        np.uint8
    )
    header = clutter.draw_machine_print(
        (400, load_note().shape[1]), clutter.FORM_TEXT, "DejaVu Sans"
    )
    page = analyse_pixels(
        np.vstack(
            [clutter.overprint_mask(create_noisy_background(header.shape, 2), header), pencil]
        )
    )
    assert len(page.page_layout.lines) == 3


def test_space_to_depth_channel_order():
    image = np.arange(1, 9, dtype=np.uint8).reshape(2, 2, 2)
    assert space_to_depth(image)[:, 0, 0].tolist() == [0, 0, 0, 1, 0, 0, 0, 5]
    assert space_to_depth(image)[:, 0, 1].tolist() == [0, 0, 2, 0, 0, 0, 6, 0]


def test_confident_form_needs_one_network_pass(monkeypatch):
    network_inputs, predict_ink = [], inference.predict_ink
    monkeypatch.setattr(
        inference, "predict_ink", lambda image: network_inputs.append(image) or predict_ink(image)
    )
    header = clutter.draw_machine_print(
        (900, load_note().shape[1]), clutter.FORM_TEXT * 4, "DejaVu Sans"
    )
    page = analyse_pixels(
        np.vstack(
            [clutter.overprint_mask(create_noisy_background(header.shape, 0), header), load_note()]
        )
    )
    assert page.preprocessed.prediction.handwriting_fraction < 0.6
    assert (len(page.page_layout.lines), len(network_inputs)) == (3, 1)


def test_coarse_pass_matches_full_resolution_on_clean_page(monkeypatch):
    pixels = np.vstack([load_note()] * 3)
    coarse_page = analyse_pixels(pixels)
    monkeypatch.setattr(inference, "_MIN_COARSE_PASS_PIXELS", pixels.size)
    full_resolution_page = analyse_pixels(pixels)
    assert (
        coarse_page.preprocessed.prediction.logits.pixels.size
        < full_resolution_page.preprocessed.prediction.logits.pixels.size * 0.6
    )
    assert len(coarse_page.page_layout.lines) == 9
    assert (
        coarse_page.ink.handwriting_mask ^ full_resolution_page.ink.handwriting_mask
    ).sum() < full_resolution_page.ink.handwriting_mask.sum() / 500


def test_coarse_pass_removes_rules():
    unruled_page = analyse_pixels(np.vstack([load_note()] * 3))
    ruled_page = analyse_pixels(clutter.CLUTTER_GENERATORS["black rules"](unruled_page.scan.pixels))
    assert (
        ruled_page.preprocessed.prediction.logits.pixels.shape
        == unruled_page.preprocessed.prediction.logits.pixels.shape
    )
    assert max(clutter.compute_ink_error_rates(unruled_page, ruled_page)) < 0.02


def test_coarse_pass_keeps_small_handwriting():
    small_note = cv2.resize(load_note(), None, fx=0.55, fy=0.55, interpolation=cv2.INTER_AREA)
    small_note = cv2.copyMakeBorder(
        small_note, 0, 0, 0, len(load_note()[0]) - len(small_note[0]), cv2.BORDER_REPLICATE
    )
    page = analyse_pixels(np.vstack([load_note(), load_note(), small_note]))
    assert (
        page.ink.handwriting_mask[-len(small_note) :].sum()
        > 0.98 * (page.ink.pixel_classes[-len(small_note) :] > 0).sum()
    )


@pytest.mark.parametrize("degrees", [0, 90, 17])
def test_point_sampling_matches_full_warp(degrees):
    coarse_image = WarpedImage(create_noisy_background((30, 40), 50, 128), np.diag([0.5, 0.5, 1]))
    transform = WarpedImage(np.zeros((60, 80), np.uint8), np.eye(3)).rotate(degrees).transform
    y, x = np.nonzero(warped := coarse_image.warp_to(transform, cv2.INTER_NEAREST))
    assert np.mean(coarse_image.sample_in_transform(transform, x, y) == warped[y, x]) > 0.99


def test_large_foreground_is_divided_into_bounded_tiles():
    tiles = [tile for tile, _ in compute_tiles(np.ones((300, 230), bool))]
    assert sum(tile.width * tile.height for tile in tiles) == 300 * 230
    assert max(max(tile.width, tile.height) for tile in tiles) == 100
