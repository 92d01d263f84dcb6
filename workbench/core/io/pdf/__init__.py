"""PDF decoder, which renders with PDFium and preserves an embedded scan's native pixels."""

import io
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import BinaryIO

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_raw

from workbench.core.errors import WorkbenchError
from workbench.core.io.containers import MemberLoader
from workbench.core.io.errors import (
    DamagedFileError,
    DamageLog,
    PasswordRequiredError,
    UnsupportedFormatError,
)
from workbench.core.io.limits import check_page_count
from workbench.core.io.pdf import grids
from workbench.core.io.pdf.encryption import decrypt_pdf
from workbench.core.io.pdf.objects import PageObjects
from workbench.core.io.pdf.occlusion import iter_occlusion_warnings
from workbench.core.io.pdf.rendering import compute_vector_mask, render_page, render_preview
from workbench.core.io.pdf.signatures import SignatureStatus, read_signature_status
from workbench.core.io.pdf.streams import read_attachment
from workbench.core.io.pdf.structure import PdfPageInfo, PdfStructure
from workbench.core.io.pdf.visibility import has_hidden_content
from workbench.core.io.scan import Scan
from workbench.core.messages.base import Message
from workbench.core.messages.files import FileWarning
from workbench.core.utils.arrays import Pixels

# PDFium is not thread-safe, even across documents.
PDFIUM_LOCK = threading.RLock()
# Longer side of the renders by which a page is compared with its signed version.
_COMPARISON_SIDE_PX = 1600


class PdfDecoder:
    """Decodes the pages of an open PDF file. `PageReader` documents the arguments."""

    def __init__(
        self,
        file: BinaryIO,
        use_legacy_grid: bool = False,
        tolerate_damage: bool = False,
        decryption_key: bytes = b"",
    ) -> None:
        self._original_file, self._decryption_key = file, decryption_key
        self._file = decrypt_pdf(file, decryption_key) if decryption_key else file
        self._use_legacy_grid, self._tolerate_damage = use_legacy_grid, tolerate_damage
        with PDFIUM_LOCK, _open_document(self._file) as document:
            self._page_count = len(document)
        check_page_count(self._page_count)
        self._structure = PdfStructure(self._file, self._page_count)

    def __len__(self) -> int:
        return self._page_count

    def list_portfolio_members(self) -> list[MemberLoader]:
        """Return a loader for each file of a portfolio, or [] for any other PDF."""
        attachments = self._structure.attachments if self._structure.is_portfolio else []
        return [partial(read_attachment, stream) for stream in attachments]

    def read_page(self, page_index: int) -> Scan:
        page_info = self._structure.read_page_info(page_index)
        warnings = [*self._iter_signature_warnings(page_index), *page_info.warnings]
        damage_log = DamageLog(self._tolerate_damage)
        with damage_log.collect():
            if page_info.damage:
                raise page_info.damage
        if page_index == 0 and self._structure.attachments and not self._structure.is_portfolio:
            warnings.append(
                FileWarning.PDF_ATTACHMENTS.create(count=len(self._structure.attachments))
            )
        with self._load_objects(page_index, page_info) as (original_objects, page_objects):
            vector_mask = compute_vector_mask(original_objects)
            warnings += iter_occlusion_warnings(original_objects, vector_mask)
            grid = grids.choose_grid(
                page_objects, has_only_images=not (page_info.flattened_pdf or vector_mask.any())
            )
            if self._use_legacy_grid:
                native_grid, grid = grid, grids.compute_legacy_grid(original_objects)
                warnings += grids.check_legacy_resolution(grid, native_grid)
            with damage_log.collect():
                if has_hidden_content(page_objects):
                    warnings.append(FileWarning.PDF_HIDDEN_CONTENT.create())
            return replace(
                render_page(page_objects, grid),
                warnings=(*damage_log.warnings, *warnings),
            )

    @contextmanager
    def _load_objects(
        self, page_index: int, page_info: PdfPageInfo
    ) -> Iterator[tuple[PageObjects, PageObjects]]:
        """Yield the page's objects without and with its rendered annotations."""
        with PDFIUM_LOCK, ExitStack() as stack:
            pdf_page = (
                _open_page(page_info.single_page_pdf, 0)
                if page_info.single_page_pdf
                else _open_page(self._file, page_index)
            )
            original_objects = page_objects = PageObjects(stack.enter_context(pdf_page), page_info)
            if page_info.flattened_pdf:
                page_objects = PageObjects(
                    stack.enter_context(_open_page(page_info.flattened_pdf, 0)), page_info
                )
            yield original_objects, page_objects

    def _iter_signature_warnings(self, page_index: int) -> Iterator[Message]:
        status = self._signature_status
        if status.is_broken:
            yield FileWarning.PDF_SIGNATURE_BROKEN.create()
        elif status.signed_size_bytes is None:
            return
        elif not self._matches_signed_version(page_index):
            yield FileWarning.PDF_PAGE_CHANGED_AFTER_SIGNING.create()
        elif page_index == 0 and (
            status.has_unsigned_revision or len(self._signed_version) != len(self)
        ):
            yield FileWarning.PDF_REVISED_AFTER_SIGNING.create()

    @cached_property
    def _signature_status(self) -> SignatureStatus:
        structure = self._structure
        if not (structure.has_signature_field or structure.has_revisions or self._decryption_key):
            return SignatureStatus()
        return read_signature_status(self._original_file, structure.has_signature_field)

    @cached_property
    def _signed_version(self) -> PdfDecoder:
        self._original_file.seek(0)
        data = self._original_file.read(self._signature_status.signed_size_bytes or 0)
        return PdfDecoder(io.BytesIO(data), decryption_key=self._decryption_key)

    def _matches_signed_version(self, page_index: int) -> bool:
        with suppress(WorkbenchError):
            return page_index < len(self._signed_version) and np.array_equal(
                self._render_for_comparison(page_index),
                self._signed_version._render_for_comparison(page_index),
            )
        return False

    def _render_for_comparison(self, page_index: int) -> Pixels:
        page_info = self._structure.read_page_info(page_index)
        with self._load_objects(page_index, page_info) as (_, page_objects):
            return render_preview(page_objects, _COMPARISON_SIDE_PX / max(page_objects.bounds[2:]))


@contextmanager
def _open_page(source: BinaryIO | bytes, page_index: int) -> Iterator[pdfium.PdfPage]:
    with _open_document(source) as document, closing(document[page_index]) as pdf_page:
        yield pdf_page


@contextmanager
def _open_document(source: BinaryIO | bytes) -> Iterator[pdfium.PdfDocument]:
    try:
        with closing(pdfium.PdfDocument(source)) as document:
            yield document
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium_raw.FPDF_ERR_PASSWORD:
            raise PasswordRequiredError from error
        if error.err_code == pdfium_raw.FPDF_ERR_SECURITY:
            raise UnsupportedFormatError(
                "The PDF is encrypted with a certificate or a rights-management service, not a "
                "password. Add a copy saved without that."
            ) from error
        raise DamagedFileError("the PDF's structure is invalid") from error
