"""Search results grouped by writer, with actions that add them to charts and observations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from workbench.core.examination import charts, crops, observations
from workbench.core.examination.charts import Chart
from workbench.core.examination.crops import Crop
from workbench.core.examination.observations import Observation
from workbench.core.examination.search import shape_search, text_search
from workbench.core.examination.search.shape_search import SearchResult
from workbench.core.utils.parallel import ProgressCallback
from workbench.core.utils.text import format_count
from workbench.gui.views.compare import input_dialogs
from workbench.gui.views.compare.crop_grid import CropGrid
from workbench.gui.views.compare.grid_layout import CropGroup
from workbench.gui.views.compare.pane import ComparePane
from workbench.gui.widgets.basic import (
    ElidedLabel,
    create_action,
    create_button,
    create_column,
    create_combo_box,
    create_row,
    create_tool_button,
)
from workbench.gui.workspace import Workspace

_RESULT_LIMITS = (5, 10, 25, 50)
_NO_MATCH_MESSAGE = (
    "Nothing was read or typed as this. For one or two letters, capitals count.\n"
    "The program reads Latin writing only, and can misread it: to search by shape, click a word."
)


class SearchPanel(QWidget):
    chart_updated = Signal(object)
    """Emitted with the `Chart` to which crops were added."""

    def __init__(self, workspace: Workspace, panes: Sequence[ComparePane]) -> None:
        super().__init__()
        self._workspace, self._panes = workspace, panes
        self._query: Crop | str = ""
        self._cache_key: object = None
        self.result: SearchResult | None = None
        self.get_current_chart: Callable[[], Chart | None] = lambda: None
        """Callback that returns the selected chart."""
        self.crop_grid = CropGrid(workspace, "Search results", 0.42)
        self.crop_grid.checked_changed.connect(self.update_actions)
        self._heading_label = ElidedLabel("strong")
        self._limit_combo = create_combo_box(
            "How many for each writer", (f"{limit} each" for limit in _RESULT_LIMITS)
        )
        self._limit_combo.activated.connect(self.refresh)
        self._by_shape_checkbox = QCheckBox("By shape")
        self._by_shape_checkbox.setToolTip("Ignore the program's reading of the mark")
        self._by_shape_checkbox.clicked.connect(lambda: self.start_search(self._query))
        self._add_to_chart_action = create_action(
            self, "Add to a &chart…", self._add_to_chart, "C", "table-plus"
        )
        self._add_to_observation_action = create_action(
            self, "Add to an observation…", self._add_to_observation
        )
        self._close_action = create_action(
            self, "Close the results", self.close_results, icon="close"
        )
        self.menu_actions = [
            self._add_to_chart_action,
            self._add_to_observation_action,
            self._close_action,
        ]
        self.header = create_row(
            (self._heading_label, 1),
            self._limit_combo,
            self._by_shape_checkbox,
            create_button(self._add_to_chart_action),
            create_button(self._add_to_observation_action),
            create_tool_button(self._close_action),
        )
        self.setLayout(create_column(self.header, (self.crop_grid, 1)))
        workspace.pages_recognized.connect(self._on_pages_recognized)
        self.close_results()

    @property
    def query_crop(self) -> Crop | None:
        """The query of the displayed results, if it is a crop."""
        return self._query if self.isVisible() and isinstance(self._query, Crop) else None

    @property
    def checked_crops(self) -> tuple[Crop, ...]:
        return tuple(resolved_crop.crop for resolved_crop in self.crop_grid.checked_crops)

    def start_search(self, query: Crop | str) -> None:
        """Search for `query`, a crop or a text; an empty query closes the results."""
        if not query:
            self.close_results()
            return
        self._query, self._cache_key, self.result = query, None, None
        self._heading_label.setText("Searching…")
        self._limit_combo.setVisible(False)
        self._by_shape_checkbox.setVisible(isinstance(query, Crop))
        self.crop_grid.set_groups([], empty_message="Searching…")
        self.show()
        self.refresh()

    def close_results(self) -> None:
        self._workspace.jobs.cancel_load(self)
        self._query, self.result = "", None
        self.crop_grid.set_groups([])
        self.hide()

    def refresh(self) -> None:
        """Repeat the search if the case's handwriting or writer names have changed."""
        snapshot, case, query = self._workspace.snapshot, self._workspace.case, self._query
        limit = _RESULT_LIMITS[self._limit_combo.currentIndex()]
        cache_key = shape_search.get_search_state(snapshot), limit
        self.update_actions()
        if cache_key == self._cache_key:
            return
        if not query:
            self._cache_key = cache_key
            if shape_search.can_precompute(snapshot):
                self._workspace.jobs.submit_load(
                    self,
                    partial(shape_search.precompute_column_features, case, snapshot),
                    lambda _: None,
                )
            return
        if isinstance(query, Crop) and not crops.find_crop_sample(snapshot, query):
            self.close_results()
            return
        self._cache_key = cache_key
        priority_samples = [pane.sample for pane in self._panes if pane.sample]
        marked_crops = [pane.marked_crop for pane in self._panes if pane.marked_crop]

        search_by_crop = (
            shape_search.search_by_example
            if self._by_shape_checkbox.isChecked()
            else text_search.search_by_selection
        )
        self._workspace.prioritize_recognition(priority_samples)

        def run_search(progress: ProgressCallback) -> SearchResult:
            if isinstance(query, str):
                return text_search.search_by_text(case, snapshot, query, priority_samples, progress)
            return search_by_crop(
                case, snapshot, query, limit, priority_samples, progress, marked_crops
            )

        if shape_search.can_precompute(snapshot):
            self._workspace.jobs.submit_load(self, run_search, self._show_result, self._show_error)
        else:
            # A slow search shows progress and Cancel; a newer query may supersede it.
            self._workspace.jobs.submit_task(
                "Searching",
                run_search,
                lambda result: self._show_result(result) if query is self._query else None,
                lambda: self.close_results() if query is self._query else None,
            )

    def update_actions(self) -> None:
        has_checked_crops, snapshot = bool(self.crop_grid.checked_keys), self._workspace.snapshot
        self._add_to_chart_action.setEnabled(has_checked_crops)
        self._add_to_observation_action.setEnabled(
            has_checked_crops and bool(snapshot.get_records(Observation))
        )
        self._close_action.setEnabled(bool(self._query))

    def _on_pages_recognized(self) -> None:
        """Repeat a fast search after more pages are recognised.

        A slow search is not repeated automatically; its heading reports the omitted pages.
        """
        has_pending_pages = (
            self.result.pending_page_count if self.result else isinstance(self._query, str)
        )
        if (
            self._query
            and has_pending_pages
            and shape_search.can_precompute(self._workspace.snapshot)
        ):
            self._cache_key = None
            self.refresh()

    def _show_error(self, error_message: str) -> None:
        self._cache_key = None
        self._heading_label.setText("The search failed")
        self.crop_grid.set_groups([], empty_message=error_message)

    def _show_result(self, result: SearchResult) -> None:
        is_new, self.result = self.result is None, result
        checked_crops = set(self.checked_crops)
        crop_groups = [
            CropGroup(group.label, group.detail, [group.crops]) for group in result.groups
        ]
        pending_message = (
            f"{format_count(result.pending_page_count, 'page')} not read yet"
            if result.pending_page_count
            else ""
        )
        self.crop_grid.set_groups(
            crop_groups, empty_message=f"{_NO_MATCH_MESSAGE}\n{pending_message}".strip()
        )
        self._limit_combo.setVisible(not result.is_text_search)
        if is_new:
            checked_crops = {result.example.crop} if result.example else set()
            self.crop_grid.verticalScrollBar().setValue(0)
        self.crop_grid.set_checked_keys(
            {tile.key for tile in self.crop_grid.tiles if tile.resolved_crop.crop in checked_crops}
        )
        hint = ". Click to tick; double-click to see it on its page." if crop_groups else ""
        self._heading_label.setText(
            result.heading + (f". {pending_message}." if pending_message else hint)
        )

    def _add_to_chart(self) -> None:
        checked_crops, result, snapshot = (
            self.crop_grid.checked_crops,
            self.result,
            self._workspace.snapshot,
        )
        if not result or not (
            answer := input_dialogs.ask_chart_and_row(
                self, snapshot, self.get_current_chart(), len(checked_crops), result.text
            )
        ):
            return
        chart, label = answer

        def on_added(chart: Chart) -> None:
            self._workspace.status_message_posted.emit(
                f"Added {format_count(len(checked_crops), 'crop')} to {chart.title}."
            )
            self.chart_updated.emit(chart)

        self._workspace.submit_edit(
            lambda case: charts.add_rows(case, chart, [result.to_chart_row(label, checked_crops)]),
            on_added,
        )

    def _add_to_observation(self) -> None:
        checked_crops = self.checked_crops
        if observation := input_dialogs.ask_target_observation(self, self._workspace.snapshot):
            amended_observation = replace(observation, crops=(*observation.crops, *checked_crops))
            self._workspace.submit_edit(
                lambda case: observations.update_observation(
                    case, observation, amended_observation
                ),
                lambda _: self._workspace.status_message_posted.emit(
                    "Added the crops to the observation."
                ),
            )
