"""The Charts tab: choose, create and export a chart, above its editor."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from workbench.core.examination import chart_proposals, charts, crops
from workbench.core.examination.charts import Chart, ChartLayout, editing
from workbench.core.report import chart_export
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.views.compare import input_dialogs
from workbench.gui.views.compare.charts.editor import ChartEditorPanel
from workbench.gui.views.compare.crop_grid import create_zoom_actions
from workbench.gui.views.compare.pane import ComparePane
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    create_action,
    create_button,
    create_column,
    create_combo_box,
    create_row,
    create_tool_button,
)
from workbench.gui.workspace import BannerMessage, Workspace

_PDF_FILE_FILTER = "PDF document (*.pdf)"
_IMAGE_FILE_FILTER = "PNG image (*.png);;TIFF image (*.tif)"
_IMAGE_OPTION = "Image (PNG or TIFF)"
_EMPTY_MESSAGE = (
    "Press Propose rows to start from words that {samples} share.\n\n"
    "Or, under Side by side, click a word, tick its matches and add them to a chart."
)


class ChartsPanel(QWidget):
    def __init__(self, workspace: Workspace, panes: Sequence[ComparePane]) -> None:
        super().__init__()
        self._workspace, self._panes = workspace, panes
        self._chart_id = 0
        self._chart_combo = create_combo_box("Chart", min_characters=22)
        self._chart_combo.setPlaceholderText("No chart yet")
        self._chart_combo.activated.connect(
            lambda index: self.select_chart(workspace.snapshot.get_records(Chart)[index])
        )
        self.editor = ChartEditorPanel(workspace)
        self.editor.figure_changed.connect(self._update_actions)
        make_action = partial(create_action, self)
        self._propose_action = make_action(
            "&Propose rows…",
            self._propose_rows,
            "F5",
            "table-search",
            "Find words that both samples share",
        )
        new_action = make_action("&New chart…", self._create_chart, "", "plus")
        self._chart_actions = [
            make_action("Retitle the chart…", self._retitle_chart, "", "pencil-outline"),
            make_action("Remove the chart", self._remove_chart, "", "delete-outline"),
        ]
        self._export_action = make_action(
            "&Export the chart…", self._export_chart, "Ctrl+E", "export"
        )
        canvas = self.editor.canvas
        zoom_actions = [
            *create_zoom_actions(self, canvas.zoom_by),
            make_action("Fit the width", canvas.fit_home_box, "Ctrl+0", "arrow-expand-horizontal"),
        ]
        self.menu_actions = [
            self._propose_action,
            new_action,
            *self._chart_actions,
            *self.editor.menu_actions,
            *zoom_actions,
            self._export_action,
        ]
        toolbar = create_row(
            self._chart_combo,
            *map(create_tool_button, (new_action, *self._chart_actions)),
            create_button(self._propose_action, is_primary=True),
            STRETCH,
            *map(create_tool_button, zoom_actions),
            create_button(self._export_action, "Export…"),
        )
        self.setLayout(create_column(toolbar, (self.editor, 1)))

    @property
    def chart(self) -> Chart | None:
        """The selected chart, or the latest one if none is selected."""
        snapshot = self._workspace.snapshot
        return next(
            (chart for chart in snapshot.get_records(Chart) if chart.id == self._chart_id),
            snapshot.get_latest_record(Chart),
        )

    def select_chart(self, chart: Chart) -> None:
        self._chart_id = chart.id
        if self.isVisible():
            self.refresh()

    def refresh(self) -> None:
        chart, all_charts = self.chart, self._workspace.snapshot.get_records(Chart)
        self._chart_combo.clear()
        self._chart_combo.addItems([option.title for option in all_charts])
        self._chart_combo.setCurrentIndex(all_charts.index(chart) if chart else -1)
        self.editor.show_chart(chart, _EMPTY_MESSAGE.format(samples=self._format_sample_names()))

    def _format_sample_names(self) -> str:
        snapshot = self._workspace.snapshot
        return " and ".join(
            crops.get_group_label(snapshot, pane.sample) for pane in self._panes if pane.sample
        )

    def _update_actions(self) -> None:
        for menu_action in self._chart_actions:
            menu_action.setEnabled(self.chart is not None)
        self._export_action.setEnabled(self.editor.canvas.figure is not None)

    def _remove_chart(self) -> None:
        if chart := self.chart:
            self._workspace.submit_edit(lambda case: charts.remove_chart(case, chart))

    def _create_chart(self) -> None:
        default_title = charts.get_next_title(self._workspace.snapshot)
        prompt = "The title is printed above the chart."
        if title := prompts.ask_text(self, "New chart", prompt, "Title", default_title, "Create"):
            self._workspace.submit_edit(
                lambda case: charts.create_chart(case, title), self.select_chart
            )

    def _retitle_chart(self) -> None:
        chart, prompt = self.chart, "The title is printed above the chart."
        if chart and (
            title := prompts.ask_text(
                self, "Retitle the chart", prompt, "Title", chart.title, "Save"
            )
        ):
            self._workspace.submit_edit(
                lambda case: editing.store_edit(case, editing.rename_chart(chart, title))
            )

    def _propose_rows(self) -> None:
        left_sample, right_sample = (pane.sample for pane in self._panes)
        case, snapshot, chart = self._workspace.case, self._workspace.snapshot, self.chart
        if not left_sample or not right_sample:
            return

        def build_proposal(progress: ProgressCallback) -> ChartLayout:
            rows = chart_proposals.propose_rows(
                case, snapshot, left_sample, right_sample, chart, progress
            )
            return charts.build_chart_layout(case, snapshot, rows)

        def on_proposed(layout: ChartLayout) -> None:
            if not layout.rows:
                qualifier = "more " if chart and any(row.found for row in chart.rows) else ""
                hint = "Click a word under Side by side to see its closest matches anyway."
                banner_message = BannerMessage(
                    f"No {qualifier}words were found that {self._format_sample_names()} share.",
                    [hint],
                )
                self._workspace.banner_message_posted.emit(banner_message)
            elif rows := input_dialogs.ask_proposed_rows(self, self._workspace, layout):
                self._workspace.submit_edit(
                    lambda case: charts.add_rows(case, chart, rows), self.select_chart
                )

        self._workspace.submit_task("Looking for shared words", build_proposal, on_proposed)

    def _export_chart(self) -> None:
        prompt = "Every size shows the same sheets, enlarged to fill the paper."
        dialog = prompts.FormDialog(self, "Export the chart", prompt, "Export…")
        papers = list(chart_export.PAPER_SIZES_MM)
        combo = create_combo_box("Format", [*(f"PDF, {paper}" for paper in papers), _IMAGE_OPTION])
        dialog.form_layout.addRow("Format", combo)
        if not dialog.exec_once() or not (chart := self.chart):
            return
        is_pdf = combo.currentText() != _IMAGE_OPTION
        paper = papers[combo.currentIndex() if is_pdf else 0]
        suffix, file_filter = (".pdf", _PDF_FILE_FILTER) if is_pdf else (".png", _IMAGE_FILE_FILTER)
        case, snapshot = self._workspace.case, self._workspace.snapshot
        if path := prompts.ask_save_path(
            self, "Export the chart", f"{chart.title}{suffix}", file_filter
        ):
            render = partial(chart_export.export_chart, case, snapshot, chart, path.suffix, paper)
            self._workspace.export_file(path, f"the chart “{chart.title}”", render)
