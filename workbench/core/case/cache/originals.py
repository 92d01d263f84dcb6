"""Decodes a case's originals in the pixel grid of their stored coordinates."""

from contextlib import suppress
from functools import lru_cache

import numpy as np

from workbench.core.case import passwords
from workbench.core.case.case import Case
from workbench.core.case.storage.legacy_coordinates import find_legacy_documents
from workbench.core.errors import WorkbenchError
from workbench.core.io import PageReader
from workbench.core.io.errors import PasswordRequiredError

# Page sizes that differ only by rounding map a coordinate to the same ink.
_SIZE_TOLERANCE_PX = 1


@lru_cache(maxsize=1)
def open_pages(case: Case, document_sha256: str) -> PageReader:
    """Return an original's pages, with the 0.1.0 decoder if only that accepts the file."""
    if not _uses_legacy_coordinates(case, document_sha256):
        with suppress(WorkbenchError):
            return _open_with_stored_key(case, document_sha256)
    return PageReader(case.open_file(document_sha256), use_legacy_grid=True, tolerate_damage=True)


def _open_with_stored_key(case: Case, document_sha256: str) -> PageReader:
    file = case.open_file(document_sha256)
    try:
        return PageReader(file, tolerate_damage=True)
    except PasswordRequiredError:
        key = passwords.load_key(case, document_sha256)
        return PageReader(file, tolerate_damage=True, decryption_key=key)


def has_portable_coordinates(case: Case, document_sha256: str) -> bool:
    """Return whether the document's coordinates would be valid in a newly created case."""
    if not _uses_legacy_coordinates(case, document_sha256):
        return True
    with suppress(WorkbenchError):
        stored_pages, current_pages = (
            open_pages(case, document_sha256),
            PageReader(case.open_file(document_sha256)),
        )
        return len(stored_pages) == len(current_pages) and all(
            np.allclose(
                stored_pages.read_page(page_index).pixels.shape[:2],
                current_pages.read_page(page_index).pixels.shape[:2],
                0,
                _SIZE_TOLERANCE_PX,
            )
            for page_index in range(len(stored_pages))
        )
    return False


def _uses_legacy_coordinates(case: Case, document_sha256: str) -> bool:
    with case.read_transaction() as database:
        return document_sha256 in find_legacy_documents(database)
