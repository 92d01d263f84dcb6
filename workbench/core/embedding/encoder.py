"""VLAD encoder from ink to an embedding whose direction represents the writer.

Each local stroke descriptor is soft-assigned to the nearest clusters of a codebook, and its
residuals from the cluster centres are summed (Jégou et al. 2010). Each cluster's sum is projected
onto the directions in which between-writer variance exceeds that caused by text, pen and scanning.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol

import numpy as np

from workbench.core.embedding.array_validation import validate_array
from workbench.core.embedding.repetition import estimate_repetition_period, sum_segment_masses
from workbench.core.embedding.script_classifier import ScriptClassifier, ScriptScores
from workbench.core.embedding.stroke_normalization import (
    DESCRIPTOR_SIZE,
    compute_cursiveness,
    compute_local_descriptors,
    extract_strokes,
)
from workbench.core.embedding.text_amount import CONTOUR_LENGTH_PER_WORD_PX
from workbench.core.utils.arrays import Array, Mask

# Descriptor spacing along the contour, in size-normalised pixels: dense for a word, sparse for a
# page.
_MIN_STRIDE_PX, _MAX_STRIDE_PX, _TARGET_DESCRIPTOR_COUNT = 2.0, 11.0, 5000
# Standard error of the log size estimated from one word; for n words it is divided by sqrt(n).
# Samples below this word count are encoded at three scales, one standard error apart.
_LOG_SIZE_STD, _MIN_SINGLE_SCALE_WORD_COUNT = 0.15, 6
# Adjacent descriptors overlap, so script classification uses only one in this many.
_SCRIPT_SUBSAMPLING = 8
# Scales the cluster cosines in the softmax. A descriptor is assigned to about four clusters.
_INVERSE_TEMPERATURE = 16.0
# In pixels of contour. Clusters with less assigned mass are down-weighted.
_CLUSTER_MASS_FLOOR_PX = 12.0
# In within-writer variances. A cluster sum well above this is normalised to unit length.
_SATURATION_VARIANCE = 2.0


def compute_row_norms(rows: Array) -> Array:
    """Return the L2 norm along the last axis."""
    return np.sqrt(np.vecdot(rows, rows))


def l2_normalize(rows: Array) -> Array:
    """Scale `rows` to unit L2 norm along the last axis; zero rows stay zero."""
    return rows / (compute_row_norms(rows)[..., None] + 1e-9)


def project_out(rows: Array, directions: Array) -> Array:
    """Subtract from `rows` their components along `directions`.

    A direction of unit norm is removed completely, and a shorter one partially.
    """
    return rows - (rows @ directions.T) @ directions


def compute_cluster_normalizer(sums: Array) -> Array:
    """Return each cluster's divisor, sqrt(mass + floor), so that frequent letters do not
    dominate.
    """
    return np.sqrt(sums[..., -1:] + _CLUSTER_MASS_FLOOR_PX)


def intra_normalize(sums: Array) -> Array:
    """Intra-normalise a stack of projected `sums`, and return one unit row for each.

    Each cluster's residual r becomes r / sqrt(|r|² + floor), so that no cluster dominates
    (Arandjelović and Zisserman 2013).
    """
    rows = sums[..., :-1] / compute_cluster_normalizer(sums)
    rows /= np.sqrt(np.vecdot(rows, rows) + _SATURATION_VARIANCE * rows.shape[-1])[..., None]
    return l2_normalize(rows.reshape(len(rows), -1))


@dataclass(frozen=True, eq=False)
class PageSums:
    """Aggregated VLAD statistics of the lines of one page."""

    half_line_sums: Array
    """(lines, 2, clusters, n + 1): residuals and mass of each line's left and right half.

    The sums are additive over disjoint ink.
    """
    contour_lengths: Array
    """Contour length of each line."""
    cursiveness: Array
    """One value per line."""
    script_scores: ScriptScores
    repetition_period: float = np.inf
    """Word count after which the text recurs; infinite if it does not."""


class Encoder(Protocol):
    """Interface of a model's encoder, for all model formats."""

    def aggregate_lines(self, line_masks: Sequence[Mask]) -> PageSums:
        """Aggregate the descriptors of `line_masks`, which are lines of one page."""

    def compute_embeddings(self, sums: Array) -> Array:
        """Return one unit embedding for each entry of a stack of `sums`."""

    def to_arrays(self) -> dict[str, Array]:
        """Return the weights, with the keys and order of a model file."""


@dataclass(frozen=True, eq=False)
class Codebooks:
    """An ensemble of independent descriptor clusterings, whose errors partly cancel."""

    mean: Array
    whitening: Array
    """(`DESCRIPTOR_SIZE`, d): principal components scaled to unit variance."""
    component_weights: Array
    """Weights of the first m components, which are used for cluster assignment."""
    centroids: Array
    """(codebooks, clusters, m), with unit norm."""

    def whiten(self, rows: Array) -> Array:
        """Whiten and L2-normalise the local descriptors `rows`, returning (n, d)."""
        return l2_normalize(rows @ self.whitening - self.mean @ self.whitening)

    def compute_soft_assignments(self, whitened_descriptors: Array) -> Array:
        """Return soft assignment weights of shape (codebooks * clusters, n)."""
        points = (
            l2_normalize(
                whitened_descriptors[:, : len(self.component_weights)] * self.component_weights
            )
            * _INVERSE_TEMPERATURE
        )
        assignments = self.centroids @ points.T
        np.exp(assignments, out=assignments)
        assignments *= 1 / assignments.sum(axis=1, keepdims=True)
        return assignments.reshape(-1, len(whitened_descriptors))


def compute_cluster_totals(
    assignments: Array, whitened_descriptors: Array, segment_count: int, stride: float
) -> Array:
    """Return (segment_count, all clusters, d + 1): weighted descriptor sums, then their mass.

    The descriptors are split in order into equal segments, and each has the weight `stride`.
    """
    rows = np.hstack([whitened_descriptors, np.ones_like(whitened_descriptors[:, :1])]) * stride
    segment_bounds = pairwise(np.arange(segment_count + 1) * len(rows) // segment_count)
    return np.array([assignments[:, start:end] @ rows[start:end] for start, end in segment_bounds])


def project_residuals(totals: Array, projections: Array) -> Array:
    """Project `totals` (n, clusters, d + 1) to residual sums (n, clusters, e + 1)."""
    residuals = (totals.transpose(1, 0, 2) @ projections).transpose(1, 0, 2)
    return np.concatenate([residuals, totals[..., -1:]], axis=-1)


@dataclass(frozen=True, eq=False)
class VladEncoder:
    """Scale-invariant encoder of model formats 4 and 5."""

    codebooks: Codebooks
    projections: Array
    """(all clusters, d + 1, e): LDA projection per cluster. The last row subtracts its centre."""
    nuisance_directions: Array
    """Directions shared by many samples, due to a letter, a pen, a slant or a script."""
    script_classifier: ScriptClassifier

    def aggregate_lines(self, line_masks: Sequence[Mask]) -> PageSums:
        lines = extract_strokes(line_masks)
        contour_lengths = np.array([line.contour_length for line in lines])
        word_count = max(1.0, contour_lengths.sum() / CONTOUR_LENGTH_PER_WORD_PX)
        scale_steps = np.array([0, -1, 1] if word_count < _MIN_SINGLE_SCALE_WORD_COUNT else [0])
        scales = np.exp(scale_steps * _LOG_SIZE_STD / np.sqrt(word_count)).tolist()
        stride = float(
            np.clip(
                contour_lengths.sum() / _TARGET_DESCRIPTOR_COUNT, _MIN_STRIDE_PX, _MAX_STRIDE_PX
            )
        )
        totals = np.zeros((len(lines), 2, *self.projections.shape[:2]), np.float32)
        cursiveness_values, script_descriptors, segment_masses = [], [], []
        for line, half_line_totals in zip(lines, totals, strict=True):
            for scale_index, scale in enumerate(scales):
                contours = line.normalize_contours(scale)
                rows = compute_local_descriptors(
                    contours, stride * scale * len(scales), scale_index / len(scales)
                )
                whitened_descriptors = self.codebooks.whiten(rows)
                assignments = self.codebooks.compute_soft_assignments(whitened_descriptors)
                half_line_totals += compute_cluster_totals(
                    assignments, whitened_descriptors, 2, stride
                )
                if not scale_index:
                    segment_masses.append(sum_segment_masses(assignments, line.contour_length))
                    cursiveness_values.append(compute_cursiveness(contours))
                    script_descriptors.append(
                        whitened_descriptors[:: _SCRIPT_SUBSAMPLING // len(scales)].copy()
                    )
        sums = project_residuals(totals.reshape(-1, *totals.shape[2:]), self.projections)
        script_scores = self.script_classifier.predict(np.concatenate(script_descriptors))
        return PageSums(
            sums.reshape(len(lines), 2, *sums.shape[1:]),
            contour_lengths,
            np.array(cursiveness_values),
            script_scores,
            estimate_repetition_period(np.concatenate(segment_masses)),
        )

    def compute_embeddings(self, sums: Array) -> Array:
        return l2_normalize(project_out(intra_normalize(sums), self.nuisance_directions))

    def to_arrays(self) -> dict[str, Array]:
        return {
            "mean": self.codebooks.mean,
            "whitening": self.codebooks.whitening,
            "metric": self.codebooks.component_weights,
            "directions": self.codebooks.centroids,
            "projections": self.projections,
            "shared": self.nuisance_directions,
            **self.script_classifier.to_arrays(),
        }

    @staticmethod
    def from_arrays(arrays: Mapping[str, Array]) -> VladEncoder:
        """Load an encoder; raise `ValueError` or `KeyError` if `arrays` is invalid or
        incomplete.
        """
        whitening = validate_array(arrays["whitening"], DESCRIPTOR_SIZE, None)
        centroids = validate_array(arrays["directions"], None, None, None)
        (codebook_count, cluster_count, component_count), dimension_count = (
            centroids.shape,
            whitening.shape[1],
        )
        if component_count > dimension_count or compute_row_norms(centroids).max() > 1.01:
            raise ValueError(
                f"centroids must have at most {dimension_count} components and norm at most 1.01, "
                f"got {component_count} and {compute_row_norms(centroids).max():.3g}"
            )
        mean, component_weights = (
            validate_array(arrays["mean"], DESCRIPTOR_SIZE),
            validate_array(arrays["metric"], component_count),
        )
        projections = validate_array(
            arrays["projections"], codebook_count * cluster_count, dimension_count + 1, None
        )
        output_count = 2 if arrays["format"] == 4 else 3
        return VladEncoder(
            Codebooks(mean, whitening, component_weights, centroids),
            projections,
            validate_array(
                arrays["shared"], None, codebook_count * cluster_count * projections.shape[2]
            ),
            ScriptClassifier.from_arrays(arrays, dimension_count, output_size=output_count),
        )
