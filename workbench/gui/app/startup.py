"""Qt startup, with actionable error messages for a missing display or library."""

__lazy_modules__ = ["PySide6.QtCore", "PySide6.QtWidgets", "workbench.gui.app.application"]

import ctypes
import os
import sys
from pathlib import Path

from PySide6.QtCore import QLibraryInfo, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from workbench.core.errors import WorkbenchError
from workbench.gui.app.application import run_application

_REQUIRED_APT_PACKAGES = (
    "libegl1 libgl1 libdbus-1-3 libfontconfig1 libglib2.0-0 libxkbcommon-x11-0 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libcups2 fonts-dejavu-core"
)
_CLI_HINT = "The command line works without the window: see `workbench --help`."
_NO_DISPLAY_MESSAGE = (
    "There is no display to open the window on. Start the program from a desktop, or connect "
    f"with `ssh -X`. {_CLI_HINT}"
)


def launch_gui(path: Path | None) -> int:
    """Run the GUI, opening the case at `path` if given, and return the exit status."""
    display_variables = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, display_variables)):
        raise WorkbenchError(_NO_DISPLAY_MESSAGE)

    def handle_qt_message(message_type: QtMsgType, context: object, message: str) -> None:
        if message_type == QtMsgType.QtFatalMsg:
            print(f"Error: {_diagnose_platform_failure()}", file=sys.stderr, flush=True)
            os._exit(1)  # Qt would abort when this handler returns.

    try:  # The first use of each lazy import loads Qt's libraries.
        qInstallMessageHandler(handle_qt_message)
        application = QApplication(sys.argv[:1])
    except ImportError as error:
        raise WorkbenchError(_format_window_error(error)) from error
    qInstallMessageHandler(None)
    _report_missing_print_support()
    return run_application(application, path)


def _diagnose_platform_failure() -> str:
    error = _find_plugin_load_error("platforms/libqxcb.so")
    return _format_window_error(error) if error else _NO_DISPLAY_MESSAGE


def _format_window_error(error: Exception) -> str:
    return f"{_format_missing_library('The window', error)}\n{_CLI_HINT}"


def _report_missing_print_support() -> None:
    """Print a warning if the CUPS plugin cannot load, as Qt then silently lists no printer."""
    if error := _find_plugin_load_error("printsupport/libcupsprintersupport.so"):
        print(f"Warning: {_format_missing_library('Printing', error)}", file=sys.stderr)


def _find_plugin_load_error(relative_path: str) -> OSError | None:
    """Return the error from loading a Linux Qt plugin; None if it loads or is not installed."""
    plugin_path = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), relative_path)
    if plugin_path.exists():
        try:
            ctypes.CDLL(str(plugin_path))
        except OSError as error:
            return error
    return None


def _format_missing_library(feature_name: str, error: Exception) -> str:
    return (
        f"{feature_name} needs a system library that is missing ({error}).\n"
        f"On Debian or Ubuntu, run: sudo apt install {_REQUIRED_APT_PACKAGES}"
    )
