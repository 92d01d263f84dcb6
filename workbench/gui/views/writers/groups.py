"""Panel that clusters questioned and unlabeled samples by writer."""

from collections.abc import Callable
from functools import partial

from matplotlib.axes import Axes
from PySide6.QtWidgets import QLineEdit, QStackedLayout, QWidget

from workbench.core.case import edits, grouping_runs
from workbench.core.case.grouping_runs import GroupingResult
from workbench.core.case.records import Sample
from workbench.core.identification.messages import format_lr_value
from workbench.core.plots.similarity_map import find_nearest_sample, plot_similarity_map
from workbench.core.utils.text import natural_sort_key
from workbench.core.vocabulary import Role
from workbench.gui.dialogs.blind_mode import run_unless_blind
from workbench.gui.dialogs.role_assignment import ask_reassignment, ask_series
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import (
    STRETCH,
    WarningsLabel,
    create_button,
    create_column,
    create_label,
    create_panel,
    create_row,
    create_splitter,
)
from workbench.gui.widgets.figure import FigureWidget
from workbench.gui.widgets.sample_list import SampleList
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.widgets.text_table import TextTable

_INTRODUCTION = (
    "Find groups sorts the questioned and unlabeled samples by writer, for example to link "
    "anonymous letters. It needs no known writing. Each run is saved in the case, and is reported."
)
_TOO_FEW_SAMPLES_MESSAGE = (
    "Add at least two questioned or unlabeled documents, and they can be grouped by writer."
)
# With more points than this, their labels would overlap.
_MAX_LABELLED_POINTS = 20
_MAP_LEGEND = (
    "Similar samples lie near each other, but only joined ones are a group. Click one to see it."
)


class GroupsPanel(QWidget):
    def __init__(self, view: View, activate_tab: Callable[[], object]) -> None:
        super().__init__()
        self._workspace = workspace = view.workspace
        self._activate_tab = activate_tab
        self.grouping: GroupingResult | None = None
        view.add_menu_separator()
        self._find_action = view.add_menu_action("Find &groups", self._run_grouping, "Ctrl+G")
        self._save_series_action = view.add_menu_action(
            "&Save the group as a series", self._save_series
        )
        self._enroll_action = view.add_menu_action(
            "Enroll the group as a &writer…", self._enroll_group
        )
        self.headline = create_label(style="strong", wrap=True)
        self.name_field = QLineEdit()
        self.name_field.setAccessibleName("Name of the series")
        self.name_field.setMaximumWidth(110)
        self.name_field.returnPressed.connect(self._save_series_action.trigger)
        self.table = TextTable("Groups")
        self.samples = SampleList(workspace, "The group's samples")
        self.map_plot = FigureWidget("Similarity map", workspace.jobs)
        self.pane = SamplePane(workspace, "The grouped sample's writing")
        self._warnings = WarningsLabel()
        self._hint_label = create_label(style="quiet", wrap=True)

        self.table.current_row_changed.connect(self._show_group)
        self.samples.sample_selected.connect(self._show_sample)
        self.map_plot.clicked.connect(self._on_map_clicked)
        overview_layout = create_column(
            (self.table, 2), (self.map_plot, 3), create_label(_MAP_LEGEND, "quiet", wrap=True)
        )
        members_layout = create_column(
            (self.samples, 1),
            create_row(
                create_label("Name", "quiet"),
                self.name_field,
                (create_button(self._save_series_action, "Save as a series"), 1),
            ),
            create_button(self._enroll_action, "Enroll as a writer…"),
        )
        panes = create_splitter(
            "groups",
            (overview_layout, 370),
            (members_layout, 290),
            (create_column((self.pane, 1), self._warnings), 550),
        )
        self._stack = QStackedLayout()
        self._stack.addWidget(create_panel(create_column(self._hint_label, STRETCH)))
        self._stack.addWidget(
            create_panel(
                create_column(
                    (panes, 1), create_label(grouping_runs.GROUPING_CAVEAT, "quiet", wrap=True)
                )
            )
        )
        layout = create_column(
            create_row(create_button(self._find_action, is_primary=True), (self.headline, 1)),
            (self._stack, 1),
        )
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)

    def refresh(self) -> None:
        snapshot = self._workspace.snapshot
        has_enough_samples = len(grouping_runs.get_groupable_samples(snapshot)) > 1
        self._find_action.setEnabled(has_enough_samples and snapshot.visibility.can_see_results)
        self._hint_label.setText(
            snapshot.visibility.notice
            or (_INTRODUCTION if has_enough_samples else _TOO_FEW_SAMPLES_MESSAGE)
        )
        case, run = self._workspace.case, snapshot.get_latest_record(grouping_runs.GroupingRun)
        if not snapshot.visibility.can_see_results or not (run or case.read_only):
            self._workspace.jobs.cancel_load(self)
            self._show_grouping(None)
        elif run:
            self._workspace.jobs.submit_load(
                self,
                lambda _: grouping_runs.get_latest_grouping(case, snapshot),
                self._show_grouping,
            )

    def _show_grouping(self, grouping: GroupingResult | None) -> None:
        if not (grouping and self.grouping and grouping.run == self.grouping.run):
            self.table.setCurrentIndex(self.table.rootIndex())
            self.map_plot.show_figure(None)
        self.grouping = grouping
        self._stack.setCurrentIndex(grouping is not None)
        self.headline.setText("")
        if grouping:
            stale_suffix = f" Out of date. {grouping.stale_reason}" if grouping.stale_reason else ""
            self.headline.setText(f"{grouping}{stale_suffix}")
            previous_row = max(self.table.currentIndex().row(), 0)
            self.table.show_rows(
                [("Group", "Samples", "Weakest ratio", "Series"), *self._format_rows()]
            )
            self.table.selectRow(previous_row)
        self._show_group()

    def _format_rows(self) -> list[tuple[str, ...]]:
        assert self.grouping
        rows = []
        for number, group in enumerate(self.grouping.groups, 1):
            series = sorted(
                {sample.series for sample in self._resolve_samples(group.samples)} - {""}
            )
            weakest_ratio_text = format_lr_value(group.weakest) if group.weakest else ""
            rows.append(
                (str(number), str(len(group.samples)), weakest_ratio_text, ", ".join(series))
            )
        ungrouped_count = len(self.grouping.alone)
        return [*rows, *[("Ungrouped", str(ungrouped_count), "", "")] * (ungrouped_count > 0)]

    @property
    def _sample_ids_by_row(self) -> list[tuple[int, ...]]:
        """The sample IDs of each table row; the last row has the ungrouped samples."""
        grouping = self.grouping
        return [*(group.samples for group in grouping.groups), grouping.alone] if grouping else []

    @property
    def _selected_sample_ids(self) -> tuple[int, ...]:
        row_index = self.table.currentIndex().row()
        return (
            self._sample_ids_by_row[row_index]
            if 0 <= row_index < len(self._sample_ids_by_row)
            else ()
        )

    def _resolve_samples(self, sample_ids: tuple[int, ...]) -> list[Sample]:
        """Return the samples of `sample_ids` that still exist, in natural order of label."""
        snapshot = self._workspace.snapshot
        samples = (
            snapshot.samples[sample_id] for sample_id in sample_ids if sample_id in snapshot.samples
        )
        return sorted(samples, key=lambda sample: natural_sort_key(snapshot.get_label(sample)))

    def _show_group(self) -> None:
        samples = self._resolve_samples(self._selected_sample_ids)
        is_assignable = bool(samples) and all(sample.role != Role.KNOWN for sample in samples)
        for control in (self._save_series_action, self._enroll_action, self.name_field):
            control.setEnabled(
                is_assignable and self._selected_sample_ids != self._sample_ids_by_row[-1]
            )
        if not self.name_field.hasFocus():
            self.name_field.setText(
                grouping_runs.suggest_series_name(self._workspace.snapshot, samples)
            )
        self.samples.show_samples(samples, self.samples.current_sample)
        self._show_sample(self.samples.current_sample)

    def _show_sample(self, sample: Sample | None) -> None:
        self.pane.show_sample(sample)
        self._warnings.show_warnings(self._workspace.get_warnings(sample) if sample else ())
        if self.grouping:
            plot_arguments = (
                self.grouping.places,
                self._sample_ids_by_row[:-1],
                self._selected_sample_ids,
                sample.id if sample else 0,
            )
            snapshot, show_labels = (
                self._workspace.snapshot,
                len(self.grouping.places) <= _MAX_LABELLED_POINTS,
            )
            labelled_samples = self._resolve_samples(tuple(self.grouping.places) * show_labels)
            labels = {
                labelled_sample.id: snapshot.documents[labelled_sample.document].exhibit
                for labelled_sample in labelled_samples
            }
            self.map_plot.show_figure(
                lambda figure: plot_similarity_map(figure.add_subplot(), *plot_arguments, labels),
                keep_previous=True,
            )

    def _on_map_clicked(self, axes: Axes, x: float, y: float) -> None:
        assert self.grouping
        sample_id = find_nearest_sample(axes, self.grouping.places, x, y)
        self.table.selectRow(
            next(
                row_index
                for row_index, sample_ids in enumerate(self._sample_ids_by_row)
                if sample_id in sample_ids
            )
        )
        sample = self._workspace.snapshot.samples.get(sample_id)
        self.samples.show_samples(self._resolve_samples(self._selected_sample_ids), sample)
        self._show_sample(self.samples.current_sample)

    def _run_grouping(self) -> None:
        workspace = self._workspace
        self._activate_tab()
        task = partial(grouping_runs.run_grouping, workspace.case)
        run_unless_blind(
            self, workspace, lambda: workspace.submit_task("Grouping", task, self._show_grouping)
        )

    def _save_series(self) -> None:
        samples, name = self._resolve_samples(self._selected_sample_ids), self.name_field.text()
        if any(sample.role != Role.QUESTIONED for sample in samples):
            ask_series(self, self._workspace, samples, name)
            return
        status_message = f"Saved as the questioned series {name}."
        self._workspace.submit_edit(
            lambda case: edits.add_to_series(case, samples, name),
            lambda _: self._workspace.status_message_posted.emit(status_message),
        )

    def _enroll_group(self) -> None:
        ask_reassignment(
            self,
            self._workspace,
            self._resolve_samples(self._selected_sample_ids),
            is_enrolment=True,
        )
