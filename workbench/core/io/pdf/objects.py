"""The objects of a PDF page: embedded images with their placement, text and paths.

View coordinates are in page units, from the top left of the page as a viewer shows it.
"""

import ctypes
import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_raw
from PIL import Image

from workbench.core.io.limits import check_page_size
from workbench.core.io.metadata import is_photo_or_screenshot
from workbench.core.io.pdf.annotations import MAX_SHAPE_SEGMENTS
from workbench.core.io.pdf.structure import PdfPageInfo, PixelSize
from workbench.core.utils.arrays import Array
from workbench.core.utils.geometry import Point

POINTS_PER_INCH = 72
_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
# An image no larger than this in both dimensions is a fill or a gradient.
_MAX_FILL_SIDE_PX = 16
# An image no longer than this (2 mm) contains no writing, whatever its resolution.
_MAX_SPECK_SIDE_INCHES = 0.08
# A thinner strip takes its resolution from its length, because its height is rounded.
_MAX_STRIP_ROWS = 200
# A path segment is diagonal if it moves more than this many page units in both x and y.
_MIN_DIAGONAL_OFFSET = 0.01


class PdfRect(NamedTuple):
    """An axis-aligned rectangle in view coordinates."""

    left: float
    top: float
    right: float
    bottom: float

    @staticmethod
    def from_points(points: Any, matrix: Array) -> PdfRect:
        """Return the bounding rectangle of `points` after the affine transform `matrix`."""
        transformed = np.asarray(points, float) @ matrix[:2, :2].T + matrix[:2, 2]
        return PdfRect(*transformed.min(axis=0).tolist(), *transformed.max(axis=0).tolist())

    @property
    def area(self) -> float:
        return max(0, self.right - self.left) * max(0, self.bottom - self.top)

    def intersect(self, rect: PdfRect) -> PdfRect:
        return PdfRect(
            *map(max, self[:2], rect[:2], strict=True),
            *map(min, self[2:], rect[2:], strict=True),
        )


@dataclass(frozen=True, eq=False)
class EmbeddedImage:
    """An image object with its placement on the page."""

    pdf_image: pdfium.PdfImage
    parent_matrix: Array
    """3 x 3 transform from the containing form's or page's space to view coordinates."""
    image_matrix: Array
    """3 x 3 transform from the image's unit square to view coordinates."""
    size: PixelSize
    """(columns, rows) of the image, or of its mask if that has more pixels."""
    is_stencil: bool
    clip: PdfRect

    @cached_property
    def side_lengths(self) -> tuple[float, float]:
        """Lengths of a pixel row and a pixel column, in page units."""
        return math.hypot(*self.image_matrix[:2, 0]), math.hypot(*self.image_matrix[:2, 1])

    @property
    def is_sideways(self) -> bool:
        return bool(abs(self.image_matrix[1, 0]) > abs(self.image_matrix[0, 0]))

    @cached_property
    def scales(self) -> tuple[float, float]:
        """Image pixels per page unit along the page's x and y axes."""
        column_scale, row_scale = (
            count / side for count, side in zip(self.size, self.side_lengths, strict=True)
        )
        is_strip = min(self.size) < _MAX_STRIP_ROWS
        if is_strip and abs(column_scale - row_scale) * min(self.side_lengths) < 1:
            column_scale = row_scale = column_scale if self.size[0] > self.size[1] else row_scale
        return (row_scale, column_scale) if self.is_sideways else (column_scale, row_scale)

    @property
    def bounds(self) -> PdfRect:
        return PdfRect.from_points(_UNIT_SQUARE, self.image_matrix)

    @property
    def unrotated_bounds(self) -> PdfRect:
        """The bounds after rotating the image about its centre to align with the page axes."""
        x, y, _ = self.image_matrix @ (0.5, 0.5, 1)
        width, height = self.side_lengths[::-1] if self.is_sideways else self.side_lengths
        return PdfRect(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @cached_property
    def visible_bounds(self) -> PdfRect:
        return self.bounds.intersect(self.clip)

    def is_photograph(self) -> bool:
        if "DCTDecode" in self.pdf_image.get_filters():
            data = io.BytesIO(self.pdf_image.get_data(decode_simple=True))
            with suppress(Exception), Image.open(data, formats=["JPEG"]) as jpeg:
                return is_photo_or_screenshot(jpeg)
        return False


class PageObjects:
    """The objects of one PDF page, classified by type and visibility."""

    def __init__(self, page: pdfium.PdfPage, page_info: PdfPageInfo) -> None:
        self.page, self.page_info = page, page_info
        self.bounds = PdfRect(0, 0, *page.get_size())
        self.units_per_inch = POINTS_PER_INCH / page_info.user_unit
        self.images: list[EmbeddedImage] = []
        """The visible images, in painting order."""
        self.hidden_images: list[EmbeddedImage] = []
        self.fill_images: list[EmbeddedImage] = []
        self.vector_objects: list[pdfium.PdfObject] = []
        """Text, paths, shapes and fill images."""
        self._parent_matrices: dict[pdfium.PdfObject, Array] = {}
        """For each text or path, the 3 x 3 transform from its container to view coordinates."""
        self.has_ink_annotations = bool(
            page_info.flattened_pdf and pdfium_raw.FPDFPage_GetAnnotCount(page)
        )
        """Whether strokes without an appearance stream remain as annotations after flattening."""
        self._collect_objects(None, _compute_view_matrix(page), self.bounds)

    def compute_dpi(self, embedded_image: EmbeddedImage) -> float:
        return max(embedded_image.scales) * self.units_per_inch

    def get_view_matrix(self, path: pdfium.PdfObject) -> Array:
        """Return the 3 x 3 transform from the points of `path` to view coordinates."""
        return self._parent_matrices[path] @ _get_object_matrix(path)

    def compute_view_bounds(self, pdf_object: pdfium.PdfObject) -> PdfRect:
        """Return the bounds of a text or path object, including the width of its stroke."""
        left, bottom, right, top = pdf_object.get_bounds()
        corners = (left, bottom), (left, top), (right, bottom), (right, top)
        return PdfRect.from_points(corners, self._parent_matrices[pdf_object])

    def has_strokes(self) -> bool:
        """Return whether the page has vector content beyond text, rules and boxes."""
        paths = (
            pdf_object
            for pdf_object in self.vector_objects
            if pdf_object.type == pdfium_raw.FPDF_PAGEOBJ_PATH
        )
        diagonal_segments = (
            True
            for path in paths
            for start, end in pairwise(_iter_path_points(path))
            if _is_diagonal(start, end)
        )
        return self.has_ink_annotations or any(islice(diagonal_segments, MAX_SHAPE_SEGMENTS, None))

    @contextmanager
    def hide_objects(self, objects: list[pdfium.PdfObject]) -> Iterator[None]:
        """Exclude `objects` from rendering for the duration of the context."""
        for pdf_object in objects:
            pdfium_raw.FPDFPageObj_SetIsActive(pdf_object, False)
        try:
            yield
        finally:
            for pdf_object in objects:
                pdfium_raw.FPDFPageObj_SetIsActive(pdf_object, True)

    def _collect_objects(
        self, form: pdfium.PdfObject | None, parent_matrix: Array, clip: PdfRect
    ) -> None:
        for pdf_object in self.page.get_objects(form=form, max_depth=1):
            if pdf_object.type == pdfium_raw.FPDF_PAGEOBJ_FORM:
                self._collect_objects(
                    pdf_object,
                    parent_matrix @ _get_object_matrix(pdf_object),
                    _intersect_clip_paths(pdf_object, parent_matrix, clip),
                )
            elif pdf_object.type == pdfium_raw.FPDF_PAGEOBJ_IMAGE:
                self._add_image(
                    pdf_object,
                    parent_matrix,
                    _intersect_clip_paths(pdf_object, parent_matrix, clip),
                )
            else:
                self.vector_objects.append(pdf_object)
                self._parent_matrices[pdf_object] = parent_matrix

    def _add_image(self, image: pdfium.PdfImage, parent_matrix: Array, clip: PdfRect) -> None:
        image_matrix, pixel_size = parent_matrix @ _get_object_matrix(image), image.get_px_size()
        if (
            not all(pixel_size)
            or not np.isfinite(image_matrix).all()
            or not np.linalg.det(image_matrix)
        ):
            return
        # Images of one size may have masks of several sizes. Choose the one with the image's aspect
        # ratio.
        aspect_ratio = math.hypot(*image_matrix[:2, 0]) / math.hypot(*image_matrix[:2, 1])
        mask_sizes = [
            mask_size
            for mask_size in self.page_info.mask_sizes.get(pixel_size, ())
            if min(mask_size) > 0
        ]
        mask_size = min(
            mask_sizes,
            key=lambda size: abs(math.log(size[0] / size[1] / aspect_ratio)),
            default=pixel_size,
        )
        size = max(pixel_size, mask_size, key=math.prod)
        check_page_size(*size)
        embedded_image = EmbeddedImage(
            image,
            parent_matrix,
            image_matrix,
            size,
            pixel_size in self.page_info.stencil_sizes,
            clip,
        )
        if (
            max(size) <= _MAX_FILL_SIDE_PX
            or max(embedded_image.side_lengths) <= _MAX_SPECK_SIDE_INCHES * self.units_per_inch
        ):
            self.fill_images.append(embedded_image)
            self.vector_objects.append(image)
        else:
            (self.images if embedded_image.visible_bounds.area else self.hidden_images).append(
                embedded_image
            )


def _compute_view_matrix(page: pdfium.PdfPage) -> Array:
    """Return the 3 x 3 transform from PDF user space (y up) to view coordinates."""
    left, bottom, right, top = page.get_bbox()
    rows = {
        0: ((1, 0, -left), (0, -1, top)),
        90: ((0, 1, -bottom), (1, 0, -left)),
        180: ((-1, 0, right), (0, 1, -bottom)),
        270: ((0, -1, top), (-1, 0, right)),
    }[page.get_rotation()]
    return np.array([*rows, (0, 0, 1)], float)


def _get_object_matrix(pdf_object: pdfium.PdfObject) -> Array:
    a, b, c, d, e, f = pdf_object.get_matrix().get()
    return np.array([[a, c, e], [b, d, f], [0, 0, 1]])


def _intersect_clip_paths(
    pdf_object: pdfium.PdfObject, parent_matrix: Array, clip: PdfRect
) -> PdfRect:
    """Return `clip` intersected with the bounds of the clipping paths of `pdf_object`."""
    clip_path = pdfium_raw.FPDFPageObj_GetClipPath(pdf_object)
    for path_index in range(pdfium_raw.FPDFClipPath_CountPaths(clip_path)):
        segment_count = pdfium_raw.FPDFClipPath_CountPathSegments(clip_path, path_index)
        segments = (
            pdfium_raw.FPDFClipPath_GetPathSegment(clip_path, path_index, segment_index)
            for segment_index in range(segment_count)
        )
        if points := list(map(_get_segment_point, segments)):
            clip = clip.intersect(PdfRect.from_points(points, parent_matrix))
    return clip


def list_diagonal_segments(path: pdfium.PdfObject) -> list[tuple[Point, Point]]:
    """Return the start and end of each line or curve of `path` that is not axis-aligned."""
    segments, start, curve_point_count = [], (0.0, 0.0), 0
    for index in range(pdfium_raw.FPDFPath_CountSegments(path)):
        segment = pdfium_raw.FPDFPath_GetPathSegment(path, index)
        segment_type = pdfium_raw.FPDFPathSegment_GetType(segment)
        curve_point_count += segment_type == pdfium_raw.FPDF_SEGMENT_BEZIERTO
        # A curve is stored as two control points, which are not on it, and its end.
        if curve_point_count % 3:
            continue
        end = _get_segment_point(segment)
        if segment_type != pdfium_raw.FPDF_SEGMENT_MOVETO and _is_diagonal(start, end):
            segments.append((start, end))
        start = end
    return segments


def _is_diagonal(start: Point, end: Point) -> bool:
    return min(abs(end[0] - start[0]), abs(end[1] - start[1])) > _MIN_DIAGONAL_OFFSET


def _iter_path_points(path: pdfium.PdfObject) -> Iterator[tuple[float, float]]:
    """Yield the points of `path`, with each move-to as two axis-aligned steps.

    A move-to draws nothing, so it must not count as a diagonal segment.
    """
    previous_point = None
    for index in range(pdfium_raw.FPDFPath_CountSegments(path)):
        segment = pdfium_raw.FPDFPath_GetPathSegment(path, index)
        point = _get_segment_point(segment)
        if (
            previous_point
            and pdfium_raw.FPDFPathSegment_GetType(segment) == pdfium_raw.FPDF_SEGMENT_MOVETO
        ):
            yield point[0], previous_point[1]
        yield (previous_point := point)


def _get_segment_point(segment: Any) -> tuple[float, float]:
    x, y = ctypes.c_float(), ctypes.c_float()
    pdfium_raw.FPDFPathSegment_GetPoint(segment, x, y)
    return x.value, y.value
