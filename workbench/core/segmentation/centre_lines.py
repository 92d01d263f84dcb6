"""Detection of text line centres as ridges of the horizontally blurred ink density."""

from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.imaging.components import ConnectedComponents, take_pixels
from workbench.core.utils.arrays import Array

# Grid cells per letter size. Ink is accumulated per cell, and all lengths here are in cells.
CELLS_PER_LETTER = 8
# The blur bridges word gaps and merges ascenders into their line.
_BLUR_RADIUS_X, _BLUR_RADIUS_Y = 13.0, 2.2
# The local line slope is averaged over about three lines and one or two words.
_SLOPE_RADIUS_X, _SLOPE_RADIUS_Y = 28.0, 20.0
# A ridge below this fraction of the typical ridge density is the fading end of a line.
_MIN_RIDGE_FRACTION = 0.12
# Ridges closer than this fraction of the line spacing belong to the same line.
_MAX_LINK_SPACING_FRACTION = 0.45


@dataclass(frozen=True, eq=False)
class CentreLines:
    """Line centres on a cell grid that has been dewarped to make the lines horizontal."""

    column: Array
    row: Array
    """Dewarped grid coordinates of each ink pixel, in cells."""
    centre_rows: Array
    """Shape (lines, columns): row of each line's centre."""
    end_distances: Array
    """Shape (lines, columns): distance past the line's nearer end, or 0 within the line."""


def find_centre_lines(components: ConnectedComponents, letter_size: float) -> CentreLines:
    """Find the line centres as ridges of the blurred ink density.

    `letter_size` is in working pixels.
    """
    cell_size = letter_size / CELLS_PER_LETTER
    column = ((components.x - components.x.min()) / cell_size).astype(np.int32)
    row = ((components.y - components.y.min()) / cell_size).astype(np.float32)
    row -= take_pixels(
        _estimate_vertical_drift(_compute_density(column, row, components.boundary_counts)),
        column,
        row.astype(np.int32),
    )
    row += CELLS_PER_LETTER - row.min()
    blurred_density = _apply_box_blur(
        _compute_density(column, row, components.boundary_counts), _BLUR_RADIUS_X, _BLUR_RADIUS_Y
    )
    lines = _link_ridges(
        _find_ridges(blurred_density),
        _estimate_line_spacing(blurred_density),
        blurred_density.shape[1],
    )
    columns = np.arange(blurred_density.shape[1])
    centre_rows, end_distances = [], []
    for line in lines:
        defined_columns = np.flatnonzero(~np.isnan(line))
        centre_rows.append(np.interp(columns, defined_columns, line[defined_columns]) + 0.5)
        end_distances.append(
            np.maximum(defined_columns[0] - columns, columns - defined_columns[-1]).clip(min=0)
        )
    return CentreLines(
        column, row, np.array(centre_rows, np.float32), np.array(end_distances, np.float32)
    )


def _compute_density(column: Array, row: Array, weights: Array) -> Array:
    width, height = column.max() + 1, int(row.max()) + CELLS_PER_LETTER
    counts = np.bincount(row.astype(np.int32) * width + column, weights, width * height)
    return counts.astype(np.float32).reshape(height, width)


def _apply_box_blur(image: Array, radius_x: float, radius_y: float) -> Array:
    """Approximate a Gaussian blur with three box filters, at a cost independent of the radii."""
    for _ in range(3):
        image = cv2.blur(
            image, (int(radius_x) * 2 + 1, int(radius_y) * 2 + 1), borderType=cv2.BORDER_CONSTANT
        )
    return image


def _estimate_vertical_drift(density: Array) -> Array:
    """Return the lines' vertical displacement at each cell, relative to the middle column."""
    gradient_y, gradient_x = np.gradient(_apply_box_blur(np.pad(density, 1), CELLS_PER_LETTER, 2))
    tensor_xy = _apply_box_blur(gradient_x * gradient_y, _SLOPE_RADIUS_X, _SLOPE_RADIUS_Y)
    tensor_yy = _apply_box_blur(gradient_y * gradient_y, _SLOPE_RADIUS_X, _SLOPE_RADIUS_Y)
    slope = -tensor_xy / (tensor_yy + 0.02 * tensor_yy.max() + 1e-9)
    drift = np.cumsum(slope[1:-1, 1:-1].clip(-0.4, 0.4), axis=1)
    return drift - drift[:, [drift.shape[1] // 2]]


def _estimate_line_spacing(blurred_density: Array) -> float:
    """Return the median distance between ridges, clipped to 1 to 3.5 letter sizes."""
    columns, rows = np.nonzero(_find_ridge_mask(blurred_density, 0.4).T)
    distances = np.diff(rows)[np.diff(columns) == 0]
    return float(
        np.clip(
            np.median(distances) if len(distances) else np.inf,
            CELLS_PER_LETTER,
            3.5 * CELLS_PER_LETTER,
        )
    )


def _find_ridge_mask(blurred_density: Array, min_fraction: float) -> Array:
    is_maximum = (blurred_density > np.roll(blurred_density, 1, axis=0)) & (
        blurred_density >= np.roll(blurred_density, -1, axis=0)
    )
    peak_values = blurred_density[is_maximum]
    return is_maximum & (
        blurred_density >= min_fraction * np.average(peak_values, weights=peak_values.clip(1e-6))
    )


def _find_ridges(blurred_density: Array) -> list[tuple[Array, Array]]:
    """Return (columns, rows) of each connected ridge, by descending total density."""
    ridges = ConnectedComponents.from_mask(_find_ridge_mask(blurred_density, _MIN_RIDGE_FRACTION))
    pixels = ridges.split_pixel_indices()
    order = np.argsort(-ridges.reduce_sum(blurred_density[ridges.y, ridges.x]))
    return [(ridges.x[pixels[index]], ridges.y[pixels[index]]) for index in order]


def _link_ridges(ridges: list[tuple[Array, Array]], spacing: float, width: int) -> list[Array]:
    """Link ridges into lines; return each line's row per column, NaN where undefined."""
    lines: list[Array] = []
    extrapolated = np.empty((len(ridges), width))
    for columns, rows in ridges:
        distances = np.abs(extrapolated[: len(lines), columns] - rows).mean(axis=1)
        if distances.min(initial=np.inf) < _MAX_LINK_SPACING_FRACTION * spacing:
            line_index = int(distances.argmin())
        else:
            line_index = len(lines)
            lines.append(np.full(width, np.nan))
        line = lines[line_index]
        is_unset = np.isnan(line[columns])
        line[columns[is_unset]] = rows[is_unset]
        defined_columns = np.flatnonzero(~np.isnan(line))
        # A fading ridge bends towards its neighbours, so its ends are not used for extrapolation.
        trim_count = min(len(defined_columns) // 4, CELLS_PER_LETTER)
        defined_columns = defined_columns[trim_count : len(defined_columns) - trim_count]
        extrapolated[line_index] = np.interp(
            np.arange(width), defined_columns, line[defined_columns]
        )
    return lines
