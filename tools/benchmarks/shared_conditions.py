"""Likelihood ratios when both samples share a paper, form, copier or camera.

python -m tools.benchmarks.shared_conditions [MANIFEST] [--writers N] [--only CONDITION ...]
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from tools.benchmarks.conditions import CONDITIONS, HELD_OUT_CONDITIONS, soften_binary_page
from tools.benchmarks.segmentation import DATA_DIRECTORY
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.registry import DEFAULT_METHOD_NAME, create_method
from workbench.core.io.manifest import ManifestRow, read_manifest
from workbench.core.utils.parallel import ignore_progress, parallel_map

METHOD = create_method(DEFAULT_METHOD_NAME)


def describe_under_condition(condition: str, row: ManifestRow) -> SampleFeatures | None:
    page = soften_binary_page(cv2.imread(str(row.path), cv2.IMREAD_GRAYSCALE))
    page_layout = analyse_page(
        CONDITIONS[condition](page, np.random.default_rng(row.line_number))
    ).page_layout
    return METHOD.extract_features([page_layout]) if page_layout.lines else None


def compute_pairwise_lrs(
    sample_features: Sequence[SampleFeatures | None],
) -> tuple[np.ndarray, Counter[str]]:
    """Return the matrix of log10 LRs (NaN if withheld) and the count of each withhold reason."""
    samples = [
        EncodedSample(index, str(index), features, str(index))
        for index, features in enumerate(sample_features)
        if features
    ]
    log10_lrs, reasons = np.full((len(sample_features),) * 2, np.nan), Counter[str]()
    for ranking in METHOD.rank_writers(IdentificationInput(samples, samples)) if samples else ():
        for candidate in ranking.candidates:
            if int(candidate.writer) > ranking.sample and candidate.ratio.withheld:
                reasons[candidate.ratio.withheld] += 1
            log10_lrs[ranking.sample, int(candidate.writer)] = candidate.ratio.log10
    return log10_lrs, reasons


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "manifest", nargs="?", type=Path, default=DATA_DIRECTORY / "trials/peer-pairs.csv"
    )
    parser.add_argument("--only", nargs="+", choices=CONDITIONS, default=list(CONDITIONS))
    parser.add_argument("--writers", type=int, help="use only the first so many writers")
    options = parser.parse_args()
    rows = read_manifest(options.manifest)
    selected_writers = list(dict.fromkeys(row.writer for row in rows))[: options.writers]
    rows = [row for row in rows if row.writer in selected_writers]
    writers = np.array([row.writer for row in rows])
    is_same_writer = np.triu(writers[:, None] == writers, 1)
    is_different_writer = np.triu(writers[:, None] != writers)
    print(
        f"{is_same_writer.sum()} pairs by one writer and {is_different_writer.sum():,} by two. * "
        f"was not trained on."
    )
    print(
        f"{'':20}two reach 10  two reach 100  one reaches 10  one gets 1/10  withheld, and "
        f"mostly why"
    )
    support_rates = []
    for name in options.only:
        sample_features = parallel_map(
            partial(describe_under_condition, name), rows, len(rows), ignore_progress
        )
        log10_lrs, reasons = compute_pairwise_lrs(list(sample_features))
        support_rates.append((log10_lrs[is_same_writer] >= 1).mean())
        print(
            f"{name + '*' * (name in HELD_OUT_CONDITIONS):20}"
            f"{(log10_lrs[is_different_writer] >= 1).mean():12.2%}"
            f"{(log10_lrs[is_different_writer] >= 2).mean():15.2%}"
            f"{support_rates[-1]:16.0%}{(log10_lrs[is_same_writer] <= -1).mean():15.0%}"
            f"{np.isnan(log10_lrs[is_same_writer | is_different_writer]).mean():10.0%}",
            *(reason[:60] for reason, _ in reasons.most_common(1)),
            flush=True,
        )
    print(f"Over all, {np.mean(support_rates):.1%} of pairs by one writer reach 10.")


if __name__ == "__main__":
    main()
