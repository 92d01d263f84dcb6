"""Stroke skeletons, with their end points and junctions."""

__lazy_modules__ = ["skimage.morphology"]

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.morphology import skeletonize

from workbench.core.features.edges import mask_to_uint8
from workbench.core.features.loops import fill_small_holes
from workbench.core.utils.arrays import Array, Mask, Pixels


@dataclass(frozen=True, eq=False)
class Skeleton:
    """A stroke skeleton; each array has shape (n, 2) and holds x and y."""

    points: Array
    end_points: Array
    """Points with one neighbour."""
    junctions: Array
    """Points with more than two neighbours; those within one stroke width are merged."""
    length: float
    """Total length of all strokes, in pixels."""
    stroke_width: float


def compute_skeleton(ink: Mask) -> Skeleton:
    """Skeletonise `ink`, prune spurs, and find the end points and junctions.

    The stroke width is the ink area divided by the skeleton length.
    """
    # Thinning would turn each void in a dry pen's stroke into a ring with two junctions.
    ink = fill_small_holes(ink)
    skeleton_image = _skeletonize(mask_to_uint8(ink, 1))
    stroke_width = np.count_nonzero(ink) / max(_compute_skeleton_length(skeleton_image), 1)
    skeleton_image = _skeletonize(_prune_spurs(skeleton_image, stroke_width))
    neighbor_counts = _count_neighbors(skeleton_image)
    return Skeleton(
        points=_find_nonzero_points(skeleton_image.view(bool)) - 1,
        end_points=_find_nonzero_points(neighbor_counts == 1) - 1,
        junctions=_merge_junctions(neighbor_counts > 2, stroke_width) - 1,
        length=_compute_skeleton_length(skeleton_image),
        stroke_width=stroke_width,
    )


def _skeletonize(image: Pixels) -> Pixels:
    return mask_to_uint8(skeletonize(image.view(bool)))


def _count_neighbors(skeleton_image: Pixels) -> Pixels:
    """Return the number of 8-connected neighbours of each skeleton pixel; 0 elsewhere."""
    return (
        cv2.boxFilter(skeleton_image, -1, (3, 3), normalize=False) - skeleton_image
    ) * skeleton_image


def _find_nonzero_points(mask: Mask) -> Array:
    y, x = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return np.column_stack([x, y])


def _compute_skeleton_length(skeleton_image: Pixels) -> float:
    axial_count = np.count_nonzero(skeleton_image[1:] & skeleton_image[:-1]) + np.count_nonzero(
        skeleton_image[:, 1:] & skeleton_image[:, :-1]
    )
    diagonal_count = np.count_nonzero(skeleton_image[1:, 1:] & skeleton_image[:-1, :-1])
    diagonal_count += np.count_nonzero(skeleton_image[1:, :-1] & skeleton_image[:-1, 1:])
    return float(axial_count + np.sqrt(2) * diagonal_count)


def _prune_spurs(skeleton_image: Pixels, stroke_width: float) -> Pixels:
    """Remove terminal branches shorter than `stroke_width`, which are contour noise."""
    neighbor_counts = _count_neighbors(skeleton_image)
    junctions = mask_to_uint8(neighbor_counts > 2)
    branch_count, branch_labels = cv2.connectedComponents(skeleton_image - junctions)
    pixel_indices = np.flatnonzero(skeleton_image.view(bool))
    pixel_labels = branch_labels.ravel()[pixel_indices]
    touches_junction = cv2.dilate(junctions, None).ravel()[pixel_indices]
    is_spur = np.bincount(pixel_labels, minlength=branch_count) < stroke_width
    is_spur &= (
        np.bincount(pixel_labels, neighbor_counts.ravel()[pixel_indices] == 1, branch_count) > 0
    )
    is_spur &= np.bincount(pixel_labels, touches_junction, branch_count) > 0
    pruned = skeleton_image.copy()
    pruned.ravel()[pixel_indices[is_spur[pixel_labels]]] = 0
    return pruned


def _merge_junctions(junctions: Mask, stroke_width: float) -> Array:
    """Return the centroid of each cluster of junction pixels within `stroke_width`.

    Thinning splits the crossing of two broad strokes into two nearby junctions.
    """
    kernel_size = max(1, round(stroke_width))
    dilated = cv2.dilate(mask_to_uint8(junctions), np.ones((kernel_size, kernel_size), np.uint8))
    _, labels = cv2.connectedComponents(dilated)
    points = _find_nonzero_points(junctions)
    cluster_indices = labels[points[:, 1], points[:, 0]] - 1
    coordinate_sums = np.column_stack([np.bincount(cluster_indices, axis) for axis in points.T])
    return coordinate_sums / np.bincount(cluster_indices)[:, None]
