"""The Documents view: the list of samples, and one page of the selected sample."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit

from workbench.core.case import edits
from workbench.core.case.grouping_runs import suggest_series_name
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import ROLE_ORDER
from workbench.core.casework import disclosure
from workbench.core.utils.text import casefold_name, format_count, natural_sort_key
from workbench.core.vocabulary import Role
from workbench.gui.dialogs.document_import import IMPORT_SHORTCUTS, DocumentImporter
from workbench.gui.dialogs.exhibit_metadata import ask_exhibit_metadata
from workbench.gui.dialogs.form_fields import ask_copies, ask_fields
from workbench.gui.dialogs.originals import ask_purge_file
from workbench.gui.dialogs.role_assignment import ask_reassignment, ask_series
from workbench.gui.views.documents.details import SampleDetailsPanel
from workbench.gui.views.documents.page_strip import PageStrip
from workbench.gui.views.view import View
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_row,
    create_splitter,
    create_tool_button,
)
from workbench.gui.widgets.sample_list import SampleList
from workbench.gui.widgets.sample_pane import SamplePane
from workbench.gui.workspace import Workspace

_WARNINGS_FILTER_KEY = "warnings"


class DocumentsView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        importer = DocumentImporter(self, workspace)
        self._import_actions = [
            self.add_menu_action(
                f"Add &{role}…", partial(importer.add_files, role), IMPORT_SHORTCUTS[role], icon
            )
            for role, icon in (
                (Role.QUESTIONED, "file-question-outline"),
                (Role.KNOWN, "file-account-outline"),
                (Role.UNLABELED, "file-outline"),
            )
        ]
        self._import_actions.append(
            self.add_menu_action("Add a &folder…", importer.add_directory, "", "folder-outline")
        )
        self.add_menu_action("Add from a &manifest…", importer.add_manifest)
        self.add_menu_separator()
        sample_actions = [
            self.add_menu_action(
                "Change &role or writer…", self._change_role, "Ctrl+R", "account-edit-outline"
            ),
            self.add_menu_action("Receipt and re&turn…", self._edit_exhibit_details),
            self.add_menu_action("Put in a ser&ies…", self._assign_series),
            self.add_menu_action(
                "&Correct segmentation", lambda: workspace.show_view("Segmentation")
            ),
            self.add_menu_action("&Export the original…", self._export_original),
            self.add_menu_action("Remo&ve", self._remove_samples, "Del", "delete-outline"),
        ]
        field_actions = [
            self.add_menu_action(
                "Fiel&ds…",
                partial(ask_fields, self, workspace),
                "Shift+F",
                "form-textbox",
                "Mark the entries of a form, or move and resize this page's regions",
            ),
            self.add_menu_action(
                "&Apply the fields to copies…", partial(ask_copies, self, workspace)
            ),
        ]
        self.add_menu_action("&Purge a file…", partial(ask_purge_file, self, workspace))
        self.search_field = QLineEdit()
        self.search_field.setPlaceholderText("Search exhibits, files and writers")
        self.search_field.setAccessibleName("Search")
        self.search_field.setClearButtonEnabled(True)
        self.add_menu_action("&Search", self.search_field.setFocus, "Ctrl+F")
        self.filter_combo = create_combo_box("Show", ["All roles"])
        for role in ROLE_ORDER:
            self.filter_combo.addItem(role.capitalize(), role.value)
        self.filter_combo.addItem("With warnings", _WARNINGS_FILTER_KEY)
        self.sort_combo = create_combo_box(
            "Sort", [f"By {name}" for name in self._create_sort_keys()]
        )
        self.sample_list = SampleList(workspace, "Documents")
        self.sample_list.addActions(sample_actions)
        self._count_label = create_label(style="quiet")
        self.pane = SamplePane(workspace, "The page")
        show_lines_action = self.add_menu_action(
            "Show &lines and words",
            lambda: self.pane.set_layout_visible(show_lines_action.isChecked()),
            "Ctrl+L",
            "format-line-spacing",
        )
        show_lines_action.setCheckable(True)
        self.pane.header.addWidget(create_tool_button(show_lines_action))
        self.page_strip = PageStrip(workspace)
        self.details = SampleDetailsPanel(workspace, *sample_actions[:3])

        for signal in (
            self.search_field.textChanged,
            self.filter_combo.activated,
            self.sort_combo.activated,
        ):
            signal.connect(self.refresh)
        self.sample_list.sample_selected.connect(workspace.select_sample)
        self.sample_list.selection_changed.connect(self._show_current_sample)
        self.pane.page_changed.connect(self._select_page)
        self.page_strip.page_selected.connect(self._open_page)
        left_layout = create_column(
            self.search_field,
            create_row(self.filter_combo, self.sort_combo),
            self.sample_list,
            self._count_label,
        )
        right_layout = create_column((create_row((self.pane, 1), self.page_strip), 1), self.details)
        toolbar = create_row(
            *map(create_button, self._import_actions),
            STRETCH,
            create_button(field_actions[0]),
            create_button(field_actions[1], "Apply to copies…"),
            create_tool_button(sample_actions[-1], show_text=True),
        )
        self.set_body(
            create_column(
                toolbar, (create_splitter("documents", (left_layout, 340), (right_layout, 860)), 1)
            )
        )

    def refresh(self) -> None:
        snapshot = self.workspace.snapshot
        if not snapshot.samples:
            self.show_empty_state(
                "Drop scans or folders here",
                "Add the questioned writing, and known writing of each person who might have "
                "written it. Unlabeled pages by anyone else are optional background.",
                *self._import_actions,
            )
            return
        self.show_body()
        sort_key = list(self._create_sort_keys().values())[self.sort_combo.currentIndex()]
        samples = sorted(
            filter(self._create_sample_filter(), self.workspace.sorted_samples), key=sort_key
        )
        self.sample_list.show_samples(samples, self.workspace.selected_sample)
        count_prefix = f"{len(samples):,} of " if len(samples) < len(snapshot.samples) else ""
        self._count_label.setText(
            f"{count_prefix}{format_count(len(snapshot.samples), 'sample')} "
            f"in {format_count(len(snapshot.documents), 'document')}"
        )
        self._show_current_sample()

    def show_selection(self) -> None:
        if self.sample_list.current_sample == self.workspace.selected_sample:
            self._show_current_sample()
        else:
            self.refresh()

    def _select_page(self, page: int) -> None:
        if self.pane.sample:
            self.workspace.select_sample(self.pane.sample, page)

    def _open_page(self, page: int) -> None:
        """Select `page` in the current sample, or else in the sibling sample that has it."""
        if not (sample := self.pane.sample):
            return
        snapshot = self.workspace.snapshot
        siblings = sorted(
            snapshot.get_document_samples(sample.document),
            key=lambda candidate: bool(candidate.outline),
        )
        for candidate in (sample, *siblings):
            if any(extent.page_index == page for extent in snapshot.get_extents(candidate)):
                self.workspace.select_sample(candidate, page)
                return

    def _show_current_sample(self) -> None:
        sample = self.sample_list.current_sample
        page = self.workspace.page if sample == self.workspace.selected_sample else None
        self.pane.show_sample(sample, page, empty_message="Nothing matches the search.")
        self.page_strip.show_document(sample.document if sample else None, self.pane.page)
        self.details.show_samples(self.sample_list.selected_samples)

    def _create_sample_filter(self) -> Callable[[Sample], bool]:
        snapshot, filter_key = self.workspace.snapshot, self.filter_combo.currentData()
        search_terms = casefold_name(self.search_field.text()).split()

        def is_match(sample: Sample) -> bool:
            if filter_key == _WARNINGS_FILTER_KEY:
                if not self.workspace.get_warnings(sample):
                    return False
            elif filter_key and sample.role != filter_key:
                return False
            if not search_terms:
                return True
            text = (
                f"{snapshot.get_title(sample)} "
                f"{snapshot.get_writer_display_name(sample.writer)} {sample.series}"
            )
            return all(term in text.casefold() for term in search_terms)

        return is_match

    def _create_sort_keys(self) -> dict[str, Callable[[Sample], tuple[int | str, ...]]]:
        snapshot = self.workspace.snapshot
        documents = snapshot.documents
        return {
            "exhibit": lambda sample: (),
            "file name": lambda sample: (
                natural_sort_key(snapshot.get_file_display_name(documents[sample.document])),
            ),
            "writer": lambda sample: (
                not sample.writer,
                natural_sort_key(snapshot.get_writer_display_name(sample.writer)),
            ),
            "amount": lambda sample: (self.workspace.get_document_summary(sample).word_count,),
            "newest": lambda sample: (-sample.id,),
        }

    def _change_role(self) -> None:
        ask_reassignment(self, self.workspace, self.sample_list.selected_samples)

    def _edit_exhibit_details(self) -> None:
        documents = self.workspace.snapshot.documents
        document_ids = dict.fromkeys(
            sample.document for sample in self.sample_list.selected_samples
        )
        ask_exhibit_metadata(
            self, self.workspace, [documents[document_id] for document_id in document_ids]
        )

    def _assign_series(self) -> None:
        samples = self.sample_list.selected_samples
        if any(sample.role == Role.KNOWN for sample in samples):
            self.workspace.status_message_posted.emit("Known writing cannot be part of a series.")
        elif samples:
            ask_series(
                self, self.workspace, samples, suggest_series_name(self.workspace.snapshot, samples)
            )

    def _remove_samples(self) -> None:
        if samples := self.sample_list.selected_samples:
            status_message = (
                f"Removed {format_count(len(samples), 'sample')}. Edit ▸ Undo brings it back."
            )
            self.workspace.submit_edit(
                lambda case: edits.remove_samples(case, samples),
                lambda _: self.workspace.status_message_posted.emit(status_message),
            )

    def _export_original(self) -> None:
        if not (sample := self.sample_list.current_sample):
            return
        workspace = self.workspace
        document = workspace.snapshot.documents[sample.document]
        file_name = disclosure.get_export_name(workspace.snapshot, document)
        if path := prompts.ask_save_path(self, "Export the original", file_name, "All files (*)"):
            description = f"the original of {document.exhibit}"
            workspace.export_file(
                path, description, lambda _: workspace.case.read_file(document.sha256)
            )
