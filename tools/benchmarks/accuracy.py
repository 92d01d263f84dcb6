"""Print the default method's metrics as rows of the tables in docs/reference/accuracy.md.

python -m tools.benchmarks.accuracy [--trials DIR] [PART ...]
"""

import argparse
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
from PIL import Image

from tests.helpers import clutter
from tools.benchmarks.segmentation import DATA_DIRECTORY
from workbench.core.embedding.samples import EncodedSample
from workbench.core.evaluation import messages, protocols
from workbench.core.evaluation.aggregation import aggregate_trial
from workbench.core.evaluation.protocols import TrialProtocol, TrialRound
from workbench.core.evaluation.sample_loading import load_trial_samples
from workbench.core.evaluation.trials import run_trial
from workbench.core.identification.registry import create_method
from workbench.core.io.manifest import read_manifest
from workbench.core.io.scan import Scan
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ignore_progress, parallel_map
from workbench.core.vocabulary import Kind, Role

METHOD = create_method("default")
LR_METRICS = (
    *("top1", "cllr", "cllr_min", "right_candidate", "same_reaching_10"),
    *("different_reaching_10", "different_strongly_misleading", "withheld"),
)
LATIN_TRIALS = (
    *("sittings-page", "sittings-phrase", "cremma"),
    *("iam-page", "iam-line", "iam-word", "peer-pairs", "ruled"),
)


def resize_page(page, scale, dpi):
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    return Scan(cv2.resize(page, None, fx=scale, fy=scale, interpolation=interpolation), (dpi, dpi))


FELT_PEN_KERNEL = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))
CONDITIONS = {
    "felt pen": lambda page: Scan(cv2.erode(page, FELT_PEN_KERNEL), (300, 300)),
    "fax at 204 × 98 dpi": partial(clutter.simulate_fax, vertical_dpi=98),
    "half the resolution": partial(resize_page, scale=0.5, dpi=150),
    "ruled paper": partial(clutter.add_clutter, kind="black rules"),
}


def write_degraded_page(directory, condition, path):
    page = cv2.GaussianBlur(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), (0, 0), 0.6)
    scan = CONDITIONS[condition](page)
    Image.fromarray(scan.pixels).save(directory / path.name, dpi=scan.tagged_dpi, compress_level=1)
    return np.divide(scan.pixels.shape, page.shape)[::-1]


def describe_degraded_rows(rows, condition):
    paths = list(dict.fromkeys(row.path for row in rows))
    with TemporaryDirectory() as temporary_directory:
        task = partial(write_degraded_page, Path(temporary_directory), condition)
        scales = dict(
            zip(paths, parallel_map(task, paths, len(paths), ignore_progress), strict=True)
        )

        def relocate_row(row):
            box = row.box and Box.from_points(np.array(row.box.corners) * scales[row.path])
            return replace(row, path=Path(temporary_directory) / row.path.name, box=box)

        return load_trial_samples([relocate_row(row) for row in rows], METHOD)


@cache
def load_samples(manifest):
    return load_trial_samples(read_manifest(manifest), METHOD)


def mark_as_running_writing(samples):
    """Set the kind of `samples`, as `workbench evaluate --kind "running writing"` does."""
    return [replace(sample, kind=Kind.RUNNING) for sample in samples]


def load_protocol(trials_directory, name):
    return protocols.create_manifest_protocol(
        mark_as_running_writing(load_samples(trials_directory / f"{name}.csv"))
    )


def filter_by_role(samples, role):
    return [sample for sample in samples if sample.role is role]


def create_protocol(known, questioned, unlabeled=()):
    return TrialProtocol("role", "", [TrialRound(known, questioned, unlabeled)])


def replace_unlabeled_pool(protocol, pool):
    """Return `protocol` with `pool` as its unlabeled samples, which get negative IDs."""
    pool = [replace(sample, id=-number) for number, sample in enumerate(pool, 1)]
    return replace(
        protocol,
        rounds=[replace(protocol_round, unlabeled=pool) for protocol_round in protocol.rounds],
    )


def print_metrics_row(name, protocol, *metric_names):
    metrics = aggregate_trial(run_trial(name, protocol, METHOD)).overall
    cells = (
        messages.format_metric_with_interval(metric_name, metrics) for metric_name in metric_names
    )
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def measure_retrieval(trials_directory):
    """Search every fifth paragraph among the other 999, which takes each text in turn."""
    protocol = load_protocol(trials_directory, "icdar2013")
    protocol = replace(protocol, rounds=protocol.rounds[::5])
    print_metrics_row("icdar2013", protocol, "top1", "mean_average_precision")


def measure_folds(trials_directory):
    for name in ("iam-93-by-line", "iam-93-by-page", "ahawp-words"):
        print_metrics_row(name, load_protocol(trials_directory, name), "top1", "top5")


def measure_ratios(trials_directory):
    for name in LATIN_TRIALS:
        print_metrics_row(name, load_protocol(trials_directory, name), *LR_METRICS)
    for name in ("sittings-page", "sittings-phrase", "iam-line"):
        protocol_without_kind = protocols.create_manifest_protocol(
            load_samples(trials_directory / f"{name}.csv")
        )
        print_metrics_row(f"{name}, no kind stated", protocol_without_kind, *LR_METRICS)


def measure_scripts(trials_directory):
    """Measure other scripts, with and without a reference population of their own."""
    cyrillic, khatt = (load_protocol(trials_directory, name) for name in ("cyrillic", "khatt"))
    arabic = mark_as_running_writing(load_samples(trials_directory / "khatt-fit.csv"))
    for name, protocol in {
        "icdar2013-greek": load_protocol(trials_directory, "icdar2013-greek"),
        "cyrillic, no pool": replace_unlabeled_pool(cyrillic, ()),
        "cyrillic, 22 unlabeled writers": cyrillic,
        "khatt, no pool": khatt,
        "khatt, 40 unlabeled writers": replace_unlabeled_pool(khatt, arabic),
        "icdar2013-two-scripts": load_protocol(trials_directory, "icdar2013-two-scripts"),
    }.items():
        print_metrics_row(name, protocol, *LR_METRICS)


def measure_same_words(trials_directory):
    """Measure different-writer pairs of single words, with identical and with different text."""
    manifest = trials_directory / "iam-word.csv"
    texts = [row.text for row in read_manifest(manifest)]
    words = [
        sample
        for sample in filter_by_role(load_samples(manifest), Role.QUESTIONED)
        if sample.features
    ]
    encoded_samples = [
        EncodedSample(sample.id, sample.document, sample.features, kind=Kind.RUNNING)
        for sample in words
    ]
    log10_lrs = np.nan_to_num(METHOD.compare_all_pairs(encoded_samples).log10_lrs)
    text, writer = (
        np.array([texts[sample.id] for sample in words]),
        np.array([sample.writer for sample in words]),
    )
    is_different_writer, is_same_text = np.triu(writer[:, None] != writer), text[:, None] == text
    for name, pair_mask in (
        ("the same word", is_different_writer & is_same_text),
        ("two words", is_different_writer & ~is_same_text),
    ):
        cells = (
            f"{(log10_lrs[pair_mask] > threshold).mean():.2%}" for threshold in (0.3, 0.999, 1.999)
        )
        print(f"| {name} | {pair_mask.sum():,} | {' | '.join(cells)} |", flush=True)


def measure_outcomes(trials_directory):
    metric_names = "right_candidate wrong_candidate enrolled_none stranger_candidate stranger_none"
    for name in ("sittings-page", "sittings-phrase", "iam-line", "icdar2013-two-scripts"):
        print_metrics_row(
            name,
            protocols.create_open_set_protocol(load_protocol(trials_directory, name)),
            *metric_names.split(),
        )


def measure_degraded(trials_directory):
    """Measure lines from every third questioned page, degraded, against clean known pages."""
    rows = filter_by_role(read_manifest(trials_directory / "iam-line.csv"), Role.QUESTIONED)
    pages = set(list(dict.fromkeys(row.path for row in rows))[::3])
    known = filter_by_role(
        mark_as_running_writing(load_samples(trials_directory / "iam-line.csv")), Role.KNOWN
    )
    for condition in CONDITIONS:
        questioned = mark_as_running_writing(
            describe_degraded_rows([row for row in rows if row.path in pages], condition)
        )
        print_metrics_row(
            condition,
            create_protocol(known, questioned),
            "top1",
            "cllr",
            "same_misleading",
            "withheld",
        )


PARTS = {
    part.__name__.removeprefix("measure_"): part
    for part in (
        measure_retrieval,
        measure_folds,
        measure_ratios,
        measure_scripts,
        measure_same_words,
        measure_outcomes,
        measure_degraded,
    )
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--trials", type=Path, default=DATA_DIRECTORY / "trials")
    options = parser.parse_args()
    for name in options.parts:
        print(f"\n{name}")
        PARTS[name](options.trials)


if __name__ == "__main__":
    main()
