"""Render the demo's synthetic pages into resources/demo.

python -m tools.docs.demo_pages [DIRECTORY]

DIRECTORY is searched for the fonts listed in resources/demo/CREDITS.md (default: /usr/share/fonts).
Each word is skeletonized, randomly warped about once per letter, and redrawn with a pen model.
"""

import csv
import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.morphology import skeletonize

SCRIPT_DIRECTORY = Path(__file__).resolve().parent
DEMO_DIRECTORY = SCRIPT_DIRECTORY.parents[1] / "resources" / "demo"

DPI = 300
WIDTH, HEIGHT = 1748, 1560  # The size of a small notepad sheet.
NOTE_HEIGHT = 874
MARGIN = 120
LINE_PITCH = 142  # 12 mm
# Letters are rendered at this multiple of their size, so that the downsampled pen path is smooth.
SUPERSAMPLING = 3

PAPER_COLOUR = (252, 251, 247)
RULE_COLOUR = (168, 198, 226)
BLUE, BLACK = (24, 40, 122), (28, 28, 34)


@dataclass(frozen=True)
class WriterStyle:
    """Font and distortion parameters of a synthetic writer."""

    font: str
    x_height: float
    """In page pixels."""
    slant: float = 0.0
    """Shear added to the font's slant: pixels to the right per pixel up."""
    stretch: float = 1.0
    jitter: float = 0.07
    """Standard deviation of the letter warp, in x-heights."""


@dataclass(frozen=True)
class DemoPage:
    """Specification of one synthetic page."""

    name: str
    role: str
    writer: str
    is_ruled: bool = False


WRITER_STYLES = {
    "A": WriterStyle("dkg.ttf", 38, slant=0.05, stretch=1.2, jitter=0.06),
    "B": WriterStyle("DancingScript-Regular.otf", 31, slant=0.12, stretch=1.12),
    "C": WriterStyle("Breip.ttf", 32, slant=-0.12),
    "D": WriterStyle("Kristi.ttf", 39, slant=0.1, stretch=1.35, jitter=0.06),
    "E": WriterStyle("Chilanka-Regular.otf", 33, slant=0.22, stretch=0.9, jitter=0.1),
    "F": WriterStyle("Havana-Regular.otf", 34, slant=-0.35, stretch=1.15),
    "G": WriterStyle("KleeOne-Regular.ttf", 32, slant=-0.05, stretch=0.85, jitter=0.11),
    "H": WriterStyle("KaushanScript-Regular.otf", 33, slant=0.2, jitter=0.08),
    "stranger": WriterStyle("Ecolier-court.ttf", 26, slant=0.3, stretch=1.35, jitter=0.08),
}
KNOWN_PAGE_COUNTS = {"A": 3, "B": 3, "C": 2, "D": 2, "E": 2, "F": 2}
# In the order of the paragraphs of demo_texts.txt.
PAGES = [
    *(
        DemoPage(f"writer-{writer.lower()}-{index + 1}", "known", writer)
        for writer, count in KNOWN_PAGE_COUNTS.items()
        for index in range(count)
    ),
    *(
        DemoPage(f"unlabeled-{index + 1}", "unlabeled", writer)
        for index, writer in enumerate("GHGH")
    ),
    DemoPage("questioned-letter", "questioned", "B"),
    DemoPage("questioned-ruled-note", "questioned", "A", is_ruled=True),
    DemoPage("questioned-stranger", "questioned", "stranger"),
]


def load_scaled_font(style: WriterStyle, directory: Path) -> ImageFont.FreeTypeFont:
    path = next(directory.rglob(style.font), None)
    if path is None:
        sys.exit(f"{style.font} is not under {directory}. See resources/demo/CREDITS.md.")
    _, top, _, bottom = ImageFont.truetype(path, 200).getbbox("aemnou")
    return ImageFont.truetype(path, round(200 * SUPERSAMPLING * style.x_height / (bottom - top)))


def generate_smooth_noise(
    rng: np.random.Generator, shape: tuple[int, ...], wavelength: float, sigma: float
) -> np.ndarray:
    """Return smooth noise with standard deviation about `sigma`, correlated over `wavelength`."""
    coarse = rng.normal(0, sigma, [int(side / wavelength) + 2 for side in shape])
    return cv2.resize(coarse.astype(np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC)


def trace_word(
    word: str, style: WriterStyle, font: ImageFont.FreeTypeFont, rng: np.random.Generator
) -> np.ndarray:
    """Return points on the word's strokes, in page pixels from the left end of its baseline."""
    x_height = SUPERSAMPLING * style.x_height
    left, baseline = round(x_height), round(4 * x_height)
    image = Image.new("L", (round(font.getlength(word) + 3 * x_height), round(7 * x_height)))
    ImageDraw.Draw(image).text((left, baseline), word, 255, font, anchor="ls", stroke_width=2)
    skeleton = skeletonize(cv2.GaussianBlur(np.asarray(image), (0, 0), 1.5) > 110)
    rows, columns = np.nonzero(skeleton)
    points = np.stack([columns - left, rows - baseline], axis=1).astype(float)
    for axis in (0, 1):
        displacement = generate_smooth_noise(
            rng, skeleton.shape, 0.9 * x_height, style.jitter * x_height
        )
        points[:, axis] += displacement[rows, columns]
    points *= rng.normal(1, 0.04, 2) * (style.stretch, 1) / SUPERSAMPLING
    points[:, 0] -= points[:, 1] * rng.normal(style.slant, 0.035)
    points[:, 1] += points[:, 0] * rng.normal(0, 0.012)
    return points


def trace_page(
    text: str, page: DemoPage, font: ImageFont.FreeTypeFont, rng: np.random.Generator
) -> np.ndarray:
    """Return the pen path of `text` laid out on the whole page."""
    style = WRITER_STYLES[page.writer]
    drift_scale = 0.3 if page.is_ruled else 1.0
    slope = drift_scale * rng.normal(0, 0.006)
    paths = []
    x, line_index = float(MARGIN), 0
    for word in text.split():
        path = trace_word(word, style, font, rng)
        core_x = path[np.abs(path[:, 1] + style.x_height / 2) < style.x_height, 0]
        if x + np.ptp(core_x) > WIDTH - MARGIN / 1.5:
            x, line_index = MARGIN + rng.normal(0, 10), line_index + 1
            slope += drift_scale * rng.normal(0, 0.003)
        y = compute_baseline_y(line_index) - 4 + slope * x + drift_scale * rng.normal(0, 2.5)
        paths.append(path + np.array([x - core_x.min(), y]))
        x += np.ptp(core_x) + style.x_height * rng.uniform(1.4, 2.0)
    return np.concatenate(paths)


def compute_baseline_y(line_index: int) -> int:
    return MARGIN // 2 + LINE_PITCH * (line_index + 1)


def compute_ink_opacity(
    path: np.ndarray, size: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Return the opacity, shape (height, width, 1), of a ballpoint of varying width and flow."""
    width, height = size
    background = np.ones((SUPERSAMPLING * height, SUPERSAMPLING * width), np.uint8)
    columns, rows = np.round(SUPERSAMPLING * path).astype(int).T
    background[rows, columns] = 0
    distance = cv2.distanceTransform(background, cv2.DIST_L2, 5) / SUPERSAMPLING
    distance = cv2.resize(distance, size, interpolation=cv2.INTER_AREA)
    radius = rng.uniform(2.0, 2.4) + generate_smooth_noise(rng, distance.shape, 22, 0.28)
    flow = (
        0.88
        + generate_smooth_noise(rng, distance.shape, 14, 0.06)
        + generate_smooth_noise(rng, distance.shape, 2, 0.04)
    )
    return (np.clip((radius - distance) / 1.4 + 0.5, 0, 1) * flow.clip(0, 1))[..., None]


def render_page(path: np.ndarray, page: DemoPage, rng: np.random.Generator) -> Image.Image:
    height = NOTE_HEIGHT if page.is_ruled else HEIGHT
    opacity = compute_ink_opacity(path, (WIDTH, height), rng)
    paper = np.full((height, WIDTH, 3), PAPER_COLOUR, np.float32)
    if page.is_ruled:
        for y in range(compute_baseline_y(0), height - 40, LINE_PITCH):
            paper[y : y + 3] = RULE_COLOUR
    pixels = paper + opacity * (np.array(BLUE if page.name[-1] != "2" else BLACK) - paper)
    return Image.fromarray(pixels.round().astype(np.uint8)).quantize(24, dither=Image.Dither.NONE)


def main() -> None:
    directory = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/share/fonts")
    texts = (SCRIPT_DIRECTORY / "demo_texts.txt").read_text(encoding="utf-8").split("\n\n")
    rows = [("file", "role", "writer")]
    for seed, (page, text) in enumerate(zip(PAGES, texts, strict=True)):
        rng = np.random.default_rng(seed)
        path = trace_page(text, page, load_scaled_font(WRITER_STYLES[page.writer], directory), rng)
        name = f"synthetic-{page.name}.png"
        render_page(path, page, rng).save(DEMO_DIRECTORY / name, dpi=(DPI, DPI), optimize=True)
        rows.append((name, page.role, f"Writer {page.writer}" if page.role == "known" else ""))
    with (DEMO_DIRECTORY / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
