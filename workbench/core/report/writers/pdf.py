"""PDF/A writer, which compiles the report in memory with Typst."""

import base64
import json
import re
from typing import Any

import msgspec

from workbench.core.plots.text_rendering import clear_typst_cache, compile_pdf_a
from workbench.core.report.document_model import MARGIN_MM, RTL_LETTER_PATTERN, Report
from workbench.core.utils.resources import get_resource_path

_SVG_TEMPLATE = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width_mm} {height_mm}"><image '
    'width="{width_mm}" height="{height_mm}" href="data:image/png;base64,{data}"/></svg>'
)
# The bidirectional algorithm would merge a number into a preceding Arabic or Hebrew name and swap
# their order. A left-to-right mark is inserted at this boundary to end the name.
_RTL_NUMBER_BOUNDARY = re.compile(rf"(?<={RTL_LETTER_PATTERN})(?=[,;:] \d)")


def render_pdf(report: Report) -> bytes:
    """Return `report` as the bytes of a PDF/A file."""
    width, height = report.paper.size_mm
    files = {"main.typ": get_resource_path("report.typ").read_bytes()}
    report_data = extract_pictures(msgspec.to_builtins(report, builtin_types=(bytes,)), files)
    page_geometry = {"width": width, "height": height, "margin": MARGIN_MM}
    report_json = json.dumps(report_data | page_geometry, ensure_ascii=False)
    files["report.json"] = _RTL_NUMBER_BOUNDARY.sub("\u200e", report_json).encode()
    pdf = compile_pdf_a(files)
    clear_typst_cache()
    return pdf


def extract_pictures(node: Any, files: dict[str, bytes]) -> Any:
    """Move each picture in `node` to `files`, and return `node` with file names instead.

    Typst accepts only text files from memory, so each PNG is embedded in an SVG.
    """
    if isinstance(node, list | tuple):
        return [extract_pictures(child, files) for child in node]
    if not isinstance(node, dict):
        return node
    if "png" not in node:
        return {name: extract_pictures(value, files) for name, value in node.items()}
    name = f"{len(files)}.svg"
    files[name] = _SVG_TEMPLATE.format(
        data=base64.b64encode(node.pop("png")).decode(), **node
    ).encode()
    return node | {"file": name}
