"""Identification result of one questioned sample: outcome, ranked writers and samples."""

from itertools import pairwise

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton, QWidget

from workbench.core.case import runs
from workbench.core.case.records import Sample
from workbench.core.case.runs import IdentificationResult
from workbench.core.casework.evidence import format_unlabeled_contribution
from workbench.core.identification import messages
from workbench.core.identification.base import Method
from workbench.core.identification.registry import DEFAULT_METHOD_NAME, create_method
from workbench.core.messages.notes import DecisionNote, RunNote
from workbench.core.messages.withhold_reasons import WithholdReason
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Role
from workbench.gui.views.identify.contributions import ContributionsPanel
from workbench.gui.views.identify.density_plot import DensityPlot
from workbench.gui.views.identify.explanation_panel import ExplanationPanel
from workbench.gui.views.identify.findings_panel import FindingsPanel
from workbench.gui.views.identify.question_chooser import QuestionChooser
from workbench.gui.views.identify.side_panel import (
    PAGES_WIDTH_PX,
    SIDE_PANEL_WIDTH_PX,
    MethodNotes,
    create_notes_label,
    create_scroll_panel,
)
from workbench.gui.views.identify.table import CandidateTable
from workbench.gui.views.identify.votes import VoteOverlayLabel
from workbench.gui.widgets.basic import (
    create_column,
    create_label,
    create_row,
    create_splitter,
    create_tool_button,
    set_style_property,
)
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import SamplePane, synchronize_panes
from workbench.gui.workspace import Workspace

_METHOD_NOTE_CODES = (DecisionNote.THRESHOLDS, DecisionNote.REFERENCE_POPULATION)
_ORDER_NOTE = (
    "The order is by score, which learns from the whole case. A ratio depends only on the two "
    "samples and the reference population, so a lower one can stand above a higher one."
)


class RankingPanel(QWidget):
    def __init__(self, workspace: Workspace, explain_action: QAction) -> None:
        super().__init__()
        self._workspace, self._explain_action = workspace, explain_action
        self.result: IdentificationResult | None = None
        self._method_summary = ""
        self.question_chooser = QuestionChooser(workspace)
        self.questioned_chooser = SampleComboBox(workspace, "Questioned sample")
        self.known_chooser = SampleComboBox(workspace, "The writer's sample")
        self.questioned_pane = SamplePane(workspace, "Questioned writing", self.questioned_chooser)
        self.known_pane = SamplePane(workspace, "The writer's known writing", self.known_chooser)
        self.questioned_pane.header.insertWidget(
            1, create_tool_button(explain_action, show_text=True)
        )
        synchronize_panes(self.questioned_pane, self.known_pane)
        self.explanation_panel = ExplanationPanel(
            workspace, self.questioned_pane, self.known_pane, self.known_chooser
        )
        self.votes = VoteOverlayLabel(workspace, self.questioned_pane)
        self.contributions_panel = ContributionsPanel(workspace, ("Questioned", "Known"))
        self.outcome_label = create_label(style="heading", wrap=True)
        self.table = CandidateTable()
        self.density_plot = DensityPlot(workspace.jobs)
        self.unlabeled_support_label = create_notes_label("Unlabeled writing that helped")
        self.notes = create_notes_label("Notes on this result")
        self._lr_label = create_label(wrap=True)
        self.method_notes = MethodNotes()
        self.findings_panel = FindingsPanel(workspace, self.questioned_pane, self.known_pane)
        self.findings_panel.sample_requested.connect(self._show_known_sample)
        self.recalibrate_button = QPushButton("Calibrate the model again…")
        self.recalibrate_button.setVisible(False)
        self.recalibrate_button.clicked.connect(lambda: workspace.show_view("Validation"))

        self.questioned_chooser.sample_selected.connect(workspace.select_sample)
        self.known_chooser.sample_selected.connect(self.known_pane.show_sample)
        self.table.candidate_selected.connect(self._show_candidate)
        self.toolbar = create_row()
        panes = (self.questioned_pane, 1), (self.known_pane, 1)
        side_panel = create_scroll_panel(
            "The result",
            self.outcome_label,
            self.table,
            self._lr_label,
            self.findings_panel,
            self.recalibrate_button,
            self.unlabeled_support_label,
            self.notes,
            self.density_plot,
            self.method_notes,
        )
        pages_layout = create_column(
            *panes, (self.contributions_panel, 2), self.explanation_panel, self.votes
        )
        columns = (
            (pages_layout, PAGES_WIDTH_PX),
            (
                create_column(self.question_chooser, self.toolbar, (side_panel, 1)),
                SIDE_PANEL_WIDTH_PX,
            ),
        )
        layout = create_column((create_splitter("ranking and writing", *columns), 1))
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)

    def refresh(self, method: Method) -> None:
        workspace = self._workspace
        case, snapshot = workspace.case, workspace.snapshot
        self.questioned_chooser.show_samples(
            snapshot.get_samples_by_role(Role.QUESTIONED), workspace.selected_sample
        )
        sample = self.questioned_chooser.current_sample
        self.question_chooser.show_questions(sample)
        self.questioned_pane.show_sample(
            sample, empty_message="Add questioned writing under Documents."
        )
        if self.result and (not sample or self.result.ranking.sample != sample.id):
            self._show_result(method, None)
        workspace.jobs.submit_load(
            self,
            lambda _: (
                runs.get_latest_result(case, snapshot, sample, method.name) if sample else None
            ),
            lambda result: self._show_result(method, result),
        )

    def update_explanation(self) -> None:
        """Update the word weights, digits and votes for the selected candidate."""
        candidate, result = self.table.current_candidate, self.result
        is_explainable = bool(
            result and not result.stale_reason and result.run.method == DEFAULT_METHOD_NAME
        )
        self._explain_action.setEnabled(is_explainable)
        is_requested = is_explainable and self._explain_action.isChecked()
        self.explanation_panel.set_writer(candidate.writer if candidate and is_requested else None)
        is_current = bool(result and not result.stale_reason)
        self.contributions_panel.show_contributions(
            candidate.contributions if candidate and is_current else ()
        )
        self.votes.show_votes(result, candidate.writer if candidate else "")

    def _show_result(self, method: Method, result: IdentificationResult | None) -> None:
        self.result = result
        votes = result.ranking.votes if result else None
        self.table.show_candidates(result.ranking.candidates if result else (), votes)
        set_style_property(
            self.outcome_label, "caution" if result and result.stale_reason else "heading"
        )
        self.outcome_label.setText(self._format_headline(result))
        self.table.setVisible(bool(result and result.ranking.candidates))
        self._method_summary = method.summary
        self._show_candidate()

    def _format_headline(self, result: IdentificationResult | None) -> str:
        snapshot = self._workspace.snapshot
        if result and result.stale_reason:
            return f"Out of date. {result.stale_reason} Press Identify to run it again."
        if result:
            ranking = result.ranking
            return (
                messages.format_outcome(ranking)
                if ranking.candidates or ranking.summary
                else RunNote.NO_HANDWRITING.create().text
            )
        if not snapshot.writers:
            return "There is no writer to rank. Enroll one under Writers, or compare two samples."
        if not self.questioned_chooser.current_sample:
            return "Add questioned writing under Documents."
        return f"Press Identify to rank {format_count(len(snapshot.writers), 'enrolled writer')}."

    def _show_known_sample(self, sample: Sample) -> None:
        self.known_chooser.show_samples(
            self._workspace.snapshot.writers[sample.writer or ""], sample
        )
        self.known_pane.show_sample(sample)

    def _show_candidate(self) -> None:
        snapshot, candidate = self._workspace.snapshot, self.table.current_candidate
        samples = snapshot.writers.get(candidate.writer, []) if candidate else []
        closest_sample = snapshot.samples.get(candidate.closest or 0) if candidate else None
        self.known_chooser.show_samples(samples, closest_sample)
        missing_writer_message = "This writer is no longer enrolled under that name."
        hint = (
            missing_writer_message
            if candidate
            else "The writing of the selected writer will be shown here."
        )
        self.known_pane.show_sample(self.known_chooser.current_sample, empty_message=hint)
        result = self.result
        likelihood_ratio = (
            candidate.ratio if candidate and result and not result.stale_reason else None
        )
        self.findings_panel.update_findings(
            self.questioned_chooser.current_sample, samples, likelihood_ratio
        )
        self.density_plot.show_ratio(likelihood_ratio)
        self._lr_label.setText(
            f"{candidate.writer}: {messages.format_verbal_equivalent(likelihood_ratio)}."
            if candidate and likelihood_ratio and likelihood_ratio.log10 is not None
            else ""
        )
        self._lr_label.setVisible(bool(self._lr_label.text()))
        self.recalibrate_button.setVisible(
            likelihood_ratio is not None
            and likelihood_ratio.reason_code == WithholdReason.OUTDATED_CALIBRATION
        )
        self.unlabeled_support_label.setText(
            format_unlabeled_contribution(snapshot, candidate) if candidate else ""
        )
        self.unlabeled_support_label.setVisible(bool(self.unlabeled_support_label.text()))
        finding_messages = {finding.sentence for finding in self.findings_panel.findings}
        notes = (
            [note for note in _format_notes(result) if note not in finding_messages]
            if result
            else [self._method_summary]
        )
        self.notes.setText("\n\n".join(notes))
        self.notes.setVisible(bool(notes))
        self.method_notes.show_notes(_format_method_notes(result) if result else ())
        self.update_explanation()
        if (
            self.isVisible()
            and self.questioned_chooser.current_sample
            and self.known_chooser.current_sample
        ):
            self._workspace.select_pair(
                self.questioned_chooser.current_sample, self.known_chooser.current_sample
            )


def _format_notes(result: IdentificationResult) -> list[str]:
    """Return the notes that are specific to `result`, which are always visible."""
    ranking = result.ranking
    withhold_reasons = dict.fromkeys(
        candidate.ratio.withheld for candidate in ranking.candidates if candidate.ratio.withheld
    )
    notes = [f"Ratio withheld: {reason}" for reason in withhold_reasons]
    notes += [note.text for note in ranking.messages if note.code not in _METHOD_NOTE_CODES]
    ratios = [candidate.ratio.log10 for candidate in ranking.candidates]
    if any(
        upper < lower for upper, lower in pairwise(value for value in ratios if value is not None)
    ):
        notes.append(_ORDER_NOTE)
    return notes


def _format_method_notes(result: IdentificationResult) -> list[str]:
    run, ranking = result.run, result.ranking
    notes = [note.text for note in ranking.messages if note.code in _METHOD_NOTE_CODES]
    if any(candidate.ratio.log10 is not None for candidate in ranking.candidates):
        statement = create_method(run.method).statement
        notes += [statement.lr_meaning, *statement.cautions, statement.verbal_scale]
    writer_count_text = format_count(run.writers, "writer")
    method_text = f"Method “{run.title}”, version {run.version}"
    return [*notes, f"{writer_count_text} searched, {run.time}. {method_text}."]
