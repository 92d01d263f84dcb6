import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.helpers.cli import run_cli
from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from tests.helpers.examination import get_page_state
from tests.helpers.reports import FAST_OPTIONS, create_report_case, get_report_text
from workbench.core.case import comparisons, edits, runs, undo
from workbench.core.case.cache import page_cache
from workbench.core.case.cache.feature_cache import (
    create_default_method,
    encode_samples,
    serialize_features,
    store_features,
)
from workbench.core.case.case import Case
from workbench.core.case.storage import file_store, purge_cleanup
from workbench.core.case.verification.reproducibility import RerunVerdict
from workbench.core.case.verification.verifier import UNFINISHED_PURGE_MESSAGE, verify_case
from workbench.core.casework import disclosure, document_purge, issued_reports
from workbench.core.errors import WorkbenchError
from workbench.core.report import builder

# Purges argv[2], and exits abruptly after argv[3] virtual machine instructions of the VACUUM.
CRASHING_SCRIPT = """
import os, sqlite3, sys
from workbench.core.case.case import Case
from workbench.core.casework.document_purge import purge_document

connect, remaining = sqlite3.connect, int(sys.argv[3])

def count_instruction():
    global remaining
    if (remaining := remaining - 1) < 0:
        os._exit(9)

def connect_traced(*arguments, **options):
    database = connect(*arguments, **options)
    database.execute("PRAGMA cache_size = 1")  # Spill the working copy to its file.
    database.set_trace_callback(
        lambda sql: sql == "VACUUM" and database.set_progress_handler(count_instruction, 1)
    )
    return database

sqlite3.connect = connect_traced
purge_document(Case.open(sys.argv[1]), sys.argv[2], "Misfiled.")
"""


@pytest.fixture
def case(tmp_path):
    """A case with the extra exhibit K3 by Clara, which belongs to another case."""
    case = create_report_case(tmp_path)
    import_files(case, write_demo_crop(tmp_path / "stray.png", "writer-c-1"), writer="Clara")
    return case


def collect_byte_fragments(case, label):
    """Return 32-byte fragments of a document's original and of all data derived from it."""
    snapshot, sample = case.get_snapshot(), get_exhibit_sample(case, label)
    cached_page = page_cache.CachedPage.from_page(
        get_page_state(case, label),
        page_cache.analyse_from_original(case, get_page_state(case, label)),
    )
    (encoded,) = encode_samples(case, snapshot, [sample], create_default_method(case, snapshot))
    blobs = (
        case.read_file(sample.document),
        cached_page.thumbnail,
        cached_page.serialized_layout,
        serialize_features(encoded.features),
    )
    return [
        data[offset : offset + 32] for data in blobs for offset in (len(data) // 2, len(data) - 99)
    ]


def export_and_list_labels(case, directory, **options):
    disclosure.export_originals(case, directory, **options)
    return sorted(file.name.split(" - ")[0] for file in directory.glob("*.png"))


@pytest.mark.parametrize("prior_state", ["", "removed", "undone"])
def test_purge_deletes_all_data_except_hash_and_reason(case, tmp_path, prior_state):
    misfiled_sample, fragments = get_exhibit_sample(case, "K3"), collect_byte_fragments(case, "K3")
    assert sum(fragment in case.path.read_bytes() for fragment in fragments) >= 6
    if prior_state == "removed":
        edits.remove_samples(case, [misfiled_sample])
    elif prior_state == "undone":
        undo.revert_step(case, undo.get_undo_state(case).undo_step)
    run_cli("purge", case.path, "stray.png", "--reason", "It is from another case.")

    assert not any(fragment in case.path.read_bytes() for fragment in fragments)
    assert not list(tmp_path.glob(".*"))
    assert (
        misfiled_sample.document in case.read_audit_log()[-1].message
        and "another case" in case.read_audit_log()[-1].message
    )
    assert undo.get_undo_state(case) == undo.UndoState()
    assert verify_case(case).has_passed and list(case.get_snapshot().writers) == ["Anna", "Boris"]
    assert export_and_list_labels(case, tmp_path / "out", removed=True) == ["K1", "K2", "Q1"]


def test_cache_write_after_purge_is_discarded(case):
    old_snapshot, misfiled_sample, fragments = (
        case.get_snapshot(),
        get_exhibit_sample(case, "K3"),
        collect_byte_fragments(case, "K3"),
    )
    page_state, method = get_page_state(case, "K3"), create_default_method(case, old_snapshot)
    cached_page = page_cache.CachedPage.from_page(
        page_state, page_cache.analyse_from_original(case, page_state)
    )
    (encoded,) = encode_samples(case, old_snapshot, [misfiled_sample], method)
    document_purge.purge_document(case, misfiled_sample.document, "Misfiled.")
    page_cache.store_page(case, cached_page)
    with case.write_transaction() as database:
        store_features(
            database,
            method,
            misfiled_sample.id,
            misfiled_sample.document,
            serialize_features(encoded.features),
        )
    assert not any(fragment in case.path.read_bytes() for fragment in fragments)


def test_removed_and_undone_files_are_exported_only_on_request(case, tmp_path):
    undo.revert_step(case, undo.get_undo_state(case).undo_step)
    edits.remove_samples(case, [get_exhibit_sample(case, "K2")])
    assert export_and_list_labels(case, tmp_path / "usual") == ["K1", "Q1"]
    assert export_and_list_labels(case, tmp_path / "all", removed=True) == [
        "K1",
        "Q1",
        "removed",
        "removed",
    ]


def test_runs_and_reports_using_purged_file_are_marked_purged(case):
    runs.identify(case)
    report, misfiled_hash = (
        builder.issue_report(case, FAST_OPTIONS),
        get_exhibit_sample(case, "K3").document,
    )
    with pytest.raises(WorkbenchError, match="issued report 27/14-R1"):
        document_purge.purge_document(case, misfiled_hash, "Misfiled.")
    document_purge.purge_document(case, misfiled_hash, "Misfiled.", include_reports=True)
    runs.identify(case)

    result = verify_case(case, rerun=True)
    assert result.has_passed and [rerun.verdict for rerun in result.repeats] == [
        RerunVerdict.PURGED,
        RerunVerdict.AGREES,
    ]
    with pytest.raises(WorkbenchError, match="purged with K3"):
        issued_reports.read_issued_pdf(case, case.get_snapshot(), report)
    assert "Q1" in get_report_text(case)


def test_purging_unlabeled_sample_does_not_fail_comparison_rerun(small_case):
    comparisons.compare_samples(
        small_case, get_exhibit_sample(small_case, "Q1"), get_exhibit_sample(small_case, "K2")
    )
    document_purge.purge_document(
        small_case, get_exhibit_sample(small_case, "U1").document, "Misfiled."
    )
    result = verify_case(small_case, rerun=True)
    assert result.has_passed and result.verdict == RerunVerdict.PURGED


def test_reimported_purged_file_is_verified_again(case, tmp_path):
    misfiled_hash = get_exhibit_sample(case, "K3").document
    with pytest.raises(WorkbenchError, match="State why"):
        document_purge.purge_document(case, misfiled_hash, " ")
    document_purge.purge_document(case, misfiled_hash, "Misfiled.")
    assert import_files(case, tmp_path / "stray.png", writer="Clara").added
    assert verify_case(case).has_passed and undo.get_undo_state(case).undo_step
    with case.write_transaction() as database:
        database.execute("DELETE FROM files WHERE sha256 = ?", (misfiled_hash,))
    assert not verify_case(case).has_passed


def leave_in_free_pages(case, data):
    """Leave `data` in the file's unused space, as a replaced cache row does."""
    with case.write_transaction() as database:
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("INSERT INTO files VALUES ('deleted', 0, ?)", (data * 20_000,))
    with case.write_transaction() as database:
        database.execute("PRAGMA secure_delete = OFF")
        database.execute("DELETE FROM files WHERE sha256 = 'deleted'")


@pytest.mark.parametrize("instruction_count", ["0", "1200"])
def test_killed_purge_leaves_no_copy_and_is_finished_on_open(case, tmp_path, instruction_count):
    leave_in_free_pages(case, remnant := b"remnant of a thumbnail")
    files_before, sha256 = set(tmp_path.iterdir()), get_exhibit_sample(case, "K3").document
    command = [sys.executable, "-c", CRASHING_SCRIPT, case.path, sha256, instruction_count]
    assert subprocess.run(command, cwd=Path(__file__).parents[3]).returncode == 9
    assert set(tmp_path.iterdir()) - {Path(f"{case.path}-journal")} == files_before
    assert UNFINISHED_PURGE_MESSAGE in verify_case(Case.open(case.path, read_only=True)).details
    assert remnant in case.path.read_bytes()

    result = verify_case(Case.open(case.path))
    assert result.has_passed and UNFINISHED_PURGE_MESSAGE not in result.details
    assert remnant not in case.path.read_bytes() and set(tmp_path.iterdir()) == files_before


def test_copy_left_by_release_0_2_0_is_deleted(case, tmp_path):
    leftover_copy = shutil.copy(case.path, tmp_path / ".0123456789ab.part")
    other_copy = Case.create(tmp_path / "other.case").path.rename(tmp_path / ".ba9876543210.part")
    document_purge.purge_document(case, get_exhibit_sample(case, "K3").document, "Misfiled.")
    assert not leftover_copy.exists() and other_copy.exists()
    assert not purge_cleanup.has_unfinished_purge(case.path)


def test_purge_without_free_space_changes_nothing(case, monkeypatch):
    original_bytes = case.path.read_bytes()
    usage = SimpleNamespace(free=2 * len(original_bytes) - 1)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    with pytest.raises(WorkbenchError, match="free space"):
        document_purge.purge_document(case, get_exhibit_sample(case, "K3").document, "Misfiled.")
    assert case.path.read_bytes() == original_bytes


def test_concurrent_purge_is_not_reported_as_damage(case):
    sha256 = get_exhibit_sample(case, "K3").document

    def purge_during_verification(file_index, file_count):
        if file_index == 0:
            document_purge.purge_document(Case.open(case.path), sha256, "Misfiled.")

    assert verify_case(case, purge_during_verification).has_passed
    for read_original in (case.read_file, lambda sha256: case.open_file(sha256).read()):
        file_store._read_verified_chunk.cache_clear()
        with pytest.raises(file_store.PurgedFileError):
            read_original(sha256)
