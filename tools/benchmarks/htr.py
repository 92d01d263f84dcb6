"""Text recognition accuracy on IAM, and the rejection rate for other scripts.

python -m tools.benchmarks.htr [--split fit] [--every N] [pages] [words] [scripts] [transcripts]
[digits]

`pages` recognises whole pages and matches each IAM word to the word of highest IoU. `words`
recognises every tenth word in isolation. `transcripts` aligns each page's text and another page's.
`digits` compares the digits found in CSAFE's London Letters with the eleven that they contain.
The optional part `coefficients` fits the constants of `htr/confidence.py` on the `fit` writers.
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple
from unittest.mock import patch

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from tools.benchmarks.segmentation import DATA_DIRECTORY, compute_iou, read_rows
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.errors import WorkbenchError
from workbench.core.htr import recognizer
from workbench.core.htr.resegmentation import resegment_words
from workbench.core.htr.results import MIN_LETTER_CONFIDENCE, MIN_WORD_CONFIDENCE
from workbench.core.htr.transcript_alignment import align_transcript
from workbench.core.io import read_page
from workbench.core.segmentation.layout import Line, PageLayout
from workbench.core.utils.geometry import Box

LONDON_LETTER_DIGITS = "14962723580"


def keep_alphanumeric(text):
    return "".join(filter(str.isalnum, text or ""))


def compute_edit_distance(text_a, text_b):
    row = list(range(len(text_b) + 1))
    for i, character_a in enumerate(text_a, 1):
        diagonal, row[0] = row[0], i
        for j, character_b in enumerate(text_b, 1):
            diagonal, row[j] = (
                row[j],
                min(row[j] + 1, row[j - 1] + 1, diagonal + (character_a != character_b)),
            )
    return row[-1]


def match_letters(text, true_text):
    """Return a mask of the characters of `text` that align with `true_text`, case-sensitively."""
    is_correct = np.zeros(len(text), bool)
    for start, _, size in SequenceMatcher(None, text, true_text).get_matching_blocks():
        is_correct[start : start + size] = True
    return is_correct


def load_page_layout(path):
    return analyse_page(read_page(path.read_bytes(), 0)).page_layout


class LabelledPage(NamedTuple):
    file: str
    page_layout: PageLayout
    ground_truth: list[tuple[Box, str]]


def load_iam_pages(split, stride):
    words = defaultdict(list)
    for row in read_rows(DATA_DIRECTORY / "iam" / "words.csv"):
        if row["split"] == split and keep_alphanumeric(row["text"]):
            words[row["file"]].append(
                (Box(*(int(row[field]) for field in Box._fields)), row["text"])
            )
    for file in list(words)[::stride]:
        yield LabelledPage(file, load_page_layout(DATA_DIRECTORY / "iam" / file), words[file])


def match_words(page_layout, recognized_text, ground_truth):
    """Yield each true text with the recognised word of highest IoU, or None."""
    boxes = [page_layout.transform.to_original_box(word.box) for word in recognized_text.words]
    for box, text in ground_truth:
        overlaps = [compute_iou(box, word_box) for word_box in boxes]
        yield text, recognized_text.words[int(np.argmax(overlaps))] if any(overlaps) else None


def count_errors(pairs):
    counts = Counter()
    for true_text, word in pairs:
        text = keep_alphanumeric(word and word.text)
        errors = compute_edit_distance(text.lower(), keep_alphanumeric(true_text).lower())
        counts.update(
            words=1, letters=len(keep_alphanumeric(true_text)), errors=errors, exact=not errors
        )
        if word:
            is_confident_word = word.confidence >= MIN_WORD_CONFIDENCE
            is_confident = np.array(
                [
                    letter.confidence >= MIN_LETTER_CONFIDENCE
                    for letter in word.letters
                    if keep_alphanumeric(letter.character)
                ]
            )
            is_correct = match_letters(text, keep_alphanumeric(true_text))[: len(is_confident)]
            counts.update(sure_words=is_confident_word, sure_exact=is_confident_word and not errors)
            counts.update(
                sure=int(is_confident.sum()), sure_right=int((is_confident * is_correct).sum())
            )
    return counts


def print_metrics(name, counts):
    print(
        f"{name}: {counts['words']} words, character error rate "
        f"{counts['errors'] / counts['letters']:.1%}, "
        f"{counts['exact'] / counts['words']:.1%} exact; "
        f"sure letters {counts['sure_right'] / counts['sure']:.1%} right, covering "
        f"{counts['sure_right'] / counts['letters']:.1%}; sure words "
        f"{counts['sure_exact'] / counts['sure_words']:.1%} right, covering "
        f"{counts['sure_exact'] / counts['words']:.1%}"
    )


def measure_pages(pages):
    counts, seconds = Counter(), []
    for _, page_layout, ground_truth in pages:
        start = time.process_time()
        page_layout, recognized_text = resegment_words(
            page_layout, recognizer.recognize_text(page_layout)
        )
        seconds.append(time.process_time() - start)
        counts += count_errors(match_words(page_layout, recognized_text, ground_truth))
    print_metrics(f"{len(seconds)} pages", counts)
    print(f"CPU seconds a page: mean {np.mean(seconds):.2f}, most {max(seconds[1:]):.2f}")


def measure_words(pages):
    counts = Counter()
    for _, page_layout, ground_truth in pages:
        for box, text in ground_truth[::10]:
            word_layout = page_layout.clip_to_outline(box.corners)
            counts += count_errors(
                match_words(
                    *resegment_words(word_layout, recognizer.recognize_text(word_layout)),
                    [(box, text)],
                )
            )
    print_metrics("words alone", counts)


def measure_transcripts(pages):
    lines, counts = defaultdict(list), Counter()
    for row in read_rows(DATA_DIRECTORY / "iam" / "lines.csv"):
        lines[row["file"]].append(row["text"])
    texts = [" ".join(lines[page.file]) for page in pages]
    for page, own_text, other_text in zip(
        pages, texts, texts[len(texts) // 2 :] + texts, strict=False
    ):
        for name, text in (("own", own_text), ("other", other_text)):
            try:
                word_texts = iter(align_transcript(page.page_layout, text))
            except WorkbenchError:
                counts[name] += 1
                continue
            if name == "own":
                typed_lines = [
                    Line(tuple(replace(word, text=next(word_texts)) for word in line.words))
                    for line in page.page_layout.lines
                ]
                page_layout = replace(page.page_layout, lines=tuple(typed_lines))
                counts += count_errors(
                    match_words(
                        *resegment_words(page_layout, recognizer.recognize_text(page_layout)),
                        page.ground_truth,
                    )
                )
    print_metrics("with transcripts", counts)
    print(f"refused of {len(pages)}: {counts['own']} own, {counts['other']} of another page")


def measure_scripts(stride):
    for dataset in ("khatt", "cyrillic", "ahawp", "ruled"):
        files = sorted(
            path
            for path in (DATA_DIRECTORY / dataset).rglob("*")
            if path.suffix in (".png", ".jpg")
        )
        files = files[:: max(stride, len(files) // 20)]
        words = [
            word
            for path in files
            for word in recognizer.recognize_text(load_page_layout(path)).words
        ]
        recognized_fraction = np.mean([word.text is not None for word in words])
        confident_fraction = np.mean(
            [
                any(letter.confidence >= MIN_LETTER_CONFIDENCE for letter in word.letters)
                for word in words
            ]
        )
        print(
            f"{dataset}: of {len(words)} words on {len(files)} pages, {recognized_fraction:.1%} "
            f"get a text, "
            f"and {confident_fraction:.1%} a sure letter"
        )


def measure_digits(split, stride):
    directory, counts = DATA_DIRECTORY / "sittings", Counter()
    rows = read_rows(directory / "pages.csv")
    for row in [row for row in rows if (row["split"], row["prompt"]) == (split, "LND")][::stride]:
        words = recognizer.recognize_text(load_page_layout(directory / row["file"])).words
        text = "".join(filter(str.isdigit, "".join(word.text or "" for word in words)))
        correct_count = match_letters(text, LONDON_LETTER_DIGITS).sum()
        counts.update(pages=1, found=len(text), correct=correct_count)
    recall = counts["correct"] / counts["pages"] / len(LONDON_LETTER_DIGITS)
    precision = counts["correct"] / counts["found"]
    print(f"digits of {counts['pages']} pages: recall {recall:.1%}, precision {precision:.1%}")


def fit_coefficients(pages):
    """Fit logistic regressions of correctness on each word's confidence features."""
    letters, words, features_by_id = [], [], {}

    def record_features(features):
        features_by_id[float(len(features_by_id) + 1)] = features
        return float(len(features_by_id))

    for _, page_layout, ground_truth in pages:
        with patch.object(recognizer, "predict_word_confidence", record_features):
            recognized_text = recognizer.recognize_text(page_layout)
        for text, word in match_words(page_layout, recognized_text, ground_truth):
            features = features_by_id.get(word and word.confidence)
            if features and len(features.frame_probabilities) == len(word.text):
                rows = features.letter_predictors[[character.isalnum() for character in word.text]]
                letters += zip(
                    rows,
                    match_letters(keep_alphanumeric(word.text), keep_alphanumeric(text)),
                    strict=True,
                )
                words.append(
                    (
                        features.word_predictors,
                        keep_alphanumeric(word.text).lower() == keep_alphanumeric(text).lower(),
                    )
                )
    for name, examples in (("_LETTER_COEFFICIENTS", letters), ("_WORD_COEFFICIENTS", words)):
        model = LogisticRegression(fit_intercept=False).fit(*zip(*examples, strict=True))
        print(name, "=", tuple(model.coef_[0].round(2).tolist()))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["pages", "words", "transcripts", "scripts"])
    parser.add_argument("--split", choices=("fit", "test"), default="test")
    parser.add_argument("--every", type=int, default=1)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    iam_benchmarks = {
        "pages": measure_pages,
        "words": measure_words,
        "transcripts": measure_transcripts,
    }
    if selected := [iam_benchmarks[part] for part in options.parts if part in iam_benchmarks]:
        pages = list(load_iam_pages(options.split, options.every))
        for measure in selected:
            measure(pages)
    if "scripts" in options.parts:
        measure_scripts(options.every)
    if "digits" in options.parts:
        measure_digits(options.split, options.every)
    if "coefficients" in options.parts:
        fit_coefficients(load_iam_pages("fit", options.every))


if __name__ == "__main__":
    main()
