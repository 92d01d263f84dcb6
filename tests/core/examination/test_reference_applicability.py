import pytest

from tests.helpers.shapes import create_synthetic_handwriting
from workbench.core.case.cache import page_cache
from workbench.core.case.external.standalone_files import analyse_file
from workbench.core.examination.feature_extraction import MeasurementInput, compute_features
from workbench.core.examination.reference_applicability import (
    ReferenceApplicability,
    get_inapplicable_reason,
)
from workbench.core.features.scope import MeasurementScope
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.io.manifest import read_manifest
from workbench.core.vocabulary import Kind


def assess_file(path, kind=Kind.UNSTATED):
    return ReferenceApplicability.from_page_layouts(
        [page.page_layout for page in analyse_file(path)], kind
    )


@pytest.mark.parametrize("kind", [Kind.CAPITALS, Kind.NUMERALS, Kind.SIGNATURE, Kind.DISGUISED])
def test_reference_does_not_apply_to_other_writing_kinds(demo_directory, kind):
    assert kind in get_inapplicable_reason(
        [assess_file(demo_directory / "synthetic-questioned-ruled-note.png", kind)]
    )


def test_reference_applies_to_english_but_not_arabic(real_data):
    english = assess_file(real_data / "scans" / "other" / "sideways.png")
    arabic = assess_file(
        read_manifest(real_data / "trials" / "khatt-fit.csv")[0].path, Kind.RUNNING
    )
    assert get_inapplicable_reason([english], [english]) is None
    assert "the sample may be in another script" in get_inapplicable_reason([arabic], [english])
    assert "known writing here may be in another script" in get_inapplicable_reason(
        [english], [english, arabic]
    )


def test_non_latin_typed_text_rejects_reference():
    page = create_synthetic_handwriting(0, 1, texts=("оплатить", "12", ""))
    assert (
        "typed text in another script"
        in ReferenceApplicability.from_page_layouts([page], Kind.RUNNING).rejection_reason
    )


def test_small_inapplicable_fraction_is_tolerated():
    page, fragment = ReferenceApplicability(10, None), ReferenceApplicability(1, "is a scrap.")
    assert get_inapplicable_reason([page], [page, page, fragment]) is None
    assert get_inapplicable_reason([fragment], [page]).endswith("the sample is a scrap.")


def test_cached_features_give_same_applicability(small_case, monkeypatch):
    snapshot = small_case.get_snapshot()
    sample = next(iter(snapshot.samples.values()))
    expected = ReferenceApplicability.from_page_layouts(
        page_cache.load_sample_layouts(small_case, snapshot, sample), sample.kind
    )
    monkeypatch.delattr(DefaultMethod, "extract_features")
    result = compute_features(
        small_case, MeasurementInput.from_sample(snapshot, sample, MeasurementScope()), None
    )
    assert result.results[0].applicability == (expected,)
