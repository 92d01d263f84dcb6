"""Application and replay of corrections on a page's ink and layout."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.core.corrections import correction_types, regrouping
from workbench.core.corrections.anchors import ResolvedWords, resolve_words
from workbench.core.corrections.correction_types import (
    Correction,
    NoOpCorrectionError,
    StaleCorrection,
)
from workbench.core.corrections.ink_editing import InkEditor, MaskedRegion
from workbench.core.corrections.ink_separation import separate_inks
from workbench.core.corrections.legacy_anchors import merge_legacy_rows
from workbench.core.corrections.page_geometry import GEOMETRY_CORRECTION_TYPES
from workbench.core.corrections.word_text import apply_text_correction
from workbench.core.errors import WorkbenchError
from workbench.core.imaging.ink_color import select_ink_by_color
from workbench.core.imaging.pixel_classes import InkMap, PixelClass
from workbench.core.io.scan import Scan
from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.geometry import Box, Point

# Maximum distance from a click to the stroke that it selects (1.5 mm), in working pixels.
_CLICK_TOLERANCE_PX = 18
_SIMILAR_COLOURS_MESSAGE = (
    "This tool separates only plainly different colours, and finds none here. To compare or "
    "separate similar inks, use the Inks view."
)


class _PartiallyAppliedError(WorkbenchError):
    """Some target words no longer exist; carries the result of correcting the others."""

    def __init__(self, ink: InkMap, page_layout: PageLayout, reason: str) -> None:
        super().__init__("Some of those words are no longer there.")
        self.ink, self.page_layout, self.reason = ink, page_layout, reason


def replay_corrections(
    scan: Scan, ink: InkMap, page_layout: PageLayout, corrections: Sequence[Correction]
) -> tuple[InkMap, PageLayout, list[StaleCorrection]]:
    """Apply `corrections` in order, skipping page transform and threshold corrections.

    Returns the new ink, the new layout and the corrections that no longer apply in full.
    """
    stale_corrections: list[StaleCorrection] = []
    for index, correction in enumerate(corrections):
        if isinstance(correction, (*GEOMETRY_CORRECTION_TYPES, correction_types.SetThreshold)):
            continue
        if (
            isinstance(correction, correction_types.WordCorrection)
            and correction.TARGETS_LINES
            and not correction.words
        ):
            page_layout = merge_legacy_rows(page_layout, correction, corrections[:index])
        try:
            ink, page_layout = apply_to_layout(scan, ink, page_layout, correction)
        except NoOpCorrectionError:
            continue
        except _PartiallyAppliedError as error:
            ink, page_layout = error.ink, error.page_layout
            stale_corrections.append(
                StaleCorrection(index, correction, error.reason, is_partial=True)
            )
        except WorkbenchError:
            stale_corrections.append(
                StaleCorrection(index, correction, "the ink that it concerned is not found")
            )
    return ink, page_layout, stale_corrections


def apply_to_layout(
    scan: Scan, ink: InkMap, page_layout: PageLayout, correction: Correction
) -> tuple[InkMap, PageLayout]:
    """Return the ink and layout after one correction other than a transform or threshold.

    Raises `NoOpCorrectionError` if the page is already in the requested state, and another
    `WorkbenchError` if `correction` cannot be applied.
    """
    if isinstance(correction, correction_types.WordCorrection):
        resolved = resolve_words(ink, page_layout, correction)
        ink, page_layout = _apply_word_correction(ink, resolved, correction)
        if resolved.is_ambiguous:
            reason = "it is not certain which writing it concerned, so check it on the page"
            raise _PartiallyAppliedError(ink, page_layout, reason)
        return ink, page_layout
    match correction:
        case correction_types.SetTexts():
            return ink, _apply_word_texts(ink, page_layout, correction)
        case correction_types.SplitWord(start, end):
            return ink, regrouping.split_word(page_layout, start, end)
        case correction_types.SplitLine(start, end):
            return ink, regrouping.split_line(page_layout, start, end)
        case correction_types.MergeLines(points):
            return ink, regrouping.merge_lines(page_layout, points)
    editor = InkEditor(ink, page_layout)
    match correction:
        case correction_types.Include(outline):
            editor.include_region(editor.rasterize_outline(outline))
        case correction_types.Exclude(outline):
            editor.exclude_region(editor.rasterize_outline(outline))
        case correction_types.Erase(path, radius):
            editor.exclude_region(editor.rasterize_brush_stroke(path, radius))
        case correction_types.Restore(path, radius):
            editor.restore_region(editor.rasterize_brush_stroke(path, radius))
        case correction_types.AddWord(outline):
            editor.add_word(editor.rasterize_outline(outline))
        case correction_types.AddLine(outline):
            editor.add_line(editor.rasterize_outline(outline))
        case correction_types.SetDirection(outline, degrees):
            editor.set_direction(editor.rasterize_outline(outline), degrees)
        case correction_types.SeparateInks():
            separate_inks(editor, scan, correction)
        case correction_types.KeepColour(point) | correction_types.DropColour(point):
            colour_mask = select_ink_by_color(scan, _restore_stroke_at(ink, point), point)
            dropped_mask = (
                ~colour_mask if isinstance(correction, correction_types.KeepColour) else colour_mask
            )
            if not (ink.handwriting_mask & dropped_mask).any():
                raise NoOpCorrectionError(_SIMILAR_COLOURS_MESSAGE)
            if not (ink.handwriting_mask & ~dropped_mask).any():
                raise WorkbenchError(_SIMILAR_COLOURS_MESSAGE)
            editor.exclude_region(MaskedRegion(Box(0, 0, *colour_mask.shape[::-1]), dropped_mask))
    return editor.ink, editor.page_layout


def _apply_word_correction(
    ink: InkMap, resolved: ResolvedWords, correction: correction_types.WordCorrection
) -> tuple[InkMap, PageLayout]:
    page_layout, words = resolved.page_layout, resolved.words
    if isinstance(correction, correction_types.DeleteWords | correction_types.DeleteLines):
        editor = InkEditor(ink, page_layout)
        editor.delete_words(words)
        return editor.ink, editor.page_layout
    if not words:
        raise WorkbenchError("There is no word there.")
    match correction:
        case correction_types.MergeWords():
            # A single match is no error if the words are now segmented as one.
            if len(words) < 2 and None in resolved.matches:
                raise WorkbenchError("There is no other word to merge it with.")
            return ink, regrouping.merge_words(page_layout, words)
        case correction_types.MoveWord(_, target_point):
            return ink, regrouping.move_word(page_layout, words[0], target_point)
        case correction_types.SetWordText(_, text):
            return ink, regrouping.set_texts(
                page_layout, words, [regrouping.normalize_line_text(text)]
            )
        case correction_types.SetLineText():
            return ink, _apply_line_text(ink, resolved, correction)
    editor = InkEditor(ink, page_layout)
    match correction:
        case correction_types.ResizeWord(_, outline):
            editor.resize_word(words[0], editor.rasterize_outline(outline))
        case correction_types.ResizeLine(_, outline):
            editor.resize_line(words, editor.rasterize_outline(outline))
    return editor.ink, editor.page_layout


def _apply_word_texts(
    ink: InkMap, page_layout: PageLayout, correction: correction_types.SetTexts
) -> PageLayout:
    page_layout, unmatched_count = apply_text_correction(page_layout, correction)
    if unmatched_count == len(correction.words):
        raise WorkbenchError("There is no such word there.")
    if unmatched_count:
        raise _PartiallyAppliedError(
            ink, page_layout, f"the page no longer has {unmatched_count} of them as a word"
        )
    return page_layout


def _apply_line_text(
    ink: InkMap, resolved: ResolvedWords, correction: correction_types.SetLineText
) -> PageLayout:
    """Distribute the line's text by the stored outlines, as it was when it was typed."""
    boxes = [
        Box.from_points(resolved.page_layout.transform.to_working(outline))
        for outline in correction.words
    ]
    texts = regrouping.split_text_by_boxes(
        correction.text, boxes or [word.box for word in resolved.words]
    )
    text_by_word: dict[Word | None, str] = {}
    for word, text in zip(resolved.matches, texts, strict=True):
        text_by_word[word] = text_by_word.get(word) or text
    unmatched_text = text_by_word.pop(None, "")
    page_layout = regrouping.set_texts(
        resolved.page_layout, resolved.words, list(text_by_word.values())
    )
    if unmatched_text:
        raise _PartiallyAppliedError(ink, page_layout, "some of its words are no longer found")
    return page_layout


def _restore_stroke_at(ink: InkMap, point: Point) -> InkMap:
    """Reclassify an excluded stroke near `point` as ink, so that its colour can be sampled."""
    x, y = ink.transform.to_working(point).astype(int).tolist()
    neighbourhood = (
        Box(x, y, 1, 1)
        .expand(_CLICK_TOLERANCE_PX)
        .intersect(Box(0, 0, ink.transform.width, ink.transform.height))
    )
    if neighbourhood is None or (ink.pixel_classes[neighbourhood.slices] == PixelClass.INK).any():
        return ink
    pixel_classes = ink.pixel_classes.copy()
    pixel_classes[neighbourhood.slices] = np.where(
        pixel_classes[neighbourhood.slices] > PixelClass.INK, PixelClass.INK, PixelClass.PAPER
    )
    return replace(ink, pixel_classes=pixel_classes)
