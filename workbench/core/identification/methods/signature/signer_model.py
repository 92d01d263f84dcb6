"""Model of one person's known signatures, used to score questioned signatures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.identification.methods.signature import duplicates
from workbench.core.identification.methods.signature.calibration import (
    MIN_KNOWN_COUNT,
    SignatureCalibration,
    compute_size_deviation,
)
from workbench.core.identification.methods.signature.centerlines import SignatureShape
from workbench.core.identification.methods.signature.feature_extraction import decode_shape
from workbench.core.identification.methods.signature.matching import (
    SignatureMatch,
    SignatureMatcher,
)

MAX_KNOWN_COUNT = 40
"""Matching cost is quadratic, and more than ten known signatures add little."""

# Two images of one signature exceed this similarity, so no other pair is registered.
_MIN_DUPLICATE_SIMILARITY = 0.72
# A known signature is an outlier if its leave-one-out log10 LR is below the first value, and below
# the median by more than the second.
_MAX_OUTLIER_LOG10_LR, _MIN_OUTLIER_LOG10_GAP = -1.5, 2.0
# Fraction that remains of a signature with one end cropped.
_CROP_RETAINED_FRACTION = 0.7
# A part split off at a gap must hold a fraction of the points within this range.
_PART_FRACTION_RANGE = 0.3, 0.93
_MAX_GAP_COUNT = 2
# A part below this fraction of the median complexity is not a complete signature.
_MIN_PART_COMPLEXITY_FRACTION = 0.7


@dataclass(frozen=True, eq=False)
class ScoredMatch:
    """A signature match with its calibrated log10 LR."""

    match: SignatureMatch
    log10_lr: float
    """Before bounding and eligibility checks; 0 if there are too few known signatures."""


class SignerModel:
    """One person's known signatures, deduplicated and prepared for scoring.

    `samples` holds the distinct signatures, and `duplicate_pairs` holds (duplicate, original)
    pairs.
    """

    def __init__(self, samples: Sequence[EncodedSample], calibration: SignatureCalibration) -> None:
        self._calibration = calibration
        self.samples = list(samples[:MAX_KNOWN_COUNT])
        self.duplicate_pairs: list[tuple[EncodedSample, EncodedSample]] = []
        self.matcher = self._create_matcher()
        while original_by_duplicate := self._find_duplicates():
            self.duplicate_pairs += [
                (self.samples[duplicate_index], self.samples[original_index])
                for duplicate_index, original_index in original_by_duplicate.items()
            ]
            self.samples = [
                sample
                for index, sample in enumerate(self.samples)
                if index not in original_by_duplicate
            ]
            self.matcher = self._create_matcher()

    @property
    def has_enough_samples(self) -> bool:
        return len(self.samples) >= MIN_KNOWN_COUNT

    @cached_property
    def complexity(self) -> float:
        return float(np.median([shape.complexity for shape in self.matcher.shapes]))

    @cached_property
    def median_similarity(self) -> float:
        """Median over the known signatures of their mean similarity to the others."""
        return float(
            np.median([match.similarities.mean() for match in self.matcher.leave_one_out_matches])
        )

    @cached_property
    def variation_ratio(self) -> float:
        """Variation of typical parts of the known signatures, relative to the most stable parts."""
        cosines = (
            np.percentile(np.median(match.forward_cosines, axis=1), (30, 90))
            for match in self.matcher.leave_one_out_matches
        )
        typical_cosine, high_cosine = np.median(list(cosines), axis=0)
        return float((1 - typical_cosine) / max(1 - high_cosine, 1e-3))

    @cached_property
    def leave_one_out_scores(self) -> list[ScoredMatch]:
        """Score of each known signature against the others; empty if there are too few."""
        matches = self.matcher.leave_one_out_matches if self.has_enough_samples else []
        return [self._score_match(match) for match in matches]

    @cached_property
    def outliers(self) -> list[EncodedSample]:
        """Known signatures that are dissimilar to the others."""
        log10_lrs = np.array(
            [scored_match.log10_lr for scored_match in self.leave_one_out_scores] or [0]
        )
        is_outlier = log10_lrs < min(
            _MAX_OUTLIER_LOG10_LR, float(np.median(log10_lrs)) - _MIN_OUTLIER_LOG10_GAP
        )
        return [self.samples[index] for index in np.flatnonzero(is_outlier)]

    def score_signature(self, questioned: SampleFeatures) -> ScoredMatch:
        """Score `questioned` by its shape and, where resolutions are known, by its size."""
        match = self.matcher.match_shape(decode_shape(questioned))
        return self._score_match(match, self.compute_size_deviation(questioned, match))

    def compute_size_deviation(
        self, questioned: SampleFeatures, match: SignatureMatch
    ) -> float | None:
        """Return the size deviation among signatures of known resolution, or None if undefined."""
        if not (self.has_enough_samples and questioned.scalars["to_scale"]):
            return None
        samples_and_matches = zip(self.samples, self.matcher.leave_one_out_matches, strict=True)
        sizes = [
            known_match.size
            for sample, known_match in samples_and_matches
            if sample.features.scalars["to_scale"]
        ]
        return compute_size_deviation(match.size, sizes)

    def score_best_part(self, shape: SignatureShape) -> float:
        """Return the highest log10 LR of any part of `shape`, treating the rest as extraneous
        ink.
        """
        if shape.complexity < self.complexity:
            return -np.inf
        complete_parts = (
            part
            for part in _split_at_gaps(shape)
            if part.complexity > _MIN_PART_COMPLEXITY_FRACTION * self.complexity
        )
        matches = map(self.matcher.match_shape, complete_parts)
        return max((self._score_match(match).log10_lr for match in matches), default=-np.inf)

    def score_as_cropped(self, shape: SignatureShape) -> float:
        """Return the higher log10 LR against the known signatures with either end cropped."""
        if shape.complexity > self.complexity:
            return -np.inf
        return max(
            self._score_match(matcher.match_shape(shape)).log10_lr
            for matcher in self._cropped_matchers
        )

    @cached_property
    def _cropped_matchers(self) -> list[SignatureMatcher]:
        def crop_end(shape: SignatureShape, direction: int) -> SignatureShape:
            x = direction * (shape.points * np.exp(1j * self.matcher.estimate_rotation(shape))).real
            return shape.select_points(x <= np.quantile(x, _CROP_RETAINED_FRACTION))

        return [
            SignatureMatcher(
                [crop_end(known_shape, direction) for known_shape in self.matcher.shapes]
            )
            for direction in (1, -1)
        ]

    def _score_match(
        self, match: SignatureMatch, size_deviation: float | None = None
    ) -> ScoredMatch:
        if not self.has_enough_samples:
            return ScoredMatch(match, 0)
        return ScoredMatch(
            match,
            self._calibration.compute_log10_lr(
                match, self.matcher.median_dissimilarity, size_deviation
            ),
        )

    def _create_matcher(self) -> SignatureMatcher:
        return SignatureMatcher([decode_shape(sample.features) for sample in self.samples])

    def _find_duplicates(self) -> dict[int, int]:
        """Map the index of each signature that duplicates an earlier one to that one's index."""
        shapes, original_by_duplicate = self.matcher.shapes, {}
        for index in range(1, len(shapes)):
            similarities = self.matcher.leave_one_out_matches[index].similarities[:index]
            earlier_index = int(similarities.argmax())
            if similarities[
                earlier_index
            ] > _MIN_DUPLICATE_SIMILARITY and duplicates.is_same_signature(
                shapes[index], shapes[earlier_index]
            ):
                original_by_duplicate[index] = earlier_index
        return original_by_duplicate


def _split_at_gaps(shape: SignatureShape) -> Iterator[SignatureShape]:
    """Yield the parts on both sides of the widest gaps between contours, along x and y."""
    starts = np.flatnonzero(np.diff(shape.contour_indices, prepend=-1))
    for coordinates in (shape.points.real, shape.points.imag):
        minima, maxima = (
            np.minimum.reduceat(coordinates, starts),
            np.maximum.reduceat(coordinates, starts),
        )
        order = np.argsort(minima)
        gaps = minima[order][1:] - np.maximum.accumulate(maxima[order])[:-1]
        for gap_index in np.argsort(-gaps)[:_MAX_GAP_COUNT]:
            is_before_gap = np.isin(shape.contour_indices, order[: gap_index + 1])
            if gaps[gap_index] > 0:
                part_masks = (
                    part_mask
                    for part_mask in (is_before_gap, ~is_before_gap)
                    if _PART_FRACTION_RANGE[0] < part_mask.mean() < _PART_FRACTION_RANGE[1]
                )
                yield from map(shape.select_points, part_masks)
