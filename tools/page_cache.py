"""Disk cache of page analyses, shared by the training and benchmark commands."""

import hashlib
from pathlib import Path

from workbench.core.corrections.pipeline import ANALYSIS_VERSION, analyse_page
from workbench.core.io import read_page
from workbench.core.segmentation.layout import PageLayout
from workbench.core.segmentation.serialization import deserialize_layout, serialize_layout

CACHE_DIRECTORY = Path(__file__).resolve().parents[1] / "build" / f"pages-{ANALYSIS_VERSION}"


def load_page_layout(path: Path) -> PageLayout:
    """Return the layout of the first page of `path`, cached under the file's SHA-256."""
    data = path.read_bytes()
    cache_path = CACHE_DIRECTORY / f"{hashlib.sha256(data).hexdigest()}.bin"
    if not cache_path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        cache_path.write_bytes(serialize_layout(analyse_page(read_page(data, 0)).page_layout))
    return deserialize_layout(cache_path.read_bytes())
