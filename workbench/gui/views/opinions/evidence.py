"""Evidence for an opinion: both samples, the observations and the automated results."""

from dataclasses import replace
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QWidget

from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.casework import evidence, question_edits, questions
from workbench.core.casework.questions import TEXT_FIELD_LABELS, Question
from workbench.core.examination.observations import Observation, format_observation_pair
from workbench.gui.views.opinions.document_observations import DocumentObservationsPanel
from workbench.gui.widgets.basic import (
    STRETCH,
    create_action,
    create_button,
    create_column,
    create_label,
    create_panel,
    create_row,
    create_splitter,
    create_text_pane,
)
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import SamplePane, synchronize_panes
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.text_table import TextTable
from workbench.gui.workspace import Workspace

_PLACEHOLDERS = {
    "method": "What you compared, and with what aids",
    "remarks": "Is there enough writing, natural and comparable? What limited you?",
}
_HEADINGS = ("Between", "Habit", "Finding", "Note")


class EvidencePanel(QWidget):
    def __init__(self, workspace: Workspace, run_action: QAction, reveal_action: QAction) -> None:
        super().__init__()
        self._workspace = workspace
        self._question = Question()
        self._observations: list[Observation] = []
        self._pending_fields: list[str] = []
        self._synced_samples: list[Sample] = []
        self.choosers = [SampleComboBox(workspace, name) for name in ("Item", "Comparison sample")]
        self.panes = [
            SamplePane(workspace, f"{chooser.accessibleName()}'s writing", chooser)
            for chooser in self.choosers
        ]
        synchronize_panes(*self.panes)
        self.observations = TextTable("Observations")
        self._tally_label = create_label(style="quiet")
        self.results = create_text_pane("The program's results")
        self._text_boxes = {
            name: TextBox(TEXT_FIELD_LABELS[name], hint) for name, hint in _PLACEHOLDERS.items()
        }
        self._run_button, self._reveal_button = (
            create_button(run_action),
            create_button(reveal_action),
        )

        for chooser in self.choosers:
            chooser.sample_selected.connect(lambda: self.show_pair())
        for name, text_box in self._text_boxes.items():
            text_box.committed.connect(partial(self._store_field, name))
        self.observations.current_row_changed.connect(self._show_observation_samples)
        compare_button = create_button(
            create_action(self, "Compare these two", self._open_compare_view)
        )
        self.document_panel = DocumentObservationsPanel(workspace)
        pair_observations = create_column(
            (self.observations, 1), create_row(self._tally_label, STRETCH, compare_button)
        )
        # Each stack has one widget for compared samples, and then one for a whole document.
        self._stacks = page_stack, observation_stack = QStackedWidget(), QStackedWidget()
        page_stack.addWidget(create_panel(create_column(*self.panes)))
        page_stack.addWidget(self.document_panel.pane)
        observation_stack.addWidget(create_panel(pair_observations))
        observation_stack.addWidget(self.document_panel)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Evidence")
        for title, layout in (
            ("Observations", create_column(observation_stack)),
            (
                "The program's results",
                create_column(
                    (self.results, 1), create_row(STRETCH, self._run_button, self._reveal_button)
                ),
            ),
            (
                "Method and limitations",
                create_row(
                    *(
                        create_column(create_label(TEXT_FIELD_LABELS[name], "quiet"), text_box)
                        for name, text_box in self._text_boxes.items()
                    )
                ),
            ),
        ):
            layout.setContentsMargins(0, 6, 0, 0)
            self.tabs.addTab(create_panel(layout), title)
        body = create_splitter("evidence", (page_stack, 500), (self.tabs, 190), is_vertical=True)
        self.setLayout(create_column(body))

    def show_question(self, question: Question) -> None:
        if question.number != self._question.number:
            self.commit_pending_text()
        self._question = question
        case, snapshot = self._workspace.case, self._workspace.snapshot
        # The examiner's method and limitations would reveal the conclusion to a blind reviewer.
        is_hidden = not snapshot.visibility.can_see_opinions
        self._observations = evidence.list_observations(snapshot, question)
        self.observations.show_rows(
            [
                _HEADINGS,
                *(
                    (
                        format_observation_pair(snapshot, observation),
                        observation.habit,
                        observation.finding_text,
                        " ".join(observation.note.split()),
                    )
                    for observation in self._observations
                ),
            ]
        )
        self._tally_label.setText(
            "The examiner's observations are hidden for the review."
            if is_hidden
            else evidence.format_evidence_counts(snapshot, question)
        )
        for name, text_box in self._text_boxes.items():
            text_box.setReadOnly(case.read_only or is_hidden)
            if name not in self._pending_fields:
                text_box.set_stored_text("" if is_hidden else getattr(question, name))
        self._reveal_button.setVisible(snapshot.visibility.can_reveal)
        if not snapshot.visibility.can_see_results:
            self._workspace.jobs.cancel_load(self)
            self.results.setPlainText(snapshot.visibility.notice)
        else:
            self._workspace.jobs.submit_load(
                self,
                lambda _: evidence.format_results(case, snapshot, question),
                self._show_results,
            )
        concerns_documents = question.kind_spec.concerns_documents
        for stack in self._stacks:
            stack.setCurrentIndex(concerns_documents)
        self._run_button.setVisible(snapshot.visibility.can_see_results and not concerns_documents)
        if concerns_documents:
            self.document_panel.show_question(question)
        else:
            self._sync_workspace_selection()

    def _sync_workspace_selection(self) -> None:
        """Display the samples that were selected in another view since the last sync."""
        selected_samples = [
            sample
            for sample in (self._workspace.selected_sample, self._workspace.candidate)
            if sample
        ]
        new_samples, self._synced_samples = (
            [sample for sample in selected_samples if sample not in self._synced_samples],
            selected_samples,
        )
        items = questions.list_items(self._workspace.snapshot, self._question)
        item = next((sample for sample in new_samples if sample in items), None)
        self.show_pair(item, next((sample for sample in new_samples if sample != item), None))

    def show_pair(self, item: Sample | None = None, other_sample: Sample | None = None) -> None:
        """Display `item` and `other_sample`.

        Where one is None, the current sample is retained if it belongs to the question.
        """
        snapshot, (item_chooser, other_chooser) = self._workspace.snapshot, self.choosers
        items = questions.list_items(snapshot, self._question)
        item_chooser.show_samples(items, item)
        displayed_items = [item_chooser.current_sample] if item_chooser.current_sample else []
        comparison_samples = questions.list_reference_samples(
            snapshot, self._question, displayed_items
        )
        other_chooser.show_samples(
            comparison_samples
            or [sample for sample in items if sample != item_chooser.current_sample],
            other_sample,
        )
        self.panes[0].show_sample(
            item_chooser.current_sample, empty_message=self._question.kind_spec.missing_items_advice
        )
        self.panes[1].show_sample(
            other_chooser.current_sample, empty_message="There is nothing to compare it with yet."
        )

    def commit_pending_text(self) -> None:
        """Store uncommitted text in the text boxes."""
        for text_box in self._text_boxes.values():
            text_box.commit_text()

    def _show_results(self, lines: list[str]) -> None:
        self.results.setPlainText(
            "\n".join(lines)
            or "The program has not compared these yet. An opinion does not need it."
        )

    def _show_observation_samples(self) -> None:
        snapshot, row_index = self._workspace.snapshot, self.observations.currentIndex().row()
        if 0 <= row_index < len(self._observations):
            observation, items = (
                self._observations[row_index],
                questions.list_items(snapshot, self._question),
            )
            pair = questions.get_existing_samples(snapshot, (observation.first, observation.second))
            self.show_pair(*sorted(pair, key=lambda sample: sample not in items))

    def _open_compare_view(self) -> None:
        item, other_sample = (chooser.current_sample for chooser in self.choosers)
        if item and other_sample:
            self._workspace.select_pair(item, other_sample)
        self._workspace.show_view("Compare")

    def _store_field(self, name: str, text: str) -> None:
        question = self._question

        def store_text(case: Case) -> None:
            # The other text box may have just created the record of this question.
            current_question = (
                question
                if question.id
                else questions.find_question(case.get_snapshot(), question.number) or question
            )
            edited = replace(current_question, **{name: text})  # type: ignore[arg-type]
            question_edits.update_question(case, current_question, edited)

        def on_stored(_: object) -> None:
            self._pending_fields.remove(name)
            self.show_question(self._question)

        def on_failed() -> None:
            self._pending_fields.remove(name)
            # Retain the text so that it can be corrected.
            self._text_boxes[name].setModified(True)

        self._pending_fields.append(name)
        self._workspace.submit_edit(store_text, on_stored, on_failed)
