"""Selection of a plainly different ink by one click. Similar inks need `color.deconvolution`."""

import cv2
import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.imaging.components import ConnectedComponents
from workbench.core.imaging.pixel_classes import InkMap
from workbench.core.io.scan import Scan
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.geometry import Point

# A click within this distance (1.5 mm) of a stroke selects its colour.
_MAX_PICK_DISTANCE_PX = 18
# JPEG blurs chroma, so hue is averaged over 3 x 3 cells of this size in working pixels.
_CELL_SIZE_PX = 4
# Hues of one pen lie within this distance; blue and black ballpoint differ by about three times as
# much.
_MAX_HUE_DISTANCE = 0.12
# In a noisy photograph, they lie within this multiple of their median distance.
_HUE_SCATTER_FACTOR = 4
# A component with this fraction in one colour is assigned to it entirely; otherwise it holds two
# inks.
_MIN_SINGLE_INK_FRACTION = 0.8


def select_ink_by_color(scan: Scan, ink: InkMap, point: Point) -> Mask:
    """Return the mask of handwriting whose colour matches the stroke at `point`.

    `point` is in original pixels. Raises `WorkbenchError` if `scan` is greyscale or no stroke is
    near `point`.
    """
    if scan.pixels.ndim == 2:
        raise WorkbenchError("This scan has no colour. Scan the page in colour to separate inks.")
    components = ConnectedComponents.from_mask(ink.handwriting_mask)
    x, y = components.x, components.y
    point_x, point_y = ink.transform.to_working(point)
    distance = np.hypot(x - point_x, y - point_y)
    if distance.min(initial=np.inf) > _MAX_PICK_DISTANCE_PX:
        raise WorkbenchError("Click on a stroke of the colour that you mean.")
    hues = _compute_hues(scan, ink, x, y)
    picked_hue = np.median(hues[distance <= distance.min() + _CELL_SIZE_PX], axis=0)
    hue_distances = np.linalg.norm(hues - picked_hue, axis=1)
    is_same_color = hue_distances < _MAX_HUE_DISTANCE
    if is_same_color.any() and not is_same_color.all():
        # Assign a stroke between two inks to the nearer one, provided that the other ink is
        # distinct.
        selected_hue, other_hue = (
            np.median(hues[is_same_color], axis=0),
            np.median(hues[~is_same_color], axis=0),
        )
        hue_distances = np.linalg.norm(hues - selected_hue, axis=1)
        scatter = _HUE_SCATTER_FACTOR * np.median(hue_distances[is_same_color])
        is_same_color = hue_distances < max(
            _MAX_HUE_DISTANCE, scatter, np.linalg.norm(other_hue - selected_hue) / 2
        )
    return vote_by_component(components, is_same_color, ink.pixel_classes.shape)


def vote_by_component(
    components: ConnectedComponents, is_selected: Mask, shape: tuple[int, ...]
) -> Mask:
    """Return a mask of `shape` of the selected pixels, with nearly uniform components whole.

    `is_selected` has one value per pixel of `components`.
    """
    fractions = components.reduce_mean(is_selected)[components.labels]
    mask = np.zeros(shape, bool)
    mask[components.y, components.x] = (is_selected | (fractions > _MIN_SINGLE_INK_FRACTION)) & (
        fractions > 1 - _MIN_SINGLE_INK_FRACTION
    )
    return mask


def _compute_hues(scan: Scan, ink: InkMap, x: Array, y: Array) -> Array:
    """Return the L1-normalised RGB absorption at each pixel, independent of ink density."""
    points = ink.transform.to_original(np.column_stack([x, y]) + 0.5)
    absorption = compute_absorption(scan, points, ink.darkness[y, x])
    cells = np.zeros((y.max() // _CELL_SIZE_PX + 1, x.max() // _CELL_SIZE_PX + 1, 3), np.float32)
    np.add.at(cells, (y // _CELL_SIZE_PX, x // _CELL_SIZE_PX), absorption)
    absorption = cv2.blur(cells, (3, 3))[y // _CELL_SIZE_PX, x // _CELL_SIZE_PX]
    return absorption / (np.abs(absorption).sum(axis=1, keepdims=True) + 1e-6)


def compute_absorption(scan: Scan, points: Array, darkness: Array) -> Array:
    """Return the fraction of red, green and blue light absorbed at `points`, shape (n, 3)."""
    height, width = scan.pixels.shape[:2]
    columns, rows = points.astype(int).T
    colors = scan.pixels[rows.clip(0, height - 1), columns.clip(0, width - 1)]
    step = max(1, max(height, width) // 200)
    background_color = np.median(scan.pixels[::step, ::step].reshape(-1, 3), axis=0)
    relative_colors = (colors / (background_color + 1)).astype(np.float32)
    transmittance = 1 - darkness[:, None] / np.float32(255)
    # `darkness` is shadow-corrected, so scaling by it also removes shadows from the colour.
    return (
        1
        - (relative_colors + 0.01)
        / (relative_colors.mean(axis=1, keepdims=True) + 0.01)
        * transmittance
    )
