"""Comparison of a PDF with the bytes that its digital signatures cover (ISO 32000-1, 12.8).

Certificates and the signers' identities are not validated.
"""

import hashlib
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

_BYTE_RANGE_PATTERN = re.compile(
    rb"/ByteRange\s*\[\s*0\s+(\d{1,12})\s+(\d{1,12})\s+(\d{1,12})\s*\]"
)
_HEX_STRING_PATTERN = re.compile(rb"<([0-9A-Fa-f\s]*)>")
_CHUNK_BYTES, _CHUNK_OVERLAP_BYTES = 2**22, 256
_MAX_SIGNATURE_COUNT = 100
# DER encoding of the OID of the CMS attribute messageDigest (RFC 5652, section 11.2).
_MESSAGE_DIGEST_OID = bytes.fromhex("06092a864886f70d010904")
_HASH_NAMES = ("sha256", "sha1", "sha512", "sha384", "sha3_256", "sha3_512", "ripemd160", "md5")
# A final line break may follow the signed bytes.
_MAX_TRAILING_BYTES = 4


@dataclass(frozen=True)
class SignatureStatus:
    """How a file relates to its digital signatures."""

    is_broken: bool = False
    """Whether signed bytes were changed or moved, so that the signed version is lost."""
    signed_size_bytes: int | None = None
    """Size of the first signed version, if the file continues after it."""
    has_unsigned_revision: bool = False
    """Whether the file continues after its last signature."""


def read_signature_status(file: BinaryIO, has_signature_field: bool) -> SignatureStatus:
    """Compare `file` with its signatures, including any that a later revision removed.

    `has_signature_field` says whether the current revision has a signed field.
    """
    file_size = file.seek(0, io.SEEK_END)
    signed_sizes = []
    for gap_start, gap_end, signed_size in _find_byte_ranges(file):
        file.seek(gap_start)
        match = _HEX_STRING_PATTERN.fullmatch(
            file.read(min(max(0, gap_end - gap_start), _CHUNK_BYTES))
        )
        # Without a match, the file was rewritten or the range belongs to an attachment.
        if match:
            digits = b"".join(match[1].split()).decode()
            signature = bytes.fromhex(digits + "0" * (len(digits) % 2))
            if not _matches_digest(file, signature, ((0, gap_start), (gap_end, signed_size))):
                return SignatureStatus(is_broken=True)
            signed_sizes.append(signed_size)
    if not signed_sizes:
        return SignatureStatus(is_broken=has_signature_field)
    if file_size - min(signed_sizes) <= _MAX_TRAILING_BYTES:
        return SignatureStatus()
    return SignatureStatus(
        signed_size_bytes=min(signed_sizes),
        has_unsigned_revision=file_size - max(signed_sizes) > _MAX_TRAILING_BYTES,
    )


def _find_byte_ranges(file: BinaryIO) -> list[tuple[int, int, int]]:
    """Return the offsets of each signature's start and end, and of the end of its version."""
    byte_ranges = set()
    for offset in range(0, file.seek(0, io.SEEK_END), _CHUNK_BYTES):
        file.seek(offset)
        for match in _BYTE_RANGE_PATTERN.finditer(file.read(_CHUNK_BYTES + _CHUNK_OVERLAP_BYTES)):
            gap_start, gap_end, tail_length = map(int, match.groups())
            byte_ranges.add((gap_start, gap_end, gap_end + tail_length))
    return sorted(byte_ranges)[:_MAX_SIGNATURE_COUNT]


def _matches_digest(file: BinaryIO, signature: bytes, spans: tuple[tuple[int, int], ...]) -> bool:
    """Return False if the CMS `signature` states a digest, and it is not that of `spans`."""

    def compute_digest(hash_name: str) -> bytes:
        hasher = hashlib.new(hash_name)
        for chunk in _iter_chunks(file, spans):
            hasher.update(chunk)
        return hasher.digest()

    return _MESSAGE_DIGEST_OID not in signature or any(
        compute_digest(hash_name) in signature for hash_name in _HASH_NAMES
    )


def _iter_chunks(file: BinaryIO, spans: tuple[tuple[int, int], ...]) -> Iterator[bytes]:
    for start, end in spans:
        file.seek(start)
        while chunk := file.read(min(_CHUNK_BYTES, end - file.tell())):
            yield chunk
