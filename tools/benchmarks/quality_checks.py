"""False positive rate of each quality check, and its detection rate for injected errors.

python -m tools.benchmarks.quality_checks [--split NAME] [MANIFEST ...]
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from tools.benchmarks.segmentation import DATA_DIRECTORY
from workbench.core.embedding.samples import EncodedSample
from workbench.core.evaluation.sample_loading import map_rows
from workbench.core.identification.methods.vlad import writer_consistency
from workbench.core.identification.registry import create_method
from workbench.core.io.manifest import read_manifest
from workbench.core.quality import multiple_writers

MAX_MIXED_PAIRS = 50
METHOD = create_method("default")


def print_rate(name, hits):
    hits = list(hits)
    print(f"  {name}: {sum(hits)} of {len(hits)} ({sum(hits) / max(len(hits), 1):.1%})", flush=True)


def describe_layouts(page_layouts):
    return page_layouts, METHOD.extract_features(page_layouts) if page_layouts else None


def has_multiple_writers(features):
    return features.scalars["difference"] > multiple_writers.MAX_SINGLE_WRITER_DISSIMILARITY


def measure_multiple_writers(writers, pages):
    def is_flagged(*page_layouts):
        return has_multiple_writers(METHOD.extract_features(page_layouts))

    def splice_lines(page, donor_page, line_count):
        return replace(
            page,
            lines=page.lines[: max(len(page.lines) - line_count, 2)]
            + donor_page.lines[:line_count],
        )

    print_rate(
        "several hands, falsely", (has_multiple_writers(sample.features) for sample in pages)
    )
    same_writer_pairs = [
        (pages[writer_samples[0]], pages[writer_samples[1]])
        for writer_samples in writers
        if writer_samples[1:]
    ][:MAX_MIXED_PAIRS]
    print_rate(
        "several hands, falsely in two pages", (is_flagged(*pair) for pair in same_writer_pairs)
    )
    different_writer_pairs = [
        (pages[samples_a[0]], pages[samples_b[0]]) for samples_a, samples_b in pairwise(writers)
    ][:MAX_MIXED_PAIRS]
    print_rate("a stranger's page, found", (is_flagged(*pair) for pair in different_writer_pairs))
    for line_count in (1, 3):
        mixed_pages = (splice_lines(*pair, line_count) for pair in different_writer_pairs)
        print_rate(f"a stranger's last {line_count} lines, found", map(is_flagged, mixed_pages))


def measure_known_consistency(writers):
    def find_outliers(samples):
        return writer_consistency.check_writer_consistency(METHOD, samples).apart

    def check_duplicate_writers(enrolled, indices):
        nearest_indices = writer_consistency.find_nearest_writers(METHOD, enrolled, indices)
        for index, nearest_index in zip(indices, nearest_indices, strict=True):
            yield (
                nearest_index,
                writer_consistency.is_probably_same_writer(
                    METHOD, enrolled[index], enrolled[nearest_index], len(enrolled)
                ),
            )

    multi_sample_writers = [writer_samples for writer_samples in writers if writer_samples[1:]]
    print_rate(
        "disagreeing, falsely",
        (
            sample.sample_id in outliers
            for samples in multi_sample_writers
            for outliers in [find_outliers(samples)]
            for sample in samples
        ),
    )
    injected_hits = (
        samples_b[0].sample_id in find_outliers([*samples_a, samples_b[0]])
        for samples_a, samples_b in pairwise(multi_sample_writers)
    )
    print_rate("a stranger's sample, found", injected_hits)
    print_rate(
        "writers alike, falsely",
        (is_duplicate for _, is_duplicate in check_duplicate_writers(writers, range(len(writers)))),
    )
    duplicate_hits = (
        next(
            check_duplicate_writers(
                [
                    writer_samples[:1],
                    writer_samples[1:],
                    *(samples for samples in writers if samples is not writer_samples),
                ],
                [0],
            )
        )
        == (1, True)
        for writer_samples in multi_sample_writers
    )
    print_rate("a writer enrolled twice, found", duplicate_hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "manifests", nargs="*", type=Path, default=[DATA_DIRECTORY / "trials/iam-page.csv"]
    )
    parser.add_argument("--split")
    options = parser.parse_args()
    for manifest in options.manifests:
        rows = [row for row in read_manifest(manifest) if options.split in (None, row.split)]
        pages, writers = {}, defaultdict(list)
        for index, (_, (page_layouts, features)) in enumerate(map_rows(rows, describe_layouts)):
            if page_layouts:
                sample = EncodedSample(index, rows[index].document, features, rows[index].writer)
                pages[sample] = page_layouts[0]
                writers[sample.writer].append(sample)
        print(f"{manifest.name}: {len(pages)} pages, {len(writers)} writers")
        measure_multiple_writers(list(writers.values()), pages)
        measure_known_consistency(list(writers.values()))


if __name__ == "__main__":
    main()
