"""Orientation of each block of handwriting, from the ink network's per-cell orientation logits.

The logits have shape (4, rows, columns), for 0 to 3 clockwise quarter turns to upright.
"""

from collections.abc import Callable

import cv2
import numpy as np

from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box

# Log odds at which an orientation is certain, and at which one cell's vote is clipped.
_MIN_LOG_ODDS, _MAX_CELL_LOG_ODDS = 2.5, 6
# Fewer letters can be legible in two orientations.
_MIN_BLOCK_LETTERS = 8
# Without this fraction of upright handwriting, the page as a whole is rotated, and not its blocks.
_MIN_UPRIGHT_FRACTION = 0.3
# Votes are pooled over this window, which also reaches the dots and descenders around a block.
_POOLING_WINDOW_CELLS = 7, 7


def find_block_turns(
    logits: Array,
    handwriting_cells: Mask,
    letters_per_cell: float,
    predict_rotated: Callable[[Box, int], Array],
) -> Pixels:
    """Return the clockwise quarter turns (0, 1 or 3) that make each cell's line upright.

    The network tells sideways from level much better than left from right, so each sideways block
    is predicted in both rotations: `predict_rotated(cell_box, quarter_turns)` returns its logits.
    """
    block_turns = np.zeros(handwriting_cells.shape, np.uint8)
    is_upright = handwriting_cells & (logits[0] - logits[1:].max(axis=0) > _MIN_LOG_ODDS)
    if is_upright.sum() <= _MIN_UPRIGHT_FRACTION * handwriting_cells.sum():
        return block_turns
    log_odds = logits[1::2].max(axis=0) - logits[::2].max(axis=0)
    log_odds = log_odds.clip(-_MAX_CELL_LOG_ODDS, _MAX_CELL_LOG_ODDS) * handwriting_cells
    is_sideways = cv2.GaussianBlur(log_odds, _POOLING_WINDOW_CELLS, 0) > 0
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(is_sideways.view(np.uint8))
    for label in range(1, count):
        box = Box(*boxes[label, :4].tolist())
        is_block = labels[box.slices] == label
        cells = is_block & handwriting_cells[box.slices]
        if (
            cells.sum() * letters_per_cell >= _MIN_BLOCK_LETTERS
            and log_odds[box.slices][cells].mean() > _MIN_LOG_ODDS
        ):
            rotated_logits = {
                turns: predict_rotated(box, turns)[:, np.rot90(cells, -turns)] for turns in (1, 3)
            }
            margins = {
                turns: (values[0] - values[2]).mean() for turns, values in rotated_logits.items()
            }
            block_turns[box.slices][is_block] = 1 if margins[1] > margins[3] else 3
    return block_turns
