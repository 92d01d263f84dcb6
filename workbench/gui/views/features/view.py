"""The Features view: measurement overlays, and plots of a sample against a writer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPointF
from PySide6.QtGui import QAction

from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.errors import WorkbenchError
from workbench.core.examination.feature_extraction import (
    FeatureComparison,
    MeasurementInput,
    MeasurementResult,
    compute_features,
    find_top_candidate_sample,
)
from workbench.core.features.extraction import select_line_or_word
from workbench.core.features.scope import MeasurementScope, ScopeLevel
from workbench.core.plots.feature_figures import FeatureSelection
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.views.features.controls import WriterChooser, create_overlay_checkbox
from workbench.gui.views.features.exports import export_figure, export_table
from workbench.gui.views.features.overlays import OVERLAYS, FeatureOverlay
from workbench.gui.views.features.pane import FeaturePane
from workbench.gui.views.features.results import FeatureResultsPanel
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import (
    STRETCH,
    WarningsLabel,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_row,
    create_splitter,
    create_tool_button,
)
from workbench.gui.widgets.sample_pane import synchronize_panes
from workbench.gui.workspace import Workspace

_DEFAULT_OVERLAYS = ("Loops", "Zones")


class FeaturesView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.scope, self.marks = MeasurementScope(), FeatureSelection()
        self._requested_subjects: tuple[MeasurementInput, MeasurementInput | None] | None = None
        self._cached_features: tuple[MeasurementResult, ...] = ()
        self._candidate: Sample | None = None
        self._synced_sample: Sample | None = None
        """The sample whose top candidate has been selected as the writer."""
        self._is_writer_automatic = True
        self._documents_action = self.create_navigation_action("Documents")

        self.sample_pane = FeaturePane(workspace, "The sample's writing", "Sample")
        self.writer_pane = FeaturePane(workspace, "The writer's writing", "The writer's sample")
        self._panes = self.sample_pane, self.writer_pane
        self._warnings = WarningsLabel()
        self.results = FeatureResultsPanel(workspace.jobs)
        self.level_combo = create_combo_box("What to measure", ScopeLevel)
        self.writer_chooser = WriterChooser()
        self._create_actions()
        self._connect_signals()

        step_buttons = map(create_tool_button, self._step_actions)
        export_buttons = (
            create_button(self._export_figure_action),
            create_button(self._export_table_action),
        )
        scope_controls = (
            create_label("Measure", "quiet"),
            self.level_combo,
            *step_buttons,
            create_label("against", "quiet"),
            self.writer_chooser,
        )
        self._hint_label = create_label(style="quiet")
        pages_layout = create_column(
            create_row(*scope_controls, self._hint_label, STRETCH),
            create_row(
                *(
                    create_overlay_checkbox(toggle_action, overlay.colour)
                    for overlay, toggle_action in self.overlay_actions.items()
                ),
                STRETCH,
            ),
            self._warnings,
            (self.sample_pane, 1),
            (self.writer_pane, 1),
        )
        results_layout = create_column((self.results, 1), create_row(STRETCH, *export_buttons))
        self.set_body(
            create_column(
                create_splitter("writing and features", (pages_layout, 550), (results_layout, 660))
            )
        )

    def _create_actions(self) -> None:
        for level in ScopeLevel:
            self.add_menu_action(f"Measure {level.lower()}", partial(self._set_level, level))
        self._step_actions = (
            self.add_menu_action(
                "&Previous line or word", partial(self._step_scope, -1), "[", "arrow-left"
            ),
            self.add_menu_action(
                "&Next line or word", partial(self._step_scope, 1), "]", "arrow-right"
            ),
        )
        self.add_menu_separator()
        self.overlay_actions = {
            overlay: self._create_overlay_action(overlay) for overlay in OVERLAYS
        }
        self._clear_highlights_action = self.add_menu_action(
            "&Clear the highlights", lambda: self._set_highlights(FeatureSelection()), "Backspace"
        )
        self.add_menu_separator()
        self._export_figure_action = self.add_menu_action(
            "Export &plot…",
            lambda: export_figure(self.workspace, self.results, self.marks),
            "Ctrl+E",
        )
        self._export_table_action = self.add_menu_action(
            "Export &table…", partial(export_table, self.workspace, self.results), "Ctrl+Shift+E"
        )

    def _create_overlay_action(self, overlay: FeatureOverlay) -> QAction:
        toggle_action = self.add_menu_action(
            overlay.title, self._update_overlays, tooltip=overlay.description
        )
        toggle_action.setCheckable(True)
        toggle_action.setChecked(overlay.title in _DEFAULT_OVERLAYS)
        return toggle_action

    def _connect_signals(self) -> None:
        synchronize_panes(*self._panes)
        self.sample_pane.loaded.connect(self._measure_features)
        for pane in self._panes:
            pane.loaded.connect(partial(self._on_pane_loaded, pane))
            pane.canvas.clicked.connect(partial(self._on_canvas_clicked, pane))
        self.sample_pane.chooser.sample_selected.connect(self.workspace.select_sample)
        self.sample_pane.page_changed.connect(self._select_page)
        self.writer_pane.chooser.sample_selected.connect(lambda: self._show_writer(None))
        self.level_combo.activated.connect(
            lambda: self._set_level(ScopeLevel(self.level_combo.currentText()))
        )
        self.writer_chooser.activated.connect(self._on_writer_selected)
        self.results.highlight_requested.connect(self._on_highlight_requested)
        self.results.tabs.currentChanged.connect(self._update_actions)

    @property
    def _page_layout(self) -> PageLayout | None:
        """The layout of the displayed page of the sample, or None if it has no lines."""
        loaded_page = self.sample_pane.loaded_page
        return loaded_page.page_layout if loaded_page and loaded_page.page_layout.lines else None

    def refresh(self) -> None:
        sample = self.workspace.selected_sample
        self.sample_pane.chooser.show_samples(self.workspace.sorted_samples, sample)
        self.sample_pane.show_sample(sample, self.workspace.page)
        new_candidate = (
            self.workspace.candidate if self.workspace.candidate != self._candidate else None
        )
        self._candidate = self.workspace.candidate
        if new_candidate:
            self.workspace.jobs.cancel_load((self, "candidate"))
            self._synced_sample, self._is_writer_automatic = sample, True
        elif sample and sample != self._synced_sample and self._is_writer_automatic:
            self._load_candidate(sample)
        self._show_writer(new_candidate)
        self._warnings.show_warnings(self.workspace.get_finding_messages(sample) if sample else [])
        if sample:
            self.show_body()
        else:
            advice = "Add a document, and its features will be drawn on the writing here."
            self.show_empty_state("There is nothing to measure yet", advice, self._documents_action)

    def _load_candidate(self, sample: Sample) -> None:
        """Load the top candidate of the stored result, so that it is restored on reopening."""
        case, snapshot = self.workspace.case, self.workspace.snapshot

        def on_loaded(candidate: Sample | None) -> None:
            self._synced_sample = sample
            self._show_writer(candidate)

        self.workspace.jobs.submit_load(
            (self, "candidate"),
            lambda _: find_top_candidate_sample(case, snapshot, sample),
            on_loaded,
        )

    def _on_writer_selected(self) -> None:
        """Stop following the results, so that the user's choice persists across samples."""
        self._is_writer_automatic = False
        self.workspace.jobs.cancel_load((self, "candidate"))
        self.refresh()

    def _show_writer(self, known_sample: Sample | None) -> None:
        """Display `known_sample` and select its writer; with None, retain the current writer."""
        snapshot, sample = self.workspace.snapshot, self.workspace.selected_sample
        self.writer_chooser.update_writers(snapshot, known_sample)
        known_samples = self.writer_chooser.list_samples(self.workspace, sample) if sample else []
        self.writer_pane.chooser.show_samples(known_samples, known_sample)
        self.writer_pane.show_sample(self.writer_pane.chooser.current_sample)
        self.writer_pane.setVisible(bool(known_samples))
        self._measure_features()

    def _measure_features(self) -> None:
        snapshot, sample = self.workspace.snapshot, self.sample_pane.sample
        self.scope = replace(self.scope, page=self.sample_pane.page)
        if self._page_layout:
            self.scope = self.scope.clamp_to_page(self._page_layout)
        subjects = None
        if sample and (self._page_layout or not self.scope.is_line_or_word):
            subject = MeasurementInput.from_sample(snapshot, sample, self.scope)
            displayed_sample = self.writer_pane.sample
            subjects = (
                subject,
                self.writer_chooser.build_subject(
                    snapshot, displayed_sample, sample, by_word=subject.by_word
                ),
            )
        if not subjects:
            self.workspace.jobs.cancel_load(self)
            self._show_result(
                "This page has no handwriting." if self.sample_pane.loaded_page else ""
            )
        elif subjects != self._requested_subjects:
            self._show_result("Measuring…", is_busy=True)
            task = partial(
                _compute_features,
                self.workspace.case,
                *subjects,
                self._cached_features,
                self.results.progressed.emit,
            )
            self.workspace.jobs.submit_load(self, task, self._show_result, self._show_result)
        self._requested_subjects = subjects

    def _show_result(self, result: FeatureComparison | str, *, is_busy: bool = False) -> None:
        """Display `result`: the features, or a message that explains their absence."""
        # A highlighted cell applies to any sample, but a loop belongs to one sample only.
        self.marks = replace(self.marks, loop=None)
        if isinstance(result, str):
            self.results.show_message(result, is_busy=is_busy)
        else:
            self._cached_features = result.results
            self.results.show_features(result, self.marks)
        self._update_overlays()

    def _update_overlays(self) -> None:
        features = self.results.features
        extractions = [*(features.results if features else ()), None, None]
        overlays = [
            overlay
            for overlay, toggle_action in self.overlay_actions.items()
            if toggle_action.isChecked()
        ]
        for pane, extraction in zip(self._panes, extractions, strict=False):
            pane.show_features(extraction, overlays, self.marks)
        self._update_actions()

    def _update_actions(self) -> None:
        for step_action in self._step_actions:
            step_action.setEnabled(self.scope.is_line_or_word)
        self._hint_label.setText(
            "Click the writing to choose." if self.scope.is_line_or_word else ""
        )
        self._clear_highlights_action.setEnabled(self.marks != FeatureSelection())
        self._export_table_action.setEnabled(bool(self.results.features))
        self._export_figure_action.setEnabled(bool(self.results.features and self.results.figure))

    def _select_page(self, page: int) -> None:
        if self.sample_pane.sample:
            self.workspace.select_sample(self.sample_pane.sample, page)

    def _set_level(self, level: ScopeLevel) -> None:
        self.level_combo.setCurrentText(level)
        self._set_scope(replace(self.scope, level=level))

    def _step_scope(self, offset: int) -> None:
        if self._page_layout:
            self._set_scope(self.scope.advance_by(self._page_layout, offset))

    def _set_scope(self, scope: MeasurementScope) -> None:
        self.scope = scope
        self._measure_features()
        self._update_actions()
        self._scroll_to_scope()

    def _scroll_to_scope(self) -> None:
        if self._page_layout and self.scope.is_line_or_word:
            self.sample_pane.scroll_to_box(
                select_line_or_word(self._page_layout, *self.scope.line_and_word).box
            )

    def _on_pane_loaded(self, pane: FeaturePane) -> None:
        self._scroll_to_scope()
        pane.apply_pending_scroll()

    def _on_canvas_clicked(self, pane: FeaturePane, point: QPointF) -> None:
        if loop := pane.find_loop_at(point):
            self._set_highlights(
                replace(self.marks, loop=None if loop is self.marks.loop else loop)
            )
        elif pane is self.sample_pane and self._page_layout:
            self._set_scope(self.scope.move_to_point(self._page_layout, (point.x(), point.y())))

    def _on_highlight_requested(self, marks: FeatureSelection) -> None:
        if marks.loop and marks.loop is not self.marks.loop:
            for pane in self._panes:
                pane.show_loop(marks.loop)
        self._set_highlights(marks)

    def _set_highlights(self, marks: FeatureSelection) -> None:
        self.marks = marks
        if features := self.results.features:
            self.results.show_features(features, marks)
        self._update_overlays()


def _compute_features(
    case: Case,
    sample_subject: MeasurementInput,
    writer_subject: MeasurementInput | None,
    cached_features: Sequence[MeasurementResult],
    display_progress: ProgressCallback,
    progress: ProgressCallback,
) -> FeatureComparison | str:
    """Return the features of the subjects, or the message of a `WorkbenchError`."""

    def report_progress(completed: int, total: int) -> None:
        progress(completed, total)
        display_progress(completed, total)

    try:
        return compute_features(
            case, sample_subject, writer_subject, cached_features, report_progress
        )
    except WorkbenchError as error:
        return str(error)
