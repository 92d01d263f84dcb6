"""Pairwise F1 of writer clustering, with the number of writers unknown to the method.

python -m tools.benchmarks.clustering [--split NAME] [MANIFEST ...]
"""

import argparse
from pathlib import Path

import numpy as np

from tools.benchmarks.segmentation import DATA_DIRECTORY
from workbench.core.embedding.samples import EncodedSample
from workbench.core.evaluation.sample_loading import load_trial_samples
from workbench.core.identification import clustering
from workbench.core.identification.registry import create_method
from workbench.core.io.manifest import read_manifest
from workbench.core.vocabulary import Kind

SUBSET_SIZE, SUBSET_COUNT = 8, 200


def count_pair_outcomes(method, samples):
    """Return the numbers of true positive, false positive and false negative pairs."""
    unlabeled = [
        EncodedSample(index, sample.document, sample.features, kind=Kind.RUNNING)
        for index, sample in enumerate(samples)
    ]
    cluster_labels = np.zeros(len(samples))
    for index, group in enumerate(clustering.cluster_samples(method, unlabeled)):
        cluster_labels[list(group.samples)] = index
    writers, pairs = (
        np.array([sample.writer for sample in samples]),
        np.triu_indices(len(samples), 1),
    )
    is_same_writer, is_same_cluster = (
        (labels[:, None] == labels)[pairs] for labels in (writers, cluster_labels)
    )
    return np.array(
        [
            (is_same_writer & is_same_cluster).sum(),
            (~is_same_writer & is_same_cluster).sum(),
            (is_same_writer & ~is_same_cluster).sum(),
        ]
    )


def format_pair_metrics(counts):
    true_positives, false_positives, false_negatives = counts
    return (
        f"F1 "
        f"{2 * true_positives / (2 * true_positives + false_positives + false_negatives):.3f}, "
        f"precision "
        f"{true_positives / max(true_positives + false_positives, 1):.3f}, recall "
        f"{true_positives / (true_positives + false_negatives):.3f} "
        f"of {true_positives + false_negatives:,} same-writer pairs"
    )


def generate_subsets(samples):
    """Yield case-sized random subsets, with up to three samples per writer."""
    rng, writers = np.random.default_rng(0), sorted({sample.writer for sample in samples})
    for _ in range(SUBSET_COUNT):
        subset = []
        for writer in rng.permutation(writers)[:SUBSET_SIZE]:
            writer_samples = [sample for sample in samples if sample.writer == writer]
            subset += [
                writer_samples[index]
                for index in rng.permutation(len(writer_samples))[: rng.integers(1, 4)]
            ]
        yield subset[:SUBSET_SIZE]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "manifests", nargs="*", type=Path, default=[DATA_DIRECTORY / "trials/iam-page.csv"]
    )
    parser.add_argument("--split")
    options, method = parser.parse_args(), create_method("default")
    for manifest in options.manifests:
        rows = [row for row in read_manifest(manifest) if options.split in (None, row.split)]
        samples = [sample for sample in load_trial_samples(rows, method) if sample.features]
        print(
            f"{manifest.name}: {len(samples)} pages, "
            f"{len({sample.writer for sample in samples})} writers"
        )
        print(f"  all at once: {format_pair_metrics(count_pair_outcomes(method, samples))}")
        counts = sum(count_pair_outcomes(method, subset) for subset in generate_subsets(samples))
        print(f"  {SUBSET_COUNT} sets of {SUBSET_SIZE}: {format_pair_metrics(counts)}")


if __name__ == "__main__":
    main()
