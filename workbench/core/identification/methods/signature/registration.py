"""Registration of two shapes by rotation, translation and optional scaling.

Initial estimates come from global shape correlation and from SIFT keypoints, which are robust to
cropping. Each is refined by iterative closest point (ICP) with point-to-line distances (Chen and
Medioni).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from workbench.core.identification.methods.signature.centerlines import (
    SignatureShape,
    correlate_rotations,
)
from workbench.core.utils.arrays import Array

_PROBE_COUNT, _TARGET_COUNT = 100, 500
# Distance tolerance of each ICP iteration, in units of the fixed shape.
_ICP_TOLERANCES_UNITS = (0.16, 0.11, 0.08, 0.06, 0.045)
# A direction difference of this angle is weighted like a distance of one tolerance.
_ANGLE_TOLERANCE_RAD = 0.35
# Keypoints are detected on the strokes rendered at this resolution.
_PIXELS_PER_UNIT, _BORDER_PX = 30, 16
_MIN_KEYPOINT_COUNT, _KEYPOINT_FIT_MARGIN = 4, 0.05
# A cropped part of a shape has at least this fraction of its radius.
_MIN_RADIUS_FRACTION = 0.25


@dataclass(frozen=True)
class Registration:
    """Maps pixel z of the moving ink to `factor` * z + `shift` in the fixed ink."""

    factor: complex
    shift: complex
    moving_overlap: float
    """Fraction (0 to 1) of the moving shape that lies on strokes of the fixed shape."""
    fixed_overlap: float
    """Fraction (0 to 1) of the fixed shape that the moving shape covers."""

    @property
    def rotation_degrees(self) -> float:
        """Clockwise rotation angle."""
        return float(np.degrees(np.angle(self.factor)))


def register_shapes(
    moving: SignatureShape, fixed: SignatureShape, *, scaling: bool = True
) -> Registration:
    """Return the transform of `moving` onto `fixed` that maximises their overlap."""
    fixed_scale = None if scaling else moving.radius / fixed.radius
    candidates = [
        _refine_transform(moving, fixed, *initial_transform, fixed_scale)
        for initial_transform in _estimate_initial_transforms(moving, fixed)
    ]
    # Keypoints may align a small part of dissimilar shapes by chance, so they must win by a margin.
    factor, shift, _ = (
        candidates[-1]
        if candidates[-1][2] > candidates[0][2] + _KEYPOINT_FIT_MARGIN
        else candidates[0]
    )
    tolerance = _ICP_TOLERANCES_UNITS[-1] * max(fixed.unit, moving.unit * abs(factor))
    moving_points, fixed_points = (
        _transform_points(_sample_points(moving, _TARGET_COUNT), factor, shift),
        _sample_points(fixed, _TARGET_COUNT),
    )
    overlaps = (
        float(_find_closest_points((probes[0][::2], probes[1][::2]), targets, tolerance)[2].mean())
        for probes, targets in ((moving_points, fixed_points), (fixed_points, moving_points))
    )
    pixel_factor = factor * fixed.radius / moving.radius
    pixel_shift = fixed.centre + shift * fixed.radius - pixel_factor * moving.centre
    return Registration(pixel_factor, pixel_shift, *overlaps)


def _estimate_initial_transforms(
    moving: SignatureShape, fixed: SignatureShape
) -> Iterator[tuple[complex, complex]]:
    angle = np.radians(correlate_rotations(moving.harmonics, fixed.harmonics).argmax())
    yield complex(np.exp(1j * angle)), 0
    (source_points, source_descriptors), (target_points, target_descriptors) = (
        detect_keypoints(moving),
        detect_keypoints(fixed),
    )
    if min(len(source_points), len(target_points)) < _MIN_KEYPOINT_COUNT:
        return
    cosines = source_descriptors @ target_descriptors.T
    best_indices = cosines.argmax(axis=1)
    is_mutual = cosines.argmax(axis=0)[best_indices] == np.arange(len(best_indices))
    if is_mutual.sum() < _MIN_KEYPOINT_COUNT:
        return
    matrix, inliers = cv2.estimateAffinePartial2D(
        source_points[is_mutual],
        target_points[best_indices[is_mutual]],
        ransacReprojThreshold=0.1 * fixed.unit,
        maxIters=300,
    )
    if matrix is not None and inliers.sum() >= _MIN_KEYPOINT_COUNT:
        factor = complex(*matrix[:, 0])
        if _MIN_RADIUS_FRACTION < abs(factor) < 1 / _MIN_RADIUS_FRACTION:
            yield factor, complex(*matrix[:, 2])


@lru_cache(maxsize=512)
def detect_keypoints(shape: SignatureShape) -> tuple[Array, Array]:
    """Return keypoints (n, 2) in shape coordinates, and their RootSIFT descriptors."""
    scale = _PIXELS_PER_UNIT / shape.unit
    origin = (
        complex(shape.points.real.min(), shape.points.imag.min()) - _BORDER_PX * (1 + 1j) / scale
    )
    points = (shape.points - origin) * scale
    image = np.zeros(
        (int(points.imag.max()) + _BORDER_PX, int(points.real.max()) + _BORDER_PX), np.uint8
    )
    vertices = (points.view(np.float32).reshape(-1, 2) * 16).astype(np.int32)
    contours = np.split(vertices, np.flatnonzero(np.diff(shape.contour_indices)) + 1)
    cv2.polylines(image, contours, True, 255, 2, cv2.LINE_AA, 4)
    keypoints, descriptors = cv2.SIFT_create(200, edgeThreshold=20).detectAndCompute(image, None)
    if not keypoints:
        return np.zeros((0, 2)), np.zeros((0, 128))
    coordinates = np.array([keypoint.pt for keypoint in keypoints]) / scale + (
        origin.real,
        origin.imag,
    )
    return coordinates.astype(np.float32), np.sqrt(
        descriptors / (descriptors.sum(axis=1, keepdims=True) + 1)
    )


def _refine_transform(
    moving: SignatureShape,
    fixed: SignatureShape,
    factor: complex,
    shift: complex,
    fixed_scale: float | None,
) -> tuple[complex, complex, float]:
    """Run ICP and return (factor, shift, fit quality); `fixed_scale` disables scale fitting."""
    probes, targets = _sample_points(moving, _PROBE_COUNT), _sample_points(fixed, _TARGET_COUNT)
    min_scale, max_scale = np.abs(factor) * np.array([0.9, 1.11])
    for tolerance in _ICP_TOLERANCES_UNITS:
        factor *= (fixed_scale or np.clip(abs(factor), min_scale, max_scale)) / abs(factor)
        transformed_probes = _transform_points(probes, factor, shift)
        normals, residuals, weights = _find_closest_points(
            transformed_probes, targets, tolerance * fixed.unit
        )
        # Derivative of the displacement along the match's normal for a small update (1 + a) z + b.
        projected_points = transformed_probes[0] * normals.conj()
        jacobian = np.array(
            [
                projected_points.real * (fixed_scale is None),
                -projected_points.imag,
                normals.real,
                normals.imag,
            ]
        )
        weighted_jacobian = jacobian * weights
        update = np.linalg.solve(
            weighted_jacobian @ jacobian.T + 1e-2 * np.eye(4), weighted_jacobian @ residuals
        )
        factor_update = 1 + complex(*update[:2])
        factor, shift = factor * factor_update, shift * factor_update + complex(*update[2:])
    factor *= (fixed_scale or abs(factor)) / abs(factor)
    return complex(factor), complex(shift), float(weights.mean())


_OrientedPoints = tuple[Array, Array]
"""Points and their unit tangents, as complex arrays."""


def _sample_points(shape: SignatureShape, count: int) -> _OrientedPoints:
    indices = shape.sample_indices(count)
    return shape.points[indices], shape.tangents[indices]


def _transform_points(
    oriented_points: _OrientedPoints, factor: complex, shift: complex
) -> _OrientedPoints:
    return oriented_points[0] * factor + shift, oriented_points[1] * (factor / abs(factor))


def _find_closest_points(
    probes: _OrientedPoints, targets: _OrientedPoints, tolerance: float
) -> tuple[Array, Array, Array]:
    """Return, per probe, its match's normal, the residual along it, and a weight from 0 to 1."""

    def build_search_rows(oriented_points: _OrientedPoints) -> Array:
        # Strokes are undirected, so angles are doubled. Points are sparse along a stroke, so
        # distance has less influence here than in the weight.
        features = np.column_stack(
            [
                oriented_points[0] / (1.5 * tolerance),
                oriented_points[1] ** 2 / (2 * _ANGLE_TOLERANCE_RAD),
            ]
        )
        return features.astype(np.complex64).view(np.float32)

    probe_rows, target_rows = build_search_rows(probes), build_search_rows(targets)
    probe_rows = np.hstack([probe_rows, np.ones_like(probe_rows[:, :1])])
    best_indices = (
        probe_rows
        @ np.vstack([target_rows.T, np.einsum("ij,ij->i", target_rows, target_rows) / -2])
    ).argmax(axis=1)
    tangents = targets[1][best_indices]
    offsets = (targets[0][best_indices] - probes[0]) * tangents.conj() / tolerance
    angle_errors = (probes[1] * tangents.conj()).imag / _ANGLE_TOLERANCE_RAD
    weights = np.exp(-(offsets.imag**2 + (offsets.real / 3) ** 2 + angle_errors**2) / 2)
    return 1j * tangents, offsets.imag * tolerance, weights
