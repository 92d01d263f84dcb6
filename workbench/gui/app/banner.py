"""The non-modal message banner that floats over the window, so that it never moves a page."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from workbench.gui.widgets.basic import (
    create_column,
    create_label,
    create_row,
    create_text_pane,
    set_style_property,
)

_MAX_DETAIL_LINES = 5
_MAX_WIDTH_PX, _MARGIN_PX = 900, 8


class Banner(QFrame):
    def __init__(self, content: QWidget) -> None:
        """Create a hidden banner over `content`, which must have a parent."""
        super().__init__(content.parentWidget())
        self.setObjectName("banner")
        self._content = content
        self._content.installEventFilter(self)
        self.setAccessibleName("Message")
        self._is_persistent = False
        self.headline = create_label(style="strong", wrap=True)
        self.headline.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.details = create_text_pane("Details of the message")
        dismiss_button = QPushButton("Dismiss")
        dismiss_button.clicked.connect(self.hide)
        layout = create_row((create_column(self.headline, self.details), 1), dismiss_button)
        layout.setAlignment(dismiss_button, Qt.AlignmentFlag.AlignTop)
        layout.setContentsMargins(12, 6, 8, 6)
        self.setLayout(layout)
        self.hide()

    def hide_unless_persistent(self) -> None:
        """Hide a non-persistent message; called when the user starts another activity."""
        if not self._is_persistent:
            self.hide()

    def show_message(
        self,
        headline: str,
        details: Sequence[str] = (),
        *,
        is_warning: bool = False,
        is_persistent: bool = False,
    ) -> None:
        self._is_persistent = is_persistent
        set_style_property(self, "caution" if is_warning else "notice")
        self.headline.setText(headline)
        self.details.setPlainText("\n".join(details))
        line_count = min(len(details) + 1, _MAX_DETAIL_LINES)
        self.details.setFixedHeight(line_count * self.fontMetrics().lineSpacing() + 8)
        self.details.setVisible(bool(details))
        self.show()
        self.raise_()
        self._update_geometry()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._update_geometry()
        return False

    def _update_geometry(self) -> None:
        """Centre the banner at the bottom of the content."""
        area = self._content.geometry().adjusted(_MARGIN_PX, _MARGIN_PX, -_MARGIN_PX, -_MARGIN_PX)
        width = min(area.width(), _MAX_WIDTH_PX)
        height = min(self.heightForWidth(width), area.height())
        self.setGeometry(area.center().x() - width // 2, area.bottom() - height, width, height)
