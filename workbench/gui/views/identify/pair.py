"""Comparison of any two samples, with the likelihood ratio that they share a writer."""

from dataclasses import replace

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from workbench.core.case import comparisons
from workbench.core.case.comparisons import Comparison
from workbench.core.identification import messages
from workbench.core.identification.registry import create_method
from workbench.gui.views.identify.contributions import ContributionsPanel
from workbench.gui.views.identify.density_plot import DensityPlot
from workbench.gui.views.identify.findings_panel import FindingsPanel
from workbench.gui.views.identify.side_panel import (
    PAGES_WIDTH_PX,
    SIDE_PANEL_WIDTH_PX,
    MethodNotes,
    create_notes_label,
    create_scroll_panel,
)
from workbench.gui.widgets.basic import (
    STRETCH,
    create_button,
    create_column,
    create_label,
    create_row,
    create_splitter,
)
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import SamplePane, synchronize_panes
from workbench.gui.workspace import Workspace


class PairPanel(QWidget):
    def __init__(self, workspace: Workspace, compare_action: QAction) -> None:
        super().__init__()
        self._workspace = workspace
        names = ("First sample", "Second sample")
        self.choosers = [SampleComboBox(workspace, name) for name in names]
        self.panes = [
            SamplePane(workspace, f"{name}'s writing", chooser)
            for name, chooser in zip(names, self.choosers, strict=True)
        ]
        synchronize_panes(*self.panes)
        self.choosers[0].sample_selected.connect(workspace.select_sample)
        self.choosers[1].sample_selected.connect(self.refresh)
        self.result_label = create_label(style="heading", wrap=True)
        self._notes_label = create_notes_label("Notes on this ratio")
        self._method_notes = MethodNotes()
        self.findings_panel = FindingsPanel(workspace, *self.panes)
        self.findings_panel.finding_resolved.connect(self._rerun_comparison)
        self.contributions_panel = ContributionsPanel(workspace, ("First", "Second"))
        self.contributions_panel.label_corrected.connect(self.run_comparison)
        self._has_comparison = False
        self.density_plot = DensityPlot(workspace.jobs)
        side_panel = create_scroll_panel(
            "The ratio",
            self.result_label,
            self.findings_panel,
            self._notes_label,
            self.density_plot,
            self._method_notes,
        )
        toolbar = create_row(STRETCH, create_button(compare_action, "Compare", is_primary=True))
        pages_layout = create_column(
            *((pane, 1) for pane in self.panes), (self.contributions_panel, 2)
        )
        columns = (
            (pages_layout, PAGES_WIDTH_PX),
            (create_column(toolbar, (side_panel, 1)), SIDE_PANEL_WIDTH_PX),
        )
        layout = create_column((create_splitter("pair and writing", *columns), 1))
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)

    def refresh(self) -> None:
        workspace = self._workspace
        case, snapshot, first_sample = workspace.case, workspace.snapshot, workspace.selected_sample
        samples = workspace.sorted_samples
        self.choosers[0].show_samples(samples, first_sample)
        self.choosers[1].show_samples([sample for sample in samples if sample != first_sample])
        pair = [chooser.current_sample for chooser in self.choosers if chooser.current_sample]
        for pane, chooser in zip(self.panes, self.choosers, strict=True):
            pane.show_sample(
                chooser.current_sample, empty_message="Add a second sample under Documents."
            )
        sample_ids = {sample.id for sample in pair}
        stored_comparisons = [
            comparison
            for comparison in snapshot.get_records(Comparison)
            if {comparison.first, comparison.second} == sample_ids
        ]
        self._has_comparison = bool(stored_comparisons)
        current_comparison = (
            stored_comparisons[-1]
            if stored_comparisons and comparisons.is_current(case, snapshot, stored_comparisons[-1])
            else None
        )
        self.findings_panel.update_findings(
            self.choosers[0].current_sample,
            pair[1:],
            current_comparison.ratio if current_comparison else None,
        )
        self.density_plot.show_ratio(current_comparison.ratio if current_comparison else None)
        contributions = current_comparison.contributions if current_comparison else ()
        if current_comparison and current_comparison.first != pair[0].id:
            contributions = tuple(
                replace(row, questioned=row.known, known=row.questioned) for row in contributions
            )
        self.contributions_panel.show_contributions(contributions)
        if current_comparison:
            self._show_comparison(current_comparison)
        else:
            self._method_notes.show_notes(())
            self.result_label.setText("Choose two samples, then press Compare.")
            self._notes_label.setText(
                "They may be of any role, so two questioned letters can be linked."
            )

    def run_comparison(self) -> None:
        case = self._workspace.case
        sample_a, sample_b = (chooser.current_sample for chooser in self.choosers)
        if sample_a and sample_b:
            self._workspace.submit_task(
                "Comparing",
                lambda progress: comparisons.compare_samples(case, sample_a, sample_b, progress),
            )

    def _rerun_comparison(self) -> None:
        if self._has_comparison:
            self.run_comparison()

    def _show_comparison(self, comparison: Comparison) -> None:
        likelihood_ratio = comparison.ratio
        ratio_text = (
            "withheld"
            if likelihood_ratio.withheld
            else messages.format_lr_message(likelihood_ratio)
        )
        self.result_label.setText(f"Likelihood ratio: {ratio_text}")
        statement = create_method(comparison.method).statement
        withhold_notes = [likelihood_ratio.withheld] if likelihood_ratio.withheld else []
        self._method_notes.show_notes(
            ()
            if withhold_notes
            else (statement.lr_meaning, *statement.cautions, statement.verbal_scale)
        )
        finding_messages = {finding.sentence for finding in self.findings_panel.findings}
        comparison_notes = [note for note in comparison.notes if note not in finding_messages]
        score_message = f"The similarity score is {comparison.score:z.2f}."
        self._notes_label.setText("\n\n".join((*comparison_notes, *withhold_notes, score_message)))
