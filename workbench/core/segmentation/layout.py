"""A page's handwriting as lines of words: the only input of features and methods."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

import cv2
import numpy as np

from workbench.core.imaging.pixel_classes import WORKING_DPI, Resolution
from workbench.core.io.scan import Enlargement
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.geometry import Box, PageTransform, Polygon, rasterize_polygon

# Fractions of the ink of a word or line.
_MAJORITY_FRACTION, _WHOLE_WORD_FRACTION = 0.5, 0.97


@dataclass(frozen=True, eq=False)
class Word:
    """A segmented word: its bounding box, ink mask and typed text."""

    box: Box
    """Tight bounding box of the ink, in working pixels."""
    ink: Mask
    """Mask of the box's size. It excludes ink of other words that extends into the box."""
    text: str = ""
    confidence: float = 1.0
    """Probability (0 to 1) that the word is handwriting; 1 if the examiner confirmed it."""
    clutter: float = 0.0
    """Area of excluded print and marks adjacent to the strokes, as a fraction of `area`."""
    quarter_turns: int = 0
    """Clockwise quarter turns of the page that would make the word's line horizontal and upright.

    A column of a vertical script has 3.
    """

    @property
    def points(self) -> Array:
        """Shape (area, 2): the (x, y) centre of each ink pixel, in working pixels."""
        return np.argwhere(self.ink)[:, ::-1] + (self.box.x + 0.5, self.box.y + 0.5)

    @cached_property
    def area(self) -> int:
        """Number of ink pixels."""
        return int(np.count_nonzero(self.ink))

    @cached_property
    def centroid(self) -> Array:
        return self.points.mean(axis=0)

    def count_ink_in(self, box: Box) -> int:
        intersection = self.box.intersect(box)
        return (
            int(np.count_nonzero(self.ink[intersection.relative_to(self.box).slices]))
            if intersection
            else 0
        )

    def rotate(self, quarter_turns: int) -> Word:
        """Return this word rotated clockwise about the origin, so coordinates may be negative."""
        if not quarter_turns % 4:
            return self
        x, y = np.transpose(self.box.corners)
        return replace(
            self,
            box=Box.from_points(np.transpose(rotate_points(x, y, quarter_turns))),
            ink=np.ascontiguousarray(np.rot90(self.ink, -quarter_turns)),
            quarter_turns=(self.quarter_turns - quarter_turns) % 4,
        )

    def crop_to_mask(self, mask: Mask) -> Word | None:
        """Return this word with `mask` as its ink and a tight box, or None if `mask` is empty."""
        bounds = Box(*cv2.boundingRect(np.ascontiguousarray(mask).view(np.uint8)))
        if not bounds.width:
            return None
        return replace(self, box=bounds.translate(self.box.x, self.box.y), ink=mask[bounds.slices])


def rotate_points(x: Array, y: Array, quarter_turns: int) -> tuple[Array, Array]:
    """Rotate points clockwise about the origin."""
    return ((x, y), (-y, x), (-x, -y), (y, -x))[quarter_turns % 4]


def join_words(words: Sequence[Word], text: str = "") -> Word:
    """Return the union of `words`, with area-weighted confidence and clutter."""
    box = Box.union(word.box for word in words)
    ink = np.zeros((box.height, box.width), bool)
    for word in words:
        ink[word.box.translate(-box.x, -box.y).slices] |= word.ink
    area = sum(word.area for word in words)
    confidence = sum(word.confidence * word.area for word in words) / area
    clutter = sum(word.clutter * word.area for word in words) / area
    return Word(box, ink, text, confidence, clutter, _get_dominant_turns(words))


def _get_dominant_turns(words: Sequence[Word]) -> int:
    return max(words, key=lambda word: word.area).quarter_turns


@dataclass(frozen=True, eq=False)
class Line:
    """A text line of segmented words."""

    words: tuple[Word, ...]
    """Non-empty, ordered from left to right once the line is upright."""

    @staticmethod
    def from_words(words: Sequence[Word]) -> Line:
        """Return a line of `words` in order, all with the orientation of the largest."""
        turns = _get_dominant_turns(words)
        ordered = sorted(words, key=lambda word: 2 * (box := word.rotate(turns).box).x + box.width)
        return Line(
            tuple(
                word if word.quarter_turns == turns else replace(word, quarter_turns=turns)
                for word in ordered
            )
        )

    @property
    def quarter_turns(self) -> int:
        return self.words[0].quarter_turns

    def rotate(self, quarter_turns: int) -> Line:
        """Return this line rotated clockwise about the origin."""
        return Line(tuple(word.rotate(quarter_turns) for word in self.words))

    @cached_property
    def box(self) -> Box:
        return Box.union(word.box for word in self.words)

    @cached_property
    def centre_y(self) -> float:
        """Mean vertical centre of the word boxes, weighted by their widths."""
        centres_y = [word.box.y + word.box.height / 2 for word in self.words]
        return float(np.average(centres_y, weights=[word.box.width for word in self.words]))

    @property
    def ink(self) -> Mask:
        return join_words(self.words).ink


def sort_lines(lines: Iterable[Line]) -> tuple[Line, ...]:
    """Order `lines` by orientation, and then from top to bottom as they are read."""
    return tuple(
        sorted(
            lines, key=lambda line: (line.quarter_turns, line.rotate(line.quarter_turns).centre_y)
        )
    )


@dataclass(frozen=True, eq=False)
class PageLayout:
    """The handwriting of a page or page region. A sample is a sequence of layouts."""

    lines: tuple[Line, ...]
    """As by `sort_lines`. Empty if there is no handwriting; `box` and `ink` then raise."""
    transform: PageTransform
    resolution: Resolution
    page_index: int = 0
    """Zero-based index of the page in its document."""
    enlargements: tuple[Enlargement, ...] = ()
    """Images in a PDF that contain some of the ink at a lower resolution than the page."""
    edge_width: float = 0.0
    """Width of the stroke edges over the whole page, a measure of blur."""
    original_bounds: Box | None = None
    """The whole scan in original pixels. Resampling can spread ink slightly beyond it."""

    def clip_to_original(self, box: Box) -> Box:
        """Return `box`, in original pixels, limited to the scan and at least one pixel in size."""
        if self.original_bounds is None:
            return box
        _, _, width, height = self.original_bounds
        x, y = min(max(box.x, 0), width - 1), min(max(box.y, 0), height - 1)
        return Box(x, y, max(min(box.right, width) - x, 1), max(min(box.bottom, height) - y, 1))

    @property
    def page_dpi(self) -> float:
        """Original pixels per working inch at the handwriting, in the coarser direction."""
        box = self.box
        centre = np.array([box.x + box.width / 2, box.y + box.height / 2])
        jacobian = self.transform.to_original(centre + np.eye(2)) - self.transform.to_original(
            centre
        )
        return WORKING_DPI * float(np.linalg.svd(jacobian, compute_uv=False).min())

    @property
    def source_dpi(self) -> float:
        """`page_dpi`, divided by the enlargement factor if it affects at least 25% of the ink."""
        if not self.enlargements:
            return self.page_dpi
        centroids = self.transform.to_original([word.centroid for word in self.words])
        factors = np.max(
            [
                np.where(enlargement.contains_points(centroids), enlargement.factor, 1)
                for enlargement in self.enlargements
            ],
            0,
        )
        areas = [word.area for word in self.words]
        factor = np.quantile(factors, 0.75, weights=areas, method="inverted_cdf")
        return self.page_dpi / float(factor)

    @cached_property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for line in self.lines for word in line.words)

    @cached_property
    def box(self) -> Box:
        return Box.union(line.box for line in self.lines)

    @property
    def ink(self) -> Mask:
        """Mask of all the handwriting, of the size of `box`."""
        return join_words(self.words).ink

    def clip_to_outline(self, outline: Polygon) -> PageLayout:
        """Return the ink inside `outline` (pixels of the original), without neighbours'
        fragments.
        """
        corners = self.transform.to_working(outline)
        bounds = Box.from_points(corners)
        return self._clip_words(
            lambda word: (
                word.crop_to_mask(word.ink & rasterize_polygon(corners, word.box))
                if word.box.intersect(bounds)
                else None
            )
        )

    def exclude_outline(self, outline: Polygon) -> PageLayout:
        """Return the ink outside `outline` (pixels of the original), without leftover fragments."""
        corners = self.transform.to_working(outline)
        return self._clip_words(
            lambda word: word.crop_to_mask(word.ink & ~rasterize_polygon(corners, word.box))
        )

    def _clip_words(self, clip: Callable[[Word], Word | None]) -> PageLayout:
        rows = [
            [
                (part, word)
                for word in line.words
                if (part := clip(word)) and _is_substantial_part(part, word)
            ]
            for line in self.lines
        ]
        line_areas = [sum(part.area for part, _ in row) for row in rows]
        max_area = max(line_areas, default=0)
        lines = (
            Line(tuple(part for part, _ in row))
            for line, row, area in zip(self.lines, rows, line_areas, strict=True)
            if row and (area > _MAJORITY_FRACTION * max_area or _is_line_selected(row, line))
        )
        return replace(self, lines=tuple(lines))


def split_into_upright_blocks(page_layouts: Iterable[PageLayout]) -> list[PageLayout]:
    """Return one layout for each orientation on each page, rotated so that its lines are upright.

    The lines keep their order, and an empty page gives no layout.
    """
    return [
        _rotate_layout(replace(page_layout, lines=tuple(lines)), quarter_turns)
        for page_layout in page_layouts
        for quarter_turns, lines in groupby(page_layout.lines, lambda line: line.quarter_turns)
    ]


def _rotate_layout(page_layout: PageLayout, quarter_turns: int) -> PageLayout:
    if not quarter_turns:
        return page_layout
    transform = page_layout.transform.rotate(90 * quarter_turns)
    origin = transform.to_working(page_layout.transform.to_original((0, 0)))
    dx, dy = origin.round().astype(int).tolist()
    rows = (line.rotate(quarter_turns).words for line in page_layout.lines)
    lines = (
        Line(tuple(replace(word, box=word.box.translate(dx, dy)) for word in row)) for row in rows
    )
    return replace(page_layout, lines=tuple(lines), transform=transform)


def _is_substantial_part(part: Word, word: Word) -> bool:
    """Return True if `part` is most of `word` or whole letters of it, not a stroke tip."""
    if part.area >= _MAJORITY_FRACTION * word.area:
        return True
    part, word = part.rotate(word.quarter_turns), word.rotate(word.quarter_turns)
    cumulative_ink = np.cumsum(word.ink.sum(axis=1))
    top, bottom = word.box.y + np.searchsorted(
        cumulative_ink, cumulative_ink[-1] * np.array([0.3, 0.7])
    )
    covers_core_zone = min(part.box.bottom, bottom) - max(part.box.y, top) > _MAJORITY_FRACTION * (
        bottom - top
    )
    return bool(covers_core_zone and part.box.width > 1.5 * (bottom - top))


def _is_line_selected(row: Sequence[tuple[Word, Word]], line: Line) -> bool:
    """Return True if the clipped parts in `row` cover most of `line` or a whole word of it."""
    areas = [word.area for word in line.words]
    return sum(part.area for part, _ in row) >= _MAJORITY_FRACTION * sum(areas) or any(
        part.area >= max(_WHOLE_WORD_FRACTION * word.area, _MAJORITY_FRACTION * np.median(areas))
        for part, word in row
    )
