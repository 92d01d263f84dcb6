import cv2
import numpy as np
import pytest

from tests.helpers.inks import BLUE, VIOLET_BLUE, get_passage_box, render_note
from tests.helpers.synthetic_note import analyse_clean_note, load_note
from workbench.core.features.ink_colors import InkColorMeter
from workbench.core.io.scan import Enlargement, Scan
from workbench.core.messages.inks import InkRefusal
from workbench.core.utils.geometry import Box


def create_meter(pixels, **scan_fields):
    return InkColorMeter(Scan(pixels, **scan_fields), analyse_clean_note().page_layout)


def compare_halves(pixels, **scan_fields):
    return create_meter(pixels, **scan_fields).compare_areas(
        get_passage_box(1, 0, 3).corners, get_passage_box(1, 3).corners
    )


def compress_as_jpeg(pixels):
    return cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], -1)


def test_two_blues_are_distinguishable():
    pixels = render_note(added_ink=VIOLET_BLUE)
    assert compare_halves(pixels).is_distinguishable
    assert compare_halves(compress_as_jpeg(pixels)).is_distinguishable


@pytest.mark.parametrize("factor", [1, 0.5, 1.5])
def test_thickness_of_one_ink_is_no_evidence(factor):
    pixels = render_note(added_ink=tuple(factor * density for density in BLUE))
    assert compare_halves(pixels).is_distinguishable is False
    assert compare_halves(compress_as_jpeg(pixels)).is_distinguishable is False


def test_tinted_pattern_under_one_area_is_no_evidence():
    pixels = render_note().astype(float)
    pixels[:, get_passage_box(1, 3).x - 20 :] *= (0.8, 0.95, 0.85)
    pixels[::9, get_passage_box(1, 3).x - 20 :] *= (1, 0.8, 0.8)
    assert compare_halves(pixels.astype(np.uint8)).is_distinguishable is False


def test_ruled_line_through_one_area_is_no_evidence():
    pixels, box = render_note(), get_passage_box(1, 3)
    pixels[box.y + box.height // 2 :][:3, box.x - 20 :] = (200, 30, 30)
    assert compare_halves(pixels).is_distinguishable is False


@pytest.mark.parametrize("channel_count", [1, 3])
def test_grey_scan_is_refused(channel_count):
    pixels = np.dstack([load_note()] * channel_count).squeeze()
    result = compare_halves(pixels)
    assert (result.is_distinguishable, result.refusal.code) == (None, InkRefusal.NO_COLOR)
    assert create_meter(pixels).measure_words() == []


@pytest.mark.parametrize("box", [Box(0, 0, 8, 8), get_passage_box(0)._replace(width=12)])
def test_too_little_ink_is_refused(box):
    refusal = (
        create_meter(render_note()).compare_areas(get_passage_box(1).corners, box.corners).refusal
    )
    assert (refusal.code, refusal.values) == (InkRefusal.TOO_LITTLE_INK, {"area": "B"})


def test_areas_in_different_images_of_a_pdf_are_refused():
    result = compare_halves(render_note(), enlargements=(Enlargement(get_passage_box(1, 3), 2),))
    assert result.refusal.code == InkRefusal.DIFFERENT_SCANS


@pytest.mark.parametrize(
    ("added_ink", "expected_indices"), [(BLUE, []), (VIOLET_BLUE, [9, 10, 11])]
)
def test_only_words_in_another_ink_are_outliers(added_ink, expected_indices):
    meter = create_meter(render_note(added_ink=added_ink))
    outliers = [color.word for color in meter.measure_words() if color.is_outlier]
    assert list(map(meter.page_layout.words.index, outliers)) == expected_indices
