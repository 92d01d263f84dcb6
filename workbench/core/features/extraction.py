"""Extraction of the examiner's features and their geometry, per line or per word."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.features import edges, texture
from workbench.core.features.gsc import compute_equal_mass_grid, compute_gsc
from workbench.core.features.loops import Loop, find_loops
from workbench.core.features.skeleton import Skeleton, compute_skeleton
from workbench.core.features.slant_baseline import WritingZones, estimate_slant, find_zones
from workbench.core.segmentation.layout import Line, PageLayout, split_into_upright_blocks
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, Point
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

# A segment with less than this fraction of the typical ink area is a dot or a fragment. It is drawn
# and counted in histograms, but its slant and letter height are excluded from ranges.
_MIN_INK_FRACTION = 0.25
# The words of about 100 pages. Each segment's geometry is kept in memory for drawing.
MAX_SEGMENTS = 10_000


@dataclass(frozen=True, eq=False)
class SegmentFeatures:
    """Features of one segment: a line, or a word treated as a line.

    Geometry is in pixels, relative to the top left corner of `box`.
    """

    source_index: int
    """Index among the measured page layouts."""
    page_index: int
    """Index of the page in its document."""
    line: Line
    pixels_per_mm: float | None
    ink_area: int
    slant: float
    """In degrees from the page's vertical."""
    zones: WritingZones
    skeleton: Skeleton
    loops: tuple[Loop, ...]
    hinges: edges.EdgeHinges
    edge_rose: Array
    run_lengths: texture.RunLengths
    row_overlaps: Array
    gsc_grid: tuple[Array, Array]
    """Row bounds and column bounds of the GSC grid."""
    line_spacing: float | None = None
    """Distance from this baseline to the next line's, in pixels."""
    is_rotated: bool = False
    """Whether the line was rotated upright, so that its geometry cannot be drawn on the page."""

    @property
    def box(self) -> Box:
        return self.line.box

    @property
    def slant_to_baseline(self) -> float:
        """Slant relative to the baseline's normal, so it is independent of the line's slope."""
        return self.slant + (self.zones.slope or 0)

    def compute_baseline_y(self, x: float) -> float:
        """Return the baseline's y at `x`, both in working pixels of the page."""
        return self.box.y + self.zones.baseline + self.zones.compute_y_offset(x - self.box.x)

    def compute_loop_box(self, loop: Loop) -> Box:
        """Return the bounding box of `loop` in working pixels of the page."""
        return Box.from_points(loop.contour).translate(self.box.x, self.box.y)

    def find_loop_at(self, point: Point) -> Loop | None:
        """Return the loop that contains `point`, in working pixels of the page, or None."""
        local_point = point[0] - self.box.x - 0.5, point[1] - self.box.y - 0.5
        return next((loop for loop in self.loops if loop.contains_point(local_point)), None)


@dataclass(frozen=True, eq=False)
class HandwritingFeatures:
    """Features of a word, line, page or all of a writer's pages; has at least one segment."""

    segments: tuple[SegmentFeatures, ...]
    by_word: bool = False

    @property
    def pixels_per_mm(self) -> float | None:
        """None unless the resolution of every page is known."""
        scales = {segment.pixels_per_mm for segment in self.segments}
        return scales.pop() if len(scales) == 1 else None

    @cached_property
    def valid_segments(self) -> list[SegmentFeatures]:
        """The segments that are not dots or fragments."""
        return _drop_fragments(self.segments)

    @cached_property
    def hinge_histogram(self) -> Array:
        """The normalised edge-hinge histogram."""
        return edges.normalize_histogram(
            _sum_arrays(segment.hinges.counts for segment in self.segments)
        )

    @property
    def direction_histogram(self) -> Array:
        return edges.normalize_histogram(
            _sum_arrays(segment.edge_rose for segment in self.segments)
        )

    def compute_run_histogram(self, run_type: str) -> Array:
        """Return the normalised run-length histogram of `run_type`, a field of `RunLengths`."""
        return edges.normalize_histogram(
            _sum_arrays(getattr(segment.run_lengths, run_type) for segment in self.segments)
        )

    @property
    def autocorrelation(self) -> Array:
        overlaps = _sum_arrays(segment.row_overlaps for segment in self.segments)
        return overlaps / overlaps[0]

    @cached_property
    def loops(self) -> list[tuple[SegmentFeatures, Loop]]:
        return [(segment, loop) for segment in self.segments for loop in segment.loops]

    @cached_property
    def mean_gsc_features(self) -> Array:
        """Mean GSC features, shape (4, 4, 32). Lazy, as they are slow and used by one plot."""
        return _sum_arrays(
            compute_gsc(segment.line.ink).cell_features for segment in self.valid_segments
        ) / len(self.valid_segments)


def extract_features(
    page_layouts: Sequence[PageLayout],
    *,
    by_word: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> HandwritingFeatures:
    """Measure every line of `page_layouts`, or every word if `by_word` is true."""
    segment_count = count_segments(page_layouts, by_word=by_word)
    if not segment_count:
        raise WorkbenchError("No handwriting was found, so there is nothing to measure.")
    segments: list[SegmentFeatures] = []
    for source_index, page_layout in enumerate(page_layouts):
        for block in split_into_upright_blocks([page_layout]):
            is_rotated = block.transform is not page_layout.transform
            block_segments: list[SegmentFeatures] = []
            for line in [Line((word,)) for word in block.words] if by_word else block.lines:
                progress(len(segments) + len(block_segments), segment_count)
                segment = _measure_segment(source_index, block, line)
                block_segments.append(replace(segment, is_rotated=True) if is_rotated else segment)
            segments += block_segments if by_word else _add_line_spacing(block_segments)
    return HandwritingFeatures(tuple(segments), by_word)


def count_segments(page_layouts: Sequence[PageLayout], *, by_word: bool) -> int:
    """Count the lines or words to measure; raise `WorkbenchError` above `MAX_SEGMENTS`."""
    segment_count = sum(
        len(page_layout.words if by_word else page_layout.lines) for page_layout in page_layouts
    )
    if segment_count > MAX_SEGMENTS:
        raise WorkbenchError(
            f"At most {MAX_SEGMENTS:,} lines or words can be measured together, and this writing "
            "has more. Measure fewer pages."
        )
    return segment_count


def select_line_or_word(
    page_layout: PageLayout, line_index: int, word_index: int | None = None
) -> PageLayout:
    """Return a layout with only one line, or one word of it. Indices are zero-based."""
    if not 0 <= line_index < len(page_layout.lines):
        raise WorkbenchError(
            f"There is no line {line_index + 1}: the page has {len(page_layout.lines)}."
        )
    words = page_layout.lines[line_index].words
    if word_index is not None and not 0 <= word_index < len(words):
        raise WorkbenchError(
            f"There is no word {word_index + 1}: line {line_index + 1} has {len(words)}."
        )
    return replace(
        page_layout, lines=(Line(words if word_index is None else (words[word_index],)),)
    )


def _measure_segment(source_index: int, page_layout: PageLayout, line: Line) -> SegmentFeatures:
    ink = line.ink
    return SegmentFeatures(
        source_index=source_index,
        page_index=page_layout.page_index,
        line=line,
        pixels_per_mm=page_layout.resolution.pixels_per_mm,
        ink_area=int(np.count_nonzero(ink)),
        slant=estimate_slant(ink),
        zones=find_zones(ink),
        skeleton=compute_skeleton(ink),
        loops=find_loops(ink),
        hinges=edges.compute_edge_hinges(ink),
        edge_rose=edges.compute_edge_rose(ink),
        run_lengths=texture.compute_run_lengths(ink),
        row_overlaps=texture.count_row_overlaps(ink),
        gsc_grid=compute_equal_mass_grid(ink),
    )


def _add_line_spacing(segments: Sequence[SegmentFeatures]) -> list[SegmentFeatures]:
    spacing_by_segment = {}
    for upper, lower in pairwise(_drop_fragments(segments)):
        left, right = max(upper.box.x, lower.box.x), min(upper.box.right, lower.box.right)
        center_x = (left + right) / 2
        if left < right:
            spacing_by_segment[upper] = lower.compute_baseline_y(
                center_x
            ) - upper.compute_baseline_y(center_x)
    return [replace(segment, line_spacing=spacing_by_segment.get(segment)) for segment in segments]


def _drop_fragments(segments: Sequence[SegmentFeatures]) -> list[SegmentFeatures]:
    ink_areas = [segment.ink_area for segment in segments]
    if not ink_areas:
        return []
    typical_area = np.average(ink_areas, weights=ink_areas)
    return [segment for segment in segments if segment.ink_area >= _MIN_INK_FRACTION * typical_area]


def _sum_arrays(arrays: Iterable[Array]) -> Array:
    return np.sum(list(arrays), axis=0)
