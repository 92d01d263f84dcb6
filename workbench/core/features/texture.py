"""Texture features: run lengths, autocorrelation, entropy and Hu moments."""

from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.features.edges import mask_to_uint8, normalize_histogram
from workbench.core.utils.arrays import Array, Mask

# 8.5 mm at 300 dpi. A longer run is a word gap, not part of a letter.
MAX_RUN_LENGTH_PX = 100
# 5 mm at 300 dpi, about two letters.
MAX_SHIFT_PX = 60
_ENTROPY_GRID_SIZE = 4


@dataclass(frozen=True, eq=False)
class RunLengths:
    """Run-length histograms for lengths 1 to `MAX_RUN_LENGTH_PX`.

    The field names are JSON keys: "across" is horizontal and "down" is vertical.
    """

    ink_across: Array
    ink_down: Array
    paper_across: Array
    """Background runs count only if they have ink at both ends."""
    paper_down: Array


def compute_run_lengths(ink: Mask) -> RunLengths:
    """Count the horizontal and vertical runs of ink and background by length."""
    horizontal_ink, horizontal_background = _count_row_runs(ink)
    vertical_ink, vertical_background = _count_row_runs(ink.T)
    return RunLengths(horizontal_ink, vertical_ink, horizontal_background, vertical_background)


def _count_row_runs(ink: Mask) -> tuple[Array, Array]:
    padded = mask_to_uint8(ink, 1)
    flat = padded.ravel()
    transitions = np.flatnonzero(flat[1:] != flat[:-1])
    starts, stops = transitions[::2], transitions[1::2]
    rows = starts // padded.shape[1]
    gaps = (starts[1:] - stops[:-1])[rows[1:] == rows[:-1]]
    return _count_lengths(stops - starts), _count_lengths(gaps)


def _count_lengths(lengths: Array) -> Array:
    return np.bincount(lengths, minlength=MAX_RUN_LENGTH_PX + 1)[1 : MAX_RUN_LENGTH_PX + 1]


def count_row_overlaps(ink: Mask) -> Array:
    """Count the ink pixel pairs at each horizontal shift from 0 to `MAX_SHIFT_PX`.

    Dividing the result by its first value gives the autocorrelation.
    """
    padded = np.pad(ink, ((0, 0), (0, MAX_SHIFT_PX))).ravel()
    ink_indices = np.flatnonzero(padded)
    return np.lib.stride_tricks.sliding_window_view(padded, MAX_SHIFT_PX + 1)[ink_indices].sum(
        axis=0
    )


def compute_entropy(ink: Mask) -> tuple[float, float]:
    """Return the image entropy H, and H - sum of p(j) H(j) over 4 x 4 regions.

    Both are in bits, with H = -d log2(d) - (1 - d) log2(1 - d) for ink density d (Saranya and
    Vijaya).
    """
    grid = (_ENTROPY_GRID_SIZE, _ENTROPY_GRID_SIZE)
    densities = cv2.resize(ink.astype(np.float32), grid, interpolation=cv2.INTER_AREA)
    image_entropy = float(_compute_binary_entropy(densities.mean()))
    return image_entropy, image_entropy - float(_compute_binary_entropy(densities).mean())


def _compute_binary_entropy(density: Array) -> Array:
    probabilities = np.clip(np.stack([density, 1 - density]).astype(float), 1e-12, 1)
    return -(probabilities * np.log2(probabilities)).sum(axis=0)


def compute_hu_moments(ink: Mask) -> Array:
    """Return Hu's seven moments, which are invariant to translation, rotation and scale."""
    return cv2.HuMoments(cv2.moments(mask_to_uint8(ink), binaryImage=True)).ravel()


def rebin_run_histogram(counts: Array, bin_starts: Array) -> Array:
    """Return the fraction of runs in each bin; `bin_starts` holds each minimum length."""
    return normalize_histogram(np.add.reduceat(counts, bin_starts - 1))
