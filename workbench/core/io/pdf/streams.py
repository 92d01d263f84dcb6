"""Integrity checks of a page's streams. PDFium renders part of a damaged one without an error."""

import math
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import imagecodecs
import pikepdf

from workbench.core.io.containers import MAX_EMBEDDED_BYTES, check_embedded_size
from workbench.core.io.errors import DamagedFileError, report_as_damage
from workbench.core.io.jpeg import check_jpeg
from workbench.core.io.jpeg2000 import check_jpeg2000
from workbench.core.io.limits import check_page_size
from workbench.core.io.pdf.jbig2 import check_jbig2
from workbench.core.io.pdf.object_graph import (
    CORRUPTION_ERRORS,
    as_list,
    get_resources,
    iter_resources,
)

_FILTER_BY_ABBREVIATION = {"/Fl": "/FlateDecode", "/DCT": "/DCTDecode", "/CCF": "/CCITTFaxDecode"}
_CODEC_CHECKS: dict[str, Callable[[bytes], None]] = {
    "/DCTDecode": check_jpeg,
    "/JPXDecode": check_jpeg2000,
    "/JBIG2Decode": check_jbig2,
}
_CHANNEL_COUNTS = {"/DeviceRGB": 3, "/CalRGB": 3, "/Lab": 3, "/DeviceCMYK": 4}
_MIN_PNG_PREDICTOR = 10
_MAX_CONTENT_BYTES = 2**28
# Room for headers and row padding when an image stream is inflated.
_INFLATE_MARGIN_BYTES = 2**20
_ZLIB_HEADER_BYTES, _ADLER32_BYTES, _ZLIB_SYNC_FLUSH = 2, 4, b"\0\0\xff\xff"
# Some encoders miscount the rows by one or two.
_MAX_MISSING_ROWS = 2
# Longer than the fill bits of a fax line, and than any sequence of codes.
_FAX_ZERO_RUN = bytes(256)
_FAX_EOL_ZERO_BITS, _DEFAULT_FAX_COLUMNS = 11, 1728


def check_page_streams(page: pikepdf.Page) -> None:
    """Raise `DamagedFileError` if an image or content stream of `page` is truncated or corrupt.

    Converts the inline images of `page` to XObjects.
    """
    with report_as_damage(pikepdf.PdfError, zlib.error, imagecodecs.CcittrleError):
        forms = [item for item in iter_resources(page) if item.get("/Subtype") == "/Form"]
        for stream in (*as_list(page.obj.get("/Contents")), *forms):
            if isinstance(stream, pikepdf.Stream):
                _decode_stream(stream, _MAX_CONTENT_BYTES, requires_end_marker=True)
        _check_xobjects_exist(page)
        page.externalize_inline_images(0)
        for item in iter_resources(page):
            if isinstance(item, pikepdf.Stream) and "/Width" in item and "/Height" in item:
                _check_image(item)


def read_attachment(stream: pikepdf.Stream) -> bytes:
    """Return the embedded file in `stream`; raise `DamagedFileError` if it is corrupt."""
    with report_as_damage(*CORRUPTION_ERRORS, zlib.error):
        data, *_ = _decode_stream(stream, MAX_EMBEDDED_BYTES + 1, requires_end_marker=True)
    check_embedded_size(len(data))
    return data


def _check_xobjects_exist(page: pikepdf.Page) -> None:
    xobjects = get_resources(page.obj, "/XObject")
    for instruction in pikepdf.parse_content_stream(page, "Do"):
        if not all(isinstance(xobjects.get(name), pikepdf.Stream) for name in instruction.operands):
            raise DamagedFileError("an image or form that the page draws is missing")


def _check_image(image: Any) -> None:
    width, height = int(image.Width), int(image.Height)
    check_page_size(width, height)
    row_bytes = math.ceil(
        width * _count_channels(image) * int(image.get("/BitsPerComponent", 1)) / 8
    )
    data, filter_name, parameters = _decode_stream(
        image, 2 * row_bytes * height + _INFLATE_MARGIN_BYTES, requires_end_marker=False
    )
    if filter_name in _CODEC_CHECKS:
        _CODEC_CHECKS[filter_name](data)
        return
    if filter_name == "/CCITTFaxDecode":
        row_count = _count_fax_rows(data, parameters)
    else:
        has_row_tags = (
            filter_name == "/FlateDecode" and parameters.get("/Predictor", 1) >= _MIN_PNG_PREDICTOR
        )
        row_count = len(data) // max(1, row_bytes + has_row_tags)
    if row_count is not None and row_count < height - _MAX_MISSING_ROWS:
        raise DamagedFileError(f"an embedded image ends at row {row_count:,} of {height:,}")


def _count_channels(image: Any) -> int:
    """Return the number of samples per pixel, or 1 for an unknown colour space."""
    family, *arguments = as_list(image.get("/ColorSpace")) or [None]
    if family == "/ICCBased":
        return int(arguments[0].N)
    return len(arguments[0]) if family == "/DeviceN" else _CHANNEL_COUNTS.get(str(family), 1)


def _iter_filters(stream: Any) -> Iterator[tuple[str, Any]]:
    parameter_list = as_list(stream.get("/DecodeParms"))
    for index, name in enumerate(map(str, as_list(stream.get("/Filter")))):
        parameters = parameter_list[index] if index < len(parameter_list) else None
        yield _FILTER_BY_ABBREVIATION.get(name, name), {} if parameters is None else parameters


def _decode_stream(
    stream: Any, max_size_bytes: int, *, requires_end_marker: bool
) -> tuple[bytes, str, Any]:
    """Apply the filters of `stream` up to its image codec, if it has one.

    Returns the data, and the name and parameters of the codec or else of the last filter. The
    predictor of a Flate filter is not reversed.
    """
    data, name, parameters = stream.read_raw_bytes(), "", None
    for name, parameters in _iter_filters(stream):
        if name in (*_CODEC_CHECKS, "/CCITTFaxDecode"):
            break
        if name == "/FlateDecode":
            data = _inflate(data, max_size_bytes, requires_end_marker)
            continue
        with pikepdf.new() as scratch_pdf:
            encoded = scratch_pdf.make_stream(data, Filter=pikepdf.Name(name))
            if entries := dict(parameters.items()):
                encoded.DecodeParms = pikepdf.Dictionary(entries)
            data = encoded.read_bytes(pikepdf.StreamDecodeLevel.specialized)
    return data, name, parameters


def _inflate(data: bytes, max_size_bytes: int, requires_end_marker: bool) -> bytes:
    """Inflate `data`, and verify its checksum if it has one. qpdf ignores the checksum."""
    decompressor = zlib.decompressobj(-zlib.MAX_WBITS)
    output = decompressor.decompress(data[_ZLIB_HEADER_BYTES:], max_size_bytes)
    checksum = decompressor.unused_data[:_ADLER32_BYTES]
    if len(checksum) == _ADLER32_BYTES and int.from_bytes(checksum) != zlib.adler32(output):
        raise DamagedFileError("a compressed stream does not match its checksum")
    is_complete = decompressor.eof or data.rstrip(b"\r\n").endswith(_ZLIB_SYNC_FLUSH)
    if requires_end_marker and data and not is_complete and len(output) < max_size_bytes:
        raise DamagedFileError("a compressed stream is truncated")
    return output


def _count_fax_rows(data: bytes, parameters: Any) -> int | None:
    """Return the number of rows before the end or the first error of CCITT `data`.

    Returns None for the variants that TIFF lacks, which imagecodecs does not decode.
    """
    if _FAX_ZERO_RUN in data.rstrip(b"\0"):
        raise DamagedFileError("a block of an embedded fax image is zeroed")
    k, width = int(parameters.get("/K", 0)), int(parameters.get("/Columns", _DEFAULT_FAX_COLUMNS))
    is_byte_aligned = bool(parameters.get("/EncodedByteAlign", False))
    if k < 0:
        return None if is_byte_aligned else len(imagecodecs.ccittfax4_decode(data, width=width))
    if int.from_bytes(data[:2]) >> (16 - _FAX_EOL_ZERO_BITS) == 0:
        return len(imagecodecs.ccittfax3_decode(data, width=width, t4options=int(k > 0)))
    if k == 0 and is_byte_aligned:
        return len(imagecodecs.ccittrle_decode(data, width=width))
    return None
