"""Restoration of strokes that a halftone screen or dithering has broken into dots."""

from dataclasses import replace

import cv2
import numpy as np

from workbench.core.segmentation.layout import Line, PageLayout, Word

# Contours (components and holes) per pixel of ink, above which a page counts as screened.
# Fit pages of CSAFE and CREMMA gave at most 0.018, and halftones at least 0.027.
_MIN_SCREENED_CONTOUR_DENSITY = 0.02
_SAMPLED_WORD_COUNT = 12
# Chosen on halftoned and dithered pages of IAM's fit writers.
_BLUR_SIGMA_PX = 1.6
_MIN_INK_COVERAGE = 0.3


def is_screened(page_layout: PageLayout) -> bool:
    """Return True if the ink consists of many small dots or holes."""
    words = page_layout.words[:: 1 + len(page_layout.words) // _SAMPLED_WORD_COUNT]
    masks = (np.ascontiguousarray(word.ink).view(np.uint8) for word in words)
    contour_count = sum(
        len(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]) for mask in masks
    )
    return contour_count > _MIN_SCREENED_CONTOUR_DENSITY * sum(word.area for word in words)


def descreen(page_layout: PageLayout) -> PageLayout:
    """Return a screened layout with its ink low-pass filtered, and any other layout unchanged."""
    if not is_screened(page_layout):
        return page_layout
    lines = (Line(tuple(map(_descreen_word, line.words))) for line in page_layout.lines)
    return replace(page_layout, lines=tuple(lines))


def _descreen_word(word: Word) -> Word:
    coverage = cv2.GaussianBlur(
        word.ink.astype(np.float32), (0, 0), _BLUR_SIGMA_PX, borderType=cv2.BORDER_CONSTANT
    )
    return word.crop_to_mask(coverage > _MIN_INK_COVERAGE) or word
