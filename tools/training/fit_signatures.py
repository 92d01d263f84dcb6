"""Fit the signature calibration and write it to resources/.

Usage: `python -m tools.training.fit_signatures signatures-fit.csv`

Each questioned signature is compared with the first 3, the first 5 and all of its person's known
signatures: once unchanged, and once with another pen, rotated or faxed.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from tools.benchmarks.signature_conditions import CONDITIONS, describe_signature
from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.evaluation.metrics import compute_cllr
from workbench.core.identification.methods.signature.calibration import (
    CALIBRATION_FILE,
    SignatureCalibration,
    compute_regressors,
    get_capped_known_count,
)
from workbench.core.identification.methods.signature.feature_extraction import decode_shape
from workbench.core.identification.methods.signature.method import SignatureMethod
from workbench.core.io.manifest import ManifestRow, read_manifest
from workbench.core.utils.arrays import Array
from workbench.core.vocabulary import Role, SignatureGroundTruth

NAME_TEMPLATE = "the signatures of {} people, with skilled simulations, from CEDAR and SigComp 2011"
_AUGMENTATION_NAMES = ("broad pen", "fine pen", "turned by 15°", "fine fax", "poor fax")
_KNOWN_COUNTS = (3, 5, 10)
_SHRINKAGES = np.arange(0, 2.1, 0.25)
_FOLD_COUNT = 6


@dataclass(frozen=True)
class TrainingExample:
    """Regression inputs and label of one signature comparison."""

    regressors: Array
    known_count: int
    is_genuine: bool
    writer_index: int


def extract_row_features(
    rows: Sequence[ManifestRow],
) -> Iterator[tuple[ManifestRow, SampleFeatures]]:
    """Yield each known signature's features once, and each questioned one's plain and augmented."""
    for index, row in enumerate(rows):
        augmentation_names = [_AUGMENTATION_NAMES[index % len(_AUGMENTATION_NAMES)]] * (
            row.role is Role.QUESTIONED
        )
        for name in ("unchanged", *augmentation_names):
            if features := describe_signature(row, CONDITIONS[name]):
                yield row, features


def generate_examples(
    signatures: Sequence[tuple[ManifestRow, SampleFeatures]],
) -> Iterator[TrainingExample]:
    """Yield the regression inputs of each questioned signature, with and without its size."""
    method = SignatureMethod()
    for writer_index, writer in enumerate(dict.fromkeys(row.writer for row, _ in signatures)):
        writer_signatures = [
            (row, features) for row, features in signatures if row.writer == writer
        ]
        known = [
            EncodedSample(row.line_number, row.document, features)
            for row, features in writer_signatures
            if row.role is Role.KNOWN
        ]
        for known_count in _KNOWN_COUNTS:
            signer = method.create_signer_model(known[:known_count])
            for row, features in writer_signatures:
                if row.role is Role.QUESTIONED and signer.has_enough_samples:
                    match, is_genuine = (
                        signer.matcher.match_shape(decode_shape(features)),
                        row.truth == SignatureGroundTruth.GENUINE,
                    )
                    for size_deviation in (None, signer.compute_size_deviation(features, match)):
                        regressors = compute_regressors(
                            match, signer.matcher.median_dissimilarity, size_deviation
                        )
                        yield TrainingExample(
                            regressors, get_capped_known_count(match), is_genuine, writer_index
                        )


def fit_calibration(examples: Sequence[TrainingExample]) -> SignatureCalibration:
    """Fit the regression, scaled down by its overconfidence on held-out writers."""
    regressors, is_genuine = (
        np.array([example.regressors for example in examples]),
        np.array([example.is_genuine for example in examples]),
    )
    known_counts, folds = (
        np.array([example.known_count for example in examples]),
        np.array([example.writer_index % _FOLD_COUNT for example in examples]),
    )
    # Each (writer, genuine or simulated) group has equal total weight.
    sample_weights = compute_sample_weight(
        "balanced", [2 * example.writer_index + example.is_genuine for example in examples]
    )

    def fit_regression(values: Array, training_mask: Array) -> Array:
        model = LogisticRegression(alpha=0.01, fit_intercept=False, solver="newton-cholesky")
        return model.fit(
            values[training_mask], is_genuine[training_mask], sample_weights[training_mask]
        ).coef_[0]

    def evaluate_shrinkage(shrinkage: float) -> tuple[float, float, Array]:
        shrunk_regressors, held_out_logits = (
            regressors * (1 - shrinkage / known_counts)[:, None],
            np.zeros(len(regressors)),
        )
        for fold in range(_FOLD_COUNT):
            held_out_logits[folds == fold] = shrunk_regressors[folds == fold] @ fit_regression(
                shrunk_regressors, folds != fold
            )
        (scale,) = fit_regression(held_out_logits[:, None], folds >= 0) / np.log(10)
        return (
            compute_cllr(scale * held_out_logits, is_genuine),
            shrinkage,
            scale * fit_regression(shrunk_regressors, folds >= 0),
        )

    cllr_value, shrinkage, weights = min(
        map(evaluate_shrinkage, _SHRINKAGES), key=lambda result: result[0]
    )
    print(f"Cllr on people left out: {cllr_value:.3f}")
    name = NAME_TEMPLATE.format(len({example.writer_index for example in examples}))
    return SignatureCalibration(name, tuple(weights.round(3).tolist()), float(shrinkage))


def save_calibration(calibration: SignatureCalibration) -> None:
    text = msgspec.json.format(msgspec.json.encode(calibration))
    (Path(__file__).parents[2] / "resources" / CALIBRATION_FILE).write_bytes(text + b"\n")


if __name__ == "__main__":
    save_calibration(
        fit_calibration(
            list(generate_examples(list(extract_row_features(read_manifest(Path(sys.argv[1]))))))
        )
    )
