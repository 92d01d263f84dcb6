"""Decoding of files into pages, with the format detected from content, not file name.

Only the data of the requested page is read from an open file. An unreadable file raises
`WorkbenchError` with the cause; the caller adds the file name.
"""

__lazy_modules__ = [
    "workbench.core.io.containers",
    "workbench.core.io.jpeg2000",
    "workbench.core.io.jpegxl",
    "workbench.core.io.pdf",
    "workbench.core.io.pdf.encryption",
    "workbench.core.io.tiff",
]

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

import cv2

from workbench.core.errors import WorkbenchError
from workbench.core.io import formats
from workbench.core.io.containers import PORTFOLIO, ContainerDecoder, list_members
from workbench.core.io.errors import OutOfMemoryError, UnsupportedFormatError
from workbench.core.io.jpeg2000 import Jpeg2000Decoder
from workbench.core.io.jpegxl import JpegXlDecoder
from workbench.core.io.pdf import PdfDecoder
from workbench.core.io.pdf.encryption import derive_key
from workbench.core.io.raster import RasterDecoder
from workbench.core.io.scan import Decoder, Scan
from workbench.core.io.tiff import TiffDecoder

SUPPORTED_SUFFIXES = (
    ".avif", ".bmp", ".gif", ".heic", ".heif", ".hif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg",
    ".jpf", ".jpg", ".jpx", ".jxl", ".pbm", ".pdf", ".pgm", ".png", ".pnm", ".ppm", ".tif",
    ".tiff", ".webp",
)  # fmt: skip
CONTAINER_SUFFIXES = (".docx", ".eml")
"""Read only if chosen by name, because in a directory of scans such a file is usually a letter."""
# Enough for a Word document attached to an e-mail.
_MAX_CONTAINER_DEPTH = 2

FileSource = bytes | BinaryIO
"""A file's bytes, or the open file, which must be seekable."""


class PageReader:
    """Thread-safe random access to the pages of an open file.

    With `use_legacy_grid`, each page has the size and origin that version 0.1.0 gave it, so that
    coordinates stored by that version stay valid. With `tolerate_damage`, a page that fails an
    integrity check but can be decoded is returned with a warning, for originals already in a case.
    A password-protected PDF needs its `decryption_key`, from `derive_decryption_key`.
    """

    def __init__(
        self,
        source: FileSource,
        *,
        use_legacy_grid: bool = False,
        tolerate_damage: bool = False,
        decryption_key: bytes = b"",
    ) -> None:
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        self._lock = threading.Lock()
        with translate_system_errors():
            self._decoder = _create_decoder(file, use_legacy_grid, tolerate_damage, decryption_key)

    def __len__(self) -> int:
        return len(self._decoder)

    def read_page(self, page_index: int) -> Scan:
        """Decode the page at the zero-based `page_index`."""
        if not 0 <= page_index < len(self):
            raise WorkbenchError(f"It has no page {page_index + 1}.")
        with self._lock, translate_system_errors():
            return self._decoder.read_page(page_index)


def count_pages(source: FileSource) -> int:
    return len(PageReader(source))


def read_page(source: FileSource, page_index: int) -> Scan:
    """Decode the page of `source` at the zero-based `page_index`."""
    return PageReader(source).read_page(page_index)


def read_pages(source: FileSource, decryption_key: bytes = b"") -> Iterator[Scan]:
    """Return an iterator that decodes each page of `source` lazily."""
    reader = PageReader(source, decryption_key=decryption_key)
    return map(reader.read_page, range(len(reader)))


def derive_decryption_key(file: BinaryIO, password: str) -> bytes:
    """Return the key that `password` unlocks, or b"" if `file` is not an encrypted PDF.

    Raises `PasswordRequiredError` if `password` is wrong.
    """
    with translate_system_errors():
        return derive_key(file, password) if formats.is_pdf(_read_header(file), False) else b""


def _read_header(file: BinaryIO) -> bytes:
    file.seek(0)
    header = file.read(formats.HEADER_SIZE_BYTES)
    file.seek(0)
    return header


def _create_decoder(
    file: BinaryIO,
    use_legacy_grid: bool,
    tolerate_damage: bool,
    decryption_key: bytes = b"",
    depth: int = 0,
) -> Decoder:
    if not (header := _read_header(file)):
        raise UnsupportedFormatError("The file is empty.")
    create_member_decoder = partial(
        _create_decoder, use_legacy_grid=False, tolerate_damage=tolerate_damage, depth=depth + 1
    )
    if formats.is_pdf(header, use_legacy_grid):
        pdf = PdfDecoder(file, use_legacy_grid, tolerate_damage, decryption_key)
        if not (members := pdf.list_portfolio_members()):
            return pdf
        _check_container_depth(depth)
        return ContainerDecoder(PORTFOLIO, members, create_member_decoder, tolerate_damage, pdf)
    if container := list_members(file, header):
        _check_container_depth(depth)
        return ContainerDecoder(*container, create_member_decoder, tolerate_damage)
    file.seek(0)
    if formats.is_tiff(header):
        return TiffDecoder(file, use_legacy_grid, tolerate_damage)
    if formats.is_jpeg2000(header):
        return Jpeg2000Decoder(file, tolerate_damage)
    if formats.is_jpegxl(header):
        return JpegXlDecoder(file)
    return RasterDecoder(file, header, tolerate_damage)


def _check_container_depth(depth: int) -> None:
    if depth >= _MAX_CONTAINER_DEPTH:
        raise UnsupportedFormatError("It is nested too deeply in other files.")


@contextmanager
def translate_system_errors() -> Iterator[None]:
    """Report exhausted memory and disk errors. Each decoder reports damage itself."""
    try:
        yield
    except MemoryError as error:
        raise OutOfMemoryError from error
    except cv2.error as error:
        if error.code != cv2.Error.StsNoMem:
            raise
        raise OutOfMemoryError from error
    except OSError as error:
        if error.errno is None:
            raise
        raise WorkbenchError(f"It could not be read: {error.strerror}.") from error
