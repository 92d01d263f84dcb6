"""Process and thread pools with progress reporting and cancellation."""

__lazy_modules__ = ["cv2", "threadpoolctl"]

import ctypes
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager
from itertools import islice

import cv2
from threadpoolctl import threadpool_limits

from workbench.core.errors import WorkbenchError

ProgressCallback = Callable[[int, int], None]
"""Called with (completed steps, total steps). It cancels by raising `CancelledError`."""

# Starting a worker costs about as much as analysing two pages, so fewer items run in-process.
_MIN_PARALLEL_ITEM_COUNT = 5
# Windows cannot wait on more processes than this.
_MAX_WORKER_COUNT = 61
# Interval between cancellation checks while waiting for a worker.
_POLL_INTERVAL_S = 0.1


class WorkerStoppedError(WorkbenchError):
    """A worker process was killed, as the system does when it runs out of memory."""


def ignore_progress(done: int, total: int) -> None:
    """A `ProgressCallback` that does nothing."""


def create_stage_progress(
    progress: ProgressCallback, stage_index: int, stage_count: int
) -> ProgressCallback:
    """Return a callback that maps one of `stage_count` equal stages onto `progress`."""
    return lambda done, total: progress(
        100 * stage_index + 100 * done // max(total, 1), 100 * stage_count
    )


def get_cpu_count() -> int:
    """Return the number of CPUs available to this process."""
    return os.process_cpu_count() or 1


def parallel_map[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    total: int,
    progress: ProgressCallback,
) -> Generator[Result]:
    """Apply `function` to `total` items in worker processes; yield the results in order.

    `items` is consumed only slightly ahead of the results, so memory use is bounded. `function`
    must be picklable: a module-level function, or a `functools.partial` of one.
    """
    worker_count = min(get_cpu_count(), total, _MAX_WORKER_COUNT)
    if worker_count < 2 or total < _MIN_PARALLEL_ITEM_COUNT:
        for index, item in enumerate(items):
            progress(index, total)
            yield function(item)
    else:
        yield from _map_in_process_pool(function, iter(items), total, worker_count, progress)


def isolated_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], progress: ProgressCallback
) -> list[Result]:
    """Like `parallel_map` in exactly one worker process, which has all the free memory."""
    return list(_map_in_process_pool(function, iter(items), len(items), 1, progress))


def threaded_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], progress: ProgressCallback
) -> Iterator[Result]:
    """Like `parallel_map` on two threads, for work too short to justify worker processes."""
    executor = ThreadPoolExecutor(2)
    try:
        for index, result in enumerate(executor.map(function, items)):
            progress(index, len(items))
            yield result
    finally:
        executor.shutdown(cancel_futures=True)


def _map_in_process_pool[Item, Result](
    function: Callable[[Item], Result],
    items: Iterator[Item],
    total: int,
    worker_count: int,
    progress: ProgressCallback,
) -> Iterator[Result]:
    pool = ProcessPoolExecutor(
        worker_count, multiprocessing.get_context("spawn"), _initialize_worker
    )
    pending_futures: deque[Future[Result]] = deque()
    try:
        for index in range(total):
            for item in islice(items, 3 * worker_count - len(pending_futures)):
                with _block_sigint():
                    pending_futures.append(pool.submit(function, item))
            progress(index, total)
            while not wait([pending_futures[0]], _POLL_INTERVAL_S).done:
                progress(index, total)
            yield pending_futures.popleft().result()
    except BrokenProcessPool as error:
        raise WorkerStoppedError(
            "A background worker stopped unexpectedly, perhaps for lack of memory. "
            "What was finished is kept; repeat the action to go on from there."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _block_sigint() -> Iterator[None]:
    """Block SIGINT, so that a child process started here ignores it even during startup.

    The parent receives the signal afterwards and shuts the workers down cleanly. On Windows, a
    Ctrl+C in these few milliseconds is lost.
    """
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetConsoleCtrlHandler(None, True)
        try:
            yield
        finally:
            ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
        return
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(_defer_sigint_handler())
        previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
        yield


@contextmanager
def _defer_sigint_handler() -> Iterator[None]:
    """Defer the SIGINT handler, which Python would run if another thread got the signal."""
    received_signals = []
    previous_handler = signal.signal(signal.SIGINT, lambda *_: received_signals.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    if received_signals:
        signal.raise_signal(signal.SIGINT)


def _initialize_worker() -> None:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None, "must run in a worker process"
    parent.join()
    os._exit(1)
