"""The Inks view: adjust a scan's colours, separate and compare its inks, and save figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QSlider, QTabWidget

from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.inks.computation import get_figure_image
from workbench.core.case.inks.records import AuxiliaryImage, Figure, InkComparison
from workbench.core.errors import WorkbenchError
from workbench.core.examination import crops
from workbench.core.examination.crops import Crop
from workbench.core.examination.inks import auxiliary_images, comparisons
from workbench.core.features.ink_colors import AREA_NAMES
from workbench.core.imaging.color.deconvolution import Separation
from workbench.core.imaging.color.recipe import DecorrelationStretch, Recipe
from workbench.core.messages.base import Message
from workbench.core.messages.inks import INK_LIMITS_MESSAGE, INK_METHOD_MESSAGE, InkRefusal
from workbench.core.utils.geometry import Box, Polygon
from workbench.gui.canvas.canvas import CanvasTool
from workbench.gui.canvas.overlays import create_regions_item
from workbench.gui.canvas.tools import PointsTool, RectangleTool
from workbench.gui.views.inks import commands
from workbench.gui.views.inks.adjusted_layer import AdjustedLayer, SourceImage, load_source
from workbench.gui.views.inks.controls import RecipeControls
from workbench.gui.views.inks.records_panel import InkRecord, RecordsPanel
from workbench.gui.views.inks.word_colors import WordColorPanel
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import (
    STRETCH,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_row,
    create_splitter,
    create_tool_button,
    set_style_property,
)
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.workspace import BannerMessage, Workspace

_SPLIT_STEP_COUNT = 1000


class InksView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._page_key: tuple[str, int] | None = None
        self._image: AuxiliaryImage | None = None
        self._images: list[AuxiliaryImage] = []
        self._areas: list[Crop] = []
        self._shown_comparison: InkComparison | None = None
        self._on_source_ready: Callable[[], object] | None = None
        self._viewport: tuple[object, QPointF, float] = None, QPointF(), 1
        self.chooser = SampleComboBox(workspace, "Exhibit")
        self.pane = SamplePane(workspace, "Page", self.chooser)
        self.pane.set_whole_page_visible(True)
        self.layer = AdjustedLayer(self.pane.canvas, workspace.jobs)
        self.words = WordColorPanel(workspace, self.pane.canvas)
        self.records = RecordsPanel(workspace)
        self._create_actions()
        self._controls = RecipeControls(self._keep_ink_action)
        self._source_combo = create_combo_box("Image", min_characters=17)
        self._split_slider = QSlider(Qt.Orientation.Horizontal)
        self._split_slider.setMaximum(_SPLIT_STEP_COUNT)
        self._split_slider.setAccessibleName("Divider")
        self._split_slider.setValue(_SPLIT_STEP_COUNT // 2)
        self._message_label = create_label(wrap=True)
        self._message_label.setAccessibleName("Ink result")
        self._message_label.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 14)
        self._tabs = QTabWidget()
        self._tabs.addTab(self._controls, "Adjust")
        self._tabs.addTab(self.records, "Saved")

        self.chooser.sample_selected.connect(workspace.select_sample)
        self.pane.loaded.connect(self._on_page_loaded)
        self.pane.page_changed.connect(self._on_page_changed)
        self._controls.recipe_changed.connect(self._set_recipe)
        self._controls.stretch_requested.connect(self._stretch_colours)
        self._source_combo.activated.connect(
            lambda index: self._select_image([None, *self._images][index])
        )
        self._split_slider.valueChanged.connect(self._update_split)
        self.records.record_clicked.connect(self._show_record)

        toolbar = create_row(
            *(create_tool_button(tool, show_text=True) for tool in self._tools.actions()),
            create_tool_button(self._split_action, show_text=True),
            STRETCH,
            self._source_combo,
            create_button(self._attach_action),
            create_button(self._save_action, is_primary=True),
        )
        message_row = create_row((self._message_label, 1), create_tool_button(self._method_action))
        page_column = create_column((self.pane, 1), self._split_slider, message_row)
        side_column = create_column((self.words, 1), self._tabs)
        splitter = create_splitter("inks", (page_column, 880), (side_column, 310))
        self.set_body(create_column(toolbar, (splitter, 1)))
        self._update_split()
        self._select_action.trigger()

    def refresh(self) -> None:
        workspace, sample = self.workspace, self.workspace.selected_sample
        if not sample:
            self.pane.show_sample(None)
            self.show_empty_state(
                "There is no page to examine yet",
                "Add a colour scan of the document. 600 dpi, saved without JPEG, shows the most.",
                self.create_navigation_action("Documents"),
            )
        else:
            self.show_body()
            self.chooser.show_samples(workspace.sorted_samples, sample)
            self._preserve_viewport()
            self.pane.show_sample(sample, workspace.page)
        page_key = (sample.document, self.pane.page) if sample else None
        self._images = auxiliary_images.list_images(workspace.snapshot, *page_key or ("", 0))
        if not self.pane.loaded_page:
            self.layer.set_source(None)
            self.words.clear_page()
            workspace.jobs.cancel_load(self)
        if page_key != self._page_key or self._image not in (None, *self._images):
            self._page_key = page_key
            self._select_image(None)
        self._source_combo.clear()
        self._source_combo.addItems(["The scan", *(image.title for image in self._images)])
        self.records.show_records()
        shown = self._shown_comparison
        if shown and shown not in comparisons.list_ink_comparisons(workspace.snapshot):
            self._set_areas([])
            self._show_message(self._tools.checkedAction().data())
        self._update_controls()

    def _create_actions(self) -> None:
        self._tools = QActionGroup(self)
        self._select_action = self._add_tool(
            "Select", "V", "cursor-default-outline", None,
            "Click a word or its marker in the plot to find the other. Drag to pan.",
        )  # fmt: skip
        self._separate_action = self._add_tool(
            "Separate inks", "S", "eyedropper-variant", PointsTool(self._separate_inks, 2),
            "Click a stroke of one ink, and then a stroke of the other.",
        )  # fmt: skip
        self._compare_action = self._add_tool(
            "Compare areas", "C", "select-compare", RectangleTool(self._mark_area),
            "Drag a box around some writing, and then another. The result is saved in the case.",
        )  # fmt: skip
        self.add_menu_separator()
        add_action = self.add_menu_action
        self._split_action = add_action("Split view", self._update_split, "D", "compare")
        self._split_action.setCheckable(True)
        self._keep_ink_action = add_action(
            "Keep one ink…",
            lambda: commands.keep_one_ink(self, self.layer),
            tooltip="Correct the handwriting in view to one of the separated inks",
        )
        self._attach_action = add_action(
            "Attach an image…",
            lambda: commands.attach_image(self, self.pane, self._on_record_added),
            tooltip="Attach a microscope, infrared, ultraviolet or indentation image to this page",
        )
        self._save_action = add_action(
            "Save as figure…", lambda: commands.save_figure(self, self.layer, self._on_record_added)
        )
        explanation = BannerMessage(
            "How inks are compared", (INK_METHOD_MESSAGE, INK_LIMITS_MESSAGE)
        )
        self._method_action = add_action(
            "How inks are compared",
            lambda: self.workspace.banner_message_posted.emit(explanation),
            icon="information-outline",
        )

    def _add_tool(
        self, name: str, shortcut: str, icon: str, tool: CanvasTool | None, hint: str
    ) -> QAction:
        def activate_tool() -> None:
            self.pane.canvas.set_tool(tool)
            self._set_areas([])
            self._show_message(hint)

        action = self._tools.addAction(
            self.add_menu_action(name, activate_tool, shortcut, icon, hint)
        )
        action.setCheckable(True)
        action.setData(hint)
        return action

    def _preserve_viewport(self) -> None:
        """Remember the zoom and position, so that reloading a corrected page does not move it."""
        if page := self.pane.loaded_page:
            canvas, matrix = self.pane.canvas, page.page_layout.transform.matrix
            self._viewport = (
                (page.sample_id, self.pane.page, matrix.tolist()),
                canvas.centre,
                canvas.zoom,
            )

    def _on_page_changed(self, page: int) -> None:
        if self.pane.sample:
            self.workspace.select_sample(self.pane.sample, page)

    def _get_page_state(self) -> PageState | None:
        if not (self.pane.loaded_page and self.pane.sample):
            return None
        return PageState.from_snapshot(
            self.workspace.snapshot, self.pane.sample.document, self.pane.page
        )

    def _on_page_loaded(self) -> None:
        state, page = self._get_page_state(), self.pane.loaded_page
        if not (state and page):
            return
        transform = page.page_layout.transform
        key, centre, zoom = self._viewport
        if key == (page.sample_id, self.pane.page, transform.matrix.tolist()):
            self.pane.canvas.set_view(centre, zoom)
        self.words.show_page(state, transform)
        self._draw_areas()
        self._load_source()

    def _select_image(self, image: AuxiliaryImage | None) -> None:
        self._image = image
        self.layer.set_source(None)
        self.pane.canvas.set_tool(self.pane.canvas.tool)
        if image and self._compare_action.isChecked():
            self._select_action.trigger()
        self._set_recipe(Recipe())
        self._load_source()

    def _load_source(self) -> None:
        if state := self._get_page_state():
            task = partial(load_source, self.workspace.case, state, self._image)
            self.workspace.jobs.submit_load(self, task, self._on_source_loaded, self._show_message)

    def _on_source_loaded(self, source: SourceImage) -> None:
        self.layer.set_source(source)
        self._update_controls()
        callback, self._on_source_ready = self._on_source_ready, None
        if callback:
            callback()

    def _set_recipe(self, recipe: Recipe) -> None:
        if self.layer.recipe.separation and not recipe.separation and not self._areas:
            self._show_message(self._tools.checkedAction().data())
        self.layer.set_recipe(recipe)
        self._update_controls()

    def _update_controls(self) -> None:
        source, recipe = self.layer.source, self.layer.recipe
        has_colour = bool(source and source.paper)
        self._controls.show_recipe(recipe, has_colour=has_colour)
        self._controls.setEnabled(bool(source))
        self._source_combo.setCurrentIndex([None, *self._images].index(self._image))
        self._source_combo.setVisible(bool(self._images))
        self._compare_action.setEnabled(not self._image)
        self._keep_ink_action.setEnabled(bool(source and recipe.separation and not self._image))
        self._save_action.setEnabled(bool(source))
        self._attach_action.setEnabled(bool(source))

    def _update_split(self) -> None:
        self._split_slider.setVisible(is_split := self._split_action.isChecked())
        fraction = self._split_slider.value() / _SPLIT_STEP_COUNT
        self.layer.set_split_fraction(fraction if is_split else None)

    def _show_message(self, text: str, style: str = "quiet") -> None:
        self._message_label.setText(text.replace("\n", " "))
        set_style_property(self._message_label, style)

    def _stretch_colours(self) -> None:
        source, box, recipe = self.layer.source, self.layer.visible_box, self.layer.recipe
        if source and box:
            stretch = DecorrelationStretch.from_region(source.pixels, box)
            recipe = replace(recipe, separation=None, stretch=stretch)
        self._set_recipe(recipe)

    def _separate_inks(self, points: Polygon) -> None:
        if not (source := self.layer.source):
            return
        first, second = crops.convert_to_original(source.transform, points)
        try:
            if not source.paper:
                raise WorkbenchError(InkRefusal.NO_COLOR.create().text)
            separation = Separation.from_points(source.pixels, source.paper, (first, second))
        except WorkbenchError as error:
            self._show_message(str(error), "caution")
            return
        self._set_recipe(Recipe(separation))
        self._tabs.setCurrentWidget(self._controls)
        self._show_message(
            "In false colour, ink 1 is blue, ink 2 is orange, and other marks are grey. This "
            "illustrates a difference; Compare areas tests for one."
        )

    def _mark_area(self, outline: Polygon) -> None:
        if not (self.pane.loaded_page and self._page_key):
            return
        transform = self.pane.loaded_page.page_layout.transform
        area = Crop(*self._page_key, crops.convert_to_original(transform, outline))
        self._set_areas(areas := [*self._areas, area] if len(self._areas) == 1 else [area])
        if len(areas) == 1:
            self._show_message("Now drag a box around area B.")
        else:
            self._show_message("Comparing…")
            self.workspace.submit_edit(
                lambda case: comparisons.compare_inks(case, *areas),
                self._on_compared,
                lambda: self._show_message(""),
            )

    def _on_compared(self, result: InkComparison | Message) -> None:
        if isinstance(result, Message):
            self._show_message(result.text, "caution")
        else:
            self.records.show_records(result)
            self._show_comparison(result)

    def _show_comparison(self, comparison: InkComparison) -> None:
        self._set_areas(comparisons.get_area_crops(comparison))
        self._shown_comparison = comparison
        text = f"{comparison.title}. {comparisons.format_ink_comparison(comparison)}"
        if not comparison.is_distinguishable:
            text += " That does not show that one ink was used."
        self._show_message(text, "strong")

    def _set_areas(self, areas: list[Crop]) -> None:
        self._areas, self._shown_comparison = areas, None
        self._draw_areas()

    def _draw_areas(self) -> None:
        if page := self.pane.loaded_page:
            transform = page.page_layout.transform
            regions = [
                (transform.to_working(area.outline), name)
                for area, name in zip(self._areas, AREA_NAMES, strict=False)
                if (area.document, area.page) == self._page_key
            ]
            self.pane.canvas.set_layer("areas", create_regions_item(transform, regions), 4)

    def _on_record_added(self, record: InkRecord) -> None:
        self.records.show_records(record)
        self._tabs.setCurrentWidget(self.records)
        if isinstance(record, AuxiliaryImage):
            self._show_record(record)

    def _show_record(self, record: InkRecord) -> None:
        """Open the page and the image of `record`, and show it when they have loaded."""
        snapshot = self.workspace.snapshot
        if (record.document, record.page) != self._page_key:
            sample = next(
                sample
                for sample in snapshot.get_document_samples(record.document)
                if any(extent.page_index == record.page for extent in snapshot.get_extents(sample))
            )
            self.workspace.select_sample(sample, record.page)

        def show_record() -> None:
            if isinstance(record, InkComparison):
                self._show_comparison(record)
            elif source := self.layer.source:
                box = record.box if isinstance(record, Figure) else source.bounds
                self.pane.canvas.show_box(Box.from_points(source.transform.to_working(box.corners)))

        self._on_source_ready = show_record
        if isinstance(record, Figure):
            self._select_image(get_figure_image(snapshot, record))
            self._set_recipe(record.recipe)
        else:
            self._select_image(record if isinstance(record, AuxiliaryImage) else None)
