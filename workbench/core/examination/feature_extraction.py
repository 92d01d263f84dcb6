"""Measure the features of a case's samples and writers, for the GUI and the report."""

__lazy_modules__ = ["workbench.core.plots.features"]

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

from workbench.core.case import runs
from workbench.core.case.cache import page_cache
from workbench.core.case.cache.feature_cache import get_cached_features
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot, Extent
from workbench.core.errors import WorkbenchError
from workbench.core.examination.reference_applicability import (
    ReferenceApplicability,
    get_inapplicable_reason,
    get_reference_method,
)
from workbench.core.features import comparison_table
from workbench.core.features.extraction import (
    HandwritingFeatures,
    SegmentFeatures,
    count_segments,
    extract_features,
    select_line_or_word,
)
from workbench.core.features.scope import MeasurementScope, ScopeLevel
from workbench.core.identification.registry import DEFAULT_METHOD_NAME
from workbench.core.likelihood_ratio.eligibility import are_kinds_comparable
from workbench.core.plots.features import FeatureSeries
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.exports import encode_csv
from workbench.core.utils.parallel import ProgressCallback, ignore_progress
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Kind


@dataclass(frozen=True)
class _PageSource:
    sample_id: int
    state: PageState
    extent: Extent
    kind: Kind
    fingerprint: str
    """The sample's fingerprint; empty if only some of its pages are included."""


@dataclass(frozen=True)
class MeasurementInput:
    """The writing to measure, identified by everything that its measurements depend on."""

    title: str
    sources: tuple[_PageSource, ...]
    by_word: bool = False
    line: int | None = None
    word: int | None = None
    notes: tuple[str, ...] = ()
    """Messages on which samples were included."""

    @staticmethod
    def from_sample(
        snapshot: CaseSnapshot, sample: Sample, scope: MeasurementScope
    ) -> MeasurementInput:
        """Select the part of `sample` given by `scope`."""
        sources, names = _list_page_sources(snapshot, [sample]), [snapshot.get_label(sample)]
        if scope.level is not ScopeLevel.SAMPLE and len(sources) > 1:
            page_sources = (source for source in sources if source.state.page_index == scope.page)
            sources = tuple(replace(source, fingerprint="") for source in page_sources)
            names.append(f"page {scope.page + 1}")
        line, word = scope.line_and_word if scope.is_line_or_word else (None, None)
        names += [
            f"{name} {index + 1}"
            for name, index in (("line", line), ("word", word))
            if index is not None
        ]
        return MeasurementInput(", ".join(names), sources, word is not None, line, word)

    @staticmethod
    def from_writer(
        snapshot: CaseSnapshot, writer: str, target_sample: Sample, *, by_word: bool
    ) -> MeasurementInput:
        """Select the samples of `select_writer_samples`, measured per line or per word."""
        selected_samples, notes = select_writer_samples(snapshot, writer, target_sample), []
        other_count = sum(
            sample.id != target_sample.id for sample in snapshot.writers.get(writer, [])
        )
        if excluded_count := other_count - len(selected_samples):
            notes.append(
                f"Left out as of another kind: {format_count(excluded_count, 'known sample')}."
            )
        elif selected_samples and not _have_comparable_kinds(selected_samples[0], target_sample):
            notes.append("The known writing is of another kind, and one person's kinds can differ.")
        name = snapshot.get_writer_display_name(writer)
        return MeasurementInput(
            name, _list_page_sources(snapshot, selected_samples), by_word, notes=tuple(notes)
        )

    @staticmethod
    def from_comparison_sample(
        snapshot: CaseSnapshot, comparison_sample: Sample, target_sample: Sample, *, by_word: bool
    ) -> MeasurementInput:
        """Select one sample of any role to use instead of a writer's known samples."""
        name = snapshot.get_label(comparison_sample)
        notes = [f"“The writer” stands for whoever wrote {name}."]
        if not _have_comparable_kinds(comparison_sample, target_sample):
            notes.append("That writing is of another kind, and one person's kinds can differ.")
        return MeasurementInput(
            name, _list_page_sources(snapshot, [comparison_sample]), by_word, notes=tuple(notes)
        )


@dataclass(frozen=True, eq=False)
class MeasurementResult:
    """The measurements of one `MeasurementInput`."""

    measurement_input: MeasurementInput
    survey: HandwritingFeatures
    applicability: tuple[ReferenceApplicability, ...]
    """One entry per sample."""

    def get_sample_id(self, part: SegmentFeatures) -> int:
        return self.measurement_input.sources[part.source_index].sample_id

    def list_page_parts(self, sample_id: int, page: int) -> list[SegmentFeatures]:
        parts = self.survey.segments
        return [
            part
            for part in parts
            if part.page_index == page and self.get_sample_id(part) == sample_id
        ]


@dataclass(frozen=True, eq=False)
class FeatureComparison:
    """A sample's feature table, optionally compared with a writer's."""

    results: tuple[MeasurementResult, ...]
    """The sample's result, followed by the writer's if there is one."""
    measurements: list[comparison_table.MeasurementRow]
    notes: list[str]
    """Caveats to show with the measurements."""
    population_notes: list[str]
    """Messages that describe the reference population, or say why none applies."""

    @staticmethod
    def from_results(*results: MeasurementResult) -> FeatureComparison:
        """Tabulate a sample and optionally a writer, with reference ranges if they apply."""
        surveys = [result.survey for result in results]
        reason = get_inapplicable_reason(*(result.applicability for result in results))
        rows = comparison_table.build_measurement_rows(*surveys, include_population=not reason)
        notes = [
            *(note for result in results for note in result.measurement_input.notes),
            *comparison_table.format_table_notes(*surveys),
        ]
        return FeatureComparison(
            results,
            rows,
            notes,
            [reason] if reason else comparison_table.format_population_notes(rows),
        )

    @property
    def title(self) -> str:
        return " against ".join(result.measurement_input.title for result in self.results)

    @property
    def plot_series(self) -> list[FeatureSeries]:
        """The input of the feature plotting functions."""
        # Deferred import: it loads matplotlib, which the table does not need.
        return [
            FeatureSeries(
                result.measurement_input.title,
                result.survey,
                role,
                self.measurements,
                self.population_notes[0],
            )
            for result, role in zip(self.results, ("Sample", "Writer"), strict=False)
        ]

    def to_csv(self) -> bytes:
        """Return the table as CSV, with the sample, writer and population named in each row."""
        titles = {series.role.lower(): series.title for series in self.plot_series}
        population = {"population": self.population_notes[0]}
        rows = [
            titles | row | population for row in comparison_table.serialize_rows(self.measurements)
        ]
        return encode_csv([list(rows[0]), *(list(row.values()) for row in rows)])


def find_top_candidate_sample(case: Case, snapshot: CaseSnapshot, sample: Sample) -> Sample | None:
    """Return a known sample of the supported, or else top-ranked, writer for `sample`.

    Returns None if there is no result, or in blind mode.
    """
    result = runs.get_latest_result(case, snapshot, sample, DEFAULT_METHOD_NAME)
    if not result or not result.ranking.candidates:
        return None
    candidates, supported_writer = result.ranking.candidates, result.ranking.supported
    top_candidate = next(
        (candidate for candidate in candidates if candidate.writer == supported_writer),
        candidates[0],
    )
    known_samples = snapshot.writers.get(top_candidate.writer, [None])
    return snapshot.samples.get(top_candidate.closest or 0) or known_samples[0]


def select_writer_samples(snapshot: CaseSnapshot, writer: str, sample: Sample) -> list[Sample]:
    """Return `writer`'s samples to compare `sample` with, excluding `sample` itself.

    Other kinds are used only if no comparable sample exists: signatures would widen the range of
    running text.
    """
    other_samples = [
        writer_sample
        for writer_sample in snapshot.writers.get(writer, [])
        if writer_sample.id != sample.id
    ]
    return [
        writer_sample
        for writer_sample in other_samples
        if _have_comparable_kinds(writer_sample, sample)
    ] or other_samples


def _have_comparable_kinds(sample_a: Sample, sample_b: Sample) -> bool:
    return sample_a.kind == sample_b.kind or are_kinds_comparable(sample_a.kind, sample_b.kind)


def compute_features(
    case: Case,
    sample_input: MeasurementInput,
    writer_input: MeasurementInput | None,
    cached_results: Sequence[MeasurementResult] = (),
    progress: ProgressCallback = ignore_progress,
) -> FeatureComparison:
    """Measure a sample and optionally a writer, reusing `cached_results`.

    A `WorkbenchError` from measuring the writer is returned as a note.
    """

    def get_or_measure(measurement_input: MeasurementInput) -> MeasurementResult:
        cache_hits = (
            result for result in cached_results if result.measurement_input == measurement_input
        )
        return next(cache_hits, None) or _measure_input(case, measurement_input, progress)

    sample_result = get_or_measure(sample_input)
    try:
        return (
            FeatureComparison.from_results(sample_result, get_or_measure(writer_input))
            if writer_input
            else FeatureComparison.from_results(sample_result)
        )
    except WorkbenchError as error:
        sample_only = FeatureComparison.from_results(sample_result)
        return replace(sample_only, notes=[str(error), *sample_only.notes])


def _list_page_sources(
    snapshot: CaseSnapshot, samples: Sequence[Sample]
) -> tuple[_PageSource, ...]:
    return tuple(
        _PageSource(
            sample.id,
            PageState.from_snapshot(snapshot, sample.document, extent.page_index),
            extent,
            sample.kind,
            snapshot.compute_fingerprint(sample),
        )
        for sample in samples
        for extent in snapshot.get_extents(sample)
    )


def _measure_input(
    case: Case, measurement_input: MeasurementInput, progress: ProgressCallback
) -> MeasurementResult:
    if not measurement_input.sources:
        raise WorkbenchError(f"{measurement_input.title} has no other writing to measure.")
    page_layouts: list[PageLayout] = []
    try:
        for source in measurement_input.sources:
            progress(0, 0)
            page = source.extent.apply(page_cache.load_page_layout(case, source.state))
            page_layouts.append(
                page
                if measurement_input.line is None
                else select_line_or_word(page, measurement_input.line, measurement_input.word)
            )
            count_segments(page_layouts, by_word=measurement_input.by_word)
        measurements = extract_features(
            page_layouts, by_word=measurement_input.by_word, progress=progress
        )
        applicability = []
        for _, sources in groupby(measurement_input.sources, lambda source: source.sample_id):
            progress(0, 0)
            applicability.append(_assess_applicability(case, tuple(sources)))
        return MeasurementResult(measurement_input, measurements, tuple(applicability))
    except WorkbenchError as error:
        raise WorkbenchError(f"{measurement_input.title}: {error}") from error


# Cached because it is requested again for every selected word.
@lru_cache(maxsize=256)
def _assess_applicability(case: Case, sources: tuple[_PageSource, ...]) -> ReferenceApplicability:
    page_layouts = [
        source.extent.apply(page_cache.load_page_layout(case, source.state)) for source in sources
    ]
    first_source = sources[0]
    cached_features = get_cached_features(
        case, get_reference_method(), first_source.sample_id, first_source.fingerprint
    )
    return ReferenceApplicability.from_page_layouts(
        page_layouts, first_source.kind, cached_features
    )
