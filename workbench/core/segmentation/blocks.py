"""Line segmentation of blocks that have different orientations on one page."""

from dataclasses import replace

import numpy as np

from workbench.core.imaging.components import ConnectedComponents
from workbench.core.segmentation.layout import Line, rotate_points, sort_lines
from workbench.core.segmentation.lines import find_lines
from workbench.core.utils.arrays import Array, Pixels


def find_block_lines(
    components: ConnectedComponents, component_turns: Array, form_classes: Pixels | None = None
) -> tuple[Line, ...]:
    """Segment `components` into lines, separately for each orientation.

    `component_turns` holds the `Word.quarter_turns` of each component. `form_classes` is as in
    `find_lines`, and applies to the horizontal lines.
    """
    lines = list(find_lines(components.select_components(component_turns == 0), form_classes))
    for quarter_turns in np.unique(component_turns[component_turns > 0]).tolist():
        block = components.select_components(component_turns == quarter_turns)
        # Pixel centres are rotated in half pixels, and shifted because indices must be positive.
        x, y = (
            axis // 2 for axis in rotate_points(2 * block.x + 1, 2 * block.y + 1, quarter_turns)
        )
        left, top = int(x.min()), int(y.min())
        for line in find_lines(replace(block, x=x - left, y=y - top)):
            words = (replace(word, box=word.box.translate(left, top)) for word in line.words)
            lines.append(Line(tuple(words)).rotate(-quarter_turns))
    return sort_lines(lines)
