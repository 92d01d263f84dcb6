"""Conversion of typed or pasted text into a `SetTexts` correction."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from workbench.core.corrections.correction_types import SetTexts
from workbench.core.corrections.regrouping import split_text_by_boxes
from workbench.core.corrections.word_text import create_text_correction
from workbench.core.errors import WorkbenchError
from workbench.core.htr.charset import get_class_index
from workbench.core.htr.transcript_alignment import align_transcript
from workbench.core.segmentation.layout import Line, PageLayout, Word
from workbench.core.utils.text import format_count, normalize_text


def transcribe_words(page_layout: PageLayout, words: Sequence[Word], text: str) -> SetTexts:
    """Return the correction that assigns `text` to one word or distributes it over a line.

    A line uses forced alignment, or the word widths if alignment would omit any text.
    """
    word_texts = split_text_by_boxes(text, [word.box for word in words])
    if len(words) > 1 and _is_latin(text):
        with suppress(WorkbenchError):
            aligned_texts = align_transcript(
                replace(page_layout, lines=(Line(tuple(words)),)), text
            )
            if "".join(" ".join(aligned_texts).split()) == "".join(text.split()):
                word_texts = list(aligned_texts)
    return create_text_correction(page_layout, dict(zip(words, word_texts, strict=True)))


def transcribe_page(page_layout: PageLayout, text: str) -> SetTexts:
    """Return the correction that distributes the transcript `text` over a page.

    A word that matches no part of the transcript keeps its current text.
    """
    lines = [line for raw_line in text.splitlines() if (line := normalize_text(raw_line))]
    if not lines or not page_layout.lines:
        raise WorkbenchError("A transcript needs some text, and a page with handwriting.")
    word_texts = (
        align_transcript(page_layout, " ".join(lines))
        if _is_latin(text)
        else _distribute_by_lines(page_layout, lines)
    )
    return create_text_correction(
        page_layout,
        {
            word: word_text
            for word, word_text in zip(page_layout.words, word_texts, strict=True)
            if word_text
        },
    )


def _is_latin(text: str) -> bool:
    letters = [character for character in text if character.isalnum()]
    return 2 * sum(get_class_index(letter) is not None for letter in letters) > len(letters)


def _distribute_by_lines(page_layout: PageLayout, texts: Sequence[str]) -> list[str]:
    if len(texts) != len(page_layout.lines):
        raise WorkbenchError(
            "The program reads only Latin writing, so this transcript needs the page's line "
            f"breaks. It has {format_count(len(texts), 'line')}, and the page "
            f"{len(page_layout.lines)}."
        )
    return [
        word_text
        for line, text in zip(page_layout.lines, texts, strict=True)
        for word_text in split_text_by_boxes(text, [word.box for word in line.words])
    ]
