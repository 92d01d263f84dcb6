"""Estimation of slant, baseline slope and the upper, middle and lower writing zones."""

from dataclasses import dataclass

import numpy as np

from workbench.core.utils.arrays import Array, Mask

# Beyond 60 degrees a stroke is a connector between letters, not a downstroke.
_SLANT_CANDIDATES_DEG = np.arange(-60, 61, 3.0)
# The page is already deskewed, so line slopes are small.
_SLOPE_CANDIDATES_DEG = np.arange(-8, 8.1, 0.5)
# Width / height. In one or two words, descenders affect the slope more than the baseline does.
_MIN_ASPECT_RATIO_FOR_SLOPE = 4
# Enough ink pixels to estimate an angle to within 1 degree.
_MAX_SAMPLE_POINTS = 6000
# Fraction of ink (dots and specks) allowed above the upper zone or below the lower zone.
_OUTLIER_FRACTION = 0.003


@dataclass(frozen=True)
class WritingZones:
    """Four parallel zone boundaries, each as its y at the image's left edge, in pixels."""

    top: float
    midline: float
    """Top of the x-height letters."""
    baseline: float
    """Bottom of the x-height letters."""
    bottom: float
    slope: float | None
    """In degrees, positive if the line rises to the right. None if the line is too short."""

    def compute_y_offset(self, x: float) -> float:
        """Return the downward offset of the zone boundaries at `x`, relative to x = 0."""
        return float(-x * np.tan(np.radians(self.slope or 0)))


def estimate_slant(ink: Mask) -> float:
    """Return the slant in degrees from vertical, positive to the right.

    Uses the sheared projection profile: the result is the angle a that maximises the sum of squares
    of the histogram of x + y tan(a) over the ink pixels.
    """
    y, x = _sample_ink_points(ink)
    return _find_best_shear_angle(x, y, _SLANT_CANDIDATES_DEG)


def find_zones(ink: Mask) -> WritingZones:
    """Find the zones; the middle zone is the band with the most stroke crossings per row.

    Counting crossings instead of ink pixels makes a t-bar or an underline count only once.
    """
    stroke_starts = ink.copy()
    stroke_starts[:, 1:] &= ~ink[:, :-1]
    y, x = np.nonzero(stroke_starts)
    slope = None
    if ink.shape[1] >= _MIN_ASPECT_RATIO_FOR_SLOPE * ink.shape[0]:
        slope = _find_best_shear_angle(y, x, _SLOPE_CANDIDATES_DEG)
    deskewed_y = np.rint(y + x * np.tan(np.radians(slope or 0))).astype(int)
    midline, baseline = (
        _find_densest_band(np.bincount(deskewed_y - deskewed_y.min())) + deskewed_y.min()
    )
    top, bottom = np.quantile(deskewed_y, [_OUTLIER_FRACTION, 1 - _OUTLIER_FRACTION])
    return WritingZones(
        float(min(top, midline)),
        float(midline),
        float(baseline),
        float(max(bottom + 1, baseline)),
        slope,
    )


def _find_densest_band(crossings: Array) -> Array:
    """Return [start, stop) of the rows with the largest total excess over half the peak."""
    peak = np.convolve(crossings, np.ones(5)).max() / min(5, len(crossings))
    excess = np.concatenate([[0], np.cumsum(crossings - peak / 2)])
    stop = np.argmax(excess - np.minimum.accumulate(excess))
    return np.array([np.argmin(excess[:stop]), stop])


def _sample_ink_points(ink: Mask) -> tuple[Array, Array]:
    """Return the (y, x) coordinates of all ink pixels in evenly spaced rows."""
    step = 1 + np.count_nonzero(ink) // _MAX_SAMPLE_POINTS
    rows = np.flatnonzero(ink.any(axis=1))[::step]
    y, x = np.nonzero(ink[rows])
    return rows[y], x


def _find_best_shear_angle(position: Array, orthogonal_position: Array, angles: Array) -> float:
    """Return the angle, in degrees, that gives the sharpest projection profile.

    The profile is the histogram of `position + orthogonal_position * tan(angle)`. The best of
    `angles` is refined by parabolic interpolation.
    """
    shifts = np.tan(np.radians(angles))[:, None] * np.arange(orthogonal_position.max() + 1)
    shifts = np.rint(shifts - shifts.min()).astype(np.int32)
    bin_count = position.max() + shifts.max() + 2
    sheared = (shifts + bin_count * np.arange(len(angles))[:, None])[
        :, orthogonal_position
    ] + position
    histograms = np.bincount(sheared.ravel(), minlength=bin_count * len(angles)).reshape(
        -1, bin_count
    )
    # Rounding blurs the histogram at every angle except 0. Smoothing all of them removes that bias.
    sharpness = np.square(histograms[:, 1:] + histograms[:, :-1]).sum(axis=1).astype(float)
    best_index = int(np.lexsort((np.abs(angles), -sharpness))[0])
    if best_index in (0, len(angles) - 1):
        return float(angles[best_index])
    previous_score, peak_score, next_score = sharpness[best_index - 1 : best_index + 2]
    subsample_offset = (next_score - previous_score) / (
        2 * (2 * peak_score - previous_score - next_score) or 1
    )
    return float(angles[best_index] + subsample_offset * (angles[1] - angles[0]))
