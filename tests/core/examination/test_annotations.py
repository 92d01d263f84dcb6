from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.examination import apply_corrections, get_page_layout, get_sample
from workbench.core.corrections.correction_types import SetResolution
from workbench.core.errors import WorkbenchError
from workbench.core.examination import annotations
from workbench.core.examination.annotations import AnnotationShape
from workbench.core.imaging.image_enhancement import Channel, Enhancement, tint_ink
from workbench.core.imaging.pixel_classes import Resolution, ResolutionSource
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.geometry import PageTransform

HALF_SCALE_LAYOUT = PageLayout(
    (), PageTransform(np.diag([0.5, 0.5, 1]), 900, 900), Resolution(ResolutionSource.TAG, 600)
)


def test_ruler_and_protractor_values():
    diagonal_points = ((0, 240), (180, 0))
    assert (
        annotations.format_measurement(AnnotationShape.RULER, diagonal_points, HALF_SCALE_LAYOUT)
        == "25.4 mm at 53°"
    )
    assert (
        annotations.format_measurement(
            AnnotationShape.RULER, diagonal_points[::-1], HALF_SCALE_LAYOUT
        )
        == "25.4 mm at 53°"
    )
    assert (
        annotations.format_measurement(
            AnnotationShape.PROTRACTOR, ((9, 0), (0, 0), (-5, 5)), HALF_SCALE_LAYOUT
        )
        == "135.0°"
    )


def test_ruler_uses_pixels_if_resolution_is_unknown():
    unscaled_layout = replace(HALF_SCALE_LAYOUT, resolution=Resolution(ResolutionSource.UNKNOWN))
    text = annotations.format_measurement(
        AnnotationShape.RULER, ((0, 0), (100, 0)), unscaled_layout
    )
    assert text == "200 pixels at 0°, not to scale"


def test_measurement_uses_corrected_resolution(small_case):
    document, page = get_sample(small_case, "Q1").document, get_page_layout(small_case, "Q1")
    annotations.add_annotation(
        small_case, document, page, AnnotationShape.RULER, ((300, 300), (600, 300))
    )
    assert "25.4 mm" in small_case.read_audit_log()[-1].message
    apply_corrections(small_case, "Q1", SetResolution(400))
    (message,) = annotations.format_annotations(small_case, small_case.get_snapshot())
    assert message.startswith("A length on Q1") and (" 19.0 mm" in message or " 19.1" in message)


def test_degenerate_angle_and_oversized_note_are_rejected(small_case):
    document, page = get_sample(small_case, "Q1").document, get_page_layout(small_case, "Q1")
    with pytest.raises(WorkbenchError, match="3 different points"):
        annotations.add_annotation(
            small_case, document, page, AnnotationShape.PROTRACTOR, ((1, 1), (1, 1), (5, 5))
        )
    with pytest.raises(WorkbenchError, match="at most"):
        annotations.add_annotation(
            small_case, document, page, AnnotationShape.NOTE, ((1, 1),), "x" * 5000
        )


def test_enhancement_is_logged_only_when_changed(small_case):
    document, last_entry_id = get_sample(small_case, "K1").document, small_case.get_last_entry_id()
    for enhancement in (Enhancement(), Enhancement(gamma=2), Enhancement(gamma=2), Enhancement()):
        annotations.set_enhancement(small_case, document, 0, enhancement)
    assert [entry.message for entry in small_case.read_audit_log()[last_entry_id:]] == [
        "Showed K1 with contrast 1.00, gamma 2.00, all colours.",
        "Showed K1 with its original pixels.",
    ]


def test_channel_enhancement_selects_colour_plane():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
    assert np.array_equal(Enhancement().apply(pixels), pixels)
    assert np.array_equal(Enhancement(channel=Channel.BLUE).apply(pixels), pixels[..., 2])


@given(st.floats(0.5, 4), st.floats(0.25, 4))
def test_enhancement_is_monotonic(contrast, gamma):
    levels = Enhancement(contrast, gamma).apply(np.arange(256, dtype=np.uint8)[None])[0]
    assert (np.diff(levels.astype(int)) >= 0).all()


def test_tint_normalizes_low_contrast_ink_and_background():
    pixels = np.full((80, 200), 190, np.uint8)
    pixels[38:42, 20:180] = 110
    layer = tint_ink(pixels, (240, 60, 0))
    assert layer[40, 100].tolist() == [240, 60, 0] and layer[10, 100].tolist() == [255, 255, 255]
