"""Detection of copied or traced signatures, which overlap more than genuine ones do."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from workbench.core.identification.methods.signature.centerlines import SignatureShape
from workbench.core.identification.methods.signature.registration import register_shapes

# A cropped copy covers only part of its source, so the larger overlap counts, minus this penalty.
_CROPPING_PENALTY = 0.08
# A consistent signer's signatures overlap more, so the threshold is linear in their median overlap.
# Tuned on the training signatures, where about 0.3% of genuine pairs exceed it.
_THRESHOLD_INTERCEPT, _THRESHOLD_SLOPE = 0.37, 0.6
MIN_OVERLAP_THRESHOLD, _MAX_OVERLAP_THRESHOLD = 0.6, 0.76
# Median overlap of a typical signer, and the known count needed to estimate a person's own.
_DEFAULT_MEDIAN_OVERLAP, _MIN_KNOWN_COUNT = 0.45, 3
# In half turns. One or two simpler strokes can be registered onto any signature.
_MIN_COMPLEXITY = 6


@lru_cache(maxsize=2048)
def compute_overlap(shape_a: SignatureShape, shape_b: SignatureShape) -> float:
    """Return the fraction (0 to 1) of two signatures that overlaps after registration."""
    if min(shape_a.complexity, shape_b.complexity) < _MIN_COMPLEXITY:
        return 0.0
    registration = register_shapes(shape_a, shape_b)
    overlaps = registration.moving_overlap, registration.fixed_overlap
    return max(sum(overlaps) / 2, max(overlaps) - _CROPPING_PENALTY)


def compute_overlap_threshold(overlaps_by_writer: Sequence[Sequence[float]] = ()) -> float:
    """Return the overlap above which one signature is a copy or tracing of another.

    `overlaps_by_writer` holds the signature's overlaps with each person's known signatures.
    """
    median_overlap = max(
        (
            float(np.median(overlaps))
            for overlaps in overlaps_by_writer
            if len(overlaps) >= _MIN_KNOWN_COUNT
        ),
        default=_DEFAULT_MEDIAN_OVERLAP,
    )
    return float(
        np.clip(
            _THRESHOLD_INTERCEPT + _THRESHOLD_SLOPE * median_overlap,
            MIN_OVERLAP_THRESHOLD,
            _MAX_OVERLAP_THRESHOLD,
        )
    )


def is_same_signature(shape_a: SignatureShape, shape_b: SignatureShape) -> bool:
    """Return True if two known signatures are images of one original, for any signer."""
    return compute_overlap(shape_a, shape_b) > _MAX_OVERLAP_THRESHOLD
