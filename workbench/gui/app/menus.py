"""The menu bar."""

__lazy_modules__ = ["workbench.core.case.undo"]

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow

from workbench.core.case.undo import UndoState
from workbench.gui import preferences, theme
from workbench.gui.views import LABORATORY_ENTRIES, SIDEBAR_GROUPS, VIEW_ENTRIES
from workbench.gui.widgets.basic import create_action, escape_mnemonics

_MAX_ENTRY_CHARS = 70
_StandardKey = QKeySequence.StandardKey
_Callback = Callable[[], object]


@dataclass(frozen=True)
class MenuCallbacks:
    """The callbacks of the menu entries: the menus' only interface to the window's logic."""

    new_case: _Callback
    open_case: _Callback
    open_demo: _Callback
    verify_case: _Callback
    verify_and_rerun: _Callback
    print_report: _Callback
    close_case: _Callback
    write_bench_note: _Callback
    assess_suitability: _Callback
    request_exemplars: _Callback
    export_case_notes: _Callback
    edit_laboratory: _Callback
    undo: _Callback
    redo: _Callback
    show_view: Callable[[str], object]
    show_help: _Callback
    show_manual: _Callback
    show_about: _Callback


class MainMenus:
    def __init__(self, window: QMainWindow, callbacks: MenuCallbacks) -> None:
        create_menu_action = partial(create_action, window)
        self.new_action = create_menu_action("&New case…", callbacks.new_case, _StandardKey.New)
        self.open_action = create_menu_action("&Open…", callbacks.open_case, _StandardKey.Open)
        self.demo_action = create_menu_action("Try the &demo case", callbacks.open_demo)
        self.undo_action = create_menu_action("&Undo", callbacks.undo, _StandardKey.Undo)
        self.redo_action = create_menu_action("&Redo", callbacks.redo, "Ctrl+Shift+Z")
        self.redo_action.setShortcuts([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        self._case_actions = [
            create_menu_action("&Verify the case", callbacks.verify_case),
            create_menu_action("Verify and &repeat its runs", callbacks.verify_and_rerun),
            create_menu_action("&Print the report…", callbacks.print_report, _StandardKey.Print),
            create_menu_action("&Close the case", callbacks.close_case, "Ctrl+W"),
        ]
        self._notes_actions = [
            create_menu_action("&Bench notes…", callbacks.write_bench_note, "F9"),
            create_menu_action("Assess &suitability…", callbacks.assess_suitability),
            create_menu_action("&Request exemplars…", callbacks.request_exemplars),
            create_menu_action("&Export the case notes…", callbacks.export_case_notes),
        ]
        self.laboratory_action = create_menu_action(
            "&Laboratory details…", callbacks.edit_laboratory
        )
        self._navigation_actions = {
            entry: create_menu_action(
                entry.title, partial(callbacks.show_view, entry.title), entry.shortcut
            )
            for entry in VIEW_ENTRIES
        }

        menu_bar = window.menuBar()
        file_menu = menu_bar.addMenu("&File")
        for group in ([self.new_action, self.open_action, self.demo_action], self._case_actions):
            file_menu.addActions(group)
            file_menu.addSeparator()
        file_menu.addAction(create_menu_action("&Quit", window.close, "Ctrl+Q"))
        menu_bar.addMenu("&Edit").addActions([self.undo_action, self.redo_action])
        view_menu = menu_bar.addMenu("&View")
        for entries in SIDEBAR_GROUPS.values():
            view_menu.addActions([self._navigation_actions[entry] for entry in entries])
            view_menu.addSeparator()
        view_menu.addMenu("&Colours").addActions(_create_scheme_actions(window).actions())
        menu_bar.addMenu("&Notes").addActions(self._notes_actions)
        menu_bar.addMenu("&Laboratory").addActions(
            [self.laboratory_action, *map(self._navigation_actions.__getitem__, LABORATORY_ENTRIES)]
        )
        self.actions_menu = menu_bar.addMenu("&Actions")
        menu_bar.addMenu("&Help").addActions(
            [
                create_menu_action("&Help on this view", callbacks.show_help, "F1"),
                create_menu_action("&Manual", callbacks.show_manual),
                create_menu_action("&About", callbacks.show_about),
            ]
        )

    def update_actions(self, history: UndoState | None) -> None:
        """Update the actions' enabled state and text; `history` is None if no case is open."""
        for menu_action in (
            *self._case_actions,
            *self._notes_actions,
            *self._navigation_actions.values(),
        ):
            menu_action.setEnabled(history is not None)
        for menu_action, verb, step in (
            (self.undo_action, "&Undo", history and history.undo_step),
            (self.redo_action, "&Redo", history and history.redo_step),
        ):
            menu_action.setEnabled(bool(step))
            menu_action.setText(
                f"{verb}: {escape_mnemonics(step.message[:_MAX_ENTRY_CHARS])}" if step else verb
            )

    def set_view_actions(self, actions: Sequence[QAction]) -> None:
        """Fill the Actions menu with the current view's `actions`."""
        for old_action in self.actions_menu.actions():
            self.actions_menu.removeAction(old_action)
        self.actions_menu.addActions(list(actions))
        self.actions_menu.menuAction().setVisible(bool(actions))


def _create_scheme_actions(window: QMainWindow) -> QActionGroup:
    group = QActionGroup(window)
    for scheme in theme.SCHEMES:
        scheme_action = group.addAction(
            create_action(window, scheme, partial(theme.set_scheme, scheme))
        )
        scheme_action.setCheckable(True)
        scheme_action.setChecked(scheme == preferences.get_text("scheme", "System"))
    return group
