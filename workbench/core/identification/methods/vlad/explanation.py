"""Word-level explanations of a ranking: contributions and most similar known words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.embedding.gallery import Gallery
from workbench.core.embedding.sample_statistics import (
    SampleStatistics,
    encode_lines,
    stack_embeddings,
)
from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.likelihood_ratio.correlation import SamplePairs
from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

# A word with this log10 LR gets about three quarters of the maximum weight (tanh(1)).
_WEIGHT_SCALE_LOG10_LR = 1.5
# Approximate slope of a calibration for a word against a page, in log10 LR per unit of cosine.
_UNCALIBRATED_SLOPE = 25


@dataclass(frozen=True, eq=False)
class WordContribution:
    """Contribution of one questioned word to a candidate's support."""

    layout_index: int
    """Index of the questioned page layout that contains `word`."""
    word: Word
    weight: float
    """From -1 (against the writer) through 0 (neutral) to 1 (for the writer). Not an LR."""


@dataclass(frozen=True)
class SimilarWord:
    """Location of a known word that is similar to a query word."""

    layout_index: int
    """Index of the known page layout that contains the word."""
    box: Box
    """In the working pixels of that layout."""


def compute_word_contributions(
    method: DefaultMethod,
    questioned: Sequence[PageLayout],
    candidate_samples: Sequence[EncodedSample],
    progress: ProgressCallback = ignore_progress,
) -> list[WordContribution]:
    """Return how strongly each `questioned` word supports the writer of `candidate_samples`."""
    calibration, gallery, contributions = method.model.calibration, Gallery(candidate_samples), []
    known_statistics = gallery.statistics.pool_groups(gallery.starts)
    for layout_index, page_layout in enumerate(questioned):
        word_features = _encode_words(method, page_layout.words, progress)
        similarity = gallery.compute_similarity(stack_embeddings(word_features))
        scores = np.maximum(similarity.per_writer[:, 0], similarity.per_sample.max(axis=1))
        if calibration:
            scores = calibration.compute_unbounded_log10_lr(
                SamplePairs(scores, SampleStatistics.from_features(word_features), known_statistics)
            )
        else:
            scores = _UNCALIBRATED_SLOPE * scores
        contributions += [
            WordContribution(layout_index, word, float(np.tanh(score / _WEIGHT_SCALE_LOG10_LR)))
            for word, score in zip(page_layout.words, scores, strict=True)
        ]
    return contributions


def find_similar_words(
    method: DefaultMethod,
    word: Word,
    known: Sequence[PageLayout],
    count: int = 6,
    progress: ProgressCallback = ignore_progress,
) -> list[SimilarWord]:
    """Return the `count` words in `known` most similar to `word`, most similar first."""
    (query_embedding,) = stack_embeddings(_encode_words(method, [word], ignore_progress))
    known_words = [
        (layout_index, known_word)
        for layout_index, page_layout in enumerate(known)
        for known_word in page_layout.words
    ]
    similarities = (
        stack_embeddings(
            _encode_words(method, [known_word for _, known_word in known_words], progress)
        )
        @ query_embedding
    )
    best_indices = np.argsort(-similarities, kind="stable")[:count].tolist()
    return [SimilarWord(known_words[index][0], known_words[index][1].box) for index in best_indices]


def _encode_words(
    method: DefaultMethod, words: Sequence[Word], progress: ProgressCallback
) -> list[SampleFeatures]:
    encoder, word_features = method.model.encoder, []
    for index, word in enumerate(words):
        progress(index, len(words))
        word_features.append(encode_lines(encoder, [word.ink]))
    return word_features
