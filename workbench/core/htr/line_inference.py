"""Network output for each line of a layout, and the frame range of each word."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.htr.line_strips import LineStrip, normalize_lines
from workbench.core.htr.network import FRAME_WIDTH, Emissions, compute_emissions
from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.utils.arrays import Array

# Weight of the page mean when classifying a line's script, as a number of ink frames.
_PAGE_PRIOR_FRAMES = 60
# A page is Latin below this mean non-Latin logit; the limit shrinks towards 0 for a few words. It
# separates the pages of IAM's `fit` writers from those of KHATT's.
_MAX_LATIN_LOGIT = -3.5


@dataclass(frozen=True, eq=False)
class LineInference:
    """A line with its normalized strip and the network's output for it."""

    line: Line
    strip: LineStrip
    emissions: Emissions
    word_boundaries: Array
    """Word i covers the frames from `word_boundaries[i]` up to `word_boundaries[i + 1]`."""
    is_latin: bool


def infer_lines(page_layout: PageLayout) -> list[LineInference]:
    """Run the HTR network on every line of `page_layout`."""
    if not page_layout.lines:
        return []
    strips = normalize_lines(page_layout.lines)
    images = [strip.image for strip in strips]
    emissions = compute_emissions(images)
    non_latin_logits = [
        line_emissions.non_latin_logits[np.flatnonzero(image.any(axis=0)) // FRAME_WIDTH][
            ::FRAME_WIDTH
        ]
        for line_emissions, image in zip(emissions, images, strict=True)
    ]
    results = zip(
        page_layout.lines, strips, emissions, _detect_latin_lines(non_latin_logits), strict=True
    )
    return [
        LineInference(
            line,
            strip,
            line_emissions,
            _find_word_boundaries(line, strip, line_emissions),
            is_latin,
        )
        for line, strip, line_emissions, is_latin in results
    ]


def _detect_latin_lines(non_latin_logits: Sequence[Array]) -> list[bool]:
    """Return whether each line is Latin, from its frames' logits shrunk towards the page mean."""
    page_logits = np.concatenate([[0], *non_latin_logits])
    threshold = _MAX_LATIN_LOGIT * len(page_logits) / (len(page_logits) + _PAGE_PRIOR_FRAMES)
    return [
        bool(
            line_logits.sum() + _PAGE_PRIOR_FRAMES * page_logits.mean()
            < threshold * (len(line_logits) + _PAGE_PRIOR_FRAMES)
        )
        for line_logits in non_latin_logits
    ]


def _find_word_boundaries(line: Line, strip: LineStrip, emissions: Emissions) -> Array:
    """Return the frames midway between words, ignoring the outer 2% of each word's ink."""
    deslanted_xs = [word.points[::3] @ (1, strip.shear) for word in line.words]
    word_extents = strip.deslanted_x_to_columns(
        np.array([np.percentile(x, (2, 98)) for x in deslanted_xs])
    )
    boundaries = np.round((word_extents[:-1, 1] + word_extents[1:, 0]) / 2 / FRAME_WIDTH).astype(
        int
    )
    return np.maximum.accumulate([0, *boundaries, len(emissions.log_probabilities)])
