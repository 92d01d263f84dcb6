"""Decryption of password-protected PDFs with the file encryption key (ISO 32000-1, 7.6)."""

import io
import unicodedata
from contextlib import suppress
from typing import BinaryIO

import pikepdf

from workbench.core.io.errors import PasswordRequiredError, report_as_damage
from workbench.core.io.pdf.object_graph import serialize_pdf


def derive_key(file: BinaryIO, password: str) -> bytes:
    """Return the file encryption key that the user or owner `password` unlocks.

    The key decrypts only this PDF, and does not contain the password. Raises
    `PasswordRequiredError` if `password` is wrong.
    """
    # Revisions 5 and 6 take the password in normalised UTF-8, and earlier ones in PDFDocEncoding.
    encoded_passwords = [unicodedata.normalize("NFKC", password).encode(errors="surrogateescape")]
    with suppress(UnicodeError):
        encoded_passwords.append(password.encode("pdfdoc_pikepdf"))
    for encoded_password in dict.fromkeys(encoded_passwords):
        file.seek(0)
        with (
            report_as_damage(pikepdf.PikepdfError),
            suppress(pikepdf.PasswordError),
            pikepdf.open(
                file, password=encoded_password, access_mode=pikepdf.AccessMode.stream
            ) as pdf,
        ):
            return pdf.encryption.encryption_key if pdf.is_encrypted else b""
    raise PasswordRequiredError


def decrypt_pdf(file: BinaryIO, key: bytes) -> BinaryIO:
    """Return an unencrypted copy of `file` in memory, because PDFium accepts only passwords."""
    file.seek(0)
    with (
        report_as_damage(pikepdf.PikepdfError),
        pikepdf.open(
            file, password=key.hex(), hex_password=True, access_mode=pikepdf.AccessMode.stream
        ) as pdf,
    ):
        return io.BytesIO(serialize_pdf(pdf))
