"""Word segmentation of lines, with a gap threshold adapted to each page."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.imaging.components import ConnectedComponents, create_mask_from_points
from workbench.core.segmentation.layout import Word
from workbench.core.segmentation.tables import find_cell_borders
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box

# Lengths are multiples of the letter size. Gaps are measured in horizontal bands of this height,
# with this many bands above and below the line centre.
_BAND_HEIGHT, _BANDS_PER_SIDE = 0.125, 10
# A component outside the core zone, or smaller than this size, is a dot or an accent.
_CORE_HALF_HEIGHT, _MAX_DOT_SIZE = 0.3, 0.22
# A component that starts this far below the centre and is at most this size is a comma or full
# stop.
_MIN_COMMA_OFFSET, _MAX_COMMA_SIZE = 0.12, 0.7
# The next five constants were tuned on IAM's `fit` writers. A gap is the weighted mean of
# `core_gaps` and `min_distances`.
_CORE_GAP_WEIGHT = 0.5
# Prior mean gaps within and between words, and the prior's weight as a number of gaps.
_PRIOR_GAPS, _PRIOR_COUNT = (0.15, 0.9), 3
# Position of the threshold between the two mean gaps, and the width at which gaps are clipped.
_THRESHOLD_FRACTION, _MAX_GAP = 0.36, 2.5
_SHEAR_CANDIDATES = np.linspace(-0.6, 1.2, 13)
_NO_INK_X = 1e4


@dataclass(frozen=True, eq=False)
class LinePixels:
    """The ink pixels of one line, as parallel arrays."""

    x: Array
    y: Array
    component: Array
    vertical_offset: Array
    """Distance below the line centre, in multiples of the letter size."""


@dataclass(frozen=True, eq=False)
class _LineGaps:
    """A line's deslanted components, with its letters in order and the gaps between them."""

    components: ConnectedComponents
    centre_x: Array
    letter_indices: Array
    left: Array
    right: Array
    core_gaps: Array
    """Width of the ink-free vertical band in the core zone, per gap."""
    min_distances: Array
    """Shortest Euclidean distance from ink to ink, per gap."""


def find_words(
    rows: Sequence[LinePixels], letter_size: float, form_classes: Pixels | None
) -> list[tuple[Word, ...]]:
    """Split each line's pixels into words, at gaps above a threshold estimated for the page.

    A word also ends at the border of a table's cell in `form_classes`, a `PixelClass` image.
    """
    shear = _estimate_shear(rows, letter_size)
    lines = [_measure_gaps(row, letter_size, shear) for row in rows]
    return [
        _group_into_words(row, line, is_word_gap | _find_cell_gaps(line, letter_size, form_classes))
        for row, line, is_word_gap in zip(rows, lines, _classify_gaps(lines), strict=True)
    ]


def _find_cell_gaps(line: _LineGaps, letter_size: float, form_classes: Pixels | None) -> Array:
    components = line.components
    borders = find_cell_borders(form_classes, float(components.y.mean()), letter_size)
    if not len(borders):
        return np.zeros(len(line.core_gaps), bool)
    letter_x = components.reduce_mean(components.x)[line.letter_indices]
    return np.diff(np.searchsorted(borders, letter_x)) > 0


def _classify_gaps(lines: Sequence[_LineGaps]) -> list[Array]:
    gaps = [
        _CORE_GAP_WEIGHT * line.core_gaps + (1 - _CORE_GAP_WEIGHT) * line.min_distances
        for line in lines
    ]
    threshold = _estimate_gap_threshold(np.concatenate(gaps))
    return [gap > threshold for gap in gaps]


def _estimate_gap_threshold(gaps: Array) -> float:
    """Estimate the word gap threshold by two-means clustering, shrunk towards `_PRIOR_GAPS`."""
    gaps = gaps.clip(0, _MAX_GAP)
    intra_word_mean, inter_word_mean = _PRIOR_GAPS
    for _ in range(8):
        threshold = intra_word_mean + _THRESHOLD_FRACTION * (inter_word_mean - intra_word_mean)
        intra_word_mean, inter_word_mean = (
            (cluster.sum() + _PRIOR_COUNT * prior) / (len(cluster) + _PRIOR_COUNT)
            for cluster, prior in zip(
                (gaps[gaps <= threshold], gaps[gaps > threshold]), _PRIOR_GAPS, strict=True
            )
        )
    return threshold


def _estimate_shear(rows: Sequence[LinePixels], letter_size: float) -> float:
    """Return the shear that maximizes the energy of the ink's vertical projection."""
    scores = np.zeros(len(_SHEAR_CANDIDATES))
    for row in rows[:: 1 + len(rows) // 6]:
        deslanted_x = (
            (row.x[::5] + _SHEAR_CANDIDATES[:, None] * row.vertical_offset[::5] * letter_size)
            * 16
            / letter_size
        )
        for index, columns in enumerate((deslanted_x - deslanted_x.min()).astype(np.int32)):
            scores[index] += (np.bincount(columns).astype(float) ** 2).sum()
    return float(_SHEAR_CANDIDATES[scores.argmax()])


def _measure_gaps(row: LinePixels, letter_size: float, shear: float) -> _LineGaps:
    is_present = np.bincount(row.component) > 0
    components = ConnectedComponents(
        row.x, row.y, (np.cumsum(is_present) - 1)[row.component], row.x, int(is_present.sum())
    )
    deslanted_x = (row.x / letter_size + shear * row.vertical_offset).astype(np.float32)
    band = (
        (row.vertical_offset / _BAND_HEIGHT + _BANDS_PER_SIDE)
        .clip(0, 2 * _BANDS_PER_SIDE - 1)
        .astype(np.int32)
    )
    lefts = np.full((components.count, 2 * _BANDS_PER_SIDE), _NO_INK_X, np.float32)
    rights = -lefts
    flat_indices = components.labels * (2 * _BANDS_PER_SIDE) + band
    np.minimum.at(lefts.ravel(), flat_indices, deslanted_x)
    np.maximum.at(rights.ravel(), flat_indices, deslanted_x)
    band_offsets = (np.arange(2 * _BANDS_PER_SIDE) + 0.5 - _BANDS_PER_SIDE) * _BAND_HEIGHT
    is_core = np.abs(band_offsets) < _CORE_HALF_HEIGHT + _BAND_HEIGHT / 2
    left, right = lefts[:, is_core].min(axis=1), rights[:, is_core].max(axis=1)
    extent = np.maximum(components.width, components.height) / letter_size
    is_comma = (components.reduce_min(row.vertical_offset) > _MIN_COMMA_OFFSET) & (
        extent < _MAX_COMMA_SIZE
    )
    is_letter = (left < _NO_INK_X) & (extent > _MAX_DOT_SIZE) & ~is_comma
    letter_indices = np.flatnonzero(is_letter)
    letter_indices = letter_indices[np.argsort((left + right)[letter_indices])]
    gap_starts = np.maximum.accumulate(rights[letter_indices])[:-1]
    gap_ends = np.minimum.accumulate(lefts[letter_indices][::-1])[::-1][1:]
    core_gaps = gap_ends[:, is_core].min(axis=1) - gap_starts[:, is_core].max(axis=1)
    dx = np.maximum(gap_ends[:, None] - gap_starts[:, :, None], 0)
    min_distances = np.sqrt((dx**2 + (band_offsets - band_offsets[:, None]) ** 2).min(axis=(1, 2)))
    return _LineGaps(
        components,
        components.reduce_mean(deslanted_x),
        letter_indices,
        left[letter_indices],
        right[letter_indices],
        core_gaps,
        min_distances,
    )


def _group_into_words(row: LinePixels, line: _LineGaps, is_word_gap: Array) -> tuple[Word, ...]:
    word_indices = np.zeros(line.components.count, np.int16)
    if len(line.letter_indices):
        letter_word_indices = np.concatenate([[0], np.cumsum(is_word_gap)])
        centre_x = line.centre_x[:, None]
        word_indices[:] = letter_word_indices[
            np.maximum(line.left - centre_x, centre_x - line.right).argmin(axis=1)
        ]
        word_indices[line.letter_indices] = letter_word_indices
    pixel_word_indices = word_indices[line.components.labels]
    order = np.argsort(pixel_word_indices, kind="stable")
    pixel_groups = np.split(order, np.cumsum(np.bincount(pixel_word_indices))[:-1])
    words = [
        _create_word(row.x[indices], row.y[indices]) for indices in pixel_groups if len(indices)
    ]
    return tuple(sorted(words, key=lambda word: word.box.x + word.box.right))


def _create_word(x: Array, y: Array) -> Word:
    left, top = int(x.min()), int(y.min())
    ink = create_mask_from_points(x - left, y - top)
    return Word(Box(left, top, *ink.shape[::-1]), ink)
