"""Detection and localisation of multiple writers within one sample.

Each half line is embedded separately. The dissimilarity of two segments is the mean similarity of
half lines within the segments minus that between them. The sample is its own baseline, so the
statistic needs no calibration and works in any script.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.embedding.text_amount import HALF_RELIABILITY_WORD_COUNT
from workbench.core.quality.local_similarity import compute_line_fractions
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.geometry import Box, Polygon

# About 1 in 300 samples by the training writers exceeds this dissimilarity.
MAX_SINGLE_WRITER_DISSIMILARITY = 0.42
# Pages may be written on different days with different pens, so their threshold is higher.
_PAGE_TOLERANCE_FACTOR = 1.2
# A signature or a date is shorter than this, which is too little to identify a writer.
_MIN_SEGMENT_WORD_COUNT = 4.0
# The embedding of a shorter half line is mostly noise.
_MIN_HALF_LINE_WORD_COUNT = 0.7
# A segment of this word count has twice the sampling variance of a long one.
_VARIANCE_DOUBLING_WORD_COUNT = 10.0
# Limit on candidate segment boundaries, so that time is linear in the line count.
_MAX_BOUNDARY_COUNT = 40
# A line is cropped if this count and fraction of its words end within the tolerance of one straight
# edge. Handwriting is never that well aligned.
_MIN_CROPPED_WORD_COUNT, _MIN_CROPPED_WORD_FRACTION, _EDGE_TOLERANCE_PX = 3, 0.6, 2.0


@dataclass(frozen=True)
class WriterChange:
    """Lines dissimilar to the rest of their page, or a page dissimilar to an earlier page.

    The check cache stores these fields by name.
    """

    page: int
    unlike: int
    outlines: tuple[Polygon, ...] = ()
    """Outline of each run of consecutive lines, in original pixels."""
    lines: tuple[int, ...] = ()
    """Zero-based indices of those lines among the sample's lines on `page`."""


@dataclass(frozen=True, eq=False)
class _Segments:
    """Sums of half-line embeddings, with one row per line or page."""

    word_counts: Array
    left_sums: Array
    """Left-half embeddings times sqrt(weight), since similarity increases with word count."""
    right_sums: Array
    weights: Array


@dataclass(frozen=True)
class _SegmentDissimilarity:
    score: float
    page_index: int
    reference_page_index: int
    line_mask: Mask | None = None


def compute_max_dissimilarity(
    page_layouts: Sequence[PageLayout], half_line_embeddings: Array, word_count: float
) -> float:
    """Return the largest dissimilarity between a run of lines, or a page, and the rest.

    `half_line_embeddings` (lines, 2, dimensions) holds the unit embeddings of each line's left and
    right half. `word_count` is the amount of writing in the whole sample.
    """
    return max(
        (
            dissimilarity.score
            for dissimilarity in _compute_dissimilarities(
                page_layouts, half_line_embeddings, word_count
            )
        ),
        default=0.0,
    )


def find_writer_changes(
    page_layouts: Sequence[PageLayout], half_line_embeddings: Array, word_count: float
) -> list[WriterChange]:
    """Return each region whose dissimilarity exceeds `MAX_SINGLE_WRITER_DISSIMILARITY`.

    The parameters are those of `compute_max_dissimilarity`.
    """
    changes = []
    for dissimilarity in _compute_dissimilarities(page_layouts, half_line_embeddings, word_count):
        if dissimilarity.score > MAX_SINGLE_WRITER_DISSIMILARITY:
            page = page_layouts[dissimilarity.page_index]
            line_mask = (
                np.zeros(0, bool) if dissimilarity.line_mask is None else dissimilarity.line_mask
            )
            runs = np.flatnonzero(np.diff(line_mask, prepend=False, append=False)).reshape(-1, 2)
            outlines = tuple(_compute_outline(page, page.lines[start:end]) for start, end in runs)
            line_indices = tuple(np.flatnonzero(line_mask).tolist())
            changes.append(
                WriterChange(
                    page.page_index,
                    page_layouts[dissimilarity.reference_page_index].page_index,
                    outlines,
                    line_indices,
                )
            )
    return changes


def _compute_outline(page: PageLayout, lines: Sequence[Line]) -> Polygon:
    return page.transform.to_original_polygon(Box.union(line.box for line in lines))


def _compute_dissimilarities(
    page_layouts: Sequence[PageLayout], half_line_embeddings: Array, total_word_count: float
) -> Iterator[_SegmentDissimilarity]:
    if len(half_line_embeddings) < 2:
        return
    word_counts = total_word_count * compute_line_fractions(
        [line for page in page_layouts for line in page.lines]
    )
    weights = (
        word_counts
        / (word_counts + HALF_RELIABILITY_WORD_COUNT)
        * (word_counts >= 2 * _MIN_HALF_LINE_WORD_COUNT)
    )
    weights[np.concatenate(list(map(_find_cropped_lines, page_layouts)))] = 0
    start, reference_page = 0, None
    for page_index, page in enumerate(page_layouts):
        line_slice = slice(start, start := start + len(page.lines))
        weighted_embeddings = half_line_embeddings[line_slice] * np.sqrt(
            weights[line_slice, None, None], dtype=np.float32
        )
        segments = _Segments(
            word_counts[line_slice],
            weighted_embeddings[:, 0],
            weighted_embeddings[:, 1],
            weights[line_slice],
        )
        line_mask, score = _find_most_dissimilar_run(segments)
        yield _SegmentDissimilarity(score, page_index, page_index, line_mask)
        if (
            score <= MAX_SINGLE_WRITER_DISSIMILARITY
            and segments.word_counts.sum() >= _MIN_SEGMENT_WORD_COUNT
        ):
            page_sums = [column.sum(axis=0) for column in vars(segments).values()]
            if reference_page is None:
                reference_page = page_index, page_sums
                continue
            page_pair = _Segments(*map(np.array, zip(reference_page[1], page_sums, strict=True)))
            (score,) = _score_partitions(page_pair, np.array([[1.0, 0.0]])) / _PAGE_TOLERANCE_FACTOR
            yield _SegmentDissimilarity(score, page_index, reference_page[0])


def _find_cropped_lines(page: PageLayout) -> Mask:
    """Return a mask of the first and last line where the image edge crops them.

    A cropped line must not be mistaken for a second writer.
    """
    is_cropped = np.zeros(len(page.lines), bool)
    for line_index, direction in ((0, -1), (-1, 1)):
        words = page.lines[line_index].words
        extents = np.array([_compute_vertical_extent(page, word, direction) for word in words])
        aligned_count = np.count_nonzero(extents > extents.max() - _EDGE_TOLERANCE_PX)
        is_cropped[line_index] |= aligned_count >= max(
            _MIN_CROPPED_WORD_COUNT, _MIN_CROPPED_WORD_FRACTION * len(words)
        )
    return is_cropped


def _compute_vertical_extent(page: PageLayout, word: Word, direction: int) -> float:
    """Return the lowest (`direction` 1) or highest (-1) extent of `word`, in original pixels."""
    columns = np.flatnonzero(word.ink.any(axis=0))
    depths = word.ink[::-direction, columns].argmax(axis=0)
    rows = word.box.y + depths if direction < 0 else word.box.bottom - depths
    points = page.transform.to_original(np.column_stack([word.box.x + columns, rows]))
    # Image edges are axis-aligned in the original, which may be rotated by a multiple of 90°.
    down_vector = np.diff(page.transform.to_original([(0, 0), (0, 1)]), axis=0)[0]
    axis = np.abs(down_vector).argmax()
    return float((points[:, axis] * direction * np.sign(down_vector[axis])).max())


def _find_most_dissimilar_run(lines: _Segments) -> tuple[Mask, float]:
    """Find the run of consecutive lines least similar to the remaining lines.

    Returns a mask of the smaller of the two segments, and their dissimilarity.
    """
    line_indices = np.arange(len(lines.word_counts))
    boundaries = np.unique(
        np.linspace(1, len(line_indices), _MAX_BOUNDARY_COUNT).round().astype(int)
    )
    starts, ends = (
        boundaries[pair_indices] for pair_indices in np.triu_indices(len(boundaries), 1)
    )
    if not len(starts):
        return line_indices < 0, 0.0
    run_masks = (line_indices >= starts[:, None]) & (line_indices < ends[:, None])
    scores = _score_partitions(lines, run_masks.astype(float))
    # A line too short to score ends a paragraph, so it is assigned with the preceding line.
    run_mask = run_masks[scores.argmax()][np.maximum.accumulate(line_indices * (lines.weights > 0))]
    # If the two segments are of similar size, the lower one is more likely to be an addition.
    is_majority = lines.word_counts[run_mask].sum() > 1.5 * lines.word_counts[~run_mask].sum()
    return ~run_mask if is_majority else run_mask, float(scores.max())


def _score_partitions(segments: _Segments, selection: Array) -> Array:
    """Return the dissimilarity between the segments in each row of `selection` and the rest.

    The score is 0 if either set has fewer than `_MIN_SEGMENT_WORD_COUNT` words.
    """
    complement, mean_embeddings = 1 - selection, (segments.left_sums + segments.right_sums) / 2

    def compute_mean_similarity(products: Array, selection_a: Array, selection_b: Array) -> Array:
        pair_weights = (selection_a @ segments.weights) * (selection_b @ segments.weights)
        total = ((selection_a @ products) * selection_b).sum(axis=1)
        return np.divide(
            total, pair_weights, out=np.full(len(total), np.nan), where=pair_weights > 1e-9
        )

    # Within a segment, compare only left halves with right halves, because requested writing
    # repeats its lines. The geometric mean prevents a word repeated in one line from appearing as a
    # second writer.
    left_right_products = segments.left_sums @ segments.right_sums.T
    within_product = compute_mean_similarity(left_right_products, selection, selection).clip(
        0
    ) * compute_mean_similarity(left_right_products, complement, complement).clip(0)
    within_similarity = np.maximum(2 * np.sqrt(within_product), 1e-3)
    word_counts = np.stack([selection @ segments.word_counts, complement @ segments.word_counts])
    # Sampling variance is higher for short segments and for atypical handwriting.
    standard_error = np.sqrt(
        within_similarity
        * (
            1
            + (_VARIANCE_DOUBLING_WORD_COUNT / word_counts.clip(_MIN_SEGMENT_WORD_COUNT)).sum(
                axis=0
            )
        )
    )
    scores = np.nan_to_num(
        (
            within_similarity
            - 2
            * compute_mean_similarity(mean_embeddings @ mean_embeddings.T, selection, complement)
        )
        / standard_error
    )
    return scores * (word_counts.min(axis=0) >= _MIN_SEGMENT_WORD_COUNT)
