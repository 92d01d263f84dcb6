"""Benchmark word spotting and proposed chart rows against IAM's word labels.

python -m tools.benchmarks.search [--split fit|test] [--cases N] [words] [letters] [rows]
"""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path

import cv2
import numpy as np

from tools.benchmarks.segmentation import DATA_DIRECTORY, read_rows
from workbench.core.case import intake
from workbench.core.case.case import Case
from workbench.core.case.requests import IntakeRequest
from workbench.core.examination import chart_proposals, crops
from workbench.core.examination.crops import Crop
from workbench.core.examination.search import shape_search
from workbench.core.utils.geometry import Box
from workbench.core.vocabulary import Role

PAGES_PER_CASE, TOP_K, MIN_WORD_LENGTH, MAX_QUERIES = 50, 5, 4, 250


@dataclass(frozen=True)
class WordLabel:
    document: str
    writer: str
    text: str
    box: Box


def generate_cases(directory, split, max_cases):
    """Yield cases of 50 pages, ordered by writer, from the writers with several pages."""
    rows = [row for row in read_rows(DATA_DIRECTORY / "iam" / "pages.csv") if row["split"] == split]
    rows.sort(key=lambda row: (row["writer"], row["file"]))
    rows = [
        row
        for _, group in groupby(rows, lambda row: row["writer"])
        if (writer_rows := list(group))[1:]
        for row in writer_rows
    ]
    for case_index in range(min(max_cases, len(rows) // PAGES_PER_CASE)):
        path = directory / f"{split}-{case_index}.case"
        if not path.exists():
            pages = rows[case_index * PAGES_PER_CASE :][:PAGES_PER_CASE]
            requests = [
                IntakeRequest(DATA_DIRECTORY / "iam" / row["file"], Role.KNOWN, row["writer"])
                for row in pages
            ]
            intake.add(Case.create(path), requests)
        yield Case.open(path)


def load_word_labels(snapshot):
    documents = {document.name: sha256 for sha256, document in snapshot.documents.items()}
    return [
        WordLabel(
            document,
            row["writer"],
            row["text"].lower(),
            Box(*(int(row[field]) for field in Box._fields)),
        )
        for row in read_rows(DATA_DIRECTORY / "iam" / "words.csv")
        if (document := documents.get(Path(row["file"]).name)) and row["text"].isalpha()
    ]


def matches_box(crop, document, box):
    """Return True if the horizontal IoU is at least 0.5 and `crop` spans the box's centre y."""
    crop_box = Box.from_points(crop.outline).expand(-crops.CROP_MARGIN_PX)
    overlap_width = min(crop_box.right, box.right) - max(crop_box.x, box.x)
    contains_centre_y = crop_box.y <= box.y + box.height / 2 <= crop_box.bottom
    return (
        crop.document == document
        and contains_centre_y
        and overlap_width >= Box.union([crop_box, box]).width / 2
    )


def is_centred_in(crop, label):
    x, y = np.mean(crop.outline, axis=0)
    box = label.box
    return crop.document == label.document and box.x <= x <= box.right and box.y <= y <= box.bottom


def measure_search(case, results, *, use_partial_words):
    """Measure query by example.

    With `use_partial_words`, the query is the middle half of a word of six or more letters.
    """
    snapshot, labels_by_text = case.get_snapshot(), defaultdict(list)
    for label in load_word_labels(snapshot):
        if len(label.text) >= (6 if use_partial_words else MIN_WORD_LENGTH):
            labels_by_text[label.text].append(label)
    queries = [
        query
        for labels in labels_by_text.values()
        for query in labels
        if sum(label.writer == query.writer for label in labels) > 1
    ]
    for query_number, index in enumerate(
        np.random.default_rng(0).permutation(len(queries))[:MAX_QUERIES]
    ):
        query = queries[index]
        box = query.box.expand(crops.CROP_MARGIN_PX)
        if use_partial_words:
            box = box._replace(x=query.box.x + query.box.width // 4, width=query.box.width // 2)
        crop, start = Crop(query.document, 0, box.corners), time.process_time()
        search_result = shape_search.search_by_example(case, snapshot, crop, TOP_K)
        if query_number:
            results["seconds"].append(time.process_time() - start)
        elif not use_partial_words:
            results["seconds, slicing the pages first"].append(time.process_time() - start)

        def is_correct(crop, writer=None, query=query):
            occurrences = [
                label
                for label in labels_by_text[query.text]
                if label != query and writer in (None, label.writer)
            ]
            return any(
                is_centred_in(crop, label)
                if use_partial_words
                else matches_box(crop, label.document, label.box)
                for label in occurrences
            )

        groups = {
            group.label: [match.crop for match in group.crops if match.crop != crop]
            for group in search_result.groups
        }
        same_writer_hits = [is_correct(crop) for crop in groups[query.writer]]
        results["first five of the writer's group"].append(any(same_writer_hits))
        results["first of the writer's group"].append(any(same_writer_hits[:1]))
        closest = shape_search.find_closest_matches(case, snapshot, search_result.example, TOP_K)
        distances = sorted(
            (match.distance, rank, group_label)
            for group_label, matches in closest.items()
            for rank, (match, _) in enumerate(matches)
        )
        top_crops = [
            crop
            for _, rank, group_label in distances[:TOP_K]
            for crop in groups[group_label][rank : rank + 1]
        ]
        results["first five of all 50 pages"].append(
            any(is_correct(crop, query.writer) for crop in top_crops)
        )
        for writer in {label.writer for label in labels_by_text[query.text]} - {query.writer}:
            results["first five of another writer's group"].append(
                any(map(is_correct, groups[writer]))
            )


def measure_rows(case, results):
    """Propose rows for each writer's first page against their other pages and the next writer's."""
    snapshot = case.get_snapshot()
    labels, writers = load_word_labels(snapshot), list(snapshot.writers.values())
    for writer_samples, next_writer_samples in pairwise(writers):
        snapshot = case.get_snapshot()
        questioned = snapshot.samples[writer_samples[0].id] = replace(
            writer_samples[0], role=Role.QUESTIONED, writer=None
        )
        snapshot.get_document_samples(questioned.document)[:] = [questioned]
        for condition, known in (
            ("same writer", writer_samples[1:]),
            ("different writers", next_writer_samples),
        ):
            if not known:
                continue
            start = time.process_time()
            rows = chart_proposals.propose_rows(case, snapshot, questioned, known[0])
            results[f"{condition}: seconds"].append(time.process_time() - start)
            results[f"{condition}: rows"].append(len(rows))
            documents = {sample.document for sample in (questioned, *known)}
            page_labels = [label for label in labels if label.document in documents]
            for row in rows:
                score_row(row, page_labels, questioned.document, condition, results)


def score_row(row, labels, questioned, condition, results):
    selected, candidates = (
        [
            label
            for label in labels
            if any(matches_box(crop, label.document, label.box) for crop in row_crops)
        ]
        for row_crops in (row.found, row.crops)
    )
    texts_by_sample = [
        {label.text for label in selected if (label.document == questioned) == is_questioned}
        for is_questioned in (True, False)
    ]
    if all(texts_by_sample):
        results[f"{condition}: rows with one word in both samples"].append(
            bool(common_texts := texts_by_sample[0] & texts_by_sample[1])
        )
        results[f"{condition}: rows with no other word ticked"].append(
            len(texts_by_sample[0] | texts_by_sample[1]) == 1
        )
        if common_texts:
            text = max(sorted(common_texts), key=[label.text for label in selected].count)
            results[f"{condition}: those labelled with that word"].append(row.label == text)
            results[f"{condition}: their crops that are that word"] += [
                label.text == text for label in selected
            ]
            results[f"{condition}: its occurrences found"] += [
                label in selected for label in labels if label.text == text
            ]
            results[f"{condition}: found or offered"] += [
                label in candidates for label in labels if label.text == text
            ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["words", "letters", "rows"])
    parser.add_argument("--split", choices=("fit", "test"), default="test")
    parser.add_argument("--cases", type=int, default=4, help="of 50 pages each")
    parser.add_argument(
        "--keep", type=Path, help="a directory in which to keep and reuse the cases"
    )
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as directory:
        for part in arguments.parts:
            results = defaultdict(list)
            for case in generate_cases(
                arguments.keep or Path(directory), arguments.split, arguments.cases
            ):
                if part == "rows":
                    measure_rows(case, results)
                else:
                    measure_search(case, results, use_partial_words=part == "letters")
            for name, values in results.items():
                print(f"{part}, {name}: {np.mean(values):.3f} (n = {len(values)})", flush=True)


if __name__ == "__main__":
    main()
