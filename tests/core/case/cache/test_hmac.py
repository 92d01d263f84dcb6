"""Results never depend on cache rows that this installation did not authenticate."""

from pathlib import Path

import pytest

from tests.helpers.demo_scans import get_exhibit_sample
from workbench.core.case import runs
from workbench.core.case.cache import hmac, page_cache
from workbench.core.case.cache.feature_cache import (
    create_default_method,
    encode_samples,
    serialize_features,
    store_features,
)
from workbench.core.case.cache.page_cache import PageState
from workbench.core.errors import WorkbenchError


def build_copy_assignment(columns, table):
    return f"({columns}) = (SELECT {columns} FROM {table} WHERE rowid = 2)"


def load_cached_values(case):
    """Return K1's summary, thumbnail, ink and features, each loaded through its cache."""
    snapshot, k1 = case.get_snapshot(), get_exhibit_sample(case, "K1")
    state = PageState(k1.document, 0)
    (encoded,) = encode_samples(case, snapshot, [k1], create_default_method(case, snapshot))
    return (
        page_cache.load_all_summaries(case, snapshot)[k1.document, 0],
        page_cache.load_thumbnail(case, state),
        page_cache.load_page_layout(case, state).ink.tobytes(),
        serialize_features(encoded.features),
    )


@pytest.mark.parametrize(
    ("table", "assignment"),
    [
        ("cached_summaries", "summary = replace(summary, '\"lines\":', '\"lines\":9')"),
        ("cached_summaries", "key = CAST(x'ff' AS TEXT), page = 'first'"),
        ("cached_pages", build_copy_assignment("writing", "cached_pages")),
        ("cached_pages", "thumbnail = NULL"),
        ("cached_pages", build_copy_assignment("key, thumbnail, writing", "cached_pages")),
        ("cached_descriptions", "description = zeroblob(9) || description"),
        ("cached_descriptions", build_copy_assignment("key, description", "cached_descriptions")),
    ],
)
def test_tampered_row_is_recomputed(small_case, table, assignment):
    expected = load_cached_values(small_case)
    with small_case.write_transaction() as database:
        assert database.execute(f"UPDATE {table} SET {assignment} WHERE rowid = 1").rowcount == 1
    assert load_cached_values(small_case) == expected


def test_row_signed_with_another_key_is_ignored(small_case, monkeypatch):
    (expected_result,) = runs.identify(small_case)
    snapshot, k1, k2 = (
        small_case.get_snapshot(),
        *(get_exhibit_sample(small_case, label) for label in ("K1", "K2")),
    )
    method = create_default_method(small_case, snapshot)
    forged_features = serialize_features(
        encode_samples(small_case, snapshot, [k2], method)[0].features
    )
    with monkeypatch.context() as patch, small_case.write_transaction() as database:
        patch.setattr(hmac, "_derive_hmac_key", lambda: b"their own secret")
        store_features(database, method, k1.id, snapshot.compute_fingerprint(k1), forged_features)
    (unverified_sample,) = encode_samples(
        small_case, snapshot, [k1], method, trust_foreign_cache=True
    )
    assert serialize_features(unverified_sample.features) == forged_features
    assert runs.identify(small_case)[0].ranking == expected_result.ranking


def test_authenticated_row_is_not_recomputed(small_case, monkeypatch):
    monkeypatch.setattr(page_cache, "analyse_from_original", None)
    assert load_cached_values(small_case)[0].lines == 7


@pytest.mark.parametrize("size_bytes", [32, 65])
def test_configured_secret_of_any_sufficient_length_is_used(tmp_path, monkeypatch, size_bytes):
    (path := tmp_path / "key").write_bytes(secret := b"k" * size_bytes)
    monkeypatch.setenv("WORKBENCH_CACHE_KEY", str(path))
    assert hmac._load_or_create_secret() == secret


@pytest.mark.parametrize("name", ["short", "."])
def test_unusable_configured_secret_is_rejected_unmodified(tmp_path, monkeypatch, name):
    (tmp_path / "short").write_bytes(b"short")
    monkeypatch.setenv("WORKBENCH_CACHE_KEY", str(tmp_path / name))
    with pytest.raises(WorkbenchError, match="WORKBENCH_CACHE_KEY"):
        hmac._load_or_create_secret()
    assert (tmp_path / "short").read_bytes() == b"short"


def test_truncated_default_secret_is_replaced_once(tmp_path, monkeypatch):
    monkeypatch.delenv("WORKBENCH_CACHE_KEY")
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    (path := tmp_path / ".handwriting-workbench" / "cache.key").parent.mkdir()
    path.touch()
    secret = hmac._load_or_create_secret()
    assert len(secret) == 32 and hmac._load_or_create_secret() == secret
