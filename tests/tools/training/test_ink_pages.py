"""Tests of the ink network's page generator. Training itself requires PyTorch."""

import numpy as np

from tests.helpers.synthetic_note import analyse_clean_note
from tools.training.ink.batching import sample_batch
from tools.training.ink.hard_examples import generate_hard_page
from tools.training.ink.page_synthesis import HANDWRITING
from tools.training.ink.word_images import TrainingAssets, WordSet


def generate_pages(seed):
    words = [word.ink * np.uint8(255) for word in analyse_clean_note().page_layout.words]
    word_sets = [WordSet(words, 45), WordSet(words, 45, is_skeleton=True)]
    assets, rng = (
        TrainingAssets(word_sets, word_sets, word_sets[:1], words),
        np.random.default_rng(seed),
    )
    return [generate_hard_page(assets, rng) for _ in range(12)]


def test_generation_is_deterministic_for_seed():
    for page_a, page_b in zip(generate_pages(1), generate_pages(1), strict=True):
        assert np.array_equal(page_a.image, page_b.image)
        assert np.array_equal(page_a.labels, page_b.labels)


def test_labels_stay_aligned_under_crop_rotation():
    crops = sample_batch(generate_pages(2), 60, 128, np.random.default_rng(0))
    for quarter_turns in range(4):
        rotated_crops = [crop for crop in crops if crop.quarter_turns == quarter_turns]
        handwriting_values = [
            crop.image[1, crop.y, crop.x][crop.labels == HANDWRITING] for crop in rotated_crops
        ]
        assert np.concatenate(handwriting_values).mean() > 2 * np.mean(
            [crop.image[1] for crop in rotated_crops]
        )
