"""Editor for the metadata of the selected samples, with their warnings."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QWidget

from workbench.core.case import edits
from workbench.core.case.records import Document, Sample
from workbench.core.vocabulary import Kind, Role
from workbench.gui.dialogs.exhibit_metadata import (
    HIDDEN_PLACEHOLDER,
    UNSTATED_LABEL,
    get_optional_choice,
)
from workbench.gui.widgets.basic import (
    CommitLineEdit,
    ElidedLabel,
    WarningsLabel,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_panel,
    create_row,
    escape_tooltip,
)
from workbench.gui.widgets.quick_fixes import QuickFixBar
from workbench.gui.widgets.sample_list import format_document_size, format_role_label
from workbench.gui.workspace import Workspace

_PLACEHOLDERS = {
    "name": "Such as: Payee",
    "description": "Such as: letter in blue ballpoint",
    "provenance": "Where the known writing comes from",
}


class SampleDetailsPanel(QWidget):
    """Metadata editor for one or more samples.

    The exhibit label and a region's name can be edited only for a single sample.
    """

    def __init__(
        self,
        workspace: Workspace,
        change_role_action: QAction,
        custody_action: QAction,
        series_action: QAction,
    ) -> None:
        super().__init__()
        self._workspace = workspace
        self._samples: Sequence[Sample] = ()
        self.exhibit = CommitLineEdit("Exhibit")
        self.name = CommitLineEdit("Part's name")
        self.description = CommitLineEdit("Description")
        self.written = CommitLineEdit("Date written", "If known")
        self.provenance = CommitLineEdit("Source")
        self.form = create_combo_box("Scanned from", (UNSTATED_LABEL, *Document.FORMS))
        self.kind = create_combo_box("Kind of writing", Kind)
        self.obtained = create_combo_box("Obtained", (UNSTATED_LABEL, *Sample.ACQUISITION_METHODS))
        self._series_button = create_button(series_action, "Series…")
        self._role_label = ElidedLabel("strong")
        self._statistics_label = ElidedLabel("quiet")
        self.warnings = WarningsLabel()
        self._resolution_bar = QuickFixBar(workspace)

        self.exhibit.committed.connect(self._set_exhibit_label)
        self.description.committed.connect(partial(self._update_documents, "description"))
        for name in ("name", "written", "provenance"):
            getattr(self, name).committed.connect(partial(self._update_samples, name))
        self.form.activated.connect(
            lambda: self._update_documents("form", get_optional_choice(self.form))
        )
        self.kind.textActivated.connect(lambda text: self._update_samples("kind", Kind(text)))
        self.obtained.activated.connect(
            lambda: self._update_samples("obtained", get_optional_choice(self.obtained))
        )

        for combo in (self.form, self.kind, self.obtained):
            combo.setPlaceholderText("various")
        for field in (self.exhibit, self.written):
            field.setFixedWidth(96)
        caption_width = self.fontMetrics().horizontalAdvance(self.written.accessibleName())
        self._name_panel = _create_captioned_field(self.name)
        self._known_sample_panel = create_panel(
            create_row(
                _create_captioned_field(self.obtained),
                (_create_captioned_field(self.provenance), 1),
            )
        )
        upper_row = create_row(
            _create_captioned_field(self.exhibit, caption_width),
            (self._name_panel, 1),
            _create_captioned_field(self.form),
            (_create_captioned_field(self.description), 2),
        )
        lower_row = create_row(
            _create_captioned_field(self.written, caption_width),
            _create_captioned_field(self.kind),
            (self._known_sample_panel, 100),
            None,
        )
        buttons = (
            self._series_button,
            create_button(custody_action),
            create_button(change_role_action, "Change role…"),
        )
        heading = create_row((self._role_label, 2), (self._statistics_label, 3), *buttons)
        self.setLayout(
            create_column(self.warnings, self._resolution_bar, heading, upper_row, lower_row)
        )

    def show_samples(self, samples: Sequence[Sample]) -> None:
        if [sample.id for sample in samples] != [sample.id for sample in self._samples]:
            for field in self.findChildren(CommitLineEdit):
                field.commit_text()
        self._samples = samples
        self.setEnabled(bool(samples))
        self.warnings.show_warnings(
            self._workspace.get_warnings(samples[0]) if len(samples) == 1 else ()
        )
        self._resolution_bar.show_sample_fixes(samples[0] if len(samples) == 1 else None)
        if not samples:
            return
        snapshot, sample, is_single = self._workspace.snapshot, samples[0], len(samples) == 1
        documents, is_hidden = self._documents, snapshot.visibility.should_hide_metadata(samples)
        self._role_label.setText(
            format_role_label(snapshot, sample) if is_single else f"{len(samples):,} selected"
        )
        self._statistics_label.setText(
            format_document_size(self._workspace, sample) if is_single else ""
        )
        self.exhibit.setToolTip(escape_tooltip(f"SHA-256 {documents[0].sha256}"))
        self.exhibit.set_stored_text(documents[0].exhibit if is_single else "")
        self.written.set_stored_text(_get_common_value(samples, "written") or "")
        for field, records, name in (
            (self.name, samples, "name"),
            (self.description, documents, "description"),
            (self.provenance, samples, "provenance"),
        ):
            field.set_stored_text("" if is_hidden else _get_common_value(records, name) or "")
            field.setEnabled(not is_hidden)
            field.setPlaceholderText(HIDDEN_PLACEHOLDER if is_hidden else _PLACEHOLDERS[name])
        _set_combo_value(self.form, _get_common_value(documents, "form"))
        _set_combo_value(self.kind, _get_common_value(samples, "kind"))
        _set_combo_value(self.obtained, _get_common_value(samples, "obtained"))
        roles = {sample.role for sample in samples}
        self.exhibit.setEnabled(is_single)
        self._name_panel.setVisible(is_single and sample.page is not None)
        self._known_sample_panel.setVisible(roles == {Role.KNOWN})
        self._series_button.setVisible(Role.KNOWN not in roles)

    @property
    def _documents(self) -> list[Document]:
        documents = self._workspace.snapshot.documents
        return [
            documents[document_id]
            for document_id in dict.fromkeys(sample.document for sample in self._samples)
            if document_id in documents
        ]

    def _set_exhibit_label(self, exhibit: str) -> None:
        for document in self._documents[:1]:
            self._workspace.submit_edit(
                partial(edits.update_document, document=document, exhibit=exhibit)
            )

    def _update_documents(self, name: str, value: str) -> None:
        documents = self._documents
        self._workspace.submit_edit(
            lambda case: edits.update_documents(case, documents, **{name: value})
        )

    def _update_samples(self, name: str, value: str) -> None:
        samples = self._samples
        self._workspace.submit_edit(
            lambda case: edits.update_samples(case, samples, **{name: value})
        )


def _create_captioned_field(field: QWidget, min_caption_width: int = 0) -> QWidget:
    caption = create_label(field.accessibleName().removesuffix(" of writing"), "quiet")
    caption.setMinimumWidth(min_caption_width)
    return create_panel(create_row(caption, (field, 1)))


def _get_common_value(records: Sequence[object], name: str) -> str | None:
    """Return attribute `name` as a string if all `records` agree on it, else None."""
    values = {str(getattr(record, name)) for record in records}
    return values.pop() if len(values) == 1 else None


def _set_combo_value(combo: QComboBox, value: str | None) -> None:
    combo.setCurrentIndex(-1 if value is None else combo.findText(value or UNSTATED_LABEL))
