import pytest
from PIL import Image

from tests.helpers.demo_scans import get_exhibit_sample, import_files, write_demo_crop
from tests.helpers.messages import get_note_values
from workbench.core.case import comparisons, edits, grouping_runs, intake, requests, runs, undo
from workbench.core.case.case import Case
from workbench.core.case.checks import finding_actions
from workbench.core.errors import WorkbenchError
from workbench.core.messages.notes import RunNote
from workbench.core.vocabulary import Kind, Role


def get_stale_reason(case):
    return runs.get_latest_results(case, case.get_snapshot())[0].stale_reason


def test_true_writer_ranks_first_and_run_is_stored(small_case):
    (result,) = runs.identify(small_case)
    assert result.ranking.candidates[0].writer == "Writer B"
    reopened_case = Case.open(small_case.path)
    assert runs.get_latest_results(reopened_case, reopened_case.get_snapshot()) == [result]


@pytest.mark.parametrize(
    "change",
    [
        lambda case: edits.remove_samples(case, [get_exhibit_sample(case, "K1")]),
        lambda case: edits.remove_samples(case, [get_exhibit_sample(case, "U1")]),
        lambda case: edits.rename_writer(case, "Writer A", "Ann", "Misnamed."),
        lambda case: edits.merge_writers(case, "Writer A", "Writer C", "Misnamed."),
        lambda case: edits.assign_role(
            case, [get_exhibit_sample(case, "K2")], Role.KNOWN, "Writer A", reason="Misfiled."
        ),
        lambda case: edits.update_samples(
            case, [get_exhibit_sample(case, "Q1")], kind=Kind.SIGNATURE
        ),
    ],
)
def test_run_is_stale_until_input_change_is_undone(small_case, change):
    runs.identify(small_case)
    change(small_case)
    assert get_stale_reason(small_case)
    undo.revert_step(small_case, undo.get_undo_state(small_case).undo_step)
    assert not get_stale_reason(small_case)


def test_exhibit_description_does_not_make_run_stale(small_case):
    runs.identify(small_case)
    document = small_case.get_snapshot().documents[get_exhibit_sample(small_case, "Q1").document]
    edits.update_document(small_case, document, description="A letter")
    assert not get_stale_reason(small_case)


def test_blank_page_has_no_candidates(small_case, tmp_path):
    Image.new("L", (900, 600), 250).save(tmp_path / "blank.png")
    import_files(small_case, tmp_path / "blank.png")
    ranking = runs.identify(small_case)[-1].ranking
    assert not ranking.candidates and RunNote.NO_HANDWRITING in get_note_values(ranking)


def test_one_known_page_is_sufficient(case, tmp_path):
    import_files(case, write_demo_crop(tmp_path / "q.png", "writer-a-2"))
    with pytest.raises(WorkbenchError, match="No writer is enrolled"):
        runs.identify(case)
    import_files(case, write_demo_crop(tmp_path / "k.png"), writer="Ann")
    assert [candidate.writer for candidate in runs.identify(case)[0].ranking.candidates] == ["Ann"]


def test_scores_are_independent_of_import_order_and_cpu_count(tmp_path, monkeypatch):
    for name in ("a-1", "a-2", "b-1", "b-2", "c-1", "d-1"):
        write_demo_crop(tmp_path / "known" / name[0] / f"{name}.png", f"writer-{name}")
    intake_requests = requests.from_writer_folders(tmp_path / "known")
    intake_requests += requests.from_paths(
        [write_demo_crop(tmp_path / "q.png", "writer-b-3")], Role.QUESTIONED
    )
    results = []
    for cpu_count, ordered_requests in ((1, intake_requests), (2, intake_requests[::-1])):
        monkeypatch.setattr(
            "workbench.core.utils.parallel.get_cpu_count", lambda cpu_count=cpu_count: cpu_count
        )
        case = Case.create(tmp_path / f"{cpu_count}.case")
        intake.add(case, ordered_requests)
        candidates = runs.identify(case)[0].ranking.candidates
        results.append(
            [(candidate.writer, candidate.score, candidate.ratio) for candidate in candidates]
        )
    assert results[0] == results[1]


def test_grouping_is_stale_after_single_writer_confirmation(small_case):
    grouping_runs.run_grouping(small_case)
    assert not grouping_runs.get_latest_grouping(small_case, small_case.get_snapshot()).stale_reason
    finding_actions.confirm_single_writer(small_case, [get_exhibit_sample(small_case, "Q1")])
    assert grouping_runs.get_latest_grouping(small_case, small_case.get_snapshot()).stale_reason


def test_grouping_is_stale_after_role_change(small_case):
    grouping_runs.run_grouping(small_case)
    edits.assign_role(
        small_case, [get_exhibit_sample(small_case, "Q1")], Role.UNLABELED, reason="Not disputed."
    )
    assert grouping_runs.get_latest_grouping(small_case, small_case.get_snapshot()).stale_reason


def test_comparison_is_stale_after_adding_unlabeled_sample(small_case, tmp_path):
    """The new sample may enter a reference population that fits the script better."""
    comparison = comparisons.compare_samples(
        small_case, get_exhibit_sample(small_case, "Q1"), get_exhibit_sample(small_case, "K2")
    )
    assert comparison.ratio.log10 > 0 and comparisons.is_current(
        small_case, small_case.get_snapshot(), comparison
    )
    import_files(small_case, write_demo_crop(tmp_path / "more.png"), role=Role.UNLABELED)
    assert not comparisons.is_current(small_case, small_case.get_snapshot(), comparison)


def test_duplicates_are_grouped_with_ratio_withheld(small_case, tmp_path):
    files = [write_demo_crop(tmp_path / f"{shift}.png", "writer-d-1", shift) for shift in (0, 9)]
    import_files(small_case, *files)
    pair = get_exhibit_sample(small_case, "Q2"), get_exhibit_sample(small_case, "Q3")
    edits.update_samples(small_case, pair, kind=Kind.RUNNING)
    result, sample_ids = grouping_runs.run_grouping(small_case), tuple(sample.id for sample in pair)
    (group,) = (group for group in result.groups if set(group.samples) == set(sample_ids))
    assert group.weakest.withheld == result.links[sample_ids].withheld
    assert group.weakest.log10 is None
