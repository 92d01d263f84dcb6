import io
from email.message import EmailMessage

import docx
import numpy as np
import pikepdf
import pytest

from tests.helpers.pdf_builder import PdfBuilder, create_stroke_image, create_text_operators
from tests.helpers.synthetic_note import encode_image
from workbench.core.io import containers, read_pages
from workbench.core.io.errors import DamagedFileError, LimitExceededError, UnsupportedFormatError
from workbench.core.messages.files import FileWarning

SCANS = [create_stroke_image(seed) for seed in range(3)]
PNGS = [encode_image(scan, "PNG", dpi=(300, 300)) for scan in SCANS]


def create_docx(pictures):
    """Return a document whose pictures are stored in the reverse of reading order."""
    document, output = docx.Document(), io.BytesIO()
    paragraphs = [document.add_paragraph() for _ in pictures]
    for paragraph, picture in reversed(list(zip(paragraphs, pictures, strict=True))):
        paragraph.add_run().add_picture(io.BytesIO(picture))
    document.save(output)
    return output.getvalue()


def create_email(attachments):
    message = EmailMessage()
    message["Subject"], message["From"] = "Scans", "sender@example.org"
    message.set_content("The scans are attached.")
    for attachment in attachments:
        message.add_attachment(attachment, "application", "octet-stream", filename="scan")
    return bytes(message)


def create_portfolio(attachments):
    pdf = PdfBuilder((100, 50)).add_operators(create_text_operators(origin=(5, 5)))
    pdf.pdf.Root.Collection = pikepdf.Dictionary()
    for index, attachment in enumerate(attachments):
        pdf.pdf.attachments[f"scan {index}"] = attachment
    return bytes(pdf)


@pytest.mark.parametrize(
    ("create_file", "container_format", "cover_page_count"),
    [
        (create_docx, containers.DOCX, 0),
        (create_email, containers.EMAIL, 0),
        (create_portfolio, containers.PORTFOLIO, 1),
    ],
)
def test_embedded_scans_are_pages_in_order(create_file, container_format, cover_page_count):
    pages = list(read_pages(create_file(PNGS)))[cover_page_count:]
    assert np.array_equal([page.pixels for page in pages], SCANS)
    assert pages[0].tagged_dpi == pytest.approx((300, 300), abs=0.01)
    assert pages[2].warnings == (
        FileWarning.EMBEDDED_PAGE.create(number=3, container=container_format.description),
    )


def test_attached_documents_are_read_and_other_files_are_counted():
    pdf = bytes(PdfBuilder((120, 96)).add_image(SCANS[0]))
    pages = list(read_pages(create_email([pdf, b"BEGIN:VCARD", create_docx(PNGS[1:])])))
    assert np.array_equal([page.pixels for page in pages], SCANS)
    expected = FileWarning.EMBEDDED_FILES_SKIPPED.create(
        count=1, container=containers.EMAIL.description, advice=containers.EMAIL.extraction_advice
    )
    assert expected in pages[0].warnings


@pytest.mark.parametrize(
    "data",
    [create_docx([]), create_email([]), create_email([create_email([create_email(PNGS)])])],
    ids=["document", "e-mail", "deep nesting"],
)
def test_container_without_scan_is_refused(data):
    with pytest.raises(UnsupportedFormatError):
        list(read_pages(data))


@pytest.mark.parametrize("create_file", [create_docx, create_email, create_portfolio])
def test_truncated_member_is_refused(create_file):
    jpeg = encode_image(SCANS[0], "JPEG")
    with pytest.raises(DamagedFileError):
        list(read_pages(create_file([PNGS[1], jpeg[: len(jpeg) // 2]])))


@pytest.mark.parametrize("create_file", [create_docx, create_email, create_portfolio])
def test_oversized_container_is_refused(create_file, monkeypatch):
    monkeypatch.setattr(containers, "MAX_EMBEDDED_BYTES", 1000)
    with pytest.raises(LimitExceededError):
        list(read_pages(create_file(PNGS)))
