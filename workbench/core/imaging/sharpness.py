"""Measurement of stroke edge sharpness, independent of the file's resolution tag."""

import cv2
import numpy as np

from workbench.core.utils.arrays import Mask, Pixels

# Motion blur is directional, so edges are measured separately in each direction.
_DIRECTION_COUNT = 4
# Half-length of the darkness profile across an edge, in working pixels.
_PROFILE_RADIUS_PX = 8
_TARGET_SAMPLE_COUNT, _MIN_SAMPLES_PER_DIRECTION = 1500, 20


def measure_edge_width(darkness: Pixels, ink: Mask) -> float:
    """Return the median stroke edge width, in working pixels, in the most blurred direction.

    An edge's width is its total rise in darkness divided by its maximum slope. The median is about
    2.8 for a sharp scan at 300 dpi, 3.8 at 96 dpi, 4.4 at 72 dpi and 5.5 at 50 dpi. Returns 0 if
    there are too few edges.
    """
    contours, _ = cv2.findContours(ink.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return 0.0
    points = np.concatenate(contours).astype(np.float32).view(np.complex64).ravel()
    sample_indices = np.arange(3, len(points) - 3, len(points) // _TARGET_SAMPLE_COUNT + 1)
    chords = points[sample_indices + 3] - points[sample_indices - 3]
    # Other chords span a corner, or jump from one contour to the next.
    is_straight = (np.abs(chords) > 4) & (np.abs(chords) < 9)
    if is_straight.sum() < _DIRECTION_COUNT * _MIN_SAMPLES_PER_DIRECTION:
        return 0.0
    normals = chords[is_straight] / np.abs(chords[is_straight]) * np.complex64(-1j)
    steps = np.arange(-_PROFILE_RADIUS_PX, _PROFILE_RADIUS_PX + 1, dtype=np.float32)
    profile_points = points[sample_indices[is_straight], None] + normals[:, None] * steps
    profiles = cv2.remap(
        darkness, profile_points.real, profile_points.imag, cv2.INTER_LINEAR
    ).astype(float)
    rises = profiles[:, _PROFILE_RADIUS_PX:].max(axis=1) - profiles[:, :_PROFILE_RADIUS_PX].min(
        axis=1
    )
    slopes = (profiles[:, 2:] - profiles[:, :-2])[:, 3:-3].max(axis=1) / 2
    widths = rises / np.maximum(slopes, 1)
    directions = np.round(np.angle(normals) / np.pi * _DIRECTION_COUNT) % _DIRECTION_COUNT
    widths_by_direction = (widths[directions == direction] for direction in range(_DIRECTION_COUNT))
    return round(
        max(
            float(np.median(direction_widths))
            for direction_widths in widths_by_direction
            if len(direction_widths) >= _MIN_SAMPLES_PER_DIRECTION
        ),
        2,
    )
