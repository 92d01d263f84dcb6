"""Prompts for entering blind mode before the first result, and for ending it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from workbench.core.case import blind_mode, comparisons, runs
from workbench.core.case.grouping_runs import GroupingRun
from workbench.core.case.records import BlindModeSetting
from workbench.core.casework import opinions, questions
from workbench.gui.widgets import prompts
from workbench.gui.workspace import Workspace

_SHOW_RESULTS_LABEL, _BLIND_MODE_LABEL = "See the ranking", "Examine first"


def run_unless_blind(parent: QWidget, workspace: Workspace, callback: Callable[[], object]) -> None:
    """Call `callback`, which produces a result, unless the case is in blind mode.

    Before the case's first result, the examiner is asked whether to enter blind mode.
    """
    snapshot = workspace.snapshot
    if not snapshot.visibility.can_see_results:
        return
    if any(
        map(
            snapshot.get_records,
            (BlindModeSetting, runs.IdentificationRun, comparisons.Comparison, GroupingRun),
        )
    ):
        callback()
        return
    answer = prompts.ask_choice(
        parent,
        "Which comes first?",
        "Seeing a ranking can sway an examination, so the report says which came first.\n\n"
        "If you examine first, writers are shown by code and results are hidden until "
        "you reveal them.",
        (_SHOW_RESULTS_LABEL, _BLIND_MODE_LABEL),
    )
    if answer:
        save_choice = partial(blind_mode.set_blind_mode, examine_first=answer == _BLIND_MODE_LABEL)
        workspace.submit_edit(
            save_choice, lambda _: callback() if answer == _SHOW_RESULTS_LABEL else None
        )


def ask_end_blind_mode(
    parent: QWidget, workspace: Workspace, on_revealed: Callable[[], object] = lambda: None
) -> None:
    """Ask for confirmation, end blind mode, and call `on_revealed`."""
    snapshot = workspace.snapshot
    all_questions = questions.list_questions(snapshot)
    missing_opinions = [
        warning
        for question in all_questions
        for warning in opinions.describe_missing_opinions(snapshot, question)
    ]
    message = "Revealing is recorded in the audit trail, and cannot be undone."
    if missing_opinions:
        message += (
            f"\n\n{missing_opinions[0]} The report will say if an opinion came after a result."
        )
    if prompts.ask_choice(parent, "Reveal names and results", message, ("Reveal",)):
        workspace.submit_edit(blind_mode.end_blind_mode, lambda _: on_revealed())
