"""Test of whether the similarity of two samples is uniform or confined to one region.

A writer's habits appear in every part of a page; a printed heading, a stamp or another writer's
note appears in only one. A part is the left or right half of a band of lines, stored as the sign
bits of its embedding.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.geometry import Box, Polygon

_MAX_BAND_COUNT = 8
# With fewer parts, one part is too large a fraction of the sample to be a local effect.
_MIN_PART_COUNT = 4
# Similarity is uniform if the lower quantile reaches this fraction of the upper one. Quantiles keep
# one cropped or cluttered line from affecting the result.
_SIMILARITY_QUANTILES, _MIN_QUANTILE_RATIO = (0.35, 0.9), 0.42
# As a cosine. Sampling noise separates the two quantiles by less than this value divided by the
# square root of the other sample's part count. Both thresholds were tuned on the training writers.
_MIN_QUANTILE_GAP = 0.26


def compute_line_fractions(lines: Sequence[Line]) -> Array:
    """Return each line's fraction of the writing: its word width, reduced for unusual height."""
    boxes = [np.array([word.box for word in line.words]).T for line in lines]
    widths = np.array([line_boxes[2].sum() for line_boxes in boxes])
    heights = np.array([np.average(line_boxes[3], weights=line_boxes[2]) for line_boxes in boxes])
    # A line of below-median height is more often cropped than written small, so it holds less text.
    median_height = np.median(heights)
    lengths = widths * np.minimum(heights / median_height, median_height / heights)
    return lengths / lengths.sum()


def assign_bands(lines: Sequence[Line]) -> Array:
    """Return the band index of each line; bands hold about equal amounts of writing."""
    fractions = compute_line_fractions(lines)
    band_count = min(_MAX_BAND_COUNT, round(1 / (fractions**2).sum()))
    midpoints = np.cumsum(fractions) - fractions / 2
    return np.unique((midpoints * band_count).astype(int), return_inverse=True)[1]


def compute_part_signs(lines: Sequence[Line], half_line_embeddings: Array) -> Array:
    """Return one row of packed sign bits per part, ordered by band, left half first.

    `half_line_embeddings` (lines, 2, dimensions) holds the unit embeddings of each line's left and
    right half.
    """
    line_weights = np.sqrt(compute_line_fractions(lines), dtype=np.float32)
    band_indices = assign_bands(lines)
    band_weights = (band_indices == np.arange(band_indices.max() + 1)[:, None]) * line_weights
    sums = (band_weights @ half_line_embeddings.reshape(len(lines), -1)).reshape(
        2 * len(band_weights), -1
    )
    return np.packbits(sums[:, : sums.shape[1] // 64 * 64] > 0, axis=1)


def estimate_part_cosines(signs_a: Array, signs_b: Array) -> Array:
    """Estimate the cosine between each part in `signs_a` and each part in `signs_b`.

    The expected fraction of differing sign bits is angle / pi (SimHash; Charikar 2002).
    """
    hamming_distances = np.bitwise_count(
        signs_a.view(np.uint64)[:, None] ^ signs_b.view(np.uint64)
    ).sum(axis=2)
    return np.cos(np.pi * hamming_distances / (8 * signs_a.shape[1]))


def find_locally_similar_parts(cosines: Array) -> Mask:
    """Return a mask of the parts in which similarity is concentrated; all False if uniform.

    `cosines` has one row per part of this sample and one column per part of the other sample.
    """
    if (part_count := len(cosines)) < _MIN_PART_COUNT:
        return np.zeros(part_count, bool)
    similarities, noise_threshold = (
        cosines.mean(axis=1),
        _MIN_QUANTILE_GAP / np.sqrt(cosines.shape[1]),
    )
    # Equivalent to `np.quantile`, which is twenty times slower on so few values.
    low, high = np.interp(
        _SIMILARITY_QUANTILES, np.arange(part_count) / (part_count - 1), np.sort(similarities)
    )
    is_localized = low < _MIN_QUANTILE_RATIO * high and high - low > noise_threshold
    return (similarities > (low + high) / 2) & is_localized


def compute_part_outlines(
    page_layouts: Sequence[PageLayout], part_mask: Mask
) -> list[tuple[int, Polygon]]:
    """Return the page index and outline, in original pixels, of each part in `part_mask`."""
    page_lines = [(page, line) for page in page_layouts for line in page.lines]
    half_flags = part_mask.reshape(-1, 2)[assign_bands([line for _, line in page_lines])].tolist()
    outlines = []
    # Adjacent lines of one page with the same halves selected share one outline.
    for (page, (has_left, has_right)), run in groupby(
        zip(page_lines, half_flags, strict=True), lambda entry: (entry[0][0], entry[1])
    ):
        if has_left or has_right:
            box = Box.union(
                _compute_half_line_box(line, has_left, has_right) for (_, line), _ in run
            )
            outlines.append((page.page_index, page.transform.to_original_polygon(box)))
    return outlines


def _compute_half_line_box(line: Line, has_left: bool, has_right: bool) -> Box:
    box, cumulative_ink = line.box, np.cumsum(line.ink.sum(axis=0))
    middle = int(np.searchsorted(cumulative_ink, cumulative_ink[-1] / 2))
    start, end = 0 if has_left else middle, box.width if has_right else middle
    return Box(box.x + start, box.y, max(1, end - start), box.height)
