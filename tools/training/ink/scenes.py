"""Generators of background scenes around or in place of a sheet, as brightness in [0, 1]."""

from functools import cache

import cv2
import numpy as np
import skimage.data

from tools.training.ink import canvas
from tools.training.ink.canvas import (
    COLUMNS,
    LAYER_SIZE_PX,
    ROWS,
    Rng,
    choose_random,
    generate_noise,
    sample_log_uniform,
)
from workbench.core.utils.arrays import Array, Pixels

# The photographs bundled with scikit-image, all public domain or CC0.
_PHOTOGRAPHS = (
    "astronaut", "brick", "camera", "chelsea", "coffee", "coins", "grass", "gravel",
    "hubble_deep_field", "immunohistochemistry", "retina", "rocket",
)  # fmt: skip


def generate_scene(rng: Rng) -> Array:
    """Return a random photograph or texture, with random contrast and brightness."""
    generator = choose_random(
        rng,
        (
            _generate_photograph,
            _generate_photograph,
            _generate_photograph,
            _generate_wood,
            _generate_wood,
            _generate_cloth,
            _generate_dead_leaves,
            _generate_fractal_noise,
        ),
    )
    image = generator(rng)
    if rng.random() < 0.3:
        second_image = choose_random(
            rng, (_generate_photograph, _generate_dead_leaves, _generate_fractal_noise)
        )(rng)
        alpha = (generate_noise(rng, 200) * sample_log_uniform(rng, 0.5, 30)).clip(0, 1)
        image += alpha * (second_image - image)
    if rng.random() < 0.2:
        image *= 1 - rng.uniform(0.4, 1) * _generate_parallel_lines(rng)
    low, high = np.percentile(image[::8, ::8], (1, 99))
    image = ((image - np.float32(low)) / np.float32(high - low + 0.02)).clip(0, 1)
    brightness = rng.uniform(0.25, 1)
    return brightness * (1 - sample_log_uniform(rng, 0.15, 1) ** 0.6 * (1 - image))


@cache
def _load_gray_photograph(name: str) -> Pixels:
    image = getattr(skimage.data, name)()
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def _generate_photograph(rng: Rng) -> Array:
    image = _load_gray_photograph(choose_random(rng, _PHOTOGRAPHS))
    center = rng.uniform(0.2, 0.8, 2) * image.shape[::-1]
    matrix = cv2.getRotationMatrix2D(
        tuple(center), rng.uniform(0, 360), sample_log_uniform(rng, 0.7, 4)
    )
    matrix[:, 2] += LAYER_SIZE_PX / 2 - center
    warped = cv2.warpAffine(
        image, matrix, (LAYER_SIZE_PX, LAYER_SIZE_PX), borderMode=cv2.BORDER_REFLECT
    )
    return canvas.to_coverage(255 - warped if rng.random() < 0.3 else warped)


def _generate_wood(rng: Rng) -> Array:
    fiber_width = sample_log_uniform(rng, 2, 14)
    grain = generate_noise(rng, fiber_width * sample_log_uniform(rng, 2, 40), fiber_width)
    rings = np.sin(
        ROWS / sample_log_uniform(rng, 2, 20) + rng.uniform(1, 8) * generate_noise(rng, 400, 90)
    )
    board = grain + rng.uniform(0, 2) * rings * rings * rings + 0.5 * generate_noise(rng, 200, 30)
    if rng.random() < 0.4:  # Open pores.
        board -= 3 * (generate_noise(rng, fiber_width * rng.uniform(3, 12), fiber_width) - 1).clip(
            min=0
        )
    board = canvas.distort_elastically(board, rng, rng.uniform(40, 250), rng.uniform(0, 14))
    return canvas.rotate_layer(0.5 + 0.15 * board, rng.uniform(0, 180), cv2.BORDER_REFLECT)


def _generate_cloth(rng: Rng) -> Array:
    pitch = sample_log_uniform(rng, 0.8, 16)
    warp, weft = np.sin(ROWS / pitch), np.sin(COLUMNS / pitch * rng.uniform(0.5, 2))
    weave = choose_random(rng, (warp * weft, warp + weft, np.minimum(warp, weft)))
    weave = canvas.distort_elastically(
        weave + 0.5 * generate_noise(rng, 3), rng, 6 * pitch + 10, rng.uniform(0, 2) * pitch
    )
    return canvas.rotate_layer(0.5 + 0.15 * weave, rng.uniform(0, 90), cv2.BORDER_REFLECT)


def _generate_dead_leaves(rng: Rng) -> Array:
    """Return occluding shapes of all sizes: the dead leaves model of natural images."""
    image, min_radius = canvas.create_blank_image(), sample_log_uniform(rng, 3, 20)
    for radius in np.sort(min_radius / rng.uniform(0.0005, 1, 350) ** 0.6)[::-1]:
        corners = rng.uniform(0, LAYER_SIZE_PX, 2) + rng.normal(0, 1.5 * radius, (5, 2))
        cv2.fillConvexPoly(image, cv2.convexHull(corners.astype(np.int32)), int(rng.integers(256)))
    return canvas.distort_elastically(
        canvas.to_coverage(image), rng, 12, rng.uniform(0, 3)
    ) + 0.04 * generate_noise(rng, 3)


def _generate_fractal_noise(rng: Rng) -> Array:
    """Return multi-octave noise or its zero crossings, like marble, foliage, fur or ripples."""
    scale = sample_log_uniform(rng, 8, 160)
    field = sum(
        generate_noise(rng, scale / 2.5**octave + 1) * rng.uniform(0.2, 0.7) ** octave
        for octave in range(3)
    )
    return choose_random(
        rng, (0.5 + 0.2 * field, np.abs(field * sample_log_uniform(rng, 1, 8)).clip(0, 1))
    )


def _generate_parallel_lines(rng: Rng) -> Array:
    """Return groups of parallel lines, like railings, wires and twigs."""
    image, width = canvas.create_blank_image(), sample_log_uniform(rng, 1.5, 10)
    for _ in range(rng.integers(2, 9)):
        ends = rng.uniform(0, LAYER_SIZE_PX, 2) + rng.normal(
            0, sample_log_uniform(rng, 30, 250), (2, 2)
        )
        step = rng.normal(0, 25, 2)
        for copy_index in range(rng.integers(1, 10)):
            canvas.draw_polyline(image, ends + copy_index * step, width)
    return canvas.distort_elastically(
        canvas.to_coverage(image), rng, 60, choose_random(rng, (0, 0, 7))
    )
