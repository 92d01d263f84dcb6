"""Tools of the Segmentation view, and the correction that each gesture creates."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QWidget

from workbench.core.corrections import correction_types as kinds
from workbench.core.utils.geometry import Polygon
from workbench.gui.canvas.canvas import CanvasTool
from workbench.gui.canvas.tools import BrushTool, LassoTool, LineTool, PointsTool, RectangleTool
from workbench.gui.dialogs.role_assignment import ask_region
from workbench.gui.views.segmentation.commands import Command
from workbench.gui.views.segmentation.selection import LayoutSelection, SelectTool
from workbench.gui.widgets import prompts
from workbench.gui.workspace import Workspace

# Vectors in working pixels on the page as it is shown.
_LINE_DIRECTIONS = {
    "Upwards": (0, -100),
    "Downwards": (0, 100),
    "Level": (100, 0),
    "Upside down": (-100, 0),
}


@dataclass(frozen=True)
class SegmentationToolSpec:
    command: Command
    shortcut: str
    icon: str
    hint: str
    """Format string in which {part} is replaced by "word" or "line"."""
    create_tool: Callable[[], CanvasTool]


class SegmentationToolbox:
    """Creates the canvas tools, and converts their gestures to corrections."""

    def __init__(self, parent: QWidget, workspace: Workspace, selection: LayoutSelection) -> None:
        self._parent, self._workspace, self._selection = parent, workspace, selection
        self._editor = selection.editor
        self.use_lasso = False
        self.radius = 12
        """Brush radius, in working pixels."""
        self.tool_specs = (
            SegmentationToolSpec(
                Command.SELECT,
                "V",
                "cursor-default-outline",
                "Click a {part}; Shift adds more. Drag an edge to resize, or a selected word onto "
                "another line. Hold Space to pan.",
                lambda: SelectTool(selection),
            ),
            SegmentationToolSpec(
                Command.SPLIT,
                "S",
                "content-cut",
                "Click where a {part} should be split, or draw the cut.",
                lambda: LineTool(self._create_gesture_handler(self._create_split_correction)),
            ),
            SegmentationToolSpec(
                Command.ADD,
                "A",
                "shape-rectangle-plus",
                "Draw round the ink that makes one {part}.",
                lambda: self._create_region_tool(
                    self._create_gesture_handler(self._create_add_correction)
                ),
            ),
            SegmentationToolSpec(
                Command.DIRECTION,
                "U",
                "format-text-rotation-up",
                "Draw round a block whose lines run in another direction.",
                lambda: self._create_region_tool(
                    self._create_gesture_handler(self._ask_direction_correction)
                ),
            ),
            SegmentationToolSpec(
                Command.EXCLUDE,
                "X",
                "selection-remove",
                "Draw round what is not the handwriting.",
                lambda: self._create_region_tool(self._create_gesture_handler(kinds.Exclude)),
            ),
            SegmentationToolSpec(
                Command.INCLUDE,
                "I",
                "selection",
                "Draw round handwriting that was excluded automatically.",
                lambda: self._create_region_tool(self._create_gesture_handler(kinds.Include)),
            ),
            SegmentationToolSpec(
                Command.ERASE,
                "E",
                "eraser",
                "Brush over ink to take it out. The scan is never changed.",
                lambda: self._create_brush_tool(kinds.Erase),
            ),
            SegmentationToolSpec(
                Command.RESTORE,
                "R",
                "brush",
                "Brush over strokes that were excluded automatically or are too faint.",
                lambda: self._create_brush_tool(kinds.Restore),
            ),
            SegmentationToolSpec(
                Command.KEEP_COLOUR,
                "K",
                "eyedropper-plus",
                "Click a stroke of the only colour to keep.",
                lambda: PointsTool(
                    self._create_gesture_handler(lambda points: kinds.KeepColour(*points))
                ),
            ),
            SegmentationToolSpec(
                Command.DROP_COLOUR,
                "D",
                "eyedropper-minus",
                "Click a stroke of the colour to drop.",
                lambda: PointsTool(
                    self._create_gesture_handler(lambda points: kinds.DropColour(*points))
                ),
            ),
            SegmentationToolSpec(
                Command.STRAIGHTEN,
                "C",
                "perspective-less",
                "Click the four corners of the sheet.",
                lambda: PointsTool(self._create_gesture_handler(kinds.Straighten), 4),
            ),
            SegmentationToolSpec(
                Command.KNOWN_LENGTH,
                "G",
                "ruler",
                "Drag along something whose true length you know.",
                lambda: LineTool(self._create_gesture_handler(self._ask_length_correction)),
            ),
            SegmentationToolSpec(
                Command.REGION,
                "B",
                "account-box-outline",
                "Draw round one writer's text to make it a sample, with its own role and writer.",
                lambda: self._create_region_tool(self._create_region_sample),
            ),
        )

    def ask_resolution(self) -> None:
        if page := self._editor.page:
            prompt = "How many pixels of the scan make one inch of the paper?"
            current_dpi = page.ink.resolution.dpi or 300
            if dpi := self._ask_number("Resolution", prompt, " dpi", current_dpi, 25, 9600):
                self._editor.apply_correction(kinds.SetResolution(dpi))

    def ask_angle(self) -> None:
        prompt = "Rotate the page clockwise by this angle; a negative angle is anticlockwise."
        if degrees := self._ask_number("Angle", prompt, "°", 0, -180, 180):
            self._editor.apply_correction(kinds.Rotate(degrees))

    def create_sample(self, outline: Polygon | None = None) -> None:
        """Open the dialog that makes a sample from `outline`, or from the whole page if None."""
        if state := self._editor.requested_state:
            ask_region(
                self._parent, self._workspace, state.document_sha256, state.page_index, outline
            )

    def _create_gesture_handler(
        self, create_correction: Callable[[Polygon], kinds.Correction | None]
    ) -> Callable[..., None]:
        def on_finished(points: Polygon) -> None:
            if self._editor.page and (
                correction := create_correction(self._editor.map_to_original(points))
            ):
                self._editor.apply_correction(correction)

        return on_finished

    def _create_region_tool(self, on_finished: Callable[[Polygon], None]) -> CanvasTool:
        return (LassoTool if self.use_lasso else RectangleTool)(on_finished)

    def _create_brush_tool(
        self, correction_type: Callable[[Polygon, float], kinds.Correction]
    ) -> CanvasTool:
        def create_correction(path: Polygon) -> kinds.Correction:
            return correction_type(
                path, math.dist(*self._editor.map_to_original(((0, 0), (self.radius, 0))))
            )

        return BrushTool(self._create_gesture_handler(create_correction), lambda: self.radius)

    def _create_split_correction(self, endpoints: Polygon) -> kinds.Correction:
        return (kinds.SplitLine if self._selection.is_line_mode else kinds.SplitWord)(*endpoints)

    def _create_add_correction(self, outline: Polygon) -> kinds.Correction:
        return (kinds.AddLine if self._selection.is_line_mode else kinds.AddWord)(outline)

    def _ask_direction_correction(self, outline: Polygon) -> kinds.Correction | None:
        prompt = "Which way do the lines of this block run, from their left end to their right?"
        dialog = prompts.FormDialog(self._parent, "Direction", prompt, "Apply")
        combo_box = QComboBox()
        combo_box.setAccessibleName("Direction")
        combo_box.addItems(list(_LINE_DIRECTIONS))
        dialog.form_layout.addRow("Direction", combo_box)
        if not dialog.exec_once():
            return None
        direction = _LINE_DIRECTIONS[combo_box.currentText()]
        (x, y), (end_x, end_y) = self._editor.map_to_original(((0, 0), direction))
        return kinds.SetDirection(outline, round(math.degrees(math.atan2(end_y - y, end_x - x))))

    def _ask_length_correction(self, endpoints: Polygon) -> kinds.Correction | None:
        if endpoints[0] == endpoints[1]:
            return None
        prompt = "How long is what you marked, on the paper?"
        length_mm = self._ask_number("Length", prompt, " mm", 100, 1, 2000)
        return kinds.MarkLength(endpoints[0], endpoints[1], length_mm) if length_mm else None

    def _create_region_sample(self, points: Polygon) -> None:
        """Create a sample from `points`, clamped to the page bounds."""
        if page := self._editor.page:
            width, height = page.ink.transform.width, page.ink.transform.height
            clamped_points = tuple(
                (min(max(x, 0), width), min(max(y, 0), height)) for x, y in points
            )
            self.create_sample(self._editor.map_to_original(clamped_points))

    def _ask_number(
        self,
        name: str,
        prompt: str,
        unit: str,
        initial_value: float,
        minimum: float,
        maximum: float,
    ) -> float | None:
        dialog = prompts.FormDialog(self._parent, name, prompt, "Apply")
        spin_box = QDoubleSpinBox(suffix=unit, decimals=1)
        spin_box.setAccessibleName(name)
        spin_box.setRange(minimum, maximum)
        spin_box.setValue(initial_value)
        spin_box.selectAll()
        dialog.form_layout.addRow(name, spin_box)
        return spin_box.value() if dialog.exec_once() else None
