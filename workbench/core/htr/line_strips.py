"""Normalization of text lines into network inputs: dewarped, deslanted and rescaled."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from workbench.core.segmentation.layout import Line
from workbench.core.utils.arrays import Array, Pixels

STRIP_HEIGHT = 32
"""Height of a strip, in strip pixels."""
SUPERSAMPLING = 2
"""A strip is rendered at this multiple of its size and then downsampled."""
# In strip pixels: letter size, distance between strokes, and blank margin at each end.
_TARGET_LETTER_SIZE, _TARGET_STROKE_PITCH, _MARGIN = 11.0, 5.5, 8
# The top and bottom rows sample this fraction farther out than a linear scale, to fit tall letters.
_EDGE_COMPRESSION = 0.45
# Maximum horizontal stretch or compression used to normalize the stroke pitch.
_MAX_STRETCH = 1.6
# A line is scaled by the page's letter size, clipped to within this factor of its own.
_MAX_LINE_SIZE_RATIO = 1.25
# Lower bound (0.7 mm, in working pixels) that limits the magnification of specks.
_MIN_LETTER_SIZE_PX = 8.0
# Smoothing sigma of the centre line, in letter sizes.
_SMOOTHING = 3.0
# OpenCV cannot remap an image of 32,767 columns or more.
_MAX_STRIP_WIDTH = 16_000
_SHEAR_CANDIDATES = np.linspace(-0.7, 1.4, 22)


@dataclass(frozen=True, eq=False)
class LineStrip:
    """A normalized line image, with the mapping back to working pixels."""

    supersampled: Pixels
    """White ink on black, at `SUPERSAMPLING` times the network's input size."""
    shear: float
    centre_points: Array
    """Shape (columns, 2): working pixel (x, y) on the line centre for each strip column."""

    @property
    def image(self) -> Array:
        return downsample_strip(self.supersampled)

    def columns_to_deslanted_x(self, columns: Array) -> Array:
        """Convert strip `columns` to `x + shear * y` in working pixels."""
        deslanted_x = np.maximum.accumulate(self.centre_points @ (1, self.shear))
        return np.interp(columns, np.arange(len(deslanted_x)), deslanted_x)

    def deslanted_x_to_columns(self, deslanted_x: Array) -> Array:
        """Invert `columns_to_deslanted_x`."""
        columns = np.arange(len(self.centre_points))
        return np.interp(deslanted_x, self.columns_to_deslanted_x(columns), columns)


@dataclass(frozen=True, eq=False)
class _LineGeometry:
    """A line's centre curve, measured on left stroke edges to be independent of pen width."""

    x: Array
    centre_y: Array
    """The y of the line centre at each `x`."""
    edge_x: Array
    edge_offset: Array
    """Distance of each left-edge pixel below the line centre."""


def normalize_lines(lines: Sequence[Line]) -> list[LineStrip]:
    """Return one strip per line, using a common shear and, within limits, a common scale."""
    geometries = [_fit_line_geometry(line) for line in lines]
    letter_size = _estimate_letter_size(
        np.concatenate([geometry.edge_offset for geometry in geometries])
    )
    shear = _estimate_shear(geometries, letter_size)
    stretch = (
        _TARGET_STROKE_PITCH
        / _TARGET_LETTER_SIZE
        * letter_size
        / _estimate_stroke_pitch(geometries, letter_size)
    )
    stretch = float(np.clip(stretch, 1 / _MAX_STRETCH, _MAX_STRETCH))
    strips = []
    for line, geometry in zip(lines, geometries, strict=True):
        line_letter_size = _estimate_letter_size(geometry.edge_offset)
        scale_y = (
            float(
                np.clip(
                    letter_size,
                    line_letter_size / _MAX_LINE_SIZE_RATIO,
                    line_letter_size * _MAX_LINE_SIZE_RATIO,
                )
            )
            / _TARGET_LETTER_SIZE
        )
        strips.append(_render_strip(line, geometry, shear, scale_y / stretch, scale_y))
    return strips


def downsample_strip(supersampled: Pixels) -> Array:
    """Downsample to the network's input size, with strokes scaled near 1 for any pen width."""
    downsampled = cv2.resize(
        supersampled, None, fx=1 / SUPERSAMPLING, fy=1 / SUPERSAMPLING, interpolation=cv2.INTER_AREA
    )
    image = downsampled.astype(np.float32)
    stroke_intensity = float((image * image).sum() / max(image.sum(), 1))
    return np.minimum(image * np.float32(0.8 / max(stroke_intensity, 1)), 1)


def _estimate_letter_size(edge_offsets: Array) -> float:
    """Estimate the x-height as 1.7 times the interquartile range of `edge_offsets`."""
    low, high = np.percentile(edge_offsets, (25, 75))
    return max(1.7 * float(high - low), _MIN_LETTER_SIZE_PX)


def _fit_line_geometry(line: Line) -> _LineGeometry:
    """Fit the line centre by iteratively reweighted kernel regression."""
    ink = np.pad(line.ink, ((0, 0), (1, 0)))
    y, x = np.nonzero(ink[:, 1:] & ~ink[:, :-1])
    letter_size = float(np.median([word.box.height for word in line.words])) / 2
    weights = np.ones(len(x))
    for _ in range(3):
        step = max(1, int(letter_size / 2))
        sums = np.stack([np.bincount(x // step, values) for values in (weights * y, weights)])
        total, count = gaussian_filter1d(sums, _SMOOTHING * letter_size / step, mode="constant")
        occupied_bins = np.flatnonzero(sums[1])
        centre_x, centre_y = (
            (occupied_bins + 0.5) * step,
            total[occupied_bins] / count[occupied_bins],
        )
        offsets = y - np.interp(x, centre_x, centre_y)
        letter_size = _estimate_letter_size(offsets)
        weights = 1 / (1 + (offsets / letter_size) ** 4)
    return _LineGeometry(centre_x + line.box.x, centre_y + line.box.y, x + line.box.x, offsets)


def _estimate_shear(geometries: Sequence[_LineGeometry], letter_size: float) -> float:
    """Return the shear that maximizes the energy of the edges' vertical projection."""
    scores = np.zeros(len(_SHEAR_CANDIDATES))
    for geometry in geometries[:: 1 + len(geometries) // 6]:
        deslanted_x = (
            (geometry.edge_x[::2] + _SHEAR_CANDIDATES[:, None] * geometry.edge_offset[::2])
            * 8
            / letter_size
        )
        for index, columns in enumerate((deslanted_x - deslanted_x.min()).astype(np.int32)):
            scores[index] += (np.bincount(columns).astype(float) ** 2).sum()
    return float(_SHEAR_CANDIDATES[gaussian_filter1d(scores, 1).argmax()])


def _estimate_stroke_pitch(geometries: Sequence[_LineGeometry], letter_size: float) -> float:
    """Return the median distance between strokes along the line centre, in working pixels."""
    pitches = [np.array([letter_size * _TARGET_STROKE_PITCH / _TARGET_LETTER_SIZE])]
    for geometry in geometries:
        for offset in (-0.15 * letter_size, 0, 0.15 * letter_size):
            distances = np.diff(
                np.sort(geometry.edge_x[np.abs(geometry.edge_offset - offset) <= 0.5])
            )
            pitches.append(distances[distances > 0.1 * letter_size])
    return float(np.median(np.concatenate(pitches)))


def _render_strip(
    line: Line, geometry: _LineGeometry, shear: float, scale_x: float, scale_y: float
) -> LineStrip:
    """Resample `line` as a strip; `scale_x` and `scale_y` are working pixels per strip pixel."""
    deslanted_x = geometry.edge_x + shear * geometry.edge_offset
    scale_x = max(scale_x, float(np.ptp(deslanted_x)) / _MAX_STRIP_WIDTH)
    start_x = deslanted_x.min() - _MARGIN * scale_x
    width = int((deslanted_x.max() - start_x) / scale_x) + _MARGIN + 2
    x = start_x + scale_x / SUPERSAMPLING * np.arange(width * SUPERSAMPLING)
    centre_y = np.interp(x, geometry.x, geometry.centre_y)
    rows = np.linspace(-1, 1, STRIP_HEIGHT * SUPERSAMPLING)[:, None]
    offsets = scale_y * STRIP_HEIGHT / 2 * (rows + _EDGE_COMPRESSION * rows**3)
    # Downsample by area first, because point sampling would miss thin strokes.
    box, zoom = line.box, min(1.0, SUPERSAMPLING / scale_y)
    resized_size = max(1, round(box.width * zoom)), max(1, round(box.height * zoom))
    ink = cv2.resize(line.ink * np.uint8(255), resized_size, interpolation=cv2.INTER_AREA)
    map_x = (x - shear * offsets - box.x + 0.5) * resized_size[0] / box.width - 0.5
    map_y = (centre_y + offsets - box.y + 0.5) * resized_size[1] / box.height - 0.5
    supersampled = cv2.remap(
        ink, map_x.astype(np.float32), map_y.astype(np.float32), cv2.INTER_LINEAR
    )
    return LineStrip(supersampled, shear, np.column_stack([x, centre_y])[::SUPERSAMPLING])
