"""Signature method: tests a signature against a person's range of natural variation."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.errors import WorkbenchError
from workbench.core.identification.base import (
    Candidate,
    IdentificationInput,
    Method,
    MethodSettings,
    Ranking,
)
from workbench.core.identification.method_statement import MethodStatement
from workbench.core.identification.methods.signature import (
    calibration,
    eligibility,
    messages,
)
from workbench.core.identification.methods.signature.duplicate_index import SignatureIndex
from workbench.core.identification.methods.signature.feature_extraction import (
    extract_signature_features,
)
from workbench.core.identification.methods.signature.signer_model import SignerModel
from workbench.core.likelihood_ratio.error_rates import MeasuredRates
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.messages.base import Message
from workbench.core.messages.notes import SignatureNote
from workbench.core.messages.withhold_reasons import SignatureReason
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_list
from workbench.core.vocabulary import Kind

# Thresholds for the outcomes "candidate" and "none".
_MIN_CANDIDATE_LOG10_LR, _MAX_NONE_LOG10_LR = 1.0, -1.0


class SignatureMethod(Method):
    """Verifies questioned signatures by local matching, with calibrated likelihood ratios."""

    name = "signature"
    title = "Signatures"
    summary = (
        "Matches a signature part by part with a person’s known signatures, and weighs that "
        "against how well those match one another. Pen and turn are left out."
    )
    kinds = error_rate_kinds = frozenset([Kind.SIGNATURE])
    supports_likelihood_ratios = True

    def __init__(self) -> None:
        self.calibration = calibration.load_bundled_calibration()

    @property
    def version(self) -> str:
        return f"5, calibration {self.calibration.sha256[:12]}"

    @property
    def statement(self) -> MethodStatement:
        return messages.create_statement(self.calibration)

    def get_error_rates(
        self, questioned: SampleFeatures, likelihood_ratio: Ratio
    ) -> MeasuredRates | None:
        return messages.load_signature_rates(self.calibration)

    def extract_features(self, page_layouts: Sequence[PageLayout]) -> SampleFeatures:
        return extract_signature_features(page_layouts)

    def create_signer_model(self, known: Sequence[EncodedSample]) -> SignerModel:
        """Model the samples of `known` that pass the quality checks.

        If none does, the first is used so that a score can still be computed.
        """
        usable_samples = [sample for sample in known if not eligibility.get_quality_reason(sample)]
        return SignerModel(usable_samples or known[:1], self.calibration)

    def rank_writers(
        self,
        identification_input: IdentificationInput,
        settings: MethodSettings | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> list[Ranking]:
        if not identification_input.known:
            raise WorkbenchError("No writer is enrolled. Add known signatures of at least one.")
        samples_by_writer: dict[str, list[EncodedSample]] = defaultdict(list)
        for sample in identification_input.known:
            samples_by_writer[sample.writer or ""].append(sample)
        step_count = len(identification_input.questioned) * (len(samples_by_writer) + 1)
        questioned: list[EncodedSample] = []
        known_index = SignatureIndex(identification_input.known)
        for sample in identification_input.questioned:
            progress(len(questioned), step_count)
            questioned.append(
                replace(
                    sample,
                    duplicate_ids=sample.duplicate_ids | known_index.find_duplicate_ids(sample),
                )
            )
        candidates_with_notes: list[list[tuple[Candidate, list[Message]]]] = [
            [] for _ in questioned
        ]
        for writer_number, writer in enumerate(sorted(samples_by_writer), 1):
            signer = self.create_signer_model(samples_by_writer[writer])
            for index, sample in enumerate(questioned):
                progress(writer_number * len(questioned) + index, step_count)
                candidate = self._create_candidate(sample, writer, signer)
                candidates_with_notes[index].append(
                    (candidate, list(_create_notes(candidate, signer)))
                )
        return [
            _create_ranking(sample.sample_id, entries)
            for sample, entries in zip(questioned, candidates_with_notes, strict=True)
        ]

    def _create_candidate(
        self, questioned: EncodedSample, writer: str, signer: SignerModel
    ) -> Candidate:
        scored_match = signer.score_signature(questioned.features)
        closest_id = signer.samples[int(scored_match.match.similarities.argmax())].sample_id
        score = (
            scored_match.log10_lr
            if signer.has_enough_samples
            else float(scored_match.match.similarities.max())
        )
        if reason := eligibility.get_withhold_reason(questioned, signer, scored_match):
            return Candidate(writer, score, Ratio(reason=reason), closest_id)
        count_bound = calibration.compute_known_count_bound(len(signer.samples))
        upper_bound = min(count_bound, calibration.compute_complexity_bound(signer.complexity))
        log10_lr = float(np.clip(scored_match.log10_lr, -count_bound, upper_bound))
        proposition = (
            messages.GENUINE_PROPOSITION if log10_lr > 0 else messages.ALTERNATIVE_PROPOSITION
        )
        likelihood_ratio = Ratio(
            round(log10_lr, 3), log10_lr != scored_match.log10_lr, supports=proposition
        )
        return Candidate(writer, score, likelihood_ratio, closest_id)


def _create_notes(candidate: Candidate, signer: SignerModel) -> Iterator[Message]:
    if candidate.ratio.log10 is None:
        return
    known_count, count_bound = (
        len(signer.samples),
        calibration.compute_known_count_bound(len(signer.samples)),
    )
    yield SignatureNote.KNOWN_COUNT_BOUND.create(
        writer=candidate.writer, known_count=known_count, log10_bound=count_bound
    )
    if (upper_bound := calibration.compute_complexity_bound(signer.complexity)) < count_bound:
        yield SignatureNote.COMPLEXITY_BOUND.create(
            writer=candidate.writer, log10_bound=upper_bound
        )


def _create_ranking(
    sample_id: int, candidates_with_notes: Sequence[tuple[Candidate, list[Message]]]
) -> Ranking:
    # With too few known signatures the score is an uncalibrated similarity, so those writers sort
    # last.
    candidates_with_notes = sorted(
        candidates_with_notes,
        key=lambda entry: (
            entry[0].ratio.reason_code == SignatureReason.TOO_FEW_KNOWN,
            -entry[0].score,
        ),
    )
    candidates = tuple(candidate for candidate, _ in candidates_with_notes)
    log10_lr_by_writer = {
        candidate.writer: candidate.ratio.log10
        for candidate in candidates
        if candidate.ratio.log10 is not None
    }
    supported_writers = [
        writer
        for writer, log10_lr in log10_lr_by_writer.items()
        if log10_lr > _MIN_CANDIDATE_LOG10_LR
    ]
    outcome, supported_writer = Outcome.INCONCLUSIVE, None
    if supported_writers == [candidates[0].writer]:
        outcome, supported_writer = Outcome.CANDIDATE, supported_writers[0]
        summary = f"It is like the natural signature of {supported_writer}."
    elif (
        len(log10_lr_by_writer) == len(candidates)
        and max(log10_lr_by_writer.values()) < _MAX_NONE_LOG10_LR
    ):
        outcome = Outcome.NONE
        writer_label = (
            format_list(log10_lr_by_writer)
            if len(log10_lr_by_writer) == 1
            else "any of these people"
        )
        summary = (
            f"It is unlike the natural signature of {writer_label}. That does not say who wrote it."
        )
    elif not log10_lr_by_writer:
        summary = "Inconclusive: there is no likelihood ratio, and so no evidence either way."
    else:
        summary = "Inconclusive: it is not clearly like or unlike one person’s natural signature."
    return Ranking(
        sample_id,
        candidates,
        outcome,
        supported_writer,
        messages=tuple(candidates_with_notes[0][1]),
        summary=summary,
    )
