import shutil

import numpy as np
import pytest

from tests.helpers.cli import run_cli, run_cli_json
from tests.helpers.demo_scans import import_files, write_demo_crop, write_locked_pdf
from workbench.core.case import passwords, undo
from workbench.core.case.cache import originals
from workbench.core.case.case import Case
from workbench.core.case.verification import verifier
from workbench.core.casework import document_purge
from workbench.core.io import derive_decryption_key

PASSWORD = "correct horse"


@pytest.fixture
def locked_path(tmp_path):
    return write_locked_pdf(tmp_path / "locked.pdf", PASSWORD)


def add_with_password(case, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("WORKBENCH_PDF_PASSWORD", PASSWORD)
        run_cli("add", case.path, "--questioned", path)
    (document,) = case.get_snapshot().documents.values()
    return document


def test_locked_file_without_password_is_refused_and_batch_continues(case, locked_path, tmp_path):
    paths = locked_path, write_demo_crop(tmp_path / "open.png")
    result = run_cli_json("add", case.path, "--questioned", *paths, expected_exit_code=1)
    assert [notice["file"] for notice in result["refused"]] == ["locked.pdf"]
    assert len(result["added"]) == 1


def test_case_repeats_runs_without_password_or_its_trace(case, locked_path, tmp_path, monkeypatch):
    document = add_with_password(case, locked_path, monkeypatch)
    import_files(case, write_demo_crop(tmp_path / "known.png", "writer-b-1"), writer="Ann")
    run_cli("identify", case.path)
    copy = Case.open(shutil.copy(case.path, tmp_path / "copy.case"))
    result = verifier.verify_case(copy, rerun=True)
    assert (result.faults, [rerun.agrees for rerun in result.repeats]) == ((), [True])
    assert copy.read_file(document.sha256) == locked_path.read_bytes()
    assert PASSWORD.encode() not in copy.path.read_bytes()


def test_key_outlives_undo_but_not_purge(case, locked_path, monkeypatch):
    document = add_with_password(case, locked_path, monkeypatch)
    with locked_path.open("rb") as file:
        key = derive_decryption_key(file, PASSWORD)
    undo.revert_step(case, undo.get_undo_state(case).undo_step)
    assert not case.get_snapshot().documents
    assert np.ptp(originals.open_pages(case, document.sha256).read_page(0).pixels) > 100
    assert key in case.path.read_bytes()
    document_purge.purge_document(case, document.sha256, "Wrong matter")
    assert key not in case.path.read_bytes()
    assert verifier.verify_case(case).faults == ()


def test_prompt_repeats_until_correct_and_is_not_repeated_for_next_file(locked_path, tmp_path):
    paths = [
        locked_path,
        write_locked_pdf(tmp_path / "same.pdf", PASSWORD),
        write_locked_pdf(tmp_path / "other.pdf", "another"),
    ]
    answers, prompts = iter(["wrong", PASSWORD, None]), []

    def ask_password(path, is_retry):
        prompts.append((path.name, is_retry))
        return next(answers)

    unlocked_paths = write_demo_crop(tmp_path / "open.png"), tmp_path / "missing.pdf"
    assert passwords.find_locked_files([*paths, *unlocked_paths]) == paths
    assert list(passwords.derive_keys(paths, ask_password)) == paths[:2]
    assert prompts == [("locked.pdf", False), ("locked.pdf", True), ("other.pdf", False)]


def test_standalone_command_takes_password(locked_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_PDF_PASSWORD", PASSWORD)
    (page,) = run_cli_json("segment", locked_path)["pages"]
    assert page["lines"]
