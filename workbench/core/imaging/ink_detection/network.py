"""Inference with the ink network, which classifies pixels. See `tools/training/ink`."""

import threading
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from workbench.core.imaging.ink_detection.block_orientation import find_block_turns
from workbench.core.imaging.ink_detection.network_input import build_network_input, space_to_depth
from workbench.core.imaging.ink_detection.tiling import (
    NETWORK_STRIDE_PX,
    compute_tiles,
    find_foreground_cells,
)
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.imaging.warping import WarpedImage
from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box
from workbench.core.utils.resources import get_resource_path

REFERENCE_LETTER_SIZE_PX = 27.0
"""The most common letter size in training, in network pixels."""
LOGIT_ZERO_POINT = 128
"""Logits are quantised to uint8 as LOGIT_ZERO_POINT + LOGIT_SCALE * logit."""
LOGIT_SCALE = 16
PROBABILITY_TABLE = 1 / (
    1 + np.exp((LOGIT_ZERO_POINT - np.arange(256, dtype=np.float32)) / LOGIT_SCALE)
)
"""The probability for each quantised logit."""

# A pixel with this contrast is a stroke pixel; a cell with this fraction of them contains text.
_MIN_STROKE_CONTRAST, _MIN_TEXT_CELL_FRACTION = 110, 0.02
# A pixel is classified confidently if its absolute logit is at least this.
_MIN_CONFIDENT_LOGIT = 2
# Above this handwriting fraction, uncertainty between stroke and rule is ignored, because rules are
# traced in the scan itself.
_HANDWRITING_ONLY_FRACTION = 0.9
# Rules are traced only if this many rule pixels have this contrast.
_MIN_RULE_PIXELS, _MIN_RULE_CONTRAST = 60, 50
# Machine print also indicates orientation, but a note may be written across it.
_PRINT_ORIENTATION_WEIGHT = 0.2
# An OpenCV network keeps its working buffers between calls, so it is not thread-safe.
_LOCK = threading.Lock()


@dataclass(frozen=True, eq=False)
class InkPrediction:
    """The ink network's per-pixel outputs and page-level statistics."""

    logits: WarpedImage
    """Quantised logit that each pixel is handwriting."""
    fallback_classes: WarpedImage
    """The `PixelClass` of each pixel if it is not handwriting."""
    letter_size: float
    """Median letter size of the handwriting, in input pixels."""
    handwriting_cell_count: int
    """Number of cells that contain handwriting."""
    handwriting_fraction: float
    """Fraction of the stroke pixels, excluding rules, that are handwriting."""
    is_ruled: bool
    """Whether the page has both ruled lines and handwriting."""
    orientation_logits: Array
    """Mean logits that 0 to 3 clockwise quarter turns make the letters upright."""
    letter_count: float
    """Approximate number of letters averaged in `orientation_logits`."""
    upright_log_odds: WarpedImage
    """Per cell, the log odds of upright against the next most likely orientation."""
    block_turns: WarpedImage
    """The `Word.quarter_turns` of the handwriting in each cell."""
    uncertainty: float
    """Number of low-confidence stroke pixels divided by the number of handwriting pixels."""


def predict_ink(gray: WarpedImage) -> InkPrediction:
    """Run the network on `gray`, whose letters should be 10 to 120 pixels high."""
    height, width = gray.pixels.shape
    background_level = int(np.median(gray.pixels[::8, ::8]))
    padded = cv2.copyMakeBorder(
        gray.pixels,
        0,
        -height % NETWORK_STRIDE_PX,
        0,
        -width % NETWORK_STRIDE_PX,
        cv2.BORDER_CONSTANT,
        value=background_level,
    )
    image = build_network_input(padded)
    logits, fallback_classes, layout = _run_network(image)
    is_stroke = image[1] > _MIN_STROKE_CONTRAST
    is_handwriting = logits > LOGIT_ZERO_POINT
    is_uncertain = cv2.absdiff(logits, LOGIT_ZERO_POINT) < _MIN_CONFIDENT_LOGIT * LOGIT_SCALE
    handwriting_area = int(np.count_nonzero(is_stroke & is_handwriting))
    handwriting_cells = (
        _compute_cell_fractions(is_stroke & is_handwriting) > _MIN_TEXT_CELL_FRACTION
    )
    print_cells = (
        _compute_cell_fractions(
            is_stroke & ~is_handwriting & (fallback_classes == PixelClass.PRINT.value)
        )
        > _MIN_TEXT_CELL_FRACTION
    )
    is_rule = ~is_handwriting & (fallback_classes == PixelClass.RULE.value)
    handwriting_fraction = handwriting_area / max(1, int(np.count_nonzero(is_stroke & ~is_rule)))
    if handwriting_fraction > _HANDWRITING_ONLY_FRACTION:
        is_uncertain &= fallback_classes != PixelClass.RULE.value
    rule_area = np.count_nonzero(is_rule & (image[1] > _MIN_RULE_CONTRAST))
    weights = np.maximum(handwriting_cells, _PRINT_ORIENTATION_WEIGHT * print_cells)
    orientation_logits = (layout[:4] * weights).sum(axis=(1, 2)) / max(weights.sum(), 1)
    log2_size = float(np.median(layout[4][handwriting_cells])) if handwriting_cells.any() else 0.0
    letter_size = REFERENCE_LETTER_SIZE_PX * 2**log2_size
    letters_per_cell = (NETWORK_STRIDE_PX / letter_size) ** 2

    def predict_rotated(cell_box: Box, quarter_turns: int) -> Array:
        block = np.rot90(image[:, *_to_pixel_slices(cell_box)], -quarter_turns, axes=(1, 2))
        return _run_network(np.ascontiguousarray(block))[2][:4]

    block_turns = find_block_turns(layout[:4], handwriting_cells, letters_per_cell, predict_rotated)
    cell_matrix = np.diag([1 / NETWORK_STRIDE_PX, 1 / NETWORK_STRIDE_PX, 1]) @ gray.matrix
    return InkPrediction(
        WarpedImage(logits[:height, :width], gray.matrix),
        WarpedImage(fallback_classes[:height, :width], gray.matrix),
        letter_size,
        int(handwriting_cells.sum()),
        handwriting_fraction,
        bool(handwriting_cells.any() and rule_area > _MIN_RULE_PIXELS),
        orientation_logits,
        float(weights.sum() * letters_per_cell),
        WarpedImage(layout[0] - layout[1:4].max(axis=0), cell_matrix),
        WarpedImage(block_turns, cell_matrix),
        int(np.count_nonzero(is_stroke & is_uncertain)) / max(1, handwriting_area),
    )


def _compute_cell_fractions(mask: Mask) -> Array:
    """Return the fraction of true pixels in each cell of `mask`."""
    scaled = mask.view(np.uint8) * np.uint8(255)
    return (
        cv2.resize(
            scaled,
            None,
            fx=1 / NETWORK_STRIDE_PX,
            fy=1 / NETWORK_STRIDE_PX,
            interpolation=cv2.INTER_AREA,
        )
        / 255
    )


def _run_network(image: Pixels) -> tuple[Pixels, Pixels, Array]:
    """Return per-pixel logits and fallback classes, and the (5, rows, columns) layout."""
    foreground_cells = find_foreground_cells(image)
    logits, fallback_classes = np.zeros_like(image[0]), np.full_like(image[0], PixelClass.MARK)
    layout = np.zeros((5, *foreground_cells.shape), np.float32)
    tile_outputs = []
    for tile, padded_tile in compute_tiles(foreground_cells):
        with _LOCK:
            _load_network().setInput(
                space_to_depth(image[:, *_to_pixel_slices(padded_tile)])[None] * np.float32(1 / 255)
            )
            class_logits, tile_layout = _load_network().forward(["classes", "layout"])
            tile_outputs.append(
                (tile, padded_tile, *_decode_class_logits(class_logits[0]), tile_layout[0].copy())
            )
    # Margins are written first: where one overlaps another tile, that tile had more context.
    for with_margin in (True, False):
        for tile, padded_tile, tile_logits, tile_classes, tile_layout in tile_outputs:
            box = padded_tile if with_margin else tile
            local_box = box.relative_to(padded_tile)
            logits[_to_pixel_slices(box)] = tile_logits[_to_pixel_slices(local_box)]
            fallback_classes[_to_pixel_slices(box)] = tile_classes[_to_pixel_slices(local_box)]
            layout[:, *box.slices] = tile_layout[:, *local_box.slices]
    return logits, fallback_classes, layout


def _to_pixel_slices(cell_box: Box) -> tuple[slice, slice]:
    return Box(*(NETWORK_STRIDE_PX * side for side in cell_box)).slices


def _decode_class_logits(class_logits: Array) -> tuple[Pixels, Pixels]:
    """Return the quantised handwriting logits and the fallback classes at full resolution.

    `class_logits` has shape (16, height / 2, width / 2): four logits for each pixel of a 2 x 2
    block.
    """
    height, width = class_logits.shape[1:]
    logits, fallback_classes = [], []
    for handwriting_logit, rule_logit, print_logit, mark_logit in class_logits.reshape(
        4, 4, height, width
    ):
        max_other_logit = np.maximum(np.maximum(rule_logit, print_logit), mark_logit)
        logits.append(
            cv2.addWeighted(
                handwriting_logit,
                LOGIT_SCALE,
                max_other_logit,
                -LOGIT_SCALE,
                LOGIT_ZERO_POINT,
                dtype=cv2.CV_8U,
            )
        )
        fallback_classes.append(
            np.uint8(PixelClass.RULE)
            + (rule_logit < max_other_logit) * ((print_logit < max_other_logit) + np.uint8(1))
        )
    return _depth_to_space(logits), _depth_to_space(fallback_classes)


def _depth_to_space(planes: list[Pixels]) -> Pixels:
    """Interleave four `planes`, in row-major order, into an image of 2 x 2 blocks."""
    upper, lower = (cv2.merge(pair).reshape(len(pair[0]), -1) for pair in (planes[:2], planes[2:]))
    return np.hstack([upper, lower]).reshape(2 * len(upper), -1)


def _read_weights() -> bytes:
    return get_resource_path("ink.onnx").read_bytes()


@cache
def _load_network() -> cv2.dnn.Net:
    return cv2.dnn.readNetFromONNX(np.frombuffer(_read_weights(), np.uint8))
