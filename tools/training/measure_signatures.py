"""Evaluate the signature method, and write the error rates that reports print to resources/.

Usage: `python -m tools.training.measure_signatures TRIALS`

TRIALS is the directory of signatures-cedar.csv and the other trials
(docs/user-guide/signatures.md). Each trial's tables are printed as by `workbench evaluate`.
"""

import sys
from pathlib import Path

import msgspec

from workbench.cli.output import print_table
from workbench.core.evaluation import messages, runner
from workbench.core.evaluation.aggregation import ValidationResult
from workbench.core.evaluation.labels import VERIFICATION_LABELS
from workbench.core.evaluation.trials import TrialOptions
from workbench.core.identification.methods.signature.messages import SIGNATURE_RATES_FILE
from workbench.core.identification.methods.signature.method import SignatureMethod
from workbench.core.likelihood_ratio.error_rates import MeasuredRates, MeasuredTrial

TRIALS = ("cedar", "dutch", "bengali", "4nsigcomp")
METRIC_NAMES = (
    "different_misleading",
    "different_strongly_misleading",
    "same_misleading",
    "same_strongly_misleading",
)
CONDITIONS_TEMPLATE = (
    "{questioned:,} genuine and simulated signatures of {people} people, from the CEDAR, SigComp "
    "2011 and BHSig260 collections, were each weighed against 8 or 10 known ones, and against 3. "
    "The program had never seen those people. Each one's signatures probably share a sitting, "
    "so errors in casework will be more common. Of {disguised.of} disguised "
    "signatures of one more person, {disguised.count} got a ratio under 1."
)


def pool_rates(validations: list[ValidationResult]) -> MeasuredRates:
    """Pool the rates of all `validations` but the last, which supplies the disguise count."""
    *pooled_validations, disguise_validation = validations

    def format_pooled_rate(name: str, band: str | None) -> str:
        estimates = [
            (validation.by_band[band] if band else validation.overall).estimates[name]
            for validation in pooled_validations
        ]
        count, total = (
            sum(estimate.count or 0 for estimate in estimates),
            sum(estimate.of or 0 for estimate in estimates),
        )
        return f"{count / total:.1%} ({count:,} of {total:,})"

    rows = tuple(
        (
            f"{VERIFICATION_LABELS.metrics[name].title}, with {known_label} known",
            format_pooled_rate(name, band),
        )
        for known_label, band in (("8 or 10", None), ("3", "3 known"))
        for name in METRIC_NAMES
    )
    conditions = CONDITIONS_TEMPLATE.format(
        questioned=sum(validation.overall.query_count for validation in pooled_validations),
        people=sum(validation.writer_count for validation in pooled_validations),
        disguised=disguise_validation.overall.estimates["disguised_under_1"],
    )
    return MeasuredRates("signatures", 0, conditions, rows)


def main() -> None:
    method, validations = SignatureMethod(), []
    for name in TRIALS:
        manifest = Path(sys.argv[1], f"signatures-{name}.csv")
        validations.append(validation := runner.validate_method(manifest, method, TrialOptions()))
        print(
            messages.format_conditions(validation),
            *messages.format_cautions(validation),
            sep="\n",
        )
        for build_table in (
            messages.build_metrics_table,
            messages.build_bands_table,
        ):
            print_table(build_table(validation)[0], build_table(validation)[1:])
    text = msgspec.json.encode(MeasuredTrial(method.calibration.sha256, (pool_rates(validations),)))
    path = Path(__file__).parents[2] / "resources" / SIGNATURE_RATES_FILE
    path.write_bytes(msgspec.json.format(text) + b"\n")


if __name__ == "__main__":
    main()
