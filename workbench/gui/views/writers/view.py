"""The Writers view: enrolled writers, their samples, and the unlabeled pool."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QStringListModel
from PySide6.QtWidgets import QLineEdit, QListView, QTabWidget

from workbench.core.case import edits
from workbench.core.case.checks import checker
from workbench.core.case.grouping_runs import GroupingRun
from workbench.core.case.records import Sample
from workbench.core.utils.text import casefold_name, format_count
from workbench.core.vocabulary import Role
from workbench.gui.dialogs.document_import import DocumentImporter
from workbench.gui.dialogs.role_assignment import RoleAssignment, ask_reassignment
from workbench.gui.views.view import View
from workbench.gui.views.writers.dialogs import MergeWritersDialog, RenameWriterDialog
from workbench.gui.views.writers.groups import GroupsPanel
from workbench.gui.widgets.basic import (
    STRETCH,
    ElidedLabel,
    WarningsLabel,
    create_button,
    create_column,
    create_label,
    create_panel,
    create_row,
    create_splitter,
)
from workbench.gui.widgets.sample_list import SampleList
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.workspace import Workspace


class WritersView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._importer = importer = DocumentImporter(self, workspace)
        self._enroll_actions = [
            self.add_menu_action(
                "&Enroll a writer…",
                lambda: importer.add_files(Role.KNOWN),
                "Ctrl+K",
                "account-plus-outline",
            ),
            self.add_menu_action(
                "Enroll from &folders…",
                importer.add_writer_directories,
                "",
                "folder-account-outline",
                "Each folder becomes a writer of the same name",
            ),
        ]
        self.add_menu_separator()
        self._add_samples_action = self.add_menu_action(
            "&Add writing…", self._add_samples, "", "file-plus-outline"
        )
        self._writer_actions = [
            self.add_menu_action("&Rename…", self._rename_writer, "F2", "rename-outline"),
            self.add_menu_action("&Merge…", self._merge_writer, "", "call-merge"),
        ]
        change_role_action = self.add_menu_action(
            "&Change role or writer…",
            lambda: ask_reassignment(self, workspace, self.samples.selected_samples),
            "Ctrl+R",
        )
        self.search_field = QLineEdit()
        self.search_field.setPlaceholderText("Search writers")
        self.search_field.setAccessibleName("Search writers")
        self.writer_list = QListView(uniformItemSizes=True, spacing=2)
        self.writer_list.setAccessibleName("Writers")
        self.writer_list.setEditTriggers(QListView.EditTrigger.NoEditTriggers)
        self._list_model = QStringListModel(self)
        self._row_writers: list[str | None] = []
        """The writer of each row; None is the unlabeled pool."""
        self._is_updating = False
        self.writer_list.setModel(self._list_model)
        self.samples = SampleList(workspace, "The writer's samples")
        self.samples.addAction(change_role_action)
        self._heading_label = ElidedLabel("heading")
        self._summary_label = create_label(style="quiet", wrap=True)
        self._warnings = WarningsLabel()
        self.pane = SamplePane(workspace, "The sample's writing")

        self.search_field.textChanged.connect(self.refresh)
        self.writer_list.selectionModel().currentChanged.connect(self._on_writer_selected)
        self.samples.sample_selected.connect(workspace.select_sample)
        toolbar = create_row(
            *map(create_button, self._enroll_actions),
            STRETCH,
            *map(create_button, [self._add_samples_action, *self._writer_actions]),
        )
        panes = create_splitter(
            "writers",
            (create_column(self.search_field, self.writer_list), 200),
            (create_column(self._heading_label, self._summary_label, self.samples), 300),
            (create_column((self.pane, 1), self._warnings), 700),
        )
        enrolled_layout = create_column(toolbar, (panes, 1))
        enrolled_layout.setContentsMargins(0, 8, 0, 0)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Writers or groups")
        self.tabs.addTab(create_panel(enrolled_layout), "Enrolled writers")
        self.groups = GroupsPanel(self, lambda: self.tabs.setCurrentWidget(self.groups))
        self.tabs.addTab(self.groups, "Groups")
        if not workspace.snapshot.writers and workspace.snapshot.get_records(GroupingRun):
            self.tabs.setCurrentWidget(self.groups)
        self.set_body(create_column(self.tabs))

    @property
    def current_writer(self) -> str | None:
        index = self.writer_list.currentIndex()
        return self._row_writers[index.row()] if index.isValid() else None

    def refresh(self) -> None:
        snapshot, selected_sample = self.workspace.snapshot, self.workspace.selected_sample
        self.groups.refresh()
        if not snapshot.samples:
            self.show_empty_state(
                "No writer is enrolled yet",
                "One known page of one writer is enough to start. Drop folders here to enroll "
                "each as a writer of the same name.",
                *self._enroll_actions,
            )
            return
        self.show_body()
        target_writer, search_text = self.current_writer, casefold_name(self.search_field.text())
        display_names = {writer: name for name, writer in snapshot.writers_by_display_name.items()}
        names = [name for name in display_names if search_text in display_names[name].casefold()]
        flagged_writers = {
            sample.writer
            for sample in snapshot.samples.values()
            if self.workspace.get_finding_messages(sample)
        }
        rows = [
            f"{display_names[writer]}  "
            f"({len(snapshot.writers[writer])}){'  ⚠' * (writer in flagged_writers)}"
            for writer in names
        ]
        self._row_writers = [*names, None]
        if selected_sample and selected_sample.role != Role.QUESTIONED:
            target_writer = selected_sample.writer
        elif target_writer is None and names:
            target_writer = names[0]
        self._is_updating = True
        self._list_model.setStringList(
            [*rows, f"Unlabeled pool  ({len(snapshot.get_samples_by_role(Role.UNLABELED))})"]
        )
        row_index = (
            self._row_writers.index(target_writer) if target_writer in self._row_writers else 0
        )
        self.writer_list.setCurrentIndex(self._list_model.index(row_index))
        self._is_updating = False
        self._show_writer()

    def show_selection(self) -> None:
        selected_sample = self.workspace.selected_sample
        if selected_sample and selected_sample.writer == self.current_writer:
            self._show_writer()
        else:
            self.refresh()

    def handle_drop(self, paths: list[Path]) -> bool:
        if all(path.is_dir() for path in paths):
            self._importer.enroll_directories(paths)
        else:
            self._importer.ask_role_and_add(paths, RoleAssignment(Role.KNOWN))
        return True

    def _list_writer_samples(self) -> list[Sample]:
        snapshot = self.workspace.snapshot
        return (
            snapshot.writers[self.current_writer]
            if self.current_writer
            else snapshot.get_samples_by_role(Role.UNLABELED)
        )

    def _on_writer_selected(self) -> None:
        if not self._is_updating:
            if samples := self._list_writer_samples():
                self.workspace.select_sample(samples[0])
            self._show_writer()

    def _show_writer(self) -> None:
        snapshot, samples = self.workspace.snapshot, self._list_writer_samples()
        name, code = (
            snapshot.get_writer_display_name(self.current_writer),
            snapshot.visibility.codes.get(self.current_writer or ""),
        )
        code_suffix = f" (was {code})" if code and code != name else ""
        self._heading_label.setText(f"{name}{code_suffix}" or "Unlabeled pool")
        count_text = format_count(len(samples), "sample")
        pool_summary = (
            f"{count_text} by anyone. They show what is ordinary in this case, and "
            f"are never ranked."
        )
        self._summary_label.setText(f"{count_text}." if self.current_writer else pool_summary)
        self._load_consistency_summary()
        self.samples.show_samples(samples, self.workspace.selected_sample)
        sample = self.samples.current_sample
        empty_message = (
            "There is no unlabeled writing, and none is needed. Add writing… puts some here."
        )
        if not snapshot.writers:
            empty_message = (
                "No writer is enrolled. Press Enroll a writer…, or drop their folders here."
            )
        self.pane.show_sample(sample, empty_message=empty_message)
        self._warnings.show_warnings(self.workspace.get_warnings(sample) if sample else ())
        rename_action, merge_action = self._writer_actions
        rename_action.setEnabled(
            self.current_writer is not None and snapshot.visibility.can_see_names
        )
        merge_action.setEnabled(self.current_writer is not None)

    def _load_consistency_summary(self) -> None:
        workspace = self.workspace
        workspace.jobs.cancel_load(self)
        if self.current_writer:
            task = partial(
                checker.describe_writer_agreement,
                workspace.case,
                workspace.snapshot,
                self.current_writer,
            )
            workspace.jobs.submit_load(self, task, self._summary_label.setText)

    def _add_samples(self) -> None:
        self._importer.add_files(
            Role.KNOWN if self.current_writer else Role.UNLABELED, self.current_writer
        )

    def _rename_writer(self) -> None:
        if writer := self.current_writer:
            RenameWriterDialog(self, writer).exec_and_save(
                self.workspace, lambda case, answer: edits.rename_writer(case, writer, *answer)
            )

    def _merge_writer(self) -> None:
        snapshot = self.workspace.snapshot
        writer = snapshot.get_writer_display_name(self.current_writer)
        other_writers = [name for name in snapshot.writers_by_display_name if name != writer]
        if not writer or not other_writers:
            self.workspace.status_message_posted.emit("There is no other writer to merge with.")
            return
        MergeWritersDialog(self, writer, other_writers).exec_and_save(
            self.workspace, lambda case, answer: edits.merge_writers(case, writer, *answer)
        )
