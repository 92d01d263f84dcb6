import os

import cv2
import numpy as np
import pytest

from tests.helpers.demo_scans import import_files, write_demo_crop
from workbench.core.case import intake_analysis
from workbench.core.case.requests import FileNotice
from workbench.core.io.errors import OutOfMemoryError
from workbench.core.utils.parallel import WorkerStoppedError, ignore_progress, isolated_map

EXPECTED_REFUSAL = FileNotice("huge.png", str(OutOfMemoryError()))


@pytest.fixture
def paths(tmp_path):
    names = "first.png", "huge.png", "last.png"
    return [write_demo_crop(tmp_path / name, left_offset=index) for index, name in enumerate(names)]


@pytest.mark.parametrize(
    "allocate",
    [lambda: bytes(2**62), lambda: cv2.repeat(np.zeros((1, 1)), 2**28, 2**28)],
    ids=["Python", "OpenCV"],
)
def test_file_that_exhausts_memory_is_refused_by_name(case, paths, monkeypatch, allocate):
    analyse_page = intake_analysis.analyse_page

    def analyse_or_allocate(scan, page_index):
        is_huge_file = scan.pixels.shape[1] == 1199
        return allocate() if is_huge_file else analyse_page(scan, page_index=page_index)

    monkeypatch.setattr(intake_analysis, "analyse_page", analyse_or_allocate)
    receipt = import_files(case, *paths[1:])
    assert (receipt.refused, len(receipt.added)) == ([EXPECTED_REFUSAL], 1)


def test_only_file_that_kills_its_worker_is_refused(case, paths, monkeypatch):
    def map_until_killed(function, tasks, *_):
        """Like a pool, fail every pending task as soon as one kills its worker."""
        tasks = list(tasks)
        if any(task.path.name == "huge.png" for task in tasks):
            raise WorkerStoppedError
        yield from map(function, tasks)

    monkeypatch.setattr(intake_analysis, "parallel_map", map_until_killed)
    monkeypatch.setattr(
        intake_analysis, "isolated_map", lambda *args: list(map_until_killed(*args))
    )
    receipt = import_files(case, *paths)
    assert (receipt.refused, len(receipt.added)) == ([EXPECTED_REFUSAL], 2)


def test_isolated_map_reports_killed_worker():
    with pytest.raises(WorkerStoppedError):
        isolated_map(os._exit, [9], ignore_progress)
