"""Page pipeline: automatic ink detection and segmentation, then the examiner's corrections."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import cv2
import numpy as np

from workbench.core.corrections import correction_types
from workbench.core.corrections.anchors import anchor_correction
from workbench.core.corrections.correction_types import Correction, StaleCorrection
from workbench.core.corrections.page_geometry import (
    GEOMETRY_CORRECTION_TYPES,
    PageGeometry,
    replay_geometry,
    update_geometry,
)
from workbench.core.corrections.replay import apply_to_layout, replay_corrections
from workbench.core.imaging.ink_detection.flourishes import recover_flourishes
from workbench.core.imaging.ink_detection.network import PROBABILITY_TABLE
from workbench.core.imaging.ink_detection.pixel_classification import (
    PixelClassification,
    classify_at_threshold,
)
from workbench.core.imaging.pixel_classes import InkMap, PixelClass
from workbench.core.imaging.preprocessing import PreprocessedPage
from workbench.core.imaging.sharpness import measure_edge_width
from workbench.core.io.scan import Scan
from workbench.core.messages.page_warnings import PageWarning
from workbench.core.segmentation.blocks import find_block_lines
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.segmentation.source_resolution import attach_enlargements
from workbench.core.utils.arrays import Mask
from workbench.core.utils.geometry import Box

ANALYSIS_VERSION = 22
"""Cache key. Increment it whenever the same scan and corrections would give another layout."""

# Low-confidence marks cause a warning above this area (a short word, in working pixels) and this
# fraction of the handwriting area.
_MIN_REPORTED_AREA_PX, _MIN_LOW_CONFIDENCE_FRACTION = 800, 0.1
# Subsampling: rows and columns for area counts, and ink pixels for word confidence.
_AREA_STRIDE, _CONFIDENCE_STRIDE = 3, 7
# An excluded mark within this distance (1.7 mm, in working pixels) may hide or touch a stroke.
_CLUTTER_RADIUS_PX = 20


@dataclass(frozen=True, eq=False)
class AnalysedPage:
    """A scan with its detected ink and layout, after `corrections` have been applied."""

    scan: Scan
    ink: InkMap
    page_layout: PageLayout
    corrections: tuple[Correction, ...]
    geometry: PageGeometry
    stale_corrections: tuple[StaleCorrection, ...] = ()
    """Corrections that no longer apply. Each is also listed in the ink's warnings."""

    @property
    def preprocessed(self) -> PreprocessedPage:
        return self.geometry.preprocessed


def analyse_page(
    scan: Scan, corrections: Sequence[Correction] = (), page_index: int = 0
) -> AnalysedPage:
    """Detect the ink, lines and words of `scan`, and replay `corrections` on them."""
    return _run_pipeline(scan, replay_geometry(scan, corrections), tuple(corrections), page_index)


def apply_correction(page: AnalysedPage, correction: Correction) -> AnalysedPage:
    """Return the result of `analyse_page` with `correction` appended, computed incrementally.

    Raises `NoOpCorrectionError` if it would change nothing. Store the returned page's last
    correction, which also records the word outlines or orientation that the examiner saw.
    """
    scan, page_index = page.scan, page.page_layout.page_index
    if isinstance(correction, GEOMETRY_CORRECTION_TYPES):
        geometry, correction = update_geometry(scan, page.geometry, page.corrections, correction)
        return _run_pipeline(scan, geometry, (*page.corrections, correction), page_index)
    if isinstance(correction, correction_types.WordCorrection):
        correction = anchor_correction(page.page_layout, correction)
    corrections = (*page.corrections, correction)
    if isinstance(correction, correction_types.SetThreshold):
        if _get_threshold(page.preprocessed, corrections) == page.ink.threshold:
            raise correction_types.NoOpCorrectionError("The threshold has that value already.")
        return _run_pipeline(scan, page.geometry, corrections, page_index)
    ink, page_layout = apply_to_layout(scan, page.ink, page.page_layout, correction)
    return _add_diagnostics(
        replace(page, ink=ink, page_layout=page_layout, corrections=corrections)
    )


def preview_threshold(page: AnalysedPage, threshold: int) -> Mask:
    """Return an approximate handwriting mask for `threshold`, fast enough for a slider."""
    is_excluded = cv2.inRange(page.ink.pixel_classes, PixelClass.RULE, PixelClass.EXCLUDED)
    excluded = cv2.dilate(is_excluded, np.ones((5, 5))) > 0
    above_threshold = replace(page.preprocessed.classification.threshold, level=threshold).binarize(
        page.ink.darkness
    )
    return above_threshold & (~excluded | page.ink.handwriting_mask)


def _get_threshold(preprocessed: PreprocessedPage, corrections: Sequence[Correction]) -> int:
    thresholds = [
        correction.threshold
        for correction in corrections
        if isinstance(correction, correction_types.SetThreshold)
    ]
    return (
        min(max(thresholds[-1], 1), 255)
        if thresholds
        else preprocessed.classification.threshold.level
    )


def _run_pipeline(
    scan: Scan, geometry: PageGeometry, corrections: tuple[Correction, ...], page_index: int
) -> AnalysedPage:
    preprocessed = geometry.preprocessed
    threshold = _get_threshold(preprocessed, corrections)
    separation = preprocessed.classification
    if threshold != separation.threshold.level:
        custom_threshold = replace(separation.threshold, level=threshold)
        separation = classify_at_threshold(
            preprocessed.darkness_without_overprint,
            preprocessed.prediction,
            separation.rules,
            custom_threshold,
        )
    separation = recover_flourishes(separation, preprocessed.darkness, preprocessed.prediction)
    ink = InkMap(
        preprocessed.transform,
        preprocessed.resolution,
        preprocessed.darkness.pixels,
        threshold,
        separation.pixel_classes,
    )
    lines = _score_words(_segment_lines(separation, preprocessed), preprocessed, ink)
    # Added after scoring: overprint hides no ink, so it is not clutter.
    if preprocessed.overprint_mask is not None:
        print_mask = preprocessed.overprint_mask & (ink.darkness >= threshold)
        ink = replace(
            ink, pixel_classes=np.where(print_mask, np.uint8(PixelClass.PRINT), ink.pixel_classes)
        )
    is_faint = separation.threshold.find_faint_marks(ink.darkness, ink.pixel_classes > 0)
    ink = replace(ink, pixel_classes=ink.pixel_classes | is_faint * np.uint8(PixelClass.FAINT))
    page_layout = PageLayout(
        lines,
        preprocessed.transform,
        preprocessed.resolution,
        page_index,
        original_bounds=Box(0, 0, *scan.pixels.shape[1::-1]),
    )
    ink, page_layout, stale_corrections = replay_corrections(scan, ink, page_layout, corrections)
    return _add_diagnostics(
        AnalysedPage(
            scan,
            ink,
            page_layout,
            corrections,
            geometry,
            (*geometry.stale_corrections, *stale_corrections),
        )
    )


def _segment_lines(
    classification: PixelClassification, preprocessed: PreprocessedPage
) -> tuple[Line, ...]:
    """Segment the handwriting, with each component in the orientation at its centre."""
    components = classification.handwriting
    if not components.count:
        return ()
    component_turns = preprocessed.prediction.block_turns.sample_in_transform(
        preprocessed.transform,
        (components.left + components.right) // 2,
        (components.top + components.bottom) // 2,
    )
    return find_block_lines(components, component_turns, classification.pixel_classes)


def _score_words(
    lines: tuple[Line, ...], preprocessed: PreprocessedPage, ink: InkMap
) -> tuple[Line, ...]:
    """Set each word's `confidence` (mean handwriting probability) and `clutter`."""
    words = [word for line in lines for word in line.words]
    if not words:
        return lines
    pixel_indices = [np.flatnonzero(word.ink)[::_CONFIDENCE_STRIDE] for word in words]
    word_indices = np.repeat(np.arange(len(words)), [len(indices) for indices in pixel_indices])
    left, top, width, _ = np.array([word.box for word in words]).T.take(word_indices, axis=1)
    y, x = np.divmod(np.concatenate(pixel_indices), width)
    logits = preprocessed.prediction.logits.sample_in_transform(ink.transform, left + x, top + y)
    confidences = np.bincount(word_indices, PROBABILITY_TABLE.take(logits)) / np.bincount(
        word_indices
    )
    scored_words = (
        replace(word, confidence=confidence, clutter=_compute_clutter(word, ink))
        for word, confidence in zip(words, confidences.tolist(), strict=True)
    )
    return tuple(Line(tuple(islice(scored_words, len(line.words)))) for line in lines)


def _compute_clutter(word: Word, ink: InkMap) -> float:
    neighbourhood = _expand_within_page(word.box, ink)
    excluded = ink.pixel_classes[neighbourhood.slices] > PixelClass.RULE.value
    if not excluded.any():
        return 0.0
    strokes = np.zeros(excluded.shape, np.uint8)
    strokes[word.box.relative_to(neighbourhood).slices] = word.ink
    near_strokes = cv2.dilate(strokes, np.ones((2 * _CLUTTER_RADIUS_PX + 1,) * 2, np.uint8)).view(
        bool
    )
    return np.count_nonzero(excluded & near_strokes) / word.area


def _expand_within_page(box: Box, ink: InkMap) -> Box:
    return (
        box.expand(_CLUTTER_RADIUS_PX).intersect(
            Box(0, 0, ink.transform.width, ink.transform.height)
        )
        or box
    )


def _add_diagnostics(page: AnalysedPage) -> AnalysedPage:
    """Return `page` with its notes, warnings, source resolution and edge width updated."""
    notes = list(page.preprocessed.notes)
    sampled_classes = page.ink.pixel_classes[::_AREA_STRIDE, ::_AREA_STRIDE].ravel()
    areas = _AREA_STRIDE**2 * np.bincount(
        sampled_classes[sampled_classes > 0], minlength=len(PixelClass)
    )
    for pixel_class, subject in (
        (PixelClass.RULE, "Ruled lines were"),
        (PixelClass.PRINT, "Machine print was"),
    ):
        if areas[pixel_class] > _MIN_REPORTED_AREA_PX:
            notes.append(f"{subject} excluded automatically.")
    warnings = (
        page.preprocessed.warnings
        if page.page_layout.lines
        else (PageWarning.NO_HANDWRITING.create(),)
    )
    if areas[PixelClass.LOW_CONFIDENCE] > max(
        _MIN_REPORTED_AREA_PX, _MIN_LOW_CONFIDENCE_FRACTION * areas[PixelClass.INK]
    ):
        warnings = (*warnings, PageWarning.LOW_CONFIDENCE_INK.create())
    page_layout, enlargement_warnings = attach_enlargements(
        page.page_layout, page.scan, page.preprocessed.resolution
    )
    warnings = (*page.scan.warnings, *enlargement_warnings, *warnings)
    stale_warnings = (
        PageWarning.STALE_CORRECTION.create(index=stale.index, description=str(stale))
        for stale in page.stale_corrections
    )
    warnings = (*stale_warnings, *page.geometry.warnings, *warnings)
    ink = replace(
        page.ink, resolution=page_layout.resolution, warnings=warnings, notes=tuple(notes)
    )
    neighbourhood = (
        _expand_within_page(page_layout.box, ink).slices if page_layout.lines else np.s_[:, :]
    )
    stroke_edge_width = measure_edge_width(
        ink.darkness[neighbourhood], ink.pixel_classes[neighbourhood] == PixelClass.INK.value
    )
    page_layout = replace(page_layout, edge_width=stroke_edge_width)
    return replace(page, ink=ink, page_layout=page_layout)
