"""Warnings for PDF content that overlays a scan."""

from collections.abc import Iterator

import numpy as np

from workbench.core.io.pdf.grids import MIN_SCAN_DPI, find_scan_images
from workbench.core.io.pdf.objects import EmbeddedImage, PageObjects
from workbench.core.messages.base import Message
from workbench.core.messages.files import FileWarning
from workbench.core.utils.arrays import Mask
from workbench.core.utils.geometry import Box

# Strips and tiles overlap by a pixel or two; layers overlap by most of the smaller image.
_MIN_LAYER_OVERLAP = 0.5


def iter_occlusion_warnings(page_objects: PageObjects, vector_mask: Mask) -> Iterator[Message]:
    """Yield warnings about vector overlays and overlapping images.

    `vector_mask` is a low-resolution mask of where text, lines or shapes are visible.
    """
    images = [
        image for image in page_objects.images if page_objects.compute_dpi(image) >= MIN_SCAN_DPI
    ]
    scans = find_scan_images(page_objects).intersection(images)
    mask_scale = np.divide(vector_mask.shape[::-1], page_objects.bounds[2:])
    for scan in scans:
        inner_box = Box.from_points(np.reshape(scan.visible_bounds, (2, 2)) * mask_scale).expand(-2)
        if min(inner_box[2:]) > 0 and vector_mask[inner_box.slices].any():
            yield FileWarning.PDF_VECTOR_OVERLAY.create()
            break
    if _has_overlapping_images(scans, page_objects.images):
        yield FileWarning.PDF_OVERLAPPING_IMAGES.create()


def _has_overlapping_images(scans: set[EmbeddedImage], images: list[EmbeddedImage]) -> bool:
    if not scans:
        return False
    visible_bounds = np.array([image.visible_bounds for image in images])
    areas = np.prod(visible_bounds[:, 2:] - visible_bounds[:, :2], axis=1)
    for scan in scans:
        scan_bounds = scan.visible_bounds
        overlap_sides = np.minimum(visible_bounds[:, 2:], scan_bounds[2:]) - np.maximum(
            visible_bounds[:, :2], scan_bounds[:2]
        )
        overlap_areas = np.prod(overlap_sides.clip(0), axis=1)
        # The scan always overlaps itself.
        if (
            np.count_nonzero(
                overlap_areas > _MIN_LAYER_OVERLAP * np.minimum(areas, scan_bounds.area)
            )
            > 1
        ):
            return True
    return False
