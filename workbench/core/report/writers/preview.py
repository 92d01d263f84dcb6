"""Rasterization of PDF pages for display and printing."""

from contextlib import closing

import numpy as np
import pypdfium2 as pdfium

from workbench.core.errors import WorkbenchError
from workbench.core.io.limits import check_page_size
from workbench.core.io.pdf import PDFIUM_LOCK
from workbench.core.utils.arrays import Pixels


class PdfPreview:
    """Renders the pages of a PDF on demand."""

    def __init__(self, pdf: bytes) -> None:
        self.pdf = pdf
        try:
            with PDFIUM_LOCK, closing(pdfium.PdfDocument(pdf)) as document:
                self.page_count = len(document)
                width, height = document.get_page_size(0)
        except pdfium.PdfiumError as error:
            raise WorkbenchError("This report is not a readable PDF.") from error
        self.aspect_ratio = height / width
        """Page height divided by page width."""
        self.width_mm = width / 72 * 25.4

    def render_page(self, page_index: int, width: int) -> Pixels:
        """Return the page at 0-based `page_index` as an RGB image, `width` pixels wide."""
        with (
            PDFIUM_LOCK,
            closing(pdfium.PdfDocument(self.pdf)) as document,
            closing(document[page_index]) as pdf_page,
        ):
            scale = width / pdf_page.get_width()
            check_page_size(width, scale * pdf_page.get_height())
            with closing(pdf_page.render(scale=scale, rev_byteorder=True)) as bitmap:
                return np.array(bitmap.to_numpy()[..., :3])
