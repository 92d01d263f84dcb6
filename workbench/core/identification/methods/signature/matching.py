"""Local descriptor matching of a signature against one person's known signatures.

Each probe (a point of one signature) is matched to the point of another signature that maximises
descriptor cosine minus a distance penalty. The known signatures are matched against each other in
the same way, to measure within-person variation.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.core.identification.methods.signature.centerlines import (
    SignatureShape,
    correlate_rotations,
)
from workbench.core.identification.methods.signature.local_descriptors import (
    compute_descriptors,
    normalize_rows,
)
from workbench.core.utils.arrays import Array

# Every fourth point is a probe. Coarse alignment needs fewer points.
_POINT_COUNT, _COARSE_POINT_COUNT, _PROBE_STRIDE = 600, 240, 4
# PCA of the known signatures' descriptors. Each component is divided by this power of its variance;
# 0.5 would be full whitening.
_PCA_COMPONENT_COUNT, _WHITENING_EXPONENT = 64, 0.4
# A match's cosine is reduced by half of this value times its squared distance in units.
_DISTANCE_PENALTY = 0.15
# A rotation beyond this angle is tried unless its correlation is lower by this margin.
_MAX_TYPICAL_ROTATION_DEG, _ROTATION_CORRELATION_MARGIN = 45, 0.15
# A match with this residual has half weight in the alignment.
_CAUCHY_SCALE_UNITS = 0.32
_MAX_SCALE_FACTOR = 1.5


@dataclass(frozen=True, eq=False)
class SignatureMatch:
    """Result of matching one signature against a set of known signatures."""

    probe_points: Array
    """Probe positions on the signature, in pixels of its ink."""
    forward_cosines: Array
    """(probes, known): cosine of each probe with its match in each known signature."""
    backward_cosines: Array
    """(known, probes): cosine of each known signature's probes with their matches in this one."""
    mean_match_cosines: Array
    """(probes,): cosine of each probe with the mean of its matches."""
    distortions: Array
    """(known,): mean distance in units from probes to matches, after a least-squares affine fit."""
    size: float
    """Pixels of this signature per unit of the known signatures, at the best alignment."""

    @property
    def best_cosines(self) -> Array:
        """Cosine of each probe's best match in any known signature."""
        return self.forward_cosines.max(axis=1)

    @property
    def dissimilarity(self) -> float:
        """Mean of log(1 - cosine) over three poolings of the matches."""
        cosines = np.array(
            [self.best_cosines.mean(), self.backward_cosines.mean(), self.mean_match_cosines.mean()]
        )
        return float(np.log((1 - cosines).clip(1e-3)).mean())

    @property
    def log_distortion(self) -> float:
        """Logarithm of the median of `distortions`."""
        return float(np.log(np.median(self.distortions) + 1e-3))

    @property
    def similarities(self) -> Array:
        """Mean of the forward and backward cosines for each known signature."""
        return (self.forward_cosines.mean(axis=0) + self.backward_cosines.mean(axis=1)) / 2


@dataclass(frozen=True, eq=False)
class _AlignedShape:
    """A shape mapped into the known signatures' frame by z -> `factor` * z + `shift`, in units."""

    shape: SignatureShape
    factor: complex
    shift: complex
    points: Array
    descriptors: Array

    @staticmethod
    def from_shape(
        shape: SignatureShape, factor: complex, shift: complex, point_count: int
    ) -> _AlignedShape:
        point_indices = shape.sample_indices(point_count)
        points = shape.points[point_indices] * factor + shift
        return _AlignedShape(
            shape, factor, shift, points, compute_descriptors(shape, point_indices, factor)
        )

    @cached_property
    def _penalized_rows(self) -> tuple[Array, Array]:
        scaled_points = self.points.view(np.float32).reshape(-1, 2) * np.float32(
            np.sqrt(_DISTANCE_PENALTY)
        )
        return np.hstack([self.descriptors, scaled_points]), -(scaled_points**2).sum(
            axis=1, keepdims=True
        ) / 2

    @cached_property
    def probe_matrix(self) -> Array:
        """Rows whose product with `target_matrix` is the penalised cosine, up to a row constant."""
        rows, penalty = self._penalized_rows
        return np.hstack([rows, np.ones_like(penalty)])[::_PROBE_STRIDE].copy()

    @cached_property
    def target_matrix(self) -> Array:
        return np.hstack(self._penalized_rows)


class _ShapeStack:
    """Aligned shapes with equal point counts, stacked for batched search."""

    def __init__(self, aligned_shapes: Sequence[_AlignedShape]) -> None:
        self.probes = np.stack([aligned_shape.probe_matrix for aligned_shape in aligned_shapes])
        self.descriptors = np.stack([aligned_shape.descriptors for aligned_shape in aligned_shapes])
        self.points = np.stack([aligned_shape.points for aligned_shape in aligned_shapes])
        self._targets = np.vstack([aligned_shape.target_matrix for aligned_shape in aligned_shapes])

    def find_matches(
        self, aligned_shape: _AlignedShape, known_indices: Array
    ) -> tuple[Array, Array]:
        """Return the descriptors and points of each probe's matches, as (probes, known, ...)."""
        scores = (aligned_shape.probe_matrix @ self._targets.T).reshape(-1, *self.points.shape)
        best_indices = scores.argmax(axis=2)[:, known_indices]
        return self.descriptors[known_indices, best_indices], self.points[
            known_indices, best_indices
        ]


class SignatureMatcher:
    """One person's known signatures, mutually aligned and prepared for matching."""

    def __init__(self, shapes: Sequence[SignatureShape]) -> None:
        self.shapes = shapes
        self.unit = float(np.median([shape.unit for shape in shapes]))
        all_harmonics = [shape.harmonics for shape in shapes]
        medoid_harmonics = max(
            all_harmonics,
            key=lambda candidate: sum(
                correlate_rotations(harmonics, candidate).max() for harmonics in all_harmonics
            ),
        )
        orders = np.arange(medoid_harmonics.shape[1])
        pooled_harmonics = sum(
            harmonics
            * np.exp(-1j * orders * _find_rotation_candidates(harmonics, medoid_harmonics)[0])
            for harmonics in all_harmonics
        )
        self._harmonics = pooled_harmonics / (np.linalg.norm(pooled_harmonics) + 1e-9)
        coarse_shapes = [
            self._align_coarsely(shape, self.estimate_rotation(shape)) for shape in shapes
        ]
        rows = np.vstack([aligned_shape.descriptors for aligned_shape in coarse_shapes])
        self._mean = rows.mean(axis=0)
        rows -= self._mean
        variances, eigenvectors = np.linalg.eigh(rows.T @ rows)
        scales = variances[-_PCA_COMPONENT_COUNT:].clip(1e-3) ** -_WHITENING_EXPONENT
        self._projection = (eigenvectors[:, -_PCA_COMPONENT_COUNT:] * scales).astype(np.float32)
        self._coarse_stack = _ShapeStack(
            [self._whiten(aligned_shape) for aligned_shape in coarse_shapes]
        )
        self._aligned_shapes = [
            self._align(shape, self._get_other_indices(index)) for index, shape in enumerate(shapes)
        ]
        self._stack = _ShapeStack(self._aligned_shapes)

    def estimate_rotation(self, shape: SignatureShape) -> float:
        """Return the clockwise angle in radians that aligns `shape` with the known signatures."""
        return _find_rotation_candidates(shape.harmonics, self._harmonics)[0]

    def match_shape(self, shape: SignatureShape) -> SignatureMatch:
        """Match `shape` against all known signatures."""
        all_indices = np.arange(len(self.shapes))
        return self._match_aligned(self._align(shape, all_indices), all_indices)

    @cached_property
    def leave_one_out_matches(self) -> list[SignatureMatch]:
        """Match of each known signature against the others. Requires at least two."""
        return [
            self._match_aligned(aligned_shape, self._get_other_indices(index))
            for index, aligned_shape in enumerate(self._aligned_shapes)
        ]

    @cached_property
    def median_dissimilarity(self) -> float:
        """Median `SignatureMatch.dissimilarity` of `leave_one_out_matches`."""
        return float(np.median([match.dissimilarity for match in self.leave_one_out_matches]))

    def _get_other_indices(self, index: int) -> Array:
        all_indices = np.arange(len(self.shapes))
        return np.delete(all_indices, index) if len(all_indices) > 1 else all_indices

    def _align_coarsely(self, shape: SignatureShape, angle: float) -> _AlignedShape:
        return _AlignedShape.from_shape(
            shape, complex(np.exp(1j * angle)) / self.unit, 0, _COARSE_POINT_COUNT
        )

    def _whiten(self, aligned_shape: _AlignedShape) -> _AlignedShape:
        rows = normalize_rows((aligned_shape.descriptors - self._mean) @ self._projection)
        return replace(aligned_shape, descriptors=rows)

    def _align(self, shape: SignatureShape, known_indices: Array) -> _AlignedShape:
        """Align `shape` by the similarity transform that best fits its local matches.

        Its centroid and radius are only an initial estimate, since one long flourish changes both.
        """
        candidates = []
        for angle in _find_rotation_candidates(shape.harmonics, self._harmonics):
            coarse_shape = self._whiten(self._align_coarsely(shape, angle))
            matches, matched_points = self._coarse_stack.find_matches(coarse_shape, known_indices)
            cosines = np.einsum("pkd,pd->pk", matches, coarse_shape.descriptors[::_PROBE_STRIDE])
            candidates.append((coarse_shape, matched_points, cosines))
        coarse_shape, matched_points, cosines = max(
            candidates, key=lambda candidate: candidate[2].mean()
        )
        factor, shift = _fit_similarity_transform(
            coarse_shape.points[::_PROBE_STRIDE], matched_points, cosines.clip(0.05) ** 2
        )
        return self._whiten(
            _AlignedShape.from_shape(shape, coarse_shape.factor * factor, shift, _POINT_COUNT)
        )

    def _match_aligned(self, aligned_shape: _AlignedShape, known_indices: Array) -> SignatureMatch:
        probes, probe_descriptors, stack = (
            aligned_shape.points[::_PROBE_STRIDE],
            aligned_shape.descriptors[::_PROBE_STRIDE],
            self._stack,
        )
        matches, matched_points = stack.find_matches(aligned_shape, known_indices)
        backward_indices = (stack.probes[known_indices] @ aligned_shape.target_matrix.T).argmax(
            axis=2
        )
        displacements = matched_points - probes[:, None]
        design_matrix = np.column_stack([probes.real, probes.imag, np.ones(len(probes))])
        return SignatureMatch(
            aligned_shape.shape.pixel_points[
                aligned_shape.shape.sample_indices(_POINT_COUNT)[::_PROBE_STRIDE]
            ],
            np.einsum("pkd,pd->pk", matches, probe_descriptors),
            np.einsum(
                "kpd,kpd->kp",
                aligned_shape.descriptors[backward_indices],
                stack.descriptors[known_indices, ::_PROBE_STRIDE],
            ),
            np.einsum("pd,pd->p", normalize_rows(matches.sum(axis=1)), probe_descriptors),
            np.abs(
                displacements - design_matrix @ (np.linalg.pinv(design_matrix) @ displacements)
            ).mean(axis=0),
            aligned_shape.shape.radius / abs(aligned_shape.factor),
        )


def _find_rotation_candidates(harmonics: Array, target: Array) -> list[float]:
    """Return the rotation (radians) of best global correlation, then any plausible alternative."""
    correlation_by_angle = correlate_rotations(harmonics, target)
    small_angle = (
        int(
            np.roll(correlation_by_angle, _MAX_TYPICAL_ROTATION_DEG)[
                : 2 * _MAX_TYPICAL_ROTATION_DEG
            ].argmax()
        )
        - _MAX_TYPICAL_ROTATION_DEG
    )
    large_angle = (
        int(correlation_by_angle[_MAX_TYPICAL_ROTATION_DEG:-_MAX_TYPICAL_ROTATION_DEG].argmax())
        + _MAX_TYPICAL_ROTATION_DEG
    )
    margin = correlation_by_angle[large_angle] - correlation_by_angle[small_angle]
    angles = (
        [large_angle, small_angle]
        if margin > _ROTATION_CORRELATION_MARGIN
        else [small_angle, large_angle]
        if margin > -_ROTATION_CORRELATION_MARGIN
        else [small_angle]
    )
    return np.radians(angles).tolist()


def _fit_similarity_transform(
    points: Array, matches: Array, weights: Array
) -> tuple[complex, complex]:
    """Return complex (a, b) such that a * `points` + b best fits `matches` (points, known).

    Uses iteratively reweighted least squares with the Cauchy loss.
    """
    factor, shift, points = 1 + 0j, 0j, points[:, None]
    for _ in range(3):
        robust_weights = weights / (
            1 + np.abs((matches - factor * points - shift) / _CAUCHY_SCALE_UNITS) ** 2
        )
        robust_weights /= robust_weights.sum()
        point_centroid, match_centroid = (
            (robust_weights * points).sum(),
            (robust_weights * matches).sum(),
        )
        factor = (robust_weights * matches * (points - point_centroid).conj()).sum()
        factor = complex(
            (factor + 1e-6) / ((robust_weights * np.abs(points - point_centroid) ** 2).sum() + 1e-6)
        )
        factor *= float(np.clip(abs(factor), 1 / _MAX_SCALE_FACTOR, _MAX_SCALE_FACTOR)) / abs(
            factor
        )
        shift = complex(match_centroid - factor * point_centroid)
    return factor, shift
