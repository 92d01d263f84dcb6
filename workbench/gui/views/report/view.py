"""The Report view: live preview, issuing, printing, disclosure and the audit log."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QTabWidget

from workbench.core.casework import document_purge, issued_reports
from workbench.core.casework.issued_reports import IssuedReport
from workbench.core.report import builder, csv_export
from workbench.core.report.context import ReportOptions
from workbench.core.report.writers.preview import PdfPreview
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui.dialogs.originals import ask_export_originals
from workbench.gui.views.report import printing
from workbench.gui.views.report.audit_log_panel import AuditLogPanel
from workbench.gui.views.report.issue import IssuePanel, IssueReportDialog, ReportReadiness
from workbench.gui.views.report.pdf_viewer import PdfViewer
from workbench.gui.views.report.removed_files import PurgeRemovedFilesDialog
from workbench.gui.views.view import View
from workbench.gui.widgets import prompts
from workbench.gui.widgets.basic import (
    STRETCH,
    create_button,
    create_column,
    create_combo_box,
    create_label,
    create_panel,
    create_row,
    create_splitter,
    create_tool_button,
)
from workbench.gui.workspace import BannerMessage, Workspace

_ZOOM_STEP = 1.25
_FILE_FILTERS = {
    "pdf": "PDF/A (*.pdf)",
    "docx": "Word document (*.docx)",
    "csv": "CSV table (*.csv)",
}
_VERSIONS = ("Full report", "Short version")
_PREPARING_MESSAGE = "Preparing the preview…"


class ReportView(View):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._preview_key: tuple[object, object] = (None, None)
        self._last_history = workspace.history
        # Retained to prefill the dialog if issuing fails.
        self._amendment_reason = ""
        self._issue_action = self.add_menu_action("&Issue the report…", self._prepare_issue)
        pdf_action = self.add_menu_action(
            "Export &PDF…", partial(self._export_report, "pdf"), "Ctrl+E"
        )
        docx_action = self.add_menu_action(
            "Export &DOCX…",
            partial(self._export_report, "docx"),
            tooltip="An editable draft of the report",
        )
        print_action = self.add_menu_action("Pri&nt…", self.print_report)
        self.add_menu_separator()
        originals_action = self.add_menu_action(
            "Export the ori&ginals…", partial(ask_export_originals, self, workspace)
        )
        csv_actions = [
            self.add_menu_action(f"Export {description} as CSV…", partial(self._export_table, name))
            for name, (description, _) in csv_export.CSV_EXPORTERS.items()
        ]
        self.add_menu_separator()
        self.pdf_viewer, self.audit_log_panel = PdfViewer(workspace.jobs), AuditLogPanel(workspace)
        zoom_actions = [
            self.add_menu_action(text, partial(self.pdf_viewer.zoom_by, factor), shortcut, icon)
            for text, factor, shortcut, icon in (
                ("Zoom out", 1 / _ZOOM_STEP, "Ctrl+-", "magnify-minus-outline"),
                ("Zoom in", _ZOOM_STEP, "Ctrl++", "magnify-plus-outline"),
            )
        ]
        self.add_menu_action(
            "Read the audit &trail", lambda: self.tabs.setCurrentWidget(self.audit_log_panel)
        )
        self.issue_panel = IssuePanel(
            self._issue_action,
            self.create_navigation_action("Overview"),
            originals_action,
            csv_actions,
        )
        self.issue_panel.options_changed.connect(self._show_draft)
        self._report_combo = create_combo_box("Report shown", min_characters=18)
        self._version_combo = create_combo_box("Version", _VERSIONS)
        for combo in self._report_combo, self._version_combo:
            combo.activated.connect(self.refresh)
        position_label, self._status_label = (
            create_label(style="quiet"),
            create_label(style="quiet"),
        )
        self.pdf_viewer.position_changed.connect(position_label.setText)

        toolbar = create_row(
            self._report_combo,
            self._version_combo,
            *map(create_tool_button, zoom_actions),
            position_label,
            self._status_label,
            STRETCH,
            *map(create_button, (print_action, docx_action, pdf_action)),
        )
        preview_layout = create_column(toolbar, (self.pdf_viewer, 1))
        preview_layout.setContentsMargins(0, 8, 0, 0)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.setAccessibleName("Preview or audit trail")
        self.tabs.addTab(create_panel(preview_layout), "Preview")
        self.tabs.addTab(self.audit_log_panel, "Audit trail")
        self.tabs.currentChanged.connect(self.refresh)
        self.set_body(
            create_column(create_splitter("issuing", (self.issue_panel, 330), (self.tabs, 880)))
        )
        self.show_body()

    @property
    def _selected_report(self) -> IssuedReport | None:
        """The issued report that is selected for preview, or None for the draft."""
        index = self._report_combo.currentIndex()
        return self.workspace.snapshot.get_records(IssuedReport)[index - 1] if index > 0 else None

    @property
    def _options(self) -> ReportOptions:
        return replace(self.issue_panel.options, is_short=self._version_combo.currentIndex() == 1)

    def refresh(self) -> None:
        workspace = self.workspace
        case, snapshot = workspace.case, workspace.snapshot
        issued_reports = snapshot.get_records(IssuedReport)
        # After an edit, switch to the draft so that the change is visible.
        index = (
            max(self._report_combo.currentIndex(), 0)
            if workspace.history == self._last_history
            else 0
        )
        self._last_history = workspace.history
        self._report_combo.clear()
        self._report_combo.addItems(
            ["Draft", *(f"Issued: {report.name}" for report in issued_reports)]
        )
        self._report_combo.setCurrentIndex(index)
        self._issue_action.setEnabled(not case.read_only)
        self.issue_panel.show_issued_status(issued_reports, self._selected_report)
        workspace.jobs.submit_load(
            self.issue_panel,
            partial(ReportReadiness.from_case, case),
            self.issue_panel.show_readiness,
        )
        if self.tabs.currentWidget() is self.audit_log_panel:
            self.audit_log_panel.refresh()
        else:
            self._update_preview()

    def show_selection(self) -> None:
        """Do nothing, because the report does not depend on the selection."""

    def print_report(self) -> None:
        """Print the report that is in the preview."""
        self.tabs.setCurrentIndex(0)
        case, build_file = self.workspace.case, self._create_file_builder("pdf")
        description = issued_reports.format_report_name(
            self._selected_report, short=self._options.is_short
        )
        if not (
            printer := printing.ask_printer(
                self, self._format_file_stem(self._selected_report), self._options.paper_size
            )
        ):
            return

        def run_print_job(progress: ProgressCallback) -> str:
            preview = PdfPreview(build_file(progress))
            return printing.print_report(case, printer, preview, description, progress)

        self.workspace.submit_task(
            f"Printing {description}", run_print_job, self.workspace.status_message_posted.emit
        )

    def _show_draft(self) -> None:
        self._report_combo.setCurrentIndex(0)
        self.refresh()

    def _update_preview(self) -> None:
        snapshot, issued_report, options = (
            self.workspace.snapshot,
            self._selected_report,
            self._options,
        )
        visibility_state = snapshot.visibility.can_see_names, snapshot.visibility.can_see_opinions
        preview_key = (
            visibility_state,
            (issued_report, options.is_short) if issued_report else (snapshot.entry_id, options),
        )
        if preview_key == self._preview_key:
            return
        # Clear the old pages immediately, because they may show data that is now hidden.
        if visibility_state != self._preview_key[0]:
            self.pdf_viewer.show_message(_PREPARING_MESSAGE)
        self._preview_key, build_file = preview_key, self._create_file_builder("pdf")

        def on_loaded(result: PdfPreview | str) -> None:
            self._status_label.clear()
            if isinstance(result, str):
                self.pdf_viewer.show_message(result)
            else:
                self.pdf_viewer.show_preview(result)

        self._status_label.setText("Updating…")
        self.workspace.jobs.submit_load(
            (self, "preview"),
            lambda progress: PdfPreview(build_file(progress)),
            on_loaded,
            on_loaded,
        )

    def _create_file_builder(self, suffix: str) -> Callable[[ProgressCallback], bytes]:
        """Return a job that builds the previewed report as `suffix`; DOCX is always the draft."""
        case, options = self.workspace.case, self._options
        if suffix == "pdf" and (issued_report := self._selected_report):
            return lambda _: issued_reports.read_issued_pdf(
                case, case.get_snapshot(), issued_report, short=options.is_short
            )
        return lambda progress: builder.serialize_report(
            builder.build_draft(case, options, progress), suffix
        )

    def _format_file_stem(self, issued_report: IssuedReport | None) -> str:
        draft_name = f"{builder.get_case_name(self.workspace.case, self.workspace.snapshot)}-draft"
        name = issued_report.name if issued_report else draft_name
        return builder.format_short_identifier(name) if self._options.is_short else name

    def _export_report(self, suffix: str) -> None:
        issued_report, build_file = (
            self._selected_report if suffix == "pdf" else None,
            self._create_file_builder(suffix),
        )
        description, file_name = (
            issued_reports.format_report_name(issued_report, short=self._options.is_short),
            f"{self._format_file_stem(issued_report)}.{suffix}",
        )
        if path := prompts.ask_save_path(
            self, f"Export {description}", file_name, _FILE_FILTERS[suffix]
        ):
            self.workspace.export_file(path, description, build_file)

    def _export_table(self, name: str) -> None:
        case, (description, build_file) = self.workspace.case, csv_export.CSV_EXPORTERS[name]
        file_name = f"{builder.get_case_name(case, self.workspace.snapshot)}-{name}.csv"
        if path := prompts.ask_save_path(
            self, f"Export {description}", file_name, _FILE_FILTERS["csv"]
        ):
            self.workspace.export_file(path, description, partial(build_file, case))

    def _prepare_issue(self) -> None:
        case = self.workspace.case
        self.workspace.submit_task(
            "Checking the case", partial(ReportReadiness.from_case, case), self._confirm_issue
        )

    def _confirm_issue(self, readiness: ReportReadiness) -> None:
        workspace, options = self.workspace, self.issue_panel.options
        if readiness.blockers:
            banner_message = BannerMessage(
                "The report cannot be issued yet.", readiness.blockers, is_warning=True
            )
            workspace.banner_message_posted.emit(banner_message)
            return
        dialog = IssueReportDialog(self, readiness, self._amendment_reason)
        if dialog.exec_once():
            case, self._amendment_reason = workspace.case, dialog.read_input()
            task = partial(
                builder.issue_report,
                case,
                options,
                self._amendment_reason,
                expected_snapshot=readiness.snapshot,
            )
            workspace.submit_task("Issuing the report", task, self._show_issued_report)
        elif dialog.is_purge_requested:
            self._amendment_reason = dialog.typed_reason
            self._purge_removed_files(readiness)

    def _purge_removed_files(self, readiness: ReportReadiness) -> None:
        """Ask which removed files to purge, purge them, and return to the Issue dialog."""
        dialog = PurgeRemovedFilesDialog(self, readiness.purgeable_originals)
        if not dialog.exec_once():
            return
        case, (originals, reason) = self.workspace.case, dialog.read_input()

        def purge_files(progress: ProgressCallback) -> None:
            for index, original in enumerate(originals):
                progress(index, len(originals))
                document_purge.purge_document(case, original.record.sha256, reason)

        self.workspace.submit_task("Purging", purge_files, lambda _: self._prepare_issue())

    def _show_issued_report(self, report: IssuedReport) -> None:
        self._amendment_reason = ""
        self.refresh()
        self._report_combo.setCurrentIndex(report.amendment + 1)
        self.tabs.setCurrentIndex(0)
        self.refresh()
        self.workspace.status_message_posted.emit(
            f"Issued {report.name}, which is kept in the case."
        )
