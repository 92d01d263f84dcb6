"""Likelihood ratios of a questioned sample against each writer's known samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from workbench.core.embedding.gallery import Gallery, GallerySimilarity
from workbench.core.embedding.sample_statistics import SampleStatistics
from workbench.core.embedding.samples import EncodedSample
from workbench.core.likelihood_ratio import eligibility
from workbench.core.likelihood_ratio.calibration import Calibration
from workbench.core.likelihood_ratio.correlation import SamplePairs
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.likelihood_ratio.reference_population import (
    MIN_REFERENCE_WRITER_COUNT,
    ReferencePopulation,
    build_reference_population,
)
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.messages.base import Message
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.utils.arrays import Array, Mask
from workbench.core.vocabulary import Kind

# Prior probability that the questioned writing matches only one of a writer's samples, as when they
# have two styles. It is divided among the samples, so that many pages give no advantage by chance.
_SINGLE_SAMPLE_MATCH_PRIOR = 0.2
# Number of writers, in order of LR, whose two distributions are stored for plotting.
_MAX_PLOTTED_WRITER_COUNT = 10


@dataclass(frozen=True, eq=False)
class LikelihoodRatioResult:
    """Likelihood ratios of one questioned sample, with one entry per writer."""

    likelihood_ratios: list[Ratio]
    log10_lrs: Array
    """NaN where withheld."""
    is_style_mismatch: Mask
    """True where an LR that supports no writer may be due to another style or script."""
    script_mismatch_probability: float = 0.0
    """Median over the writers of the probability that their script is not the questioned one."""
    max_log10_lr: float = 0.0
    """Largest upper bound on the log10 LR for these word counts."""
    word_count: float = 0.0
    """Amount of questioned writing, in average words."""
    population_names: tuple[str, ...] = ()
    """Names of the reference populations used."""
    reference_sample_ids: tuple[int, ...] = ()
    """IDs of the unlabeled samples, if they were used as a reference population."""
    missing_writer_count: int = 0
    """Additional unlabeled writers needed for a population that fits better than the model's."""
    is_out_of_domain: bool = False
    """True if LRs use the model's population although the writing is atypical of it."""


def get_uncalibrated_reason(model: EmbeddingModel) -> Message:
    """Return the reason why `model`, which has no usable calibration, gives no LRs."""
    if model.has_outdated_calibration:
        return WithholdReason.OUTDATED_CALIBRATION.create()
    return WithholdReason.UNCALIBRATED_MODEL.create()


class _CasePopulationAdjuster:
    """Partials out what a case's unlabeled writers share, where they are a suitable population."""

    def __init__(
        self,
        population: ReferencePopulation,
        gallery: Gallery,
        usable_mask: Mask,
        writer_statistics: SampleStatistics,
    ) -> None:
        self.population, self._writer_indices = population, gallery.writer_indices
        similarity = gallery.compute_similarity(population.embeddings, usable_mask)
        self._sample_cosines = similarity.per_sample.T
        self._writer_cosines = similarity.per_writer.T
        self._impostor_mask = population.find_impostors(self._writer_cosines, writer_statistics)

    def adjust(
        self, embedding: Array, writer_pairs: SamplePairs, sample_pairs: SamplePairs
    ) -> tuple[SamplePairs, SamplePairs, Array]:
        """Return both sets of pairs adjusted, and the reference writer count for each writer.

        The reference writers of a pair exclude any who may have written either sample. A pair is
        adjusted if there are enough of them, and they share more than the model's writers do.
        """
        population, statistics = self.population, writer_pairs.sample_a
        cosines = population.embeddings @ embedding
        impostor_mask = population.find_impostors(cosines[None], statistics[None])
        reference_mask = impostor_mask & self._impostor_mask
        questioned = population.compute_membership(cosines, statistics, reference_mask)
        known = population.compute_membership(
            self._writer_cosines, writer_pairs.sample_b, reference_mask
        )
        counts = np.minimum(questioned.writer_counts, known.writer_counts)
        counts *= questioned.has_shared_component
        is_adjusted, indices = counts >= MIN_REFERENCE_WRITER_COUNT, self._writer_indices
        if not is_adjusted.any():
            return writer_pairs, sample_pairs, counts
        samples = population.compute_membership(
            self._sample_cosines, sample_pairs.sample_b, reference_mask[indices]
        )
        return (
            writer_pairs.partial_out(questioned.shared_cosines, known.shared_cosines, is_adjusted),
            sample_pairs.partial_out(
                questioned.shared_cosines[indices], samples.shared_cosines, is_adjusted[indices]
            ),
            counts,
        )


class LikelihoodRatioEstimator:
    """Estimates the LRs of questioned samples of one kind against a gallery."""

    def __init__(
        self,
        model: EmbeddingModel,
        gallery: Gallery,
        kind: Kind,
        unlabeled: Sequence[EncodedSample] = (),
    ) -> None:
        self._model, self._gallery = model, gallery
        self._policy = eligibility.EligibilityPolicy(gallery.samples, gallery.starts, kind)
        self.usable_mask = self._policy.usable_mask
        """Mask of the known samples on which LRs may be based."""
        self._usable_counts = gallery.sum_by_writer(self.usable_mask.astype(int))
        self._writer_statistics = gallery.statistics.pool_groups(gallery.starts, self.usable_mask)
        self._adjuster = None
        if model.calibration and (
            population := build_reference_population(model.calibration, kind, tuple(unlabeled))
        ):
            self._adjuster = _CasePopulationAdjuster(
                population, gallery, self.usable_mask, self._writer_statistics
            )

    def estimate(
        self,
        questioned: Sequence[EncodedSample],
        embeddings: Array,
        statistics: SampleStatistics,
        similarity: GallerySimilarity | None = None,
    ) -> Iterator[LikelihoodRatioResult]:
        """Yield the LRs of each of `questioned`.

        `embeddings` and `statistics` have one row per questioned sample. So has `similarity`, the
        optional precomputed result with all known samples pooled.
        """
        calibration, gallery = self._model.calibration, self._gallery
        if calibration is None:
            yield from map(self._build_uncalibrated_result, questioned)
            return
        if similarity is None or not self.usable_mask.all():
            similarity = gallery.compute_similarity(embeddings, self.usable_mask)
        for row, sample in enumerate(questioned):
            writer_pairs = SamplePairs(
                similarity.per_writer[row], statistics[row], self._writer_statistics
            )
            sample_pairs = SamplePairs(
                similarity.per_sample[row], statistics[row], gallery.statistics
            )
            reference_counts = np.zeros(len(gallery.writers), int)
            if self._adjuster:
                writer_pairs, sample_pairs, reference_counts = self._adjuster.adjust(
                    embeddings[row], writer_pairs, sample_pairs
                )
            log10_lrs = self._compute_log10_lrs(calibration, writer_pairs, sample_pairs)
            result = self._build_result(calibration, sample, writer_pairs, log10_lrs)
            is_out_of_domain = bool(calibration.is_out_of_domain(statistics[row]))
            yield self._add_populations(result, reference_counts, is_out_of_domain)

    def _compute_log10_lrs(
        self, calibration: Calibration, writer_pairs: SamplePairs, sample_pairs: SamplePairs
    ) -> Array:
        """Return each writer's unbounded LR, mixing their pooled and their single samples."""
        log10_lrs = calibration.compute_unbounded_log10_lr(writer_pairs)
        if self._usable_counts.max() < 2:
            return log10_lrs
        # Each sample is bounded by its own word count, even if the writer has longer samples.
        sample_log10_lrs = np.minimum(
            calibration.compute_unbounded_log10_lr(sample_pairs),
            calibration.compute_bounds(sample_pairs.sample_a, sample_pairs.sample_b)[1],
        )
        lr_sums = self._gallery.sum_by_writer(10**sample_log10_lrs * self.usable_mask)
        mean_lrs, prior = lr_sums / np.maximum(self._usable_counts, 1), _SINGLE_SAMPLE_MATCH_PRIOR
        mixture_lrs = (1 - prior) * 10**log10_lrs + prior * mean_lrs
        return np.where(self._usable_counts > 1, np.log10(mixture_lrs), log10_lrs)

    def _build_result(
        self,
        calibration: Calibration,
        sample: EncodedSample,
        pairs: SamplePairs,
        unbounded_log10_lrs: Array,
    ) -> LikelihoodRatioResult:
        """Clip the LRs to their bounds, and withhold the ineligible ones."""
        lower_bounds, upper_bounds = calibration.compute_bounds(pairs.sample_a, pairs.sample_b)
        log10_lrs = unbounded_log10_lrs.clip(lower_bounds, upper_bounds).round(3)
        is_capped = (unbounded_log10_lrs <= lower_bounds) | (unbounded_log10_lrs >= upper_bounds)
        reasons = self._policy.get_withhold_reasons(sample, log10_lrs)
        is_eligible = np.array([reason is None for reason in reasons])
        is_mismatch = calibration.is_style_mismatch(pairs.sample_a, pairs.sample_b)
        is_mismatch &= is_eligible & (log10_lrs < 1)
        script = calibration.script_reference.compute_pair_probabilities(
            pairs.sample_a, pairs.sample_b
        )
        order = np.argsort(-unbounded_log10_lrs, kind="stable")
        plotted = order[is_eligible[order]][:_MAX_PLOTTED_WRITER_COUNT]
        densities = dict(
            zip(plotted.tolist(), calibration.tabulate_densities(pairs, plotted), strict=True)
        )
        rows = zip(
            reasons, log10_lrs.tolist(), is_capped.tolist(), is_mismatch.tolist(), strict=True
        )
        likelihood_ratios = [
            Ratio(reason=reason)
            if reason
            else Ratio(value, capped, is_style_mismatch=mismatch, densities=densities.get(index))
            for index, (reason, value, capped, mismatch) in enumerate(rows)
        ]
        return LikelihoodRatioResult(
            likelihood_ratios,
            np.where(is_eligible, log10_lrs, np.nan),
            is_mismatch,
            float(np.median(script.mismatch)),
            float(upper_bounds[is_eligible].max(initial=0)),
            float(pairs.sample_a.word_count),
        )

    def _add_populations(
        self, result: LikelihoodRatioResult, reference_counts: Array, is_out_of_domain: bool
    ) -> LikelihoodRatioResult:
        """Return `result` with the names of the reference populations that its LRs use."""
        is_eligible = ~np.isnan(result.log10_lrs)
        uses_case = is_eligible & (reference_counts >= MIN_REFERENCE_WRITER_COUNT)
        if len(insufficient_counts := reference_counts[is_eligible & ~uses_case]):
            missing_count = MIN_REFERENCE_WRITER_COUNT - int(insufficient_counts.max())
            result = replace(
                result,
                population_names=(self._model.calibration_name,),
                missing_writer_count=missing_count if insufficient_counts.any() else 0,
                is_out_of_domain=is_out_of_domain,
            )
        if not self._adjuster or not uses_case.any():
            return result
        population, likelihood_ratios = self._adjuster.population, list(result.likelihood_ratios)
        for index in np.flatnonzero(uses_case).tolist():
            label = f"{reference_counts[index]} hands of {population.name}"
            likelihood_ratios[index] = replace(likelihood_ratios[index], population=label)
        return replace(
            result,
            likelihood_ratios=likelihood_ratios,
            population_names=(*result.population_names, population.name),
            reference_sample_ids=population.sample_ids,
        )

    def _build_uncalibrated_result(self, sample: EncodedSample) -> LikelihoodRatioResult:
        writer_count = len(self._gallery.writers)
        reason = eligibility.get_unusable_reason(sample.kind, sample)
        return LikelihoodRatioResult(
            [Ratio(reason=reason or get_uncalibrated_reason(self._model))] * writer_count,
            np.full(writer_count, np.nan),
            np.zeros(writer_count, bool),
        )
