"""Rules for withholding a signature LR; the counterpart of `likelihood_ratio.eligibility`.

The limits were tuned on the training signatures, since the calibration covers no others.
"""

import numpy as np

from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.methods.signature.calibration import (
    MIN_COMPLEXITY,
    MIN_KNOWN_COUNT,
)
from workbench.core.identification.methods.signature.feature_extraction import decode_shape
from workbench.core.identification.methods.signature.signer_model import ScoredMatch, SignerModel
from workbench.core.messages.base import Message
from workbench.core.messages.withhold_reasons import SignatureReason

# Within the first value of 0, a log10 LR supports neither proposition. A part above the second
# matches.
_MAX_NEUTRAL_LOG10_LR, _MIN_PARTIAL_MATCH_LOG10_LR = 0.3, 1.0
# In half turns: three times the maximum of the training signatures.
_MAX_COMPLEXITY = 200
# Source pixels per signature unit, and pen width in units.
_MIN_SOURCE_PX_PER_UNIT, _MAX_PEN_WIDTH_UNITS = 10, 0.3
# Mean probability, from the ink detection network, that the ink is handwriting.
_MIN_INK_CONFIDENCE = 0.6
# A halftone or a barely marking pen produces more contours.
_MAX_CONTOURS_PER_HALF_TURN = 3.0
# `SignerModel.median_similarity` exceeds this for 98% of the training sets, and is at most 0.30 for
# a mixture of signers.
_MIN_MEDIAN_SIMILARITY = 0.32
# `SignerModel.variation_ratio` is at most 3 for the training signers, and above 5 where a word
# pasted beside every signature lets a simulation pass.
_MAX_VARIATION_RATIO = 4.0
# Factors by which complexity, pen width and contour count may lie outside the known range.
_MAX_INK_LOG_RATIOS = np.log([1.7, 2.2, 4.0])
# Nine in ten clean signatures exceed this confidence, against one in ten under a stamp. Below it,
# `_MAX_INK_LOG_RATIOS` is scaled by the second value.
_MIN_CLEAN_CONFIDENCE, _LOW_CONFIDENCE_LIMIT_FRACTION = 0.96, 0.25
# `Word.clutter` exceeds this for every training signature under a stamp, and for 1% of clean ones.
_MAX_CLUTTER = 0.005


def get_quality_reason(sample: EncodedSample) -> Message | None:
    """Return why the signature `sample` is ineligible against any other, or None."""
    scalars, shape = sample.features.scalars, decode_shape(sample.features)
    if scalars["several"]:
        return SignatureReason.MULTIPLE_SIGNATURES.create()
    is_degraded = (
        scalars["detail"] < _MIN_SOURCE_PX_PER_UNIT or scalars["pen"] > _MAX_PEN_WIDTH_UNITS
    )
    if is_degraded or shape.contour_indices[-1] > _MAX_CONTOURS_PER_HALF_TURN * max(
        shape.complexity, MIN_COMPLEXITY
    ):
        return SignatureReason.DEGRADED.create()
    if shape.complexity > _MAX_COMPLEXITY:
        return SignatureReason.RUNNING_TEXT.create()
    return (
        SignatureReason.LOW_CONFIDENCE.create()
        if scalars["confidence"] < _MIN_INK_CONFIDENCE
        else None
    )


def get_signer_reason(signer: SignerModel) -> Message | None:
    """Return why the known signatures are ineligible for any questioned one, or None."""
    if not signer.has_enough_samples:
        return SignatureReason.TOO_FEW_KNOWN.create(min_count=MIN_KNOWN_COUNT)
    if signer.complexity < MIN_COMPLEXITY:
        return SignatureReason.LOW_COMPLEXITY.create()
    return (
        SignatureReason.INCONSISTENT_KNOWN.create()
        if signer.median_similarity < _MIN_MEDIAN_SIMILARITY
        else None
    )


def get_withhold_reason(
    questioned: EncodedSample, signer: SignerModel, scored_match: ScoredMatch
) -> Message | None:
    """Return why the LR is withheld, or None if it is eligible.

    The samples of `signer` must have passed `get_quality_reason`.
    """
    if (
        reason := get_quality_reason(questioned)
        or (SignatureReason.DUPLICATE.create() if questioned.duplicate_ids else None)
        or get_signer_reason(signer)
    ):
        return reason
    shape = decode_shape(questioned.features)
    if abs(scored_match.log10_lr) <= _MAX_NEUTRAL_LOG10_LR:
        return None
    if _matches_outlier(signer, scored_match):
        return SignatureReason.OUTLIER_MATCH.create()
    if scored_match.log10_lr > 0:
        return (
            SignatureReason.SHARED_INK.create()
            if signer.variation_ratio > _MAX_VARIATION_RATIO
            else None
        )
    clutter = [sample.features.scalars["clutter"] for sample in (questioned, *signer.samples)]
    if max(clutter[0], np.median(clutter[1:])) > _MAX_CLUTTER:
        return SignatureReason.CLUTTER.create()
    known_measurements = np.array(
        [_compute_log_ink_measurements(sample) for sample in signer.samples]
    )
    questioned_measurements = _compute_log_ink_measurements(questioned)
    max_deviations = _MAX_INK_LOG_RATIOS * (
        1
        if questioned.features.scalars["confidence"] > _MIN_CLEAN_CONFIDENCE
        else _LOW_CONFIDENCE_LIMIT_FRACTION
    )
    if (
        np.maximum(
            questioned_measurements - known_measurements.max(axis=0),
            known_measurements.min(axis=0) - questioned_measurements,
        )
        > max_deviations
    ).any():
        return SignatureReason.INK_MISMATCH.create()
    if signer.score_best_part(shape) > _MIN_PARTIAL_MATCH_LOG10_LR:
        return SignatureReason.EXTRANEOUS_INK.create()
    return (
        SignatureReason.CROPPED.create()
        if signer.score_as_cropped(shape) > _MIN_PARTIAL_MATCH_LOG10_LR
        else None
    )


def _matches_outlier(signer: SignerModel, scored_match: ScoredMatch) -> bool:
    """Return True if the best match is an outlier, matched better than by any known signature."""
    similarities = scored_match.match.similarities
    nearest_index = int(similarities.argmax())
    return signer.samples[nearest_index] in signer.outliers and bool(
        similarities[nearest_index]
        > signer.leave_one_out_scores[nearest_index].match.similarities.max()
    )


def _compute_log_ink_measurements(sample: EncodedSample) -> np.ndarray:
    shape = decode_shape(sample.features)
    return np.log(
        [shape.complexity + 1, sample.features.scalars["pen"], shape.contour_indices[-1] + 5]
    )
