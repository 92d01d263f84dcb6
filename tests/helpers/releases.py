"""The cases in `tests/released`, and what each release showed of its case."""

import json
import pkgutil
import shutil
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

import msgspec

import workbench.core
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.case.records import Record

RELEASED_DIRECTORY = Path(__file__).parents[1] / "released"


@dataclass(frozen=True, eq=False)
class Release:
    version: str
    expected: dict

    @staticmethod
    def from_version(version):
        text = (RELEASED_DIRECTORY / f"{version}.json").read_text(encoding="utf-8")
        return Release(version, json.loads(text))

    def open_copy(self, directory):
        """Copy the release's case into `directory`, and open the copy."""
        return Case.open(shutil.copy(RELEASED_DIRECTORY / f"{self.version}.case", directory))


RELEASES = {version: Release.from_version(version) for version in ("0.1.0", "0.2.0")}


def load_exhibit_layout(case, snapshot, exhibit, page_index=0):
    (document,) = (
        document for document in snapshot.documents.values() if document.exhibit == exhibit
    )
    state = page_cache.PageState.from_snapshot(snapshot, document.sha256, page_index)
    return page_cache.load_page_layout(case, state)


@cache
def get_record_classes():
    """Return every record class of the core by stored type name."""
    for module in pkgutil.walk_packages(workbench.core.__path__, "workbench.core."):
        import_module(module.name)
    record_classes, pending_classes = {}, [Record]
    while pending_classes:
        pending_classes += (record_class := pending_classes.pop()).__subclasses__()
        if "TYPE" in vars(record_class):
            record_classes[record_class.TYPE] = record_class
    return record_classes


def assert_contains(actual, expected):
    """Assert that the JSON form of `actual` equals `expected`, ignoring keys that it adds."""
    assert _select_keys(json.loads(msgspec.json.encode(actual)), expected) == expected


def _select_keys(actual, expected):
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: _select_keys(actual[key], expected[key]) for key in expected if key in actual}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(_select_keys, actual, expected, strict=True))
    return actual
