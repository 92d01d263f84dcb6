"""Assignment of each handwriting pixel to a text line."""

import numpy as np

from workbench.core.imaging.components import ConnectedComponents, take_pixels
from workbench.core.imaging.scale import estimate_letter_size
from workbench.core.segmentation.centre_lines import (
    CELLS_PER_LETTER,
    CentreLines,
    find_centre_lines,
)
from workbench.core.segmentation.columns import split_at_gaps
from workbench.core.segmentation.layout import Line, sort_lines
from workbench.core.segmentation.words import LinePixels, find_words
from workbench.core.utils.arrays import Array, Mask, Pixels

# Lengths are in cells, eight per letter size. The core zone, which contains the bodies of lowercase
# letters, extends this far from the line centre.
_CORE_HALF_HEIGHT = 2.0
# Vertical distance equivalent to one cell past the end of a line.
_END_DISTANCE_WEIGHT = 0.15
# A component with this stroke length in a second line's core is shared with that line.
_MIN_SHARED_STROKE_LENGTH = 9.0
# A line needs this stroke length in its own letters; a letter is a component of at least this
# height.
_MIN_LINE_STROKE_LENGTH, _MIN_LETTER_HEIGHT = 16.0, 3.0
# Stroke length in a line's core that assigns a letter to it, and upper bound for a descender loop.
_MIN_CORE_STROKE_LENGTH, _MAX_DESCENDER_LENGTH = 3.0, 35.0
# A letter farther than this many letter sizes from every line forms a separate line.
_MAX_LINE_DISTANCE = 3.0
# Lower bound (1.2 mm, in working pixels) that keeps specks from making the cells tiny.
_MIN_LETTER_SIZE_PX = 14.0
# Stroke widths relative to the page's median: the range of one pen, and the start of a marker's.
_MAX_PEN_WIDTH_RATIO, _MIN_MARKER_WIDTH_RATIO = 1.5, 3.0


def find_lines(
    components: ConnectedComponents, form_classes: Pixels | None = None
) -> tuple[Line, ...]:
    """Segment `components` into lines, from top to bottom; each pixel is in exactly one word.

    `form_classes` is the page's `PixelClass` image; its print and rules delimit fields and cells.
    """
    if not components.count:
        return ()
    letter_size = max(estimate_letter_size(components), _MIN_LETTER_SIZE_PX)
    if (is_heading := _find_marker_headings(components, letter_size)).any():
        return _find_lines_separately(components, is_heading, form_classes)
    centres = find_centre_lines(components, letter_size)
    stroke_lengths = components.boundary_counts * np.float32(
        np.pi / 8 * CELLS_PER_LETTER / letter_size
    )
    is_active = np.ones(len(centres.centre_rows), bool)
    nearest_line, offset = _find_nearest_lines(centres, is_active)
    core_lengths = _sum_by_component_and_line(
        components,
        nearest_line,
        stroke_lengths * (np.abs(offset) < _CORE_HALF_HEIGHT),
        len(is_active),
    )
    is_letter = components.height * CELLS_PER_LETTER / letter_size >= _MIN_LETTER_HEIGHT
    line_lengths = _compute_line_stroke_lengths(core_lengths[is_letter])
    is_active = (line_lengths >= _MIN_LINE_STROKE_LENGTH) | (line_lengths == line_lengths.max())
    if not is_active.all():
        nearest_line, offset = _find_nearest_lines(centres, is_active)
        core_lengths = _sum_by_component_and_line(
            components,
            nearest_line,
            stroke_lengths * (np.abs(offset) < _CORE_HALF_HEIGHT),
            len(is_active),
        )
    votes = core_lengths + 0.01 * _sum_by_component_and_line(
        components, nearest_line, stroke_lengths, len(is_active)
    )
    line_indices = components.broadcast_to_pixels(votes.argmax(axis=1))
    # A component that touches two lines is cut midway between them.
    is_shared = take_pixels(
        core_lengths >= _MIN_SHARED_STROKE_LENGTH, nearest_line, components.labels
    )
    line_indices[is_shared] = nearest_line[is_shared]
    vertical_offset = (
        centres.row - take_pixels(centres.centre_rows, centres.column, line_indices)
    ) / CELLS_PER_LETTER
    is_far = components.reduce_min(np.abs(vertical_offset)) > _MAX_LINE_DISTANCE
    if (is_far & is_letter).any() and not is_far.all():
        return _find_lines_separately(components, is_far, form_classes)
    order = np.argsort(line_indices.astype(np.min_scalar_type(len(is_active))), kind="stable")
    rows = [
        LinePixels(
            components.x[indices],
            components.y[indices],
            components.labels[indices],
            vertical_offset[indices],
        )
        for indices in np.split(order, np.cumsum(np.bincount(line_indices))[:-1])
        if len(indices)
    ]
    lines = sort_lines(Line(words) for words in find_words(rows, letter_size, form_classes))
    return sort_lines(split_at_gaps(lines, letter_size, form_classes))


def _find_lines_separately(
    components: ConnectedComponents, is_selected: Mask, form_classes: Pixels | None
) -> tuple[Line, ...]:
    """Segment the selected components and the others, each at its own letter size."""
    return sort_lines(
        find_lines(components.select_components(~is_selected), form_classes)
        + find_lines(components.select_components(is_selected), form_classes)
    )


def _find_marker_headings(components: ConnectedComponents, letter_size: float) -> Mask:
    """Mark the components in the rows of large letters in a much broader pen than the page's.

    At the page's letter size, such writing has a ridge along both its top and its bottom. A blot
    within a line shares its rows with letters in the page's pen, and is not marked.
    """
    is_letter = components.height * CELLS_PER_LETTER / letter_size >= _MIN_LETTER_HEIGHT
    if not is_letter.any():
        return is_letter
    widths = components.area / components.length.clip(min=1)
    width_ratios = widths / np.median(widths[is_letter])
    is_marker = (width_ratios > _MIN_MARKER_WIDTH_RATIO) & (components.height > 2 * letter_size)
    centre_rows = (components.top + components.bottom) / 2
    # Shape (marker letters, components).
    shares_rows = (centre_rows > components.top[is_marker, None]) & (
        centre_rows < components.bottom[is_marker, None]
    )
    is_pen_letter = is_letter & (width_ratios < _MAX_PEN_WIDTH_RATIO)
    return shares_rows[~(shares_rows & is_pen_letter).any(axis=1)].any(axis=0)


def _compute_line_stroke_lengths(core_lengths: Array) -> Array:
    """Sum the core stroke length per line, excluding loops of letters from a denser line."""
    line_totals = core_lengths.sum(axis=0)
    max_line_totals = ((core_lengths >= _MIN_CORE_STROKE_LENGTH) * line_totals).max(
        axis=1, keepdims=True
    )
    is_tail = (max_line_totals > line_totals) & (core_lengths < _MAX_DESCENDER_LENGTH)
    return (core_lengths * ~is_tail).sum(axis=0)


def _find_nearest_lines(centres: CentreLines, is_active: Array) -> tuple[Array, Array]:
    """Return each pixel's nearest active line and its offset below that line's centre."""
    rows = np.arange(int(centres.row.max()) + 1, dtype=np.float32)[:, None] + 0.5
    min_distance = np.full((len(rows), centres.centre_rows.shape[1]), np.inf, np.float32)
    line_map = np.zeros(min_distance.shape, np.int32)
    for line_index in np.flatnonzero(is_active):
        distance = (
            np.abs(rows - centres.centre_rows[line_index])
            + _END_DISTANCE_WEIGHT * centres.end_distances[line_index]
        )
        line_map[distance < min_distance] = line_index
        np.minimum(min_distance, distance, out=min_distance)
    nearest_line = take_pixels(line_map, centres.column, centres.row.astype(np.int32))
    return nearest_line, centres.row - take_pixels(
        centres.centre_rows, centres.column, nearest_line
    )


def _sum_by_component_and_line(
    components: ConnectedComponents, line_indices: Array, values: Array, line_count: int
) -> Array:
    """Sum the per-pixel `values` into an array of shape (components, lines)."""
    flat_indices = components.labels * line_count + line_indices
    return np.bincount(flat_indices, values, components.count * line_count).reshape(
        components.count, line_count
    )
