"""Connected components stored as sparse pixel lists, which is fast on mostly blank pages."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box

CELL_SIZE_PX = 8


def find_nonzero_points(mask: Mask) -> tuple[Array, Array]:
    """Return the x and y coordinates of the true pixels of `mask`, in row-major order."""
    flat_indices = np.flatnonzero(mask).astype(np.int32)
    y = flat_indices // mask.shape[1]
    return flat_indices - y * mask.shape[1], y


def take_pixels(image: Array, x: Array, y: Array) -> Array:
    """Return `image[y, x]` for in-bounds coordinates, about three times as fast."""
    if image.flags.f_contiguous:  # A transposed view, which `take` would copy.
        image, x, y = image.T, y, x
    return image.take(y * image.shape[1] + x)


def create_mask_from_points(x: Array, y: Array) -> Mask:
    """Return the smallest mask with origin (0, 0) that is true at the given points."""
    mask = np.zeros((y.max() + 1, x.max() + 1), bool)
    mask.ravel()[y * mask.shape[1] + x] = True
    return mask


def compute_weighted_median(values: Array, weights: Array) -> float:
    """Return the smallest value at which the cumulative weight reaches half the total."""
    order = np.argsort(values)
    cumulative_weights = np.cumsum(weights[order], dtype=float)
    return float(values[order[np.searchsorted(cumulative_weights, cumulative_weights[-1] / 2)]])


@dataclass(frozen=True, eq=False)
class ConnectedComponents:
    """Labelled pixels; array fields are per pixel, and array properties per component."""

    x: Array
    y: Array
    labels: Array
    boundary_counts: Array
    """Number of the pixel's four neighbours that are background."""
    count: int

    @staticmethod
    def from_mask(mask: Mask) -> ConnectedComponents:
        """Label the 8-connected components of `mask`."""
        x, y = find_nonzero_points(mask)
        if not len(x):
            return ConnectedComponents(x, y, x, x, 0)
        # Labelling time is proportional to area, so margins and most empty rows are dropped first.
        left, right = int(x.min()), int(x.max()) + 1
        row_has_ink = np.diff(np.searchsorted(y, np.arange(len(mask) + 1, dtype=y.dtype))) > 0
        is_row_selected = row_has_ink | np.roll(row_has_ink, 1)
        cropped = mask[is_row_selected, left:right].view(np.uint8)
        cropped = cv2.copyMakeBorder(cropped, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        count, labels = cv2.connectedComponents(cropped)
        width, flat = cropped.shape[1], cropped.ravel()
        indices = (np.cumsum(is_row_selected) * width + 1 - left).take(y) + x
        boundary_counts = np.full(len(indices), 4, np.uint8)
        for step in (-1, 1, -width, width):
            boundary_counts -= flat.take(indices + step)
        return ConnectedComponents(
            x, y, labels.take(indices) - np.intp(1), boundary_counts, count - 1
        )

    def select_components(self, is_selected: Mask) -> ConnectedComponents:
        """Return the components for which `is_selected` is true, relabelled from 0."""
        if is_selected.all():
            return self
        is_pixel_selected = self.broadcast_to_pixels(is_selected)
        labels = (np.cumsum(is_selected) - 1).take(self.labels[is_pixel_selected])
        subset = ConnectedComponents(
            self.x[is_pixel_selected],
            self.y[is_pixel_selected],
            labels,
            self.boundary_counts[is_pixel_selected],
            int(is_selected.sum()),
        )
        for name in ("area", "length", "left", "top", "right", "bottom"):
            if name in vars(self):  # Reuse the cached properties.
                vars(subset)[name] = vars(self)[name][is_selected]
        return subset

    def remove_pixels(self, is_removed: Mask) -> ConnectedComponents:
        """Return the components that remain after removing the pixels in `is_removed`."""
        is_affected = self.broadcast_to_pixels(self.reduce_sum(is_removed) > 0)
        is_remaining = is_affected & ~is_removed
        intact_labels, labels, boundary_counts = (
            self.labels[~is_affected],
            self.labels.copy(),
            self.boundary_counts.copy(),
        )
        is_intact = np.bincount(intact_labels, minlength=self.count) > 0
        labels[~is_affected], count = (
            (np.cumsum(is_intact) - 1).take(intact_labels),
            int(is_intact.sum()),
        )
        if is_remaining.any():
            x, y = (
                self.x[is_remaining] - self.x[is_remaining].min(),
                self.y[is_remaining] - self.y[is_remaining].min(),
            )
            fragments = ConnectedComponents.from_mask(create_mask_from_points(x, y))
            labels[is_remaining], boundary_counts[is_remaining] = (
                count + fragments.labels,
                fragments.boundary_counts,
            )
            count += fragments.count
        return ConnectedComponents(
            self.x[~is_removed],
            self.y[~is_removed],
            labels[~is_removed],
            boundary_counts[~is_removed],
            count,
        )

    def broadcast_to_pixels(self, values: Array) -> Array:
        """Map per-component `values` to per-pixel values."""
        return values.take(self.labels)

    def sample_image(self, image: Array) -> Array:
        """Return the value of `image` at each component pixel."""
        return take_pixels(image, self.x, self.y)

    @cached_property
    def downsampled(self) -> ConnectedComponents:
        """The components on a grid of `CELL_SIZE_PX` cells, for fast proximity tests."""
        x, y = self.x // CELL_SIZE_PX, self.y // CELL_SIZE_PX
        is_run_start = np.ones(len(x), bool)
        is_run_start[1:] = (x[1:] != x[:-1]) | (y[1:] != y[:-1])
        is_run_start[self._runs[0]] = True
        indices = np.flatnonzero(is_run_start)
        return ConnectedComponents(
            x[indices], y[indices], self.labels[indices], self.boundary_counts[indices], self.count
        )

    def compute_proximity_mask(self, is_selected: Mask, radius_x: int, radius_y: int) -> Pixels:
        """Return a cell grid that is 1 within the given radii, in cells, of the selection."""
        cells = self.downsampled
        image = np.zeros((cells.y.max() + 1, cells.x.max() + 1), np.uint8)
        image.put((cells.y * image.shape[1] + cells.x)[cells.broadcast_to_pixels(is_selected)], 1)
        return cv2.dilate(image, np.ones((2 * radius_y + 1, 2 * radius_x + 1)))

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """Start index and label of each run of equal labels in the pixel arrays."""
        is_run_start = np.ones(len(self.labels), bool)
        is_run_start[1:] = self.labels[1:] != self.labels[:-1]
        starts = np.flatnonzero(is_run_start)
        return starts, self.labels[starts]

    def reduce_sum(self, values: Array) -> Array:
        """Return the sum of the per-pixel `values` within each component."""
        starts, labels = self._runs
        return np.bincount(labels, np.add.reduceat(values, starts, dtype=float), self.count)

    def reduce_mean(self, values: Array) -> Array:
        """Return the mean of the per-pixel `values` within each component."""
        return self.reduce_sum(values) / self.area

    def reduce_max(self, values: Array) -> Array:
        """Return the maximum of the per-pixel `values` within each component."""
        return self._reduce_extremum(np.maximum, values)

    def reduce_min(self, values: Array) -> Array:
        """Return the minimum of the per-pixel `values` within each component."""
        return self._reduce_extremum(np.minimum, values)

    def _reduce_extremum(self, ufunc: np.ufunc, values: Array) -> Array:
        starts, labels = self._runs
        run_extrema, extrema = ufunc.reduceat(values, starts), np.zeros(self.count, values.dtype)
        extrema[labels] = run_extrema
        ufunc.at(extrema, labels, run_extrema)
        return extrema

    @cached_property
    def area(self) -> Array:
        starts, labels = self._runs
        return np.bincount(labels, np.diff(starts, append=len(self.labels)), self.count).astype(int)

    @cached_property
    def length(self) -> Array:
        """Stroke length: half the perimeter, corrected for the 4/π bias of the pixel grid."""
        return self.reduce_sum(self.boundary_counts) * np.pi / 8

    @cached_property
    def pen_width(self) -> float:
        """Length-weighted median of area / length, in pixels."""
        return compute_weighted_median(self.area / self.length, self.length)

    @cached_property
    def left(self) -> Array:
        return self.reduce_min(self.x)

    @cached_property
    def top(self) -> Array:
        return self.reduce_min(self.y)

    @cached_property
    def right(self) -> Array:
        return self.reduce_max(self.x) + 1

    @cached_property
    def bottom(self) -> Array:
        return self.reduce_max(self.y) + 1

    @cached_property
    def width(self) -> Array:
        return self.right - self.left

    @cached_property
    def height(self) -> Array:
        return self.bottom - self.top

    def get_box(self, component_index: int) -> Box:
        sides = self.left, self.top, self.width, self.height
        return Box(*(int(side[component_index]) for side in sides))

    def split_pixel_indices(self) -> list[Array]:
        """Return one array of pixel indices per component."""
        compact_labels = self.labels.astype(np.min_scalar_type(self.count))
        return np.split(np.argsort(compact_labels, kind="stable"), np.cumsum(self.area)[:-1])
