"""Error rates of the ink comparison on CREMMA, on clean and degraded scans.

python -m tools.benchmarks.inks [--split fit|test] [--pages N]

One pen: two passages of one page. Two pens: passages by two writers with the same declared colour,
from one scanning batch. A degraded page is analysed afresh. Under JPEG both passages are degraded;
under the other conditions one is, and the other comes from the clean page.
"""

import argparse
import csv
import math
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched, combinations, permutations, product

import cv2
import numpy as np

from tools.benchmarks.segmentation import DATA_DIRECTORY
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.features.ink_colors import InkColorMeter
from workbench.core.imaging.color.deconvolution import Separation
from workbench.core.imaging.color.discrimination import (
    CONFIG,
    InkColor,
    compute_distance,
    compute_outlier_distances,
)
from workbench.core.imaging.color.paper import PaperMap
from workbench.core.imaging.color.recipe import Recipe
from workbench.core.io import read_page
from workbench.core.io.scan import Scan
from workbench.core.segmentation.layout import PageLayout
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import Box, Polygon
from workbench.core.utils.parallel import ignore_progress, parallel_map
from workbench.gui.views.inks.adjusted_layer import MAX_TILE_PIXELS

PASSAGES_PER_PAGE = 7
MIN_WORD_AREA_PX = 300
PRESSURE_FACTOR = 0.6


def quantize(levels: Array) -> Pixels:
    return np.rint(255 * levels.clip(0, 1)).astype(np.uint8)


def add_pattern(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Multiply `pixels` by a random tint and wavy coloured lines, as on a cheque."""
    y, x = np.indices(pixels.shape[:2], np.float32)
    is_line = np.sin((y + 6 * np.sin(x / 15)) * 2 * np.pi / rng.uniform(8, 20)) > 0.5
    lines = cv2.GaussianBlur(is_line.astype(np.float32), (0, 0), 0.7)[..., None]
    return quantize(pixels / 255 * (1 - lines * rng.uniform(0, 0.25, 3)) * rng.uniform(0.85, 1, 3))


def compress_as_jpeg(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    _, data = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 50])
    return cv2.imdecode(data, cv2.IMREAD_COLOR_RGB)


CONDITIONS: dict[str, Callable[[Pixels, np.random.Generator], Pixels]] = {
    "clean": lambda pixels, rng: pixels,
    "thinner film": lambda pixels, rng: quantize((pixels / 255) ** PRESSURE_FACTOR),
    "less coverage": lambda pixels, rng: quantize(1 - PRESSURE_FACTOR * (1 - pixels / 255)),
    "pattern": add_pattern,
    "JPEG 50": compress_as_jpeg,
}


@dataclass(frozen=True)
class PageColors:
    row: dict[str, str]
    passages: dict[tuple[str, int], list[InkColor | None]]
    """By condition and words per passage. None where the comparison would refuse the passage."""
    word_colors: list[InkColor]


def list_passages(page_layout: PageLayout, word_count: int) -> list[Polygon]:
    """Return the outlines of a seeded choice of passages of `word_count` words in one line."""
    boxes = [
        Box.union(word.box for word in words)
        for line in page_layout.lines
        for words in batched(
            (word for word in line.words if word.area >= MIN_WORD_AREA_PX), word_count, strict=False
        )
        if len(words) == word_count
    ]
    indices = np.random.default_rng(0).permutation(len(boxes))[:PASSAGES_PER_PAGE]
    return [page_layout.transform.to_original_box(boxes[index]).corners for index in indices]


def measure_page(row: dict[str, str]) -> PageColors:
    clean_scan = read_page((DATA_DIRECTORY / "cremma" / row["file"]).read_bytes(), 0)
    rng, meters = np.random.default_rng(list(row["file"].encode())), {}
    for name, degrade in CONDITIONS.items():
        scan = Scan(degrade(clean_scan.pixels, rng), clean_scan.tagged_dpi)
        meters[name] = InkColorMeter(scan, analyse_page(scan).page_layout)
    passages = {
        (name, word_count): [
            color if color and color.area_px >= CONFIG.min_area_px else None
            for color in map(
                meter.measure_area, list_passages(meters["clean"].page_layout, word_count)
            )
        ]
        for (name, meter), word_count in product(meters.items(), (3, 1))
    }
    return PageColors(row, passages, [word.color for word in meters["clean"].measure_words()])


def iter_pairs(
    pages: Sequence[PageColors], condition: str, word_count: int, pen_color: str | None
) -> Iterator[tuple[InkColor | None, InkColor | None]]:
    """Yield pairs of passages in two pens of `pen_color`, or in one pen if it is None."""
    key_a = (condition if condition.startswith("JPEG") else "clean", word_count)
    key_b = (condition, word_count)
    if pen_color is None:
        for page in pages:
            colors_a, colors_b = page.passages[key_a], page.passages[key_b]
            pair_up = combinations if key_a == key_b else permutations
            yield from ((colors_a[a], colors_b[b]) for a, b in pair_up(range(len(colors_a)), 2))
        return
    for page_a, page_b in list_two_pen_pages(pages, pen_color):
        yield from zip(page_a.passages[key_a], page_b.passages[key_b], strict=False)


def list_two_pen_pages(
    pages: Sequence[PageColors], pen_color: str
) -> list[tuple[PageColors, PageColors]]:
    return [
        (page_a, page_b)
        for page_a, page_b in combinations(pages, 2)
        if page_a.row["colour"] == page_b.row["colour"] == pen_color
        and page_a.row["batch"] == page_b.row["batch"]
        and page_a.row["writer"] != page_b.row["writer"]
    ]


def compute_distances(pairs: Iterator[tuple[InkColor | None, InkColor | None]]) -> Array:
    """Return each pair's distance as the product rounds it, or NaN if it is refused."""
    return np.array([round(compute_distance(a, b), 1) if a and b else np.nan for a, b in pairs])


def print_results(pages: Sequence[PageColors]) -> None:
    print(f"Threshold {CONFIG.threshold}. Rates are among the pairs that were not refused.")
    print("words condition     one pen: pairs refused called two 99th pct | two pens told apart")
    for word_count, condition in product((3, 1), CONDITIONS):
        same, blue, black = (
            compute_distances(iter_pairs(pages, condition, word_count, pen_color))
            for pen_color in (None, "blue", "black")
        )
        rates = [
            f"{np.mean(values[np.isfinite(values)] > CONFIG.threshold):.1%} of "
            f"{np.isfinite(values).sum()}"
            for values in (blue, black, np.concatenate([blue, black]))
        ]
        print(
            f"{word_count:5} {condition:14}{len(same):14}{np.isnan(same).mean():8.1%}"
            f"{np.mean(same[np.isfinite(same)] > CONFIG.threshold):11.2%}"
            f"{np.nanpercentile(same, 99):9.1f} | blue {rates[0]}, black {rates[1]}, all {rates[2]}"
        )


def print_outlier_results(pages: Sequence[PageColors]) -> None:
    """Print how often a word is outlined on its own page, and when added to another pen's page."""
    pages = [page for page in pages if page.word_colors]
    is_outlined = [
        np.greater(compute_outlier_distances(page.word_colors), CONFIG.outlier_threshold)
        for page in pages
    ]
    added_word_distances = [
        compute_outlier_distances(
            [*page_a.word_colors, page_b.word_colors[len(page_b.word_colors) // 2]]
        )[-1]
        for pen_color in ("blue", "black")
        for page_a, page_b in list_two_pen_pages(pages, pen_color)
    ]
    print(
        f"Outlined: {np.concatenate(is_outlined).mean():.2%} of the pages' own words, on "
        f"{sum(map(np.any, is_outlined))} of {len(pages)} pages; "
        f"{np.greater(added_word_distances, CONFIG.outlier_threshold).mean():.0%} of "
        f"{len(added_word_distances)} words added in another pen of the same colour."
    )


def print_separation_time() -> None:
    """Print the CPU time of a redraw of the largest tile that the Inks view renders."""
    side = math.isqrt(MAX_TILE_PIXELS)
    pixels = np.random.default_rng(0).integers(40, 255, (side, side, 3), np.uint8)
    paper = PaperMap.from_pixels(pixels, 2)
    recipe = Recipe(Separation(((0, 0), (1, 1)), ((1.6, 1.2, 0.5), (1.5, 1.3, 0.5)), 2))
    redraw = partial(recipe.apply, pixels, Box(0, 0, side, side), paper)
    durations = timeit.repeat(redraw, timer=time.process_time, repeat=7, number=1)
    print(f"Separating two inks in {side} x {side} pixels: {1000 * np.median(durations):.0f} ms.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("fit", "test"), default="test")
    parser.add_argument("--pages", type=int, help="Use only this many pages.")
    options = parser.parse_args()
    with (DATA_DIRECTORY / "cremma/pages.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == options.split]
    rows = rows[: options.pages]
    pages = list(parallel_map(measure_page, rows, len(rows), ignore_progress))
    print_results(pages)
    print_outlier_results(pages)
    print_separation_time()


if __name__ == "__main__":
    main()
