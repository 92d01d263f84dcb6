"""Effect of scale, pseudo-labelling and shortlisting on the ranking.

python -m tools.benchmarks.ranking [--fit] [PART ...]

It prints rows of the tables in docs/reference/accuracy.md. With --fit, `sizes` uses IAM's fit
writers.
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from tools.benchmarks.accuracy import METHOD, filter_by_role, load_samples, mark_as_running_writing
from tools.benchmarks.segmentation import DATA_DIRECTORY
from workbench.core.case.cache import binary_index
from workbench.core.case.external import lead_search
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.embedding.samples import EncodedSample
from workbench.core.evaluation.sample_loading import load_trial_samples
from workbench.core.identification.base import IdentificationInput
from workbench.core.io.manifest import read_manifest
from workbench.core.io.scan import Scan
from workbench.core.utils.geometry import Box
from workbench.core.utils.parallel import ignore_progress, parallel_map
from workbench.core.vocabulary import Kind, Role

TAGGED_DPI = (300, 300)
SCALE_CONDITIONS = (
    (1, TAGGED_DPI),
    (0.45, TAGGED_DPI),
    (0.45, None),
    (0.65, None),
    (1.5, TAGGED_DPI),
    (2.2, TAGGED_DPI),
    (2.2, None),
)
NOTES_PER_WRITER, LINES_PER_NOTE = 2, 4
FOLD_COUNT = 5
LARGE_COLLECTION_SIZE = 100_000


def to_encoded_samples(samples, first_id=0):
    """Convert the samples that contain handwriting to method inputs, with IDs from `first_id`."""
    return [
        EncodedSample(
            first_id + index, sample.document, sample.features, sample.writer, sample.kind
        )
        for index, sample in enumerate(mark_as_running_writing(samples))
        if sample.features
    ]


def read_iam_rows(name, split):
    return [
        row for row in read_manifest(DATA_DIRECTORY / "iam" / f"{name}.csv") if row.split == split
    ]


def select_pages_and_notes(split):
    """Return each writer's first page, and the left half of the first lines of later pages."""
    known, notes, page_counts, lines = [], [], Counter(), read_iam_rows("lines", split)
    for page in read_iam_rows("pages", split):
        page_counts[page.writer] += 1
        if page_counts[page.writer] == 1:
            known.append(page)
        elif page_counts[page.writer] <= 1 + NOTES_PER_WRITER:
            line_boxes = [line.box for line in lines if line.path == page.path]
            box = Box.union(line_boxes[:LINES_PER_NOTE])
            notes.append(replace(page, box=Box(box.x, box.y, box.width // 2, box.height)))
    return known, notes


def describe_note(scale, tagged_dpi, row):
    page = cv2.imread(str(row.path), cv2.IMREAD_GRAYSCALE)
    note = cv2.GaussianBlur(np.pad(page[row.box.slices], 60, constant_values=255), (0, 0), 0.6)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    resized = cv2.resize(note, None, fx=scale, fy=scale, interpolation=interpolation)
    page_layout = analyse_page(Scan(resized, tagged_dpi)).page_layout
    return METHOD.extract_features([page_layout]) if page_layout.lines else None


def measure_sizes(options):
    """Measure rescaled short notes end to end, with a 300 dpi tag and without one."""
    pages, rows = select_pages_and_notes("fit" if options.fit else "test")
    known = to_encoded_samples(load_trial_samples(pages, METHOD))
    print(f"{len(rows)} notes, {len(known)} writers: first; 1/10 or less; 10 or more; withheld")
    for scale, tagged_dpi in SCALE_CONDITIONS:
        note_features = parallel_map(
            partial(describe_note, scale, tagged_dpi), rows, len(rows), ignore_progress
        )
        questioned = [
            EncodedSample(-index, row.document, features, row.writer, Kind.RUNNING)
            for index, (row, features) in enumerate(zip(rows, note_features, strict=True), 1)
            if features
        ]
        rankings = METHOD.rank_writers(IdentificationInput(known, questioned))
        true_writer_lrs = [
            next(
                candidate.ratio.log10
                for candidate in ranking.candidates
                if candidate.writer == note.writer
            )
            for ranking, note in zip(rankings, questioned, strict=True)
        ]
        log10_lrs = np.array([log10_lr for log10_lr in true_writer_lrs if log10_lr is not None])
        counts = count_top1_hits(rankings, questioned), sum(log10_lrs <= -1), sum(log10_lrs >= 1)
        cells = (
            f"{100 * count / len(rows):.1f}" for count in (*counts, len(rows) - len(log10_lrs))
        )
        print(
            f"| {scale} | {'300 dpi' if tagged_dpi else 'none'} | {' | '.join(cells)} |", flush=True
        )


def count_top1_hits(rankings, questioned):
    return sum(
        ranking.candidates[0].writer == sample.writer
        for ranking, sample in zip(rankings, questioned, strict=True)
    )


def measure_teaching(_):
    """Measure pseudo-labelling on iam-word in five folds; other folds' pages are unlabeled."""
    samples = load_samples(DATA_DIRECTORY / "trials/iam-word.csv")
    known = to_encoded_samples(filter_by_role(samples, Role.KNOWN))
    words = to_encoded_samples(filter_by_role(samples, Role.QUESTIONED), 1000)
    pages = filter_by_role(load_samples(DATA_DIRECTORY / "trials/iam-page.csv"), Role.QUESTIONED)
    enrolled_writer_pages = to_encoded_samples(pages, 10_000)
    impostor_pages = to_encoded_samples(
        load_trial_samples(read_iam_rows("pages", "fit"), METHOD), 20_000
    )
    true_writers = {
        entry.sample_id: entry.writer for entry in (*enrolled_writer_pages, *impostor_pages)
    }
    fold_by_document = {page.document: index % FOLD_COUNT for index, page in enumerate(pages)}
    print(f"{len(words)} words: first; pages that helped; of those, by another writer")
    for name, pool in {
        "none": [],
        "strangers'": impostor_pages,
        "the writers' other pages, and strangers'": [*enrolled_writer_pages, *impostor_pages],
    }.items():
        hit_count, pseudo_labels = 0, set()
        for fold_index in range(FOLD_COUNT):
            questioned = [word for word in words if fold_by_document[word.document] == fold_index]
            unlabeled = [
                replace(sample, writer=None)
                for sample in pool
                if fold_by_document.get(sample.document) != fold_index
            ]
            rankings = METHOD.rank_writers(IdentificationInput(known, questioned, unlabeled))
            hit_count += count_top1_hits(rankings, questioned)
            pseudo_labels |= {
                (sample, candidate.writer)
                for candidate in rankings[0].candidates
                for sample in candidate.helped_by
            }
        error_count = sum(true_writers[sample] != writer for sample, writer in pseudo_labels)
        print(
            f"| {name} | {100 * hit_count / len(words):.2f} | {len(pseudo_labels)} | "
            f"{error_count} |",
            flush=True,
        )


def measure_shortlist(_):
    """Measure shortlist recall for 93 known pages among lines that act as distractor writers."""
    known = filter_by_role(load_samples(DATA_DIRECTORY / "trials/iam-page.csv"), Role.KNOWN)
    collection = [
        sample
        for sample in (*known, *load_trial_samples(read_iam_rows("lines", "fit"), METHOD))
        if sample.features
    ]
    embeddings = METHOD.stack_embeddings([entry.features for entry in collection])
    binary_codes = [binary_index.compute_binary_code(entry.features) for entry in collection]
    index_by_writer = {entry.writer: index for index, entry in enumerate(known)}
    shortlist_length = lead_search.MAX_LEAD_COUNT + lead_search.SHORTLIST_MARGIN
    scaled_length = max(1, round(shortlist_length / LARGE_COLLECTION_SIZE * len(collection)))
    print(
        f"{len(collection)} entries: leads kept by {shortlist_length}; first lead and writer, by "
        f"{scaled_length}"
    )
    for name in ("iam-page", "iam-line", "iam-word"):
        recalls, top_lead_hits, true_writer_hits = [], [], []
        for sample in to_encoded_samples(
            filter_by_role(load_samples(DATA_DIRECTORY / f"trials/{name}.csv"), Role.QUESTIONED)
        ):
            exact_order = np.argsort(-(embeddings @ METHOD.stack_embeddings([sample.features])[0]))
            approximate_order = binary_index.argsort_by_hamming_distance(
                binary_codes, sample.features
            )
            recalls.append(
                np.isin(
                    exact_order[: lead_search.MAX_LEAD_COUNT], approximate_order[:shortlist_length]
                ).mean()
            )
            top_lead_hits.append(exact_order[0] in approximate_order[:scaled_length])
            if exact_order[0] == index_by_writer[sample.writer]:
                true_writer_hits.append(exact_order[0] in approximate_order[:scaled_length])
        cells = (
            f"{100 * np.mean(values):.2f}" for values in (recalls, top_lead_hits, true_writer_hits)
        )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


PARTS = {
    part.__name__.removeprefix("measure_"): part
    for part in (measure_sizes, measure_teaching, measure_shortlist)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    for name in options.parts:
        print(f"\n{name}")
        PARTS[name](options)


if __name__ == "__main__":
    main()
