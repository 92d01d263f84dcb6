"""Report options, outstanding items, and the dialog that issues a report."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QTextEdit, QWidget

from workbench.core.case.case import Case
from workbench.core.case.records import Document
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.casework import document_purge, issued_reports
from workbench.core.casework.checks import disclosures
from workbench.core.casework.checks.completeness import find_outstanding_items
from workbench.core.casework.document_purge import StoredOriginal
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.report.context import (
    DEFAULT_SECTIONS,
    ReportContext,
    ReportOptions,
    ReportSection,
)
from workbench.core.report.document_model import PaperSize
from workbench.core.report.sections.amendment import describe_changes
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui import preferences
from workbench.gui.widgets.basic import (
    STRETCH,
    create_action,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_row,
)
from workbench.gui.widgets.text_box import TextBox
from workbench.gui.widgets.validated_dialog import ValidatedDialog

# Approximate line length in the dialog, and the line count above which a list scrolls.
_CHARS_PER_LINE, _MAX_VISIBLE_LINES = 80, 9


class BulletList(QTextEdit):
    """Read-only, scrollable bullet lists with headings and selectable text."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setAccessibleName(name)
        self.setTabChangesFocus(True)
        self.setFrameShape(QTextEdit.Shape.NoFrame)
        self.viewport().setAutoFillBackground(False)
        self.document().setIndentWidth(16)
        self.document().setDocumentMargin(1)
        self.document().setDefaultStyleSheet("p, ul { margin: 0 } li { margin-bottom: 2px }")

    def show_lists(self, lists: Mapping[str, Sequence[str]], empty_message: str = "") -> None:
        parts = []
        for heading, messages in lists.items():
            if items := "".join(f"<li>{html.escape(message)}</li>" for message in messages):
                parts.append(f"<p><b>{heading}</b></p>" * bool(heading) + f"<ul>{items}</ul>")
        self.setHtml("".join(parts) or empty_message)


class IssuePanel(QWidget):
    options_changed = Signal()
    """Emitted when `options` changes."""

    def __init__(
        self,
        issue_action: QAction,
        overview_action: QAction,
        originals_action: QAction,
        table_actions: Sequence[QAction],
    ) -> None:
        super().__init__()
        self._section_checkboxes = {
            section: QCheckBox(section.heading) for section in ReportSection
        }
        for section, checkbox in self._section_checkboxes.items():
            checkbox.setChecked(section in DEFAULT_SECTIONS)
            checkbox.toggled.connect(lambda: self.options_changed.emit())
        self._paper_combo = create_combo_box("Paper", PaperSize)
        self._paper_combo.setCurrentText(preferences.get_text("report/paper", PaperSize.A4))
        self._paper_combo.textActivated.connect(self._on_paper_selected)
        self.readiness = BulletList("What the report still needs")
        self._issue_button, self._overview_button = (
            create_button(issue_action, is_primary=True),
            create_button(overview_action),
        )
        self._issued_label = create_label(wrap=True)
        button_labels = ("Results…", "Measurements…", "Audit trail…")
        layout = create_column(
            create_row(
                create_label("Sections", "heading"),
                STRETCH,
                create_label("Paper", "quiet"),
                self._paper_combo,
            ),
            *self._section_checkboxes.values(),
            create_row(create_label("Issue", "heading"), STRETCH, self._issue_button),
            self._issued_label,
            (self.readiness, 1),
            create_row(STRETCH, self._overview_button),
            create_row(
                create_label("Disclosure", "heading"), STRETCH, create_button(originals_action)
            ),
            create_row(*map(create_button, table_actions, button_labels, strict=True)),
        )
        layout.setContentsMargins(0, 8, 0, 0)
        self.setLayout(layout)

    @property
    def options(self) -> ReportOptions:
        checked_sections = frozenset(
            section
            for section, checkbox in self._section_checkboxes.items()
            if checkbox.isChecked()
        )
        return ReportOptions(checked_sections, PaperSize(self._paper_combo.currentText()))

    def show_readiness(self, readiness: ReportReadiness) -> None:
        lists = {
            "Needed before issuing": readiness.blockers,
            "Outstanding items and other disclosures": readiness.disclosures,
        }
        self.readiness.show_lists(lists, "✓ Nothing is missing from the case.")
        self._overview_button.setVisible(any(lists.values()))

    def show_issued_status(
        self, reports: Sequence[IssuedReport], previewed_report: IssuedReport | None
    ) -> None:
        """Display the latest issued report and its relation to `previewed_report`."""
        self._issue_button.setText("Issue an amendment…" if reports else "Issue the report…")
        if not reports:
            self._issued_label.setText("No report has been issued yet.")
            return
        latest_report = reports[-1]
        if previewed_report is None:
            hint = "Choose it above the preview to read, export or print it."
        elif previewed_report == latest_report:
            hint = "It is in the preview. Export PDF saves a copy to sign and send."
        else:
            hint = f"It replaces {previewed_report.name}, which is in the preview."
        self._issued_label.setText(
            f"Issued {latest_report.name} on {latest_report.time[:10]}. {hint}"
        )

    def _on_paper_selected(self, paper_size: str) -> None:
        preferences.set_value("report/paper", paper_size)
        self.options_changed.emit()


@dataclass(frozen=True)
class ReportReadiness:
    """Results of the checks before issuing, with the snapshot that they apply to."""

    snapshot: CaseSnapshot
    blockers: list[str]
    disclosures: list[str]
    removed_originals: list[StoredOriginal]
    """Removed or undone files, whose names the report's appendix prints."""
    changes: list[str]
    """Changes since the latest report, which an amendment lists."""

    @staticmethod
    def from_case(case: Case, progress: ProgressCallback) -> ReportReadiness:
        snapshot = case.get_snapshot()
        blockers = find_outstanding_items(case, snapshot).blocking_messages
        context = ReportContext(case, snapshot, ReportOptions(), progress=progress)
        latest_report = snapshot.get_latest_record(IssuedReport)
        removed_originals = [
            original
            for original in document_purge.list_stored_originals(case, snapshot)
            if isinstance(original.record, Document)
            and original.record.sha256 not in snapshot.documents
        ]
        return ReportReadiness(
            snapshot,
            blockers,
            disclosures.format_disclosures(snapshot, context.disclosures),
            removed_originals,
            describe_changes(context, latest_report) if latest_report and not blockers else [],
        )

    @property
    def purgeable_originals(self) -> list[StoredOriginal]:
        """The removed files that can be purged without deleting an issued report."""
        return [original for original in self.removed_originals if not original.reports]


class IssueReportDialog(ValidatedDialog):
    def __init__(self, parent: QWidget, readiness: ReportReadiness, reason: str = "") -> None:
        self._snapshot = readiness.snapshot
        self.is_purge_requested = False
        prompt = (
            f"Report {issued_reports.get_next_report_name(readiness.snapshot)} and its short "
            f"version will be kept in the "
            "case as they are now. They cannot be changed or withdrawn afterwards, only amended."
        )
        super().__init__(parent, "Issue the report", prompt, "Issue")
        self.setMinimumWidth(760)
        self._reason_edit = TextBox(
            "Reason for amending", "Why the earlier report is replaced", text=reason
        )
        if readiness.disclosures:
            self.form_layout.addRow(
                "It will disclose", self._create_bullet_list("Disclosures", readiness.disclosures)
            )
        if readiness.removed_originals:
            titles = [original.title for original in readiness.removed_originals]
            self.form_layout.addRow(
                "Its appendix will name", self._create_bullet_list("Removed files", titles)
            )
        if readiness.purgeable_originals:
            purge_button = create_button(
                create_action(self, "Purge removed files…", self._request_purge)
            )
            hint = create_label("If a file never belonged in this case:", "quiet")
            self.form_layout.addRow("", create_row(hint, purge_button, STRETCH))
        if readiness.snapshot.get_records(IssuedReport):
            changes = readiness.changes or ["Nothing in the case record has changed."]
            self.form_layout.addRow("It will list", self._create_bullet_list("Changes", changes))
            self.form_layout.addRow("Reason for amending", self._reason_edit)

    @property
    def typed_reason(self) -> str:
        return self._reason_edit.text()

    def read_input(self) -> str:
        return issued_reports.validate_amendment_reason(self._snapshot, self.typed_reason)

    def _request_purge(self) -> None:
        self.is_purge_requested = True
        self.done(self.DialogCode.Rejected)

    def _create_bullet_list(self, name: str, messages: Sequence[str]) -> BulletList:
        bullet_list = BulletList(name)
        bullet_list.show_lists({"": messages})
        line_count = min(
            sum(len(message) // _CHARS_PER_LINE + 1 for message in messages), _MAX_VISIBLE_LINES
        )
        bullet_list.setFixedHeight(line_count * (self.fontMetrics().lineSpacing() + 2) + 12)
        return bullet_list
