"""Decompression of a TIFF page's strips or tiles, with detection of damage."""

from collections.abc import Iterator
from typing import NamedTuple

import imagecodecs
import numpy as np
from PIL.ExifTags import Base
from tifffile import COMPRESSION, PHOTOMETRIC, PREDICTOR, TIFF, TiffPage

from workbench.core.io.errors import (
    DamagedFileError,
    DamageLog,
    UnsupportedFormatError,
    report_as_damage,
)
from workbench.core.io.jpeg import check_jpeg
from workbench.core.io.limits import check_page_size
from workbench.core.io.tiff.tags import guard_tifffile, read_integer, read_numbers
from workbench.core.utils.arrays import Array

# tifffile decodes these only in part or not at all. 32771 is word-aligned CCITT run lengths.
_LIBTIFF_COMPRESSIONS = (COMPRESSION.OJPEG, COMPRESSION.THUNDERSCAN, 32771)
# These have no checksum, and no valid stream contains `_ZERO_RUN`.
_ZERO_FREE_COMPRESSIONS = (
    COMPRESSION.CCITTRLE,
    COMPRESSION.CCITTFAX3,
    COMPRESSION.CCITTFAX4,
    COMPRESSION.LZW,
)
_ZERO_RUN = bytes(256)
_OLD_JPEG_TABLE_TAGS = (Base.JpegQTables, Base.JpegDCTables, Base.JpegACTables)
_MAX_JPEG_TABLE_BYTES = 272
_MAX_SAMPLES_PER_PIXEL = 16
_SOI_OR_EOI_LENGTH = 2


class DecodedSamples(NamedTuple):
    samples: Array
    """Shape (height, width, channels)."""
    photometric: int
    bit_depth: int


def read_samples(page: TiffPage, damage_log: DamageLog) -> DecodedSamples:
    """Decompress `page`, reading no other page's data."""
    compression = read_integer(page, Base.Compression, COMPRESSION.NONE)
    if compression not in _LIBTIFF_COMPRESSIONS and compression not in TIFF.DECOMPRESSORS:
        raise create_unsupported_tag_error("Compression", compression)
    if page.dtype is None or page.dtype.kind == "c" or not isinstance(page.bitspersample, int):
        raise create_unsupported_tag_error("BitsPerSample", page.bitspersample)
    if page.samplesperpixel > _MAX_SAMPLES_PER_PIXEL:
        raise create_unsupported_tag_error("SamplesPerPixel", page.samplesperpixel)
    if page.imagedepth != 1:
        raise create_unsupported_tag_error("ImageDepth", page.imagedepth)
    check_page_size(read_integer(page, Base.TileWidth), read_integer(page, Base.TileLength))
    offsets = read_numbers(page, Base.StripOffsets)
    if len(offsets) == 1 and not read_integer(page, Base.StripByteCounts):
        # As in libtiff, a single strip without a byte count extends to the end of the file.
        page.databytecounts = (page.parent.filehandle.size - int(offsets[0]),)
    with damage_log.collect():
        _check_segments(page, compression)
    photometric = read_integer(page, Base.PhotometricInterpretation, _guess_photometric(page))
    if photometric == PHOTOMETRIC.YCBCR and page.samplesperpixel == 1:
        photometric = PHOTOMETRIC.MINISBLACK
    is_ycbcr = photometric == PHOTOMETRIC.YCBCR
    is_converted_by_jpeg = compression == COMPRESSION.JPEG and page.shaped[0] == 1
    if compression in _LIBTIFF_COMPRESSIONS or (is_ycbcr and not is_converted_by_jpeg):
        rgba = _decode_with_libtiff(page)
        if page.samplesperpixel == 1 and photometric != PHOTOMETRIC.PALETTE:
            return DecodedSamples(rgba[..., :1], PHOTOMETRIC.MINISBLACK, 8)
        return DecodedSamples(rgba[..., :3], PHOTOMETRIC.RGB, 8)
    samples = _decode_with_tifffile(page, damage_log)
    return DecodedSamples(
        samples.view(np.uint8) if samples.dtype == bool else samples,
        PHOTOMETRIC.RGB if is_ycbcr else photometric,
        page.bitspersample,
    )


def create_unsupported_tag_error(tag_name: str, value: object) -> UnsupportedFormatError:
    return UnsupportedFormatError(
        f"This kind of TIFF ({tag_name} = {value}) is not read. "
        "Save it again as PNG, or as TIFF with LZW."
    )


def _guess_photometric(page: TiffPage) -> int:
    if page.bitspersample == 1:
        return PHOTOMETRIC.MINISWHITE
    return PHOTOMETRIC.RGB if page.samplesperpixel >= 3 else PHOTOMETRIC.MINISBLACK


def _iter_segment_ranges(page: TiffPage) -> Iterator[tuple[int, int]]:
    """Yield (offset, byte count) for each strip or tile."""
    ranges = (page.dataoffsets, page.databytecounts)
    if not all(isinstance(values, tuple) and values for values in ranges) or not all(
        isinstance(value, int) and value >= 0 for values in ranges for value in values
    ):
        raise DamagedFileError("a TIFF page has no valid strip or tile offsets")
    return zip(*ranges, strict=False)


def _read_bytes(page: TiffPage, offset: int, byte_count: int) -> bytes:
    file = page.parent.filehandle
    file.seek(min(offset, file.size))
    return file.read(min(byte_count, file.size))


def _check_segments(page: TiffPage, compression: int) -> None:
    """Raise `DamagedFileError` for the damage that the decompressors do not report."""
    with guard_tifffile():
        jpeg_tables = bytes(page.jpegtables or b"")[:-_SOI_OR_EOI_LENGTH]
        expected_count = int(np.prod(page.chunked))
    ranges = list(_iter_segment_ranges(page))
    if len(ranges) < expected_count and compression != COMPRESSION.OJPEG:
        raise DamagedFileError(f"a TIFF page has {len(ranges)} of {expected_count} strips or tiles")
    for offset, byte_count in ranges:
        if not offset or not byte_count:
            raise DamagedFileError("a strip or tile of a TIFF page is missing")
        # Some writers overstate an uncompressed strip, whose real shortfall tifffile reports.
        if offset + byte_count > page.parent.filehandle.size and (
            compression != COMPRESSION.NONE or page.photometric == PHOTOMETRIC.YCBCR
        ):
            raise DamagedFileError("a TIFF page ends past the end of the file")
        if compression == COMPRESSION.JPEG:
            check_jpeg(jpeg_tables + _read_bytes(page, offset, byte_count))
        elif compression in _ZERO_FREE_COMPRESSIONS and _ZERO_RUN in _read_bytes(
            page, offset, byte_count
        ).rstrip(b"\0"):
            raise DamagedFileError("a block of a TIFF page is zeroed")


def _decode_with_tifffile(page: TiffPage, damage_log: DamageLog) -> Array:
    if page.compression == COMPRESSION.PACKBITS:
        # As in libtiff, which wrote most such files: only LZW and its successors have a predictor.
        page.predictor = PREDICTOR.NONE
    with guard_tifffile() as logged_errors:
        # A single worker keeps the log records in this thread's context.
        planes = page.asarray(squeeze=False, maxworkers=1, buffersize=2**24)[:, 0]
    if logged_errors:
        with damage_log.collect():
            raise DamagedFileError("a strip or tile of a TIFF page is too short")
    return planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)


def _decode_with_libtiff(page: TiffPage) -> Array:
    """Return `page` as 8-bit RGBA, shape (height, width, 4), without its orientation applied.

    libtiff needs the file in memory. It gets a sparse copy with only this page's bytes, whose
    untouched parts occupy no physical memory.
    """
    layout = page.parent.tiff
    ranges = [
        (0, 2 * layout.offsetsize),
        (page.offset, layout.tagnosize + len(page.tags) * layout.tagsize),
        (read_integer(page, Base.JpegIFOffset), read_integer(page, Base.JpegIFByteCount) or 2**16),
        *((tag.valueoffset, tag.valuebytecount) for tag in page.tags.values()),
        *_iter_segment_ranges(page),
        *(
            (int(offset), _MAX_JPEG_TABLE_BYTES)
            for tag in _OLD_JPEG_TABLE_TAGS
            for offset in read_numbers(page, tag)
        ),
    ]
    sparse_copy = np.zeros(page.parent.filehandle.size, np.uint8)
    for offset, byte_count in ranges:
        data = _read_bytes(page, max(offset, 0), byte_count)
        sparse_copy[offset : offset + len(data)] = np.frombuffer(data, np.uint8)
    first_directory_pointer = sparse_copy[layout.offsetsize : 2 * layout.offsetsize]
    first_directory_pointer.view(f"{layout.byteorder}u{layout.offsetsize}")[0] = page.offset
    if orientation := page.tags.get(Base.Orientation):
        # libtiff rejects the value 0 and keeps its default, top left.
        sparse_copy[orientation.valueoffset :][: orientation.valuebytecount] = 0
    with report_as_damage(imagecodecs.TiffError, ValueError, IndexError):
        return imagecodecs.tiff_decode(sparse_copy, index=0, asrgb=True)
