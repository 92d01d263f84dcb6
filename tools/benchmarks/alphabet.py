"""Benchmark the alphabet sheet on IAM: letter accuracy and dissimilarity between writers.

python -m tools.benchmarks.alphabet [--split fit|test] [--cases N] [--sample FILE.png]

Each writer's first page is one sample, and their remaining pages are the other.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

from tools.benchmarks.htr import keep_alphanumeric, match_letters
from tools.benchmarks.search import generate_cases
from tools.benchmarks.segmentation import DATA_DIRECTORY, compute_iou, read_rows
from workbench.core.case.cache import text_cache
from workbench.core.examination.alphabet import alphabet_sheet
from workbench.core.examination.alphabet.alphabets import Alphabet
from workbench.core.examination.alphabet.page_text import load_page_texts
from workbench.core.examination.sources import WritingSource
from workbench.core.utils.geometry import Box

COLUMN_COUNT, ROW_COUNT, TILE_SIZE_PX = 20, 15, 76


def build_alphabet_pairs(case):
    """Return a pair of alphabets for each writer with several pages in `case`."""
    snapshot = case.get_snapshot()
    for state in text_cache.get_page_states(snapshot, snapshot.samples.values()):
        text_cache.load_page_text(case, state)
    return [
        [
            Alphabet.from_source(case, snapshot, WritingSource(writer, samples))
            for samples in ((first_sample,), tuple(other_samples))
        ]
        for writer, (first_sample, *other_samples) in snapshot.writers.items()
        if other_samples
    ]


def list_confident_occurrences(alphabet):
    return [occurrence for entry in alphabet.entries.values() for occurrence in entry.confident]


def count_correct_letters(case, alphabet, ground_truth, counts):
    """Compare each IAM word with the recognised word of highest IoU, and update `counts`."""
    snapshot, letter_indices = case.get_snapshot(), defaultdict(list)
    for occurrence in list_confident_occurrences(alphabet):
        letter_indices[occurrence.word].append(
            len(keep_alphanumeric(occurrence.word.text[: occurrence.start]))
        )
    for sample in alphabet.source.samples:
        words = [word for text in load_page_texts(case, snapshot, sample) for word in text.words]
        boxes = [word.page_layout.transform.to_original_box(word.box) for word in words]
        for box, text in ground_truth[snapshot.documents[sample.document].name]:
            counts["written"] += len(text)
            if any(overlaps := [compute_iou(box, word_box) for word_box in boxes]):
                word = words[np.argmax(overlaps)]
                is_correct = match_letters(keep_alphanumeric(word.text), text)[letter_indices[word]]
                counts.update(shown=len(is_correct), right=int(is_correct.sum()))


def compare_writers(pairs, results):
    """Compare each first page with the remaining pages of the same and of every other writer."""
    for index, (questioned, _) in enumerate(pairs):
        distances = [
            alphabet_sheet.compute_letter_distances(questioned, known) for _, known in pairs
        ]
        same_writer = distances.pop(index)
        for different_writer in distances:
            if common_letters := sorted(same_writer.keys() & different_writer.keys()):
                margins = [
                    different_writer[letter] - same_writer[letter] for letter in common_letters
                ]
                results["letters in which a stranger is more unlike"] += [
                    margin > 0 for margin in margins
                ]
                results["strangers who are more unlike in most letters"].append(
                    np.median(margins) > 0
                )


def render_tile(occurrence):
    """Render a letter in black within its grey word, captioned with the recognised character."""
    word, box = occurrence.word.word, occurrence.box
    crop_size = max(box.width, box.height, 50) + 30
    image = np.pad(np.where(word.ink, 205, 255).astype(np.uint8), crop_size, constant_values=255)
    x, y = (occurrence.points - word.box[:2] + crop_size).T
    image[y, x] = 0
    left = box.x - word.box.x + (crop_size + box.width) // 2
    top = box.y - word.box.y + (crop_size + box.height) // 2
    image = cv2.resize(
        image[top:, left:][:crop_size, :crop_size],
        (TILE_SIZE_PX, TILE_SIZE_PX),
        interpolation=cv2.INTER_AREA,
    )
    image = np.pad(image, ((16, 0), (0, 0)), constant_values=235)
    cv2.putText(
        image, occurrence.text, (TILE_SIZE_PX // 2 - 4, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 0
    )
    return np.pad(image, 1)


def write_contact_sheet(occurrences, path):
    indices = np.random.default_rng(0).choice(
        len(occurrences), (ROW_COUNT, COLUMN_COUNT), replace=False
    )
    cv2.imwrite(
        path, np.block([[render_tile(occurrences[index]) for index in row] for row in indices])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=("fit", "test"), default="test")
    parser.add_argument("--cases", type=int, default=4, help="of 50 pages each")
    parser.add_argument(
        "--keep", type=Path, help="a directory in which to keep and reuse the cases"
    )
    parser.add_argument("--sample", help="write 300 random letters here, to be checked by eye")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    ground_truth, counts, results, occurrences = defaultdict(list), Counter(), defaultdict(list), []
    for row in read_rows(DATA_DIRECTORY / "iam" / "words.csv"):
        box = Box(*(int(row[field]) for field in Box._fields))
        ground_truth[Path(row["file"]).name] += (
            [(box, keep_alphanumeric(row["text"]))] if keep_alphanumeric(row["text"]) else []
        )
    with tempfile.TemporaryDirectory() as directory:
        for case in generate_cases(
            arguments.keep or Path(directory), arguments.split, arguments.cases
        ):
            pairs = build_alphabet_pairs(case)
            compare_writers(pairs, results)
            for alphabet in (member for pair in pairs for member in pair):
                count_correct_letters(case, alphabet, ground_truth, counts)
                occurrences += list_confident_occurrences(alphabet)
            counts["writers"] += len(pairs)
    print(
        f"{counts['writers']} writers, {counts['written']} letters: of those shown, "
        f"{counts['right'] / counts['shown']:.1%} are right, and they cover "
        f"{counts['right'] / counts['written']:.1%}"
    )
    for name, values in results.items():
        print(f"{name}: {np.mean(values):.1%} (n = {len(values)})")
    if arguments.sample:
        write_contact_sheet(occurrences, arguments.sample)


if __name__ == "__main__":
    main()
