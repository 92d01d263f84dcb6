"""Multilayer perceptron that classifies the script of a sample from its local descriptors.

It is evaluated per descriptor, and its logits are averaged. It is trained on such averages
(`script_training`), so a few shapes unique to one script can determine the result for a whole
sample.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.core.embedding.array_validation import validate_array
from workbench.core.utils.arrays import Array


class ScriptScores(NamedTuple):
    """Outputs of the script classifier for one sample."""

    script_family_score: float
    """From 0 to 1; low for a script unrelated to the training script, as Arabic is to Latin."""
    same_script_logit: float
    """Low for anything but lower case in the training script, such as Greek or capitals."""
    mirrored_logit: float = -10.0
    """High if the ink includes mirrored writing. Formats 3 and 4 lack this output."""


@dataclass(frozen=True, eq=False)
class ScriptClassifier:
    """Weight matrices of three layers, each with its bias as an extra last row."""

    first_layer: Array
    second_layer: Array
    output_layer: Array

    def compute_activations(self, descriptors: Array) -> tuple[Array, Array, Array]:
        """Return both hidden activations and the logits for whitened `descriptors`."""
        first_hidden = np.maximum(descriptors @ self.first_layer[:-1] + self.first_layer[-1], 0)
        second_hidden = np.maximum(first_hidden @ self.second_layer[:-1] + self.second_layer[-1], 0)
        return (
            first_hidden,
            second_hidden,
            second_hidden @ self.output_layer[:-1] + self.output_layer[-1],
        )

    def predict(self, descriptors: Array) -> ScriptScores:
        """Return the scores of one sample's whitened `descriptors`."""
        logits = self.compute_activations(descriptors)[-1].mean(axis=0).tolist()
        return ScriptScores(float(sigmoid(np.array(logits[0]))), *logits[1:])

    def to_arrays(self) -> dict[str, Array]:
        """Return the layers under their keys in a model file."""
        return {"first": self.first_layer, "second": self.second_layer, "last": self.output_layer}

    @staticmethod
    def from_arrays(
        arrays: Mapping[str, Array], input_size: int, output_size: int
    ) -> ScriptClassifier:
        """Load a classifier; raise `ValueError` or `KeyError` if `arrays` do not match the
        sizes.
        """
        first_layer = validate_array(arrays["first"], input_size + 1, None)
        second_layer = validate_array(arrays["second"], first_layer.shape[1] + 1, None)
        return ScriptClassifier(
            first_layer,
            second_layer,
            validate_array(arrays["last"], second_layer.shape[1] + 1, output_size),
        )


def sigmoid(logits: Array) -> Array:
    """Convert natural-log odds to probabilities."""
    return (1 + np.tanh(logits / 2)) / 2
