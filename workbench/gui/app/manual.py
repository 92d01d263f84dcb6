"""The offline manual viewer."""

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QImage, QTextCursor, QTextDocument
from PySide6.QtWidgets import QDialog, QPushButton, QTextBrowser, QWidget

from workbench.core.utils.resources import get_manual_page_path
from workbench.gui.widgets.basic import STRETCH, create_column, create_row

_WIDTH_PX = 900
# Qt renders Markdown with almost no margin above headings or around tables.
_HEADING_MARGIN_PX, _TABLE_MARGIN_PX = 18, 10


class _ManualBrowser(QTextBrowser):
    def apply_margins(self) -> None:
        document = self.document()
        block = document.firstBlock().next()
        while block.isValid():
            if (block_format := block.blockFormat()).headingLevel():
                block_format.setTopMargin(_HEADING_MARGIN_PX)
                QTextCursor(block).setBlockFormat(block_format)
            block = block.next()
        for table in document.rootFrame().childFrames():
            frame_format = table.frameFormat()
            frame_format.setTopMargin(_TABLE_MARGIN_PX)
            frame_format.setBottomMargin(_TABLE_MARGIN_PX)
            table.setFrameFormat(frame_format)

    def loadResource(self, resource_type: int, name: QUrl | str) -> object:
        data = super().loadResource(resource_type, name)
        if resource_type == QTextDocument.ResourceType.ImageResource.value and data:
            scaling_mode = Qt.TransformationMode.SmoothTransformation
            image = QImage.fromData(data)
            return image.scaledToWidth(min(image.width(), _WIDTH_PX - 80), scaling_mode)
        return data


class ManualDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Manual")
        self.browser = _ManualBrowser()
        self.browser.setAccessibleName("Manual")
        self.browser.document().setDocumentMargin(16)
        self.browser.sourceChanged.connect(self.browser.apply_margins)
        back_button, contents_button, close_button = (
            QPushButton("Back"),
            QPushButton("Contents"),
            QPushButton("Close"),
        )
        back_button.clicked.connect(self.browser.backward)
        contents_button.clicked.connect(lambda: self.open_page("index.md"))
        close_button.clicked.connect(self.close)
        layout = create_column(
            self.browser, create_row(back_button, contents_button, STRETCH, close_button)
        )
        layout.setContentsMargins(8, 8, 8, 8)
        self.setLayout(layout)
        self.resize(_WIDTH_PX, 640)

    def open_page(self, name: str) -> None:
        self.browser.setSource(QUrl.fromLocalFile(get_manual_page_path(name)))
        self.show()
        self.raise_()
