"""Shortlists the signatures that may be copies of one, so that only a few are registered."""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.methods.signature import duplicates
from workbench.core.identification.methods.signature.centerlines import SignatureShape
from workbench.core.identification.methods.signature.feature_extraction import decode_shape
from workbench.core.identification.methods.signature.registration import detect_keypoints
from workbench.core.utils.arrays import Array

# Signatures registered for each of the two rankings. Chosen on the fit signatures.
_SHORTLIST_LENGTH = 2
# FLANN's randomised k-d trees, and the leaves that one search visits.
_INDEX_PARAMETERS, _SEARCH_PARAMETERS = {"algorithm": 1, "trees": 4}, {"checks": 64}
# A keypoint's nearest neighbours may be on its own signature, which gets no vote.
_NEIGHBOUR_COUNT = 3
_ROTATION_COUNT = 72


class SignatureIndex:
    """Ranks `samples` by global shape, which finds tracings, and by keypoints, which find crops."""

    def __init__(self, samples: Sequence[EncodedSample]) -> None:
        self._samples = samples

    def find_duplicate_ids(self, questioned: EncodedSample) -> frozenset[int]:
        """Return the IDs of other samples that overlap `questioned` more than genuine ones do."""
        is_other = np.array([sample is not questioned for sample in self._samples], bool)
        if not is_other.any():
            return frozenset()
        shape = decode_shape(questioned.features)
        by_shape, by_keypoints = (
            [index for index in np.argsort(-scores, kind="stable").tolist() if is_other[index]]
            for scores in (self._correlate_shapes(shape), self._count_votes(shape, is_other))
        )
        shortlist = {*by_shape[:_SHORTLIST_LENGTH], *by_keypoints[:_SHORTLIST_LENGTH]}
        overlaps = {
            index: duplicates.compute_overlap(shape, self._shapes[index]) for index in shortlist
        }
        if max(overlaps.values()) <= duplicates.MIN_OVERLAP_THRESHOLD:
            return frozenset()
        # The threshold rises with the overlap of the most similar people's known signatures.
        known_indices = [index for index in by_shape if self._samples[index].writer]
        writers = {self._samples[index].writer for index in (*shortlist, *known_indices[:1])}
        overlaps_by_writer: dict[str | None, list[float]] = {}
        for index in known_indices:
            if (writer := self._samples[index].writer) in writers:
                overlaps[index] = duplicates.compute_overlap(shape, self._shapes[index])
                overlaps_by_writer.setdefault(writer, []).append(overlaps[index])
        threshold = duplicates.compute_overlap_threshold(list(overlaps_by_writer.values()))
        return frozenset(
            self._samples[index].sample_id
            for index, overlap in overlaps.items()
            if overlap > threshold
        )

    @cached_property
    def _shapes(self) -> list[SignatureShape]:
        return [decode_shape(sample.features) for sample in self._samples]

    @cached_property
    def _harmonics(self) -> Array:
        return np.array([shape.harmonics for shape in self._shapes], np.complex64)

    @cached_property
    def _keypoint_index(self) -> tuple[cv2.flann_Index | None, Array]:
        """The index of all keypoint descriptors, if there are enough, and each one's sample."""
        descriptors = [detect_keypoints(shape)[1] for shape in self._shapes]
        sample_indices = np.repeat(np.arange(len(descriptors)), list(map(len, descriptors)))
        if len(sample_indices) < _NEIGHBOUR_COUNT:
            return None, sample_indices
        cv2.setRNGSeed(0)
        return cv2.flann_Index(
            np.vstack(descriptors, dtype=np.float32), _INDEX_PARAMETERS
        ), sample_indices

    def _correlate_shapes(self, shape: SignatureShape) -> Array:
        """Return each sample's correlation with `shape` at the best rotation."""
        spectra = np.einsum("srk,rk->sk", self._harmonics, shape.harmonics.conj())
        return np.fft.irfft(spectra, _ROTATION_COUNT).max(axis=1)

    def _count_votes(self, shape: SignatureShape, is_other: Array) -> Array:
        """Return for each sample how many keypoints of `shape` have their nearest match on it."""
        (index, sample_indices), descriptors = self._keypoint_index, detect_keypoints(shape)[1]
        if index is None or not len(descriptors):
            return np.zeros(len(self._samples))
        neighbours, _ = index.knnSearch(descriptors, _NEIGHBOUR_COUNT, params=_SEARCH_PARAMETERS)
        owners = sample_indices[neighbours]
        nearest_others = owners[np.arange(len(owners)), is_other[owners].argmax(axis=1)]
        return np.bincount(nearest_others, minlength=len(self._samples))
