"""Amount of handwriting in a sample, measured in average words."""

import numpy as np

from workbench.core.embedding.samples import SampleFeatures
from workbench.core.utils.arrays import Array

# Stroke contour length of an average English word, in working pixels.
CONTOUR_LENGTH_PER_WORD_PX = 1000
# Word count at which an embedding is half writer signal and half text-dependent noise: the
# median of the CSAFE and CREMMA fit writers.
HALF_RELIABILITY_WORD_COUNT = 40.0
# Below this count, the outcome "none" was wrong two to four times as often as for one line (IAM
# training writers).
MIN_QUESTIONED_WORD_COUNT = 5


def estimate_word_count(features: SampleFeatures) -> float:
    """Return the amount of writing in the default method's `features`, in average words."""
    return features.scalars["amount"] / CONTOUR_LENGTH_PER_WORD_PX


def compute_expected_reliability[Amount: (float, Array)](word_count: Amount) -> Amount:
    """Return the expected writer-signal fraction (0 to 1) of an embedding of `word_count` words."""
    return word_count / (word_count + HALF_RELIABILITY_WORD_COUNT)


def compute_joint_reliability(word_counts_a: Array, word_counts_b: Array) -> Array:
    """Return the geometric mean of the expected reliabilities of both word counts."""
    return np.sqrt(
        compute_expected_reliability(word_counts_a) * compute_expected_reliability(word_counts_b)
    )
