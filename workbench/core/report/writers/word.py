"""DOCX writer, for an editable copy of the report."""

import io
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.oxml import OxmlElement, parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Mm, Pt, RGBColor

from workbench.core.report import document_model
from workbench.core.report.document_model import (
    MARGIN_MM,
    RTL_LETTER_PATTERN,
    Picture,
    Report,
    Text,
)

_ACCENT_COLOUR, _MUTED_COLOUR, _CAUTION_COLOUR, _RULE_COLOUR, _BLACK = (
    "1F3F66",
    "505A66",
    "8A3B00",
    "C3C9D1",
    "000000",
)
_FONT = "Times New Roman"
# Paragraph styles: (font size in pt, colour, bold, space before in pt, space after in pt).
_STYLES = {
    "Normal": (10.5, _BLACK, False, 0, 5),
    "Title": (19, _ACCENT_COLOUR, True, 10, 6),
    "Heading 1": (14, _ACCENT_COLOUR, True, 16, 6),
    "Heading 2": (11, _ACCENT_COLOUR, True, 10, 4),
    "Caption": (9, _MUTED_COLOUR, False, 0, 6),
    "Header": (8.5, _CAUTION_COLOUR, True, 0, 0),
    "Footer": (8.5, _MUTED_COLOUR, False, 0, 0),
    "Laboratory": (13, _ACCENT_COLOUR, True, 0, 2),
    "Table Text": (9.5, _BLACK, False, 1.5, 1.5),
    "Table Heading": (9.5, _ACCENT_COLOUR, True, 2, 2),
    "Signature": (10.5, _BLACK, False, 2, 0),
    "Panel": (10.5, _BLACK, False, 2, 2),
}
# Word needs right-to-left runs to be flagged explicitly, including the spaces inside them.
_RTL_RUN_PATTERN = re.compile(
    rf"({RTL_LETTER_PATTERN}(?:[ \d\u200c\u200d-]*{RTL_LETTER_PATTERN})*)"
)
# A longer table row may be split across pages.
_MAX_UNSPLIT_ROW_CHARS = 600
# A 0.5 pt border. Without it, adjacent crops look like one line of writing.
_PICTURE_BORDER_XML = (
    f'<a:ln {nsdecls("a")} w="6350"><a:solidFill><a:srgbClr '
    f'val="{_RULE_COLOUR}"/></a:solidFill></a:ln>'
)
# Word rejects longer document properties.
_MAX_PROPERTY_CHARS = 255


def render_docx(report: Report) -> bytes:
    """Return `report` as the bytes of a DOCX file."""
    writer = _DocxWriter(report)
    for block in report.blocks:
        writer.write_block(block)
    buffer = io.BytesIO()
    writer.document.save(buffer)
    return buffer.getvalue()


class _DocxWriter:
    def __init__(self, report: Report) -> None:
        self.report, self.document = report, docx.Document()
        self.text_width_mm = report.paper.size_mm[0] - 2 * MARGIN_MM
        self.style_ids = {
            name: _define_style(self.document, name, *style_values)
            for name, style_values in _STYLES.items()
        }
        self.style_ids["List Bullet"] = self.document.styles["List Bullet"].style_id
        properties = self.document.core_properties
        properties.title = f"{report.title} {report.identifier}"[:_MAX_PROPERTY_CHARS]
        properties.author, properties.comments = report.laboratory[:_MAX_PROPERTY_CHARS], ""
        properties.created = properties.modified = datetime.now(UTC)
        self._configure_pages()
        self._write_letterhead()

    def write_block(self, block: document_model.Block) -> None:
        section_properties = self.document.element.body.sectPr
        previous_element = section_properties.getprevious()
        self._write_content(block)
        for element in previous_element.itersiblings() if block.keep else ():
            for paragraph in element.iter(qn("w:p")):
                paragraph.get_or_add_pPr().keepNext_val = True

    def _write_content(self, block: document_model.Block) -> None:
        match block:
            case Text() | Picture():
                self._write_parts(self.document, [block], "Normal")
            case document_model.Heading():
                heading = self._add_paragraph(
                    self.document, Text(block.text), f"Heading {block.level}"
                )
                heading.paragraph_format.page_break_before = block.new_page
            case document_model.Bullets():
                self._write_parts(self.document, block.items, "List Bullet")
            case document_model.Table():
                self._write_table(block)
            case document_model.Panel():
                (cell,) = self._add_row(self._add_table([1]), [block.parts], "Panel")
                _set_cell_border(
                    cell, "left", _CAUTION_COLOUR if block.caution else _ACCENT_COLOUR, 16
                )
                _set_cell_fill(cell, "FCF2E3" if block.caution else "F0F3F8")
                self._add_spacer(6)
            case document_model.Signatures():
                self._write_signatures(block)
            case document_model.Overview():
                titles = " · ".join(name.replace(" ", "\xa0") for name, _ in block.entries)
                self._write_content(Text(f"Contents: {titles}", "quiet"))

    def _configure_pages(self) -> None:
        section = self.document.sections[0]
        section.page_width, section.page_height = map(Mm, self.report.paper.size_mm)
        section.left_margin = section.right_margin = Mm(MARGIN_MM)
        section.top_margin = section.bottom_margin = Mm(MARGIN_MM)
        (header,), (footer,) = section.header.paragraphs, section.footer.paragraphs
        header.text, header.alignment = self.report.mark, WD_ALIGN_PARAGRAPH.CENTER
        tab_stops = self.document.styles["Footer"].paragraph_format.tab_stops
        tab_stops.clear_all()
        tab_stops.add_tab_stop(Mm(self.text_width_mm), WD_TAB_ALIGNMENT.RIGHT)
        for text, field in (
            (f"{self.report.footer_label} {self.report.identifier}\tPage ", "PAGE"),
            (" of ", "NUMPAGES"),
        ):
            footer.add_run(text)
            _append_element(footer._p, "fldSimple", instr=field).append(footer.add_run("1")._r)

    def _write_letterhead(self) -> None:
        report = self.report
        name_cell, logo_cell = self._add_row(
            self._add_table([2.3, 1]),
            [[Text(report.laboratory)], [report.logo] if report.logo else []],
            "Laboratory",
        )
        if report.address:
            self._add_paragraph(name_cell, Text(report.address), "Caption")
        logo_cell.paragraphs[0].alignment = WD_ALIGN_PARAGRAPH.RIGHT
        for cell in name_cell, logo_cell:
            _set_cell_border(cell, "bottom", _ACCENT_COLOUR, 8)
        self._add_paragraph(self.document, Text(report.title), "Title")

    def _write_table(self, block: document_model.Table) -> None:
        table = self._add_table(block.shares)
        if block.headings:
            for cell in self._add_row(
                table, [[heading] for heading in block.headings], "Table Heading"
            ):
                _set_cell_fill(cell, "E9EDF3")
            _append_element(table.rows[0]._tr.get_or_add_trPr(), "tblHeader")
        for row in block.rows:
            for cell in self._add_row(table, row, "Table Text"):
                if block.whole and row is not block.rows[-1]:
                    cell.paragraphs[0].paragraph_format.keep_with_next = True
                if block.ruled:
                    _set_cell_border(cell, "bottom", _RULE_COLOUR, 4)
        self._add_spacer(6)

    def _write_signatures(self, block: document_model.Signatures) -> None:
        for pair in (block.signers[index : index + 2] for index in range(0, len(block.signers), 2)):
            self._add_spacer(48).keep_with_next = True
            cells = self._add_row(self._add_table([6, 1, 6]), [pair[0], [], *pair[1:]], "Signature")
            for cell in cells[::2][: len(pair)]:
                _set_cell_border(cell, "top", _BLACK, 6)
        self._add_spacer(6)

    def _add_table(self, column_weights: Sequence[float]) -> Any:
        table = self.document.add_table(0, len(column_weights))
        table.autofit = False
        for column, weight in zip(table.columns, column_weights, strict=True):
            column.width = Mm(self.text_width_mm * weight / sum(column_weights))
        return table

    def _add_row(
        self, table: Any, cell_contents: Sequence[Sequence[Text | Picture]], style: str
    ) -> Any:
        row = table.add_row()
        texts = (part.text for parts in cell_contents for part in parts if isinstance(part, Text))
        if sum(map(len, texts)) < _MAX_UNSPLIT_ROW_CHARS:
            _append_element(row._tr.get_or_add_trPr(), "cantSplit")
        cells = row.cells
        for cell, parts in zip(cells, cell_contents, strict=False):
            cell._tc.clear_content()
            self._write_parts(cell, parts or [Text("")], style)
        return cells

    def _write_parts(self, container: Any, parts: Sequence[Text | Picture], style: str) -> None:
        for part in parts:
            if isinstance(part, Text):
                self._add_paragraph(container, part, style)
                continue
            paragraph = self._add_paragraph(container, Text(""), style)
            size = Mm(part.width_mm), Mm(part.height_mm)
            shape = paragraph.add_run().add_picture(io.BytesIO(part.png), *size)
            shape._inline.docPr.set("descr", part.description)
            shape._inline.attrib.update(dict.fromkeys(("distL", "distR", "distT", "distB"), "0"))
            if part.framed:
                shape._inline.graphic.graphicData.pic.spPr.append(parse_xml(_PICTURE_BORDER_XML))
            if part.caption:
                paragraph.paragraph_format.keep_with_next = container is self.document
                self._add_paragraph(container, Text(part.caption), "Caption")

    def _add_paragraph(self, container: Any, text: Text, style: str) -> Any:
        paragraph = container.add_paragraph()
        # Assign the style by id: a lookup by name would dominate the run time.
        paragraph._p.style = self.style_ids["List Bullet" if text.look == "item" else style]
        if text.look == "end":
            paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        for index, run_text in enumerate(_RTL_RUN_PATTERN.split(text.text)):
            if not run_text:
                continue
            font = paragraph.add_run(run_text).font
            if index % 2:
                font.rtl = True
            if text.look in ("strong", "caution", "end"):
                font.bold = font.cs_bold = True
            if text.look in ("quiet", "caution"):
                font.color.rgb = RGBColor.from_string(
                    _MUTED_COLOUR if text.look == "quiet" else _CAUTION_COLOUR
                )
            if text.look == "lead":
                font.size = Pt(12)
            if text.look == "hash":
                font.name, font.size = "Courier New", Pt(7.5)
        return paragraph

    def _add_spacer(self, height_pt: float) -> Any:
        """Add an empty paragraph, without which Word merges consecutive tables."""
        spacing = self.document.add_paragraph().paragraph_format
        spacing.line_spacing, spacing.space_after = Pt(height_pt), Pt(0)
        return spacing


def _define_style(
    document: Any,
    name: str,
    size_pt: float,
    colour: str,
    is_bold: bool,
    space_before_pt: float,
    space_after_pt: float,
) -> str:
    """Define a paragraph style, and return its id."""
    styles = document.styles
    style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
    # Remove the template's theme fonts and borders, which would override these settings.
    for element in style.element.xpath("w:rPr | w:pPr/w:pBdr"):
        element.getparent().remove(element)
    style.font.name, style.font.size, style.font.bold = _FONT, Pt(size_pt), is_bold
    style.font.color.rgb = RGBColor.from_string(colour)
    spacing = style.paragraph_format
    spacing.space_before, spacing.space_after, spacing.line_spacing = (
        Pt(space_before_pt),
        Pt(space_after_pt),
        1.0,
    )
    spacing.keep_with_next = name.startswith("Heading") or name == "Table Heading"
    return style.style_id


def _append_element(parent: Any, tag: str, **attributes: str) -> Any:
    element = OxmlElement(
        f"w:{tag}", {qn(f"w:{name}"): value for name, value in attributes.items()}
    )
    parent.append(element)
    return element


def _set_cell_border(cell: Any, side: str, colour: str, width_eighth_pt: int) -> None:
    borders = _append_element(cell._tc.get_or_add_tcPr(), "tcBorders")
    _append_element(borders, side, val="single", sz=str(width_eighth_pt), color=colour)


def _set_cell_fill(cell: Any, colour: str) -> None:
    _append_element(cell._tc.get_or_add_tcPr(), "shd", val="clear", fill=colour)
