"""Glyph sets from handwriting fonts. `package.json` lists the fonts and their versions."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.morphology import skeletonize

from tools.training.ink.fonts import ALPHABETS, generate_word
from tools.training.reader.glyphs import GlyphSet
from workbench.core.htr.charset import CHARACTERS
from workbench.core.htr.line_strips import SUPERSAMPLING, normalize_lines
from workbench.core.segmentation.layout import Line, Word
from workbench.core.utils.geometry import Box

_FONT_SIZE = 80
_SAMPLE_LINES = (
    "the  quick  brown  foxes  jump  over  lazy  dogs  and  then  invite  five  wizards  for  tea",
    "which  of  these  men  was  going  to  enjoy  equal  reports  on  black  marks  by  experts",
)
_ACCENTED_LINE = "café  für  schön"
_ISOLATED_CHARACTERS = "    ".join(CHARACTERS[CHARACTERS.index("A") :])
_NON_LATIN_LINE_COUNT, _NON_LATIN_WORDS_PER_LINE = 6, 12


def load_font_glyph_sets(
    directory: Path, rng: np.random.Generator
) -> tuple[list[GlyphSet], list[GlyphSet]]:
    """Return the Latin and the non-Latin glyph sets; `directory` is the npm install prefix."""
    latin, non_latin = [], []
    for package in sorted((directory / "node_modules" / "@fontsource").iterdir()):
        for script in ALPHABETS:
            path = package / "files" / f"{package.name}-{script}-400-normal.woff"
            if not path.exists() or (script == "latin" and package.name.startswith("noto")):
                continue
            font = ImageFont.truetype(path, _FONT_SIZE)
            if script == "latin":
                latin.append(
                    _build_glyph_set(font, [*_SAMPLE_LINES, _ACCENTED_LINE], _ISOLATED_CHARACTERS)
                )
            else:
                lines = [
                    "   ".join(
                        generate_word(rng, script, False) for _ in range(_NON_LATIN_WORDS_PER_LINE)
                    )
                    for _ in range(_NON_LATIN_LINE_COUNT)
                ]
                # Cyrillic is the most similar to Latin, so it is oversampled.
                non_latin += [_build_glyph_set(font, lines)] * (3 if script == "cyrillic" else 1)
    return latin, non_latin


def _build_glyph_set(
    font: ImageFont.FreeTypeFont, lines: list[str], isolated_characters: str = ""
) -> GlyphSet:
    """Render `lines` and cut them into glyphs; non-Latin words are kept whole."""
    glyph_set = GlyphSet(is_latin=bool(isolated_characters))
    # Isolated characters follow running words, which determine the line's scale and centre.
    texts = [
        *lines,
        *(
            f"{_SAMPLE_LINES[0]}    {part}"
            for part in re.findall(r"\S.{0,64}", isolated_characters)
        ),
    ]
    for text, strip in zip(
        texts, normalize_lines([_render_line(font, text) for text in texts]), strict=True
    ):
        centre_y = float(np.median(strip.centre_points[:, 1]))
        for word, offsets in _locate_words(font, text):
            boundaries = SUPERSAMPLING * strip.deslanted_x_to_columns(
                offsets + _FONT_SIZE + strip.shear * centre_y
            )
            if not glyph_set.is_latin:
                glyph_set.add_word(strip.supersampled, "_", boundaries[[0, -1]])
            elif text in lines or offsets[0] > font.getlength(_SAMPLE_LINES[0]):
                glyph_set.add_word(strip.supersampled, word, boundaries)
    return glyph_set


def _locate_words(font: ImageFont.FreeTypeFont, text: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each word without accents, and the x offsets of its letter boundaries."""
    for match in re.finditer(r"\S+", text):
        word = match.group()
        end = font.getlength(text[: match.end()])
        offsets = np.array([end - font.getlength(word[index:]) for index in range(len(word) + 1)])
        yield "".join(unicodedata.normalize("NFD", letter)[0] for letter in word), offsets


def _render_line(font: ImageFont.FreeTypeFont, text: str) -> Line:
    image = Image.new("L", (int(font.getlength(text)) + 2 * _FONT_SIZE, 3 * _FONT_SIZE))
    ImageDraw.Draw(image).text((_FONT_SIZE, 1.8 * _FONT_SIZE), text, 255, font, "ls")
    x, y, width, height = cv2.boundingRect(np.asarray(image))
    skeleton = skeletonize(np.asarray(image)[y : y + height, x : x + width] > 50)
    ink = cv2.dilate(skeleton.view(np.uint8), np.ones((2, 2)))
    return Line((Word(Box(x, y, width, height), ink.view(bool)),))
