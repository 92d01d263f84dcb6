import cv2
import numpy as np
import pytest

from tests.helpers.inks import (
    BLACK,
    RED,
    VIOLET_BLUE,
    get_passage_box,
    get_stroke_point,
    render_note,
)
from tests.helpers.synthetic_note import analyse_pixels, count_words_per_line, load_note
from workbench.core.corrections.correction_types import SeparateInks
from workbench.core.corrections.pipeline import analyse_page, apply_correction
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.color.deconvolution import Separation
from workbench.core.imaging.color.paper import PaperMap
from workbench.core.imaging.color.recipe import DecorrelationStretch, Recipe
from workbench.core.imaging.image_enhancement import Channel, Enhancement
from workbench.core.utils.geometry import Box

PAGE_BOX = Box(0, 0, *load_note().shape[::-1])
IS_STROKE = load_note() < 110


def unmix(pixels, points):
    paper = PaperMap.from_pixels(pixels, 1)
    return Separation.from_points(pixels, paper, points).unmix(pixels, PAGE_BOX, paper)


def test_similar_blues_are_assigned_to_their_own_channels():
    amounts = unmix(
        render_note(added_ink=VIOLET_BLUE), (get_stroke_point(0, 0), get_stroke_point(1, 4))
    )
    for box, expected_channel in ((get_passage_box(2), 0), (get_passage_box(1, 3), 1)):
        channels = amounts[box.slices][IS_STROKE[box.slices]].argmax(axis=1)
        assert np.mean(channels == expected_channel) > 0.98


def test_third_colour_goes_to_the_residual():
    pixels, box = render_note(added_ink=VIOLET_BLUE), get_passage_box(2)
    pixels[box.slices] = render_note(BLACK)[box.slices]
    amounts = unmix(pixels, (get_stroke_point(0, 0), get_stroke_point(1, 4)))
    assert np.mean(amounts[box.slices][IS_STROKE[box.slices]].argmax(axis=1) == 2) > 0.95


def test_obliteration_is_lifted_off_the_writing():
    pixels, box = render_note(), get_passage_box(1, 0, 2)
    pixels[box.expand(30).slices] = pixels[box.expand(30).slices] * np.exp(-np.array(RED))
    writing = unmix(pixels, (get_stroke_point(2, 5), (box.x - 20, box.y + 20)))[box.slices][..., 0]
    assert np.median(writing[IS_STROKE[box.slices]]) > 0.6
    assert np.median(writing[load_note()[box.slices] > 220]) < 0.1


@pytest.mark.parametrize("second_point", [get_stroke_point(2, 2), (2, 2), (-900, 0)])
def test_one_ink_or_no_stroke_is_not_separated(second_point):
    with pytest.raises(WorkbenchError):
        unmix(render_note(), (get_stroke_point(0, 0), second_point))


def test_correction_drops_the_second_blue_and_replays():
    page = analyse_pixels(render_note(added_ink=VIOLET_BLUE))
    correction = SeparateInks(get_stroke_point(0, 0), get_stroke_point(1, 4), PAGE_BOX.corners)
    assert count_words_per_line(apply_correction(page, correction)) == [6, 3, 6]
    assert count_words_per_line(analyse_page(page.scan, [correction])) == [6, 3, 6]


def test_correction_recovers_the_writing_under_a_stamp():
    pixels, box = render_note(), get_passage_box(1, 2, 4)
    stamp = np.zeros(pixels.shape[:2], np.uint8)
    for x in range(box.x - 40, box.right + 40, 22):
        cv2.line(stamp, (x, box.y - 15), (x + 30, box.bottom + 15), 1, 11)
    page = analyse_pixels((pixels * np.exp(stamp[..., None] * np.negative(RED))).astype(np.uint8))
    correction = SeparateInks(get_stroke_point(0, 0), (box.x - 40, box.y - 14), PAGE_BOX.corners)
    words = apply_correction(page, correction).page_layout.words
    x, y = page.ink.transform.to_original(np.vstack([word.points for word in words])).astype(int).T
    is_ink = np.zeros_like(IS_STROKE)
    is_ink[y, x] = True
    assert is_ink[IS_STROKE & (stamp > 0)].mean() > 0.9
    assert is_ink[(load_note() > 220) & (stamp > 0)].mean() < 0.02


def test_decorrelation_stretch_widens_the_difference_between_inks():
    pixels = render_note(added_ink=VIOLET_BLUE)
    recipe = Recipe(stretch=DecorrelationStretch.from_region(pixels, PAGE_BOX))

    def measure_difference(image):
        first, second = (
            image[box.slices][IS_STROKE[box.slices]].mean(axis=0)
            for box in (get_passage_box(1, 0, 3), get_passage_box(1, 3))
        )
        return np.linalg.norm(first - second)

    assert measure_difference(recipe.render_region(pixels, PAGE_BOX)) > 3 * measure_difference(
        pixels
    )


def test_levels_inversion_and_channels():
    ramp = np.uint8([[0, 50, 90, 150, 255]])
    enhancement = Enhancement(black_level=50, white_level=150, is_inverted=True)
    assert enhancement.apply(ramp).tolist() == [[255, 255, 153, 0, 0]]
    blue = np.uint8([[[0, 0, 255]]])
    assert Channel.SATURATION.extract(blue) == 255
    assert Channel.LAB_B.extract(blue) == cv2.cvtColor(blue, cv2.COLOR_RGB2Lab)[..., 2] < 30
