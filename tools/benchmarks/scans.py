"""Benchmark difficult files, clutter, rotated pages, and analysis and correction times.

python -m tools.benchmarks.scans [files] [found] [clutter] [turns] [times] [corrections]
"""

import argparse
import time
from collections import Counter
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np

from tests.helpers import clutter
from tests.helpers.synthetic_note import analyse_file_bytes, analyse_pixels, load_note
from tools.benchmarks.segmentation import DATA_DIRECTORY, list_page_files, read_rows
from workbench.core.corrections import correction_types
from workbench.core.corrections.pipeline import analyse_page, apply_correction
from workbench.core.embedding.samples import EncodedSample
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.methods.vlad.method import DefaultMethod
from workbench.core.io import read_page
from workbench.core.likelihood_ratio.model_file import load_bundled_model
from workbench.core.segmentation.hit_testing import compute_original_box, get_anchor_point

CLUTTER_WRITER_COUNT = 8
PARTS = ("files", "found", "clutter", "turns", "times", "corrections")


def encode_page(method, page, sample_id, writer=None):
    return EncodedSample(
        sample_id, str(sample_id), method.extract_features([page.page_layout]), writer
    )


def measure_files(method):
    """Rank format variants of a page by w0031 against one known page per CSAFE writer."""
    letters = [
        row for row in read_rows(DATA_DIRECTORY / "csafe/pages.csv") if row["prompt"] == "LND"
    ]
    files = {row["writer"]: row["file"] for row in reversed(letters)}
    known = [
        encode_page(
            method,
            analyse_file_bytes((DATA_DIRECTORY / "csafe" / file).read_bytes()),
            sample_id,
            writer,
        )
        for sample_id, (writer, file) in enumerate(files.items())
    ]
    extra_paths = [
        DATA_DIRECTORY / "scans/other" / name for name in ("sideways.png", "a4-1200-dpi.tif")
    ]
    for path in [*sorted((DATA_DIRECTORY / "scans/same-page").iterdir()), *extra_paths]:
        page = analyse_file_bytes(path.read_bytes())
        (ranking,) = method.rank_writers(
            IdentificationInput(known, [encode_page(method, page, len(known))])
        )
        first, second = ranking.candidates[:2]
        print(
            f"{path.name:30} {len(page.page_layout.lines)} lines; {first.writer} first of "
            f"{len(known)},"
            f" by {first.score:.2f} to {second.score:.2f}"
        )


def measure_real_exhibits():
    """Print line counts and warnings for real exhibits and for images without handwriting."""
    for dataset in ("found/no-handwriting", "found/handwriting", "photos", "scans/pairs"):
        for path in sorted((DATA_DIRECTORY / dataset).iterdir()):
            if path.suffix != ".csv":
                page = analyse_file_bytes(path.read_bytes())
                print(
                    f"{dataset}/{path.name}: {len(page.page_layout.lines)} lines.",
                    *page.ink.warnings,
                )


def measure_clutter(method):
    """Check that identical clutter does not raise the scores of different writers."""
    file_by_writer = {
        row["writer"]: row["file"]
        for row in read_rows(DATA_DIRECTORY / "iam/pages.csv")
        if row["split"] == "test"
    }
    scans = [
        read_page((DATA_DIRECTORY / "iam" / file).read_bytes(), 0)
        for file in [*file_by_writer.values()][::10]
    ]
    page_tops = [
        clutter.add_header_space(scan.pixels[:900]) for scan in scans[:CLUTTER_WRITER_COUNT]
    ]
    clean_pages = [analyse_pixels(cv2.GaussianBlur(pixels, (0, 0), 0.8)) for pixels in page_tops]
    for kind in ("none", *clutter.CLUTTER_KINDS):
        pages = [
            page if kind == "none" else analyse_page(clutter.add_clutter(page.scan.pixels, kind))
            for page in clean_pages
        ]
        residual_fraction, lost_fraction = np.mean(
            [*map(clutter.compute_ink_error_rates, clean_pages, pages, strict=True)], axis=0
        )
        samples = [encode_page(method, page, sample_id) for sample_id, page in enumerate(pages)]
        scores = [
            method.compare([sample_a], [sample_b]).score
            for sample_a, sample_b in combinations(samples, 2)
        ]
        print(
            f"{kind:26} left {residual_fraction:5.1%}, lost {lost_fraction:5.1%};"
            f" different writers score {np.mean(scores):.2f}, at most {max(scores):.2f}"
        )


def measure_orientation(split):
    for name, stride in (("iam", 30), ("khatt", 16)):
        files = list_page_files(DATA_DIRECTORY / name, split, stride)
        scans = [read_page((DATA_DIRECTORY / name / file).read_bytes(), 0) for file in files]
        for quarter_turns in (1, 2, 3):
            outcomes = Counter()
            for scan in scans:
                page = analyse_page(
                    replace(scan, pixels=np.rot90(scan.pixels, quarter_turns).copy())
                )
                detected_turns = (
                    round(np.arctan2(*page.ink.transform.matrix[1::-1, 0]) * 2 / np.pi) % 4
                )
                has_warning = not page.preprocessed.is_orientation_confident
                outcomes[
                    "set upright"
                    if detected_turns == quarter_turns
                    else "asked"
                    if has_warning
                    else "missed"
                ] += 1
            print(f"{name}, turned by {90 * quarter_turns}°: {dict(outcomes)}")


def measure_times(method):
    """Time the first eight files of each kind, from decoding to feature extraction."""
    encode_page(method, analyse_pixels(load_note()), 0)
    for pattern in (
        "csafe/w00[1-9]*.png",
        "iam/pages/*.png",
        "ruled/*_1_*",
        "photos/*.jpg",
        "signatures/colour/*.jpg",
    ):
        paths, start = sorted(DATA_DIRECTORY.glob(pattern))[:8], time.process_time()
        for path in paths:
            encode_page(method, analyse_page(read_page(path.read_bytes(), 0)), 0)
        print(f"{pattern:24} {(time.process_time() - start) / len(paths):.2f} s of CPU a page")


def measure_corrections():
    page = analyse_file_bytes((DATA_DIRECTORY / "iam-forms/a01-077.jpg").read_bytes())
    page_layout = page.page_layout
    line = page_layout.lines[2]
    first_point, second_point, next_line_point = (
        get_anchor_point(page_layout, part) for part in (*line.words[:2], page_layout.lines[3])
    )
    outline = compute_original_box(page_layout, line).corners
    for correction in (
        correction_types.SplitWord(first_point, first_point),
        correction_types.MergeWords((first_point, second_point)),
        correction_types.MergeLines((first_point, next_line_point)),
        correction_types.MoveWord(first_point, next_line_point),
        correction_types.SetLineText(first_point, "spot Joyce Egginton cables President"),
        correction_types.DeleteWords((first_point,)),
        correction_types.Erase((first_point, second_point), 12),
        correction_types.Exclude(outline),
        correction_types.AddLine(outline),
        correction_types.Include(((0, 0), (2400, 0), (2400, 700), (0, 700))),
        correction_types.SetThreshold(page.ink.threshold + 10),
        correction_types.Rotate(3),
    ):
        start = time.process_time()
        apply_correction(page, correction)
        print(f"{type(correction).__name__:14} {1000 * (time.process_time() - start):4.0f} CPU ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--split", default="test", help="whose pages are turned")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if "files" in arguments.parts:
        measure_files(DefaultMethod(load_bundled_model()))
    if "found" in arguments.parts:
        measure_real_exhibits()
    if "clutter" in arguments.parts:
        measure_clutter(DefaultMethod(load_bundled_model()))
    if "turns" in arguments.parts:
        measure_orientation(arguments.split)
    if "times" in arguments.parts:
        measure_times(DefaultMethod(load_bundled_model()))
    if "corrections" in arguments.parts:
        measure_corrections()


if __name__ == "__main__":
    main()
