"""Calibration on writers whom the encoder has not seen, by penalised maximum likelihood."""

__lazy_modules__ = ["scipy.optimize"]

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, replace
from functools import partial
from itertools import combinations, product

import numpy as np
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from workbench.core.embedding.specimens import Specimen
from workbench.core.errors import WorkbenchError
from workbench.core.likelihood_ratio.bounds import Evidence, find_bound
from workbench.core.likelihood_ratio.calibration import BOUND_KNOTS, Calibration
from workbench.core.likelihood_ratio.crops import EncodedSpecimen, encode_crops
from workbench.core.likelihood_ratio.eligibility import UNCALIBRATED_KINDS, are_kinds_comparable
from workbench.core.likelihood_ratio.mixture import PARAMETER_RANGES, MixtureModel
from workbench.core.likelihood_ratio.model_file import EmbeddingModel
from workbench.core.likelihood_ratio.priors import ScriptReference, compute_pair_conditions
from workbench.core.likelihood_ratio.training_pairs import TrainingPairs, create_training_pairs
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.parallel import ProgressCallback, ignore_progress, parallel_map

# With two documents each. Fewer cannot show how much one writer varies, nor support useful bounds.
MIN_WRITER_COUNT = 10
# More barely change the few parameters, and the number of pairs is quadratic.
_MAX_WRITER_COUNT = 200
_MAX_DOCUMENTS_PER_WRITER = 4
# Pairs of each type that enter the likelihood.
_MAX_FITTED_PAIR_COUNT = 8000
# Pairs with the same text count less, as they mainly serve to fit the two text gains.
_SAME_TEXT_WEIGHT = 0.3
# Independent normal priors on the parameters. They matter only for a calibration on few writers.
_PRIOR_MEANS = MixtureModel(0.04, 0.05, 0.02, 0.03, 0.8, 0.07, 0.04, 0.15, 0.15, 0.1, 0.02)
_PRIOR_STDS = np.array([0.2, 0.025, 0.01, 0.015, 0.15, 0.035, 0.02, 0.075, 0.075, 0.05, 0.01])
# Upper bound at the first knot. Without it, 5% of two writers' pairs of the same one or two words
# reach 10 (CSAFE fit writers).
_MAX_FEW_WORD_LOG10_LR = 0.95


def calibrate_model(
    model: EmbeddingModel,
    specimens: Sequence[Specimen],
    name: str,
    progress: ProgressCallback = ignore_progress,
) -> EmbeddingModel:
    """Return `model` with a new calibration, whose reference population is these writers."""
    selected = _select_specimens(specimens)
    task = partial(encode_crops, model.encoder)
    encoded = list(parallel_map(task, enumerate(selected), len(selected), progress))
    return model.with_calibration(fit_calibration([encoded], name))


def fit_calibration(groups: Sequence[Sequence[EncodedSpecimen]], name: str) -> Calibration:
    """Fit the mixture and its bounds. Only specimens of one group are paired with each other."""
    with threadpool_limits(1):
        pairs = create_training_pairs(groups)
        script_reference = ScriptReference.fit(pairs.page_statistics)
        mixture = _fit_mixture(pairs, script_reference)
        conditions = compute_pair_conditions(script_reference, pairs.samples)
        correlations = pairs.samples.cosines / conditions.attenuation
        log10_lrs = mixture.compute_log10_lrs(correlations, conditions)
    writer_count = len({specimen.writer for group in groups for specimen in group})
    return Calibration(
        f"{name} ({writer_count} writers)",
        mixture,
        script_reference,
        # One misleading writer among one more than these could not have shown.
        round(-math.log10(pairs.count_ids(np.flatnonzero(pairs.is_same_writer)) + 1), 4),
        _fit_upper_bounds(pairs, log10_lrs),
        float(correlations[~pairs.is_same_writer & ~pairs.is_same_text].mean().round(4)),
    )


def _select_specimens(specimens: Sequence[Specimen]) -> list[Specimen]:
    """Return the longest specimen of each document, preferring writers with several documents."""
    documents_by_writer: dict[str, dict[str, Specimen]] = defaultdict(dict)
    for specimen in sorted(specimens, key=_count_ink, reverse=True):
        if specimen.kind not in UNCALIBRATED_KINDS and _count_ink(specimen):
            documents_by_writer[specimen.writer].setdefault(specimen.document, specimen)
    writers = [
        list(documents.values())[:_MAX_DOCUMENTS_PER_WRITER]
        for documents in documents_by_writer.values()
    ]
    repeated_count = sum(
        any(are_kinds_comparable(a.kind, b.kind) for a, b in combinations(documents, 2))
        for documents in writers
    )
    if repeated_count < MIN_WRITER_COUNT:
        raise WorkbenchError(
            f"Calibrating needs at least {MIN_WRITER_COUNT} writers with two documents of one kind "
            f"each, and there are {repeated_count}. Add writers, or second documents."
        )
    writers.sort(key=lambda documents: len(documents) < 2)
    return [specimen for documents in writers[:_MAX_WRITER_COUNT] for specimen in documents]


def _count_ink(specimen: Specimen) -> int:
    return sum(word.area for line in specimen.lines for word in line.words)


def _fit_mixture(pairs: TrainingPairs, script_reference: ScriptReference) -> MixtureModel:
    """Maximise the posterior, in which each writer is one observation of each type of pair.

    The types are one writer or two, with the same text or not. The writers are the reference
    population, so by definition they share no confounder.
    """
    rng, subsets, subset_weights = np.random.default_rng(0), [], []
    for is_same_writer, is_same_text in product((True, False), repeat=2):
        mask = (pairs.is_same_writer == is_same_writer) & (pairs.is_same_text == is_same_text)
        subsets.append(rng.permutation(np.flatnonzero(mask))[:_MAX_FITTED_PAIR_COUNT])
        type_weight = _SAME_TEXT_WEIGHT if is_same_text else 1
        subset_weights.append(type_weight * pairs.compute_weights(subsets[-1]))
    indices, weights = np.concatenate(subsets), np.concatenate(subset_weights)
    weights *= len(np.unique(pairs.writer_pair_ids[pairs.is_same_writer]))
    conditions = replace(
        compute_pair_conditions(script_reference, pairs.samples)[indices],
        shared_text_probability=pairs.is_same_text[indices].astype(float),
        weak_confounder_probability=np.zeros(()),
        strong_confounder_probability=np.zeros(()),
    )
    correlations = pairs.samples.cosines[indices] / conditions.attenuation
    prior_means = np.array(astuple(_PRIOR_MEANS))

    def compute_loss(z_scores: Array) -> float:
        mixture = MixtureModel(*prior_means + _PRIOR_STDS * z_scores)
        densities = mixture.compute_densities(correlations, conditions)
        log_likelihood = weights @ np.log(np.where(pairs.is_same_writer[indices], *densities))
        return float(z_scores @ z_scores / 2 - log_likelihood)

    # Starting from the observed mean avoids a local optimum in a population with another script.
    start = np.zeros(len(prior_means))
    start[0] = (
        np.median(correlations[~pairs.is_same_writer[indices]]) - prior_means[0]
    ) / _PRIOR_STDS[0]
    bounds = (np.array(PARAMETER_RANGES) - prior_means[:, None]) / _PRIOR_STDS[:, None]
    result = minimize(compute_loss, start, method="L-BFGS-B", bounds=bounds, tol=1e-7)
    # Rounded, so that different processors store the same model.
    return MixtureModel(*(prior_means + _PRIOR_STDS * result.x).round(4).tolist())


def _fit_upper_bounds(pairs: TrainingPairs, log10_lrs: Array) -> Array:
    """Return the bound at each of `BOUND_KNOTS`. More writing never has a lower bound."""
    nearest_knots = np.abs(pairs.joint_reliabilities[:, None] - BOUND_KNOTS[1:]).argmin(axis=1)
    bounds = [
        _find_upper_bound(pairs, log10_lrs, (nearest_knots == knot) & ~pairs.is_same_text)
        for knot in range(len(BOUND_KNOTS) - 1)
    ]
    bounds[0] = min(bounds[0], _MAX_FEW_WORD_LOG10_LR)
    return np.maximum.accumulate([0, *bounds]).round(4)


def _find_upper_bound(pairs: TrainingPairs, log10_lrs: Array, pair_mask: Mask) -> float:
    """Return the empirical bound on the pairs in `pair_mask`, counting writers and not crops."""
    same, different = (
        Evidence(log10_lrs[indices], pairs.compute_weights(indices), pairs.count_ids(indices))
        for mask in (pairs.is_same_writer, ~pairs.is_same_writer)
        for indices in [np.flatnonzero(pair_mask & mask)]
    )
    return find_bound(same, different)
