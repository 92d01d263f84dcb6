"""Likelihood ratios of simulated signatures for the imitated writer when no kind is set.

python -m tools.benchmarks.undeclared_signatures [MANIFEST ...]
"""

import argparse
from pathlib import Path

from tools.benchmarks.segmentation import DATA_DIRECTORY
from workbench.core.embedding.samples import EncodedSample
from workbench.core.evaluation.sample_loading import load_trial_samples
from workbench.core.identification.registry import DEFAULT_METHOD_NAME, create_method
from workbench.core.io.manifest import read_manifest
from workbench.core.likelihood_ratio import eligibility
from workbench.core.vocabulary import Role

TRIALS = [
    DATA_DIRECTORY / f"trials/signatures-{name}.csv"
    for name in ("cedar", "dutch", "bengali", "4nsigcomp")
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifests", nargs="*", type=Path, default=TRIALS)
    method = create_method(DEFAULT_METHOD_NAME)
    for manifest in parser.parse_args().manifests:
        rows = read_manifest(manifest)
        rows = [row for row in rows if row.role == Role.KNOWN or row.truth == "simulated"]
        samples = [sample for sample in load_trial_samples(rows, method) if sample.features]
        known, simulated = (
            [
                EncodedSample(sample.id, sample.document, sample.features, sample.writer)
                for sample in samples
                if sample.role == role
            ]
            for role in (Role.KNOWN, Role.QUESTIONED)
        )
        log10_lrs = [
            method.compare(
                [sample],
                [known_sample for known_sample in known if known_sample.writer == sample.writer],
            ).ratio.log10
            for sample in simulated
        ]
        reported_lrs = [log10_lr for log10_lr in log10_lrs if log10_lr is not None]
        running_writing_count = sum(
            not eligibility.is_kind_uncertain(sample) for sample in simulated
        )
        print(
            f"{manifest.stem}: of {len(simulated)} simulations, {running_writing_count} pass for "
            f"running writing, "
            f"{len(reported_lrs)} get a ratio and "
            f"{sum(log10_lr >= 2 for log10_lr in reported_lrs)} reach 100",
            flush=True,
        )


if __name__ == "__main__":
    main()
