"""Speed of the off-screen GUI. A stall is the longest delay of a 2 ms timer."""

import resource
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication

from tests.helpers.gui_driver import GuiDriver
from tools.benchmarks.speed import cases
from workbench.core.case.case import Case
from workbench.core.corrections import correction_types
from workbench.core.segmentation.hit_testing import get_anchor_point
from workbench.gui import preferences
from workbench.gui.app import application
from workbench.gui.background import BackgroundRecognizer
from workbench.gui.views import VIEW_ENTRIES

# Launches the program, and exits when the start page is first painted.
_STARTUP_SCRIPT = """
import os
from workbench.gui.app.start_page import StartPage
StartPage.paintEvent = lambda self, event: os._exit(0)
from workbench.__main__ import main
main()
"""
# Background recognition is timed separately, because other timings would wait for it to finish.
_START_RECOGNITION, BackgroundRecognizer.start = BackgroundRecognizer.start, lambda self: None


@contextmanager
def open_gui(path=None):
    qt_application = QApplication.instance() or QApplication([])
    qt_application.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    application.configure_application(qt_application)
    preferences.set_value("examiner", cases.EXAMINER)
    driver = GuiDriver()
    driver.window.preload_views()
    driver.wait_until_idle()
    if path:
        driver.open_case(path)
    yield driver
    driver.window.close()


def time_action(label, action, get_signal=None):
    """Run `action` and return a table row of its timings.

    The row has `label`; the seconds until the signal `get_signal()` is emitted, or else until
    `action` returns; the longest stall; the most GUI thread CPU time in one stall; and the peak MB
    so far.
    """
    ticks, signal_times = [], []

    def record_tick():
        ticks.append((time.perf_counter(), time.thread_time()))

    timer = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer, timeout=record_tick)
    timer.start()
    if get_signal:
        get_signal().connect(lambda *_: signal_times.append(time.perf_counter()))
    record_tick()
    action()
    record_tick()
    timer.stop()
    stalls = (f"{1000 * seconds:.0f}" for seconds in np.diff(ticks, axis=0).max(axis=0))
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return label, (signal_times or ticks[-1])[0] - ticks[0][0], *stalls, megabytes


def measure_start(data_directory, directory):
    def time_startup():
        start_time = time.perf_counter()
        subprocess.run(
            [sys.executable, "-c", _STARTUP_SCRIPT], check=True, stderr=subprocess.DEVNULL
        )
        return time.perf_counter() - start_time

    seconds = statistics.median(time_startup() for _ in range(5))
    yield "start, until the start page is drawn", seconds, "", "", ""


@cases.requires_cases(cases.build_twenty_exhibit_case)
def measure_views(data_directory, directory):
    with open_gui(
        cases.copy_case(cases.build_twenty_exhibit_case(data_directory, directory))
    ) as driver:
        yield time_action(
            "first open Identify, of 20 exhibits", lambda: driver.open_view("Identify")
        )
        yield time_action("identify", lambda: driver.click_button("Identify"))
        yield time_action("show why", lambda: driver.click_button("Show why"))
        yield time_action("read the 20 pages in the background", lambda: recognize_pages(driver))
        for title in (entry.title for entry in VIEW_ENTRIES[2:] if entry.title != "Identify"):
            yield time_action(f"first open {title}", partial(driver.open_view, title))
        driver.workspace.recognizer.close()
        driver.open_view("Documents")
        pages, handler = (
            cases.list_csafe_pages(data_directory, 20),
            driver.create_form_handler("Add", Role="Unlabeled"),
        )
        yield time_action("add 20 pages", lambda: driver.drop_files(pages, handler))


def recognize_pages(driver):
    _START_RECOGNITION(driver.workspace.recognizer)
    driver.wait_until_idle()


@cases.requires_cases(cases.build_twenty_exhibit_case)
def measure_correcting(data_directory, directory):
    with open_gui(
        cases.copy_case(cases.build_twenty_exhibit_case(data_directory, directory))
    ) as driver:
        driver.open_view("Segmentation")
        editor, canvas = driver.view.editor, driver.view.canvas

        def time_until_painted(label, action, signal):
            """Time `action` until the canvas has been painted after `signal`."""
            emissions = []

            def run_until_painted():
                action()
                while not emissions:
                    QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
                canvas.viewport().repaint()

            signal.connect(lambda: emissions.append(True))
            row = time_action(label, run_until_painted)
            driver.wait_until_idle()
            return row

        page_layout, threshold = editor.page.page_layout, editor.page.ink.threshold + 20
        points = [get_anchor_point(page_layout, word) for word in page_layout.words[-12:]]
        for label, correction, signal in (
            (
                "merge words, until redrawn",
                correction_types.MergeWords(points[:2]),
                editor.page_changed,
            ),
            (
                "erase ink, until redrawn",
                correction_types.Erase(points[2:4], 10),
                editor.page_changed,
            ),
            (
                "set the threshold, until redrawn",
                correction_types.SetThreshold(threshold),
                editor.page_changed,
            ),
            ("rotate, until the page is seen turned", correction_types.Rotate(3), editor.previewed),
            (
                "rotate, until its ink is found again",
                correction_types.Rotate(-2),
                editor.page_changed,
            ),
        ):
            yield time_until_painted(label, partial(editor.apply_correction, correction), signal)
        preview = partial(editor.preview_ink_threshold, threshold - 30)
        yield time_until_painted(
            "move the threshold, until its ink is previewed", preview, editor.previewed
        )


def measure_huge_page(data_directory, directory):
    (path := directory / "copy.case").unlink(missing_ok=True)
    with open_gui(Case.create(path).path) as driver:
        add_handler = driver.create_form_handler("Add")
        yield time_action(
            "add A4 at 1200 dpi",
            lambda: driver.drop_files([data_directory / cases.HUGE_SCAN_PATH], add_handler),
        )
        yield time_action("edit it", lambda: driver.open_view("Segmentation"))
        canvas = driver.view.canvas

        def zoom_and_pan():
            for factor in [1.25] * 16 + [0.8] * 20:
                canvas.zoom_by(factor)
                canvas.pan_by(QPoint(30, 20))
                canvas.viewport().repaint()
                QApplication.processEvents()

        yield time_action("zoom and pan it, 36 frames", zoom_and_pan)


@cases.requires_cases(cases.create_large_case_builder(0, 1_000, 10_000))
def measure_large_case_in_the_window(data_directory, directory):
    page = cases.read_form_rows(data_directory)[0].path
    for size in (0, 1_000, 10_000):
        path = cases.copy_case(cases.build_large_case(directory, size))
        with open_gui() as driver:
            yield from _time_case_operations(driver, path, size, page)


def _time_case_operations(driver, path, size, page):
    open_row = time_action(
        f"open {size:,} documents",
        lambda: driver.open_case(path, "Overview"),
        lambda: driver.window.windowTitleChanged,
    )
    if size:
        yield open_row
        yield time_action(
            f"sort a register of {size:,}",
            lambda: (
                driver.view.register.sortByColumn(2, Qt.SortOrder.DescendingOrder),
                driver.wait_until_idle(),
            ),
        )
        driver.open_view("Identify")
        yield time_action(
            f"identify one sample among {size:,}",
            lambda: driver.click_button("Identify"),
            lambda: driver.view.ranking.table.candidate_selected,
        )
        for title in ("Writers", "Compare"):
            yield time_action(
                f"first open {title} among {size:,}", partial(driver.open_view, title)
            )
        driver.open_view("Documents")
    yield time_action(
        f"enroll one more among {size:,}",
        lambda: driver.drop_files(
            [page], driver.create_form_handler("Add", Role="Known", Writer="New")
        ),
        lambda: driver.workspace.changed,
    )


@cases.requires_cases(cases.create_large_case_builder(0, 10_000, 100_000))
def measure_searching_in_the_window(data_directory, directory):
    with open_gui(cases.copy_case(cases.build_large_case(directory, 0))) as driver:
        driver.open_view("Identify")
        for size in (10_000, 100_000):
            handler = driver.create_file_handler(cases.build_large_case(directory, size).path)
            yield time_action(
                f"search another case of {size:,} samples",
                lambda handler=handler: driver.trigger_menu_action("Search another case", handler),
                lambda: driver.workspace.changed,
            )


BENCHMARKS = (
    measure_start,
    measure_views,
    measure_correcting,
    measure_huge_page,
    measure_large_case_in_the_window,
    measure_searching_in_the_window,
)
