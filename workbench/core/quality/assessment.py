"""Per-sample quality measurements, computed once and read by the LR eligibility policy."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from workbench.core.embedding.encoder import Encoder
from workbench.core.embedding.sample_statistics import encode_pages
from workbench.core.embedding.samples import SampleFeatures
from workbench.core.embedding.script_classifier import sigmoid
from workbench.core.embedding.text_amount import estimate_word_count
from workbench.core.quality import font_detection, local_similarity, multiple_writers, text_type
from workbench.core.quality.degradation import estimate_degradation
from workbench.core.quality.descreening import descreen
from workbench.core.segmentation.layout import PageLayout, Word, split_into_upright_blocks
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Box, Polygon

# The ink detection network exceeds this confidence for nearly every word of a clean page.
MIN_CONFIDENT_INK_PROBABILITY = 0.8
# About one standard deviation of the logit of a single word, on IAM's fit writers.
_MIRRORED_LOGIT_MARGIN = 2.5


def compute_low_confidence_fraction(words: Sequence[Word]) -> float:
    """Return the fraction of ink area in `words` that may not be handwriting."""
    return sum(
        word.area for word in words if word.confidence < MIN_CONFIDENT_INK_PROBABILITY
    ) / sum(word.area for word in words)


def find_low_confidence_regions(page_layouts: Sequence[PageLayout]) -> list[tuple[int, Polygon]]:
    """Return the page index and outline (original pixels) of each run of low-confidence words."""
    return [
        (page.page_index, page.transform.to_original_polygon(Box.union(word.box for word in run)))
        for page in page_layouts
        for line in page.lines
        for is_low_confidence, run in groupby(
            line.words, lambda word: word.confidence < MIN_CONFIDENT_INK_PROBABILITY
        )
        if is_low_confidence
    ]


def estimate_mirrored_probability(features: SampleFeatures) -> float:
    """Return the probability that the ink includes mirrored writing, such as show-through.

    The classifier has learned that only for the training script's family.
    """
    margin = _MIRRORED_LOGIT_MARGIN / estimate_word_count(features) ** 0.5
    probability = sigmoid(np.array(features.scalars["mirrored_logit"] - margin))
    return float(probability) * features.scalars["familiarity"]


def encode_layouts(
    encoder: Encoder, page_layouts: Sequence[PageLayout]
) -> tuple[list[PageLayout], SampleFeatures, Array]:
    """Return the layouts upright and descreened, their features and their half-line embeddings."""
    prepared = list(map(descreen, split_into_upright_blocks(page_layouts)))
    pages = ([line.ink for line in page.lines] for page in prepared)
    return prepared, *encode_pages(encoder, pages)


def encode_and_assess(encoder: Encoder, page_layouts: Sequence[PageLayout]) -> SampleFeatures:
    """Return a sample's embedding, with its quality measurements."""
    prepared, features, half_line_embeddings = encode_layouts(encoder, page_layouts)
    return add_quality_measurements(features, prepared, half_line_embeddings)


def add_quality_measurements(
    features: SampleFeatures, page_layouts: Sequence[PageLayout], half_line_embeddings: Array
) -> SampleFeatures:
    """Return a copy of `features` with the measurements that determine LR eligibility.

    `half_line_embeddings` (lines, 2, dimensions) holds the unit embeddings of each line's left and
    right half.
    """
    lines = [line for page in page_layouts for line in page.lines]
    words = [word for line in lines for word in line.words]
    measurements = {
        "difference": multiple_writers.compute_max_dissimilarity(
            page_layouts, half_line_embeddings, estimate_word_count(features)
        ),
        "damage": estimate_degradation(page_layouts),
        "doubtful": compute_low_confidence_fraction(words),
        "mirrored": estimate_mirrored_probability(features),
        "running": text_type.compute_running_text_fraction(page_layouts),
        "variation": font_detection.compute_letter_variation(page_layouts),
    }
    signs = local_similarity.compute_part_signs(lines, half_line_embeddings)
    return replace(features, scalars={**features.scalars, **measurements}, part_signs=signs)
