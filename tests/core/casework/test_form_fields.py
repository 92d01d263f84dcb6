"""Detection, storage and transfer of a form's fields."""

import shutil
from dataclasses import replace

import pytest

from tests.helpers.demo_scans import get_exhibit_sample, import_files
from tests.helpers.forms import OTHER_FORM, write_form
from workbench.core.case import undo
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.case.storage.transaction import ConflictError
from workbench.core.case.verification.verifier import verify_case
from workbench.core.casework import question_edits
from workbench.core.casework.form_fields import detection, storage, transfer
from workbench.core.casework.notes import suitability
from workbench.core.casework.questions import Question
from workbench.core.errors import WorkbenchError
from workbench.core.htr.results import RecognizedWord
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Kind, Role


@pytest.fixture(scope="module")
def _form_case(tmp_path_factory):
    """Q1, a copy by another writer with longer entries (K1), and another form (Q2)."""
    directory = tmp_path_factory.mktemp("forms")
    case = Case.create(directory / "forms.case")
    import_files(case, write_form(directory / "first.png"))
    copy = write_form(
        directory / "copy.png", page="writer-c-1", entry_width=1000, angle=1.5, shift=(40, -25)
    )
    import_files(case, copy, writer="Carl")
    import_files(case, write_form(directory / "other.png", OTHER_FORM, "writer-b-2"))
    page_key = get_exhibit_sample(case, "Q1").document, 0
    return case, page_key, detection.propose_fields(case, case.get_snapshot(), *page_key)


@pytest.fixture
def case(_form_case, tmp_path):
    return Case.open(shutil.copy(_form_case[0].path, tmp_path))


@pytest.fixture
def page_key(_form_case):
    return _form_case[1]


@pytest.fixture
def fields(_form_case):
    return _form_case[2]


def count_ink(case, sample):
    layouts = page_cache.load_sample_layouts(case, case.get_snapshot(), sample)
    return sum(word.area for layout in layouts for word in layout.words)


def test_entries_are_named_after_their_labels(fields):
    assert [field.name for field in fields] == ["Name", "Address", "Remarks"]


@pytest.mark.parametrize(
    ("label", "texts", "confidence", "expected"),
    [
        ("Amount", ["1,250.00"], 0.3, Kind.NUMERALS),
        ("", ["THE", "MILL"], 1, Kind.CAPITALS),
        ("", ["The", "mill"], 1, Kind.RUNNING),
        ("", ["The", "mill"], 0.3, Kind.UNSTATED),
        ("", [None], 0, Kind.UNSTATED),
        ("Signature of applicant", ["mill"], 1, Kind.SIGNATURE),
    ],
)
def test_kind_is_inferred_from_label_and_text(label, texts, confidence, expected):
    words = [RecognizedWord(Box(0, 0, 1, 1), text, (), confidence, False) for text in texts]
    assert detection.infer_kind(label, words) == expected


def test_fields_replace_emptied_sample_in_one_undo_step(case, page_key, fields):
    original_samples = case.get_snapshot().get_document_samples(page_key[0])
    ink_area = count_ink(case, *original_samples)
    new_samples = storage.store_fields(case, {page_key: fields})
    assert case.get_snapshot().get_document_samples(page_key[0]) == new_samples
    assert sum(count_ink(case, sample) for sample in new_samples) == ink_area
    assert not detection.propose_fields(case, case.get_snapshot(), *page_key)
    assert verify_case(case).has_passed
    undo.revert_step(case, undo.get_undo_state(case).undo_step)
    assert case.get_snapshot().get_document_samples(page_key[0]) == original_samples


def test_emptied_sample_is_retained_if_question_picks_it(case, page_key, fields):
    form = get_exhibit_sample(case, "Q1")
    question_edits.add_question(case, Question(kind="alteration", picked=(form.id,)))
    storage.store_fields(case, {page_key: fields})
    assert form.id in case.get_snapshot().samples


def test_emptied_sample_is_retained_if_it_is_assessed(case, page_key, fields):
    form = get_exhibit_sample(case, "Q1")
    assessed = {form.id: suitability.Suitability(note="A photocopy.")}
    suitability.save_suitabilities(case, case.get_snapshot(), assessed)
    storage.store_fields(case, {page_key: fields})
    assert suitability.get_suitabilities(case.get_snapshot()) == assessed


def test_resized_region_retains_id_and_changes_fingerprint(case, page_key, fields):
    (region,) = storage.store_fields(case, {page_key: fields[:1]})
    fingerprint, ink_area = case.get_snapshot().compute_fingerprint(region), count_ink(case, region)
    (field,) = detection.list_stored_fields(case.get_snapshot(), *page_key)
    resized = replace(field, outline=region.box._replace(width=region.box.width // 2).corners)
    assert storage.store_fields(case, {page_key: [resized]}) == []
    snapshot = case.get_snapshot()
    assert snapshot.compute_fingerprint(snapshot.samples[region.id]) != fingerprint
    assert 0 < count_ink(case, snapshot.samples[region.id]) < ink_area
    with pytest.raises(ConflictError):
        storage.store_fields(case, {page_key: [field]})


@pytest.mark.parametrize("attribute", ["name", "outline"])
def test_conflicting_fields_are_refused(case, page_key, fields, attribute):
    entry_id = case.get_snapshot().entry_id
    duplicate = replace(fields[1], **{attribute: getattr(fields[0], attribute)})
    with pytest.raises(WorkbenchError):
        storage.store_fields(case, {page_key: [fields[0], duplicate]})
    assert case.get_snapshot().entry_id == entry_id


def test_fields_are_applied_to_copy_but_not_to_other_form(case, page_key, fields):
    kinds = Kind.CURSIVE, Kind.NUMERALS, Kind.CAPITALS
    fields = [replace(field, kind=kind) for field, kind in zip(fields, kinds, strict=True)]
    storage.store_fields(case, {page_key: fields})
    copy, other = (get_exhibit_sample(case, label) for label in ("K1", "Q2"))
    ink_area = count_ink(case, copy)
    result = transfer.apply_fields_to_copies(case, page_key, [copy.document, other.document])
    assert result == transfer.TransferResult(["K1"], [], ["Q2"])
    regions = case.get_snapshot().get_document_samples(copy.document)
    assert [(region.name, region.role, region.writer) for region in regions] == [
        (field.name, Role.KNOWN, "Carl") for field in fields
    ]
    assert [region.kind for region in regions] == [Kind.UNSTATED, Kind.NUMERALS, Kind.UNSTATED]
    assert sum(count_ink(case, region) for region in regions) == ink_area
    assert transfer.apply_fields_to_copies(case, page_key, [copy.document]).unchanged_pages == [
        "K1"
    ]
