"""Detection of separate ink regions on a page, such as the signatures on a specimen sheet."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from workbench.core.identification.methods.signature.centerlines import (
    SignatureShape,
    correlate_rotations,
)
from workbench.core.utils.arrays import Array, Mask
from workbench.core.utils.geometry import Box

# In reference heights (the height of a tall component). Components are merged if their centres are
# within this vertical offset and their gap is within this width. Gaps within one signature reach
# 0.9.
_MAX_VERTICAL_OFFSET, _MAX_HORIZONTAL_GAP = 0.55, 1.1
# A component below this fraction of the typical area, such as a dot, cannot merge two regions.
_MIN_COMPONENT_AREA_FRACTION = 0.12
# A region below this height, or this fraction of the typical region's area, is an underline or
# accent of a region within this distance.
_MIN_REGION_HEIGHT, _MIN_REGION_AREA_FRACTION, _MAX_ATTACHMENT_DISTANCE = 0.35, 0.25, 0.6
# Gaps left by a skipping pen are narrower than this.
_MAX_PEN_SKIP_PX = 5
# Adjacent signatures are separated by at least this many reference heights, and this fraction of
# the widest gap.
_MIN_SPLIT_GAP, _MIN_SPLIT_GAP_FRACTION = 0.3, 0.6
# In reference heights. Two names within one signature are rarely further apart.
_MAX_NAME_GAP = 0.7

MIN_REPEAT_SIMILARITY, MIN_STRICT_REPEAT_SIMILARITY = 0.6, 0.76
"""Thresholds on `InkRegion.compute_similarity`.

One person's signatures usually reach the first. Two different names rarely do, and do not reach the
second.
"""


@dataclass(frozen=True, eq=False)
class InkRegion:
    """A separate region of writing, such as one signature."""

    box: Box
    ink: Mask
    """Ink mask cropped to `box`."""

    @cached_property
    def shape(self) -> SignatureShape:
        return SignatureShape.from_ink(self.ink, complex(self.box.x, self.box.y))

    def compute_similarity(self, region: InkRegion) -> float:
        """Return the maximum global shape correlation with `region`, within 10° of rotation."""
        correlation_by_angle = correlate_rotations(self.shape.harmonics, region.shape.harmonics)
        return float(np.roll(correlation_by_angle, 10)[:20].max())

    def is_repetition_of(self, region: InkRegion) -> bool:
        return self.compute_similarity(region) > MIN_REPEAT_SIMILARITY


def detect_ink_regions(ink: Mask) -> list[InkRegion]:
    """Return the regions of `ink` in reading order, omitting specks far from all of them."""
    dilated_ink = cv2.dilate(
        np.ascontiguousarray(ink).view(np.uint8), np.ones((_MAX_PEN_SKIP_PX, _MAX_PEN_SKIP_PX))
    )
    label_count, labels, stats, centres = cv2.connectedComponentsWithStats(dilated_ink)
    areas = stats[1:, cv2.CC_STAT_AREA]
    reference_height = _compute_weighted_quantile(stats[1:, cv2.CC_STAT_HEIGHT], areas, 0.7)
    large_labels = (
        np.flatnonzero(
            areas >= _MIN_COMPONENT_AREA_FRACTION * _compute_weighted_quantile(areas, areas, 0.5)
        )
        + 1
    )
    merge_mask = np.zeros(ink.shape, np.uint8)
    x_radius, y_radius = (
        round(_MAX_HORIZONTAL_GAP * reference_height / 2),
        round(_MAX_VERTICAL_OFFSET * reference_height / 2),
    )
    for label in large_labels:
        left, centre_y = stats[label, 0], int(centres[label, 1])
        merge_mask[
            max(0, centre_y - y_radius) : centre_y + y_radius + 1,
            max(0, left - x_radius) : left + stats[label, 2] + x_radius,
        ] = 1
    region_labels = np.zeros(label_count, int)
    large_centres = centres[large_labels].astype(int)
    region_labels[large_labels] = cv2.connectedComponents(merge_mask)[1][
        large_centres[:, 1], large_centres[:, 0]
    ]
    region_labels = _attach_minor_components(region_labels, labels, stats, reference_height)
    regions = []
    for region_label in np.unique(region_labels[region_labels > 0]):
        box = Box.union(
            Box(*component_stats[:4].tolist())
            for component_stats in stats[region_labels == region_label]
        )
        regions += _split_repeated_region(
            InkRegion(box, (region_labels[labels[box.slices]] == region_label) & ink[box.slices]),
            reference_height,
        )
    return _sort_reading_order(regions, reference_height)


def _split_repeated_region(region: InkRegion, reference_height: float) -> list[InkRegion]:
    """Split `region` at its wide gaps if adjacent parts match; otherwise return it whole."""
    ink_columns = np.flatnonzero(region.ink.any(axis=0))
    gaps = np.diff(ink_columns)
    is_wide = gaps >= max(
        _MIN_SPLIT_GAP * reference_height, _MIN_SPLIT_GAP_FRACTION * gaps.max(initial=0), 2
    )
    parts = []
    for left, right in pairwise([0, *ink_columns[1:][is_wide].tolist(), region.box.width]):
        ink = region.ink[:, left:right]
        ink_box = Box(*cv2.boundingRect(np.ascontiguousarray(ink).view(np.uint8)))
        parts.append(
            InkRegion(ink_box.translate(region.box.x + left, region.box.y), ink[ink_box.slices])
        )
    min_similarity = (
        MIN_REPEAT_SIMILARITY
        if gaps.max(initial=0) > _MAX_NAME_GAP * reference_height
        else MIN_STRICT_REPEAT_SIMILARITY
    )
    return (
        parts
        if all(
            left_part.compute_similarity(right_part) > min_similarity
            for left_part, right_part in pairwise(parts)
        )
        else [region]
    )


def _compute_weighted_quantile(values: Array, weights: Array, quantile: float) -> float:
    return float(np.quantile(values, quantile, weights=weights, method="inverted_cdf"))


def _attach_minor_components(
    region_labels: Array, labels: Array, stats: Array, reference_height: float
) -> Array:
    """Assign small components, and those of flat or small regions, to a nearby region."""
    region_areas = np.bincount(region_labels, stats[:, cv2.CC_STAT_AREA])[1:]
    heights = np.zeros(len(region_areas) + 1)
    np.maximum.at(heights, region_labels, stats[:, cv2.CC_STAT_HEIGHT])
    is_major_region = (
        region_areas
        >= _MIN_REGION_AREA_FRACTION * _compute_weighted_quantile(region_areas, region_areas, 0.5)
    ) & (heights[1:] >= _MIN_REGION_HEIGHT * reference_height)
    is_major_component = np.r_[False, is_major_region][region_labels]
    minor_labels = np.flatnonzero(~is_major_component)[1:]
    if not is_major_component.any() or not len(minor_labels):
        return region_labels
    major_mask = is_major_component[labels]
    distance_map, nearest_pixel_labels = cv2.distanceTransformWithLabels(
        (~major_mask).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    region_by_pixel_label = np.zeros(nearest_pixel_labels.max() + 1, int)
    region_by_pixel_label[nearest_pixel_labels[major_mask]] = region_labels[labels[major_mask]]
    for label in minor_labels:
        slices = Box(*stats[label, :4]).slices
        distances = np.where(labels[slices] == label, distance_map[slices], np.inf)
        if distances.min() <= _MAX_ATTACHMENT_DISTANCE * reference_height:
            region_labels[label] = region_by_pixel_label[
                nearest_pixel_labels[slices].flat[distances.argmin()]
            ]
    return region_labels


def _sort_reading_order(regions: list[InkRegion], reference_height: float) -> list[InkRegion]:
    regions = sorted(regions, key=lambda region: region.box.y + region.box.bottom)
    centre_ys = np.array([region.box.y + region.box.bottom for region in regions]) / 2
    row_indices = np.r_[0, np.cumsum(np.diff(centre_ys) > _MAX_VERTICAL_OFFSET * reference_height)]
    return [
        regions[index] for index in np.lexsort(([region.box.x for region in regions], row_indices))
    ]
