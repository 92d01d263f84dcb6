import numpy as np
import pytest
from PIL import Image

from tests.helpers.demo_scans import (
    get_exhibit_sample,
    import_files,
    load_demo_image,
    write_demo_crop,
)
from workbench.core.case import edits, runs
from workbench.core.case.cache import binary_index, page_cache
from workbench.core.case.case import Case
from workbench.core.case.external import lead_search, writer_import
from workbench.core.case.verification.verifier import verify_case
from workbench.core.embedding.samples import SampleFeatures
from workbench.core.errors import WorkbenchError
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role


@pytest.fixture
def query_sample(case, demo_directory):
    return import_files(case, demo_directory / "synthetic-writer-b-3.png").added[0]


def test_search_finds_writer_and_only_logs_the_search(case, query_sample, small_case):
    original_bytes = small_case.path.read_bytes()
    result = lead_search.search_collection(case, query_sample, small_case.path)
    assert (result.leads[0].writer, result.searched_writer_count) == ("Writer B", 3)
    assert small_case.path.read_bytes() == original_bytes
    assert b"Writer" not in case.path.read_bytes()
    assert "Searched 3 writers" in case.read_audit_log()[-1].message


@pytest.mark.parametrize("assignment", ["sketch = sketch", "sketch = x'00'", "version = 'older'"])
def test_shortlist_includes_writer_with_corrupt_or_outdated_codes(
    case, query_sample, small_case, monkeypatch, assignment
):
    monkeypatch.setattr(lead_search, "SHORTLIST_MARGIN", 0)
    with small_case.write_transaction() as database:
        sample_id_query = "SELECT id FROM records WHERE label = 'writer b'"
        database.execute(
            f"UPDATE cached_sketches SET {assignment} WHERE sample IN ({sample_id_query})"
        )
    result = lead_search.search_collection(case, query_sample, small_case.path, top=1)
    assert (result.leads[0].writer, result.searched_writer_count) == ("Writer B", 3)
    assert len(result.snapshot.writers) < 3
    assert writer_import.import_writer(case, result, "Writer C") == "Writer C (small)"


def test_imported_writer_is_self_contained_and_has_provenance(case, query_sample, small_case):
    result = lead_search.search_collection(case, query_sample, small_case.path)
    name = writer_import.import_writer(case, result, "writer b")
    with pytest.raises(WorkbenchError, match="already"):
        writer_import.import_writer(case, result, "Writer B")
    small_case.path.unlink()

    snapshot = case.get_snapshot()
    assert list(snapshot.writers) == [name] == ["Writer B (small)"]
    assert all("among 3 writers" in sample.provenance for sample in snapshot.writers[name])
    assert len(snapshot.documents) == 3 and snapshot.external_writer_count == 3
    assert "picked from 3 searched" in " ".join(runs.identify(case)[0].ranking.notes)
    assert verify_case(case, rerun=True).has_passed


def test_only_writers_region_of_shared_page_is_imported(case, query_sample, tmp_path):
    page_image = Image.new("L", (1200, 1040))
    for top, name in ((0, "writer-a-1"), (520, "writer-b-1")):
        page_image.paste(load_demo_image(name).crop((0, 0, 1200, 520)), (0, top))
    page_image.save(tmp_path / "two.png", dpi=(300, 300))
    collection = Case.create(tmp_path / "collection.case")
    document = import_files(collection, tmp_path / "two.png", writer="Ann").added[0].document
    edits.mark_sample(
        collection,
        document,
        0,
        Box(0, 520, 1200, 520).corners,
        Role.KNOWN,
        "Bob",
        reason="Another ink.",
    )

    writer_import.import_writer(
        case, lead_search.search_collection(case, query_sample, collection.path), "Bob"
    )
    imported_sample = get_exhibit_sample(case, "K1")
    pixels = page_cache.load_scan(case, imported_sample.document, 0).pixels
    assert np.ptp(pixels[:520]) == 0 and np.ptp(pixels[520:]) > 100
    assert document in imported_sample.provenance
    assert page_cache.load_sample_layouts(case, case.get_snapshot(), imported_sample)


def test_query_file_is_excluded_from_search(case, tmp_path):
    path = write_demo_crop(tmp_path / "a.png")
    collection = Case.create(tmp_path / "collection.case")
    import_files(collection, path, writer="Ann")
    with pytest.raises(WorkbenchError, match="no enrolled writers"):
        lead_search.search_collection(case, import_files(case, path).added[0], collection.path)


def test_hamming_distance_uses_only_largest_query_components():
    query = np.array([[100] * 32 + [1] * 32], np.int8)
    small_components_match, large_components_match = (
        np.where(mask, query, -query) for mask in (query < 9, query > 9)
    )
    codes = [
        binary_index.compute_binary_code(SampleFeatures(vector))
        for vector in (small_components_match, large_components_match)
    ]
    assert binary_index.argsort_by_hamming_distance(codes, SampleFeatures(query)).tolist() == [1, 0]
