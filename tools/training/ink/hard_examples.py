"""Hard examples for fine-tuning the ink network."""

import cv2
import numpy as np

from tools.training.ink import canvas, clutter
from tools.training.ink.canvas import LAYER_SIZE_PX, Rng, choose_random, sample_log_uniform
from tools.training.ink.handwriting import generate_signature, render_pen_stroke
from tools.training.ink.page_synthesis import MARK, PRINT, TrainingPage, generate_page
from tools.training.ink.word_images import TextLayout, TrainingAssets, render_lines
from workbench.core.utils.arrays import Array


def generate_hard_page(assets: TrainingAssets, rng: Rng) -> TrainingPage:
    """Return a page that oversamples neat writing, wide signatures and overprinting."""
    variant = rng.random()
    if variant < 0.2:
        return generate_page(assets, rng, 1, _generate_neat_handwriting)
    if variant < 0.24:
        return generate_page(assets, rng, 1, _generate_wide_signature)
    if variant < 0.34:
        return generate_page(
            assets, rng, 1, overlay=(MARK, clutter.generate_guilloche(assets, rng))
        )
    if variant < 0.41:
        return generate_page(assets, rng, 1, overlay=(PRINT, clutter.generate_stamp(assets, rng)))
    # Keeps the proportion of pages without handwriting about the same as in the main stage.
    return generate_page(assets, rng, 0.42)


def _generate_neat_handwriting(
    assets: TrainingAssets, rng: Rng, degrees: float
) -> tuple[Array, float]:
    """Return small, level writing in a broad pen, which most resembles machine print."""
    word_set, letter_size = (
        choose_random(rng, assets.csafe_writers),
        sample_log_uniform(rng, 28, 70),
    )
    text_layout = TextLayout(
        letter_size,
        line_spacing=rng.uniform(1.5, 4),
        word_gap=rng.uniform(0.4, 1.2),
        max_lines=choose_random(rng, (1, 99, 99)),
        degrees=degrees,
        shear=rng.normal(0, 0.12),
        stretch=rng.uniform(0.8, 1.2),
    )
    layer = render_lines(word_set, text_layout, rng)
    if word_set.is_skeleton:
        return render_pen_stroke(
            layer * np.float32(word_set.letter_size / letter_size), rng, 1.5 * letter_size
        ), letter_size
    sigma = letter_size * rng.uniform(0.015, 0.045)
    layer = canvas.blur_layer(layer.clip(0, 0.7), sigma)
    return ((layer - rng.uniform(0.08, 0.2)) * rng.uniform(4, 10)).clip(0, 1), letter_size


def _generate_wide_signature(
    assets: TrainingAssets, rng: Rng, degrees: float
) -> tuple[Array, None]:
    scale_x, scale_y = rng.uniform(1, 2), rng.uniform(0.6, 1.1)
    matrix = np.array(
        [
            [scale_x, 0, (1 - scale_x) * LAYER_SIZE_PX / 2],
            [0, scale_y, (1 - scale_y) * LAYER_SIZE_PX / 2],
        ]
    )
    layer = cv2.warpAffine(
        generate_signature(assets, rng, 0), matrix, (LAYER_SIZE_PX, LAYER_SIZE_PX)
    )
    return canvas.rotate_layer(layer, degrees + rng.normal(0, 10)), None
