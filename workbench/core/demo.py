"""The demo pages, which are rendered from fonts and must be flagged as synthetic."""

import hashlib
from functools import cache
from pathlib import Path

from workbench.core.utils.geometry import Box
from workbench.core.utils.resources import get_resource_path

CHEQUE_FILE_NAME = "synthetic-cheque.png"
CHEQUE_AMOUNT_BOX = Box(1510, 570, 490, 130)
"""The inside of the printed box that holds the cheque's amount in figures."""


def get_demo_manifest_path() -> Path:
    """Return the demo case's manifest, which has the columns file, role and writer."""
    return get_resource_path("demo", "manifest.csv")


def get_signature_manifest_path() -> Path:
    """Return the manifest of the demo's sheet of known signatures and signed receipt."""
    return get_resource_path("demo", "signatures.csv")


def get_cheque_manifest_path() -> Path:
    """Return the manifest of the demo's cheque and of each writer's known numerals."""
    return get_resource_path("demo", "cheque.csv")


def is_synthetic(sha256: str) -> bool:
    """Return whether `sha256` is the hash of a demo page."""
    return sha256 in _hash_demo_pages()


@cache
def _hash_demo_pages() -> frozenset[str]:
    paths = get_resource_path("demo").glob("synthetic-*")
    return frozenset(hashlib.sha256(path.read_bytes()).hexdigest() for path in paths)
