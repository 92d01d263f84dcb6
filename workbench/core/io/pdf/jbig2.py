"""Structural check of an embedded JBIG2 stream (ITU-T T.88, section 7.2)."""

import math

from workbench.core.io.errors import DamagedFileError

_MIN_HEADER_BYTES = 11
_UNKNOWN_LENGTH, _LONG_FORM_COUNT = 0xFFFFFFFF, 7
_TYPE_MASK, _LONG_PAGE_NUMBER_FLAG = 0x3F, 0x40
# Text, halftone, generic and refinement regions.
_REGION_TYPES = (4, 6, 7, 20, 22, 23, 36, 38, 39, 40, 42, 43)
# Half a disk sector. Entropy-coded data is close to random, so it holds no such run.
_ZERO_RUN = bytes(256)


def check_jbig2(stream: bytes) -> None:
    """Raise `DamagedFileError` if a segment of `stream` is truncated or has a zeroed block."""
    offset, has_region = 0, False
    while len(stream) - offset >= _MIN_HEADER_BYTES:
        has_region |= stream[offset + 4] & _TYPE_MASK in _REGION_TYPES
        data_offset = _find_segment_data(stream, offset)
        length = int.from_bytes(stream[data_offset - 4 : data_offset])
        offset = len(stream) if length == _UNKNOWN_LENGTH else data_offset + length
        if _ZERO_RUN in stream[data_offset:offset]:
            raise DamagedFileError("a block of the JBIG2 stream is zeroed")
    if offset > len(stream) or not has_region:
        raise DamagedFileError("the JBIG2 stream is truncated")


def _find_segment_data(stream: bytes, offset: int) -> int:
    """Return the offset after the segment header that starts at `offset`."""
    segment_number, flags = int.from_bytes(stream[offset : offset + 4]), stream[offset + 4]
    reference_count, count_bytes = stream[offset + 5] >> 5, 1
    if reference_count == _LONG_FORM_COUNT:
        reference_count = int.from_bytes(stream[offset + 5 : offset + 9]) & 0x1FFFFFFF
        count_bytes = 4 + math.ceil((reference_count + 1) / 8)
    reference_bytes = 1 if segment_number <= 2**8 else 2 if segment_number <= 2**16 else 4
    page_number_bytes = 4 if flags & _LONG_PAGE_NUMBER_FLAG else 1
    return offset + 5 + count_bytes + reference_count * reference_bytes + page_number_bytes + 4
