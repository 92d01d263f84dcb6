"""Training batches of page crops; many small crops train better than a few large ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tools.training.ink.canvas import Rng, choose_random
from tools.training.ink.page_synthesis import TrainingPage
from workbench.core.utils.arrays import Array, Pixels

_CELL_SIZE_PX = 16
_POINTS_PER_CROP = 512
# Fractions of a batch that are sideways, and that are 180° copies of its upright crops. Pairs that
# differ only in rotation train the orientation head much faster than unrelated crops.
_SIDEWAYS_FRACTION, _INVERTED_COPY_FRACTION = 0.2, 0.2


@dataclass(frozen=True)
class TrainingCrop:
    """A crop with the fields of `TrainingPage`, and its loss points as `x` and `y`."""

    image: Pixels
    x: Array
    y: Array
    labels: Pixels
    weight: float
    quarter_turns: int
    """Clockwise quarter turns that make the crop upright."""
    orientation_mask: Array
    log2_size: float
    size_mask: Array


def sample_batch(
    pages: Sequence[TrainingPage], batch_size: int, side: int, rng: Rng
) -> list[TrainingCrop]:
    """Return `batch_size` random square crops of `side` pixels, in all four orientations."""
    sideways_count, inverted_count = (
        round(_SIDEWAYS_FRACTION * batch_size),
        round(_INVERTED_COPY_FRACTION * batch_size),
    )
    crops = [
        _sample_crop(choose_random(rng, pages), side, rng)
        for _ in range(batch_size - inverted_count)
    ]
    sideways_crops = [
        _rotate_crop(crop, choose_random(rng, (1, 3))) for crop in crops[:sideways_count]
    ]
    upright_crops = sorted(crops[sideways_count:], key=lambda crop: not crop.orientation_mask.any())
    return (
        sideways_crops
        + upright_crops
        + [_rotate_crop(crop, 2) for crop in upright_crops[:inverted_count]]
    )


def _sample_crop(page: TrainingPage, side: int, rng: Rng) -> TrainingCrop:
    """Return a square crop of `page` around a randomly chosen loss point."""
    page_size = page.image.shape[-1]
    y, x = np.divmod(page.points, page_size)
    anchor_index = rng.integers(len(x))
    corner = np.array([y[anchor_index], x[anchor_index]]) - rng.integers(
        _CELL_SIZE_PX, side - _CELL_SIZE_PX, size=2
    )
    top, left = corner.clip(0, page_size - side).tolist()
    y, x = y - top, x - left
    inside_indices = np.flatnonzero((y >= 0) & (y < side) & (x >= 0) & (x < side))
    point_indices = inside_indices[rng.integers(len(inside_indices), size=_POINTS_PER_CROP)]
    image = page.image[:, top : top + side, left : left + side]
    cell_slices = tuple(
        slice(start := round(offset / _CELL_SIZE_PX), start + side // _CELL_SIZE_PX)
        for offset in (top, left)
    )
    labels, orientation_mask, size_mask = (
        page.labels[point_indices],
        page.orientation_mask[cell_slices],
        page.size_mask[cell_slices],
    )
    return TrainingCrop(
        image,
        x[point_indices],
        y[point_indices],
        labels,
        page.weight,
        0,
        orientation_mask,
        page.log2_size,
        size_mask,
    )


def _rotate_crop(crop: TrainingCrop, quarter_turns: int) -> TrainingCrop:
    """Return `crop` rotated anticlockwise by `quarter_turns`."""
    x, y = crop.x, crop.y
    for _ in range(quarter_turns):
        x, y = y, crop.image.shape[-1] - 1 - x
    image, orientation_mask, size_mask = (
        np.rot90(array, quarter_turns, axes=(-2, -1))
        for array in (crop.image, crop.orientation_mask, crop.size_mask)
    )
    return replace(
        crop,
        image=image,
        x=x,
        y=y,
        quarter_turns=quarter_turns,
        orientation_mask=orientation_mask,
        size_mask=size_mask,
    )
