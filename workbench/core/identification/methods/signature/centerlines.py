"""Signature centre lines, normalised for pen width, position and size.

Both edges of each stroke are offset inward to its centre. Unlike thinning, this adds no spurs and
preserves the directions of crossing strokes. Points are complex numbers x + iy, with y downward.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from workbench.core.utils.arrays import Array, Mask

POINTS_PER_RADIUS = 100
"""Sampling density along a contour, in points per radius of arc length."""

# Blurring with a low threshold closes the gaps left by a dry pen or a fax.
_BLUR_SIGMA_PX, _BLUR_THRESHOLD, _BORDER_PX = 1.0, 0.3, 6
# In pixels of arc length. Smoothing removes aliasing, and a shorter contour is a speck.
_SMOOTHING_SIGMA_PX, _MIN_CONTOUR_LENGTH_PX = 1.5, 10
# Edges offset fully to the centre would cross wherever the stroke is thinner than average.
_RESIDUAL_WIDTH_PX = 2.0
# Angular bins and rings (out to two radii) of the polar histogram, and the harmonics retained.
_ANGLE_BIN_COUNT, _RING_COUNT, _HARMONIC_COUNT = 120, 6, 8


@dataclass(frozen=True, eq=False)
class SignatureShape:
    """Concatenated closed contours, centred on their centroid, with radius of gyration 1."""

    points: Array
    """Evenly spaced at `POINTS_PER_RADIUS`."""
    contour_indices: Array
    """Zero-based contour index of each point."""
    centre: complex
    radius: float
    """Radius of gyration; this and `centre` are in pixels of the source ink."""

    @staticmethod
    def from_ink(ink: Mask, origin: complex = 0) -> SignatureShape:
        """Build the shape of `ink`, whose top left pixel is at `origin`."""
        lines = _extract_centre_lines(ink)
        arc_lengths = [np.r_[0, np.abs(np.diff(line)).cumsum()] for line in lines]
        points = np.concatenate([line[1:] for line in lines])
        weights = np.concatenate([np.diff(arc_length) for arc_length in arc_lengths]) + 1e-9
        centre = np.average(points, weights=weights)
        radius = max(1.0, np.sqrt(np.average(np.abs(points - centre) ** 2, weights=weights)))
        resampled_lines = []
        for line, arc_length in zip(lines, arc_lengths, strict=True):
            point_count = max(3, round(arc_length[-1] * POINTS_PER_RADIUS / radius))
            resampled_lines.append(
                np.interp(np.arange(point_count) * arc_length[-1] / point_count, arc_length, line)
            )
        return SignatureShape(
            ((np.concatenate(resampled_lines) - centre) / radius).astype(np.complex64),
            np.repeat(np.arange(len(resampled_lines)), [len(line) for line in resampled_lines]),
            complex(centre + origin),
            float(radius),
        )

    def select_points(self, point_mask: Mask) -> SignatureShape:
        """Return the renormalised shape of `point_mask`, which should select whole contours."""
        points = self.points[point_mask]
        centre = points.mean()
        radius = max(1 / self.radius, float(np.sqrt(np.mean(np.abs(points - centre) ** 2))))
        contour_indices = np.unique(self.contour_indices[point_mask], return_inverse=True)[1]
        pixel_centre = self.centre + complex(centre) * self.radius
        return SignatureShape(
            (points - centre) / np.float32(radius),
            contour_indices,
            pixel_centre,
            radius * self.radius,
        )

    @property
    def pixel_points(self) -> Array:
        """Points in pixels of the source ink."""
        return self.points * self.radius + self.centre

    @cached_property
    def _contour_ranges(self) -> tuple[Array, Array]:
        counts = np.bincount(self.contour_indices)
        return (counts.cumsum() - counts)[self.contour_indices], counts[self.contour_indices]

    @cached_property
    def point_spacing(self) -> float:
        """Distance between adjacent points, in radii."""
        return max(1e-3, float(np.median(np.abs(np.diff(self.points)))))

    @property
    def path_length(self) -> float:
        """Visible pen path length in radii: half the contour length, as a stroke has two edges."""
        return len(self.points) * self.point_spacing / 2

    def get_offset_points(self, indices: Array, offsets: Array) -> Array:
        """Return the points (indices, offsets) at `offsets` radii along the contour from
        `indices`.
        """
        start, count = (values[indices, None] for values in self._contour_ranges)
        steps = np.round(offsets / self.point_spacing).astype(int)
        return self.points[start + (indices[:, None] - start + steps) % count]

    @cached_property
    def tangents(self) -> Array:
        """Unit tangent of the contour at each point."""
        ends = self.get_offset_points(
            np.arange(len(self.points)), np.array([-self.point_spacing, self.point_spacing])
        )
        chords = ends[:, 1] - ends[:, 0]
        return chords / (np.abs(chords) + 1e-9)

    def sample_indices(self, count: int) -> Array:
        """Return `count` evenly spaced point indices."""
        return ((np.arange(count) + 0.5) * len(self.points) / count).astype(int)

    @cached_property
    def unit(self) -> float:
        """Geometric mean of the standard deviations along both principal axes, in radii.

        It tracks letter size more closely than the radius, which grows with the length of the name.
        """
        elongation = min(0.998, abs(complex(np.mean(self.points**2))))
        return ((1 - elongation**2) / 4) ** 0.25

    def compute_turning_angles(self, chord_length: float, count: int) -> Array:
        """Return angles (points, count) between successive chords of `chord_length` radii."""
        distances = (np.arange(count + 2) - count // 2) * max(
            1, round(chord_length / self.point_spacing)
        )
        chords = np.diff(
            self.get_offset_points(
                np.arange(0, len(self.points), 2), distances * self.point_spacing
            )
        )
        return np.angle(chords[:, 1:] * chords[:, :-1].conj())

    @cached_property
    def complexity(self) -> float:
        """Total absolute turning in half turns: a loop counts 2, and a sharp corner 1."""
        chord_steps = max(2, round(0.08 * self.unit / self.point_spacing))
        return float(
            np.abs(self.compute_turning_angles(chord_steps * self.point_spacing, 1)).sum()
            / chord_steps
            / np.pi
        )

    def compute_roughness(self, unit: float) -> float:
        """Return the change in curvature within about 1/7 of `unit`, in radians.

        This is the median over points away from corners. It is higher for slow, drawn lines than
        for fluent ones.
        """
        angles = self.compute_turning_angles(0.15 * unit, 2)
        changes = np.abs(np.diff(angles))[np.abs(angles).max(axis=1) < 0.7]
        return float(np.median(changes)) + 1e-3 if len(changes) else 0.5

    @cached_property
    def harmonics(self) -> Array:
        """Polar histogram of stroke positions and directions, as Fourier series in the angle."""
        angle = np.angle(self.points)
        ring, ring_fraction = np.divmod((np.abs(self.points) * 2.5).clip(0, _RING_COUNT - 1.01), 1)
        cell = (
            ring.astype(int) * _ANGLE_BIN_COUNT
            + (angle * _ANGLE_BIN_COUNT / (2 * np.pi) // 1).astype(int) % _ANGLE_BIN_COUNT
        )
        direction = 1.4 * (self.tangents * np.exp(-1j * angle)) ** 2
        histograms = [
            np.bincount(cell, value * (1 - ring_fraction), _RING_COUNT * _ANGLE_BIN_COUNT)
            + np.bincount(
                cell + _ANGLE_BIN_COUNT, value * ring_fraction, _RING_COUNT * _ANGLE_BIN_COUNT
            )
            for value in (1, direction.real, direction.imag)
        ]
        series = np.fft.rfft(np.reshape(histograms, (-1, _ANGLE_BIN_COUNT)))[
            :, : 3 * _HARMONIC_COUNT
        ]
        series *= np.exp(-((np.arange(3 * _HARMONIC_COUNT) / _HARMONIC_COUNT) ** 2) / 2)
        series[:, 0] = 0
        return series / (np.linalg.norm(series) + 1e-9)


def correlate_rotations(harmonics: Array, target: Array) -> Array:
    """Return the correlation of `harmonics` with `target` at each rotation from 0 to 359°."""
    return np.fft.irfft((target * harmonics.conj()).sum(axis=0), 360) * 180


def _extract_centre_lines(ink: Mask) -> list[Array]:
    """Return each contour offset to its stroke's centre, with the first point repeated last."""
    padded = np.pad(ink, _BORDER_PX)
    closed_ink = (
        cv2.GaussianBlur(padded.astype(np.float32), (0, 0), _BLUR_SIGMA_PX) > _BLUR_THRESHOLD
    ) | padded
    contours, _ = cv2.findContours(closed_ink.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    long_contours = [contour for contour in contours if len(contour) >= _MIN_CONTOUR_LENGTH_PX] or [
        max(contours, key=len)
    ]
    kernel = cv2.getGaussianKernel(9, _SMOOTHING_SIGMA_PX).ravel()
    lines = []
    for contour in long_contours:
        points = contour[:, 0] @ np.array([1, 1j]) + (0.5 - _BORDER_PX) * (1 + 1j)
        lines.append(
            np.convolve(points[np.arange(-6, len(points) + 7) % len(points)], kernel, "valid")
        )
    total_length = sum(np.abs(np.diff(line[2:-2])).sum() for line in lines) + 1
    inward_offset = np.clip(
        (2 * np.count_nonzero(closed_ink) / total_length - _RESIDUAL_WIDTH_PX) / 2,
        0,
        total_length / 8,
    )
    chords = (line[4:] - line[:-4] for line in lines)
    return [
        line[2:-2] - 1j * inward_offset * chord / (np.abs(chord) + 0.3)
        for line, chord in zip(lines, chords, strict=True)
    ]
