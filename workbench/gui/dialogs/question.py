"""The dialog for a question's kind, items, comparison samples and propositions."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QCheckBox, QWidget

from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import evidence, opinions, question_edits, questions
from workbench.core.casework.question_kinds import QUESTION_KINDS, ComparisonTarget, QuestionKind
from workbench.core.casework.questions import TEXT_FIELD_LABELS, Question
from workbench.core.vocabulary import Role
from workbench.gui.dialogs.blind_mode import run_unless_blind
from workbench.gui.widgets.basic import create_column, create_combo_box, create_panel
from workbench.gui.widgets.checklist import Checklist, create_equal_columns
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import Workspace

_TEXT_FIELDS = ("question", "first_proposition", "second_proposition")
_DEFAULT_COMPARISON_LABELS = {
    ComparisonTarget.WRITERS: "Every writer, now and later",
    ComparisonTarget.THE_REST: "The rest of each entry's document",
}
_FREE_FORM_PLACEHOLDERS = ("The question, in full", "Optional", "Optional")
# More buttons do not fit above the list.
_MAX_SERIES_BUTTONS = 3


def format_item_label(snapshot: CaseSnapshot, sample: Sample) -> str:
    """Return the checklist label of `sample`: its exhibit label, series and file name."""
    series = f"series {sample.series}" if sample.series else ""
    document = snapshot.documents[sample.document]
    return " · ".join(
        filter(None, (snapshot.get_label(sample), series, snapshot.get_file_display_name(document)))
    )


def format_document_label(snapshot: CaseSnapshot, sample: Sample) -> str:
    """Return the exhibit label and file name of `sample`'s document."""
    document = snapshot.documents[sample.document]
    return f"{document.exhibit} · {snapshot.get_file_display_name(document)}"


def create_item_formatter(
    snapshot: CaseSnapshot, kind_spec: QuestionKind
) -> Callable[[Sample], str]:
    """Return the function that labels the items of a question of `kind_spec` in a checklist."""
    formatter = format_document_label if kind_spec.concerns_documents else format_item_label
    return partial(formatter, snapshot)


def create_selection_presets(samples: list[Sample]) -> list[tuple[str, Callable[[], list[Sample]]]]:
    """Return (button text, sample getter) presets for the first few series and for "All"."""
    samples_by_series = defaultdict(list)
    for sample in samples:
        if sample.series:
            samples_by_series[sample.series].append(sample)
    presets = [
        (name[:12].replace("&", "&&"), series_samples.copy)
        for name, series_samples in samples_by_series.items()
    ]
    return [*presets[:_MAX_SERIES_BUTTONS], ("All", samples.copy)]


def get_representative_samples(snapshot: CaseSnapshot, writers: list[str]) -> list[Sample]:
    """Return the first sample of each of `writers`, to represent the writer in a checklist."""
    return [snapshot.writers[writer][0] for writer in writers]


def format_writer_label(snapshot: CaseSnapshot, sample: Sample) -> str:
    return opinions.format_writer_with_exhibits(snapshot, sample.writer or "")


class QuestionDialog(ValidatedDialog):
    def __init__(
        self, parent: QWidget, snapshot: CaseSnapshot, existing_question: Question | None
    ) -> None:
        title = f"Question {existing_question.number}" if existing_question else "A new question"
        message = "Wording that you leave empty follows the items, as it is shown in grey."
        super().__init__(parent, title, message, "Save")
        self.setMinimumWidth(780)
        self._snapshot, self._initial_question = snapshot, existing_question or Question()
        initial_question = self._initial_question
        self._kind_combo = create_combo_box(
            "Kind of question", (kind.title for kind in QUESTION_KINDS.values())
        )
        self._kind_combo.setCurrentIndex(list(QUESTION_KINDS).index(initial_question.kind))
        self._text_fields = {
            name: TextBox(TEXT_FIELD_LABELS[name], "", 2, getattr(initial_question, name))
            for name in _TEXT_FIELDS
        }
        self._item_list: Checklist[Sample] = Checklist("Items")
        self._comparison_list: Checklist[Sample] = Checklist("Compared with")
        self._all_items_checkbox = QCheckBox("All that fit the question, now and later")
        self._default_comparison_checkbox = QCheckBox()
        self._default_comparison_checkbox.setAccessibleName("The default comparison samples")
        self._all_items_checkbox.setChecked(initial_question.picked is None)
        self._default_comparison_checkbox.setChecked(initial_question.picked_against is None)
        questioned = questions.sort_samples(snapshot, snapshot.get_samples_by_role(Role.QUESTIONED))
        item_column = create_column(
            self._item_list.create_titled_panel("Items", *create_selection_presets(questioned)),
            self._all_items_checkbox,
        )
        self._comparison_panel = create_panel(
            create_column(
                self._comparison_list.create_titled_panel("Compared with"),
                self._default_comparison_checkbox,
            )
        )
        self.form_layout.addRow("Kind of question", self._kind_combo)
        self.form_layout.addRow(
            create_equal_columns(create_panel(item_column), self._comparison_panel)
        )
        for name, text_field in self._text_fields.items():
            text_field.setMaximumHeight(text_field.minimumHeight())
            self.form_layout.addRow(TEXT_FIELD_LABELS[name], text_field)

        self._is_updating = False
        self._populate_item_list(questions.list_items(snapshot, initial_question))
        self._populate_comparison_list()
        self._kind_combo.currentIndexChanged.connect(self._on_kind_changed)
        for checklist, default_checkbox in (
            (self._item_list, self._all_items_checkbox),
            (self._comparison_list, self._default_comparison_checkbox),
        ):
            checklist.changed.connect(partial(self._on_manual_selection, default_checkbox))
            default_checkbox.clicked.connect(self._update_defaults)

    @property
    def _kind_spec(self) -> QuestionKind:
        return list(QUESTION_KINDS.values())[self._kind_combo.currentIndex()]

    def read_input(self) -> Question:
        return question_edits.validate_question(self._read_question())

    def _read_question(self) -> Question:
        kind = self._kind_spec
        comparison_samples = self._comparison_list.checked_records
        if kind.comparison_target == ComparisonTarget.WRITERS:
            comparison_samples = [
                sample
                for representative in comparison_samples
                for sample in self._snapshot.writers[representative.writer or ""]
            ]
        uses_default = (
            self._default_comparison_checkbox.isChecked()
            or kind.comparison_target not in _DEFAULT_COMPARISON_LABELS
        )
        return replace(
            self._initial_question,
            kind=kind.key,
            picked=None
            if self._all_items_checkbox.isChecked()
            else tuple(sample.id for sample in self._item_list.checked_records),
            picked_against=None
            if uses_default
            else tuple(sample.id for sample in comparison_samples),
            **{name: text_field.text() for name, text_field in self._text_fields.items()},  # type: ignore[arg-type]
        )

    def _on_kind_changed(self) -> None:
        self._default_comparison_checkbox.setChecked(True)
        self._populate_item_list(self._item_list.checked_records)
        self._populate_comparison_list()

    def _populate_item_list(self, checked_samples: list[Sample]) -> None:
        snapshot, kind_spec = self._snapshot, self._kind_spec
        self._item_list.set_records(
            questions.list_selectable_items(snapshot, kind_spec),
            create_item_formatter(snapshot, kind_spec),
        )
        selection = Question(
            kind=kind_spec.key, picked=tuple(sample.id for sample in checked_samples)
        )
        self._is_updating = True
        self._item_list.set_checked_records(questions.list_items(snapshot, selection))

    def _populate_comparison_list(self) -> None:
        snapshot, against = self._snapshot, self._kind_spec.comparison_target
        self._comparison_panel.setVisible(against in _DEFAULT_COMPARISON_LABELS)
        self._default_comparison_checkbox.setText(_DEFAULT_COMPARISON_LABELS.get(against, ""))
        if against == ComparisonTarget.WRITERS:
            writers = list(snapshot.writers_by_display_name.values())
            self._comparison_list.set_records(
                get_representative_samples(snapshot, writers),
                partial(format_writer_label, snapshot),
            )
        else:
            self._comparison_list.set_records(
                snapshot.get_sorted_samples(), partial(format_item_label, snapshot)
            )
        self._is_updating = True
        self._comparison_list.set_checked_records(
            questions.list_reference_samples(snapshot, self._initial_question)
        )
        self._update_defaults()

    def _on_manual_selection(self, default_checkbox: QCheckBox) -> None:
        if not self._is_updating:
            default_checkbox.setChecked(False)
            self._update_defaults()

    def _update_defaults(self) -> None:
        """Check the samples implied by the default checkboxes, and update the placeholder texts."""
        snapshot, question = self._snapshot, self._read_question()
        self._is_updating = True
        if question.picked is None:
            self._item_list.set_checked_records(questions.list_items(snapshot, question))
        if question.picked_against is None:
            self._comparison_list.set_checked_records(
                questions.list_reference_samples(snapshot, question)
            )
        self._is_updating = False
        unworded_question = replace(
            question, question="", first_proposition="", second_proposition=""
        )
        placeholders = (
            questions.format_question(snapshot, unworded_question),
            *questions.format_propositions(snapshot, unworded_question),
        )
        if question.kind_spec.is_free_form:
            placeholders = _FREE_FORM_PLACEHOLDERS
        for text_field, placeholder in zip(self._text_fields.values(), placeholders, strict=True):
            text_field.setPlaceholderText(placeholder)
            text_field.viewport().update()


def ask_question(
    parent: QWidget, workspace: Workspace, existing_question: Question | None = None
) -> None:
    """Edit `existing_question`, or add a new question and make it the current one."""

    def select_question(question: Question) -> None:
        workspace.question_number = question.number
        workspace.selection_changed.emit()

    dialog = QuestionDialog(parent, workspace.snapshot, existing_question)
    if existing_question:
        dialog.exec_and_save(
            workspace,
            lambda case, edited_question: question_edits.update_question(
                case, existing_question, edited_question
            ),
        )
    else:
        dialog.exec_and_save(workspace, question_edits.add_question, select_question)


def run_automated_comparisons(
    parent: QWidget, workspace: Workspace, *selected_questions: Question
) -> None:
    """Run the automated comparisons for `selected_questions` in a background job."""
    task = partial(evidence.run_automated_analyses, workspace.case, selected_questions)
    run_unless_blind(parent, workspace, lambda: workspace.submit_task("Comparing", task))
