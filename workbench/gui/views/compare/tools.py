"""Mouse tools of the Compare panes: marking, measuring and annotating."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from PySide6.QtGui import QPainter

from workbench.core.errors import WorkbenchError
from workbench.core.examination import annotations, crops
from workbench.core.examination.annotations import Annotation, AnnotationShape
from workbench.core.segmentation.hit_testing import find_word_at
from workbench.core.utils.geometry import Box, Point, Polygon
from workbench.gui.canvas.canvas import CanvasTool
from workbench.gui.canvas.tools import LineTool, PointsTool, RectangleTool
from workbench.gui.views.compare.drawings import draw_annotation_preview
from workbench.gui.views.compare.pane import ComparePane
from workbench.gui.widgets import prompts

# Maximum distance from a click to the annotation that it selects, in screen pixels.
_HIT_RADIUS_PX = 10


class _MarkTool(RectangleTool):
    def get_outline(self) -> Polygon:
        return super().get_outline() or (self.path[0],)


class _LineAnnotationTool(LineTool):
    """Draws a ruler, whose measurement updates during the drag, or an arrow."""

    def __init__(self, shape: AnnotationShape, pane: ComparePane) -> None:
        super().__init__(partial(_add_annotation, pane, shape))
        self._annotation_shape, self._pane = shape, pane

    def get_outline(self) -> Polygon:
        return super().get_outline() if self.is_dragging else ()

    def paint_gesture(self, painter: QPainter) -> None:
        if self.is_dragging and self._pane.loaded_page:
            draw_annotation_preview(
                painter,
                self._annotation_shape,
                self.get_outline(),
                self._pane.loaded_page.page_layout,
            )


class _ProtractorTool(PointsTool):
    def __init__(self, pane: ComparePane) -> None:
        super().__init__(partial(_add_annotation, pane, AnnotationShape.PROTRACTOR), 3)
        self._pane = pane

    def paint_gesture(self, painter: QPainter) -> None:
        if self.points and self._pane.loaded_page:
            points = (*self.points, self._hover_point)
            draw_annotation_preview(
                painter, AnnotationShape.PROTRACTOR, points, self._pane.loaded_page.page_layout
            )


def mark_crop(pane: ComparePane, points: Polygon) -> None:
    """Mark the word at a single point, or the bounding box of several `points`."""
    if not pane.loaded_page:
        return
    page_layout, box = pane.loaded_page.page_layout, Box.from_points(points)
    if len(points) == 1:
        if not (
            word := find_word_at(page_layout, tuple(page_layout.transform.to_original(points[0])))
        ):
            return
        box = word.box.expand(crops.CROP_MARGIN_PX)
    try:
        pane.mark_box(box)
    except WorkbenchError as error:
        pane.workspace.status_message_posted.emit(str(error))


def _add_annotation(
    pane: ComparePane, shape: AnnotationShape, points: Polygon, text: str = ""
) -> None:
    if pane.sample and pane.loaded_page:
        document, page_layout = pane.sample.document, pane.loaded_page.page_layout
        pane.workspace.submit_edit(
            lambda case: annotations.add_annotation(
                case, document, page_layout, shape, points, text
            )
        )


def _find_annotation_at(
    pane: ComparePane, point: Point, candidates: list[Annotation]
) -> Annotation | None:
    radius = _HIT_RADIUS_PX / pane.canvas.zoom
    return (
        annotations.find_nearest_annotation(candidates, pane.loaded_page.page_layout, point, radius)
        if pane.loaded_page
        else None
    )


def _edit_note_at(pane: ComparePane, points: Polygon) -> None:
    if not pane.loaded_page:
        return
    page_layout = pane.loaded_page.page_layout
    text_annotations = [
        annotation
        for annotation in pane.annotations
        if annotation.shape not in (AnnotationShape.RULER, AnnotationShape.PROTRACTOR)
    ]
    existing_annotation = _find_annotation_at(pane, points[0], text_annotations)
    prompt = "It is shown at this point on the page, and listed in the report."
    text = prompts.ask_text(
        pane,
        "Note",
        prompt,
        "Note",
        existing_annotation.text if existing_annotation else "",
        "Save",
    )
    if text is None:
        return
    if existing_annotation and (text or existing_annotation.shape != AnnotationShape.NOTE):
        pane.workspace.submit_edit(
            lambda case: annotations.set_annotation_text(
                case, existing_annotation, page_layout, text
            )
        )
    elif existing_annotation:
        pane.workspace.submit_edit(
            lambda case: annotations.remove_annotation(case, existing_annotation, page_layout)
        )
    elif text:
        _add_annotation(pane, AnnotationShape.NOTE, points, text)


def _erase_annotation_at(pane: ComparePane, points: Polygon) -> None:
    if pane.loaded_page and (
        existing_annotation := _find_annotation_at(pane, points[0], pane.annotations)
    ):
        page_layout = pane.loaded_page.page_layout
        pane.workspace.submit_edit(
            lambda case: annotations.remove_annotation(case, existing_annotation, page_layout)
        )


@dataclass(frozen=True)
class CompareToolSpec:
    """A toolbar entry; `create_tool` returns None for the default pan and click behaviour."""

    name: str
    shortcut: str
    icon: str
    hint: str
    create_tool: Callable[[ComparePane], CanvasTool | None]


TOOLS = (
    CompareToolSpec(
        "Move", "V", "hand-back-right-outline",
        "Drag to move the page. Click a word to find similar shapes",
        lambda pane: None,
    ),
    CompareToolSpec(
        "Mark", "M", "selection-search",
        "Drag a box round a word or a few letters to find similar shapes",
        lambda pane: _MarkTool(partial(mark_crop, pane)),
    ),
    CompareToolSpec(
        "Ruler", "R", "ruler",
        "Drag along a length. Its angle is measured from the horizontal",
        partial(_LineAnnotationTool, AnnotationShape.RULER),
    ),
    CompareToolSpec(
        "Protractor", "P", "angle-acute",
        "Click the end of one arm, the corner, and the end of the other arm",
        _ProtractorTool,
    ),
    CompareToolSpec(
        "Arrow", "A", "arrow-top-right",
        "Drag from the tail to the point. Charts show arrows too",
        partial(_LineAnnotationTool, AnnotationShape.ARROW),
    ),
    CompareToolSpec(
        "Box", "B", "rectangle-outline",
        "Drag a box round a detail",
        lambda pane: RectangleTool(partial(_add_annotation, pane, AnnotationShape.BOX)),
    ),
    CompareToolSpec(
        "Note", "N", "note-text-outline",
        "Click where the note belongs, or on a note, an arrow or a box to edit its text",
        lambda pane: PointsTool(partial(_edit_note_at, pane)),
    ),
    CompareToolSpec(
        "Erase", "E", "eraser",
        "Click a measurement, an arrow, a box or a note's ring",
        lambda pane: PointsTool(partial(_erase_annotation_at, pane)),
    ),
)  # fmt: skip
