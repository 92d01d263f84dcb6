"""Coordinates stored by release 0.1.0 stay valid, although file decoding has changed."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.demo_scans import import_files, write_demo_crop
from workbench.core.case import edits
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.case.external import writer_import
from workbench.core.case.external.lead_search import LeadSearchResult
from workbench.core.case.verification.verifier import verify_case
from workbench.core.errors import WorkbenchError
from workbench.core.messages.files import FileWarning
from workbench.core.vocabulary import Role

RELEASED_CASE_PATH = Path(__file__).with_name("0.1.0-files.case")
EXPECTED = json.loads(RELEASED_CASE_PATH.with_suffix(".json").read_text())
WRITER_A = "Writer A\u200b"


@pytest.fixture
def case(tmp_path):
    return Case.open(shutil.copy(RELEASED_CASE_PATH, tmp_path))


def find_document_sha256(case, name):
    (document,) = (
        document for document in case.get_snapshot().documents.values() if document.name == name
    )
    return document.sha256


def count_words_per_line(case, sample):
    (page_layout,) = page_cache.load_sample_layouts(case, case.get_snapshot(), sample)
    return [len(line.words) for line in page_layout.lines]


@pytest.mark.parametrize("name", [name for name in EXPECTED if name != "untouched.pdf"])
def test_marked_page_retains_size_and_ink_coordinates(case, name):
    pixels = page_cache.load_scan(case, find_document_sha256(case, name), 0).pixels
    y, x = np.nonzero(pixels < 150)
    assert list(pixels.shape) == EXPECTED[name]["shape"]
    assert [x.min(), y.min(), x.max(), y.max()] == EXPECTED[name]["ink"]


def test_exclusion_and_region_select_same_lines(case):
    (corrected_sample,) = case.get_snapshot().get_document_samples(
        find_document_sha256(case, "corrected.pdf")
    )
    assert len(count_words_per_line(case, corrected_sample)) == 2
    (region,) = case.get_snapshot().get_samples_by_role(Role.UNLABELED)
    assert count_words_per_line(case, region) == [6]


def test_unmarked_page_uses_current_decoder_and_marked_pages_warn(case):
    assert page_cache.load_scan(
        case, find_document_sha256(case, "untouched.pdf"), 0
    ).tagged_dpi == (300, 300)
    assert (
        FileWarning.PDF_LEGACY_RESOLUTION.create()
        == page_cache.load_scan(case, find_document_sha256(case, "corrected.pdf"), 0).warnings[-1]
    )
    assert (
        FileWarning.TIFF_PREVIEW.create()
        == page_cache.load_scan(case, find_document_sha256(case, "raw.dng"), 0).warnings[0]
    )


def test_newly_marked_page_uses_current_coordinates(case):
    document_sha256 = find_document_sha256(case, "untouched.pdf")
    edits.mark_sample(
        case,
        document_sha256,
        0,
        ((0, 0), (99, 0), (99, 99), (0, 99)),
        Role.UNLABELED,
        reason="Another ink.",
    )
    reopened_case = Case.open(shutil.copy(case.path, case.path.with_name("again.case")))
    assert page_cache.load_scan(reopened_case, document_sha256, 0).tagged_dpi == (300, 300)


def test_reimported_file_retains_legacy_coordinates(case, tmp_path):
    document_sha256 = find_document_sha256(case, "charted.pdf")
    (tmp_path / "again.pdf").write_bytes(case.read_file(document_sha256))
    edits.remove_samples(case, case.get_snapshot().get_document_samples(document_sha256))
    (sample,) = import_files(case, tmp_path / "again.pdf").added
    (page_layout,) = page_cache.load_sample_layouts(case, case.get_snapshot(), sample)
    left, top, *_ = EXPECTED["charted.pdf"]["ink"]
    assert page_layout.transform.to_original_box(page_layout.box)[:2] == pytest.approx(
        (left, top), abs=3
    )


def test_correction_stays_aligned_after_writer_import(case, tmp_path):
    target_case = Case.create(tmp_path / "other.case")
    name = writer_import.import_writer(
        target_case, LeadSearchResult(case, case.get_snapshot(), "Q1", 3, ()), "Writer A"
    )
    (sample,) = target_case.get_snapshot().writers[name]
    assert len(count_words_per_line(target_case, sample)) == 2


def test_writer_with_invisible_character_matches_visible_name(case, tmp_path):
    assert verify_case(case).faults == ()
    import_files(case, write_demo_crop(tmp_path / "more.png"), writer="writer a")
    assert len(case.get_snapshot().writers[WRITER_A]) == 2
    with pytest.raises(WorkbenchError, match="already enrolled"):
        edits.rename_writer(case, "Writer B", "Writer A", "Misnamed.")
    edits.rename_writer(case, WRITER_A, "Writer C", "Misnamed.")
    assert len(case.get_snapshot().writers["Writer C"]) == 2
    assert verify_case(case).faults == ()


def test_writers_with_visually_identical_names_can_be_merged(case):
    edits.merge_writers(case, "Wri\u00adter B", "Writer B", "Misnamed.")
    assert {name: len(samples) for name, samples in case.get_snapshot().writers.items()} == {
        WRITER_A: 1,
        "Writer B": 2,
    }
