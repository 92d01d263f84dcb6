"""Evaluate the numerals method, and write the error rates that reports print.

Usage: `python -m tools.training.numerals.measure DATA/sittings`

Each `test` writer's first London Letter is known. The digits of the London Letters of later
sittings are questioned, together and as two numbers of four digits.
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from tools.page_cache import load_page_layout
from tools.training.measure_error_rates import format_measured_rates
from workbench.core.evaluation import messages, protocols
from workbench.core.evaluation.aggregation import aggregate_trial
from workbench.core.evaluation.sample_loading import TrialSample
from workbench.core.evaluation.trials import run_trial
from workbench.core.identification.base import Method
from workbench.core.identification.methods.numerals.messages import RATES_PATH
from workbench.core.identification.methods.numerals.model import load_bundled_model
from workbench.core.identification.registry import create_method
from workbench.core.likelihood_ratio.error_rates import MeasuredTrial
from workbench.core.vocabulary import Kind, Role

# Label, minimum number of different digits to which it applies, and each questioned set of digits.
AMOUNTS = (
    ("a number of four digits", 3, ((1, 4, 9, 6), (3, 5, 8, 0))),
    ("about ten digits", 8, (tuple(range(10)),)),
)
SOURCE = (
    "the CSAFE Handwriting Database",
    "The known page holds eleven digits and is from an earlier sitting, which only ten of the "
    "writers have",
)


def load_samples(directory: Path, method: Method) -> list[TrialSample]:
    rows = {}
    with (directory / "pages.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if (row["split"], row["prompt"]) == ("test", "LND"):
                rows.setdefault(row["writer" if row["sitting"] == "01" else "file"], row)
    return [
        TrialSample(
            index,
            row["file"],
            row["document"],
            row["writer"],
            method.extract_features([load_page_layout(directory / row["file"])]),
            word_count=1,
            kind=Kind.RUNNING if row["sitting"] == "01" else Kind.NUMERALS,
            role=Role.KNOWN if row["sitting"] == "01" else Role.QUESTIONED,
        )
        for index, row in enumerate(rows.values())
    ]


def select_digits(sample: TrialSample, digits: tuple[int, ...]) -> TrialSample:
    assert sample.features
    indices = np.flatnonzero(np.isin(sample.features.vectors[:, 0], digits))
    texts = tuple(sample.features.texts[index] for index in indices)
    features = replace(sample.features, vectors=sample.features.vectors[indices], texts=texts)
    return replace(sample, features=features)


def main() -> None:
    method, rates = create_method("numerals"), []
    samples = load_samples(Path(sys.argv[1]), method)
    for amount, min_digit_count, digit_sets in AMOUNTS:
        selected = [sample for sample in samples if sample.role == Role.KNOWN] + [
            select_digits(sample, digits)
            for sample in samples
            for digits in digit_sets
            if sample.role == Role.QUESTIONED
        ]
        protocol = protocols.create_manifest_protocol(
            [replace(sample, id=index) for index, sample in enumerate(selected)]
        )
        rates.append(format_measured_rates(protocol, method, amount, min_digit_count, SOURCE))
        validation = aggregate_trial(run_trial(amount, protocol, method))
        print(amount, *messages.build_metrics_table(validation), sep="\n")
        print(*messages.format_cautions(validation), sep="\n")
    trial = MeasuredTrial(load_bundled_model().sha256, tuple(rates))
    RATES_PATH.write_bytes(msgspec.json.format(msgspec.json.encode(trial)) + b"\n")


if __name__ == "__main__":
    main()
