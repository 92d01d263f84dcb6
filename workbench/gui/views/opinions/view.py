"""The Opinions view: one question, its opinions and reviews, and the evidence."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import opinions, question_edits, questions, reviews
from workbench.core.casework.checks.completeness import find_outstanding_items
from workbench.core.casework.checks.consistency import Remedy
from workbench.core.casework.opinion_edits import record_opinion, withdraw_opinion
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.questions import Question
from workbench.gui import theme
from workbench.gui.dialogs.blind_mode import ask_end_blind_mode
from workbench.gui.dialogs.question import ask_question, run_automated_comparisons
from workbench.gui.dialogs.review import ask_review
from workbench.gui.views.opinions.evidence import EvidencePanel
from workbench.gui.views.opinions.opinion_dialog import OpinionDialog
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
    create_text_pane,
    create_tool_button,
    escape_tooltip,
)
from workbench.gui.workspace import Workspace

_MAX_DISPLAY_CHARS = 240


def _truncate_text(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _MAX_DISPLAY_CHARS else f"{text[:_MAX_DISPLAY_CHARS]}…"


def _summarize_status(
    case: Case, snapshot: CaseSnapshot, question: Question
) -> tuple[list[str], list[str]]:
    """Return the outstanding items of the opinions, and review summaries, newest first."""
    if not snapshot.visibility.can_see_opinions:
        return [], []
    outstanding_items = find_outstanding_items(case, snapshot).question_items[question.number]
    question_opinions, review_summaries = opinions.list_question_opinions(snapshot, question), []
    for review in reversed(snapshot.get_records(reviews.Review)):
        lines = [reviews.format_review(case, snapshot, review), review.remarks]
        for opinion in question_opinions:
            if (verdict := reviews.get_verdict(review, opinion)) and (
                verdict.remark or not verdict.agrees
            ):
                verdict_text = "Agrees" if verdict.agrees else "Does not agree"
                lines.append(
                    f"{verdict_text} on {opinions.format_compared_samples(snapshot, opinion)}. "
                    f"{verdict.remark}"
                )
        lines += [
            f"Their own: {opinions.format_conclusion(snapshot, opinion)}"
            for opinion in reviews.list_reviewer_opinions(snapshot, review)
            if opinion.question == question.number
        ]
        review_summaries.append("\n".join(filter(None, lines)))
    return [
        outstanding_item.message
        for outstanding_item in outstanding_items
        if outstanding_item.remedy == Remedy.OPINION and question_opinions
    ], review_summaries


class OpinionsView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._opinions: Sequence[Opinion] = ()
        self._synced_opinion: Opinion | None = None
        self._record_action = self.add_menu_action(
            "Record an &opinion…", lambda: self._edit_opinion(None)
        )
        self._change_action = self.add_menu_action(
            "&Change the opinion…", lambda: self._edit_opinion(self._selected_opinion)
        )
        self._withdraw_action = self.add_menu_action(
            "&Withdraw the opinion", self._withdraw_opinion
        )
        self._review_action = self.add_menu_action("Re&view…", partial(ask_review, self, workspace))
        self.add_menu_separator()
        self._question_actions = [
            self.add_menu_action(
                "&Edit the question…",
                lambda: ask_question(self, workspace, self.question),
                icon="pencil-outline",
            ),
            self.add_menu_action(
                "&Add a question…", partial(ask_question, self, workspace), icon="plus"
            ),
            self.add_menu_action(
                "Re&move the question", self._remove_question, icon="delete-outline"
            ),
        ]
        self.add_menu_separator()
        self._run_action = self.add_menu_action(
            "&Run the program's comparison",
            lambda: run_automated_comparisons(self, workspace, self.question),
            "F5",
        )
        self._reveal_action = self.add_menu_action(
            "Reveal &names and results…", partial(ask_end_blind_mode, self, workspace)
        )
        self.chooser = create_combo_box("Question", min_characters=20)
        self._propositions_label = create_label(style="quiet", wrap=True)
        self._question_label = create_label(style="strong", wrap=True)
        self._notice_label = create_label(style="notice", wrap=True)
        self._heading_label = create_label(style="heading")
        self.opinion_list = QListWidget()
        self.opinion_list.setAccessibleName("Opinions")
        self.opinion_list.setWordWrap(True)
        self.opinion_list.setSpacing(3)
        self.opinion_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.opinion_list.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.opinion_list.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.opinion_list.setProperty("look", "calm")
        self.warnings = WarningsLabel()
        self.reviews = create_text_pane("Reviews")
        self._review_button = create_button(self._review_action)
        self._change_button = create_button(self._change_action)
        self.evidence = EvidencePanel(workspace, self._run_action, self._reveal_action)

        self.chooser.activated.connect(self._select_question)
        self.opinion_list.currentRowChanged.connect(self._update_actions)
        self.opinion_list.itemClicked.connect(self._show_opinion_samples)
        self.opinion_list.currentRowChanged.connect(self._on_current_row_changed)
        self.opinion_list.itemDoubleClicked.connect(self._change_action.trigger)
        left_layout = create_column(
            create_row((self.chooser, 1), *map(create_tool_button, self._question_actions)),
            self._question_label,
            self._propositions_label,
            self._notice_label,
            self._heading_label,
            (self.opinion_list, 5),
            self.warnings,
            create_row(
                create_button(self._record_action, is_primary=True),
                self._change_button,
                create_button(self._withdraw_action, "Withdraw"),
            ),
            create_row(create_label("Technical review", "heading"), STRETCH, self._review_button),
            (self.reviews, 2),
        )
        left_layout.insertSpacing(8, 8)
        self.set_body(
            create_column(create_splitter("opinions", (left_layout, 430), (self.evidence, 780)))
        )
        self.show_body()

    @property
    def question(self) -> Question:
        snapshot = self.workspace.snapshot
        selected_question = questions.find_question(snapshot, self.workspace.question_number)
        return selected_question or questions.list_questions(snapshot)[0]

    @property
    def _selected_opinion(self) -> Opinion | None:
        index = self.opinion_list.currentRow()
        return self._opinions[index] if 0 <= index < len(self._opinions) else None

    def refresh(self) -> None:
        case, snapshot, question = self.workspace.case, self.workspace.snapshot, self.question
        case_questions = questions.list_questions(snapshot)
        self.chooser.clear()
        self.chooser.addItems(
            [f"Question {option.number}: {option.kind_spec.title}" for option in case_questions]
        )
        self.chooser.setCurrentIndex(case_questions.index(question))
        self._question_label.setText(_truncate_text(questions.format_question(snapshot, question)))
        first_proposition, second_proposition = map(
            _truncate_text, questions.format_propositions(snapshot, question)
        )
        self._propositions_label.setText(f"Either: {first_proposition}\nOr: {second_proposition}")
        self._propositions_label.setVisible(bool(first_proposition))
        self.evidence.show_question(question)
        blind_review = reviews.get_active_blind_review(snapshot)
        self._notice_label.setVisible(blind_review is not None)
        self._heading_label.setText("Your own opinions" if blind_review else "Opinions")
        self._review_button.setText("See the examiner's opinions…" if blind_review else "Review…")
        if blind_review:
            self._notice_label.setText(
                f"{blind_review.reviewer} is reviewing, and the examiner's opinions are hidden. "
                f"Examine "
                "the writing in any view, and record your own opinion on each question."
            )
            reviewer_opinions = reviews.list_second_opinions(snapshot, blind_review.id)
            self._show_opinions(
                [opinion for opinion in reviewer_opinions if opinion.question == question.number]
            )
            self._show_status(([], []))
        else:
            self._show_opinions(opinions.list_question_opinions(snapshot, question))
        self.workspace.jobs.submit_load(
            self, lambda _: _summarize_status(case, snapshot, question), self._show_status
        )

    def _show_opinions(self, question_opinions: Sequence[Opinion]) -> None:
        snapshot, previous_opinion = self.workspace.snapshot, self._selected_opinion
        self._opinions = ()
        self.opinion_list.clear()
        for opinion in question_opinions:
            stale_reason = opinions.get_opinion_stale_reason(snapshot, opinion)
            icon = (
                theme.get_icon("alert", is_warning=True)
                if stale_reason
                else theme.get_icon("check-circle")
            )
            conclusion = (
                f"{opinions.format_compared_samples(snapshot, opinion)}. {stale_reason}"
                if stale_reason
                else opinions.format_conclusion(snapshot, opinion)
            )
            lines = (
                *([] if opinion.kind_spec.is_free_form else [opinion.step.name]),
                _truncate_text(conclusion),
                f"Basis: {_truncate_text(opinion.basis)}",
            )
            item = QListWidgetItem(icon, "\n".join(lines), self.opinion_list)
            item.setToolTip(escape_tooltip(f"Basis: {opinion.basis}"))
        if not question_opinions:
            QListWidgetItem("None is recorded yet.", self.opinion_list).setFlags(
                Qt.ItemFlag.NoItemFlags
            )
        self._opinions = question_opinions
        self.opinion_list.setCurrentRow(
            question_opinions.index(previous_opinion)
            if previous_opinion in question_opinions
            else 0
            if question_opinions
            else -1
        )
        self._update_actions()

    def _show_status(self, status: tuple[list[str], list[str]]) -> None:
        self.warnings.show_warnings(
            [_truncate_text(outstanding_item) for outstanding_item in status[0]]
        )
        blind_review = reviews.get_active_blind_review(self.workspace.snapshot)
        empty_message = "" if blind_review else "Nobody has reviewed the opinions yet."
        self.reviews.setPlainText("\n\n".join(status[1]) or empty_message)

    def _update_actions(self) -> None:
        snapshot, question = self.workspace.snapshot, self.question
        is_writable, is_blind_review = (
            not self.workspace.case.read_only,
            not snapshot.visibility.can_see_opinions,
        )
        is_ready = questions.is_ready(snapshot, question)
        self._record_action.setEnabled(is_writable and is_ready)
        self._run_action.setEnabled(
            is_writable
            and is_ready
            and snapshot.visibility.can_see_results
            and not question.kind_spec.concerns_documents
        )
        self._reveal_action.setEnabled(is_writable and snapshot.visibility.can_reveal)
        self._change_action.setEnabled(
            is_writable and is_ready and self._selected_opinion is not None
        )
        stale_reason = self._selected_opinion and opinions.get_opinion_stale_reason(
            snapshot, self._selected_opinion
        )
        self._change_button.setText("Record again…" if stale_reason else "Change…")
        self._withdraw_action.setEnabled(
            is_writable and self._selected_opinion is not None and not is_blind_review
        )
        self._review_action.setEnabled(
            is_writable and (is_blind_review or bool(snapshot.get_records(Opinion)))
        )
        for question_action in self._question_actions:
            question_action.setEnabled(is_writable and not is_blind_review)
        if not (question.id or questions.is_explicit(question)):
            self._question_actions[-1].setEnabled(False)

    def _select_question(self, index: int) -> None:
        self.workspace.question_number = questions.list_questions(self.workspace.snapshot)[
            index
        ].number
        self.refresh()

    def _on_current_row_changed(self) -> None:
        """Display the opinion's samples, unless a refresh reselected the same opinion."""
        if self._selected_opinion and self._selected_opinion != self._synced_opinion:
            self._synced_opinion = self._selected_opinion
            self._show_opinion_samples()

    def _show_opinion_samples(self) -> None:
        if (opinion := self._selected_opinion) and not opinion.kind_spec.concerns_documents:
            sample_ids = opinion.sample, *(opinion.known or opinion.more_samples)[:1]
            self.evidence.show_pair(*map(self.workspace.snapshot.samples.get, sample_ids))

    def _edit_opinion(self, edited_opinion: Opinion | None) -> None:
        snapshot = self.workspace.snapshot
        blind_review = reviews.get_active_blind_review(snapshot)
        store_opinion = reviews.record_second_opinion if blind_review else record_opinion
        dialog = OpinionDialog(self, snapshot, self.question, self._opinions, edited_opinion)
        dialog.exec_and_save(
            self.workspace,
            lambda case, opinion: store_opinion(case, snapshot, opinion, edited_opinion),
        )

    def _withdraw_opinion(self) -> None:
        snapshot = self.workspace.snapshot
        if opinion := self._selected_opinion:
            self.workspace.submit_edit(lambda case: withdraw_opinion(case, snapshot, opinion))

    def _remove_question(self) -> None:
        question = self.question
        status_message = f"Removed question {question.number}. Edit ▸ Undo brings it back."
        self.workspace.submit_edit(
            lambda case: question_edits.remove_question(case, question),
            lambda _: self.workspace.status_message_posted.emit(status_message),
        )
