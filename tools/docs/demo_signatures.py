"""Generate synthetic signatures, and render the demo's specimen sheet and signed receipt.

python -m tools.docs.demo_signatures

A writer is a seeded sequence of spline control points. Each signature perturbs them slightly; a
simulation perturbs them more and adds tremor.
"""

import csv
from pathlib import Path

import cv2
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from scipy.interpolate import CubicSpline

from workbench.core.utils.arrays import Array, Pixels

DEMO_DIRECTORY = Path(__file__).resolve().parents[2] / "resources" / "demo"
WIDTH, HEIGHT = 800, 300
# At 300 dpi.
_X_HEIGHT_PX = 42
_PAPER_COLOUR, _INK_COLOUR = np.array([252, 251, 247]), np.array([24, 40, 122])
_DEMO_WRITER_SEED = 3
# Control points of each letter, in x-heights: x from its start, y upwards from the baseline.
_LOWERCASE_SHAPES = (
    ((0.5, 1), (0.55, 0)),
    ((0.8, 0.75), (0.5, 1), (0.3, 0.4), (0.7, 0)),
    ((0.9, 1.9), (0.6, 2.4), (0.35, 1), (0.7, 0)),
    ((0.8, 1), (0.2, 0.5), (0.45, 0), (0.9, 0.85), (1.0, 0)),
    ((0.6, 1), (0.7, -1.2), (0.2, -1.5), (0.3, -0.6), (0.9, 0.1)),
    ((0.35, 0.95), (0.6, 0.1), (1.0, 0.9), (1.2, 0)),
)
_UPPERCASE_SHAPES = (
    ((0.2, 0.2), (1.6, 2.6), (1.0, 3.0), (0.8, 2.0), (1.5, 0.6), (0.7, 0), (0.3, 0.7), (1.9, 0.3)),
    ((0.9, 2.7), (0.5, 0), (0.4, 1.6), (1.6, 2.9), (1.9, 2.0), (0.8, 1.3), (1.9, 0)),
    ((0, 0), (0.8, 2.8), (1.1, 0.6), (1.9, 2.6), (2.1, 0)),
)


def _generate_control_points(writer_seed: int, word_lengths: tuple[int, ...]) -> list[Array]:
    """Return the control points of each word, as complex numbers in x-heights."""
    rng, words, left = np.random.default_rng(writer_seed), [], 0.0
    for letter_count in word_lengths:
        points = []
        shapes = [
            _LOWERCASE_SHAPES[index]
            for index in rng.integers(len(_LOWERCASE_SHAPES), size=letter_count)
        ]
        for shape in (_UPPERCASE_SHAPES[rng.integers(len(_UPPERCASE_SHAPES))], *shapes):
            points += [
                complex(left + x, -y) + 0.08 * complex(*rng.normal(size=2)) for x, y in shape
            ]
            left += shape[-1][0] + 0.15
        words.append(np.array([*points, complex(left + 0.6, -0.5)]))
        left += 1.1
    return words


def generate_signature(
    writer_seed: int, index: int, *, simulated: bool = False, word_lengths: tuple[int, ...] = (3, 5)
) -> Pixels:
    """Return signature `index` of a writer as a greyscale image at 300 dpi.

    `word_lengths` gives the number of lowercase letters per word.
    """
    rng = np.random.default_rng([writer_seed, index, simulated])
    image = np.zeros((3 * HEIGHT, 3 * WIDTH), np.uint8)
    slant = rng.normal(0.05 if simulated else 0.3, 0.03)
    scale_rotation = _X_HEIGHT_PX * rng.normal(1, 0.03) * np.exp(1j * rng.normal(-0.04, 0.015))
    for word in _generate_control_points(writer_seed, word_lengths):
        noise = rng.normal(size=(2, len(word), 2)) @ np.array([1, 1j])
        points = word + (0.23 if simulated else 0.1) * noise[0] + 0.03 * noise[1].real.cumsum()
        path = CubicSpline(range(len(word)), points)(np.arange(0, len(word) - 1, 0.02))
        tremor = np.convolve(rng.normal(size=(len(path), 2)) @ [1, 1j], np.hanning(11), "same")
        path = (path - slant * path.imag + 0.012 * simulated * tremor) * scale_rotation + 50 + 190j
        vertices = (3 * np.column_stack([path.real, path.imag])).astype(np.int32)
        cv2.polylines(image, [vertices], False, 255, 13)
    ink = cv2.resize(image, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA)
    return 255 - cv2.GaussianBlur(ink, (0, 0), 0.6)


def compose_signature_sheet(signatures: list[Pixels]) -> Pixels:
    """Arrange an even number of `signatures` in two columns."""
    rows = (np.hstack(signatures[index : index + 2]) for index in range(0, len(signatures), 2))
    return np.pad(np.vstack(list(rows)), 60, constant_values=255)


def _colourize(grey: Pixels) -> Image.Image:
    opacity = 0.9 * (1 - grey[..., None] / 255)
    return Image.fromarray(
        (_PAPER_COLOUR + opacity * (_INK_COLOUR - _PAPER_COLOUR)).astype(np.uint8)
    )


def _render_receipt(signature_image: Pixels) -> Image.Image:
    page = _colourize(np.pad(signature_image, ((420, 150), (760, 188)), constant_values=255))
    font = ImageFont.truetype(font_manager.findfont("DejaVu Serif"), 44)
    text = (
        "RECEIPT (synthetic)\n\nI have received the sum of 4,800 in full settlement\nof the loan."
    )
    draw = ImageDraw.Draw(page)
    draw.multiline_text((120, 110), text, (30, 30, 30), font, spacing=18)
    draw.text((540, 650), "Signed", (30, 30, 30), font)
    draw.line((730, 700, 1620, 700), (30, 30, 30), 3)
    return page


def main() -> None:
    known = compose_signature_sheet(
        [generate_signature(_DEMO_WRITER_SEED, index) for index in range(10)]
    )
    pages = {
        "synthetic-signatures-known.png": _colourize(known),
        "synthetic-signature-questioned.png": _render_receipt(
            generate_signature(_DEMO_WRITER_SEED, 0, simulated=True)
        ),
    }
    for name, page in pages.items():
        page.quantize(24, dither=Image.Dither.NONE).save(
            DEMO_DIRECTORY / name, dpi=(300, 300), optimize=True
        )
    specimens_name, receipt_name = pages
    boxes = [
        (60 + index % 2 * WIDTH, 60 + index // 2 * HEIGHT, WIDTH, HEIGHT) for index in range(10)
    ]
    with (DEMO_DIRECTORY / "signatures.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [
                ("file", "role", "writer", "kind", "x", "y", "width", "height"),
                *((specimens_name, "known", "Writer B", "signature", *box) for box in boxes),
                (receipt_name, "questioned", "", "signature", "", "", "", ""),
            ]
        )


if __name__ == "__main__":
    main()
