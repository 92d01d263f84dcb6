"""Drawing primitives. A layer is a square float image of coverage in [0, 1]."""

from collections.abc import Sequence

import cv2
import numpy as np

from workbench.core.utils.arrays import Array, Pixels

LAYER_SIZE_PX = 512
"""Side of a layer at about 300 dpi. The network input has half this size."""

Rng = np.random.Generator

ROWS, COLUMNS = np.mgrid[:LAYER_SIZE_PX, :LAYER_SIZE_PX].astype(np.float32)
_WHITE_NOISE = np.random.default_rng(0).standard_normal(
    (3 * LAYER_SIZE_PX, 3 * LAYER_SIZE_PX), np.float32
)


def choose_random[T](rng: Rng, options: Sequence[T]) -> T:
    return options[rng.integers(len(options))]


def sample_log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def create_blank_image(side: int = LAYER_SIZE_PX) -> Pixels:
    return np.zeros((side, side), np.uint8)


def to_coverage(image: Pixels) -> Array:
    """Scale a uint8 `image` to float32 coverage in [0, 1]."""
    return image * np.float32(1 / 255)


def generate_noise(rng: Rng, scale_x: float, scale_y: float | None = None) -> Array:
    """Return smooth noise of about unit variance, with feature sizes in pixels."""
    width, height = (
        min(LAYER_SIZE_PX, int(LAYER_SIZE_PX / scale) + 2)
        for scale in (scale_x, scale_y or scale_x)
    )
    x, y = rng.integers(2 * LAYER_SIZE_PX, size=2)
    grid = _WHITE_NOISE[y : y + height, x : x + width]
    return cv2.resize(grid, (LAYER_SIZE_PX, LAYER_SIZE_PX), interpolation=cv2.INTER_CUBIC)


def blur_layer(layer: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(layer, (0, 0), sigma)


def draw_polyline(image: Pixels, points: Array, width: float, closed: bool = False) -> None:
    """Draw an antialiased polyline on `image` through `points`, shape (n, 2)."""
    fixed_point = np.round(np.asarray(points) * 16).astype(np.int32)
    cv2.polylines(image, [fixed_point], closed, 255, max(1, round(width)), cv2.LINE_AA, 4)


def create_rectangle_points(x: float, y: float, width: float, height: float) -> Array:
    return np.array([(x, y), (x + width, y), (x + width, y + height), (x, y + height)])


def create_ellipse_points(x: float, y: float, radius_x: float, radius_y: float) -> Array:
    angles = np.linspace(0, 2 * np.pi, 90)
    return np.column_stack([x + radius_x * np.cos(angles), y + radius_y * np.sin(angles)])


def paste_patch(image: Pixels, patch: Pixels, x: float, y: float) -> None:
    """Blend `patch` into `image` by maximum, clipped, with its top left at (`x`, `y`)."""
    left, top = int(x), int(y)
    patch = patch[max(0, -top) :, max(0, -left) :]
    target = image[max(0, top) :, max(0, left) :][: len(patch), : patch.shape[1]]
    np.maximum(target, patch[: len(target), : target.shape[1]], out=target)


def rotate_layer(image: Array, degrees: float, border_mode: int = cv2.BORDER_CONSTANT) -> Array:
    matrix = cv2.getRotationMatrix2D((LAYER_SIZE_PX / 2, LAYER_SIZE_PX / 2), degrees, 1)
    return cv2.warpAffine(image, matrix, (LAYER_SIZE_PX, LAYER_SIZE_PX), borderMode=border_mode)


def distort_elastically(layer: Array, rng: Rng, scale: float, amplitude: float) -> Array:
    """Displace pixels by about `amplitude` pixels, correlated over `scale` pixels."""
    map_x, map_y = (
        axis + np.float32(amplitude) * generate_noise(rng, scale) for axis in (COLUMNS, ROWS)
    )
    return cv2.remap(layer, map_x, map_y, cv2.INTER_LINEAR)


def apply_wear(layer: Array, rng: Rng) -> Array:
    """Add ragged edges and gaps, as from a dry stamp, a worn ribbon or repeated copying."""
    blurred = blur_layer(layer, rng.uniform(0.6, 1.6))
    grain = rng.uniform(0.1, 0.4) * generate_noise(rng, rng.uniform(1.5, 5))
    blurred *= 1 + grain + rng.uniform(0, 0.3) * generate_noise(rng, rng.uniform(15, 120))
    return ((blurred - rng.uniform(0.15, 0.5)) * rng.uniform(2, 6)).clip(0, 1)


def remove_overlapping(layer: Array, obstacle_layer: Array, gap: int) -> Array:
    """Return `layer` without the words and shapes within `gap` pixels of `obstacle_layer`."""
    layer_mask, obstacle_mask = (
        (cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA) > 0.02)
        for image in (layer, obstacle_layer)
    )
    count, labels = cv2.connectedComponents(cv2.dilate(layer_mask.view(np.uint8), np.ones((1, 3))))
    is_near = cv2.dilate(obstacle_mask.view(np.uint8), np.ones((gap // 2 + 1, gap // 2 + 1))) > 0
    keep_weights = np.ones(count, np.float32)
    keep_weights[0] = keep_weights[labels[is_near]] = 0
    return layer * cv2.resize(
        keep_weights[labels], (LAYER_SIZE_PX, LAYER_SIZE_PX), interpolation=cv2.INTER_NEAREST
    )
