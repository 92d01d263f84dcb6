"""Structural learning (Porwal et al.): GSC line features augmented using unlabeled data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.embedding.samples import SampleFeatures
from workbench.core.features.contour_angles import CONTOUR_ANGLE_COUNT, compute_contour_angles
from workbench.core.features.gsc import compute_gsc
from workbench.core.identification.base import (
    IdentificationInput,
    MethodSetting,
    MethodSettings,
    Ranking,
)
from workbench.core.identification.methods.baselines.one_vs_rest import (
    BaselineMethod,
    FittedSvm,
    Svm,
    TextUnits,
    TrainingSet,
    create_ranking,
    resolve_settings,
    validate_size_limits,
)
from workbench.core.messages.base import Message
from workbench.core.messages.notes import BaselineNote
from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback, create_stage_progress, ignore_progress

DEFAULT_PENALTY = 10.0
# Added to the diagonal of equation 8 per unlabeled line; the unregularised system is singular.
RIDGE_PER_LINE = 1.0
# A line below this fraction of the largest line's ink area cannot fill the 4 x 4 GSC grid.
_MIN_LINE_AREA_FRACTION = 0.2


@dataclass(frozen=True, eq=False)
class StructuralLearner:
    """Steps of the paper's Algorithm 1, on rows from `StructuralMethod.extract_features`."""

    training_set: TrainingSet
    penalty: float = DEFAULT_PENALTY
    gamma: float = 1.0
    """RBF gamma, multiplied by the number of features."""

    def fit_angle_classifier(
        self, progress: ProgressCallback = ignore_progress
    ) -> Callable[[Array], Array]:
        """Fit an SVM on contour angles, and return its decision function for line vectors.

        Its predictions serve only as auxiliary labels, and are never reported.
        """
        known = self.training_set.units.vectors[:, :CONTOUR_ANGLE_COUNT]
        fitted_svm = self._fit_svm(_standardize(known, known)[0], progress)
        return lambda lines: fitted_svm.decision_function(
            _standardize(known, lines[:, :CONTOUR_ANGLE_COUNT])[1]
        )

    def compute_projection(self, unlabeled: Array, labels: Array) -> Array:
        """Return the auxiliary predictors' left singular vectors as columns, largest first.

        The predictors are W = (XᵀX + ridge n I)⁻¹ XᵀY: the paper's equation 8 with ridge
        regularisation. X (n, 512) holds the GSC features of the `unlabeled` lines, and Y (n,
        writers) is the one-hot encoding of `labels`.
        """
        _, lines = self._standardize_gsc(unlabeled)
        targets = labels[:, None] == np.arange(len(self.training_set.writers))
        scatter_matrix = lines.T @ lines + RIDGE_PER_LINE * len(lines) * np.eye(lines.shape[1])
        predictors = np.linalg.solve(scatter_matrix, lines.T @ targets)
        singular_vectors = np.linalg.svd(predictors, full_matrices=False)[0]
        return singular_vectors[:, : np.linalg.matrix_rank(predictors)]

    def compute_decision_values(
        self,
        questioned: Array,
        projection: Array | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> Array:
        """Return SVM decision values (lines, writers); without `projection`, the paper's
        baseline.
        """
        known, questioned_vectors = self._standardize_gsc(questioned)
        if projection is not None:
            known, questioned_vectors = _standardize(
                *(np.hstack([x @ projection, x]) for x in (known, questioned_vectors))
            )
        return self._fit_svm(known, progress).decision_function(questioned_vectors)

    def _standardize_gsc(self, vectors: Array) -> tuple[Array, Array]:
        known = self.training_set.units.vectors
        return _standardize(known[:, CONTOUR_ANGLE_COUNT:], vectors[:, CONTOUR_ANGLE_COUNT:])

    def _fit_svm(self, known: Array, progress: ProgressCallback) -> FittedSvm:
        svm = Svm("rbf", self.penalty, gamma=self.gamma / known.shape[1])
        return svm.fit(known, self.training_set.labels, progress)


class StructuralMethod(BaselineMethod):
    """Semi-supervised writer ranking from GSC features of text lines (Porwal et al.)."""

    name = "structural"
    title = "Structural learning (Porwal et al.)"
    summary = (
        "Compares the stroke directions and shapes of whole lines, and learns from the case's "
        "unlabeled documents. It gives a ranking only, and assumes that the writer is enrolled."
    )
    settings: tuple[MethodSetting, ...] = (
        MethodSetting("h", "Dimensions h (0 for the most possible)", 0),
        MethodSetting("c", "Penalty C", DEFAULT_PENALTY),
        MethodSetting("gamma", "Gamma, times the number of values", 1.0),
    )

    @property
    def version(self) -> str:
        return "3"

    def validate_training_size(self, writer_count: int, line_count: int, word_count: int) -> None:
        validate_size_limits(self.title, writer_count, line_count, "lines")

    def get_voting_units(self, page_layouts: Sequence[PageLayout]) -> list[tuple[int, Line]]:
        """Return (page index, line) for each line with enough ink to compute GSC features."""
        lines = [(page.page_index, line) for page in page_layouts for line in page.lines]
        areas = [sum(word.area for word in line.words) for _, line in lines]
        min_area = _MIN_LINE_AREA_FRACTION * max(areas)
        return [page_line for page_line, area in zip(lines, areas, strict=True) if area >= min_area]

    def extract_features(self, page_layouts: Sequence[PageLayout]) -> SampleFeatures:
        """Return one row per line: square roots of 36 contour-angle bins, then 512 GSC values."""
        inks = (line.ink for _, line in self.get_voting_units(page_layouts))
        vectors = [
            np.concatenate([np.sqrt(compute_contour_angles(ink)), compute_gsc(ink).vector])
            for ink in inks
        ]
        return SampleFeatures(np.array(vectors, np.float32))

    def rank_writers(
        self,
        identification_input: IdentificationInput,
        settings: MethodSettings | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> list[Ranking]:
        """Rank by the paper's Algorithm 1, with a note on the effect of the unlabeled lines."""
        setting_values = resolve_settings(self.settings, settings)
        training_set = TrainingSet.from_samples(identification_input.known, self.title, "lines")
        training_set.validate_class_sizes(self.title, "lines")
        if not identification_input.questioned:
            return []
        learner = StructuralLearner(
            training_set, float(setting_values["c"]), float(setting_values["gamma"])
        )
        questioned_units = TextUnits.from_samples(identification_input.questioned)
        stage_count = 3 if identification_input.unlabeled else 1
        decision_values = learner.compute_decision_values(
            questioned_units.vectors, None, create_stage_progress(progress, 0, stage_count)
        )
        baseline_scores = questioned_units.average_by_sample(decision_values)
        scores, notes = baseline_scores, [BaselineNote.NO_UNLABELED.create()] * len(baseline_scores)
        if identification_input.unlabeled:
            unlabeled_vectors = TextUnits.from_samples(identification_input.unlabeled).vectors
            labels = learner.fit_angle_classifier(create_stage_progress(progress, 1, stage_count))(
                unlabeled_vectors
            ).argmax(axis=1)
            projection = learner.compute_projection(unlabeled_vectors, labels)[
                :, : int(setting_values["h"]) or None
            ]
            decision_values = learner.compute_decision_values(
                questioned_units.vectors,
                projection,
                create_stage_progress(progress, 2, stage_count),
            )
            scores = questioned_units.average_by_sample(decision_values)
            notes = [
                _create_unlabeled_note(
                    len(unlabeled_vectors), projection.shape[1], baseline_row, row
                )
                for baseline_row, row in zip(baseline_scores, scores, strict=True)
            ]
        imbalance_notes = training_set.create_imbalance_notes("lines")
        votes = questioned_units.collect_votes(decision_values, training_set.writers, "line")
        return [
            create_ranking(
                sample, training_set.writers, row, sample_votes, (note, *imbalance_notes)
            )
            for sample, row, sample_votes, note in zip(
                identification_input.questioned, scores, votes, notes, strict=True
            )
        ]


def _standardize(known: Array, vectors: Array) -> tuple[Array, Array]:
    """Z-score both arrays by the statistics of `known`; features constant there become 0."""
    mean, std = known.mean(axis=0), known.std(axis=0)
    std[std < 1e-9] = np.inf
    return (known - mean) / std, (vectors - mean) / std


def _create_unlabeled_note(
    line_count: int, dimension_count: int, baseline_scores: Array, scores: Array
) -> Message:
    baseline_order, order = (
        np.argsort(-baseline_scores, kind="stable"),
        np.argsort(-scores, kind="stable"),
    )
    return BaselineNote.UNLABELED_EFFECT.create(
        line_count=line_count,
        dimension_count=dimension_count,
        moved_count=np.count_nonzero(baseline_order != order),
        baseline_rank=baseline_order.tolist().index(order[0]) + 1,
        baseline_score=baseline_scores[order[0]],
        score=scores[order[0]],
    )
