"""Simulation of scanner, camera, copier and fax degradations."""

import cv2
import numpy as np
from PIL import Image

from tools.training.ink import canvas
from tools.training.ink.canvas import (
    LAYER_SIZE_PX,
    Rng,
    choose_random,
    generate_noise,
    sample_log_uniform,
)
from workbench.core.utils.arrays import Array, Pixels

_BAYER_MATRIX = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])


def simulate_capture(page: Array, rng: Rng, contrast: float, letter_size: float) -> Pixels:
    """Return `page` degraded and at half size; ink of `contrast` and `letter_size` stays
    legible.
    """
    variant = rng.random()
    if variant < 0.2 and contrast > 0.4:
        page = _binarize_page(page, rng, contrast, letter_size)
    elif variant < 0.85:
        page = page * _generate_illumination(rng)
    gray = cv2.resize(page, (LAYER_SIZE_PX // 2, LAYER_SIZE_PX // 2), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.45:
        gray = canvas.blur_layer(gray, rng.uniform(0.3, max(0.5, min(2.0, letter_size / 45))))
    if rng.random() < 0.15:  # Phone cameras apply unsharp masking.
        gray += rng.uniform(0.5, 2) * (gray - canvas.blur_layer(gray, rng.uniform(1, 2.5)))
    if rng.random() < 0.7:
        grain = generate_noise(rng, choose_random(rng, (1, 1, 1.5, 2.5)))[: len(gray), : len(gray)]
        gray += grain * sample_log_uniform(rng, 0.004, 0.07) * contrast * float(gray.mean())
    pixels = (gray.clip(0, 1) * 255).astype(np.uint8)
    if rng.random() < 0.2 and letter_size > 30:
        side = int(len(pixels) * rng.uniform(max(0.35, 22 / letter_size), 1))
        pixels = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.4:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25 if contrast > 0.3 else 65, 95))]
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_GRAYSCALE)
    interpolation = choose_random(
        rng, (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_CUBIC, cv2.INTER_NEAREST)
    )
    return cv2.resize(pixels, gray.shape, interpolation=interpolation)


def _generate_illumination(rng: Rng) -> Array:
    illumination = rng.uniform(0.5, 1.05) * (1 + rng.uniform(0, 0.12) * generate_noise(rng, 400))
    if rng.random() < 0.2:
        shadow = (generate_noise(rng, 500) * sample_log_uniform(rng, 1, 40)).clip(0, 1)
        illumination *= 1 - rng.uniform(0.1, 0.6) * shadow
    return illumination


def _binarize_page(page: Array, rng: Rng, contrast: float, letter_size: float) -> Array:
    downsampling = rng.uniform(1, 1.6) if letter_size > 35 and rng.random() < 0.4 else 1
    shape = (
        int(LAYER_SIZE_PX / downsampling),
        int(
            LAYER_SIZE_PX
            / downsampling
            / choose_random(rng, (1, 1, 2) if downsampling > 1 else (1,))
        ),
    )
    page, variant = cv2.resize(page, shape, interpolation=cv2.INTER_AREA), rng.random()
    if variant < 0.7:
        grain = generate_noise(rng, 1.5)[: shape[1], : shape[0]] * rng.uniform(0, 0.05)
        is_white = page + grain > np.median(page[::8, ::8]) * (1 - contrast * rng.uniform(0.2, 0.5))
    elif variant < 0.85:
        gray = Image.fromarray((page.clip(0, 1) * 255).astype(np.uint8))
        is_white = np.asarray(gray.convert("1"))
    else:
        is_white = (
            page * 16
            > np.tile(_BAYER_MATRIX, (LAYER_SIZE_PX // 4, LAYER_SIZE_PX // 4))[
                : shape[1], : shape[0]
            ]
            + 0.5
        )
    return cv2.resize(is_white.astype(np.float32), (LAYER_SIZE_PX, LAYER_SIZE_PX))
