"""Detection of a text that is written several times over, as request specimens often are.

The writing is cut into segments of about one letter, each described by its mass in every cluster.
A window of consecutive segments matches a later window if the same words recur. Matching against
the windows in reversed order gives the level that is reached by chance.
"""

import numpy as np

from workbench.core.embedding.text_amount import CONTOUR_LENGTH_PER_WORD_PX
from workbench.core.utils.arrays import Array

_SEGMENT_LENGTH_PX = 250
# A window is this many cells of this many segments: about two words.
_CELLS_PER_WINDOW = 4
_SEGMENTS_PER_CELL = 2
# About 100 words. A text with a longer period is not a short phrase.
_MAX_SEGMENT_COUNT = 400
# The order contrast is in standard deviations of cell similarity. A text is repeated above the
# first value plus the second over sqrt(window count). On CSAFE's fit writers, pages of prose gave
# up to 0.15, single sentences up to 0.45, and nine in ten repeated phrases 0.65 or more.
_MIN_ORDER_CONTRAST = 0.12
_ORDER_CONTRAST_MARGIN = 2.2
# A window recurs wherever it reaches this fraction of its best similarity.
_RECURRENCE_FRACTION = 0.7


def sum_segment_masses(assignments: Array, contour_length: float) -> Array:
    """Sum one line's soft `assignments` (clusters, descriptors) into (segments, clusters)."""
    descriptor_count = assignments.shape[1]
    segment_count = np.clip(round(contour_length / _SEGMENT_LENGTH_PX), 1, descriptor_count)
    starts = np.arange(segment_count) * descriptor_count // segment_count
    return np.add.reduceat(assignments, starts, axis=1).T


def estimate_repetition_period(segment_masses: Array) -> float:
    """Return the word count after which the text recurs, or infinity if it does not.

    `segment_masses` has shape (segments, clusters), in reading order.
    """
    masses = segment_masses[:_MAX_SEGMENT_COUNT]
    window_length = _CELLS_PER_WINDOW * _SEGMENTS_PER_CELL
    window_count = len(masses) - window_length + 1
    if window_count <= window_length + 1:
        return np.inf
    cells = np.sqrt(masses[:-1] + masses[1:])
    cells -= cells.mean(axis=0)
    cells /= np.linalg.norm(cells, axis=1, keepdims=True) + 1e-9
    similarities = cells @ cells.T
    cell_lags = np.abs(np.subtract.outer(range(len(cells)), range(len(cells))))
    lags = cell_lags[:window_count, :window_count]
    has_partner = lags.max(axis=1) >= window_length
    offsets = range(0, window_length, _SEGMENTS_PER_CELL)

    def match_windows(partner_offsets: range) -> Array:
        blocks = [
            similarities[row : row + window_count, column : column + window_count]
            for row, column in zip(offsets, partner_offsets, strict=True)
        ]
        return np.where(lags >= window_length, np.mean(blocks, axis=0), -1)[has_partner]

    forward, backward = match_windows(offsets), match_windows(offsets[::-1])
    best = forward.max(axis=1)
    chance_std = similarities[cell_lags >= _SEGMENTS_PER_CELL].std()
    min_contrast = _MIN_ORDER_CONTRAST + _ORDER_CONTRAST_MARGIN / np.sqrt(window_count)
    if np.median(best - backward.max(axis=1)) <= min_contrast * chance_std:
        return np.inf
    is_recurrence = forward >= np.minimum(best, _RECURRENCE_FRACTION * best)[:, None]
    nearest_lags = np.where(is_recurrence, lags[has_partner], window_count).min(axis=1)
    return float(np.median(nearest_lags)) * _SEGMENT_LENGTH_PX / CONTOUR_LENGTH_PER_WORD_PX
