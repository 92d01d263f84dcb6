"""Plots of the two distributions behind the strongest likelihood ratios in a report."""

__lazy_modules__ = ["workbench.core.plots.figure_factory"]

from collections.abc import Iterator, Sequence
from functools import partial

from workbench.core.casework import questions
from workbench.core.identification import messages
from workbench.core.plots.figure_factory import render_figure
from workbench.core.plots.likelihood_ratio import DENSITIES_CAPTION, draw_densities
from workbench.core.report.context import ReportContext
from workbench.core.report.document_model import Block, Heading, Picture, Text
from workbench.core.report.sections.automated_results.reported_lr import ReportedLikelihoodRatio

_MAX_PLOT_COUNT = 4
_PLOT_SIZE_INCHES, _PLOT_WIDTH_MM = (5.2, 2.0), 120


def build_distribution_plots(
    context: ReportContext, reported_lrs: Sequence[ReportedLikelihoodRatio]
) -> Iterator[Block]:
    """Yield a plot of the highest ratio of each questioned sample, for the highest few."""
    highest_lrs: dict[tuple[int, ...], ReportedLikelihoodRatio] = {}
    for reported_lr in sorted(reported_lrs, key=lambda lr: -(lr.ratio.log10 or 0)):
        if reported_lr.ratio.densities:
            highest_lrs.setdefault(reported_lr.sample_ids[0], reported_lr)
    if not highest_lrs:
        return
    yield Heading("The distributions behind the ratios")
    selection = f" The {_MAX_PLOT_COUNT} highest are shown." * (len(highest_lrs) > _MAX_PLOT_COUNT)
    yield Text(
        f"Each plot is for a sample’s highest ratio.{selection} {DENSITIES_CAPTION}", keep=True
    )
    snapshot = context.snapshot
    for reported_lr in list(highest_lrs.values())[:_MAX_PLOT_COUNT]:
        assert reported_lr.ratio.densities
        name = " with ".join(
            questions.format_sample_labels(
                snapshot, questions.get_existing_samples(snapshot, ids), 3
            )
            for ids in reported_lr.sample_ids
        )
        draw = partial(draw_densities, reported_lr.ratio.densities)
        caption = f"{name}: likelihood ratio {messages.format_lr_value(reported_lr.ratio)}."
        png = render_figure(draw, _PLOT_SIZE_INCHES, ".png")
        yield Picture.fit_to_size(png, name, _PLOT_WIDTH_MM, caption=caption)
