"""Classification of foreground pixels into handwriting and excluded classes.

The network's output is low-resolution, so stroke edges come from thresholding, and rules are traced
and removed at full resolution. Probabilities are pooled over components and stroke groups to keep
strokes intact. Single pixels are classified only where a stroke touches other content.
"""

from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from workbench.core.imaging.binarization import InkThreshold, estimate_threshold
from workbench.core.imaging.components import (
    CELL_SIZE_PX,
    ConnectedComponents,
    create_mask_from_points,
    take_pixels,
)
from workbench.core.imaging.ink_detection.component_filters import (
    classify_handwriting,
    find_binding_holes,
    find_specks,
)
from workbench.core.imaging.ink_detection.network import (
    LOGIT_ZERO_POINT,
    PROBABILITY_TABLE,
    InkPrediction,
)
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.imaging.rule_removal.dotted_rules import find_dotted_rules
from workbench.core.imaging.rule_removal.removal import find_rule_remnants, remove_rule
from workbench.core.imaging.rule_removal.solid_rules import RuledLine, find_rules
from workbench.core.imaging.warping import WarpedImage
from workbench.core.utils.arrays import Array, Mask, Pixels

# A pixel below this probability is clutter. Within this radius of clutter, in working pixels, a
# pixel needs a probability above 0.5.
_MAX_CLUTTER_PROBABILITY, _CLUTTER_RADIUS_PX = 0.03, 8
# A component above this mean probability stays intact unless less probable ones lie within this
# many cells (4 mm). A stamp or pattern that crosses a stroke extends beyond it.
_MIN_INTACT_PROBABILITY, _CLUTTER_CONTEXT_CELLS = 0.6, 6
# A component with more improbable pixels than this, more than any flourish has, contains a pattern.
_MIN_PATTERN_PIXELS = 5000
# Ink that remains within this radius of a removed rule is a stroke that crosses it.
_RULE_CROSSING_RADIUS_PX = 5
# A straight line is a flourish if this fraction of it is classified as handwriting.
_MIN_FLOURISH_FRACTION = 0.85
# A ridge that touches no handwriting is a line of print if this fraction is classified as print.
_MIN_PRINT_FRACTION = 0.9
# An excluded component above this probability and stroke length is classed as LOW_CONFIDENCE.
_MIN_LOW_CONFIDENCE_PROBABILITY, _MIN_LETTER_LENGTH_PX = 0.3, 40


@dataclass(frozen=True, eq=False)
class PixelClassification:
    """A page's threshold, ruled lines, per-pixel classes and handwriting components."""

    threshold: InkThreshold
    rules: list[RuledLine]
    pixel_classes: Pixels
    handwriting: ConnectedComponents
    has_flourish: bool = False
    """Whether a line as straight as a rule was classified as handwriting."""


def classify_pixels(darkness: WarpedImage, prediction: InkPrediction) -> PixelClassification:
    """Classify the page at a threshold estimated from the handwriting pixels only."""
    logits = prediction.logits.warp_to(darkness.transform, cv2.INTER_LINEAR)
    is_handwriting = logits > LOGIT_ZERO_POINT
    sample_upright = partial(prediction.upright_log_odds.sample_in_transform, darkness.transform)
    threshold, traced_rules = (
        estimate_threshold(darkness.pixels, is_handwriting, sample_upright),
        [],
    )

    def is_print_line(x: Array, y: Array) -> bool:
        if is_handwriting[y.astype(int), x.astype(int)].any():
            return False
        return bool(
            np.mean(
                prediction.fallback_classes.sample_in_transform(darkness.transform, x, y)
                == PixelClass.PRINT
            )
            > _MIN_PRINT_FRACTION
        )

    if prediction.is_ruled:
        traced_rules = find_rules(darkness.pixels, threshold.level, threshold.grain, is_print_line)
    rules = [
        rule
        for rule in traced_rules
        if _compute_handwriting_fraction(rule, is_handwriting) < _MIN_FLOURISH_FRACTION
    ]
    has_flourish = len(rules) < len(traced_rules)
    if rules:
        threshold = estimate_threshold(
            _fill_rule_bands(rules, darkness.pixels.copy(), 0), is_handwriting, sample_upright
        )
    pixel_classes, components = _threshold_and_remove_rules(rules, darkness.pixels, threshold)
    if prediction.is_ruled and (dotted_rules := find_dotted_rules(components, darkness.pixels)):
        rules += dotted_rules
        pixel_classes, components = _threshold_and_remove_rules(rules, darkness.pixels, threshold)
    unclassified = PixelClassification(threshold, rules, pixel_classes, components, has_flourish)
    return _exclude_non_handwriting(unclassified, darkness, prediction, logits)


def classify_at_threshold(
    darkness: WarpedImage,
    prediction: InkPrediction,
    rules: list[RuledLine],
    threshold: InkThreshold,
) -> PixelClassification:
    """Classify the page with known `rules` at a `threshold` chosen by the examiner."""
    logits = prediction.logits.warp_to(darkness.transform, cv2.INTER_LINEAR)
    unclassified = PixelClassification(
        threshold, rules, *_threshold_and_remove_rules(rules, darkness.pixels, threshold)
    )
    return _exclude_non_handwriting(unclassified, darkness, prediction, logits)


def _threshold_and_remove_rules(
    rules: list[RuledLine], darkness: Pixels, threshold: InkThreshold
) -> tuple[Pixels, ConnectedComponents]:
    """Return a class image of only PAPER, INK and RULE, and the components of its INK."""
    pixel_classes = threshold.binarize(darkness).view(np.uint8)
    for rule in rules:
        remove_rule(rule, darkness, threshold.level, pixel_classes)
    return pixel_classes, ConnectedComponents.from_mask(
        pixel_classes == PixelClass.INK.value if rules else pixel_classes.view(bool)
    )


def _exclude_non_handwriting(
    classification: PixelClassification,
    darkness: WarpedImage,
    prediction: InkPrediction,
    logits: Pixels,
) -> PixelClassification:
    """Reassign, in place, all INK pixels that are not handwriting to other classes."""
    pixel_classes, all_components = classification.pixel_classes, classification.handwriting
    pixel_probabilities = PROBABILITY_TABLE.take(all_components.sample_image(logits))
    is_removed = _find_attached_clutter(
        all_components, pixel_probabilities, classification.rules, pixel_classes.shape
    )
    components, is_retained = (
        all_components.remove_pixels(is_removed) if is_removed.any() else all_components,
        ~is_removed,
    )
    probability = components.reduce_mean(pixel_probabilities[is_retained])
    peak_darkness = components.reduce_max(
        classification.threshold.sample_normalized_darkness(
            darkness.pixels, components.x, components.y
        )
    )
    is_mark = find_specks(components, all_components, probability, peak_darkness)
    if classification.rules:
        is_mark |= find_rule_remnants(components, pixel_classes)
    is_handwriting = classify_handwriting(
        components,
        probability,
        peak_darkness,
        is_mark,
        prediction.handwriting_fraction,
        pixel_classes.shape,
    )
    is_mark |= find_binding_holes(components, is_handwriting, pixel_classes.shape[1])
    is_handwriting &= ~is_mark
    is_low_confidence = (
        ~is_mark
        & (probability > _MIN_LOW_CONFIDENCE_PROBABILITY)
        & (components.length > _MIN_LETTER_LENGTH_PX)
    )

    component_classes = np.select(
        [is_handwriting, is_low_confidence, is_mark],
        [PixelClass.INK, PixelClass.LOW_CONFIDENCE, PixelClass.MARK],
    )
    assigned_classes = np.zeros(len(is_retained), np.uint8)
    assigned_classes[is_retained] = components.broadcast_to_pixels(
        component_classes.astype(np.uint8)
    )
    excluded_indices = np.flatnonzero(assigned_classes != PixelClass.INK.value)
    x, y, assigned_classes = (
        all_components.x[excluded_indices],
        all_components.y[excluded_indices],
        assigned_classes[excluded_indices],
    )
    fallback_classes = prediction.fallback_classes.sample_in_transform(darkness.transform, x, y)
    pixel_classes.put(
        y * pixel_classes.shape[1] + x,
        np.where(assigned_classes, assigned_classes, fallback_classes),
    )
    return replace(classification, handwriting=components.select_components(is_handwriting))


def _find_attached_clutter(
    components: ConnectedComponents,
    probability: Array,
    rules: list[RuledLine],
    shape: tuple[int, ...],
) -> Mask:
    """Return which pixels are clutter that must be cut from the strokes that they touch."""
    is_unlikely = probability < 0.5
    if not is_unlikely.any():
        return is_unlikely
    touches_writing = components.reduce_max(probability) >= 0.5
    is_removed = (probability <= 0.5) & components.broadcast_to_pixels(touches_writing)
    if not is_removed.any():
        return is_removed
    is_certain_clutter = probability < _MAX_CLUTTER_PROBABILITY
    if rules:
        is_certain_clutter &= ~components.sample_image(
            _fill_rule_bands(rules, np.zeros(shape, bool), True)
        )
    is_pattern = components.reduce_sum(is_unlikely) > _MIN_PATTERN_PIXELS
    is_certain_clutter |= components.broadcast_to_pixels(is_pattern) & is_unlikely
    is_clutter = is_pattern | (
        (components.reduce_mean(probability) < _MIN_INTACT_PROBABILITY)
        & (components.reduce_sum(is_certain_clutter) > _MIN_LETTER_LENGTH_PX)
    )
    if not is_clutter.any():
        return np.zeros_like(is_removed)
    is_certain_clutter &= (
        take_pixels(
            components.compute_proximity_mask(
                is_clutter, _CLUTTER_CONTEXT_CELLS, _CLUTTER_CONTEXT_CELLS
            ),
            components.x // CELL_SIZE_PX,
            components.y // CELL_SIZE_PX,
        )
        > 0
    )
    is_removed[is_removed] = _find_adjacent_pixels(components, is_removed, is_certain_clutter)
    return is_removed


def _find_adjacent_pixels(components: ConnectedComponents, is_query: Mask, is_target: Mask) -> Mask:
    """Return, for each query pixel, whether a target is within `_CLUTTER_RADIUS_PX`."""
    x, y = components.x[is_target], components.y[is_target]
    if not len(x):
        return np.zeros(np.count_nonzero(is_query), bool)
    left, top = x.min() - _CLUTTER_RADIUS_PX - 1, y.min() - _CLUTTER_RADIUS_PX - 1
    mask = np.pad(create_mask_from_points(x - left, y - top), (0, _CLUTTER_RADIUS_PX + 1)).view(
        np.uint8
    )
    dilated = cv2.dilate(mask, np.ones((2 * _CLUTTER_RADIUS_PX + 1, 2 * _CLUTTER_RADIUS_PX + 1)))
    rows, columns = components.y[is_query] - top, components.x[is_query] - left
    return dilated[rows.clip(0, len(mask) - 1), columns.clip(0, mask.shape[1] - 1)] > 0


def _compute_handwriting_fraction(rule: RuledLine, is_handwriting: Mask) -> float:
    return float(is_handwriting.take(rule.compute_band_indices(0, is_handwriting.shape)).mean())


def _fill_rule_bands(rules: list[RuledLine], image: Array, value: int) -> Array:
    """Set `image` to `value` in place along `rules`, and return it."""
    for rule in rules:
        image.put(rule.compute_band_indices(_RULE_CROSSING_RADIUS_PX, image.shape), value)
    return image
