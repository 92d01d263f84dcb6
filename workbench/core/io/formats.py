"""File format detection by magic bytes, and errors that name unsupported formats."""

import re

from workbench.core.io.errors import UnsupportedFormatError

# PDF readers accept this many bytes before the PDF header, and some mail gateways prepend data.
HEADER_SIZE_BYTES = 1024

_TIFF_MAGIC = rb"II[*+]\0|MM\0[*+]"
_JPEG_2000_MAGIC = rb"\xffO\xffQ|\0\0\0\x0cjP  "
_JPEG_XL_MAGIC = rb"\xff\x0a|\0\0\0\x0cJXL "
_PILLOW_MAGIC = rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF|BM.{4}\0{4}|P[1-6]\s|.{4}ftyp"
_RASTER_MAGIC = re.compile(
    b"|".join((_TIFF_MAGIC, _JPEG_2000_MAGIC, _JPEG_XL_MAGIC, _PILLOW_MAGIC)), re.DOTALL
)
# An archived PDF may start within the first kilobyte of an archive.
_ARCHIVE_MAGIC = re.compile(rb"PK\x03\x04|Rar!|7z\xbc\xaf|.{257}ustar", re.DOTALL)
# Camera raw formats that are not TIFF-based. The TIFF decoder detects the others.
_RAW_MAGIC_BY_FORMAT = {
    "CR3": rb".{4}ftypcrx ",
    "CRW": rb"II.{4}HEAPCCDR",
    "MRW": rb"\0MRM",
    "ORF": rb"IIR[OS]|MMOR",
    "RAF": rb"FUJIFILMCCD-RAW",
    "RW2": rb"IIU\0",
    "X3F": rb"FOVb",
}
_UNSUPPORTED_MAGIC_BY_FORMAT = {
    "a JPEG XR picture": rb"II\xbc",
    "a Photoshop document": rb"8BPS",
    "a DjVu document": rb"AT&TFORM",
    "a PostScript document": rb"%!PS|\xc5\xd0\xd3\xc6",
    "an SVG drawing": rb".*<svg\b",
    "a video": rb".{4}ftyp(qt  |mp4|isom|3gp)",
    "an Office document or an Outlook message": rb"\xd0\xcf\x11\xe0",
    "an Office document or an archive": _ARCHIVE_MAGIC.pattern,
}


def is_pdf(header: bytes, use_legacy_grid: bool) -> bool:
    """Return whether `header` starts a PDF, and not an image that contains "%PDF-".

    An archive counts as a PDF only with `use_legacy_grid`, because version 0.1.0 read the first PDF
    in it.
    """
    return (
        b"%PDF-" in header
        and not _RASTER_MAGIC.match(header)
        and (use_legacy_grid or not _ARCHIVE_MAGIC.match(header))
    )


def is_tiff(header: bytes) -> bool:
    return re.match(_TIFF_MAGIC, header) is not None


def is_jpeg2000(header: bytes) -> bool:
    return re.match(_JPEG_2000_MAGIC, header) is not None


def is_jpegxl(header: bytes) -> bool:
    return re.match(_JPEG_XL_MAGIC, header) is not None


def create_raw_format_error(format_name: str) -> UnsupportedFormatError:
    """Return the error for a camera raw file.

    Raw conversion involves sharpening and tone choices, which are left to the examiner.
    """
    return UnsupportedFormatError(
        f"It is a camera's raw file ({format_name}), which is not read. Develop it in the camera's "
        "software, and add it as a TIFF or JPEG of full size."
    )


def create_unsupported_format_error(header: bytes) -> UnsupportedFormatError:
    """Return the error for a file that no decoder recognises, naming its format if known."""
    for format_name, magic in _RAW_MAGIC_BY_FORMAT.items():
        if re.match(magic, header, re.DOTALL):
            return create_raw_format_error(format_name)
    for format_name, magic in _UNSUPPORTED_MAGIC_BY_FORMAT.items():
        if re.match(magic, header, re.DOTALL):
            return UnsupportedFormatError(
                f"It is {format_name}, which is not read. Save its pictures as TIFF, PNG or PDF."
            )
    return UnsupportedFormatError(
        "It is not an image or a PDF, or it is damaged. The formats read are PNG, JPEG, TIFF, "
        "PDF, HEIC, AVIF, WebP, BMP, GIF, PNM, JPEG 2000 and JPEG XL."
    )
