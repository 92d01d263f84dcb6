"""Dialogs for importing documents, and reporting of the import's outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QLineEdit, QWidget

from workbench.core.case import intake, passwords, requests
from workbench.core.case.file_access import get_file_name
from workbench.core.case.intake import IntakeReceipt
from workbench.core.case.records import Sample
from workbench.core.case.requests import IntakeRequest
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.io import CONTAINER_SUFFIXES, SUPPORTED_SUFFIXES
from workbench.core.utils.parallel import ProgressCallback
from workbench.core.utils.text import format_count, format_list
from workbench.core.vocabulary import Kind, Role
from workbench.gui.dialogs.exhibit_metadata import (
    UNSTATED_LABEL,
    ExhibitMetadataFields,
    get_optional_choice,
)
from workbench.gui.dialogs.role_assignment import (
    ROLES_BY_LABEL,
    RoleAssignment,
    RoleAssignmentDialog,
)
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import ElidedLabel, create_combo_box, create_label
from workbench.gui.workspace import BannerMessage, Workspace

IMPORT_SHORTCUTS = {Role.QUESTIONED: "Ctrl+I", Role.KNOWN: "Ctrl+K", Role.UNLABELED: "Ctrl+U"}
_SCAN_PATTERNS = " ".join(
    f"*{variant}"
    for suffix in (*SUPPORTED_SUFFIXES, *CONTAINER_SUFFIXES)
    for variant in (suffix, suffix.upper())
)
_SCAN_FILE_FILTER = f"Scans ({_SCAN_PATTERNS});;All files (*)"
_OPTIONAL_FIELDS_HINT = "The rest can be filled in later."
_WRITER_DIRECTORIES_OPTION = "Known: one folder for each writer"
_TASK_TITLE = "Adding documents"


@dataclass(frozen=True)
class _LockedImport:
    """An import that waits for the passwords of `locked_paths`."""

    requests: list[IntakeRequest]
    locked_paths: list[Path]


class _ImportDialog(RoleAssignmentDialog):
    """Asks for the role and metadata of `paths`.

    If `initial_assignment` is None, each directory is treated as one writer by default.
    """

    def __init__(
        self,
        parent: QWidget,
        snapshot: CaseSnapshot,
        paths: Sequence[Path],
        initial_assignment: RoleAssignment | None,
    ) -> None:
        are_directories = all(path.is_dir() for path in paths)
        subject = (
            format_count(len(paths), "folder" if are_directories else "file")
            if paths[1:]
            else paths[0].name
        )
        subject = f"the folder {subject}" if are_directories and not paths[1:] else subject
        message = (
            f"Adding {subject}. Choose the role, and for known writing the writer. "
            f"{_OPTIONAL_FIELDS_HINT}"
        )
        super().__init__(
            parent,
            snapshot,
            initial_assignment or RoleAssignment(Role.KNOWN),
            "Add documents",
            message,
            "Add",
        )
        self._paths, self._writers_label = paths, ElidedLabel("strong")
        self.form_layout.insertRow(1, "Writers", self._writers_label)
        self._obtained_combo = create_combo_box(
            "Obtained", (UNSTATED_LABEL, *Sample.ACQUISITION_METHODS)
        )
        self._kind_combo = create_combo_box("Kind of writing", Kind)
        for field in (self._obtained_combo, self._kind_combo):
            self.form_layout.addRow(field.accessibleName(), field)
        self._metadata_fields = ExhibitMetadataFields(self.form_layout)
        self.role_combo.addItems([_WRITER_DIRECTORIES_OPTION] * are_directories)
        if initial_assignment is None:
            self.role_combo.setCurrentText(_WRITER_DIRECTORIES_OPTION)
            self.role_combo.setFocus()
        self.role_combo.currentIndexChanged.connect(self._update_visible_rows)
        self._update_visible_rows()

    def _update_visible_rows(self) -> None:
        role = ROLES_BY_LABEL.get(self.role_combo.currentText())
        for field in (self._obtained_combo, self.source_field):
            self.form_layout.setRowVisible(field, role in (Role.KNOWN, None))
        self.form_layout.setRowVisible(self._writers_label, role is None)
        if role is None:
            names = requests.list_writer_names(self._paths)
            self._writers_label.setText(
                format_list(names, 4)
                if self._snapshot.visibility.can_see_names
                else str(len(names))
            )
        self.adjustSize()

    def read_input(self) -> Callable[[], list[IntakeRequest]]:
        """Return a function that lists the requests, deferred because large directories are
        slow.
        """
        paths, is_known = self._paths, not self._obtained_combo.isHidden()
        assignment = (
            None
            if self.role_combo.currentText() == _WRITER_DIRECTORIES_OPTION
            else self.read_assignment()
        )
        kind, metadata = Kind(self._kind_combo.currentText()), self._metadata_fields.get_changes()
        obtained, source = (
            (get_optional_choice(self._obtained_combo), self.source_field.text().strip())
            if is_known
            else ("", "")
        )

        def list_requests() -> list[IntakeRequest]:
            if assignment:
                base_requests = requests.from_paths(paths, assignment.role, assignment.writer)
            else:
                base_requests = requests.from_dropped_directories(paths)
            return [
                replace(request, kind=kind, provenance=source, obtained=obtained, metadata=metadata)
                for request in base_requests
            ]

        return list_requests


@dataclass(frozen=True)
class DocumentImporter:
    """Asks for files and their role, and imports them in a background job."""

    parent: QWidget
    workspace: Workspace

    def add_files(self, role: Role, writer: str | None = None) -> None:
        if paths := prompts.ask_files(self.parent, f"Add {role} documents", _SCAN_FILE_FILTER):
            self.ask_role_and_add(paths, RoleAssignment(role, writer))

    def add_directory(self) -> None:
        if directory := prompts.ask_directory(self.parent, "Add a folder of scans"):
            has_writer_directories = requests.are_writer_directories([directory])
            self._ask_and_add(
                [directory], None if has_writer_directories else RoleAssignment(Role.UNLABELED)
            )

    def add_writer_directories(self) -> None:
        title = "Choose a writer's folder, or the folder that holds one for each writer"
        if directory := prompts.ask_directory(self.parent, title):
            self.enroll_directories([directory])

    def add_manifest(self) -> None:
        file_filter = "Manifests (*.csv *.CSV *.tsv *.txt)"
        if path := prompts.ask_file(
            self.parent, "Add the files that a manifest lists", file_filter
        ):
            self.submit_import(lambda: requests.from_manifest(path))

    def enroll_directories(self, directories: Sequence[Path]) -> None:
        self._ask_and_add(directories, None)

    def ask_role_and_add(
        self, paths: Sequence[Path], initial_assignment: RoleAssignment | None = None
    ) -> None:
        if len(paths) == 1 and paths[0].suffix.lower() == ".csv":
            self.submit_import(lambda: requests.from_manifest(paths[0]))
        elif initial_assignment is None and requests.are_writer_directories(paths):
            self.enroll_directories(paths)
        else:
            self._ask_and_add(paths, initial_assignment or RoleAssignment(Role.QUESTIONED))

    def _ask_and_add(
        self, paths: Sequence[Path], initial_assignment: RoleAssignment | None
    ) -> None:
        dialog = _ImportDialog(self.parent, self.workspace.snapshot, paths, initial_assignment)
        if dialog.exec_reusable():
            self.submit_import(dialog.read_input())
        dialog.deleteLater()

    def submit_import(self, list_requests: Callable[[], list[IntakeRequest]]) -> None:
        """Import the listed files, after asking for the passwords of any that are locked."""
        case = self.workspace.case

        def add_unless_locked(progress: ProgressCallback) -> IntakeReceipt | _LockedImport:
            intake_requests = list_requests()
            paths = (request.path for request in intake_requests if not request.skip_reason)
            if locked_paths := passwords.find_locked_files(paths):
                return _LockedImport(intake_requests, locked_paths)
            return intake.add(case, intake_requests, progress)

        def finish_import(result: IntakeReceipt | _LockedImport) -> None:
            if isinstance(result, IntakeReceipt):
                self._report_receipt(result)
                return
            keys = passwords.derive_keys(result.locked_paths, self._ask_password)
            add_files = partial(intake.add, case, result.requests, decryption_keys=keys)
            self.workspace.submit_task(_TASK_TITLE, add_files, self._report_receipt)

        self.workspace.submit_task(_TASK_TITLE, add_unless_locked, finish_import)

    def _ask_password(self, path: Path, is_retry: bool) -> str | None:
        message = (
            f"{get_file_name(path)} is locked with a password.\n\nThe password is not saved. "
            "The case keeps the file as received, with a key to it, so anyone who can open the "
            "case can read this document."
        )
        dialog = prompts.FormDialog(self.parent, "Locked PDF", message, "Open", "Skip this file")
        field = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        field.setAccessibleName("Password")
        dialog.form_layout.addRow("Password", field)
        if is_retry:
            dialog.form_layout.addRow("", create_label("That password is wrong.", "caution"))
        return field.text() if dialog.exec_once() else None

    def _report_receipt(self, receipt: IntakeReceipt) -> None:
        if receipt.added:
            self.workspace.select_sample(receipt.added[0])
        details = [f"Refused {notice}" for notice in receipt.refused]
        details += [f"Skipped {notice}" for notice in receipt.skipped]
        details += [str(notice) for notice in receipt.manifest_notices]
        if details:
            has_refusals = bool(receipt.refused)
            self.workspace.banner_message_posted.emit(
                BannerMessage(str(receipt), details, has_refusals, is_persistent=has_refusals)
            )
        else:
            self.workspace.status_message_posted.emit(str(receipt))
