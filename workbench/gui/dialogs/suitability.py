"""The dialog in which the examiner assesses samples, beside their pages and findings."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QFormLayout, QListWidget, QWidget

from workbench.core.case.records import Sample
from workbench.core.casework.checks.disclosures import strip_advice
from workbench.core.casework.notes import suitability
from workbench.core.casework.notes.suitability import Criterion, Rating, Suitability
from workbench.core.errors import WorkbenchError
from workbench.core.examination.annotations import validate_note
from workbench.core.utils.text import format_count
from workbench.gui.widgets.basic import (
    ElidedLabel,
    create_column,
    create_combo_box,
    create_label,
    create_row,
    create_text_pane,
)
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import BannerMessage, Workspace

_MESSAGE = (
    "Select several samples to assess them together. Any answer but Yes is a limitation, which "
    "the report prints with your note."
)
_RATING_OPTIONS = (None, *Rating)
_MIXED_VALUES_PLACEHOLDER = "various"


class SuitabilityDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, workspace: Workspace, samples: Sequence[Sample]) -> None:
        super().__init__(parent, "Suitability for comparison", _MESSAGE, "Save")
        self._workspace, self._samples = workspace, samples
        self.snapshot = workspace.snapshot
        stored = suitability.get_suitabilities(self.snapshot)
        self._initial = [stored.get(sample.id, Suitability()) for sample in samples]
        self._drafts = list(self._initial)
        self._sample_list = QListWidget()
        self._sample_list.setUniformItemSizes(True)
        self._sample_list.setAccessibleName("Samples")
        self._sample_list.setProperty("look", "calm")
        self._sample_list.setSelectionMode(QListWidget.SelectionMode.ExtendedSelection)
        self._sample_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._sample_list.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._sample_list.addItems([self._format_row(row) for row in range(len(samples))])
        self._pane = SamplePane(workspace, "The sample’s page")
        self._findings_pane = create_text_pane("The program’s findings")
        self._selection_label = ElidedLabel("strong")
        self._combos = {
            criterion: create_combo_box(
                criterion.capitalize(),
                ((rating or "not assessed").capitalize() for rating in _RATING_OPTIONS),
            )
            for criterion in Criterion
        }
        self._note_box = TextBox("Note")
        self._create_layout()
        self._sample_list.itemSelectionChanged.connect(self._show_selection)
        self._note_box.textChanged.connect(self._set_note)
        workspace.checks_updated.connect(self._show_findings)
        self.finished.connect(lambda: workspace.jobs.cancel_load(self._pane))
        self.accept_button.setEnabled(not workspace.case.read_only)
        selected_sample = workspace.selected_sample
        self._sample_list.setCurrentRow(
            samples.index(selected_sample) if selected_sample in samples else 0
        )
        self.resize(parent.window().size() * 0.9)

    def _create_layout(self) -> None:
        form = QFormLayout()
        for criterion, combo in self._combos.items():
            combo.setPlaceholderText(_MIXED_VALUES_PLACEHOLDER)
            combo.setToolTip(f"{criterion.definition.capitalize()}.")
            combo.activated.connect(partial(self._set_rating, criterion))
            form.addRow(criterion.capitalize(), combo)
        assessment_column = create_column(
            self._selection_label,
            form,
            (self._note_box, 1),
            create_label("Stated facts and the program’s findings", "strong"),
            (self._findings_pane, 2),
        )
        body = create_row((self._sample_list, 5), (self._pane, 12), (assessment_column, 7))
        body.setSpacing(12)
        self.layout().insertLayout(1, body, 1)  # type: ignore[union-attr]
        previous_widget: QWidget = self._sample_list
        for widget in (*self._combos.values(), self._note_box, self.accept_button):
            self.setTabOrder(previous_widget, widget)
            previous_widget = widget
        self._sample_list.setFocus()

    def read_input(self) -> dict[int, Suitability]:
        """Return the changed assessments by sample id."""
        changes = {}
        for sample, initial, draft in zip(self._samples, self._initial, self._drafts, strict=True):
            try:
                validate_note(draft.note)
            except WorkbenchError as error:
                raise WorkbenchError(f"{self.snapshot.get_label(sample)}: {error}") from error
            if draft != initial:
                changes[sample.id] = draft
        return changes

    def has_unsaved_input(self) -> bool:
        return self._drafts != self._initial

    @property
    def _selected_rows(self) -> list[int]:
        return [index.row() for index in self._sample_list.selectedIndexes()]

    def _format_row(self, row: int) -> str:
        sample = self._samples[row]
        writer_name = self.snapshot.get_writer_display_name(sample.writer)
        parts = self.snapshot.get_label(sample), writer_name, self._drafts[row].status
        return " · ".join(filter(None, parts))

    def _show_selection(self) -> None:
        rows = self._selected_rows
        drafts = [self._drafts[row] for row in rows]
        for criterion, combo in self._combos.items():
            ratings = {draft.ratings.get(criterion) for draft in drafts}
            combo.setCurrentIndex(_RATING_OPTIONS.index(ratings.pop()) if len(ratings) == 1 else -1)
            combo.setEnabled(bool(rows))
        notes = {draft.note for draft in drafts}
        with QSignalBlocker(self._note_box):
            self._note_box.setPlainText(next(iter(notes)) if len(notes) == 1 else "")
        # One keystroke would overwrite several different notes.
        self._note_box.setEnabled(len(notes) == 1)
        self._note_box.setPlaceholderText(
            "The selected samples have different notes." if len(notes) > 1 else "Note"
        )
        sample = self._samples[self._sample_list.currentRow()]
        self._selection_label.setText(
            f"Assessment of {self.snapshot.get_label(self._samples[rows[0]])}"
            if len(rows) == 1
            else f"Assessment of {format_count(len(rows), 'sample')}"
        )
        self._pane.show_sample(self._workspace.snapshot.samples.get(sample.id))
        self._show_findings()

    def _show_findings(self) -> None:
        sample = self._samples[self._sample_list.currentRow()]
        summary = self._workspace.get_document_summary(sample)
        warnings = [f"⚠ {strip_advice(text)}" for text in self._workspace.get_warnings(sample)]
        self._findings_pane.setPlainText(
            "\n\n".join((*suitability.describe_sample(self.snapshot, sample, summary), *warnings))
        )

    def _set_rating(self, criterion: Criterion, option_index: int) -> None:
        for row in self._selected_rows:
            ratings = {**self._drafts[row].ratings, criterion: _RATING_OPTIONS[option_index]}
            stated_ratings = {key: rating for key, rating in ratings.items() if rating}
            self._set_draft(row, replace(self._drafts[row], ratings=stated_ratings))

    def _set_note(self) -> None:
        for row in self._selected_rows:
            self._set_draft(row, replace(self._drafts[row], note=self._note_box.text()))

    def _set_draft(self, row: int, draft: Suitability) -> None:
        self._drafts[row] = draft
        self._sample_list.item(row).setText(self._format_row(row))


def ask_suitability(
    parent: QWidget, workspace: Workspace, samples: Sequence[Sample] | None = None
) -> None:
    """Let the examiner assess `samples`, by default all of the case's."""
    if not (samples := samples or workspace.sorted_samples):
        workspace.banner_message_posted.emit(BannerMessage("There is no writing to assess yet."))
        return
    dialog = SuitabilityDialog(parent, workspace, samples)
    snapshot = dialog.snapshot
    dialog.exec_and_save(
        workspace, lambda case, changes: suitability.save_suitabilities(case, snapshot, changes)
    )
