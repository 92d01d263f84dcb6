"""The panel of tools and settings beside the page."""

from collections.abc import Mapping

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QColor, QPixmap
from PySide6.QtWidgets import QFrame, QGridLayout, QLayout, QScrollArea, QSizePolicy, QSlider

from workbench.core.corrections.correction_types import SetThreshold
from workbench.gui.views.segmentation.commands import Command
from workbench.gui.views.segmentation.editor import PIXEL_CLASS_LEGEND, PageEditor
from workbench.gui.views.segmentation.tools import SegmentationToolbox
from workbench.gui.widgets.basic import (
    STRETCH,
    create_column,
    create_label,
    create_panel,
    create_row,
    create_tool_button,
)

# Arrow keys move the slider in steps; the threshold is applied after this idle time.
_THRESHOLD_DEBOUNCE_MS = 600


class ToolPanel(QScrollArea):
    def __init__(
        self, editor: PageEditor, toolbox: SegmentationToolbox, actions: Mapping[Command, QAction]
    ) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Tools")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._editor, self._actions = editor, actions
        self.brush_slider = _create_slider("Brush size", 3, 80)
        self.brush_slider.setValue(toolbox.radius)
        self.brush_slider.valueChanged.connect(lambda radius: setattr(toolbox, "radius", radius))
        self.threshold_slider = _create_slider("Ink threshold", 1, 255)
        self.threshold_slider.setToolTip("Further left, fainter marks count as ink")
        self.threshold_slider.valueChanged.connect(self._preview_threshold)
        self.threshold_slider.sliderReleased.connect(self._apply_threshold)
        self._debounce_timer = QTimer(self, interval=_THRESHOLD_DEBOUNCE_MS, singleShot=True)
        self._debounce_timer.timeout.connect(self._apply_threshold)
        self._threshold_label = create_label()
        self._threshold_label.setFixedWidth(self.fontMetrics().horizontalAdvance("255") + 2)
        self._resolution_label = create_label(style="quiet", wrap=True)
        editor.page_changed.connect(self._update_controls)

        sliders = QGridLayout()
        for row_index, (name, slider) in enumerate(
            (("Brush", self.brush_slider), ("Threshold", self.threshold_slider))
        ):
            sliders.addWidget(create_label(name, "quiet"), row_index, 0)
            sliders.addWidget(slider, row_index, 1)
        sliders.addWidget(self._threshold_label, 1, 2)
        layout = create_column(
            create_label("Lines and words", "strong"),
            self._create_button_grid(Command.WORDS, Command.LINES),
            self._create_button_grid(
                Command.SELECT,
                Command.SPLIT,
                Command.ADD,
                Command.MERGE,
                Command.DELETE,
                Command.DIRECTION,
            ),
            create_label("Ink", "strong"),
            self._create_button_grid(
                Command.EXCLUDE,
                Command.INCLUDE,
                Command.ERASE,
                Command.RESTORE,
                Command.KEEP_COLOUR,
                Command.DROP_COLOUR,
            ),
            self._create_button_grid(Command.RECTANGLE, Command.LASSO),
            sliders,
            create_label("Page", "strong"),
            self._create_button_grid(
                Command.ROTATE_LEFT, Command.ROTATE_RIGHT, Command.ROTATE_BY, Command.STRAIGHTEN
            ),
            self._create_button_grid(Command.RESOLUTION, Command.KNOWN_LENGTH),
            self._resolution_label,
            create_label("Make a sample of", "strong"),
            self._create_button_grid(Command.REGION, Command.THIS_PAGE, Command.FIELDS),
            STRETCH,
        )
        layout.setContentsMargins(0, 0, 6, 0)
        self.setWidget(content := create_panel(layout))
        self.setFixedWidth(content.sizeHint().width() + self.verticalScrollBar().sizeHint().width())

    def _create_button_grid(self, *commands: Command) -> QGridLayout:
        grid = QGridLayout()
        grid.setSpacing(2)
        for index, command in enumerate(commands):
            grid_button = create_tool_button(self._actions[command], show_text=True)
            grid_button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            grid.addWidget(grid_button, *divmod(index, 2))
            grid.setColumnStretch(index % 2, 1)
        return grid

    def _update_controls(self) -> None:
        page = self._editor.page
        self.setEnabled(page is not None)
        if (
            page
            and not self.threshold_slider.isSliderDown()
            and not self._debounce_timer.isActive()
        ):
            self.threshold_slider.blockSignals(True)
            self.threshold_slider.setValue(page.ink.threshold)
            self.threshold_slider.blockSignals(False)
            self._threshold_label.setNum(page.ink.threshold)
            self._resolution_label.setText(
                " ".join((f"Resolution: {page.ink.resolution}.", *page.ink.notes))
            )
        elif not page:
            self._debounce_timer.stop()

    def _preview_threshold(self, threshold: int) -> None:
        self._threshold_label.setNum(threshold)
        self._editor.preview_ink_threshold(threshold)
        if not self.threshold_slider.isSliderDown():
            self._debounce_timer.start()

    def _apply_threshold(self) -> None:
        self._debounce_timer.stop()
        page = self._editor.page
        if page and page.ink.threshold != self.threshold_slider.value():
            self._editor.apply_correction(SetThreshold(self.threshold_slider.value()))
        else:
            self._editor.set_display_mode(self._editor.display_mode)


def _create_slider(name: str, minimum: int, maximum: int) -> QSlider:
    slider = QSlider(Qt.Orientation.Horizontal)
    slider.setMinimum(minimum)
    slider.setMaximum(maximum)
    slider.setAccessibleName(name)
    return slider


def create_legend() -> QLayout:
    """Return a row with the colour swatch and name of each pixel class."""
    layout = create_row()
    for name, colour in PIXEL_CLASS_LEGEND.values():
        swatch, pixmap = create_label(), QPixmap(10, 10)
        pixmap.fill(QColor(colour))
        swatch.setPixmap(pixmap)
        swatch.setStyleSheet("border: 1px solid palette(text)")
        swatch.setFixedSize(12, 12)
        layout.addWidget(swatch)
        layout.addWidget(create_label(name, "quiet"))
        layout.addSpacing(4)
    return layout
