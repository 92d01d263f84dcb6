"""Printing of a report."""

from collections.abc import Sequence

import cv2
import numpy as np
from PySide6.QtCore import QRectF, QSizeF, Qt
from PySide6.QtGui import QPageSize, QPainter
from PySide6.QtPrintSupport import QPrintDialog, QPrinter
from PySide6.QtWidgets import QWidget

from workbench.core.case.case import UNAUDITED_MESSAGE, Case
from workbench.core.errors import WorkbenchError
from workbench.core.report.document_model import PaperSize
from workbench.core.report.writers.preview import PdfPreview
from workbench.core.utils.arrays import Array
from workbench.core.utils.parallel import ProgressCallback
from workbench.core.utils.text import format_count
from workbench.gui.canvas.items import wrap_as_qimage

# The working resolution, so that a life-size chart loses no detail.
_DOTS_PER_INCH = 300
_MM_PER_INCH = 25.4


def ask_printer(parent: QWidget, document_name: str, paper_size: PaperSize) -> QPrinter | None:
    """Show the print dialog; return the configured printer, or None if cancelled."""
    printer = QPrinter(QPrinter.PrinterMode.HighResolution)
    printer.setDocName(document_name)
    printer.setPageSize(QPageSize(QSizeF(*paper_size.size_mm), QPageSize.Unit.Millimeter))
    printer.setFullPage(True)
    dialog = QPrintDialog(printer, parent)
    is_accepted = dialog.exec() == QPrintDialog.DialogCode.Accepted
    dialog.deleteLater()
    return printer if is_accepted else None


def print_report(
    case: Case, printer: QPrinter, report: PdfPreview, description: str, progress: ProgressCallback
) -> str:
    """Print the selected pages of `report`, and return a status message.

    `QPrinter.abort` does nothing on most platforms, so a job that has begun always prints. All
    pages are therefore rendered first, and `progress` can cancel only until then. May be called
    from any thread.
    """
    pages, page_pngs = _list_selected_pages(printer, report), []
    for page in pages:
        pixels = report.render_page(page, round(report.width_mm / _MM_PER_INCH * _DOTS_PER_INCH))
        # An uncompressed page takes 26 MB.
        page_pngs.append(cv2.imencode(".png", pixels)[1])
        progress(len(page_pngs), len(pages))
    message = f"Sent {format_count(len(pages), 'page')} of {description} to the printer."
    # Logged first, so that nothing prints if the audit log cannot be written.
    if not case.read_only:
        case.log_event(message)
    if not _send_pages(printer, report, page_pngs):
        error_message = "The printer could not be reached, so nothing was printed."
        if not case.read_only:
            case.log_event(error_message)
        raise WorkbenchError(f"{error_message} Check it, or export a PDF.")
    return f"{message} {UNAUDITED_MESSAGE}" if case.read_only else message


def _list_selected_pages(printer: QPrinter, report: PdfPreview) -> list[int]:
    """Return the zero-based indices of the pages to print, in printing order."""
    page_ranges = printer.pageRanges()
    pages = [
        page
        for page in range(report.page_count)
        if page_ranges.isEmpty() or page_ranges.contains(page + 1)
    ]
    if not pages:
        raise WorkbenchError(
            f"Nothing was printed, as the report ends at page {report.page_count}."
        )
    return pages[::-1] if printer.pageOrder() == QPrinter.PageOrder.LastPageFirst else pages


def _send_pages(printer: QPrinter, report: PdfPreview, page_pngs: Sequence[Array]) -> bool:
    """Print `page_pngs` at actual size, or smaller to fit the paper; False if `printer` fails."""
    width_inches = report.width_mm / _MM_PER_INCH
    size = QSizeF(1, report.aspect_ratio) * width_inches * printer.resolution()
    paper_size = printer.paperRect(QPrinter.Unit.DevicePixel).size()
    size = size.scaled(size.boundedTo(paper_size), Qt.AspectRatioMode.KeepAspectRatio)
    painter = QPainter()
    if not painter.begin(printer):
        return False
    with painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)
        for index, png in enumerate(page_pngs):
            if index:
                printer.newPage()
            pixels = np.asarray(cv2.imdecode(png, cv2.IMREAD_UNCHANGED))
            painter.drawImage(QRectF(0, 0, size.width(), size.height()), wrap_as_qimage(pixels))
    return True
