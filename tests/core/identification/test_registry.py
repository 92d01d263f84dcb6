"""The path that every method takes through a case, tested with a method that is registered late."""

import pytest
from click.testing import CliRunner

from tests.helpers.added_method import run_added_method
from tests.helpers.demo_scans import get_exhibit_sample, write_demo_crop
from tests.helpers.reports import FAST_OPTIONS, get_report_text
from workbench.cli import workbench
from workbench.core.case import comparisons, edits, runs
from workbench.core.case.external.standalone_files import compare_files
from workbench.core.case.verification.reproducibility import RerunVerdict, rerun_all
from workbench.core.casework import questions, validation
from workbench.core.errors import WorkbenchError
from workbench.core.identification import registry
from workbench.core.identification.base import IdentificationInput
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.report import csv_export
from workbench.core.report.context import ReportContext
from workbench.core.report.sections.automated_results import findings, reported_lr
from workbench.core.utils.parallel import ignore_progress
from workbench.core.vocabulary import Kind


@pytest.mark.parametrize(
    ("kind", "preferred_name", "expected_name"),
    [
        (Kind.RUNNING, "default", "default"),
        (Kind.RUNNING, "word-svm", "word-svm"),
        (Kind.RUNNING, "signature", "default"),
        (Kind.SIGNATURE, "default", "signature"),
        (Kind.SIGNATURE, "word-svm", "signature"),
    ],
)
def test_method_is_selected_by_kind(kind, preferred_name, expected_name):
    assert registry.select_method_name(kind, preferred_name) == expected_name


def test_methods_with_lrs_declare_propositions_and_measured_kinds():
    for method in registry.create_all_methods():
        assert bool(method.statement.propositions) == method.supports_likelihood_ratios
        assert method.error_rate_kinds <= method.kinds


@pytest.mark.parametrize("name", registry.METHODS)
def test_ranking_without_known_samples_is_refused(name):
    with pytest.raises(WorkbenchError):
        registry.create_method(name).rank_writers(IdentificationInput([], []))


@pytest.mark.parametrize("run_method", [runs.identify, validation.validate_method])
def test_unknown_method_name_is_refused(small_case, run_method):
    with pytest.raises(WorkbenchError, match="'misspelt'"):
        run_method(small_case, "misspelt")


def test_added_method_receives_runs_and_comparisons_of_its_kind(small_case, tmp_path, monkeypatch):
    run_added_method(small_case, monkeypatch)
    snapshot = small_case.get_snapshot()
    (result,) = runs.get_latest_results(small_case, snapshot)
    assert (result.run.method, result.stale_reason) == ("added", None)
    assert [candidate.writer for candidate in result.ranking.candidates] == ["Writer A"]
    (comparison,) = snapshot.get_records(comparisons.Comparison)
    assert (comparison.method, comparison.ratio) == ("added", Ratio(1.5))
    paths = (write_demo_crop(tmp_path / f"{name}.png", f"writer-{name}-1") for name in "ab")
    assert compare_files(*paths, kind=Kind.MIXTURE)[0].ratio == Ratio(1.5)


def test_results_of_unavailable_method_are_listed_and_not_repeated(small_case, monkeypatch):
    run_added_method(case := small_case, monkeypatch)
    del registry.METHODS["added"]
    snapshot = case.get_snapshot()
    (result,) = runs.get_latest_results(case, snapshot)
    assert result.stale_reason and result.ranking.candidates[0].ratio == Ratio(1.5)
    assert not comparisons.is_current(case, snapshot, *snapshot.get_records(comparisons.Comparison))
    assert [rerun.verdict for rerun in rerun_all(case, ignore_progress)] == [
        RerunVerdict.NEEDS_RELEASE
    ] * 2
    text = get_report_text(case)
    assert result.run.title in text and "Writer A, ratio 32" in text
    assert result.run.title.encode() in csv_export.export_results_csv(case)
    for command in "questions", "verify":
        output = CliRunner().invoke(workbench, [command, str(case.path)], catch_exceptions=False)
        assert output.exit_code == 0, output.output


@pytest.mark.parametrize(
    ("exhibits", "kind", "has_rates"),
    [
        (["Q1"], Kind.RUNNING, True),
        (["Q1"], Kind.CAPITALS, False),
        (["K1", "K2", "K3", "K4"], Kind.CAPITALS, False),
    ],
)
def test_error_rates_apply_only_to_measured_kinds(small_case, exhibits, kind, has_rates):
    edits.update_samples(
        small_case, [get_exhibit_sample(small_case, label) for label in exhibits], kind=kind
    )
    runs.identify(small_case)
    context = ReportContext(small_case, small_case.get_snapshot(), FAST_OPTIONS)
    (question,) = questions.list_questions(context.snapshot)
    reported_lrs = findings.collect_reported_lrs(context, question)
    (rates,) = reported_lr.group_by_error_rates(context, "default", reported_lrs)
    assert (rates is not None) == has_rates
