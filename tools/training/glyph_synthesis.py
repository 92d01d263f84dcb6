"""Synthesis of random words from a real writer's glyphs, segmented by the text recogniser.

Cursive Cyrillic mostly uses shapes that also occur in Latin, at different frequencies. A page can
therefore be resynthesised as either script, with no other difference between the two.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.core.htr import recognizer
from workbench.core.htr.line_strips import normalize_lines
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array, Mask

# In working pixels.
LINE_WIDTH_PX, LINE_HEIGHT_PX, MARGIN_PX, WORD_GAP_PX = 1900, 260, 150, 45
MIN_LETTER_CONFIDENCE = 0.5
# A writer whose glyphs cover a smaller fraction of an alphabet is skipped for it.
MIN_ALPHABET_COVERAGE = 0.7


@dataclass(frozen=True, eq=False)
class Glyph:
    """Ink of one letter, with its horizontal advance in pixels."""

    points: Array
    """(n, 2) ink coordinates (x, y), relative to where its left boundary crosses the midline."""
    advance: int


def extract_glyphs(page_layout: PageLayout) -> dict[str, list[Glyph]]:
    """Return the glyphs of `page_layout` recognised with sufficient confidence, by letter."""
    glyphs = defaultdict(list)
    recognized_lines = recognizer.recognize_text(page_layout).lines
    for line, words, strip in zip(
        page_layout.lines, recognized_lines, normalize_lines(page_layout.lines), strict=True
    ):
        points = np.argwhere(line.ink)[:, ::-1] + (line.box.x, line.box.y)
        for letter in (letter for word in words for letter in word.letters):
            deslanted_x = points @ (1, letter.shear)
            glyph_points = points[(deslanted_x >= letter.left) & (deslanted_x < letter.right)]
            if letter.confidence >= MIN_LETTER_CONFIDENCE and len(glyph_points):
                midline_y = np.interp(glyph_points[:, 0].mean(), *strip.centre_points.T)
                origin = np.round([letter.left - letter.shear * midline_y, midline_y]).astype(int)
                glyphs[letter.character].append(
                    Glyph(glyph_points - origin, int(letter.right - letter.left))
                )
    return glyphs


def synthesize_lines(
    glyphs: dict[str, list[Glyph]], alphabet: str, line_count: int, rng: np.random.Generator
) -> Iterator[Mask]:
    """Yield `line_count` lines of random words, or none if `glyphs` covers too little of
    `alphabet`.
    """
    available_letters = [letter for letter in alphabet if letter in glyphs]
    for _ in range(
        line_count if len(available_letters) >= MIN_ALPHABET_COVERAGE * len(alphabet) else 0
    ):
        ink, x = np.zeros((LINE_HEIGHT_PX, LINE_WIDTH_PX), bool), MARGIN_PX
        while x < LINE_WIDTH_PX - 4 * MARGIN_PX:
            for letter in rng.choice(available_letters, rng.integers(2, 9)):
                glyph = glyphs[letter][rng.integers(len(glyphs[letter]))]
                points = glyph.points + np.array([x, LINE_HEIGHT_PX // 2])
                columns, rows = points.clip(0, (LINE_WIDTH_PX - 1, LINE_HEIGHT_PX - 1)).T
                ink[rows, columns] = True
                x += glyph.advance
            x += WORD_GAP_PX
        yield ink
