"""Stroke contours as ordered complex points with tangents."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from workbench.core.utils.arrays import Array, Mask

# A contour with fewer points is a speck, at most 0.3 mm wide.
_MIN_CONTOUR_POINTS = 10


@dataclass(frozen=True, eq=False)
class StrokeContours:
    """Closed contours, concatenated into one point array."""

    points: Array
    """One complex number per point: x + iy, with y down."""
    point_counts: Array
    """Number of points in each contour."""

    @cached_property
    def _point_ranges(self) -> tuple[Array, Array, Array]:
        length = np.repeat(self.point_counts, self.point_counts).astype(np.int32)
        start = np.repeat(self.starts, self.point_counts).astype(np.int32)
        return start, length, np.arange(len(start), dtype=np.int32) - start

    @cached_property
    def starts(self) -> Array:
        """Index of each contour's first point."""
        return np.cumsum(self.point_counts) - self.point_counts

    @cached_property
    def _neighbor_indices(self) -> tuple[Array, Array]:
        """Indices of each point's successor and predecessor on its contour."""
        next_indices, previous_indices = (
            np.arange(1, len(self.points) + 1),
            np.arange(-1, len(self.points) - 1),
        )
        ends = self.starts + self.point_counts - 1
        next_indices[ends], previous_indices[self.starts] = self.starts, ends
        return next_indices, previous_indices

    @cached_property
    def tangents(self) -> Array:
        """Central-difference tangent at each point, as a complex number."""
        next_indices, previous_indices = self._neighbor_indices
        return (self.points[next_indices] - self.points[previous_indices]) * 0.5

    @cached_property
    def total_length(self) -> float:
        """Total arc length of all contours in pixels, at least 1."""
        return max(1.0, float(np.abs(self.tangents).sum()))

    @property
    def curvatures(self) -> Array:
        """Turning angle at each point in radians, positive where the ink is convex."""
        next_indices, previous_indices = self._neighbor_indices
        return np.angle(self.tangents[previous_indices] * self.tangents[next_indices].conj()) / 2

    def smooth(self, iteration_count: int) -> StrokeContours:
        """Return the contours filtered `iteration_count` times with the kernel (1, 2, 1) / 4."""
        points, (next_indices, previous_indices) = self.points, self._neighbor_indices
        for _ in range(iteration_count):
            points = (points[next_indices] + points[previous_indices] + 2 * points) * 0.25
        return StrokeContours(points, self.point_counts)

    def resample(self, scale: float, spacing: float) -> StrokeContours:
        """Return the contours scaled by `scale` and resampled at intervals of `spacing`.

        Each new point is the mean of the arc that it replaces, which prevents aliasing.
        """
        next_points = self.points[self._neighbor_indices[0]]
        step_lengths = np.abs(next_points - self.points).astype(float) + 1e-4
        arc_lengths = np.concatenate([[0], np.cumsum(step_lengths)])
        integral = np.concatenate(
            [[0], np.cumsum((self.points + next_points) * (step_lengths / 2))]
        )
        perimeters = np.add.reduceat(step_lengths, self.starts)
        counts = np.maximum(np.rint(perimeters * scale / spacing), 3).astype(int)
        segment_lengths = np.repeat(perimeters / counts, counts)
        boundary_integrals = np.interp(
            np.concatenate([[0], np.cumsum(segment_lengths)]), arc_lengths, integral
        )
        return StrokeContours(
            (np.diff(boundary_integrals) * (scale / segment_lengths)).astype(np.complex64), counts
        )

    def compute_monotonic_runs(self, component: Array) -> Array:
        """Return the extent of each run between direction reversals along one axis.

        `component` is `tangents.real` for the x axis or `tangents.imag` for the y axis.
        """
        is_run_start = np.concatenate([[True], np.diff(component > 0)])
        is_run_start[self.starts] = True
        return np.abs(np.add.reduceat(component, np.flatnonzero(is_run_start)))

    def offset_inward(self, distance: float) -> StrokeContours:
        """Return the contours offset into the ink by `distance`, simulating a narrower pen.

        Unlike erosion, this never breaks a stroke.
        """
        next_indices, previous_indices = self._neighbor_indices
        directions = (
            self.points[next_indices[next_indices]]
            - self.points[previous_indices[previous_indices]]
        )
        directions /= np.abs(directions) + 0.3
        return StrokeContours(
            self.points - directions * np.complex64(1j * distance), self.point_counts
        )

    def compute_chords(self, point_indices: Array, offsets: Array) -> Array:
        """Return the mean tangent between consecutive `offsets` around each of `point_indices`.

        The shape is (len(point_indices), 2 * (len(offsets) - 1)), with x and y interleaved.
        """
        start, length, index_in_contour = (
            array[point_indices, None] for array in self._point_ranges
        )
        vertices = self.points[start + (index_in_contour + offsets) % length]
        return (np.diff(vertices, axis=1) / np.diff(offsets).astype(np.float32)).view(np.float32)


def trace_contours(ink: Mask, smoothing_iterations: int = 3) -> StrokeContours:
    """Return the smoothed contours of `ink`, with one point per boundary pixel."""
    contours, _ = cv2.findContours(
        np.ascontiguousarray(ink).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE
    )
    long_contours = [
        contour for contour in contours if len(contour) >= _MIN_CONTOUR_POINTS
    ] or list(contours)
    points: Array = np.concatenate(long_contours).astype(np.float32).view(np.complex64).ravel()
    return StrokeContours(points, np.array([len(contour) for contour in long_contours])).smooth(
        smoothing_iterations
    )
