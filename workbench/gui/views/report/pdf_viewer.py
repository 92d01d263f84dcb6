"""Scrolling PDF viewer that renders only the visible pages, outside the GUI thread."""

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractScrollArea

from workbench.core.report.writers.preview import PdfPreview
from workbench.core.utils.arrays import Pixels
from workbench.gui import theme
from workbench.gui.canvas.items import wrap_as_qimage
from workbench.gui.jobs import JobScheduler

_PAGE_GAP_PX = 12
# At zoom 1 a page fills the viewport up to this width, which is about its physical size.
_MAX_PAGE_WIDTH_PX = 900
_ZOOM_RANGE = (0.4, 3.0)


class PdfViewer(QAbstractScrollArea):
    position_changed = Signal(str)
    """Emitted with a label such as "Page 2 of 9", or "" if there is no page."""

    def __init__(self, jobs: JobScheduler) -> None:
        super().__init__()
        self.setAccessibleName("Preview of the report")
        self._jobs = jobs
        self.preview: PdfPreview | None = None
        self.message = ""
        self._zoom, self._page_stride = 1.0, _PAGE_GAP_PX
        self._images: dict[int, QImage] = {}
        self._request_key: object = None
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        for scroll_bar in (self.verticalScrollBar(), self.horizontalScrollBar()):
            scroll_bar.setSingleStep(40)

    def show_preview(self, preview: PdfPreview) -> None:
        """Display `preview` at the same position; old pages remain until new ones are rendered."""
        self.preview, self.message = preview, ""
        self._update_layout()

    def show_message(self, message: str) -> None:
        self.preview, self.message, self._images = None, message, {}
        self._update_layout()

    def zoom_by(self, factor: float) -> None:
        self._zoom = min(max(self._zoom * factor, _ZOOM_RANGE[0]), _ZOOM_RANGE[1])
        self._update_layout()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_layout()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(1.0015 ** event.angleDelta().y())
        else:
            super().wheelEvent(event)

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self._render_visible_pages()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(theme.get_colours().canvas))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.viewport().rect().adjusted(60, 0, -60, 0), flags, self.message)
            for page in self._compute_visible_pages():
                painter.fillRect(self._compute_page_rect(page), Qt.GlobalColor.white)
                if page in self._images:
                    painter.drawImage(self._compute_page_rect(page), self._images[page])

    def _compute_page_size(self) -> tuple[int, int]:
        width = round(
            max(min(self.viewport().width() - 2 * _PAGE_GAP_PX, _MAX_PAGE_WIDTH_PX), 100)
            * self._zoom
        )
        return width, round(width * (self.preview.aspect_ratio if self.preview else 0))

    def _compute_page_rect(self, page: int) -> QRect:
        width, height = self._compute_page_size()
        left = (
            max((self.viewport().width() - width) // 2, _PAGE_GAP_PX)
            - self.horizontalScrollBar().value()
        )
        top = _PAGE_GAP_PX + page * (height + _PAGE_GAP_PX) - self.verticalScrollBar().value()
        return QRect(left, top, width, height)

    def _compute_visible_pages(self) -> range:
        top, stride = self.verticalScrollBar().value(), self._compute_page_size()[1] + _PAGE_GAP_PX
        last_page = (top + self.viewport().height()) // stride
        return range(
            top // stride, min(last_page + 1, self.preview.page_count if self.preview else 0)
        )

    def _update_layout(self) -> None:
        (width, height), viewport_size = self._compute_page_size(), self.viewport().size()
        vertical_bar, horizontal_bar = self.verticalScrollBar(), self.horizontalScrollBar()
        page_position = vertical_bar.value() / self._page_stride
        self._page_stride = height + _PAGE_GAP_PX
        page_count = self.preview.page_count if self.preview else 0
        vertical_bar.setRange(
            0, max(0, page_count * self._page_stride + _PAGE_GAP_PX - viewport_size.height())
        )
        vertical_bar.setPageStep(viewport_size.height())
        vertical_bar.setValue(round(page_position * self._page_stride))
        horizontal_bar.setRange(0, max(0, width + 2 * _PAGE_GAP_PX - viewport_size.width()))
        horizontal_bar.setPageStep(viewport_size.width())
        self._render_visible_pages()

    def _render_visible_pages(self) -> None:
        self.viewport().update()
        preview, pages = self.preview, self._compute_visible_pages()
        if preview is None or not pages:
            self.position_changed.emit("")
            return
        current_page = (
            self.verticalScrollBar().value() + self.viewport().height() // 3
        ) // self._page_stride
        self.position_changed.emit(
            f"Page {min(current_page + 1, preview.page_count)} of {preview.page_count}"
        )
        width = round(self._compute_page_size()[0] * self.devicePixelRatioF())
        if self._request_key != (preview, pages, width):
            self._request_key = preview, pages, width
            self._jobs.submit_load(
                self,
                lambda _: {page: preview.render_page(page, width) for page in pages},
                self._on_pages_rendered,
            )

    def _on_pages_rendered(self, page_pixels: dict[int, Pixels]) -> None:
        self._images = {page: wrap_as_qimage(pixels).copy() for page, pixels in page_pixels.items()}
        self.viewport().update()
