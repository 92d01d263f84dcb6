import pytest

from workbench.core.case.case import Case


@pytest.fixture
def case(tmp_path):
    return Case.create(tmp_path / "matter.case", "An Examiner")
