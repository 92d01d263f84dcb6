"""Inference with the HTR network, which classifies each frame of a line strip.

`tools/training/reader` trains it.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from scipy.special import log_softmax

from workbench.core.htr.charset import CHARACTERS
from workbench.core.htr.line_strips import STRIP_HEIGHT
from workbench.core.utils.arrays import Array
from workbench.core.utils.resources import get_resource_path

FRAME_WIDTH = 4
"""Strip columns per output frame."""

# Strips are concatenated with this many blank frames between them, and run in chunks of this
# length.
_PADDING_FRAMES, _CHUNK_FRAMES = 12, 512
# An OpenCV network reuses its buffers, so calls must be serialized.
_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class Emissions:
    """Output of the HTR network for one line strip."""

    log_probabilities: Array
    """Shape (frames, classes): CTC log probabilities (Graves et al. 2006)."""
    boundary_logits: Array
    """Per strip column: logit of a boundary between two characters."""
    non_latin_logits: Array
    """Per frame: logit that the script is not Latin."""


def compute_emissions(
    images: Sequence[Array], network: cv2.dnn.Net | None = None
) -> list[Emissions]:
    """Run `network` (default: the bundled one) on the strip `images`."""
    frame_counts = [-(-image.shape[1] // FRAME_WIDTH) for image in images]
    starts = np.cumsum([0, *frame_counts]) + _PADDING_FRAMES * np.arange(1, len(images) + 2)
    # Fixed-size chunks bound the memory, and keep OpenCV from reallocating the network.
    step = _CHUNK_FRAMES - 2 * _PADDING_FRAMES
    chunk_count = -(-(starts[-1] - 2 * _PADDING_FRAMES) // step)
    concatenated = np.zeros(
        (STRIP_HEIGHT, (chunk_count * step + 2 * _PADDING_FRAMES) * FRAME_WIDTH), np.float32
    )
    for image, start in zip(images, starts * FRAME_WIDTH, strict=False):
        concatenated[:, start : start + image.shape[1]] = image
    network, outputs = network or _load_bundled_network(), []
    for offset in range(0, chunk_count * step * FRAME_WIDTH, step * FRAME_WIDTH):
        with _LOCK:
            network.setInput(
                concatenated[None, None, :, offset : offset + _CHUNK_FRAMES * FRAME_WIDTH].copy()
            )
            outputs.append(network.forward()[0, :, 0, _PADDING_FRAMES:-_PADDING_FRAMES].T.copy())
    frames = np.concatenate(outputs)
    return [
        _split_outputs(frames[start : start + frame_count])
        for start, frame_count in zip(starts - _PADDING_FRAMES, frame_counts, strict=False)
    ]


def _split_outputs(frames: Array) -> Emissions:
    class_logits, boundary_logits, non_latin_logits = np.split(
        frames, [len(CHARACTERS), len(CHARACTERS) + FRAME_WIDTH], axis=1
    )
    return Emissions(
        log_softmax(class_logits, axis=1), boundary_logits.ravel(), non_latin_logits.ravel()
    )


def load_network(onnx_bytes: bytes) -> cv2.dnn.Net:
    return cv2.dnn.readNetFromONNX(np.frombuffer(onnx_bytes, np.uint8))


@cache
def _load_bundled_network() -> cv2.dnn.Net:
    return load_network(get_resource_path("reader", "network.onnx").read_bytes())
