"""The PDF and DOCX writers."""

import io
import subprocess
import sys
import zipfile
from typing import get_args

import docx
import numpy as np
import pypdfium2 as pdfium
import pytest
import typst
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.reports import (
    FAST_OPTIONS,
    extract_docx_text,
    extract_pdf_page_texts,
    list_leaf_blocks,
    record_test_opinion,
    record_test_review,
)
from workbench.core.case.cache.page_images import encode_png
from workbench.core.errors import WorkbenchError
from workbench.core.plots import text_rendering
from workbench.core.report import builder
from workbench.core.report.context import ReportOptions
from workbench.core.report.document_model import (
    Bullets,
    Heading,
    Panel,
    PaperSize,
    Picture,
    Report,
    Signatures,
    Text,
    TextStyle,
    create_table,
)
from workbench.core.report.writers.pdf import render_pdf
from workbench.core.report.writers.word import render_docx

MARKUP = '#panic() *a* _b_ $x^2$ <i>&amp; @ref \\u{41} -- "q" {0} // [c] `d`'


def create_report(*blocks, paper_size=PaperSize.A4):
    return Report("Title", "R-1", "Laboratory", "", None, "DRAFT", paper_size, list(blocks))


def test_both_formats_contain_all_text_and_draft_notice(case):
    record_test_opinion(case, "Probable", "Boris", basis=MARKUP)
    record_test_review(case, remarks="First line\nSecond line")
    report = builder.build_draft(case, FAST_OPTIONS)
    pages, word_text = (
        extract_pdf_page_texts(render_pdf(report)),
        extract_docx_text(render_docx(report)),
    )
    pdf_text = "".join("".join(pages).split()).replace("\x02", "-")
    for block in list_leaf_blocks(report.blocks):
        if not isinstance(block, Picture):
            assert block.text in word_text
            assert "".join(block.text.split())[:40] in pdf_text
    assert MARKUP in " ".join(pages)
    for page_number, page in enumerate(pages, 1):
        assert "DRAFT" in page
        assert f"Report {report.identifier} Page {page_number} of {len(pages)}" in page
    assert f"End of report {report.identifier}" in pages[-1]
    section = docx.Document(io.BytesIO(render_docx(report))).sections[0]
    assert "DRAFT" in section.header.paragraphs[0].text
    assert report.identifier in section.footer.paragraphs[0].text


@pytest.mark.parametrize("style", get_args(TextStyle))
def test_every_text_style_renders_in_every_container(style):
    text = Text("Seen", style)
    report = create_report(
        text, Panel([text, text]), create_table((1,), (), [[text]]), Bullets([text])
    )
    assert "".join(extract_pdf_page_texts(render_pdf(report))).count("Seen") == 5
    assert extract_docx_text(render_docx(report)).count("Seen") == 5


@pytest.mark.parametrize("paper_size", PaperSize)
def test_pictures_are_lossless_on_both_paper_sizes(paper_size):
    pixels = np.random.default_rng(0).integers(0, 256, (90, 140, 3), np.uint8)
    report = create_report(
        Picture.fit_to_size(png := encode_png(pixels), "Noise"), paper_size=paper_size
    )
    data = render_pdf(report)
    assert b"<pdfaid:part>2</pdfaid:part>" in data
    document = pdfium.PdfDocument(data)
    page = document[0]
    assert np.array(page.get_size()) / 72 * 25.4 == pytest.approx(paper_size.size_mm, abs=0.1)
    (image,) = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
    assert bytes(image.get_data(decode_simple=True)) == pixels.tobytes()
    document.close()
    assert zipfile.ZipFile(io.BytesIO(render_docx(report))).read("word/media/image1.png") == png


@pytest.mark.parametrize("is_short", [False, True])
def test_signature_block_shares_page_with_preceding_text(case, is_short):
    record_test_opinion(case, "Probable", "Boris")
    report = builder.build_draft(case, ReportOptions(frozenset(), is_short=is_short))
    signatures_index = next(
        index for index, block in enumerate(report.blocks) if isinstance(block, Signatures)
    )
    closing_blocks = report.blocks[signatures_index - 8 : signatures_index + 1]
    for line_count in range(8, 56, 4):
        pages = extract_pdf_page_texts(
            render_pdf(create_report(Text("\n".join("x" * line_count)), *closing_blocks))
        )
        (signature_page,) = (page for page in pages if "signature and date" in page)
        assert len(signature_page.partition("Signing")[0]) > 400
    paragraphs = docx.Document(io.BytesIO(render_docx(create_report(*closing_blocks)))).paragraphs
    last_paragraph = next(
        paragraph for paragraph in paragraphs if "not for signature" in paragraph.text
    )
    assert last_paragraph.paragraph_format.keep_with_next


def test_long_texts_span_pages_without_loss():
    long_word, multiline_text = "Z" * 20_000, "\n".join("Y" * 300)
    keep_together_blocks = Text("W " * 10_000, keep=True), Signatures([[Text("V")]])
    report = create_report(
        create_table((1, 4), ("A", "B"), [(long_word[:3000], multiline_text)]),
        Panel([Text(long_word)]),
        *keep_together_blocks,
    )
    pages = extract_pdf_page_texts(render_pdf(report))
    assert list(map("".join(pages).count, "ZYW")) == [23_000, 300, 10_000]
    assert "W" in pages[-1] and "V" in pages[-1]


def test_missing_glyph_raises_error(monkeypatch):
    monkeypatch.setattr(
        text_rendering, "load_installed_fonts", lambda: typst.Fonts(include_system_fonts=False)
    )
    assert (
        "Žofie Ωμέγα Жанна"
        in extract_pdf_page_texts(render_pdf(create_report(Text("Žofie Ωμέγα Жанна"))))[0]
    )
    with pytest.raises(WorkbenchError, match="No font on this computer can print “王"):
        render_pdf(create_report(Text("王小明")))


def test_number_after_arabic_name_is_not_reordered():
    if not any(
        "Arabic" in name or name == "DejaVu Sans"
        for name in text_rendering.load_installed_fonts().families()
    ):
        pytest.skip("needs a font with Arabic letters")
    document = pdfium.PdfDocument(render_pdf(create_report(Text("By محمد; 46% of it"))))
    page = document[0].get_textpage()
    text = page.get_text_range()
    left_edges = [page.get_charbox(text.index(substring))[0] for substring in ("ح", "46")]
    assert left_edges == sorted(left_edges)
    document.close()


def test_docx_marks_arabic_name_as_one_rtl_run():
    document = docx.Document(io.BytesIO(render_docx(create_report(Text("By محمد علي (K1)")))))
    runs = [(run.text, bool(run.font.rtl)) for run in document.paragraphs[-1].runs]
    assert runs == [("By ", False), ("محمد علي", True), (" (K1)", False)]


@given(st.text(st.characters(max_codepoint=0x7E) | st.sampled_from("\u202e\ufeff\uffff\ue000\x85")))
def test_arbitrary_text_renders_in_both_formats(text):
    report = create_report(Heading(text, 1), Text(text), create_table((1,), (text,), [(text,)]))
    assert render_pdf(report).startswith(b"%PDF")
    assert not {"\u202e", "\x00"} & set(report.blocks[1].text)
    docx_text = extract_docx_text(render_docx(report))
    assert docx_text.count(report.blocks[1].text) >= 3


def test_builder_does_not_import_matplotlib():
    code = "import sys, workbench.core.report.builder; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
