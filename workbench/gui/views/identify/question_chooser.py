"""The chooser of the question whose samples the Identify view ranks."""

from PySide6.QtWidgets import QComboBox

from workbench.core.case.records import Sample
from workbench.core.casework import evidence, questions
from workbench.core.casework.questions import Question
from workbench.gui.workspace import Workspace


class QuestionChooser(QComboBox):
    """Follows the displayed sample; choosing a question selects its first item."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(minimumContentsLength=20, placeholderText="No question on this sample")
        self.setAccessibleName("Question")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._workspace = workspace
        self._questions: list[Question] = []
        self.activated.connect(self._select_question)

    @property
    def current_question(self) -> Question | None:
        return self._questions[self.currentIndex()] if self.currentIndex() >= 0 else None

    def show_questions(self, sample: Sample | None) -> None:
        """Select a question about `sample`, preferring the workspace's current question."""
        snapshot = self._workspace.snapshot
        self._questions = evidence.list_ranking_questions(snapshot)
        self.clear()
        self.setCurrentIndex(-1)
        for index, question in enumerate(self._questions):
            self.addItem(
                f"Question {question.number}: {questions.format_question(snapshot, question)}"
            )
            if sample in questions.list_items(snapshot, question) and (
                self.currentIndex() < 0 or question.number == self._workspace.question_number
            ):
                self.setCurrentIndex(index)

    def _select_question(self, index: int) -> None:
        workspace, question = self._workspace, self._questions[index]
        workspace.question_number = question.number
        items = questions.list_items(workspace.snapshot, question)
        if workspace.selected_sample not in items:
            workspace.select_sample(items[0])
