"""Small images, and encoders and assertions for tests of file decoding."""

import io

import numpy as np
import tifffile

from tests.helpers.synthetic_note import load_note
from workbench.core.io import read_page


def create_gray_image():
    return load_note()[60:121, 60:203]


def create_color_image():
    return np.dstack(
        (create_gray_image(), create_gray_image() // 2 + 100, create_gray_image() // 4 + 190)
    )


def encode_tiff(*images, **options):
    """Return a TIFF of `images`, each a (samples, per-image write options) pair."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, **options) as writer:
        for samples, image_options in images:
            writer.write(samples, metadata=None, **image_options)
    return file.getvalue()


def assert_reads_as(data, expected, tolerance=1):
    actual = read_page(data, 0).pixels
    assert actual.shape == expected.shape
    assert np.abs(actual.astype(int) - expected).max() <= tolerance


DEPTH_CONVERTERS = {
    "8 bits": lambda levels: levels,
    "10 bits in 16": lambda levels: levels.astype("u2") * 4,
    "12 bits in 16": lambda levels: levels.astype("u2") * 16,
    "16 bits": lambda levels: levels.astype("u2") * 257,
    "signed 16 bits": lambda levels: (levels.astype("i4") * 257 - 2**15).astype("i2"),
    "32 bits": lambda levels: levels.astype("u4") * 0x01010101,
    "signed 32 bits": lambda levels: levels.astype("i4") << 23,
    "half floats": lambda levels: (levels / 255).astype("f2"),
    "floats": lambda levels: (levels / 255).astype("f4"),
    "doubles to 255": lambda levels: levels.astype("f8"),
}


def zero_block(data, offset, length=512):
    """Return `data` with `length` bytes at `offset` zeroed, as by an unreadable disk sector."""
    assert any(data[offset : offset + length])
    return data[:offset] + bytes(length) + data[offset + length :]


def create_noisy_image(channel_count=1):
    """Return a crop of the note with paper grain, so that it compresses like a real scan."""
    gray = load_note()[60:220, 60:380, np.newaxis] * 0.85 + 15
    noise = np.random.default_rng(0).normal(0, 4, (*gray.shape[:2], channel_count))
    return (gray + noise).clip(0, 255).astype(np.uint8).squeeze()
