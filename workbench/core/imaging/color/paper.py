"""The local colour of the paper, against which an ink's transmittance is measured."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box

# Lengths in working pixels: the sampling step, the widest stroke (5 mm), the blurred edge of a
# stroke, and the side of the window in which paper is averaged (4 mm).
_SAMPLE_STEP_PX, _MAX_STROKE_WIDTH_PX, _EDGE_WIDTH_PX, _WINDOW_SIZE_PX = 2, 60, 4, 48
_SAMPLES_PER_CELL = 4
# Paper has at least these fractions of the local and of the page's brightness. The second keeps a
# wide obliteration out of the estimate.
_MIN_LOCAL_BRIGHTNESS, _MIN_PAGE_BRIGHTNESS = 0.75, 0.35
# Weight of the page's mean paper colour, which matters only in a window without paper.
_PRIOR_WEIGHT = 1e-3
# A scanner's black level makes smaller values unreliable.
_MIN_TRANSMITTANCE = 0.02


@dataclass(frozen=True, eq=False)
class PaperMap:
    """The RGB colour of the bare paper throughout an image, on a coarse grid."""

    colors: Array
    """Shape (rows, columns, 3), float32."""
    cell_size: tuple[float, float]
    """(width, height) of a grid cell in pixels of the image."""
    scale: float
    """Pixels of the image per working pixel."""

    @staticmethod
    def from_pixels(pixels: Pixels, scale: float) -> PaperMap:
        """Estimate the paper of the RGB image `pixels` by normalised convolution."""
        height, width = pixels.shape[:2]
        step = max(1, round(_SAMPLE_STEP_PX * scale))
        samples = np.ascontiguousarray(pixels[step // 2 :: step, step // 2 :: step])
        samples = samples if samples.size else pixels
        samples_per_px = scale / step
        gray = cv2.transform(samples, np.full((1, 3), 1 / 3))
        stroke_kernel = np.ones((round(_MAX_STROKE_WIDTH_PX * samples_per_px) | 1,) * 2, np.uint8)
        brightness = cv2.morphologyEx(cv2.blur(gray, (3, 3)), cv2.MORPH_CLOSE, stroke_kernel)
        is_mark = (gray < cv2.convertScaleAbs(brightness, alpha=_MIN_LOCAL_BRIGHTNESS)) | (
            gray < _MIN_PAGE_BRIGHTNESS * np.median(brightness[::8, ::8])
        )
        weights = (~dilate_mask(is_mark, _EDGE_WIDTH_PX * samples_per_px)).astype(np.float32)
        columns, rows = (math.ceil(side / _SAMPLES_PER_CELL) for side in gray.shape[::-1])
        window = (round(_WINDOW_SIZE_PX * samples_per_px / _SAMPLES_PER_CELL) | 1,) * 2
        color_sums, weight_sums = (
            cv2.blur(cv2.resize(values, (columns, rows), interpolation=cv2.INTER_AREA), window)
            for values in (samples * weights[..., None], weights)
        )
        mean_color = (color_sums.sum(axis=(0, 1)) + 255 * _PRIOR_WEIGHT) / (
            weight_sums.sum() + _PRIOR_WEIGHT
        )
        colors = (color_sums + _PRIOR_WEIGHT * mean_color) / (weight_sums + _PRIOR_WEIGHT)[
            ..., None
        ]
        return PaperMap(np.maximum(colors, 1), (width / columns, height / rows), scale)

    def sample_colors(self, box: Box, size: tuple[int, int]) -> Array:
        """Return the paper's colour in `box` as an image of `size` (width, height)."""
        (cell_width, cell_height), (width, height) = self.cell_size, size
        step_x, step_y = box.width / width / cell_width, box.height / height / cell_height
        matrix = np.array(
            [
                [step_x, 0, box.x / cell_width + step_x / 2 - 0.5],
                [0, step_y, box.y / cell_height + step_y / 2 - 0.5],
            ]
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            self.colors, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    def compute_transmittance(self, pixels: Pixels, box: Box) -> Array:
        """Return pixel / paper as float32. `pixels` shows `box`, and may be downsampled."""
        transmittance = self.sample_colors(box, (pixels.shape[1], pixels.shape[0]))
        np.divide(pixels, transmittance, out=transmittance)
        return np.maximum(transmittance, _MIN_TRANSMITTANCE, out=transmittance)


def dilate_mask(mask: Mask, radius: float) -> Mask:
    """Return `mask` dilated by a disc of `radius` pixels, rounded, and at least 1."""
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(1, round(radius)) + 1,) * 2)
    return cv2.dilate(mask.view(np.uint8), kernel).view(bool)
