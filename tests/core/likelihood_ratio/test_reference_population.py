from dataclasses import replace

import numpy as np
import pytest

from tests.helpers.messages import get_note_values
from workbench.core.identification import clustering
from workbench.core.identification.base import IdentificationInput
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.notes import DecisionNote
from workbench.core.vocabulary import Kind


def rank_page(method, script, unlabeled, writer=1):
    return method.rank_writers(
        IdentificationInput(
            script.create_known_pages(1, 2, 3), [script.create_page(writer)], unlabeled
        )
    )[0]


def get_lr_by_writer(ranking):
    return {candidate.writer: candidate.ratio for candidate in ranking.candidates}


def get_missing_count(ranking):
    assert not ranking.reference
    return get_note_values(ranking)[DecisionNote.POPULATION_TOO_SMALL]["missing_count"]


def test_twenty_writers_become_the_reference_population(method, unrelated_script):
    unlabeled = unrelated_script.create_unlabeled_pages(20)
    ranking = rank_page(method, unrelated_script, unlabeled)
    assert (ranking.outcome, ranking.supported) == (Outcome.CANDIDATE, "W1")
    assert ranking.reference == tuple(sample.sample_id for sample in unlabeled)
    assert "20 hands in 20 documents" in get_lr_by_writer(ranking)["W2"].population
    assert get_lr_by_writer(ranking)["W2"].population.endswith(
        get_note_values(ranking)[DecisionNote.REFERENCE_POPULATION]["names"][0]
    )
    assert rank_page(method, unrelated_script, unlabeled, writer=9).outcome == Outcome.NONE


@pytest.mark.parametrize(("writer_count", "expected_count"), [(12, 8), (19, 1)])
def test_note_states_missing_writer_count(method, unrelated_script, writer_count, expected_count):
    unlabeled = unrelated_script.create_unlabeled_pages(writer_count)
    assert get_missing_count(rank_page(method, unrelated_script, unlabeled)) == expected_count


@pytest.mark.parametrize(("writer_count", "word_count"), [(1, 50), (1, 8), (3, 50), (19, 50)])
def test_each_reference_writer_counts_once(method, unrelated_script, writer_count, word_count):
    unlabeled = [
        unrelated_script.create_page(100 + page % writer_count, word_count) for page in range(40)
    ]
    ranking = rank_page(method, unrelated_script, unlabeled)
    assert not ranking.reference
    assert writer_count < 19 or get_missing_count(ranking) == 1


def test_writers_of_compared_samples_are_excluded_from_population(method, unrelated_script):
    unlabeled = [
        *unrelated_script.create_unlabeled_pages(22),
        unrelated_script.create_page(1),
        unrelated_script.create_page(2),
    ]
    reference_counts = {
        writer: int(likelihood_ratio.population.split()[0])
        for writer, likelihood_ratio in get_lr_by_writer(
            rank_page(method, unrelated_script, unlabeled)
        ).items()
    }
    assert reference_counts == {"W1": 23, "W2": 22, "W3": 23}


def test_population_sharpens_the_lrs(method, unrelated_script):
    known = unrelated_script.create_known_pages(1, 2)
    questioned = [unrelated_script.create_page(1, word_count=15)]
    cautious, sharp = (
        get_lr_by_writer(method.rank_writers(IdentificationInput(known, questioned, unlabeled))[0])
        for unlabeled in ((), unrelated_script.create_unlabeled_pages(25))
    )
    assert sharp["W1"].log10 > cautious["W1"].log10 + 0.5
    assert sharp["W2"].log10 < cautious["W2"].log10


def test_unlabeled_samples_of_other_script_or_kind_are_not_used(
    method, latin_script, unrelated_script
):
    numerals = [
        replace(sample, kind=Kind.NUMERALS)
        for sample in unrelated_script.create_unlabeled_pages(30)
    ]
    for unlabeled in (
        latin_script.create_unlabeled_pages(30),
        replace(unrelated_script, seed=3).create_unlabeled_pages(30),
        numerals,
    ):
        ranking = rank_page(method, unrelated_script, unlabeled)
        assert not ranking.reference and DecisionNote.OUT_OF_DOMAIN in get_note_values(ranking)


def test_only_same_script_writers_count_in_mixed_population(method, latin_script, unrelated_script):
    small_population_ranking, large_population_ranking = (
        rank_page(
            method,
            unrelated_script,
            latin_script.create_unlabeled_pages(30)
            + unrelated_script.create_unlabeled_pages(writer_count),
        )
        for writer_count in (15, 21)
    )
    assert get_missing_count(small_population_ranking) == 5
    assert large_population_ranking.candidates[0].ratio.population.startswith("21 hands")


def test_unlabeled_samples_do_not_change_lrs_covered_by_model(
    method, latin_script, unrelated_script
):
    known, questioned = latin_script.create_known_pages(1, 2, 3), [latin_script.create_page(1)]
    baseline_lrs, *lrs_with_unlabeled = (
        get_lr_by_writer(method.rank_writers(IdentificationInput(known, questioned, unlabeled))[0])
        for unlabeled in (
            (),
            latin_script.create_unlabeled_pages(30),
            unrelated_script.create_unlabeled_pages(30),
        )
    )
    assert lrs_with_unlabeled == [baseline_lrs, baseline_lrs]


def test_undetected_script_uses_case_population(method, undetected_script):
    small_population_ranking, large_population_ranking = (
        rank_page(method, undetected_script, undetected_script.create_unlabeled_pages(writer_count))
        for writer_count in (12, 25)
    )
    assert (
        get_note_values(small_population_ranking)[DecisionNote.POPULATION_TOO_SMALL]
        == {"missing_count": 8}
        and not small_population_ranking.reference
    )
    assert get_lr_by_writer(large_population_ranking)["W2"].log10 < min(
        -1, get_lr_by_writer(small_population_ranking)["W2"].log10
    )


def test_lr_is_symmetric_and_independent_of_gallery(method, unrelated_script):
    unlabeled, known, questioned = (
        unrelated_script.create_unlabeled_pages(25),
        unrelated_script.create_known_pages(1, 2),
        unrelated_script.create_page(1, word_count=5),
    )
    ranking_log10_lr = get_lr_by_writer(
        method.rank_writers(IdentificationInput(known, [questioned], unlabeled))[0]
    )["W1"].log10
    for sample_a, sample_b in ((questioned, known[0]), (known[0], replace(questioned, writer="Q"))):
        assert method.compare([sample_a], [sample_b], unlabeled).ratio.log10 == pytest.approx(
            ranking_log10_lr, abs=0.002
        )


@pytest.mark.parametrize("writer_count", [1, 3, 30])
def test_other_script_is_clustered_by_writer(method, unrelated_script, writer_count):
    pages = [unrelated_script.create_page(page // 2) for page in range(2 * writer_count)]
    expected_clusters = np.reshape([page.sample_id for page in pages], (-1, 2)).tolist()
    assert (
        sorted(list(cluster.samples) for cluster in clustering.cluster_samples(method, pages))
        == expected_clusters
    )
