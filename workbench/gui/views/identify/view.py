"""The Identify view: writer ranking, pairwise comparison, and search of another case."""

from PySide6.QtWidgets import QTabWidget

from workbench.core.case import runs
from workbench.core.casework import evidence
from workbench.core.identification.base import Method, MethodSettings
from workbench.core.identification.registry import create_all_methods
from workbench.core.vocabulary import Kind, Role
from workbench.gui.dialogs.blind_mode import ask_end_blind_mode, run_unless_blind
from workbench.gui.views.identify.leads import LeadsPanel
from workbench.gui.views.identify.pair import PairPanel
from workbench.gui.views.identify.ranking import RankingPanel
from workbench.gui.views.identify.settings import ask_settings
from workbench.gui.views.view import View
from workbench.gui.widgets.basic import (
    create_button,
    create_column,
    create_combo_box,
    create_panel,
    create_row,
    escape_tooltip,
)
from workbench.gui.workspace import Workspace


class IdentifyView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._methods = [method for method in create_all_methods() if Kind.RUNNING in method.kinds]
        self._settings: dict[str, MethodSettings] = {}
        self._identify_action = self.add_menu_action(
            "&Identify",
            self._run_current_tab,
            "F5",
            tooltip="Rank the enrolled writers for the question's samples",
        )
        self._settings_action = self.add_menu_action("&Advanced…", self._edit_settings)
        explain_action = self.add_menu_action(
            "Show &why", lambda: self.ranking.update_explanation(), "W", "format-color-highlight",
            "Colour each questioned word by how much it supports or contradicts this writer",
        )  # fmt: skip
        explain_action.setCheckable(True)
        compare_action = self.add_menu_action("&Compare two samples", self._compare_samples, "F6")
        search_action = self.add_menu_action("&Search another case…", self._search_other_case)
        copy_action = self.add_menu_action(
            "Import this &writer", lambda: self.leads.copy_selected_writer()
        )
        self._reveal_action = self.add_menu_action(
            "&Reveal names and results…", self._reveal_results
        )
        self._compare_view_action = self.create_navigation_action("Compare")

        self.method_combo = create_combo_box(
            "Method", (method.title for method in self._methods), 12
        )
        self.method_combo.activated.connect(self.refresh)
        self.ranking = RankingPanel(workspace, explain_action)
        self.pair = PairPanel(workspace, compare_action)
        self.ranking.findings_panel.finding_resolved.connect(self._rerun_identification)
        self.ranking.contributions_panel.label_corrected.connect(self._run_identification)
        self.leads = LeadsPanel(workspace, search_action, copy_action)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("What to compare")
        self.tabs.addTab(self.ranking, "Rank the writers")
        self.tabs.addTab(self.pair, "Compare two samples")
        self.tabs.addTab(self.leads, "Search another case")
        if not workspace.snapshot.writers and len(workspace.snapshot.samples) > 1:
            self.tabs.setCurrentWidget(self.pair)
        self.tabs.currentChanged.connect(self.refresh)
        self._controls = create_panel(
            create_row(
                (self.method_combo, 1),
                create_button(self._settings_action),
                create_button(self._identify_action, is_primary=True),
            )
        )
        self.ranking.toolbar.addWidget(self._controls)
        self.set_body(create_column(self.tabs))

    @property
    def _selected_method(self) -> Method:
        return self._methods[self.method_combo.currentIndex()]

    def refresh(self) -> None:
        snapshot = self.workspace.snapshot
        self._reveal_action.setEnabled(snapshot.visibility.can_reveal)
        self._settings_action.setEnabled(bool(self._selected_method.settings))
        self._identify_action.setEnabled(snapshot.visibility.can_see_results)
        self.method_combo.setToolTip(escape_tooltip(self._selected_method.summary))
        if len(snapshot.samples) < 2 and not snapshot.get_samples_by_role(Role.QUESTIONED):
            self.show_empty_state(
                "There is nothing to compare yet",
                "Add questioned writing, and known writing of at least one writer.",
                self.create_navigation_action("Documents"),
            )
        elif not snapshot.visibility.can_see_results:
            self.show_empty_state(
                "You are examining first",
                snapshot.visibility.notice,
                self._compare_view_action,
                *[self._reveal_action] * snapshot.visibility.can_reveal,
            )
        else:
            self.show_body()
            if self.tabs.currentWidget() is self.pair:
                self.pair.refresh()
            elif self.tabs.currentWidget() is self.leads:
                self.leads.refresh()
            else:
                self.ranking.refresh(self._selected_method)

    def _run_current_tab(self) -> None:
        if self.tabs.currentWidget() is self.pair:
            self._compare_samples()
        elif self.tabs.currentWidget() is self.leads:
            self._search_other_case()
        else:
            run_unless_blind(self, self.workspace, self._run_identification)

    def _run_identification(self) -> None:
        case, method_name = self.workspace.case, self._selected_method.name
        settings = self._settings.get(method_name)
        self.tabs.setCurrentWidget(self.ranking)
        question = self.ranking.question_chooser.current_question
        sample = self.ranking.questioned_chooser.current_sample
        samples = (
            evidence.list_samples_to_rank(self.workspace.snapshot, question, sample)
            if sample
            else None
        )
        self.workspace.submit_task(
            "Identifying",
            lambda progress: runs.identify(case, method_name, samples, settings, progress),
        )

    def _rerun_identification(self) -> None:
        if self.ranking.result:
            self._run_identification()

    def _compare_samples(self) -> None:
        if self.tabs.currentWidget() is self.pair:
            run_unless_blind(self, self.workspace, self.pair.run_comparison)
        else:
            self.tabs.setCurrentWidget(self.pair)

    def _search_other_case(self) -> None:
        self.tabs.setCurrentWidget(self.leads)
        run_unless_blind(self, self.workspace, self.leads.ask_case_and_search)

    def _edit_settings(self) -> None:
        method = self._selected_method
        if (
            settings := ask_settings(self, method, self._settings.get(method.name, {}))
        ) is not None:
            self._settings[method.name] = settings

    def _reveal_results(self) -> None:
        snapshot = self.workspace.snapshot
        can_identify = snapshot.writers and snapshot.get_samples_by_role(Role.QUESTIONED)
        ask_end_blind_mode(
            self, self.workspace, lambda: self._run_identification() if can_identify else None
        )
