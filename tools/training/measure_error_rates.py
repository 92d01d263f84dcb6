"""Evaluate the bundled model, and write the error rates that reports print to resources/.

Usage: `python -m tools.training.measure_error_rates TRIALS`

TRIALS is the directory of the trials' manifests (docs/reference/accuracy.md).
"""

import sys
from pathlib import Path

import msgspec

from workbench.core.evaluation import messages, protocols
from workbench.core.evaluation.aggregation import aggregate_trial
from workbench.core.evaluation.protocols import TrialProtocol
from workbench.core.evaluation.sample_loading import load_trial_samples
from workbench.core.evaluation.trials import TrialOptions, read_trial_rows, run_trial
from workbench.core.identification.base import Method
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.likelihood_ratio.error_rates import (
    ERROR_RATES_FILE,
    MeasuredRates,
    MeasuredTrial,
)
from workbench.core.likelihood_ratio.model_file import load_bundled_model
from workbench.core.vocabulary import Kind

SITTINGS = (
    "the CSAFE Handwriting Database",
    "The known page is from an earlier sitting than the sample",
)
IAM = "the IAM Handwriting Database", "Most kept one pen and wrote in one sitting"
# Trial name, label of its amount of writing, the minimum word count to which it applies, and its
# collection and conditions.
TRIALS = (
    ("iam-word", "one word", 0, IAM),
    ("sittings-phrase", "one sentence", 8, SITTINGS),
    ("sittings-page", "one page", 45, SITTINGS),
)
SEARCH_METRIC_LABELS = {
    "top1": "The true writer is ranked first",
    "wrong_candidate": "The true writer is among those searched, but another is named",
    "stranger_candidate": "The true writer is not among them, and someone is named",
}
LR_METRIC_LABELS = {
    "different_misleading": "Writing by two people gets a ratio over 1",
    "different_strongly_misleading": "Writing by two people gets a ratio of 100 or more",
    "same_misleading": "Writing by one person gets a ratio under 1",
    "same_strongly_misleading": (
        "Writing by one person gets a ratio of 1/100 or less, which the model rules out"
    ),
}
CONDITIONS_TEMPLATE = (
    "{questioned:,} samples by {writers} writers of English from {collection}, whom the program "
    "had never seen, were each searched among one known page of every writer. {circumstances}. "
    "To test for an absent writer, each half was left out in turn. None disguised their hand, "
    "and errors in casework will be more common. In brackets are 95% intervals."
)


def measure_rates(
    manifest: Path, amount: str, min_word_count: float, source: tuple[str, str]
) -> MeasuredRates:
    """Return the default method's rates on the trial in `manifest`."""
    method = DefaultMethod(load_bundled_model())
    manifest_rows = read_trial_rows(manifest, TrialOptions(kind=Kind.RUNNING))
    protocol = protocols.create_manifest_protocol(load_trial_samples(manifest_rows, method))
    return format_measured_rates(protocol, method, amount, min_word_count, source)


def format_measured_rates(
    protocol: TrialProtocol,
    method: Method,
    amount: str,
    min_word_count: float,
    source: tuple[str, str],
) -> MeasuredRates:
    """Run `protocol` with all writers enrolled and with half, and format its rates."""
    closed_set = aggregate_trial(run_trial(amount, protocol, method))
    open_set = aggregate_trial(
        run_trial(amount, protocols.create_open_set_protocol(protocol), method)
    )

    def format_rows(labels: dict[str, str]) -> tuple[tuple[str, str], ...]:
        return tuple(
            (
                label,
                messages.format_metric_with_interval(
                    name, (open_set if "stranger" in name else closed_set).overall
                ),
            )
            for name, label in labels.items()
        )

    conditions = CONDITIONS_TEMPLATE.format(
        questioned=closed_set.overall.query_count,
        writers=closed_set.writer_count,
        collection=source[0],
        circumstances=source[1],
    )
    return MeasuredRates(
        amount,
        min_word_count,
        conditions,
        format_rows(LR_METRIC_LABELS),
        format_rows(SEARCH_METRIC_LABELS),
    )


def main() -> None:
    measured_rates = tuple(
        measure_rates(Path(sys.argv[1], f"{name}.csv"), *band) for name, *band in TRIALS
    )
    text = msgspec.json.encode(MeasuredTrial(load_bundled_model().sha256, measured_rates))
    (Path(__file__).parents[2] / "resources" / ERROR_RATES_FILE).write_bytes(
        msgspec.json.format(text) + b"\n"
    )


if __name__ == "__main__":
    main()
