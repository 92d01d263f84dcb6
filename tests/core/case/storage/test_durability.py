"""Committed work survives crashes, disk errors and concurrent access."""

import os
import random
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from workbench.core.case import edits, undo
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.page_draft import PageDraft
from workbench.core.case.storage import sqlite_file
from workbench.core.case.storage.transaction import ConflictError
from workbench.core.case.verification.verifier import verify_case
from workbench.core.corrections.correction_types import SetThreshold
from workbench.core.errors import WorkbenchError
from workbench.core.utils.exports import write_file_atomically
from workbench.core.utils.parallel import ignore_progress, parallel_map
from workbench.core.vocabulary import Role

# Imports, corrects and identifies, printing a line after each step. Exits abruptly after the number
# of INSERT and COMMIT statements given in argv[2].
CRASHING_SCRIPT = """
import os, sqlite3, sys
from pathlib import Path
from tests.helpers.demo_scans import import_files
from workbench.core.case import runs
from workbench.core.case.case import Case
from workbench.core.case.page_draft import PageDraft
from workbench.core.case.cache.page_cache import PageState
from workbench.core.corrections.correction_types import SetThreshold

case, remaining, connect = Case.open(sys.argv[1]), int(sys.argv[2]), sqlite3.connect

def count_statement(statement):
    global remaining
    remaining -= statement.startswith(("INSERT", "COMMIT"))
    if remaining < 0:
        os._exit(9)

def connect_traced(*arguments, **options):
    database = connect(*arguments, **options)
    database.execute("PRAGMA cache_size = 1")  # Spill uncommitted pages to the file.
    database.set_trace_callback(count_statement)
    return database

sqlite3.connect = connect_traced
directory = Path(sys.argv[1]).parent
import_files(case, directory / "known.png", writer="Ann")
print("Added K1", flush=True)
(sample,) = import_files(case, directory / "questioned.png").added
print("Added Q1", flush=True)
draft = PageDraft(case, PageState(sample.document, 0))
draft.preview_correction(SetThreshold(120))
draft.commit_correction()
print("threshold", flush=True)
runs.identify(case)
print("Ranked", flush=True)
"""
ROOT = Path(__file__).parents[4]
WORKBENCH_COMMAND = [sys.executable, "-m", "workbench"]


@pytest.mark.parametrize("statement_count", [3, 10, 19, 29, 31, 36, 42, 46])
def test_committed_transactions_survive_crash(case, tmp_path, statement_count):
    known_path, _ = (
        write_demo_crop(tmp_path / "known.png"),
        write_demo_crop(tmp_path / "questioned.png", "writer-a-2"),
    )
    command = [sys.executable, "-c", CRASHING_SCRIPT, case.path, str(statement_count)]
    process = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert process.returncode == 9, process.stderr or "the script finished before the crash"

    case = Case.open(case.path)
    assert verify_case(case).has_passed
    audit_text = " ".join(entry.message for entry in case.read_audit_log())
    assert all(completed_step in audit_text for completed_step in process.stdout.splitlines())
    assert not import_files(case, known_path, writer="Ann").refused
    assert len(case.get_snapshot().writers["Ann"]) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads the processes from /proc")
def test_killed_import_leaves_no_workers_or_temporary_files_and_resumes(case, tmp_path):
    for index in range(12):
        write_demo_crop(tmp_path / "pool" / f"{index}.png", left_offset=index)
    (temporary_directory := tmp_path / "temporary").mkdir()
    command = [*WORKBENCH_COMMAND, "add", case.path, "--unlabeled", tmp_path / "pool"]
    process = subprocess.Popen(
        command, env={**os.environ, "TMPDIR": str(temporary_directory)}, start_new_session=True
    )
    wait_until(lambda: case.get_last_entry_id() > 1)
    process.kill()
    process.wait()
    wait_until(lambda: not has_live_process(process.pid))

    assert not list(temporary_directory.iterdir())
    assert verify_case(case).has_passed
    receipt = import_files(case, tmp_path / "pool", role=Role.UNLABELED)
    assert receipt.skipped and len(case.get_snapshot().samples) == 12


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "condition is still false after the 60 s timeout"
        time.sleep(0.01)


def has_live_process(session_id):
    for stat_path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, process_session_id = stat_path.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        if int(process_session_id) == session_id and state != "Z":
            return True
    return False


def test_worker_crash_raises_workbench_error(monkeypatch):
    monkeypatch.setattr("workbench.core.utils.parallel.get_cpu_count", lambda: 2)
    with pytest.raises(WorkbenchError, match="worker stopped"):
        list(parallel_map(os._exit, [1] * 6, 6, ignore_progress))


def test_full_disk_rolls_back_transaction(small_case, tmp_path, monkeypatch):
    original_hash, open_real_transaction = (
        small_case.get_snapshot().last_hash,
        sqlite_file.open_transaction,
    )

    @contextmanager
    def open_full_disk_transaction(path, **options):
        with open_real_transaction(path, **options) as database:
            database.execute("PRAGMA max_page_count = 1")
            yield database

    monkeypatch.setattr(sqlite_file, "open_transaction", open_full_disk_transaction)
    with pytest.raises(WorkbenchError, match="disk is full"):
        import_files(small_case, write_demo_crop(tmp_path / "new.png"))
    assert (
        verify_case(small_case).has_passed and small_case.get_snapshot().last_hash == original_hash
    )


def test_case_in_read_only_directory_opens_read_only(small_case, monkeypatch):
    """The permission bits still allow writing, as they do on Windows."""
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3, "connect", lambda name, **options: connect(name.replace("=rw", "=ro"), **options)
    )
    case = Case.open(small_case.path)
    assert case.read_only and len(case.get_snapshot().writers) == 3
    with pytest.raises(WorkbenchError, match="read-only"):
        edits.rename_writer(case, "Writer A", "Ann", "Misnamed.")


def test_open_does_not_modify_file_or_block_on_write_lock(small_case):
    original_bytes = small_case.path.read_bytes()
    assert not Case.open(small_case.path).read_only
    assert small_case.path.read_bytes() == original_bytes
    with small_case.write_transaction():
        assert not Case.open(small_case.path).read_only


def test_full_sync_pragmas_are_enabled(case):
    with case.write_transaction() as database:
        cursors = (database.execute(f"PRAGMA {name}") for name in ("synchronous", "fullfsync"))
        assert [cursor.fetchone() for cursor in cursors] == [(3,), (1,)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions and links")
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_overwritten_export_preserves_permissions_and_symlinks(tmp_path, mode):
    write_file_atomically(path := tmp_path / "report.pdf", b"first")
    path.chmod(mode)
    (link := tmp_path / "link.pdf").symlink_to(path)
    write_file_atomically(link, b"second", overwrite=True)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"second", mode)


@pytest.mark.skipif(sys.platform != "win32", reason="other systems replace an open file")
def test_export_over_open_file_advises_closing_it(tmp_path):
    write_file_atomically(path := tmp_path / "report.pdf", b"first")
    with path.open("rb"), pytest.raises(WorkbenchError, match="open in another program"):
        write_file_atomically(path, b"second", overwrite=True)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"first"]


def test_missing_case_file_is_not_recreated(small_case, tmp_path):
    moved_path = small_case.path.rename(tmp_path / "away")
    with pytest.raises(WorkbenchError, match="cannot be reached"):
        edits.rename_writer(small_case, "Writer A", "Ann", "Misnamed.")
    assert not small_case.path.exists()
    moved_path.rename(small_case.path)
    edits.rename_writer(small_case, "Writer A", "Ann", "Misnamed.")
    assert "Ann" in small_case.get_snapshot().writers


@pytest.mark.parametrize("data", [b"", b"a letter", b"SQLite format 3\0" + bytes(5000)])
def test_non_case_file_is_rejected_unmodified(tmp_path, data):
    (path := tmp_path / "odd.case").write_bytes(data)
    with pytest.raises(sqlite_file.CorruptCaseError):
        Case.open(path)
    assert path.read_bytes() == data


@pytest.mark.parametrize("seed", range(12))
def test_corruption_is_detected_or_leaves_records_intact(small_case, seed):
    snapshot, data = small_case.get_snapshot(), bytearray(small_case.path.read_bytes())
    rng = random.Random(seed)
    start = rng.randrange(100, 60_000)
    data[start : start + 3000] = rng.randbytes(3000)
    small_case.path.write_bytes(data[: len(data) // 2] if seed == 0 else data)
    try:
        is_detected = not verify_case(Case.open(small_case.path)).has_passed
    except sqlite_file.CorruptCaseError:
        is_detected = True
    # Seed 0 truncates the file. The others may hit only a cache or unused space.
    assert is_detected or (seed != 0 and small_case.get_snapshot().has_same_records(snapshot))


def test_export_is_atomic_and_requires_overwrite_flag(tmp_path, monkeypatch):
    write_file_atomically(path := tmp_path / "report.pdf", b"first")
    with pytest.raises(WorkbenchError, match="already exists"):
        write_file_atomically(path, b"second")

    def raise_disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(WorkbenchError, match="No space left"):
        write_file_atomically(path, b"second", overwrite=True)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b"first"


def test_conflicting_concurrent_edits_are_rejected(small_case):
    other_handle, stale_sample = Case.open(small_case.path), get_exhibit_sample(small_case, "K1")
    step = undo.get_undo_state(small_case).undo_step
    drafts = [
        PageDraft(case, PageState(stale_sample.document, 0)) for case in (other_handle, small_case)
    ]
    edits.assign_role(other_handle, [stale_sample], Role.KNOWN, "Ann", reason="Misfiled.")
    for threshold, draft in enumerate(drafts, 120):
        draft.preview_correction(SetThreshold(threshold))
    drafts[0].commit_correction()
    for change in (
        lambda: edits.assign_role(
            small_case, [stale_sample], Role.KNOWN, "Bob", reason="Misfiled."
        ),
        lambda: undo.revert_step(small_case, step),
        drafts[1].commit_correction,
    ):
        with pytest.raises(ConflictError):
            change()
    edits.update_samples(small_case, [stale_sample], written="1999")
    assert (
        get_exhibit_sample(other_handle, "K1").writer,
        get_exhibit_sample(other_handle, "K1").written,
    ) == ("Ann", "1999")


def test_concurrent_imports_add_each_file_once(case, tmp_path):
    files = [write_demo_crop(tmp_path / f"{index}.png", left_offset=index) for index in range(4)]
    commands = [
        [*WORKBENCH_COMMAND, "add", case.path, "--unlabeled", *ordered_files]
        for ordered_files in (files, files[::-1])
    ]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(subprocess.call, commands)) == [0, 0]
    assert sorted(document.exhibit for document in case.get_snapshot().documents.values()) == [
        "U1",
        "U2",
        "U3",
        "U4",
    ]
    assert len(case.get_snapshot().samples) == 4 and verify_case(case).has_passed
