"""Choice of the pixel grid for rendering a PDF page: its resolution and extent."""

import math
from dataclasses import dataclass

from workbench.core.io.limits import check_page_size
from workbench.core.io.pdf.objects import POINTS_PER_INCH, EmbeddedImage, PageObjects, PdfRect
from workbench.core.messages.base import Message
from workbench.core.messages.files import FileWarning
from workbench.core.utils.geometry import MAX_WORKING_PIXELS

VECTOR_DPI = 300
"""Strokes and text have no native resolution, so they are rendered at the working one."""
MIN_ENLARGEMENT_FACTOR = 1.25
"""An image upsampled by at least this factor counts as enlarged."""
MIN_SCAN_DPI = 70
"""An image of lower resolution, on a page with other content, is a background."""

# Images of one resolution that cover this fraction of the page are a scan, whole or in strips.
_MIN_SCAN_COVERAGE = 0.25
# Prevents a high-resolution logo from inflating the whole page.
_MAX_SMALL_IMAGE_DPI = 600
# A scan with a fax's resolution or pixel count is not resampled for content drawn over it.
_MIN_HIGH_RES_DPI, _MIN_HIGH_RES_PIXELS = 190, 3_500_000
# An image that was scaled to fit the page has one of these resolutions only by chance.
_SCANNER_DPIS = (72, 75, 96, 120, 240, 360, 720, *range(100, 4801, 50))
_FAX_ASPECT_RANGE = (1.7, 2.3)
# PDF producers round the page size, so equal resolutions can differ by this much.
_RELATIVE_TOLERANCE = 0.01


@dataclass(frozen=True)
class PixelGrid:
    """The resolution and extent at which a page is rendered."""

    scales: tuple[float, float]
    """Pixels per page unit, in x and y."""
    page_size: tuple[int, int]
    """Width and height of the whole page, in pixels."""
    tagged_dpi: tuple[float, float] | None
    base_image: EmbeddedImage | None = None
    """The image whose native pixels define the grid."""
    is_cropped: bool = False
    """Whether the margins around the images are cropped."""


def choose_grid(page_objects: PageObjects, has_only_images: bool) -> PixelGrid:
    """Return the scan's native grid, or one fine enough for any possible handwriting."""
    images = page_objects.images
    if not images:
        return _create_grid_at_dpi(page_objects, VECTOR_DPI)
    largest = max(images, key=lambda image: image.visible_bounds.area)
    same_dpi_images = find_same_dpi_images(page_objects, largest)
    union_area = _compute_bounding_rect([image.visible_bounds for image in images]).area
    if (
        has_only_images
        and len(same_dpi_images) == len(images)
        and _sum_visible_areas(same_dpi_images) > _MIN_SCAN_COVERAGE * union_area
    ):
        return _create_grid_from_image(page_objects, largest, is_cropped=True)
    scans = find_scan_images(page_objects)
    scan = max(scans, key=page_objects.compute_dpi, default=None)
    is_high_resolution = scan is not None and (
        page_objects.compute_dpi(scan) >= _MIN_HIGH_RES_DPI
        or _sum_visible_areas(find_same_dpi_images(page_objects, scan)) * math.prod(scan.scales)
        >= _MIN_HIGH_RES_PIXELS
    )

    def compute_required_dpi(image: EmbeddedImage) -> float:
        if image in scans:
            return page_objects.compute_dpi(image)
        if image.is_stencil or scan is None:
            return min(page_objects.compute_dpi(image), _MAX_SMALL_IMAGE_DPI)
        return 0 if is_high_resolution else min(page_objects.compute_dpi(image), VECTOR_DPI)

    dpi = max(map(compute_required_dpi, images))
    if not (is_high_resolution or has_only_images) and (
        dpi < MIN_SCAN_DPI or page_objects.has_strokes()
    ):
        dpi = max(dpi, VECTOR_DPI)
    matching_images = [
        image
        for image in images
        if math.isclose(page_objects.compute_dpi(image), dpi, rel_tol=_RELATIVE_TOLERANCE)
    ]
    if base_image := max(
        matching_images, key=lambda image: image.visible_bounds.area, default=None
    ):
        return _create_grid_from_image(page_objects, base_image, is_cropped=False)
    return _create_grid_at_dpi(page_objects, dpi)


def compute_legacy_grid(page_objects: PageObjects) -> PixelGrid:
    """Return the grid of version 0.1.0, in which that version stored coordinates.

    The result must never change.
    """
    scan_dpis: list[float] = []
    small_image_dpis = [300.0]
    for image in (*page_objects.images, *page_objects.hidden_images, *page_objects.fill_images):
        (columns, rows), (width, height) = image.pdf_image.get_px_size(), image.side_lengths
        dpi = max(columns / width, rows / height) * POINTS_PER_INCH
        (
            scan_dpis if width * height >= 0.25 * page_objects.bounds.area else small_image_dpis
        ).append(dpi)
    exact_scale = (
        max(scan_dpis) if scan_dpis else min(max(small_image_dpis), 600)
    ) / POINTS_PER_INCH
    _, _, width, height = page_objects.bounds
    scale = exact_scale - 0.01 / max(width, height)
    size = math.ceil(width * scale), math.ceil(height * scale)
    check_page_size(*size)
    dpi = round(exact_scale * page_objects.units_per_inch, 1)
    return PixelGrid((exact_scale, exact_scale), size, (dpi, dpi))


def check_legacy_resolution(legacy_grid: PixelGrid, native_grid: PixelGrid) -> tuple[Message, ...]:
    """Return a warning if `legacy_grid` loses detail that `native_grid` has, else ()."""
    if max(native_grid.scales) < MIN_ENLARGEMENT_FACTOR * max(legacy_grid.scales):
        return ()
    return (FileWarning.PDF_LEGACY_RESOLUTION.create(),)


def find_scan_images(page_objects: PageObjects) -> set[EmbeddedImage]:
    """Return the images that, with others of their resolution, cover enough of the page."""
    scans: set[EmbeddedImage] = set()
    unvisited = set(page_objects.images)
    for image in page_objects.images:
        if image in unvisited:
            same_dpi_images = find_same_dpi_images(page_objects, image)
            unvisited.difference_update(same_dpi_images)
            scans.update(
                same_dpi_images
                if _sum_visible_areas(same_dpi_images)
                >= _MIN_SCAN_COVERAGE * page_objects.bounds.area
                else ()
            )
    return scans


def find_same_dpi_images(page_objects: PageObjects, image: EmbeddedImage) -> list[EmbeddedImage]:
    """Return the images with the same resolution as `image`, including itself."""
    dpi = page_objects.compute_dpi(image)
    return [
        candidate
        for candidate in page_objects.images
        if math.isclose(page_objects.compute_dpi(candidate), dpi, rel_tol=_RELATIVE_TOLERANCE)
    ]


def _sum_visible_areas(images: list[EmbeddedImage]) -> float:
    return sum(image.visible_bounds.area for image in images)


def _compute_bounding_rect(rects: list[PdfRect]) -> PdfRect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return PdfRect(min(lefts), min(tops), max(rights), max(bottoms))


def _create_grid_at_dpi(page_objects: PageObjects, dpi: float) -> PixelGrid:
    scale = min(
        dpi / page_objects.units_per_inch, math.sqrt(MAX_WORKING_PIXELS / page_objects.bounds.area)
    )
    dpi = round(scale * page_objects.units_per_inch, 1)
    is_dpi_unknown = page_objects.page_info.has_image_patterns and not page_objects.has_strokes()
    size = _compute_page_size(page_objects, (scale, scale))
    return PixelGrid((scale, scale), size, None if is_dpi_unknown else (dpi, dpi))


def _create_grid_from_image(
    page_objects: PageObjects, base_image: EmbeddedImage, is_cropped: bool
) -> PixelGrid:
    size = _compute_page_size(page_objects, base_image.scales)
    if not is_cropped:
        check_page_size(*size)
    return PixelGrid(
        base_image.scales, size, _infer_scan_dpi(page_objects, base_image), base_image, is_cropped
    )


def _compute_page_size(page_objects: PageObjects, scales: tuple[float, float]) -> tuple[int, int]:
    _, _, width, height = page_objects.bounds
    return max(1, round(width * scales[0])), max(1, round(height * scales[1]))


def _infer_scan_dpi(page_objects: PageObjects, image: EmbeddedImage) -> tuple[float, float] | None:
    """Return the resolution of `image`, or None if it only reflects the placement size."""
    dpi_x, dpi_y = (scale * page_objects.units_per_inch for scale in image.scales)
    if image.is_photograph():
        return None
    if _FAX_ASPECT_RANGE[0] < max(dpi_x, dpi_y) / min(dpi_x, dpi_y) < _FAX_ASPECT_RANGE[1]:
        return round(dpi_x, 1), round(dpi_y, 1)
    for dpi in _SCANNER_DPIS:
        if all(
            math.isclose(axis_dpi, dpi, rel_tol=_RELATIVE_TOLERANCE) for axis_dpi in (dpi_x, dpi_y)
        ):
            return float(dpi), float(dpi)
    # A page sized to fit the image preserves the image's own resolution tag.
    fills_page = math.isclose(
        image.bounds.area, page_objects.bounds.area, rel_tol=_RELATIVE_TOLERANCE
    )
    if fills_page and all(abs(axis_dpi - round(axis_dpi)) < 0.02 for axis_dpi in (dpi_x, dpi_y)):
        return round(dpi_x, 0), round(dpi_y, 0)
    return None
