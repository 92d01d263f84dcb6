"""Skew estimation from ruled lines, machine print or handwriting."""

import cv2
import numpy as np

from workbench.core.imaging.components import (
    ConnectedComponents,
    compute_weighted_median,
    find_nonzero_points,
)
from workbench.core.imaging.ink_detection.pixel_classification import PixelClassification
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.utils.arrays import Array

# Smaller skew is not corrected: line segmentation tolerates it, and resampling blurs.
_MIN_SKEW_DEG = 2.0
# Writing with a smaller length / height ratio has no reliable direction.
_MIN_ASPECT_RATIO = 12
# Rotation must sharpen the projection profile by this factor.
_MIN_SHARPNESS_GAIN = 1.25
# Rules determine the skew if those longer than this (40 mm) add up to three times this length.
_MIN_RULE_LENGTH_PX = 470
# One rule must span this fraction of the writing's extent, which a slanted stamp's border does not.
_MIN_RULE_SPAN_FRACTION = 0.4
# Bin height of the projection profile for machine print, in working pixels.
_PRINT_BIN_HEIGHT_PX = 6.0
# About one printed word, in working pixels. Specks classified as print have no direction.
_MIN_PRINT_AREA_PX = 2000
_SAMPLE_POINT_COUNT = 3000


def estimate_skew(classification: PixelClassification) -> float:
    """Return the clockwise rotation, -45 to 45 degrees, that aligns the lines with an axis.

    Rules and print take precedence: a baseline slope relative to them is the writer's habit, and is
    preserved.
    """
    rules, handwriting = classification.rules, classification.handwriting
    lengths = np.array([len(rule.x) for rule in rules])
    if lengths[
        lengths > _MIN_RULE_LENGTH_PX
    ].sum() >= 3 * _MIN_RULE_LENGTH_PX and _spans_handwriting(lengths.max(), handwriting):
        rises = [(rule.y[-1] - rule.y[0]) * (1 if rule.is_vertical else -1) for rule in rules]
        skew = compute_weighted_median(np.degrees(np.arctan2(rises, lengths)), lengths)
        return skew if abs(skew) >= _MIN_SKEW_DEG else 0.0
    x, y = find_nonzero_points(classification.pixel_classes[::3, ::3] == PixelClass.PRINT.value)
    if 9 * len(x) > max(2 * len(handwriting.x), _MIN_PRINT_AREA_PX):
        return _estimate_profile_skew(3 * x, 3 * y, _PRINT_BIN_HEIGHT_PX)
    if not handwriting.count:
        return 0.0
    boundary_indices = np.flatnonzero(handwriting.boundary_counts)
    # About a quarter of the letter height, in any orientation.
    bin_height = np.percentile(np.minimum(handwriting.width, handwriting.height), 75) / 4
    return _estimate_profile_skew(
        handwriting.x[boundary_indices],
        handwriting.y[boundary_indices],
        float(np.clip(bin_height, 3, 20)),
    )


def _spans_handwriting(rule_length: int, handwriting: ConnectedComponents) -> bool:
    return not handwriting.count or rule_length > _MIN_RULE_SPAN_FRACTION * max(
        np.ptp(handwriting.x), np.ptp(handwriting.y)
    )


def _estimate_profile_skew(x: Array, y: Array, bin_height: float) -> float:
    """Return the angle that gives the sharpest projection profile, or 0 if unreliable."""
    sample_indices = np.random.default_rng(0).integers(len(x), size=_SAMPLE_POINT_COUNT)
    x, y = (
        (coordinates[sample_indices] - coordinates[sample_indices].mean()).astype(np.float32)
        for coordinates in (x, y)
    )
    coarse_angles = np.arange(-90, 90, 1.5)
    sharpness = _compute_profile_sharpness(x, y, coarse_angles, bin_height)
    fine_angles = coarse_angles[sharpness.argmax()] + np.arange(-1.25, 1.3, 0.25)
    best_angle = float(
        fine_angles[
            (fine_sharpness := _compute_profile_sharpness(x, y, fine_angles, bin_height)).argmax()
        ]
    )
    rotated_x = x * np.cos(np.radians(best_angle)) - y * np.sin(np.radians(best_angle))
    skew = (best_angle + 45) % 90 - 45
    unrotated_sharpness = sharpness[
        np.abs(coarse_angles - (best_angle - skew + 90) % 180 + 90).argmin()
    ]
    is_long = np.ptp(np.percentile(rotated_x, (2, 98))) > _MIN_ASPECT_RATIO * 4 * bin_height
    is_significant = (
        fine_sharpness.max() > _MIN_SHARPNESS_GAIN * unrotated_sharpness
        and abs(skew) >= _MIN_SKEW_DEG
    )
    return skew if is_long and is_significant else 0.0


def _compute_profile_sharpness(x: Array, y: Array, degrees: Array, bin_height: float) -> Array:
    """Return the band-pass energy of the projection profile at each angle in `degrees`."""
    radians = np.radians(degrees, dtype=np.float32)[:, None]
    radius = int(np.hypot(x, y).max() / bin_height) + 12
    rows = ((x * np.sin(radians) + y * np.cos(radians)) / bin_height + radius).astype(np.int32)
    rows += 2 * radius * np.arange(len(degrees), dtype=np.int32)[:, None]
    flat_counts = np.bincount(rows.ravel(), minlength=2 * radius * len(degrees))
    counts = flat_counts.astype(np.float32).reshape(len(degrees), -1)
    band_pass = cv2.GaussianBlur(counts, (5, 1), 0.8) - cv2.GaussianBlur(counts, (25, 1), 4)
    return (band_pass**2).sum(axis=1)
