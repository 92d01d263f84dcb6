from importlib import metadata

from workbench.core.utils.environment import get_environment, list_libraries


def test_decoders_are_recorded():
    assert {"pikepdf", "pillow-heif", "pypdfium2", "OpenCV"} <= get_environment().libraries.keys()


def test_new_runtime_dependency_is_recorded(monkeypatch):
    requirements = ["New-Decoder[all]>=1.0", "PySide6-Essentials>=6", "pytest; extra == 'test'"]
    monkeypatch.setattr(metadata, "requires", lambda name: requirements)
    assert list_libraries() == ["new-decoder"]
