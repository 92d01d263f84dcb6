"""Tabulate percentiles of the Features view's measurements over CSAFE's writers.

Usage: `python -m tools.training.fit_reference_ranges DATA/csafe/pages.csv`

Each writer contributes one page, selected by a seeded random draw.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from workbench.core.case.external.standalone_files import analyse_file
from workbench.core.features import reference_ranges
from workbench.core.features.comparison_table import compute_measure_median
from workbench.core.features.extraction import HandwritingFeatures, extract_features
from workbench.core.features.measures import MEASURES
from workbench.core.features.reference_ranges import (
    SINGLE_WORD_KEY,
    TABULATED_LINE_COUNTS,
    ReferenceRanges,
)
from workbench.core.io.manifest import read_manifest
from workbench.core.segmentation.layout import Line
from workbench.core.utils.resources import get_resource_path

DESCRIPTION = (
    "writers of Iowa State University's CSAFE database, copying English on unlined paper "
    "in their own print or cursive"
)
# A page with fewer lines is CSAFE's short phrase prompt.
MIN_LINE_COUNT = 5
SAMPLES_PER_AMOUNT = 8


def select_page_per_writer(manifest, rng):
    """Yield the layout of one full page for each writer who has one."""
    paths_by_writer = defaultdict(list)
    for row in read_manifest(manifest):
        paths_by_writer[row.writer].append(row.path)
    for writer in sorted(paths_by_writer):
        shuffled_paths = rng.permutation(sorted(paths_by_writer[writer]))
        pages = (next(analyse_file(path)).page_layout for path in shuffled_paths)
        if page := next(
            (page_layout for page_layout in pages if len(page_layout.lines) >= MIN_LINE_COUNT), None
        ):
            yield page


def draw_samples(page, rng):
    """Yield `SAMPLES_PER_AMOUNT` samples of single words and of each run length of lines."""
    lines = extract_features([page]).valid_segments
    for line_count in TABULATED_LINE_COUNTS:
        for start in rng.integers(max(len(lines) - line_count, 0) + 1, size=SAMPLES_PER_AMOUNT):
            yield str(line_count), HandwritingFeatures(tuple(lines[start : start + line_count]))
    # Exclude dots and commas, which are not measured as words.
    min_area = np.median([word.area for word in page.words]) / 4
    words = [word for word in page.words if word.area >= min_area]
    for index in rng.integers(len(words), size=SAMPLES_PER_AMOUNT):
        yield (
            SINGLE_WORD_KEY,
            extract_features([replace(page, lines=(Line((words[index],)),))], by_word=True),
        )


def main(manifest):
    rng, writer_count = np.random.default_rng(0), 0
    values = defaultdict(lambda: defaultdict(list))
    for page in select_page_per_writer(manifest, rng):
        writer_count += 1
        for amount, sample in draw_samples(page, rng):
            for measure in MEASURES:
                if (value := compute_measure_median(measure, sample)) is not None:
                    values[amount][measure.key].append(value)
    percentile_levels = np.arange(100) + 0.5
    percentiles = {
        amount: {
            key: tuple(
                np.percentile(measured_values, percentile_levels, method="inverted_cdf").tolist()
            )
            for key, measured_values in measures.items()
        }
        for amount, measures in values.items()
    }
    encoded = msgspec.json.encode(ReferenceRanges(writer_count, DESCRIPTION, percentiles))
    get_resource_path(reference_ranges.RESOURCE_NAME).write_bytes(
        encoded.replace(b"],", b"],\n") + b"\n"
    )
    print(f"Tabulated {writer_count} writers.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
