"""Training of the default method's encoder.

The training classes are styles. A style is a few lines by one writer, either unchanged or sheared
and stretched enough to simulate another writer. Each line gets its own random pen and capture
augmentation. A writer's lines are drawn from all their documents, so real changes of sitting and
pen count as within-class variation.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, cycle, islice

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from workbench.core.embedding.augmentation import Augmentation
from workbench.core.embedding.encoder import (
    Codebooks,
    VladEncoder,
    compute_cluster_normalizer,
    compute_cluster_totals,
    intra_normalize,
    l2_normalize,
    project_residuals,
)
from workbench.core.embedding.script_training import train_script_classifier
from workbench.core.embedding.specimens import Specimen
from workbench.core.embedding.stroke_normalization import compute_local_descriptors, extract_strokes
from workbench.core.errors import WorkbenchError
from workbench.core.segmentation.layout import Line
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

CODEBOOK_COUNT = 2
CLUSTER_COUNT = 192
PCA_COMPONENT_COUNT = 128
DISCRIMINANT_COUNT = 32
NUISANCE_DIRECTION_COUNT = 256
# With fewer writers, the between-writer variance does not span all discriminants.
MIN_WRITER_COUNT = 30
# Counts of styles: unchanged, augmented, and from additional writing in the same script, in related
# scripts and in other scripts. They bound time and memory for any number of writers.
STYLE_COUNTS = (600, 600, 50, 140, 140)
# Weight of a whole style of each of those groups, relative to one segment, when fitting the
# nuisance directions. No real writer may become such a direction; a script should.
_NUISANCE_WEIGHTS = (0.0, 1.0, 1.0, 2.0, 2.0)
_LINES_PER_STYLE = 5
_STRIDE_PX = 9.0
# Contour length of a long word. Within-writer variation is estimated from segments of this length.
_SEGMENT_LENGTH_PX = 1400
_MAX_SEGMENTS_PER_LINE = 8
# On a log scale: the error of a word's size estimate, and the variation of one writer's slant and
# width.
_LOG_SIZE_STD, _WITHIN_STYLE_STD = 0.1, 0.04
# Cluster assignment uses coarse shape only: this many leading components, each weighted by this
# power of its variance.
_ASSIGNMENT_COMPONENT_COUNT, _COMPONENT_WEIGHT_EXPONENT = 48, 0.2
_DESCRIPTORS_PER_CLUSTER = 300
# Fraction of the mean variance added to every direction before inversion.
_RIDGE_FRACTION = 0.05
# Upper bound on the fraction of a direction's variance attributed to the style.
_MAX_BETWEEN_VARIANCE_FRACTION = 0.9
# One segment in this many is used to fit the nuisance directions.
_NUISANCE_SUBSAMPLING = 4

type _LinesByWriter = Mapping[str, Sequence[Line]]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The writing that an encoder learns from."""

    specimens: Sequence[Specimen]
    same_script: Sequence[Specimen] = ()
    """Additional writing in the script of `specimens`, such as rendered fonts."""
    related_script: Sequence[Specimen] = ()
    """Writing that shares many of its shapes, as Cyrillic or capitals do with Latin."""
    other_script: Sequence[Specimen] = ()


@dataclass(frozen=True, eq=False)
class _Style:
    writer: str
    lines: Sequence[Line]
    seed: int
    nuisance_weight: float
    """Zero for a real writer's unchanged writing; any other style is sheared and stretched."""
    transform: Callable[[Mask], Mask]

    def generate_descriptors(self, line_count: int = _LINES_PER_STYLE) -> Iterator[Array]:
        """Yield the local descriptors of up to `line_count` lines, determined by `seed`."""
        rng = np.random.default_rng(self.seed)
        slant, stretch = rng.normal((0.05, 0.1), (0.3, 0.25)) * (self.nuisance_weight > 0)
        for index in rng.permutation(len(self.lines))[:line_count]:
            line_slant, log_stretch = rng.normal((slant, stretch), _WITHIN_STYLE_STD)
            augmentation = replace(
                Augmentation.sample_random(rng), shear=line_slant, stretch=np.exp(log_stretch)
            )
            ink = augmentation.apply(self.transform(self.lines[index].ink))
            (strokes,) = extract_strokes([ink])
            scale = float(np.exp(rng.normal(0, _LOG_SIZE_STD)))
            yield compute_local_descriptors(strokes.normalize_contours(scale), _STRIDE_PX)


def fit_encoders(
    training_set: TrainingSet,
    held_out_writers: Sequence[Collection[str]] = ((),),
    seed: int = 0,
    progress: ProgressCallback = ignore_progress,
) -> list[VladEncoder]:
    """Train one encoder for each entry of `held_out_writers`, without those writers.

    The encoders share the codebooks and the script classifier, which use no writer labels.
    """
    groups = [_group_lines_by_writer(specimens) for specimens in vars(training_set).values()]
    if len(groups[0]) < MIN_WRITER_COUNT:
        raise WorkbenchError(
            f"Fitting needs writing by at least {MIN_WRITER_COUNT} writers, and there is some by "
            f"{len(groups[0])}. Add writers, or only calibrate the model that ships."
        )
    rng, step_counter = np.random.default_rng(seed), count()
    styles = _create_styles(groups, rng)

    def report_progress() -> None:
        progress(next(step_counter), (1 + 2 * len(held_out_writers)) * len(styles))

    with threadpool_limits(1):
        codebooks = _fit_codebooks(styles, rng)
        writers, same_script, related_script, other_script = ([*g.values()] for g in groups)
        script_classifier = train_script_classifier(
            codebooks, writers, same_script, related_script, other_script, seed
        )
        descriptors = {}
        for style in styles:
            report_progress()
            lines = map(codebooks.whiten, style.generate_descriptors())
            descriptors[style] = [rows.astype(np.float16) for rows in lines]
        encoders = []
        for held_out in held_out_writers:
            fold_styles = [style for style in styles if style.writer not in held_out]
            fold_descriptors = [descriptors[style] for style in fold_styles]
            generate_totals = partial(
                _compute_segment_totals, codebooks, fold_descriptors, report_progress
            )
            projections = _fit_discriminants(generate_totals())
            sums = (project_residuals(np.concatenate(t), projections) for t in generate_totals())
            nuisance_directions = _fit_nuisance_directions(fold_styles, sums, seed)
            encoders.append(
                VladEncoder(codebooks, projections, nuisance_directions, script_classifier)
            )
    return encoders


def _group_lines_by_writer(specimens: Sequence[Specimen]) -> _LinesByWriter:
    lines_by_writer: dict[str, list[Line]] = defaultdict(list)
    for specimen in specimens:
        lines_by_writer[specimen.writer] += specimen.lines
    return lines_by_writer


def _create_styles(groups: Sequence[_LinesByWriter], rng: np.random.Generator) -> list[_Style]:
    """Create `STYLE_COUNTS` styles, cycling through the writers of each `TrainingSet` field.

    An empty field is replaced by the main writers, whose lines are rotated by 90° to simulate an
    unrelated script.
    """
    writers, same_script, related_script, other_script = groups
    sources = (
        (writers, np.asarray),
        (writers, np.asarray),
        (same_script or writers, np.asarray),
        (related_script or writers, np.asarray),
        (other_script, np.asarray) if other_script else (writers, np.rot90),
    )
    styles = []
    for (lines_by_writer, transform), style_count, weight in zip(
        sources, STYLE_COUNTS, _NUISANCE_WEIGHTS, strict=True
    ):
        for writer in islice(cycle(rng.permutation(list(lines_by_writer)).tolist()), style_count):
            seed = int(rng.integers(2**31))
            styles.append(_Style(writer, lines_by_writer[writer], seed, weight, transform))
    return styles


def _fit_codebooks(styles: Sequence[_Style], rng: np.random.Generator) -> Codebooks:
    """Fit PCA whitening, then k-means on a separate random subset for each codebook."""
    rows = np.concatenate([next(style.generate_descriptors(1))[::6] for style in styles])
    variances, eigenvectors = (
        values[..., : -PCA_COMPONENT_COUNT - 1 : -1] for values in linalg.eigh(np.cov(rows.T))
    )
    variances = variances.clip(1e-9).astype(np.float32)
    mean, whitening = rows.mean(axis=0), eigenvectors.astype(np.float32) / np.sqrt(variances)
    component_weights = variances[:_ASSIGNMENT_COMPONENT_COUNT] ** _COMPONENT_WEIGHT_EXPONENT
    points = l2_normalize(
        (rows - mean) @ whitening[:, :_ASSIGNMENT_COMPONENT_COUNT] * component_weights
    )
    centroids = [
        KMeans(
            CLUSTER_COUNT, init="random", n_init=1, max_iter=15, random_state=rng.integers(2**31)
        )
        .fit(rng.permutation(points)[: CLUSTER_COUNT * _DESCRIPTORS_PER_CLUSTER])
        .cluster_centers_
        for _ in range(CODEBOOK_COUNT)
    ]
    return Codebooks(mean, whitening, component_weights, l2_normalize(np.array(centroids)))


def _compute_segment_totals(
    codebooks: Codebooks,
    whitened_descriptors: Sequence[Sequence[Array]],
    report_progress: Callable[[], None],
) -> Iterator[list[Array]]:
    """Yield, per style, the cluster totals (segments, clusters, d + 1) of each line."""

    def compute_line_totals(line: Array) -> Array:
        segment_count = np.clip(
            len(line) * _STRIDE_PX // _SEGMENT_LENGTH_PX, 1, _MAX_SEGMENTS_PER_LINE
        )
        rows = line.astype(np.float32)
        assignments = codebooks.compute_soft_assignments(rows)
        return compute_cluster_totals(assignments, rows, int(segment_count), _STRIDE_PX)

    for lines in whitened_descriptors:
        report_progress()
        yield [compute_line_totals(line) for line in lines]


def _fit_discriminants(styles: Iterator[list[Array]]) -> Array:
    """Fit each cluster's projection by linear discriminant analysis, with styles as classes.

    The between-class covariance is the cross-covariance of segments from different lines of one
    style, so it excludes a line's pen and size. The remaining variance is 1 along each
    discriminant.
    """
    dimension_count, cluster_count = PCA_COMPONENT_COUNT + 1, CODEBOOK_COUNT * CLUSTER_COUNT
    total_scatter, between_scatter = np.zeros(
        (2, cluster_count, dimension_count, dimension_count), np.float32
    )
    grand_totals, segment_count, pair_count = np.zeros((cluster_count, dimension_count)), 0, 0
    while batch := list(islice(styles, 16)):
        rows, line_sums, other_line_sums = [], [], []
        for lines in batch:
            grand_totals += sum(line.sum(axis=0) for line in lines)
            counts = np.array([len(line) for line in lines])
            segment_count, pair_count = (
                segment_count + counts.sum(),
                pair_count + counts.sum() ** 2 - counts @ counts,
            )
            # Keep the mass as the last column, so that the cluster centres can be subtracted
            # afterwards.
            rows += (
                normalized_lines := [line / compute_cluster_normalizer(line) for line in lines]
            )
            line_sums.append(sums := np.array([line.sum(axis=0) for line in normalized_lines]))
            other_line_sums.append(sums.sum(axis=0) - sums)
        total_scatter += _compute_scatter(batch_rows := np.concatenate(rows), batch_rows)
        between_scatter += _compute_scatter(
            np.concatenate(line_sums), np.concatenate(other_line_sums)
        )
    projections = []
    for sums, total_moment, between_moment in zip(
        grand_totals, total_scatter / segment_count, between_scatter / pair_count, strict=True
    ):
        centring = np.vstack([np.eye(PCA_COMPONENT_COUNT), -sums[:-1] / sums[-1]])
        covariance = centring.T @ total_moment @ centring
        covariance += np.eye(PCA_COMPONENT_COUNT) * (
            _RIDGE_FRACTION * covariance.diagonal().mean() + 1e-9
        )
        between_fractions, eigenvectors = linalg.eigh(
            centring.T @ between_moment @ centring, covariance
        )
        eigenvectors /= np.sqrt(1 - between_fractions.clip(0, _MAX_BETWEEN_VARIANCE_FRACTION))
        projections.append(centring @ eigenvectors[:, -DISCRIMINANT_COUNT:])
    return np.array(projections, np.float32)


def _compute_scatter(rows_a: Array, rows_b: Array) -> Array:
    """Return the summed outer products (clusters, d, d) of two (n, clusters, d) arrays."""
    return rows_a.transpose(1, 2, 0) @ rows_b.transpose(1, 0, 2)


def _fit_nuisance_directions(styles: Sequence[_Style], sums: Iterator[Array], seed: int) -> Array:
    """Return rows that shrink the leading singular directions to the scale of the last one."""
    rows = []
    for style, segments in zip(styles, sums, strict=True):
        rows.append(intra_normalize(segments[::_NUISANCE_SUBSAMPLING]))
        if style.nuisance_weight:
            rows.append(style.nuisance_weight * intra_normalize(segments.sum(axis=0)[None]))
    _, singular_values, directions = randomized_svd(
        np.concatenate(rows), NUISANCE_DIRECTION_COUNT, n_iter=2, random_state=seed
    )
    return directions * np.sqrt(1 - singular_values[-1] / singular_values)[:, None]
