"""A plate: labelled crops of one region, with a scale bar."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.plots.text_rendering import TextSpec, render_texts
from workbench.core.utils.arrays import Pixels

# A narrower plate is enlarged by a whole factor, without interpolation, so that its text is sharp.
_MIN_WIDTH_PX = 1400
# Panels at least this many times as wide as high are stacked; others stand side by side.
_MIN_STACKED_ASPECT = 1.5
# The text height as a fraction of the plate's width: 8 pt when printed 170 mm wide.
_TEXT_FRACTION = 1 / 60
_BORDER_LEVEL = 170


@dataclass(frozen=True, eq=False)
class Panel:
    label: str
    pixels: Pixels


def choose_scale_bar_mm(max_length_mm: float) -> float:
    """Return the largest of 1, 2 or 5 times a power of ten that is at most `max_length_mm`."""
    power = 10.0 ** math.floor(math.log10(max_length_mm))
    return max((digit * power for digit in (2, 5) if digit * power <= max_length_mm), default=power)


def render_plate(
    panels: Sequence[Panel], pixels_per_mm: float | None, heading: str = "", legend: str = ""
) -> Pixels:
    """Render `panels`, which have one size, as an RGB image.

    `pixels_per_mm` is their horizontal resolution; if it is None, the plate says so instead of
    showing a scale bar.
    """
    height, width = panels[0].pixels.shape[:2]
    column_count = 1 if width >= _MIN_STACKED_ASPECT * height else len(panels)
    zoom = math.ceil(_MIN_WIDTH_PX / max(width * column_count, height))
    panel_width = max(width * zoom, _MIN_WIDTH_PX // (2 * column_count))
    size = round(max(panel_width * column_count, height * zoom) * _TEXT_FRACTION)
    plate_width = column_count * (panel_width + 2 + size) - size
    bar_mm = choose_scale_bar_mm(width / pixels_per_mm / 3) if pixels_per_mm else 0
    specs = [
        *(TextSpec(panel.label, size, panel_width) for panel in panels),
        TextSpec(f"{bar_mm:g} mm" if bar_mm else "Not to scale", size, plate_width),
        TextSpec(heading or " ", round(1.2 * size), plate_width, bold=True),
        TextSpec(legend or " ", size, plate_width),
    ]
    *labels, scale_label, heading_image, legend_image = map(render_texts(specs).__getitem__, specs)
    label_height = max(map(len, labels))
    cells = [
        _join([_pad_to(label, label_height, panel_width), _frame(panel.pixels, zoom)], 0, size // 4)
        for label, panel in zip(labels, panels, strict=True)
    ]
    if pixels_per_mm:
        bar = np.full((len(scale_label), round(bar_mm * pixels_per_mm * zoom), 3), 255, np.uint8)
        bar[len(bar) * 2 // 5 : len(bar) * 2 // 3] = 0
        scale_label = _join([bar, scale_label], 1, size // 2)
    parts = [_join(cells, int(column_count > 1), size), scale_label]
    if not heading:
        return _join(parts, 0, size // 2)
    plate = _join([heading_image, *parts, legend_image], 0, size // 2)
    return np.pad(plate, ((size, size), (size, size), (0, 0)), constant_values=255)


def _frame(pixels: Pixels, zoom: int) -> Pixels:
    rgb = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels
    enlarged = rgb.repeat(zoom, axis=0).repeat(zoom, axis=1)
    return np.pad(enlarged, ((1, 1), (1, 1), (0, 0)), constant_values=_BORDER_LEVEL)


def _pad_to(image: Pixels, height: int, width: int) -> Pixels:
    padding = (0, max(height - len(image), 0)), (0, max(width - image.shape[1], 0)), (0, 0)
    return np.pad(image, padding, constant_values=255)


def _join(images: Sequence[Pixels], axis: int, gap: int) -> Pixels:
    """Concatenate `images` along `axis` with `gap` white pixels between them."""
    size = np.max([image.shape[:2] for image in images], axis=0)
    padded_images = []
    for index, image in enumerate(images):
        size[axis] = image.shape[axis] + gap * (index < len(images) - 1)
        padded_images.append(_pad_to(image, *size))
    return np.concatenate(padded_images, axis)
