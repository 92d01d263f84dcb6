"""What only release 0.1.0's case holds. `test_released_case` has the tests of every release."""

import pytest

from tests.helpers.releases import RELEASES
from tests.helpers.reports import FAST_OPTIONS, extract_pdf_page_texts
from workbench.core.case import comparisons, runs
from workbench.core.case.verification.reproducibility import RerunVerdict
from workbench.core.case.verification.verifier import verify_case
from workbench.core.casework import issued_reports
from workbench.core.report import builder

EXPECTED = RELEASES["0.1.0"].expected


@pytest.fixture
def case(tmp_path):
    return RELEASES["0.1.0"].open_copy(tmp_path)


def test_comparison_is_unchanged(case):
    (comparison,) = case.get_snapshot().get_records(comparisons.Comparison)
    ((expected_score, expected_ratio),) = EXPECTED["comparisons"]
    assert (comparison.score, comparison.ratio.log10) == (expected_score, expected_ratio["log10"])


def test_no_result_reports_changed_samples(case):
    results = runs.get_latest_results(case, case.get_snapshot())
    default_results = [result for result in results if result.run.method == "default"]
    assert len(default_results) == 3
    assert not any("has changed" in (result.stale_reason or "") for result in default_results)


def test_custom_model_ranks(case):
    letter = case.get_snapshot().samples[EXPECTED["runs"][-1]["rankings"][0]["sample"]]
    (result,) = runs.identify(case, samples=[letter])
    assert result.ranking.candidates[0].writer == "Writer B"
    assert verify_case(case).faults == ()


def test_issued_report_is_amendable(case):
    amendment = builder.issue_report(case, FAST_OPTIONS, "The program was upgraded.")
    assert amendment.name == "26/101-R1-A2"
    pdf = issued_reports.read_issued_pdf(case, case.get_snapshot(), amendment)
    text = " ".join(extract_pdf_page_texts(pdf))
    assert all(opinion["basis"] in text for opinion in EXPECTED["opinions"])


def test_rerun_requires_original_release(case):
    result = verify_case(case, rerun=True)
    assert result.has_passed
    assert [(rerun.verdict, rerun.release) for rerun in result.repeats] == 6 * [
        (RerunVerdict.NEEDS_RELEASE, "0.1.0")
    ]
