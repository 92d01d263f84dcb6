"""Application setup: metadata, theme, logging and the hook for unhandled exceptions."""

import logging
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from workbench import __version__
from workbench.core.utils.resources import get_resource_path
from workbench.gui import preferences, theme
from workbench.gui.app.window import MainWindow

# Each call from Qt into Python waits this long for the GIL while a worker thread is busy. The
# default of 5 ms, multiplied by the calls in one repaint, causes noticeable lag.
_GIL_SWITCH_INTERVAL_S = 0.0002
_MAX_LOG_BYTES = 1_000_000


def configure_application(application: QApplication) -> None:
    application.setApplicationName(preferences.APPLICATION_NAME)
    application.setApplicationVersion(__version__)
    application.setDesktopFileName("handwriting-workbench")
    application.setWindowIcon(QIcon(str(get_resource_path("icon.svg"))))
    sys.setswitchinterval(_GIL_SWITCH_INTERVAL_S)
    _configure_logging()
    theme.apply_theme()
    application.styleHints().colorSchemeChanged.connect(lambda _: theme.apply_theme())


def run_application(application: QApplication, path: Path | None) -> int:
    """Show the main window, open the case at `path` if given, and return the exit status."""
    configure_application(application)
    window = MainWindow()
    sys.excepthook = lambda error_type, error, traceback: window.report_error(error)
    if sys.platform == "darwin":
        application.installEventFilter(_FileOpenEventFilter(window))
    window.show()
    QTimer.singleShot(0, window.preload_views)
    if path:
        window.open_case(path)
    return application.exec()


class _FileOpenEventFilter(QObject):
    """Opens a double-clicked case on macOS, which delivers it as an event and not in argv."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file().lower().endswith(".case"):
            self._window.open_case(Path(event.file()))
        return False


def _configure_logging() -> None:
    log_path = preferences.get_log_path()
    try:
        log_path.parent.mkdir(parents=True, exist_ok=True)
        handler = RotatingFileHandler(
            log_path, maxBytes=_MAX_LOG_BYTES, backupCount=1, encoding="utf-8"
        )
    except OSError:
        return  # Logging falls back to stderr.
    logging.basicConfig(handlers=[handler], format="%(asctime)s %(levelname)s %(message)s")
