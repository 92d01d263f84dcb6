"""Edge-direction and edge-hinge features (Saranya and Vijaya)."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from workbench.core.utils.arrays import Array, Mask, Pixels

DIRECTION_BIN_COUNTS = (4, 8, 12, 16)
HINGE_DIRECTION_COUNT = 16
# Measured along the contour. Shorter legs cannot resolve 16 directions.
HINGE_LEG_LENGTH_PX = 5
ROSE_BIN_COUNT = 18
# Measured along the contour; long enough to resolve 10 degrees.
_ROSE_LEG_LENGTH_PX = 10


@dataclass(frozen=True, eq=False)
class ContourLegs:
    """Directions from each contour point to an earlier and a later point on its contour."""

    points: Array
    """Shape (n, 2): x and y."""
    backward_angles: Array
    """In turns, in [0, 1), anticlockwise from the positive x axis."""
    forward_angles: Array

    def compute_pair_indices(self, direction_count: int) -> Array:
        """Return `lower_bin * direction_count + higher_bin` for each point."""
        backward_bins = quantize_direction(self.backward_angles, direction_count)
        forward_bins = quantize_direction(self.forward_angles, direction_count)
        return np.minimum(backward_bins, forward_bins) * direction_count + np.maximum(
            backward_bins, forward_bins
        )


@dataclass(frozen=True, eq=False)
class EdgeHinges:
    """Contour points, each with its bin in the edge-hinge histogram."""

    points: Array
    bin_indices: Array
    """Flat indices into `counts`."""

    @property
    def counts(self) -> Array:
        """Upper-triangular histogram, indexed by [lower direction, higher direction]."""
        counts = np.bincount(self.bin_indices, minlength=HINGE_DIRECTION_COUNT**2)
        return counts.reshape(HINGE_DIRECTION_COUNT, HINGE_DIRECTION_COUNT)


def mask_to_uint8(ink: Mask, padding: int = 0) -> Pixels:
    """Return `ink` as a 0/1 uint8 image for OpenCV, with `padding` zeros on each side."""
    image = np.ascontiguousarray(ink).view(np.uint8)
    return cv2.copyMakeBorder(image, *[padding] * 4, cv2.BORDER_CONSTANT, value=0)


def normalize_histogram(counts: Array) -> Array:
    """Return `counts` scaled to sum to 1, or all zeros if `counts` sums to 0."""
    return counts / (counts.sum() or 1)


def apply_median_filter(ink: Mask) -> Mask:
    """Apply the 3 x 3 median filter that Saranya and Vijaya use for noise removal.

    A median commutes with a threshold, so filtering after binarisation equals filtering before it.
    """
    return cv2.medianBlur(mask_to_uint8(ink, 1), 3)[1:-1, 1:-1].view(bool)


def detect_sobel_edges(ink: Mask) -> Mask:
    """Return the mask of ink pixels with a non-zero Sobel gradient."""
    gradient_x, gradient_y = cv2.spatialGradient(mask_to_uint8(ink, 1))
    return ((gradient_x | gradient_y) != 0)[1:-1, 1:-1] & ink


def count_edge_directions(edges: Mask, bin_count: int) -> Array:
    """Count the edge pixels that start an unbroken straight fragment in each direction.

    Fragments end on the upper half of a square of radius `bin_count / 4` pixels, ordered
    anticlockwise from the positive x axis.
    """
    radius = bin_count // 4
    padded = mask_to_uint8(edges, radius)
    flat_offsets = _build_fragment_offsets(radius) @ (1, -padded.shape[1])
    starts = np.flatnonzero(padded.view(bool))
    return padded.ravel()[flat_offsets[..., None] + starts].all(axis=1).sum(axis=1)


@cache
def _build_fragment_offsets(radius: int) -> Array:
    """Return the (dx, dy) offsets, y up, of the pixels of each direction's fragment."""
    ends = [(radius, dy) for dy in range(radius)]
    ends += [(dx, radius) for dx in range(radius, -radius, -1)]
    ends += [(-radius, dy) for dy in range(radius, 0, -1)]
    fractions = np.arange(1, radius + 1) / radius
    return np.rint(np.array(ends)[:, None] * fractions[:, None]).astype(int)


def compute_contour_legs(ink: Mask, leg_length: int) -> ContourLegs:
    """Return legs of `leg_length` pixels for contours longer than `2 * leg_length`."""
    contours, _ = cv2.findContours(mask_to_uint8(ink), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    long_contours = [contour[:, 0] for contour in contours if len(contour) > 2 * leg_length]
    points = np.concatenate([np.empty((0, 2), np.int32), *long_contours])
    sizes = np.array([len(contour_points) for contour_points in long_contours], int)
    contour_start, contour_size = np.repeat(sizes.cumsum() - sizes, sizes), np.repeat(sizes, sizes)
    index_in_contour = np.arange(len(points)) - contour_start

    def compute_leg_angles(step: int) -> Array:
        dx, dy = (points[contour_start + (index_in_contour + step) % contour_size] - points).T
        return np.arctan2(-dy, dx) / (2 * np.pi) % 1

    return ContourLegs(points, compute_leg_angles(-leg_length), compute_leg_angles(leg_length))


def compute_edge_rose(ink: Mask) -> Array:
    """Return the edge length in each of `ROSE_BIN_COUNT` directions from 0 to 180 degrees.

    Intended for display: `count_edge_directions` is biased towards horizontal and vertical edges by
    the pixel grid.
    """
    angles = compute_contour_legs(ink, _ROSE_LEG_LENGTH_PX).forward_angles
    lengths = 1 / np.maximum(np.abs(np.cos(2 * np.pi * angles)), np.abs(np.sin(2 * np.pi * angles)))
    # Interpolate each point linearly between its two nearest bins.
    upper_weight, lower_bin = np.modf(2 * ROSE_BIN_COUNT * angles)
    bin_indices = np.concatenate([lower_bin, lower_bin + 1]).astype(int) % ROSE_BIN_COUNT
    return np.bincount(
        bin_indices,
        np.concatenate([1 - upper_weight, upper_weight]) * np.tile(lengths, 2),
        ROSE_BIN_COUNT,
    )


def quantize_direction(angles: Array, direction_count: int) -> Array:
    """Return the nearest direction bin for `angles` in turns; bin 0 points right."""
    return np.floor(angles * direction_count + 0.5).astype(np.int16) % direction_count


def compute_edge_hinges(ink: Mask, leg_length: int = HINGE_LEG_LENGTH_PX) -> EdgeHinges:
    """Return the unordered pair of leg directions at each contour point.

    Hinges whose two legs have the same direction are dropped.
    """
    legs = compute_contour_legs(ink, leg_length)
    bin_indices = legs.compute_pair_indices(HINGE_DIRECTION_COUNT)
    is_open = bin_indices // HINGE_DIRECTION_COUNT != bin_indices % HINGE_DIRECTION_COUNT
    return EdgeHinges(legs.points[is_open], bin_indices[is_open])
