"""The main window, which opens and closes cases and connects their views to its bars."""

__lazy_modules__ = [
    "workbench.core.case.case",
    "workbench.core.case.verification",
    "workbench.core.casework.opening.case_setup",
    "workbench.core.casework.opening.demo_case",
    "workbench.gui.app.case_page",
    "workbench.gui.dialogs.bench_notes",
    "workbench.gui.dialogs.case_notes",
    "workbench.gui.dialogs.document_import",
    "workbench.gui.dialogs.exemplar_request",
    "workbench.gui.dialogs.laboratory",
    "workbench.gui.dialogs.new_case",
    "workbench.gui.dialogs.suitability",
    "workbench.gui.views.report.view",
    "workbench.gui.workspace",
]

import gc
import logging
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import cast

from PySide6.QtCore import QByteArray, QSize, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QDialog, QMainWindow, QStackedWidget

from workbench import __version__
from workbench.core.case.case import Case
from workbench.core.case.verification import verifier
from workbench.core.casework.opening.case_setup import create_case
from workbench.core.casework.opening.demo_case import open_demo
from workbench.core.errors import WorkbenchError
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui import preferences, theme
from workbench.gui.app.banner import Banner
from workbench.gui.app.case_page import CasePage
from workbench.gui.app.manual import ManualDialog
from workbench.gui.app.menus import MainMenus, MenuCallbacks
from workbench.gui.app.start_page import StartPage
from workbench.gui.app.status_bar import StatusBar
from workbench.gui.dialogs.bench_notes import ask_bench_note
from workbench.gui.dialogs.case_notes import ask_export_case_notes
from workbench.gui.dialogs.document_import import DocumentImporter
from workbench.gui.dialogs.exemplar_request import ask_exemplar_request
from workbench.gui.dialogs.laboratory import ask_laboratory
from workbench.gui.dialogs.new_case import ask_new_case
from workbench.gui.dialogs.suitability import ask_suitability
from workbench.gui.jobs import JobScheduler
from workbench.gui.views import VIEW_ENTRIES
from workbench.gui.views.report.view import ReportView
from workbench.gui.widgets import prompts
from workbench.gui.workspace import CASE_REPLACED_MESSAGE, Workspace, WorkspaceState

# The window is maximized on a smaller screen.
_DEFAULT_SIZE = QSize(1500, 900)
_DIALOG_POLL_INTERVAL_MS = 100


class MainWindow(QMainWindow):
    """The main window. It imports the core lazily, so that the start page appears quickly."""

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle(preferences.APPLICATION_NAME)
        self.setAcceptDrops(True)
        self.setStyleSheet(theme.build_style_sheet())
        self.case_page: CasePage | None = None
        self._page_stack = QStackedWidget()
        self.setCentralWidget(self._page_stack)
        self.banner = Banner(self._page_stack)
        self.status_bar = StatusBar(lambda: self.jobs.cancel_tasks())
        self.jobs = self._create_job_scheduler()
        self.menus = MainMenus(self, self._create_menu_callbacks())
        self.start_page = StartPage(
            self.menus.new_action, self.menus.open_action, self.menus.demo_action
        )
        self.start_page.case_selected.connect(self.open_case)
        self.manual_dialog: ManualDialog | None = None
        self._page_stack.addWidget(self.start_page)
        self.setStatusBar(self.status_bar)
        self._update_menus()
        self._update_view_actions()
        screen_size = self.screen().availableSize()
        self.resize((screen_size * 0.9).boundedTo(_DEFAULT_SIZE))
        if screen_size.boundedTo(_DEFAULT_SIZE) != _DEFAULT_SIZE:
            self.setWindowState(Qt.WindowState.WindowMaximized)
        if isinstance(geometry := preferences.open_settings().value("window"), QByteArray):
            self.restoreGeometry(geometry)

    @property
    def workspace(self) -> Workspace:
        assert self.case_page, "no case is open: case_page is None"
        return self.case_page.workspace

    def preload_views(self) -> None:
        """Import the view modules in the background and load their icons, to avoid later stalls."""

        def import_views(progress: ProgressCallback) -> None:
            for entry in VIEW_ENTRIES:
                import_module(entry.module_name)
            import_module("qtawesome")
            # Exclude the modules from garbage collection, whose repeated traversal would stall the
            # GUI.
            gc.freeze()

        self.jobs.submit_load(
            "warm up",
            import_views,
            lambda _: [theme.get_icon(entry.icon) for entry in VIEW_ENTRIES],
        )

    def ask_new_case(self) -> None:
        if answer := ask_new_case(self):
            self._submit_open_case("Creating the case", lambda _: create_case(*answer))

    def ask_open_case(self) -> None:
        if path := prompts.ask_file(
            self, "Open a case", f"{prompts.CASE_FILE_FILTER};;All files (*)"
        ):
            self.open_case(path)

    def open_case(self, path: Path) -> None:
        self._submit_open_case(
            "Opening the case", lambda _: Case.open(path, preferences.get_examiner())
        )

    def open_demo(self) -> None:
        path = preferences.get_data_directory() / "Demo.case"
        self._submit_open_case(
            "Preparing the demo case",
            lambda progress: open_demo(path, preferences.get_examiner(), progress),
        )

    def close_case(self) -> None:
        self._shutdown_workspace()
        self.jobs = self._create_job_scheduler()
        self.status_bar.show_progress("", 0, 0)
        self.status_bar.show_recognition_progress(0)
        self.status_bar.clearMessage()
        self.banner.hide()
        self.setWindowTitle(preferences.APPLICATION_NAME)
        self._update_menus()
        self._update_view_actions()

    def show_view(self, title: str) -> None:
        self.workspace.show_view(title)

    def print_report(self) -> None:
        assert self.case_page, "cannot print a report: case_page is None"
        self.show_view("Report")
        cast("ReportView", self.case_page.current_view).print_report()

    def verify_case(self, *, rerun: bool) -> None:
        case = self.workspace.case

        def show_result(result: verifier.VerificationResult) -> None:
            is_warning = not (result.has_passed and result.is_complete)
            self.banner.show_message(
                result.headline, result.details, is_warning=is_warning, is_persistent=is_warning
            )

        self.jobs.submit_task(
            "Verifying",
            lambda progress: verifier.verify_case(case, progress, rerun=rerun),
            show_result,
        )

    def show_help(self, page: str = "") -> None:
        self.manual_dialog = self.manual_dialog or ManualDialog(self)
        default_page = (
            self.case_page.current_entry.manual_page
            if self.case_page
            else "user-guide/first-case.md"
        )
        self.manual_dialog.open_page(page or default_page)

    def report_error(self, error: BaseException) -> None:
        """Show `error` in the banner, and log it unless it is a `WorkbenchError`."""
        if isinstance(error, WorkbenchError):
            self.banner.show_message(str(error), is_warning=True)
            return
        logging.getLogger(__name__).error("Unexpected error", exc_info=error)
        self.banner.show_message(
            "An unexpected error occurred. Your finished work is saved, and you can continue.",
            [f"{type(error).__name__}: {error}", f"Details are in {preferences.get_log_path()}"],
            is_warning=True,
            is_persistent=True,
        )

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(bool(prompts.get_dropped_paths(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = prompts.get_dropped_paths(event.mimeData())
        # Deferred: a modal dialog during the drop would block the drag's source application.
        QTimer.singleShot(0, self, lambda: self._handle_drop(paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        preferences.set_value("window", self.saveGeometry())
        self._shutdown_workspace()

    def _create_menu_callbacks(self) -> MenuCallbacks:
        return MenuCallbacks(
            new_case=self.ask_new_case,
            open_case=self.ask_open_case,
            open_demo=self.open_demo,
            verify_case=lambda: self.verify_case(rerun=False),
            verify_and_rerun=lambda: self.verify_case(rerun=True),
            print_report=self.print_report,
            close_case=self.close_case,
            write_bench_note=self._write_bench_note,
            assess_suitability=lambda: ask_suitability(self, self.workspace),
            request_exemplars=lambda: ask_exemplar_request(self, self.workspace),
            export_case_notes=lambda: ask_export_case_notes(self, self.workspace),
            edit_laboratory=lambda: ask_laboratory(self, self.workspace),
            undo=lambda: self.workspace.undo(),
            redo=lambda: self.workspace.redo(),
            show_view=self.show_view,
            show_help=self.show_help,
            show_manual=lambda: self.show_help("index.md"),
            show_about=self._show_about,
        )

    def _write_bench_note(self) -> None:
        assert self.case_page, "cannot write a bench note: case_page is None"
        ask_bench_note(self, self.workspace, self.case_page.current_entry.title)

    def _update_menus(self) -> None:
        self.menus.update_actions(self.workspace.history if self.case_page else None)
        self.menus.laboratory_action.setEnabled(
            self.case_page is not None and not self.workspace.case.read_only
        )

    def _update_view_actions(self) -> None:
        self.menus.set_view_actions(self.case_page.current_view.actions() if self.case_page else ())

    def _show_about(self) -> None:
        self.banner.show_message(
            f"{preferences.APPLICATION_NAME} {__version__}",
            ["Open source under the MIT licence. It works offline and opens no connection."],
        )

    def _handle_drop(self, paths: list[Path]) -> None:
        if paths[0].suffix.lower() == ".case":
            self.open_case(paths[0])
        elif not self.case_page:
            self.banner.show_message("Create or open a case first, then drop scans on it.")
        elif not self.case_page.current_view.handle_drop(paths):
            DocumentImporter(self, self.workspace).ask_role_and_add(paths)

    def _create_job_scheduler(self) -> JobScheduler:
        jobs = JobScheduler(self)
        jobs.progress_changed.connect(self.status_bar.show_progress)
        jobs.failed.connect(self.report_error)
        jobs.task_submitted.connect(self.banner.hide_unless_persistent)
        return jobs

    def _shutdown_workspace(self) -> None:
        if focus_widget := QApplication.focusWidget():
            focus_widget.clearFocus()  # A field commits its text on losing focus.
        self.jobs.progress_changed.disconnect()
        self.jobs.shutdown()
        if self.case_page:
            self.workspace.close()
            self._page_stack.removeWidget(self.case_page)
            self.case_page.deleteLater()
            self.case_page = None
        self.jobs.deleteLater()

    def _submit_open_case(self, title: str, get_case: Callable[[ProgressCallback], Case]) -> None:
        def load_case(progress: ProgressCallback) -> tuple[Case, WorkspaceState]:
            case = get_case(progress)
            return case, WorkspaceState.from_case(case)

        self.jobs.submit_task(
            title,
            load_case,
            lambda result: self._run_after_dialogs(lambda: self._show_case(*result)),
        )

    def _has_open_dialog(self) -> bool:
        return QApplication.activePopupWidget() is not None or any(
            dialog.isVisible() and dialog.isModal() for dialog in self.findChildren(QDialog)
        )

    def _run_after_dialogs(self, callback: Callable[[], object]) -> None:
        """Call `callback`, which deletes the views, once none is running a dialog or a menu."""
        if self._has_open_dialog():
            QTimer.singleShot(
                _DIALOG_POLL_INTERVAL_MS, self, lambda: self._run_after_dialogs(callback)
            )
        else:
            callback()

    def _on_case_replaced(self) -> None:
        if self._has_open_dialog():
            return  # The workspace repeats the signal until the case is reopened.
        assert self.case_page, "cannot reopen the case: case_page is None"
        self._reopen_case(
            self.case_page.current_entry.title,
            f"{CASE_REPLACED_MESSAGE} The window now shows that copy.",
        )

    def _reopen_case(self, view_title: str, warning: str = "") -> None:
        """Reopen the case at `view_title`, discarding the state of every view."""
        case = self.workspace.examiner_case

        def show_reopened_case(state: WorkspaceState) -> None:
            self._show_case(case, state)
            self.show_view(view_title)
            if warning:
                self.banner.show_message(warning, is_warning=True, is_persistent=True)

        self.jobs.submit_task(
            "Opening the case",
            lambda _: WorkspaceState.from_case(case),
            lambda state: self._run_after_dialogs(lambda: show_reopened_case(state)),
        )

    def _show_case(self, case: Case, state: WorkspaceState) -> None:
        if self.case_page:
            self.close_case()
        self.banner.hide()
        workspace = Workspace(case, state, self.jobs)
        workspace.changed.connect(self._update_menus)
        workspace.case_replaced.connect(self._on_case_replaced)
        workspace.blind_review_started.connect(lambda: self._reopen_case("Opinions"))
        workspace.status_message_posted.connect(self.status_bar.show_temporary_message)
        workspace.recognizer.progress_changed.connect(self.status_bar.show_recognition_progress)
        workspace.banner_message_posted.connect(
            lambda message: self.banner.show_message(**vars(message))
        )
        self.case_page = CasePage(workspace)
        self.case_page.view_changed.connect(self._update_view_actions)
        self.case_page.view_changed.connect(self.banner.hide_unless_persistent)
        self._page_stack.setCurrentIndex(self._page_stack.addWidget(self.case_page))
        title_suffix = " (read-only)" if case.read_only else ""
        self.setWindowTitle(f"{case.path.stem}{title_suffix} – {preferences.APPLICATION_NAME}")
        preferences.add_recent_case(case.path)
        self._update_menus()
        self._update_view_actions()
        workspace.start_background_work()
