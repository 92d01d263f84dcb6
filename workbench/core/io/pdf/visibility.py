"""Detection of hidden content, by comparing the marks in the file with the rendered page.

A mark is an edge in an embedded image, a pen stroke, or a run of text. It is hidden if the
rendered page has no contrast at its position. This one test covers crop boxes, clipping paths,
masks, transparency, blend modes, layers, white ink, and objects painted on top.
"""

import ctypes
import math
from collections.abc import Iterator

import cv2
import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_raw

from workbench.core.io.errors import report_as_damage
from workbench.core.io.pdf.annotations import MAX_SHAPE_SEGMENTS
from workbench.core.io.pdf.objects import (
    EmbeddedImage,
    PageObjects,
    list_diagonal_segments,
)
from workbench.core.io.pdf.rendering import render_preview
from workbench.core.utils.arrays import Array, Mask, Pixels

# About 100 dpi for A4, at which a fine pen stroke keeps half of its contrast.
_PREVIEW_DPI, _MAX_PREVIEW_SIDE_PX = 100, 2000
# Grey-level range (morphological gradient) of a mark in the file, and of a visible one on the page.
# The page's window is larger, to allow for different resampling.
_MIN_MARK_CONTRAST, _MARK_WINDOW = 48, np.ones((3, 3), np.uint8)
_MIN_VISIBLE_CONTRAST, _VISIBLE_WINDOW = 16, np.ones((7, 7), np.uint8)
# Width of the band of edge pixels along a stroke.
_EDGE_BAND_PX = 3
# About one digit.
_MIN_HIDDEN_LENGTH_INCHES = 0.2
# Page and image bounds differ by rounding, which hides at most the scanner's border (2 mm).
_BORDER_INCHES = 0.08
_INVISIBLE_TEXT_MODES = (
    pdfium_raw.FPDF_TEXTRENDERMODE_INVISIBLE,
    pdfium_raw.FPDF_TEXTRENDERMODE_CLIP,
)


def has_hidden_content(page_objects: PageObjects) -> bool:
    """Return whether the page's objects contain marks that the rendered page does not show."""
    page_size = np.array(page_objects.bounds[2:])
    scale = min(_PREVIEW_DPI / page_objects.units_per_inch, _MAX_PREVIEW_SIDE_PX / page_size.max())
    gray = cv2.cvtColor(render_preview(page_objects, scale), cv2.COLOR_RGB2GRAY)
    is_visible = (
        cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, _VISIBLE_WINDOW) >= _MIN_VISIBLE_CONTRAST
    )
    pixel_scales = gray.shape[::-1] / page_size

    def find_hidden_points(points: Array, visible_mask: Mask) -> Mask:
        # Positive inside the page, and negative outside.
        border_distances = np.minimum(points, page_size - points).min(axis=1)
        x, y = (points * pixel_scales).clip(0, np.subtract(gray.shape[::-1], 1)).astype(int).T
        is_in_border = np.abs(border_distances) <= _BORDER_INCHES * page_objects.units_per_inch
        return ((border_distances < 0) | ~visible_mask[y, x]) & ~is_in_border

    hidden_length = 0.0
    for points, length_per_point in _iter_image_edges(page_objects, scale):
        hidden_length += length_per_point * find_hidden_points(points, is_visible).sum()
    strokes = dict(_iter_strokes(page_objects))
    if strokes:
        points = np.concatenate(list(strokes.values()))
        lengths = np.hypot(*(points[1::2] - points[::2]).T)
        # The inside of a broad stroke has no contrast, but differs from the paper.
        is_inked = np.abs(gray - np.median(gray)) >= _MIN_VISIBLE_CONTRAST
        hidden_length += lengths[find_hidden_points(points[1::2], is_visible | is_inked)].sum()
    for pdf_object in (*strokes, *filter(_is_painted_text, page_objects.vector_objects)):
        rect = page_objects.compute_view_bounds(pdf_object)
        left, top, right, bottom = (np.array(rect) * np.tile(pixel_scales, 2)).clip(0).astype(int)
        if rect.area and not is_visible[top : bottom + 1, left : right + 1].any():
            hidden_length += max(rect.right - rect.left, rect.bottom - rect.top)
    return bool(hidden_length >= _MIN_HIDDEN_LENGTH_INCHES * page_objects.units_per_inch)


def _iter_image_edges(page_objects: PageObjects, scale: float) -> Iterator[tuple[Array, float]]:
    """Yield each image's edge points, shape (n, 2), and the stroke length of one, in page units."""
    for image in (*page_objects.images, *page_objects.hidden_images):
        image_scale = min(scale, _MAX_PREVIEW_SIDE_PX / max(image.side_lengths))
        size = [math.ceil(side * image_scale) for side in image.side_lengths]
        with report_as_damage(pdfium.PdfiumError):
            gray = _read_gray(image, *size)
        gradient = cv2.morphologyEx(gray, cv2.MORPH_GRADIENT, _MARK_WINDOW)
        rows, columns = np.nonzero(gradient >= _MIN_MARK_CONTRAST)
        unit_points = np.column_stack(((columns + 0.5) / size[0], 1 - (rows + 0.5) / size[1]))
        yield _transform(unit_points, image.image_matrix), 1 / (image_scale * _EDGE_BAND_PX)


def _iter_strokes(page_objects: PageObjects) -> Iterator[tuple[pdfium.PdfObject, Array]]:
    """Yield each path that is no rule or filled shape, with its segments' starts and ends."""
    for path in page_objects.vector_objects:
        if (
            path.type == pdfium_raw.FPDF_PAGEOBJ_PATH
            and (segments := list_diagonal_segments(path))
            and (len(segments) > MAX_SHAPE_SEGMENTS or not _is_filled(path))
        ):
            yield (
                path,
                _transform(np.reshape(segments, (-1, 2)), page_objects.get_view_matrix(path)),
            )


def _is_painted_text(pdf_object: pdfium.PdfObject) -> bool:
    """OCR text is not painted, or else lies under the words that it transcribes."""
    return (
        pdf_object.type == pdfium_raw.FPDF_PAGEOBJ_TEXT
        and pdfium_raw.FPDFTextObj_GetTextRenderMode(pdf_object) not in _INVISIBLE_TEXT_MODES
    )


def _transform(points: Array, matrix: Array) -> Array:
    return points @ matrix[:2, :2].T + matrix[:2, 2]


def _is_filled(path: pdfium.PdfObject) -> bool:
    fill_mode, is_stroked = ctypes.c_int(), ctypes.c_int()
    pdfium_raw.FPDFPath_GetDrawMode(path, fill_mode, is_stroked)
    return fill_mode.value != pdfium_raw.FPDF_FILLMODE_NONE


def _read_gray(image: EmbeddedImage, width: int, height: int) -> Pixels:
    """Return the stored pixels of `image`, without its mask, resized to `width` x `height`.

    In a compact scan (MRC) the mask holds the marks and the image only their colour, so the mask's
    opacity is returned.
    """
    pdf_image = image.pdf_image
    if not image.is_stencil and image.size == pdf_image.get_px_size():
        bitmap = pdf_image.get_bitmap()
        pixels = cv2.resize(bitmap.to_numpy(), (width, height), interpolation=cv2.INTER_AREA)
        return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    matrix = pdf_image.get_matrix()
    pdf_image.set_matrix(pdfium.PdfMatrix(width, 0, 0, height, 0, 0))
    try:
        bitmap = pdf_image.get_bitmap(render=True, scale_to_original=False)
        return bitmap.to_numpy()[..., 3].copy()
    finally:
        pdf_image.set_matrix(matrix)
