"""Random stroke degradations that simulate copying, photographing and image cleanup.

Each function takes darkness at 300 dpi (0 for paper, about 1 in a stroke) and two generators.
`shared_rng` samples the degradation's parameters, and has the same seed for all pages of a group;
`page_rng` samples one page's noise.
"""

import cv2
import numpy as np
from PIL import Image

from workbench.core.utils.arrays import Array, Mask

Rng = np.random.Generator


def _generate_noise(shape: tuple[int, ...], rng: Rng, grain_px: float) -> Array:
    coarse_noise = rng.standard_normal([int(length / grain_px) + 2 for length in shape], np.float32)
    return cv2.resize(coarse_noise, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _sample_angle(shared_rng: Rng) -> float:
    """Sample an angle in radians, favouring those aligned with the page, as devices do."""
    return shared_rng.choice([0, np.pi / 2, np.pi / 4, shared_rng.uniform(0, np.pi)])


def _project_coordinates(shape: tuple[int, ...], angle: float) -> Array:
    y, x = np.ogrid[: shape[0], : shape[1]]
    return np.float32(y * np.cos(angle)) + np.float32(x * np.sin(angle))


def apply_gaussian_blur(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    return cv2.GaussianBlur(darkness, (0, 0), shared_rng.uniform(0.6, 4))


def apply_motion_blur(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    end = shared_rng.uniform(1.5, 7) * np.exp(1j * _sample_angle(shared_rng))
    x, y = round(end.real), round(end.imag)
    kernel = cv2.line(np.zeros((15, 15), np.float32), (7 - x, 7 - y), (7 + x, 7 + y), 1)
    return cv2.filter2D(darkness, -1, kernel / kernel.sum())


def add_ghost_image(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    ghost = np.roll(darkness, tuple(shared_rng.integers(-9, 10, 2)), (0, 1))
    return np.maximum(darkness, shared_rng.uniform(0.3, 1) * ghost)


def hollow_strokes(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    """Hollow out broad strokes, as sharpening or adaptive thresholding does."""
    dilated = cv2.dilate(darkness, np.ones([shared_rng.integers(1, 7)] * 2))
    return dilated - shared_rng.uniform(0.5, 1) * cv2.GaussianBlur(
        dilated, (0, 0), shared_rng.uniform(1, 3)
    )


def apply_resampling(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    x_scale = np.exp(shared_rng.uniform(np.log(50), np.log(220))) / 300
    y_scale = x_scale * shared_rng.choice([1, 1, 0.5])
    interpolation = shared_rng.choice([cv2.INTER_AREA, cv2.INTER_AREA, cv2.INTER_NEAREST])
    downscaled = cv2.resize(
        darkness, None, fx=x_scale, fy=max(y_scale, 0.15), interpolation=interpolation
    )
    if shared_rng.random() < 0.4:
        downscaled = np.float32(downscaled > shared_rng.uniform(0.25, 0.65))
    interpolation = shared_rng.choice([cv2.INTER_NEAREST, cv2.INTER_LINEAR, cv2.INTER_CUBIC])
    return cv2.resize(downscaled, darkness.shape[::-1], interpolation=interpolation)


def apply_jpeg_compression(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    scale, contrast = shared_rng.uniform(0.3, 1), shared_rng.uniform(70, 200)
    downscaled = cv2.resize(darkness, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    quality = cv2.IMWRITE_JPEG_QUALITY, int(shared_rng.integers(3, 30))
    jpeg_data = cv2.imencode(".jpg", np.uint8((250 - contrast * downscaled).clip(0, 255)), quality)[
        1
    ]
    grey = cv2.resize(cv2.imdecode(jpeg_data, cv2.IMREAD_GRAYSCALE), darkness.shape[::-1])
    return np.float32(np.median(grey[::8, ::8]) - grey) / contrast


def apply_halftone(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    angle, period = _sample_angle(shared_rng), shared_rng.uniform(3, 14)
    angle_offsets = (0, np.pi / 2)[: shared_rng.integers(1, 3)]
    waves = np.mean(
        [
            np.cos(_project_coordinates(darkness.shape, angle + angle_offset) * 6.283 / period)
            for angle_offset in angle_offsets
        ],
        axis=0,
    )
    if shared_rng.random() < 0.5:
        return np.float32(shared_rng.uniform(0.6, 1) * darkness > 0.55 + 0.45 * waves)
    return darkness * (1 + shared_rng.uniform(0.1, 0.8) * waves)


def apply_dithering(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    scale = shared_rng.uniform(0.5, 1)
    downscaled = cv2.resize(darkness, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    grey = np.uint8((shared_rng.uniform(120, 255) * downscaled - 5).clip(0, 255))
    return cv2.resize(np.float32(Image.fromarray(grey).convert("1")), darkness.shape[::-1])


def add_grain(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    noise = shared_rng.uniform(0.08, 0.5) * _generate_noise(
        darkness.shape, page_rng, shared_rng.uniform(1, 6)
    )
    return darkness + noise * cv2.GaussianBlur(darkness, (0, 0), shared_rng.uniform(0.5, 3))


def apply_jitter(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    y, x = np.indices(darkness.shape, np.float32)
    amplitude, grain_px = shared_rng.uniform(0.4, 2), shared_rng.uniform(2, 12)
    if shared_rng.random() < 0.4:
        x += amplitude * _generate_noise((len(darkness), 1), page_rng, grain_px)
    else:
        x += amplitude * _generate_noise(darkness.shape, page_rng, grain_px)
        y += amplitude * _generate_noise(darkness.shape, page_rng, grain_px)
    return cv2.remap(darkness, x, y, cv2.INTER_LINEAR)


def add_line_artifacts(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    """Erase lines through the strokes, or add line remnants beside them."""
    angle, pitch, width = (
        _sample_angle(shared_rng),
        shared_rng.uniform(10, 90),
        shared_rng.uniform(1.5, 5),
    )
    curvature = shared_rng.choice([0, 0, 25]) * _generate_noise(darkness.shape, page_rng, 150)
    angle_offsets = (0, np.pi / 2)[: shared_rng.integers(1, 3)]
    lines = np.any(
        [
            (_project_coordinates(darkness.shape, angle + angle_offset) + curvature) % pitch < width
            for angle_offset in angle_offsets
        ],
        axis=0,
    )
    if shared_rng.random() < 0.4:
        return darkness * ~lines
    stroke_neighbourhood = cv2.dilate(
        np.uint8(darkness > 0.5), np.ones([shared_rng.integers(3, 40)] * 2)
    )
    return np.maximum(darkness, lines * stroke_neighbourhood)


def add_speckles(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Array:
    specks = _generate_noise(
        darkness.shape, page_rng, shared_rng.uniform(2, 7)
    ) > shared_rng.uniform(1.4, 2.8)
    stroke_neighbourhood = cv2.dilate(
        np.uint8(darkness > 0.5), np.ones([shared_rng.integers(5, 40)] * 2)
    )
    return np.maximum(darkness, specks * stroke_neighbourhood)


DEGRADATIONS = (
    *(
        apply_gaussian_blur,
        apply_motion_blur,
        add_ghost_image,
        hollow_strokes,
        apply_resampling,
        apply_resampling,
    ),
    *(
        apply_jpeg_compression,
        apply_halftone,
        apply_dithering,
        add_grain,
        apply_jitter,
        add_line_artifacts,
        add_speckles,
    ),
)


def degrade_ink(darkness: Array, shared_rng: Rng, page_rng: Rng) -> Mask:
    """Apply a random pen width, up to two degradations and a random scale; then binarise."""
    pen_width = shared_rng.choice([1, 1, 1, 2, 3, 5])
    darkness = cv2.dilate(
        darkness, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (pen_width, pen_width))
    )
    for index in shared_rng.choice(len(DEGRADATIONS), shared_rng.choice([0, 1, 1, 1, 2])):
        darkness = DEGRADATIONS[index](darkness, shared_rng, page_rng).astype(np.float32)
    if shared_rng.random() < 0.3:
        darkness = cv2.GaussianBlur(darkness, (0, 0), shared_rng.uniform(0.5, 1.5))
    scale = 2 ** shared_rng.choice([0, shared_rng.uniform(-0.7, 0.9)])
    darkness = cv2.resize(darkness, None, fx=scale, fy=scale)
    subsampled = darkness[::3, ::3]
    stroke_darkness = np.percentile(subsampled[subsampled >= 0.3 * subsampled.max()], 80)
    return darkness > stroke_darkness * shared_rng.choice(
        [0.38, 0.38, shared_rng.uniform(0.2, 0.72)]
    )
