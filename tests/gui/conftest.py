from itertools import product

import pytest
from PySide6.QtCore import QSettings, Qt

from tests.helpers.gui_driver import GuiDriver
from workbench.core.case import writer_codes
from workbench.gui import background, preferences, theme
from workbench.gui.background import BackgroundRecognizer


@pytest.fixture(scope="session", autouse=True)
def _configure_qt(qapp, tmp_path_factory):
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    directory = tmp_path_factory.mktemp("settings")
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(directory))
    theme.apply_theme()


@pytest.fixture(autouse=True)
def _disable_background_recognition(request, monkeypatch):
    if "background_recognition" not in request.fixturenames:
        monkeypatch.setattr(BackgroundRecognizer, "start", lambda self: None)


@pytest.fixture
def background_recognition(monkeypatch):
    """Enable background text recognition, which other tests disable, with minimal delays."""
    monkeypatch.setattr(background, "_IDLE_DELAY_S", 0.01)
    monkeypatch.setattr(background, "_MIN_NOTIFY_INTERVAL_S", 0)


@pytest.fixture
def driver(qtbot, tmp_path, monkeypatch, caplog):
    """Yield a driver on the start page with empty preferences; fail on any logged exception."""
    preferences.open_settings().clear()
    monkeypatch.setattr(preferences, "get_data_directory", lambda: tmp_path / "data")
    gui_driver = GuiDriver()
    qtbot.addWidget(gui_driver.window)
    yield gui_driver
    assert not [record.exc_info for record in caplog.get_records("call") if record.exc_info]


@pytest.fixture(autouse=True)
def _sequential_writer_codes(monkeypatch):
    """Assign ascending codes, as blind work lists the writers by code and codes are random."""
    suffixes = map("".join, product(sorted(writer_codes._CODE_LETTERS), repeat=2))
    monkeypatch.setattr(
        writer_codes, "_generate_random_code", lambda _: f"Writer 2{next(suffixes)}"
    )
