"""Classification of connected components as handwriting, using their spatial context."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from workbench.core.imaging.components import (
    CELL_SIZE_PX,
    ConnectedComponents,
    compute_weighted_median,
)
from workbench.core.utils.arrays import Array, Mask

# A component whose length is this many times its thickness is a stroke.
_MIN_STROKE_ELONGATION = 5
# Minimum area of an i-dot, relative to the squared pen width.
_MIN_DOT_AREA_RATIO = 0.4
# Minimum thickness of a solid blob, in pen widths.
_MIN_BLOB_THICKNESS_RATIO = 1.8
# Maximum darkness of show-through, relative to the handwriting.
_MAX_SHOW_THROUGH_RATIO = 0.5
# A page is speckled if this many dots lie between the two radii (5 to 20 mm) from the writing, at a
# density that explains this fraction of the dots within the writing.
(
    _MIN_SPECKLE_COUNT,
    _SPECKLE_INNER_RADIUS_CELLS,
    _SPECKLE_OUTER_RADIUS_CELLS,
    _MIN_SPECKLE_DENSITY_RATIO,
) = 15, 7, 30, 0.5
# A component's neighbourhood extends 13 mm in x and 3 mm in y. Its mean probability is blended with
# the component's own at this weight.
_NEIGHBOR_RADII_CELLS, _NEIGHBOR_WEIGHT = (19, 4), 0.55
# A line's neighbourhood extends 40 mm in x and 2 mm in y. A neat word needs this probability, and a
# pen width and darkness within this relative tolerance of the page's.
_LINE_RADII_CELLS, _MIN_NEAT_WORD_PROBABILITY, _PEN_TOLERANCE = (60, 3), 0.02, 0.22
# Above this handwriting fraction, any word within the strict tolerance is kept.
_MOSTLY_HANDWRITING_FRACTION, _STRICT_PEN_TOLERANCE = 0.7, 0.1
# Strokes within twice these radii (7 mm in x, 4 mm in y) form one group.
_GROUP_RADIUS_X_CELLS, _GROUP_RADIUS_Y_CELLS = 10, 6
# In pen widths. An isolated shorter stroke is a hair or a scratch. A group of several strokes can
# be a short word, such as an answer on a form, at a lower total length.
_MIN_SINGLE_STROKE_LENGTH, _MIN_MULTI_STROKE_LENGTH = 25, 13
# In a crop of one short word, this fraction of the image's longer side is enough.
_MIN_CROP_LENGTH_FRACTION = 0.3
# Minimum mean probability of a group, interpolated by its stroke length in pen widths (columns) and
# by the page's handwriting fraction (rows).
_PATH_LENGTH_KNOTS, _MIN_PROBABILITY_TABLE, _HANDWRITING_FRACTION_KNOTS = (
    (25, 100, 1000),
    ((0.97, 0.94, 0.85), (0.85, 0.6, 0.5)),
    (0.1, 0.6),
)
# A page number or exhibit mark is often by another writer. It is smaller than this size (8 mm) and
# this fraction of the writing, and is isolated in the page's header or footer.
_MAX_PAGE_NUMBER_SIZE_PX, _MAX_PAGE_NUMBER_FRACTION, _HEADER_FOOTER_FRACTION = 96, 0.03, 0.15


def find_specks(
    components: ConnectedComponents,
    page_components: ConnectedComponents,
    probability: Array,
    peak_darkness: Array,
) -> Mask:
    """Return which `components` are too small or too faint to be handwriting.

    `probability` is each component's mean handwriting probability, and `peak_darkness` its maximum
    darkness. `page_components` covers all foreground on the page.
    """
    is_stroke = _is_elongated(components) & (probability > 0.5)
    if not is_stroke.any():
        return np.zeros(components.count, bool)
    is_faint = peak_darkness < _MAX_SHOW_THROUGH_RATIO * compute_weighted_median(
        peak_darkness[is_stroke], components.length[is_stroke]
    )
    # A hairline detached from its letter is also faint, but is adjacent to a dark stroke.
    adjacent_fraction = components.downsampled.reduce_mean(
        components.downsampled.sample_image(
            components.compute_proximity_mask(is_stroke & ~is_faint, 1, 1)
        )
    )
    min_area = max(
        _MIN_DOT_AREA_RATIO * _estimate_pen_width(components, is_stroke) ** 2,
        _estimate_speckle_area(page_components, components, is_stroke),
    )
    return ((components.area < min_area) & ~_is_elongated(components)) | (
        is_faint & (adjacent_fraction < 0.5)
    )


def classify_handwriting(
    components: ConnectedComponents,
    probability: Array,
    peak_darkness: Array,
    is_mark: Mask,
    handwriting_fraction: float,
    shape: tuple[int, ...],
) -> Mask:
    """Return which `components` are handwriting, excluding those in `is_mark`.

    `probability` and `peak_darkness` are as in `find_specks`. `handwriting_fraction` is the
    network's estimate for the page, and `shape` is the page's shape.
    """
    if not components.count:
        return is_mark
    neighbor_probability, line_probability = _iter_neighborhood_means(
        components, probability, (_NEIGHBOR_RADII_CELLS, _LINE_RADII_CELLS)
    )
    is_likely = ~is_mark & (
        probability + _NEIGHBOR_WEIGHT * (neighbor_probability - probability) > 0.5
    )
    is_stroke = is_likely & _is_elongated(components)
    if not is_stroke.any():
        return is_stroke
    # A neat word can resemble machine print. It is kept if its pen matches and its line is
    # handwriting.
    width_ratios = components.area / components.length / _estimate_pen_width(components, is_stroke)
    darkness_ratios = peak_darkness / compute_weighted_median(
        peak_darkness[is_stroke], components.length[is_stroke]
    )
    pen_difference = np.maximum(np.abs(width_ratios - 1), np.abs(darkness_ratios - 1))
    tolerance = np.where(
        probability > _MIN_NEAT_WORD_PROBABILITY,
        _PEN_TOLERANCE,
        _STRICT_PEN_TOLERANCE * (handwriting_fraction > _MOSTLY_HANDWRITING_FRACTION),
    )
    is_likely |= ~is_mark & (pen_difference < tolerance) & (line_probability > 0.5)
    return is_likely & _filter_stroke_groups(
        components, is_likely & _is_elongated(components), probability, handwriting_fraction, shape
    )


def find_binding_holes(
    components: ConnectedComponents, is_handwriting: Mask, page_width: int
) -> Mask:
    """Return which `components` are solid blobs at the left or right image border."""
    if not is_handwriting.any():
        return is_handwriting
    pen_width = _estimate_pen_width(components, is_handwriting)
    touches_border = (components.left < pen_width) | (components.right > page_width - pen_width)
    return (
        touches_border
        & (components.area / components.length > _MIN_BLOB_THICKNESS_RATIO * pen_width)
        & ~_is_elongated(components)
    )


def _is_elongated(components: ConnectedComponents) -> Mask:
    return components.length**2 > _MIN_STROKE_ELONGATION * components.area


def _estimate_pen_width(components: ConnectedComponents, is_stroke: Mask) -> float:
    return compute_weighted_median(
        (components.area / components.length)[is_stroke], components.length[is_stroke]
    )


def _estimate_speckle_area(
    page_components: ConnectedComponents, components: ConnectedComponents, is_stroke: Mask
) -> float:
    """Return the area below which dots are a dot grid or fax noise; i-dots are lost too.

    The result is 0 unless the dot density around the writing is comparable to that within it.
    """
    is_dot = (np.maximum(page_components.width, page_components.height) < 2 * CELL_SIZE_PX) & (
        page_components.area > _estimate_pen_width(components, is_stroke)
    )
    if is_dot.sum() < _MIN_SPECKLE_COUNT:
        return 0
    cells = np.zeros(
        (
            page_components.bottom.max() // CELL_SIZE_PX + 1,
            page_components.right.max() // CELL_SIZE_PX + 1,
        ),
        np.uint8,
    )
    handwriting_cells = components.compute_proximity_mask(is_stroke, 0, 0)
    cells[: len(handwriting_cells), : handwriting_cells.shape[1]] = handwriting_cells
    inner_zone, outer_zone = (
        cv2.dilate(cells, np.ones((2 * radius + 1,) * 2)) > 0
        for radius in (_SPECKLE_INNER_RADIUS_CELLS, _SPECKLE_OUTER_RADIUS_CELLS)
    )
    outer_zone &= ~inner_zone
    is_inner_dot, is_outer_dot = (
        is_dot & zone[page_components.top // CELL_SIZE_PX, page_components.left // CELL_SIZE_PX]
        for zone in (inner_zone, outer_zone)
    )
    is_dense = (
        is_outer_dot.sum() * inner_zone.sum()
        > _MIN_SPECKLE_DENSITY_RATIO * is_inner_dot.sum() * outer_zone.sum()
    )
    is_speckled = is_dense and is_outer_dot.sum() >= _MIN_SPECKLE_COUNT
    return 2.2 * float(np.percentile(page_components.area[is_outer_dot], 75)) if is_speckled else 0


def _iter_neighborhood_means(
    components: ConnectedComponents, values: Array, radii: Sequence[tuple[int, int]]
) -> Iterator[Array]:
    """Yield, for each of `radii`, the mean of `values` over the ink around each component."""
    cells = components.downsampled
    sums = np.zeros((cells.y.max() + 1, cells.x.max() + 1), np.complex64)
    sums.put(
        cells.y * sums.shape[1] + cells.x, cells.broadcast_to_pixels(np.complex64(values + 1j))
    )
    pairs = sums.view(np.float32).reshape(*sums.shape, 2)
    for radius_x, radius_y in radii:
        means = cv2.blur(
            pairs, (2 * radius_x + 1, 2 * radius_y + 1), borderType=cv2.BORDER_CONSTANT
        )
        local_sums = cells.sample_image(means.view(np.complex64)[..., 0])
        yield cells.reduce_sum(local_sums.real) / cells.reduce_sum(local_sums.imag)


def _filter_stroke_groups(
    components: ConnectedComponents,
    is_stroke: Mask,
    probability: Array,
    handwriting_fraction: float,
    shape: tuple[int, ...],
) -> Mask:
    """Return which `components` are in a long and probable group that is no page number."""
    proximity_mask, pen_width = (
        components.compute_proximity_mask(is_stroke, _GROUP_RADIUS_X_CELLS, _GROUP_RADIUS_Y_CELLS),
        _estimate_pen_width(components, is_stroke),
    )
    group_count, group_image, boxes, centroids = cv2.connectedComponentsWithStats(proximity_mask)
    group_labels = components.downsampled.reduce_max(
        components.downsampled.sample_image(group_image)
    )
    lengths = components.length * is_stroke
    path_lengths = np.bincount(group_labels, lengths, group_count)
    min_lengths = np.where(
        np.bincount(group_labels, is_stroke, group_count) > 1,
        _MIN_MULTI_STROKE_LENGTH,
        _MIN_SINGLE_STROKE_LENGTH,
    )
    is_accepted = path_lengths >= np.minimum(
        min_lengths * pen_width, _MIN_CROP_LENGTH_FRACTION * max(shape)
    )
    strict_probability, lenient_probability = (
        np.interp(path_lengths / pen_width, _PATH_LENGTH_KNOTS, probabilities)
        for probabilities in _MIN_PROBABILITY_TABLE
    )
    min_probability = strict_probability + (lenient_probability - strict_probability) * np.interp(
        handwriting_fraction, _HANDWRITING_FRACTION_KNOTS, (0, 1)
    )
    is_accepted &= (
        np.bincount(group_labels, lengths * probability, group_count)
        > min_probability * path_lengths
    )
    extent = (boxes[:, 2:4] - (2 * _GROUP_RADIUS_X_CELLS, 2 * _GROUP_RADIUS_Y_CELLS)).max(
        axis=1
    ) * CELL_SIZE_PX
    is_in_margin = (
        np.abs(centroids[:, 1] * CELL_SIZE_PX / shape[0] - 0.5) > 0.5 - _HEADER_FOOTER_FRACTION
    )
    is_accepted &= ~(
        is_in_margin
        & (extent < _MAX_PAGE_NUMBER_SIZE_PX)
        & (path_lengths < _MAX_PAGE_NUMBER_FRACTION * path_lengths.sum())
        & _find_isolated_boxes(boxes)
    )
    return is_accepted[group_labels]


def _find_isolated_boxes(boxes: Array) -> Mask:
    """Return which `boxes`, in cells, lie well above or below all the large boxes."""
    top, bottom = boxes[:, 1], boxes[:, 1] + boxes[:, 3]
    large_indices = 1 + np.flatnonzero(boxes[1:, 2] * CELL_SIZE_PX > 4 * _MAX_PAGE_NUMBER_SIZE_PX)
    if not len(large_indices):
        return np.zeros(len(boxes), bool)
    return (
        np.maximum(top - bottom[large_indices].max(), top[large_indices].min() - bottom)
        * CELL_SIZE_PX
        > _MAX_PAGE_NUMBER_SIZE_PX
    )
