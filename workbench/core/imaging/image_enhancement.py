"""Display-only image adjustments, which never affect the analysis."""

from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np

from workbench.core.imaging.background import compute_darkness, convert_to_gray, is_negative
from workbench.core.utils.arrays import Pixels

CONTRAST_RANGE, GAMMA_RANGE = (0.5, 4.0), (0.25, 4.0)


class Channel(StrEnum):
    """The colour channel to display."""

    ALL = "all colours"
    GREY = "grey"
    RED = "red"
    GREEN = "green"
    BLUE = "blue"
    LAB_LIGHTNESS = "Lab L* (lightness)"
    LAB_A = "Lab a* (green to red)"
    LAB_B = "Lab b* (blue to yellow)"
    HUE = "HSV hue"
    SATURATION = "HSV saturation"
    VALUE = "HSV value"

    @property
    def label(self) -> str:
        return self[0].upper() + self[1:]

    def extract(self, pixels: Pixels) -> Pixels:
        """Return this channel of `pixels`, in OpenCV's 8-bit encoding. Grey input is unchanged."""
        if pixels.ndim == 2 or self == Channel.ALL:
            return pixels
        if self == Channel.GREY:
            return convert_to_gray(pixels)
        conversion, index = _CHANNEL_SOURCES[self]
        return cv2.extractChannel(
            pixels if conversion is None else cv2.cvtColor(pixels, conversion), index
        )


_CHANNEL_SOURCES = {
    channel: (conversion, index)
    for conversion, channels in (
        (None, (Channel.RED, Channel.GREEN, Channel.BLUE)),
        (cv2.COLOR_RGB2Lab, (Channel.LAB_LIGHTNESS, Channel.LAB_A, Channel.LAB_B)),
        (cv2.COLOR_RGB2HSV_FULL, (Channel.HUE, Channel.SATURATION, Channel.VALUE)),
    )
    for index, channel in enumerate(channels)
}


@dataclass(frozen=True)
class Enhancement:
    """Channel and tone settings for displaying a scan. It is stored by field name.

    They apply in the order channel, levels, gamma, contrast, inversion.
    """

    contrast: float = 1.0
    """Multiplies each level's distance from mid-grey, after gamma correction."""
    gamma: float = 1.0
    """Exponent applied to levels in [0, 1]. Values above 1 darken faint strokes."""
    channel: Channel = Channel.ALL
    black_level: int = 0
    white_level: int = 255
    """`black_level` and `white_level` are the input levels that become black and white."""
    is_inverted: bool = False

    def apply(self, pixels: Pixels) -> Pixels:
        input_range = self.black_level, max(self.white_level, self.black_level + 1)
        levels = np.interp(np.arange(256), input_range, (0, 1))
        levels **= np.clip(self.gamma, *GAMMA_RANGE)
        levels = (0.5 + (levels - 0.5) * np.clip(self.contrast, *CONTRAST_RANGE)).clip(0, 1)
        table = np.rint(255 * (1 - levels if self.is_inverted else levels)).astype(np.uint8)
        return cv2.LUT(self.channel.extract(pixels), table)

    def __str__(self) -> str:
        if self == Enhancement():
            return "its original pixels"
        settings = [f"contrast {self.contrast:.2f}", f"gamma {self.gamma:.2f}", self.channel]
        if (self.black_level, self.white_level) != (0, 255):
            settings.append(f"levels {self.black_level} to {self.white_level}")
        return ", ".join(settings + ["inverted"] * self.is_inverted)


def tint_ink(pixels: Pixels, color: tuple[int, int, int]) -> Pixels:
    """Return the writing in the RGB `color` on white, whatever its ink and paper colours."""
    gray = convert_to_gray(pixels)
    darkness = compute_darkness(cv2.bitwise_not(gray) if is_negative(gray) else gray)
    # Normalise contrast so that light ink stays visible under dark ink. The floor keeps paper grain
    # light.
    max_darkness = max(float(np.percentile(darkness[::3, ::3], 99.5)), 80.0)
    opacities = np.minimum(np.arange(256) / max_darkness, 1)[:, None]
    lookup_table = np.rint(255 - opacities * (255 - np.array(color))).astype(np.uint8)
    return cv2.LUT(cv2.cvtColor(darkness, cv2.COLOR_GRAY2RGB), lookup_table[None])
