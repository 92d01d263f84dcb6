"""Numerals method: compares each questioned digit with a writer's examples of that digit."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.errors import WorkbenchError
from workbench.core.htr.recognizer import get_recognizer_version
from workbench.core.identification.base import (
    Candidate,
    IdentificationInput,
    Method,
    MethodSettings,
    Ranking,
)
from workbench.core.identification.contributions import Contribution, Occurrence
from workbench.core.identification.method_statement import MethodStatement
from workbench.core.identification.methods.numerals import messages
from workbench.core.identification.methods.numerals.digits import (
    compute_descriptor,
    cut_digits,
)
from workbench.core.identification.methods.numerals.model import (
    DIGIT_COUNT,
    MAX_OCCURRENCE_COUNT,
    DigitMeans,
    load_bundled_model,
)
from workbench.core.likelihood_ratio import eligibility, model_file
from workbench.core.likelihood_ratio.decision import decide_outcome
from workbench.core.likelihood_ratio.error_rates import MeasuredRates
from workbench.core.likelihood_ratio.inference import LikelihoodRatioResult
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.messages.base import Message, get_code
from workbench.core.messages.numerals import NumeralsReason
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.quality.assessment import encode_and_assess
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.vocabulary import Kind

# A feature row is the digit, whether it was typed, its page index and its box, then its embedding.
_METADATA_SIZE = 7


@dataclass(frozen=True, eq=False)
class _DigitSet:
    """The digits of one questioned sample, or of all usable samples of one writer."""

    samples: Sequence[EncodedSample]
    means: DigitMeans
    occurrences: Sequence[tuple[Occurrence, ...]]
    """Indexed by digit."""
    reason: Message | None
    """Why these digits can have no LR against any others."""

    @staticmethod
    def from_samples(samples: Sequence[EncodedSample]) -> _DigitSet:
        reasons = [_get_unusable_reason(sample) for sample in samples]
        usable = [sample for sample, reason in zip(samples, reasons, strict=True) if not reason]
        # Without a usable sample there is still a score, and the reason of one that has digits.
        selected = usable or samples
        reason = min(reasons, key=lambda item: get_code(item) == NumeralsReason.NO_DIGITS)
        occurrences: list[list[Occurrence]] = [[] for _ in range(DIGIT_COUNT)]
        for sample in selected:
            metadata = sample.features.vectors[:, :_METADATA_SIZE].astype(int).tolist()
            for row, word in zip(metadata, sample.features.texts, strict=True):
                digit, is_typed, page, x, y, width, height = row
                occurrences[digit].append(
                    Occurrence(sample.sample_id, page, (x, y, width, height), word, bool(is_typed))
                )
        rows = np.concatenate([sample.features.vectors for sample in selected]).astype(float)
        means = DigitMeans.from_embeddings(rows[:, 0], rows[:, _METADATA_SIZE:])
        return _DigitSet(samples, means, list(map(tuple, occurrences)), None if usable else reason)


def _get_unusable_reason(sample: EncodedSample) -> Message | None:
    reason = eligibility.get_quality_reason(sample)
    return reason if sample.features.texts else NumeralsReason.NO_DIGITS.create()


class NumeralsMethod(Method):
    """Weighs numerals by a PLDA of each digit's shape, calibrated across sittings."""

    name = "numerals"
    title = "Numerals"
    summary = (
        "Compares each digit with a writer's own examples of that digit, including those within "
        "their running writing. Size and pen are left out."
    )
    kinds = error_rate_kinds = frozenset([Kind.NUMERALS])
    other_known_kinds = frozenset(Kind) - {Kind.NUMERALS, Kind.SIGNATURE, Kind.DISGUISED}
    supports_likelihood_ratios = uses_text = True

    def __init__(self, quality_model: EmbeddingModel) -> None:
        """`quality_model` is used only for the measurements of the quality checks."""
        self._quality_model = quality_model

    @classmethod
    def from_model(cls, model: EmbeddingModel | None) -> Self:
        return cls(model or model_file.load_bundled_model())

    @property
    def version(self) -> str:
        return (
            f"1, model {load_bundled_model().sha256[:12]}, reader {get_recognizer_version()}, "
            f"quality {self._quality_model.sha256[:12]}"
        )

    @property
    def statement(self) -> MethodStatement:
        return messages.create_statement(load_bundled_model())

    def get_error_rates(
        self, questioned: SampleFeatures, likelihood_ratio: Ratio
    ) -> MeasuredRates | None:
        trial, digit_count = messages.load_measured_trial(), len(set(questioned.vectors[:, 0]))
        rates = [rates for rates in trial.rates if rates.least_words <= digit_count]
        return rates[-1] if rates and trial.model == load_bundled_model().sha256 else None

    def extract_features(self, page_layouts: Sequence[PageLayout]) -> SampleFeatures:
        """Return a row for each of the most confident occurrences of each digit, typed first."""
        pldas, digits = load_bundled_model().pldas, list(cut_digits(page_layouts))
        digits.sort(key=lambda digit: (not digit.is_typed, -digit.confidence))
        selected = [
            digit
            for value in range(DIGIT_COUNT)
            for digit in [digit for digit in digits if digit.value == value][:MAX_OCCURRENCE_COUNT]
        ]
        vectors = np.empty((len(selected), _METADATA_SIZE + pldas[0].projection.shape[1]), "f4")
        for row, digit in zip(vectors, selected, strict=True):
            row[:_METADATA_SIZE] = digit.value, digit.is_typed, digit.page_index, *digit.box
            row[_METADATA_SIZE:] = pldas[digit.value].project(compute_descriptor(digit.ink))
        scalars = encode_and_assess(self._quality_model.encoder, page_layouts).scalars
        return SampleFeatures(vectors, tuple(digit.word_text for digit in selected), scalars)

    def rank_writers(
        self,
        identification_input: IdentificationInput,
        settings: MethodSettings | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> list[Ranking]:
        if not identification_input.known:
            raise WorkbenchError("No writer is enrolled. Add known writing that contains digits.")
        samples_by_writer: dict[str, list[EncodedSample]] = defaultdict(list)
        for sample in identification_input.known:
            samples_by_writer[sample.writer or ""].append(sample)
        writers = {
            writer: _DigitSet.from_samples(samples_by_writer[writer])
            for writer in sorted(samples_by_writer)
        }
        known_means = DigitMeans.stack([known.means for known in writers.values()])
        rankings: list[Ranking] = []
        for sample in identification_input.questioned:
            progress(len(rankings), len(identification_input.questioned))
            questioned = _DigitSet.from_samples([sample])
            terms = load_bundled_model().compute_contributions(questioned.means, known_means)
            candidates = [
                _create_candidate(writer, questioned, known, writer_terms)
                for (writer, known), writer_terms in zip(writers.items(), terms, strict=True)
            ]
            searched_count = len(writers) + identification_input.external_writer_count
            rankings.append(_create_ranking(sample.sample_id, candidates, searched_count))
        return rankings


def _get_withhold_reason(questioned: _DigitSet, known: _DigitSet, terms: Array) -> Message | None:
    if questioned.samples[0].duplicate_ids & {sample.sample_id for sample in known.samples}:
        return WithholdReason.DUPLICATE.create()
    if questioned.reason:
        return questioned.reason
    return NumeralsReason.NO_SHARED_DIGITS.create() if np.isnan(terms).all() else known.reason


def _create_candidate(
    writer: str, questioned: _DigitSet, known: _DigitSet, terms: Array
) -> Candidate:
    """`terms` holds each digit's part of the unbounded log10 LR, or NaN if it is not shared."""
    score, reason = float(np.nansum(terms)), _get_withhold_reason(questioned, known, terms)
    bounded = float(np.clip(score, *load_bundled_model().bounds[np.isfinite(terms).sum()]))
    contributions = tuple(
        Contribution(
            str(digit),
            None if reason or math.isnan(term) else round(term, 3),
            questioned.occurrences[digit],
            known.occurrences[digit],
        )
        for digit, term in enumerate(terms.tolist())
        if questioned.occurrences[digit]
    )
    ratio = Ratio(reason=reason) if reason else Ratio(round(bounded, 3), bounded != score)
    sample_ids = [item.sample for contribution in contributions for item in contribution.known]
    closest_id = max(dict.fromkeys(sample_ids), key=sample_ids.count, default=None)
    return Candidate(writer, score, ratio, closest_id, contributions=contributions)


def _create_ranking(sample_id: int, candidates: list[Candidate], searched_count: int) -> Ranking:
    # A writer without a shared digit has a score of 0 that means nothing, and sorts last.
    candidates.sort(key=lambda candidate: (candidate.closest is None, -candidate.score))
    model, ratios = load_bundled_model(), [candidate.ratio for candidate in candidates]
    result = LikelihoodRatioResult(
        ratios,
        np.array([ratio.log10 for ratio in ratios], float),
        np.zeros(len(ratios), bool),
        max_log10_lr=model.bounds[len(candidates[0].contributions), 1],
        # The bounds allow for the number of digits, so no minimum amount applies.
        word_count=math.inf,
        population_names=(model.population,),
    )
    writers = [candidate.writer for candidate in candidates]
    decision = decide_outcome(writers, 0, result, searched_count)
    return Ranking(
        sample_id,
        tuple(candidates),
        decision.outcome,
        decision.supported_writer,
        messages=decision.notes,
    )
