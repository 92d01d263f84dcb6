"""The Compare view: the examiner's manual comparison of two samples."""

from functools import partial

from PySide6.QtCore import QPointF, QTimer
from PySide6.QtGui import QAction, QActionGroup, QResizeEvent
from PySide6.QtWidgets import QLineEdit, QTabWidget

from workbench.core.case.records import Sample
from workbench.core.examination import crops, observations
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.examination.observations import Assessment, Observation
from workbench.core.vocabulary import Role
from workbench.gui import preferences, theme
from workbench.gui.views.compare import input_dialogs
from workbench.gui.views.compare.charts.panel import ChartsPanel
from workbench.gui.views.compare.crop_grid import create_zoom_actions
from workbench.gui.views.compare.observations import ObservationsPanel
from workbench.gui.views.compare.overlay import OverlayPanel
from workbench.gui.views.compare.pane import ComparePane, PaneSynchronizer
from workbench.gui.views.compare.search import SearchPanel
from workbench.gui.views.compare.tools import TOOLS, CompareToolSpec, mark_crop
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    create_action,
    create_button,
    create_column,
    create_panel,
    create_row,
    create_splitter,
    create_tool_button,
)
from workbench.gui.workspace import Workspace


class CompareView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.panes = self.left, self.right = [
            ComparePane(workspace, pane_name) for pane_name in ("Left", "Right")
        ]
        self._synchronizer = PaneSynchronizer(self.left, self.right)
        self._synced_selection: tuple[int, int] | None = None
        self._candidate: Sample | None = None
        self._documents_action = self.create_navigation_action("Documents")
        self._observe_action = create_action(
            self, "&Observe…", self._record_observation, "O", "eye-plus-outline",
            "Record a finding on a habit, with the ticked crops",
        )  # fmt: skip
        self.search = SearchPanel(workspace, self.panes)
        self.overlay = OverlayPanel(workspace, self.panes)
        self.charts = ChartsPanel(workspace, self.panes)
        self.observations = ObservationsPanel(workspace, self.panes, self._observe_action)
        self.observations.sample_selected.connect(self._set_pane_sample)
        self.search.get_current_chart = lambda: self.charts.chart
        self.search.chart_updated.connect(self.charts.select_chart)
        self.search.header.insertWidget(4, create_button(self._observe_action))
        for crop_grid in (self.search.crop_grid, self.observations.crop_grid):
            crop_grid.activated.connect(self._show_crop)
        workspace.crop_requested.connect(self._show_crop)
        workspace.crop_overlay_requested.connect(self._overlay_crops)
        for pane in self.panes:
            pane.chooser.sample_selected.connect(partial(self._set_pane_sample, pane))
            pane.canvas.clicked.connect(partial(self._on_canvas_clicked, pane))
            pane.crop_marked.connect(self._start_search)
            pane.page_changed.connect(lambda _, pane=pane: self._select_pane_sample(pane))
            pane.loaded.connect(self._refresh_tab)
            pane.failed.connect(self._refresh_tab)

        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Ways to compare")
        self._actions_by_tab: list[list[QAction]] = []
        self._add_tabs()
        self.tabs.currentChanged.connect(self._on_tab_changed)
        self._on_tab_changed()
        self.set_body(create_column(self.tabs))

    def _add_tabs(self) -> None:
        tool_actions = self._create_tool_actions()
        adjust_action = create_action(
            self,
            "Ad&just",
            self._toggle_adjustment_bars,
            "J",
            "contrast-circle",
            "Contrast, gamma and colour channel",
        )
        link_pan_action = create_action(
            self, "Pan together", lambda: None, "L", "link-variant", "Move both samples as one"
        )
        link_pan_action.toggled.connect(self._set_pan_linked)
        whole_page_action = create_action(
            self, "Whole page", lambda: None, "W", "file-outline",
            "Show each page undimmed, whatever regions are marked on it",
        )  # fmt: skip
        for pane in self.panes:
            whole_page_action.toggled.connect(pane.set_whole_page_visible)
        toggle_actions = adjust_action, link_pan_action, whole_page_action
        for menu_action in toggle_actions:
            menu_action.setCheckable(True)
        self._adjust_action = adjust_action
        self._hint_label = ElidedLabel("quiet")
        self._hint_label.setText(f"{TOOLS[0].hint}.")
        self.search_field = QLineEdit()
        self.search_field.setAccessibleName("Find text")
        self.search_field.setPlaceholderText("Find a letter or a word")
        self.search_field.setClearButtonEnabled(True)
        self.search_field.setMaxLength(200)
        self.search_field.addAction(
            theme.get_icon("magnify"), QLineEdit.ActionPosition.LeadingPosition
        )
        self.search_field.setMaximumWidth(220)
        self.search_field.returnPressed.connect(
            lambda: self._start_search(self.search_field.text().strip())
        )
        find_action = create_action(
            self, "&Find a letter or a word", self.search_field.setFocus, "Ctrl+F"
        )
        zoom_controls = create_zoom_actions(self, self.left.canvas.zoom_by)
        fit_action = create_action(self, "Fit both samples", self._synchronizer.fit_panes, "Ctrl+0")
        toolbar = create_row(
            *(
                create_tool_button(menu_action, show_text=True)
                for menu_action in (*tool_actions, *toggle_actions)
            ),
            STRETCH,
            (self.search_field, 9),
        )
        toolbar.setSpacing(2)
        body = create_splitter(
            "compare",
            (create_row((self.left, 1), (self.right, 1)), 400),
            (self.search, 250),
            is_vertical=True,
        )
        pages = {
            "Side by side": (
                create_panel(create_column(toolbar, (body, 1), self._hint_label)),
                [
                    *tool_actions,
                    *toggle_actions,
                    *zoom_controls,
                    fit_action,
                    find_action,
                    *self.search.menu_actions,
                ],
            ),
            "Overlay": (self.overlay, self.overlay.menu_actions),
            "Charts": (self.charts, self.charts.menu_actions),
            "Observations": (self.observations, self.observations.menu_actions),
        }
        for tab_index, (title, (page, tab_actions)) in enumerate(pages.items()):
            page.layout().setContentsMargins(0, 6, 0, 0)  # type: ignore[union-attr]
            self.tabs.addTab(page, title)
            self.add_menu_action(
                title, partial(self.tabs.setCurrentIndex, tab_index), f"Alt+{tab_index + 1}"
            )
            self._actions_by_tab.append(tab_actions)
        self.add_menu_separator()
        self._tab_switch_actions = self.actions()
        self.addActions(
            [
                *(menu_action for page in self._actions_by_tab for menu_action in page),
                self._observe_action,
            ]
        )

    def _create_tool_actions(self) -> list[QAction]:
        group = QActionGroup(self)
        for tool_spec in TOOLS:
            activate_tool = partial(self._activate_tool, tool_spec)
            tool_action = group.addAction(
                create_action(
                    self,
                    tool_spec.name,
                    activate_tool,
                    tool_spec.shortcut,
                    tool_spec.icon,
                    tool_spec.hint,
                )
            )
            tool_action.setCheckable(True)
            tool_action.setChecked(tool_spec is TOOLS[0])
        return group.actions()

    def refresh(self) -> None:
        workspace = self.workspace
        snapshot, samples = workspace.snapshot, workspace.sorted_samples
        for menu_action in self._tab_switch_actions:
            menu_action.setEnabled(bool(samples))
        self._observe_action.setEnabled(len(samples) > 1)
        if not samples:
            for pane in self.panes:
                pane.show_sample(None)
            advice = "Add questioned writing, and known writing to put beside it."
            self.show_empty_state("There is nothing to compare yet", advice, self._documents_action)
            return
        self.show_body()
        pane_samples = {
            pane: pane.sample and snapshot.samples.get(pane.sample.id) for pane in self.panes
        }
        # During a blind review, the examiner's last compared sample would bias the reviewer.
        if not self.right.sample and snapshot.visibility.can_see_opinions:
            last_sample = snapshot.samples.get(
                preferences.get_last_compared_id(workspace.case.path)
            )
            pane_samples[self.right] = (
                last_sample if last_sample != workspace.selected_sample else None
            )
        pane_pages: dict[ComparePane, int] = {}
        if workspace.is_overlay_requested:
            workspace.is_overlay_requested, self.overlay.is_alignment_pending = False, True
            pane_samples[self.left], self._candidate = workspace.selected_sample, None
            QTimer.singleShot(0, self, partial(self.tabs.setCurrentWidget, self.overlay))
        if workspace.candidate and workspace.candidate != self._candidate:
            self._candidate = workspace.candidate
            pane_samples[self.right] = snapshot.samples.get(self._candidate.id)
        if (selected_sample := workspace.selected_sample) and (
            selected_sample.id,
            workspace.page,
        ) != self._synced_selection:
            self._synced_selection = selected_sample.id, workspace.page
            default_pane = self.left if selected_sample.role == Role.QUESTIONED else self.right
            pane = next(
                (pane for pane in self.panes if pane_samples[pane] == selected_sample), default_pane
            )
            pane_samples[pane], pane_pages[pane] = selected_sample, workspace.page
        for pane, role in zip(self.panes, (Role.QUESTIONED, Role.KNOWN), strict=True):
            if not pane_samples[pane]:
                used_ids = {sample.id for sample in pane_samples.values() if sample}
                unused_samples = [
                    sample for sample in samples if sample.id not in used_ids
                ] or samples
                pane_samples[pane] = next(
                    (sample for sample in unused_samples if sample.role == role), unused_samples[0]
                )
            pane.chooser.show_samples(samples, pane_samples[pane])
            pane.show_sample(pane_samples[pane], pane_pages.get(pane))
            pane.update_layers()
        self._refresh_tab()

    def resizeEvent(self, event: QResizeEvent) -> None:
        QTimer.singleShot(0, self, self._synchronizer.refit_after_resize)

    def _refresh_tab(self) -> None:
        (self.search, self.overlay, self.charts, self.observations)[
            self.tabs.currentIndex()
        ].refresh()

    def _on_tab_changed(self) -> None:
        """Show only the current tab's actions in the menu, and refresh that tab."""
        for tab_index, tab_actions in enumerate(self._actions_by_tab):
            for menu_action in tab_actions:
                menu_action.setVisible(tab_index == self.tabs.currentIndex())
        if self.isVisible():
            self._refresh_tab()

    def _activate_tool(self, tool_spec: CompareToolSpec) -> None:
        for pane in self.panes:
            pane.canvas.set_tool(tool_spec.create_tool(pane))
        self._hint_label.setText(f"{tool_spec.hint}.")

    def _toggle_adjustment_bars(self) -> None:
        for pane in self.panes:
            pane.adjustment_bar.setVisible(self._adjust_action.isChecked())

    def _set_pan_linked(self, is_linked: bool) -> None:
        self._synchronizer.is_pan_linked = is_linked
        self._synchronizer.disable_auto_fit()

    def _set_pane_sample(self, pane: ComparePane, sample: Sample) -> None:
        pane.show_sample(sample)
        self._select_pane_sample(pane)

    def _select_pane_sample(self, pane: ComparePane) -> None:
        assert pane.sample
        self._synced_selection = pane.sample.id, pane.page
        if pane is self.right:
            preferences.set_last_compared_id(self.workspace.case.path, pane.sample.id)
        self.workspace.select_sample(pane.sample, pane.page)
        self.refresh()

    def _on_canvas_clicked(self, pane: ComparePane, point: QPointF) -> None:
        mark_crop(pane, ((point.x(), point.y()),))

    def _start_search(self, query: Crop | str) -> None:
        self.search.start_search(query)
        if isinstance(query, Crop) or any(pane.marked_box for pane in self.panes):
            QTimer.singleShot(0, self, self._ensure_marks_visible)
        else:
            QTimer.singleShot(0, self, self._synchronizer.refit_after_resize)

    def _ensure_marks_visible(self) -> None:
        """Refit the panes after the search results shrink them, then scroll to the marks."""
        self._synchronizer.refit_after_resize()
        for pane in self.panes:
            if box := pane.marked_box:
                pane.canvas.scroll_to_box(box)
        self._synchronizer.disable_auto_fit()

    def _show_crop(self, resolved_crop: ResolvedCrop) -> None:
        """Show `resolved_crop` opposite the query crop, or else in the pane with its writer."""
        example = self.search.result.example if self.search.result else None
        is_other_crop = example and example.crop != resolved_crop.crop
        query_panes = [
            pane
            for pane in self.panes
            if pane.marked_crop and pane.marked_crop == self.search.query_crop
        ]
        if is_other_crop and query_panes:
            pane = self.left if query_panes[0] is self.right else self.right
        else:
            matching_panes = (
                candidate_pane
                for candidate_pane in self.panes
                if candidate_pane.sample
                and crops.is_same_group(candidate_pane.sample, resolved_crop.sample)
            )
            pane = next(
                matching_panes,
                self.left if resolved_crop.sample.role == Role.QUESTIONED else self.right,
            )
        self.tabs.setCurrentIndex(0)
        self._synchronizer.show_crop(pane, resolved_crop)
        self._select_pane_sample(pane)

    def _overlay_crops(self, resolved_crops: list[ResolvedCrop]) -> None:
        for pane, resolved_crop in zip(self.panes, resolved_crops, strict=True):
            pane.show_crop(resolved_crop)
        self.overlay.is_alignment_pending = True
        self._select_pane_sample(self.left)
        self.tabs.setCurrentWidget(self.overlay)

    def _record_observation(self) -> None:
        if not self.left.sample or not self.right.sample:
            return
        draft = Observation(
            first=self.left.sample.id,
            second=self.right.sample.id,
            habit="",
            finding=Assessment.NOT_ASSESSABLE,
            crops=self.search.checked_crops if self.search.isVisible() else (),
        )

        def on_recorded(stored_observation: Observation) -> None:
            self.observations.pending_observation_id = stored_observation.id
            self._refresh_tab()
            self.workspace.status_message_posted.emit(
                f"Recorded {stored_observation.habit} as {stored_observation.finding}."
            )

        if draft.first == draft.second:
            self.workspace.status_message_posted.emit(observations.SAME_SAMPLE_MESSAGE)
        elif observation := input_dialogs.ask_observation(self, self.workspace.snapshot, draft):
            self.workspace.submit_edit(
                lambda case: observations.add_observation(case, observation), on_recorded
            )
