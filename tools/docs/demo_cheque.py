"""Render the demo's altered cheque, and a slip of requested numerals for each known writer.

python -m tools.docs.demo_cheque [DIRECTORY]

DIRECTORY is searched for fonts, as by `demo_pages`. Writer B fills in the cheque. The payee's last
word is added by Writer E, in another blue.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from tools.docs.demo_pages import (
    BLUE,
    DEMO_DIRECTORY,
    DPI,
    KNOWN_PAGE_COUNTS,
    PAPER_COLOUR,
    WRITER_STYLES,
    compute_ink_opacity,
    load_scaled_font,
    trace_word,
)
from workbench.core.demo import CHEQUE_AMOUNT_BOX, CHEQUE_FILE_NAME

_CHEQUE_SIZE, _SLIP_SIZE = (2100, 860), (1000, 480)
_CHEQUE_PAPER_COLOUR, _PRINT_COLOUR, _SECOND_BLUE = (240, 246, 238), (45, 55, 50), (16, 74, 168)
# Each is (text, x, baseline y), in page pixels.
_LABELS = (
    ("Date", 1400, 150),
    ("Pay", 90, 340),
    ("The sum of", 90, 490),
    ("Amount", 1300, 650),
)
_ORIGINAL_ENTRIES = (
    ("19.03.25", 1560, 144),
    ("The Garden Club", 260, 334),
    ("Twenty eight thousand four hundred and", 400, 484),
    ("seventy five and 96 pence", 130, 634),
    ("28,475.96", 1560, 660),
)
_ADDED_ENTRY = ("Treasurer", 870, 334)
# Each is (left, y, right).
_RULES = ((1520, 156, 2010), (200, 346, 2010), (340, 496, 2010), (90, 646, 1200))
_SLIP_ROWS = ("01234 56789", "28475 96310", "73190 48265")

_Entry = tuple[str, int, int]


def trace_entries(
    entries: tuple[_Entry, ...], writer: str, directory: Path, rng: np.random.Generator
) -> np.ndarray:
    """Return the pen path of `entries` in the style of `writer`."""
    style = WRITER_STYLES[writer]
    font, paths = load_scaled_font(style, directory), []
    for text, left, baseline in entries:
        x = float(left)
        for word in text.split():
            # Figures are traced one by one, as no writer joins them.
            for part in list(word) if word[0].isdigit() else [word]:
                path = trace_word(part, style, font, rng)
                paths.append(path + np.array([x - path[:, 0].min(), baseline + rng.normal(0, 1.5)]))
                x += np.ptp(path[:, 0]) + style.x_height * rng.uniform(0.3, 0.45)
            x += style.x_height * rng.uniform(0.9, 1.3)
    return np.concatenate(paths)


def draw_ink(
    paper: np.ndarray, path: np.ndarray, colour: tuple[int, int, int], rng: np.random.Generator
) -> np.ndarray:
    opacity = compute_ink_opacity(path, (paper.shape[1], paper.shape[0]), rng)
    return paper + opacity * (np.array(colour) - paper)


def render_blank_cheque() -> np.ndarray:
    image = Image.new("RGB", _CHEQUE_SIZE, _CHEQUE_PAPER_COLOUR)
    draw = ImageDraw.Draw(image)
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 40)
    draw.text((90, 150), "SPECIMEN CHEQUE", _PRINT_COLOUR, font.font_variant(size=58), "ls")
    footer = "Synthetic: drawn by a computer, on no bank and no account"
    draw.text((90, 800), footer, _PRINT_COLOUR, font.font_variant(size=30), "ls")
    for text, x, y in _LABELS:
        draw.text((x, y), text, _PRINT_COLOUR, font, "ls")
    for left, y, right in _RULES:
        draw.line((left, y, right, y), _PRINT_COLOUR, 2)
    box = CHEQUE_AMOUNT_BOX.expand(8)
    draw.rectangle((box.x, box.y, box.right, box.bottom), outline=_PRINT_COLOUR, width=2)
    return np.asarray(image, np.float32)


def render_cheque(directory: Path) -> Image.Image:
    rng = np.random.default_rng(0)
    original_path = trace_entries(_ORIGINAL_ENTRIES, "B", directory, rng)
    added_path = trace_entries((_ADDED_ENTRY,), "E", directory, rng)
    pixels = draw_ink(render_blank_cheque(), original_path, BLUE, rng)
    # Not quantized, as a palette would merge the two blues' mixtures with the paper.
    return Image.fromarray(draw_ink(pixels, added_path, _SECOND_BLUE, rng).round().astype(np.uint8))


def render_numerals_slip(writer: str, directory: Path) -> Image.Image:
    rng = np.random.default_rng(ord(writer))
    entries = tuple((text, 110, 140 + 130 * index) for index, text in enumerate(_SLIP_ROWS))
    paper = np.full((*_SLIP_SIZE[::-1], 3), PAPER_COLOUR, np.float32)
    pixels = draw_ink(paper, trace_entries(entries, writer, directory, rng), BLUE, rng)
    return Image.fromarray(pixels.round().astype(np.uint8)).quantize(24, dither=Image.Dither.NONE)


def main() -> None:
    directory = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/fonts")
    images = {CHEQUE_FILE_NAME: render_cheque(directory)}
    rows = [("file", "role", "writer", "kind"), (CHEQUE_FILE_NAME, "questioned", "", "")]
    for writer in KNOWN_PAGE_COUNTS:
        name = f"synthetic-numerals-{writer.lower()}.png"
        images[name] = render_numerals_slip(writer, directory)
        rows.append((name, "known", f"Writer {writer}", "numerals"))
    for name, image in images.items():
        image.save(DEMO_DIRECTORY / name, dpi=(DPI, DPI), optimize=True)
    with (DEMO_DIRECTORY / "cheque.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
