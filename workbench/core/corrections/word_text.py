"""Assignment of typed text to words, without changing the ink, lines or words.

This invariant lets a sample's fingerprint omit text, so typing invalidates only the results of
methods that use text.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from workbench.core.corrections import regrouping
from workbench.core.corrections.correction_types import NoOpCorrectionError, SetTexts
from workbench.core.corrections.text_distribution import join_in_reading_order
from workbench.core.segmentation.hit_testing import compute_word_outline
from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.geometry import Box, Polygon, rasterize_polygon

# Minimum horizontal intersection over union between a word and its stored outline. A lower value
# would assign one word's text to a fragment or to two words.
_MIN_HORIZONTAL_IOU = 0.8
# Maximum shift of a stroke end between thresholds or ink detectors, in working pixels.
_EDGE_TOLERANCE_PX = 4


def create_text_correction(page_layout: PageLayout, texts: Mapping[Word, str]) -> SetTexts:
    """Return the correction that sets `texts`; raise `NoOpCorrectionError` if none changes."""
    normalized_texts = {word: regrouping.normalize_line_text(text) for word, text in texts.items()}
    changed_texts = {word: text for word, text in normalized_texts.items() if text != word.text}
    if not changed_texts:
        raise NoOpCorrectionError("That text is there already.")
    return SetTexts(
        tuple(compute_word_outline(page_layout, word) for word in changed_texts),
        tuple(changed_texts.values()),
    )


def apply_text_correction(page_layout: PageLayout, correction: SetTexts) -> tuple[PageLayout, int]:
    """Return the layout with the texts applied, and the number of texts without a matching word.

    Texts of words that are now segmented as one word are concatenated.
    """
    parts_by_word: dict[Word | None, list[tuple[Box, str]]] = defaultdict(list)
    for outline, text in zip(correction.words, correction.texts, strict=True):
        box = Box.from_points(page_layout.transform.to_working(outline))
        parts_by_word[_find_word_in_outline(page_layout, outline)].append((box, text))
    replacements, unmatched_count = {}, 0
    for word, parts in parts_by_word.items():
        if word and _is_same_extent(word.box, Box.union(box for box, _ in parts)):
            text = join_in_reading_order([text for _, text in sorted(parts)])
            replacements[word] = replace(word, text=text)
        else:
            unmatched_count += len(parts)
    lines = (
        replace(line, words=tuple(replacements.get(word, word) for word in line.words))
        for line in page_layout.lines
    )
    return replace(page_layout, lines=tuple(lines)), unmatched_count


def _find_word_in_outline(page_layout: PageLayout, outline: Polygon) -> Word | None:
    """Return the word whose box matches `outline`, or else the one with most ink inside it."""
    corners = page_layout.transform.to_working(outline)
    box = Box.from_points(corners)
    candidates = [word for word in page_layout.words if word.box.intersect(box)]
    edge_distances = {
        word: np.abs(np.subtract(word.box.corners, box.corners)).max() for word in candidates
    }
    if candidates and min(edge_distances.values()) <= _EDGE_TOLERANCE_PX:
        return min(candidates, key=edge_distances.__getitem__)
    inside_areas = {
        word: np.count_nonzero(word.ink & rasterize_polygon(corners, word.box))
        for word in candidates
    }
    return max(
        (word for word in candidates if inside_areas[word]),
        key=inside_areas.__getitem__,
        default=None,
    )


def _is_same_extent(word_box: Box, stored_box: Box) -> bool:
    overlap_width = min(word_box.right, stored_box.right) - max(word_box.x, stored_box.x)
    return (
        overlap_width + 2 * _EDGE_TOLERANCE_PX
        >= _MIN_HORIZONTAL_IOU * Box.union([word_box, stored_box]).width
    )
