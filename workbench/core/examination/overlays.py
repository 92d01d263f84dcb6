"""Align, store, render and export an overlay of two crops."""

import cmath
import io
import math
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from workbench.core.case.cache import page_cache, page_images
from workbench.core.case.case import Case
from workbench.core.case.records import Record
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.identification.methods.signature.centerlines import SignatureShape
from workbench.core.identification.methods.signature.registration import register_shapes
from workbench.core.imaging.image_enhancement import tint_ink
from workbench.core.imaging.pixel_classes import WORKING_DPI
from workbench.core.io.scan import Scan
from workbench.core.plots.charts import add_caption
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box, PageTransform, Polygon
from workbench.core.utils.text import format_list

LAYER_COLOURS = {"Red": (240, 60, 0), "Blue": (0, 130, 245)}
"""Distinguishable with colour blindness, and nearly black when multiplied."""

# In half turns of the pen; about two full lines. Above it, registration is too coarse.
_MAX_COMPLEXITY = 500
# Overlays are rendered at twice the working resolution, up to this side length.
_MAX_IMAGE_SIZE_PX = 3000


@dataclass(frozen=True)
class SimilarityTransform:
    """Rotation and scale of the blue crop about its centre, and its offset from the red's."""

    offset: complex = 0
    """In working pixels."""
    degrees: float = 0
    """Clockwise."""
    scale: float = 1

    @property
    def factor(self) -> complex:
        """Rotation and scale as one complex multiplier."""
        return cmath.rect(self.scale, math.radians(self.degrees))

    def format_description(self, *, is_to_scale: bool) -> str:
        direction = "clockwise" if self.degrees > 0 else "anticlockwise"
        rotation_text = (
            f"turned {abs(self.degrees):.1f}° {direction}"
            if round(self.degrees, 1)
            else "not turned"
        )
        scale_text = "not scaled" if round(self.scale, 3) == 1 else f"scaled to {self.scale:.1%}"
        size_caveat = "" if is_to_scale else " The true size of one is unknown."
        return f"The blue writing is {rotation_text} and {scale_text}.{size_caveat}"


@dataclass(frozen=True, kw_only=True)
class Overlay(Record):
    """A stored overlay, in original pixels so that page corrections do not affect it."""

    TYPE = "overlay"
    red: Crop
    blue: Crop
    laid: Polygon
    """The blue crop's corners, in pixels of the red crop's original."""
    by_program: bool = False
    """True if it was aligned automatically and not adjusted afterwards."""


def estimate_alignment(
    red: tuple[PageLayout, Box], blue: tuple[PageLayout, Box], *, allow_scaling: bool
) -> SimilarityTransform:
    """Return the transform that best registers the ink of `blue` onto that of `red`."""
    fixed, moving = _extract_shape(*red), _extract_shape(*blue)
    registration = register_shapes(moving, fixed, scaling=allow_scaling)
    offset = (
        registration.factor * _get_box_centre(blue[1])
        + registration.shift
        - _get_box_centre(red[1])
    )
    return SimilarityTransform(offset, registration.rotation_degrees, abs(registration.factor))


def _extract_shape(page_layout: PageLayout, box: Box) -> SignatureShape:
    overlap = page_layout.box.intersect(box) if page_layout.lines else None
    if (
        not overlap
        or not (ink := page_layout.ink[overlap.relative_to(page_layout.box).slices]).any()
    ):
        raise WorkbenchError("One side holds no handwriting to align. Mark some on each side.")
    shape = SignatureShape.from_ink(ink, complex(overlap.x, overlap.y))
    if shape.complexity > _MAX_COMPLEXITY:
        raise WorkbenchError(
            "That is too much writing to align. Under Side by side, mark a signature, a word or "
            "a line on each side."
        )
    return shape


def _get_box_centre(box: Box) -> complex:
    return complex(box.x + box.width / 2, box.y + box.height / 2)


def build_overlay(
    red: tuple[str, PageLayout, Box],
    blue: tuple[str, PageLayout, Box],
    transform: SimilarityTransform,
    *,
    by_program: bool,
) -> Overlay:
    """Build an unsaved overlay from two (document hash, page layout, box) tuples."""
    corners = (complex(*corner) - _get_box_centre(blue[2]) for corner in blue[2].corners)
    transformed_corners = [
        transform.factor * corner + transform.offset + _get_box_centre(red[2]) for corner in corners
    ]
    outline = crops.convert_to_original(
        red[1].transform, tuple((corner.real, corner.imag) for corner in transformed_corners)
    )
    return Overlay(
        red=Crop.from_box(*red), blue=Crop.from_box(*blue), laid=outline, by_program=by_program
    )


def add_overlay(case: Case, overlay: Overlay) -> Overlay:
    """Store `overlay`, which adds it to the report."""
    snapshot = case.get_snapshot()
    with case.begin_transaction(
        f"Put the overlay of {format_overlay_label(snapshot, overlay)} in the report."
    ) as transaction:
        return transaction.add_record(overlay)


def remove_overlay(case: Case, overlay: Overlay) -> None:
    message = (
        f"Took the overlay of {format_overlay_label(case.get_snapshot(), overlay)} out of "
        f"the report."
    )
    with case.begin_transaction(message) as transaction:
        transaction.remove_record(overlay.id)


def remove_orphaned_overlays(case: Case) -> int:
    """Delete the overlays that show a removed exhibit, in one undo step; return their number."""
    snapshot = case.get_snapshot()
    orphaned_overlays = [
        overlay
        for overlay in snapshot.get_records(Overlay)
        if not get_overlay_sample_ids(snapshot, overlay)
    ]
    labels = format_list(format_overlay_label(snapshot, overlay) for overlay in orphaned_overlays)
    with case.begin_transaction(f"Took the overlay of {labels} out of the report.") as transaction:
        for overlay in orphaned_overlays:
            transaction.remove_record(overlay.id)
    return len(orphaned_overlays)


def format_overlay_label(snapshot: CaseSnapshot, overlay: Overlay) -> str:
    """Name an overlay by its pages, such as "K1 on Q1"."""
    return " on ".join(
        crops.format_page_label(snapshot, crop.document, crop.page)
        for crop in (overlay.blue, overlay.red)
    )


def get_overlay_sample_ids(snapshot: CaseSnapshot, overlay: Overlay) -> set[int]:
    """Return the ids of the overlaid samples, or an empty set if either was removed."""
    samples = [crops.find_crop_sample(snapshot, crop) for crop in (overlay.red, overlay.blue)]
    return {sample.id for sample in samples if sample} if all(samples) else set()


@dataclass(frozen=True, eq=False)
class RenderedOverlay:
    pixels: Pixels
    pixels_per_mm: float
    caption: str
    is_to_scale: bool


def render_overlay(case: Case, snapshot: CaseSnapshot, overlay: Overlay) -> RenderedOverlay:
    """Render `overlay` by multiplying its tinted layers, with the transform in the caption."""
    resolved_crops = crops.resolve_crops(case, snapshot, (overlay.red, overlay.blue))
    if len(resolved_crops) < 2:
        raise WorkbenchError("One side of the overlay is no longer in the case.")
    red, blue = resolved_crops
    source_corners, target_corners = (
        blue.page_layout.transform.to_working(blue.crop.outline),
        red.page_layout.transform.to_working(overlay.laid),
    )
    matrix = cv2.getPerspectiveTransform(
        source_corners.astype(np.float32), target_corners.astype(np.float32)
    )
    factor = complex(*(target_corners[1] - target_corners[0])) / complex(
        *(source_corners[1] - source_corners[0])
    )
    box = Box.union([red.box, Box.from_points(target_corners)])
    zoom = min(2, _MAX_IMAGE_SIZE_PX / max(box.width, box.height))
    red_layer, blue_layer = (
        _render_layer(case, resolved_crop, to_red, box, zoom, colour)
        for resolved_crop, to_red, colour in zip(
            resolved_crops, (np.eye(3), matrix), LAYER_COLOURS.values(), strict=True
        )
    )
    is_to_scale = red.is_to_scale and blue.is_to_scale
    transform = SimilarityTransform(0, math.degrees(cmath.phase(factor)), abs(factor))
    caption = (
        f"Red: {snapshot.get_label(red.sample)}. Blue: {snapshot.get_label(blue.sample)}. Where "
        f"they "
        f"coincide it is dark. {transform.format_description(is_to_scale=is_to_scale)} It was "
        f"aligned by "
        f"{'the program' if overlay.by_program else 'hand'}. "
        f"{crops.describe_rotations(snapshot, resolved_crops)}"
    ).rstrip()
    return RenderedOverlay(
        cv2.multiply(red_layer, blue_layer, scale=1 / 255),
        zoom * crops.PIXELS_PER_MM,
        caption,
        red.is_to_scale,
    )


def _render_layer(
    case: Case,
    resolved_crop: ResolvedCrop,
    to_red: np.ndarray,
    box: Box,
    zoom: float,
    colour: tuple[int, int, int],
) -> Pixels:
    """Tint a crop and warp it by the 3 x 3 matrix `to_red` into `box` on the red page."""
    scan = page_cache.load_scan(case, resolved_crop.crop.document, resolved_crop.crop.page)
    tinted_crop = tint_ink(
        page_images.render_region(
            scan, resolved_crop.page_layout.transform, resolved_crop.box, zoom
        ),
        colour,
    )
    crop_to_page = np.array(
        [[1 / zoom, 0, resolved_crop.box.x], [0, 1 / zoom, resolved_crop.box.y], [0, 0, 1]]
    )
    return page_images.render_region(
        Scan(tinted_crop), PageTransform(to_red @ crop_to_page, 0, 0), box, zoom
    )


def export_overlay(case: Case, snapshot: CaseSnapshot, overlay: Overlay) -> bytes:
    """Encode the captioned overlay as PNG, with a dpi tag if its scale is known."""
    rendered, buffer = render_overlay(case, snapshot, overlay), io.BytesIO()
    is_synthetic = any(
        snapshot.documents[crop.document].synthetic for crop in (overlay.red, overlay.blue)
    )
    caption = rendered.caption + " It includes synthetic writing." * is_synthetic
    dpi = WORKING_DPI * rendered.pixels_per_mm / crops.PIXELS_PER_MM
    save_options = {"dpi": (dpi, dpi)} if rendered.is_to_scale else {}
    Image.fromarray(add_caption(rendered.pixels, caption)).save(buffer, "png", **save_options)
    return buffer.getvalue()
