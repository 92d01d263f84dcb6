"""Per-user settings that persist across cases."""

import zlib
from pathlib import Path

from PySide6.QtCore import QSettings, QStandardPaths

APPLICATION_NAME = "Handwriting Workbench"
_MAX_RECENT_CASES = 8


def open_settings() -> QSettings:
    return QSettings(
        QSettings.Format.IniFormat, QSettings.Scope.UserScope, APPLICATION_NAME, "settings"
    )


def get_text(key: str, default: str = "") -> str:
    return str(open_settings().value(key, default))


def set_value(key: str, value: object) -> None:
    open_settings().setValue(key, value)


def get_examiner() -> str:
    """Return the name for the audit log, or "" if unset, in which case the login name is used."""
    return get_text("examiner") or get_text("laboratory/examiner")


def get_recent_cases() -> list[Path]:
    return [Path(line) for line in get_text("recent").splitlines()]


def add_recent_case(path: Path) -> None:
    recent_paths = list(dict.fromkeys((path, *get_recent_cases())))[:_MAX_RECENT_CASES]
    set_value("recent", "\n".join(map(str, recent_paths)))


def get_last_compared_id(case_path: Path) -> int:
    """Return the id of the sample last compared with questioned writing in the case, or 0."""
    stored_text = get_text(_get_last_compared_key(case_path))
    return int(stored_text) if stored_text.isdecimal() else 0


def set_last_compared_id(case_path: Path, sample_id: int) -> None:
    set_value(_get_last_compared_key(case_path), sample_id)


def _get_last_compared_key(case_path: Path) -> str:
    """Return the settings key, hashed because it outlives the list of recent cases."""
    return f"compared/{zlib.crc32(bytes(case_path)):08x}"


def get_data_directory() -> Path:
    location = QStandardPaths.StandardLocation.AppLocalDataLocation
    return Path(QStandardPaths.writableLocation(location))


def get_log_path() -> Path:
    return get_data_directory() / "workbench.log"
