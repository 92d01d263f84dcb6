"""Recovery of signature flourishes that the network classifies as rules or drawings.

Applies only to pages without running text: a crop, a form or a specimen sheet.
"""

from dataclasses import replace

import cv2
import numpy as np

from workbench.core.imaging.components import (
    CELL_SIZE_PX,
    ConnectedComponents,
    compute_weighted_median,
)
from workbench.core.imaging.ink_detection.network import PROBABILITY_TABLE, InkPrediction
from workbench.core.imaging.ink_detection.pixel_classification import PixelClassification
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.imaging.rule_removal.solid_rules import (
    BAND_RADIUS_PX,
    RuledLine,
    compute_band_rows,
)
from workbench.core.imaging.warping import WarpedImage
from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box

# Lengths are in working pixels. Strokes within twice these radii form one group.
_GROUP_RADIUS_X_CELLS, _GROUP_RADIUS_Y_CELLS = 10, 6
# Limits of a signature's size (140 x 60 mm) and of its total stroke length.
_MAX_WIDTH_PX, _MAX_HEIGHT_PX, _MIN_PATH_PX, _MAX_PATH_PX = 1650, 700, 400, 6000
# A signature's longest strokes hold this fraction of its length. The fit signatures need at most 8.
_MAIN_STROKE_COUNT, _MIN_MAIN_STROKE_FRACTION = 9, 0.75
# A page has running text unless signature-like groups hold this fraction of its handwriting.
_MIN_SIGNATURE_FRACTION = 0.8
# A printed line is straight. In a hand-drawn line, 20% of the points are this far from the fitted
# line.
_MIN_CURVE_RESIDUAL_PX = 0.9
# More curved lines than this are the ruling of a page that does not lie flat.
_MAX_FLOURISHES_PER_SIGNATURE = 2
# Maximum length of a flourish relative to the width of the rest of its signature.
_MAX_FLOURISH_LENGTH_RATIO = 1.6
# Pen width and darkness of a flourish relative to the signature's. Fast strokes are lighter.
_PEN_WIDTH_RATIO_RANGE, _DARKNESS_RATIO_RANGE = (0.5, 1.5), (0.6, 1.3)
# Any other mark needs this handwriting probability and stroke length, and must lie within this gap.
_MIN_PROBABILITY, _MIN_STROKE_LENGTH_PX, _MAX_GAP_PX = 0.15, 30, 12
# A stroke as long as a capital letter may be one word gap away.
_MIN_CAPITAL_LENGTH_PX, _MAX_CAPITAL_GAP_PX = 200, 50


def find_signature_regions(handwriting: ConnectedComponents) -> list[Box]:
    """Return the box of each signature-like stroke group, or [] if most ink is not in one."""
    if (
        not handwriting.count
        or compute_weighted_median(handwriting.height, handwriting.length) > _MAX_HEIGHT_PX
    ):
        return []
    proximity_mask = handwriting.compute_proximity_mask(
        np.ones(handwriting.count, bool), _GROUP_RADIUS_X_CELLS, _GROUP_RADIUS_Y_CELLS
    )
    group_count, group_image, boxes, _ = cv2.connectedComponentsWithStats(proximity_mask)
    group_labels = group_image[handwriting.downsampled.y, handwriting.downsampled.x]
    group_labels = handwriting.downsampled.reduce_max(group_labels)
    path_lengths = np.bincount(group_labels, handwriting.length, group_count)
    extents = (
        boxes[:, 2:4] - (2 * _GROUP_RADIUS_X_CELLS, 2 * _GROUP_RADIUS_Y_CELLS)
    ) * CELL_SIZE_PX
    is_signature = (
        (extents <= (_MAX_WIDTH_PX, _MAX_HEIGHT_PX)).all(axis=1)
        & (path_lengths <= _MAX_PATH_PX)
        & (path_lengths > 0)
    )
    for group in np.flatnonzero(is_signature):
        longest_strokes = np.sort(handwriting.length[group_labels == group])[-_MAIN_STROKE_COUNT:]
        is_signature[group] = (
            longest_strokes.sum() >= _MIN_MAIN_STROKE_FRACTION * path_lengths[group]
        )
    if path_lengths[is_signature].sum() < _MIN_SIGNATURE_FRACTION * path_lengths.sum():
        return []
    return [
        Box.union(map(handwriting.get_box, np.flatnonzero(group_labels == group).tolist()))
        for group in np.flatnonzero(is_signature)
    ]


def recover_flourishes(
    classification: PixelClassification, darkness: WarpedImage, prediction: InkPrediction
) -> PixelClassification:
    """Reclassify as handwriting the nearby marks that match a signature's pen."""
    classification = _promote_low_confidence_strokes(classification)
    signature_boxes = find_signature_regions(classification.handwriting)
    if not signature_boxes:
        return classification
    pixel_classes, page_box = (
        classification.pixel_classes.copy(),
        Box(0, 0, *classification.pixel_classes.shape[::-1]),
    )
    printed_line_mask, drawn_line_mask = np.zeros((2, *pixel_classes.shape), bool)
    drawn_flags = [
        any(_is_hand_drawn(rule, box) for box in signature_boxes) for rule in classification.rules
    ]
    is_ruling = sum(drawn_flags) > _MAX_FLOURISHES_PER_SIGNATURE * len(signature_boxes)
    for rule, is_drawn in zip(classification.rules, drawn_flags, strict=True):
        line_mask = drawn_line_mask if is_drawn and not is_ruling else printed_line_mask
        (line_mask.T if rule.is_vertical else line_mask)[
            _compute_rule_rows(rule, pixel_classes.shape), rule.x
        ] = True
    for box in signature_boxes:
        search_box = (
            box.expand(round(box.width * (_MAX_FLOURISH_LENGTH_RATIO - 1))).intersect(page_box)
            or box
        )
        local_classes, local_darkness = (
            pixel_classes[search_box.slices],
            darkness.pixels[search_box.slices],
        )
        is_candidate = (
            (local_classes > PixelClass.INK)
            & (local_classes != PixelClass.PRINT)
            & ~printed_line_mask[search_box.slices]
        )
        if np.count_nonzero(is_candidate) < _MIN_STROKE_LENGTH_PX:
            continue
        marks = ConnectedComponents.from_mask(is_candidate)
        points = np.column_stack([marks.x + search_box.x, marks.y + search_box.y]) + 0.5
        probability = PROBABILITY_TABLE[
            prediction.logits.sample_at_original(darkness.transform.to_original(points))
        ]
        ink = np.zeros(local_classes.shape, bool)
        ink[box.relative_to(search_box).slices] = pixel_classes[box.slices] == PixelClass.INK
        is_on_curved_line = drawn_line_mask[search_box.slices][marks.y, marks.x]
        is_recovered = _match_signature_pen(
            marks, ink, local_darkness, probability, is_on_curved_line
        )
        local_classes[marks.y[is_recovered], marks.x[is_recovered]] = PixelClass.INK
    if np.array_equal(pixel_classes, classification.pixel_classes):
        return classification
    return replace(
        classification,
        pixel_classes=pixel_classes,
        handwriting=ConnectedComponents.from_mask(pixel_classes == PixelClass.INK.value),
    )


def _promote_low_confidence_strokes(classification: PixelClassification) -> PixelClassification:
    """Accept low-confidence strokes as a signature if the page has little other content.

    Their words keep the network's low confidence, so they get no likelihood ratio without review.
    """
    if (
        classification.handwriting.length.sum() > _MAX_PATH_PX
        or not (classification.pixel_classes == PixelClass.LOW_CONFIDENCE).any()
    ):
        return classification
    stroke_mask = (classification.pixel_classes == PixelClass.INK) | (
        classification.pixel_classes == PixelClass.LOW_CONFIDENCE
    )
    mark_area = np.count_nonzero(classification.pixel_classes) - np.count_nonzero(
        classification.pixel_classes == PixelClass.RULE
    )
    if np.count_nonzero(stroke_mask) < _MIN_SIGNATURE_FRACTION * mark_area:
        return classification
    handwriting = ConnectedComponents.from_mask(stroke_mask)
    if handwriting.length.sum() < _MIN_PATH_PX or len(find_signature_regions(handwriting)) != 1:
        return classification
    return replace(
        classification,
        pixel_classes=np.where(stroke_mask, np.uint8(PixelClass.INK), classification.pixel_classes),
        handwriting=handwriting,
    )


def _compute_rule_rows(rule: RuledLine, shape: tuple[int, ...]) -> Array:
    return compute_band_rows(rule.y, BAND_RADIUS_PX // 2, shape[rule.is_vertical])


def _is_hand_drawn(rule: RuledLine, signature_box: Box) -> bool:
    """Return whether `rule` is curved, and short and close enough to `signature_box`."""
    x, y = (rule.y, rule.x) if rule.is_vertical else (rule.x, rule.y)
    if len(x) > _MAX_FLOURISH_LENGTH_RATIO * signature_box.width or not Box.from_points(
        np.column_stack([x, y])
    ).intersect(signature_box.expand(_MAX_CAPITAL_GAP_PX)):
        return False
    fitted_y = np.polyval(np.polyfit(rule.x, rule.y, 1), rule.x)
    return bool(np.percentile(np.abs(rule.y - fitted_y), 80) >= _MIN_CURVE_RESIDUAL_PX)


def _match_signature_pen(
    marks: ConnectedComponents,
    ink: Mask,
    darkness: Pixels,
    probability: Array,
    is_on_curved_line: Mask,
) -> Mask:
    """Return which pixels of `marks` were drawn with the same pen as the nearby `ink`."""
    strokes, peaks = ConnectedComponents.from_mask(ink), cv2.dilate(darkness, np.ones((3, 3)))
    distance_map = cv2.distanceTransform((~ink).view(np.uint8), cv2.DIST_L2, 3)
    darkness_ratios = marks.reduce_mean(peaks[marks.y, marks.x]) / peaks[ink].mean()
    width_ratios = marks.area / marks.length / strokes.pen_width
    is_similar = (
        (_DARKNESS_RATIO_RANGE[0] < darkness_ratios)
        & (darkness_ratios < _DARKNESS_RATIO_RANGE[1])
        & (width_ratios < _PEN_WIDTH_RATIO_RANGE[1])
    )
    is_stroke = (
        (marks.length > _MIN_STROKE_LENGTH_PX)
        & (width_ratios > _PEN_WIDTH_RATIO_RANGE[0])
        & (marks.reduce_mean(probability) > _MIN_PROBABILITY)
    )
    gap = marks.reduce_min(distance_map[marks.y, marks.x])
    is_stroke &= gap < np.where(
        marks.length > _MIN_CAPITAL_LENGTH_PX, _MAX_CAPITAL_GAP_PX, _MAX_GAP_PX
    )
    is_drawn = (is_stroke | (marks.reduce_mean(is_on_curved_line) > 0.5)) & (
        (gap < _MAX_GAP_PX) | ~_find_straight_components(marks)
    )
    return (is_similar & is_drawn)[marks.labels]


def _find_straight_components(marks: ConnectedComponents) -> Mask:
    """Return which `marks` have little more minor-axis variance than their width explains."""
    points = marks.x + 1j * marks.y
    points -= (marks.reduce_mean(marks.x) + 1j * marks.reduce_mean(marks.y))[marks.labels]
    squares = points**2
    elongation = np.hypot(marks.reduce_mean(squares.real), marks.reduce_mean(squares.imag))
    minor_axis_variance = (marks.reduce_mean(np.abs(squares)) - elongation) / 2
    return minor_axis_variance < (marks.area / marks.length) ** 2 / 12 + _MIN_CURVE_RESIDUAL_PX**2
