"""Environment settings and fixtures shared by all tests."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ.setdefault(variable, "1")

pytest.register_assert_rewrite("tests.helpers")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

try:
    import PySide6.QtWidgets  # noqa: F401
except ImportError as error:
    QT_IMPORT_ERROR = str(error)
    collect_ignore = ["gui"]
else:
    QT_IMPORT_ERROR = None
    pytest_plugins = ["pytestqt.plugin"]

REAL_DATA_DIRECTORY = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_terminal_summary(terminalreporter):
    if QT_IMPORT_ERROR:
        terminalreporter.write_line(
            f"The window was not tested, as Qt cannot load: {QT_IMPORT_ERROR}"
        )


@pytest.fixture(scope="session", autouse=True)
def _isolated_cache_key(tmp_path_factory):
    os.environ["WORKBENCH_CACHE_KEY"] = str(tmp_path_factory.mktemp("home") / "cache.key")


@pytest.fixture(scope="session", autouse=True)
def _single_process():
    """Start no worker pool where xdist already fills the cores. Tests of the pool override this."""
    with pytest.MonkeyPatch.context() as patch:
        if "PYTEST_XDIST_WORKER" in os.environ:
            patch.setattr("workbench.core.utils.parallel.get_cpu_count", lambda: 1)
        yield


@pytest.fixture(scope="session")
def real_data():
    """The directory of real handwriting, which is not distributed with the project."""
    if not REAL_DATA_DIRECTORY.is_dir():
        pytest.skip("needs real handwriting in ../shared/data")
    return REAL_DATA_DIRECTORY


@pytest.fixture(scope="session")
def demo_directory():
    from workbench.core.utils.resources import get_resource_path

    return get_resource_path("demo")


@pytest.fixture(scope="session")
def _small_case_file(tmp_path_factory, demo_directory):
    from workbench.core.case import intake
    from workbench.core.case.case import Case
    from workbench.core.case.requests import IntakeRequest
    from workbench.core.vocabulary import Role

    case = Case.create(tmp_path_factory.mktemp("small") / "small.case")
    for name, role, writer in (
        ("writer-a-1", Role.KNOWN, "Writer A"),
        ("writer-b-1", Role.KNOWN, "Writer B"),
        ("writer-b-2", Role.KNOWN, "Writer B"),
        ("writer-c-1", Role.KNOWN, "Writer C"),
        ("questioned-letter", Role.QUESTIONED, None),
        ("unlabeled-1", Role.UNLABELED, None),
    ):
        intake.add(case, [IntakeRequest(demo_directory / f"synthetic-{name}.png", role, writer)])
    return case.path


@pytest.fixture
def small_case(_small_case_file, tmp_path):
    """K1 by Writer A, K2 and K3 by Writer B, K4 by Writer C, Q1 by Writer B, and U1."""
    from workbench.core.case.case import Case

    return Case.open(shutil.copy(_small_case_file, tmp_path))


@pytest.fixture(scope="session")
def _recognized_case_file(tmp_path_factory, _small_case_file):
    from workbench.core.case.cache import text_cache
    from workbench.core.case.case import Case

    case = Case.open(shutil.copy(_small_case_file, tmp_path_factory.mktemp("read")))
    snapshot = case.get_snapshot()
    for state in text_cache.get_page_states(snapshot, snapshot.samples.values()):
        text_cache.load_page_text(case, state)
    return case.path


@pytest.fixture
def recognized_case(_recognized_case_file, tmp_path):
    """`small_case` with the recognized text of every page cached."""
    from workbench.core.case.case import Case

    return Case.open(shutil.copy(_recognized_case_file, tmp_path / "read.case"))
