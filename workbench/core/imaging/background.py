"""Background estimation and removal: paper colour, shadows and the area around the sheet."""

import cv2
import numpy as np

from workbench.core.utils.arrays import Pixels

# Background brightness is estimated in cells of this many working pixels.
_CELL_SIZE_PX = 4
# A dark region wider than this (5 mm) is a shadow or a border; a marker stroke is narrower.
_MAX_STROKE_WIDTH_CELLS = 15
# A faint region wider than this (1.7 mm) is a stain or a watermark.
_MAX_FAINT_STROKE_WIDTH_CELLS = 5
_MIN_FAINT_BRIGHTNESS_RATIO = 0.55
# A region darker than this fraction of the paper's brightness is the table or the scanner lid.
_MIN_PAPER_BRIGHTNESS_RATIO = 0.16
# In a halftone, at least this fraction of adjacent pixels differ throughout a square of this many
# 8-pixel cells, whereas printed text has gaps between lines. A Gaussian blur with this sigma
# removes the screen.
_MIN_HALFTONE_TRANSITION_RATE, _MIN_HALFTONE_SIDE_CELLS, _DESCREEN_SIGMA_PX = 0.1, 6, 1.3


def convert_to_gray(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def is_negative(gray: Pixels) -> bool:
    """Return whether thin marks are lighter than their background, as on microfilm."""
    step = max(1, round((gray.size / 400_000) ** 0.5))
    sample = np.ascontiguousarray(gray[::step, ::step])
    if np.median(sample[::4, ::4]) > 180:
        return False
    residual = sample.astype(np.float32) - cv2.medianBlur(sample, 31)
    return float((residual**3).mean()) > 0.3 * float((np.abs(residual) ** 3).mean())


def is_bilevel(gray: Pixels) -> bool:
    """Return whether a subsample of `gray` has at most two distinct values."""
    step = max(1, max(gray.shape) // 500)
    return bool(np.count_nonzero(np.bincount(gray[::step, ::step].ravel())) <= 2)


def remove_halftone(gray: Pixels) -> Pixels:
    """Descreen the regions of a bilevel image that a fax or copier dithered."""
    if min(gray.shape) < 8 * _MIN_HALFTONE_SIDE_CELLS or not is_bilevel(gray):
        return gray
    transition_rate = downsample_2x(
        downsample_2x(downsample_2x(cv2.absdiff(gray[:, 1:], gray[:, :-1])))
    )
    is_dense = (transition_rate > 255 * _MIN_HALFTONE_TRANSITION_RATE).view(np.uint8)
    kernel = np.ones((_MIN_HALFTONE_SIDE_CELLS, _MIN_HALFTONE_SIDE_CELLS))
    halftone_mask = cv2.morphologyEx(is_dense, cv2.MORPH_OPEN, kernel, borderValue=0)
    if not halftone_mask.any():
        return gray
    halftone_mask = cv2.resize(
        cv2.dilate(halftone_mask, kernel), gray.shape[::-1], interpolation=cv2.INTER_NEAREST
    )
    return cv2.copyTo(
        cv2.GaussianBlur(gray, (0, 0), _DESCREEN_SIGMA_PX), halftone_mask, gray.copy()
    )


def compute_darkness(gray: Pixels) -> Pixels:
    """Return 255 * (background - gray) / background, with a locally estimated background."""
    height, width = gray.shape
    padded = cv2.copyMakeBorder(
        gray, 0, -height % _CELL_SIZE_PX, 0, -width % _CELL_SIZE_PX, cv2.BORDER_REPLICATE
    )
    cells = downsample_2x(downsample_2x(padded))
    coarse_background, fine_background = (
        _apply_closing(cells, _MAX_STROKE_WIDTH_CELLS),
        _apply_closing(cells, _MAX_FAINT_STROKE_WIDTH_CELLS),
    )
    # The fine estimate would also absorb dense strokes of a light pen. Unlike a uniform stain,
    # those leave bright pixels in their cells.
    brightest = _apply_closing(cv2.dilate(padded[::2, ::2], np.ones((2, 2)))[1::2, 1::2], 3)
    background = np.where(
        fine_background > cv2.convertScaleAbs(coarse_background, alpha=_MIN_FAINT_BRIGHTNESS_RATIO),
        fine_background,
        coarse_background,
    )
    background = np.where(
        cv2.subtract(brightest, fine_background) > 20, coarse_background, background
    )
    # Eroding biases each edge towards its dark side, which keeps shadow borders out of the ink.
    background = cv2.erode(background, np.ones((3, 3)))
    is_off_paper = background < _MIN_PAPER_BRIGHTNESS_RATIO * np.percentile(
        background[::8, ::8], 95
    )
    background[cv2.dilate(is_off_paper.view(np.uint8), np.ones((3, 3))) > 0] = 0
    background = cv2.resize(background, padded.shape[::-1], interpolation=cv2.INTER_LINEAR)[
        :height, :width
    ]
    darkness = cv2.subtract(background, gray)
    return cv2.divide(darkness, background, darkness, scale=255)


def downsample_2x(image: Pixels) -> Pixels:
    """Average 2 x 2 pixel blocks, which is by far OpenCV's fastest downsampling."""
    height, width = (max(1, side // 2) for side in image.shape[:2])
    cropped = image[: 2 * height, : 2 * width]
    return cv2.resize(cropped, (width, height), interpolation=cv2.INTER_AREA)


def _apply_closing(cells: Pixels, kernel_size: int) -> Pixels:
    """Remove dark marks narrower than `kernel_size`, except bands along the image border."""
    padded = cv2.copyMakeBorder(
        cells, kernel_size, kernel_size, kernel_size, kernel_size, cv2.BORDER_REPLICATE
    )
    return cv2.morphologyEx(padded, cv2.MORPH_CLOSE, np.ones((kernel_size, kernel_size)))[
        kernel_size:-kernel_size, kernel_size:-kernel_size
    ]
