"""Signatures are shown and measured as they lie on the sheet, however the page was deskewed."""

from dataclasses import replace

import numpy as np
import pytest

from tests.helpers.signatures import (
    DEFAULT_SIGNER,
    SHEET_SLOPE_DEG,
    create_signature_layout,
    create_sloping_case,
)
from tools.docs.demo_signatures import generate_signature
from workbench.core.case.cache.page_cache import PageState
from workbench.core.corrections.correction_types import Rotate, Straighten, to_json
from workbench.core.examination import crops, overlays, signature_comparison
from workbench.core.examination.orientation import (
    compute_rotation,
    format_rotation,
    restore_sheet_orientation,
)


@pytest.fixture(scope="module")
def sloping_case(tmp_path_factory):
    return create_sloping_case(tmp_path_factory.mktemp("signatures"))


@pytest.fixture(scope="module")
def comparison(sloping_case):
    snapshot = sloping_case.get_snapshot()
    (questioned,) = signature_comparison.list_questioned_signatures(snapshot)
    return signature_comparison.compare_signatures(sloping_case, snapshot, questioned, "Anna")


def compute_ink_slope(pixels):
    """Return the anticlockwise angle in degrees of the principal axis of the dark pixels."""
    rows, columns = np.nonzero(pixels < 128)[:2]
    points = columns - 1j * rows
    return np.degrees(np.angle(np.mean((points - points.mean()) ** 2))) / 2


def test_pictures_and_measurements_keep_written_baseline(sloping_case, comparison):
    known, questioned = comparison.known[0], comparison.questioned
    assert abs(compute_rotation(known.shape_transform)) > 2, "the page must have been deskewed"
    (chart_crop,) = crops.resolve_crops(
        sloping_case, sloping_case.get_snapshot(), [known.resolved_crop.crop]
    )
    questioned_slope, *known_slopes = (
        compute_ink_slope(crops.read_crop_pixels(sloping_case, resolved_crop))
        for resolved_crop in (questioned.resolved_crop, known.resolved_crop, chart_crop)
    )
    assert known_slopes == pytest.approx([questioned_slope + SHEET_SLOPE_DEG] * 2, abs=0.5)
    angle_difference = known.measurements.baseline_angle - questioned.measurements.baseline_angle
    assert angle_difference == pytest.approx(SHEET_SLOPE_DEG, abs=1)


def test_overlay_rotation_is_relative_to_sheets(comparison):
    red, blue = (
        (specimen.resolved_crop.page_layout, specimen.resolved_crop.box)
        for specimen in (comparison.questioned, comparison.known[0])
    )
    transform = overlays.estimate_alignment(red, blue, allow_scaling=False)
    assert transform.degrees == pytest.approx(SHEET_SLOPE_DEG, abs=0.5)


def test_only_rotated_crops_are_described(sloping_case, comparison):
    snapshot, crop = sloping_case.get_snapshot(), comparison.known[0].resolved_crop
    rotated_layout = replace(crop.page_layout, transform=crop.page_layout.transform.rotate(-3))
    assert crops.describe_rotations(snapshot, [crop]) == ""
    assert (
        crops.describe_rotations(snapshot, [replace(crop, page_layout=rotated_layout)])
        == "Shown turned 3° anticlockwise from the scan: K1."
    )


@pytest.mark.parametrize(
    ("corrections", "analysed_degrees", "expected"),
    [
        ((), 3, ""),
        ((), 93, "turned 90° clockwise"),
        ((Rotate(90),), 93, "turned 90° clockwise"),
        ((Rotate(3),), 3, "turned 3° clockwise"),
        ((Straighten(((0, 0), (107, 193), (100, -3.492), (7, 200))),), 5, "turned 2° clockwise"),
    ],
)
def test_quarter_turns_and_examiner_rotation_are_kept(corrections, analysed_degrees, expected):
    layout = create_signature_layout(generate_signature(DEFAULT_SIGNER, 0))
    layout = replace(layout, transform=layout.transform.rotate(analysed_degrees))
    state = PageState("", 0, tuple(map(to_json, corrections)))
    restored_layout = restore_sheet_orientation(layout, state)
    assert format_rotation(restored_layout.transform) == expected
    centroid, restored_centroid = (
        page_layout.transform.to_original(page_layout.words[0].centroid)
        for page_layout in (layout, restored_layout)
    )
    assert restored_centroid == pytest.approx(centroid, abs=0.5)
