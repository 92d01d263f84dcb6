"""Appendix of measurements and plots per questioned sample and highlighted writer."""

__lazy_modules__ = ["workbench.core.plots.feature_figures", "workbench.core.plots.figure_factory"]

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import opinions
from workbench.core.errors import WorkbenchError
from workbench.core.examination.feature_extraction import (
    FeatureComparison,
    MeasurementInput,
    compute_features,
)
from workbench.core.features.comparison_table import HEADINGS, format_table
from workbench.core.features.measures import MEASURES
from workbench.core.features.scope import MeasurementScope
from workbench.core.plots.feature_figures import draw_comparison_figure
from workbench.core.plots.figure_factory import render_figure
from workbench.core.report.context import ReportContext, ReportSection
from workbench.core.report.document_model import Block, Heading, Picture, Text, create_table
from workbench.core.utils.parallel import threaded_map
from workbench.core.vocabulary import Kind

_COLUMN_WEIGHTS = dict(zip(HEADINGS, (3.2, 1.05, 1, 1.85, 1.85, 1.4, 1.8), strict=True))
_FIGURE_SIZE_INCHES = (8.2, 7)
_FIGURE_HEIGHT_MM = 135
_PLOTS_CAPTION = (
    "Top: how often the edge of the ink bends in each way, in each sample, and their difference "
    "on a fixed scale, whose ends two people's writing typically reaches. "
    "Middle: the directions in which edges run, and each closed loop by length and roundness. "
    "Bottom: level runs of ink and of paper, and the rhythm of the strokes."
)
# Each pair takes half a page. This is also the cache size: without the cache, the live preview
# would measure every pair again after each edit.
_MAX_PAIRS = 12


def build_measurements_appendix(context: ReportContext) -> Iterator[Block]:
    """Yield a table and plots, where enabled, for each questioned sample and writer."""
    snapshot, case = context.snapshot, context.case
    include_tables, include_plots = (
        context.includes_section(ReportSection.FEATURES),
        context.includes_section(ReportSection.PLOTS),
    )
    text_samples = [
        sample for sample in context.questioned_samples if sample.kind != Kind.SIGNATURE
    ]
    all_pairs = [
        (sample, writer)
        for sample in text_samples
        for writer in context.get_highlighted_writers(sample)
    ]
    selected_pairs = all_pairs[:_MAX_PAIRS] if include_tables or include_plots else []
    if not selected_pairs:
        return
    yield Text(
        "Each questioned sample is measured beside any writer whom an opinion or the program "
        "singles out. The measurements describe the writing; they are not the basis of the "
        "likelihood ratio, and agreement in them does not identify a writer."
        + f" The first {_MAX_PAIRS} pairs are printed; the rest can be exported from the case."
        * (len(all_pairs) > len(selected_pairs)),
        keep=True,
    )
    # Two threads overlap the measurement of one pair with the plotting of another.
    pair_results = threaded_map(
        lambda pair: _measure_pair(case, *create_subjects(snapshot, *pair), include_plots),
        selected_pairs,
        context.progress,
    )
    for (sample, writer), pair_result in zip(selected_pairs, pair_results, strict=True):
        yield Heading(
            f"{snapshot.get_label(sample)} beside "
            f"{opinions.format_writer_with_exhibits(snapshot, writer)}"
        )
        if pair_result.rows and include_tables:
            headings, *rows = pair_result.rows
            yield create_table(
                [_COLUMN_WEIGHTS[heading] for heading in headings],
                headings,
                rows,
                keep_together=True,
            )
        if (
            notes := context.take_unprinted_cautions(pair_result.notes)
            if pair_result.rows
            else pair_result.notes
        ):
            yield Text(" ".join(notes), "quiet")
        if pair_result.png:
            alt_text = (
                f"Plots of the features of {snapshot.get_label(sample)} and the known writing"
            )
            caption = " ".join(context.take_unprinted([_PLOTS_CAPTION]))
            yield Picture.fit_to_size(
                pair_result.png, alt_text, height_mm=_FIGURE_HEIGHT_MM, caption=caption
            )
    if include_tables:
        yield Heading("What is measured")
        yield create_table(
            (1, 3.4), (), ((measure.name, measure.description) for measure in MEASURES)
        )


def create_subjects(
    snapshot: CaseSnapshot, sample: Sample, writer: str
) -> tuple[MeasurementInput, MeasurementInput | None]:
    """Return the subjects for `sample` and `writer`; the second is None if `writer` is ""."""
    writer_subject = (
        MeasurementInput.from_writer(snapshot, writer, sample, by_word=False) if writer else None
    )
    return MeasurementInput.from_sample(snapshot, sample, MeasurementScope()), writer_subject


@dataclass(frozen=True)
class _PairResult:
    notes: Sequence[str]
    rows: Sequence[Sequence[str]] = ()
    """Table rows, starting with the header row."""
    png: bytes = b""


@lru_cache(maxsize=_MAX_PAIRS)
def _measure_pair(
    case: Case, sample: MeasurementInput, writer: MeasurementInput | None, include_plots: bool
) -> _PairResult:
    try:
        features = compute_features(case, sample, writer)
    except WorkbenchError as error:
        return _PairResult([str(error)])
    if len(features.results) < 2:
        return _PairResult(features.notes)
    notes = [*features.notes, *features.population_notes]
    return _PairResult(
        notes,
        format_table(features.measurements),
        _render_plots(features) if include_plots else b"",
    )


def _render_plots(features: FeatureComparison) -> bytes:
    # Deferred import: loading matplotlib takes longer than typesetting a report without plots.
    series_list = [replace(series, title=series.role) for series in features.plot_series]
    return render_figure(
        lambda figure: draw_comparison_figure(figure, *series_list), _FIGURE_SIZE_INCHES, ".png"
    )
