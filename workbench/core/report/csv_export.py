"""CSV export of results, measurements and the audit log."""

from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter

from workbench.core.case import runs
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework.disclosure import format_audit_log
from workbench.core.errors import WorkbenchError
from workbench.core.examination.feature_extraction import MeasurementResult, compute_features
from workbench.core.features.comparison_table import serialize_rows
from workbench.core.identification import messages
from workbench.core.report.appendix import measurements, results
from workbench.core.report.context import ReportContext, ReportOptions
from workbench.core.utils.exports import encode_csv
from workbench.core.utils.parallel import ProgressCallback, create_stage_progress, ignore_progress

_RESULT_COLUMNS = (
    "run", "time", "method", "version", "sample", "synthetic", "standing", "outcome", "rank",
    "writer", "score", "log10_lr", "capped", "in_words", "withheld", "notes", "votes",
)  # fmt: skip
_MEASUREMENT_COLUMNS = (
    "sample", "synthetic", "writer", "measurement", "unit", "value", "writer_value", "writer_low",
    "writer_high", "position", "meaning", "population_low", "population_high", "others_within",
    "gap", "population",
)  # fmt: skip


def export_results_csv(case: Case, progress: ProgressCallback = ignore_progress) -> bytes:
    """Return a CSV with one row per run, sample and candidate, including the result's status."""
    context = ReportContext(case, case.get_snapshot(), ReportOptions(), progress=progress)
    context.snapshot.visibility.require_results("An export of results")
    if not context.snapshot.get_records(runs.IdentificationRun):
        raise WorkbenchError("There are no results yet. Rank the writers first.")
    return encode_csv(chain([_RESULT_COLUMNS], _iter_result_rows(context)))


def _iter_result_rows(context: ReportContext) -> Iterator[tuple[object, ...]]:
    all_runs = context.snapshot.get_records(runs.IdentificationRun)
    for run_number, run in enumerate(all_runs, 1):
        context.progress(run_number - 1, len(all_runs))
        for sample_id, ranking in runs.load_rankings(context.case, run).items():
            run_snapshot = context.load_snapshot_at(run.as_of)
            row_prefix = (
                run_number,
                run.time,
                run.title,
                run.version,
                results.format_historical_label(context, sample_id, run.as_of),
                _is_synthetic(run_snapshot, sample_id),
                results.format_result_status(context, run, sample_id),
                ranking.outcome.value,
            )
            notes = " ".join(ranking.notes)
            if not ranking.candidates:
                yield (
                    *row_prefix,
                    *[None] * (_RESULT_COLUMNS.index("notes") - len(row_prefix)),
                    notes,
                    None,
                )
            for rank, candidate in enumerate(ranking.candidates, 1):
                ratio = candidate.ratio
                verbal_equivalent = messages.format_verbal_equivalent(ratio)
                lr_cells = ratio.log10, ratio.capped, verbal_equivalent, ratio.withheld
                votes = ranking.votes and ranking.votes.format_vote_count(candidate.writer)
                yield (
                    *row_prefix,
                    rank,
                    candidate.writer,
                    candidate.score,
                    *lr_cells,
                    notes * (rank == 1),
                    votes,
                )


def export_measurements_csv(case: Case, progress: ProgressCallback = ignore_progress) -> bytes:
    """Return a CSV of each questioned sample's measurements, with any highlighted writers'."""
    snapshot = case.get_snapshot()
    # The writers included would disclose the opinions.
    snapshot.visibility.require_opinions("An export of measurements")
    context = ReportContext(case, snapshot, ReportOptions(), progress=progress)
    if not context.questioned_samples:
        raise WorkbenchError("There is no questioned writing to measure.")
    pairs = [
        (sample, writer)
        for sample in context.questioned_samples
        for writer in context.get_highlighted_writers(sample) or [""]
    ]
    rows_by_pair: dict[tuple[Sample, str], list[dict[str, object]]] = {}
    cached_measurements: Sequence[MeasurementResult] = ()
    # Sort by writer, so that each writer's known samples are measured once.
    for sample, writer in sorted(pairs, key=itemgetter(1)):
        try:
            subjects = measurements.create_subjects(snapshot, sample, writer)
            features = compute_features(
                case,
                *subjects,
                cached_measurements,
                create_stage_progress(progress, len(rows_by_pair), len(pairs)),
            )
        except WorkbenchError as error:
            rows_by_pair[sample, writer] = [{"meaning": str(error)}]
            continue
        cached_measurements, population = features.results, features.population_notes[0]
        rows_by_pair[sample, writer] = [
            row | {"measurement": row["name"], "population": population}
            for row in serialize_rows(features.measurements)
        ]
    rows: list[tuple[object, ...]] = [_MEASUREMENT_COLUMNS]
    for sample, writer in pairs:
        row_prefix = (
            snapshot.get_label(sample),
            _is_synthetic(snapshot, sample.id),
            snapshot.get_writer_display_name(writer),
        )
        rows += [
            (*row_prefix, *map(pair_row.get, _MEASUREMENT_COLUMNS[len(row_prefix) :]))
            for pair_row in rows_by_pair[sample, writer]
        ]
    return encode_csv(rows)


def _is_synthetic(snapshot: CaseSnapshot, sample_id: int) -> bool:
    return snapshot.documents[snapshot.samples[sample_id].document].synthetic


def export_audit_log_csv(case: Case, progress: ProgressCallback = ignore_progress) -> bytes:
    """Return a CSV with one row per audit entry."""
    lines = format_audit_log(case, case.get_snapshot())
    headings = ("entry", "time", "who", "what", "topic", "hash")
    return encode_csv([headings, *(tuple(vars(line).values()) for line in lines)])


CSV_EXPORTERS = {
    "results": ("the results", export_results_csv),
    "measurements": ("the measurements", export_measurements_csv),
    "trail": ("the audit trail", export_audit_log_csv),
}
"""Maps a table name to its description for the audit log and its export function."""
