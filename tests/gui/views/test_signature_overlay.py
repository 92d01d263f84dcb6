"""The overlay of two signatures in the window."""

import pytest

from tests.helpers.signatures import SHEET_SLOPE_DEG, create_sloping_case
from workbench.core.examination import overlays


def test_window_and_report_state_rotation_between_sheets(driver, tmp_path):
    case = create_sloping_case(tmp_path)
    driver.open_case(case.path, "Signatures")
    driver.click_button("Overlay")
    driver.wait_until_idle()
    degrees = driver.view.overlay.layer_transform.degrees
    assert degrees == pytest.approx(SHEET_SLOPE_DEG, abs=2)
    driver.click_button("Add to the report")
    (overlay,) = driver.snapshot.get_records(overlays.Overlay)
    caption = overlays.render_overlay(case, driver.snapshot, overlay).caption
    assert f"turned {degrees:.1f}° clockwise" in caption
