"""CTC decoding and forced alignment on synthetic frame probabilities."""

import numpy as np
import pytest

from workbench.core.htr.charset import CHARACTERS, get_class_index
from workbench.core.htr.ctc_beam_search import decode_beam_search
from workbench.core.htr.forced_alignment import UNALIGNED, force_align


def create_frames(*frame_specs):
    """Return log probabilities; a spec is a character, "_" (blank) or a probability dict."""
    rows = np.full((len(frame_specs), len(CHARACTERS)), 1e-7, np.float32)
    for row, frame_spec in zip(rows, frame_specs, strict=True):
        for character, probability in (
            frame_spec if isinstance(frame_spec, dict) else {frame_spec: 1}
        ).items():
            row[CHARACTERS.index(character)] = probability
    return np.log(rows)


def create_text_frames(text):
    return create_frames(*"_".join(text))


def encode_labels(text):
    return [get_class_index(character) for character in text]


def test_repeated_letter_requires_blank():
    assert decode_beam_search(create_frames(*"tto_oo"))[0][0] == "too"
    assert decode_beam_search(create_frames(*"ttooo"))[0][0] == "to"


def test_language_model_resolves_ambiguous_frame():
    assert decode_beam_search(create_frames("a", {"u": 0.6, "n": 0.4}, "d"))[0][0] == "and"


@pytest.mark.parametrize("text", ["recieve", "Kowalczyk", "zwischen", "B52", "£1,250.00", "O'Neil"])
def test_language_model_keeps_unambiguous_text(text):
    (best_text, probability), *_ = decode_beam_search(create_text_frames(text))
    assert best_text == text and probability > 0.99


def test_ambiguous_words_split_probability():
    probabilities = dict(decode_beam_search(create_frames("h", {"a": 0.5, "i": 0.5}, "t")))
    assert 0.2 < probabilities["hat"] < 0.8 and probabilities["hat"] + probabilities[
        "hit"
    ] == pytest.approx(1)


def test_accents_and_typographic_marks_map_to_base_classes():
    assert encode_labels("é’Łü") == encode_labels("e'Lu")
    assert encode_labels("жب_") == [None] * 3


def test_force_align_finds_frames_ignoring_case():
    rng = np.random.default_rng(1)
    for _ in range(30):
        text = "".join(rng.choice(list("aabZ7."), rng.integers(1, 12)))
        aligned_frames = force_align(encode_labels(text.swapcase()), create_text_frames(text))
        assert aligned_frames.tolist() == list(range(0, 2 * len(text), 2))


def test_force_align_leaves_overlong_text_unaligned():
    assert set(force_align(encode_labels("letter"), create_frames(*"let"))) == {UNALIGNED}


def test_force_align_skips_words_missing_from_text_or_page():
    page_text, text = "pay the sum of ten pounds today", "pay the whole sum today"
    aligned_frames = force_align(
        encode_labels(text), create_text_frames(page_text), allow_skips=True
    )
    assert set(aligned_frames[8:13]) == {UNALIGNED}
    assert aligned_frames[14:17].tolist() == [16, 18, 20]
    assert aligned_frames[-5:].tolist() == [52, 54, 56, 58, 60]
