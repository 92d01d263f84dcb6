"""Export of recognised text, as plain text or as JSON data with boxes in the original."""

from workbench.core.htr.resegmentation import resegment_words
from workbench.core.htr.results import (
    MIN_WORD_CONFIDENCE,
    RecognizedLetter,
    RecognizedText,
    RecognizedWord,
)
from workbench.core.segmentation.hit_testing import compute_original_box
from workbench.core.segmentation.layout import PageLayout, Word
from workbench.core.utils.geometry import Box

_DECIMALS = 3


def format_plain_text(page_layout: PageLayout, recognized_text: RecognizedText) -> str:
    """Format as text lines, marking low-confidence words "[?]" and unrecognised ones "[…]"."""
    _, recognized_text = resegment_words(page_layout, recognized_text)
    return "".join(" ".join(map(_format_word, line)) + "\n" for line in recognized_text.lines)


def _format_word(word: RecognizedWord) -> str:
    if not word.text:
        return "[…]"
    return word.text if word.confidence >= MIN_WORD_CONFIDENCE else f"{word.text}[?]"


def build_json_lines(
    page_layout: PageLayout, recognized_text: RecognizedText
) -> list[dict[str, object]]:
    """Return the lines for `workbench read --json`, with boxes in pixels of the original."""
    page_layout, recognized_text = resegment_words(page_layout, recognized_text)
    return [
        {
            "box": compute_original_box(page_layout, line),
            "words": [
                _build_json_word(page_layout, *pair)
                for pair in zip(line.words, recognized_words, strict=True)
            ],
        }
        for line, recognized_words in zip(page_layout.lines, recognized_text.lines, strict=True)
    ]


def _build_json_word(
    page_layout: PageLayout, word: Word, recognized_word: RecognizedWord
) -> dict[str, object]:
    letters = [
        {
            "letter": letter.character,
            "box": _compute_letter_box(page_layout, word, letter),
            "confidence": round(letter.confidence, _DECIMALS),
        }
        for letter in recognized_word.letters
    ]
    return {
        "box": compute_original_box(page_layout, word),
        "text": recognized_word.text,
        "confidence": round(recognized_word.confidence, _DECIMALS),
        "letters": letters,
    }


def _compute_letter_box(page_layout: PageLayout, word: Word, letter: RecognizedLetter) -> Box:
    letter_part = word.crop_to_mask(letter.compute_ink_mask(word))
    return (
        compute_original_box(page_layout, letter_part)
        if letter_part
        else page_layout.clip_to_original(page_layout.transform.to_original_box(letter.box))
    )
