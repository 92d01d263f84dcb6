"""Thread pools for all work off the GUI thread. Tasks must not access widgets."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from workbench.core.errors import CancelledError, WorkbenchError
from workbench.core.utils.parallel import ProgressCallback

# Minimum interval between progress signals.
_PROGRESS_INTERVAL_S = 0.05


@dataclass(eq=False)
class _Job:
    task: Callable[[ProgressCallback], Any]
    on_success: Callable[[Any], object] | None
    on_failure: Callable[[], object] | None = None
    on_error_message: Callable[[str], object] | None = None
    title: str = ""
    """Progress is reported only if this is not empty."""
    cancel_event: threading.Event = field(default_factory=threading.Event)
    is_read_only: bool = False
    is_superseded: bool = False
    last_progress_time: float = 0.0


class JobScheduler(QObject):
    """Runs tasks on worker threads and calls `on_success` with the result on the GUI thread.

    Any exception other than a cancellation is emitted through `failed`.
    """

    progress_changed = Signal(str, int, int)
    """Emitted with (title, completed steps, total steps); the title is "" when none remain."""
    failed = Signal(object)
    task_submitted = Signal()
    """Emitted when a long-running task is submitted."""
    _job_finished = Signal(object, object, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._task_executor = ThreadPoolExecutor(1, "long")
        self._edit_executor = ThreadPoolExecutor(1, "edit")
        self._load_executor = ThreadPoolExecutor(3, "load")
        self._pending_jobs: set[_Job] = set()
        self._jobs_by_key: dict[Hashable, _Job] = {}
        self._job_finished.connect(self._on_job_finished, Qt.ConnectionType.QueuedConnection)

    @property
    def is_idle(self) -> bool:
        return not self._pending_jobs

    @property
    def has_pending_writes(self) -> bool:
        """True while a long-running task or an edit is running or queued."""
        return any(not job.is_read_only for job in self._pending_jobs)

    def submit_task[T](
        self,
        title: str,
        task: Callable[[ProgressCallback], T],
        on_success: Callable[[T], object] | None = None,
        on_failure: Callable[[], object] | None = None,
    ) -> None:
        """Queue a long-running, cancellable `task` with progress, after earlier tasks and edits."""
        self.task_submitted.emit()
        edit_barrier = self._edit_executor.submit(lambda: None)

        def run_after_edits(progress: ProgressCallback) -> T:
            edit_barrier.result()
            progress(0, 0)
            return task(progress)

        self._submit_job(
            self._task_executor, _Job(run_after_edits, on_success, on_failure, title=title)
        )

    def submit_edit[T](
        self,
        task: Callable[[], T],
        on_success: Callable[[T], object] | None = None,
        on_failure: Callable[[], object] | None = None,
    ) -> None:
        """Queue a short write. Edits run in order, and complete even during shutdown."""
        self._submit_job(self._edit_executor, _Job(lambda _: task(), on_success, on_failure))

    def submit_load[T](
        self,
        key: Hashable,
        task: Callable[[ProgressCallback], T],
        on_success: Callable[[T], object],
        on_error_message: Callable[[str], object] | None = None,
    ) -> None:
        """Queue a read-only `task`, superseding any earlier one with the same `key`.

        On failure, `on_error_message` receives a message to display instead of the result.
        """
        self.cancel_load(key)
        self._jobs_by_key[key] = _Job(
            task, on_success, on_error_message=on_error_message, is_read_only=True
        )
        self._submit_job(self._load_executor, self._jobs_by_key[key])

    def cancel_load(self, key: Hashable) -> None:
        """Cancel the load submitted with `key`, and discard its result."""
        if job := self._jobs_by_key.pop(key, None):
            job.is_superseded = True
            job.cancel_event.set()

    def cancel_tasks(self) -> None:
        """Cancel all running and queued long-running tasks."""
        for job in self._pending_jobs:
            if job.title:
                job.cancel_event.set()

    def shutdown(self) -> None:
        """Cancel all jobs except edits, discard all results, and wait for the threads to exit."""
        for job in self._pending_jobs:
            job.is_superseded = True
            job.cancel_event.set()
        for executor in (self._edit_executor, self._task_executor, self._load_executor):
            executor.shutdown()

    def _submit_job(self, executor: ThreadPoolExecutor, job: _Job) -> None:
        self._pending_jobs.add(job)
        executor.submit(self._execute_job, job)

    def _execute_job(self, job: _Job) -> None:
        def report_progress(completed: int, total: int) -> None:
            if job.cancel_event.is_set():
                raise CancelledError
            if job.title and time.monotonic() - job.last_progress_time > _PROGRESS_INTERVAL_S:
                job.last_progress_time = time.monotonic()
                self.progress_changed.emit(job.title, completed, total)

        try:
            if job.is_read_only:
                report_progress(0, 0)
            self._job_finished.emit(job, job.task(report_progress), None)
        except Exception as error:
            self._job_finished.emit(job, None, error)

    def _on_job_finished(self, job: _Job, result: object, error: Exception | None) -> None:
        self._pending_jobs.discard(job)
        self._jobs_by_key = {
            key: other_job for key, other_job in self._jobs_by_key.items() if other_job is not job
        }
        if job.is_superseded:
            return
        if job.title and not any(other_job.title for other_job in self._pending_jobs):
            self.progress_changed.emit("", 0, 0)
        if error is None:
            if job.on_success:
                job.on_success(result)
            return
        if not isinstance(error, CancelledError):
            self.failed.emit(error)
        if job.on_failure:
            job.on_failure()
        if job.on_error_message:
            reason = (
                error if isinstance(error, WorkbenchError) else "Something unexpected went wrong."
            )
            job.on_error_message(f"This cannot be shown. {reason}")
