"""Line quality checklist; each entry is an observation with its supporting crops."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from workbench.core.case.records import Sample
from workbench.core.examination import observations
from workbench.core.examination.crops import Crop
from workbench.core.examination.observations import (
    LINE_QUALITY_HABITS,
    Assessment,
    Observation,
    format_habit,
)
from workbench.core.utils.text import format_count
from workbench.gui.views.compare.input_dialogs import ask_observation
from workbench.gui.widgets.basic import (
    STRETCH,
    create_action,
    create_button,
    create_column,
    create_label,
    create_row,
    create_tool_button,
)
from workbench.gui.workspace import Workspace

_HINT = (
    "Mark the areas, on the questioned signature or on known ones. Then record whether the "
    "questioned one is similar to the known ones in that, or different."
)


class LineQualityChecklist(QWidget):
    marks_changed = Signal()
    """Emitted when `marks` changes."""

    def __init__(self, workspace: Workspace, mark_action: QAction) -> None:
        super().__init__()
        self._workspace = workspace
        self._pair: tuple[Sample, Sample] | None = None
        self._observations_by_habit: dict[str, Observation] = {}
        self._pending_crops: list[Crop] = []
        self._clear_action = create_action(
            self, "Clear", self._clear_pending_crops, tooltip="Clear the areas not yet recorded"
        )
        self._count_label = create_label(style="quiet")
        self._status_labels = {
            habit: create_label(style="quiet", wrap=True) for habit in LINE_QUALITY_HABITS
        }
        self._record_buttons = {}
        grid = QGridLayout()
        grid.setColumnStretch(0, 1)
        for row_index, habit in enumerate(LINE_QUALITY_HABITS):
            record_button = QPushButton("Record…")
            record_button.setAccessibleName(f"Record {habit}")
            record_button.clicked.connect(partial(self._record_habit, habit))
            self._record_buttons[habit] = record_button
            labels_layout = create_column(
                create_label(format_habit(habit), "strong"), self._status_labels[habit]
            )
            labels_layout.setSpacing(0)
            grid.addLayout(labels_layout, row_index, 0)
            grid.addWidget(record_button, row_index, 1)
        toolbar = create_row(
            create_tool_button(mark_action, show_text=True),
            (self._count_label, 1),
            create_button(self._clear_action),
        )
        layout = create_column(create_label(_HINT, "quiet", wrap=True), toolbar, grid, STRETCH)
        layout.setContentsMargins(8, 8, 8, 8)
        self.setLayout(layout)

    @property
    def marks(self) -> list[tuple[Crop, str]]:
        """Each recorded crop with its habit, then each pending crop with an empty name."""
        recorded_marks = [
            (crop, habit)
            for habit, observation in self._observations_by_habit.items()
            for crop in observation.crops
        ]
        return [*recorded_marks, *((crop, "") for crop in self._pending_crops)]

    def set_samples(self, questioned: Sample, known: Sequence[Sample]) -> None:
        pair = (questioned, known[0]) if known else None
        if pair != self._pair:
            self._pair, self._pending_crops = pair, []
        known_ids = {sample.id for sample in known}
        self._observations_by_habit = {
            observation.habit: observation
            for observation in self._workspace.snapshot.get_records(Observation)
            if observation.habit in LINE_QUALITY_HABITS
            and questioned.id in (observation.first, observation.second)
            and known_ids & {observation.first, observation.second}
        }
        self._update_status()

    def add_pending_crop(self, crop: Crop) -> None:
        self._pending_crops.append(crop)
        self._update_status()

    def _clear_pending_crops(self) -> None:
        self._pending_crops = []
        self._update_status()

    def _update_status(self) -> None:
        for habit, status_label in self._status_labels.items():
            status_text = "Not recorded"
            if observation := self._observations_by_habit.get(habit):
                status_text = (
                    f"{observation.finding.capitalize()}; "
                    f"{format_count(len(observation.crops), 'place')}"
                )
            status_label.setText(status_text)
            self._record_buttons[habit].setEnabled(
                bool(self._pair) and not self._workspace.case.read_only
            )
        self._count_label.setText(
            f"{format_count(len(self._pending_crops), 'place')} marked" * bool(self._pending_crops)
        )
        self._clear_action.setEnabled(bool(self._pending_crops))
        self.marks_changed.emit()

    def _record_habit(self, habit: str) -> None:
        assert self._pair
        questioned_id, known_id = (sample.id for sample in self._pair)
        existing_observation = self._observations_by_habit.get(habit)
        draft = existing_observation or Observation(
            first=questioned_id, second=known_id, habit=habit, finding=Assessment.NOT_ASSESSABLE
        )
        draft = replace(draft, crops=(*draft.crops, *self._pending_crops))
        if observation := ask_observation(self, self._workspace.snapshot, draft):
            self._workspace.submit_edit(
                lambda case: (
                    observations.update_observation(case, existing_observation, observation)
                    if existing_observation
                    else observations.add_observation(case, observation)
                ),
                lambda _: self._clear_pending_crops(),
            )
