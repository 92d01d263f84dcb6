"""Compact serialization of a `PageLayout` for the case file's cache."""

import json
import zlib
from typing import Any

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.imaging.pixel_classes import Resolution, ResolutionSource
from workbench.core.io.scan import Enlargement
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.geometry import MAX_WORKING_PIXELS, Box, PageTransform

# Word boxes overlap, but their total area stays below four times the largest page.
_MAX_DECOMPRESSED_BYTES = 4 * MAX_WORKING_PIXELS // 8


def serialize_layout(page_layout: PageLayout) -> bytes:
    """Return a JSON header line followed by each word's bit-packed mask, compressed with zlib."""
    header = {
        "page": page_layout.page_index,
        "matrix": page_layout.transform.matrix.tolist(),
        "size": [page_layout.transform.width, page_layout.transform.height],
        "source": page_layout.resolution.source.name,
        "dpi": page_layout.resolution.dpi,
        "enlargements": [
            [*map(int, enlargement.box), enlargement.factor]
            for enlargement in page_layout.enlargements
        ],
        "edge_width": page_layout.edge_width,
        "original_bounds": page_layout.original_bounds,
        "lines": [
            [[*map(int, word.box), word.text, word.confidence, word.clutter] for word in line.words]
            for line in page_layout.lines
        ],
        "quarter_turns": [line.quarter_turns for line in page_layout.lines],
    }
    mask_bytes = (np.packbits(word.ink, axis=1).T.tobytes() for word in page_layout.words)
    return zlib.compress(json.dumps(header).encode() + b"\n" + b"".join(mask_bytes), level=3)


def deserialize_layout(data: bytes) -> PageLayout:
    """Invert `serialize_layout`; raise `WorkbenchError` if `data` is damaged."""
    try:
        header, _, mask_bytes = (
            zlib.decompressobj().decompress(data, _MAX_DECOMPRESSED_BYTES).partition(b"\n")
        )
        return _parse_layout(json.loads(header), mask_bytes)
    except (zlib.error, ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise WorkbenchError("The stored analysis of a page is damaged.") from error


def _parse_layout(header: dict[str, Any], mask_bytes: bytes) -> PageLayout:
    width, height = map(int, header["size"])
    matrix = np.array(header["matrix"], float).reshape(3, 3)
    dpi = None if header["dpi"] is None else float(header["dpi"])
    _require(
        0 < width * height <= MAX_WORKING_PIXELS and (dpi is None or 0 < dpi < np.inf),
        f"invalid size {width}x{height} or dpi {dpi}",
    )
    _require(
        np.isfinite(matrix).all() and np.isfinite(np.linalg.inv(matrix)).all(),
        f"matrix or its inverse is not finite: {matrix.tolist()}",
    )
    page_box = Box(0, 0, width, height)
    lines: list[Line] = []
    offset = 0
    line_turns = header.get("quarter_turns") or [0] * len(header["lines"])
    for row, quarter_turns in zip(header["lines"], line_turns, strict=True):
        words = []
        for *coordinates, text, confidence, clutter in row:
            box = Box(*map(int, coordinates))
            _require(box.intersect(page_box) == box, f"word box {box} exceeds page {page_box}")
            bits = np.frombuffer(mask_bytes, np.uint8, box.height * -(-box.width // 8), offset)
            offset += len(bits)
            ink = np.unpackbits(bits.reshape(-1, box.height).T.copy(), axis=1, count=box.width)
            _require(bits.any(), f"word at {box} has no ink")
            scores = float(confidence), float(clutter)
            words.append(Word(box, ink.view(bool), str(text), *scores, int(quarter_turns) % 4))
        _require(words, f"line {len(lines)} has no words")
        lines.append(Line(tuple(words)))
    resolution = Resolution(ResolutionSource[header["source"]], dpi)
    enlargements = tuple(
        Enlargement(Box(*map(int, coordinates)), float(factor))
        for *coordinates, factor in header.get("enlargements", ())
    )
    _require(
        all(enlargement.factor >= 1 for enlargement in enlargements),
        f"enlargement factor below 1 in {enlargements}",
    )
    transform, page_index = PageTransform(matrix, width, height), int(header["page"])
    bounds = header.get("original_bounds")
    return PageLayout(
        tuple(lines),
        transform,
        resolution,
        page_index,
        enlargements,
        float(header["edge_width"]),
        Box(*map(int, bounds)) if bounds else None,
    )


def _require(condition: object, message: str) -> None:
    if not condition:
        raise ValueError(message)
