"""Reference population built from a case's unlabeled documents."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

import numpy as np

from workbench.core.embedding.encoder import l2_normalize
from workbench.core.embedding.sample_statistics import SampleStatistics, stack_embeddings
from workbench.core.embedding.samples import EncodedSample
from workbench.core.embedding.text_amount import estimate_word_count
from workbench.core.likelihood_ratio import clustering, eligibility
from workbench.core.likelihood_ratio.calibration import Calibration
from workbench.core.likelihood_ratio.correlation import SamplePairs, estimate_reliability
from workbench.core.utils.arrays import Array, Mask
from workbench.core.vocabulary import Kind

MIN_REFERENCE_WRITER_COUNT = 20
# In average words. A shorter document is too little to distinguish its writer from others.
_MIN_DOCUMENT_WORD_COUNT = 3
# The longest documents and writers are used. More barely change a mean, and the cost is quadratic.
_MAX_DOCUMENT_COUNT, _MAX_WRITER_COUNT = 600, 200
# A reference writer with at least this log10 LR against a sample may be its writer.
_MAX_IMPOSTOR_LOG10_LR = 1.0
# A sample is a member if it reaches this fraction of the writers' mean mutual correlation.
_MIN_MEMBER_CORRELATION_FRACTION = 0.4


@dataclass(frozen=True, eq=False)
class PopulationMembership:
    """Relation of samples to subsets of the reference writers, with one entry per sample."""

    writer_counts: Array
    """Number of writers in the subset; 0 if the sample is not a member of it."""
    shared_cosines: Array
    """Cosine of the sample with the direction that the writers share."""
    has_shared_component: Mask
    """True where the writers correlate more than the model's calibration writers."""


class ReferencePopulation:
    """Distinct writers found among unlabeled samples, with one pooled embedding each."""

    def __init__(self, calibration: Calibration, documents: list[list[EncodedSample]]) -> None:
        self._calibration = calibration
        writers = _cluster_documents(calibration, documents)[:_MAX_WRITER_COUNT]
        self._documents = sorted(
            {sample.document for writer_samples in writers for sample in writer_samples}
        )
        self.sample_ids = tuple(
            sorted(sample.sample_id for writer_samples in writers for sample in writer_samples)
        )
        self.embeddings, self._statistics = _pool_samples(writers)
        self._writer_cosines = self.embeddings @ self.embeddings.T
        np.fill_diagonal(self._writer_cosines, 0)
        self._root_reliabilities = np.sqrt(estimate_reliability(self._statistics))
        impostor_mask = self.find_same_script_writers(self._statistics) & ~np.eye(
            len(writers), dtype=bool
        )
        self._shared_cosines = self.compute_membership(
            self._writer_cosines, self._statistics, impostor_mask
        ).shared_cosines

    @cached_property
    def name(self) -> str:
        """Display name, with a hash of the documents so that it identifies the population."""
        digest = hashlib.sha256("\n".join(self._documents).encode()).hexdigest()[:12]
        return (
            f"this case's unlabeled writing ({len(self.embeddings)} hands in "
            f"{len(self._documents)} documents, SHA-256 {digest})"
        )

    def find_same_script_writers(self, statistics: SampleStatistics) -> Mask:
        """Return a mask (samples, writers) of the writers who may use each sample's script.

        The classifier is unreliable within a script that it was not trained on, so a writer who
        correlates with those whom it selects is included too.
        """
        script = self._calibration.script_reference.compute_pair_probabilities(
            statistics[:, None], self._statistics
        )
        writer_mask = script.mismatch < 0.5
        mean_writer_cosines, mean_impostor_cosines, mean_root_reliabilities = (
            self._compute_subset_means(writer_mask)
        )
        correlations = mean_writer_cosines / (
            mean_root_reliabilities[:, None] * self._root_reliabilities
        )
        is_member = (
            correlations
            >= _MIN_MEMBER_CORRELATION_FRACTION
            * (mean_impostor_cosines / mean_root_reliabilities**2)[:, None]
        )
        writer_mask |= (
            is_member
            & self._has_shared_component(
                writer_mask, mean_impostor_cosines / mean_root_reliabilities**2
            )[:, None]
        )
        return writer_mask

    def find_impostors(self, cosines: Array, statistics: SampleStatistics) -> Mask:
        """Return a mask (samples, writers) of same-script writers other than the sample's own."""
        writer_mask = self.find_same_script_writers(statistics)
        shared_cosines = self.compute_membership(cosines, statistics, writer_mask).shared_cosines
        pairs = SamplePairs(cosines, statistics[:, None], self._statistics).partial_out(
            shared_cosines[:, None], self._shared_cosines
        )
        return writer_mask & (
            self._calibration.compute_unbounded_log10_lr(pairs) < _MAX_IMPOSTOR_LOG10_LR
        )

    def compute_membership(
        self, cosines: Array, statistics: SampleStatistics, writer_mask: Mask
    ) -> PopulationMembership:
        """Compare samples with the writers selected by each row of `writer_mask`.

        `writer_mask` is (samples, writers). `cosines` has the same shape, or is a single row for
        one sample that is compared with every subset.
        """
        writer_counts = writer_mask.sum(axis=1)
        mean_cosines = (writer_mask * cosines).sum(axis=1) / np.maximum(writer_counts, 1)
        _, mean_impostor_cosines, mean_root_reliabilities = self._compute_subset_means(writer_mask)
        sample_correlations = mean_cosines / (
            mean_root_reliabilities * np.sqrt(estimate_reliability(statistics))
        )
        mutual_correlations = mean_impostor_cosines / mean_root_reliabilities**2
        has_shared_component = self._has_shared_component(writer_mask, mutual_correlations)
        is_member = ~has_shared_component | (
            sample_correlations >= _MIN_MEMBER_CORRELATION_FRACTION * mutual_correlations
        )
        is_single_writer = has_shared_component & (
            mutual_correlations > clustering.MAX_IMPOSTOR_CORRELATION
        )
        member_counts = np.where(is_single_writer, 1, writer_counts) * is_member
        shared_cosines = clustering.estimate_shared_cosines(mean_cosines, mean_impostor_cosines) * (
            has_shared_component & ~is_single_writer
        )
        return PopulationMembership(member_counts, shared_cosines, has_shared_component)

    def _compute_subset_means(self, writer_mask: Mask) -> tuple[Array, Array, Array]:
        """Return three means over the writers selected by each row of `writer_mask`.

        They are the cosine with every writer, the mutual cosine, and the square root of the
        reliability.
        """
        writer_counts = writer_mask.sum(axis=1)
        weights = (writer_mask / np.maximum(writer_counts, 1)[:, None]).astype(np.float32)
        mean_writer_cosines = weights @ self._writer_cosines
        mean_impostor_cosines = (mean_writer_cosines * writer_mask).sum(axis=1) / np.maximum(
            writer_counts - 1, 1
        )
        return (
            mean_writer_cosines,
            mean_impostor_cosines,
            np.maximum(weights @ self._root_reliabilities, 1e-6),
        )

    def _has_shared_component(self, writer_mask: Mask, correlations: Array) -> Mask:
        has_enough_writers = writer_mask.sum(axis=1) >= clustering.MIN_CLUSTER_COUNT
        return has_enough_writers & (
            correlations
            >= self._calibration.mean_impostor_correlation + clustering.MIN_EXCESS_CORRELATION
        )


@lru_cache(maxsize=2)
def build_reference_population(
    calibration: Calibration, kind: Kind, unlabeled: tuple[EncodedSample, ...]
) -> ReferencePopulation | None:
    """Return the population for writing of `kind`; None if no sample in `unlabeled` is usable."""
    comparable_samples = (
        sample for sample in unlabeled if eligibility.are_kinds_comparable(kind, sample.kind)
    )
    documents = _group_by_document(
        [sample for sample in comparable_samples if not eligibility.is_kind_uncertain(sample)]
    )
    return ReferencePopulation(calibration, documents) if documents else None


def _group_by_document(unlabeled: Sequence[EncodedSample]) -> list[list[EncodedSample]]:
    """Return the samples of each document with enough writing, longest document first."""
    documents = defaultdict(list)
    for sample in unlabeled:
        documents[sample.document].append(sample)
    long_documents = [
        samples
        for samples in documents.values()
        if _sum_word_counts(samples) >= _MIN_DOCUMENT_WORD_COUNT
    ]
    return sorted(long_documents, key=_sum_word_counts, reverse=True)[:_MAX_DOCUMENT_COUNT]


def _cluster_documents(
    calibration: Calibration, documents: list[list[EncodedSample]]
) -> list[list[EncodedSample]]:
    embeddings, statistics = _pool_samples(documents)
    log10_lrs = clustering.compute_linkage_log10_lrs(
        calibration, embeddings @ embeddings.T, statistics
    )
    clusters = clustering.cluster_average_linkage(log10_lrs, clustering.SAME_WRITER_LOG10_LR)
    writers = [[sample for index in indices for sample in documents[index]] for indices in clusters]
    return sorted(writers, key=_sum_word_counts, reverse=True)


def _sum_word_counts(samples: Sequence[EncodedSample]) -> float:
    return sum(estimate_word_count(sample.features) for sample in samples)


def _pool_samples(groups: Sequence[Sequence[EncodedSample]]) -> tuple[Array, SampleStatistics]:
    """Return one unit embedding and the pooled statistics for each of `groups`."""
    features = [sample.features for group in groups for sample in group]
    statistics, starts = (
        SampleStatistics.from_features(features),
        np.array([0, *accumulate(map(len, groups))][:-1]),
    )
    weighted_embeddings = (
        stack_embeddings(features) * np.sqrt(statistics.word_count, dtype=np.float32)[:, None]
    )
    return l2_normalize(np.add.reduceat(weighted_embeddings, starts)), statistics.pool_groups(
        starts
    )
