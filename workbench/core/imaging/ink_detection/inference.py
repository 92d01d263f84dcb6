"""Search for the scale, polarity and orientation at which to run the ink network."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from workbench.core.imaging.background import is_negative
from workbench.core.imaging.ink_detection.network import (
    LOGIT_SCALE,
    REFERENCE_LETTER_SIZE_PX,
    InkPrediction,
    predict_ink,
)
from workbench.core.imaging.warping import WarpedImage

# The network works at half the working resolution.
_NETWORK_DPI = 150
# An untagged image is halved until it is within the first limit. No input exceeds the second limit
# or the maximum zoom.
_MAX_UNTAGGED_PIXELS, _MAX_INPUT_PIXELS, _MAX_ZOOM = 2_400_000, 10_000_000, 2.0
# Letters outside this range are rescaled: small ones to the reference size, large ones to the
# reduced size. Reduction needs this handwriting fraction, because downscaled print can resemble
# handwriting.
_LETTER_SIZE_RANGE_PX, _REDUCED_LETTER_SIZE_PX, _MIN_FRACTION_TO_REDUCE = (16, 75), 45, 0.12
# Small letters in a broad pen merge and resemble print. Below this size, a larger scale is tried if
# the handwriting fraction is in this range and the prediction is not confident.
_SMALL_LETTER_SIZE_PX, _AMBIGUOUS_FRACTION_RANGE = 23, (0.3, 0.75)
# Below this handwriting fraction, the image is also predicted at the coarse scale. Handwriting is
# detected at both scales, whereas false positives seldom are.
_MOSTLY_HANDWRITING_FRACTION, _COARSE_SCALE = 0.6, 0.7
# One pass is enough with this many handwriting cells (about one line) and at most this uncertainty.
# Pictures and print that resemble handwriting have an uncertainty above 1.
_MIN_CONFIDENT_CELLS, _MAX_CONFIDENT_UNCERTAINTY = 100, 0.05
# A larger image is first predicted at the coarse scale, at half the cost. That pass can be final if
# the letter size is within this range.
_MIN_COARSE_PASS_PIXELS, _COARSE_LETTER_SIZE_RANGE_PX = 300_000, (14, 50)
# Maximum logit that the page-level prior adds to a stroke.
_MAX_PRIOR_LOGIT = 2.5
# With fewer handwriting cells (about one letter), another scale or polarity is tried.
_MIN_HANDWRITING_CELLS = 4
# Larger letters are missed at the initial scale, and are searched for at this relative zoom.
_MAX_DETECTABLE_LETTER_SIZE_PX, _LARGE_LETTER_ZOOM = 100, 0.3
# A page with a median below this may have light writing on a dark background.
_DARK_PAGE_LEVEL = 128
# If the upright logit exceeds all others by this margin, no other orientation is tried.
_MIN_UPRIGHT_LOGIT_MARGIN = 1.0
# Gain in logit margin at which another orientation is adopted, and at which the orientation is
# reported as uncertain. Both grow with _MARGIN_NOISE_SCALE / sqrt(letter count), because few
# letters can mislead.
_MIN_GAIN_TO_ROTATE, _MIN_GAIN_TO_WARN, _MARGIN_NOISE_SCALE = 1.0, 0.0, 8.0
# Shorter texts, such as "no" and "on", can be legible in both orientations.
_MIN_LETTERS_TO_ROTATE = 8


@dataclass(frozen=True, eq=False)
class InkDetection:
    """A network prediction with the image that it was made for."""

    image: WarpedImage
    """The scan at the scale and polarity chosen for the network."""
    prediction: InkPrediction
    is_negative: bool
    is_coarse: bool = False
    """Whether the network ran only at the coarse scale."""

    def predict_rotated(self, degrees: float) -> InkDetection:
        """Rotate the image clockwise by `degrees` and run the network again."""
        image = self.image.rotate(degrees)
        coarse_prediction = _predict_coarse(image)
        if coarse_prediction and _can_skip_full_resolution(coarse_prediction):
            return _create_coarse_detection(image, coarse_prediction, self.is_negative)
        return InkDetection(
            image, _refine_logits(image, predict_ink(image), coarse_prediction), self.is_negative
        )

    def predict_full_resolution(self) -> InkDetection:
        """Run the network at the full resolution of `image`."""
        prediction = _refine_logits(self.image, predict_ink(self.image), None)
        return InkDetection(self.image, prediction, self.is_negative)


def detect_ink(gray: WarpedImage, pixel_aspect: float, tagged_dpi: float | None) -> InkDetection:
    """Detect handwriting at `tagged_dpi`, falling back to other scales and polarities."""
    pixel_count = gray.pixels.size * pixel_aspect
    max_zoom = min(
        _MAX_ZOOM, math.sqrt(_MAX_INPUT_PIXELS / pixel_count), gray.compute_max_zoom(pixel_aspect)
    )

    def predict_at_scale(zoom: float, is_inverted: bool) -> InkDetection:
        image = gray.rescale_by_halving(zoom, zoom * pixel_aspect)
        if is_inverted:
            image = replace(image, pixels=cv2.bitwise_not(image.pixels))
        return InkDetection(image, predict_ink(image), is_inverted)

    untagged_zoom = 0.5 ** max(0, math.ceil(math.log(pixel_count / _MAX_UNTAGGED_PIXELS, 4)))
    zoom = min(max_zoom, _NETWORK_DPI / tagged_dpi if tagged_dpi else untagged_zoom)
    image = gray.rescale_by_halving(zoom, zoom * pixel_aspect)
    is_likely_negative = is_negative(image.pixels)
    coarse_prediction = None if is_likely_negative else _predict_coarse(image)
    if coarse_prediction and _can_skip_full_resolution(coarse_prediction):
        return _create_coarse_detection(image, coarse_prediction, False)
    detection = InkDetection(image, predict_ink(image), False)
    is_dark = np.median(detection.image.pixels[::8, ::8]) < _DARK_PAGE_LEVEL
    if is_likely_negative or (
        is_dark and detection.prediction.handwriting_cell_count < _MIN_HANDWRITING_CELLS
    ):
        inverted_detection = predict_at_scale(zoom, True)
        candidates = (
            (inverted_detection, detection)
            if is_likely_negative
            else (detection, inverted_detection)
        )
        detection = max(
            candidates,
            key=lambda candidate: max(
                candidate.prediction.handwriting_cell_count, _MIN_HANDWRITING_CELLS
            ),
        )
    for retry_zoom, min_letter_size in (
        (untagged_zoom, 0),
        (untagged_zoom * _LARGE_LETTER_ZOOM, _MAX_DETECTABLE_LETTER_SIZE_PX * _LARGE_LETTER_ZOOM),
    ):
        if (
            detection.prediction.handwriting_cell_count < _MIN_HANDWRITING_CELLS
            and not 0.6 < retry_zoom / zoom < 1.6
        ):
            retry_detection = predict_at_scale(min(max_zoom, retry_zoom), detection.is_negative)
            if (
                retry_detection.prediction.handwriting_cell_count >= _MIN_HANDWRITING_CELLS
                and retry_detection.prediction.letter_size > min_letter_size
            ):
                detection, zoom = retry_detection, min(max_zoom, retry_zoom)
    letter_size, handwriting_fraction = (
        detection.prediction.letter_size,
        detection.prediction.handwriting_fraction,
    )
    reference_zoom = min(max_zoom, zoom * REFERENCE_LETTER_SIZE_PX / letter_size)
    is_ambiguous = _AMBIGUOUS_FRACTION_RANGE[0] < handwriting_fraction < _AMBIGUOUS_FRACTION_RANGE[
        1
    ] and not _is_confident(detection.prediction)
    if letter_size > _LETTER_SIZE_RANGE_PX[1] and handwriting_fraction > _MIN_FRACTION_TO_REDUCE:
        detection = predict_at_scale(
            zoom * _REDUCED_LETTER_SIZE_PX / letter_size, detection.is_negative
        )
    elif letter_size < _LETTER_SIZE_RANGE_PX[0] and reference_zoom > zoom:
        detection = predict_at_scale(reference_zoom, detection.is_negative)
    elif letter_size < _SMALL_LETTER_SIZE_PX and is_ambiguous and reference_zoom > zoom:
        detection = max(
            detection,
            predict_at_scale(reference_zoom, detection.is_negative),
            key=lambda candidate: candidate.prediction.handwriting_fraction,
        )
    coarse_prediction = coarse_prediction if detection.image is image else None
    return replace(
        detection,
        prediction=_refine_logits(detection.image, detection.prediction, coarse_prediction),
    )


def _predict_coarse(image: WarpedImage) -> InkPrediction | None:
    is_large = image.pixels.size > _MIN_COARSE_PASS_PIXELS
    return predict_ink(image.rescale(_COARSE_SCALE, _COARSE_SCALE)) if is_large else None


def _create_coarse_detection(
    image: WarpedImage, coarse_prediction: InkPrediction, is_inverted: bool
) -> InkDetection:
    """Wrap `coarse_prediction`, forcing rule tracing because it can miss hairline rules."""
    prediction = replace(_refine_logits(image, coarse_prediction, None), is_ruled=True)
    return InkDetection(image, prediction, is_inverted, is_coarse=True)


def _is_confident(prediction: InkPrediction) -> bool:
    return (
        prediction.handwriting_cell_count >= _MIN_CONFIDENT_CELLS
        and prediction.uncertainty < _MAX_CONFIDENT_UNCERTAINTY
    )


def _can_skip_full_resolution(coarse_prediction: InkPrediction) -> bool:
    """Return True if the prediction at 0.7 scale is confident, in range and upright."""
    is_size_in_range = (
        _COARSE_LETTER_SIZE_RANGE_PX[0]
        < coarse_prediction.letter_size
        < _COARSE_LETTER_SIZE_RANGE_PX[1]
    )
    return _is_confident(coarse_prediction) and is_size_in_range and _is_upright(coarse_prediction)


def _refine_logits(
    image: WarpedImage, prediction: InkPrediction, coarse_prediction: InkPrediction | None
) -> InkPrediction:
    """Add a page-level prior to the logits, or average them with those at a second scale.

    The network was trained with equal class priors. Where most strokes are handwriting, an unusual
    word probably is too, so the page's log odds are added (prior correction; Saerens et al. 2002).
    """
    if prediction.handwriting_fraction > _MOSTLY_HANDWRITING_FRACTION:
        prior_logit = min(
            math.log(
                prediction.handwriting_fraction / max(1 - prediction.handwriting_fraction, 1e-9)
            ),
            _MAX_PRIOR_LOGIT,
        )
        logits = cv2.add(prediction.logits.pixels, round(LOGIT_SCALE * prior_logit))
    elif prediction.handwriting_cell_count and not _is_confident(prediction):
        if prediction.letter_size * _COARSE_SCALE > _LETTER_SIZE_RANGE_PX[0]:
            second_prediction = coarse_prediction or predict_ink(
                image.rescale(_COARSE_SCALE, _COARSE_SCALE)
            )
        else:
            second_prediction = predict_ink(image.rescale(1 / _COARSE_SCALE, 1 / _COARSE_SCALE))
        second_logits = second_prediction.logits.warp_to(image.transform, cv2.INTER_LINEAR)
        logits = cv2.addWeighted(prediction.logits.pixels, 0.5, second_logits, 0.5, 0)
    else:
        return prediction
    return replace(prediction, logits=replace(prediction.logits, pixels=logits))


def detect_orientation(detection: InkDetection) -> tuple[InkDetection, int, bool]:
    """Return (upright detection, clockwise quarter turns, whether that is confident).

    The network is biased towards upright. Another orientation is therefore tested by rotating the
    image, so that both predictions have the same bias.
    """
    logit_margin, letter_count = (
        _compute_upright_margin(detection.prediction),
        detection.prediction.letter_count,
    )
    if _is_upright(detection.prediction) or letter_count < 1:
        return detection, 0, True
    quarter_turns = 1 + int(detection.prediction.orientation_logits[1:].argmax())
    rotated = detection.predict_rotated(90 * quarter_turns)
    gain, noise_margin = (
        _compute_upright_margin(rotated.prediction) - logit_margin,
        _MARGIN_NOISE_SCALE / math.sqrt(letter_count),
    )
    if letter_count >= _MIN_LETTERS_TO_ROTATE and gain > _MIN_GAIN_TO_ROTATE + noise_margin:
        return (
            rotated,
            quarter_turns,
            _compute_upright_margin(rotated.prediction) > noise_margin / 2,
        )
    return detection, 0, gain < _MIN_GAIN_TO_WARN + noise_margin / 2


def _is_upright(prediction: InkPrediction) -> bool:
    """Return True if the page is upright as a whole, or apart from its sideways blocks."""
    return _compute_upright_margin(prediction) > _MIN_UPRIGHT_LOGIT_MARGIN or bool(
        prediction.block_turns.pixels.any()
    )


def _compute_upright_margin(prediction: InkPrediction) -> float:
    return float(prediction.orientation_logits[0] - prediction.orientation_logits[1:].max())
