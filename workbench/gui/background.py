"""Background text recognition of the pages of the open case."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from PySide6.QtCore import QObject, QTimer, Signal

from workbench.core.case.cache import text_cache
from workbench.core.case.cache.page_cache import PageState
from workbench.core.case.case import Case
from workbench.core.case.records import Sample
from workbench.core.case.snapshot import CaseSnapshot
from workbench.core.errors import CancelledError, WorkbenchError
from workbench.core.vocabulary import Kind
from workbench.gui.jobs import JobScheduler

# Pages recognized without a request, which takes a few minutes. Others are recognized when shown.
MAX_PREFETCH_PAGES = 500
# Interval between checks whether the next page can be started.
_POLL_INTERVAL_MS = 50
# The delay after other work exceeds the usual pause between typed words. Notifications are
# throttled because each one refreshes the views.
_IDLE_DELAY_S, _MIN_NOTIFY_INTERVAL_S = 0.5, 1.0


@dataclass(frozen=True)
class RecognitionScope:
    """The case and the selection, which determine the order in which pages are recognized."""

    case: Case
    snapshot: CaseSnapshot
    sorted_samples: Sequence[Sample]
    selected_sample: Sample | None
    selected_page: int


@dataclass(frozen=True)
class _PendingPages:
    priority_pages: deque[PageState]
    """The visible page and the pages requested by a view."""
    prefetch_pages: deque[PageState]

    def __len__(self) -> int:
        return len(self.priority_pages) + len(self.prefetch_pages)


def _find_pending_pages(
    scope: RecognitionScope, requested_samples: Sequence[Sample]
) -> _PendingPages:
    case, snapshot, selected_sample = scope.case, scope.snapshot, scope.selected_sample
    visible_pages = []
    if selected_sample and selected_sample.kind != Kind.SIGNATURE:
        document = snapshot.documents[selected_sample.document]
        page_index = min(scope.selected_page, document.pages - 1)
        visible_pages = [PageState.from_snapshot(snapshot, document.sha256, page_index)]
    priority_samples = [
        snapshot.samples[sample.id] for sample in requested_samples if sample.id in snapshot.samples
    ]
    priority_pages = dict.fromkeys(
        [*visible_pages, *text_cache.get_page_states(snapshot, priority_samples)]
    )
    text_samples = islice(
        (sample for sample in scope.sorted_samples if sample.kind != Kind.SIGNATURE),
        MAX_PREFETCH_PAGES,
    )
    prefetch_pages = [
        state
        for state in text_cache.get_page_states(snapshot, text_samples)[:MAX_PREFETCH_PAGES]
        if state not in priority_pages
    ]
    return _PendingPages(
        *(
            deque(text_cache.filter_uncached_states(case, [*states]))
            for states in (priority_pages, prefetch_pages)
        )
    )


class BackgroundRecognizer(QObject):
    """Recognizes one page at a time, and starts none while foreground jobs are pending.

    The worker thread is only polled, so closing does not wait for it.
    """

    progress_changed = Signal(int)
    """Emitted with the number of pages that remain."""
    pages_recognized = Signal()
    """Emitted, at most once a second, after more pages were recognized."""

    def __init__(
        self, parent: QObject, jobs: JobScheduler, get_scope: Callable[[], RecognitionScope]
    ) -> None:
        super().__init__(parent)
        self._jobs, self._get_scope = jobs, get_scope
        self._priority_samples: Sequence[Sample] = ()
        self._pending_pages: _PendingPages | None = None
        self._is_stale = True
        self._failed_pages: set[PageState] = set()
        self._executor = ThreadPoolExecutor(1, "reading")
        self._future: Future[_PendingPages | None] | None = None
        self._close_event = threading.Event()
        self._timer = QTimer(self, interval=_POLL_INTERVAL_MS)
        self._timer.timeout.connect(self._poll_worker)
        self._is_enabled = self._has_new_results = False
        self._last_busy_time = self._last_notify_time = 0.0

    @property
    def is_idle(self) -> bool:
        return not self._timer.isActive()

    def start(self) -> None:
        self._is_enabled = True
        self.invalidate_queue()

    def prioritize_samples(self, samples: Sequence[Sample]) -> None:
        """Recognize the pages of `samples` before any others."""
        if samples != self._priority_samples:
            self._priority_samples = samples
            self.invalidate_queue()

    def close(self) -> None:
        self._is_enabled = False
        self._close_event.set()
        self._timer.stop()
        self._executor.shutdown(wait=False, cancel_futures=True)

    def invalidate_queue(self) -> None:
        """Rebuild the queue before the next page; call it when the scope has changed."""
        self._is_stale = True
        if self._is_enabled:
            self._timer.start()

    def _poll_worker(self) -> None:
        jobs, current_time = self._jobs, time.monotonic()
        if jobs.has_pending_writes:
            self._last_busy_time = current_time
        if self._future and self._future.done():
            self._handle_result(self._future)
        if (
            self._has_new_results
            and current_time - self._last_notify_time >= _MIN_NOTIFY_INTERVAL_S
        ):
            self._has_new_results, self._last_notify_time = False, current_time
            self.pages_recognized.emit()
        if self._future or current_time - self._last_busy_time < _IDLE_DELAY_S:
            return
        if self._is_stale:
            self._is_stale = False
            self._future = self._executor.submit(
                _find_pending_pages, self._get_scope(), self._priority_samples
            )
        elif pending_pages := self._pending_pages:
            if pending_pages.priority_pages or jobs.is_idle:
                state = (pending_pages.priority_pages or pending_pages.prefetch_pages).popleft()
                self._future = self._executor.submit(
                    self._recognize_page, self._get_scope().case, state
                )
        elif not self._has_new_results:
            self._timer.stop()

    def _recognize_page(self, case: Case, state: PageState) -> None:
        def raise_if_closed(completed: int, total: int) -> None:
            if self._close_event.is_set():
                raise CancelledError

        if state not in self._failed_pages:
            self._failed_pages.add(state)
            # The views report a page's analysis error when they show the page.
            with suppress(WorkbenchError):
                text_cache.load_page_text(case, state, raise_if_closed)
                self._failed_pages.remove(state)

    def _handle_result(self, future: Future[_PendingPages | None]) -> None:
        self._future = None
        if error := future.exception():
            self._jobs.failed.emit(error)
        elif (pending_pages := future.result()) is None:
            self._has_new_results = True
        else:
            self._pending_pages = pending_pages
        self.progress_changed.emit(len(self._pending_pages or ()))
