"""Dialogs for a technical review: the reviewer, the review mode and the verdicts."""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QFrame, QLineEdit, QScrollArea, QWidget

from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import opinions, reviews
from workbench.core.casework.opinions import Opinion
from workbench.core.casework.reviews import BlindReview, Review, Verdict
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    create_column,
    create_combo_box,
    create_label,
    create_panel,
    create_row,
)
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import Workspace

_REVIEW_MODES = (
    "Form my own opinions first, without names, results or the examiner's opinions",
    "Read the examiner's opinions, and record my technical review",
)
_VERDICT_LABELS = ("I agree", "I do not agree")


@dataclass(frozen=True)
class ReviewerInput:
    """The values entered in `ReviewerDialog`."""

    name: str
    is_namesake: bool
    is_blind: bool


class ReviewerDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, snapshot: CaseSnapshot, name: str) -> None:
        message = (
            "A review is the reviewer's own action. The audit trail names them for it, it cannot "
            "be undone, and the report prints it."
        )
        super().__init__(parent, "Begin a technical review", message, "Begin")
        self.setMinimumWidth(560)
        self._snapshot = snapshot
        self._name_field = QLineEdit(name)
        self._name_field.setAccessibleName("Reviewer")
        self._name_field.setPlaceholderText("Your full name")
        self._namesake_checkbox = QCheckBox("I am not the examiner, though our names are alike")
        self._mode_combo = create_combo_box("Begin by", _REVIEW_MODES)
        self.form_layout.addRow("Reviewer", self._name_field)
        self.form_layout.addRow("", self._namesake_checkbox)
        self.form_layout.addRow("I will", self._mode_combo)
        self._name_field.textChanged.connect(self._on_name_changed)
        self._on_name_changed()

    def _on_name_changed(self) -> None:
        name = self._name_field.text()
        self.form_layout.setRowVisible(
            self._namesake_checkbox, bool(reviews.find_matching_examiner(self._snapshot, name))
        )
        if has_seen_opinions := reviews.has_seen_opinions(self._snapshot, name):
            self._mode_combo.setCurrentIndex(1)
        self._mode_combo.setEnabled(not has_seen_opinions)

    def read_input(self) -> ReviewerInput:
        is_namesake = self._namesake_checkbox.isChecked()
        name = reviews.validate_reviewer(
            self._snapshot, self._name_field.text(), is_namesake=is_namesake
        )
        return ReviewerInput(name, is_namesake, self._mode_combo.currentIndex() == 0)


class VerdictsDialog(ValidatedDialog):
    def __init__(
        self, parent: QWidget, snapshot: CaseSnapshot, reviewer: str, is_namesake: bool
    ) -> None:
        message = f"{reviewer}, state whether you agree with each of the examiner's opinions."
        super().__init__(parent, "Technical review", message, "Record the review")
        self.resize(760, 600)
        self._snapshot, self._reviewer, self._is_namesake = snapshot, reviewer, is_namesake
        self._verdict_fields: dict[int, tuple[QComboBox, QLineEdit]] = {}
        blind_review = reviews.find_unfinished_review(snapshot, reviewer)
        self._reviewer_opinions = (
            reviews.list_second_opinions(snapshot, blind_review.id) if blind_review else []
        )
        cards = map(self._create_opinion_card, opinions.list_active_opinions(snapshot))
        scroll_area = QScrollArea(widgetResizable=True)
        scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll_area.setWidget(create_panel(create_column(*cards, STRETCH)))
        self._remarks_field = TextBox("Remarks", "What you checked, and how", 3)
        self._remarks_field.setMaximumHeight(self._remarks_field.minimumHeight())
        self.form_layout.addRow(scroll_area)
        self.form_layout.addRow("Remarks", self._remarks_field)

    def _create_opinion_card(self, opinion: Opinion) -> QFrame:
        snapshot, number = self._snapshot, len(self._verdict_fields) + 1
        verdict_combo = create_combo_box(f"Agreement {number}", _VERDICT_LABELS)
        verdict_combo.setPlaceholderText("Agree or not")
        verdict_combo.setCurrentIndex(-1)
        remark_field = QLineEdit()
        remark_field.setAccessibleName(f"Remark {number}")
        remark_field.setPlaceholderText("A remark; needed if you do not agree")
        self._verdict_fields[opinion.id] = verdict_combo, remark_field
        stale_reason = opinions.get_opinion_stale_reason(snapshot, opinion)
        layout = create_column(
            create_label(f"Question {opinion.question}: {opinion.step.name}", "strong"),
            create_label(opinions.format_conclusion(snapshot, opinion), wrap=True),
            create_label(f"Basis: {opinion.basis} {opinion.explanation}", "quiet", wrap=True),
            *([create_label(stale_reason, "caution", wrap=True)] if stale_reason else []),
            *(
                create_label(
                    f"Your own: {opinions.format_conclusion(snapshot, reviewer_opinion)}",
                    "notice",
                    wrap=True,
                )
                for reviewer_opinion in self._reviewer_opinions
                if reviewer_opinion.overlaps(opinion)
            ),
            create_row(verdict_combo, (remark_field, 1)),
        )
        layout.setContentsMargins(10, 8, 10, 8)
        frame = QFrame()
        frame.setProperty("look", "card")
        frame.setLayout(layout)
        return frame

    def read_input(self) -> Review:
        verdicts = [
            Verdict(opinion_id, verdict_combo.currentIndex() == 0, remark_field.text())
            for opinion_id, (verdict_combo, remark_field) in self._verdict_fields.items()
            if verdict_combo.currentIndex() >= 0
        ]
        return reviews.build_review(
            self._snapshot,
            self._reviewer,
            verdicts,
            self._remarks_field.text(),
            is_namesake=self._is_namesake,
        )


def ask_review(parent: QWidget, workspace: Workspace) -> None:
    """Open the dialog for the next step of the review."""
    snapshot = workspace.snapshot
    if blind_review := reviews.get_active_blind_review(snapshot):
        _ask_end_blind_review(parent, workspace, blind_review)
        return
    pending_reviewers = [
        pending_review.reviewer for pending_review in reviews.list_unfinished_reviews(snapshot)
    ]
    current_user = [workspace.case.examiner] * reviews.can_start_blind_review(
        workspace.case, snapshot
    )
    dialog = ReviewerDialog(
        parent, snapshot, next(iter([*pending_reviewers[::-1], *current_user]), "")
    )
    if not dialog.exec_once():
        return
    reviewer = dialog.read_input()

    if reviewer.is_blind:
        workspace.submit_edit(
            lambda case: reviews.begin_blind_review(
                case, reviewer.name, is_namesake=reviewer.is_namesake
            ),
            lambda _: workspace.blind_review_started.emit(),
        )
    else:
        VerdictsDialog(parent, snapshot, reviewer.name, reviewer.is_namesake).exec_and_save(
            workspace, reviews.record_review
        )


def _ask_end_blind_review(parent: QWidget, workspace: Workspace, blind_review: BlindReview) -> None:
    def ask_verdicts(_: object) -> None:
        dialog = VerdictsDialog(
            parent, workspace.snapshot, blind_review.reviewer, blind_review.namesake
        )
        dialog.exec_and_save(workspace, reviews.record_review)

    opinion_count = len(reviews.list_second_opinions(workspace.snapshot, blind_review.id))
    message = (
        f"{blind_review.reviewer}, you have recorded {opinion_count or 'none'} of your own. Once "
        f"you have seen the "
        "examiner's opinions, yours cannot be added to or changed."
    )
    if prompts.ask_choice(parent, "See the examiner's opinions", message, ("Show them",)):
        workspace.submit_edit(
            lambda case: reviews.end_blind_review(case, blind_review), ask_verdicts
        )
