"""The list of numbered observations, from which a chart's marks take their numbers."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from workbench.core.examination import crops, observations
from workbench.core.examination.observations import Assessment, Observation
from workbench.gui.views.compare import input_dialogs
from workbench.gui.views.compare.charts.canvas import ChartCanvas
from workbench.gui.workspace import Workspace

_ID_ROLE = Qt.ItemDataRole.UserRole


class KeyList(QListWidget):
    def __init__(self, workspace: Workspace, canvas: ChartCanvas) -> None:
        super().__init__()
        self.setWordWrap(True)
        self.setSpacing(2)
        self._workspace, self._canvas = workspace, canvas
        self._new_observation_id = 0
        """An observation to select as soon as it is listed."""
        self.setAccessibleName("Number of a mark")
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    @property
    def observation_id(self) -> int:
        """The id of the selected observation, or 0 for none."""
        return item.data(_ID_ROLE) if (item := self.currentItem()) else 0

    def show_entries(self, entries: Mapping[int, str]) -> None:
        """List `entries`, which is by observation id, and keep the selection."""
        selected_id, scroll_position = self.observation_id, self.verticalScrollBar().value()
        if self._new_observation_id in entries:
            selected_id, self._new_observation_id = self._new_observation_id, 0
        self.clear()
        for observation_id, text in {0: "No number", **entries}.items():
            item = QListWidgetItem(text, self)
            item.setData(_ID_ROLE, observation_id)
            if observation_id in (0, selected_id):
                self.setCurrentItem(item)
        self.verticalScrollBar().setValue(scroll_position)

    def record_observation(self) -> None:
        """Record an observation between the first column and the selected one, or the second."""
        if not (figure := self._canvas.figure):
            return
        sorted_crops = sorted(figure.crops.values(), key=lambda crop: crop.column_index)
        selected_crops = filter(None, map(figure.crops.get, self._canvas.selection))
        first = sorted_crops[0].source.sample
        second = next(
            crop.source.sample
            for crop in (*selected_crops, *sorted_crops)
            if not crops.is_same_group(first, crop.source.sample)
        )
        draft = Observation(
            first=first.id, second=second.id, habit="", finding=Assessment.NOT_ASSESSABLE
        )

        def on_recorded(observation: Observation) -> None:
            self._new_observation_id = observation.id

        if result := input_dialogs.ask_observation(self, self._workspace.snapshot, draft):
            self._workspace.submit_edit(
                lambda case: observations.add_observation(case, result), on_recorded
            )
