"""Page annotations (measurements, arrows, boxes, notes) and display adjustments."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Self

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import PageRecord, Record, TextRedactor
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.imaging.image_enhancement import Enhancement
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.geometry import Box, Polygon

# In characters. Longer text belongs in the report body.
MAX_NOTE_LENGTH = 4000
# 3 mm in working pixels. A word within this distance gives an annotation its location label.
_LOCATION_MARGIN_PX = 36


class AnnotationShape(StrEnum):
    RULER = "ruler"
    PROTRACTOR = "protractor"
    ARROW = "arrow"
    BOX = "box"
    NOTE = "note"


@dataclass(frozen=True, kw_only=True)
class Annotation(PageRecord):
    TYPE = "annotation"
    shape: AnnotationShape
    points: Polygon
    """In original pixels. An arrow's head is the last point; an angle's vertex is the middle
    one.
    """
    text: str = ""

    def redact_texts(self, redact: TextRedactor) -> Self:
        return replace(self, text=redact(self.text, self.id))

    def get_working_points(self, page_layout: PageLayout) -> Polygon:
        return tuple((x, y) for x, y in page_layout.transform.to_working(self.points).tolist())

    def format_caption(self, page_layout: PageLayout) -> str:
        """Return the measured value at the page's current resolution, or else `text`."""
        return (
            format_measurement(self.shape, self.get_working_points(page_layout), page_layout)
            or self.text
        )


@dataclass(frozen=True, kw_only=True)
class Adjustment(PageRecord):
    """Display enhancement of one page."""

    TYPE = "adjustment"
    enhancement: Enhancement


def format_measurement(shape: AnnotationShape, points: Polygon, page_layout: PageLayout) -> str:
    """Format a ruler's or protractor's value for `points` in working pixels; else return ""."""
    complex_points = [complex(x, -y) for x, y in points]
    if shape == AnnotationShape.RULER:
        vector = complex_points[-1] - complex_points[0]
        angle_degrees = round(math.degrees(math.atan2(vector.imag, vector.real))) % 180
        if pixels_per_mm := page_layout.resolution.pixels_per_mm:
            return f"{abs(vector) / pixels_per_mm:.1f} mm at {angle_degrees}°"
        length_px = math.dist(*page_layout.transform.to_original([points[0], points[-1]]))
        return f"{length_px:.0f} pixels at {angle_degrees}°, {crops.NOT_TO_SCALE_TEXT}"
    if shape == AnnotationShape.PROTRACTOR and len(complex_points) == 3:
        rotation = (complex_points[2] - complex_points[1]) * (
            complex_points[0] - complex_points[1]
        ).conjugate()
        return f"{abs(math.degrees(math.atan2(rotation.imag, rotation.real))):.1f}°"
    return ""


def validate_note(text: str) -> str:
    if len(text) > MAX_NOTE_LENGTH:
        raise WorkbenchError(f"A note may have at most {MAX_NOTE_LENGTH:,} characters.")
    return text.strip()


def list_page_annotations(snapshot: CaseSnapshot, document: str, page: int) -> list[Annotation]:
    return [
        annotation
        for annotation in snapshot.get_records(Annotation)
        if (annotation.document, annotation.page) == (document, page)
    ]


def add_annotation(
    case: Case,
    document: str,
    page_layout: PageLayout,
    shape: AnnotationShape,
    points: Polygon,
    text: str = "",
) -> Annotation:
    """Store an annotation whose `points` are in working pixels."""
    if len(set(points)) < len(points):
        raise WorkbenchError(f"The {shape} needs {len(points)} different points.")
    original_points = crops.convert_to_original(page_layout.transform, points)
    annotation = Annotation(
        document=document,
        page=page_layout.page_index,
        shape=shape,
        points=original_points,
        text=validate_note(text),
    )
    with case.begin_transaction(
        f"Added {_format_annotation(case.get_snapshot(), annotation, page_layout)}."
    ) as transaction:
        return transaction.add_record(annotation)


def set_annotation_text(
    case: Case, annotation: Annotation, page_layout: PageLayout, text: str
) -> None:
    description = _format_annotation(
        case.get_snapshot(), replace(annotation, text=validate_note(text)), page_layout
    )
    with case.begin_transaction(f"Reworded {description}.") as transaction:
        transaction.update_record(annotation, text=text.strip())


def remove_annotation(case: Case, annotation: Annotation, page_layout: PageLayout) -> None:
    with case.begin_transaction(
        f"Erased {_format_annotation(case.get_snapshot(), annotation, page_layout)}."
    ) as transaction:
        transaction.remove_record(annotation.id)


def find_nearest_annotation(
    page_annotations: Sequence[Annotation],
    page_layout: PageLayout,
    point: tuple[float, float],
    max_distance: float,
) -> Annotation | None:
    """Return the annotation closest to `point` within `max_distance` working pixels, or None."""
    target = complex(*point)

    def compute_distance(annotation: Annotation) -> float:
        vertices = [complex(*vertex) for vertex in annotation.get_working_points(page_layout)]
        vertices += (
            vertices[:1] if annotation.shape in (AnnotationShape.BOX, AnnotationShape.NOTE) else []
        )
        projections = (
            start + (end - start) * min(max(((target - start) / (end - start or 1)).real, 0), 1)
            for start, end in pairwise(vertices)
        )
        return min(abs(target - projection) for projection in projections)

    return min(
        (
            annotation
            for annotation in page_annotations
            if compute_distance(annotation) <= max_distance
        ),
        key=compute_distance,
        default=None,
    )


def get_enhancement(snapshot: CaseSnapshot, document: str, page: int) -> Enhancement:
    adjustments = (
        adjustment
        for adjustment in snapshot.get_records(Adjustment)
        if (adjustment.document, adjustment.page) == (document, page)
    )
    return next((adjustment.enhancement for adjustment in adjustments), Enhancement())


def set_enhancement(case: Case, document: str, page: int, enhancement: Enhancement) -> None:
    """Store a page's display enhancement. It does not affect any measurement."""
    page_label = crops.format_page_label(case.get_snapshot(), document, page)
    with case.begin_transaction(f"Showed {page_label} with {enhancement}.") as transaction:
        adjustments = [
            adjustment
            for adjustment in transaction.get_document_records(Adjustment, document)
            if adjustment.page == page
        ]
        if adjustments:
            transaction.update_record(adjustments[0], enhancement=enhancement)
        elif enhancement != Enhancement():
            transaction.add_record(
                Adjustment(document=document, page=page, enhancement=enhancement)
            )


def format_annotations(
    case: Case, snapshot: CaseSnapshot, get_remark: Callable[[Record], str] = lambda _: ""
) -> list[str]:
    """Describe each measurement and note, followed by `get_remark`, then each adjustment."""
    messages = []
    for annotation in snapshot.get_records(Annotation):
        if annotation.document in snapshot.documents:
            page_layout = crops.load_page_layout(
                case, PageState.from_snapshot(snapshot, annotation.document, annotation.page)
            )
            if annotation.format_caption(page_layout):
                description = _format_annotation(snapshot, annotation, page_layout)
                message = (
                    f"{description[0].upper()}{description[1:]}{'' if annotation.text else '.'}"
                )
                message += f" {get_remark(annotation)}"
                messages.append(message.strip())
    return messages + [
        f"{crops.format_page_label(snapshot, adjustment.document, adjustment.page)} was viewed "
        f"with {adjustment.enhancement}."
        for adjustment in snapshot.get_records(Adjustment)
        if adjustment.document in snapshot.documents and adjustment.enhancement != Enhancement()
    ]


_SHAPE_NAMES = {
    AnnotationShape.RULER: "a length",
    AnnotationShape.PROTRACTOR: "an angle",
    AnnotationShape.ARROW: "an arrow",
    AnnotationShape.BOX: "a box",
    AnnotationShape.NOTE: "a note",
}


def _format_annotation(
    snapshot: CaseSnapshot, annotation: Annotation, page_layout: PageLayout
) -> str:
    box = Box.from_points(annotation.get_working_points(page_layout)).expand(_LOCATION_MARGIN_PX)
    location = crops.format_location(snapshot, annotation.document, page_layout, box)
    caption = f"“{annotation.text}”" if annotation.text else annotation.format_caption(page_layout)
    return f"{_SHAPE_NAMES[annotation.shape]} on {location}" + (f": {caption}" if caption else "")
