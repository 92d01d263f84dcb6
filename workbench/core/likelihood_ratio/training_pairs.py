"""The labelled pairs of crops on which a calibration is fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.core.embedding.sample_statistics import SampleStatistics, stack_embeddings
from workbench.core.embedding.text_amount import compute_joint_reliability
from workbench.core.likelihood_ratio.correlation import SamplePairs
from workbench.core.likelihood_ratio.crops import ALIGNED_CROP_COUNT, EncodedSpecimen
from workbench.core.likelihood_ratio.eligibility import are_kinds_comparable
from workbench.core.utils.arrays import Array, Mask

# Approximate number of different-writer pairs drawn from a group, besides the whole specimens.
_SAMPLED_PAIR_COUNT = 100_000


@dataclass(frozen=True, eq=False)
class TrainingPairs:
    """Arrays with one entry per pair."""

    samples: SamplePairs
    is_same_writer: Mask
    is_same_text: Mask
    """True for crops that begin at the first word of the same prompt."""
    writer_pair_ids: Array
    """Equal for all pairs by the same writer, or by the same two writers."""
    page_statistics: SampleStatistics
    """One entry per whole specimen, instead of per pair."""

    @property
    def joint_reliabilities(self) -> Array:
        sample_a, sample_b = self.samples.sample_a, self.samples.sample_b
        return compute_joint_reliability(sample_a.word_count, sample_b.word_count)

    def count_ids(self, indices: Array) -> int:
        """Return the number of distinct `writer_pair_ids` at `indices`."""
        return len(np.unique(self.writer_pair_ids[indices]))

    def compute_weights(self, indices: Array) -> Array:
        """Return weights for `indices` that sum to 1, equally for each of `writer_pair_ids`."""
        _, inverse, counts = np.unique(
            self.writer_pair_ids[indices], return_inverse=True, return_counts=True
        )
        return 1 / (counts[inverse] * len(counts))


def create_training_pairs(groups: Sequence[Sequence[EncodedSpecimen]]) -> TrainingPairs:
    """Pair the crops within each group, but never two from one document.

    Crops of one prompt are paired only if they have the same text.
    """
    specimens = [specimen for group in groups for specimen in group]
    crop_count = len(specimens[0].crops)
    statistics = SampleStatistics.from_features([c for s in specimens for c in s.crops])
    writer_names = [specimen.writer for specimen in specimens]
    writers = np.unique(writer_names, return_inverse=True)[1].repeat(crop_count)
    blocks, offset = [], 0
    for group in groups:
        for rows, columns, cosines, is_same_text in _generate_pairs(group):
            blocks.append((rows + offset, columns + offset, cosines, is_same_text))
        offset += len(group) * crop_count
    rows, columns, cosines, is_same_text = map(np.concatenate, zip(*blocks, strict=True))
    first_writers, second_writers = np.sort([writers[rows], writers[columns]], axis=0)
    return TrainingPairs(
        SamplePairs(cosines.astype(float), statistics[rows], statistics[columns]),
        first_writers == second_writers,
        is_same_text,
        first_writers * len(specimens) + second_writers,
        statistics[::crop_count],
    )


def _generate_pairs(group: Sequence[EncodedSpecimen]) -> Iterator[tuple[Array, Array, Array, Mask]]:
    """Yield (rows, columns, cosines, is_same_text) for each specimen with all later ones."""
    rng, crop_count = np.random.default_rng(0), len(group[0].crops)
    embeddings = stack_embeddings([crop for specimen in group for crop in specimen.crops])
    all_cosines = embeddings @ embeddings.T
    sampling_rate = 2 * _SAMPLED_PAIR_COUNT / len(embeddings) ** 2
    crop_indices = np.arange(len(embeddings)) % crop_count
    for index, specimen in enumerate(group[:-1]):
        labels = [
            (
                specimen.document != partner.document
                and are_kinds_comparable(specimen.kind, partner.kind),
                specimen.writer == partner.writer,
                specimen.prompt == partner.prompt != "",
            )
            for partner in group[index + 1 :]
        ]
        is_allowed, is_same_writer, is_same_prompt = np.array(labels).repeat(crop_count, axis=0).T
        start, end = index * crop_count, (index + 1) * crop_count
        later_crop = np.maximum.outer(crop_indices[start:end], crop_indices[end:])
        is_same_text = is_same_prompt & (later_crop < ALIGNED_CROP_COUNT)
        # Pairs of whole specimens are few and set the highest bound, so all of them are kept.
        is_sampled = (rng.random(later_crop.shape) < sampling_rate) | (later_crop == 0)
        is_selected = is_allowed & (is_same_text | ~is_same_prompt & (is_same_writer | is_sampled))
        rows, columns = np.nonzero(is_selected)
        yield (
            rows + start,
            columns + end,
            all_cosines[start:end, end:][is_selected],
            is_same_text[is_selected],
        )
