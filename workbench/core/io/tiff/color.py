"""Conversion of a TIFF page's samples to opaque 8-bit greyscale or RGB."""

import numpy as np
from PIL.ExifTags import Base
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffPage

from workbench.core.io.bit_depth import flatten_samples, iter_row_bands
from workbench.core.io.errors import DamagedFileError
from workbench.core.io.tiff.samples import DecodedSamples, create_unsupported_tag_error
from workbench.core.io.tiff.tags import read_numbers
from workbench.core.utils.arrays import Array, Pixels

# The Pillow mode of each photometric interpretation. Of L*a*b*, only L* is read by default.
_MODE_BY_PHOTOMETRIC: dict[int, str] = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.PALETTE: "P",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.CIELAB: "L",
    PHOTOMETRIC.ICCLAB: "L",
}
_ALPHA_SUFFIXES: dict[float, str] = {EXTRASAMPLE.ASSOCALPHA: "a", EXTRASAMPLE.UNASSALPHA: "A"}


def convert_to_pixels(page: TiffPage, decoded: DecodedSamples) -> Pixels:
    """Convert `page`'s `decoded` samples, which may be modified in place."""
    samples, photometric, bit_depth = decoded
    mode = _MODE_BY_PHOTOMETRIC.get(photometric)
    if mode is None:
        raise create_unsupported_tag_error("PhotometricInterpretation", photometric)
    channel_count = samples.shape[2]
    if channel_count < len(mode):
        raise create_unsupported_tag_error("SamplesPerPixel", channel_count)
    if photometric == PHOTOMETRIC.CIELAB and channel_count == 3 and samples.dtype == np.uint8:
        mode = "LAB"
    extra_types = read_numbers(page, Base.ExtraSamples)
    if not extra_types and mode == "RGB":
        extra_types = (EXTRASAMPLE.UNASSALPHA,) * (channel_count == 4)
    has_extra_samples = 0 < len(extra_types) <= channel_count - len(mode) and mode != "CMYK"
    alpha_suffix = _ALPHA_SUFFIXES.get(extra_types[0], "") if has_extra_samples else ""
    alpha = samples[..., -len(extra_types)] if alpha_suffix else None
    color = samples[..., : len(mode)]
    if mode == "P":
        return flatten_samples(_apply_color_map(page, color[..., 0]), "RGB", alpha, 255)
    # Where 0 is white, the maximum is the darkest ink and does not indicate the bit depth.
    uses_declared_depth = samples.dtype.kind == "u" and (
        photometric in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.SEPARATED) or samples.itemsize == 1
    )
    return flatten_samples(
        color,
        mode,
        alpha,
        2**bit_depth - 1 if uses_declared_depth else None,
        is_inverted=photometric == PHOTOMETRIC.MINISWHITE,
        is_premultiplied=alpha_suffix == "a",
    )


def _apply_color_map(page: TiffPage, indices: Array) -> Pixels:
    """Return the RGB pixels of the palette `indices`, shape (height, width)."""
    entries = np.array(read_numbers(page, Base.ColorMap), np.int64)
    if indices.dtype.kind != "u" or entries.size % 3 or indices.max() >= entries.size // 3:
        raise DamagedFileError(f"the TIFF colour map has only {entries.size // 3} entries")
    # The entries should have 16 bits. Like libtiff, take them as 8-bit if none exceeds 255.
    palette = (entries >> 8 if entries.max() > 255 else entries).astype(np.uint8).reshape(3, -1).T
    pixels = np.empty((*indices.shape, 3), np.uint8)
    for rows in iter_row_bands(*indices.shape):
        pixels[rows] = palette.take(indices[rows], axis=0)
    return pixels
