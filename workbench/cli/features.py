"""Command that prints the Features view's measurements for a standalone file."""

__lazy_modules__ = [
    "workbench.core.case.external.standalone_files",
    "workbench.core.errors",
    "workbench.core.examination.reference_applicability",
    "workbench.core.features",
    "workbench.core.features.extraction",
    "workbench.core.features.word_features",
    "workbench.core.segmentation.layout",
]

from pathlib import Path

import click

from workbench.cli.check import kind_option
from workbench.cli.output import PATH_TYPE, json_option, print_json, print_table, show_progress
from workbench.cli.passwords import unlock_files
from workbench.core.case.external.standalone_files import analyse_file
from workbench.core.errors import WorkbenchError
from workbench.core.examination.reference_applicability import (
    ReferenceApplicability,
    get_inapplicable_reason,
)
from workbench.core.features import comparison_table
from workbench.core.features.extraction import (
    HandwritingFeatures,
    extract_features,
    select_line_or_word,
)
from workbench.core.features.word_features import compute_word_features
from workbench.core.segmentation.layout import PageLayout
from workbench.core.vocabulary import Kind

_POSITIVE_INT = click.IntRange(min=1)


@click.command()
@click.argument("path", metavar="FILE", type=PATH_TYPE)
@click.option("--page", type=_POSITIVE_INT, help="Only this page.")
@click.option("--line", type=_POSITIVE_INT, help="Only this line, of --page or of the first page.")
@click.option("--word", type=_POSITIVE_INT, help="Only this word of --line, from the left.")
@click.option(
    "--known",
    metavar="FILE",
    type=PATH_TYPE,
    multiple=True,
    help="A writer's known writing, for their own range. Repeat it for each file.",
)
@kind_option
@json_option
def features(
    path: Path,
    page: int | None,
    line: int | None,
    word: int | None,
    known: tuple[Path, ...],
    kind: Kind | None,
    as_json: bool,
) -> None:
    """Measure the handwriting of a file, in millimetres and degrees."""
    if word and not line:
        raise click.UsageError("--word needs --line.")
    kind = kind or Kind.UNSTATED
    page_layouts = _load_page_layouts(path, page or (1 if line else None))
    applicability = ReferenceApplicability.from_page_layouts(page_layouts, kind)
    if line:
        page_layouts = [select_line_or_word(page_layouts[0], line - 1, word - 1 if word else None)]
    with show_progress("Measuring") as progress:
        sample_features = extract_features(page_layouts, by_word=bool(word), progress=progress)
        known_file_layouts = [_load_page_layouts(known_path) for known_path in known]
        known_layouts = [layout for file_layouts in known_file_layouts for layout in file_layouts]
        known_features = (
            extract_features(known_layouts, by_word=bool(word), progress=progress)
            if known
            else None
        )
        inapplicable_reason = get_inapplicable_reason(
            [applicability],
            (
                ReferenceApplicability.from_page_layouts(file_layouts, kind)
                for file_layouts in known_file_layouts
            ),
        )
    rows = comparison_table.build_measurement_rows(
        sample_features, known_features, include_population=not inapplicable_reason
    )
    notes = comparison_table.format_table_notes(sample_features, known_features)
    notes += (
        [inapplicable_reason]
        if inapplicable_reason
        else comparison_table.format_population_notes(rows)
    )
    if as_json:
        print_json(
            {
                "measurements": comparison_table.serialize_rows(rows),
                "notes": notes,
                **_serialize_plot_data(sample_features),
            }
        )
        return
    headings, *cells = comparison_table.format_table(rows)
    print_table(headings, cells)
    click.echo("\n".join(["", *notes]))


def _load_page_layouts(path: Path, page_number: int | None = None) -> list[PageLayout]:
    """Return the layouts of the pages with handwriting; `page_number` counts from 1."""
    page_layouts = [page.page_layout for page in analyse_file(path, unlock_files([path]))]
    if page_number and page_number > len(page_layouts):
        raise WorkbenchError(f"{path.name} has no page {page_number}: it has {len(page_layouts)}.")
    nonempty_layouts = [
        layout
        for layout in (page_layouts[page_number - 1 : page_number] if page_number else page_layouts)
        if layout.lines
    ]
    if not nonempty_layouts:
        raise WorkbenchError(f"{path.name}: No handwriting was found.")
    return nonempty_layouts


def _serialize_plot_data(sample_features: HandwritingFeatures) -> dict[str, object]:
    """Return the plot data as JSON-compatible values. Lengths are in working pixels."""
    first_part = sample_features.segments[0]
    plot_data: dict[str, object] = {
        "pixels_per_mm": sample_features.pixels_per_mm,
        "edge_directions": sample_features.direction_histogram.tolist(),
        "edge_hinge": sample_features.hinge_histogram.tolist(),
        "run_lengths": {
            kind: sample_features.compute_run_histogram(kind).tolist()
            for kind in vars(first_part.run_lengths)
        },
        "autocorrelation": sample_features.autocorrelation.tolist(),
        "gsc_cells": sample_features.mean_gsc_features.tolist(),
        "loops": [
            {
                "page": part.page_index + 1,
                "area": loop.area,
                "length": loop.length,
                "width": loop.width,
            }
            for part, loop in sample_features.loops
        ],
    }
    if sample_features.by_word:
        word_svm_features = compute_word_features(first_part.line.ink)
        plot_data["word_svm"] = {
            name: values.tolist() for name, values in word_svm_features.items()
        }
    return plot_data
