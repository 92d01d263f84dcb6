"""Resolution and orientation from EXIF and XMP metadata."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import cv2
from PIL import ExifTags, Image

from workbench.core.io.errors import DamagedFileError, report_as_damage
from workbench.core.io.scan import Scan

_TAG = ExifTags.Base
# Cameras write these tags; scanners do not.
_EXPOSURE_TAGS = (
    _TAG.ExposureTime,
    _TAG.FNumber,
    _TAG.FocalLength,
    _TAG.ApertureValue,
    _TAG.LensModel,
)
CAMERA_TAGS: tuple[int, ...] = (*_EXPOSURE_TAGS, _TAG.FileSource)
"""The EXIF tags that distinguish a camera from a scanner."""
_CAMERA_OR_SCREENSHOT_XMP = re.compile(rb"exif:(ExposureTime|FNumber|FocalLength)|>Screenshot<")
_CAMERA_FILE_SOURCES, _SCANNER_FILE_SOURCES = (3, b"\3"), (1, 2, b"\1", b"\2")
# The `cv2.flip` code for each EXIF orientation, applied after any transposition.
_FLIP_CODE_BY_ORIENTATION: dict[object, int] = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


def has_camera_or_screen_tags(exif: Mapping[int, object], xmp: bytes) -> bool:
    """Return whether `exif` or `xmp` indicates a photograph or a screenshot.

    The dpi tag of such an image is unrelated to the size of the document.
    """
    file_source, comment = exif.get(_TAG.FileSource), exif.get(_TAG.UserComment)
    if file_source in _SCANNER_FILE_SOURCES:
        return False
    return (
        file_source in _CAMERA_FILE_SOURCES
        or any(tag in exif for tag in _EXPOSURE_TAGS)
        or (isinstance(comment, bytes) and comment.endswith(b"Screenshot"))
        or _CAMERA_OR_SCREENSHOT_XMP.search(xmp) is not None
    )


def read_exif_tags(image: Image.Image) -> dict[int, object]:
    """Return the readable tags of a Pillow image's main and Exif directories."""
    tags: dict[int, object] = {}
    # Editors often corrupt these tags, which does not affect the pixels.
    with suppress(DamagedFileError), report_as_damage(Exception):
        tags |= image.getexif()
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif) | tags
    return tags


def is_photo_or_screenshot(image: Image.Image) -> bool:
    """Apply `has_camera_or_screen_tags` to the metadata of a Pillow image."""
    return has_camera_or_screen_tags(read_exif_tags(image), image.info.get("xmp") or b"")


def read_tagged_dpi(image: Image.Image, exif: Mapping[int, object]) -> tuple[float, float] | None:
    """Return a Pillow image's (x, y) dpi, or None if it has none that describes the document."""
    # Without a JFIF unit, Pillow takes a JPEG's EXIF resolution for inches even if it is unitless.
    is_unitless = image.info.get("jfif_unit", 0) == 0 and exif.get(_TAG.ResolutionUnit) == 1
    if is_photo_or_screenshot(image) or (is_unitless and image.format in ("JPEG", "MPO")):
        return None
    dpi_x, dpi_y = image.info.get("dpi") or (0, 0)
    return sanitize_dpi(float(dpi_x), float(dpi_y))


def sanitize_dpi(dpi_x: float, dpi_y: float) -> tuple[float, float] | None:
    """Return (`dpi_x`, `dpi_y`) rounded to 0.1, or None unless both are finite and > 0.1."""
    if not (0.1 < dpi_x < math.inf and 0.1 < dpi_y < math.inf):
        return None
    # PNG and BMP store integer pixels per metre, which turns 300 dpi into 299.9994.
    return round(dpi_x, 1), round(dpi_y, 1)


def apply_exif_orientation(scan: Scan, orientation: object) -> Scan:
    """Return `scan` with the EXIF `orientation` (1 to 8) applied to its pixels and resolution."""
    if orientation in (5, 6, 7, 8):
        scan = replace(
            scan,
            pixels=cv2.transpose(scan.pixels),
            tagged_dpi=scan.tagged_dpi and scan.tagged_dpi[::-1],
            unitless_resolution=scan.unitless_resolution and scan.unitless_resolution[::-1],
        )
    if orientation in _FLIP_CODE_BY_ORIENTATION:
        scan = replace(scan, pixels=cv2.flip(scan.pixels, _FLIP_CODE_BY_ORIENTATION[orientation]))
    return scan
