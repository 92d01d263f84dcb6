"""The state that the views share: the open case, its snapshot, the selection and jobs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from workbench.core.case import undo
from workbench.core.case.cache import page_cache
from workbench.core.case.cache.page_cache import DocumentSummary, PageSummary
from workbench.core.case.case import UNAUDITED_MESSAGE, Case
from workbench.core.case.checks import checker
from workbench.core.case.checks.findings import Finding
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.case.storage.integrity import INTEGRITY_ERROR_MESSAGE
from workbench.core.errors import WorkbenchError
from workbench.core.utils.parallel import ProgressCallback
from workbench.gui import preferences
from workbench.gui.background import BackgroundRecognizer, RecognitionScope
from workbench.gui.jobs import JobScheduler

# Interval between checks for changes to the case file by another process.
_WATCH_INTERVAL_MS = 2000
CASE_REPLACED_MESSAGE = "The case file has been replaced by another copy, such as a backup."


@dataclass(frozen=True)
class WorkspaceState:
    """A case snapshot with the data derived from it for display."""

    snapshot: CaseSnapshot
    page_summaries: dict[tuple[str, int], PageSummary]
    history: undo.UndoState
    sorted_samples: list[Sample]

    @staticmethod
    def from_case(case: Case) -> WorkspaceState:
        snapshot = case.get_snapshot()
        summaries = page_cache.get_cached_summaries(case, snapshot)
        return WorkspaceState(
            snapshot, summaries, undo.get_undo_state(case), snapshot.get_sorted_samples()
        )


@dataclass(frozen=True)
class BannerMessage:
    """The keyword arguments of `Banner.show_message`."""

    headline: str
    details: Sequence[str] = field(default_factory=tuple)
    is_warning: bool = False
    is_persistent: bool = False
    """Keep the message until it is dismissed, and not only until the user's next activity."""


class Workspace(QObject):
    """The open case and the selection, shared by all views."""

    changed = Signal()
    """Emitted when `snapshot` changes."""
    checks_updated = Signal()
    """Emitted when `findings` or the result of `get_document_summary` changes."""
    pages_recognized = Signal()
    """Emitted, at most once a second, after background recognition of more pages."""
    selection_changed = Signal()
    case_replaced = Signal()
    """Emitted when the case file is replaced, such as by a backup, and must be reopened."""
    view_requested = Signal(str)
    crop_requested = Signal(object)
    """Asks the visible Compare view to show the given crop on its page."""
    crop_overlay_requested = Signal(object)
    """Asks the visible Compare view to mark and overlay the given two resolved crops."""
    region_tool_requested = Signal()
    """Asks the visible Segmentation view to activate its Region tool."""
    blind_review_started = Signal()
    """Emitted when a blind review starts; the views' state would disclose the examiner's work."""
    status_message_posted = Signal(str)
    """Emitted with a short text for the status bar."""
    banner_message_posted = Signal(object)
    """Emitted with a `BannerMessage`."""

    def __init__(self, case: Case, state: WorkspaceState, jobs: JobScheduler) -> None:
        super().__init__(jobs)
        self._case, self.jobs, self._state = case, jobs, state
        self._selected_id: int | None = None
        self.page = 0
        """The index of the selected page in the selected sample's document."""
        self.candidate: Sample | None = None
        """The known sample last shown with a result, which other views use as their default."""
        self.is_overlay_requested = False
        """True if the Compare view must open with the selected pair overlaid and aligned."""
        self.question_number = 1
        """The number of the current question."""
        self.findings: list[Finding] = []
        self._finding_messages: dict[int, list[str]] = {}
        self._file_signature: object = None
        self.recognizer = BackgroundRecognizer(self, jobs, self._get_recognition_scope)
        self.recognizer.pages_recognized.connect(self.pages_recognized)
        self.changed.connect(self.recognizer.invalidate_queue)
        self.selection_changed.connect(self.recognizer.invalidate_queue)
        self._watch_timer = QTimer(self, interval=_WATCH_INTERVAL_MS)
        self._watch_timer.timeout.connect(self._poll_case_file)

    def start_background_work(self) -> None:
        """Start the file watcher, recognition and checks; call it after the first view is shown."""
        self._watch_timer.start()
        self.recognizer.start()
        self._start_checks()
        case = self.case
        self.jobs.submit_load(
            (self, "verify"), lambda _: case.find_integrity_errors(), self._report_integrity_errors
        )

    @property
    def case(self) -> Case:
        """The case; during a blind review, its audit entries are attributed to the reviewer."""
        review = self.snapshot.visibility.review
        return replace(self._case, examiner=review.reviewer) if review else self._case

    @property
    def examiner_case(self) -> Case:
        """The case with audit entries attributed to the examiner, even during a blind review."""
        return self._case

    def set_examiner(self, examiner: str) -> None:
        """Attribute subsequent audit entries to `examiner`."""
        self._case = replace(self._case, examiner=examiner)

    @property
    def snapshot(self) -> CaseSnapshot:
        return self._state.snapshot

    @property
    def history(self) -> undo.UndoState:
        return self._state.history

    @property
    def selected_sample(self) -> Sample | None:
        """The selected sample, shared by all views; the first sample by default."""
        return self.snapshot.samples.get(self._selected_id or 0) or next(
            iter(self.sorted_samples), None
        )

    @property
    def sorted_samples(self) -> list[Sample]:
        """All samples in display order: questioned first, then by exhibit label."""
        return self._state.sorted_samples

    def select_sample(self, sample: Sample, page: int | None = None) -> None:
        if page is None:
            page = self.page if sample.id == self._selected_id else sample.page or 0
        if (sample.id, page) != (self._selected_id, self.page):
            self._selected_id, self.page = sample.id, page
            self.selection_changed.emit()

    def select_pair(self, questioned: Sample, candidate: Sample) -> None:
        has_changed, self.candidate = candidate != self.candidate, candidate
        preferences.set_last_compared_id(self.case.path, candidate.id)
        if questioned.id != self._selected_id:
            self.select_sample(questioned)
        elif has_changed:
            self.selection_changed.emit()

    def show_view(
        self, view_title: str, sample: Sample | None = None, page: int | None = None
    ) -> None:
        """Select `sample` and `page` if given, and open the view `view_title`."""
        if sample:
            self.select_sample(sample, page)
        self.view_requested.emit(view_title)

    def prioritize_recognition(self, samples: Sequence[Sample]) -> None:
        """Move the pages of `samples` to the front of the recognition queue, in order."""
        self.recognizer.prioritize_samples(samples)

    def get_document_summary(self, sample: Sample) -> DocumentSummary:
        document = self.snapshot.documents.get(sample.document)
        return (
            page_cache.summarize_document(self._state.page_summaries, document)
            if document
            else DocumentSummary()
        )

    def get_finding_messages(self, sample: Sample) -> list[str]:
        return self._finding_messages.get(sample.id, [])

    def get_warnings(self, sample: Sample) -> list[str]:
        """Return the messages of the checks on `sample` and of the analysis of its document."""
        return [*self.get_finding_messages(sample), *self.get_document_summary(sample).warnings]

    def submit_edit[T](
        self,
        task: Callable[[Case], T],
        on_success: Callable[[T], object] | None = None,
        on_failure: Callable[[], object] | None = None,
    ) -> None:
        """Queue a short edit of the case. `snapshot` is updated before `on_success` is called."""
        expected_snapshot = self.snapshot
        self.jobs.submit_edit(
            lambda: self._run_guarded(expected_snapshot, partial(task, self.case)),
            lambda result_and_state: self._on_task_succeeded(*result_and_state, on_success),
            lambda: self._on_task_failed(on_failure),
        )

    def submit_task[T](
        self,
        title: str,
        task: Callable[[ProgressCallback], T],
        on_success: Callable[[T], object] | None = None,
        on_failure: Callable[[], object] | None = None,
    ) -> None:
        """Queue a long-running, cancellable `task` that may modify the case."""
        expected_snapshot = self.snapshot
        self.jobs.submit_task(
            title,
            lambda progress: self._run_guarded(expected_snapshot, partial(task, progress)),
            lambda result_and_state: self._on_task_succeeded(*result_and_state, on_success),
            lambda: self._on_task_failed(on_failure),
        )

    def export_file(
        self, path: Path, description: str, render: Callable[[ProgressCallback], bytes]
    ) -> None:
        """Write the bytes from `render` to `path`, overwriting it, and add an audit entry.

        `path` must come from `prompts.ask_save_path`, which confirms the overwrite.
        """

        def write_file(progress: ProgressCallback) -> None:
            self.case.export_file(path, render(progress), description, overwrite=True)

        self.submit_task(
            f"Exporting {description}",
            write_file,
            lambda _: self.status_message_posted.emit(
                f"Saved {path}" + f". {UNAUDITED_MESSAGE}" * self.case.read_only
            ),
        )

    def undo(self) -> None:
        if step := self.history.undo_step:
            message = f"Undid: {step.message}"
            self.submit_edit(
                lambda case: undo.revert_step(case, step),
                lambda _: self.status_message_posted.emit(message),
            )

    def redo(self) -> None:
        if step := self.history.redo_step:
            message = f"Redid: {step.message}"
            self.submit_edit(
                lambda case: undo.reapply_step(case, step),
                lambda _: self.status_message_posted.emit(message),
            )

    def close(self) -> None:
        self._watch_timer.stop()
        self.recognizer.close()

    def _get_recognition_scope(self) -> RecognitionScope:
        return RecognitionScope(
            self.case, self.snapshot, self.sorted_samples, self.selected_sample, self.page
        )

    def _report_integrity_errors(self, errors: list[str]) -> None:
        if errors:
            self.banner_message_posted.emit(
                BannerMessage(INTEGRITY_ERROR_MESSAGE, errors, is_warning=True, is_persistent=True)
            )

    def _run_guarded[T](
        self, expected_snapshot: CaseSnapshot, task: Callable[[], T]
    ) -> tuple[T, WorkspaceState]:
        """Run `task` and load the new state, unless the file diverged from `expected_snapshot`.

        In a replaced file, the same ids could refer to different records.
        """
        if not self.case.descends_from(expected_snapshot):
            raise WorkbenchError(
                f"{CASE_REPLACED_MESSAGE} Nothing was changed; look again in a moment."
            )
        return task(), WorkspaceState.from_case(self.case)

    def _on_task_succeeded[T](
        self, result: T, state: WorkspaceState, on_success: Callable[[T], object] | None
    ) -> None:
        self._apply_state(state)
        if on_success:
            on_success(result)

    def _on_task_failed(self, on_failure: Callable[[], object] | None = None) -> None:
        """Refresh the views from the stored case after a failed change."""
        self.changed.emit()
        self._poll_case_file()
        if on_failure:
            on_failure()

    def _apply_state(self, state: WorkspaceState) -> None:
        if state.snapshot.entry_id > self.snapshot.entry_id:
            if (
                self.snapshot.visibility.can_see_names
                and not state.snapshot.visibility.can_see_names
            ):
                # Findings name writers, so clear them now instead of after the next check.
                self.findings, self._finding_messages = [], {}
            self._state = state
            self.changed.emit()
            self._start_checks()

    def _poll_case_file(self) -> None:
        case, expected_snapshot = self.case, self.snapshot

        def detect_change(progress: ProgressCallback) -> Callable[[], object] | None:
            # An unreachable case file is reported at the user's next action.
            with suppress(WorkbenchError, OSError):
                file_stat = case.path.stat()
                file_signature = file_stat.st_ino, file_stat.st_mtime_ns, file_stat.st_size
                if not case.descends_from(expected_snapshot):
                    return self.case_replaced.emit
                if case.get_last_entry_id() > expected_snapshot.entry_id:
                    return partial(self._apply_state, WorkspaceState.from_case(case))
                if file_signature != self._file_signature:
                    # A backup and a file with altered records can have the same audit log.
                    current_snapshot = case.get_snapshot()
                    if (
                        current_snapshot.entry_id == expected_snapshot.entry_id
                        and not current_snapshot.has_same_records(expected_snapshot)
                    ):
                        return self.case_replaced.emit
                    self._file_signature = file_signature
            return None

        if self.jobs.is_idle:
            self.jobs.submit_load(
                (self, "watch"), detect_change, lambda handler: handler and handler()
            )

    def _start_checks(self) -> None:
        """Analyse uncached pages (after an undo, upgrade or transfer), then check the samples."""
        state = self._state
        snapshot = state.snapshot

        def apply_summaries(summaries: dict[tuple[str, int], PageSummary]) -> None:
            self._state = replace(state, page_summaries=summaries)
            self.checks_updated.emit()
            self._check_samples()

        if len(state.page_summaries) < sum(
            document.pages for document in snapshot.documents.values()
        ):
            self.jobs.submit_load(
                (self, "checks"),
                partial(page_cache.load_all_summaries, self.case, snapshot),
                apply_summaries,
            )
        else:
            self._check_samples()

    def _check_samples(self) -> None:
        snapshot = self.snapshot

        def apply_findings(findings: list[Finding]) -> None:
            if findings != self.findings:
                self.findings, self._finding_messages = findings, {}
                for finding in findings:
                    for sample_id in finding.samples:
                        self._finding_messages.setdefault(sample_id, []).append(finding.sentence)
                self.checks_updated.emit()

        self.jobs.submit_load(
            (self, "checks"),
            lambda progress: checker.check_case(self.case, snapshot, progress),
            apply_findings,
        )
