"""Render crops from the original pixels, with their annotations."""

from collections.abc import Sequence

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import annotations, crops
from workbench.core.examination.annotations import Annotation, AnnotationShape
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.plots.marks import (
    EXAMINER_COLOUR,
    Mark,
    MarkShape,
    draw_marks,
    highlight_region,
)
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.parallel import ProgressCallback, ignore_progress

_MARK_SHAPES = {
    AnnotationShape.ARROW: MarkShape.ARROW,
    AnnotationShape.BOX: MarkShape.OUTLINE,
    AnnotationShape.NOTE: MarkShape.OUTLINE,
}
# Crops print at life size or larger, so their marks use thinner lines than a page's.
_MARK_PIXELS_PER_MM = 0.7 * crops.PIXELS_PER_MM


def list_crop_annotations(snapshot: CaseSnapshot, resolved_crop: ResolvedCrop) -> list[Annotation]:
    """Return the arrows whose head is inside the crop and the boxes entirely inside it."""

    def are_inside(points: Sequence[tuple[float, float]]) -> bool:
        box = resolved_crop.box
        return all(box.x <= x <= box.right and box.y <= y <= box.bottom for x, y in points)

    return [
        annotation
        for annotation in annotations.list_page_annotations(
            snapshot, resolved_crop.crop.document, resolved_crop.crop.page
        )
        if (
            annotation.shape == AnnotationShape.ARROW
            and are_inside(annotation.get_working_points(resolved_crop.page_layout)[-1:])
        )
        or (
            annotation.shape == AnnotationShape.BOX
            and are_inside(annotation.get_working_points(resolved_crop.page_layout))
        )
    ]


def convert_to_mark(annotation: Annotation, key: str = "") -> Mark:
    """Convert `annotation` to a printable mark in original pixels."""
    return Mark(
        annotation.points, _MARK_SHAPES.get(annotation.shape, MarkShape.LINE), EXAMINER_COLOUR, key
    )


def render_crop(
    case: Case, snapshot: CaseSnapshot, resolved_crop: ResolvedCrop, zoom: float
) -> Pixels:
    """Render a crop as RGB, with highlighted letters and the examiner's arrows and boxes."""
    marks = [
        convert_to_mark(annotation).map_to_crop(
            resolved_crop.page_layout.transform, resolved_crop.box, zoom
        )
        for annotation in list_crop_annotations(snapshot, resolved_crop)
    ]
    image = draw_marks(
        crops.read_crop_pixels(case, resolved_crop, zoom), marks, zoom * _MARK_PIXELS_PER_MM
    )
    return (
        image
        if (letter_outline := resolved_crop.letter_outline) is None
        else highlight_region(image, zoom * letter_outline)
    )


def render_crops(
    case: Case,
    snapshot: CaseSnapshot,
    resolved_crops: Sequence[ResolvedCrop],
    zoom: float | None = None,
    progress: ProgressCallback = ignore_progress,
) -> dict[Crop, Pixels]:
    """Render all crops at `zoom`, which defaults to one that preserves their detail."""
    images, zoom = {}, zoom or crops.choose_zoom(resolved_crops)
    for index, resolved_crop in enumerate(crops.sort_by_page(resolved_crops)):
        progress(index, len(resolved_crops))
        images[resolved_crop.crop] = render_crop(case, snapshot, resolved_crop, zoom)
    return images
