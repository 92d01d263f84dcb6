"""Corrections that change which pixels are handwriting.

The words always contain exactly the handwriting pixels. An edit that would change nothing raises
`NoOpCorrectionError` or another `WorkbenchError` with advice for the user.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from workbench.core.corrections.correction_types import NoOpCorrectionError
from workbench.core.corrections.regrouping import replace_lines, replace_words
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.components import ConnectedComponents
from workbench.core.imaging.pixel_classes import InkMap, PixelClass
from workbench.core.segmentation.blocks import find_block_lines
from workbench.core.segmentation.hit_testing import get_containing_line
from workbench.core.segmentation.layout import Line, PageLayout, Word, join_words
from workbench.core.utils.arrays import Mask, Pixels
from workbench.core.utils.geometry import Box, Point, Polygon, rasterize_polygon

# Restored ink within this distance of a word (1.5 mm, in working pixels) is attached to it.
_MAX_ATTACH_DISTANCE_PX = 18
# About the area of a full stop. Less excluded ink than this is not the target of a selection.
_MIN_REGION_AREA_PX = 40
# Confirming a word changes nothing if its confidence is at least this.
_MIN_CONFIDENT_PROBABILITY = 0.9


@dataclass(frozen=True, eq=False)
class MaskedRegion:
    """A region of the working image: a box and a mask of the box's size."""

    box: Box
    mask: Mask

    def segment_lines(self, quarter_turns: int = 0) -> tuple[Line, ...]:
        components = ConnectedComponents.from_mask(self.mask)
        components = replace(components, x=components.x + self.box.x, y=components.y + self.box.y)
        return find_block_lines(components, np.full(components.count, quarter_turns))

    def crop_to_word(self, word: Word) -> Mask:
        """Return this region's mask over `word.box`."""
        mask = np.zeros_like(word.ink)
        if intersection := self.box.intersect(word.box):
            mask[intersection.relative_to(word.box).slices] = self.mask[
                intersection.relative_to(self.box).slices
            ]
        return mask


class InkEditor:
    """Mutable copy of a page's ink and layout, for applying one correction."""

    def __init__(self, ink: InkMap, page_layout: PageLayout) -> None:
        self.ink = replace(ink, pixel_classes=ink.pixel_classes.copy())
        self.page_layout = page_layout

    def rasterize_outline(self, outline: Polygon) -> MaskedRegion:
        """Return the working-image region inside `outline`, given in pixels of the original."""
        corners = self.ink.transform.to_working(outline)
        box = self._clip_to_page(Box.from_points(corners))
        return MaskedRegion(box, rasterize_polygon(corners, box))

    def rasterize_brush_stroke(self, path: Sequence[Point], radius: float) -> MaskedRegion:
        """Return the working-image region under a brush stroke given in pixels of the original."""
        transform = self.ink.transform
        points = transform.to_working(path)
        working_radius = float(
            np.linalg.norm(transform.to_working(np.add(path[0], (radius, 0))) - points[0])
        )
        working_radius = min(working_radius, max(transform.width, transform.height), 10_000)
        box = self._clip_to_page(Box.from_points(points).expand(int(working_radius) + 1))
        mask = np.zeros((box.height, box.width), np.uint8)
        polyline = np.floor(np.vstack([points, points[-1:]]) - (box.x, box.y)).astype(np.int32)
        cv2.polylines(mask, [polyline], False, 1, max(1, round(2 * working_radius)))
        return MaskedRegion(box, mask.view(bool))

    def exclude_region(self, region: MaskedRegion) -> None:
        if not self._exclude_ink(region):
            raise NoOpCorrectionError("There is no handwriting there to take out.")

    def include_region(self, region: MaskedRegion) -> None:
        """Include the excluded marks in `region`, and confirm low-confidence or cluttered words."""
        uncertain_words = [
            word
            for word in self.page_layout.words
            if (word.confidence < _MIN_CONFIDENT_PROBABILITY or word.clutter)
            and (region.crop_to_word(word) & word.ink).sum() > word.area / 2
        ]
        confirmed_words = {
            word: [replace(word, confidence=1.0, clutter=0.0)] for word in uncertain_words
        }
        self.page_layout = replace_words(self.page_layout, confirmed_words)
        if (excluded := self._get_excluded_region(region)).mask.any() or not uncertain_words:
            self._add_ink(excluded, region)

    def restore_region(self, region: MaskedRegion) -> None:
        """Include all excluded marks in `region`, and strokes just below the threshold."""
        pixel_classes = self._get_pixel_classes(region)
        # Omit the faint border of existing strokes, which would only thicken them.
        fringe = cv2.dilate(
            (pixel_classes != PixelClass.PAPER).view(np.uint8), np.ones((3, 3))
        ).view(bool)
        above_half_threshold = self.ink.darkness[region.box.slices] > self.ink.threshold // 2
        faint_strokes = (
            cv2.dilate((above_half_threshold & ~fringe).view(np.uint8), np.ones((3, 3))).view(bool)
            & above_half_threshold
        )
        restored_mask = (pixel_classes > PixelClass.INK) | (
            faint_strokes & (pixel_classes == PixelClass.PAPER)
        )
        self._add_ink(MaskedRegion(region.box, region.mask & restored_mask), region)

    def delete_words(self, words: Sequence[Word]) -> None:
        self._set_pixel_class(words, PixelClass.EXCLUDED)
        self.page_layout = replace_words(self.page_layout, {word: [] for word in words})

    def add_word(self, region: MaskedRegion) -> None:
        self._insert_words([join_words(self._extract_words(region))])

    def add_line(self, region: MaskedRegion) -> None:
        words = self._extract_words(region)
        self.page_layout = replace_lines(self.page_layout, [], [words])

    def set_direction(self, region: MaskedRegion, degrees: float) -> None:
        """Segment the handwriting in `region` into lines at `degrees` in the original."""
        transform, corner = self.ink.transform, np.array(region.box[:2])
        step = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        dx, dy = transform.to_working(transform.to_original(corner) + step) - corner
        quarter_turns = round(-np.arctan2(dy, dx) * 2 / np.pi) % 4
        words = self._exclude_ink(region)
        if not words:
            raise WorkbenchError("There is no handwriting there. Draw round a block of writing.")
        if all(word.quarter_turns == quarter_turns for word in words):
            raise NoOpCorrectionError("The lines there run in that direction already.")
        self._set_pixel_class(words, PixelClass.INK)
        block = join_words(words)
        rows = (
            [
                replace(word, confidence=block.confidence, clutter=block.clutter)
                for word in line.words
            ]
            for line in MaskedRegion(block.box, block.ink).segment_lines(quarter_turns)
        )
        self.page_layout = replace_lines(self.page_layout, [], rows)

    def resize_word(self, word: Word, region: MaskedRegion) -> None:
        other_words = [
            line_word
            for line_word in get_containing_line(self.page_layout, word).words
            if line_word is not word
        ]
        remaining_line = Line(tuple(other_words)) if other_words else None
        resized_word = join_words(self._extract_resized_words([word], word.box, region), word.text)
        line = self._find_current_line(remaining_line) if remaining_line else None
        row = [*line.words, resized_word] if line else [resized_word]
        self.page_layout = replace_lines(self.page_layout, [line] if line else [], [row])

    def resize_line(self, words: Sequence[Word], region: MaskedRegion) -> None:
        words = self._extract_resized_words(words, Box.union(word.box for word in words), region)
        self.page_layout = replace_lines(self.page_layout, [], [words])

    def _extract_resized_words(
        self, words: Sequence[Word], box: Box, region: MaskedRegion
    ) -> list[Word]:
        """Remove `words` from the layout, and return them cropped or extended to `region`."""
        retained_words = [
            part
            for word in words
            if (part := word.crop_to_mask(word.ink & region.crop_to_word(word)))
        ]
        if not retained_words:
            raise WorkbenchError("The new box must hold some of the same ink.")
        self.delete_words(words)
        self._set_pixel_class(retained_words, PixelClass.INK)
        # Ink of neighbours inside the old box did not belong to the words, and is not added.
        added_region = MaskedRegion(
            region.box, region.mask & ~rasterize_polygon(box.corners, region.box)
        )
        added_words = self._segment_words(
            self._get_excluded_region(added_region, include_background=False)
        ) + self._exclude_ink(added_region)
        if not added_words and sum(word.area for word in retained_words) == sum(
            word.area for word in words
        ):
            raise NoOpCorrectionError(
                "The new box holds the same ink. Drag it over more or less ink."
            )
        self._set_pixel_class(added_words, PixelClass.INK)
        return retained_words + added_words

    def _extract_words(self, region: MaskedRegion) -> list[Word]:
        """Remove and return the words in `region`, with its excluded marks if those dominate."""
        excluded = self._get_excluded_region(region)
        words = self._exclude_ink(region)
        if excluded.mask.sum() > sum(word.area for word in words):
            rule_mask = self._get_pixel_classes(region) == PixelClass.RULE
            words += self._segment_words(
                MaskedRegion(region.box, excluded.mask & ~rule_mask) if words else excluded
            )
        if not words:
            raise WorkbenchError("There is no ink there. Lower the threshold to find faint ink.")
        self._set_pixel_class(words, PixelClass.INK)
        return words

    def _exclude_ink(self, region: MaskedRegion) -> list[Word]:
        """Exclude the handwriting in `region`, and return the removed part of each word."""
        removed_words, replacements = [], {}
        for word in self.page_layout.words:
            if word.box.intersect(region.box):
                inside_mask = region.crop_to_word(word)
                if part := word.crop_to_mask(word.ink & inside_mask):
                    remainder = word.crop_to_mask(word.ink & ~inside_mask)
                    replacements[word] = [remainder] if remainder else []
                    removed_words.append(replace(part, text="") if remainder else part)
        self._set_pixel_class(removed_words, PixelClass.EXCLUDED)
        self.page_layout = replace_words(self.page_layout, replacements)
        return removed_words

    def _add_ink(self, region: MaskedRegion, selection: MaskedRegion) -> None:
        """Mark `region` as handwriting, attached to adjacent words or as new words."""
        if not region.mask.any():
            has_handwriting = (
                self._get_pixel_classes(selection)[selection.mask] == PixelClass.INK
            ).any()
            raise (NoOpCorrectionError if has_handwriting else WorkbenchError)(
                "Nothing was excluded there. Lower the threshold to find fainter ink."
            )
        self._get_pixel_classes(region)[region.mask] = PixelClass.INK
        for line in region.segment_lines():
            unattached_words = []
            for word in line.words:
                if parent_word := self._find_parent_word(word):
                    self.page_layout = replace_words(
                        self.page_layout,
                        {parent_word: [join_words([parent_word, word], parent_word.text)]},
                    )
                else:
                    unattached_words.append(word)
            if unattached_words:
                self._insert_words(unattached_words)

    def _find_parent_word(self, word: Word) -> Word | None:
        """Return the existing word that the fragment `word` belongs to, or None."""
        search_box = word.box.expand(_MAX_ATTACH_DISTANCE_PX)
        candidates = [
            candidate for candidate in self.page_layout.words if candidate.box.intersect(search_box)
        ]
        if not candidates:
            return None
        background = np.ones((search_box.height, search_box.width), np.uint8)
        background[word.box.relative_to(search_box).slices] = ~word.ink
        distance = cv2.distanceTransform(background, cv2.DIST_L2, 3)

        def compute_gap(candidate: Word) -> float:
            ink = MaskedRegion(candidate.box, candidate.ink).crop_to_word(
                Word(search_box, background.view(bool))
            )
            return float(distance[ink].min(initial=np.inf))

        nearest = min(candidates, key=compute_gap)
        # A restored complete word may be close to a descender of the line above.
        is_part = (
            compute_gap(nearest) < 2
            or 3 * word.area < nearest.area
            or _are_in_same_row(word, nearest)
        )
        return nearest if compute_gap(nearest) <= _MAX_ATTACH_DISTANCE_PX and is_part else None

    def _insert_words(self, words: list[Word]) -> None:
        """Insert `words` into the line at their height, or into a new line."""
        merged = join_words(words)
        row_words = [word for word in self.page_layout.words if _are_in_same_row(merged, word)]
        nearest = min(
            row_words, key=lambda word: abs(word.centroid - merged.centroid).sum(), default=None
        )
        words = [replace(word, quarter_turns=(nearest or word).quarter_turns) for word in words]
        old_lines = [get_containing_line(self.page_layout, nearest)] if nearest else []
        self.page_layout = replace_lines(
            self.page_layout,
            old_lines,
            [words + [word for line in old_lines for word in line.words]],
        )

    def _find_current_line(self, former_line: Line) -> Line | None:
        """Return the line that now contains ink of `former_line`, whose words may be trimmed."""
        merged = join_words(former_line.words)
        region = MaskedRegion(merged.box, merged.ink)
        for line in self.page_layout.lines:
            if line.box.intersect(merged.box) and any(
                (region.crop_to_word(word) & word.ink).any() for word in line.words
            ):
                return line
        return None

    def _get_excluded_region(
        self, region: MaskedRegion, include_background: bool = True
    ) -> MaskedRegion:
        pixel_classes = self._get_pixel_classes(region)
        excluded = region.mask & (pixel_classes > PixelClass.RULE)
        excluded &= pixel_classes != PixelClass.FAINT
        for pixel_class in (PixelClass.RULE, PixelClass.FAINT) if include_background else ():
            if excluded.sum() < _MIN_REGION_AREA_PX:
                excluded |= region.mask & (pixel_classes == pixel_class)
        return MaskedRegion(region.box, excluded)

    def _segment_words(self, region: MaskedRegion) -> list[Word]:
        return [word for line in region.segment_lines() for word in line.words]

    def _set_pixel_class(self, words: Sequence[Word], pixel_class: PixelClass) -> None:
        for word in words:
            self.ink.pixel_classes[word.box.slices][word.ink] = pixel_class

    def _get_pixel_classes(self, region: MaskedRegion) -> Pixels:
        return self.ink.pixel_classes[region.box.slices]

    def _clip_to_page(self, box: Box) -> Box:
        if intersection := box.intersect(
            Box(0, 0, self.ink.transform.width, self.ink.transform.height)
        ):
            return intersection
        raise WorkbenchError("Drag over a part of the page.")


def _are_in_same_row(word_a: Word, word_b: Word) -> bool:
    """Return True if either centroid is within the other's height, in `word_b`'s orientation."""
    word_a, word_b = word_a.rotate(word_b.quarter_turns), word_b.rotate(word_b.quarter_turns)
    return word_a.box.y < word_b.centroid[1] < word_a.box.bottom or (
        word_b.box.y < word_a.centroid[1] < word_b.box.bottom
    )
