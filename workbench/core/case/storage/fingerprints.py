"""Fingerprints: hashes of the examiner's decisions on a sample's ink, lines and words.

Runs and opinions store fingerprints, so the hashed text must never change. It contains no analysis
output, so an upgrade makes no opinion stale.
"""

from collections.abc import Iterable, Sequence

from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.utils.geometry import Polygon


def serialize_page(
    page_index: int,
    included_outline: Polygon | None,
    excluded_outlines: Sequence[Polygon],
    corrections: Sequence[str],
) -> str:
    """Return one page's part of the hashed text. `corrections` are the stored JSON."""
    included_text = _format_outline(included_outline) if included_outline else "None"
    excluded_text = _format_tuple(map(_format_outline, excluded_outlines))
    escaped_corrections = (text.replace("\\", "\\\\").replace("'", "\\'") for text in corrections)
    corrections_text = _format_tuple(f"'{text}'" for text in escaped_corrections)
    return (
        f"(Extent(page={page_index}, within={included_text}, without={excluded_text}), "
        f"{corrections_text})"
    )


def hash_pages(document_sha256: str, page_texts: Iterable[str]) -> str:
    """Return the fingerprint of a document's pages, given their `serialize_page` texts."""
    return compute_sha256(f"('{document_sha256}', [{', '.join(page_texts)}])".encode())


def _format_outline(outline: Polygon) -> str:
    return _format_tuple(f"({float(x)}, {float(y)})" for x, y in outline)


def _format_tuple(items: Iterable[str]) -> str:
    items = list(items)
    return f"({', '.join(items)}{',' * (len(items) == 1)})"
