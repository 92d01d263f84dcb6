"""The 36 contour-angle features of a line (Porwal et al., after Bulacu and Schomaker)."""

import numpy as np

from workbench.core.features.edges import compute_contour_legs, normalize_histogram
from workbench.core.utils.arrays import Array, Mask

# Eight directions give 36 unordered pairs, which encode both orientation and curvature.
_DIRECTION_COUNT = 8
# Measured along the contour; about two stroke widths at 300 dpi.
_LEG_LENGTH_PX = 8

CONTOUR_ANGLE_COUNT = _DIRECTION_COUNT * (_DIRECTION_COUNT + 1) // 2


def compute_contour_angles(ink: Mask) -> Array:
    """Return the normalised histogram of leg direction pairs over all contour points.

    The shape is (36,): the upper triangle, including the diagonal, of the 8 x 8 direction matrix.
    """
    legs = compute_contour_legs(ink, _LEG_LENGTH_PX)
    counts = np.bincount(legs.compute_pair_indices(_DIRECTION_COUNT), minlength=_DIRECTION_COUNT**2)
    return normalize_histogram(
        counts.reshape(_DIRECTION_COUNT, -1)[np.triu_indices(_DIRECTION_COUNT)]
    )
