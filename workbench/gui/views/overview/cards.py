"""Status cards for each question and for the case: conclusions, findings, outstanding items."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea, QToolButton

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import opinions, questions, reviews
from workbench.core.casework.checks.completeness import OutstandingItem, find_outstanding_items
from workbench.core.casework.checks.consistency import Remedy
from workbench.core.casework.checks.disclosures import Disclosure
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.casework.notes import suitability
from workbench.core.report.context import ReportContext, ReportOptions
from workbench.core.report.sections.amendment import describe_changes
from workbench.gui import theme
from workbench.gui.widgets.basic import (
    STRETCH,
    create_column,
    create_label,
    create_panel,
    create_row,
)

# A taller card would push the next question out of the viewport.
_MAX_LINES = 6
_MAX_LINE_CHARS = 300
_REMEDY_LABELS = {
    Remedy.DETAILS: "Fill in…",
    Remedy.LABORATORY: "Fill in…",
    Remedy.QUESTION: "State it…",
    Remedy.NEW_QUESTION: "Add a question…",
    Remedy.QUESTIONED: "Add questioned…",
    Remedy.KNOWN: "Add known…",
    Remedy.REGION: "Mark the entry",
    Remedy.SIGNATURES: "Find signatures…",
    Remedy.SUITABILITY: "Assess…",
    Remedy.EXEMPLARS: "Exemplars…",
    Remedy.OBSERVATIONS: "Compare",
    Remedy.RESULTS: "Run again",
    Remedy.OPINION: "Opinions",
    Remedy.REVIEW: "Review…",
    Remedy.EXHIBITS: "Register",
    Remedy.REVEAL: "Reveal…",
    Remedy.REPORT: "Report",
}


@dataclass(frozen=True)
class QuestionCard:
    question_number: int | None
    """None for the card of the case itself."""
    caption: str
    question_text: str
    conclusions: Sequence[str]
    outstanding_items: Sequence[OutstandingItem]
    are_opinions_hidden: bool = False
    """Whether the card omits the question's opinions."""
    findings: Sequence[Disclosure] = ()
    """The quality checks' findings on the writing that the question compares."""
    suitability_status: str = ""
    limitations: Sequence[str] = ()
    """The unmet criteria of the examiner's suitability assessments."""


class QuestionCardList(QScrollArea):
    """Scrollable list of cards; a link calls `on_remedy(remedy, question_number)`."""

    def __init__(
        self,
        on_remedy: Callable[[Remedy, int | None], object],
        on_show_finding: Callable[[Disclosure], object],
    ) -> None:
        super().__init__(widgetResizable=True)
        self.setAccessibleName("Questions")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._on_remedy, self._on_show_finding = on_remedy, on_show_finding
        self.cards: Sequence[QuestionCard] = ()

    def show_cards(self, cards: Sequence[QuestionCard]) -> None:
        if cards == self.cards:
            return
        self.cards, scroll_position = cards, self.verticalScrollBar().value()
        if old_widget := self.takeWidget():
            # Deferred, because a button's slot may still be running a modal dialog.
            old_widget.deleteLater()
        self.setWidget(create_panel(create_column(*map(self._create_card_frame, cards), STRETCH)))
        self.verticalScrollBar().setValue(scroll_position)

    def _create_card_frame(self, card: QuestionCard) -> QFrame:
        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        grid.setVerticalSpacing(2)
        for conclusion in _truncate_lines(card.conclusions):
            self._add_line(grid, "check-circle-outline", conclusion)
        if card.suitability_status:
            link = self._create_remedy_link(Remedy.SUITABILITY, card)
            self._add_line(grid, "clipboard-text-outline", card.suitability_status, link)
        for limitation in card.limitations[:_MAX_LINES]:
            link = self._create_remedy_link(Remedy.EXEMPLARS, card)
            self._add_line(grid, "alert-outline", limitation, link)
        if omitted_count := len(card.limitations[_MAX_LINES:]):
            self._add_line(grid, "dots-horizontal", f"And {omitted_count:,} more limitations.")
        for finding in card.findings[:_MAX_LINES]:
            link = self._create_link("Show", partial(self._on_show_finding, finding))
            self._add_line(grid, "alert-outline", finding.message, link)
        if omitted_count := len(card.findings[_MAX_LINES:]):
            self._add_line(grid, "dots-horizontal", f"And {omitted_count:,} more findings.")
        for outstanding_item in card.outstanding_items[:_MAX_LINES]:
            icon = "alert-outline" if outstanding_item.is_inconsistency else "circle-outline"
            link = self._create_remedy_link(outstanding_item.remedy, card)
            self._add_line(grid, icon, outstanding_item.message, link)
        if omitted_count := len(card.outstanding_items[_MAX_LINES:]):
            self._add_line(grid, "dots-horizontal", f"And {omitted_count:,} more.")
        status_text = (
            f"{len(card.outstanding_items):,} outstanding"
            if card.outstanding_items
            else "Nothing outstanding"
        )
        status_text = "Opinions hidden" if card.are_opinions_hidden else status_text
        header = create_row(
            create_label(card.caption, "quiet"), STRETCH, create_label(status_text, "quiet")
        )
        layout = create_column(header, grid)
        if card.question_number:
            header.addWidget(
                self._create_link(
                    "Edit…", partial(self._on_remedy, Remedy.QUESTION, card.question_number)
                )
            )
            layout.insertWidget(
                1, create_label(_truncate_text(card.question_text), "strong", wrap=True)
            )
        layout.setContentsMargins(10, 6, 6, 8)
        layout.setSpacing(4)
        frame = QFrame()
        frame.setProperty("look", "card")
        frame.setLayout(layout)
        return frame

    def _add_line(
        self, grid: QGridLayout, icon: str, text: str, link: QToolButton | None = None
    ) -> None:
        icon_label, row_index = create_label(), grid.rowCount()
        icon_label.setPixmap(theme.get_icon(icon, is_warning="alert" in icon).pixmap(QSize(16, 16)))
        grid.addWidget(icon_label, row_index, 0)
        grid.addWidget(
            create_label(_truncate_text(text), wrap=True), row_index, 1, 1, 1 if link else 2
        )
        if link:
            grid.addWidget(link, row_index, 2, Qt.AlignmentFlag.AlignRight)

    def _create_remedy_link(self, remedy: Remedy, card: QuestionCard) -> QToolButton:
        return self._create_link(
            _REMEDY_LABELS[remedy], partial(self._on_remedy, remedy, card.question_number)
        )

    def _create_link(self, text: str, on_click: Callable[[], object]) -> QToolButton:
        link = QToolButton(autoRaise=True)
        link.setText(text)
        link.setProperty("look", "link")
        link.setCursor(Qt.CursorShape.PointingHandCursor)
        link.clicked.connect(lambda: on_click())
        return link


def _truncate_lines(lines: Sequence[str]) -> list[str]:
    omitted_count = len(lines[_MAX_LINES:])
    return [*lines[:_MAX_LINES], *[f"And {omitted_count:,} more opinions."] * bool(omitted_count)]


def _truncate_text(text: str) -> str:
    return text if len(text) <= _MAX_LINE_CHARS else f"{text[:_MAX_LINE_CHARS]}…"


def build_cards(case: Case, snapshot: CaseSnapshot, include_opinions: bool) -> list[QuestionCard]:
    outstanding_items, cards = (
        find_outstanding_items(case, snapshot, with_opinions=include_opinions),
        [],
    )
    for question in questions.list_questions(snapshot):
        question_opinions = (
            opinions.list_question_opinions(snapshot, question) if include_opinions else []
        )
        current_opinions = (
            opinion
            for opinion in question_opinions
            if not opinions.get_opinion_stale_reason(snapshot, opinion)
        )
        samples = suitability.list_compared_samples(snapshot, question)
        # A blind reviewer's snapshot has only their own assessments, which need no cover.
        if not (include_opinions or snapshot.visibility.review):
            samples = []
        cards.append(
            QuestionCard(
                question.number,
                f"Question {question.number}",
                questions.format_question(snapshot, question),
                [opinions.format_conclusion(snapshot, opinion) for opinion in current_opinions],
                outstanding_items.question_items[question.number],
                are_opinions_hidden=not include_opinions,
                suitability_status=suitability.format_progress(snapshot, samples)
                if samples
                else "",
                limitations=suitability.list_limitations(snapshot, samples),
            )
        )
    valid_reviews = reviews.list_current_reviews(case, snapshot) if include_opinions else []
    case_messages = [
        f"{review.reviewer} has reviewed the case, and {review.verdict_text}."
        for review in valid_reviews
    ]
    latest_report, case_items = (
        snapshot.get_latest_record(IssuedReport),
        list(outstanding_items.case_items),
    )
    if latest_report:
        case_messages.append(
            f"Report {latest_report.name} was issued on {latest_report.time[:10]}."
        )
    if (
        include_opinions
        and latest_report
        and describe_changes(ReportContext(case, snapshot, ReportOptions()), latest_report)
    ):
        case_items.append(OutstandingItem("The case has changed since its report.", Remedy.REPORT))
    elif (
        include_opinions
        and not (latest_report or outstanding_items.blocking_messages)
        and opinions.list_active_opinions(snapshot)
    ):
        case_items.append(OutstandingItem("No report has been issued yet.", Remedy.REPORT))
    return [*cards, QuestionCard(None, "The case", "", case_messages, case_items)]
