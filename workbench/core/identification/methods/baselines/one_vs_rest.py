"""One-vs-rest SVMs over the words or lines of samples, shared by both baseline methods."""

__lazy_modules__ = ["sklearn", "sklearn.metrics.pairwise", "sklearn.svm"]

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import config_context
from sklearn.metrics.pairwise import linear_kernel, polynomial_kernel, rbf_kernel
from sklearn.svm import SVC

from workbench.core.embedding.samples import EncodedSample
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import (
    Candidate,
    Method,
    MethodSetting,
    MethodSettings,
    Ranking,
    Votes,
)
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.messages.base import Message
from workbench.core.messages.notes import BaselineNote
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.vocabulary import Kind

# The kernel matrix is quadratic in the number of words or lines, and takes 800 MB at this count.
MAX_UNIT_COUNT = 10_000
# One SVM is fitted per writer on all units. This many take a few minutes.
MAX_WRITER_COUNT = 500
MIN_UNITS_PER_WRITER = 2
# At this class imbalance, the SVM's bias toward the larger class can change a close ranking.
_MAX_IMBALANCE_RATIO = 4
_PREDICTION_BATCH_SIZE = 1000
_MAX_LISTED_NAMES = 5
# On IAM's training writers, 89% of common words are classified correctly with this factor, against
# 87% with 1, 88% with 3, and 82% with one SVM per text. Values from 1.25 to 1.5 perform equally.
_SAME_TEXT_KERNEL_FACTOR = 1.5

_WITHHELD_RATIO = Ratio(reason=WithholdReason.RANKING_ONLY_METHOD.create())


class BaselineMethod(Method):
    """Base class of the baseline methods, which train on the case alone and only rank."""

    kinds = frozenset(Kind) - {Kind.SIGNATURE}
    supports_likelihood_ratios = False


@dataclass(frozen=True, eq=False)
class TextUnits:
    """Words or lines of several samples, sorted so that the sample order has no effect."""

    vectors: Array
    sample_indices: Array
    """Index of each unit's sample in the input sequence."""
    texts: Array
    original_indices: Array
    """Index of each unit among the concatenated feature rows, before sorting."""

    @staticmethod
    def from_samples(samples: Sequence[EncodedSample]) -> TextUnits:
        """Concatenate and sort the feature rows of `samples`."""
        sample_features = [sample.features for sample in samples]
        vectors = np.concatenate([features.vectors for features in sample_features]).astype(float)
        sample_indices = np.repeat(
            np.arange(len(samples)), [len(features.vectors) for features in sample_features]
        )
        texts = [
            text
            for features in sample_features
            for text in features.texts or [""] * len(features.vectors)
        ]
        order = np.lexsort(vectors.T)
        return TextUnits(
            vectors[order], sample_indices[order], np.array(texts, object)[order], order
        )

    def average_by_sample(self, values: Array) -> Array:
        """Return each sample's mean over its rows of `values`, ignoring NaN rows."""
        is_valid = ~np.isnan(values[:, 0])
        totals = np.zeros((self.sample_indices.max() + 1, values.shape[1]))
        np.add.at(totals, self.sample_indices[is_valid], values[is_valid])
        counts = np.bincount(self.sample_indices[is_valid], minlength=len(totals))
        return totals / np.maximum(counts, 1)[:, None]

    def collect_votes(
        self, decision_values: Array, writers: Sequence[str], unit: str
    ) -> list[Votes]:
        """Return each sample's votes: the writer with the highest decision value per unit.

        `decision_values` is (units, writers), with a row of NaN for a unit that was not compared.
        """
        predicted_labels = np.where(
            np.isnan(decision_values[:, 0]), len(writers), decision_values.argmax(axis=1)
        )
        names = np.array([*writers, None], object)[
            predicted_labels[np.argsort(self.original_indices)]
        ]
        split_indices = np.bincount(self.sample_indices).cumsum()[:-1]
        return [Votes(unit, tuple(sample_votes)) for sample_votes in np.split(names, split_indices)]


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Words or lines of the known samples, labelled by writer."""

    writers: tuple[str, ...]
    units: TextUnits
    labels: Array
    """Index into `writers` for each unit."""

    @staticmethod
    def from_samples(known: Sequence[EncodedSample], title: str, unit: str) -> TrainingSet:
        """Build the training set from `known`; raise `WorkbenchError` if its size is out of range.

        `title` (the method) and `unit` ("words" or "lines") appear in the error message.
        """
        writers = tuple(sorted({str(sample.writer) for sample in known}))
        validate_size_limits(
            title, len(writers), sum(len(sample.features.vectors) for sample in known), unit
        )
        units = TextUnits.from_samples(known)
        labels = np.array([writers.index(str(sample.writer)) for sample in known])
        return TrainingSet(writers, units, labels[units.sample_indices])

    def validate_class_sizes(self, title: str, unit: str) -> None:
        """Raise `WorkbenchError` if a writer has fewer than `MIN_UNITS_PER_WRITER` units."""
        underrepresented_writers = [
            self.writers[index]
            for index in np.flatnonzero(np.bincount(self.labels) < MIN_UNITS_PER_WRITER)
        ]
        if underrepresented_writers:
            omitted_count = len(underrepresented_writers) - _MAX_LISTED_NAMES
            names = ", ".join(underrepresented_writers[:_MAX_LISTED_NAMES])
            raise WorkbenchError(
                f"{title} needs at least {MIN_UNITS_PER_WRITER} {unit} from each writer. Add known "
                f"writing for {names}{f' and {omitted_count} more' if omitted_count > 0 else ''}."
            )

    def create_imbalance_notes(self, unit: str) -> tuple[Message, ...]:
        """Return a note if the writers' unit counts are strongly imbalanced."""
        counts = Counter(self.labels.tolist()).values()
        if max(counts) < _MAX_IMBALANCE_RATIO * min(counts):
            return ()
        return (
            BaselineNote.IMBALANCED_WRITERS.create(
                min_count=min(counts), max_count=max(counts), unit=unit
            ),
        )


def validate_size_limits(title: str, writer_count: int, unit_count: int, unit: str) -> None:
    """Raise `WorkbenchError` for fewer than two writers, or too many writers or units."""
    if writer_count < 2:
        raise WorkbenchError(
            f"{title} tells writers apart, so it needs at least two. Enroll another writer, "
            "or use the default method."
        )
    for count, max_count, noun in (
        (writer_count, MAX_WRITER_COUNT, "writers"),
        (unit_count, MAX_UNIT_COUNT, unit),
    ):
        if count > max_count:
            raise WorkbenchError(
                f"{title} can learn from at most {max_count:,} {noun}, and this case has "
                f"{count:,}. Use the default method, or a case with fewer known samples."
            )


def resolve_settings(
    definitions: Iterable[MethodSetting], overrides: MethodSettings | None
) -> MethodSettings:
    """Return each setting's override or default, validated and cast to its declared type."""
    values = {}
    for setting in definitions:
        value = (overrides or {}).get(setting.name, setting.default)
        if setting.choices:
            if value not in setting.choices:
                raise WorkbenchError(f"{setting.label}: choose from {', '.join(setting.choices)}.")
        elif isinstance(value, str) or not 0 <= value <= 1000 or (setting.default and not value):
            lower_bound_text = "above 0" if setting.default else "from 0"
            raise WorkbenchError(f"{setting.label}: give a number {lower_bound_text}, up to 1000.")
        values[setting.name] = type(setting.default)(value)
    return values


@dataclass(frozen=True)
class Svm:
    """SVM hyperparameters. Kernels: polynomial (1 + x·y)^degree, RBF exp(-gamma |x - y|²)."""

    kernel: str
    penalty: float
    """Regularisation parameter C."""
    degree: int = 1
    gamma: float = 1.0

    def compute_kernel_matrix(self, rows: Array, columns: Array) -> Array:
        """Return the kernel matrix (n, m) between `rows` (n, d) and `columns` (m, d)."""
        if self.kernel == "polynomial":
            return polynomial_kernel(rows, columns, self.degree, gamma=1, coef0=1)
        if self.kernel == "rbf":
            return rbf_kernel(rows, columns, self.gamma)
        return linear_kernel(rows, columns)

    def fit(
        self,
        vectors: Array,
        labels: Array,
        progress: ProgressCallback = ignore_progress,
        texts: Array | None = None,
    ) -> FittedSvm:
        """Fit one one-vs-rest SVM per label (numbered from 0) on a shared kernel matrix.

        If `texts` gives one text per vector, pairs with equal text get a higher kernel value.
        """
        kernel_matrix = _boost_same_text_pairs(
            self.compute_kernel_matrix(vectors, vectors), texts, texts
        )
        class_count = int(labels.max()) + 1
        weights, intercepts = np.zeros((len(vectors), class_count)), np.zeros(class_count)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            for label in range(class_count):
                progress(label, class_count)
                classifier = SVC(C=self.penalty, kernel="precomputed").fit(
                    kernel_matrix, labels == label
                )
                weights[classifier.support_, label], intercepts[label] = (
                    classifier.dual_coef_[0],
                    classifier.intercept_[0],
                )
        return FittedSvm(self, vectors, texts, weights, intercepts)


@dataclass(frozen=True, eq=False)
class FittedSvm:
    """Fitted one-vs-rest SVMs, with dual coefficients `weights` (vectors, labels)."""

    svm: Svm
    vectors: Array
    texts: Array | None
    weights: Array
    intercepts: Array

    def decision_function(self, vectors: Array, texts: Array | None = None) -> Array:
        """Return decision values (vectors, labels); the largest in a row is the prediction."""
        values = []
        for start in range(0, len(vectors), _PREDICTION_BATCH_SIZE):
            batch = slice(start, start + _PREDICTION_BATCH_SIZE)
            kernel_matrix = self.svm.compute_kernel_matrix(vectors[batch], self.vectors)
            batch_texts = None if texts is None else texts[batch]
            values.append(
                _boost_same_text_pairs(kernel_matrix, batch_texts, self.texts) @ self.weights
            )
        return np.concatenate(values) + self.intercepts


def _boost_same_text_pairs(
    kernel_matrix: Array, row_texts: Array | None, column_texts: Array | None
) -> Array:
    """Multiply entries with equal texts by `_SAME_TEXT_KERNEL_FACTOR`, in place.

    This is the product with the kernel 1 + c [s = t] on texts, so the result is a valid kernel.
    """
    if row_texts is not None and column_texts is not None:
        for text in set(row_texts) - {""}:
            kernel_matrix[np.ix_(row_texts == text, column_texts == text)] *= (
                _SAME_TEXT_KERNEL_FACTOR
            )
    return kernel_matrix


def create_ranking(
    sample: EncodedSample,
    writers: Sequence[str],
    scores: Array,
    votes: Votes,
    notes: Iterable[Message],
) -> Ranking:
    """Rank `writers` by `scores`, with withheld LRs and a note that explains why."""
    order = np.argsort(-scores, kind="stable")
    candidates = tuple(
        Candidate(writers[index], float(scores[index]), _WITHHELD_RATIO) for index in order
    )
    vote_counts = Counter(filter(None, votes.writers))
    vote_note = BaselineNote.VOTES.create(
        unit=votes.unit,
        disagrees_with_order=vote_counts[candidates[0].writer] < max(vote_counts.values()),
    )
    return Ranking(
        sample.sample_id,
        candidates,
        messages=(*notes, vote_note, BaselineNote.RANKING_ONLY.create()),
        votes=votes,
    )
