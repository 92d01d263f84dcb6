import platform
import sqlite3
from contextlib import closing
from dataclasses import replace

import cv2
import pytest

from tests.helpers.cli import run_cli
from tests.helpers.demo_scans import import_files, write_demo_crop
from workbench import __version__
from workbench.core.case import comparisons, grouping_runs, runs
from workbench.core.case.case import Case
from workbench.core.case.storage import cache_tables
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.case.verification.reproducibility import (
    RerunVerdict,
    classify_differences,
    diff_rankings,
)
from workbench.core.case.verification.verifier import verify_case
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import Candidate, Ranking, Votes
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.quality import CHECKS_VERSION
from workbench.core.utils.resources import get_resource_path


def execute_raw_sql(case, statement):
    with closing(sqlite3.connect(case.path)) as database, database:
        database.execute(statement)


def test_intact_case_verifies_and_reruns_without_cache(small_case, monkeypatch):
    runs.identify(small_case)
    assert grouping_runs.run_grouping(small_case).links
    for function_name in ("read_features", "read_page", "read_check_results"):
        monkeypatch.delattr(cache_tables, function_name)
    result = verify_case(small_case, rerun=True)
    assert (
        result.has_passed
        and [rerun.verdict for rerun in result.repeats] == [RerunVerdict.AGREES] * 2
    )


@pytest.mark.parametrize(
    ("statement", "expected_error"),
    [
        ("UPDATE files SET data = substr(data, 2) WHERE rowid = 1", "The document K1"),
        ("DELETE FROM files WHERE rowid = 1", "changed or removed"),
        ("UPDATE audit SET who = 'other' WHERE id = 3", "entry 3 has been altered"),
        ("DELETE FROM audit WHERE id = 3", "entry 3 has been removed"),
        ("DELETE FROM audit WHERE id = (SELECT max(id) FROM audit)", "have been removed"),
        ("UPDATE records SET body = replace(body, 'Writer A', 'Writer B')", "not as the audit"),
    ],
)
def test_tampering_is_detected(small_case, statement, expected_error):
    execute_raw_sql(small_case, statement)
    assert expected_error in " ".join(verify_case(small_case).faults)


def test_identify_rejects_tampered_case(small_case):
    execute_raw_sql(small_case, "UPDATE files SET data = substr(data, 2) WHERE rowid = 1")
    with pytest.raises(WorkbenchError, match=r"altered or damaged\. The document K1"):
        runs.identify(small_case)


def test_run_records_versions_and_environment(small_case):
    runs.identify(small_case)
    (run,) = small_case.get_snapshot().get_records(runs.IdentificationRun)
    assert f"checks {CHECKS_VERSION}" in run.version
    assert run.environment.software == __version__
    assert run.environment.libraries["OpenCV"] == cv2.__version__
    assert platform.machine() in run.environment.platform
    assert run.environment.networks and all(
        compute_sha256(get_resource_path(name).read_bytes()) == sha256
        for name, sha256 in run.environment.networks.items()
    )


def create_ranking(log10_lr=2.32, score=0.5, supported_writer="Ann"):
    candidates = (Candidate("Ann", score, Ratio(log10_lr)), Candidate("Bob", 0.1, Ratio(-1)))
    return Ranking(
        1, candidates, Outcome.CANDIDATE if supported_writer else Outcome.NONE, supported_writer
    )


@pytest.mark.parametrize(
    ("new_ranking", "expected_verdict", "expected_reason"),
    [
        (create_ranking(2.321, 0.5001), RerunVerdict.AGREES, ""),
        (
            create_ranking(2.412, 0.51),
            RerunVerdict.DRIFTS,
            "The ratio of Q1 for Ann was 209 and is 258.",
        ),
        (
            create_ranking(score=0.51),
            RerunVerdict.DRIFTS,
            "The score of Q1 for Ann was 0.500 and is 0.510.",
        ),
        (create_ranking(3.0), RerunVerdict.DISAGREES, "was 209 and is 1,000"),
        (create_ranking(None), RerunVerdict.DISAGREES, "is withheld"),
        (create_ranking(score=0.7), RerunVerdict.DISAGREES, "is 0.700"),
        (
            create_ranking(supported_writer=None),
            RerunVerdict.DISAGREES,
            "was “candidate Ann” and is “none”",
        ),
    ],
)
def test_verdict_follows_most_severe_difference(new_ranking, expected_verdict, expected_reason):
    verdict, reason = classify_differences(diff_rankings("Q1", create_ranking(), new_ranking))
    assert verdict == expected_verdict and expected_reason in reason


@pytest.mark.parametrize(
    ("changed_vote_count", "expected_verdict"),
    [(0, RerunVerdict.AGREES), (2, RerunVerdict.DRIFTS), (9, RerunVerdict.DISAGREES)],
)
def test_changed_votes_affect_verdict(changed_vote_count, expected_verdict):
    stored_ranking, new_ranking = (
        replace(
            create_ranking(),
            votes=Votes("word", ("Bob",) * vote_count + ("Ann",) * (30 - vote_count)),
        )
        for vote_count in (0, changed_vote_count)
    )
    assert (
        classify_differences(diff_rankings("Q1", stored_ranking, new_ranking))[0]
        == expected_verdict
    )


@pytest.mark.parametrize(
    ("score_offset", "version", "expected_exit_code", "expected_headline"),
    [
        (0, None, 0, "Every result was repeated, and agrees"),
        (0.01, None, 0, "same outcome, 1 of 1 result with a small drift"),
        (0.2, None, 1, "DOES NOT AGREE for 1 of 1"),
        (0, "an older one", 3, f"needs release {__version__}"),
    ],
)
def test_headline_and_exit_code_follow_verdict(
    case, tmp_path, score_offset, version, expected_exit_code, expected_headline
):
    import_files(case, write_demo_crop(tmp_path / "known.png"), writer="Ann")
    import_files(case, write_demo_crop(tmp_path / "letter.png", "writer-a-2"))
    comparison = comparisons.compute_comparison(
        case, case.get_snapshot(), *case.get_snapshot().samples
    )
    foreign_environment = replace(comparison.environment, libraries={"OpenCV": "3.0"})
    comparison = replace(
        comparison, score=comparison.score + score_offset, version=version or comparison.version
    )
    with case.begin_transaction("Compared on another computer.") as transaction:
        transaction.add_record(replace(comparison, environment=foreign_environment))
    cli_result = run_cli("verify", case.path, "--rerun", expected_exit_code=expected_exit_code)
    assert expected_headline in cli_result.stdout.splitlines()[0]
    assert ("It was made with OpenCV 3.0." in cli_result.stdout) == bool(score_offset)


@pytest.mark.parametrize(
    ("command", "expected_exit_code"),
    [
        ("identify", 1),
        ("check", 1),
        ("group", 1),
        ("report a.pdf", 1),
        ("export results a", 1),
        ("questions", 1),
        ("list", 0),
        ("export originals a", 0),
    ],
)
def test_commands_report_tampered_case(
    small_case, command, expected_exit_code, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    execute_raw_sql(small_case, "UPDATE records SET body = replace(body, 'Writer A', 'Writer C')")
    name, *arguments = command.split()
    cli_result = run_cli(name, small_case.path, *arguments, expected_exit_code=expected_exit_code)
    assert "altered or damaged" in cli_result.stderr


def test_case_with_trigger_is_rejected(small_case):
    execute_raw_sql(
        small_case, "CREATE TRIGGER t AFTER INSERT ON audit BEGIN DELETE FROM files; END"
    )
    with pytest.raises(WorkbenchError, match="altered by another program"):
        Case.open(small_case.path)


def test_newer_format_is_rejected_unmodified(small_case):
    execute_raw_sql(small_case, "PRAGMA user_version = 99")
    original_bytes = small_case.path.read_bytes()
    with pytest.raises(WorkbenchError, match="newer version"):
        Case.open(small_case.path)
    assert small_case.path.read_bytes() == original_bytes
