"""Uses a case's unlabeled documents as the reference population, on real Arabic text."""

from tests.helpers.messages import get_note_values
from workbench.core.case import comparisons, edits, intake, runs
from workbench.core.case.case import Case
from workbench.core.case.requests import IntakeRequest
from workbench.core.io.manifest import read_manifest
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.notes import DecisionNote
from workbench.core.vocabulary import Kind, Role


def test_unlabeled_writers_form_stored_reference_population(real_data, tmp_path):
    rows = read_manifest(real_data / "trials/khatt-fit.csv")
    target_row, distractor_row, *background_rows = (row for row in rows if row.role is Role.KNOWN)
    case = Case.create(tmp_path / "arabic.case")

    def add_rows(role, *rows):
        writers = (row.writer if role is Role.KNOWN else None for row in rows)
        requests = (
            IntakeRequest(row.path, role, writer, kind=Kind.RUNNING)
            for row, writer in zip(rows, writers, strict=True)
        )
        intake.add(case, list(requests))

    add_rows(Role.KNOWN, target_row, distractor_row)
    add_rows(Role.QUESTIONED, rows[1])
    add_rows(Role.UNLABELED, *background_rows[:8])
    (result,) = runs.identify(case)
    assert get_note_values(result.ranking)[DecisionNote.POPULATION_TOO_SMALL]["missing_count"] == 12

    add_rows(Role.UNLABELED, *background_rows[8:23])
    (result,) = runs.identify(case)
    assert (result.ranking.outcome, result.ranking.supported) == (
        Outcome.CANDIDATE,
        target_row.writer,
    )
    snapshot = case.get_snapshot()
    (questioned,), unlabeled = (
        snapshot.get_samples_by_role(Role.QUESTIONED),
        snapshot.get_samples_by_role(Role.UNLABELED),
    )
    assert set(result.ranking.reference) <= {sample.id for sample in unlabeled}
    comparison = comparisons.compare_samples(
        case, questioned, snapshot.writers[target_row.writer][0]
    )
    assert comparison.ratio == result.ranking.candidates[0].ratio

    edits.remove_samples(case, unlabeled[:1])
    reloaded_result = runs.load_result(case, case.get_snapshot(), result.run, questioned)
    assert reloaded_result.ranking == result.ranking and reloaded_result.stale_reason
    assert not comparisons.is_current(case, case.get_snapshot(), comparison)
