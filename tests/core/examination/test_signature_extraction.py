import numpy as np

from tests.helpers.demo_scans import load_demo_image
from tests.helpers.signatures import DEFAULT_SIGNER, import_signatures
from tools.docs.demo_signatures import generate_signature
from workbench.core.case import undo
from workbench.core.case.cache import page_cache
from workbench.core.case.case import Case
from workbench.core.examination import signature_extraction
from workbench.core.vocabulary import Kind, Role


def test_signature_is_extracted_from_form_without_its_entries(tmp_path):
    entry_pixels = np.array(load_demo_image("writer-b-1").convert("L").crop((0, 100, 1700, 400)))
    signature_pixels = np.pad(
        generate_signature(DEFAULT_SIGNER, 9), ((150, 100), (800, 100)), constant_values=255
    )
    form = np.vstack([entry_pixels, np.minimum(signature_pixels, int(np.median(entry_pixels)))])
    case = Case.create(tmp_path / "form.case")
    (page,) = import_signatures(case, [form], Role.QUESTIONED, kind=Kind.UNSTATED)
    candidates = signature_extraction.find_signature_candidates(case, case.get_snapshot(), page)
    (likely_crop,) = (candidate.resolved_crop for candidate in candidates if candidate.is_likely)
    assert len(candidates) > 1 and likely_crop.box.y > len(entry_pixels)

    (signature_sample,) = signature_extraction.create_signature_samples(
        case, page, [likely_crop.crop]
    )
    snapshot = case.get_snapshot()
    assert (signature_sample.kind, signature_sample.role, snapshot.get_label(signature_sample)) == (
        Kind.SIGNATURE,
        Role.QUESTIONED,
        "Q1, signature 1",
    )
    (remaining_layout,) = page_cache.load_sample_layouts(case, snapshot, snapshot.samples[page.id])
    assert remaining_layout.box.bottom < likely_crop.box.y
    undo.revert_step(case, undo.get_undo_state(case).undo_step)
    assert list(case.get_snapshot().samples) == [page.id]
