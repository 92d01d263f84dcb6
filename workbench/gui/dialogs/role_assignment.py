"""Dialogs for assigning a role, writer or series to samples, with the reason."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from workbench.core.case import edits
from workbench.core.case.case import Case
from workbench.core.case.enrolment import validate_name, validate_note
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import WorkbenchError
from workbench.core.utils.geometry import Polygon
from workbench.core.utils.text import casefold_name, natural_sort_key
from workbench.core.vocabulary import Kind, Role
from workbench.gui.widgets.basic import create_combo_box
from workbench.gui.widgets.validated_dialog import ValidatedDialog
from workbench.gui.workspace import Workspace

ROLES_BY_LABEL = {
    "Questioned: who wrote it is the question": Role.QUESTIONED,
    "Known: by one writer": Role.KNOWN,
    "Unlabeled: background writing by anyone": Role.UNLABELED,
}
_ENROLMENT_MESSAGE = (
    "Similarity does not make these samples known writing. As their source, state how it is known, "
    "apart from this program, who wrote them."
)


@dataclass(frozen=True)
class RoleAssignment:
    """A sample's role and, for known writing, its writer and provenance."""

    role: Role
    writer: str | None = None
    provenance: str = ""


def create_writer_combo(snapshot: CaseSnapshot, writer: str | None) -> QComboBox:
    """Return an editable combo box of the enrolled writers, preset to `writer`."""
    combo = create_combo_box("Writer", snapshot.writers_by_display_name, min_characters=18)
    combo.setEditable(True)
    combo.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
    if completer := combo.completer():
        # Inline completion would change a new "Ann" to the enrolled "Anna".
        completer.setCompletionMode(completer.CompletionMode.PopupCompletion)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
    combo.setCurrentIndex(-1)
    combo.setEditText(snapshot.get_writer_display_name(writer))
    return combo


def create_reason_field() -> QLineEdit:
    field = QLineEdit()
    field.setAccessibleName("Reason")
    field.setPlaceholderText("The report discloses it")
    return field


def read_reason(field: QLineEdit) -> str:
    """Return the text of `field`; if it is blank, focus it and raise `WorkbenchError`."""
    if not field.text().strip():
        field.setFocus()
    return edits.validate_reason(field.text())


class RoleAssignmentDialog(ValidatedDialog):
    """Base dialog with a role and, for known writing, a writer and a source."""

    def __init__(
        self,
        parent: QWidget,
        snapshot: CaseSnapshot,
        initial_assignment: RoleAssignment,
        title: str,
        message: str,
        accept_label: str,
    ) -> None:
        super().__init__(parent, title, message, accept_label)
        self.setMinimumWidth(540)
        self._snapshot = snapshot
        self.role_combo = create_combo_box("Role", ROLES_BY_LABEL)
        self.role_combo.setCurrentIndex(
            list(ROLES_BY_LABEL.values()).index(initial_assignment.role)
        )
        self.writer_combo = create_writer_combo(snapshot, initial_assignment.writer)
        self.source_field = QLineEdit()
        self.source_field.setAccessibleName("Source")
        self.source_field.setPlaceholderText("Where it comes from")
        for field in (self.role_combo, self.writer_combo, self.source_field):
            self.form_layout.addRow(field.accessibleName(), field)
        self.role_combo.currentIndexChanged.connect(self._on_role_changed)
        self._on_role_changed()
        (self.writer_combo if initial_assignment.role == Role.KNOWN else self.role_combo).setFocus()

    def read_assignment(self) -> RoleAssignment:
        role = ROLES_BY_LABEL[self.role_combo.currentText()]
        if role != Role.KNOWN:
            return RoleAssignment(role)
        writer = validate_name(self.writer_combo.currentText(), "A writer's name")
        return RoleAssignment(role, writer, validate_note(self.source_field.text(), "The source"))

    def differs_from(self, sample: Sample) -> bool:
        """Return True if the current input would change the role or writer of `sample`."""
        role, entered_name = (
            ROLES_BY_LABEL[self.role_combo.currentText()],
            casefold_name(self.writer_combo.currentText()),
        )
        names = (
            casefold_name(sample.writer or ""),
            casefold_name(self._snapshot.get_writer_display_name(sample.writer)),
        )
        return role != sample.role or (role == Role.KNOWN and entered_name not in names)

    def _on_role_changed(self) -> None:
        for field in (self.writer_combo, self.source_field):
            self.form_layout.setRowVisible(
                field, ROLES_BY_LABEL.get(self.role_combo.currentText()) == Role.KNOWN
            )
        self.adjustSize()


class _ReassignmentDialog(RoleAssignmentDialog):
    def __init__(
        self, parent: QWidget, snapshot: CaseSnapshot, samples: Sequence[Sample], is_enrolment: bool
    ) -> None:
        is_single = len(samples) == 1
        subject = (
            f"is {snapshot.get_title(samples[0])}"
            if is_single
            else f"are these {len(samples):,} samples"
        )
        initial_assignment = (
            RoleAssignment(Role.KNOWN)
            if is_enrolment
            else RoleAssignment(samples[0].role, samples[0].writer)
        )
        message = _ENROLMENT_MESSAGE if is_enrolment else f"What {subject}?"
        super().__init__(parent, snapshot, initial_assignment, "Role and writer", message, "Change")
        self._samples, self._reason_field = samples, create_reason_field()
        self._requires_provenance = is_enrolment or any(sample.series for sample in samples)
        self.form_layout.addRow("Reason", self._reason_field)

    def read_input(self) -> tuple[RoleAssignment, str]:
        assignment, has_changes = self.read_assignment(), any(map(self.differs_from, self._samples))
        if assignment.writer and not assignment.provenance and self._requires_provenance:
            raise WorkbenchError("Similarity does not make this known writing. State its source.")
        return assignment, read_reason(self._reason_field) if has_changes else ""


def ask_reassignment(
    parent: QWidget, workspace: Workspace, samples: Sequence[Sample], *, is_enrolment: bool = False
) -> None:
    """Ask for a new role or writer for `samples`, and the reason.

    With `is_enrolment`, known writing also requires a source.
    """

    def apply_assignment(case: Case, answer: tuple[RoleAssignment, str]) -> None:
        assignment, reason = answer
        edits.assign_role(
            case, samples, assignment.role, assignment.writer, assignment.provenance, reason
        )

    if samples:
        _ReassignmentDialog(parent, workspace.snapshot, samples, is_enrolment).exec_and_save(
            workspace, apply_assignment
        )


class _RegionDialog(RoleAssignmentDialog):
    def __init__(
        self,
        parent: QWidget,
        snapshot: CaseSnapshot,
        enclosing_sample: Sample | None,
        location: str,
    ) -> None:
        title, message = "A sample of its own", f"What is the writing {location}?"
        super().__init__(
            parent, snapshot, RoleAssignment(Role.QUESTIONED), title, message, "Make the sample"
        )
        self._enclosing_sample, self._reason_field = enclosing_sample, create_reason_field()
        self._name_field = QLineEdit()
        self._name_field.setAccessibleName("Name")
        self._name_field.setPlaceholderText("Such as: Payee, or Entry of 3 May")
        self._kind_combo = create_combo_box("Kind of writing", Kind)
        self.form_layout.insertRow(0, "Name", self._name_field)
        self.form_layout.insertRow(1, "Kind of writing", self._kind_combo)
        self.form_layout.addRow("Reason", self._reason_field)
        self._name_field.setFocus()
        for signal in (self.role_combo.currentIndexChanged, self.writer_combo.editTextChanged):
            signal.connect(self._update_reason_row)
        self._update_reason_row()

    @property
    def _changes_assignment(self) -> bool:
        return self._enclosing_sample is not None and self.differs_from(self._enclosing_sample)

    def _update_reason_row(self) -> None:
        self._reason_field.setPlaceholderText("Why it is not what the writing around it is")
        self.form_layout.setRowVisible(self._reason_field, self._changes_assignment)

    def read_input(self) -> tuple[RoleAssignment, str, Kind, str]:
        assignment, kind = self.read_assignment(), Kind(self._kind_combo.currentText())
        reason = read_reason(self._reason_field) if self._changes_assignment else ""
        return assignment, self._name_field.text(), kind, reason


def ask_region(
    parent: QWidget, workspace: Workspace, document: str, page: int, outline: Polygon | None
) -> None:
    """Ask for a name, kind and role, and make `outline` (or the page if None) a sample."""
    snapshot = workspace.snapshot
    enclosing_sample = edits.find_enclosing_sample(snapshot.get_document_samples(document), page)

    def create_sample(case: Case, answer: tuple[RoleAssignment, str, Kind, str]) -> Sample:
        assignment, name, kind, reason = answer
        assignment_fields = assignment.role, assignment.writer, assignment.provenance
        return edits.mark_sample(
            case, document, page, outline, *assignment_fields, name=name, kind=kind, reason=reason
        )

    dialog = _RegionDialog(
        parent, snapshot, enclosing_sample, "in this region" if outline else "on this page"
    )
    dialog.exec_and_save(workspace, create_sample, workspace.select_sample)


class _SeriesDialog(ValidatedDialog):
    def __init__(
        self, parent: QWidget, snapshot: CaseSnapshot, samples: Sequence[Sample], name: str
    ) -> None:
        subject = (
            snapshot.get_label(samples[0])
            if len(samples) == 1
            else f"these {len(samples):,} samples"
        )
        message = (
            f"Put {subject} in a series of questioned writing. An empty name takes it out of one."
        )
        super().__init__(parent, "Series", message, "Save")
        existing_names = sorted(
            {sample.series for sample in snapshot.samples.values()} - {""}, key=natural_sort_key
        )
        self._name_combo, self._reason_field = (
            create_combo_box("Series", existing_names, min_characters=18),
            create_reason_field(),
        )
        self._name_combo.setEditable(True)
        self._name_combo.setCompleter(None)  # type: ignore[arg-type]
        self._name_combo.setEditText(name)
        self._reason_field.setPlaceholderText("Why the unlabeled writing is now questioned")
        self._changes_role = any(sample.role != Role.QUESTIONED for sample in samples)
        self.form_layout.addRow("Series", self._name_combo)
        if self._changes_role:
            self.form_layout.addRow("Reason", self._reason_field)

    def read_input(self) -> tuple[str, str]:
        name = self._name_combo.currentText().strip()
        return name, read_reason(self._reason_field) if name and self._changes_role else ""


def ask_series(parent: QWidget, workspace: Workspace, samples: Sequence[Sample], name: str) -> None:
    """Ask for a series for the questioned or unlabeled `samples`; "" removes them from theirs."""

    def apply_series(case: Case, answer: tuple[str, str]) -> None:
        if answer[0]:
            edits.add_to_series(case, samples, *answer)
        else:
            edits.remove_from_series(case, samples)

    _SeriesDialog(parent, workspace.snapshot, samples, name).exec_and_save(workspace, apply_series)
