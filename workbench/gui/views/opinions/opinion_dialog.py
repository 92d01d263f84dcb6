"""Dialog for recording an examiner's or a reviewer's opinion."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import opinions, questions
from workbench.core.casework.checks import consistency
from workbench.core.casework.opinion_edits import build_opinion, require_no_overlap
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.question_kinds import ComparisonTarget
from workbench.core.casework.questions import Question
from workbench.core.casework.scales import ScaleStep, find_step_index
from workbench.core.errors import WorkbenchError
from workbench.gui.dialogs.question import (
    create_item_formatter,
    create_selection_presets,
    format_item_label,
    format_writer_label,
    get_representative_samples,
)
from workbench.gui.widgets.basic import create_combo_box, create_label
from workbench.gui.widgets.checklist import Checklist, create_equal_columns
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog

_INSTRUCTIONS = {
    ComparisonTarget.WRITERS: "It applies to each ticked item, for each ticked writer.",
    ComparisonTarget.EACH_OTHER: "Tick the items of one writer. To compare them with other items, "
    "tick "
    "those on the right.",
    ComparisonTarget.THE_REST: "The scale speaks of one writer: its lower steps mean another "
    "writer.",
    ComparisonTarget.NONE: "It applies to each ticked document.",
}
_MAX_PREVIEW_CHARS = 400


class OpinionDialog(ValidatedDialog):
    """Opinion editor with no preselected scale step, and writers sorted by name.

    `existing_opinions` are the opinions that the author has already recorded on the question.
    """

    def __init__(
        self,
        parent: QWidget,
        snapshot: CaseSnapshot,
        question: Question,
        existing_opinions: Sequence[Opinion],
        edited_opinion: Opinion | None,
    ) -> None:
        comparison_type = question.kind_spec.comparison_target
        prompt = (
            f"The opinion is yours: the program suggests none. {_INSTRUCTIONS[comparison_type]}"
        )
        super().__init__(parent, f"Opinion on question {question.number}", prompt, "Record")
        self.setMinimumWidth(760)
        self._snapshot, self._question, self._edited_opinion = snapshot, question, edited_opinion
        self._other_opinions = [
            opinion for opinion in existing_opinions if opinion != edited_opinion
        ]
        self._scale = questions.list_conclusions(snapshot, question)
        self._item_list: Checklist[Sample] = Checklist("Items")
        self._comparison_list: Checklist[Sample] = Checklist("Compared with")
        self._step_combo = create_combo_box("Opinion", (step.name for step in self._scale), 30)
        self._step_combo.setMaxVisibleItems(max(len(self._scale), 1))
        self._step_combo.setPlaceholderText("Choose a conclusion")
        self._step_combo.setCurrentIndex(-1)
        is_free_form = question.kind_spec.is_free_form
        conclusion = edited_opinion.step.name if edited_opinion and is_free_form else ""
        self._conclusion_edit = TextBox("Conclusion", "Your answer, in full", 3, conclusion)
        self._preview_label = create_label(style="quiet", wrap=True)
        self._preview_label.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        placeholder = "The observations that it rests on, and what limits it"
        self._basis_edit = TextBox(
            "Basis", placeholder, 5, edited_opinion.basis if edited_opinion else ""
        )
        placeholder = "Why the opinion stands all the same. The report prints this."
        self._explanation_edit = TextBox(
            "Explanation", placeholder, 2, edited_opinion.explanation if edited_opinion else ""
        )
        self._explanation_edit.setMaximumHeight(self._explanation_edit.minimumHeight())
        self.form_layout.addRow(self._create_sample_lists())
        self.form_layout.addRow("Opinion", self._step_combo)
        self.form_layout.addRow("It will read", self._preview_label)
        self.form_layout.addRow("Conclusion", self._conclusion_edit)
        for row_widget in (self._step_combo, self._preview_label):
            self.form_layout.setRowVisible(row_widget, not is_free_form)
        self.form_layout.setRowVisible(self._conclusion_edit, is_free_form)
        self.form_layout.addRow("Basis", self._basis_edit)
        self.form_layout.addRow("Explanation", self._explanation_edit)
        self.form_layout.setRowVisible(self._explanation_edit, bool(self._explanation_edit.text()))
        for signal in (
            self._item_list.changed,
            self._comparison_list.changed,
            self._step_combo.currentIndexChanged,
        ):
            signal.connect(self._show_conclusion)
        step_index = find_step_index(self._scale, edited_opinion.step) if edited_opinion else None
        if step_index is not None:
            self._step_combo.setCurrentIndex(step_index)

    def _create_sample_lists(self) -> QWidget:
        snapshot, question, edited_opinion = self._snapshot, self._question, self._edited_opinion
        items = questions.list_items(snapshot, question)
        self._item_list.set_records(items, create_item_formatter(snapshot, question.kind_spec))
        default_items = items if len(items) == question.kind_spec.min_item_count else []
        self._item_list.set_checked_records(
            questions.get_existing_samples(snapshot, edited_opinion.item_ids)
            if edited_opinion
            else default_items
        )
        list_panels = [
            self._item_list.create_titled_panel("Items", *create_selection_presets(items))
        ]
        checked_samples = (
            questions.get_existing_samples(snapshot, edited_opinion.known) if edited_opinion else []
        )
        if question.kind_spec.comparison_target == ComparisonTarget.WRITERS:
            writers = get_representative_samples(
                snapshot, questions.list_writers(snapshot, question)
            )
            self._comparison_list.set_records(writers, partial(format_writer_label, snapshot))
            checked_samples = get_representative_samples(
                snapshot, [sample.writer for sample in checked_samples if sample.writer]
            )
            self._comparison_list.set_checked_records(
                checked_samples or writers * (len(writers) == 1)
            )
            remaining_preset = (
                "Those with no opinion",
                partial(self._filter_writers_without_opinion, writers),
            )
            list_panels.append(
                self._comparison_list.create_titled_panel("Known writers", remaining_preset)
            )
        elif question.kind_spec.comparison_target == ComparisonTarget.EACH_OTHER:
            self._comparison_list.set_records(items, partial(format_item_label, snapshot))
            self._comparison_list.set_checked_records(checked_samples)
            complement_preset = (
                "The others",
                lambda: set(items) - set(self._item_list.checked_records),
            )
            list_panels.append(
                self._comparison_list.create_titled_panel(
                    "Compared with (optional)", complement_preset
                )
            )
        return create_equal_columns(*list_panels)

    def _filter_writers_without_opinion(self, writers: list[Sample]) -> list[Sample]:
        item_ids = {sample.id for sample in self._item_list.checked_records}
        related_opinions = (
            opinion for opinion in self._other_opinions if not item_ids.isdisjoint(opinion.item_ids)
        )
        covered_writers = {
            name
            for opinion in related_opinions
            for name in opinions.list_opinion_writers(self._snapshot, opinion)
        }
        return [sample for sample in writers if sample.writer not in covered_writers]

    def _build_opinion(self, basis: str, explanation: str = "") -> Opinion:
        index = self._step_combo.currentIndex()
        step = self._scale[index] if index >= 0 else None
        if self._question.kind_spec.is_free_form:
            step = ScaleStep(self._conclusion_edit.text())
        sample_sets = self._item_list.checked_records, self._comparison_list.checked_records
        return build_opinion(self._snapshot, self._question, *sample_sets, step, basis, explanation)

    def _show_conclusion(self) -> None:
        try:
            preview_text = opinions.format_conclusion(
                self._snapshot, self._build_opinion("Not stated yet.")
            )
        except WorkbenchError as error:
            preview_text = str(error) if self._step_combo.currentIndex() >= 0 else ""
        self._preview_label.setText(
            preview_text[:_MAX_PREVIEW_CHARS] + "…" * (len(preview_text) > _MAX_PREVIEW_CHARS)
        )

    def read_input(self) -> Opinion:
        snapshot, opinion = self._snapshot, self._build_opinion(self._basis_edit.text())
        require_no_overlap(snapshot, opinion, self._other_opinions, None)
        # Consistency warnings would reveal the examiner's opinions to a blind reviewer.
        if not snapshot.visibility.can_see_opinions or not (
            inconsistencies := consistency.check_new_opinion(
                snapshot, opinion, self._edited_opinion
            )
        ):
            return opinion
        self.form_layout.setRowVisible(self._explanation_edit, True)
        if not self._explanation_edit.text():
            self._explanation_edit.setFocus()
            raise WorkbenchError(
                f"{' '.join(inconsistencies[:3])} Reconsider it, or give an explanation."
            )
        return self._build_opinion(self._basis_edit.text(), self._explanation_edit.text())
