"""The measured error rates that apply to the likelihood ratios in a report."""

from collections.abc import Iterator, Sequence

from workbench.core.case.cache.feature_cache import get_pipeline_version
from workbench.core.casework import questions
from workbench.core.casework.validation import StoredValidation
from workbench.core.likelihood_ratio.error_rates import MeasuredRates
from workbench.core.report.appendix.distributions import build_distribution_plots
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import (
    Block,
    Heading,
    Text,
    create_bullet_list,
    create_table,
)
from workbench.core.report.sections.automated_results import findings
from workbench.core.report.sections.automated_results.reported_lr import (
    ErrorRateCoverage,
    group_by_error_rates,
)
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Kind

_AMOUNT_NOTE = (
    "A sample is given the rates of the largest tested amount of writing that it reaches, by the "
    "program’s measure."
)
_APPLICABILITY_NOTE = (
    "Rates measured on other writing may not hold for this case, and they are the program’s, "
    "not the examiner’s."
)
_GLOSSARY_NOTE = (
    "A ratio is “misleading” where it points the wrong way. Cllr sums up the quality of ratios: 0 "
    "is perfect, and 1 is no better than giving none. The equal error rate is the share of errors "
    "at the threshold where both kinds of error are equally common."
)


def build_error_rates(context: ReportContext) -> Iterator[Block]:
    """Yield the error rates and verbal scales of the methods whose ratios are reported."""
    reported_lrs = [
        reported_lr
        for question in context.questions
        for reported_lr in findings.collect_reported_lrs(context, question)
    ]
    method_names = dict.fromkeys(
        reported_lr.method for reported_lr in reported_lrs if reported_lr.ratio.log10 is not None
    )
    for method_name in method_names:
        coverage_by_rates = {
            rates: coverage
            for rates, coverage in group_by_error_rates(context, method_name, reported_lrs).items()
            if rates
        }
        if coverage_by_rates:
            method_suffix = (
                f" of “{context.get_method(method_name).title}”" if len(method_names) > 1 else ""
            )
            yield Heading(f"Error rates{method_suffix}")
        for rates, coverage in coverage_by_rates.items():
            yield from _build_rates_table(context, rates, coverage)
    yield from build_distribution_plots(context, reported_lrs)
    yield from _build_validation_results(context, list(method_names))
    if scales := context.take_unprinted(
        context.get_method(method_name).statement.verbal_scale for method_name in method_names
    ):
        yield Heading("Ratios in words")
        yield from map(Text, scales)


def _build_rates_table(
    context: ReportContext, rates: MeasuredRates, coverage: ErrorRateCoverage
) -> Iterator[Block]:
    snapshot = context.snapshot
    samples = questions.sort_samples(
        snapshot, questions.get_existing_samples(snapshot, coverage.sample_ids)
    )
    sentences = (f"{condition.rstrip('.')}." for condition in rates.conditions.split(". "))
    depends_on_amount = any(sample.kind != Kind.SIGNATURE for sample in samples)
    conditions_text = " ".join(
        context.take_unprinted([*sentences, _AMOUNT_NOTE * depends_on_amount, _APPLICABILITY_NOTE])
    )
    sample_labels = questions.format_sample_labels(snapshot, samples)
    yield Text(
        f"For {sample_labels}, the rates measured on {rates.amount} apply. {conditions_text}",
        keep=True,
    )
    rows = (*(rates.search_rows if coverage.includes_search else ()), *rates.rows)
    yield create_table((3.3, 1.7), ("How often", "Result"), rows, keep_together=True)


def _build_validation_results(
    context: ReportContext, lr_method_names: Sequence[str]
) -> Iterator[Block]:
    """Yield every validation of each reported method, to preclude selective reporting."""
    all_validations = context.snapshot.get_records(StoredValidation)
    results = (
        result
        for sample in context.questioned_samples
        for result in context.get_latest_results(sample)
    )
    method_names = dict.fromkeys(
        [*lr_method_names, *(result.run.method for result in results if not result.stale_reason)]
    )
    titles_by_version = {
        (method.name, get_pipeline_version(method)): method.title
        for method in map(context.get_method, method_names)
    }
    unique_validations = {
        (
            validation.method,
            validation.version,
            validation.conditions,
            repr(validation.figures),
        ): validation
        for validation in all_validations
    }
    applicable_validations = [
        validation
        for validation in unique_validations.values()
        if (validation.method, validation.version) in titles_by_version
    ]
    for validation in applicable_validations:
        yield Heading(
            f"This laboratory’s test of "
            f"“{titles_by_version[validation.method, validation.version]}”"
        )
        yield Text(f"{validation.conditions} Measured {validation.time}.")
        if cautions := context.take_unprinted(validation.cautions):
            yield create_bullet_list(cautions)
        yield from _build_autosized_table(validation.figures)
        # A single amount would duplicate the overall table.
        if validation.by_amount and len(validation.by_amount[0]) > 2:
            yield from _build_autosized_table(validation.by_amount)
    if applicable_validations:
        yield Text(_GLOSSARY_NOTE, "quiet")
    if len(applicable_validations) < len(all_validations):
        yield Text(
            f"Not shown: "
            f"{format_count(len(all_validations) - len(applicable_validations), 'test')} by the "
            f"laboratory that repeated "
            "another, or concerned a method or version with no current result here.",
            "quiet",
        )


def _build_autosized_table(rows: Sequence[Sequence[str]]) -> Iterator[Block]:
    """Yield a table with `rows[0]` as its header and column widths set by text length."""
    if rows[1:]:
        column_weights = [min(max(*map(len, column), 10), 36) for column in zip(*rows, strict=True)]
        yield create_table(column_weights, rows[0], rows[1:])
