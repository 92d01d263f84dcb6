"""Embeddings of a specimen as a whole and in short runs of words, for calibration."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from workbench.core.embedding.augmentation import Augmentation
from workbench.core.embedding.encoder import Encoder
from workbench.core.embedding.sample_statistics import encode_lines
from workbench.core.embedding.samples import SampleFeatures
from workbench.core.embedding.specimens import Specimen
from workbench.core.segmentation.layout import join_words
from workbench.core.utils.arrays import Mask
from workbench.core.vocabulary import Kind

# Word counts from which the length of each crop is drawn.
_PREFIX_LENGTHS = (2, 4, 8)
_RUN_LENGTHS = ((1,), (2, 4), (8, 20))
_AUGMENTED_RUN_LENGTHS = (4, 8, 20)

ALIGNED_CROP_COUNT = 2
"""Number of leading crops that begin at the specimen's first word."""


@dataclass(frozen=True, eq=False)
class EncodedSpecimen:
    """The labels of a `Specimen` with the features of its crops."""

    writer: str
    document: str
    kind: Kind
    prompt: str
    crops: list[SampleFeatures]
    """The whole specimen, its opening words, random runs, and a run in another pen or capture."""


def encode_crops(encoder: Encoder, seeded_specimen: tuple[int, Specimen]) -> EncodedSpecimen:
    """Encode the crops of a specimen, drawn with the given seed."""
    seed, specimen = seeded_specimen
    rng = np.random.default_rng(seed)
    words = [(line, word) for line in specimen.lines for word in line.words]

    def crop_run(lengths: tuple[int, ...], is_prefix: bool = False) -> list[Mask]:
        length = rng.choice(lengths)
        start = 0 if is_prefix else rng.integers(max(1, len(words) - length + 1))
        words_by_line = defaultdict(list)
        for line, word in words[start : start + length]:
            words_by_line[line].append(word)
        return [join_words(run).ink for run in words_by_line.values()]

    crops = [
        [line.ink for line in specimen.lines],
        crop_run(_PREFIX_LENGTHS, is_prefix=True),
        *map(crop_run, _RUN_LENGTHS),
        list(map(Augmentation.sample_random(rng).apply, crop_run(_AUGMENTED_RUN_LENGTHS))),
    ]
    features = [encode_lines(encoder, line_masks) for line_masks in crops]
    return EncodedSpecimen(
        specimen.writer, specimen.document, specimen.kind, specimen.prompt, features
    )
