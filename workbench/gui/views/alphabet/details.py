"""Details of one alphabet cell: each occurrence in its word, to locate, chart or correct."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from workbench.core.case.case import Case
from workbench.core.examination import charts, crops
from workbench.core.examination.alphabet import letter_overrides
from workbench.core.examination.alphabet.alphabets import Alphabet, LetterEntry
from workbench.core.examination.alphabet.page_text import TextOccurrence, build_chart_row
from workbench.core.examination.charts import Chart
from workbench.core.examination.crops import Crop, ResolvedCrop
from workbench.core.utils.parallel import ProgressCallback
from workbench.core.utils.text import format_count
from workbench.gui.views.alphabet import cards, messages
from workbench.gui.views.compare import input_dialogs
from workbench.gui.views.compare.crop_grid import CropGrid
from workbench.gui.views.compare.grid_layout import CropGroup
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    ElidedLabel,
    create_action,
    create_button,
    create_column,
    create_row,
    create_tool_button,
)
from workbench.gui.workspace import Workspace

_MAX_CROPS_PER_GROUP = 200
_HINT = "Click to tick; double-click to see it on its page."


class CellDetailsPanel(QWidget):
    closed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._letter, self._entry = "", LetterEntry()
        self._cell_key: object = None
        self._occurrences_by_crop: dict[Crop, TextOccurrence] = {}
        self._heading_label = ElidedLabel("strong")
        self.crop_grid = CropGrid(workspace, "Occurrences", 0.5)
        self.crop_grid.checked_changed.connect(self._update_actions)
        self.crop_grid.activated.connect(self._show_crop_on_page)
        exclude_action = create_action(
            self, "Re&ject", self._exclude_checked_occurrences, "Del", "format-strikethrough",
            "The ticked ones are not this letter, or are badly cut",
        )  # fmt: skip
        correct_action = create_action(
            self,
            "C&orrect…",
            self._correct_checked_occurrences,
            "F2",
            "pencil-outline",
            "Say which letter the ticked ones are. It also confirms a low-confidence or rejected "
            "one",
        )
        chart_action = create_action(
            self, "Add the &ticked to a chart…", self._add_checked_to_chart, icon="table-plus"
        )
        self._close_action = create_action(
            self, "Close the occurrences", self.close_cell, "Esc", "close"
        )
        self._selection_actions = exclude_action, correct_action, chart_action
        self.menu_actions = [*self._selection_actions, self._close_action]
        header = create_row(
            (self._heading_label, 1),
            *map(create_button, self._selection_actions),
            create_tool_button(self._close_action),
        )
        self.setLayout(create_column(header, (self.crop_grid, 1)))
        self.close_cell()

    def show_cell(self, alphabet: Alphabet, letter: str, group_index: int | None = None) -> None:
        """Show the occurrences of `letter` in `alphabet`.

        If `group_index` is given, that group is scrolled to the top. Otherwise the scroll position
        is unchanged as long as the cell is the same.
        """
        entry, cell_key = alphabet[letter], (alphabet.source.key, letter)
        groups = cards.build_occurrence_groups(
            entry, include_low_confidence=True, include_excluded=True
        )
        case, snapshot = self._workspace.case, self._workspace.snapshot
        if cell_key != self._cell_key:
            self.crop_grid.set_checked_keys(())
            self._cell_key, group_index = cell_key, group_index or 0
        self._heading_label.setText(
            f"{messages.format_cell_summary(alphabet, letter)}. {_HINT if groups else ''}"
        )
        self._close_action.setEnabled(True)
        self.show()

        def load_crops(
            progress: ProgressCallback,
        ) -> tuple[list[CropGroup], dict[Crop, TextOccurrence]]:
            crop_groups = []
            occurrences_by_crop: dict[Crop, TextOccurrence] = {}
            for group in groups:
                progress(0, 0)
                group_occurrences = {
                    occurrence.crop: occurrence
                    for occurrence in group.occurrences[:_MAX_CROPS_PER_GROUP]
                }
                detail = (
                    format_count(len(group.occurrences), "occurrence") + ", rare" * group.is_rare
                )
                detail = (
                    f"{len(group_occurrences)} of {detail}"
                    if len(group_occurrences) < len(group.occurrences)
                    else detail
                )
                crop_groups.append(
                    CropGroup(
                        group.name, detail, [crops.resolve_crops(case, snapshot, group_occurrences)]
                    )
                )
                occurrences_by_crop |= group_occurrences
            return crop_groups, occurrences_by_crop

        def on_loaded(result: tuple[list[CropGroup], dict[Crop, TextOccurrence]]) -> None:
            self._letter, self._entry, (crop_groups, self._occurrences_by_crop) = (
                letter,
                entry,
                result,
            )
            self.crop_grid.set_groups(
                crop_groups, empty_message=f"Nothing here was read as “{letter}”."
            )
            if group_index is not None and crop_groups:
                self.crop_grid.scroll_to_group(group_index)

        self._workspace.jobs.submit_load(self, load_crops, on_loaded)

    def close_cell(self) -> None:
        self._workspace.jobs.cancel_load(self)
        self._cell_key = None
        self.crop_grid.set_groups([])
        self._close_action.setEnabled(False)
        self.hide()
        self.closed.emit()

    @property
    def _checked_occurrences(self) -> Sequence[TextOccurrence]:
        return [
            self._occurrences_by_crop[resolved_crop.crop]
            for resolved_crop in self.crop_grid.checked_crops
        ]

    def _update_actions(self) -> None:
        for selection_action in self._selection_actions:
            selection_action.setEnabled(bool(self.crop_grid.checked_keys))

    def _show_crop_on_page(self, resolved_crop: ResolvedCrop) -> None:
        self._workspace.show_view("Compare")
        self._workspace.crop_requested.emit(resolved_crop)

    def _exclude_checked_occurrences(self) -> None:
        letter_locations, letter = (
            [occurrence.location for occurrence in self._checked_occurrences],
            self._letter,
        )
        self._workspace.submit_edit(
            lambda case: letter_overrides.reject_letters(case, letter_locations, letter),
            lambda _: self._workspace.status_message_posted.emit(
                f"Rejected {format_count(len(letter_locations), 'letter')}."
            ),
        )

    def _correct_checked_occurrences(self) -> None:
        letter_locations = [occurrence.location for occurrence in self._checked_occurrences]
        prompt = "Which letter or digit is tinted in the ticked writing? Capitals count."
        letter = prompts.ask_text(self, "Correct", prompt, "Letter", self._letter, "Correct")
        if letter is not None:
            status_message = (
                f"The row of “{letter}” has "
                f"{format_count(len(letter_locations), 'letter')} from you."
            )
            self._workspace.submit_edit(
                lambda case: letter_overrides.relabel_letters(case, letter_locations, letter),
                lambda _: self._workspace.status_message_posted.emit(status_message),
            )

    def _add_checked_to_chart(self) -> None:
        checked_occurrences, snapshot = self._checked_occurrences, self._workspace.snapshot
        latest_chart = snapshot.get_latest_record(Chart)
        if not (
            answer := input_dialogs.ask_chart_and_row(
                self, snapshot, latest_chart, len(checked_occurrences), self._letter
            )
        ):
            return
        chart, label = answer
        all_occurrences = [*self._entry.confident, *checked_occurrences]

        def add_row(case: Case) -> Chart:
            return charts.add_rows(
                case, chart, [build_chart_row(label, checked_occurrences, all_occurrences)]
            )

        message_prefix = f"Added {format_count(len(checked_occurrences), 'crop')} to"
        self._workspace.submit_edit(
            add_row,
            lambda updated_chart: self._workspace.status_message_posted.emit(
                f"{message_prefix} {updated_chart.title}."
            ),
        )
