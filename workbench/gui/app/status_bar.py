"""The status bar: messages, background recognition, and job progress with Cancel."""

from collections.abc import Callable

from PySide6.QtWidgets import QProgressBar, QPushButton, QStatusBar

from workbench.core.utils.text import format_count
from workbench.gui.widgets.basic import create_label, create_panel, create_row

_MESSAGE_TIMEOUT_MS = 8000


class StatusBar(QStatusBar):
    def __init__(self, on_cancel: Callable[[], object]) -> None:
        super().__init__(sizeGripEnabled=False)
        self._title_label = create_label()
        self._progress_bar = QProgressBar(format="%v of %m")
        self._progress_bar.setAccessibleName("Progress")
        self._progress_bar.setFixedWidth(220)
        self.cancel_button = QPushButton("Cancel")
        self.cancel_button.clicked.connect(lambda: on_cancel())
        self._job_panel = create_panel(
            create_row(self._title_label, self._progress_bar, self.cancel_button)
        )
        self._recognition_label = create_label(style="quiet")
        self.addPermanentWidget(self._recognition_label)
        self.addPermanentWidget(self._job_panel)
        self.setMinimumHeight(self._job_panel.sizeHint().height() + 6)
        self._job_panel.hide()

    def show_temporary_message(self, message: str) -> None:
        self.showMessage(message, _MESSAGE_TIMEOUT_MS)

    def show_recognition_progress(self, page_count: int) -> None:
        """Show the `page_count` that remains for background text recognition."""
        text = f"Recognising text: {format_count(page_count, 'page')} left  "
        self._recognition_label.setText(text if page_count else "")

    def show_progress(self, title: str, completed: int, total: int) -> None:
        self._title_label.setText(f"{title}…")
        self._progress_bar.setRange(0, total)
        self._progress_bar.setValue(completed)
        self._job_panel.setVisible(bool(title))
