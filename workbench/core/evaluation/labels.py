"""Display labels of the metrics of a search trial and of a verification trial."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class MetricLabel(NamedTuple):
    title: str
    denominator: str = ""
    """Population of which the metric is a fraction; empty if it is not a rate."""
    qualifier: str = ""
    """Suffix of `title` in a table that has no column for `denominator`."""


@dataclass(frozen=True)
class TrialLabels:
    """The texts in which the two kinds of trial differ."""

    metrics: Mapping[str, MetricLabel]
    pair_noun: str
    band_heading: str
    query_count_heading: str
    summaries: tuple[str, ...]
    """Sentences with metric names as fields. One is omitted if a metric is undefined."""


_ENROLLED = "samples of enrolled writers"
_UNENROLLED = "samples of writers not enrolled"
_SAME_WRITER = "same-writer pairs", " (same-writer)"
_DIFFERENT_WRITER = "different-writer pairs", " (different-writer)"
_GENUINE, _SIMULATED = "genuine signatures", "simulations"

SEARCH_LABELS = TrialLabels(
    {
        "top1": MetricLabel("Top-1: the writer comes first", _ENROLLED),
        "top5": MetricLabel("Top-5: among the first five", _ENROLLED),
        "mean_average_precision": MetricLabel("Mean average precision"),
        "right_candidate": MetricLabel("Right candidate", _ENROLLED),
        "wrong_candidate": MetricLabel("Wrong candidate", _ENROLLED),
        "enrolled_none": MetricLabel("Wrongly “none of these”", _ENROLLED),
        "stranger_candidate": MetricLabel("A stranger gets a candidate", _UNENROLLED),
        "stranger_none": MetricLabel("A stranger gets “none of these”", _UNENROLLED),
        "cllr": MetricLabel("Cllr"),
        "cllr_min": MetricLabel("Cllr at its minimum"),
        "eer": MetricLabel("Equal error rate of ratios"),
        "eer_of_scores": MetricLabel("Equal error rate of scores"),
        "same_misleading": MetricLabel("Misleading: ratio under 1", *_SAME_WRITER),
        "same_strongly_misleading": MetricLabel("Misleading: 1/100 or less", *_SAME_WRITER),
        "different_misleading": MetricLabel("Misleading: ratio over 1", *_DIFFERENT_WRITER),
        "different_reaching_10": MetricLabel("Misleading: 10 or more", *_DIFFERENT_WRITER),
        "different_strongly_misleading": MetricLabel("Misleading: 100 or more", *_DIFFERENT_WRITER),
        "same_reaching_10": MetricLabel("Ratio of 10 or more", *_SAME_WRITER),
        "withheld": MetricLabel("Ratio withheld", "pairs"),
    },
    pair_noun="pair",
    band_heading="Questioned writing",
    query_count_heading="Searches made",
    summaries=(
        "The true writer came first in {top1} searches.",
        "Writing by one person got a ratio of 10 or more in {same_reaching_10} comparisons, and "
        "writing by two people got 100 or more in {different_strongly_misleading}.",
    ),
)
VERIFICATION_LABELS = TrialLabels(
    {
        "eer_of_scores": MetricLabel("Equal error rate, one threshold for all"),
        "eer_by_writer": MetricLabel("Equal error rate, a threshold for each person"),
        "eer": MetricLabel("Equal error rate of ratios"),
        "cllr": MetricLabel("Cllr"),
        "cllr_min": MetricLabel("Cllr at its minimum"),
        "different_misleading": MetricLabel("A simulation gets a ratio over 1", _SIMULATED),
        "different_strongly_misleading": MetricLabel("A simulation gets 100 or more", _SIMULATED),
        "same_misleading": MetricLabel("A genuine signature gets a ratio under 1", _GENUINE),
        "same_strongly_misleading": MetricLabel("A genuine signature gets 1/100 or less", _GENUINE),
        "same_reaching_10": MetricLabel("A genuine signature gets 10 or more", _GENUINE),
        "disguised_under_1": MetricLabel(
            "A disguised signature gets a ratio under 1", "disguised signatures"
        ),
        "withheld": MetricLabel("Ratio withheld", "signatures"),
    },
    pair_noun="signature",
    band_heading="Known signatures",
    query_count_heading="Signatures weighed",
    summaries=(
        "{same_reaching_10} genuine signatures got a ratio of 10 or more.",
        "{different_strongly_misleading} simulations got 100 or more.",
        "{disguised_under_1} disguised signatures got a ratio under 1, as simulations do.",
    ),
)
