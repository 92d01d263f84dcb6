"""Pillow-based decoder for JPEG, PNG, BMP, GIF, WebP, PNM, AVIF and HEIF."""

import io
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import BinaryIO

import cv2
import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageFile, PngImagePlugin, UnidentifiedImageError

from workbench.core.io import formats, metadata
from workbench.core.io.bit_depth import flatten_channels, flatten_samples, flatten_to_array
from workbench.core.io.errors import DamagedFileError, DamageLog, report_as_damage
from workbench.core.io.jpeg import apply_dnl_height, check_jpeg
from workbench.core.io.limits import (
    MAX_PAGE_PIXELS,
    check_page_count,
    check_page_size,
    create_page_size_error,
)
from workbench.core.io.scan import Scan
from workbench.core.utils.arrays import Pixels

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow refuses twice this size. `check_page_size` enforces the exact limit.
Image.MAX_IMAGE_PIXELS = MAX_PAGE_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
# Photoshop's editing history can make an XMP block far larger than Pillow's default of 1 MB.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY = 2**28

# Pillow supports other formats too, and runs Ghostscript for one of them.
_ALLOWED_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "WEBP", "PPM", "AVIF", "HEIF")
_HIGH_DEPTH_GRAY_MODES = ("I;16", "I;16B", "I;16L", "I;16N", "I", "F")
_JPEG_MAGIC = b"\xff\xd8"
_PNG_SIGNATURE_LENGTH = 8


class RasterDecoder:
    """Decodes each frame of an image file as one page."""

    def __init__(self, file: BinaryIO, header: bytes, tolerate_damage: bool) -> None:
        self._header, self._tolerate_damage = header, tolerate_damage
        is_jpeg = header.startswith(_JPEG_MAGIC)
        self._file = io.BytesIO(apply_dnl_height(file.read())) if is_jpeg else file
        with self._open_image() as image:
            self._page_count = _count_frames(image)

    def __len__(self) -> int:
        return self._page_count

    def read_page(self, page_index: int) -> Scan:
        damage_log = DamageLog(self._tolerate_damage)
        with damage_log.collect():
            self._check_integrity(page_index)
        with self._open_image() as image:
            with _guard_pillow():
                image.seek(page_index)
            pixels = self._decode_pixels(image)
            exif = metadata.read_exif_tags(image)
            scan = Scan(pixels, metadata.read_tagged_dpi(image, exif), damage_log.warnings)
        return metadata.apply_exif_orientation(scan, exif.get(ExifTags.Base.Orientation))

    def _open_image(self) -> ImageFile.ImageFile:
        with _guard_pillow():
            try:
                return Image.open(self._file, formats=_ALLOWED_FORMATS)
            except UnidentifiedImageError as error:
                raise formats.create_unsupported_format_error(self._header) from error

    def _check_integrity(self, page_index: int) -> None:
        if self._header.startswith(_JPEG_MAGIC):
            check_jpeg(self._read_file())
        elif self._header.startswith(b"\x89PNG") and page_index == 0:
            _check_png_checksums(self._file)

    def _read_file(self) -> bytes:
        self._file.seek(0)
        return self._file.read()

    def _decode_pixels(self, image: ImageFile.ImageFile) -> Pixels:
        if self._page_count == 1 and _is_high_depth_color(image):
            return _decode_high_depth_color(self._read_file())
        with _guard_pillow():
            image.load()
        if image.mode not in _HIGH_DEPTH_GRAY_MODES:
            return flatten_to_array(image)
        gray = np.asarray(image)
        alpha = None
        if (transparent_level := image.info.get("transparency")) is not None:
            alpha = (gray != transparent_level) * np.uint16(0xFFFF)
        return flatten_samples(gray[..., np.newaxis], "L", alpha)


@contextmanager
def _guard_pillow() -> Iterator[None]:
    """Report Pillow's exceptions as damage. Its plugins raise a dozen types for corrupt data."""
    with report_as_damage(Exception):
        try:
            yield
        except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
            raise create_page_size_error("A page") from error


def _count_frames(image: Image.Image) -> int:
    """Count the pages, ignoring the previews and depth maps in a camera's MPO file."""
    check_page_size(*image.size)
    frame_count = 1
    for frame_index in () if image.format == "MPO" else count(1):
        with _guard_pillow():
            try:
                image.seek(frame_index)
            except EOFError:
                break
        check_page_size(*image.size)
        frame_count += 1
        check_page_count(frame_count)
    return frame_count


def _check_png_checksums(file: BinaryIO) -> None:
    """Raise `DamagedFileError` if a chunk of pixel data has a wrong CRC, which Pillow ignores."""
    file_size = file.seek(0, io.SEEK_END)
    file.seek(_PNG_SIGNATURE_LENGTH)
    while len(chunk_header := file.read(8)) == 8 and chunk_header[4:] != b"IEND":
        chunk_type = chunk_header[4:]
        data = file.read(min(int.from_bytes(chunk_header[:4]), file_size))
        stored_crc = int.from_bytes(file.read(4))
        if chunk_type in (b"IDAT", b"fdAT") and stored_crc != zlib.crc32(
            data, zlib.crc32(chunk_type)
        ):
            raise DamagedFileError("a chunk of the PNG's pixel data has a wrong checksum")
        if not chunk_type.isalpha():
            return  # Pillow reports any pixel data that is missing after this point.


def _is_high_depth_color(image: ImageFile.ImageFile) -> bool:
    """Return whether `image` is a colour PNG or PPM that may exceed 8 bits per sample.

    Pillow keeps only the high byte of these, which is nearly black if only 12 bits are used.
    """
    if image.format not in ("PNG", "PPM") or image.mode not in ("RGB", "RGBA"):
        return False
    return any(tile.codec_name == "ppm" or ";16" in str(tile.args) for tile in image.tile)


def _decode_high_depth_color(data: bytes) -> Pixels:
    samples = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if samples is None:
        raise DamagedFileError("its 16-bit pixel data cannot be decoded")
    conversion = cv2.COLOR_BGR2RGB if samples.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
    return flatten_channels(cv2.cvtColor(samples, conversion, samples))
