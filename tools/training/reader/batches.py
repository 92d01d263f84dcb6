"""Training batches. Each has its own seed, so any worker process can generate it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tools.training.reader.glyphs import GlyphSet
from tools.training.reader.strip_synthesis import STRIP_WIDTH, StripExample, StripSynthesizer
from workbench.core.htr.charset import CHARACTERS, SPACE
from workbench.core.htr.network import FRAME_WIDTH
from workbench.core.utils.arrays import Array

FRAME_COUNT = STRIP_WIDTH // FRAME_WIDTH

_BATCH_SIZE = 32
# Fractions of a batch in a non-Latin script and, once CSAFE is labelled, in a Latin font.
_NON_LATIN_FRACTION, _FONT_FRACTION = 0.06, 0.3
# Fraction of real handwriting that is flipped and labelled non-Latin, so that the class is not only
# fonts.
_FLIPPED_FRACTION = 0.03


class StripBatch(NamedTuple):
    """One batch, Latin strips first; only `images` and `frame_labels` include the others."""

    images: Array
    frame_labels: Array
    """Class of the character at the centre of each frame."""
    boundary_targets: Array
    """Proximity (0 to 1) of each column to a character boundary."""
    labels: Array
    """Concatenated class indices of all texts."""
    lengths: list[int]


@dataclass(frozen=True)
class StripBatchDataset:
    """Map-style dataset that generates one batch per seed."""

    seeds: range
    fonts: list[GlyphSet]
    non_latin_fonts: list[GlyphSet]
    writers: list[GlyphSet]

    def __len__(self) -> int:
        return len(self.seeds)

    def __getitem__(self, step: int) -> StripBatch:
        synthesizer = StripSynthesizer(self.seeds[step])
        examples = sorted(
            (self._generate_example(synthesizer) for _ in range(_BATCH_SIZE)), key=_is_non_latin
        )
        latin = [example for example in examples if example.is_latin]
        return StripBatch(
            np.stack([example.image for example in examples])[:, None],
            np.stack(list(map(_compute_frame_labels, examples))),
            np.stack(list(map(_compute_boundary_targets, latin))),
            np.array([label for example in latin for label in _encode_labels(example)]),
            [len(example.text) for example in latin],
        )

    def _generate_example(self, synthesizer: StripSynthesizer) -> StripExample:
        rng = synthesizer.rng
        draw = rng.random()
        if draw < _NON_LATIN_FRACTION:
            return synthesizer.generate_example(rng.choice(self.non_latin_fonts), ())
        if not self.writers or draw < _NON_LATIN_FRACTION + _FONT_FRACTION:
            return synthesizer.generate_example(rng.choice(self.fonts), self.fonts)
        example = synthesizer.generate_example(
            rng.choice(self.writers), self.writers + self.fonts[::8]
        )
        if rng.random() < _FLIPPED_FRACTION:
            return replace(example, image=example.image[::-1], is_latin=False)
        return example


def _is_non_latin(example: StripExample) -> bool:
    return not example.is_latin


def _encode_labels(example: StripExample) -> Sequence[int]:
    return [CHARACTERS.index(letter) for letter in example.text]


def _compute_frame_labels(example: StripExample) -> Array:
    indices = np.searchsorted(example.boundaries, (np.arange(FRAME_COUNT) + 0.5) * FRAME_WIDTH)
    return np.array([SPACE, *_encode_labels(example), SPACE])[indices]


def _compute_boundary_targets(example: StripExample) -> Array:
    distance = np.abs(np.arange(STRIP_WIDTH)[:, None] - example.boundaries).min(axis=1)
    return np.exp(-0.5 * distance**2).astype(np.float32)
