"""Default method: VLAD embeddings of stroke shapes, with calibrated likelihood ratios."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from workbench.core.embedding.encoder import l2_normalize
from workbench.core.embedding.gallery import Gallery, compute_pooling_weights
from workbench.core.embedding.sample_statistics import (
    SampleStatistics,
    stack_embeddings,
)
from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.embedding.text_amount import estimate_word_count
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import (
    Candidate,
    IdentificationInput,
    Method,
    MethodSettings,
    Ranking,
)
from workbench.core.identification.method_statement import MethodStatement
from workbench.core.identification.methods.vlad.messages import create_statement
from workbench.core.identification.methods.vlad.pseudo_labeling import PseudoLabelScorer
from workbench.core.likelihood_ratio import clustering, eligibility
from workbench.core.likelihood_ratio.decision import decide_outcome
from workbench.core.likelihood_ratio.error_rates import MeasuredRates, get_measured_rates
from workbench.core.likelihood_ratio.inference import LikelihoodRatioEstimator
from workbench.core.likelihood_ratio.model_file import EmbeddingModel, load_bundled_model
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.quality.assessment import encode_and_assess, encode_layouts
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.vocabulary import Kind

# Questioned samples compared per pass over the gallery.
_QUERY_BATCH_SIZE = 128


@dataclass(frozen=True, eq=False)
class PairwiseResult:
    """Square matrices with one row and one column per sample."""

    scores: Array
    log10_lrs: Array
    """NaN where the LR is withheld."""
    unbounded_log10_lrs: Array
    """Before bounding and eligibility checks.

    For sorting only, never to be reported as evidence.
    """


class DefaultMethod(Method):
    """Text-independent writer identification from VLAD embeddings."""

    name = "default"
    title = "Default (stroke shapes)"
    summary = (
        "Compares the small shapes that make up the strokes, whatever the text says. "
        "For running writing it is the most accurate method, and the only one with a ratio."
    )
    kinds = frozenset(Kind) - {Kind.SIGNATURE}
    supports_likelihood_ratios = True
    supports_lead_search = True
    # The trials are of running writing, which includes cursive and hand printing.
    error_rate_kinds = frozenset([Kind.UNSTATED, Kind.RUNNING, Kind.CURSIVE, Kind.PRINT])

    def __init__(self, model: EmbeddingModel) -> None:
        self.model = model

    @classmethod
    def from_model(cls, model: EmbeddingModel | None) -> Self:
        return cls(model or load_bundled_model())

    @property
    def version(self) -> str:
        return f"12, model {self.model.sha256[:12]}"

    @property
    def statement(self) -> MethodStatement:
        return create_statement(self.model)

    @property
    def custom_model_name(self) -> str | None:
        return None if self.model is load_bundled_model() else self.model.name

    def get_error_rates(
        self, questioned: SampleFeatures, likelihood_ratio: Ratio
    ) -> MeasuredRates | None:
        calibration = self.model.calibration
        # The rates do not cover capitals or other scripts, even where the kind is not stated.
        if (
            likelihood_ratio.population
            or not calibration
            or calibration.is_out_of_domain(SampleStatistics.from_features([questioned])[0])
        ):
            return None
        return get_measured_rates(self.model, estimate_word_count(questioned))

    def extract_features(self, page_layouts: Sequence[PageLayout]) -> SampleFeatures:
        return encode_and_assess(self.model.encoder, page_layouts)

    def compute_half_line_embeddings(self, page_layouts: Sequence[PageLayout]) -> Array:
        """Return unit embeddings (lines, 2, dimensions) of each line's left and right half."""
        return encode_layouts(self.model.encoder, page_layouts)[2]

    def stack_embeddings(self, sample_features: Sequence[SampleFeatures]) -> Array:
        """Return one unit embedding per sample, so that their dot products are cosines."""
        return stack_embeddings(sample_features)

    def rank_writers(
        self,
        identification_input: IdentificationInput,
        settings: MethodSettings | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> list[Ranking]:
        if not identification_input.known:
            raise WorkbenchError("No writer is enrolled. Add a known sample of at least one.")
        gallery = Gallery(identification_input.known)
        scorer = PseudoLabelScorer(self.model.calibration, gallery, identification_input.unlabeled)
        searched_writer_count = len(gallery.writers) + identification_input.external_writer_count
        rankings: dict[int, Ranking] = {}
        for kind in dict.fromkeys(sample.kind for sample in identification_input.questioned):
            estimator = LikelihoodRatioEstimator(
                self.model, gallery, kind, identification_input.unlabeled
            )
            indices = [
                index
                for index, sample in enumerate(identification_input.questioned)
                if sample.kind == kind
            ]
            for start in range(0, len(indices), _QUERY_BATCH_SIZE):
                batch_indices = indices[start : start + _QUERY_BATCH_SIZE]
                questioned = [identification_input.questioned[index] for index in batch_indices]
                batch_rankings = self._rank_batch(
                    questioned, gallery, scorer, estimator, searched_writer_count
                )
                for index, ranking in zip(batch_indices, batch_rankings, strict=True):
                    progress(len(rankings), len(identification_input.questioned))
                    rankings[index] = ranking
        return [rankings[index] for index in range(len(rankings))]

    def _rank_batch(
        self,
        questioned: Sequence[EncodedSample],
        gallery: Gallery,
        scorer: PseudoLabelScorer,
        estimator: LikelihoodRatioEstimator,
        searched_writer_count: int,
    ) -> Iterator[Ranking]:
        sample_features = [sample.features for sample in questioned]
        embeddings, statistics = (
            stack_embeddings(sample_features),
            SampleStatistics.from_features(sample_features),
        )
        similarity = gallery.compute_similarity(np.vstack([embeddings, scorer.background]))
        scores, pseudo_labels = scorer.compute_scores(questioned, embeddings, similarity)
        sample_ids = np.array([sample.sample_id for sample in gallery.samples])
        lr_results = estimator.estimate(questioned, embeddings, statistics, similarity)
        for row, (sample, lr_result) in enumerate(zip(questioned, lr_results, strict=True)):
            closest_ids = sample_ids[gallery.argmax_by_writer(similarity.per_sample[row])].tolist()
            pseudo_labeled_ids = (pseudo_labels[row].get(writer, ()) for writer in gallery.writers)
            columns = (
                gallery.writers,
                scores[row].tolist(),
                lr_result.likelihood_ratios,
                closest_ids,
                pseudo_labeled_ids,
            )
            candidates = list(map(Candidate, *columns, strict=True))
            order = np.argsort(-scores[row], kind="stable").tolist()
            decision = decide_outcome(gallery.writers, order[0], lr_result, searched_writer_count)
            sorted_candidates = tuple(candidates[index] for index in order)
            yield Ranking(
                sample.sample_id,
                sorted_candidates,
                decision.outcome,
                decision.supported_writer,
                messages=decision.notes,
                reference=lr_result.reference_sample_ids,
            )

    def compare(
        self,
        samples_a: Sequence[EncodedSample],
        samples_b: Sequence[EncodedSample],
        unlabeled: Sequence[EncodedSample] = (),
    ) -> Candidate:
        """Return the similarity and LR of two sample sets, with `samples_b` as the candidate.

        One sample of `samples_a` is pooled with all others that are eligible for its kind.
        """
        primary_sample = min(
            samples_a,
            key=lambda sample: (
                eligibility.get_unusable_reason(sample.kind, sample) is not None,
                sample.kind,
            ),
        )
        usable_features = [
            sample.features
            for sample in samples_a
            if sample is primary_sample
            or not eligibility.get_unusable_reason(primary_sample.kind, sample)
        ]
        statistics = SampleStatistics.from_features(usable_features)
        embedding = l2_normalize(
            compute_pooling_weights(statistics) @ stack_embeddings(usable_features)
        )[None]
        gallery = Gallery([replace(sample, writer=samples_b[0].writer) for sample in samples_b])
        estimator = LikelihoodRatioEstimator(self.model, gallery, primary_sample.kind, unlabeled)
        similarity = gallery.compute_similarity(
            embedding, estimator.usable_mask if estimator.usable_mask.any() else None
        )
        (lr_result,) = estimator.estimate(
            [primary_sample], embedding, statistics.pool_groups(np.array([0]))
        )
        closest_id = gallery.samples[similarity.per_sample[0].argmax()].sample_id
        return Candidate(
            gallery.writers[0],
            float(similarity.per_writer[0, 0]),
            lr_result.likelihood_ratios[0],
            closest_id,
        )

    def compare_all_pairs(self, samples: Sequence[EncodedSample]) -> PairwiseResult:
        """Compare every pair of `samples`, using the model's reference population."""
        sample_features = [sample.features for sample in samples]
        embeddings, statistics = (
            stack_embeddings(sample_features),
            SampleStatistics.from_features(sample_features),
        )
        scores = embeddings @ embeddings.T
        calibration = self.model.calibration
        if calibration is None:
            return PairwiseResult(scores, np.full(scores.shape, np.nan), np.zeros(scores.shape))
        unbounded_log10_lrs = clustering.compute_pairwise_log10_lrs(calibration, scores, statistics)
        log10_lrs = unbounded_log10_lrs.clip(
            *calibration.compute_bounds(statistics[:, None], statistics)
        ).round(3)
        is_eligible = eligibility.compute_eligible_pair_mask(samples)
        return PairwiseResult(scores, np.where(is_eligible, log10_lrs, np.nan), unbounded_log10_lrs)
