"""Replication of the two baseline papers' experiments, tabulated with published results."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

import numpy as np

from workbench.core.embedding.samples import EncodedSample
from workbench.core.errors import WorkbenchError
from workbench.core.evaluation import protocols
from workbench.core.evaluation.protocols import TrialRound
from workbench.core.evaluation.sample_loading import TrialSample, load_trial_samples
from workbench.core.evaluation.trials import TrialOptions, read_trial_rows, run_trial
from workbench.core.identification.base import Method
from workbench.core.identification.methods.baselines import published_results
from workbench.core.identification.methods.baselines.one_vs_rest import Svm, TextUnits, TrainingSet
from workbench.core.identification.methods.baselines.structural import (
    StructuralLearner,
    StructuralMethod,
)
from workbench.core.identification.methods.baselines.word_svm import WordSvmMethod, scale_min_max
from workbench.core.io.manifest import read_manifest
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback, create_stage_progress, ignore_progress

PaperCell = str | int | float | None


@dataclass(frozen=True)
class PaperTable:
    """A result table, with accuracies in per cent and times in seconds."""

    title: str
    headings: tuple[str, ...]
    rows: list[tuple[PaperCell, ...]]


@dataclass(frozen=True, eq=False)
class _TrainTestSplit:
    """Training and test data of one round. A sample without handwriting counts as a miss."""

    training_set: TrainingSet
    test_units: TextUnits
    true_writers: Array
    query_count: int

    @staticmethod
    def from_round(trial_round: TrialRound, title: str, unit: str) -> _TrainTestSplit:
        training_set = TrainingSet.from_samples(_to_encoded_samples(trial_round.known), title, unit)
        test_samples = _to_encoded_samples(trial_round.questioned)
        true_writers = np.array([sample.writer for sample in test_samples])
        return _TrainTestSplit(
            training_set,
            TextUnits.from_samples(test_samples),
            true_writers,
            len(trial_round.questioned),
        )

    def compute_accuracy(self, decision_values: Array) -> float:
        predicted_writers = np.array(self.training_set.writers)[
            self.test_units.average_by_sample(decision_values).argmax(axis=1)
        ]
        return 100 * float(np.sum(predicted_writers == self.true_writers)) / self.query_count


def run_saranya_experiment(
    manifest: Path, progress: ProgressCallback = ignore_progress
) -> list[PaperTable]:
    """Replicate tables I to IV with one SVM over all words, and evaluate the casework method."""
    method = WordSvmMethod()
    protocol = _load_fold_protocol(manifest, method, False, create_stage_progress(progress, 0, 3))
    results: dict[Svm, list[tuple[float, float]]] = defaultdict(list)
    for round_index, trial_round in enumerate(protocol.rounds):
        split = _TrainTestSplit.from_round(trial_round, method.title, "words")
        known, questioned = scale_min_max(
            split.training_set.units.vectors, split.test_units.vectors
        )
        for svm in published_results.SARANYA_RESULTS:
            create_stage_progress(progress, 1, 3)(round_index, len(protocol.rounds))
            start = time.process_time()
            fitted_svm = svm.fit(known, split.training_set.labels)
            seconds = time.process_time() - start
            results[svm].append(
                (split.compute_accuracy(fitted_svm.decision_function(questioned)), seconds)
            )
    # Use the median time, because the first round includes importing scikit-learn.
    summary_by_svm = {
        svm: (fmean(accuracy for accuracy, _ in rounds), median(seconds for _, seconds in rounds))
        for svm, rounds in results.items()
    }

    def build_result_cells(measured_svm: Svm, published_svm: Svm) -> tuple[PaperCell, ...]:
        (accuracy, seconds), published_result = (
            summary_by_svm[measured_svm],
            published_results.SARANYA_RESULTS[published_svm],
        )
        return accuracy, published_result[0], seconds, published_result[1]

    def get_parameter_grid(kernel: str) -> list[Svm]:
        return [svm for svm in summary_by_svm if svm.kernel == kernel]

    def build_best_row(kernel: str) -> tuple[PaperCell, ...]:
        measured_svm = max(get_parameter_grid(kernel), key=lambda svm: summary_by_svm[svm][0])
        return kernel, *build_result_cells(
            measured_svm,
            max(get_parameter_grid(kernel), key=published_results.SARANYA_RESULTS.__getitem__),
        )

    query_results = run_trial(
        manifest.name, protocol, method, None, create_stage_progress(progress, 2, 3)
    ).results
    casework_accuracy = 100 * float(
        np.mean([result.true_writer_rank == 1 for result in query_results])
    )
    columns = "Accuracy", "Published", "Seconds", "Published seconds"
    return [
        PaperTable(
            "Table I. Linear kernel",
            ("C", *columns),
            [
                (f"{svm.penalty:g}", *build_result_cells(svm, svm))
                for svm in get_parameter_grid("linear")
            ],
        ),
        PaperTable(
            "Table II. Polynomial kernel",
            ("C", "d", *columns),
            [
                (f"{svm.penalty:g}", svm.degree, *build_result_cells(svm, svm))
                for svm in get_parameter_grid("polynomial")
            ],
        ),
        PaperTable(
            "Table III. RBF kernel",
            ("C", "Gamma", *columns),
            [
                (f"{svm.penalty:g}", f"{svm.gamma:g}", *build_result_cells(svm, svm))
                for svm in get_parameter_grid("rbf")
            ],
        ),
        PaperTable(
            "Table IV. The best cell of each table",
            ("Kernel", *columns),
            [build_best_row(kernel) for kernel in ("linear", "polynomial", "rbf")],
        ),
        PaperTable(
            "The method as it runs in a case",
            ("Settings", "Accuracy"),
            [("default; like words count for more", casework_accuracy)],
        ),
    ]


def run_porwal_experiment(
    manifest: Path,
    external_manifest: Path | None = None,
    progress: ProgressCallback = ignore_progress,
) -> list[PaperTable]:
    """Replicate table 1, with ablations that test whether the unlabeled lines cause the gain.

    `external_manifest` lists lines for a second unlabeled set; rows by the trial's writers are
    excluded.
    """
    method = StructuralMethod()
    external_rows = read_manifest(external_manifest) if external_manifest else []
    rounds = _load_fold_protocol(
        manifest, method, True, create_stage_progress(progress, 0, 3)
    ).rounds
    writers = {sample.writer for trial_round in rounds for sample in trial_round.known}
    external_rows = [row for row in external_rows if row.writer not in writers][
        : len(rounds[0].unlabeled)
    ]
    if external_manifest and not external_rows:
        raise WorkbenchError(f"{external_manifest.name} lists no writer who is not in the trial.")
    external_samples = load_trial_samples(
        external_rows, method, create_stage_progress(progress, 1, 3)
    )
    results: dict[str, list[float]] = defaultdict(list)
    for round_index, trial_round in enumerate(rounds):
        create_stage_progress(progress, 2, 3)(round_index, len(rounds))
        for name, accuracy in _run_porwal_round(
            trial_round, external_samples, method.title
        ).items():
            results[name].append(accuracy)

    rows: dict[str, tuple[PaperCell, ...]]
    rows = {name: (name, *values, fmean(values)) for name, values in results.items()}
    fold_headings = [f"Fold {round_index + 1}" for round_index in range(len(rounds))]
    return [
        PaperTable(
            "Table 1. Accuracy at each dimension h",
            ("h", *fold_headings, "Average", "Published average"),
            [
                (*rows[name], published_accuracies[-1])
                for name, published_accuracies in published_results.PORWAL_RESULTS.items()
            ],
        ),
        PaperTable(
            "Table 1 as published",
            ("h", "Fold 1", "Fold 2", "Fold 3", "Fold 4", "Average"),
            [
                (name, *published_accuracies)
                for name, published_accuracies in published_results.PORWAL_RESULTS.items()
            ],
        ),
        PaperTable(
            "Checks that are not in the paper",
            ("Check", *fold_headings, "Average"),
            [row for name, row in rows.items() if name not in published_results.PORWAL_RESULTS],
        ),
    ]


def _run_porwal_round(
    trial_round: TrialRound, external_samples: Sequence[TrialSample], title: str
) -> dict[str, float]:
    split = _TrainTestSplit.from_round(trial_round, title, "lines")
    learner = StructuralLearner(split.training_set)

    def compute_accuracy(projection: Array | None) -> float:
        return split.compute_accuracy(
            learner.compute_decision_values(split.test_units.vectors, projection)
        )

    unlabeled_vectors = TextUnits.from_samples(_to_encoded_samples(trial_round.unlabeled)).vectors
    predict_from_angles = learner.fit_angle_classifier()
    labels = predict_from_angles(unlabeled_vectors).argmax(axis=1)
    projection = learner.compute_projection(unlabeled_vectors, labels)
    shuffled_labels = np.random.default_rng(0).permutation(labels)
    training_set = split.training_set
    results = {
        name: compute_accuracy(projection[:, : int(name)] if name.isdigit() else None)
        for name in published_results.PORWAL_RESULTS
    }
    results["Largest h, auxiliary labels shuffled"] = compute_accuracy(
        learner.compute_projection(unlabeled_vectors, shuffled_labels)
    )
    results["Largest h, the known lines as the pool"] = compute_accuracy(
        learner.compute_projection(training_set.units.vectors, training_set.labels)
    )
    if external_samples:
        unlabeled_vectors = TextUnits.from_samples(_to_encoded_samples(external_samples)).vectors
        projection = learner.compute_projection(
            unlabeled_vectors, predict_from_angles(unlabeled_vectors).argmax(axis=1)
        )
        results["Largest h, strangers as the pool"] = compute_accuracy(projection)
    results["The contour-angle SVM alone"] = split.compute_accuracy(
        predict_from_angles(split.test_units.vectors)
    )
    return results


def _load_fold_protocol(
    manifest: Path, method: Method, unlabeled_fold: bool, progress: ProgressCallback
) -> protocols.TrialProtocol:
    rows = read_trial_rows(manifest, TrialOptions())
    if any(row.fold is None or row.role for row in rows):
        raise WorkbenchError(
            f"The papers' experiments rotate folds. Give {manifest.name} a “fold” column, "
            "and no “role” column."
        )
    return protocols.create_manifest_protocol(
        load_trial_samples(rows, method, progress), unlabeled_fold
    )


def _to_encoded_samples(samples: Sequence[TrialSample]) -> list[EncodedSample]:
    encoded_samples = [
        EncodedSample(sample.id, sample.document, sample.features, sample.writer)
        for sample in samples
        if sample.features
    ]
    if not encoded_samples:
        raise WorkbenchError("No handwriting was found in one of the folds. Check its boxes.")
    return encoded_samples
