"""Composition of layers into one synthetic training page with its targets."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from tools.training.ink import canvas, clutter
from tools.training.ink.canvas import LAYER_SIZE_PX, Rng, generate_noise, sample_log_uniform
from tools.training.ink.capture import simulate_capture
from tools.training.ink.handwriting import generate_handwriting
from tools.training.ink.scenes import generate_scene
from tools.training.ink.word_images import TrainingAssets
from workbench.core.imaging.ink_detection.network_input import build_network_input
from workbench.core.utils.arrays import Array, Pixels

HANDWRITING, RULE, PRINT, MARK = range(4)
LOSS_POINT_COUNT = 4096
"""Number of pixels at which the loss is evaluated, sampled mostly from dark pixels."""


@dataclass(frozen=True)
class TrainingPage:
    """A network input with its training targets."""

    image: Pixels
    """Shape (2, 256, 256), from `build_network_input`."""
    points: Array
    """Flat indices of the pixels at which the loss is evaluated."""
    labels: Pixels
    """The class of each of `points`."""
    weight: float
    """Loss weight; below 1 for a sparse page."""
    orientation_mask: Array
    """Shape (16, 16): the cells that contribute to the orientation loss."""
    log2_size: float
    """Base-2 logarithm of the letter size divided by 27 network pixels."""
    size_mask: Array
    """Shape (16, 16): the cells that contribute to the size loss."""


class _PageCompositor:
    """Accumulates a page's reflectance and the light absorbed by each class."""

    def __init__(self, rng: Rng) -> None:
        self.reflectance = np.full(
            (LAYER_SIZE_PX, LAYER_SIZE_PX),
            1 if rng.random() < 0.4 else rng.uniform(0.85, 1),
            np.float32,
        )
        if rng.random() < 0.35:  # Grain and stains.
            self.reflectance *= 1 - rng.uniform(0, 0.03) * generate_noise(
                rng, sample_log_uniform(rng, 1.5, 12)
            )
            stains = generate_noise(rng, sample_log_uniform(rng, 15, 200)) - rng.uniform(0.5, 2)
            self.reflectance *= 1 - rng.uniform(0, 0.2) * (
                stains * sample_log_uniform(rng, 0.5, 6)
            ).clip(0, 1)
        self.class_absorption = np.zeros((4, LAYER_SIZE_PX, LAYER_SIZE_PX), np.float32)

    def add_layer(self, class_index: int, layer: Array, opacity: float) -> None:
        layer = layer * np.float32(opacity)
        self.reflectance *= 1 - layer
        np.maximum(
            self.class_absorption[class_index], layer, out=self.class_absorption[class_index]
        )

    def overlay_scene(self, alpha: Array, scene: Array) -> None:
        self.reflectance += alpha * (scene - self.reflectance)
        self.class_absorption *= 1 - alpha
        self.class_absorption[MARK] += 0.3 * alpha


def generate_page(
    assets: TrainingAssets,
    rng: Rng,
    handwriting_probability: float = 0.63,
    generate_writing: Callable[
        [TrainingAssets, Rng, float], tuple[Array, float | None]
    ] = generate_handwriting,
    overlay: tuple[int, Array] | None = None,
) -> TrainingPage:
    """Return a random page that has handwriting with `handwriting_probability`.

    `overlay` is an optional (class, layer) pair to draw over the handwriting.
    """
    page = _PageCompositor(rng)
    contrast = rng.uniform(0.5, 0.97) if rng.random() < 0.75 else sample_log_uniform(rng, 0.12, 0.5)
    has_handwriting = rng.random() < handwriting_probability
    is_level = rng.random() < (0.88 if has_handwriting else 0.7)
    degrees = rng.normal(0, 2) if is_level else rng.uniform(-45, 45)
    letter_size = None
    if has_handwriting:
        layer, letter_size = generate_writing(assets, rng, degrees)
        page.add_layer(HANDWRITING, layer, contrast)
    if overlay:
        page.add_layer(*overlay, min(0.95, contrast * rng.uniform(0.3, 1.2)))
    orientation_mask = page.class_absorption[HANDWRITING] * (letter_size is not None)
    if not has_handwriting and rng.random() < 0.3:
        page.overlay_scene(np.ones_like(page.reflectance), generate_scene(rng))
    else:
        if rng.random() < (0.35 if has_handwriting else 0.68):
            orientation_mask = orientation_mask + _add_print(page, assets, rng, degrees, contrast)
        _add_clutter(page, assets, rng, degrees, contrast, 0.65 if has_handwriting else 1.5)
        if rng.random() < 0.1:
            off_page_mask = (rng.uniform(260, 450) < canvas.ROWS).astype(np.float32)
            off_page_mask = canvas.rotate_layer(
                off_page_mask, 90 * rng.integers(4) + degrees, cv2.BORDER_REPLICATE
            )
            page.overlay_scene(off_page_mask, generate_scene(rng) * rng.uniform(0.2, 1))
            orientation_mask *= 1 - off_page_mask
    gray = simulate_capture(page.reflectance, rng, contrast, letter_size or 50)
    # A negative is labelled as having no handwriting, because inference inverts it first.
    if rng.random() < 0.025:
        gray, page.class_absorption[:], orientation_mask[:] = 255 - gray, 0, 0
    image = build_network_input(gray)
    class_absorption = np.stack([_downsample_layer(layer, 2) for layer in page.class_absorption])
    points, labels, weight = _sample_targets(image[1], class_absorption, contrast, rng)
    orientation_cells = (_downsample_layer(orientation_mask, 32) > 0.015 * contrast) & (
        abs(degrees) < 25
    )
    size_mask = (_downsample_layer(class_absorption[HANDWRITING], 16) > 0.015 * contrast) & (
        letter_size is not None
    )
    return TrainingPage(
        image,
        points,
        labels,
        weight,
        orientation_cells,
        np.log2((letter_size or 54) / 54),
        size_mask,
    )


def _downsample_layer(layer: Array, factor: int) -> Array:
    return cv2.resize(layer, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _sample_clutter_opacity(rng: Rng, contrast: float) -> float:
    """Return an opacity: usually at least about `contrast`, otherwise a fraction of it."""
    return (
        rng.uniform(contrast * 0.8, 0.98) if rng.random() < 0.6 else rng.uniform(0.2, 1) * contrast
    )


def _add_print(
    page: _PageCompositor, assets: TrainingAssets, rng: Rng, degrees: float, contrast: float
) -> Array:
    layer = clutter.generate_machine_print(assets, rng, degrees)
    if rng.random() < 0.25:
        layer += canvas.remove_overlapping(
            clutter.generate_machine_print(assets, rng, degrees), layer, 8
        )
    if rng.random() < 0.75:
        layer = canvas.remove_overlapping(
            layer, page.class_absorption[HANDWRITING] / contrast, int(rng.integers(24))
        )
    # Handwriting over print seldom crosses dense text.
    elif page.class_absorption[HANDWRITING].any():
        layer = canvas.remove_overlapping(
            layer, (generate_noise(rng, 150) > 0.2).astype(np.float32), 0
        )
    page.add_layer(PRINT, layer.clip(0, 1), _sample_clutter_opacity(rng, contrast))
    return page.class_absorption[PRINT]


def _add_clutter(
    page: _PageCompositor,
    assets: TrainingAssets,
    rng: Rng,
    degrees: float,
    contrast: float,
    rate_multiplier: float,
) -> None:
    handwriting_layer = page.class_absorption[HANDWRITING] / contrast
    if rng.random() < (0.48 if handwriting_layer.any() else 0.3):
        opacity = (
            _sample_clutter_opacity(rng, contrast)
            if rng.random() < 0.6
            else contrast * rng.uniform(0.15, 0.7)
        )
        page.add_layer(RULE, clutter.generate_rules(rng, degrees), opacity)
    if rng.random() < 0.1 * rate_multiplier:
        page.add_layer(
            PRINT,
            clutter.generate_stamp(assets, rng),
            _sample_clutter_opacity(rng, contrast) * rng.uniform(0.6, 1),
        )
    for generator, probability in clutter.MARK_GENERATORS:
        if rng.random() < probability * rate_multiplier:
            layer, opacity = generator(assets, rng), _sample_clutter_opacity(rng, contrast)
            if (
                generator
                in (clutter.generate_guilloche, clutter.generate_shading, clutter.generate_icons)
                and handwriting_layer.any()
            ):
                if rng.random() < 0.65:
                    opacity = contrast * rng.uniform(0.15, 0.65)
                else:
                    layer = canvas.remove_overlapping(layer, handwriting_layer, 10)
            elif (
                generator
                in (clutter.generate_chart, clutter.generate_barcode, clutter.generate_drawing)
                and rng.random() < 0.6
            ):
                layer = canvas.remove_overlapping(layer, handwriting_layer, 10)
            page.add_layer(MARK, layer, opacity)
    if rng.random() < 0.1:  # Show-through from the reverse side.
        reverse_side = (generate_handwriting(assets, rng, degrees)[0] if rng.random() < 0.7
                else clutter.generate_machine_print(assets, rng, degrees))  # fmt: skip
        opacity = (
            contrast * rng.uniform(0.08, 0.33)
            if handwriting_layer.any()
            else rng.uniform(0.03, 0.1)
        )
        page.add_layer(MARK, canvas.blur_layer(reverse_side[:, ::-1], rng.uniform(1.3, 3)), opacity)


def _sample_targets(
    contrast_channel: Pixels, class_absorption: Array, contrast: float, rng: Rng
) -> tuple[Array, Pixels, float]:
    """Return the loss points, their labels and the page weight.

    Where handwriting crosses another class, the label is handwriting.
    """
    blurred_absorption = np.stack([canvas.blur_layer(layer, 0.9) for layer in class_absorption])
    blurred_absorption[MARK] += 0.02 * contrast
    labels = blurred_absorption.argmax(axis=0).astype(np.uint8)
    is_stroke = class_absorption[HANDWRITING] > 0.25 * contrast
    labels[is_stroke] = HANDWRITING
    weights = np.maximum(canvas.to_coverage(contrast_channel) ** 2, 0.4 * is_stroke) + 0.004
    weights[(labels == MARK) & (class_absorption[MARK] > 0.29)] *= 0.6
    kernel = np.ones((7, 7))
    is_clutter = (class_absorption[1:].max(axis=0) > 0.15 * contrast).view(np.uint8)
    weights *= 1 + (cv2.dilate(is_stroke.view(np.uint8), kernel) & cv2.dilate(is_clutter, kernel))
    cumulative_weights = np.cumsum(weights, dtype=float)
    points = np.searchsorted(
        cumulative_weights,
        (np.arange(LOSS_POINT_COUNT) + rng.random()) * cumulative_weights[-1] / LOSS_POINT_COUNT,
    )
    points = points.clip(max=labels.size - 1)
    return (
        points.astype(np.int32),
        labels.ravel()[points],
        min(1.0, float(cumulative_weights[-1] / 2500) ** 0.5),
    )
