"""Rates at which pages fall within writers' feature ranges, against the reference population's.

python -m tools.benchmarks.feature_ranges DATA/trials/peer-pairs.csv
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from workbench.cli.output import print_table
from workbench.core.evaluation.sample_loading import map_rows
from workbench.core.examination.reference_applicability import ReferenceApplicability
from workbench.core.features.comparison_table import build_measurement_rows
from workbench.core.features.extraction import extract_features
from workbench.core.features.measures import MEASURES
from workbench.core.io.manifest import read_manifest
from workbench.core.vocabulary import Kind


def measure_page(page_layouts):
    """Return a page's features, and whether the population applies to it. Runs in a worker."""
    applicability = ReferenceApplicability.from_page_layouts(page_layouts, Kind.RUNNING)
    return extract_features(page_layouts), not applicability.rejection_reason


def compare_with_ranges(sample, known):
    """Return the measurement table of `sample` with the ranges of `known`."""
    rows = zip(sample, known, strict=True)
    return [
        replace(
            known_row,
            value=sample_row.value,
            population_percentiles=sample_row.population_percentiles,
        )
        for sample_row, known_row in rows
    ]


def print_outside_rates(same_writer_tables, different_writer_tables):
    outside_flags = [
        np.array(
            [
                [row.position != "within" if row.position else np.nan for row in table]
                for table in tables
            ]
        )
        for tables in (same_writer_tables, different_writer_tables)
    ]
    rates = zip(MEASURES, *(np.nanmean(flags, axis=0) for flags in outside_flags), strict=True)
    print_table(
        ("Outside the range", "Own writer", "Another writer"),
        [
            (measure.name, f"{same_writer_rate:.0%}", f"{different_writer_rate:.0%}")
            for measure, same_writer_rate, different_writer_rate in rates
        ],
    )
    for name, tables, flags in zip(
        ("own", "another"),
        (same_writer_tables, different_writer_tables),
        outside_flags,
        strict=True,
    ):
        low, median, high = np.percentile(np.nansum(flags, axis=1), (5, 50, 95))
        far_outside_rate = np.mean([any(row.is_far_outside for row in table) for table in tables])
        print(
            f"{name} writer, {len(tables)} pairs: median {median:g} outside, middle 90% {low:g} to "
            f"{high:g}; far outside on some measure in {far_outside_rate:.0%}"
        )


def print_within_rates(different_writer_tables):
    """Print the reference population's within-range rate beside the rate in this trial."""
    rates_by_category = defaultdict(list)
    for row in (
        row
        for table in different_writer_tables
        for row in table
        if row.position and row.population_fraction_within
    ):
        rates_by_category[row.range_frequency or "neither"].append(
            (row.population_fraction_within, row.position == "within")
        )
    print_table(
        ("A range that is", "Others within, as stated", "In this trial"),
        [
            (category, *(f"{rate:.0%}" for rate in np.mean(rates, axis=0)))
            for category, rates in rates_by_category.items()
        ],
    )


def main(manifest):
    rows = read_manifest(manifest)
    pages = [
        (
            row.writer,
            build_measurement_rows(features, features, include_population=True),
            is_covered,
        )
        for row, (_, (features, is_covered)) in zip(rows, map_rows(rows, measure_page), strict=True)
    ]
    print(
        f"The population covers {sum(is_covered for *_, is_covered in pages)} of {len(pages)} "
        f"samples."
    )
    same_writer_tables, different_writer_tables = [], []
    for writer, page, _ in pages:
        for known_writer, known, _ in pages:
            if known is not page:
                (same_writer_tables if writer == known_writer else different_writer_tables).append(
                    compare_with_ranges(page, known)
                )
    print_outside_rates(same_writer_tables, different_writer_tables)
    print_within_rates(different_writer_tables)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
