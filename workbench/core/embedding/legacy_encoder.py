"""Encoder of model format 3, so that models saved by release 0.1.0 still load and rank.

It is VLAD with one codebook and no size normalisation. Its constants are part of the format.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.embedding import local_descriptors
from workbench.core.embedding.array_validation import validate_array
from workbench.core.embedding.encoder import PageSums, l2_normalize, project_out
from workbench.core.embedding.script_classifier import ScriptClassifier, ScriptScores, sigmoid
from workbench.core.embedding.stroke_normalization import compute_cursiveness
from workbench.core.features.contours import StrokeContours, trace_contours
from workbench.core.utils.arrays import Array, Mask

_CELL_SIZES_PX = (5, 9, 16)
_CHORD_OFFSETS = np.array([2, 4, 7, 11, 16, 23, 32, 44], np.int32)
_SIGNED_CHORD_OFFSETS = np.concatenate([-_CHORD_OFFSETS[::-1], [0], _CHORD_OFFSETS]).astype(
    np.int32
)
_DESCRIPTOR_SIZE = len(_CELL_SIZES_PX) * local_descriptors.ROOTSIFT_SIZE + 2 * (
    len(_SIGNED_CHORD_OFFSETS) - 1
)
_CHORD_WEIGHT, _PEN_WIDTH_PX, _CLUSTER_MASS_FLOOR_PX = 0.2, 3.0, 12.0
_MIN_STRIDE_PX, _MAX_STRIDE_PX, _TARGET_DESCRIPTOR_COUNT, _SCRIPT_SUBSAMPLING = 3, 9, 4000, 5


@dataclass(frozen=True, eq=False)
class LegacyEncoder:
    """Hard-assignment VLAD encoder of model format 3."""

    mean: Array
    whitening: Array
    directions: Array
    """One row per cluster. A descriptor is assigned to the row with the largest dot product."""
    centres: Array
    discriminants: Array
    within_writer_directions: Array
    """Directions in which text, pen and size change one writer's embedding."""
    style_directions: Array
    """Directions shared by many writers."""
    script_classifier: ScriptClassifier

    def aggregate_lines(self, line_masks: Sequence[Mask]) -> PageSums:
        lines = [trace_contours(ink) for ink in line_masks]
        contour_lengths = np.array([line.total_length for line in lines])
        stride = int(
            np.clip(
                contour_lengths.sum() / _TARGET_DESCRIPTOR_COUNT, _MIN_STRIDE_PX, _MAX_STRIDE_PX
            )
        )
        half_line_sums, script_descriptors = [], []
        for line, ink in zip(lines, line_masks, strict=True):
            pen_width = 2 * np.count_nonzero(ink) / line.total_length
            whitened_descriptors, x = self._compute_descriptors(
                line.offset_inward((pen_width - _PEN_WIDTH_PX) / 2), stride
            )
            half_line_sums.append(self._aggregate_halves(whitened_descriptors, x) * stride)
            script_descriptors.append(whitened_descriptors[::_SCRIPT_SUBSAMPLING].copy())
        # This format's classifier has one output, and is evaluated per descriptor.
        logits = self.script_classifier.compute_activations(np.concatenate(script_descriptors))[-1]
        script_scores = ScriptScores(float(sigmoid(logits).mean()), float(logits.mean()))
        return PageSums(
            np.array(half_line_sums),
            contour_lengths,
            np.array(list(map(compute_cursiveness, lines))),
            script_scores,
        )

    def _compute_descriptors(self, contours: StrokeContours, stride: int) -> tuple[Array, Array]:
        indices = np.arange(0, len(contours.points), stride)
        points, chords = (
            contours.points[indices],
            contours.compute_chords(indices, _SIGNED_CHORD_OFFSETS),
        )
        rows = np.hstack(
            [
                *local_descriptors.compute_rootsift(contours, points, _CELL_SIZES_PX),
                _CHORD_WEIGHT * chords,
            ]
        )
        return l2_normalize((rows - self.mean) @ self.whitening), points.real

    def _aggregate_halves(self, whitened_descriptors: Array, x: Array) -> Array:
        descriptor_count, cluster_count = len(whitened_descriptors), len(self.centres)
        cluster_indices = (whitened_descriptors @ self.directions.T).argmax(axis=1)
        half_indices = np.empty(descriptor_count, int)
        half_indices[np.argsort(x, kind="stable")] = (
            np.arange(descriptor_count) * 2 // descriptor_count
        )
        assignments = np.zeros((2 * cluster_count, descriptor_count), np.float32)
        assignments[half_indices * cluster_count + cluster_indices, np.arange(descriptor_count)] = 1
        residuals = assignments @ l2_normalize(whitened_descriptors - self.centres[cluster_indices])
        return np.column_stack([residuals, assignments.sum(axis=1)]).reshape(2, cluster_count, -1)

    def compute_embeddings(self, sums: Array) -> Array:
        residuals = sums[..., :-1] / np.sqrt(sums[..., -1:] + _CLUSTER_MASS_FLOOR_PX)
        rows = (residuals.transpose(1, 0, 2) @ self.discriminants).transpose(1, 0, 2)
        return l2_normalize(
            project_out(
                project_out(rows.reshape(len(sums), -1), self.within_writer_directions),
                self.style_directions,
            )
        )

    def to_arrays(self) -> dict[str, Array]:
        return {
            "mean": self.mean,
            "whitening": self.whitening,
            "directions": self.directions,
            "centres": self.centres,
            "telling": self.discriminants,
            "variation": self.within_writer_directions,
            "styles": self.style_directions,
            **self.script_classifier.to_arrays(),
        }

    @staticmethod
    def from_arrays(arrays: Mapping[str, Array]) -> LegacyEncoder:
        """Load an encoder; raise `ValueError` or `KeyError` if `arrays` is invalid or
        incomplete.
        """
        discriminants = validate_array(arrays["telling"], None, None, None)
        cluster_count, dimension_count, discriminant_count = discriminants.shape
        return LegacyEncoder(
            validate_array(arrays["mean"], _DESCRIPTOR_SIZE),
            validate_array(arrays["whitening"], _DESCRIPTOR_SIZE, dimension_count),
            validate_array(arrays["directions"], cluster_count, dimension_count),
            validate_array(arrays["centres"], cluster_count, dimension_count),
            discriminants,
            validate_array(arrays["variation"], None, cluster_count * discriminant_count),
            validate_array(arrays["styles"], None, cluster_count * discriminant_count),
            ScriptClassifier.from_arrays(arrays, dimension_count, output_size=1),
        )
