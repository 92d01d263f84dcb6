"""Validation of weight arrays loaded from an untrusted model file."""

import numpy as np

from workbench.core.utils.arrays import Array


def validate_array(array: Array, *expected_shape: int | None) -> Array:
    """Return `array` as float32; None in `expected_shape` accepts any non-zero length.

    Raises `ValueError` if the shape differs or a value is not finite.
    """
    values: Array = array.astype(np.float32)
    axis_matches = (
        expected_length in (None, length)
        for expected_length, length in zip(expected_shape, array.shape, strict=True)
    )
    if not all(list(axis_matches)) or not array.size or not np.isfinite(values).all():
        raise ValueError(
            f"expected finite values of shape {expected_shape}, got shape {array.shape} "
            f"with {np.count_nonzero(~np.isfinite(values))} non-finite values"
        )
    return values
