"""TIFF decoder: selection of the directories that are pages, and their metadata."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO, Literal

import tifffile
from PIL.ExifTags import TAGS, Base
from tifffile import FILETYPE, PHOTOMETRIC, RESUNIT, TiffPage

from workbench.core.io import formats, metadata
from workbench.core.io.errors import DamagedFileError, DamageLog
from workbench.core.io.limits import check_page_count, check_page_size
from workbench.core.io.scan import Scan
from workbench.core.io.tiff.color import convert_to_pixels
from workbench.core.io.tiff.samples import read_samples
from workbench.core.io.tiff.tags import guard_tifffile, read_integer, read_numbers
from workbench.core.messages.files import FileWarning

# Raw sensor data has one of these photometric interpretations, or a vendor-specific compression.
_RAW_PHOTOMETRICS = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_RAW_COMPRESSIONS = {32767: "ARW", 32769: "ERF", 32770: "SRW", 34713: "NEF", 65535: "PEF"}
_CR2_MAGIC, _CR2_MAGIC_OFFSET = b"CR\2", 8
# Each page may have a preview and a mask.
_DIRECTORIES_PER_PAGE = 3
_MAX_SUBDIRECTORY_COUNT = 32
_UNITS_PER_INCH: dict[int, float] = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}


class TiffDecoder:
    """Decodes the pages of an open TIFF file, skipping previews and masks."""

    def __init__(self, file: BinaryIO, use_legacy_grid: bool, tolerate_damage: bool) -> None:
        self._tolerate_damage = tolerate_damage
        file.seek(_CR2_MAGIC_OFFSET)
        is_cr2 = file.read(len(_CR2_MAGIC)) == _CR2_MAGIC
        with guard_tifffile():
            # The flags turn off tifffile's handling of microscopy formats.
            self._tiff = tifffile.TiffFile(
                file, name="scan.tif", offset=0, is_lsm=False, is_ndpi=False, is_scanimage=False
            )
        chain, self._has_dangling_pointer = _read_directory_chain(self._tiff)
        self._raw_format = (
            "CR2" if is_cr2 else _detect_raw_format([*chain[:4], *_read_subdirectories(chain[0])])
        )
        if self._raw_format and not use_legacy_grid:
            raise formats.create_raw_format_error(self._raw_format)
        pages = list(filter(_is_page, chain))
        if not pages and not use_legacy_grid:
            # In TIFF/EP the first directory is a preview, and the full image is its SubIFD.
            pages = [page for ifd in chain for page in _read_subdirectories(ifd) if _is_page(page)]
        self._pages = pages or chain[:1]
        check_page_count(len(self._pages))
        for page in self._pages:
            check_page_size(page.imagewidth, page.imagelength)
        declared_count = max(read_numbers(self._pages[0], Base.PageNumber)[1:], default=0)
        if self._has_dangling_pointer and declared_count > len(self) and not tolerate_damage:
            raise DamagedFileError(f"it holds {len(self)} of its {declared_count} pages")

    def __len__(self) -> int:
        return len(self._pages)

    def read_page(self, page_index: int) -> Scan:
        page, damage_log = self._pages[page_index], DamageLog(self._tolerate_damage)
        pixels = convert_to_pixels(page, read_samples(page, damage_log))
        scan = Scan(pixels, warnings=damage_log.warnings)
        if self._has_dangling_pointer and page_index == len(self) - 1:
            scan = replace(scan, warnings=(*scan.warnings, FileWarning.TIFF_MISSING_PAGES.create()))
        if self._raw_format or not _is_page(page):
            scan = replace(scan, warnings=(FileWarning.TIFF_PREVIEW.create(), *scan.warnings))
        elif not _is_photo_or_screenshot(page):
            scan = _add_resolution(scan, page)
        return metadata.apply_exif_orientation(scan, read_integer(page, Base.Orientation))


def _read_directory_chain(tiff: tifffile.TiffFile) -> tuple[list[TiffPage], bool]:
    """Return the chain of image directories, and whether it ends in a dangling pointer."""
    chain: list[TiffPage] = []
    offsets = set()
    with guard_tifffile():
        offset = tiff.pages.first.offset
    while offset and offset not in offsets:
        offsets.add(offset)
        page = _read_directory(tiff, offset)
        if page is None:
            if not chain:
                raise DamagedFileError("the first TIFF directory describes no image")
            return chain, True
        chain.append(page)
        check_page_count(math.ceil(len(chain) / _DIRECTORIES_PER_PAGE))
        offset = _read_next_offset(page)
    return chain, False


def _read_next_offset(page: TiffPage) -> int:
    """Return the pointer that follows `page`'s entries. tifffile skips invalid ones silently."""
    layout, file = page.parent.tiff, page.parent.filehandle
    byte_order: Literal["little", "big"] = "little" if layout.byteorder == "<" else "big"
    file.seek(page.offset)
    entry_count = int.from_bytes(file.read(layout.tagnosize), byte_order)
    file.seek(page.offset + layout.tagnosize + entry_count * layout.tagsize)
    return int.from_bytes(file.read(layout.offsetsize), byte_order)


def _read_directory(tiff: tifffile.TiffFile, offset: int) -> TiffPage | None:
    """Return the image directory at `offset`, or None if there is no valid one."""
    with suppress(DamagedFileError), guard_tifffile():
        tiff.filehandle.seek(offset)
        page = TiffPage(tiff, index=0)
        if all(isinstance(length, int) and length > 0 for length in page.shaped):
            return page
    return None


def _read_subdirectories(page: TiffPage) -> list[TiffPage]:
    """Return the SubIFDs of `page`. Editors often leave these pointers dangling."""
    offsets = read_numbers(page, Base.SubIFDs)[:_MAX_SUBDIRECTORY_COUNT]
    children = (_read_directory(page.parent, int(offset)) for offset in offsets if offset)
    return [child for child in children if child is not None]


def _is_page(page: TiffPage) -> bool:
    return not read_integer(page, Base.NewSubfileType) & (FILETYPE.REDUCEDIMAGE | FILETYPE.MASK)


def _detect_raw_format(directories: list[TiffPage]) -> str | None:
    if any(Base.DNGVersion in directory.tags for directory in directories):
        return "DNG"
    for directory in directories:
        if name := _RAW_COMPRESSIONS.get(read_integer(directory, Base.Compression)):
            return name
        if read_integer(directory, Base.PhotometricInterpretation) in _RAW_PHOTOMETRICS:
            return "such as NEF or ARW"
    return None


def _is_photo_or_screenshot(page: TiffPage) -> bool:
    tags, xmp = {}, b""
    # Editors often corrupt these tags, which does not affect the pixels.
    with suppress(DamagedFileError), guard_tifffile():
        xmp = page.tags.valueof(Base.XMLPacket, b"")
        tags = {tag: page.tags.valueof(tag) for tag in metadata.CAMERA_TAGS if tag in page.tags}
        exif = page.tags.valueof(Base.ExifOffset, {})
        tags |= {tag: exif[TAGS[tag]] for tag in metadata.CAMERA_TAGS if TAGS[tag] in exif}
    return metadata.has_camera_or_screen_tags(
        tags, xmp if isinstance(xmp, bytes) else str(xmp).encode(errors="replace")
    )


def _add_resolution(scan: Scan, page: TiffPage) -> Scan:
    resolution_x, resolution_y = (
        _read_rational(page, tag) for tag in (Base.XResolution, Base.YResolution)
    )
    scale = _UNITS_PER_INCH.get(read_integer(page, Base.ResolutionUnit, RESUNIT.INCH))
    if scale is None:
        return replace(scan, unitless_resolution=metadata.sanitize_dpi(resolution_x, resolution_y))
    return replace(
        scan, tagged_dpi=metadata.sanitize_dpi(resolution_x * scale, resolution_y * scale)
    )


def _read_rational(page: TiffPage, tag: int) -> float:
    numerator, denominator = (*(read_numbers(page, tag) or (0,)), 1)[:2]
    return numerator / denominator if denominator else 0
