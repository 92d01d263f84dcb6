"""Text rasterization with Typst, which provides shaping and font fallback for all scripts."""

import ctypes
import json
import platform
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
import typst

from workbench.core.errors import WorkbenchError
from workbench.core.utils.arrays import Pixels

# Renders one page per text, at 1 pt per pixel. Strings are never parsed as markup.
_TYPST_TEMPLATE = rb"""
#set page(width: auto, height: auto, margin: 0pt, fill: white)
#set text(top-edge: 0.95em, bottom-edge: -0.3em, ligatures: false, hyphenate: false)
#set par(leading: 0em)
#for spec in json(bytes(sys.inputs.texts)) {
  set text(spec.size * 1pt, weight: if spec.bold { "bold" } else { "regular" })
  // A word that is wider than a line is broken, and not clipped.
  show regex("[\p{Latin}\p{Greek}\p{Cyrillic}\d[:punct:]]{6,}"): it => context {
    let is-too-wide = measure(it).width > spec.width * 1pt
    if is-too-wide { it.text.clusters().join(sym.zws) } else { it }
  }
  page(context box(width: calc.min(measure(spec.text).width + 2pt, spec.width * 1pt), spec.text))
}
"""


@dataclass(frozen=True)
class TextSpec:
    """A text to rasterize; `_TYPST_TEMPLATE` reads the fields by name."""

    text: str
    size: int
    width: int
    """Maximum line width, in pixels like `size`. Longer text is wrapped."""
    bold: bool = False


@cache
def load_installed_fonts() -> typst.Fonts:
    return typst.Fonts()


def compile_pdf_a(source: Any, inputs: dict[str, str] | None = None) -> bytes:
    """Compile Typst `source` to PDF/A-2u.

    `source` is the bytes of one file, or a mapping from file name to bytes. Raises `WorkbenchError`
    if compilation fails or no installed font covers a character.
    """
    try:
        return typst.compile(
            source, font_paths=load_installed_fonts(), sys_inputs=inputs or {}, pdf_standards="a-2u"
        )
    except typst.TypstError as error:
        if missing_glyph_match := re.search(
            r'the text `"(.+?)"` could not be displayed', error.message
        ):
            raise WorkbenchError(
                f"No font on this computer can print “{missing_glyph_match[1]}”. Install a font "
                f"for that "
                "script, such as one of the Noto fonts, and start the program again."
            ) from error
        raise WorkbenchError(f"The text could not be set: {error.message}") from error


def clear_typst_cache() -> None:
    """Release Typst's memoization cache, which is large after a long report.

    Typst evicts an entry after ten compilations that do not use it, and has no API to clear it.
    """
    for _ in range(11):
        typst.compile(b"", font_paths=load_installed_fonts())
    if platform.libc_ver()[0] == "glibc":
        # glibc would retain the freed memory for this thread only, and the GUI has several threads.
        ctypes.CDLL(None).malloc_trim(0)


def render_texts(
    specs: Iterable[TextSpec], *, require_glyphs: bool = True
) -> dict[TextSpec, Pixels]:
    """Rasterize each of `specs` to an RGB image, black on white.

    A character that no font covers raises `WorkbenchError`, or is drawn as an empty box if
    `require_glyphs` is False.
    """
    unique_specs = list(dict.fromkeys(specs))
    inputs = {"texts": json.dumps([asdict(spec) for spec in unique_specs])}
    if require_glyphs:
        # Typst reports a missing glyph only in PDF/A output.
        compile_pdf_a(_TYPST_TEMPLATE, inputs)
    pages = typst.compile(
        _TYPST_TEMPLATE, font_paths=load_installed_fonts(), sys_inputs=inputs, format="png", ppi=72
    )
    return {
        spec: cv2.imdecode(np.frombuffer(page, np.uint8), cv2.IMREAD_COLOR)
        for spec, page in zip(
            unique_specs, pages if isinstance(pages, list) else [pages], strict=True
        )
    }
