import sys
from unittest.mock import Mock

import pytest

from workbench.gui.app import startup


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux loads CUPS through a plugin")
@pytest.mark.parametrize("load_error", [None, OSError("libcups.so.2: cannot open shared object")])
def test_missing_cups_is_named_and_window_still_opens(qapp, monkeypatch, capsys, load_error):
    monkeypatch.setenv("QT_QPA_PLATFORM", "offscreen")
    monkeypatch.setattr(startup, "QApplication", Mock(return_value=qapp))
    monkeypatch.setattr(startup, "run_application", Mock(return_value=0))
    monkeypatch.setattr(startup, "ctypes", Mock(CDLL=Mock(side_effect=load_error)))
    assert startup.launch_gui(None) == 0
    assert ("libcups2" in capsys.readouterr().err) == (load_error is not None)
