"""The transcript of a demo page, and a stub for text recognition."""

from workbench.core.htr.results import RecognizedText, RecognizedWord

QUESTIONED_LETTER_TEXT = (
    "To the secretary of the garden society. You ought to know that the prize marrow at this "
    "year's show was not grown on the plot that was named on its card. I saw it arrive in the "
    "back of a van on the evening before the judging. I do not wish to give my name, but I think "
    "that a few quiet questions should be asked before the cup is engraved."
)


def recognize_text_stub(page_layout):
    """Return a recognition result that contains only the text typed by the examiner."""

    def create_stub_word(word):
        return RecognizedWord(
            word.box, word.text or None, (), float(bool(word.text)), bool(word.text)
        )

    return RecognizedText(
        tuple(tuple(map(create_stub_word, line.words)) for line in page_layout.lines)
    )
