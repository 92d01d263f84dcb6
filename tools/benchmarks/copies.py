"""Detection rate of pasted notes and copied pages, and false warnings on genuine pairs.

python -m tools.benchmarks.copies [--split test] [--count 40]
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

import cv2
import numpy as np

from tools.benchmarks import conditions
from tools.benchmarks.quality_checks import print_rate
from tools.benchmarks.segmentation import DATA_DIRECTORY
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.embedding.samples import EncodedSample
from workbench.core.io import read_page
from workbench.core.io.manifest import read_manifest
from workbench.core.io.scan import Scan
from workbench.core.quality.copies.exclusion import exclude_copied_ink
from workbench.core.quality.copies.search import find_copies
from workbench.core.utils.geometry import Box

NOTE_DATA_SETS = "sittings", "iam", "cremma"
DATA_SETS = *NOTE_DATA_SETS, "icdar2013"
MIN_SOURCE_WORD_COUNT, MAX_PAGES_PER_GROUP = 25, 3


def assemble_note(pixels, boxes, rng):
    """Paste the `boxes` of the greyscale page `pixels` in lines, each rescaled and rotated."""
    background = int(np.median(pixels[::4, ::4]))
    note_scale, tiles = np.exp(rng.uniform(np.log(0.7), np.log(1.4))), []
    for box in boxes:
        crop = pixels[max(box.y - 3, 0) : box.bottom + 3, max(box.x - 3, 0) : box.right + 3]
        height, width = crop.shape
        scale, degrees = note_scale * rng.uniform(0.85, 1.15), rng.uniform(-8, 8)
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, scale)
        size = (np.abs(matrix[:, :2]) @ (width, height)).astype(int) + 1
        matrix[:, 2] += (size - (width, height)) / 2
        tiles.append(cv2.warpAffine(crop, matrix, size, borderValue=background))
    rows = [tiles[start : start + 5] for start in range(0, len(tiles), 5)]
    gap, pitch = int(40 * note_scale), max(len(tile) for tile in tiles) + 30
    width = max(sum(tile.shape[1] + gap for tile in row) for row in rows)
    note = np.full((pitch * len(rows) + 120, width + 120), background, np.uint8)
    for row_index, row in enumerate(rows):
        x = 60
        for tile in row:
            y = 60 + pitch * row_index + (pitch - len(tile)) // 2
            note[y:, x:][: len(tile), : tile.shape[1]] = tile
            x += tile.shape[1] + gap
    return note


def simulate_photocopy(pixels, rng):
    """Blur, add noise and binarise at a random level, which thickens or thins the strokes."""
    darkness = np.median(pixels[::4, ::4]) - cv2.GaussianBlur(pixels, (0, 0), 1.3).astype(float)
    darkness /= np.percentile(darkness[darkness > 20], 80)
    darkness += 0.05 * rng.standard_normal(darkness.shape)
    return Scan(np.uint8(255) * (darkness < rng.uniform(0.25, 0.55)), (300, 300))


def simulate_jpeg(pixels, rng):
    """Resample to 200 dpi, and compress at a quality from 25 to 75."""
    reduced = cv2.resize(pixels, None, fx=2 / 3, fy=2 / 3, interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".jpg", reduced, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 76))))
    return Scan(cv2.imdecode(encoded[1], cv2.IMREAD_GRAYSCALE), (200, 200))


def simulate_rescan(pixels, rng, scale=1.0, perspective=0.0):
    pixels = np.pad(pixels, 200, constant_values=255)
    size = np.array(pixels.shape[::-1])
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]] * size)
    warped_corners = corners + np.float32(rng.uniform(-perspective, perspective, (4, 2)) * size)
    rotation = np.vstack([cv2.getRotationMatrix2D(size / 2, rng.uniform(-4, 4), 1), (0, 0, 1)])
    matrix = (
        np.diag([scale, scale, 1]) @ cv2.getPerspectiveTransform(corners, warped_corners) @ rotation
    )
    blurred = cv2.GaussianBlur(pixels, (0, 0), 1)
    return cv2.warpPerspective(blurred, matrix, (size * scale).astype(int), borderValue=255)


def simulate_fax(pixels, rng):
    pixels = simulate_rescan(pixels, rng)
    coarse = cv2.resize(pixels, None, fx=204 / 300, fy=98 / 300, interpolation=cv2.INTER_AREA)
    return cv2.resize(np.uint8(255) * (coarse > 190), pixels.shape[::-1], None, 0, 0, 0)


CHANNELS = {
    "scaled and rotated": lambda pixels, rng: Scan(pixels, (300, 300)),
    "and JPEG": simulate_jpeg,
    "and photocopied": simulate_photocopy,
}
PAGE_COPIES = {
    "rescan": simulate_rescan,
    "fax": simulate_fax,
    "photograph": partial(simulate_rescan, scale=0.8, perspective=0.06),
}


@cache
def load_layout(path):
    return analyse_page(read_page(path.read_bytes(), 0)).page_layout


def load_source(path):
    """Return the page in grey at 300 dpi, and its words' boxes without punctuation marks."""
    layout = load_layout(path)
    zoom = float(np.hypot(*layout.transform.matrix[0, :2]))
    pixels = conditions.soften_binary_page(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    min_area = 0.3 * np.median([word.area for word in layout.words])
    boxes = [
        Box.from_points(zoom * layout.transform.to_original(word.box.corners))
        for word in layout.words
        if word.area > min_area
    ]
    return cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC), boxes


def detect_copy(layout, source):
    """Return whether `layout` is reported as sharing ink with `source`, and gives no ratio."""
    if not layout.lines:
        return False, True
    matches = [match for match in find_copies([[layout], [source]]) if match.sample_ids == (0, 1)]
    sample = EncodedSample(0, "", None)
    return bool(matches), exclude_copied_ink(sample, [layout], matches, lambda _: None)[1]


def measure_notes(paths, word_count):
    rng, results = np.random.default_rng(word_count), defaultdict(list)
    for path in paths:
        pixels, boxes = load_source(path)
        for name, simulate in CHANNELS.items():
            chosen = [boxes[index] for index in rng.permutation(len(boxes))[:word_count]]
            note = analyse_page(simulate(assemble_note(pixels, chosen, rng), rng)).page_layout
            results[name].append(detect_copy(note, load_layout(path)))
    for name, outcomes in results.items():
        print_rate(f"{word_count} words, {name}, found", (found for found, _ in outcomes))
    outcomes = [outcome for channel_outcomes in results.values() for outcome in channel_outcomes]
    print_rate(f"{word_count} words, found", (found for found, _ in outcomes))
    print_rate(f"{word_count} words, no ratio", (is_withheld for _, is_withheld in outcomes))


def measure_page_copies(paths):
    rng = np.random.default_rng(0)
    for name, simulate in PAGE_COPIES.items():
        page_hits, line_hits = [], []
        for path in paths:
            page = analyse_page(Scan(simulate(load_source(path)[0], rng))).page_layout
            line = replace(page, lines=page.lines[len(page.lines) // 2 :][:1])
            page_hits.append(all(detect_copy(page, load_layout(path))))
            line_hits.append(all(detect_copy(line, load_layout(path))))
        print_rate(f"a {name}, found and no ratio", page_hits)
        print_rate("one line of it", line_hits)


def measure_genuine_pairs(groups):
    """Count warnings, within or between pages, on pairs from each of `groups` of paths."""
    hits = []
    for paths in groups:
        paths = [path for path in paths[:MAX_PAGES_PER_GROUP] if load_layout(path).lines]
        matches = find_copies([[load_layout(path)] for path in paths])
        for match in matches:
            names = [paths[index].name for index in match.sample_ids]
            print(f"    {names}: {len(match.pages.sides[0].boxes)} words coincide")
        hits += [
            any(set(match.sample_ids) <= set(pair) for match in matches)
            for pair in combinations(range(len(paths)), 2)
        ]
    print_rate("pairs by one writer, with a warning", hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test")
    parser.add_argument("--count", type=int, default=40, help="source pages per data set")
    options = parser.parse_args()
    for name in DATA_SETS:
        # In sittings, a group is one writer's copies of one text.
        paths_by_group, paths_by_writer = defaultdict(list), defaultdict(list)
        for row in read_manifest(DATA_DIRECTORY / name / "pages.csv"):
            if row.split == options.split:
                text = row.path.stem.split("_")[2] if name == "sittings" else ""
                paths_by_group[row.writer, text].append(row.path)
                paths_by_writer[row.writer].append(row.path)
        print(name)
        if name in NOTE_DATA_SETS:
            first_pages = [paths[0] for paths in paths_by_writer.values()][: options.count]
            sources = [
                path
                for path in first_pages
                if len(load_layout(path).words) >= MIN_SOURCE_WORD_COUNT
            ]
            measure_notes(sources, 5)
            measure_notes(sources[::4], 15)
            measure_page_copies(sources[::10])
        measure_genuine_pairs(paths for paths in paths_by_group.values() if len(paths) > 1)


if __name__ == "__main__":
    main()
