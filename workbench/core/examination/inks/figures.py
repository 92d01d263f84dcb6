"""Numbered figures: saving them as recipes, and rendering them beside the unadjusted original."""

__lazy_modules__ = ["workbench.core.plots.figure_plates"]

from dataclasses import replace

import cv2
import numpy as np

from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.cache.page_images import encode_png
from workbench.core.case.case import Case
from workbench.core.case.inks import computation
from workbench.core.case.inks.records import AuxiliaryImage, Figure
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage.transaction import create_conflict_error
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.annotations import validate_note
from workbench.core.examination.crops import Crop
from workbench.core.examination.inks.auxiliary_images import format_registration
from workbench.core.examination.inks.numbering import get_next_number
from workbench.core.examination.orientation import compute_rotation
from workbench.core.imaging.color.recipe import Recipe, format_box
from workbench.core.imaging.color.registration import compute_index_homography
from workbench.core.plots.figure_plates import Panel, render_plate
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, PageTransform

MAX_FIGURE_PIXELS = 16_000_000
"""A deconvolution of this many pixels needs about 1 GB."""
_SEPARATION_NOTE = (
    "Every mark, print included, is assigned to the picked colour that it is nearer to. Marks "
    "unlike both are grey, and the paper is white. This illustrates a difference; it does not test "
    "for one."
)


def get_source_transform(page_layout: PageLayout, image: AuxiliaryImage | None) -> PageTransform:
    """Return the transform from the pixels of `image`, or of the scan, to the working image."""
    transform = page_layout.transform
    return replace(transform, matrix=transform.matrix @ _get_matrix(image))


def add_figure(
    case: Case,
    document: str,
    page: int,
    box: Box,
    recipe: Recipe,
    caption: str = "",
    image: AuxiliaryImage | None = None,
) -> Figure:
    """Store a figure of `box`, in pixels of `image` or else of the page's scan."""
    if box.width * box.height > MAX_FIGURE_PIXELS:
        raise WorkbenchError(
            f"A figure may have at most {MAX_FIGURE_PIXELS // 10**6} million pixels. Zoom in."
        )
    snapshot = case.get_snapshot()
    figure = Figure(
        document=document,
        page=page,
        number=0,
        caption=validate_note(caption),
        image_id=image.id if image else None,
        box=box,
        recipe=recipe,
    )
    pixels = computation.render_adjusted_pixels(case, snapshot, figure)
    digest, block_means = computation.compute_fingerprint(pixels)
    with case.begin_transaction("") as transaction:
        if image and not transaction.get_stored_row(image.id):
            raise create_conflict_error()
        number = get_next_number(transaction, Figure)
        figure = replace(figure, number=number, pixel_digest=digest, block_means=block_means)
        transaction.message = f"Saved {figure.title}. {format_settings(snapshot, figure)}"
        return transaction.add_record(figure)


def set_figure_caption(case: Case, figure: Figure, caption: str) -> None:
    caption = validate_note(caption)
    with case.begin_transaction(f"Captioned {figure.title}: “{caption}”") as transaction:
        transaction.update_record(figure, caption=caption)


def remove_figure(case: Case, figure: Figure) -> None:
    with case.begin_transaction(f"Removed {figure.title}.") as transaction:
        transaction.remove_record(figure.id)


def list_figures(snapshot: CaseSnapshot, document: str = "") -> list[Figure]:
    """Return the figures of `document`, or of every exhibit, in the order of their numbers."""
    return [figure for figure in snapshot.get_records(Figure) if document in ("", figure.document)]


def get_figure_crop(snapshot: CaseSnapshot, figure: Figure) -> Crop:
    """Return the region of the page that `figure` shows."""
    matrix = _get_matrix(computation.get_figure_image(snapshot, figure))
    outline = PageTransform(matrix, 0, 0).to_working(figure.box.corners).round(1)
    return Crop(figure.document, figure.page, tuple((x, y) for x, y in outline.tolist()))


def format_heading(figure: Figure) -> str:
    return f"{figure.title}. {figure.caption}" if figure.caption else figure.title


def format_settings(snapshot: CaseSnapshot, figure: Figure) -> str:
    """Describe the source, the region and every adjustment of `figure`."""
    source = crops.format_page_label(snapshot, figure.document, figure.page)
    if image := computation.get_figure_image(snapshot, figure):
        source = f"{image.title} of {source}, {format_registration(image)}"
    return f"{source}: {format_box(figure.box)}. Settings: {figure.recipe}."


def format_legend(snapshot: CaseSnapshot, figure: Figure) -> str:
    """Return the settings of `figure`, and what a reader needs in order to interpret it."""
    note = f" {_SEPARATION_NOTE}" if figure.recipe.separation else ""
    return format_settings(snapshot, figure) + note


def render_figure_plate(
    case: Case, snapshot: CaseSnapshot, figure: Figure, *, with_text: bool = False
) -> Pixels:
    """Render the unadjusted and adjusted crops with a scale bar, and `with_text` the legend."""
    image = computation.get_figure_image(snapshot, figure)
    source = computation.load_source_pixels(case, figure.document, figure.page, image)
    page_label = crops.format_page_label(snapshot, figure.document, figure.page)
    panels = [
        Panel(f"{image.title if image else page_label}, unadjusted", source[figure.box.slices])
    ]
    if image:
        scan = page_cache.load_scan(case, figure.document, figure.page).pixels
        matrix = compute_index_homography(_get_matrix(image), figure.box, Box(0, 0, 1, 1))
        resampled_scan = cv2.warpPerspective(
            scan, matrix, figure.box[2:], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderValue=(255, 255, 255),
        )  # fmt: skip
        panels.insert(0, Panel(f"{page_label}, the scan resampled to match", resampled_scan))
    if not figure.recipe.is_identity:
        separation = figure.recipe.separation
        panels.append(
            Panel(
                f"Adjusted: {separation.legend}" if separation else "Adjusted",
                computation.render_adjusted_pixels(case, snapshot, figure),
            )
        )
    state = PageState.from_snapshot(snapshot, figure.document, figure.page)
    page_layout = crops.load_page_layout(case, state)
    transform = get_source_transform(page_layout, image)
    quarter_turns = round(compute_rotation(transform) / 90)
    step = (0, 1) if quarter_turns % 2 else (1, 0)
    centre = np.mean(figure.box.corners, axis=0)
    step_length = float(
        np.linalg.norm(np.diff(transform.to_working([centre, centre + step]), axis=0))
    )
    working_px_per_mm = page_layout.resolution.pixels_per_mm
    rotation_text = f" (turned {quarter_turns % 4 * 90}° clockwise)" if quarter_turns else ""
    return render_plate(
        [
            Panel(panel.label + rotation_text, np.rot90(panel.pixels, -quarter_turns))
            for panel in panels
        ],
        working_px_per_mm / step_length if working_px_per_mm else None,
        format_heading(figure) if with_text else "",
        format_legend(snapshot, figure) if with_text else "",
    )


def export_figure(case: Case, snapshot: CaseSnapshot, figure: Figure) -> bytes:
    """Encode `figure`, with its heading and settings, as a PNG file."""
    return encode_png(render_figure_plate(case, snapshot, figure, with_text=True))


def _get_matrix(image: AuxiliaryImage | None) -> Array:
    return np.array(image.matrix) if image else np.eye(3)
