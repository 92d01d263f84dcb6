"""Adaptive estimation of the darkness threshold between background and ink."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.imaging.components import take_pixels
from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box

PointSampler = Callable[[Array, Array], Array]

TILE_SIZE_PX = 16
"""Ink darkness is sampled as the maximum in each tile of this size (1.4 mm)."""
# Lower bound of the threshold. A stroke is at least 1.5 times as dark.
_MIN_THRESHOLD = 10
# Paper grain is this percentile of the background peaks within this radius of the writing.
_GRAIN_RADIUS_TILES, _GRAIN_PERCENTILE = 4, 25
# Grain stays below this multiple of that percentile.
_GRAIN_FACTOR = 1.3
# A stroke's edge is at half its peak darkness. The threshold is lower to keep hairlines connected,
# and loses them above the second fraction.
_THRESHOLD_FRACTION, _MAX_HAIRLINE_THRESHOLD_FRACTION = 0.38, 0.55
# If a pattern covers this fraction of the tiles around the writing, the threshold is raised to this
# factor above it, unless that exceeds this fraction of the pen's darkness.
_MIN_PATTERN_TILE_FRACTION, _PATTERN_FACTOR, _MAX_PATTERN_THRESHOLD_FRACTION = 0.3, 1.15, 0.62
# Upper bound of the threshold that paper grain can impose.
_MAX_NOISE_FLOOR = 128
# Handwriting below this fraction of the page's typical darkness is in a paler pen or under glare.
_MAX_PALE_RATIO = 0.72
# It gets its own threshold where it fills this many adjacent tiles, about a word. A tile
# that the page's threshold would leave blank has this weight, so that one letter is enough.
_MIN_PALE_TILES, _BLANK_TILE_WEIGHT = 25, 8
# Writing below this fraction of the pen's darkness may be show-through. Mirrored letters are not
# upright, so it needs these mean log odds of being upright, and this fraction of the pen's.
_MAX_SHOW_THROUGH_RATIO, _MIN_UPRIGHT_LOG_ODDS, _MIN_UPRIGHT_RATIO = 0.42, 3.0, 0.85
# A pale region's threshold extends this far, to reach pale strokes that are beside dark ones.
_PALE_MARGIN_TILES = 2
# A stroke's blurred edge lies within a window of this size around its darkest pixel.
_STROKE_WINDOW_PX = 7
# A mark this many times as dark as the noise floor is visible.
_VISIBILITY_FACTOR = 2.5


@dataclass(frozen=True, eq=False)
class InkThreshold:
    """A page's darkness threshold, which is lowered around pale handwriting."""

    level: int
    grain: float
    """Darkness of the paper's texture around the writing."""
    tile_factors: Array | None = None
    """Per-tile multiplier of `level`, or None if the page has no pale handwriting."""
    is_noise_limited: bool = False
    """Whether the paper's texture forces the threshold too high for thin strokes."""

    def binarize(self, darkness: Pixels) -> Mask:
        """Return the mask of the pixels of `darkness` at or above the local threshold."""
        mask = cv2.threshold(darkness, self.level - 1, 1, cv2.THRESH_BINARY)[1].view(bool)
        if self.tile_factors is None:
            return mask
        is_pale = self.tile_factors < 1
        for x, y, width, height, _ in cv2.connectedComponentsWithStats(is_pale.view(np.uint8))[2][
            1:
        ]:
            factors = self.tile_factors[y : y + height, x : x + width]
            pixels = Box(*(TILE_SIZE_PX * side for side in (x, y, width, height))).slices
            region = darkness[pixels]
            levels = np.ceil(self.level * factors).astype(np.uint8)
            levels = levels.repeat(TILE_SIZE_PX, axis=0).repeat(TILE_SIZE_PX, axis=1)
            stroke_peaks = cv2.dilate(region, np.ones((_STROKE_WINDOW_PX, _STROKE_WINDOW_PX)))
            mask[pixels] |= (region >= levels[: len(region), : region.shape[1]]) & (
                region >= cv2.convertScaleAbs(stroke_peaks, alpha=_THRESHOLD_FRACTION)
            )
        return mask

    def find_faint_marks(self, darkness: Pixels, foreground: Mask) -> Mask:
        """Return the visible pixels of `darkness` that are not in or beside `foreground`."""
        visible_level = _VISIBILITY_FACTOR * _compute_noise_floor(self.grain)
        window = np.ones((_STROKE_WINDOW_PX, _STROKE_WINDOW_PX))
        is_visible = cv2.threshold(darkness, visible_level, 1, cv2.THRESH_BINARY)[1]
        return cv2.subtract(is_visible, cv2.dilate(foreground.view(np.uint8), window)).view(bool)

    def sample_normalized_darkness(self, darkness: Pixels, x: Array, y: Array) -> Array:
        """Return `darkness` at (`x`, `y`), divided by the local tile factor."""
        values = take_pixels(darkness, x, y)
        return (
            values
            if self.tile_factors is None
            else values / take_pixels(self.tile_factors, x // TILE_SIZE_PX, y // TILE_SIZE_PX)
        )


def compute_tile_peaks(darkness: Pixels, is_handwriting: Mask) -> tuple[Pixels, Pixels]:
    """Return the per-tile maximum darkness of the handwriting and of all other pixels."""
    handwriting_maxima, background_maxima = np.zeros(
        (2, -(-len(darkness) // TILE_SIZE_PX), darkness.shape[1]), np.uint8
    )
    for row, top in enumerate(range(0, len(darkness), TILE_SIZE_PX)):
        band, mask = darkness[top : top + TILE_SIZE_PX], is_handwriting[top : top + TILE_SIZE_PX]
        if mask.any():
            handwriting_band = band * mask.view(np.uint8)
            handwriting_band.max(axis=0, out=handwriting_maxima[row])
            band = band - handwriting_band
        band.max(axis=0, out=background_maxima[row])
    handwriting_peaks, background_peaks = (
        cv2.dilate(maxima, np.ones((1, TILE_SIZE_PX)), anchor=(0, 0))[:, ::TILE_SIZE_PX].copy()
        for maxima in (handwriting_maxima, background_maxima)
    )
    return handwriting_peaks, background_peaks


def estimate_threshold(
    darkness: Pixels, is_handwriting: Mask, sample_upright_log_odds: PointSampler
) -> InkThreshold:
    """Estimate the threshold from the `is_handwriting` pixels, or all if there are none.

    `sample_upright_log_odds(x, y)` returns the log odds that the letters there are upright.
    """
    peaks, background_peaks = compute_tile_peaks(darkness, is_handwriting)
    if not (peaks > _MIN_THRESHOLD).any():
        peaks = background_peaks
    is_near_writing = (
        cv2.dilate(peaks, np.ones((2 * _GRAIN_RADIUS_TILES + 1, 2 * _GRAIN_RADIUS_TILES + 1)))
        >= peaks.max() // 2
    )
    grain = float(np.percentile(background_peaks[is_near_writing], _GRAIN_PERCENTILE))
    noise_floor = _compute_noise_floor(grain)
    ink_peaks = peaks[peaks > noise_floor + _MIN_THRESHOLD / 2]
    if not len(ink_peaks):
        return InkThreshold(round(noise_floor + _MIN_THRESHOLD / 2), grain)
    # Show-through and tiles that barely touch a stroke are faint, so the darker Otsu class is used.
    otsu_threshold, _ = cv2.threshold(ink_peaks, 0, 255, cv2.THRESH_OTSU)
    dark_peaks, faint_peaks = (
        ink_peaks[ink_peaks > otsu_threshold],
        ink_peaks[ink_peaks <= otsu_threshold],
    )
    if (
        len(faint_peaks)
        and len(dark_peaks) > len(ink_peaks) / 5
        and np.median(faint_peaks) < 0.5 * np.median(dark_peaks)
    ):
        ink_peaks = dark_peaks
    level = round(max(noise_floor, _THRESHOLD_FRACTION * float(np.median(ink_peaks))))
    pattern_peaks = background_peaks[is_near_writing & (background_peaks > level)]
    if len(pattern_peaks) > _MIN_PATTERN_TILE_FRACTION * is_near_writing.sum():
        pattern_level = round(_PATTERN_FACTOR * float(np.median(pattern_peaks)))
        level = (
            pattern_level
            if pattern_level < _MAX_PATTERN_THRESHOLD_FRACTION * np.median(ink_peaks)
            else level
        )
    is_noise_limited = level > max(
        _MIN_THRESHOLD, _MAX_HAIRLINE_THRESHOLD_FRACTION * np.median(ink_peaks)
    )
    tile_factors = _compute_tile_factors(peaks, level, noise_floor, sample_upright_log_odds)
    return InkThreshold(level, grain, tile_factors, bool(is_noise_limited))


def _compute_noise_floor(grain: float) -> float:
    return min(max(_MIN_THRESHOLD, _GRAIN_FACTOR * grain), _MAX_NOISE_FLOOR)


def _compute_tile_factors(
    peaks: Pixels, level: int, noise_floor: float, sample_upright_log_odds: PointSampler
) -> Array | None:
    """Return each tile's darkness relative to the page's pen where it is pale, otherwise 1."""
    local_peaks = cv2.dilate(peaks, np.ones((3, 3)))
    ratios = local_peaks / np.float32(np.median(local_peaks[peaks >= level]))
    is_pale = (ratios < _MAX_PALE_RATIO) & (local_peaks > noise_floor + _MIN_THRESHOLD / 2)
    is_faint = is_pale & (ratios < _MAX_SHOW_THROUGH_RATIO)
    has_stroke = peaks > local_peaks // 2
    if (is_faint & has_stroke).any():
        faint_log_odds, pen_log_odds = (
            sample_upright_log_odds(*(np.argwhere(tiles).T[::-1] + 0.5) * TILE_SIZE_PX).mean()
            for tiles in (is_faint & has_stroke, peaks >= level)
        )
        if faint_log_odds < max(_MIN_UPRIGHT_LOG_ODDS, _MIN_UPRIGHT_RATIO * pen_log_odds):
            is_pale &= ~is_faint
    _, region_labels = cv2.connectedComponents(is_pale.view(np.uint8))
    has_ink = is_pale & has_stroke
    weights = has_ink * np.where(peaks < level, _BLANK_TILE_WEIGHT, 1)
    region_weights = np.bincount(region_labels.ravel(), weights.ravel())
    has_ink &= (region_weights >= _MIN_PALE_TILES)[region_labels]
    if not has_ink.any():
        return None
    window = (2 * _PALE_MARGIN_TILES + 1,) * 2
    ratio_sums, counts = (
        cv2.boxFilter(image, cv2.CV_32F, window, normalize=False)
        for image in (ratios * has_ink, has_ink.view(np.uint8))
    )
    factors = np.divide(ratio_sums, counts, out=np.ones_like(counts), where=counts > 0)
    return factors.clip(min=noise_floor / level)
