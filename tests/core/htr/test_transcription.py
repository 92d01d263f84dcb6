"""Typed or pasted text is assigned to the correct words and stored per word."""

import pytest

from tests.helpers.synthetic_note import analyse_clean_note
from workbench.core.corrections.correction_types import from_json, to_json
from workbench.core.corrections.word_text import apply_text_correction
from workbench.core.errors import WorkbenchError
from workbench.core.htr import transcription

NOTE_TEXT = (
    "Dear neighbour, the parcel for number\non Tuesday while you were away\n"
    "the shed behind the blue watering"
)


def apply_and_get_texts(correction):
    page_layout, _ = apply_text_correction(
        analyse_clean_note().page_layout, from_json(to_json(correction))
    )
    return [[word.text for word in line.words] for line in page_layout.lines]


@pytest.mark.parametrize("separator", [" ", "\xa0\u200b", "\r\n\t"])
def test_transcript_is_stored_per_word_for_any_whitespace(separator):
    correction = transcription.transcribe_page(
        analyse_clean_note().page_layout, separator.join(NOTE_TEXT.split())
    )
    assert list(correction.texts) == NOTE_TEXT.split()
    assert apply_and_get_texts(correction) == [line.split() for line in NOTE_TEXT.splitlines()]


def test_line_transcription_keeps_unaligned_words():
    page_layout, text = (
        analyse_clean_note().page_layout,
        "Dear neighbour, the enormous brown parcel for number",
    )
    assert (
        " ".join(
            apply_and_get_texts(
                transcription.transcribe_words(page_layout, page_layout.lines[0].words, text)
            )[0]
        )
        == text
    )


def test_non_latin_transcript_is_distributed_by_line_breaks():
    page_layout = analyse_clean_note().page_layout
    lines = [[f"слово{index}" for index in range(len(line.words))] for line in page_layout.lines]
    assert (
        apply_and_get_texts(
            transcription.transcribe_page(page_layout, "\n\n".join(map(" ".join, lines)))
        )
        == lines
    )
    with pytest.raises(WorkbenchError, match="line breaks"):
        transcription.transcribe_page(page_layout, " ".join(map(" ".join, lines)))
