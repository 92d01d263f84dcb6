"""The light and dark themes."""

__lazy_modules__ = ["qtawesome"]

from dataclasses import dataclass
from functools import cache

import qtawesome
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication, QMainWindow

from workbench.gui import preferences

SCHEMES = ("System", "Light", "Dark")
# Legible in both themes, so icons need not be regenerated when the theme changes.
_ICON_COLOUR, _WARNING_ICON_COLOUR = "#6f87a6", "#c07d10"


@dataclass(frozen=True)
class ThemeColours:
    """The colours of a theme; the style sheet templates refer to the fields by name."""

    window: str
    panel: str
    """Background of lists, tables and input fields."""
    side_bar: str
    canvas: str
    """Background around a page."""
    border: str
    text: str
    muted: str
    accent: str
    selected: str
    caution: str
    caution_panel: str
    is_dark: bool


LIGHT_COLOURS = ThemeColours(
    window="#f4f5f7", panel="#ffffff", side_bar="#e7eaef", canvas="#d5d9df", border="#c6ccd5",
    text="#1b2129", muted="#596473", accent="#1f5fa8", selected="#d7e6f8",
    caution="#7d4a00", caution_panel="#fdf1d8", is_dark=False,
)  # fmt: skip
DARK_COLOURS = ThemeColours(
    window="#23272e", panel="#1b1e24", side_bar="#191c21", canvas="#121418", border="#414854",
    text="#e3e7ed", muted="#9ea9b8", accent="#3b78c0", selected="#27415f",
    caution="#f0c069", caution_panel="#40341a", is_dark=True,
)  # fmt: skip

_STYLE_TEMPLATE = """
QLabel[look="title"] {{ font-size: 24px; font-weight: 600; }}
QLabel[look="heading"] {{ font-size: 15px; font-weight: 600; }}
QLabel[look="strong"] {{ font-weight: 600; }}
QLabel[look="quiet"] {{ color: {muted}; }}
QLabel[look="caution"] {{ color: {caution}; }}
QFrame[look="notice"] {{ background: {selected}; border-radius: 4px; }}
QFrame[look="caution"] {{ background: {caution_panel}; border-radius: 4px; }}
QFrame#banner {{ border: 1px solid {muted}; }}
QFrame[look="card"] {{ background: {panel}; border: 1px solid {border}; border-radius: 4px; }}
QFrame[look="card"] QLineEdit {{ border: 1px solid {border}; border-radius: 3px; padding: 2px; }}
QFrame[look="card"] QLineEdit:focus {{ border-color: {accent}; }}
QTableView[look="grid"] {{ gridline-color: {border}; }}
QAbstractItemView[look="calm"]::item:selected {{ background: {selected}; color: {text}; }}
QToolButton[look="link"] {{ color: palette(link); border: 1px solid transparent; padding: 0 3px; }}
QToolButton[look="link"]:hover, QToolButton[look="link"]:focus {{ border-color: {accent}; }}
QLabel[look="notice"], QLabel[look="caution"] {{ padding: 5px 8px; }}
QPushButton[look="primary"] {{
    background: {accent}; color: white; border: 2px solid {accent}; border-radius: 4px;
    padding: 3px 14px; font-weight: 600;
}}
QPushButton[look="primary"]:focus, QPushButton[look="primary"]:hover {{ border-color: {text}; }}
QPushButton[look="primary"]:disabled {{
    background: {border}; border-color: {border}; color: {muted};
}}
QToolButton:checked {{ background: {selected}; border: 1px solid {accent}; border-radius: 3px; }}
QToolButton:checked:focus {{ border-color: {text}; }}
QListWidget#side_bar {{ background: {side_bar}; border: none; padding-top: 6px; outline: 0; }}
QListWidget#side_bar::item {{ padding: 0 6px; border-left: 3px solid transparent; }}
QListWidget#side_bar::item:selected {{
    background: {selected}; color: {text}; border-left-color: {accent};
}}
QListWidget#side_bar::item:disabled {{ color: {muted}; padding-bottom: 2px; }}
QListWidget#side_bar::item:selected:focus {{ border-left-color: {text}; }}
"""
# Fusion derives the indicators' border from the window colour, so it is invisible in the dark
# theme.
_DARK_STYLE_TEMPLATE = """
QCheckBox::indicator:unchecked, QAbstractItemView::indicator:unchecked {{
    border: 1px solid {muted}; border-radius: 2px; background: {panel}; width: 12px; height: 12px;
}}
"""

_current_colours = LIGHT_COLOURS


def get_colours() -> ThemeColours:
    return _current_colours


def set_scheme(scheme: str) -> None:
    """Save and apply `scheme`, which is one of `SCHEMES`."""
    preferences.set_value("scheme", scheme)
    apply_theme()


def apply_theme() -> None:
    """Apply the saved colour scheme, which defaults to the system's."""
    global _current_colours
    application = QApplication.instance()
    assert isinstance(application, QApplication), f"expected a QApplication, got {application!r}"
    is_system_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    scheme = preferences.get_text("scheme", "System")
    _current_colours = (
        DARK_COLOURS
        if scheme == "Dark" or (scheme == "System" and is_system_dark)
        else LIGHT_COLOURS
    )
    application.setStyle("Fusion")
    application.setPalette(_create_palette(_current_colours))
    for window in application.topLevelWidgets():
        if isinstance(window, QMainWindow):
            window.setStyleSheet(build_style_sheet())


def build_style_sheet() -> str:
    """Return the main window's style sheet, which its dialogs inherit.

    Qt would reapply an application-wide style sheet whenever a widget is reparented, which triples
    the time to build a view.
    """
    return (_STYLE_TEMPLATE + _DARK_STYLE_TEMPLATE * _current_colours.is_dark).format_map(
        vars(_current_colours)
    )


def _create_palette(colours: ThemeColours) -> QPalette:
    palette = QPalette(QColor(colours.window), QColor(colours.window))
    role = QPalette.ColorRole
    for colour, roles in (
        (colours.panel, (role.Base, role.ToolTipBase)),
        (colours.window, (role.AlternateBase,)),
        (colours.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (colours.muted, (role.PlaceholderText,)),
        (colours.accent, (role.Highlight, role.Accent)),
        ("#8db8ee" if colours.is_dark else colours.accent, (role.Link,)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for colour_role in roles:
            palette.setColor(colour_role, QColor(colour))
    disabled_colour = QColor(colours.muted)
    disabled_colour.setAlpha(150)
    for colour_role in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, colour_role, disabled_colour)
    return palette


@cache
def get_icon(name: str, *, is_warning: bool = False) -> QIcon:
    """Return the Material Design icon `name`, such as "magnify"."""
    return qtawesome.icon(
        f"mdi6.{name}",
        color=_WARNING_ICON_COLOUR if is_warning else _ICON_COLOUR,
        color_disabled=QColor(128, 128, 128, 90),
    )
