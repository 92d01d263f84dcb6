"""Gradient, structural and concavity (GSC) features (Favata, Srikantan and Srihari)."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from workbench.core.features.edges import mask_to_uint8, quantize_direction
from workbench.core.utils.arrays import Array, Mask, Pixels

GRID_SIZE = 4
DIRECTION_COUNT = 12

GRADIENT_NAMES = tuple(f"{360 // DIRECTION_COUNT * index}°" for index in range(DIRECTION_COUNT))
# A rule matches an edge pixel if two of its neighbours have about the given gradient directions.
# Each pair is (neighbour direction, gradient direction into the ink), in degrees.
_STRUCTURAL_RULES = {
    "lower edge": ((0, 90), (180, 90)),
    "upper edge": ((0, 270), (180, 270)),
    "left edge": ((90, 0), (270, 0)),
    "right edge": ((90, 180), (270, 180)),
    "under a rise": ((45, 135), (225, 135)),
    "over a rise": ((45, 315), (225, 315)),
    "under a fall": ((135, 45), (315, 45)),
    "over a fall": ((135, 225), (315, 225)),
    "corner └": ((90, 180), (0, 270)),
    "corner ┌": ((270, 180), (0, 90)),
    "corner ┘": ((90, 0), (180, 270)),
    "corner ┐": ((270, 0), (180, 90)),
}
STRUCTURAL_NAMES = tuple(_STRUCTURAL_RULES)
CONCAVITY_NAMES = (
    "ink",
    "long level stroke",
    "long upright stroke",
    "open up",
    "open down",
    "open left",
    "open right",
    "closed",
)

# A rule also accepts the adjacent gradient direction on either side.
_RULE_TOLERANCE_DEG = 45
# Without smoothing, the gradient of a binary image has only a few directions.
_SMOOTHING_SIGMA_PX = 1.0
# One sixth of the Sobel response to a step edge; weaker gradients are the tails of the blur.
_MIN_GRADIENT_MAGNITUDE = 170
# 1.3 mm at 300 dpi, about three ballpoint stroke widths.
_MIN_LONG_STROKE_PX = 15
# 2.5 mm at 300 dpi. Without a limit, a horizontal ray always hits another word.
_RAY_LENGTH_PX = 30
_PADDING_PX = 4


@dataclass(frozen=True, eq=False)
class GscFeatures:
    """GSC features; each array is indexed by [grid row, grid column, feature]."""

    gradient: Array
    structural: Array
    concavity: Array

    @property
    def cell_features(self) -> Array:
        """Shape (4, 4, 32): all features of each grid cell."""
        return np.concatenate([self.gradient, self.structural, self.concavity], axis=2)

    @property
    def vector(self) -> Array:
        """The published order: 192 gradient, 192 structural and 128 concavity values."""
        return np.concatenate([self.gradient, self.structural, self.concavity], axis=None)


def compute_equal_mass_grid(ink: Mask) -> tuple[Array, Array]:
    """Return five y and five x bounds that give each row and each column equal ink mass."""
    return _compute_quantile_bounds(ink.sum(axis=1)), _compute_quantile_bounds(ink.sum(axis=0))


def compute_gsc(ink: Mask) -> GscFeatures:
    """Return the gradient (4, 4, 12), structural (4, 4, 12) and concavity (4, 4, 8) values.

    Each is a count divided by the number of edge pixels in its cell, so it is independent of line
    length.
    """
    image = mask_to_uint8(ink, _PADDING_PX)
    row_bounds, column_bounds = compute_equal_mass_grid(image.view(bool))
    edge_indices, angles_deg = _compute_edge_gradients(image)
    y, x = np.divmod(edge_indices, image.shape[1])
    cell_index = GRID_SIZE * np.digitize(y, row_bounds[1:-1]) + np.digitize(x, column_bounds[1:-1])
    direction = quantize_direction(angles_deg / 360, DIRECTION_COUNT)
    gradient = np.bincount(
        cell_index * DIRECTION_COUNT + direction, minlength=GRID_SIZE**2 * DIRECTION_COUNT
    )
    structural = [
        np.bincount(cell_index[is_match], minlength=GRID_SIZE**2)
        for is_match in _match_structural_rules(image, edge_indices, angles_deg)
    ]
    concavity = [
        _sum_grid_cells(feature_map, row_bounds, column_bounds)
        for feature_map in _compute_concavity_maps(image)
    ]
    edge_pixel_counts = np.maximum(np.bincount(cell_index, minlength=GRID_SIZE**2), 1).reshape(
        GRID_SIZE, GRID_SIZE, 1
    )
    return GscFeatures(
        gradient=gradient.reshape(GRID_SIZE, GRID_SIZE, -1) / edge_pixel_counts,
        structural=np.stack(structural, axis=1).reshape(GRID_SIZE, GRID_SIZE, -1)
        / edge_pixel_counts,
        concavity=np.stack(concavity, axis=2) / edge_pixel_counts,
    )


def _compute_quantile_bounds(profile: Array) -> Array:
    cumulative = np.cumsum(profile)
    inner_bounds = (
        np.searchsorted(cumulative, cumulative[-1] * np.arange(1, GRID_SIZE) / GRID_SIZE) + 1
    )
    return np.concatenate([[0], inner_bounds, [len(profile)]])


def _compute_edge_gradients(image: Pixels) -> tuple[Array, Array]:
    """Return the flat index of each edge pixel and its gradient direction in degrees.

    One gradient in 25 is exactly diagonal, on the boundary of two direction bins and of a rule.
    Rounding makes its bin independent of the processor's floating-point error.
    """
    gradient_x, gradient_y = cv2.spatialGradient(
        cv2.GaussianBlur(image * 255, (5, 5), _SMOOTHING_SIGMA_PX)
    )
    edge_indices = np.flatnonzero(
        np.abs(gradient_x) + np.abs(gradient_y) >= _MIN_GRADIENT_MAGNITUDE
    )
    angles = np.arctan2(
        -gradient_y.ravel()[edge_indices], gradient_x.ravel()[edge_indices], dtype=float
    )
    return edge_indices, np.degrees(angles).round(6) % 360


def _match_structural_rules(image: Pixels, edge_indices: Array, angles_deg: Array) -> list[Mask]:
    angle_map = np.full(image.size, -1, np.int16)
    angle_map[edge_indices] = angles_deg

    @cache
    def get_neighbor_gradients(neighbor_angle: int) -> Array:
        step = (
            round(np.cos(np.radians(neighbor_angle)))
            - round(np.sin(np.radians(neighbor_angle))) * image.shape[1]
        )
        return angle_map.take(edge_indices + step).astype(np.intp)

    def has_neighbor_gradient(neighbor_angle: int, gradient: int) -> Mask:
        return _build_tolerance_table(gradient).take(get_neighbor_gradients(neighbor_angle))

    return [
        has_neighbor_gradient(*condition_a) & has_neighbor_gradient(*condition_b)
        for condition_a, condition_b in _STRUCTURAL_RULES.values()
    ]


@cache
def _build_tolerance_table(gradient: int) -> Mask:
    """Return a lookup table of whether each angle from 0 to 360 is near `gradient`.

    The last entry, for index -1 (no edge), is False.
    """
    return np.append(
        np.abs((np.arange(361) - gradient + 180) % 360 - 180) <= _RULE_TOLERANCE_DEG, False
    )


def _compute_concavity_maps(image: Pixels) -> list[Pixels]:
    """Return one binary map for each of `CONCAVITY_NAMES`.

    A background pixel is open in a direction if that is the only direction whose ray hits no ink.
    """
    horizontal_kernel, vertical_kernel = (
        np.ones((1, _MIN_LONG_STROKE_PX), np.uint8),
        np.ones((_MIN_LONG_STROKE_PX, 1), np.uint8),
    )
    strokes = [
        cv2.morphologyEx(image, cv2.MORPH_OPEN, kernel)
        for kernel in (horizontal_kernel, vertical_kernel)
    ]
    row_kernel, column_kernel = (
        np.ones((1, _RAY_LENGTH_PX), np.uint8),
        np.ones((_RAY_LENGTH_PX, 1), np.uint8),
    )
    above = cv2.dilate(image, column_kernel, anchor=(0, _RAY_LENGTH_PX - 1))
    below = cv2.dilate(image, column_kernel, anchor=(0, 0))
    left = cv2.dilate(image, row_kernel, anchor=(_RAY_LENGTH_PX - 1, 0))
    right = cv2.dilate(image, row_kernel, anchor=(0, 0))
    hit_flags = (above + 2 * below + 4 * left + 8 * right) * (1 - image)
    return [
        image,
        *strokes,
        *(mask_to_uint8(hit_flags == 15 - open_flag) for open_flag in (1, 2, 4, 8, 0)),
    ]


def _sum_grid_cells(feature_map: Pixels, row_bounds: Array, column_bounds: Array) -> Array:
    corners = cv2.integral(feature_map)[np.ix_(row_bounds, column_bounds)]
    return np.diff(np.diff(corners, axis=0), axis=1)
