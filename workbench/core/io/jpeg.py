"""Integrity check and header repair for JPEG streams (ITU-T T.81).

libjpeg treats corrupt entropy-coded data as a warning and fills in the missing pixels. Pillow,
PDFium, libtiff and imagecodecs all discard that warning; simplejpeg raises it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import simplejpeg

from workbench.core.io.errors import DamagedFileError
from workbench.core.io.limits import check_page_size

# Marker codes (table B.1).
_SOF_SEQUENTIAL, _SOF_PROGRESSIVE = (0xC0, 0xC1), 0xC2
_SOF_HUFFMAN_DCT = (*_SOF_SEQUENTIAL, _SOF_PROGRESSIVE)
_DHT, _EOI, _SOS, _DNL = 0xC4, 0xD9, 0xDA, 0xDC
_AC_TABLE_CLASS = 0x10
_METADATA_MARKERS = (*range(0xE0, 0xF0), 0xFE)
_SOI_BYTES, _EOI_BYTES, _RESTART_MARKER_BYTES = b"\xff\xd8", b"\xff\xd9", b"\xff\xd0"
# Any marker except SOI and the restart markers, which have no length field.
_MARKER_PATTERN = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
# Spectral selection 0 to 63 and no successive approximation. Some cameras write zeros.
_SEQUENTIAL_SCAN_PARAMETERS = b"\0\x3f\0"
_MAX_SEGMENT_COUNT = 100_000
# Some encoders flush their last buffer word twice, and others not at all.
_MAX_EXTRANEOUS_BYTES = 16
# Zeros that complete one minimum coded unit (MCU) of six blocks under the standard tables.
_MCU_OF_ZEROS = bytes(160)
# Over two blocks of identical coefficients under the standard tables.
_ZERO_RUN = bytes(64)
# Half a disk sector.
_LONG_ZERO_RUN = bytes(256)
_EXTRANEOUS_BYTES_WARNING = re.compile(r"(\d+) extraneous bytes")
_CORRUPTION_WARNING = re.compile(r"Corrupt JPEG|Premature end|Inconsistent progression")


@dataclass(frozen=True)
class _Segment:
    marker: int
    parameters: bytes
    entropy_data: bytes = b""
    """The entropy-coded data that follows an SOS segment, or a scan's remains after another."""

    def to_bytes(self) -> bytes:
        if self.marker == _EOI:
            return _EOI_BYTES
        length = (len(self.parameters) + 2).to_bytes(2)
        return bytes((0xFF, self.marker)) + length + self.parameters + self.entropy_data


def check_jpeg(stream: bytes) -> None:
    """Raise `DamagedFileError` if the entropy-coded data of `stream` is truncated or corrupt.

    Padding and malformed metadata, which lose no pixels, are accepted. JPEG has no checksum, so
    corruption that leaves valid codes and the same block count cannot be detected.
    """
    segments = list(_iter_segments(apply_dnl_height(stream)))
    markers = [segment.marker for segment in segments]
    if _SOS not in markers or (_SOF_PROGRESSIVE in markers and _EOI not in markers):
        raise DamagedFileError("the JPEG stream ends before its last scan")
    frame = next((segment for segment in segments if segment.marker in _SOF_HUFFMAN_DCT), None)
    if frame is None:
        return  # Arithmetic-coded data may end early by design.
    check_page_size(int.from_bytes(frame.parameters[3:5]), int.from_bytes(frame.parameters[1:3]))
    is_sequential = frame.marker in _SOF_SEQUENTIAL
    has_zero_run = _check_zero_runs(segments, is_sequential)
    normalized = _normalize_stream(segments, is_sequential)
    warning = _find_corruption_warning(normalized)
    # A zeroed block or a truncation can imitate an encoder's inexact end.
    if warning and (
        has_zero_run or _EOI not in markers or not _has_inexact_end(normalized, warning)
    ):
        raise DamagedFileError(warning)


def apply_dnl_height(stream: bytes) -> bytes:
    """Return `stream` with the height from its DNL segment, if any, moved into the frame header.

    A sheet feeder knows the height only after scanning, and writes it after the pixel data in a DNL
    segment, which libjpeg does not support.
    """
    segments = list(_iter_segments(stream))
    height = next((segment.parameters for segment in segments if segment.marker == _DNL), None)
    if height is None:
        return stream
    return _join_segments([
        replace(segment, parameters=segment.parameters[:1] + height + segment.parameters[3:])
        if segment.marker in _SOF_HUFFMAN_DCT
        else segment
        for segment in segments
        if segment.marker != _DNL
    ])  # fmt: skip


def _iter_segments(stream: bytes) -> Iterator[_Segment]:
    """Yield the segments of the first image in `stream`, skipping stray bytes in its header."""
    match, is_header = _MARKER_PATTERN.search(stream), True
    for _ in range(_MAX_SEGMENT_COUNT):
        if match is None:
            return
        marker, start = match[0][1], match.end()
        if marker == _EOI:
            yield _Segment(marker, b"")
            return
        end = start + max(2, int.from_bytes(stream[start : start + 2]))
        match = _MARKER_PATTERN.search(stream, end)
        entropy_data = b""
        is_header &= marker != _SOS
        if not is_header:
            # Zeros up to the end of the file are an interrupted copy, though they are valid codes.
            entropy_data = stream[end : match.start()] if match else stream[end:].rstrip(b"\0")
        yield _Segment(marker, stream[start + 2 : end], entropy_data)
    raise DamagedFileError(f"the JPEG stream has more than {_MAX_SEGMENT_COUNT:,} segments")


def _join_segments(segments: list[_Segment]) -> bytes:
    return b"".join((_SOI_BYTES, *(segment.to_bytes() for segment in segments)))


def _normalize_stream(segments: list[_Segment], is_sequential: bool) -> bytes:
    """Return a stream without EOI or causes of harmless warnings, which would mask later ones."""
    normalized = [
        replace(segment, parameters=segment.parameters[:-3] + _SEQUENTIAL_SCAN_PARAMETERS)
        if is_sequential and segment.marker == _SOS
        else segment
        for segment in segments
        if segment.marker not in (*_METADATA_MARKERS, _EOI)
    ]
    return _join_segments(normalized)


def _check_zero_runs(segments: list[_Segment], is_sequential: bool) -> bool:
    """Return whether a scan contains a long run of zeros; raise if that run cannot be valid."""
    first_symbols: dict[int, bytes] = {}
    has_zero_run = False
    for segment in segments:
        if segment.marker == _DHT:
            first_symbols |= _read_first_symbols(segment.parameters)
        if _ZERO_RUN in segment.entropy_data.rstrip(b"\0"):
            has_zero_run = True
            if segment.marker != _SOS or not _is_valid_zero_run(
                segment, first_symbols, is_sequential
            ):
                raise DamagedFileError("a block of the JPEG stream is zeroed")
    return has_zero_run


def _is_valid_zero_run(
    scan: _Segment, first_symbols: dict[int, bytes], is_sequential: bool
) -> bool:
    """Return whether an encoder could have written the run of zeros in `scan`.

    Zeros repeat the first symbol of each Huffman table. That is a flat region only if each of
    those symbols is 0, which means "no DC difference" and "end of block".
    """
    selectors = scan.parameters[2:-3:2]
    table_ids = [selector >> 4 for selector in selectors]
    if is_sequential:
        table_ids += [_AC_TABLE_CLASS | selector & 0xF for selector in selectors]
    elif scan.parameters[-3:-2] != b"\0":
        # An AC scan codes a flat region as one run, with up to 1000 raw correction bits.
        return _LONG_ZERO_RUN not in scan.entropy_data
    elif scan.parameters[-1] >> 4:
        return True  # A DC refinement scan is raw bits.
    return all(first_symbols.get(table_id) == b"\0" for table_id in table_ids)


def _read_first_symbols(dht_parameters: bytes) -> dict[int, bytes]:
    """Return the symbol with the all-zero code in each Huffman table, by class and id byte."""
    first_symbols, offset = {}, 0
    while offset < len(dht_parameters):
        symbols_offset = offset + 17
        first_symbols[dht_parameters[offset]] = dht_parameters[symbols_offset : symbols_offset + 1]
        offset = symbols_offset + sum(dht_parameters[offset + 1 : symbols_offset])
    return first_symbols


def _find_corruption_warning(stream: bytes) -> str | None:
    """Return libjpeg's first warning about corrupt data in `stream`, which lacks its EOI."""
    try:
        # At the smallest scale, 1/8, every code is still decoded.
        simplejpeg.decode_jpeg(stream + _EOI_BYTES, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as error:
        # Other errors are about unsupported layouts, on which the caller's decoder decides.
        return str(error) if _CORRUPTION_WARNING.search(str(error)) else None
    return None


def _has_inexact_end(stream: bytes, warning: str) -> bool:
    """Return whether `warning` is explained by filler bytes or by an incomplete last MCU."""
    if match := _EXTRANEOUS_BYTES_WARNING.search(warning):
        filler_length = len(stream) - len(stream.rstrip(b"\0\xff"))
        return int(match[1]) <= filler_length + _MAX_EXTRANEOUS_BYTES
    if _RESTART_MARKER_BYTES in stream:
        return False  # The padding could complete one restart interval and mask the missing ones.
    padded_warning = _find_corruption_warning(stream + _MCU_OF_ZEROS)
    return not padded_warning or bool(_EXTRANEOUS_BYTES_WARNING.search(padded_warning))
