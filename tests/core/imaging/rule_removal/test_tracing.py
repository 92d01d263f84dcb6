import cv2
import numpy as np
import pytest

from workbench.core.imaging.rule_removal.tracing import trace_ridges


@pytest.mark.parametrize("seed", range(8))
def test_curved_ridge_with_short_gap_is_traced_as_one(seed):
    rng, is_vertical = np.random.default_rng(seed), seed % 2 == 1
    x = np.arange(600)
    y = 100 + rng.uniform(-0.1, 0.1) * x + rng.uniform(0, 10) * np.sin(x / 120)
    half_darkness = np.zeros((200, 600), np.uint8)
    cv2.polylines(half_darkness, [np.column_stack([x, y]).round().astype(np.int32)], False, 200, 2)
    half_darkness[:, (gap_start := rng.integers(100, 500)) : gap_start + 24] = 0
    ridge_x, ridge_y = trace_ridges(
        half_darkness.T.copy() if is_vertical else half_darkness, is_vertical, 20, 150
    )[0]
    assert np.ptp(ridge_x) > 1150
    assert np.abs(ridge_y - 2 * y[ridge_x.astype(int) // 2]).max() < 5


def test_long_gap_splits_ridge():
    half_darkness = np.zeros((40, 600), np.uint8)
    half_darkness[20, :240] = half_darkness[20, 360:] = 200
    assert [len(ridge_x) for ridge_x, _ in trace_ridges(half_darkness, False, 20, 150)] == [30, 30]
