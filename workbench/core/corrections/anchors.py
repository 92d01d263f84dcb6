"""Resolution of the words that a stored correction refers to in the current segmentation.

A correction stores the outline of each target word. Another threshold or release may split that ink
or merge it with a neighbour. It is then regrouped into one word before the correction is applied,
so that exactly the same ink is deleted and text stays attached to its ink.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from workbench.core.corrections import correction_types, legacy_anchors, regrouping
from workbench.core.imaging.pixel_classes import InkMap
from workbench.core.segmentation.hit_testing import (
    compute_word_outline,
    find_line_at,
    find_word_at,
    get_containing_line,
)
from workbench.core.segmentation.layout import PageLayout, Word, join_words
from workbench.core.utils.arrays import Mask
from workbench.core.utils.geometry import Box, Polygon, rasterize_polygon

# Maximum shift of a stroke edge between thresholds or ink detectors, in working pixels.
_EDGE_TOLERANCE_PX = 4
# A stroke with at least this fraction inside an outline is assigned entirely to the word.
_MIN_WHOLE_STROKE_FRACTION = 0.8
# For a stroke that crosses the outline, an inner part below this fraction of the word's ink is the
# tip of a neighbour's ascender or descender.
_MIN_STROKE_PART_FRACTION = 0.15


@dataclass(frozen=True, eq=False)
class ResolvedWords:
    """A correction's target words, and the layout in which each of them is one word."""

    page_layout: PageLayout
    matches: tuple[Word | None, ...]
    """In the correction's order; None for a target whose ink is no longer handwriting."""
    is_ambiguous: bool = False
    """Whether a legacy point anchor leaves the extent of the target ink undetermined."""

    @property
    def words(self) -> list[Word]:
        return list(dict.fromkeys(filter(None, self.matches)))


def anchor_correction(
    page_layout: PageLayout, correction: correction_types.WordCorrection
) -> correction_types.WordCorrection:
    """Return a new `correction` with the outlines of its target words filled in."""
    if correction.TARGETS_LINES:
        words = [
            word
            for line in regrouping.require_lines_at(page_layout, correction.anchor_points)
            for word in line.words
        ]
    else:
        words = regrouping.require_words_at(page_layout, correction.anchor_points)
    return replace(
        correction, words=tuple(compute_word_outline(page_layout, word) for word in words)
    )


def resolve_words(
    ink: InkMap, page_layout: PageLayout, correction: correction_types.WordCorrection
) -> ResolvedWords:
    """Find the target words of a stored `correction` in `page_layout`."""
    if not correction.words:
        return _resolve_point_anchors(ink, page_layout, correction)
    matches: list[Word | None] = []
    for outline in correction.words:
        page_layout, word = _resolve_outline(page_layout, outline, excluded_words=matches)
        matches.append(word)
    return ResolvedWords(page_layout, tuple(matches))


def _resolve_point_anchors(
    ink: InkMap, page_layout: PageLayout, correction: correction_types.WordCorrection
) -> ResolvedWords:
    """Resolve the anchors of release 0.1.0, which stored one point per word or line."""
    matches: list[Word | None] = []
    is_ambiguous = False
    for point in correction.anchor_points:
        word = legacy_anchors.find_word_on_anchor(ink, page_layout, point)
        if word is None:
            matches.append(None)
            is_ambiguous |= bool(
                (find_line_at if correction.TARGETS_LINES else find_word_at)(page_layout, point)
            )
        elif correction.TARGETS_LINES:
            matches += get_containing_line(page_layout, word).words
        else:
            page_layout, word, is_certain = legacy_anchors.find_centred_word(
                page_layout, word, point
            )
            matches.append(word)
            is_ambiguous |= not is_certain
    # An earlier match may have been regrouped while resolving a later point.
    is_ambiguous |= any(word and word not in page_layout.words for word in matches)
    return ResolvedWords(
        page_layout,
        tuple(match if match in page_layout.words else None for match in matches),
        is_ambiguous,
    )


def _resolve_outline(
    page_layout: PageLayout, outline: Polygon, excluded_words: Sequence[Word | None]
) -> tuple[PageLayout, Word | None]:
    """Regroup the ink inside `outline` into one word; return the new layout and that word."""
    corners = page_layout.transform.to_working(outline)
    box = Box.from_points(corners)
    candidates = [
        word for word in page_layout.words if word.box.intersect(box) and word not in excluded_words
    ]
    closest = min(candidates, key=lambda word: _compute_edge_distance(word.box, box), default=None)
    if closest is None or _compute_edge_distance(closest.box, box) <= _EDGE_TOLERANCE_PX:
        return page_layout, closest
    inside_masks = {
        word: word.ink & _compute_dilated_mask(corners, word.box) for word in candidates
    }
    min_part_area = _MIN_STROKE_PART_FRACTION * sum(
        np.count_nonzero(mask) for mask in inside_masks.values()
    )
    replacements: dict[Word, list[Word]] = {}
    parts: dict[Word, Word] = {}
    for word, mask in inside_masks.items():
        selected_mask = _select_strokes(word.ink, mask, min_part_area)
        if part := word.crop_to_mask(selected_mask):
            remainder = word.crop_to_mask(word.ink & ~selected_mask)
            keeps_text = remainder is None or part.area > remainder.area
            parts[word] = part if keeps_text else replace(part, text="")
            replacements[word] = (
                [replace(remainder, text="") if keeps_text else remainder] if remainder else []
            )
    if not parts:
        return page_layout, None
    largest_word = max(parts, key=lambda word: parts[word].area)
    merged = join_words(list(parts.values()), parts[largest_word].text)
    replacements[largest_word].append(merged)
    return regrouping.replace_words(page_layout, replacements), merged


def _compute_edge_distance(box_a: Box, box_b: Box) -> int:
    """Return the maximum distance between corresponding edges of two boxes."""
    edges = ((box.x, box.y, box.right, box.bottom) for box in (box_a, box_b))
    return max(abs(edge_a - edge_b) for edge_a, edge_b in zip(*edges, strict=True))


def _compute_dilated_mask(corners: np.ndarray, box: Box) -> Mask:
    mask = rasterize_polygon(corners, box.expand(_EDGE_TOLERANCE_PX)).view(np.uint8)
    dilated = cv2.dilate(mask, np.ones((2 * _EDGE_TOLERANCE_PX + 1,) * 2, np.uint8))
    return dilated[
        _EDGE_TOLERANCE_PX:-_EDGE_TOLERANCE_PX, _EDGE_TOLERANCE_PX:-_EDGE_TOLERANCE_PX
    ].astype(bool)


def _select_strokes(ink: Mask, inside_mask: Mask, min_part_area: float) -> Mask:
    """Return the strokes inside `inside_mask`, plus the inner parts of those that cross it."""
    label_count, labels = cv2.connectedComponents(np.ascontiguousarray(ink).view(np.uint8))
    inside_areas = np.bincount(labels[inside_mask], minlength=label_count)
    is_whole_stroke = inside_areas >= _MIN_WHOLE_STROKE_FRACTION * np.bincount(
        labels.ravel(), minlength=label_count
    )
    return ink & (is_whole_stroke[labels] | (inside_mask & (inside_areas >= min_part_area)[labels]))
