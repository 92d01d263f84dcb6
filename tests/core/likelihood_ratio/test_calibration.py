"""Each component and limit of the model has a test here that fails without it."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.core.embedding.sample_statistics import SampleStatistics, stack_embeddings
from workbench.core.embedding.text_amount import compute_expected_reliability
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.messages import format_lr_value, format_verbal_equivalent
from workbench.core.likelihood_ratio.calibration import Calibration
from workbench.core.likelihood_ratio.correlation import SamplePairs
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.messages.notes import DecisionNote

GREEK = {"script_family_score": 0.997, "same_script_logit": 0.0}
ARABIC = {"script_family_score": 0.2, "same_script_logit": -2.0}


def create_statistics(word_count=60.0, **overrides):
    values = {
        "word_count": word_count,
        "distinct_word_count": word_count,
        "cursiveness": 0.5,
        "script_family_score": 0.9998,
        "same_script_logit": 3.0,
        "degradation": 0.0,
        "reliability": compute_expected_reliability(word_count),
    }
    return SampleStatistics(**{k: np.array([v], float) for k, v in (values | overrides).items()})


def create_pairs(correlation, sample_a, sample_b):
    pairs = SamplePairs(np.zeros(1), sample_a, sample_b)
    return replace(pairs, cosines=correlation * pairs.compute_attenuation())


@pytest.fixture
def calibration(method):
    return method.model.calibration


@pytest.fixture
def compute_lr(calibration):
    """Return the bounded LR of a correlation, for two pages or for the given statistics."""

    def compute(correlation, sample_a=None, sample_b=None):
        sample_a = sample_a or create_statistics()
        pairs = create_pairs(correlation, sample_a, sample_b or sample_a)
        bounds = calibration.compute_bounds(pairs.sample_a, pairs.sample_b)
        return float(10 ** calibration.compute_unbounded_log10_lr(pairs).clip(*bounds)[0])

    return compute


def rank_writers(method, known, questioned):
    return method.rank_writers(IdentificationInput(known, [questioned]))[0]


def get_note_codes(ranking):
    return {message.code for message in ranking.messages}


@pytest.mark.parametrize("word_count", [8, 30, 300])
@pytest.mark.parametrize("signal_gain", [0.7, 1, 4])
def test_correlation_is_independent_of_amount_and_distinctiveness(
    latin_script, word_count, signal_gain
):
    features = [latin_script.create_page(1, n, signal_gain).features for n in (word_count, 60)]
    embedding_a, embedding_b = stack_embeddings(features)
    statistics = SampleStatistics.from_features(features)
    pairs = SamplePairs(embedding_a @ embedding_b, statistics[0], statistics[1])
    assert pairs.compute_correlations() == pytest.approx(0.81, abs=0.2)


@pytest.mark.parametrize("overrides", [{}, GREEK, ARABIC, {"degradation": 0.15}])
@pytest.mark.parametrize("word_count", [3.0, 60.0])
def test_both_distributions_integrate_to_one(calibration, word_count, overrides):
    statistics = create_statistics(word_count, **overrides)
    conditions = calibration.compute_conditions(create_pairs(0, statistics, statistics))
    grid = np.linspace(-15, 20, 7000)
    for density in calibration.mixture.compute_densities(grid, conditions):
        assert np.trapezoid(density, grid) == pytest.approx(1, abs=0.002)


def test_typical_pages_get_strong_support_either_way(compute_lr):
    assert compute_lr(0.75) > 1000
    assert compute_lr(0.05) < 1 / 30


def test_style_change_limits_support_for_different_writers(compute_lr):
    assert min(map(compute_lr, np.linspace(-1, 0.3, 30))) > 1 / 60


def test_partly_similar_samples_do_not_support_different_writers(compute_lr):
    assert compute_lr(0.5) > 3


def test_undetected_school_limits_support_at_moderate_correlation(calibration, compute_lr):
    pairs = create_pairs(0.4, create_statistics(), create_statistics())
    conditions = calibration.compute_conditions(pairs)
    assert conditions.weak_confounder_probability >= 0.1
    assert conditions.strong_confounder_probability >= 0.0099
    assert compute_lr(0.4) < 0.5


def test_two_fully_cursive_hands_may_share_a_copybook(compute_lr):
    cursive = create_statistics(cursiveness=1.3)
    assert compute_lr(0.62, cursive) < 10 < 40 < compute_lr(0.62)
    assert compute_lr(0.85, cursive) > 300


def test_related_script_lowers_lr_but_keeps_strong_support(compute_lr):
    greek = create_statistics(**GREEK)
    assert compute_lr(0.5, greek) < compute_lr(0.5) / 3
    assert compute_lr(0.85, greek) > 1000


@pytest.mark.parametrize("overrides", [ARABIC, {"degradation": 0.09}])
def test_strong_confounder_explains_moderate_correlation(compute_lr, overrides):
    statistics = create_statistics(**overrides)
    assert compute_lr(0.65) > 100
    assert compute_lr(0.65, statistics) < 1
    assert compute_lr(0.92, statistics) > 100


def test_same_writer_correlates_more_under_strong_confounder(calibration):
    statistics = create_statistics(**ARABIC)
    conditions = calibration.compute_conditions(create_pairs(0, statistics, statistics))
    same, _ = calibration.mixture.compute_densities(np.array([0.8, 0.9]), conditions)
    assert same[1] > same[0]


def test_degradation_of_one_sample_is_no_confounder(compute_lr):
    assert compute_lr(0.65, create_statistics(degradation=0.09), create_statistics()) > 100


@pytest.mark.parametrize("overrides", [{"cursiveness": 1.2}, ARABIC, {"degradation": 0.25}])
@pytest.mark.parametrize("word_count", [8.0, 60.0])
def test_mismatch_never_supports_different_writers(compute_lr, word_count, overrides):
    samples = create_statistics(word_count, **overrides), create_statistics()
    lowest = min(compute_lr(correlation, *samples) for correlation in np.linspace(-1, 1, 41))
    assert format_verbal_equivalent(Ratio(np.log10(lowest))) == "no support either way"


def test_two_cursive_styles_are_no_mismatch(compute_lr):
    samples = create_statistics(cursiveness=0.8), create_statistics(cursiveness=1.5)
    assert compute_lr(0.05, *samples) < 1 / 30


def test_partial_similarity_across_scripts_supports_same_writer(compute_lr):
    assert compute_lr(0.5, create_statistics(**ARABIC), create_statistics()) > 10


def test_same_short_phrase_is_no_support(compute_lr):
    phrase = create_statistics(4.0)
    assert compute_lr(0.85, phrase) < 3
    assert compute_lr(0.85, phrase, create_statistics()) > 100


def test_repeated_phrase_counts_as_short_text(compute_lr):
    phrase, repeated = create_statistics(4.0), create_statistics(40.0, distinct_word_count=4.0)
    assert compute_lr(0.85, phrase, repeated) < 10
    assert compute_lr(0.85, phrase, create_statistics(40.0)) > 100


def test_pooled_copies_of_a_phrase_count_as_short_text(method, latin_script):
    pages = [latin_script.create_page(1, 4).features for _ in range(5)]
    pooled = SampleStatistics.from_features(pages).pool_groups(np.array([0]))
    assert [*pooled.word_count, *pooled.distinct_word_count] == pytest.approx([20, 4])


def test_upper_bound_grows_with_the_amount(method, latin_script, compute_lr):
    assert compute_lr(8, create_statistics(2.0)) < 10
    pages = [latin_script.create_page(1, 300, name=name) for name in (None, "W")]
    likelihood_ratio = method.compare(pages[:1], pages[1:]).ratio
    assert likelihood_ratio.capped and 3 < likelihood_ratio.log10 < 4


def test_correlation_beyond_both_distributions_keeps_its_direction(compute_lr):
    assert compute_lr(1.6) > 1000
    assert compute_lr(-1.6) < 1 / 30


@given(st.floats(-1, 1), st.floats(0, 1), st.floats(0.5, 1000), st.floats(20, 1000))
def test_lr_is_symmetric_and_rises_with_correlation(
    method, correlation, increase, word_count_a, word_count_b
):
    compute_log10_lr = method.model.calibration.compute_unbounded_log10_lr
    sample_a, sample_b = create_statistics(word_count_a), create_statistics(word_count_b)
    log10_lr = compute_log10_lr(create_pairs(correlation, sample_a, sample_b))
    assert log10_lr == pytest.approx(
        compute_log10_lr(create_pairs(correlation, sample_b, sample_a))
    )
    increased = compute_log10_lr(create_pairs(correlation + increase, sample_a, sample_b))
    assert increased >= np.minimum(log10_lr, 3.6) - 0.15


@given(st.floats(-1, 1), st.floats(1e-4, 0.01), st.floats(0.5, 1000))
def test_almost_no_writing_gives_lr_near_one(method, cosine, word_count_a, word_count_b):
    samples = create_statistics(word_count_a), create_statistics(word_count_b)
    calibration = method.model.calibration
    log10_lr = calibration.compute_unbounded_log10_lr(SamplePairs(np.array([cosine]), *samples))
    assert -0.5 < log10_lr.clip(*calibration.compute_bounds(*samples))[0] < 0.7


@pytest.mark.parametrize("word_count", [8, 50])
def test_undetected_script_gives_no_false_support(method, undetected_script, word_count):
    pages = [undetected_script.create_page(index // 2, word_count) for index in range(60)]
    log10_lrs = method.compare_all_pairs(pages).log10_lrs
    is_same_writer = np.kron(np.eye(30), np.ones((2, 2))) > 0
    assert (log10_lrs[~is_same_writer] >= 2).mean() <= 0.002
    assert (log10_lrs[~is_same_writer] >= 1).mean() <= 0.015
    assert np.median(log10_lrs[is_same_writer & ~np.eye(60, dtype=bool)]) > 1


def test_unrelated_script_gets_cautious_lr_without_pool(method, unrelated_script):
    known, questioned = unrelated_script.create_known_pages(1, 2), unrelated_script.create_page(1)
    ranking = rank_writers(method, known, questioned)
    assert ranking.supported == "W1" and ranking.candidates[1].ratio.log10 < -0.5
    assert DecisionNote.OUT_OF_DOMAIN in get_note_codes(ranking)


def test_stored_densities_give_the_lr(method, latin_script):
    known = latin_script.create_known_pages(*range(15))
    ranking = rank_writers(method, known, latin_script.create_page(99))
    plotted = [candidate.ratio for candidate in ranking.candidates if candidate.ratio.densities]
    assert len(plotted) == 10
    for likelihood_ratio in plotted:
        densities = likelihood_ratio.densities
        grid = np.linspace(densities.grid_start, densities.grid_end, len(densities.same_writer))
        differences = np.subtract(densities.same_writer, densities.different_writers)
        log10_lr = np.interp(densities.correlation, grid, differences)
        assert log10_lr == pytest.approx(likelihood_ratio.log10, abs=0.03)


def test_one_matching_sample_among_other_styles_still_counts(method, latin_script):
    known = [latin_script.create_page(writer, name="W") for writer in range(12)]
    assert method.compare([latin_script.create_page(1)], known).ratio.log10 > 1


@pytest.mark.parametrize(
    ("key", "value"),
    [("highest", np.full(5, 99.0)), ("lowest", np.array(np.nan)), ("mixture", np.zeros(11))],
)
def test_calibration_round_trips_and_rejects_invalid_arrays(calibration, key, value):
    arrays = calibration.to_arrays()
    restored = Calibration.from_arrays(arrays).to_arrays()
    assert all((restored[name] == array).all() for name, array in arrays.items())
    with pytest.raises(ValueError):
        Calibration.from_arrays(arrays | {f"calibration_{key}": value})


def test_impostor_gets_none_except_against_another_style(method, latin_script):
    def get_outcome(known):
        return rank_writers(method, known, latin_script.create_page(9, joining=0.3)).outcome

    printing = latin_script.create_known_pages(1, joining=0.3)
    cursive = latin_script.create_known_pages(2, joining=1.2)
    assert get_outcome(printing) == Outcome.NONE
    assert get_outcome(cursive) == get_outcome(printing + cursive) == Outcome.INCONCLUSIVE


def test_none_needs_evidence_of_one_script(method, latin_script):
    questioned = latin_script.create_page(9, familiarity=0.999, ordinariness=1.0)
    ranking = rank_writers(method, latin_script.create_known_pages(1, 2), questioned)
    assert ranking.outcome == Outcome.INCONCLUSIVE
    assert DecisionNote.SCRIPT_UNCERTAIN in get_note_codes(ranking)


def test_few_words_name_no_writer(method, latin_script):
    questioned = latin_script.create_page(1, 4, signal_gain=3)
    ranking = rank_writers(method, latin_script.create_known_pages(1, signal_gain=3), questioned)
    assert ranking.candidates[0].ratio.log10 > 2 and ranking.outcome == Outcome.INCONCLUSIVE


def test_withheld_writer_blocks_none_only_in_small_search(method, latin_script):
    def rank(writer_count, writer):
        known = latin_script.create_known_pages(*range(writer_count))
        known += latin_script.create_known_pages(50, damage=0.9)
        return rank_writers(method, known, latin_script.create_page(writer))

    assert rank(3, writer=99).outcome == rank(20, writer=50).outcome == Outcome.INCONCLUSIVE
    rankings = (rank(20, writer) for writer in range(90, 95))
    ranking = next(ranking for ranking in rankings if ranking.candidates[0].writer != "W50")
    assert ranking.outcome == Outcome.NONE
    assert DecisionNote.WRITERS_WITHOUT_LR in get_note_codes(ranking)


@pytest.mark.parametrize(
    ("value", "is_capped", "expected"),
    [
        (7943, True, "at least 7,000"),
        (190, True, "at least 190"),
        (1 / 45, True, "at most 1/45"),
        (1 / 2, True, "1/2"),
        (7943, False, "7,900"),
    ],
)
def test_bound_is_rounded_toward_one(value, is_capped, expected):
    assert format_lr_value(Ratio(np.log10(value), is_capped)) == expected
