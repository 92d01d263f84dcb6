import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.core.evaluation import metrics
from workbench.core.evaluation.bootstrap import WriterBootstrap

IS_SAME_WRITER = np.array([True, True, False, False, False, False])


def test_cllr_weights_both_classes_equally():
    assert metrics.compute_cllr(np.zeros(6), IS_SAME_WRITER) == pytest.approx(1)
    log10_lrs = np.array([1.0, 1, 0, 0, 0, 0])
    assert metrics.compute_cllr(log10_lrs, IS_SAME_WRITER) == pytest.approx((np.log2(1.1) + 1) / 2)


def test_separable_pairs_have_zero_min_cllr_and_eer():
    log10_lrs = np.array([-1.0, -2, -3, -3, -4, -5])
    assert (
        metrics.compute_cllr(metrics.compute_pav_llrs(log10_lrs, IS_SAME_WRITER), IS_SAME_WRITER)
        == 0
    )
    assert metrics.DetCurve.from_scores(log10_lrs, IS_SAME_WRITER).equal_error_rate == 0


def test_tied_scores_give_chance_performance():
    assert metrics.DetCurve.from_scores(np.ones(6), IS_SAME_WRITER).equal_error_rate == 0.5
    assert metrics.compute_pav_llrs(np.ones(6), IS_SAME_WRITER) == pytest.approx(np.zeros(6))


def test_gaussian_scores_give_analytic_eer():
    is_same_writer = np.arange(40_000) < 10_000
    scores = np.random.default_rng(0).normal(2 * is_same_writer, 1)
    assert metrics.DetCurve.from_scores(scores, is_same_writer).equal_error_rate == pytest.approx(
        0.1587, abs=0.005
    )


@given(st.lists(st.floats(-5, 5), min_size=6, max_size=6))
def test_min_cllr_is_at_most_cllr_and_one(values):
    log10_lrs = np.array(values)
    min_cllr = metrics.compute_cllr(
        metrics.compute_pav_llrs(log10_lrs, IS_SAME_WRITER), IS_SAME_WRITER
    )
    assert 0 <= min_cllr <= min(1, metrics.compute_cllr(log10_lrs, IS_SAME_WRITER)) + 1e-9


def test_errors_clustered_in_one_writer_widen_interval():
    bootstrap = WriterBootstrap([str(index) for index in range(20)])
    writers = np.repeat(np.arange(20), 20)
    clustered_estimate = bootstrap.estimate_rate(writers == 0, writers, writers, 400)
    dispersed_estimate = bootstrap.estimate_rate(np.arange(400) % 20 == 0, writers, writers, 400)
    assert clustered_estimate.value == dispersed_estimate.value == 0.05
    assert clustered_estimate.high > 1.5 * dispersed_estimate.high


def test_zero_errors_give_wilson_upper_limit():
    writers = np.arange(10)
    rate = WriterBootstrap(list("abcdefghij")).estimate_rate(
        np.zeros(10, bool), writers, writers, 10
    )
    assert (rate.low, rate.high) == pytest.approx((0, 0.278), abs=0.001)
