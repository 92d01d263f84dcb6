"""Rendering of a PDF page onto a pixel grid."""

import math
from contextlib import closing

import cv2
import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_raw

from workbench.core.io.limits import check_page_size
from workbench.core.io.pdf.grids import MIN_ENLARGEMENT_FACTOR, PixelGrid
from workbench.core.io.pdf.objects import EmbeddedImage, PageObjects, PdfRect
from workbench.core.io.scan import Enlargement, Scan
from workbench.core.utils.arrays import Array, Mask, Pixels
from workbench.core.utils.geometry import Box

# Longer side of the preview render that is used to locate vector content.
_PREVIEW_SIDE_PX = 800
# Two renders differ where their grey levels differ by this much, which exceeds a paper tint.
_MIN_GRAY_DIFFERENCE = 24
# PDFium stretches an image over every pixel that it touches, so the image is inset by this much.
_INSET_PX = 0.05
# An axis-aligned image within this tolerance of its native size is snapped to its native pixels.
_MAX_SNAP_ERROR_PX = 1.5


def compute_vector_mask(page_objects: PageObjects) -> Mask:
    """Return a low-resolution mask of where text or shapes are visible on the page."""
    if not page_objects.images or not page_objects.vector_objects:
        return np.full((1, 1), bool(page_objects.vector_objects))
    scale = _PREVIEW_SIDE_PX / max(page_objects.bounds[2:])
    full_render = render_preview(page_objects, scale)
    with page_objects.hide_objects(page_objects.vector_objects):
        return _compute_difference_mask(full_render, render_preview(page_objects, scale))


def render_preview(page_objects: PageObjects, scale: float) -> Pixels:
    """Return the whole page in RGB, at `scale` pixels per page unit."""
    _, _, width, height = page_objects.bounds
    size = math.ceil(width * scale), math.ceil(height * scale)
    return _render_window(page_objects, size, Box(0, 0, *size))


def render_page(page_objects: PageObjects, grid: PixelGrid) -> Scan:
    """Render the page on `grid`, recording the images that had to be upsampled."""
    window = Box(0, 0, *grid.page_size)
    if grid.base_image:
        boxes = [
            _snap_to_grid(page_objects, grid, grid.base_image, image)
            for image in page_objects.images
        ]
        if grid.is_cropped:
            window = window.intersect(Box.union(boxes)) or window
    check_page_size(window.width, window.height)
    pixels = _render_window(page_objects, grid.page_size, window)
    enlargements = {
        image: Enlargement(box.relative_to(window), round(factor, 2))
        for image in page_objects.images
        if (factor := max(grid.scales) / max(image.scales)) >= MIN_ENLARGEMENT_FACTOR
        and (box := _rect_to_pixel_box(image.visible_bounds, grid).intersect(window))
    }
    if not enlargements:
        return Scan(_collapse_gray_channels(pixels), grid.tagged_dpi)
    with page_objects.hide_objects([image.pdf_image for image in enlargements]):
        enlarged_mask = _compute_difference_mask(
            pixels, _render_window(page_objects, grid.page_size, window)
        )
    return Scan(
        _collapse_gray_channels(pixels),
        grid.tagged_dpi,
        (),
        tuple(enlargements.values()),
        enlarged_mask,
    )


def _snap_to_grid(
    page_objects: PageObjects, grid: PixelGrid, base_image: EmbeddedImage, image: EmbeddedImage
) -> Box:
    """Snap `image` to whole pixels if it has the grid's resolution; return its visible box.

    Offsets are rounded relative to `base_image`, so that strips and tiles join without a seam. A
    lone skewed scan is also unrotated, because rendering it rotated would resample it.
    """
    columns, rows = image.size[::-1] if image.is_sideways else image.size
    is_only_image = grid.is_cropped and len(page_objects.images) == 1
    bounds, unrotated_bounds = (
        (image.unrotated_bounds if is_only_image else image.bounds),
        image.unrotated_bounds,
    )
    scales = np.array(grid.scales)
    extent = np.subtract(bounds[2:], bounds[:2]) * scales
    if np.abs(extent - (columns, rows)).max() > _MAX_SNAP_ERROR_PX:
        return _rect_to_pixel_box(image.visible_bounds, grid)
    origin = np.array(base_image.unrotated_bounds[:2])
    x, y = (
        (np.round(origin * scales) + np.round((unrotated_bounds[:2] - origin) * scales))
        .astype(int)
        .tolist()
    )
    box = Box(x, y, columns, rows)
    parent_to_pixels = (
        np.diag([*np.divide(grid.page_size, page_objects.bounds[2:]), 1]) @ image.parent_matrix
    )
    a, c, e, b, d, f = (
        (np.linalg.inv(parent_to_pixels) @ _compute_placement_matrix(image, box))[:2]
        .ravel()
        .tolist()
    )
    image.pdf_image.set_matrix(pdfium.PdfMatrix(a, b, c, d, e, f))
    return box.intersect(_rect_to_pixel_box(image.clip, grid)) or box


def _compute_placement_matrix(image: EmbeddedImage, box: Box) -> Array:
    """Return the 3 x 3 transform of `image`'s unit square into `box`, keeping orientation."""
    axis_permutation = np.eye(2)[::-1] if image.is_sideways else np.eye(2)
    extent = np.array([[box.width], [box.height]]) - 2 * _INSET_PX
    matrix = np.eye(3)
    matrix[:2, :2] = np.sign(image.image_matrix[:2, :2]) * axis_permutation * extent
    center = box.x + box.width / 2, box.y + box.height / 2
    matrix[:2, 2] = center - matrix[:2, :2].sum(axis=1) / 2
    return matrix


def _rect_to_pixel_box(rect: PdfRect, grid: PixelGrid) -> Box:
    return Box.from_points(np.reshape(rect, (2, 2)) * grid.scales)


def _render_window(page_objects: PageObjects, page_size: tuple[int, int], window: Box) -> Pixels:
    """Return the RGB pixels in `window` of the page rendered at `page_size` pixels."""
    bitmap_format = pdfium_raw.FPDFBitmap_BGR
    with closing(
        pdfium.PdfBitmap.new_native(window.width, window.height, bitmap_format, True)
    ) as bitmap:
        pixels = bitmap.to_numpy()
        pixels[:] = 255
        page_rect = -window.x, -window.y, *page_size
        flags = pdfium_raw.FPDF_REVERSE_BYTE_ORDER
        flags |= pdfium_raw.FPDF_ANNOT if page_objects.has_ink_annotations else 0
        pdfium_raw.FPDF_RenderPageBitmap(bitmap, page_objects.page, *page_rect, 0, flags)
        return pixels


def _compute_difference_mask(image_a: Pixels, image_b: Pixels) -> Mask:
    return cv2.cvtColor(cv2.absdiff(image_a, image_b), cv2.COLOR_RGB2GRAY) >= _MIN_GRAY_DIFFERENCE


def _collapse_gray_channels(pixels: Pixels) -> Pixels:
    red = cv2.extractChannel(pixels, 0)
    is_gray = all(np.array_equal(red, cv2.extractChannel(pixels, channel)) for channel in (1, 2))
    return red if is_gray else pixels
