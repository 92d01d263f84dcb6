"""Decision rule from a questioned sample's LRs to candidate, none or inconclusive."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.embedding.text_amount import MIN_QUESTIONED_WORD_COUNT
from workbench.core.likelihood_ratio.inference import LikelihoodRatioResult
from workbench.core.likelihood_ratio.reference_population import MIN_REFERENCE_WRITER_COUNT
from workbench.core.likelihood_ratio.results import Outcome
from workbench.core.messages.base import Message
from workbench.core.messages.notes import DecisionNote

# An impostor reaches an LR of T against one writer with probability at most 1/T. With this
# increment per searched writer, a search names an impostor at most once in five, and far less often
# in trials. The base raises the threshold for a single writer to moderately strong support.
_THRESHOLD_LR_PER_WRITER, _THRESHOLD_BASE_LR = 5, 95
# The outcome "none" requires every LR to be at most the first value, and their mean at most the
# second.
_MAX_LR_FOR_NONE, _MAX_MEAN_LR_FOR_NONE = 2, 0.5
# Fraction of writers that may lack an LR, so that one poor page does not block a large search.
_MAX_WITHHELD_FRACTION = 0.1
# The script classifier is too unsure of related scripts to lift their LRs much, so "none" needs
# positive evidence of one script. On the fit writers, English against Greek exceeded this nearly
# always, and English against English one time in eight.
_MAX_SCRIPT_MISMATCH_FOR_NONE = 0.005

STYLE_MISMATCH_MESSAGE = (
    "A ratio gives little or no support for different writers where the two samples may be in "
    "unlike styles or scripts, such as hand printing and cursive, as one person's can differ "
    "entirely."
)


@dataclass(frozen=True)
class Decision:
    """An outcome with its supported writer and the notes that must accompany it."""

    outcome: Outcome
    supported_writer: str | None
    notes: tuple[Message, ...]


def compute_candidate_threshold(searched_writer_count: int) -> float:
    """Return the log10 LR needed to name a writer, rounded as printed (two significant digits)."""
    return float(
        np.log10(
            float(f"{_THRESHOLD_BASE_LR + _THRESHOLD_LR_PER_WRITER * searched_writer_count:.2g}")
        )
    )


def decide_outcome(
    writers: Sequence[str],
    top_index: int,
    lr_result: LikelihoodRatioResult,
    searched_writer_count: int,
) -> Decision:
    """Decide the outcome; `top_index` is the index in `writers` of the highest score."""
    if np.isnan(lr_result.log10_lrs).all():
        return Decision(Outcome.INCONCLUSIVE, None, ())
    above_threshold_indices = np.flatnonzero(
        lr_result.log10_lrs > compute_candidate_threshold(searched_writer_count)
    ).tolist()
    notes = list(_create_notes(writers, lr_result, searched_writer_count))
    if len(above_threshold_indices) > 1:
        notes.append(
            DecisionNote.SEVERAL_ABOVE_THRESHOLD.create(
                writers=[writers[index] for index in above_threshold_indices]
            )
        )
    if lr_result.word_count < MIN_QUESTIONED_WORD_COUNT:
        notes.append(DecisionNote.TOO_FEW_WORDS.create())
        return Decision(Outcome.INCONCLUSIVE, None, tuple(notes))
    if len(above_threshold_indices) == 1 and above_threshold_indices[0] == top_index:
        return Decision(Outcome.CANDIDATE, writers[top_index], tuple(notes))
    if len(above_threshold_indices) == 1:
        notes.append(
            DecisionNote.SCORE_DISAGREES.create(
                lr_writer=writers[above_threshold_indices[0]], top_writer=writers[top_index]
            )
        )
    if not _supports_none(lr_result, top_index):
        return Decision(Outcome.INCONCLUSIVE, None, tuple(notes))
    if lr_result.script_mismatch_probability > _MAX_SCRIPT_MISMATCH_FOR_NONE:
        notes.append(DecisionNote.SCRIPT_UNCERTAIN.create())
        return Decision(Outcome.INCONCLUSIVE, None, tuple(notes))
    if len(withheld_indices := np.flatnonzero(np.isnan(lr_result.log10_lrs))):
        notes.append(
            DecisionNote.WRITERS_WITHOUT_LR.create(
                writers=[writers[index] for index in withheld_indices]
            )
        )
    return Decision(Outcome.NONE, None, tuple(notes))


def _supports_none(lr_result: LikelihoodRatioResult, top_index: int) -> bool:
    """Return True if the LRs support none of the writers.

    Their mean is the LR for "one of these writers wrote it". A withheld LR counts as 1, and one
    across styles or scripts as at least 1.
    """
    is_withheld = np.isnan(lr_result.log10_lrs)
    if is_withheld[top_index] or is_withheld.mean() > _MAX_WITHHELD_FRACTION:
        return False
    likelihood_ratios = 10 ** np.nan_to_num(lr_result.log10_lrs)
    likelihood_ratios = np.maximum(likelihood_ratios, lr_result.is_style_mismatch)
    return bool(
        likelihood_ratios.max() <= _MAX_LR_FOR_NONE
        and likelihood_ratios.mean() <= _MAX_MEAN_LR_FOR_NONE
    )


def _create_notes(
    writers: Sequence[str], lr_result: LikelihoodRatioResult, searched_writer_count: int
) -> Iterator[Message]:
    threshold = compute_candidate_threshold(searched_writer_count)
    yield DecisionNote.THRESHOLDS.create(
        writer_count=searched_writer_count,
        threshold=threshold,
        max_lr=_MAX_LR_FOR_NONE,
        max_mean_log10_lr=np.log10(_MAX_MEAN_LR_FOR_NONE),
    )
    yield DecisionNote.REFERENCE_POPULATION.create(names=lr_result.population_names)
    if lr_result.missing_writer_count:
        yield DecisionNote.POPULATION_TOO_SMALL.create(missing_count=lr_result.missing_writer_count)
    elif lr_result.is_out_of_domain:
        yield DecisionNote.OUT_OF_DOMAIN.create(required_count=MIN_REFERENCE_WRITER_COUNT)
    if lr_result.max_log10_lr <= threshold:
        yield DecisionNote.THRESHOLD_UNREACHABLE.create(max_log10_lr=lr_result.max_log10_lr)
    if lr_result.is_style_mismatch.any():
        yield DecisionNote.STYLE_MISMATCH.create(
            writers=[writers[index] for index in np.flatnonzero(lr_result.is_style_mismatch)]
        )
