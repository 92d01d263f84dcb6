"""Signature measurements that an examiner can verify visually."""

from dataclasses import dataclass

import numpy as np

from workbench.core.identification.methods.signature.centerlines import SignatureShape
from workbench.core.identification.methods.signature.matching import SignatureMatcher

# Width and height exclude this percentage of the points at each end, such as a hairline's tip.
_TRIM_PERCENT = 1
# Only strokes steeper than this angle to the baseline contribute to the slant.
_MIN_SLANT_STROKE_ANGLE_RAD = np.radians(30)


@dataclass(frozen=True)
class SignatureMeasurements:
    """Size, slant, baseline angle and line roughness of one signature."""

    width: float
    height: float
    """Perpendicular to the baseline, in pixels of the ink; `width` is parallel to it."""
    slant: float
    """Angle of the steep strokes from upright on the baseline, in degrees; positive is right."""
    baseline_angle: float
    """In degrees; positive if the baseline rises to the right."""
    roughness: float
    """Result of `SignatureShape.compute_roughness`, in degrees."""

    @property
    def aspect_ratio(self) -> float:
        return self.width / self.height


def measure_signature(shape: SignatureShape, matcher: SignatureMatcher) -> SignatureMeasurements:
    """Measure `shape` along the known signatures' principal axis, mapped onto it.

    A signature's own principal axis would vary with each flourish.
    """
    second_moment = sum(
        np.mean(known_shape.points**2) * np.exp(2j * matcher.estimate_rotation(known_shape))
        for known_shape in matcher.shapes
    )
    angle = (
        float(
            np.angle(np.exp(1j * (np.angle(second_moment) - 2 * matcher.estimate_rotation(shape))))
        )
        / 2
    )
    deskewed_points = shape.points * np.exp(-1j * angle) * shape.radius
    width, height = (
        np.ptp(np.percentile(coordinates, (_TRIM_PERCENT, 100 - _TRIM_PERCENT)))
        for coordinates in (deskewed_points.real, deskewed_points.imag)
    )
    directions = -np.angle(shape.tangents * np.exp(-1j * angle)) % np.pi
    steep_directions = directions[
        np.abs(directions - np.pi / 2) < np.pi / 2 - _MIN_SLANT_STROKE_ANGLE_RAD
    ]
    return SignatureMeasurements(
        max(float(width), 1),
        max(float(height), 1),
        90 - float(np.degrees(np.median(steep_directions))) if len(steep_directions) else 0,
        -float(np.degrees(angle)),
        float(np.degrees(shape.compute_roughness(matcher.unit))),
    )
