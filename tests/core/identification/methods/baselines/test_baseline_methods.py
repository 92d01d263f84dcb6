from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from tests.helpers.messages import get_note_values
from tests.helpers.shapes import (
    create_page_layout,
    create_synthetic_handwriting,
    draw_parallel_strokes,
)
from tests.helpers.transcripts import recognize_text_stub
from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.errors import CancelledError, WorkbenchError
from workbench.core.htr import recognizer
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.methods.baselines import one_vs_rest
from workbench.core.identification.methods.baselines.structural import (
    StructuralLearner,
    StructuralMethod,
)
from workbench.core.identification.methods.baselines.word_svm import WordSvmMethod
from workbench.core.identification.registry import create_method
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.notes import BaselineNote
from workbench.core.messages.withhold_reasons import WithholdReason

SLANTS = {"left": -25, "upright": 0, "right": 25}
WORD_SVM, STRUCTURAL = WordSvmMethod(), StructuralMethod()
parametrize_methods = pytest.mark.parametrize(
    "method", [WORD_SVM, STRUCTURAL], ids=lambda method: method.name
)


@pytest.fixture(autouse=True)
def _disable_text_recognition(monkeypatch):
    monkeypatch.setattr(recognizer, "recognize_text", recognize_text_stub)


@cache
def create_sample(method, style, seed, *, known=False, **page_options):
    features = method.extract_features(
        [create_synthetic_handwriting(SLANTS[style], seed, **page_options)]
    )
    return EncodedSample(seed, str(seed), features, style if known else None)


def create_known_samples(method, **page_options):
    return [
        create_sample(method, style, index, known=True, **page_options)
        for index, style in enumerate(SLANTS)
    ]


def create_input(method, **page_options):
    questioned = [
        create_sample(method, style, 10 + index, **page_options)
        for index, style in enumerate(SLANTS)
    ]
    return IdentificationInput(create_known_samples(method, **page_options), questioned)


def get_top_writers(rankings):
    return [ranking.candidates[0].writer for ranking in rankings]


@parametrize_methods
def test_each_writer_is_ranked_first_without_lr(method):
    rankings = create_method(method.name).rank_writers(create_input(method))
    assert get_top_writers(rankings) == list(SLANTS)
    for ranking in rankings:
        assert len(ranking.candidates) == 3
        assert ranking.outcome is Outcome.INCONCLUSIVE
        assert all(
            candidate.ratio.log10 is None
            and candidate.ratio.reason_code == WithholdReason.RANKING_ONLY_METHOD
            for candidate in ranking.candidates
        )
        assert BaselineNote.RANKING_ONLY in get_note_values(ranking)


@parametrize_methods
def test_votes_align_with_voting_units(method):
    pages = [
        replace(create_synthetic_handwriting(SLANTS[style], 30), page_index=index)
        for index, style in enumerate(("right", "left"))
    ]
    mixed_sample = EncodedSample(30, "30", method.extract_features(pages))
    identification_input = create_input(method)
    votes = method.rank_writers(
        replace(identification_input, questioned=[*identification_input.questioned, mixed_sample])
    )[-1].votes
    assert votes.writers == tuple(
        ("right", "left")[page] for page, _ in method.get_voting_units(pages)
    )
    assert (
        votes.format_vote_count("left")
        == {"word": "9 of 18 words", "line": "3 of 6 lines"}[votes.unit]
    )


def test_voting_units_include_short_words_and_exclude_punctuation():
    words = [
        draw_parallel_strokes(0, stroke_count=stroke_count) for stroke_count in (60, 4, 4, 1)
    ] + [np.ones((5, 5), bool)]
    assert len(WORD_SVM.get_voting_units([create_page_layout([words])])) == 4


@parametrize_methods
def test_scores_are_independent_of_order_and_other_queries(method):
    identification_input = create_input(method)
    single_ranking = method.rank_writers(
        IdentificationInput(identification_input.known[::-1], identification_input.questioned[1:2])
    )[0]
    batch_ranking = method.rank_writers(identification_input)[1]
    assert [candidate.score for candidate in single_ranking.candidates] == pytest.approx(
        [candidate.score for candidate in batch_ranking.candidates]
    )


@parametrize_methods
def test_insufficient_training_data_is_rejected_with_remedy(method):
    identification_input = create_input(method)
    with pytest.raises(WorkbenchError, match="Enroll another writer"):
        method.rank_writers(replace(identification_input, known=identification_input.known[:1]))
    short_sample = create_sample(method, "left", 5, known=True, line_count=1, word_count=1)
    with pytest.raises(WorkbenchError, match=r"Add known writing for left\."):
        method.rank_writers(
            replace(identification_input, known=[short_sample, *identification_input.known[1:]])
        )


@parametrize_methods
def test_excessive_training_data_is_rejected_before_fitting(method):
    large_features = SampleFeatures(np.zeros((one_vs_rest.MAX_UNIT_COUNT, 1)))
    with pytest.raises(WorkbenchError, match="at most 10,000"):
        method.rank_writers(
            IdentificationInput(
                [EncodedSample(index, "", large_features, str(index)) for index in range(2)], []
            )
        )
    with pytest.raises(WorkbenchError, match="at most 500 writers"):
        method.validate_training_size(501, 1002, 1002)


@parametrize_methods
@pytest.mark.parametrize("penalty", [0, -1, float("nan"), 1e9, "many"])
def test_invalid_penalty_is_rejected(method, penalty):
    with pytest.raises(WorkbenchError, match="Penalty C"):
        method.rank_writers(create_input(method), {"c": penalty})


@parametrize_methods
def test_ranking_can_be_cancelled(method):
    def raise_cancelled(done, total):
        if done:
            raise CancelledError

    with pytest.raises(CancelledError):
        method.rank_writers(create_input(method), progress=raise_cancelled)


@parametrize_methods
def test_class_imbalance_adds_note(method):
    identification_input = create_input(method)
    imbalanced_known = [*identification_input.known, *[identification_input.known[0]] * 3]
    assert BaselineNote.IMBALANCED_WRITERS in get_note_values(
        method.rank_writers(replace(identification_input, known=imbalanced_known))[0]
    )


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "rbf"])
def test_every_kernel_ranks(kernel):
    assert get_top_writers(
        WORD_SVM.rank_writers(create_input(WORD_SVM), {"kernel": kernel})
    ) == list(SLANTS)


def test_words_without_text_add_conditions_note():
    assert BaselineNote.TOO_FEW_SHARED_WORDS in get_note_values(
        WORD_SVM.rank_writers(create_input(WORD_SVM))[0]
    )


def test_words_are_compared_with_same_text():
    # Each writer's "to" has the features of the other's "be", so only the text identifies the
    # writer.
    vector_a, vector_b = np.eye(2)
    known = [
        EncodedSample(1, "1", SampleFeatures(np.array([vector_a, vector_b]), ("to", "be")), "A"),
        EncodedSample(2, "2", SampleFeatures(np.array([vector_b, vector_a]), ("to", "be")), "B"),
    ]
    questioned = [
        EncodedSample(3, "3", SampleFeatures(np.array([vector_a]), (text,)))
        for text in ("to", "be")
    ]
    rankings = WORD_SVM.rank_writers(IdentificationInput(known, questioned))
    assert get_top_writers(rankings) == ["A", "B"]
    assert BaselineNote.ALL_WORDS_SHARED in get_note_values(rankings[0])


def test_only_shared_words_vote_ignoring_case():
    method = WORD_SVM
    known = create_known_samples(method, texts=("pay", "the", "bearer"))
    known[0] = create_sample(method, "left", 0, known=True, texts=("pay", "a", "bearer"))
    questioned = [
        create_sample(method, "right", 9, texts=("Pay,", "the", "BEARER")),
        create_sample(method, "right", 9, texts=("Pay,", "the", ""), line_count=2),
    ]
    shared_words_ranking, all_words_ranking = method.rank_writers(
        IdentificationInput(known, questioned)
    )
    notes = get_note_values(shared_words_ranking)
    assert notes[BaselineNote.SOME_WORDS_SHARED] == {"shared_count": 6, "word_count": 9}
    assert BaselineNote.RECOGNIZED_TEXT not in notes
    assert shared_words_ranking.votes.writers == ("right", None, "right") * 3
    assert (
        BaselineNote.TOO_FEW_SHARED_WORDS in get_note_values(all_words_ranking)
        and all_words_ranking.votes.writers == ("right",) * 6
    )


def test_structural_method_without_unlabeled_data_is_baseline():
    assert BaselineNote.NO_UNLABELED in get_note_values(
        STRUCTURAL.rank_writers(create_input(STRUCTURAL))[0]
    )


def test_unlabeled_lines_change_scores_without_adding_writers():
    method = STRUCTURAL
    labeled_input = create_input(method)
    input_with_unlabeled = replace(
        labeled_input,
        unlabeled=[create_sample(method, style, 20 + index) for index, style in enumerate(SLANTS)],
    )
    baseline_ranking, structural_ranking = (
        method.rank_writers(labeled_input)[0],
        method.rank_writers(input_with_unlabeled)[0],
    )
    assert {candidate.writer for candidate in structural_ranking.candidates} == set(SLANTS)
    assert structural_ranking.candidates[0].score != baseline_ranking.candidates[0].score
    effect = get_note_values(structural_ranking)[BaselineNote.UNLABELED_EFFECT]
    assert (effect["line_count"], effect["dimension_count"]) == (9, 3)
    assert effect["baseline_score"] == baseline_ranking.candidates[0].score
    limited_ranking = method.rank_writers(input_with_unlabeled, {"h": 2})[0]
    assert get_note_values(limited_ranking)[BaselineNote.UNLABELED_EFFECT]["dimension_count"] == 2


def test_projection_has_one_orthonormal_column_per_auxiliary_label():
    method = STRUCTURAL
    learner = StructuralLearner(
        one_vs_rest.TrainingSet.from_samples(create_known_samples(method), "", "")
    )
    unlabeled_vectors = one_vs_rest.TextUnits.from_samples(
        [create_sample(method, "left", 20), create_sample(method, "right", 22)]
    ).vectors
    labels = learner.fit_angle_classifier()(unlabeled_vectors).argmax(axis=1)
    assert (
        sorted(learner.training_set.writers[index] for index in labels)
        == ["left"] * 3 + ["right"] * 3
    )
    projection = learner.compute_projection(unlabeled_vectors, labels)
    assert projection.shape == (512, 2)
    assert projection.T @ projection == pytest.approx(np.eye(2))
