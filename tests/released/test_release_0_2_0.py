"""What only release 0.2.0's case and model hold.

The likelihood ratio model and the ink network may change, so no test computes a new score.
"""

import json
from collections import Counter

import pytest

from tests.helpers.releases import RELEASED_DIRECTORY, RELEASES, assert_contains
from workbench.core.case import comparisons, grouping_runs
from workbench.core.case.cache.feature_cache import load_case_model
from workbench.core.case.records import Purge, StoredCorrection
from workbench.core.casework import audit_queries, opinions, questions, reviews, validation
from workbench.core.casework.checks.consistency import find_inconsistencies
from workbench.core.examination import overlays
from workbench.core.examination.alphabet.letter_overrides import LetterOverride
from workbench.core.likelihood_ratio.model_file import EmbeddingModel

EXPECTED = RELEASES["0.2.0"].expected


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    return RELEASES["0.2.0"].open_copy(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="module")
def snapshot(case):
    return case.get_snapshot()


def test_sample_kinds_are_unchanged(snapshot):
    kinds = {str(sample.id): sample.kind for sample in snapshot.samples.values()}
    assert kinds == EXPECTED["kinds"]


def test_every_correction_kind_is_stored(snapshot):
    corrections = snapshot.get_records(StoredCorrection)
    kinds = Counter(json.loads(record.correction)["kind"] for record in corrections)
    assert kinds == EXPECTED["corrections"]


def test_comparisons_are_unchanged(snapshot):
    expected = [
        {key: value for key, value in comparison.items() if key != "ratio_text"}
        for comparison in EXPECTED["comparisons"]
    ]
    assert_contains(snapshot.get_records(comparisons.Comparison), expected)


def test_grouping_is_unchanged(case, snapshot):
    (run,) = snapshot.get_records(grouping_runs.GroupingRun)
    assert_contains([grouping_runs.load_grouping(case, snapshot, run)], EXPECTED["groupings"])


def test_validation_is_unchanged(snapshot):
    assert_contains(snapshot.get_records(validation.StoredValidation), EXPECTED["validations"])


def test_questions_and_typed_propositions_are_unchanged(snapshot):
    stored_questions = questions.list_questions(snapshot)
    assert [[question.number, question.kind] for question in stored_questions] == [
        expected[:2] for expected in EXPECTED["questions"]
    ]
    assert [len(question.picked) for question in stored_questions] == [2, 2, 1, 2]
    # Only the first has typed wording. The others use their kind's, which is not stored.
    assert EXPECTED["questions"][0][2:] == [
        questions.format_question(snapshot, stored_questions[0]),
        *questions.format_propositions(snapshot, stored_questions[0]),
    ]


def test_second_opinion_is_unchanged(snapshot):
    (opinion,) = snapshot.get_records(reviews.SecondOpinion)
    (expected,) = EXPECTED["second_opinions"]
    assert (opinion.step.name, opinion.basis) == (expected["step"], expected["basis"])
    assert opinions.list_opinion_writers(snapshot, opinion) == expected["writers"]


def test_explanations_still_match_their_inconsistencies(case, snapshot):
    explanations = [item.explanation for item in find_inconsistencies(case, snapshot)]
    assert [explanation for explanation in explanations if explanation] == [
        explanation for _, explanation in EXPECTED["inconsistencies"]
    ]


def test_reassignments_are_unchanged(case, snapshot):
    reassignments = audit_queries.list_reassignments(case, snapshot)
    assert [reassignment.message for reassignment in reassignments] == EXPECTED["reassignments"]


def test_overlay_renders_with_same_caption(case, snapshot):
    assert EXPECTED["overlays"] == [
        overlays.render_overlay(case, snapshot, overlay).caption
        for overlay in snapshot.get_records(overlays.Overlay)
    ]


def test_letter_overrides_and_purges_are_unchanged(snapshot):
    assert EXPECTED["letter_identities"] == [
        [*override.at, override.read, override.letter]
        for override in snapshot.get_records(LetterOverride)
    ]
    assert EXPECTED["purges"] == [
        [purge.exhibit, purge.document, purge.reason] for purge in snapshot.get_records(Purge)
    ]


def test_model_file_round_trips_and_matches_case(case, snapshot):
    data = (RELEASED_DIRECTORY / "0.2.0.npz").read_bytes()
    model = EmbeddingModel.from_bytes(data)
    assert model.to_bytes() == load_case_model(case, snapshot).to_bytes() == data
    calibration_name, calibration_sha256 = EXPECTED["calibration"]
    assert model.calibration_name.startswith(calibration_name)
    assert model.calibration_sha256 == calibration_sha256
