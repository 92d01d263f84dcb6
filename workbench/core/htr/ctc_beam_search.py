"""CTC prefix beam search (Hannun et al. 2014) with a character language model."""

import math
from collections import defaultdict
from functools import lru_cache
from heapq import nlargest

import numpy as np
from scipy.special import softmax

from workbench.core.htr.charset import BLANK, CHARACTERS
from workbench.core.htr.language_model import WORD_END, score_next_character
from workbench.core.utils.arrays import Array

# Language model weight, and the per-character bonus that offsets its cost. Tuned on IAM's `fit`
# writers.
_LANGUAGE_MODEL_WEIGHT, _INSERTION_BONUS = 0.8, 2.8
# Maximum number of prefixes, and their minimum probability relative to the best.
_BEAM_WIDTH, _MIN_RELATIVE_PROBABILITY = 16, 1e-5
# Maximum number of classes expanded per frame, and their minimum probability.
_MAX_CLASSES_PER_FRAME, _MIN_CLASS_PROBABILITY = 7, 4e-4


def decode_beam_search(log_probabilities: Array) -> list[tuple[str, float]]:
    """Return (text, normalized probability) hypotheses, best first.

    `log_probabilities` has shape (frames, classes).
    """
    probabilities = np.exp(log_probabilities)
    top_classes = np.argsort(-log_probabilities, axis=1)[:, :_MAX_CLASSES_PER_FRAME].tolist()
    # Per prefix: probability mass of the paths that end in a blank, and of those that do not.
    beam = {"": [1.0, 0.0]}
    for row, class_indices in zip(probabilities.tolist(), top_classes, strict=True):
        candidates = [
            (CHARACTERS[index], row[index])
            for index in class_indices
            if index and row[index] > _MIN_CLASS_PROBABILITY
        ]
        beam = _prune_beam(_extend_beam(beam, row[BLANK], candidates))
    scores: dict[str, float] = defaultdict(float)
    for text, masses in beam.items():
        scores[text.strip()] += sum(masses) * _compute_language_factor(
            text.rpartition(WORD_END)[2], WORD_END
        )
    texts = sorted(scores, key=scores.__getitem__, reverse=True)
    posteriors = softmax(np.log([scores[text] + 1e-300 for text in texts]))
    return list(zip(texts, posteriors.tolist(), strict=True))


def _extend_beam(
    beam: dict[str, list[float]], blank_probability: float, candidates: list[tuple[str, float]]
) -> dict[str, list[float]]:
    next_beam: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for text, (blank_mass, non_blank_mass) in beam.items():
        word = text.rpartition(WORD_END)[2]
        next_beam[text][0] += (blank_mass + non_blank_mass) * blank_probability
        for character, probability in candidates:
            if (blank_mass + non_blank_mass) * probability < _MIN_RELATIVE_PROBABILITY:
                break
            if character == WORD_END and text[-1:] in ("", WORD_END):
                next_beam[text][1] += (blank_mass + non_blank_mass) * probability
                continue
            is_repeat = character == text[-1:]
            next_beam[text][1] += is_repeat * non_blank_mass * probability
            source_mass = blank_mass if is_repeat else blank_mass + non_blank_mass
            next_beam[text + character][1] += (
                source_mass * probability * _compute_language_factor(word, character)
            )
    return next_beam


@lru_cache(50_000)
def _compute_language_factor(prefix: str, character: str) -> float:
    """Return the weighted language model factor for `character` after the word `prefix`."""
    log_prior = score_next_character(prefix, character)
    return math.exp(_LANGUAGE_MODEL_WEIGHT * log_prior + _INSERTION_BONUS * (character != WORD_END))


def _prune_beam(beam: dict[str, list[float]]) -> dict[str, list[float]]:
    """Keep the most probable prefixes, rescaled so that the best has probability 1."""
    ranked = nlargest(_BEAM_WIDTH, beam.items(), key=lambda item: sum(item[1]))
    best_mass = sum(ranked[0][1]) or 1.0
    selected = ranked[:1] + [
        item for item in ranked[1:] if sum(item[1]) > _MIN_RELATIVE_PROBABILITY * best_mass
    ]
    return {
        text: [blank_mass / best_mass, non_blank_mass / best_mass]
        for text, (blank_mass, non_blank_mass) in selected
    }
