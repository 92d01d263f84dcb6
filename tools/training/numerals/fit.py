"""Fit the numerals method, and write resources/numerals/model.npz.

Usage: `python -m tools.training.numerals.fit DATA`

DATA holds digits/ (NIST) and sittings/ (CSAFE), of which only the `fit` writers are read. Each
digit's PLDA is fitted on both. The calibration and its bounds come from cross-validated pairs of
London Letters from different sittings.
"""

import csv
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.linalg import eigh
from sklearn.linear_model import LogisticRegression

from tools.page_cache import load_page_layout
from workbench.core.identification.methods.numerals.digits import compute_descriptor, cut_digits
from workbench.core.identification.methods.numerals.model import (
    DIGIT_COUNT,
    MODEL_PATH,
    DigitMeans,
    NumeralsModel,
    build_calibration_terms,
    compute_digit_log_lrs,
)
from workbench.core.identification.methods.numerals.plda import Plda
from workbench.core.likelihood_ratio.bounds import Evidence, find_bound
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.parallel import ignore_progress, parallel_map

_NIST_EXAMPLES_PER_DIGIT = 5
# Chosen by cross-validation on CSAFE's fit writers: the dimensions after PCA and after PLDA, and
# the weight of CSAFE's covariances against NIST's, which lack the variation between sittings.
_PCA_SIZE, _PLDA_SIZE, _CSAFE_WEIGHT = 60, 40, 0.15
_FOLD_COUNT = 3
# Each pair of pages is also compared on this many random subsets of its digits.
_SUBSET_COUNT = 4


@dataclass(frozen=True, eq=False)
class DigitTable:
    """One row per written digit."""

    descriptors: Array
    values: Array
    writers: Array
    pages: Array

    def __getitem__(self, mask: Mask) -> DigitTable:
        return DigitTable(*(column[mask] for column in vars(self).values()))


def load_nist_digits(path: Path) -> DigitTable:
    with np.load(path) as archive:
        images, values, writers = (
            archive[name][~archive["is_test"]] for name in ("images", "digit", "writer")
        )
    indices = np.concatenate(
        [
            np.flatnonzero((writers == writer) & (values == value))[:_NIST_EXAMPLES_PER_DIGIT]
            for writer in np.unique(writers)
            for value in range(DIGIT_COUNT)
        ]
    )
    descriptors = np.array([compute_descriptor(image) for image in images[indices]])
    return DigitTable(descriptors, values[indices], writers[indices], writers[indices])


def load_csafe_digits(directory: Path) -> DigitTable:
    """Return the digits that the program cuts from the first London Letter of each sitting."""
    paths: dict[tuple[str, str], Path] = {}
    with (directory / "pages.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            if (row["split"], row["prompt"]) == ("fit", "LND"):
                paths.setdefault((row["writer"], row["sitting"]), directory / row["file"])
    pages = parallel_map(_describe_page, paths.values(), len(paths), ignore_progress)
    rows = [
        (descriptor, value, int(writer.removeprefix("w")), page_index)
        for page_index, ((writer, _), page) in enumerate(zip(paths, pages, strict=True))
        for descriptor, value in page
    ]
    return DigitTable(*map(np.array, zip(*rows, strict=True)))


def _describe_page(path: Path) -> list[tuple[Array, int]]:
    digits = cut_digits([load_page_layout(path)])
    return [(compute_descriptor(digit.ink), digit.value) for digit in digits]


def fit_plda(nist: DigitTable, csafe: DigitTable) -> Plda:
    """Fit one digit's model in closed form. It is centred on CSAFE, the reference population."""
    basis = np.linalg.eigh(np.cov(nist.descriptors.T))[1][:, -_PCA_SIZE:]
    within, between = np.average(
        [
            _estimate_covariances(table.descriptors @ basis, table.writers)
            for table in (nist, csafe)
        ],
        axis=0,
        weights=(1 - _CSAFE_WEIGHT, _CSAFE_WEIGHT),
    )
    variances, directions = eigh(between, within)
    mean, projection = csafe.descriptors.mean(axis=0), basis @ directions[:, -_PLDA_SIZE:]
    # Nuisance attribute projection of what NIST's digits share, mainly a coarse resolution. Without
    # it, two NIST writers get an LR above 1 in over a third of pairs.
    nuisance = (nist.descriptors.mean(axis=0) - mean) @ projection
    projection -= np.outer(projection @ nuisance, nuisance) / (nuisance @ nuisance)
    return Plda(mean, projection, variances[-_PLDA_SIZE:].clip(0))


def _estimate_covariances(vectors: Array, writers: Array) -> tuple[Array, Array]:
    """Return the covariance within writers and the covariance between them."""
    membership = writers == np.unique(writers)[:, None]
    means = membership @ vectors / membership.sum(axis=1, keepdims=True)
    residuals = vectors - means[membership.argmax(axis=0)]
    within = residuals.T @ residuals / (len(vectors) - len(means))
    return within, np.cov(vectors.T) - within


def fit_pldas(nist: DigitTable, csafe: DigitTable) -> list[Plda]:
    return [
        fit_plda(nist[nist.values == value], csafe[csafe.values == value])
        for value in range(DIGIT_COUNT)
    ]


def compare_pages(pldas: Sequence[Plda], table: DigitTable) -> tuple[Array, Mask, Array]:
    """Return the digits' log LRs, the shared digits and both writers, for each pair of pages."""
    embeddings = np.array(
        [
            pldas[value].project(row)
            for value, row in zip(table.values, table.descriptors, strict=True)
        ]
    )
    pages, first_rows = np.unique(table.pages, return_index=True)
    masks = table.pages == pages[:, None]
    means = DigitMeans.stack(
        [DigitMeans.from_embeddings(table.values[mask], embeddings[mask]) for mask in masks]
    )
    pairs = np.array(np.triu_indices(len(pages), 1))
    sides = (DigitMeans(means.means[indices], means.counts[indices]) for indices in pairs)
    return *compute_digit_log_lrs(pldas, *sides), np.sort(table.writers[first_rows][pairs].T)


def fit_model(nist: DigitTable, csafe: DigitTable) -> NumeralsModel:
    writers, writer_indices = np.unique(csafe.writers, return_inverse=True)
    folds = [
        compare_pages(fit_pldas(nist, csafe[~is_held_out]), csafe[is_held_out])
        for is_held_out in writer_indices % _FOLD_COUNT == np.arange(_FOLD_COUNT)[:, None]
    ]
    log_lrs, is_shared, pairs = (
        np.concatenate(arrays * (1 + _SUBSET_COUNT)) for arrays in zip(*folds, strict=True)
    )
    rng, full_count = np.random.default_rng(0), len(pairs) // (1 + _SUBSET_COUNT)
    subsets = is_shared[full_count:]
    subsets &= rng.random(subsets.shape) < rng.random((len(subsets), 1))
    predictors = build_calibration_terms(log_lrs, is_shared).sum(axis=1)
    is_same_writer = pairs[:, 0] == pairs[:, 1]
    regression = LogisticRegression(fit_intercept=False, class_weight="balanced")
    coefficients = (regression.fit(predictors, is_same_writer).coef_[0] / np.log(10)).round(4)
    return NumeralsModel(
        f"CSAFE Handwriting Database, numerals ({len(writers)} writers)",
        fit_pldas(nist, csafe),
        coefficients,
        fit_bounds(predictors @ coefficients, is_shared.sum(axis=1), pairs),
    )


def fit_bounds(log10_lrs: Array, digit_counts: Array, pairs: Array) -> Array:
    """Return both bounds by the number of shared digits. More digits never narrow them."""

    def select_evidence(mask: Mask) -> Evidence:
        weights = np.full(mask.sum(), 1 / mask.sum())
        return Evidence(log10_lrs[mask], weights, len(np.unique(pairs[mask], axis=0)))

    is_same_writer, magnitudes = pairs[:, 0] == pairs[:, 1], [(0.0, 0.0)]
    for digit_count in range(1, DIGIT_COUNT + 1):
        same, different = (
            select_evidence(mask & (digit_counts == digit_count))
            for mask in (is_same_writer, ~is_same_writer)
        )
        magnitudes.append(
            (find_bound(different.invert(), same.invert()), find_bound(same, different))
        )
    return (np.maximum.accumulate(magnitudes) * (-1, 1)).round(2)


def main() -> None:
    data_directory = Path(sys.argv[1])
    model = fit_model(
        load_nist_digits(data_directory / "digits" / "nist.npz"),
        load_csafe_digits(data_directory / "sittings"),
    )
    MODEL_PATH.write_bytes(model.to_bytes())
    print("coefficients", model.coefficients, "bounds", model.bounds.T, sep="\n")


if __name__ == "__main__":
    main()
