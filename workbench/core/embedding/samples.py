"""The features of one sample, and the metadata that accompanies them to a method."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from workbench.core.utils.arrays import Array
from workbench.core.vocabulary import Kind


@dataclass(frozen=True, eq=False)
class SampleFeatures:
    """Features that a method extracts from one sample, independently of all other samples."""

    vectors: Array
    """One row per unit that the method compares: the whole sample, a line or a word."""
    texts: tuple[str, ...] = ()
    """Text of each row, for methods that use text."""
    scalars: Mapping[str, float] = field(default_factory=dict)
    """Named scalar measurements, such as the amount of writing."""
    part_signs: Array = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    """Packed sign bits of each part, from `local_similarity.compute_part_signs`."""


@dataclass(frozen=True, eq=False)
class EncodedSample:
    """A sample's features with the metadata that a method needs."""

    sample_id: int
    document: str
    """Identifier shared by all samples from one document."""
    features: SampleFeatures
    writer: str | None = None
    kind: Kind = Kind.UNSTATED
    is_single_writer: bool = False
    """True if the examiner has confirmed that one person wrote the whole sample."""
    duplicate_ids: frozenset[int] = frozenset()
    """IDs of the compared samples that contain identical strokes."""
