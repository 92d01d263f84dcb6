"""The bundled HTR model on the demo letter and on real handwriting."""

from collections import Counter
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from tests.helpers.synthetic_note import analyse_file_bytes, analyse_pixels, load_note
from tests.helpers.transcripts import QUESTIONED_LETTER_TEXT
from tools.benchmarks import htr as benchmark
from workbench.core.errors import WorkbenchError
from workbench.core.htr.recognizer import recognize_text
from workbench.core.htr.resegmentation import resegment_words
from workbench.core.htr.results import MIN_LETTER_CONFIDENCE, MIN_WORD_CONFIDENCE
from workbench.core.htr.transcript_alignment import MAX_TRANSCRIPT_LENGTH, align_transcript
from workbench.core.segmentation.layout import Line, Word, join_words
from workbench.core.utils.geometry import Box
from workbench.core.utils.resources import get_resource_path


@cache
def load_letter_layout():
    return analyse_file_bytes(
        get_resource_path("demo", "synthetic-questioned-letter.png").read_bytes()
    ).page_layout


def create_layout(*words):
    return replace(load_letter_layout(), lines=(Line(words),))


def get_normalized_texts(recognized_text):
    return [benchmark.keep_alphanumeric(word.text).lower() for word in recognized_text.words]


def test_demo_letter_is_recognized_and_ink_is_partitioned_into_letters():
    recognized_text, expected = (
        recognize_text(load_letter_layout()),
        benchmark.keep_alphanumeric(QUESTIONED_LETTER_TEXT).lower(),
    )
    assert benchmark.compute_edit_distance(
        "".join(get_normalized_texts(recognized_text)), expected
    ) < 0.03 * len(expected)
    for word, recognized_word in zip(
        load_letter_layout().words, recognized_text.words, strict=True
    ):
        assert "".join(
            letter.character for letter in recognized_word.letters
        ) == recognized_word.text.replace(" ", "")
        assert [letter.left for letter in recognized_word.letters] == sorted(
            letter.left for letter in recognized_word.letters
        )
        coverage = sum(
            letter.compute_ink_mask(word).astype(int) for letter in recognized_word.letters
        )
        assert coverage.max() == 1 and coverage.sum() > 0.9 * word.area


@pytest.mark.parametrize(("zoom", "shear"), [(0.6, 0), (1.8, 0), (1, -0.4), (1, 0.3)])
def test_recognition_is_invariant_to_scale_and_shear(zoom, shear):
    pixels = load_note()
    height, width = pixels.shape[:2]
    matrix = zoom * np.array([[1, shear, max(0, -shear) * height], [0, 1, 0]], float)
    size = int(zoom * (width + abs(shear) * height)), int(zoom * height)
    warped = cv2.warpAffine(pixels, matrix, size, borderMode=cv2.BORDER_REPLICATE)
    page_layout = analyse_pixels(warped).page_layout
    assert {"parcel", "tuesday", "behind"} <= set(
        get_normalized_texts(resegment_words(page_layout, recognize_text(page_layout))[1])
    )


def test_boundaries_fall_between_separated_letters():
    smallest_word, expected_x = (
        min(load_letter_layout().words, key=lambda word: word.area),
        [100, 160, 235, 290],
    )
    word = join_words(
        [replace(smallest_word, box=smallest_word.box._replace(x=x)) for x in expected_x],
        text="aaaa",
    )
    (recognized_word,) = recognize_text(create_layout(word)).words
    assert [letter.box.x for letter in recognized_word.letters] == pytest.approx(expected_x, abs=6)


def test_typed_word_keeps_text_and_gets_aligned_letters():
    (typed_word,) = recognize_text(
        create_layout(replace(load_letter_layout().words[2], text="sécretary"))
    ).words
    assert (typed_word.text, typed_word.is_typed, typed_word.confidence) == ("sécretary", True, 1)
    assert [letter.character for letter in typed_word.letters] == list("sécretary")
    assert np.median([letter.confidence for letter in typed_word.letters]) > MIN_LETTER_CONFIDENCE


@pytest.mark.parametrize("text", ["секретарь", "x" * 500], ids=["another script", "too long"])
def test_unalignable_typed_word_keeps_text(text):
    (typed_word,) = recognize_text(
        create_layout(replace(load_letter_layout().words[2], text=text))
    ).words
    assert (typed_word.text, typed_word.letters) == (text, ())


def test_mismatched_typed_text_has_low_letter_confidence():
    (typed_word,) = recognize_text(
        create_layout(replace(load_letter_layout().words[2], text="hopping"))
    ).words
    assert max(letter.confidence for letter in typed_word.letters) < MIN_LETTER_CONFIDENCE


def test_resegmentation_follows_recognized_text():
    to, the, secretary, *other_words = load_letter_layout().lines[0].words
    is_left = np.arange(secretary.box.width) < secretary.box.width // 2
    fragments = [secretary.crop_to_mask(secretary.ink & half) for half in (is_left, ~is_left)]
    page_layout = create_layout(join_words([to, the]), *fragments, *other_words)
    resegmented, recognized_text = resegment_words(page_layout, recognize_text(page_layout))
    assert get_normalized_texts(recognized_text)[:3] == ["to", "the", "secretary"]
    assert [word.box for word in resegmented.words[:3]] == [to.box, the.box, secretary.box]


def test_typed_punctuation_does_not_merge_words():
    to, the = load_letter_layout().words[:2]
    page_layout = create_layout(replace(to, text="To -"), replace(the, text="the"))
    assert resegment_words(page_layout, recognize_text(page_layout))[1].words[-1].text == "the"


def test_degenerate_ink_is_recognized_with_low_confidence():
    rng = np.random.default_rng(2)
    assert recognize_text(replace(load_letter_layout(), lines=())).lines == ()
    for width, height in [(1, 1), (1, 400), (30_000, 2), *rng.integers(1, 200, (4, 2)).tolist()]:
        word = Word(Box(5, 5, width, height), np.ones((height, width), bool))
        (recognized_word,) = recognize_text(create_layout(word)).words
        assert recognized_word.box == word.box and recognized_word.confidence < MIN_WORD_CONFIDENCE


def test_transcript_aligns_to_words():
    assert (
        list(align_transcript(load_letter_layout(), QUESTIONED_LETTER_TEXT))
        == QUESTIONED_LETTER_TEXT.split()
    )


def test_partial_transcript_with_extra_words_aligns():
    words = QUESTIONED_LETTER_TEXT.split()
    texts = align_transcript(load_letter_layout(), "\n".join(["Exhibit", "Q1:", *words[20:30]]))
    assert list(texts[20:]) == words[20:30] + [""] * (len(words) - 30)
    assert not any(texts[:18])


def test_mismatched_or_overlong_transcript_is_rejected():
    unrelated_text = (
        "Please find enclosed my cheque for the deposit, which your agent asked me to send. "
    )
    with pytest.raises(WorkbenchError, match="does not fit"):
        align_transcript(load_letter_layout(), unrelated_text * 4)
    with pytest.raises(WorkbenchError, match="past the limit"):
        align_transcript(load_letter_layout(), "a" * (MAX_TRANSCRIPT_LENGTH + 1))


def test_iam_error_rate_and_letter_precision(real_data):
    counts = Counter()
    for _, page_layout, ground_truth in benchmark.load_iam_pages("fit", 20):
        counts += benchmark.count_errors(
            benchmark.match_words(
                *resegment_words(page_layout, recognize_text(page_layout)), ground_truth
            )
        )
    assert counts["errors"] < 0.15 * counts["letters"]
    assert counts["sure_right"] > max(0.95 * counts["sure"], 0.6 * counts["letters"])


@pytest.mark.parametrize("dataset", ["khatt", "cyrillic"])
def test_non_latin_scripts_get_no_text(real_data, dataset):
    paths = sorted((real_data / dataset).rglob("*.png"))[:3]
    assert len(paths) == 3
    for path in paths:
        words = recognize_text(benchmark.load_page_layout(path)).words
        assert words and not any(word.text for word in words)
