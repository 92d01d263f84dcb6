"""JPEG 2000 (ITU-T T.800) decoding with detection of truncated and zeroed data."""

import math
import re
import struct
from typing import BinaryIO

import imagecodecs
import numpy as np

from workbench.core.io import metadata
from workbench.core.io.bit_depth import flatten_channels, flatten_samples
from workbench.core.io.errors import (
    DamagedFileError,
    DamageLog,
    UnsupportedFormatError,
    report_as_damage,
)
from workbench.core.io.limits import check_page_size
from workbench.core.io.scan import Scan
from workbench.core.utils.arrays import Array

# The SOC marker and the SIZ segment, at the start of the file or of its codestream box.
_CODESTREAM_PATTERN = re.compile(
    rb"\xff\x4f\xff\x51(?:(?<=\A.{4})|(?<=jp2c.{4})|(?<=jp2c.{12})).{4}(?P<extent>.{16}).{19}",
    re.DOTALL,
)
_SSIZ_OFFSET = 42
# A colour specification box with the enumerated colour space 12.
_CMYK_BOX_PATTERN = re.compile(rb"colr\x01..\0\0\0\x0c", re.DOTALL)
_METERS_PER_INCH = 0.0254
_SOT, _EOC = b"\xff\x90\0\x0a", b"\xff\xd9"
# Half a disk sector. Arithmetic-coded data is close to random, so it holds no such run.
_ZERO_RUN_PATTERN = re.compile(rb"\0{256,}")
# The first bit marks a packet as empty, and the other seven are ignored (section B.10.3).
_EMPTY_PACKET = b"\x55"


class Jpeg2000Decoder:
    """Decodes a JP2 file or a bare codestream as one page."""

    def __init__(self, file: BinaryIO, tolerate_damage: bool) -> None:
        self._stream, self._tolerate_damage = file.read(), tolerate_damage
        self._codestream_offset = _find_codestream(self._stream)

    def __len__(self) -> int:
        return 1

    def read_page(self, page_index: int) -> Scan:
        samples, damage_log = _decode_samples(self._stream), DamageLog(self._tolerate_damage)
        with damage_log.collect():
            _check_zero_runs(self._stream, samples)
        boxes = self._stream[: self._codestream_offset]
        # Ssiz holds the bit depth minus 1. With a palette, that is the depth of the indices.
        bit_depth = self._stream[self._codestream_offset + _SSIZ_OFFSET] % 128 + 1
        white_level = 2**bit_depth - 1 if bit_depth < 8 and b"pclr" not in boxes else None
        if _CMYK_BOX_PATTERN.search(boxes) and samples.shape[2:] == (4,):
            pixels = flatten_samples(samples, "CMYK", white_level=2**bit_depth - 1)
        else:
            pixels = flatten_channels(samples, white_level)
        return Scan(pixels, _read_dpi(boxes), damage_log.warnings)


def check_jpeg2000(stream: bytes) -> None:
    """Raise `DamagedFileError` if `stream` is truncated or has a zeroed block."""
    _find_codestream(stream)
    _check_zero_runs(stream, _decode_samples(stream))


def _find_codestream(stream: bytes) -> int:
    """Return the offset of the codestream, after checking the image size in its SIZ segment."""
    match = _CODESTREAM_PATTERN.search(stream)
    if match is None:
        raise DamagedFileError("the JPEG 2000 file has no codestream")
    right, bottom, left, top = struct.unpack(">4I", match["extent"])
    check_page_size(right - left, bottom - top)
    return match.start()


def _check_zero_runs(stream: bytes, samples: Array) -> None:
    """Raise `DamagedFileError` unless every long run of zeros is a series of empty packets.

    Empty packets can be written another way, which must decode to the same `samples`.
    """
    start = stream.find(_SOT, _find_codestream(stream))
    # Boxes or padding may follow the end marker, which may also be missing.
    end = end_marker if (end_marker := stream.rfind(_EOC)) > start else len(stream)
    probe, run_count = _ZERO_RUN_PATTERN.subn(_rewrite_as_empty_packets, stream[start:end])
    if run_count and not np.array_equal(
        samples, _decode_samples(stream[:start] + probe + stream[end:])
    ):
        raise DamagedFileError("a block of the JPEG 2000 codestream is zeroed")


def _read_dpi(boxes: bytes) -> tuple[float, float] | None:
    """Return the (x, y) capture resolution, or else the display resolution (section I.5.3.7)."""
    for box_type in (b"resc", b"resd"):
        if match := re.search(rb"\0\0\0\x12%b(.{10})" % box_type, boxes, re.DOTALL):
            *fractions, exponent_y, exponent_x = struct.unpack(">4H2b", match[1])
            numerator_y, denominator_y, numerator_x, denominator_x = fractions
            if dpi := metadata.sanitize_dpi(
                numerator_x / (denominator_x or math.inf) * 10**exponent_x * _METERS_PER_INCH,
                numerator_y / (denominator_y or math.inf) * 10**exponent_y * _METERS_PER_INCH,
            ):
                return dpi
    return None


def _decode_samples(stream: bytes) -> Array:
    try:
        with report_as_damage(imagecodecs.Jpeg2kError):
            return imagecodecs.jpeg2k_decode(stream, planar=False)
    except NotImplementedError as error:
        raise UnsupportedFormatError(
            f"This kind of JPEG 2000 is not read ({error}). Save it again as PNG or TIFF."
        ) from error


def _rewrite_as_empty_packets(zero_run: re.Match[bytes]) -> bytes:
    # The first bytes of the run may be the end of the preceding packet.
    margin = 16
    return bytes(margin) + _EMPTY_PACKET * (len(zero_run[0]) - 2 * margin) + bytes(margin)
