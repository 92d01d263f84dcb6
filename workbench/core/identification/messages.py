"""Formatting of likelihood ratios and outcomes for the GUI, command line and report."""

import math

from workbench.core.identification.base import Ranking
from workbench.core.likelihood_ratio.results import Outcome, Ratio
from workbench.core.messages.lr_format import compute_rounded_magnitude, format_log10_lr

VERBAL_SCALE = (
    (2, "weak"),
    (10, "moderate"),
    (100, "moderately strong"),
    (1_000, "strong"),
    (10_000, "very strong"),
)
"""(LR threshold, degree of support) pairs; a degree applies above its threshold."""

PROPOSITION_LABELS = ("the same writer", "different writers")
"""Propositions supported by an LR above 1 and by an LR below 1."""

VERBAL_SCALE_MESSAGE = (
    "Verbal scale: a ratio up to 2 supports neither proposition; above 2 the support is weak, "
    "above 10 moderate, above 100 moderately strong, above 1,000 strong and above 10,000 very "
    "strong. A ratio below 1 supports different writers by the same steps (1/2, 1/10 and so on)."
)
LR_MEANING_MESSAGE = (
    "A likelihood ratio says how many times more probable this similarity is if one person wrote "
    "both samples than if two people did. It is not the probability that someone wrote it."
)


def format_lr_value(likelihood_ratio: Ratio) -> str:
    """Format an LR for a table: "350", "at least 7,000", "at most 1/50" or "withheld"."""
    if likelihood_ratio.log10 is None:
        return "withheld"
    if (
        not likelihood_ratio.capped
        or compute_rounded_magnitude(likelihood_ratio.log10) <= VERBAL_SCALE[0][0]
    ):
        return format_log10_lr(likelihood_ratio.log10)
    # Round a bound toward 1 (to one significant digit from 1,000), so that "at least" remains true.
    magnitude = compute_rounded_magnitude(likelihood_ratio.log10)
    magnitude -= magnitude % 10 ** (len(f"{magnitude:.0f}") - 1) if magnitude >= 1000 else 0
    value_text = format_log10_lr(math.copysign(math.log10(magnitude), likelihood_ratio.log10))
    return f"{'at least' if likelihood_ratio.log10 > 0 else 'at most'} {value_text}"


def format_verbal_equivalent(likelihood_ratio: Ratio) -> str:
    """Return text such as "moderate support for the same writer"; empty if withheld."""
    if likelihood_ratio.log10 is None:
        return ""
    exceeded_degrees = [
        degree
        for threshold, degree in VERBAL_SCALE
        if compute_rounded_magnitude(likelihood_ratio.log10) > threshold
    ]
    if not exceeded_degrees:
        return "no support either way"
    return (
        f"{exceeded_degrees[-1]} support for "
        f"{likelihood_ratio.supports or PROPOSITION_LABELS[likelihood_ratio.log10 < 0]}"
    )


def format_lr_message(likelihood_ratio: Ratio) -> str:
    """Format the LR with its verbal equivalent, or with the reason for withholding it."""
    if likelihood_ratio.log10 is None:
        return f"withheld. {likelihood_ratio.withheld or ''}".strip()
    return f"{format_lr_value(likelihood_ratio)} ({format_verbal_equivalent(likelihood_ratio)})"


def format_outcome(ranking: Ranking) -> str:
    """Format the outcome of `ranking` as a sentence; the thresholds are in its notes."""
    lr_by_writer = {candidate.writer: candidate.ratio for candidate in ranking.candidates}
    if ranking.doubt:
        return f"Inconclusive: {ranking.doubt}."
    if ranking.summary:
        return ranking.summary
    if ranking.outcome == Outcome.CANDIDATE and ranking.supported in lr_by_writer:
        return (
            f"Candidate: {ranking.supported} alone is above the threshold. "
            f"Likelihood ratio: {format_lr_message(lr_by_writer[ranking.supported])}."
        )
    if ranking.outcome == Outcome.NONE:
        return "None of these writers: there is no support for any. This is not an elimination."
    if all(likelihood_ratio.log10 is None for likelihood_ratio in lr_by_writer.values()):
        return "Inconclusive: there is no likelihood ratio, and the order alone is not evidence."
    return "Inconclusive: the evidence does not single out one writer, nor speak against them all."
