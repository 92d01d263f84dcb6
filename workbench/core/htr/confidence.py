"""Letter and word confidence, by logistic regression on network and beam probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from scipy.special import expit, logit

from workbench.core.htr.charset import CHARACTERS, merge_letter_cases
from workbench.core.utils.arrays import Array

# Fitted on IAM's `fit` writers by `python -m tools.benchmarks.htr coefficients`.
_LETTER_COEFFICIENTS = (-0.79, 0.12, 0.14, 0.23, 0.37)
_WORD_COEFFICIENTS = (-1.02, 0.84, 0.06)
# A typed letter's position has full confidence if its own probability and the mean over its word
# reach these values.
_MIN_TYPED_LETTER_PROBABILITY, _MIN_TYPED_WORD_PROBABILITY = 0.02, 0.45
# Probabilities are clipped to this distance from 0 and 1.
_PROBABILITY_EPSILON = 1e-3


@dataclass(frozen=True, eq=False)
class ConfidenceFeatures:
    """Inputs of the confidence models for one word; arrays have one value per character."""

    frame_probabilities: Array
    """Network probability of the character at its frame."""
    case_probabilities: Array
    """Network probability of the letter's case, given the letter."""
    beam_agreement: Array
    """Total probability of the hypotheses with this character at this position."""
    word_probability: float
    """Total probability of the hypotheses with the same word, ignoring case and punctuation."""

    @property
    def letter_predictors(self) -> Array:
        """Design matrix with one row per character."""
        word_probability = np.full(len(self.frame_probabilities), self.word_probability)
        return _build_design_matrix(
            np.column_stack(
                [
                    self.frame_probabilities,
                    self.case_probabilities,
                    self.beam_agreement,
                    word_probability,
                ]
            )
        )

    @property
    def word_predictors(self) -> Array:
        return _build_design_matrix(
            np.array([[self.word_probability, self.frame_probabilities.mean()]])
        )[0]


def compute_confidence_features(
    hypotheses: Sequence[tuple[str, float]], frames: Array, log_probabilities: Array
) -> ConfidenceFeatures:
    """Compute the features of the first of `hypotheses`, whose characters are at `frames`."""
    best_text = hypotheses[0][0]
    indices = frames, [CHARACTERS.index(character) for character in best_text]
    frame_probabilities, case_probabilities = (
        np.exp(log_probabilities[indices]),
        np.exp(log_probabilities[indices] - merge_letter_cases(log_probabilities)[indices]),
    )
    beam_agreement = np.sum(
        [probability * _match_characters(best_text, text) for text, probability in hypotheses],
        axis=0,
    )
    word_probability = sum(
        probability
        for text, probability in hypotheses
        if _normalize_word(text) == _normalize_word(best_text)
    )
    return ConfidenceFeatures(
        frame_probabilities, case_probabilities, beam_agreement, word_probability
    )


def compute_typed_confidences(
    labels: Sequence[int], frames: Array, log_probabilities: Array
) -> Array:
    """Return the confidence in each typed letter's position; the text itself is certain.

    A typed digit is certain outright: digits stand apart, so a wrong position is rare, while a low
    probability usually is the misreading that the examiner has just corrected.
    """
    frame_probabilities = np.exp(merge_letter_cases(log_probabilities)[frames, labels])
    confidences = np.minimum(frame_probabilities / _MIN_TYPED_LETTER_PROBABILITY, 1) * min(
        frame_probabilities.mean() / _MIN_TYPED_WORD_PROBABILITY, 1
    )
    return np.where([CHARACTERS[label].isdigit() for label in labels], 1.0, confidences)


def predict_letter_confidences(features: ConfidenceFeatures) -> Array:
    return expit(features.letter_predictors @ _LETTER_COEFFICIENTS)


def predict_word_confidence(features: ConfidenceFeatures) -> float:
    return float(expit(features.word_predictors @ _WORD_COEFFICIENTS))


def _build_design_matrix(probabilities: Array) -> Array:
    """Return an intercept column followed by the logits of `probabilities`."""
    return np.insert(
        logit(probabilities.clip(_PROBABILITY_EPSILON, 1 - _PROBABILITY_EPSILON)), 0, 1, axis=1
    )


def _match_characters(text: str, alternative: str) -> Array:
    """Return a mask of the characters of `text` that `alternative` shares.

    Texts of equal length are compared by position, others by common prefix and suffix.
    """
    if len(text) == len(alternative):
        return np.array(
            [
                character == alternative_character
                for character, alternative_character in zip(text, alternative, strict=True)
            ]
        )
    prefix_length = _measure_common_prefix(text, alternative)
    suffix_length = _measure_common_prefix(
        text[prefix_length:][::-1], alternative[prefix_length:][::-1]
    )
    indices = np.arange(len(text))
    return (indices < prefix_length) | (indices >= len(text) - suffix_length)


def _measure_common_prefix(text: str, alternative: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, text, alternative, strict=False))))


def _normalize_word(text: str) -> str:
    return "".join(filter(str.isalnum, text)).lower()
