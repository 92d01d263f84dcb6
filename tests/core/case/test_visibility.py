"""In blind mode, no API reveals a writer's name or an automated result."""

from dataclasses import replace

import pytest

from tests.helpers.demo_scans import write_demo_crop
from workbench.core.case import blind_mode, comparisons, edits, grouping_runs, intake, runs, undo
from workbench.core.case.records import BlindReview, WriterCode
from workbench.core.case.requests import IntakeRequest
from workbench.core.case.storage.audit_log import AuditEffect
from workbench.core.case.visibility import REDACTED_FILE_NAME, HiddenError
from workbench.core.casework import disclosure, reviews, validation
from workbench.core.errors import WorkbenchError
from workbench.core.vocabulary import Role

HIDDEN_NAMES = ("Writer A", "Writer B", "Writer C", "writer-a", "writer-b", "writer-c")


@pytest.fixture
def blind_case(small_case):
    blind_mode.set_blind_mode(small_case, examine_first=True)
    return small_case


def get_writer_codes(case):
    snapshot = case.get_snapshot()
    return {writer: snapshot.get_writer_display_name(writer) for writer in snapshot.writers}


def enroll_writer(case, path, writer):
    return intake.add(case, [IntakeRequest(write_demo_crop(path), Role.KNOWN, writer)])


def test_results_are_neither_computed_nor_returned(small_case):
    (result,) = runs.identify(small_case)
    blind_mode.set_blind_mode(small_case, examine_first=True)
    snapshot = small_case.get_snapshot()
    questioned, known = snapshot.samples[result.ranking.sample], snapshot.writers["Writer A"][0]
    for operation in (
        lambda: runs.identify(small_case),
        lambda: comparisons.compare_samples(small_case, questioned, known),
        lambda: grouping_runs.run_grouping(small_case),
        lambda: validation.validate_method(small_case),
    ):
        with pytest.raises(HiddenError):
            operation()
    assert not runs.get_latest_results(small_case, snapshot)
    assert not runs.get_latest_result(small_case, snapshot, questioned, "default")


@pytest.mark.parametrize(
    ("name", "expected"), [("anna.PNG", "K1.PNG"), ("Anna", "K1"), ("by A. Smith", "K1")]
)
def test_original_is_exported_under_exhibit_label(blind_case, name, expected):
    snapshot = blind_case.get_snapshot()
    (document,) = (document for document in snapshot.documents.values() if document.exhibit == "K1")
    assert disclosure.get_export_name(snapshot, replace(document, name=name)) == expected


def test_undo_messages_are_redacted_but_audit_log_is_not(blind_case):
    edits.assign_role(
        blind_case,
        blind_case.get_snapshot().writers["Writer A"],
        Role.KNOWN,
        "Writer C",
        reason="Misfiled.",
    )
    undo_step = undo.get_undo_state(blind_case).undo_step
    undo.revert_step(blind_case, undo_step)
    redo_step = undo.get_undo_state(blind_case).redo_step
    undo.reapply_step(blind_case, redo_step)
    displayed_entries = [
        undo_step,
        redo_step,
        *disclosure.format_audit_log(blind_case, blind_case.get_snapshot()),
    ]
    assert not any(
        hidden_name in entry.message for entry in displayed_entries for hidden_name in HIDDEN_NAMES
    )
    assert blind_case.read_audit_log()[-1].message.startswith(
        "Redid: Made K1 known writing of Writer C"
    )


@pytest.mark.parametrize(("role", "writer"), [(Role.QUESTIONED, None), (Role.KNOWN, "Writer A")])
def test_duplicate_file_notice_omits_writer_and_label(blind_case, demo_directory, role, writer):
    receipt = intake.add(
        blind_case, [IntakeRequest(demo_directory / "synthetic-writer-a-1.png", role, writer)]
    )
    (notice,) = receipt.refused + receipt.skipped
    message = str(notice).removeprefix("synthetic-writer-a-1.png")
    assert "already in the case" in message
    assert not any(hidden_name in message for hidden_name in (*HIDDEN_NAMES, "K1"))


def test_codes_are_stable_across_writer_edits(blind_case, tmp_path):
    codes_before = get_writer_codes(blind_case)
    assert len(set(codes_before.values()) - set(codes_before)) == 3
    enroll_writer(blind_case, tmp_path / "new.png", "Aaron")
    edits.remove_samples(blind_case, blind_case.get_snapshot().writers["Writer A"])
    edits.rename_writer(blind_case, codes_before["Writer B"], "Zoe", "Misnamed.")
    codes_after = get_writer_codes(blind_case)
    assert (codes_after["Zoe"], codes_after["Writer C"]) == (
        codes_before["Writer B"],
        codes_before["Writer C"],
    )
    assert codes_after["Aaron"] not in codes_before.values()
    edits.merge_writers(blind_case, codes_after["Zoe"], codes_after["Aaron"], "Misnamed.")
    assert get_writer_codes(blind_case) == {
        name: codes_after[name] for name in ("Aaron", "Writer C")
    }
    blind_mode.end_blind_mode(blind_case)
    assert blind_case.get_snapshot().visibility.codes["Aaron"] == codes_after["Aaron"]


def test_code_resolves_to_writer_and_unknown_code_is_rejected(blind_case, tmp_path):
    (added_sample,) = enroll_writer(
        blind_case, tmp_path / "more.png", get_writer_codes(blind_case)["Writer B"].lower()
    ).added
    assert added_sample.writer == "Writer B"
    with pytest.raises(WorkbenchError, match="No writer has the code"):
        edits.assign_role(
            blind_case, [added_sample], Role.KNOWN, "Writer 2CCCC", reason="Misfiled."
        )
    assert len(blind_case.get_snapshot().writers) == 3


def test_fallback_codes_are_stable_across_writer_edits(blind_case, tmp_path):
    with blind_case.begin_transaction("Dropped the codes.") as transaction:
        for code in transaction.get_records(WriterCode):
            transaction.remove_record(code.id)
    codes_before = get_writer_codes(blind_case)
    assert sorted(codes_before.values()) == ["Writer 1", "Writer 2", "Writer 3"]
    first_writer = min(codes_before, key=codes_before.get)
    edits.remove_samples(blind_case, blind_case.get_snapshot().writers[first_writer])
    (added_sample,) = enroll_writer(blind_case, tmp_path / "more.png", "Writer 3").added
    assert codes_before[added_sample.writer] == "Writer 3"
    assert get_writer_codes(blind_case) == {
        name: code for name, code in codes_before.items() if name != first_writer
    }


@pytest.mark.parametrize("is_reimported", [False, True])
def test_former_known_writing_keeps_its_file_name_hidden(blind_case, demo_directory, is_reimported):
    (sample,) = blind_case.get_snapshot().writers["Writer A"]
    document = blind_case.get_snapshot().documents[sample.document]
    if is_reimported:
        edits.remove_samples(blind_case, [sample])
        request = IntakeRequest(demo_directory / document.name, Role.QUESTIONED)
        (sample,) = intake.add(blind_case, [request]).added
    else:
        edits.assign_role(blind_case, [sample], Role.QUESTIONED, reason="Misfiled.")
    snapshot = blind_case.get_snapshot()
    assert snapshot.get_file_display_name(document) == REDACTED_FILE_NAME
    assert snapshot.visibility.should_hide_metadata([snapshot.samples[sample.id]])
    never_known = snapshot.get_sorted_samples(Role.QUESTIONED)[0]
    assert not snapshot.visibility.should_hide_metadata([never_known])
    blind_mode.end_blind_mode(blind_case)
    assert blind_case.get_snapshot().get_file_display_name(document) == document.name


def test_blind_reviewer_gets_codes_and_no_results(small_case):
    runs.identify(small_case)
    last_entry_id = small_case.get_last_entry_id()
    examiner_step = undo.get_undo_state(small_case).undo_step
    with small_case.begin_transaction("Began a review.", AuditEffect.PERMANENT) as transaction:
        review = transaction.add_record(BlindReview(reviewer="R", as_of=last_entry_id, begun="now"))
    for snapshot in (small_case.get_snapshot(), small_case.get_snapshot(last_entry_id)):
        assert not snapshot.get_records(runs.IdentificationRun)
        assert len(snapshot.get_unfiltered_records(runs.IdentificationRun)) == 1
        displayed_text = str(
            [
                *snapshot.writers_by_display_name,
                *map(snapshot.get_title, snapshot.samples.values()),
                *disclosure.format_audit_log(small_case, snapshot),
            ]
        )
        assert not [name for name in HIDDEN_NAMES if name in displayed_text]
    for operation in (runs.identify, blind_mode.end_blind_mode):
        with pytest.raises(HiddenError):
            operation(small_case)
    assert undo.get_undo_state(small_case) == undo.UndoState()
    with pytest.raises(WorkbenchError):
        undo.revert_step(small_case, examiner_step)
    reviews.end_blind_review(small_case, review)
    assert len(runs.get_latest_results(small_case, small_case.get_snapshot())) == 1
    assert undo.get_undo_state(small_case).undo_step == examiner_step
