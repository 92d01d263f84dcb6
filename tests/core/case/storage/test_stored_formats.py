import io
import json
import re
from dataclasses import make_dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench
from tests.helpers.demo_scans import get_exhibit_sample
from workbench.core.case import edits
from workbench.core.case.storage import file_store
from workbench.core.case.storage.fingerprints import hash_pages, serialize_page
from workbench.core.case.storage.sqlite_file import compute_sha256
from workbench.core.case.storage.transaction import ConflictError, InvalidRecordError
from workbench.core.errors import WorkbenchError
from workbench.core.vocabulary import Role

NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
OUTLINES = st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=4).map(tuple)
CORRECTION_TEXTS = st.text("'\"\\ aé\n\x7f😀").map(lambda text: json.dumps({"text": text}))


def generate_short_tuples(strategy):
    return st.lists(strategy, max_size=3).map(tuple)


@given(
    generate_short_tuples(
        st.tuples(
            st.integers(0, 9),
            st.none() | OUTLINES,
            generate_short_tuples(OUTLINES),
            generate_short_tuples(CORRECTION_TEXTS),
        )
    )
)
def test_fingerprint_matches_release_0_1_0(pages):
    legacy_extent_type = make_dataclass("Extent", ["page", "within", "without"])
    expected_text = repr(("abc", [(legacy_extent_type(*page[:3]), page[3]) for page in pages]))
    assert hash_pages("abc", (serialize_page(*page) for page in pages)) == compute_sha256(
        expected_text.encode()
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda case, k1: edits.update_samples(case, [k1], kind="scribble"),
        lambda case, k1: edits.update_samples(case, [k1], written=1999),
        lambda case, k1: edits.update_samples(case, [k1], writer=None),
        lambda case, k1: edits.update_samples(case, [k1], obtained="stolen"),
        lambda case, k1: edits.update_samples(case, [k1], provenance="half a pair \ud800"),
        lambda case, k1: edits.update_samples(case, [k1], page=0, outline=((float("nan"), 0),) * 3),
        lambda case, k1: edits.mark_sample(
            case, k1.document, 7, None, Role.QUESTIONED, reason="Another ink."
        ),
    ],
)
def test_invalid_record_is_rejected_before_write(small_case, change):
    original_hash = small_case.get_snapshot().last_hash
    with pytest.raises(InvalidRecordError):
        change(small_case, get_exhibit_sample(small_case, "K1"))
    assert (
        small_case.get_snapshot().last_hash == original_hash
        and not small_case.find_integrity_errors()
    )


def test_record_of_missing_document_is_a_conflict(small_case):
    snapshot = small_case.get_snapshot()
    with pytest.raises(ConflictError):
        edits.update_samples(small_case, [get_exhibit_sample(small_case, "K1")], document="0" * 64)
    assert small_case.get_snapshot().last_hash == snapshot.last_hash


def test_multi_chunk_file_is_streamed_and_verified(case, monkeypatch):
    monkeypatch.setattr(file_store, "_CHUNK_SIZE_BYTES", 10_000)
    data = bytes(range(251)) * 200
    with case.begin_transaction("") as transaction:
        sha256 = transaction.store_file(io.BytesIO(data))
    assert case.read_file(sha256) == data
    with case.open_file(sha256) as file:
        assert (file.seek(9_990), file.read(25_000)) == (9_990, data[9_990:34_990])
        assert (file.seek(-5, io.SEEK_END), file.read()) == (len(data) - 5, data[-5:])
        with case.write_transaction() as database:
            database.execute("UPDATE files SET data = zeroblob(10000) WHERE part = 0")
        file.seek(0)
        with pytest.raises(WorkbenchError, match="changed or removed"):
            file.read(1)


def test_all_sql_is_in_storage_package():
    sources = Path(workbench.__file__).parent.rglob("*.py")
    sql_sources = (
        source
        for source in sources
        if re.search(r"sqlite3|\.execute\w*\(", source.read_text("utf-8"))
    )
    assert {source.parent.name for source in sql_sources} == {"storage"}
