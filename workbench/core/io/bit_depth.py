"""Conversion of any bit depth and colour model to opaque 8-bit greyscale or RGB."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from PIL import Image

from workbench.core.utils.arrays import Array, Pixels

_GRAY_MODES = ("1", "L", "LA", "La")
# Converting a large page in bands of this many pixels avoids several full-size copies.
_BAND_PIXELS = 4_000_000
# Ink lighter than this would be invisible on a white background.
_MIN_LIGHT_INK_LEVEL = 200
# An opaque region that covers more of the page than this is a cut-out sheet, not ink.
_MAX_INK_FRACTION = 0.25


def iter_row_bands(height: int, width: int) -> Iterator[slice]:
    """Return row slices that cover an image in bands of about `_BAND_PIXELS` pixels."""
    rows_per_band = max(1, _BAND_PIXELS // width)
    return (slice(top, min(top + rows_per_band, height)) for top in range(0, height, rows_per_band))


def convert_to_uint8(samples: Array, white_level: float | None = None) -> Pixels:
    """Scale `samples` of any numeric type so that black is 0 and `white_level` is 255.

    Scanners store 10, 12 or 14 bits in a wider integer, so `white_level` defaults to the next power
    of two above the maximum, minus 1. Integer data with negative values is treated as centred on
    zero.
    """
    black_level = 0.0
    if white_level is None and samples.dtype.kind == "f":
        white_level = float(np.max(samples, initial=1, where=np.isfinite(samples)))
    elif white_level is None:
        minimum, maximum = int(samples.min()), int(samples.max())
        white_level = 2.0 ** math.ceil(math.log2(max(maximum + 1, -minimum, 2))) - 1
        black_level = -white_level - 1 if minimum < 0 else 0.0
    pixels = np.empty(samples.shape, np.uint8)
    for rows in iter_row_bands(*samples.shape[:2]):
        band = (samples[rows].astype(np.float32) - black_level) * np.float32(
            255 / (white_level - black_level)
        )
        pixels[rows] = np.nan_to_num(band).clip(0, 255).round()
    return pixels


def flatten_samples(
    color: Array,
    mode: str,
    alpha: Array | None = None,
    white_level: float | None = None,
    *,
    is_inverted: bool = False,
    is_premultiplied: bool = False,
) -> Pixels:
    """Return samples of any depth as opaque grey (height, width) or RGB (height, width, 3).

    `color` has shape (height, width, len(mode)), in the Pillow `mode` "L", "RGB", "CMYK" or "LAB",
    and may be modified in place. `alpha` has shape (height, width). `white_level` is as in
    `convert_to_uint8`, except that it defaults to 255 for 8-bit samples.
    """
    if alpha is not None and alpha.min() == alpha.max():
        alpha = None
    if alpha is not None and white_level is None and color.dtype == np.uint16:
        # Without paper, the maximum of `color` is the lightest ink and does not indicate the depth.
        white_level = 2 ** int(max(color.max(), alpha.max())).bit_length() - 1
    if color.dtype == np.uint8:
        pixels = np.require(color, requirements=["C", "W"])
        if white_level not in (None, 255):
            cv2.LUT(pixels, convert_to_uint8(np.arange(256)[np.newaxis], white_level), pixels)
    else:
        pixels = convert_to_uint8(color, white_level)
    if is_inverted:
        np.invert(pixels, out=pixels)
    if alpha is not None and mode in ("L", "RGB"):
        pixels = np.dstack((pixels, convert_to_uint8(alpha)))
        mode += "a" if is_premultiplied else "A"
    if mode in ("L", "RGB"):
        return pixels[..., 0] if mode == "L" else pixels
    return flatten_to_array(Image.frombytes(mode, pixels.shape[1::-1], pixels.data))


def flatten_channels(samples: Array, white_level: float | None = None) -> Pixels:
    """Apply `flatten_samples` to grey or RGB `samples`, followed by an optional alpha channel."""
    samples = np.atleast_3d(samples)
    mode = "L" if samples.shape[2] < 3 else "RGB"
    alpha = samples[..., len(mode)] if samples.shape[2] > len(mode) else None
    return flatten_samples(samples[..., : len(mode)], mode, alpha, white_level)


def flatten_to_array(image: Image.Image) -> Pixels:
    """Return an 8-bit `image` as opaque grey (height, width) or RGB (height, width, 3)."""
    mode = "L" if image.mode in _GRAY_MODES else "RGB"
    background = _choose_background_color(image) if image.has_transparency_data else None
    pixels = np.empty((image.height, image.width) + (() if mode == "L" else (3,)), np.uint8)
    for rows in iter_row_bands(image.height, image.width):
        band = image.crop((0, rows.start, image.width, rows.stop))
        if background:
            band = Image.alpha_composite(
                Image.new("RGBA", band.size, background), _convert_to_rgba(band)
            )
        pixels[rows] = np.asarray(band if band.mode == mode else band.convert(mode))
    return pixels


def _convert_to_rgba(image: Image.Image) -> Image.Image:
    return (image.convert("LA") if image.mode == "La" else image).convert("RGBA")


def _choose_background_color(image: Image.Image) -> str | None:
    """Return the colour to composite `image` onto, or None if its alpha is all zero.

    A tablet in dark mode writes white on a transparent background, which needs black.
    """
    step = math.ceil(math.sqrt(image.width * image.height / _BAND_PIXELS))
    size = math.ceil(image.width / step), math.ceil(image.height / step)
    gray, alpha = (
        _convert_to_rgba(image.resize(size, Image.Resampling.NEAREST)).convert("LA").split()
    )
    opacity = np.asarray(alpha)
    if not opacity.any():
        return None
    opaque_levels = np.asarray(gray)[opacity > opacity.max() // 2]
    is_light_ink = (
        opaque_levels.size < _MAX_INK_FRACTION * opacity.size
        and np.quantile(opaque_levels, 0.01) > _MIN_LIGHT_INK_LEVEL
    )
    return "black" if is_light_ink else "white"
