import cv2
import numpy as np
import pytest

from tools.benchmarks.signature_conditions import CONDITIONS
from tools.docs.demo_signatures import generate_signature
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.io import read_page
from workbench.core.io.scan import Scan

SIGNATURE_IMAGE = generate_signature(3, 20)


def measure_ink_area(scan):
    return sum(word.area for word in analyse_page(scan).page_layout.words)


def create_underlined_scan(curvature):
    page = np.pad(SIGNATURE_IMAGE, 100, constant_values=255)
    positions = np.linspace(-1, 1, 80)
    line = np.column_stack([500 + 360 * positions, 385 - curvature * positions**2])
    return Scan(cv2.polylines(page, [line.astype(np.int32)], False, 0, 3), (300, 300))


def test_curved_underline_is_included_and_straight_one_is_excluded():
    baseline_area = measure_ink_area(Scan(SIGNATURE_IMAGE, (300, 300)))
    assert measure_ink_area(create_underlined_scan(12)) > baseline_area + 2000
    assert measure_ink_area(create_underlined_scan(0)) == pytest.approx(baseline_area, rel=0.05)


@pytest.mark.parametrize("condition", ["across a grey stamp", "across a violet stamp"])
def test_stamp_in_different_ink_is_removed_from_signature(condition):
    baseline_area, stamped_area = (
        measure_ink_area(CONDITIONS[name](SIGNATURE_IMAGE, np.random.default_rng(1)))
        for name in ("unchanged", condition)
    )
    assert baseline_area > 2000
    assert stamped_area == pytest.approx(baseline_area, rel=0.15)


def test_large_broad_pen_signature_keeps_tagged_dpi(real_data):
    scan = read_page((real_data / "signatures/colour/known-1.jpg").read_bytes(), 0)
    assert analyse_page(scan).page_layout.resolution.dpi == 600


def test_bengali_signature_is_not_rotated(real_data):
    for path in (real_data / f"signatures/bengali/B009_g0{number}.png" for number in (1, 4)):
        page = analyse_page(read_page(path.read_bytes(), 0))
        assert page.page_layout.words
        (cosine, _), (sine, _) = page.ink.transform.matrix[:2, :2]
        assert cosine > abs(sine)
