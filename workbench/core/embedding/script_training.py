"""Multiple-instance training of the script classifier, with each line as a bag of descriptors.

Every line is augmented with a random slant, width and pen. Both classes of each script output
contain rendered fonts as well as real handwriting, so that neither style nor font rendering
predicts the label.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from workbench.core.embedding.augmentation import Augmentation
from workbench.core.embedding.encoder import Codebooks
from workbench.core.embedding.script_classifier import ScriptClassifier, sigmoid
from workbench.core.embedding.stroke_normalization import compute_local_descriptors, extract_strokes
from workbench.core.segmentation.layout import Line
from workbench.core.utils.arrays import Array, Mask

_HIDDEN_SIZES = 160, 32
# A line yields about 330 descriptors at this stride, and is sampled at most this many times.
_STRIDE_PX, _MAX_AUGMENTATIONS_PER_LINE = 20.0, 3
# Number of lines sampled from a group with weight 1.
_LINES_PER_UNIT_WEIGHT = 1000
# Descriptors per bag, bags per step, and the approximate number of times that each line is sampled.
_BAG_SIZE, _BATCH_SIZE, _EPOCH_COUNT = 24, 48, 30
_LEARNING_RATE, _WARMUP_STEP_COUNT, _WEIGHT_DECAY = 0.003, 50, 0.05
# Added to unit-variance inputs, to prevent memorisation of individual lines.
_INPUT_NOISE_STD = 0.3
# Most writing slants to the right, so a mirrored line is sheared back by this amount.
_MIRROR_SLANT_OFFSET = 0.3
# Labels of the outputs: (same script family, same script, contains mirrored writing).
_SAME_SCRIPT, _RELATED_SCRIPT = (True, True, False), (True, False, False)
_OTHER_SCRIPT, _MIRRORED = (False, False, False), (True, False, True)


@dataclass(frozen=True, eq=False)
class _TrainingGroup:
    """Training lines that share one label for each of the classifier's outputs."""

    writers: Sequence[Sequence[Line]]
    weight: float
    labels: tuple[bool, bool, bool]
    transform: Callable[[Mask], Mask] = np.asarray
    slant_offset: float = 0.0


def train_script_classifier(
    codebooks: Codebooks,
    writers: Sequence[Sequence[Line]],
    same_script: Sequence[Sequence[Line]],
    related_script: Sequence[Sequence[Line]],
    other_script: Sequence[Sequence[Line]],
    seed: int,
) -> ScriptClassifier:
    """Train the classifier on lines grouped by writer; only `writers` must be non-empty.

    `same_script` is additional writing in the script of `writers`, `related_script` shares many of
    its shapes, and `other_script` is unrelated.
    """
    rng = np.random.default_rng(seed)
    groups = [
        _TrainingGroup(writers, 4, _SAME_SCRIPT),
        _TrainingGroup(same_script, 2.5, _SAME_SCRIPT),
        _TrainingGroup(related_script, 3.5, _RELATED_SCRIPT),
        _TrainingGroup(writers, 0.6, _MIRRORED, np.fliplr, _MIRROR_SLANT_OFFSET),
        _TrainingGroup(writers, 0.3, _MIRRORED, np.flipud, _MIRROR_SLANT_OFFSET),
        _TrainingGroup(writers, 1, _MIRRORED, partial(_add_show_through, writers, rng)),
        _TrainingGroup(other_script, 1.8, _OTHER_SCRIPT),
        _TrainingGroup(writers, 0.2 if other_script else 1.8, _OTHER_SCRIPT, np.rot90),
    ]
    bags, labels = [], []
    for group in groups:
        for rows in _generate_descriptors(group, rng):
            bags.append(codebooks.whiten(rows).astype(np.float16))
            labels.append(group.labels)
    return _train_network(bags, np.array(labels), rng)


def _add_show_through(
    writers: Sequence[Sequence[Line]], rng: np.random.Generator, ink: Mask
) -> Mask:
    """Overlay `ink` with a mirrored random line of `writers`, at a random offset."""
    lines = writers[rng.integers(len(writers))]
    mirrored_ink = np.fliplr(lines[rng.integers(len(lines))].ink)
    height, width = np.maximum(ink.shape, mirrored_ink.shape)
    overlay = np.zeros((height * 3 // 2, width), bool)
    for layer in (ink, mirrored_ink):
        y, x = rng.integers(np.subtract(overlay.shape, layer.shape) + 1)
        overlay[y : y + layer.shape[0], x : x + layer.shape[1]] |= layer
    return overlay


def _generate_descriptors(group: _TrainingGroup, rng: np.random.Generator) -> Iterator[Array]:
    """Yield the descriptors of randomly sampled lines of `group`, each separately augmented."""
    lines = [line for writer in group.writers for line in writer]
    if not lines:
        return
    # A writer's total sampling weight is the square root of their line count.
    sampling_weights = np.array([len(writer) ** -0.5 for writer in group.writers for _ in writer])
    line_count = round(
        group.weight * min(_LINES_PER_UNIT_WEIGHT, _MAX_AUGMENTATIONS_PER_LINE * len(lines))
    )
    for index in rng.choice(len(lines), line_count, p=sampling_weights / sampling_weights.sum()):
        slant, stretch = rng.normal((0.08, 0.1), (0.25, 0.22)) * (rng.random() < 0.8)
        augmentation = replace(
            Augmentation.sample_random(rng),
            shear=slant + group.slant_offset,
            stretch=np.exp(stretch),
        )
        (strokes,) = extract_strokes([augmentation.apply(group.transform(lines[index].ink))])
        yield compute_local_descriptors(
            strokes.normalize_contours(float(np.exp(rng.normal(0, 0.08)))), _STRIDE_PX
        )


def _train_network(
    bags: Sequence[Array], labels: Array, rng: np.random.Generator
) -> ScriptClassifier:
    """Minimise the cross-entropy of each bag's mean logit with AdamW (Loshchilov and Hutter)."""
    descriptors, bag_sizes = np.concatenate(bags), np.array([len(bag) for bag in bags])
    starts, input_size = np.cumsum(bag_sizes) - bag_sizes, descriptors.shape[1]
    # Descriptors have unit norm; rescale them to unit variance per component for training.
    input_scale = np.float32(input_size**0.5)
    layers = [
        np.pad(rng.normal(0, (2 / fan_in) ** 0.5, (fan_in, fan_out)), ((0, 1), (0, 0)))
        for fan_in, fan_out in pairwise((input_size, *_HIDDEN_SIZES, labels.shape[1]))
    ]
    layers = [layer.astype(np.float32) for layer in layers]
    first_moments, second_moments = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    noise = _INPUT_NOISE_STD * rng.standard_normal(
        (16 * _BAG_SIZE * _BATCH_SIZE, input_size), np.float32
    )
    step_count = _EPOCH_COUNT * len(bags) // _BATCH_SIZE
    for step in range(1, step_count + 1):
        bag_indices = rng.integers(len(bags), size=_BATCH_SIZE)
        descriptor_indices = starts[bag_indices, None] + rng.integers(
            bag_sizes[bag_indices, None], size=(_BATCH_SIZE, _BAG_SIZE)
        )
        batch = (
            input_scale * descriptors[descriptor_indices.ravel()]
            + noise[rng.integers(len(noise), size=descriptor_indices.size)]
        )
        learning_rate = _LEARNING_RATE * min(step / _WARMUP_STEP_COUNT, 1) * (1 - step / step_count)
        gradients = _compute_gradients(layers, batch, labels[bag_indices])
        for layer, gradient, first_moment, second_moment in zip(
            layers, gradients, first_moments, second_moments, strict=True
        ):
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.01 * (gradient**2 - second_moment)
            denominator = np.sqrt(second_moment / (1 - 0.99**step)) + 1e-8
            layer -= learning_rate * (first_moment / denominator + _WEIGHT_DECAY * layer)
    layers[0][:-1] *= input_scale
    return ScriptClassifier(*layers)


def _compute_gradients(layers: Sequence[Array], batch: Array, labels: Array) -> list[Array]:
    """Return the loss gradient of each layer; `batch` holds the bags concatenated."""
    *hidden, logits = ScriptClassifier(*layers).compute_activations(batch)
    bag_logits = logits.reshape(len(labels), _BAG_SIZE, -1).mean(axis=1)
    errors = np.repeat(sigmoid(bag_logits) - labels, _BAG_SIZE, axis=0) / len(batch)
    gradients = []
    for layer, layer_input in zip(layers[::-1], [batch, *hidden][::-1], strict=True):
        gradients.append(np.vstack([layer_input.T @ errors, errors.sum(axis=0)]))
        if layer_input is not batch:
            errors = (errors @ layer[:-1].T) * (layer_input > 0)
    return gradients[::-1]
