"""Panel of the examiner's observations, as a worksheet or list beside the samples."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from workbench.core.case.records import Sample
from workbench.core.examination import charts, observations, worksheet
from workbench.core.examination.charts import ChartLayout, ChartRow
from workbench.core.examination.observations import (
    Assessment,
    Observation,
    Significance,
    format_habit,
)
from workbench.core.examination.worksheet import Worksheet
from workbench.gui.views.compare import input_dialogs
from workbench.gui.views.compare.crop_grid import CropGrid
from workbench.gui.views.compare.grid_layout import CropGroup
from workbench.gui.views.compare.pane import ComparePane
from workbench.gui.views.compare.worksheet import FINDING_ICONS, WorksheetGrid
from workbench.gui.widgets.basic import (
    STRETCH,
    create_action,
    create_button,
    create_column,
    create_panel,
    create_row,
    create_splitter,
)
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import SamplePane, synchronize_panes
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.text_table import TextTable
from workbench.gui.workspace import Workspace

_FINDING_SHORTCUTS = {
    Assessment.SIMILAR: "S",
    Assessment.WITHIN_VARIATION: "V",
    Assessment.DIFFERENT: "D",
    Assessment.ABSENT: "A",
    Assessment.NOT_ASSESSABLE: "N",
}
_SIGNIFICANCE_SHORTCUTS = dict(zip((None, *Significance), "0123", strict=True))
_KEYBOARD_HINT = (
    "A letter records a finding, and then 1, 2 or 3 its significance: low, moderate or high. "
    "Delete clears, and Enter writes a note."
)


class _NoteEdit(TextBox):
    finished = Signal()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Emit `finished` on Enter; Shift+Enter inserts a line break."""
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.finished.emit()
        else:
            super().keyPressEvent(event)


class ObservationsPanel(QWidget):
    """Worksheet of the left pane's sample; the current column is the right pane's sample."""

    sample_selected = Signal(object, object)
    """Emitted with (pane, sample) to display the sample in that Compare pane."""

    def __init__(
        self, workspace: Workspace, panes: Sequence[ComparePane], new_action: QAction
    ) -> None:
        super().__init__()
        self._workspace, self._panes = workspace, panes
        self._observations: list[Observation] = []
        self._displayed_observation: Observation | None = None
        self._last_recorded_habit = ""
        """The habit just given a finding, until the user moves from the row below it."""
        self.pending_observation_id = 0
        """ID of a new observation to select on the next refresh, or 0."""
        self.grid, self.table = WorksheetGrid(), TextTable("Observations")
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Worksheet or list")
        self.tabs.addTab(self.grid, "Worksheet")
        self.tabs.addTab(self.table, "List")
        self.note_edit = _NoteEdit("The observation's note")
        self.note_edit.setFixedHeight(2 * self.fontMetrics().lineSpacing() + 14)
        self.crop_grid = CropGrid(workspace, "The observation's crops", 1.0)
        self._choosers = [
            SampleComboBox(workspace, name) for name in ("Worksheet of", "Compared with")
        ]
        self._sample_panes = [
            SamplePane(workspace, f"{chooser.accessibleName()}: page", chooser)
            for chooser in self._choosers
        ]
        self._create_actions()
        self._connect_signals()

        finding_buttons = (
            create_button(self._finding_actions[key], f"{finding.short_name.capitalize()} ({key})")
            for finding, key in _FINDING_SHORTCUTS.items()
        )
        other_buttons = (
            create_button(menu_action) for menu_action in (new_action, *self._observation_actions)
        )
        self._crops_panel = create_panel(
            create_column(
                create_row(STRETCH, create_button(self._remove_crops_action)), (self.crop_grid, 1)
            )
        )
        worksheet_layout = create_column((self.tabs, 1), self.note_edit)
        pages_layout = create_column(
            *((sample_pane, 2) for sample_pane in self._sample_panes), (self._crops_panel, 3)
        )
        body = create_splitter("worksheet", (worksheet_layout, 560), (pages_layout, 650))
        self.setLayout(
            create_column(create_row(*finding_buttons, STRETCH, *other_buttons), (body, 1))
        )

    def _create_actions(self) -> None:
        self._finding_actions = {
            key: create_action(
                self,
                assessment.capitalize(),
                partial(self._set_cell_finding, assessment),
                key,
                FINDING_ICONS[assessment],
            )
            for assessment, key in _FINDING_SHORTCUTS.items()
        }
        self._significance_actions = [
            create_action(
                self,
                f"Significance: {significance or 'not stated'}",
                partial(self._set_cell_significance, significance),
                key,
            )
            for significance, key in _SIGNIFICANCE_SHORTCUTS.items()
        ]
        self._observation_actions = [
            create_action(
                self,
                "&Edit…",
                self._edit_observation,
                "F2",
                "pencil-outline",
                "Edit the observation",
            ),
            create_action(
                self,
                "&Remove",
                self._remove_observation,
                "",
                "delete-outline",
                "Remove the observation",
            ),
        ]
        self._remove_crops_action = create_action(
            self,
            "Remove the &ticked crops",
            self._remove_checked_crops,
            "Del",
            "image-remove-outline",
        )
        self.menu_actions = [
            *self._finding_actions.values(),
            *self._significance_actions,
            *self._observation_actions,
            self._remove_crops_action,
        ]

    def _connect_signals(self) -> None:
        synchronize_panes(*self._sample_panes)
        for pane, chooser in zip(self._panes, self._choosers, strict=True):
            chooser.sample_selected.connect(partial(self._on_sample_selected, pane))
        self.grid.current_cell_changed.connect(self._on_current_cell_changed)
        self.grid.pressed.connect(self._clear_last_recorded_habit)
        self.grid.cell_opened.connect(self._open_cell)
        self.grid.cell_cleared.connect(partial(self._set_cell_finding, None))
        self.table.current_row_changed.connect(self._show_current_observation)
        self.table.activated.connect(self._edit_observation)
        self.tabs.currentChanged.connect(self._show_current_observation)
        self.note_edit.committed.connect(self._save_note)
        self.note_edit.finished.connect(self._focus_current_tab)
        self.crop_grid.checked_changed.connect(
            lambda: self._remove_crops_action.setEnabled(bool(self.crop_grid.checked_keys))
        )

    @property
    def current_observation(self) -> Observation | None:
        """The selected observation; None if the current cell has none or several."""
        if self.tabs.currentWidget() is self.grid:
            return (
                self.grid.current_observations[0]
                if len(self.grid.current_observations) == 1
                else None
            )
        row_index = self.table.currentIndex().row()
        return self._observations[row_index] if row_index >= 0 else None

    def refresh(self) -> None:
        snapshot = self._workspace.snapshot
        left_sample, right_sample = (pane.sample for pane in self._panes)
        if not left_sample:
            return
        self.grid.set_worksheet(
            snapshot, Worksheet.from_sample(snapshot, left_sample, right_sample), right_sample
        )
        new_observation = next(
            (
                observation
                for observation in snapshot.get_records(Observation)
                if observation.id == self.pending_observation_id
            ),
            None,
        )
        self._populate_list(new_observation or self._displayed_observation)
        if new_observation:
            self.pending_observation_id = 0
            self.grid.select_habit(new_observation.habit)
        self._show_current_observation()

    def showEvent(self, event: QShowEvent) -> None:
        self._clear_last_recorded_habit()
        self._focus_current_tab()

    def _focus_current_tab(self) -> None:
        self.tabs.currentWidget().setFocus()

    def _populate_list(self, selected_observation: Observation | None) -> None:
        snapshot = self._workspace.snapshot
        self._observations = observations.list_sorted_observations(snapshot)
        rows = [
            (
                format_habit(observation.habit),
                observation.finding_text,
                observations.format_observation_pair(snapshot, observation),
            )
            for observation in self._observations
        ]
        ids = [observation.id for observation in self._observations]
        self.table.blockSignals(True)
        self.table.show_rows([("Habit", "Finding", "Between"), *rows])
        self.table.selectRow(
            ids.index(selected_observation.id)
            if selected_observation and selected_observation.id in ids
            else 0
        )
        self.table.blockSignals(False)
        self.tabs.setTabText(1, f"List ({len(ids):,})")

    def _on_sample_selected(self, pane: ComparePane, sample: Sample) -> None:
        self._clear_last_recorded_habit()
        self.sample_selected.emit(pane, sample)
        self._focus_current_tab()

    def _clear_last_recorded_habit(self) -> None:
        self._last_recorded_habit = ""

    def _on_current_cell_changed(self) -> None:
        self._clear_last_recorded_habit()
        samples = self.grid.current_samples
        if samples and self._choosers[1].current_sample not in samples:
            self.sample_selected.emit(self._panes[1], samples[0])
        else:
            self._show_current_observation()

    def _update_sample_panes(self) -> None:
        """Display the two samples that the selected observation refers to, and no others."""
        pair, sample_options = (
            [pane.sample for pane in self._panes],
            [self._workspace.sorted_samples, self.grid.current_samples],
        )
        if self.tabs.currentWidget() is self.table and (observation := self.current_observation):
            pair = [
                self._workspace.snapshot.samples.get(sample_id)
                for sample_id in (observation.first, observation.second)
            ]
            sample_options = [[sample] if sample else [] for sample in pair]
        for index, chooser in enumerate(self._choosers):
            chooser.show_samples(sample_options[index], pair[index])
            self._sample_panes[index].show_sample(
                chooser.current_sample, empty_message="The case has no such writing."
            )

    def _show_current_observation(self) -> None:
        observation, is_worksheet_active = (
            self.current_observation,
            self.tabs.currentWidget() is self.grid,
        )
        if (
            not observation
            or not self._displayed_observation
            or observation.id != self._displayed_observation.id
        ):
            self.note_edit.commit_text()
        self._displayed_observation = observation
        for menu_action in (*self._finding_actions.values(), *self._significance_actions):
            menu_action.setEnabled(is_worksheet_active and bool(self.grid.current_samples))
        for menu_action in self._observation_actions:
            menu_action.setEnabled(observation is not None)
        has_multiple = is_worksheet_active and len(self.grid.current_observations) > 1
        hint = (
            "A note on what you saw"
            if observation
            else "Enter lists them."
            if has_multiple
            else _KEYBOARD_HINT
        )
        self.note_edit.setPlaceholderText(hint)
        self.note_edit.setEnabled(observation is not None)
        self.note_edit.set_stored_text(observation.note if observation else "")
        self._crops_panel.setVisible(bool(observation and observation.crops))
        self._update_sample_panes()
        self._show_crops(observation)

    def _show_crops(self, observation: Observation | None) -> None:
        case, snapshot = self._workspace.case, self._workspace.snapshot
        self.crop_grid.set_groups([])
        self._workspace.jobs.cancel_load(self)
        if not observation or not observation.crops:
            return

        def on_loaded(layout: ChartLayout) -> None:
            groups = [
                CropGroup(
                    format_habit(observation.habit),
                    observation.finding.short_name,
                    layout.rows[0].cells,
                )
            ]
            empty_message = "Its crops were of writing that has been removed."
            self.crop_grid.set_groups(groups if layout.crops else [], layout.columns, empty_message)

        rows = [ChartRow("", observation.crops)]
        self._workspace.jobs.submit_load(
            self, lambda _: charts.build_chart_layout(case, snapshot, rows), on_loaded
        )

    def _set_cell_finding(self, finding: Assessment | None) -> None:
        left_sample, right_sample = (chooser.current_sample for chooser in self._choosers)
        habit = self.grid.current_habit
        if left_sample and right_sample:
            self._workspace.submit_edit(
                lambda case: worksheet.set_cell_finding(
                    case,
                    case.get_snapshot(),
                    left_sample,
                    right_sample,
                    habit,
                    finding,
                )
            )
            self.grid.setFocus()
            if finding:
                self.grid.select_next_row()
            self._last_recorded_habit = habit if finding else ""

    def _set_cell_significance(self, significance: Significance | None) -> None:
        """Rate the finding that was just recorded, or else that of the current cell."""
        left_sample, right_sample = (chooser.current_sample for chooser in self._choosers)
        habit = self._last_recorded_habit or self.grid.current_habit
        if left_sample and right_sample:
            self._workspace.submit_edit(
                lambda case: worksheet.set_cell_significance(
                    case, case.get_snapshot(), left_sample, right_sample, habit, significance
                )
            )

    def _open_cell(self) -> None:
        """Edit the cell's note, list its observations if it has several, or create one."""
        self._clear_last_recorded_habit()
        left_sample, right_sample = (chooser.current_sample for chooser in self._choosers)
        if self.current_observation:
            self.note_edit.setFocus()
            self.note_edit.moveCursor(self.note_edit.textCursor().MoveOperation.End)
        elif self.grid.current_observations:
            self._populate_list(self.grid.current_observations[0])
            self.tabs.setCurrentWidget(self.table)
        elif left_sample and right_sample:
            placeholder_finding = Assessment.NOT_ASSESSABLE
            draft = Observation(
                first=left_sample.id,
                second=right_sample.id,
                habit=self.grid.current_habit,
                finding=placeholder_finding,
            )
            if observation := input_dialogs.ask_observation(self, self._workspace.snapshot, draft):
                self._workspace.submit_edit(
                    lambda case: observations.add_observation(case, observation)
                )

    def _save_note(self, note: str) -> None:
        def restore_note() -> None:
            if self._displayed_observation == observation:
                self.note_edit.setPlainText(note)

        if observation := self._displayed_observation:
            store_note = partial(observations.set_note, observation=observation, note=note)
            self._workspace.submit_edit(store_note, on_failure=restore_note)

    def _edit_observation(self) -> None:
        self.note_edit.commit_text()
        if observation := self.current_observation:
            draft = replace(observation, note=self.note_edit.text())
            if amended_observation := input_dialogs.ask_observation(
                self, self._workspace.snapshot, draft
            ):
                self._workspace.submit_edit(
                    lambda case: observations.update_observation(case, draft, amended_observation)
                )

    def _remove_observation(self) -> None:
        if observation := self.current_observation:
            self._workspace.submit_edit(
                lambda case: observations.remove_observation(case, observation)
            )

    def _remove_checked_crops(self) -> None:
        if observation := self.current_observation:
            checked_crops = {resolved_crop.crop for resolved_crop in self.crop_grid.checked_crops}
            amended_observation = replace(
                observation,
                crops=tuple(crop for crop in observation.crops if crop not in checked_crops),
            )
            self._workspace.submit_edit(
                lambda case: observations.update_observation(case, observation, amended_observation)
            )
