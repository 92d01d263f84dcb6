"""The Alphabet view: each writer's letterforms beside those of the questioned writing."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QCheckBox, QLayout

from workbench.core.case.case import Case
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination.alphabet import alphabet_sheet, alphabets
from workbench.core.examination.alphabet.alphabet_sheet import AlphabetSheet
from workbench.core.examination.charts import MAX_COLUMN_COUNT, Chart
from workbench.core.examination.sources import WritingSource, get_source_key
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.dialogs.blind_mode import run_unless_blind
from workbench.gui.views.alphabet import cards, messages
from workbench.gui.views.alphabet.details import CellDetailsPanel
from workbench.gui.views.alphabet.headers import LETTER_HEADER_WIDTH_PX
from workbench.gui.views.alphabet.table import AlphabetTable
from workbench.gui.views.compare.crop_grid import create_zoom_actions
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import (
    STRETCH,
    create_column,
    create_combo_box,
    create_label,
    create_row,
    create_splitter,
    create_tool_button,
)
from workbench.gui.workspace import Workspace

# Wide enough for a few letterforms with one or two examples each.
_MIN_COLUMN_WIDTH_PX = 340
_SORT_ORDER_LABELS = "In alphabetical order", "Least similar first"
_RECOGNITION_NOTE = (
    "The letters are the program’s reading, which can err. Click one to see it in its word."
)
_DISSIMILARITY_NOTE = (
    "Some letter comes first even if one person wrote both. The order says where to look."
)


class AlphabetView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._snapshot: CaseSnapshot | None = None
        self._sources: list[WritingSource] = []
        self._first_key: str | int | None = None
        """Key of the source in the first column."""
        self._second_key: str | int | None = None
        """Key of the source in the second column."""
        self._synced_selection: object = None
        self._requested_sources: list[WritingSource] = []
        self._sort_by_dissimilarity = self._reset_position = self._is_complete = False
        self._documents_action = self.create_navigation_action("Documents")
        self.table, self.details = AlphabetTable(), CellDetailsPanel(workspace)
        self.table.cell_opened.connect(self._open_cell)
        self.table.details_focus_requested.connect(self.details.crop_grid.setFocus)
        self.table.current_cell_changed.connect(self._update_details)
        self.table.letter_header.chart_requested.connect(self._add_row_to_chart)
        self.details.closed.connect(self.table.setFocus)
        self._missing_letters_label, self._note_label = (
            create_label(wrap=True),
            create_label(style="quiet", wrap=True),
        )
        self._missing_letters_label.setTextFormat(Qt.TextFormat.RichText)
        self._missing_letters_label.setTextInteractionFlags(
            Qt.TextInteractionFlag.TextSelectableByMouse
        )
        body = create_splitter("alphabet", (self.table, 400), (self.details, 230), is_vertical=True)
        self.set_body(
            create_column(
                self._create_controls(), self._missing_letters_label, (body, 1), self._note_label
            )
        )
        self.setFocusProxy(self.table)
        workspace.pages_recognized.connect(self._on_pages_recognized)

    def _create_controls(self) -> QLayout:
        self._first_source_combo = create_combo_box("Sample", min_characters=12)
        self._first_source_combo.activated.connect(self._select_first_source)
        self._second_source_combo = create_combo_box("Compared with", min_characters=14)
        self._second_source_combo.activated.connect(self._select_second_source)
        self._other_writers_checkbox = QCheckBox("and others")
        self._other_writers_checkbox.setChecked(True)
        self._other_writers_checkbox.setToolTip("Show the next writers too")
        self._other_writers_checkbox.clicked.connect(self._load_sheet)
        self._sort_combo = create_combo_box("Order of the rows", _SORT_ORDER_LABELS)
        self._sort_combo.activated.connect(self._select_sort_order)
        self._low_confidence_checkbox = QCheckBox("Include low confidence")
        self._low_confidence_checkbox.clicked.connect(self._load_sheet)
        self._writer_step_actions = [
            self.add_menu_action(name, partial(self._step_second_source, offset), shortcut, icon)
            for name, offset, shortcut, icon in (
                ("&Previous writer", -1, "Ctrl+Left", "chevron-left"),
                ("&Next writer", 1, "Ctrl+Right", "chevron-right"),
            )
        ]
        self._chart_action = self.add_menu_action(
            "Add the &row to a chart",
            lambda: self._add_row_to_chart(self.table.currentIndex().row()),
            "Ctrl+T",
            "table-plus",
        )
        zoom_controls = create_zoom_actions(self, self.table.zoom_by)
        self.addActions(zoom_controls)
        self.add_menu_separator()
        self.addActions(self.details.menu_actions)
        return create_row(
            self._first_source_combo,
            create_label("beside"),
            self._second_source_combo,
            *map(create_tool_button, self._writer_step_actions),
            self._other_writers_checkbox,
            STRETCH,
            self._low_confidence_checkbox,
            self._sort_combo,
            *map(create_tool_button, zoom_controls),
        )

    def refresh(self) -> None:
        snapshot = self.workspace.snapshot
        if snapshot is not self._snapshot:
            self._snapshot, self._sources = snapshot, alphabets.list_alphabet_sources(snapshot)
        if not self._sources:
            self.workspace.jobs.cancel_load(self)
            self._requested_sources = []
            self._show_sheet(AlphabetSheet((), ()), None)
            advice = "Add questioned and known writing. Its letters are then laid out here."
            self.show_empty_state("There is no writing to read yet", advice, self._documents_action)
            return
        self._sync_workspace_selection()
        self._sort_by_dissimilarity &= snapshot.visibility.can_see_results
        self._sort_combo.setEnabled(snapshot.visibility.can_see_results and len(self._sources) > 1)
        self._sort_combo.setToolTip(snapshot.visibility.notice)
        self._sort_combo.setCurrentIndex(self._sort_by_dissimilarity)
        first_source, *other_sources = self._order_sources()
        self._first_key, self._second_key = (
            first_source.key,
            other_sources[0].key if other_sources else None,
        )
        for combo, options, selected_sources in (
            (self._first_source_combo, self._sources, [first_source]),
            (self._second_source_combo, self._list_other_sources(first_source), other_sources[:1]),
        ):
            combo.clear()
            combo.addItems([source.name for source in options])
            combo.setCurrentIndex(options.index(selected_sources[0]) if selected_sources else -1)
        for action in self._writer_step_actions:
            action.setEnabled(len(other_sources) > 1)
        self._other_writers_checkbox.setEnabled(len(other_sources) > 1)
        self._second_source_combo.setEnabled(bool(other_sources))
        self.show_body()
        self._load_sheet()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._requested_sources and self._list_visible_sources() != self._requested_sources:
            QTimer.singleShot(0, self, self._load_sheet)

    def _sync_workspace_selection(self) -> None:
        """Apply the sample and candidate that another view has selected since the last sync."""
        selection = self.workspace.candidate, self.workspace.selected_sample
        if selection == self._synced_selection:
            return
        self._synced_selection, keys = selection, {source.key for source in self._sources}
        for sample in filter(None, selection):
            if (key := get_source_key(sample)) in keys:
                if sample.writer:
                    self._second_key = key
                else:
                    self._first_key = key

    def _list_other_sources(self, first_source: WritingSource) -> list[WritingSource]:
        """Return all sources except `first_source`, writers first."""
        return sorted(
            (source for source in self._sources if source is not first_source),
            key=lambda source: not source.is_writer,
        )

    def _order_sources(self) -> list[WritingSource]:
        """Return the first source, the second, and then the rest in cyclic order."""
        first_source = next(
            (source for source in self._sources if source.key == self._first_key), self._sources[0]
        )
        other_sources = self._list_other_sources(first_source)
        start_index = next(
            (index for index, source in enumerate(other_sources) if source.key == self._second_key),
            0,
        )
        return [first_source, *other_sources[start_index:], *other_sources[:start_index]]

    def _list_visible_sources(self) -> list[WritingSource]:
        column_capacity = min(
            (self.width() - LETTER_HEADER_WIDTH_PX) // _MIN_COLUMN_WIDTH_PX, MAX_COLUMN_COUNT
        )
        return self._order_sources()[
            : max(column_capacity * self._other_writers_checkbox.isChecked(), 2)
        ]

    def _select_first_source(self, index: int) -> None:
        source = self._sources[index]
        self._first_key, self._reset_position = source.key, self._sort_by_dissimilarity
        if not source.is_writer:
            self._synced_selection = self.workspace.candidate, source.samples[0]
            self.workspace.select_sample(source.samples[0])
        self.refresh()

    def _select_second_source(self, index: int) -> None:
        other_sources = self._list_other_sources(self._order_sources()[0])
        self._second_key = other_sources[index % len(other_sources)].key
        self._reset_position = self._sort_by_dissimilarity
        self.refresh()

    def _step_second_source(self, offset: int) -> None:
        self._select_second_source(self._second_source_combo.currentIndex() + offset)

    def _select_sort_order(self, index: int) -> None:
        def apply_order() -> None:
            self._sort_by_dissimilarity, self._reset_position = bool(index), True
            self.refresh()

        self._sort_combo.setCurrentIndex(self._sort_by_dissimilarity)
        if index:
            run_unless_blind(self, self.workspace, apply_order)
        else:
            apply_order()

    def _on_pages_recognized(self) -> None:
        if self._requested_sources and not self._is_complete:
            self._refresh_if_visible()

    def _load_sheet(self) -> None:
        case, snapshot = self.workspace.case, self.workspace.snapshot
        self._requested_sources = sources = self._list_visible_sources()
        self._is_complete = False
        sort_by_dissimilarity, include_low_confidence = (
            self._sort_by_dissimilarity,
            self._low_confidence_checkbox.isChecked(),
        )
        self.workspace.prioritize_recognition(
            [sample for source in sources for sample in source.samples]
        )

        def build_sheet(progress: ProgressCallback) -> tuple[AlphabetSheet, Chart | None]:
            loaded_sheet = AlphabetSheet.from_sources(
                case,
                snapshot,
                sources,
                sort_by_distance=sort_by_dissimilarity,
                include_low_confidence=include_low_confidence,
                progress=progress,
            )
            cards.preload_examples(loaded_sheet)
            return loaded_sheet, alphabet_sheet.find_letterform_chart(snapshot, sources)

        on_error = partial(self.show_empty_state, "The letters cannot be laid out")
        self.workspace.jobs.submit_load(
            self, build_sheet, lambda result: self._show_sheet(*result), on_error
        )

    def _show_sheet(self, loaded_sheet: AlphabetSheet, chart: Chart | None) -> None:
        include_low_confidence = self._low_confidence_checkbox.isChecked()
        self.table.set_sheet(
            loaded_sheet,
            include_low_confidence=include_low_confidence,
            reset_position=self._reset_position,
        )
        self._reset_position = False
        self._is_complete = not any(
            alphabet.pending_page_count for alphabet in loaded_sheet.columns
        )
        self.table.letter_header.set_charted_letters(
            {chart_row.label for chart_row in chart.rows} if chart else ()
        )
        self._chart_action.setEnabled(bool(loaded_sheet.letters))
        self._missing_letters_label.setText(
            messages.format_missing_letters(loaded_sheet) if loaded_sheet.letters else ""
        )
        self._note_label.setText(
            _DISSIMILARITY_NOTE if self._sort_by_dissimilarity else _RECOGNITION_NOTE
        )
        self._update_details()

    def _open_cell(self, group_index: int) -> None:
        if current_cell := self.table.current_cell:
            self.details.show_cell(*current_cell, group_index)
            QTimer.singleShot(0, self, lambda: self.table.scrollTo(self.table.currentIndex()))

    def _update_details(self) -> None:
        if self.details.isHidden():
            return
        if current_cell := self.table.current_cell:
            self.details.show_cell(*current_cell)
        else:
            self.details.close_cell()

    def _add_row_to_chart(self, row_index: int) -> None:
        current_sheet = self.table.sheet
        letter, sources = (
            current_sheet.letters[row_index],
            [alphabet.source for alphabet in current_sheet.columns],
        )

        def add_row(case: Case) -> Chart:
            snapshot = case.get_snapshot()
            return alphabet_sheet.add_to_chart(
                case, snapshot, sources, current_sheet.build_chart_row(letter)
            )

        def on_added(chart: Chart) -> None:
            destination = f"the chart “{chart.title}”, under Compare and in the report"
            self.workspace.status_message_posted.emit(
                f"Added the row of “{letter}” to {destination}."
            )

        self.workspace.submit_edit(add_row, on_added)
