"""Exhibit labels are never reused, because notes and reports refer to them."""

import pytest

from tests.helpers.demo_scans import write_demo_crop
from workbench.core.case import edits, intake, undo
from workbench.core.case.requests import IntakeRequest
from workbench.core.errors import WorkbenchError
from workbench.core.vocabulary import Role


def get_exhibit_label(case, sample):
    return case.get_snapshot().documents[sample.document].exhibit


@pytest.mark.parametrize("scenario", ["removed", "undone", "questioned"])
def test_released_label_is_not_reused(case, tmp_path, scenario):
    (first_sample,) = intake.add(
        case, [IntakeRequest(write_demo_crop(tmp_path / "a.png"), Role.KNOWN, "A")]
    ).added
    if scenario == "removed":
        edits.remove_samples(case, [first_sample])
    elif scenario == "undone":
        undo.revert_step(case, undo.get_undo_state(case).undo_step)
    else:
        edits.assign_role(case, [first_sample], Role.QUESTIONED, reason="Misfiled.")
    path = write_demo_crop(tmp_path / "b.png", "writer-b-1")
    (second_sample,) = intake.add(case, [IntakeRequest(path, Role.KNOWN, "B")]).added
    assert get_exhibit_label(case, second_sample) == "K2"
    with pytest.raises(WorkbenchError, match="was once labelled k1"):
        edits.update_document(
            case, case.get_snapshot().documents[second_sample.document], exhibit="k1"
        )


def test_role_or_writer_change_requires_reason(small_case):
    original_snapshot = small_case.get_snapshot()
    with pytest.raises(WorkbenchError, match="State the reason"):
        edits.assign_role(small_case, original_snapshot.writers["Writer A"], Role.UNLABELED)
    with pytest.raises(WorkbenchError, match="State the reason"):
        edits.merge_writers(small_case, "Writer A", "Writer B", " ")
    assert small_case.get_snapshot().samples == original_snapshot.samples


def test_bulk_relabel_and_restoring_a_documents_former_label(small_case):
    samples = small_case.get_snapshot().writers["Writer B"]
    edits.assign_role(small_case, samples, Role.QUESTIONED, reason="Misfiled.")
    assert [get_exhibit_label(small_case, sample) for sample in samples] == ["Q2", "Q3"]
    document = small_case.get_snapshot().documents[samples[0].document]
    edits.update_document(small_case, document, exhibit="K2")
    assert get_exhibit_label(small_case, samples[0]) == "K2"
