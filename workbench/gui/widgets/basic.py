"""Basic widgets and layout factories. User-supplied text is always shown as plain text."""

import html
import re
from collections.abc import Callable, Iterable, Sequence

from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QSplitter,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from workbench.gui import preferences, theme

STRETCH = None
"""An item for `create_row` or `create_column` that expands to fill the free space."""
_MIN_STRETCH_FRACTION = 0.6
_ZERO_WIDTH_SPACE = "\N{ZERO WIDTH SPACE}"
# A SHA-256 digest is exempt, so that it can be copied intact.
_LONG_WORD_PATTERN = re.compile(r"(?<!\S)(?![0-9a-f]{64}\b)\S{30,}")
_UNDO_REDO_KEYS = QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo
LayoutItem = QWidget | QLayout | tuple[QWidget | QLayout, int] | None


class _PlainLabel(QLabel):
    """A plain-text label. If it wraps, it breaks long words instead of widening the window."""

    def text(self) -> str:
        return super().text().replace(_ZERO_WIDTH_SPACE, "")

    def setText(self, text: str) -> None:
        if self.wordWrap():
            text = _LONG_WORD_PATTERN.sub(lambda match: _ZERO_WIDTH_SPACE.join(match[0]), text)
        super().setText(text)


def create_label(text: str = "", style: str = "", *, wrap: bool = False) -> QLabel:
    """Return a plain-text label; `style` is title, heading, strong, quiet, notice or caution."""
    label = _PlainLabel(textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    label.setText(text)
    label.setProperty("look", style)
    return label


def set_style_property(widget: QWidget, style: str) -> None:
    """Set the property that the style sheet selects on, and repolish `widget`."""
    widget.setProperty("look", style)
    widget.style().polish(widget)


def escape_tooltip(text: str) -> str:
    """Escape `text` so that a tooltip does not interpret it as rich text."""
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>" if text else ""


def escape_mnemonics(text: str) -> str:
    """Escape each "&" in `text` so that a menu or button does not treat it as a mnemonic."""
    return text.replace("&", "&&")


class ElidedLabel(QLabel):
    """A single-line label that elides the middle of its text instead of widening the window."""

    def __init__(self, style: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("look", style)

    def minimumSizeHint(self) -> QSize:
        return QSize(40, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideMiddle, self.width()
        )
        QPainter(self).drawText(self.rect(), self.alignment(), text)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ToolTip:
            self.setToolTip(escape_tooltip(self.text()))
        return super().event(event)


class CommitLineEdit(QLineEdit):
    """A line edit that emits `committed` when editing finishes, if the text was modified."""

    committed = Signal(str)

    def __init__(self, accessible_name: str, placeholder: str = "") -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setPlaceholderText(placeholder)
        self.editingFinished.connect(self.commit_text)

    def commit_text(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.committed.emit(self.text().strip())

    def event(self, event: QEvent) -> bool:
        """Pass the Undo and Redo shortcuts to the case while the text is unmodified."""
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and any(map(event.matches, _UNDO_REDO_KEYS))
            and not self.isModified()
        ):
            return False
        return super().event(event)

    def set_stored_text(self, text: str) -> None:
        """Display `text`, unless there is an uncommitted edit."""
        if not self.isModified():
            self.setText(text)
            self.setCursorPosition(0)


class WarningsLabel(_PlainLabel):
    """A label that lists the first warnings, has all in its tooltip, and hides if empty."""

    _MAX_VISIBLE_WARNINGS = 3

    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setProperty("look", "caution")
        self.hide()

    def show_warnings(self, warnings: Sequence[str]) -> None:
        lines = [f"⚠ {warning}" for warning in warnings[: self._MAX_VISIBLE_WARNINGS]]
        if hidden_count := len(warnings) - len(lines):
            lines[-1] += f" (And {hidden_count} more: point here to read them.)"
        self.setText("\n".join(lines))
        self.setToolTip(escape_tooltip("\n".join(warnings)) if hidden_count else "")
        self.setVisible(bool(warnings))


def create_text_pane(accessible_name: str) -> QPlainTextEdit:
    """Return a read-only, scrollable pane of selectable text."""
    pane = QPlainTextEdit()
    pane.setReadOnly(True)
    pane.setAccessibleName(accessible_name)
    pane.setTabChangesFocus(True)
    pane.setFrameShape(QPlainTextEdit.Shape.NoFrame)
    pane.viewport().setAutoFillBackground(False)
    return pane


def create_combo_box(
    accessible_name: str, options: Iterable[str] = (), min_characters: int = 0
) -> QComboBox:
    """Return a combo box; a nonzero `min_characters` makes its width independent of `options`."""
    combo = QComboBox()
    combo.setAccessibleName(accessible_name)
    combo.addItems(list(options))
    if min_characters:
        combo.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        combo.setMinimumContentsLength(min_characters)
    return combo


def create_action(
    parent: QWidget,
    text: str,
    callback: Callable[[], object],
    shortcut: str | QKeySequence.StandardKey = "",
    icon: str = "",
    tooltip: str = "",
) -> QAction:
    action = QAction(text, parent)
    action.triggered.connect(lambda: callback())
    action.setShortcut(QKeySequence(shortcut))
    shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    action.setToolTip(
        (tooltip or action.iconText()) + (f" ({shortcut_text})" if shortcut_text else "")
    )
    if icon:
        action.setIcon(theme.get_icon(icon))
    return action


def create_button(action: QAction, text: str = "", *, is_primary: bool = False) -> QPushButton:
    """Return a push button that triggers `action` and mirrors its enabled state."""
    button = QPushButton(text or action.text().replace("&", ""))
    button.setToolTip(action.toolTip())
    if is_primary:
        button.setProperty("look", "primary")
    else:
        button.setIcon(action.icon())
    button.clicked.connect(action.trigger)
    button.setEnabled(action.isEnabled())
    action.enabledChanged.connect(button.setEnabled)
    return button


def create_tool_button(action: QAction, *, show_text: bool = False) -> QToolButton:
    button = QToolButton(autoRaise=True)
    button.setAccessibleName(action.iconText())
    button.setDefaultAction(action)
    button.setIconSize(QSize(20, 20))
    if show_text:
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return button


def create_row(*items: LayoutItem) -> QHBoxLayout:
    """Return a horizontal layout of `items`, each optionally paired with a stretch factor."""
    layout = QHBoxLayout()
    _populate_layout(layout, items)
    return layout


def create_column(*items: LayoutItem) -> QVBoxLayout:
    """Return a vertical layout of `items`, each optionally paired with a stretch factor."""
    layout = QVBoxLayout()
    _populate_layout(layout, items)
    return layout


def _populate_layout(layout: QBoxLayout, items: Sequence[LayoutItem]) -> None:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(6)
    for entry in items:
        item, stretch = entry if isinstance(entry, tuple) else (entry, 0)
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)


def create_panel(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def create_splitter(
    settings_key: str, *panes: tuple[QWidget | QLayout, int], is_vertical: bool = False
) -> QSplitter:
    """Return a splitter of (pane, initial size in pixels) pairs, saved under `settings_key`.

    Only panes larger than `_MIN_STRETCH_FRACTION` of the largest grow with the window.
    """
    splitter = QSplitter(Qt.Orientation.Vertical if is_vertical else Qt.Orientation.Horizontal)
    splitter.setChildrenCollapsible(False)
    splitter.setHandleWidth(8)
    sizes = [size for _, size in panes]
    for index, (pane, size) in enumerate(panes):
        splitter.addWidget(create_panel(pane) if isinstance(pane, QLayout) else pane)
        splitter.setStretchFactor(index, int(size > _MIN_STRETCH_FRACTION * max(sizes)))
    splitter.setSizes(sizes)
    if isinstance(state := preferences.open_settings().value(f"panes/{settings_key}"), QByteArray):
        splitter.restoreState(state)
    splitter.splitterMoved.connect(
        lambda: preferences.set_value(f"panes/{settings_key}", splitter.saveState())
    )
    return splitter
