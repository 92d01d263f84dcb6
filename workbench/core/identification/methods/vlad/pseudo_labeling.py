"""Pseudo-labelling of unlabeled pages that confidently match an enrolled writer.

These pages contribute to that writer's score only. They are never known samples of a likelihood
ratio, and remain unlabeled in the case.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from workbench.core.embedding.gallery import Gallery, GallerySimilarity
from workbench.core.embedding.sample_statistics import SampleStatistics, stack_embeddings
from workbench.core.embedding.samples import EncodedSample
from workbench.core.embedding.text_amount import estimate_word_count
from workbench.core.identification.methods.vlad.scoring import WriterScorer, estimate_background
from workbench.core.likelihood_ratio import eligibility
from workbench.core.likelihood_ratio.calibration import Calibration
from workbench.core.likelihood_ratio.correlation import SamplePairs
from workbench.core.utils.arrays import Array

# Required log10 LR for the best writer, and margin over every other. On the IAM and KHATT training
# writers, five in six genuine pages passed, and no impostor page did.
_MIN_LOG10_LR, _MIN_LOG10_LR_MARGIN = 2.5, 1.0
# Fewer than about two lines cannot be attributed reliably.
_MIN_WORD_COUNT = 12
# This many (unlabeled, known) pairs take one second. The longest samples are used first.
_MAX_PAIR_COUNT = 2_000_000
_BATCH_SIZE = 256
# Distinct writings never reach this cosine, so such a page is a copy of the questioned sample.
_MIN_DUPLICATE_COSINE = 0.85

PseudoLabels = Mapping[str, tuple[int, ...]]
"""IDs of the pseudo-labelled samples by writer; writers without any are absent."""


def assign_pseudo_labels(
    calibration: Calibration,
    gallery: Gallery,
    unlabeled: Sequence[EncodedSample],
    background: Array,
) -> list[EncodedSample]:
    """Return copies of the `unlabeled` samples that confidently match one writer, so labelled.

    The first row of `background`, the direction shared by all writers, is partialled out first.
    """
    eligible_samples = [
        sample
        for sample in unlabeled
        if estimate_word_count(sample.features) >= _MIN_WORD_COUNT
        and not eligibility.get_unusable_reason(sample.kind, sample)
    ]
    eligible_samples.sort(key=lambda sample: -estimate_word_count(sample.features))
    eligible_samples = eligible_samples[: _MAX_PAIR_COUNT // len(gallery.samples)]
    writer_statistics, labeled_samples = gallery.statistics.pool_groups(gallery.starts), []
    for start in range(0, len(eligible_samples), _BATCH_SIZE):
        batch = eligible_samples[start : start + _BATCH_SIZE]
        sample_features = [sample.features for sample in batch]
        embeddings = stack_embeddings(sample_features)
        cosines = gallery.compute_similarity(np.vstack([embeddings, background[0]])).per_writer
        pairs = SamplePairs(
            cosines[:-1],
            SampleStatistics.from_features(sample_features)[:, None],
            writer_statistics,
        )
        log10_lrs = calibration.compute_unbounded_log10_lr(
            pairs.partial_out((embeddings @ background[0])[:, None], cosines[-1])
        )
        log10_lrs = np.pad(
            log10_lrs, ((0, 0), (0, 1)), constant_values=_MIN_LOG10_LR - _MIN_LOG10_LR_MARGIN
        )
        second_best, best_log10_lrs = np.partition(log10_lrs, -2, axis=1)[:, -2:].T
        writer_indices = log10_lrs.argmax(axis=1)
        is_confident = (best_log10_lrs - second_best >= _MIN_LOG10_LR_MARGIN) & (
            writer_indices < len(gallery.writers)
        )
        labeled_samples += [
            replace(batch[row], writer=gallery.writers[writer_indices[row]])
            for row in np.flatnonzero(is_confident)
        ]
    return labeled_samples


class PseudoLabelScorer:
    """Scores writers on their known samples together with their pseudo-labelled samples."""

    def __init__(
        self, calibration: Calibration | None, gallery: Gallery, unlabeled: Sequence[EncodedSample]
    ) -> None:
        self._gallery = gallery
        self.background = estimate_background([*gallery.samples, *unlabeled])
        self._pseudo_labeled = (
            assign_pseudo_labels(calibration, gallery, unlabeled, self.background)
            if calibration
            else []
        )

    @cached_property
    def _base_scorer(self) -> WriterScorer:
        return WriterScorer(self._gallery, self.background)

    @cached_property
    def _augmented_scorer(self) -> WriterScorer:
        return WriterScorer(
            Gallery([*self._gallery.samples, *self._pseudo_labeled]), self.background
        )

    def compute_scores(
        self, questioned: Sequence[EncodedSample], embeddings: Array, similarity: GallerySimilarity
    ) -> tuple[Array, list[PseudoLabels]]:
        """Return the scores (questioned, writers) and the pseudo-labels used for each row.

        `similarity` is to the known samples, with rows for `embeddings` and then the background. A
        writer's pseudo-labels are not used for a sample if any of them is from its document or is a
        copy of it.
        """
        word_counts = np.array([estimate_word_count(sample.features) for sample in questioned])
        if not self._pseudo_labeled:
            return self._base_scorer.compute_scores(embeddings, word_counts, similarity), [
                {}
            ] * len(questioned)
        augmented_gallery = self._augmented_scorer.gallery
        augmented_similarity = augmented_gallery.compute_similarity(
            np.vstack([embeddings, self.background])
        )
        scores = self._augmented_scorer.compute_scores(
            embeddings, word_counts, augmented_similarity
        )
        pseudo_labeled_ids = {page.sample_id for page in self._pseudo_labeled}
        is_pseudo_labeled = np.array(
            [sample.sample_id in pseudo_labeled_ids for sample in augmented_gallery.samples]
        )
        documents = np.array([sample.document for sample in augmented_gallery.samples])
        is_same_document = (
            np.array([sample.document for sample in questioned])[:, None] == documents
        )
        has_leakage = augmented_gallery.max_by_writer(
            is_pseudo_labeled
            & (
                is_same_document
                | (augmented_similarity.per_sample[: len(questioned)] > _MIN_DUPLICATE_COSINE)
            )
        )
        if has_leakage.any():
            scores = np.where(
                has_leakage,
                self._base_scorer.compute_scores(embeddings, word_counts, similarity),
                scores,
            )
        ids_by_writer: dict[str, tuple[int, ...]] = defaultdict(tuple)
        for page in sorted(self._pseudo_labeled, key=lambda page: page.sample_id):
            ids_by_writer[str(page.writer)] += (page.sample_id,)
        excluded_per_row = (
            {augmented_gallery.writers[index] for index in np.flatnonzero(row)}
            for row in has_leakage
        )
        return scores, [
            {writer: ids for writer, ids in ids_by_writer.items() if writer not in excluded_writers}
            for excluded_writers in excluded_per_row
        ]
