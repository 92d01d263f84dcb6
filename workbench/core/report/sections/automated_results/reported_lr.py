"""The likelihood ratios printed in a report, and the error rates that apply to them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from workbench.core.case.cache.feature_cache import encode_samples
from workbench.core.casework.questions import get_existing_samples
from workbench.core.likelihood_ratio.error_rates import MeasuredRates
from workbench.core.likelihood_ratio.results import Ratio
from workbench.core.report.context import ReportContext


@dataclass(frozen=True)
class ReportedLikelihoodRatio:
    """A current likelihood ratio printed in the report."""

    method: str
    sample_ids: tuple[tuple[int, ...], tuple[int, ...]]
    """The ids of the two sets of samples compared. For a search, the questioned set is first."""
    ratio: Ratio
    searched_writer_count: int = 0
    """The number of writers searched; 0 for a pairwise comparison."""

    @property
    def rate_determining_ids(self) -> tuple[int, ...]:
        """The ids of the samples whose amount of writing selects the error rates."""
        return (
            self.sample_ids[0]
            if self.searched_writer_count
            else (*self.sample_ids[0], *self.sample_ids[1])
        )


@dataclass
class ErrorRateCoverage:
    """The samples to which one set of error rates applies."""

    sample_ids: set[int] = field(default_factory=set)
    includes_search: bool = False
    """True if one of the samples was searched against more than one writer."""


def group_by_error_rates(
    context: ReportContext, method_name: str, reported_lrs: Sequence[ReportedLikelihoodRatio]
) -> dict[MeasuredRates | None, ErrorRateCoverage]:
    """Group the samples behind the ratios of `method_name` by their measured error rates.

    The key None holds the samples to which no measured rates apply.
    """
    snapshot, method = context.snapshot, context.get_method(method_name)
    method_lrs = [
        reported_lr
        for reported_lr in reported_lrs
        if reported_lr.method == method_name and reported_lr.ratio.log10 is not None
    ]
    samples = get_existing_samples(
        snapshot,
        dict.fromkeys(
            sample_id
            for reported_lr in method_lrs
            for sample_id in reported_lr.rate_determining_ids
        ),
    )
    encoded_samples = encode_samples(context.case, snapshot, samples, method, context.progress)
    features_by_id = {
        encoded_sample.sample_id: encoded_sample.features for encoded_sample in encoded_samples
    }
    coverage_by_rates: dict[MeasuredRates | None, ErrorRateCoverage] = defaultdict(
        ErrorRateCoverage
    )
    for reported_lr in method_lrs:
        compared_samples = get_existing_samples(snapshot, chain(*reported_lr.sample_ids))
        is_measured = {
            sample.kind for sample in compared_samples
        } & method.kinds <= method.error_rate_kinds
        rates_by_id = {
            sample_id: method.get_error_rates(features_by_id[sample_id], reported_lr.ratio)
            if is_measured
            else None
            for sample_id in reported_lr.rate_determining_ids
        }
        # A pairwise comparison takes the rates of the sample with less writing.
        min_word_counts = {
            sample_id: rates.least_words if rates else -1
            for sample_id, rates in rates_by_id.items()
        }
        for sample_id in (
            sample_id
            for sample_id in rates_by_id
            if min_word_counts[sample_id] == min(min_word_counts.values())
        ):
            coverage_by_rates[rates_by_id[sample_id]].sample_ids.add(sample_id)
            coverage_by_rates[rates_by_id[sample_id]].includes_search |= (
                reported_lr.searched_writer_count > 1
            )
    return coverage_by_rates
