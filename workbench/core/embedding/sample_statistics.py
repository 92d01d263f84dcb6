"""Per-sample embeddings and statistics of the default method, singly and in batches."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.core.embedding.encoder import Encoder, PageSums, l2_normalize
from workbench.core.embedding.samples import SampleFeatures
from workbench.core.embedding.text_amount import CONTOUR_LENGTH_PER_WORD_PX
from workbench.core.utils.arrays import Array, Mask

_STATISTIC_KEYS = (
    "amount", "distinct_amount", "joining", "familiarity", "ordinariness", "repeatability"
)  # fmt: skip
# The quality checks store one embedding per half line, and need only this many dimensions.
_HALF_LINE_DIMENSION_COUNT = 6144


def encode_lines(encoder: Encoder, line_masks: Sequence[Mask]) -> SampleFeatures:
    """Return the features of `line_masks`, which are lines of one page."""
    return _create_features(encoder, [encoder.aggregate_lines(line_masks)])


def encode_pages(encoder: Encoder, pages: Iterable[Sequence[Mask]]) -> tuple[SampleFeatures, Array]:
    """Return the features of `pages` (line masks per page) and a unit embedding per half line.

    The half-line embeddings have shape (lines, 2, dimensions), with the left half first.
    """
    half_line_embeddings = []

    def aggregate_page(line_masks: Sequence[Mask]) -> PageSums:
        sums = encoder.aggregate_lines(line_masks)
        embeddings = encoder.compute_embeddings(
            sums.half_line_sums.reshape(-1, *sums.half_line_sums.shape[2:])
        )
        half_line_embeddings.append(
            l2_normalize(embeddings[:, :_HALF_LINE_DIMENSION_COUNT]).reshape(len(line_masks), 2, -1)
        )
        return sums

    return _create_features(encoder, map(aggregate_page, pages)), np.concatenate(
        half_line_embeddings
    )


def _create_features(encoder: Encoder, pages: Iterable[PageSums]) -> SampleFeatures:
    split_half_sums: Array = np.zeros((), np.float32)
    contour_length = distinct_length = cursiveness = 0.0
    script_scores: Array = np.zeros(())
    for page in pages:
        # Swap left and right on alternate lines, so that neither split half is tied to one margin.
        split_half_sums = (
            split_half_sums
            + page.half_line_sums[::2].sum(axis=0)
            + page.half_line_sums[1::2, ::-1].sum(axis=0)
        )
        page_length = float(page.contour_lengths.sum())
        contour_length += page_length
        cursiveness += float(page.contour_lengths @ page.cursiveness)
        script_scores = script_scores + page_length * np.array(page.script_scores)
        # Pages may repeat each other, so only the longest distinct text counts.
        period_length = page.repetition_period * CONTOUR_LENGTH_PER_WORD_PX
        distinct_length = max(distinct_length, min(page_length, period_length))
    embedding, half_a, half_b = encoder.compute_embeddings(
        np.array([split_half_sums.sum(axis=0), *split_half_sums])
    )
    scalars = {
        "amount": contour_length,
        "distinct_amount": distinct_length,
        "joining": cursiveness / contour_length,
        "familiarity": float(script_scores[0]) / contour_length,
        "ordinariness": float(script_scores[1]) / contour_length,
        "mirrored_logit": float(script_scores[2]) / contour_length,
        "repeatability": float(half_a @ half_b),
    }
    quantized_embedding = np.round(embedding * (127 / (np.abs(embedding).max() + 1e-9))).astype(
        np.int8
    )
    return SampleFeatures(quantized_embedding[None], scalars=scalars)


def stack_embeddings(sample_features: Sequence[SampleFeatures]) -> Array:
    """Return one unit embedding per sample, so that their dot products are cosines."""
    return l2_normalize(np.array([features.vectors[0] for features in sample_features], np.float32))


@dataclass(frozen=True, eq=False)
class SampleStatistics:
    """Arrays with one entry per sample; those of two compared sets must broadcast."""

    word_count: Array
    distinct_word_count: Array
    """Like `word_count`, but a text that is written several times counts once."""
    cursiveness: Array
    script_family_score: Array
    same_script_logit: Array
    degradation: Array
    """From `quality.degradation`; 0 for features without quality measurements."""
    reliability: Array
    """Fraction of the embedding's squared norm that repeats throughout the sample.

    It is the Spearman-Brown estimate 2c / (1 + c) from the split-half cosine c, and is noisy for a
    single word.
    """

    @staticmethod
    def from_features(sample_features: Sequence[SampleFeatures]) -> SampleStatistics:
        length, distinct_length, cursiveness, family_score, script_logit, split_half_cosines = (
            np.array([features.scalars[name] for features in sample_features], float)
            for name in _STATISTIC_KEYS
        )
        split_half_cosines = split_half_cosines.clip(-0.5, 0.99)
        return SampleStatistics(
            length / CONTOUR_LENGTH_PER_WORD_PX,
            distinct_length / CONTOUR_LENGTH_PER_WORD_PX,
            cursiveness,
            family_score,
            script_logit,
            np.array([features.scalars.get("damage", 0) for features in sample_features], float),
            2 * split_half_cosines / (1 + split_half_cosines),
        )

    def __getitem__(self, index: Any) -> SampleStatistics:
        return SampleStatistics(*(column[index] for column in vars(self).values()))

    def pool_groups(self, starts: Array, sample_mask: Mask | bool = True) -> SampleStatistics:
        """Pool the consecutive groups that begin at `starts`, counting only `sample_mask`."""
        weights = self.word_count * sample_mask
        word_count = np.add.reduceat(weights, starts) + 1e-12

        def compute_weighted_mean(values: Array) -> Array:
            return np.add.reduceat(values * weights, starts) / word_count

        # For one writer, the odds of reliability are proportional to the word count.
        reliability_sums = np.add.reduceat(self.reliability * sample_mask, starts).clip(0)
        reliability = reliability_sums / (
            reliability_sums + compute_weighted_mean(1 - self.reliability) + 1e-12
        )
        return SampleStatistics(
            word_count,
            # The samples may repeat each other, so only the longest distinct text counts.
            np.maximum.reduceat(self.distinct_word_count * sample_mask, starts) + 1e-12,
            compute_weighted_mean(self.cursiveness),
            compute_weighted_mean(self.script_family_score),
            compute_weighted_mean(self.same_script_logit),
            compute_weighted_mean(self.degradation),
            reliability,
        )
