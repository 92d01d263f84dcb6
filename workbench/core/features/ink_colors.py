"""The ink colour of a page's words and of marked areas, measured on the scan's own pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from workbench.core.imaging.color import discrimination
from workbench.core.imaging.color.discrimination import CONFIG, InkColor
from workbench.core.imaging.color.paper import PaperMap
from workbench.core.imaging.color.registration import compute_index_homography, compute_scale
from workbench.core.io.scan import Scan
from workbench.core.messages.base import Message
from workbench.core.messages.inks import InkRefusal
from workbench.core.segmentation.layout import PageLayout, Word, join_words
from workbench.core.utils.geometry import Box, Polygon, rasterize_polygon

AREA_NAMES = ("A", "B")
# Holds a stroke's fringe and the neighbouring marks, in working pixels.
_MARGIN_PX = 14
# Punctuation has less ink than this, in working pixels.
_MIN_WORD_AREA_PX = 250
# A word that is less likely to be handwriting is usually a remnant of print.
_MIN_WORD_CONFIDENCE = 0.5


@dataclass(frozen=True)
class InkTestResult:
    """The distance between the inks of two areas, or the reason that there is none."""

    distance: float | None = None
    refusal: Message | None = None
    threshold: float = CONFIG.threshold

    @property
    def is_distinguishable(self) -> bool | None:
        return None if self.distance is None else self.distance > self.threshold


@dataclass(frozen=True, eq=False)
class WordColor:
    word: Word
    color: InkColor
    distance: float
    """From the page's main ink."""

    @property
    def is_outlier(self) -> bool:
        return self.distance > CONFIG.outlier_threshold


@dataclass(frozen=True, eq=False)
class InkColorMeter:
    """Measures the colour of the handwriting of one page."""

    scan: Scan
    page_layout: PageLayout

    @cached_property
    def paper(self) -> PaperMap:
        return PaperMap.from_pixels(self.scan.pixels, compute_scale(self.page_layout.transform))

    def measure_area(self, outline: Polygon) -> InkColor | None:
        """Return the colour of the handwriting inside `outline`, given in original pixels."""
        corners = self.page_layout.transform.to_working(outline)
        bounds = Box.from_points(corners)
        words = [word for word in self.page_layout.words if word.box.intersect(bounds)]
        parts = (
            word.crop_to_mask(word.ink & rasterize_polygon(corners, word.box)) for word in words
        )
        return self._measure_words(list(filter(None, parts)))

    def compare_areas(self, outline_a: Polygon, outline_b: Polygon) -> InkTestResult:
        """Test whether the inks inside two outlines, in original pixels, differ in colour."""
        if self.scan.pixels.ndim == 2:
            return InkTestResult(refusal=InkRefusal.NO_COLOR.create())
        centres = np.array([np.mean(outline, axis=0) for outline in (outline_a, outline_b)])
        if any(image.contains_points(centres).sum() == 1 for image in self.scan.enlargements):
            return InkTestResult(refusal=InkRefusal.DIFFERENT_SCANS.create())
        colors = []
        for name, outline in zip(AREA_NAMES, (outline_a, outline_b), strict=True):
            color = self.measure_area(outline)
            if color is None or color.area_px < CONFIG.min_area_px:
                return InkTestResult(refusal=InkRefusal.TOO_LITTLE_INK.create(area=name))
            colors.append(color)
        if all(color.is_gray for color in colors):
            return InkTestResult(refusal=InkRefusal.NO_COLOR.create())
        return InkTestResult(round(discrimination.compute_distance(*colors), 1))

    def measure_words(self) -> list[WordColor]:
        """Return the colour of each word in reading order; [] if the scan has no colour."""
        colors = {
            word: color
            for word in self.page_layout.words
            if (color := self._measure_words([word])) and color.area_px >= _MIN_WORD_AREA_PX
        }
        if all(color.is_gray for color in colors.values()):
            return []
        distances = discrimination.compute_outlier_distances(list(colors.values()))
        return list(map(WordColor, colors, colors.values(), distances, strict=True))

    def _measure_words(self, words: Sequence[Word]) -> InkColor | None:
        words = [word for word in words if word.confidence >= _MIN_WORD_CONFIDENCE]
        if not words or self.scan.pixels.ndim == 2:
            return None
        word, transform = join_words(words), self.page_layout.transform
        box = self.page_layout.transform.to_original_box(word.box.expand(_MARGIN_PX)).intersect(
            Box(0, 0, *self.scan.pixels.shape[1::-1])
        )
        if box is None:
            return None
        stroke_mask = cv2.warpPerspective(
            word.ink.astype(np.uint8),
            compute_index_homography(transform.matrix, box, word.box),
            (box.width, box.height),
            flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP,
        )
        return discrimination.measure_color(
            self.scan.pixels[box.slices], box, stroke_mask.view(bool), self.paper
        )
