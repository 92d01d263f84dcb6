"""Estimation of stroke degradation caused by copying, photographing or coarse scanning.

Shared degradation increases the similarity of any two writers. A small convolutional network
estimates this bias from ink patches, independently of file metadata: it is the cosine similarity
that two writers' samples would gain if both were degraded in the same way.
`tools/training/train_degradation.py` trains it. In a binary mask, blur resembles a felt pen, so the
bias from blur is estimated from the edge width of the scan.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.resources import get_resource_path

PATCH_SIZE_PX = 48
"""Side length of a patch in working pixels: about one letter."""
CONVOLUTION_STRIDES = 2, 2, 2, 1
"""Stride of each convolution layer."""
# More patches barely change the estimate. A short sample gets about 4 patches per word.
_MAX_PATCH_COUNT, _WORD_WIDTH_PER_PATCH_PX = 64, 40
# Edges up to this width (working pixels) add no bias; each further pixel adds a fixed amount.
# Measured on blurred, motion-blurred and upscaled pages of CSAFE and of IAM's training writers.
_MAX_SHARP_EDGE_WIDTH_PX, _BLUR_BIAS_PER_PX = 3.9, 0.09
# Lower bound on edge width (working pixels) times source resolution (dpi).
_MIN_EDGE_WIDTH_DPI_PRODUCT = 330.0


def estimate_degradation(page_layouts: Sequence[PageLayout]) -> float:
    """Estimate the cosine similarity bias for about 25 words; near 0 for a clean scan."""
    words = [word for page in page_layouts for word in page.words]
    patch_count = np.clip(
        sum(word.box.width for word in words) // _WORD_WIDTH_PER_PATCH_PX, 8, _MAX_PATCH_COUNT
    )
    edge_widths = np.array(
        [
            max(page.edge_width, _MIN_EDGE_WIDTH_DPI_PRODUCT / page.source_dpi)
            for page in page_layouts
        ]
    )
    excess_edge_width = np.average(
        (edge_widths - _MAX_SHARP_EDGE_WIDTH_PX).clip(0),
        weights=[len(page.words) for page in page_layouts],
    )
    return min(
        1.0,
        run_degradation_network(_load_weights(), extract_patches(words, int(patch_count)))
        + _BLUR_BIAS_PER_PX * float(excess_edge_width),
    )


def extract_patches(words: Sequence[Word], patch_count: int) -> Mask:
    """Extract patches centred on ink pixels and evenly distributed over `words`.

    Returns a mask of shape (patch_count, PATCH_SIZE_PX, PATCH_SIZE_PX).
    """
    areas = np.array([word.area for word in words])
    cumulative_areas = np.cumsum(areas)
    pixel_indices = ((np.arange(patch_count) + 0.5) / patch_count * cumulative_areas[-1]).astype(
        int
    )
    word_indices = np.searchsorted(cumulative_areas, pixel_indices, side="right")
    patches = np.empty((patch_count, PATCH_SIZE_PX, PATCH_SIZE_PX), bool)
    for word_index in np.unique(word_indices).tolist():
        ink = words[word_index].ink.view(np.uint8)
        # Column-major order distributes the patches along the word.
        ink_indices = np.flatnonzero(cv2.transpose(ink).view(bool))
        padded = cv2.copyMakeBorder(ink, *[PATCH_SIZE_PX // 2] * 4, cv2.BORDER_CONSTANT)
        for patch_index in np.flatnonzero(word_indices == word_index):
            x, y = divmod(
                ink_indices[
                    pixel_indices[patch_index] - cumulative_areas[word_index] + areas[word_index]
                ],
                len(ink),
            )
            patches[patch_index] = padded[y : y + PATCH_SIZE_PX, x : x + PATCH_SIZE_PX]
    return patches


def run_degradation_network(weights: Mapping[str, Array], patches: Mask) -> float:
    """Run the network on `patches`; its head takes each layer's mean over all patches."""
    feature_maps, layer_means = patches[..., None].astype(np.float32), []
    for layer_index, stride in enumerate(CONVOLUTION_STRIDES):
        kernels = weights[f"kernels_{layer_index}"]
        windows = sliding_window_view(feature_maps, kernels.shape[2:], (1, 2))[
            :, ::stride, ::stride
        ]
        # With a channels-last layout, the windows are copied in long contiguous runs.
        feature_maps = np.tensordot(windows, kernels, ((4, 5, 3), (2, 3, 1)))
        feature_maps += weights[f"offsets_{layer_index}"]
        np.maximum(feature_maps, 0, out=feature_maps)
        layer_means.append(feature_maps.mean(axis=0).mean(axis=(0, 1)))
    hidden = np.maximum(
        weights["hidden"] @ np.concatenate(layer_means) + weights["hidden_offsets"], 0
    )
    return float(np.maximum(weights["output"] @ hidden + weights["output_offset"], 0)[0] ** 2)


@cache
def _load_weights() -> dict[str, Array]:
    with np.load(get_resource_path("damage.npz"), allow_pickle=False) as file:
        return {name: file[name].astype(np.float32) for name in file}
