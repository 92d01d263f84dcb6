import cv2
import numpy as np
import pytest

from tests.helpers.synthetic_note import load_note
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.color.registration import register_by_features, register_by_points


@pytest.mark.parametrize("is_inverted", [False, True])
def test_features_recover_a_rotated_enlargement(is_inverted):
    to_picture = cv2.getRotationMatrix2D((300, 150), 8, 1.5)
    picture = cv2.warpAffine(load_note(), to_picture, (900, 400), borderValue=255)
    matrix = register_by_features(255 - picture if is_inverted else picture, load_note())
    assert matrix @ (*to_picture @ (400, 120, 1), 1) == pytest.approx((400, 120, 1), abs=1)


def test_unrelated_or_blank_picture_is_not_registered():
    noise = np.random.default_rng(0).integers(0, 255, (300, 300), np.uint8)
    assert register_by_features(cv2.blur(noise, (5, 5)), load_note()) is None
    assert register_by_features(np.zeros((1, 1), np.uint8), load_note()) is None


def test_two_points_give_a_similarity_transform():
    matrix = register_by_points(((0, 0), (10, 0)), ((5, 5), (5, 25)))
    assert matrix @ (0, 10, 1) == pytest.approx((-15, 5, 1))
    with pytest.raises(WorkbenchError):
        register_by_points(((1, 1), (1, 1)), ((5, 5), (5, 25)))
