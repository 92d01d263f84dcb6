"""Separation of a signature from an overlapping stamp or print by ink darkness or colour.

The network's classes are unreliable where the two cross. Absorption is additive, so if the pen is
darker than the print in some channel, every pixel darker than the print belongs to the pen.
"""

from itertools import permutations

import cv2
import numpy as np

from workbench.core.imaging.components import ConnectedComponents
from workbench.core.imaging.ink_color import compute_absorption
from workbench.core.imaging.ink_detection.flourishes import find_signature_regions
from workbench.core.imaging.ink_detection.network import PROBABILITY_TABLE, InkPrediction
from workbench.core.imaging.ink_detection.pixel_classification import PixelClassification
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.imaging.warping import WarpedImage
from workbench.core.io.scan import Scan
from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box

# In working pixels. Print is sampled within the first margin of a signature, or failing that the
# second. A stamp extends at most _MAX_STAMP_MARGIN_PX beyond it.
_PRINT_SAMPLE_MARGINS_PX, _MAX_STAMP_MARGIN_PX = (20, 90), 300
# Pixels needed of each ink, and the handwriting probabilities that select them.
_MIN_SAMPLE_PIXELS, _MAX_PRINT_PROBABILITY, _MIN_HANDWRITING_PROBABILITY = 60, 0.3, 0.5
# A stroke's core is at least this fraction as dark as the darkest pixel near it.
_MIN_STROKE_CORE_RATIO = 0.9
# The threshold is this factor times this percentile of the print, plus a margin for noise.
_THRESHOLD_FACTOR, _PRINT_PERCENTILE, _NOISE_MARGIN = 1.1, 70, 6
# Minimum fraction of the handwriting above the threshold. If too much of that is below
# _BORDERLINE_FACTOR times the threshold, the pen also has faint strokes below it.
_MIN_FRACTION_ABOVE, _MAX_BORDERLINE_FRACTION, _BORDERLINE_FACTOR = 0.25, 0.12, 1.2
# A component with this mean probability is handwriting in another pen, and is kept.
_MIN_OTHER_PEN_PROBABILITY = 0.95


def detect_overprint(
    scan: Scan,
    darkness: WarpedImage,
    prediction: InkPrediction,
    classification: PixelClassification,
) -> Mask | None:
    """Return the mask of print that overlaps a signature, excluding the signature's strokes.

    Returns None if there is no such print, or if the two inks cannot be separated.
    """
    pixel_classes, handwriting = classification.pixel_classes, classification.handwriting
    if handwriting.count and not find_signature_regions(handwriting):
        return None
    overprint_mask, page_box = (
        np.zeros(pixel_classes.shape, bool),
        Box(0, 0, *pixel_classes.shape[::-1]),
    )
    for box in find_signature_regions(
        ConnectedComponents.from_mask(
            (pixel_classes == PixelClass.INK) | (pixel_classes == PixelClass.LOW_CONFIDENCE)
        )
    ):
        inner_box, outer_box, stamp_box = (
            box.expand(margin).intersect(page_box) or box
            for margin in (*_PRINT_SAMPLE_MARGINS_PX, _MAX_STAMP_MARGIN_PX)
        )
        nearby_classes = pixel_classes[inner_box.slices]
        if (
            np.count_nonzero(
                (nearby_classes > PixelClass.RULE) & (nearby_classes != PixelClass.LOW_CONFIDENCE)
            )
            < _MIN_SAMPLE_PIXELS
        ):
            continue
        local_darkness, foreground = (
            darkness.pixels[stamp_box.slices],
            pixel_classes[stamp_box.slices] > 0,
        )
        y, x = np.nonzero(foreground)
        points = darkness.transform.to_original(
            np.column_stack([x + stamp_box.x, y + stamp_box.y]) + 0.5
        )
        probability = np.zeros(foreground.shape, np.float32)
        probability[y, x] = PROBABILITY_TABLE[prediction.logits.sample_at_original(points)]
        is_print = (pixel_classes[stamp_box.slices] == PixelClass.PRINT) & (
            probability < _MAX_PRINT_PROBABILITY
        )
        is_handwriting = _restrict_to_box(
            probability > _MIN_HANDWRITING_PROBABILITY, inner_box.relative_to(stamp_box)
        )
        channels = _compute_channels(scan, points, local_darkness, foreground)
        for sample_box in (inner_box, outer_box):
            pen_mask = _threshold_pen(
                channels,
                local_darkness,
                is_handwriting,
                _restrict_to_box(is_print, sample_box.relative_to(stamp_box)),
            )
            if pen_mask is not None:
                overprint_mask[stamp_box.slices] |= _compute_print_mask(
                    pen_mask & foreground, foreground, probability
                )
                break
    return overprint_mask if overprint_mask.any() else None


def _restrict_to_box(mask: Mask, box: Box) -> Mask:
    restricted = np.zeros_like(mask)
    restricted[box.slices] = mask[box.slices]
    return restricted


def _compute_channels(scan: Scan, points: Array, darkness: Pixels, foreground: Mask) -> list[Array]:
    """Return zero-background images: darkness, RGB absorptions and their differences."""
    if scan.pixels.ndim == 2:
        return [darkness]
    absorptions = np.zeros((3, *foreground.shape), np.float32)
    absorptions[:, foreground] = 255 * compute_absorption(scan, points, darkness[foreground]).T
    differences = (
        cv2.blur(channel_a - channel_b, (3, 3))
        for channel_a, channel_b in permutations(absorptions, 2)
    )
    return [darkness, *absorptions, *differences]


def _threshold_pen(
    channels: list[Array], darkness: Pixels, is_handwriting: Mask, is_print: Mask
) -> Mask | None:
    """Return the pixels darker than the print in the best-separating channel, or None."""
    is_core = darkness >= _MIN_STROKE_CORE_RATIO * cv2.dilate(darkness, np.ones((5, 5)))
    handwriting_core, print_core = is_core & is_handwriting, is_core & is_print
    if min(np.count_nonzero(handwriting_core), np.count_nonzero(print_core)) < _MIN_SAMPLE_PIXELS:
        return None
    best_fraction, pen_mask = _MIN_FRACTION_ABOVE, None
    for channel in channels:
        threshold = (
            _THRESHOLD_FACTOR * max(0, float(np.percentile(channel[print_core], _PRINT_PERCENTILE)))
            + _NOISE_MARGIN
        )
        fraction_above, fraction_well_above = (
            np.mean(channel[handwriting_core] > factor * threshold)
            for factor in (1, _BORDERLINE_FACTOR)
        )
        if fraction_well_above > max(
            best_fraction, (1 - _MAX_BORDERLINE_FRACTION) * fraction_above
        ):
            best_fraction, pen_mask = float(fraction_well_above), channel > threshold
    return pen_mask


def _compute_print_mask(pen_mask: Mask, foreground: Mask, probability: Array) -> Mask:
    """Return `foreground` without the dilated `pen_mask` and without other handwriting."""
    kernel = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    dilated_pen = cv2.dilate(pen_mask.view(np.uint8), kernel).view(bool)
    remaining_components = ConnectedComponents.from_mask(foreground & ~dilated_pen)
    is_print = (
        remaining_components.reduce_mean(
            probability[remaining_components.y, remaining_components.x]
        )
        < _MIN_OTHER_PEN_PROBABILITY
    )[remaining_components.labels]
    print_mask = np.zeros(foreground.shape, np.uint8)
    print_mask[remaining_components.y[is_print], remaining_components.x[is_print]] = 1
    return cv2.dilate(print_mask, np.ones((3, 3))).view(bool) & ~dilated_pen
