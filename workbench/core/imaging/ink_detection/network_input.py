"""Input preprocessing for the ink network, shared by training and inference."""

import cv2
import numpy as np

from workbench.core.utils.arrays import Pixels

# Lengths are in network pixels. Every stroke is narrower than this.
_MAX_STROKE_WIDTH_PX = 31
# Darkness is normalised by its maximum within a square of this many 8-pixel cells.
_PEAK_WINDOW_CELLS = 9
# Marks much fainter than this darkness may be paper grain, and are not amplified to full contrast.
_NOISE_FLOOR = 18


def build_network_input(gray: Pixels) -> Pixels:
    """Return shape (2, height, width): `gray` and its locally contrast-normalised darkness.

    The second channel is 255 * d / (peak + _NOISE_FLOOR), where d = 255 * (background - gray) /
    background, `background` is the morphological closing of `gray`, and `peak` is the smoothed
    local maximum of d.
    """
    background = cv2.morphologyEx(
        gray, cv2.MORPH_CLOSE, np.ones((_MAX_STROKE_WIDTH_PX, _MAX_STROKE_WIDTH_PX))
    )
    darkness = cv2.divide(cv2.subtract(background, gray), cv2.max(background, 40), scale=255)
    peak = np.ascontiguousarray(cv2.dilate(darkness, np.ones((8, 8)))[4::8, 4::8])
    peak = cv2.blur(cv2.dilate(peak, np.ones((_PEAK_WINDOW_CELLS, _PEAK_WINDOW_CELLS))), (5, 5))
    peak = cv2.resize(cv2.add(peak, _NOISE_FLOOR), gray.shape[::-1])
    return np.stack([gray, cv2.divide(darkness, peak, scale=255)])


def space_to_depth(image: Pixels) -> Pixels:
    """Zero-pad a `build_network_input` result and move each 2 x 2 block into channels.

    The result has shape (8, height / 2 + 1, width / 2 + 1). OpenCV computes eight channels at a
    time, so convolving the two original channels would cost four times as much.
    """
    padded_channels = [
        cv2.copyMakeBorder(channel, 1, 1, 1, 1, cv2.BORDER_CONSTANT) for channel in image
    ]
    return np.stack(
        [channel[y::2, x::2] for channel in padded_channels for y in (0, 1) for x in (0, 1)]
    )
