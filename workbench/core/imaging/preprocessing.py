"""Page preprocessing: orientation, deskewing, rescaling and background removal."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.imaging import scale
from workbench.core.imaging.background import compute_darkness, convert_to_gray, remove_halftone
from workbench.core.imaging.ink_detection.flourishes import find_signature_regions
from workbench.core.imaging.ink_detection.inference import (
    InkDetection,
    detect_ink,
    detect_orientation,
)
from workbench.core.imaging.ink_detection.network import InkPrediction
from workbench.core.imaging.ink_detection.overprint import detect_overprint
from workbench.core.imaging.ink_detection.pixel_classification import (
    PixelClassification,
    classify_pixels,
)
from workbench.core.imaging.pixel_classes import (
    WORKING_DPI,
    PixelClass,
    Resolution,
    ResolutionSource,
)
from workbench.core.imaging.skew import estimate_skew
from workbench.core.imaging.warping import WarpedImage
from workbench.core.io.scan import Scan
from workbench.core.messages.base import Message
from workbench.core.messages.page_warnings import PageWarning
from workbench.core.utils.arrays import Mask
from workbench.core.utils.geometry import PageTransform, Polygon

# A larger untagged image is first processed at half size or less.
_MAX_INITIAL_PIXELS = 14_000_000
# Below this, a pen stroke is under two pixels wide and its contour is unreliable.
_LOW_RESOLUTION_DPI = 140
# No writing is legible below the minimum or scanned above the maximum.
_MIN_DPI, _MAX_DPI = 40, 10_000
# Fax pixels are twice as tall as wide; a tag with a larger aspect ratio than this is invalid.
_MAX_PIXEL_ASPECT = 4.5
# The network is run again after a rotation by more than this angle.
_MIN_REDETECTION_ANGLE_DEG = 12
# A signature is not deskewed if less than this fraction of its ink would then be detected.
_MIN_DESKEW_RETAINED_FRACTION = 0.7


@dataclass(frozen=True)
class PreprocessingSettings:
    """The examiner's page-level overrides: sheet corners, clockwise rotation and dpi."""

    corners: Polygon | None = None
    degrees: float = 0
    dpi: float | None = None


@dataclass(frozen=True, eq=False)
class PreprocessedPage:
    """A page's working image, with its resolution and pixel classification."""

    darkness: WarpedImage
    resolution: Resolution
    prediction: InkPrediction
    classification: PixelClassification
    """Computed at the automatically estimated threshold."""
    is_orientation_confident: bool
    """Whether the orientation was certain before any rotation by the examiner."""
    warnings: tuple[Message, ...]
    notes: tuple[str, ...]
    overprint_mask: Mask | None = None
    """Print in another ink that was removed from a signature; PAPER in `classification`."""

    @property
    def darkness_without_overprint(self) -> WarpedImage:
        return (
            self.darkness
            if self.overprint_mask is None
            else _erase_pixels(self.darkness, self.overprint_mask)
        )

    @property
    def transform(self) -> PageTransform:
        return self.darkness.transform


@dataclass(frozen=True, eq=False)
class _PageHypothesis:
    """The page as processed under one assumed resolution and rotation."""

    dpi: float
    degrees: float
    darkness: WarpedImage
    detection: InkDetection
    classification: PixelClassification


class _SourceImage:
    def __init__(self, scan: Scan, corners: Polygon | None) -> None:
        self.gray = WarpedImage(remove_halftone(convert_to_gray(scan.pixels)), np.eye(3))
        if corners:
            self.gray = self.gray.correct_perspective(corners)
        self.pixel_aspect = compute_pixel_aspect(scan)
        tagged_dpi = scan.tagged_dpi[0] if scan.tagged_dpi else None
        self.tagged_dpi = tagged_dpi if tagged_dpi and scale.is_plausible_dpi(tagged_dpi) else None

    @property
    def size(self) -> tuple[float, float]:
        return self.gray.pixels.shape[1], self.gray.pixels.shape[0] * self.pixel_aspect

    @property
    def min_dpi(self) -> float:
        return max(_MIN_DPI, WORKING_DPI / self.gray.compute_max_zoom(self.pixel_aspect))

    def create_hypothesis(
        self, dpi: float, degrees: float, detection: InkDetection
    ) -> _PageHypothesis:
        gray = self.gray.rescale(WORKING_DPI / dpi, WORKING_DPI / dpi * self.pixel_aspect)
        pixels = cv2.bitwise_not(gray.pixels) if detection.is_negative else gray.pixels
        darkness = WarpedImage(compute_darkness(pixels), gray.matrix).rotate(degrees)
        return _classify_page(dpi, degrees, darkness, detection)


def compute_pixel_aspect(scan: Scan) -> float:
    """Return the height / width ratio of `scan`'s pixels, or 1 if the tag is implausible."""
    dpi_x, dpi_y = scan.tagged_dpi or scan.unitless_resolution or (1, 1)
    return dpi_x / dpi_y if 1 / _MAX_PIXEL_ASPECT < dpi_x / dpi_y < _MAX_PIXEL_ASPECT else 1.0


def preprocess_page(scan: Scan, settings: PreprocessingSettings) -> PreprocessedPage:
    """Return the working image of `scan` with its pixels classified.

    Raises `WorkbenchError` if `settings` cannot be applied.
    """
    source = _SourceImage(scan, settings.corners)
    if settings.dpi is not None and not source.min_dpi <= settings.dpi <= _MAX_DPI:
        raise WorkbenchError(
            f"Give a resolution from {math.ceil(source.min_dpi)} to {_MAX_DPI:,} dpi."
        )
    detection = detect_ink(source.gray, source.pixel_aspect, source.tagged_dpi)
    hypothesis, is_confident = _correct_orientation(
        source.create_hypothesis(_choose_initial_dpi(source), 0, detection)
    )
    hypothesis = _rescale_to_working_dpi(source, hypothesis)
    resolution = Resolution(ResolutionSource.UNKNOWN)
    if settings.dpi is not None:
        resolution = Resolution(ResolutionSource.EXAMINER, settings.dpi)
    elif hypothesis.dpi == source.tagged_dpi:
        resolution = Resolution(ResolutionSource.TAG, hypothesis.dpi)
    warnings = _collect_warnings(
        source, hypothesis, resolution, is_confident or bool(settings.degrees)
    )
    notes = _collect_notes(hypothesis)
    if settings.degrees or settings.dpi:
        detection = _redetect_if_rotated(hypothesis.detection, settings.degrees)
        hypothesis = source.create_hypothesis(
            settings.dpi or hypothesis.dpi, hypothesis.degrees + settings.degrees, detection
        )
    darkness, prediction, classification = (
        hypothesis.darkness,
        hypothesis.detection.prediction,
        hypothesis.classification,
    )
    if (overprint_mask := detect_overprint(scan, darkness, prediction, classification)) is not None:
        cleaned_darkness = _erase_pixels(darkness, overprint_mask)
        gray = replace(cleaned_darkness, pixels=cv2.bitwise_not(cleaned_darkness.pixels))
        prediction = detect_ink(gray, 1, WORKING_DPI).prediction
        classification = classify_pixels(cleaned_darkness, prediction)
        notes = (*notes, "Print that crosses the writing was told from it by its ink.")
    return PreprocessedPage(
        darkness,
        resolution,
        prediction,
        classification,
        is_confident,
        warnings,
        notes,
        overprint_mask,
    )


def _erase_pixels(darkness: WarpedImage, mask: Mask) -> WarpedImage:
    return replace(darkness, pixels=darkness.pixels * ~mask)


def _choose_initial_dpi(source: _SourceImage) -> float:
    if source.tagged_dpi and source.tagged_dpi >= source.min_dpi:
        return source.tagged_dpi
    halvings = math.ceil(math.log(math.prod(source.size) / _MAX_INITIAL_PIXELS, 4))
    dpi = scale.infer_dpi_from_paper_size(source.size) or WORKING_DPI * 2 ** max(0, halvings)
    return max(dpi, source.min_dpi)


def _correct_orientation(hypothesis: _PageHypothesis) -> tuple[_PageHypothesis, bool]:
    """Return the deskewed, upright page and whether its orientation is certain."""
    if skew := estimate_skew(hypothesis.classification):
        with suppress(WorkbenchError):  # The page is too large to deskew.
            deskewed = _rotate_hypothesis(
                hypothesis, skew, _redetect_if_rotated(hypothesis.detection, skew)
            )
            # A lone signature that is deskewed along its flourishes can be classified as rules.
            ink_before, ink_after = (
                hypothesis.classification.handwriting,
                deskewed.classification.handwriting,
            )
            has_lost_ink = (
                ink_after.area.sum() < _MIN_DESKEW_RETAINED_FRACTION * ink_before.area.sum()
            )
            hypothesis = hypothesis if has_lost_ink and scale.is_signature(ink_before) else deskewed
    detection, quarter_turns, is_confident = detect_orientation(hypothesis.detection)
    if quarter_turns == 2 and _is_lone_signature(hypothesis.classification):
        return hypothesis, False
    return (
        _rotate_hypothesis(hypothesis, 90 * quarter_turns, detection)
        if quarter_turns
        else hypothesis
    ), is_confident


def _is_lone_signature(classification: PixelClassification) -> bool:
    """Return whether the page has one signature and less print than handwriting.

    Signatures seldom indicate orientation, so a 180° rotation needs evidence from print.
    """
    return len(find_signature_regions(classification.handwriting)) == 1 and bool(
        np.count_nonzero(classification.pixel_classes == PixelClass.PRINT.value)
        < classification.handwriting.area.sum()
    )


def _redetect_if_rotated(detection: InkDetection, degrees: float) -> InkDetection:
    return (
        detection.predict_rotated(degrees)
        if _MIN_REDETECTION_ANGLE_DEG < degrees % 360 < 360 - _MIN_REDETECTION_ANGLE_DEG
        else detection
    )


def _rotate_hypothesis(
    hypothesis: _PageHypothesis, degrees: float, detection: InkDetection
) -> _PageHypothesis:
    return _classify_page(
        hypothesis.dpi, hypothesis.degrees + degrees, hypothesis.darkness.rotate(degrees), detection
    )


def _classify_page(
    dpi: float, degrees: float, darkness: WarpedImage, detection: InkDetection
) -> _PageHypothesis:
    classification = classify_pixels(darkness, detection.prediction)
    if detection.is_coarse and classification.has_flourish:
        # Only a full-resolution pass distinguishes a hairline rule from a straight pen stroke.
        return _classify_page(dpi, degrees, darkness, detection.predict_full_resolution())
    return _PageHypothesis(dpi, degrees, darkness, detection, classification)


def _rescale_to_working_dpi(source: _SourceImage, hypothesis: _PageHypothesis) -> _PageHypothesis:
    handwriting = hypothesis.classification.handwriting
    if not handwriting.count or (
        hypothesis.dpi == source.tagged_dpi and scale.matches_working_scale(handwriting)
    ):
        return hypothesis
    dpi = max(scale.estimate_dpi(handwriting, hypothesis.dpi, source.size), source.min_dpi)
    return (
        hypothesis
        if dpi == hypothesis.dpi
        else source.create_hypothesis(dpi, hypothesis.degrees, hypothesis.detection)
    )


def _collect_notes(hypothesis: _PageHypothesis) -> tuple[str, ...]:
    notes = []
    if hypothesis.detection.is_negative:
        notes.append("The scan is a negative, and was inverted.")
    if abs(hypothesis.degrees) > 45:
        notes.append("The page was turned upright.")
    elif hypothesis.degrees:
        notes.append(f"The page was levelled by {abs(hypothesis.degrees):.0f}°.")
    return tuple(notes)


def _collect_warnings(
    source: _SourceImage, hypothesis: _PageHypothesis, resolution: Resolution, is_upright: bool
) -> tuple[Message, ...]:
    warnings = []
    if not is_upright:
        warnings.append(PageWarning.NOT_UPRIGHT.create())
    if resolution.dpi is None and source.tagged_dpi:
        warnings.append(PageWarning.TAG_IGNORED.create(dpi=source.tagged_dpi))
    if hypothesis.classification.threshold.is_noise_limited:
        warnings.append(PageWarning.NOISY_PAPER.create())
    min_axis_dpi = (resolution.dpi or hypothesis.dpi) / max(1, source.pixel_aspect)
    if min_axis_dpi < _LOW_RESOLUTION_DPI and hypothesis.classification.handwriting.count:
        warnings.append(PageWarning.LOW_RESOLUTION.create())
    return tuple(warnings)
