"""Rules for withholding a likelihood ratio, applied by `EligibilityPolicy` for all callers.

Signatures have different propositions, and their rules are in
`methods.signature.eligibility`.
"""

from collections.abc import Sequence

import numpy as np

from workbench.core.embedding.samples import EncodedSample
from workbench.core.messages.base import Message
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.quality import font_detection, local_similarity, multiple_writers, text_type
from workbench.core.utils.arrays import Array, Mask
from workbench.core.vocabulary import Kind

PROPOSITIONS_MESSAGE = (
    "The ratio weighs two propositions: that one person wrote both samples, and that two people of "
    "the reference population did, each in their own natural hand. Imitation and disguise are not "
    "among them, so a high ratio does not show that writing is genuine."
)
"""Must be stated with every LR for running text."""

UNCALIBRATED_KINDS = Kind.SIGNATURE, Kind.NUMERALS, Kind.MIXTURE, Kind.DISGUISED


# An LR up to 2 supports neither proposition, so the cause of the similarity is not checked.
_MAX_NEUTRAL_LOG10_LR = 0.3
# Limits on a sample's quality measurements: (key, minimum, maximum, reason), in order of
# precedence. Up to the limit on degradation, the mixture model allows for it.
_QUALITY_LIMITS = (
    ("mirrored", -np.inf, 0.5, WithholdReason.MIRRORED_WRITING),
    ("damage", -np.inf, 0.3, WithholdReason.DEGRADED),
    ("variation", font_detection.MIN_HANDWRITING_VARIATION, np.inf, WithholdReason.FONT),
    ("doubtful", -np.inf, 0.35, WithholdReason.LOW_CONFIDENCE),
)
_STYLE_NEUTRAL_KINDS = Kind.UNSTATED, Kind.RUNNING


class EligibilityPolicy:
    """Decides which LRs to withhold for questioned writing of one kind against known writers.

    `known` is grouped by writer, and `starts` holds the index of each writer's first sample.
    """

    def __init__(self, known: Sequence[EncodedSample], starts: Array, kind: Kind) -> None:
        reasons = [get_unusable_reason(kind, sample) for sample in known]
        self.usable_mask: Mask = np.array([reason is None for reason in reasons])
        """Mask of the known samples on which an LR may be based."""
        index_ranges = [
            range(*bounds) for bounds in zip(starts, [*starts[1:], len(known)], strict=True)
        ]
        self._writer_index_by_id = {
            known[index].sample_id: writer_index
            for writer_index, indices in enumerate(index_ranges)
            for index in indices
        }
        self._known = [
            [known[index] for index in indices if not reasons[index]] for indices in index_ranges
        ]
        # Report the reason of a sample of comparable kind, since it is the closest to being
        # eligible.
        self._reasons = [
            None
            if usable_samples
            else reasons[
                max(indices, key=lambda index: are_kinds_comparable(kind, known[index].kind))
            ]
            for usable_samples, indices in zip(self._known, index_ranges, strict=True)
        ]

    def get_withhold_reasons(
        self, questioned: EncodedSample, log10_lrs: Array
    ) -> list[Message | None]:
        """Return, per writer, the reason to withhold the LR, or None if it is eligible.

        `log10_lrs` holds the LRs computed from the usable samples.
        """
        if reason := get_unusable_reason(questioned.kind, questioned):
            return [reason] * len(self._reasons)
        reasons = list(self._reasons)
        for duplicate_id in questioned.duplicate_ids & self._writer_index_by_id.keys():
            reasons[self._writer_index_by_id[duplicate_id]] = WithholdReason.DUPLICATE.create()
        for writer_index in np.flatnonzero(log10_lrs > _MAX_NEUTRAL_LOG10_LR).tolist():
            reasons[writer_index] = reasons[writer_index] or _get_confounder_reason(
                questioned, self._known[writer_index]
            )
        return reasons


def get_unusable_reason(kind: Kind, sample: EncodedSample) -> Message | None:
    """Return why `sample` is ineligible against any writing of `kind`, or None."""
    return get_kind_mismatch_reason(kind, sample.kind) or get_quality_reason(sample)


def get_quality_reason(sample: EncodedSample) -> Message | None:
    """Return why `sample` is ineligible against any sample, apart from its stated kind; or None."""
    scalars = sample.features.scalars
    for key, minimum, maximum, reason in _QUALITY_LIMITS:
        if not minimum <= scalars[key] <= maximum:
            return reason.create()
    if is_kind_uncertain(sample):
        return WithholdReason.UNCERTAIN_KIND.create()
    if (
        not sample.is_single_writer
        and scalars["difference"] > multiple_writers.MAX_SINGLE_WRITER_DISSIMILARITY
    ):
        return WithholdReason.MULTIPLE_WRITERS.create()
    return None


def is_kind_uncertain(sample: EncodedSample) -> bool:
    """Return True if no kind is stated and `sample` is not clearly running text."""
    is_running_text = sample.features.scalars["running"] >= text_type.MIN_RUNNING_TEXT_FRACTION
    return sample.kind == Kind.UNSTATED and not is_running_text


def compute_eligible_pair_mask(samples: Sequence[EncodedSample]) -> Mask:
    """Return a mask (n, n) of the pairs that have comparable kinds and pass the quality checks.

    For sorting and clustering only. A reported LR must pass
    `EligibilityPolicy.get_withhold_reasons`.
    """
    kind_indices = np.array([list(Kind).index(sample.kind) for sample in samples])
    is_comparable = np.array(
        [[are_kinds_comparable(kind_a, kind_b) for kind_b in Kind] for kind_a in Kind]
    )
    passes_quality = np.array([get_quality_reason(sample) is None for sample in samples])
    return (
        is_comparable[kind_indices[:, None], kind_indices]
        & passes_quality[:, None]
        & passes_quality
    )


def find_local_similarity(sample_a: EncodedSample, sample_b: EncodedSample) -> tuple[Mask, Mask]:
    """Return, for each sample, a mask of the parts in which the similarity is concentrated.

    A mask is all False if similarity is uniform, or if the sample is confirmed to have a single
    writer.
    """
    cosines = local_similarity.estimate_part_cosines(
        sample_a.features.part_signs, sample_b.features.part_signs
    )
    return (
        local_similarity.find_locally_similar_parts(cosines) & (not sample_a.is_single_writer),
        local_similarity.find_locally_similar_parts(cosines.T) & (not sample_b.is_single_writer),
    )


def find_most_similar_sample(
    questioned: EncodedSample, known: Sequence[EncodedSample]
) -> EncodedSample:
    """Return the sample in `known` with the highest mean part cosine to `questioned`."""
    questioned_signs = questioned.features.part_signs
    if len(known) == 1:
        return known[0]
    return max(
        known,
        key=lambda sample: local_similarity.estimate_part_cosines(
            questioned_signs, sample.features.part_signs
        ).mean(),
    )


def _get_confounder_reason(
    questioned: EncodedSample, known: Sequence[EncodedSample]
) -> Message | None:
    """Return a cause other than the writer that may explain the similarity, or None."""
    nearest_sample = find_most_similar_sample(questioned, known)
    if any(part_mask.any() for part_mask in find_local_similarity(questioned, nearest_sample)):
        return WithholdReason.LOCAL_SIMILARITY.create()
    return None


def are_kinds_comparable(kind_a: Kind, kind_b: Kind) -> bool:
    """Return True if the running-text calibration covers a pair of `kind_a` and `kind_b`."""
    is_uncalibrated = kind_a in UNCALIBRATED_KINDS or kind_b in UNCALIBRATED_KINDS
    return not is_uncalibrated and (
        kind_a == kind_b or kind_a in _STYLE_NEUTRAL_KINDS or kind_b in _STYLE_NEUTRAL_KINDS
    )


def get_kind_mismatch_reason(kind_a: Kind, kind_b: Kind) -> Message | None:
    """Return why a pair of `kind_a` and `kind_b` gets no LR, or None if they are comparable."""
    if are_kinds_comparable(kind_a, kind_b):
        return None
    if Kind.MIXTURE in (kind_a, kind_b):
        return WithholdReason.MIXED_KINDS.create()
    if Kind.SIGNATURE in (kind_a, kind_b):
        return WithholdReason.SIGNATURE_AGAINST_TEXT.create()
    for kind in (kind_a, kind_b):
        if kind in UNCALIBRATED_KINDS:
            return WithholdReason.UNCALIBRATED_KIND.create(kind=kind)
    return WithholdReason.KIND_MISMATCH.create(kind_a=kind_a, kind_b=kind_b)
