"""The editor of one chart: its tools, its key of observations, and the storing of edits."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QScrollArea, QWidget

from workbench.core.errors import WorkbenchError
from workbench.core.examination.charts import Chart, editing
from workbench.core.examination.charts.composition import ChartComposer
from workbench.core.examination.charts.editing import ChartEdit, ChartItem
from workbench.core.examination.charts.figure import ChartFigure, PlacedCrop
from workbench.core.plots.chart_packing import MAGNIFICATIONS
from workbench.core.report.observation_numbers import format_key_entry, number_observations
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.views.compare.charts.canvas import ChartCanvas
from workbench.gui.views.compare.charts.key_list import KeyList
from workbench.gui.views.compare.charts.tools import CHART_TOOLS, ChartToolSpec, EditFactory
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    create_action,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_row,
    create_splitter,
    create_tool_button,
)
from workbench.gui.workspace import Workspace

_SCALES = (0, *reversed(MAGNIFICATIONS))


class ChartEditorPanel(QWidget):
    """Draws an edit at once, while it is being stored."""

    figure_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._composer = workspace, ChartComposer()
        self._pending_edits: list[ChartEdit] = []
        self._requested_state: object = None
        """The chart and snapshot of the last load, which need not be repeated."""
        self._loading_chart: Chart | None = None
        self._capabilities = workspace.snapshot.visibility.capabilities
        self._chart: Chart | None = None
        self._empty_message = ""
        self._next_selection: tuple[ChartItem, ...] | None = None
        self.canvas = ChartCanvas()
        self.canvas.selection_changed.connect(self._update_actions)
        self.canvas.item_activated.connect(self._activate_item)
        self._hint_label = ElidedLabel("quiet")
        self._caption_label = create_label(style="quiet", wrap=True)
        self._key_list = KeyList(workspace, self.canvas)
        self._key_list.itemClicked.connect(self._renumber_selected_mark)
        self._key_list.itemActivated.connect(self._renumber_selected_mark)
        self._scale_combo = create_combo_box(
            "Scale", (f"{scale:g}:1" if scale else "Automatic" for scale in _SCALES), 13
        )
        self._scale_combo.activated.connect(
            lambda index: self.edit_chart(editing.set_magnification, _SCALES[index])
        )
        self._conditions: dict[QAction, Callable[[ChartFigure, list[ChartItem]], object]] = {}
        self._create_layout()
        self._activate_tool(CHART_TOOLS[0])

    def _create_layout(self) -> None:
        group = QActionGroup(self)
        for spec in CHART_TOOLS:
            activate = partial(self._activate_tool, spec)
            action = self._add_action(spec.name, activate, spec.shortcut, spec.icon, spec.hint)
            group.addAction(action).setCheckable(True)
            action.setChecked(spec is CHART_TOOLS[0])
        add_row_action = partial(self._add_action, condition=_is_one_row)
        heading_action = add_row_action(
            "&Heading…",
            self._ask_heading,
            "H",
            "format-header-1",
            "Put a heading above the selected row",
        )
        label_action = add_row_action("&Label the row…", self._ask_label, "F2", "form-textbox")
        for direction, offset in (("up", -1), ("down", 1)):
            add_row_action(
                f"Move the row {direction}",
                partial(self._move_row, offset),
                f"Ctrl+{direction.capitalize()}",
            )
        for direction, offset in (("left", -1), ("right", 1)):
            self._add_action(
                f"Move the crop {direction}",
                partial(self._move_crop, offset),
                f"Ctrl+{direction.capitalize()}",
                condition=_get_only_crop,
            )
        restore_action = self._add_action(
            "Restore the crop",
            lambda: self.edit_chart(editing.restore_crop, self.canvas.selection[0]),
            "",
            "restore",
            "Restore the crop's bounds, and remove its masks",
            _is_edited_crop,
        )
        remove_action = self._add_action(
            "&Remove from the chart",
            lambda: self.edit_chart(editing.remove_items, self.canvas.selection, selection=()),
            "Del",
            "image-remove-outline",
            condition=lambda _, selection: selection,
        )
        self._tint_action = self._add_action(
            "&Tint", self._toggle_tint, "T", "marker", "Tint the letters that a row compares",
            lambda figure, _: any(crop.source.crop.letters for crop in figure.crops.values()),
        )  # fmt: skip
        self._tint_action.setCheckable(True)
        observe_action = self._add_action(
            "New observation…", self._key_list.record_observation, icon="eye-plus-outline",
            condition=lambda figure, _: len(figure.column_xs) > 2,
        )  # fmt: skip
        self.menu_actions = list(self._conditions)
        toolbar = create_row(
            *(
                create_tool_button(action, show_text=True)
                for action in (*group.actions(), heading_action, self._tint_action)
            ),
            *map(create_tool_button, (label_action, restore_action, remove_action)),
            STRETCH,
            create_label("Scale "),
            self._scale_combo,
        )
        toolbar.setSpacing(2)
        caption_area = QScrollArea(widgetResizable=True)
        caption_area.setFrameShape(QScrollArea.Shape.NoFrame)
        caption_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        caption_area.setWidget(self._caption_label)
        self._caption_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        side_panel = create_column(
            create_label("Number of a mark", "strong"),
            (self._key_list, 1),
            create_button(observe_action),
            (caption_area, 1),
        )
        body = create_splitter("chart editor", (self.canvas, 880), (side_panel, 270))
        self.setLayout(create_column(toolbar, (body, 1), self._hint_label))

    def _add_action(
        self,
        text: str,
        callback: Callable[[], object],
        shortcut: str = "",
        icon: str = "",
        tooltip: str = "",
        condition: Callable[[ChartFigure, list[ChartItem]], object] = lambda *_: True,
    ) -> QAction:
        """Return an action that is enabled if `condition(figure, selection)` is true."""
        action = create_action(self, text, callback, shortcut, icon, tooltip)
        self._conditions[action] = condition
        return action

    def show_chart(self, chart: Chart | None, empty_message: str) -> None:
        """Show the stored `chart` with the edits that are still being stored."""
        capabilities = self._workspace.snapshot.visibility.capabilities
        is_same_chart = chart and self._chart and chart.id == self._chart.id
        if not is_same_chart or capabilities != self._capabilities:
            self._requested_state = self._loading_chart = self._next_selection = None
            self._key_list.clear()
            self._show_figure(None, "Drawing the chart…")
        self._chart, self._empty_message, self._capabilities = chart, empty_message, capabilities
        self._load_figure()

    def _load_figure(self) -> None:
        case, snapshot, chart = self._workspace.case, self._workspace.snapshot, self._chart
        if chart and self._pending_edits and self._pending_edits[-1].original.id == chart.id:
            chart = self._pending_edits[-1].result
        state = chart, snapshot.entry_id, self._empty_message
        # Storing an edit changes the snapshot, which must not restart the drawing of that edit.
        if state == self._requested_state or (chart and chart == self._loading_chart):
            return
        self._requested_state, self._loading_chart = state, chart

        def load(progress: ProgressCallback) -> tuple[ChartFigure | None, dict[int, str]]:
            numbers = number_observations(snapshot)
            entries = {
                observation.id: format_key_entry(snapshot, observation, number)
                for observation, number in numbers.items()
            }
            figure = (
                self._composer.compose(case, snapshot, chart, numbers, progress) if chart else None
            )
            return figure, entries

        def show(result: tuple[ChartFigure | None, dict[int, str]]) -> None:
            self._key_list.show_entries(result[1])
            self._show_figure(result[0], self._empty_message)
            self._load_figure()

        self._workspace.jobs.submit_load(self, load, show, partial(self._show_figure, None))

    def _show_figure(self, figure: ChartFigure | None, empty_message: str) -> None:
        self._loading_chart = None
        self.canvas.set_figure(figure, empty_message)
        if self._next_selection is not None:
            self.canvas.set_selection(self._next_selection)
            self._next_selection = None
        self._caption_label.setText(figure.caption if figure else "")
        self._scale_combo.setEnabled(bool(figure))
        if figure:
            scale = figure.chart.magnification
            self._tint_action.setChecked(figure.chart.show_tint and self._tint_action.isEnabled())
            suffix = "" if scale else f" ({figure.magnification:g}:1)"
            self._scale_combo.setItemText(0, f"Automatic{suffix}")
            self._scale_combo.setCurrentIndex(_SCALES.index(scale) if scale in _SCALES else 0)
            if scale > figure.magnification:
                self._workspace.status_message_posted.emit(
                    f"The crops fit the sheet only at {figure.magnification:g}:1."
                )
        self.figure_changed.emit()

    def apply_edit(self, create_edit: EditFactory, *new_selection: ChartItem) -> None:
        """Draw and store the edit that `create_edit` makes of the displayed figure."""
        try:
            edit = create_edit(figure) if (figure := self.canvas.figure) else None
        except WorkbenchError as error:
            self._workspace.status_message_posted.emit(str(error))
            return
        if not edit or edit.result == edit.original:
            return

        def on_finished(_: object = None) -> None:
            self._pending_edits.remove(edit)
            self._load_figure()

        self._pending_edits.append(edit)
        self._next_selection = new_selection
        self._load_figure()
        self._workspace.submit_edit(
            lambda case: editing.store_edit(case, edit), on_finished, on_finished
        )

    def edit_chart(
        self,
        edit_function: Callable[..., ChartEdit],
        *args: object,
        selection: tuple[ChartItem, ...] | None = None,
    ) -> None:
        """Apply `edit_function(chart, *args)`, and then select `selection` if it is given."""
        items = self.canvas.selection if selection is None else selection
        self.apply_edit(lambda figure: edit_function(figure.chart, *args), *items)

    def get_observation_id(self, crop: PlacedCrop) -> int:
        """Return the current observation's id, after checking that it concerns `crop`."""
        if observation_id := self._key_list.observation_id:
            editing.validate_observation(self._workspace.snapshot, observation_id, crop.source)
        return observation_id

    def _renumber_selected_mark(self) -> None:
        def renumber(figure: ChartFigure) -> ChartEdit | None:
            if not (item := next(iter(self.canvas.selection), None)) or item not in figure.marks:
                return None
            observation_id = self.get_observation_id(figure.crops[item._replace(mark_index=None)])
            return editing.update_mark(figure.chart, item, observation=observation_id)

        self.apply_edit(renumber)

    def _activate_tool(self, spec: ChartToolSpec) -> None:
        self.canvas.set_tool(spec.create_tool(self))
        self.canvas.set_selection([])
        self._hint_label.setText(f"{spec.hint}.")

    def _activate_item(self, item: ChartItem) -> None:
        if not item.crop:
            self._ask_label()
        elif figure := self.canvas.figure:
            self._workspace.crop_requested.emit(figure.crops[item._replace(mark_index=None)].source)

    def _update_actions(self) -> None:
        figure = self.canvas.figure
        for action, condition in self._conditions.items():
            action.setEnabled(bool(figure and condition(figure, self.canvas.selection)))

    def _toggle_tint(self) -> None:
        self.edit_chart(editing.set_tint, self._tint_action.isChecked())

    def _ask_label(self) -> None:
        prompt = "The word or letters in this row."
        self._ask_row_text("Label the row", prompt, "label", editing.relabel_row)

    def _ask_heading(self) -> None:
        prompt = "It is printed across the chart, above this row. Clear it to remove it."
        self._ask_row_text("Heading", prompt, "heading", editing.set_heading)

    def _ask_row_text(
        self, title: str, prompt: str, field_name: str, edit_function: Callable[..., ChartEdit]
    ) -> None:
        if not (figure := self.canvas.figure):
            return
        row_index = self.canvas.selection[0].row_index
        text = getattr(figure.chart.rows[row_index], field_name)
        new_text = prompts.ask_text(self, title, prompt, field_name.capitalize(), text, "Save")
        if new_text is not None:
            self.apply_edit(
                lambda _: edit_function(figure.chart, row_index, new_text), *self.canvas.selection
            )

    def _move_row(self, offset: int) -> None:
        item, figure = self.canvas.selection[0], self.canvas.figure
        if figure and 0 <= (new_index := item.row_index + offset) < len(figure.chart.rows):
            selection = (item._replace(row_index=new_index),)
            self.edit_chart(editing.move_row, item.row_index, new_index, selection=selection)

    def _move_crop(self, offset: int) -> None:
        figure = self.canvas.figure
        if figure and (crop := _get_only_crop(figure, self.canvas.selection)):
            cell = figure.list_cell(crop.item.row_index, crop.column_index)
            others = [other.item.crop for other in cell if other is not crop]
            if 0 <= (new_index := cell.index(crop) + offset) < len(cell):
                next_crop = [*others, None][new_index]
                self.edit_chart(editing.move_crop, crop.item, crop.item.row_index, next_crop)


def _is_one_row(figure: ChartFigure, selection: list[ChartItem]) -> bool:
    return len({item.row_index for item in selection}) == 1


def _get_only_crop(figure: ChartFigure, selection: list[ChartItem]) -> PlacedCrop | None:
    return figure.crops.get(selection[0]) if len(selection) == 1 else None


def _is_edited_crop(figure: ChartFigure, selection: list[ChartItem]) -> bool:
    crop = _get_only_crop(figure, selection)
    return bool(crop and (crop.edits.outline or crop.edits.masks))
