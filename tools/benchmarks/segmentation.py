"""Line and word segmentation accuracy on IAM, and false exclusions on clean pages.

python -m tools.benchmarks.segmentation [--every N] [forms] [iam-fit] [clean]
"""

import argparse
import csv
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from workbench.core.corrections.pipeline import analyse_page
from workbench.core.imaging.pixel_classes import PixelClass
from workbench.core.io import read_page
from workbench.core.messages.page_warnings import PageWarning
from workbench.core.segmentation.hit_testing import compute_original_box
from workbench.core.utils.geometry import Box

DATA_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data"


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_true_boxes(path):
    boxes = defaultdict(list)
    for row in read_rows(path):
        if any(map(str.isalnum, row["text"])):
            boxes[row["file"]].append(Box(*(int(row[field]) for field in Box._fields)))
    return boxes


def compute_iou(box_a, box_b):
    intersection = box_a.intersect(box_b)
    area = intersection.width * intersection.height if intersection else 0
    return area / (box_a.width * box_a.height + box_b.width * box_b.height - area)


def count_matches(true_boxes, predicted_boxes):
    """Count the true boxes greedily matched one-to-one to a predicted box at IoU >= 0.5."""
    unmatched = list(predicted_boxes)
    for box in true_boxes:
        best = max(unmatched, key=lambda candidate: compute_iou(box, candidate), default=None)
        if best and compute_iou(box, best) >= 0.5:
            unmatched.remove(best)
    return len(predicted_boxes) - len(unmatched)


def list_page_files(directory, split, stride):
    rows = read_rows(directory / "pages.csv")
    return [row["file"] for row in rows if row["split"] == split][::stride]


def measure_boxes(directory, split, stride):
    lines, words = (
        read_true_boxes(directory / "lines.csv"),
        read_true_boxes(directory / "words.csv"),
    )
    counts, seconds = np.zeros(5), []
    for file in list_page_files(directory, split, stride):
        start = time.process_time()
        page_layout = analyse_page(read_page((directory / file).read_bytes(), 0)).page_layout
        seconds.append(time.process_time() - start)
        predicted_lines = [compute_original_box(page_layout, line) for line in page_layout.lines]
        predicted_words = [compute_original_box(page_layout, word) for word in page_layout.words]
        counts += (
            count_matches(lines[file], predicted_lines),
            len(lines[file]),
            len(predicted_lines),
            count_matches(words[file], predicted_words),
            len(words[file]),
        )
    line_hits, true_line_count, predicted_line_count, word_hits, true_word_count = counts
    print(
        f"{directory.name}, {len(seconds)} pages: "
        f"line F1 {2 * line_hits / (true_line_count + predicted_line_count):.2%}"
        f" ({true_line_count:.0f} lines), word recall {word_hits / true_word_count:.2%}"
        f" ({true_word_count:.0f} words), {np.median(seconds):.2f} CPU seconds a page"
    )


def measure_false_exclusions(name, paths):
    """Measure excluded ink and orientation errors on upright pages of handwriting only."""
    fractions, rotated_count, warning_count = [], 0, 0
    for path in paths:
        ink = analyse_page(read_page(path.read_bytes(), 0)).ink
        counts = np.bincount(ink.pixel_classes[ink.pixel_classes > 0], minlength=len(PixelClass))
        fractions.append(
            counts[[PixelClass.RULE, PixelClass.PRINT, PixelClass.MARK, PixelClass.LOW_CONFIDENCE]]
            / counts.sum()
        )
        rotated_count += ink.transform.matrix[0, 0] <= abs(ink.transform.matrix[0, 1])
        warning_count += PageWarning.NOT_UPRIGHT.create() in ink.warnings
    rules, printed, marks, doubtful = np.mean(fractions, axis=0)
    print(
        f"{name}, {len(fractions)} pages: set aside as rules {rules:.3%}, as print {printed:.3%},"
        f" as marks {marks:.3%}, as doubtful {doubtful:.3%};"
        f" {np.count_nonzero(np.array(fractions)[:, 1])} with any print, {rotated_count} turned,"
        f" {warning_count} doubted"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["forms", "iam-fit", "clean"])
    parser.add_argument("--every", type=int, default=1, help="measure only every Nth page")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if "forms" in arguments.parts:
        measure_boxes(DATA_DIRECTORY / "iam-forms", "test", arguments.every)
    if "iam-fit" in arguments.parts:
        measure_boxes(DATA_DIRECTORY / "iam", "fit", arguments.every)
    if "clean" in arguments.parts:
        for name in ("iam", "khatt"):
            files = list_page_files(DATA_DIRECTORY / name, "test", arguments.every)
            measure_false_exclusions(name, [DATA_DIRECTORY / name / file for file in files])


if __name__ == "__main__":
    main()
