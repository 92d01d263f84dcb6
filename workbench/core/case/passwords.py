"""Exchanges the passwords of encrypted PDFs for decryption keys, and stores those in a case.

A password is never stored. A key is stored as a file, so that the audit log holds only its hash
and a purge deletes it. Pages are always decoded from the original as it was received.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from workbench.core.case import file_access
from workbench.core.case.case import Case
from workbench.core.case.records import Document, decode_records
from workbench.core.case.storage.transaction import Transaction
from workbench.core.errors import WorkbenchError
from workbench.core.io import derive_decryption_key
from workbench.core.io.errors import PasswordRequiredError

PasswordPrompt = Callable[[Path, bool], str | None]
"""Called with a file and whether its last password was wrong. Returns None to skip the file."""


def find_locked_files(paths: Iterable[Path]) -> list[Path]:
    """Return those of `paths` that need a password."""
    return [path for path in dict.fromkeys(paths) if _try_password(path, "") is None]


def derive_keys(
    locked_paths: Iterable[Path], ask_password: PasswordPrompt, passwords: Iterable[str] = ()
) -> dict[Path, bytes]:
    """Return the decryption key of each file that is not skipped.

    `passwords`, and those that opened earlier files, are tried before `ask_password` is called.
    """
    keys, known_passwords = {}, list(passwords)
    for path in locked_paths:
        key = next(filter(None, (_try_password(path, known) for known in known_passwords)), None)
        is_retry = False
        while key is None and (password := ask_password(path, is_retry)) is not None:
            key, is_retry = _try_password(path, password), True
            known_passwords += [password] if key else []
        if key:
            keys[path] = key
    return keys


def _try_password(path: Path, password: str) -> bytes | None:
    """Return the key, None if `password` is wrong, or b"" if a password is of no use."""
    # Any other error is reported when the file is read.
    with suppress(WorkbenchError), file_access.open_file(path) as file:
        try:
            return derive_decryption_key(file, password)
        except PasswordRequiredError:
            return None
    return b""


def store_key(transaction: Transaction, document_sha256: str, key: bytes) -> str:
    """Store `key`, and return the value for `Document.key_sha256`."""
    # Revisions of one PDF share a key. The prefix gives each a stored file to purge on its own.
    return transaction.store_file(document_sha256.encode() + key) if key else ""


def load_key(case: Case, document_sha256: str) -> bytes:
    """Return the stored key of a document, even a removed one, or b"" if it has none."""
    for entry in case.read_audit_log():
        for row in filter(None, (change.after for change in entry.decode_changes())):
            record_type, owner, _, body = row
            if (record_type, owner) == (Document.TYPE, document_sha256):
                (document,) = decode_records(Document, [body])
                if document.key_sha256:
                    return case.read_file(document.key_sha256)[len(document_sha256) :]
    return b""
