"""Paths of the bundled resource files and manual pages."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).resolve().parents[2]
# The data is inside the package when installed, and next to it in a source checkout.
_DATA_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "resources").is_dir() else _PACKAGE_DIRECTORY.parent
)


def get_resource_path(*parts: str) -> Path:
    return _DATA_DIRECTORY.joinpath("resources", *parts)


def get_manual_page_path(name: str) -> Path:
    return _DATA_DIRECTORY / "docs" / name
