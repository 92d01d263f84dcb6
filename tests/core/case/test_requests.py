"""Directories that contain symbolic links."""

import sys

import pytest

from workbench.core.case import requests
from workbench.core.vocabulary import Role

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")


@pytest.fixture
def linked_directory(tmp_path):
    """A directory whose subdirectories Anna and Boris hold one scan and link to each other."""
    for writer, other_writer in (("Anna", "Boris"), ("Boris", "Anna")):
        (directory := tmp_path / "scans" / writer).mkdir(parents=True)
        (directory / f"{writer}.png").touch()
        (directory / "link").symlink_to(directory.parent / other_writer)
    return tmp_path / "scans"


@pytest.mark.parametrize(
    "create_requests",
    [
        requests.from_writer_folders,
        lambda directory: requests.from_dropped_directories(sorted(directory.iterdir())),
    ],
)
def test_link_does_not_enrol_another_writers_scans(linked_directory, create_requests):
    assert [
        (request.writer, request.path.name, bool(request.skip_reason))
        for request in create_requests(linked_directory)
    ] == [
        ("Anna", "Anna.png", False),
        ("Anna", "link", True),
        ("Boris", "Boris.png", False),
        ("Boris", "link", True),
    ]


@pytest.mark.parametrize("subdirectory", [".", "Anna"])
def test_link_cycle_lists_each_file_once(linked_directory, subdirectory):
    file_requests = requests.from_paths([linked_directory / subdirectory], Role.UNLABELED)
    names = [request.path.name for request in file_requests if not request.skip_reason]
    assert names == ["Anna.png", "Boris.png"]
