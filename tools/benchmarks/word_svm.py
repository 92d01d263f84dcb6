"""Benchmark `word-svm` on automatically recognised words, in groups of ten IAM writers.

python -m tools.benchmarks.word_svm [--split fit|test] [--groups N]

It uses the writers with the most pages. Words are segmented and recognised by the program, without
IAM's labels.
"""

import argparse
from collections import Counter, defaultdict

import cv2
import numpy as np

from tools.benchmarks.segmentation import DATA_DIRECTORY, read_rows
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.embedding.samples import EncodedSample, SampleFeatures
from workbench.core.identification.base import IdentificationInput
from workbench.core.identification.methods.baselines.word_svm import WordSvmMethod
from workbench.core.io import read_page
from workbench.core.messages.notes import BaselineNote

WRITERS_PER_GROUP, FOLD_COUNT, MAX_WORDS_PER_WRITER = 10, 10, 100
METHOD = WordSvmMethod()


def generate_writer_groups(split, group_count):
    """Yield one mapping from writer to page files per group."""
    files = defaultdict(list)
    for row in read_rows(DATA_DIRECTORY / "iam" / "pages.csv"):
        if row["split"] == split:
            files[row["writer"]].append(DATA_DIRECTORY / "iam" / row["file"])
    writers = sorted(files, key=lambda writer: (-len(files[writer]), writer))
    for start in range(0, WRITERS_PER_GROUP * group_count, WRITERS_PER_GROUP):
        yield {
            writer: sorted(files[writer]) for writer in writers[start : start + WRITERS_PER_GROUP]
        }


def describe_page(path):
    return METHOD.extract_features([analyse_page(read_page(path.read_bytes(), 0)).page_layout])


def remove_texts(samples):
    return [
        EncodedSample(
            sample.sample_id,
            sample.document,
            SampleFeatures(sample.features.vectors),
            sample.writer,
        )
        for sample in samples
    ]


def split_by_fold(samples, fold):
    """Return the samples outside `fold`, then those in it."""
    return (
        [sample for sample_fold, sample in samples if (sample_fold == fold) == is_held_out]
        for is_held_out in (False, True)
    )


def run_cross_validation(pages, results):
    """Follow the paper's protocol: ten folds of up to 100 common words per writer."""
    words = {
        writer: [
            (text, vector)
            for features in writer_pages
            for text, vector in zip(features.texts, features.vectors, strict=True)
            if text
        ]
        for writer, writer_pages in pages.items()
    }
    counts = [Counter(text for text, _ in writer_words) for writer_words in words.values()]
    # With two occurrences, one is known whichever is questioned.
    common_texts = {
        text for text in counts[0] if min(word_counts[text] for word_counts in counts) >= 2
    }
    samples, rng = [], np.random.default_rng(0)
    for writer, writer_words in words.items():
        writer_words = [(text, vector) for text, vector in writer_words if text in common_texts]
        indices = sorted(
            rng.permutation(len(writer_words))[:MAX_WORDS_PER_WRITER],
            key=lambda index: writer_words[index][0],
        )
        for rank, index in enumerate(indices):
            word_features = SampleFeatures(writer_words[index][1][None], (writer_words[index][0],))
            samples.append(
                (rank % FOLD_COUNT, EncodedSample(len(samples), writer, word_features, writer))
            )
    print("Common words:", *sorted(common_texts), flush=True)
    for fold in range(FOLD_COUNT):
        known, questioned = split_by_fold(samples, fold)
        for variant, transform in (("like words", list), ("no text", remove_texts)):
            lineup = IdentificationInput(transform(known), transform(questioned))
            for sample, ranking in zip(questioned, METHOD.rank_writers(lineup), strict=True):
                results[f"ten folds, {variant}"].append(
                    ranking.candidates[0].writer == sample.writer
                )


def run_leave_one_page_out(pages, results, round_count):
    """Follow casework: one page per writer is questioned, and the others are known."""
    page_entries = [
        (page_index, writer, features)
        for writer, writer_pages in pages.items()
        for page_index, features in enumerate(writer_pages)
    ]
    samples = [
        (page_index, EncodedSample(index, str(index), features, writer))
        for index, (page_index, writer, features) in enumerate(page_entries)
    ]
    for held_out_index in range(min(round_count, *map(len, pages.values()))):
        known, questioned = split_by_fold(samples, held_out_index)
        for sample, ranking in zip(
            questioned, METHOD.rank_writers(IdentificationInput(known, questioned)), strict=True
        ):
            votes = [vote == sample.writer for vote in ranking.votes.writers if vote]
            is_outside = ranking.messages[0].code == BaselineNote.TOO_FEW_SHARED_WORDS
            results["other pages, like words"] += [] if is_outside else votes
            results["other pages, whole pages"].append(
                ranking.candidates[0].writer == sample.writer
            )
            results["other pages, outside the paper's conditions"].append(is_outside)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("fit", "test"), default="test")
    parser.add_argument("--groups", type=int, default=2, help="of ten writers each")
    parser.add_argument("--rounds", type=int, default=2, help="pages of each writer to question")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    results = defaultdict(list)
    for group in generate_writer_groups(arguments.split, arguments.groups):
        pages = {writer: [describe_page(path) for path in paths] for writer, paths in group.items()}
        run_cross_validation(pages, results)
        run_leave_one_page_out(pages, results, arguments.rounds)
    for name, values in results.items():
        print(f"{name}: {100 * np.mean(values):.2f}% (n = {len(values)})")


if __name__ == "__main__":
    main()
