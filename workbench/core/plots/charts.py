"""The chart renderer, which draws the editor's view, the exported files and the report's figures.

A `Drawing` is a display list in millimetres. Its items are combined by a per-channel minimum, so a
mark never hides ink.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from workbench.core.plots.marks import EXAMINER_COLOUR
from workbench.core.plots.text_rendering import TextSpec, render_texts
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, Point

_LINE_WIDTH_MM, _FRAME_WIDTH_MM = 0.3, 0.1
_FRAME_COLOUR = (205, 205, 205)
# OpenCV takes subpixel coordinates as fixed-point numbers with this many fractional bits.
_SUBPIXEL_BITS = 4
_MIN_CAPTION_WIDTH_PX = 900


class Rect(NamedTuple):
    """An axis-aligned rectangle of a drawing, in millimetres."""

    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    def contains(self, point: Point) -> bool:
        return self.x <= point[0] <= self.right and self.y <= point[1] <= self.bottom

    def expand(self, margin: float) -> Rect:
        return Rect(
            self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin
        )

    def to_box(self, pixels_per_mm: float) -> Box:
        """Return the rectangle in pixels, at least one wide and high."""
        x, y, width, height = (round(length * pixels_per_mm) for length in self)
        return Box(x, y, max(width, 1), max(height, 1))


@dataclass(eq=False)
class Drawing:
    """Images and lines, in one coordinate system for all the sheets of a chart."""

    images: list[tuple[Pixels, Rect]] = field(default_factory=list)
    """Grey or RGB images, each stretched to its rectangle."""
    frames: list[Rect] = field(default_factory=list)
    """Outlined from the outside, so that adjacent crops do not read as continuous writing."""
    polylines: list[Array] = field(default_factory=list)
    """The examiner's marks, each of shape (point count, 2)."""


def render_drawing(drawing: Drawing, box: Box, pixels_per_mm: float) -> Pixels:
    """Return the pixels `box` of `drawing` at `pixels_per_mm`, as an RGB image.

    An image whose resolution is `pixels_per_mm` is copied without resampling.
    """
    output = np.full((box.height, box.width, 3), 255, np.uint8)
    frame_width = max(1, round(_FRAME_WIDTH_MM * pixels_per_mm))
    for frame in drawing.frames:
        inner_box = frame.to_box(pixels_per_mm).relative_to(box)
        for offset in range(1, frame_width + 1):
            cv2.rectangle(output, inner_box.expand(offset), _FRAME_COLOUR)
    thickness = max(1, int(_LINE_WIDTH_MM * pixels_per_mm))
    for polyline in drawing.polylines:
        points = (polyline * pixels_per_mm - box[:2] - 0.5) * 2**_SUBPIXEL_BITS
        vertices = [points.round().astype(np.int32)]
        cv2.polylines(
            output, vertices, False, EXAMINER_COLOUR, thickness, cv2.LINE_AA, _SUBPIXEL_BITS
        )
    for pixels, rect in drawing.images:
        image_box = rect.to_box(pixels_per_mm)
        if visible_box := image_box.intersect(box):
            image = _resample(pixels, image_box, visible_box.relative_to(image_box))
            region = output[visible_box.relative_to(box).slices]
            rgb_image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image
            np.minimum(region, rgb_image, out=region)
    return output


def _resample(pixels: Pixels, target: Box, region: Box) -> Pixels:
    """Return `region` of `pixels` resized to the size of `target`."""
    scale_x, scale_y = target.width / pixels.shape[1], target.height / pixels.shape[0]
    if scale_x <= 1:
        return cv2.resize(pixels, target[2:], interpolation=cv2.INTER_AREA)[region.slices]
    # Only `region` is computed, which bounds the memory at any zoom.
    matrix = np.array(
        [[scale_x, 0, (scale_x - 1) / 2 - region.x], [0, scale_y, (scale_y - 1) / 2 - region.y]]
    )
    return cv2.warpAffine(pixels, matrix, region[2:], borderMode=cv2.BORDER_REPLICATE)


def add_caption(pixels: Pixels, caption: str) -> Pixels:
    """Return the RGB image `pixels` with `caption` below it and a white margin."""
    width = max(pixels.shape[1], _MIN_CAPTION_WIDTH_PX)
    spec = TextSpec(caption, width // 45, width)
    return stack_images([pixels, render_texts([spec])[spec]], spec.size)


def stack_images(images: Sequence[Pixels], margin: int) -> Pixels:
    """Stack RGB `images` vertically, left-aligned, with `margin` white pixels around each."""
    height = sum(len(image) + margin for image in images) + margin
    width = max(image.shape[1] for image in images) + 2 * margin
    output, y = np.full((height, width, 3), 255, np.uint8), margin
    for image in images:
        output[y : y + len(image), margin : margin + image.shape[1]] = image
        y += len(image) + margin
    return output
