"""Input dialogs of the Compare view."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from workbench.core.case.enrolment import MAX_NAME_LENGTH
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.examination import charts, observations
from workbench.core.examination.annotations import MAX_NOTE_LENGTH
from workbench.core.examination.charts import Chart, ChartLayout, ChartRow
from workbench.core.examination.observations import (
    HABITS,
    Assessment,
    Observation,
    Significance,
    format_habit,
)
from workbench.core.utils.text import format_count
from workbench.gui.views.compare.crop_grid import CropGrid
from workbench.gui.views.compare.grid_layout import CropGroup
from workbench.gui.widgets.basic import create_combo_box, create_label
from workbench.gui.widgets.prompts import FormDialog
from workbench.gui.workspace import Workspace


def ask_chart_and_row(
    parent: QWidget,
    snapshot: CaseSnapshot,
    default_chart: Chart | None,
    crop_count: int,
    default_label: str,
) -> tuple[Chart | None, str] | None:
    """Ask for a chart (None for a new one) and a row label; return None if cancelled."""
    prompt = (
        f"Each of the {format_count(crop_count, 'crop')} goes in its exhibit's or writer's column."
    )
    dialog = FormDialog(
        parent, "Add to a chart", prompt if crop_count > 1 else "Add one crop.", "Add"
    )
    options = [*snapshot.get_records(Chart), None]
    chart_combo = create_combo_box(
        "Chart", (option.title if option else "New chart" for option in options), 30
    )
    row_combo = create_combo_box("Row", min_characters=30)
    row_combo.setEditable(True)
    row_combo.setCompleter(None)  # type: ignore[arg-type]
    if line_edit := row_combo.lineEdit():
        line_edit.setPlaceholderText("The word or letters, or choose a row")
        line_edit.setMaxLength(MAX_NAME_LENGTH)

    def update_row_options() -> None:
        selected_chart, typed_label = (
            options[chart_combo.currentIndex()],
            row_combo.currentText() or default_label,
        )
        row_combo.clear()
        row_combo.addItems(
            [chart_row.label for chart_row in selected_chart.rows] if selected_chart else []
        )
        row_combo.setCurrentIndex(-1)
        row_combo.setEditText(typed_label)

    chart_combo.setCurrentIndex(options.index(default_chart) if default_chart in options else 0)
    chart_combo.activated.connect(update_row_options)
    update_row_options()
    dialog.form_layout.addRow("Chart", chart_combo)
    dialog.form_layout.addRow("Row", row_combo)
    return (
        (options[chart_combo.currentIndex()], row_combo.currentText())
        if dialog.exec_once(row_combo)
        else None
    )


def ask_observation(
    parent: QWidget, snapshot: CaseSnapshot, draft: Observation
) -> Observation | None:
    """Let the examiner edit `draft`; return the result, or None if cancelled.

    A new observation has no preselected finding, because the program must not suggest one.
    """
    prompt = f"Between {observations.format_observation_pair(snapshot, draft)}"
    prompt += f", with {format_count(len(draft.crops), 'crop')}." if draft.crops else "."
    dialog = FormDialog(parent, "Observation", prompt, "Record")
    habits = HABITS if draft.habit in ("", *HABITS) else (draft.habit,)
    habit_combo = create_combo_box("Habit", map(format_habit, habits))
    habit_combo.setMaxVisibleItems(len(HABITS))
    finding_combo = create_combo_box("Finding", (option.capitalize() for option in Assessment))
    significances = [None, *Significance]
    significance_combo = create_combo_box(
        "Significance", ((option or "not stated").capitalize() for option in significances)
    )
    significance_combo.setCurrentIndex(significances.index(draft.significance))
    note_edit = QPlainTextEdit(draft.note)
    note_edit.setAccessibleName("Note")
    note_edit.setTabChangesFocus(True)
    length_warning = create_label(
        f"A note may have at most {MAX_NOTE_LENGTH:,} characters.", "caution"
    )

    def validate_input() -> None:
        is_length_valid = len(note_edit.toPlainText()) <= MAX_NOTE_LENGTH
        length_warning.setVisible(not is_length_valid)
        is_assessable = finding_combo.currentText().lower() != Assessment.NOT_ASSESSABLE
        significance_combo.setEnabled(is_assessable)
        if not is_assessable:
            significance_combo.setCurrentIndex(0)
        dialog.accept_button.setEnabled(
            is_length_valid and min(habit_combo.currentIndex(), finding_combo.currentIndex()) >= 0
        )

    for name, combo, value in (
        ("Habit", habit_combo, format_habit(draft.habit)),
        ("Finding", finding_combo, draft.finding.capitalize()),
    ):
        combo.setPlaceholderText("Choose…")
        combo.setCurrentIndex(combo.findText(value) if draft.id or combo is habit_combo else -1)
        combo.currentIndexChanged.connect(validate_input)
        dialog.form_layout.addRow(name, combo)
    dialog.form_layout.addRow("Significance", significance_combo)
    dialog.form_layout.addRow("Note", note_edit)
    dialog.form_layout.addRow(length_warning)
    note_edit.textChanged.connect(validate_input)
    validate_input()
    if not dialog.exec_once(finding_combo if draft.habit and not draft.id else None):
        return None
    return replace(
        draft,
        habit=habits[habit_combo.currentIndex()],
        finding=list(Assessment)[finding_combo.currentIndex()],
        significance=significances[significance_combo.currentIndex()],
        note=note_edit.toPlainText().strip(),
    )


def ask_target_observation(parent: QWidget, snapshot: CaseSnapshot) -> Observation | None:
    """Ask which observation to add crops to; return None if cancelled."""
    options = observations.list_sorted_observations(snapshot)
    dialog = FormDialog(
        parent, "Add to an observation", "The ticked crops will illustrate it.", "Add"
    )
    names = (
        f"{observations.format_observation_pair(snapshot, observation)}: {observation.habit}, "
        f"{observation.finding}"
        for observation in options
    )
    combo = create_combo_box("Observation", names, 40)
    combo.setCurrentIndex(options.index(snapshot.get_records(Observation)[-1]))
    dialog.form_layout.addRow("Observation", combo)
    return options[combo.currentIndex()] if dialog.exec_once() else None


def ask_proposed_rows(
    parent: QWidget, workspace: Workspace, layout: ChartLayout
) -> Sequence[ChartRow]:
    """Show the proposed rows in `layout` and return them with only the checked crops."""
    prompt = (
        "The program takes these for words that both samples share, and it can err. Uncertain "
        "crops come last, unticked. Tick every occurrence of a row's word, however it is written, "
        "and untick other words.\n"
        "A click on a row's heading ticks or unticks all of it."
    )
    dialog = FormDialog(parent, "Proposed rows", prompt, "Add the ticked crops")
    crop_grid = CropGrid(workspace, "Proposed rows", 0.5)
    groups = [
        CropGroup(
            row_layout.row.label,
            f"{row_layout.found_count} {'as read' if row_layout.row.by_reading else 'found'}",
            row_layout.cells,
        )
        for row_layout in layout.rows
    ]
    crop_grid.set_groups(groups, layout.columns)
    crop_grid.checked_changed.connect(
        lambda: dialog.accept_button.setEnabled(bool(crop_grid.checked_keys))
    )
    crop_grid.set_checked_keys(
        {
            (row_index, crop)
            for row_index, row_layout in enumerate(layout.rows)
            for crop in row_layout.row.found
        }
    )
    dialog.layout().insertWidget(1, crop_grid, 1)  # type: ignore[union-attr]
    dialog.resize(parent.window().size() * 0.9)
    is_accepted = dialog.exec_once(crop_grid)
    workspace.jobs.cancel_load(crop_grid)
    return (
        charts.filter_row_crops(
            [row_layout.row for row_layout in layout.rows], crop_grid.checked_keys
        )
        if is_accepted
        else ()
    )
