"""Leads from another case, beside the questioned sample."""

from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QListWidget, QWidget

from workbench.core.case.external import lead_search, writer_import
from workbench.core.case.external.lead_search import LeadSearchResult
from workbench.core.case.records import Sample
from workbench.core.utils.text import format_count
from workbench.core.vocabulary import Role
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    WarningsLabel,
    create_button,
    create_column,
    create_label,
    create_row,
)
from workbench.gui.widgets.sample_list import SampleComboBox
from workbench.gui.widgets.sample_pane import SamplePane, synchronize_panes
from workbench.gui.workspace import Workspace

_SEARCH_NOTE = (
    "The other case is only read. Its writers are ordered by score, and the best of many can look "
    "alike by chance. Import a writer to obtain a likelihood ratio; the number searched is then "
    "taken into account and reported."
)


class LeadsPanel(QWidget):
    def __init__(self, workspace: Workspace, search_action: QAction, copy_action: QAction) -> None:
        super().__init__()
        self._workspace, self._copy_action = workspace, copy_action
        self._result: LeadSearchResult | None = None
        self._query_sample: Sample | None = None
        self.questioned_chooser = SampleComboBox(workspace, "Sample to search for")
        self.questioned_pane = SamplePane(workspace, "Questioned writing", self.questioned_chooser)
        self.lead_pane = SamplePane(workspace, "The lead's writing")
        synchronize_panes(self.questioned_pane, self.lead_pane)
        self.lead_list = QListWidget()
        self.lead_list.setAccessibleName("Leads")
        self.lead_list.setFixedWidth(220)
        self._heading_label = create_label(style="heading", wrap=True)
        self._warnings = WarningsLabel()
        self.questioned_chooser.sample_selected.connect(workspace.select_sample)
        self.lead_list.currentRowChanged.connect(self._show_lead)
        layout = create_column(
            create_row(
                (self._heading_label, 1),
                create_button(copy_action),
                create_button(search_action, is_primary=True),
            ),
            self._warnings,
            (create_row((self.questioned_pane, 1), (self.lead_pane, 1), self.lead_list), 1),
            create_label(_SEARCH_NOTE, "quiet", wrap=True),
        )
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)
        copy_action.setEnabled(False)

    def refresh(self) -> None:
        workspace = self._workspace
        self.questioned_chooser.show_samples(
            workspace.snapshot.get_samples_by_role(Role.QUESTIONED), workspace.selected_sample
        )
        sample = self.questioned_chooser.current_sample
        self.questioned_pane.show_sample(
            sample, empty_message="Add questioned writing under Documents."
        )
        if not self._result or sample != self._query_sample:
            self._show_result(None, None)

    def ask_case_and_search(self) -> None:
        sample = self.questioned_chooser.current_sample
        if sample and (
            path := prompts.ask_file(self, "Search another case", prompts.CASE_FILE_FILTER)
        ):
            self.search_case(sample, path)

    def search_case(self, sample: Sample, path: Path) -> None:
        """Search the case file at `path` for the writers most similar to `sample`."""
        case = self._workspace.case
        self._workspace.submit_task(
            f"Searching {path.name}",
            lambda progress: lead_search.search_collection(case, sample, path, progress),
            lambda result: (
                self._show_result(sample, result)
                if sample == self.questioned_chooser.current_sample
                else None
            ),
        )

    def copy_selected_writer(self) -> None:
        if result := self._result:
            case, writer = self._workspace.case, result.leads[self.lead_list.currentRow()].writer
            self._workspace.submit_task(
                "Importing the writer",
                lambda _: writer_import.import_writer(case, result, writer),
                lambda name: self._workspace.status_message_posted.emit(
                    f"Enrolled {name}. Identify will rank them."
                ),
            )

    def _show_result(self, sample: Sample | None, result: LeadSearchResult | None) -> None:
        self._query_sample, self._result = sample, result
        self._copy_action.setEnabled(result is not None)
        self._warnings.show_warnings(result.warnings if result else ())
        self.lead_list.clear()
        self.lead_list.setVisible(result is not None)
        if not result:
            self._heading_label.setText(
                "Look for leads in another case, such as a reference collection."
            )
            self.lead_pane.show_sample(
                None, empty_message="A lead's closest writing will be shown here."
            )
            return
        search_scope = (
            f"{format_count(result.searched_writer_count, 'writer')} of "
            f"{result.collection.path.name}"
        )
        self._heading_label.setText(f"Leads, not evidence: the closest among {search_scope}.")
        self.lead_list.addItems([f"{lead.score:z.2f}   {lead.writer}" for lead in result.leads])
        self.lead_list.setCurrentRow(0)

    def _show_lead(self, row_index: int) -> None:
        if self._result and row_index >= 0:
            self.lead_pane.external_case = self._result.collection, self._result.snapshot
            self.lead_pane.show_sample(self._result.leads[row_index].closest_sample)
