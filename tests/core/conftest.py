import shutil

import pytest

from tests.helpers.identification_fixtures import create_demo_sample, load_demo_layout, method  # noqa: F401
from tests.helpers.reports import create_report_case
from workbench.core.case.case import Case


@pytest.fixture(scope="session")
def _case_file(tmp_path_factory):
    return create_report_case(tmp_path_factory.mktemp("report")).path


@pytest.fixture
def case(_case_file, tmp_path):
    return Case.open(shutil.copy(_case_file, tmp_path), "An Examiner")
