"""Traversal of the PDF objects that qpdf exposes."""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import pikepdf

# Without a handler, qpdf's repair messages would be printed among the program's own output.
logging.getLogger("pikepdf").addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", "Unexpected end of stream", module="pikepdf")

CORRUPTION_ERRORS = (
    pikepdf.PikepdfError,
    RuntimeError,
    TypeError,
    ValueError,
    LookupError,
    AttributeError,
)
"""qpdf raises PikepdfError for corrupt data; an object of the wrong type raises the others."""

# These keys lead to objects that paint no image, or out of the page.
_SKIPPED_KEYS = ("/Font", "/Metadata", "/PieceInfo", "/Alternates", "/Parent", "/P")


def as_list(value: Any) -> list[Any]:
    """Return the members of an array, [] for None, and any other `value` as one member."""
    if isinstance(value, pikepdf.Array):
        return list(value.as_list())
    return [] if value is None else [value]


def get_resources(owner: Any, resource_type: str) -> Any:
    """Return the resources of one type, such as "/XObject", of the page or form `owner`."""
    return owner.get("/Resources", {}).get(resource_type, {})


def iter_resources(page: pikepdf.Page) -> Iterator[Any]:
    """Yield each dictionary and stream that is reachable from the resources of `page`."""
    return iter_dictionaries([page.obj.get("/Resources")])


def iter_dictionaries(roots: Iterable[Any]) -> Iterator[Any]:
    """Yield each dictionary and stream that is reachable from `roots`, once."""
    pending, visited = list(roots), set()
    while pending:
        item = pending.pop()
        if not isinstance(item, pikepdf.Array | pikepdf.Dictionary | pikepdf.Stream):
            continue
        if item.is_indirect:
            if item.objgen in visited:
                continue
            visited.add(item.objgen)
        if isinstance(item, pikepdf.Array):
            pending += as_list(item)
        else:
            yield item
            pending += [item.get(key) for key in sorted(item.keys()) if key not in _SKIPPED_KEYS]


def serialize_pdf(pdf: pikepdf.Pdf) -> bytes:
    """Return `pdf` as an unencrypted file, with its streams' encoding unchanged."""
    file = io.BytesIO()
    pdf.save(file, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none)
    return file.getvalue()
