"""Generators of handwriting layers: CSAFE words, restroked fonts and synthetic signatures."""

import cv2
import numpy as np
from scipy.interpolate import CubicSpline

from tools.training.ink import canvas
from tools.training.ink.canvas import (
    LAYER_SIZE_PX,
    Rng,
    choose_random,
    generate_noise,
    sample_log_uniform,
)
from tools.training.ink.word_images import TextLayout, TrainingAssets, render_lines
from workbench.core.utils.arrays import Array


def generate_handwriting(
    assets: TrainingAssets, rng: Rng, degrees: float
) -> tuple[Array, float | None]:
    """Return a handwriting layer and its letter size, which is None for a signature."""
    variant = rng.random()
    if variant < 0.13:
        return _apply_ink_texture(generate_signature(assets, rng, degrees), rng), None
    is_font = variant < 0.46
    word_set = choose_random(rng, assets.handwriting_fonts if is_font else assets.csafe_writers)
    letter_size = (
        58 * 2 ** rng.normal(0, 0.45) if rng.random() < 0.6 else sample_log_uniform(rng, 20, 260)
    )
    letter_size = float(np.clip(letter_size, 20, 260))
    is_page = rng.random() < 0.55
    text_layout = TextLayout(
        letter_size,
        line_spacing=sample_log_uniform(rng, 1.0, 3.0),
        word_gap=sample_log_uniform(rng, 0.25, 1.2),
        max_lines=99 if is_page else int(rng.integers(1, 4)),
        max_words=99 if rng.random() < (0.8 if is_page else 0.3) else int(rng.integers(1, 5)),
        baseline_jitter=rng.uniform(0, 0.1),
        degrees=degrees + rng.normal(0, 1.5),
        shear=float(np.clip(rng.normal(0.08, 0.25), -0.4, 0.9)),
        stretch=sample_log_uniform(rng, *((0.7, 1.35) if rng.random() < 0.82 else (1.3, 2.3))),
    )
    layer = render_lines(word_set, text_layout, rng)
    if is_font:
        distortion_scale = letter_size * rng.uniform(0.45, 0.9)
        layer = canvas.distort_elastically(
            layer, rng, distortion_scale, distortion_scale * rng.uniform(0.08, 0.15)
        )
    if word_set.is_skeleton:
        layer = render_pen_stroke(
            layer * np.float32(word_set.letter_size / letter_size),
            rng,
            letter_size,
            letter_size / word_set.letter_size,
        )
    elif rng.random() < 0.4:
        layer = _broaden_strokes(layer, rng, letter_size)
    return _apply_ink_texture(layer, rng), letter_size


def render_pen_stroke(path: Array, rng: Rng, letter_size: float, zoom: float = 1) -> Array:
    """Stroke `path`, which has one unit of ink per pixel of length, with a round or broad nib."""
    width = max(2.0, 1.6 * zoom, letter_size * sample_log_uniform(rng, 0.025, 0.17))
    sigma = width / 2.4
    layer = canvas.blur_layer(path, sigma) * np.float32(sigma * 2.5)
    layer *= 1 + rng.uniform(0, 0.16) * generate_noise(rng, letter_size / 2)
    layer = ((layer - 0.48) * max(1.5, sigma * rng.uniform(0.8, 1.6)) + 0.5).clip(0, 1)
    layer *= layer > 0.05
    return (
        _broaden_strokes(layer, rng, letter_size)
        if width < 0.07 * letter_size and rng.random() < 0.3
        else layer
    )


def _broaden_strokes(layer: Array, rng: Rng, letter_size: float) -> Array:
    """Simulate a marker, a chisel nib, or a flexible nib that widens on downstrokes."""
    kernel_size = int(letter_size * rng.uniform(0.02, 0.11)) + 2
    if rng.random() < 0.5:
        kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (kernel_size, kernel_size))
        return cv2.dilate((layer * 1.4).clip(0, 1), kernel)
    kernel = np.ones((1, kernel_size)) if rng.random() < 0.5 else np.eye(kernel_size)[::-1]
    swell = (generate_noise(rng, letter_size / 2) + rng.uniform(0.3, 2)).clip(0, 1)
    dilated = cv2.dilate(layer, kernel.astype(np.uint8))
    return np.maximum(layer * rng.uniform(0.6, 1), dilated * swell)


def _apply_ink_texture(layer: Array, rng: Rng) -> Array:
    variant = rng.random()
    if variant < 0.15:  # Pencil, or a skipping ballpoint.
        return layer * (
            0.75 + rng.uniform(0.1, 0.35) * generate_noise(rng, rng.uniform(1, 3))
        ).clip(0, 1)
    if variant < 0.4:  # Uneven ink flow.
        return layer * (0.85 + 0.2 * generate_noise(rng, rng.uniform(10, 90))).clip(0.35, 1)
    return (layer * 1.5).clip(0, 1) if variant < 0.6 else layer


def generate_signature(assets: TrainingAssets, rng: Rng, degrees: float) -> Array:
    """Return a scrawl or a name, with large initial loops and a terminal flourish."""
    letter_size, image = sample_log_uniform(rng, 35, 170), canvas.create_blank_image()
    start = np.array([rng.uniform(0, 200), rng.uniform(150, 380)])
    has_name = rng.random() < 0.4
    position = start.copy()
    for _ in range(rng.integers(1, 4)):
        points = []
        for step in range(rng.integers(4, 9) if has_name else rng.integers(7, 24)):
            is_large = step < 4 or rng.random() < 0.15
            amplitude = letter_size * (
                rng.uniform(0.5, 1.7) if is_large else rng.uniform(0.05, 0.4)
            )
            position[0] += letter_size * rng.uniform(0.02, 0.3)
            rise = amplitude * (-1 if step % 2 else 0.5)
            points.append(position + np.array([rng.normal(0, 0.4) * amplitude - 0.3 * rise, rise]))
        if rng.random() < 0.6:
            for _ in range(rng.integers(1, 4)):
                flourish_x = rng.uniform(start[0] - letter_size, position[0] + 2 * letter_size)
                points.append(
                    np.array([flourish_x, position[1] + letter_size * rng.normal(0.4, 0.5)])
                )
        if rng.random() < 0.2:  # A loop around the whole name.
            angles = rng.uniform(0, 7) + np.arange(rng.integers(4, 10)) * choose_random(
                rng, (1, -1)
            )
            radii = np.array(
                [
                    (position[0] - start[0]) / 2 + letter_size / 2,
                    letter_size * rng.uniform(0.5, 1.2),
                ]
            )
            ring = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.normal(
                1, 0.1, (len(angles), 2)
            )
            points += list((start + position) / 2 + radii * ring)
        steps = np.hypot(*np.diff(points, axis=0).T) ** 0.4 + 0.01
        times = np.concatenate([[0], np.cumsum(steps)])
        curve = CubicSpline(times, points, bc_type="natural")
        canvas.draw_polyline(image, curve(np.linspace(0, times[-1], 20 * len(points))), 1)
    if rng.random() < 0.25:  # An underline.
        ends = np.array([start, position + np.array([2 * letter_size, 0])])
        canvas.draw_polyline(
            image, ends + letter_size * rng.normal((0, 0.6), (0.5, 0.25), (2, 2)), 1
        )
    path = canvas.to_coverage(image) * np.float32(0.8)
    if has_name:
        word_set = choose_random(
            rng,
            [
                word_set
                for word_set in assets.csafe_writers + assets.handwriting_fonts
                if word_set.is_skeleton
            ],
        )
        name_layer = render_lines(word_set, TextLayout(letter_size, 2, 0.4, 1, 2, shear=0.3), rng)
        row_weights = name_layer.sum(axis=1) + 1e-6
        shift = int(start[1] - np.average(np.arange(LAYER_SIZE_PX), weights=row_weights))
        path = np.maximum(
            path,
            np.roll(name_layer, shift, axis=0) * np.float32(word_set.letter_size / letter_size),
        )
    path = canvas.rotate_layer(
        canvas.distort_elastically(path, rng, letter_size, letter_size / 30),
        degrees + rng.normal(8, 12),
    )
    return render_pen_stroke(path, rng, min(letter_size, 60))
